//! Versions, and the headings that they make into releases.
//!
//! A version is a list of parts, and a shorter one such as `4.x` stands for all that begin with it.
//! Headings with versions are releases if most are older than the one before, as in a changelog.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use super::page::{ENTRY_LEVEL, Heading};

/// The width to which a part is padded with zeros, so that numbers compare as text.
const PART_WIDTH: usize = 12;

/// The version that a word is, as in `v2.7.4` or `2.0.0-rc.1`, without its `v`.
pub fn version_of(word: &str) -> Option<&str> {
    let version = word.strip_prefix(['v', 'V']).unwrap_or(word);
    let (major, rest) = version.split_once('.')?;
    let core = rest.split('-').next()?;
    let is_dotted = core
        .split('.')
        .all(|part| part.starts_with(|c: char| c.is_ascii_digit()));
    (is_number(major) && is_dotted).then_some(version)
}

/// Whether a word is a version, or a series of them such as `v4` or `2.1.x`.
fn is_version(word: &str) -> bool {
    let series = word.trim_end_matches(".x").trim_end_matches(".X");
    let digits = series.trim_start_matches(['v', 'V']);
    version_of(series).is_some() || (digits != word && is_number(digits))
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The versions in a text, as they are written there.
pub fn versions_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '-');
    words.flat_map(split_range).filter_map(|word| {
        let word = word.trim_matches(['.', '-']);
        // A tag can have a package's name before it.
        let mut forms = [word].into_iter().chain(word.rsplit('-').next());
        forms.find(|form| is_version(form))
    })
}

/// Splits `1.0..2.0` and `1.0-2.0`, but not `2.0.0-rc.1`.
fn split_range(word: &str) -> [&str; 2] {
    let are_versions = |(from, to): &(&str, &str)| is_version(from) && is_version(to);
    let ends = word
        .split_once("..")
        .or(word.split_once('-').filter(are_versions));
    ends.unwrap_or((word, "")).into()
}

/// The runs of digits and of letters in a version, up to any `x`.
fn parts_of(version: &str) -> Vec<String> {
    let lower = version.to_lowercase();
    let bytes = lower.trim_start_matches('v').as_bytes();
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
    bytes
        .chunk_by(|a, b| class(a) == class(b))
        .filter(|part| part[0].is_ascii_alphanumeric())
        .take_while(|part| *part != b"x")
        .map(|part| format!("{:0>PART_WIDTH$}", String::from_utf8_lossy(part)))
        .collect()
}

/// The version that a heading is about. "Changes between 1.1 and 1.2" is about its second.
fn version_in_title(title: &str) -> Option<&str> {
    let first = versions_in(title).next()?;
    let label = label_of(title, first);
    match label.split(' ').next_back() {
        Some("between" | "from") => versions_in(title).nth(1).or(Some(first)),
        _ => Some(first),
    }
}

/// The words before a heading's version, such as "version" or a package's name.
fn label_of(title: &str, version: &str) -> String {
    let before = title.split(version).next().unwrap_or_default();
    before
        .trim_matches(|c: char| !c.is_alphabetic())
        .to_lowercase()
}

/// The headings of the releases that `version` stands for. `2.7.0` also stands for `2.7`.
pub fn named_by<'a>(headings: &'a [Heading], version: &str) -> impl Iterator<Item = &'a Heading> {
    let wanted = parts_of(version);
    let zero = "0".repeat(PART_WIDTH);
    headings.iter().filter(move |heading| {
        let parts = heading.version.iter().chain(std::iter::repeat(&zero));
        heading.is_release() && parts.take(wanted.len()).eq(&wanted)
    })
}

/// Marks the headings that are releases, and gives them one level.
pub fn mark(headings: &mut [Heading]) {
    let releases = find_releases(headings);
    let Some(last) = releases.last().map(|release| release.index) else {
        return;
    };
    let first = releases[0].index;
    let levels = releases.iter().map(|release| release.level);
    let release_level = levels.fold(ENTRY_LEVEL - 2, usize::min);
    for release in releases {
        headings[release.index].version = release.parts;
    }
    let mut title_counts = HashMap::new();
    for heading in &headings[first..] {
        *title_counts.entry(heading.title.clone()).or_insert(0) += 1;
    }

    // A changelog often gives "Fixes" the level of its release, so such headings move below it. A
    // heading outside the releases' parent keeps its level.
    let mut is_in_release = true;
    for (index, heading) in headings.iter_mut().enumerate().skip(first) {
        if heading.is_release() {
            heading.level = release_level;
            is_in_release = true;
            continue;
        }
        let is_repeated = title_counts[&heading.title] > 1;
        is_in_release &= match heading.level.cmp(&release_level) {
            Ordering::Greater => true,
            Ordering::Equal => is_repeated || index < last,
            Ordering::Less => is_repeated && index < last,
        };
        if is_in_release {
            heading.level = heading.level.max(release_level + 1);
        }
    }
}

struct Candidate {
    index: usize,
    level: usize,
    label: String,
    parts: Vec<String>,
}

fn find_releases(headings: &[Heading]) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for (index, heading) in headings.iter().enumerate() {
        if heading.level < ENTRY_LEVEL
            && let Some(version) = version_in_title(&heading.title)
        {
            candidates.push(Candidate {
                index,
                level: heading.level,
                label: label_of(&heading.title, version),
                parts: parts_of(version),
            });
        }
    }
    // At another level than the usual one, "1.2.2" is a patch, but "npm 9.1" is a dependency.
    let at_level = |level| candidates.iter().filter(move |other| other.level == level);
    let levels = (1..ENTRY_LEVEL).rev();
    let usual_level = levels
        .max_by_key(|&level| at_level(level).count())
        .unwrap_or(1);
    let labels: HashSet<_> = at_level(usual_level)
        .map(|usual| usual.label.clone())
        .collect();
    candidates.retain(|candidate| labels.contains(&candidate.label));

    let pairs = candidates.windows(2);
    let falls = pairs.filter(|pair| pair[0].parts > pair[1].parts).count();
    if falls < 2 || falls * 2 < candidates.len() {
        return Vec::new();
    }
    candidates
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reader::page::Page;
    use crate::reader::text::markdown;

    fn page(headings: &str) -> Page {
        markdown::read(
            "https://a.test/".parse().unwrap(),
            &headings.replace('|', "\n"),
        )
    }

    #[test]
    fn versions() {
        for (text, expected) in [
            ("[v2.7.4] - 2026-01-02", "v2.7.4"),
            ("From 1.0 to 2.0.0-rc.1.", "1.0 2.0.0-rc.1"),
            ("tides-0.9.1 and tides@3.1.0", "0.9.1 3.1.0"),
            (
                "v1.0...v2.0, 1.1-1.2 or 1.3到1.4",
                "v1.0 v2.0 1.1 1.2 1.3 1.4",
            ),
            ("v2, 7.x-8.x, 2.1.x, 1.1.1b", "v2 7.x 8.x 2.1.x 1.1.1b"),
            ("7, .5, a.x and v", ""),
        ] {
            assert_eq!(
                Vec::from_iter(versions_in(text)).join(" "),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn a_version_stands_for_all_that_begin_with_it() {
        let page = page(
            "## 10.0|## 2.10.1|## 2.1.1b|## 2.1.1|## 2.0.0|## 2.0.0-rc.10|## 2.0.0-rc.1|## 1.0",
        );
        for (version, expected) in [
            ("2.1.x", "2.1.1b 2.1.1"),
            ("2.1.1B", "2.1.1b"),
            ("2.0.0-rc.1", "2.0.0-rc.1"),
            ("v1", "1.0"),
            ("10.0.0", "10.0"),
            ("2.2", ""),
        ] {
            let titles = named_by(&page.headings, version).map(|heading| heading.title.as_str());
            assert_eq!(Vec::from_iter(titles).join(" "), expected, "{version}");
        }
    }

    /// A release has a `*`, and each heading has a dot for each one above it.
    #[test]
    #[rustfmt::skip]
    fn outlines() {
        for (headings, expected) in [
            ("# 2.0|## 1.9|## Fixes|#### npm 9.1|## 1.8", "2.0*|1.9*|.Fixes|..npm 9.1|1.8*"),
            ("## 1.3.0|### 1.2.2|### Fixes|## 1.2.0", "1.3.0*|1.2.2*|.Fixes|1.2.0*"),
            ("## 1.2|## Fixes|## 1.1|## 1.0|## Fixes|## Licence", "1.2*|.Fixes|1.1*|1.0*|.Fixes|Licence"),
            ("## 1.2|# News|## 1.1|# News|## 1.0", "1.2*|.News|1.1*|.News|1.0*"),
            ("## From 1.2 to 1.3|## From 1.1 to 1.2|## From 1.0 to 1.1", "From 1.2 to 1.3*|From 1.1 to 1.2*|From 1.0 to 1.1*"),
            (
                "# Boat 2.0|## Protocols|### TLS 1.3|### TLS 1.2|### TLS 1.1|## Quays|### North|## Old|### TLS 1.0",
                "Boat 2.0|.Protocols|..TLS 1.3*|..TLS 1.2*|..TLS 1.1*|.Quays|..North|.Old|..TLS 1.0*",
            ),
            ("## 1.1 Aims|## 1.2 Terms|## 2.1 Tides", "1.1 Aims|1.2 Terms|2.1 Tides"),
        ] {
            let page = page(headings);
            let lines = page.headings.iter().map(|heading| {
                let dots = ".".repeat(page.headings_above(heading.range.start).count());
                format!("{dots}{}{}", heading.title, if heading.is_release() { "*" } else { "" })
            });
            assert_eq!(Vec::from_iter(lines).join("|"), expected);
        }
    }
}
