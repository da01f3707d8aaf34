//! Recognises a page of releases, such as a changelog, by the versions in its headings.

use super::page::{ENTRY_LEVEL, Heading};

/// The version that a word is, as in `v2.7.4` or `2.0.0-rc.1`, without its `v`.
pub fn version_of(word: &str) -> Option<&str> {
    let version = word.strip_prefix(['v', 'V']).unwrap_or(word);
    let (major, rest) = version.split_once('.')?;
    let is_number = !major.is_empty() && major.bytes().all(|byte| byte.is_ascii_digit());
    let core = rest.split('-').next()?;
    let is_dotted = core
        .split('.')
        .all(|part| part.starts_with(|c: char| c.is_ascii_digit()));
    (is_number && is_dotted).then_some(version)
}

pub fn versions_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '-');
    words.flat_map(split_range).filter_map(|word| {
        let word = word.trim_matches(['.', '-']);
        // A tag can have a package's name before it.
        version_of(word).or_else(|| version_of(word.rsplit_once('-')?.1))
    })
}

/// Parts `1.0..2.0` and `1.0-2.0`, but not `2.0.0-rc.1`.
fn split_range(word: &str) -> impl Iterator<Item = &str> {
    let are_versions =
        |(from, to): &(&str, &str)| version_of(from).is_some() && version_of(to).is_some();
    let ends = word
        .split_once("..")
        .or(word.split_once('-').filter(are_versions));
    let (first, second) = ends.unwrap_or((word, ""));
    [first, second].into_iter()
}

/// The releases from one of a query's two versions to the other, in the page's order. `2.7` takes in
/// `2.7.4`. A short number that names no release is more likely another program's.
pub fn between(headings: &[Heading], query: &str) -> Vec<usize> {
    let mut ends = Vec::from_iter(versions_in(query).map(numbers_of));
    ends.sort();
    ends.dedup();
    let [low, high] = ends.as_slice() else {
        return Vec::new();
    };
    let mut releases = Vec::new();
    for (index, heading) in headings
        .iter()
        .enumerate()
        .filter(|(_, heading)| heading.is_release)
    {
        releases.extend(
            versions_in(&heading.title)
                .next()
                .map(|version| (index, numbers_of(version))),
        );
    }
    let is_of_page = |end: &Vec<u64>| {
        end.len() > 2 || releases.iter().any(|(_, version)| version.starts_with(end))
    };
    if !ends.iter().all(is_of_page) {
        return Vec::new();
    }
    releases
        .retain(|(_, version)| version >= low && (version <= high || version.starts_with(high)));
    releases.into_iter().map(|(index, _)| index).collect()
}

/// If most versions are older than the one before, marks their headings, and ranks the others below
/// them. A changelog often gives "Fixes" the rank of its release, or a patch a lower one.
pub fn mark(headings: &mut [Heading]) {
    let mut versioned = Vec::new();
    for (index, heading) in headings.iter().enumerate() {
        if let Some(version) = versions_in(&heading.title).next()
            && heading.level < ENTRY_LEVEL
        {
            versioned.push((index, numbers_of(version)));
        }
    }
    // A deeper heading with a version is about a dependency.
    let count_at = |level: usize| {
        versioned
            .iter()
            .filter(|(index, _)| headings[*index].level == level)
            .count()
    };
    let usual_level = (1..ENTRY_LEVEL)
        .rev()
        .max_by_key(|&level| count_at(level))
        .unwrap_or(1);
    versioned.retain(|(index, _)| headings[*index].level <= usual_level);
    let falls = versioned
        .windows(2)
        .filter(|pair| pair[0].1 > pair[1].1)
        .count();
    if falls < 2 || falls * 2 < versioned.len() {
        return;
    }

    let levels = versioned.iter().map(|(index, _)| headings[*index].level);
    let release_level = levels.min().unwrap_or(usual_level).min(ENTRY_LEVEL - 2);
    for (index, _) in &versioned {
        headings[*index].is_release = true;
    }
    for heading in &mut headings[versioned[0].0..] {
        heading.level = if heading.is_release {
            release_level
        } else {
            heading.level.max(release_level + 1)
        };
    }
}

fn numbers_of(version: &str) -> Vec<u64> {
    version
        .split(['.', '-'])
        .map_while(|part| part.parse().ok())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reader::text::markdown;

    #[test]
    fn versions() {
        for (text, expected) in [
            ("[v2.7.4] - 2026-01-02", "2.7.4"),
            ("From 1.0 to 2.0.0-rc.1.", "1.0 2.0.0-rc.1"),
            ("tides-0.9.1 and tides@3.1.0", "0.9.1 3.1.0"),
            (
                "v1.0...v2.0, 1.1-1.2 or 1.3到1.4",
                "1.0 2.0 1.1 1.2 1.3 1.4",
            ),
            ("v2, 7.x, .5 and a.b", ""),
        ] {
            assert_eq!(
                Vec::from_iter(versions_in(text)).join(" "),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn ranges() {
        let text = "## 2.10.1\n## 2.10.0\n## 1.9.9\n## 2.9.0\n## 2.8.0\n## 1.0.0";
        let page = markdown::read("https://a.test/".parse().unwrap(), text);
        for (query, expected) in [
            ("from 2.8.0 to 2.10.0", &[1, 3, 4][..]),
            ("2.10 与 2.9", &[0, 1, 3]),
            ("2.9.5..3.0.0", &[0, 1]),
            ("does 2.9.0 run on Python 3.12", &[]),
            ("2.8.0, 2.9.0 and 2.10.0", &[]),
        ] {
            assert_eq!(between(&page.headings, query), expected, "{query}");
        }
    }

    #[test]
    fn only_falling_versions_are_releases() {
        for (text, expected) in [
            (
                "# 2.0\n## 1.9\n## Fixes\n#### npm 9.1\n## 1.8",
                &["2.0", "1.9", "1.8"][..],
            ),
            ("## 1.1 Aims\n## 1.2 Terms\n## 2.1 Tides", &[]),
        ] {
            let page = markdown::read("https://a.test/".parse().unwrap(), text);
            let releases = page.headings.iter().filter(|heading| heading.is_release);
            assert_eq!(
                Vec::from_iter(releases.map(|heading| &heading.title)),
                expected
            );
        }
    }
}
