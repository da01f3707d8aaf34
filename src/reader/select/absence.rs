//! Which words of a query a page lacks.
//!
//! A model takes "does not occur" for an answer, so a word counts as present if a query for it could
//! match, or if a longer word begins with it.

use std::cell::LazyCell;

use unicode_normalization::UnicodeNormalization;

use super::prompt::Prompt;
use super::{names, terms};
use crate::reader::page::Page;
use crate::reader::releases::{version_of, versions_in};

/// A query with more words is a sentence, of which only the names must be on the page.
const MAX_KEYWORDS: usize = 5;

/// A text to look in. The two forms differ only in the case of ASCII letters.
struct Haystack<'a> {
    cased: &'a str,
    lower: &'a str,
}

pub fn absent_words(prompt: &Prompt, page: &Page) -> Vec<String> {
    let mut words = keywords(&prompt.text);
    // In "latest release" and "changes from 1.0 to 2.0", the other words are no subject.
    let names_release = versions_in(&prompt.text).next().is_some() && page.has_releases();
    if words.len() > MAX_KEYWORDS || names_release || prompt.asks_for_latest(page) {
        words.clone_from(&prompt.names);
    }
    // Most words are there just as they are typed, which saves folding the page.
    let as_written = Haystack {
        cased: &page.text,
        lower: &page.text,
    };
    words.retain(|word| !as_written.has(word));
    let folded = LazyCell::new(|| {
        let text = format!("{}\n{}\n{}", page.title, page.url, page.text);
        let cased = terms::fold(&text).into_owned();
        let lower = cased.to_ascii_lowercase();
        (cased, lower)
    });
    words.retain(|word| {
        let (cased, lower) = &*folded;
        !Haystack { cased, lower }.has_name(word, page)
    });
    words
}

/// The query's words as they are typed, without the weak ones. Text without spaces is one word.
fn keywords(query: &str) -> Vec<String> {
    let characters = Vec::from_iter(terms::as_seen(query).nfc());
    let runs = characters.chunk_by(|a, b| terms::is_unspaced(*a) == terms::is_unspaced(*b));
    let mut words = Vec::new();
    for run in runs.map(String::from_iter) {
        let is_separator =
            |c: char| !c.is_alphanumeric() && !terms::is_unspaced(c) && !"_-.:".contains(c);
        for word in run.split(is_separator) {
            let word = word
                .trim_end_matches(['.', ':', '-'])
                .trim_start_matches(['.', ':']);
            let word = version_of(word).unwrap_or(word);
            let is_weak = word.chars().count() < 2 || terms::is_weak(&word.to_lowercase());
            if !is_weak && !words.iter().any(|known| known == word) {
                words.push(word.to_owned());
            }
        }
    }
    words
}

impl Haystack<'_> {
    fn has_name(&self, name: &str, page: &Page) -> bool {
        let dotted = name.replace("::", ".");
        if self.has(&dotted) || self.has(&dotted.replace('.', "::")) {
            return true;
        }
        // The page of `Vec` calls its method `retain`, and not `Vec::retain`.
        let owner = dotted.rsplit('.').nth(1);
        owner.is_some_and(|owner| self.has(owner)) && !names::entries_named(page, name).is_empty()
    }

    fn has(&self, word: &str) -> bool {
        if word.starts_with(terms::is_unspaced) {
            return terms::of_query(word)
                .iter()
                .any(|pair| self.lower.contains(pair));
        }
        let is_version = version_of(word).is_some();
        let is_option = word.starts_with('-');
        if word.contains('-') && !is_option && !is_version {
            return word.split('-').all(|part| self.has(part));
        }
        let needle = needle_for(word);
        let is_number = needle.starts_with(|c: char| c.is_ascii_digit());
        self.lower.match_indices(&needle).any(|(start, _)| {
            let before = &self.lower[..start];
            let after = &self.lower[start + needle.len()..];
            if is_number {
                let is_digit = |c: char| c.is_ascii_digit();
                !before.ends_with(is_digit) && !after.starts_with(is_digit)
            } else if is_option {
                !after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '-')
            } else {
                let is_hump = self.cased[start..].starts_with(char::is_uppercase);
                is_hump || !needle.is_ascii() || !ends_in_word(before)
            }
        })
    }
}

/// Whether the text ends with a letter, other than that of an escape such as `\n` in a JSON string.
fn ends_in_word(text: &str) -> bool {
    let ends_with_escape = ["\\n", "\\r", "\\t"]
        .iter()
        .any(|escape| text.ends_with(escape));
    text.ends_with(|c: char| c.is_ascii_alphabetic()) && !ends_with_escape
}

/// The word's stem in lower case. An ending in capitals, as in `STORAGES`, is a part of its name.
fn needle_for(word: &str) -> String {
    let cased = terms::fold(word);
    let mut needle = cased.to_ascii_lowercase();
    let stem_len = terms::stem(&needle).len();
    if !cased[stem_len..].contains(char::is_uppercase) {
        needle.truncate(stem_len);
    }
    needle
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reader::text::markdown;

    #[test]
    fn words_that_are_absent() {
        let text = "# Boat\n## 2.10.0\nUse Raft::moor or --dry-run.\n### sail()\n## 2.9.0\n## 2.8.0\n\
                    A storage URL, getRealPort, max\\_depth, log4j2, Café, sea\u{AD}level, seamlessly, 潮汐表, \"keel\\nrudder\\tmast\".";
        let page = markdown::read("https://a.test/".parse().unwrap(), text);
        for (query, expected) in [
            ("Does `Boat.sink` exist, e.g. in v2.1.0?", "Boat.sink 2.1.0"),
            ("Boat::sail, raft.moor() and v2.10.0", ""),
            ("Barge.sail", "Barge.sail"),
            ("--dry or --dry-run", "--dry"),
            (
                "Tell me whether maxSpeed on GitHub stays at 3.5 knots",
                "maxSpeed",
            ),
            (
                "GetRealIP STORAGES SSL zeppelins",
                "GetRealIP STORAGES SSL zeppelins",
            ),
            ("Storages URLs port storage-url", ""),
            ("max_depth log4j cafe sealevel", ""),
            ("boat 如何设置超时", "如何设置超时"),
            ("boat的潮汐", ""),
            ("keel rudder mast udder", "udder"),
            ("changes between 2.8.0 and 2.10.0", ""),
        ] {
            let absent = absent_words(&Prompt::new(query), &page);
            assert_eq!(absent.join(" "), expected, "{query}");
        }
    }
}
