//! Proves which words of a query a page lacks.
//!
//! A model takes "does not occur" for an answer. So the page and the word are both *reduced* to their
//! letters and digits, and the word is absent only if the reduced page does not contain it.

use std::cell::LazyCell;

use super::prompt::Prompt;
use super::terms;
use crate::reader::page::Page;
use crate::reader::releases::version_of;
use crate::text::{char_count, reduce};

// The page is searched once for each pair, so a long text without spaces gets no claim.
const MAX_RUNS: usize = 4;
const MAX_PAIRS: usize = 32;
/// How much of a text shows its script.
const SCRIPT_SAMPLE_CHARS: usize = 4000;

/// A word that a result may call absent, if the page has none of these stretches of it.
struct Claim<'a> {
    word: &'a str,
    stretches: Vec<String>,
}

/// The absent ones among the query's names, its only word, and its runs of text without spaces.
pub fn absent_words(prompt: &Prompt, page: &Page) -> Vec<String> {
    let whole =
        LazyCell::new(|| reduce(&format!("{} {}", page.title, page.url)) + &reduce(&page.text));
    let has = |text: &str, stretch: &str| {
        memchr::memmem::find(text.as_bytes(), stretch.as_bytes()).is_some()
    };
    let is_in_text = |stretch: &String| has(&page.text, stretch);
    let is_in_reduced = |stretch: &String| has(&whole, &reduce(stretch));
    let mut claims = claims(prompt);
    // Most words are there just as they are typed, which saves reducing the page.
    claims.retain(|claim| !claim.stretches.iter().any(is_in_text));
    claims.retain(|claim| !claim.stretches.iter().any(is_in_reduced));
    claims.iter().map(|claim| claim.word.into()).collect()
}

fn claims(prompt: &Prompt) -> Vec<Claim<'_>> {
    let mut words = Vec::from_iter(prompt.names.iter().map(String::as_str));
    if words.is_empty() && !prompt.text.contains(|c| c == ' ' || terms::is_unspaced(c)) {
        words.push(&prompt.text);
    }
    let mut claims = Vec::new();
    for word in words {
        let stretches = vec![telling_part(word).into()];
        claims.push(Claim { word, stretches });
    }
    let runs = prompt.text.split(|c| !terms::is_unspaced(c));
    for word in runs.filter(|run| char_count(run) > 1).take(MAX_RUNS) {
        let characters = Vec::from_iter(word.chars());
        let stretches = Vec::from_iter(characters.windows(2).map(String::from_iter));
        if stretches.len() <= MAX_PAIRS {
            claims.push(Claim { word, stretches });
        }
    }
    claims
}

/// The page of `Vec` writes `retain` for `Vec::retain`, and a page with "entry" has "entries" too.
fn telling_part(word: &str) -> &str {
    if let Some(version) = version_of(word) {
        return version;
    }
    let name = word.split('(').next().unwrap_or_default();
    let mut parts = name.rsplit(['.', ':', '/', '#']);
    terms::stem(parts.find(|part| !part.is_empty()).unwrap_or(word))
}

/// Whether only one of the words and the page is in the Latin script.
pub fn is_in_another_script(words: &str, page: &Page) -> bool {
    words.contains(char::is_alphabetic) && is_latin(words) != is_latin(page.content())
}

/// Pages in other scripts have much Latin too, in code and names, so a fifth of another decides.
fn is_latin(text: &str) -> bool {
    let letters = text.chars().filter(|c| c.is_alphabetic());
    let sample = Vec::from_iter(letters.take(SCRIPT_SAMPLE_CHARS));
    sample.iter().filter(|c| **c >= '\u{370}').count() * 5 <= sample.len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::*;
    use crate::testing::{seeded, soup_of};

    fn page(text: &str) -> Page {
        Page::from_text("https://a.test/".parse().unwrap(), text)
    }

    #[test]
    fn words_that_are_absent() {
        let page = page(
            "## 2.10.0\nUse moor() or --[no-]dry\u{2011}run on a storage URL: getRealPort, max\\_depth, log4j2, \
             Café, ﬁrst sea\u{AD}level, Straße, 8000, 潮汐表, \"keel\\nrudder\".",
        );
        for (query, expected) in [
            ("Does `Boat.sink` exist, e.g. in v2.3.0?", "Boat.sink 2.3.0"),
            ("Barge::moor, raft.moor() and v2.10.0", ""),
            ("--no-dry-run, --dry-run or --wet-run", "--wet-run"),
            ("Tell me whether maxSpeed stays at 3.5 knots", "maxSpeed"),
            ("why do zeppelins moor", ""),
            ("zeppelins", "zeppelins"),
            ("GetRealIP", "GetRealIP"),
            ("STORAGES", "STORAGES"),
            ("storages", ""),
            ("max_depth", ""),
            ("log4j", ""),
            ("CAFE", ""),
            ("first-sealevel", ""),
            ("strasse", ""),
            ("8,000", ""),
            ("rudder", ""),
            ("??", ""),
            ("boat 如何设置超时", "如何设置超时"),
            ("boat的潮汐 和 x", ""),
        ] {
            assert_eq!(
                absent_words(&Prompt::new(query), &page).join(" "),
                expected,
                "{query}"
            );
        }
    }

    #[rustfmt::skip]
    const TOKENS: &[&str] = &[
        "tide", "Tides", "ing", "max", "_", "-", "--", ".", "::", "(", ")", "`", " ", "\n", "\\n", "v", "2", "1.0",
        "é", "e\u{301}", "ß", "Σ", "İ", "ﬁ", "Ａ", "\u{AD}", "潮", "汐", "什么", "เรื", "한",
    ];

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_stretch_of_a_page_is_called_absent(text in soup_of(TOKENS), start: Index, length in 1..30usize) {
            let page = page(&format!("A{text}"));
            let characters = Vec::from_iter(page.text.chars());
            let stretch = String::from_iter(characters[start.index(characters.len())..].iter().take(length));
            for query in [stretch.to_ascii_uppercase(), stretch.to_ascii_lowercase(), stretch] {
                let prompt = Prompt::new(&crate::text::one_line(&query));
                prop_assert_eq!(absent_words(&prompt, &page), Vec::<String>::new(), "{:?}", query);
            }
        }
    }
}
