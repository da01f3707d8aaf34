//! Guesses which part of a page a query means, so that it can come before the ranked passages.

use std::ops::Range;

use super::names;
use super::prompt::{Prompt, RELEASE_WORDS};
use crate::reader::page::Page;
use crate::reader::releases;
use crate::text::char_count;

/// A query with more versions is a pasted text.
const MAX_VERSIONS: usize = 8;
const LATEST: [&str; 3] = ["latest", "newest", "最新"];
/// One of these before a version, or one of `LATER` or `LATEST` after it, makes the span reach the
/// newest release.
const SINCE: [&str; 2] = ["since", "after"];
const LATER: [&str; 5] = ["later", "onward", "之后", "以后", "以来"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LeadKind {
    None,
    /// The section or the lines that the URL's fragment names.
    Section,
    /// All of the content, because it fits.
    Content,
    Releases,
    Entries,
    /// The beginning, for a query that has no subject on the page.
    Opening,
}

pub struct Lead {
    pub kind: LeadKind,
    pub ranges: Vec<Range<usize>>,
    /// The words to rank the passages by. It is empty if the lead has used up the query.
    pub subject: String,
}

/// The part of the room that a lead gets, if the passages need room too.
pub fn share_of(room: usize) -> usize {
    room * 2 / 3
}

impl Lead {
    pub fn of(page: &Page, prompt: &Prompt, section: Option<Range<usize>>, room: usize) -> Self {
        if let Some(section) = section {
            return Self::new(LeadKind::Section, vec![section], &prompt.text);
        }
        // No character has more than four bytes, which saves counting those of a long page.
        if page.content_end <= 4 * room && char_count(page.content()) <= room {
            return Self::of_start(LeadKind::Content, page, prompt);
        }
        if let Some(releases) = Self::of_releases(page, prompt) {
            return releases;
        }
        let named = names::entries_named(page, &prompt.text);
        if !named.is_empty() {
            let entries = named.iter().map(|&entry| page.entry_with_comment(entry));
            return Self::new(LeadKind::Entries, entries.collect(), "");
        }
        let mentioned = mentioned_entries(page, prompt, share_of(room));
        if !mentioned.is_empty() {
            return Self::new(LeadKind::Entries, mentioned, &prompt.text);
        }
        Self::new(LeadKind::None, Vec::new(), &prompt.text)
    }

    fn new(kind: LeadKind, ranges: Vec<Range<usize>>, subject: &str) -> Self {
        Self {
            kind,
            ranges,
            subject: subject.into(),
        }
    }

    /// A lead that begins where the content does.
    pub fn of_start(kind: LeadKind, page: &Page, prompt: &Prompt) -> Self {
        let content = 0..page.content_end;
        Self::new(kind, vec![content], &prompt.text)
    }

    /// The text from the first release that the query names to the end of the last.
    fn of_releases(page: &Page, prompt: &Prompt) -> Option<Self> {
        let mut releases = page.headings.iter().filter(|heading| heading.is_release());
        let newest = releases.next()?;
        let mut named = Vec::new();
        let mut used = Vec::new();
        for version in releases::versions_in(&prompt.text).take(MAX_VERSIONS) {
            let earlier = named.len();
            named.extend(releases::named_by(&page.headings, version));
            if named.len() > earlier {
                used.push(version);
                if is_open_ended(&prompt.text, version) {
                    named.push(newest);
                }
            }
        }
        if named.is_empty() && mentions(&prompt.text, &LATEST) {
            named.push(newest);
            // A longer prompt often means the last few.
            if !prompt.is_short() {
                named.extend(releases.next_back());
            }
        }
        let start = named.iter().map(|release| release.range.start).min()?;
        let end = named.iter().map(|release| release.section_end).max()?;
        let span = start..end;
        let subject = prompt.without(&used, &[RELEASE_WORDS]);
        Some(Self::new(LeadKind::Releases, vec![span], &subject))
    }

    pub fn holds(&self, offset: usize) -> bool {
        self.ranges.iter().any(|range| range.contains(&offset))
    }
}

fn is_open_ended(query: &str, version: &str) -> bool {
    let (before, after) = query.split_once(version).unwrap_or_default();
    // One word may stand between, as in "since version 2.0".
    let mut last_words = before.split_whitespace().rev().take(2);
    last_words.any(|word| mentions(word, &SINCE))
        || mentions(after, &LATER)
        || mentions(after, &LATEST)
}

fn mentions(text: &str, words: &[&str]) -> bool {
    let lower = text.to_lowercase();
    words.iter().any(|word| lower.contains(word))
}

/// The entries that a longer query names, as far as they fit in `room`.
fn mentioned_entries(page: &Page, prompt: &Prompt, mut room: usize) -> Vec<Range<usize>> {
    let names = prompt.names.iter();
    let entries = names.flat_map(|name| names::entries_named(page, name));
    let mut ranges = Vec::new();
    for range in entries.map(|entry| page.entry_with_comment(entry)) {
        if range.len() <= room && !ranges.contains(&range) {
            room -= range.len();
            ranges.push(range);
        }
    }
    ranges
}

#[cfg(test)]
mod tests {
    use super::LeadKind::*;
    use super::*;
    use crate::reader::text::markdown;

    #[test]
    #[rustfmt::skip]
    fn leads() {
        let text = format!(
            "# Boat\n## moor_up\nTie.\n## Notes\n{}\n## History\n### 3.1.0\n### 3.0.0\n### 2.10.0\n### 2.9.1\n### 2.9.0\n## Licence\n",
            "Calm. ".repeat(99)
        );
        let page = markdown::read("https://a.test/".parse().unwrap(), &text);
        for (query, kind, headings, subject) in [
            ("moor_up", Entries, "moor_up", ""),
            ("moor_up at night", Entries, "moor_up", "moor_up at night"),
            ("2.9", Releases, "2.9.1 2.9.0", ""),
            ("changes from 2.9.1 to v3.0.0", Releases, "3.0.0 2.10.0 2.9.1", ""),
            ("breaking changes 2.10.x to v3", Releases, "3.1.0 3.0.0 2.10.0", "breaking"),
            ("leaks since version 3.0.0", Releases, "3.1.0 3.0.0", "leaks"),
            ("3.0.0 to latest", Releases, "3.1.0 3.0.0", ""),
            ("3.0.0之后的变化", Releases, "3.1.0 3.0.0", ""),
            ("latest 2.10.x", Releases, "2.10.0", ""),
            ("latest version", Releases, "3.1.0", ""),
            ("does 2.9.0 run on Python 3.12", Releases, "2.9.0", "run Python 3.12"),
            ("Python 3.12", None, "", "Python 3.12"),
                    ] {
            let lead = Lead::of(&page, &Prompt::new(query), Option::None, 300);
            let within = page.headings.iter().filter(|heading| lead.holds(heading.range.start));
            let titles = Vec::from_iter(within.map(|heading| heading.title.as_str())).join(" ");
            assert_eq!((lead.kind, titles.as_str(), lead.subject.as_str()), (kind, headings, subject), "{query}");
        }
    }
}
