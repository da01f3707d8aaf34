//! What a query asks for, whether it is a name, some keywords or a prompt of several sentences.

use super::terms;
use crate::reader::page::Page;
use crate::reader::releases::version_of;
use crate::text::is_cjk;

/// The most names that are looked for. A prompt with more is a pasted text.
const MAX_NAMES: usize = 8;
/// How many other words "Does `x` exist?" can have.
const MAX_WORDS_AROUND_NAME: usize = 4;
/// How much of a page shows its script.
const SCRIPT_SAMPLE_CHARS: usize = 4000;

/// An instruction without a subject begins with one of these verbs, says "the" or "this", and
/// otherwise has only `DOCUMENT_WORDS` and stop words.
const VERBS: &str = "extract return summarize summarise";
const DOCUMENT_WORDS: &str = "page article readme pdf content markdown full complete not";
const LATEST: &str = "latest newest";
/// What a question about the latest release has, if it has no other subject.
const RELEASE_WORDS: &str = "release version notes changes key its";

pub struct Prompt {
    pub text: String,
    pub terms: Vec<String>,
    /// The query's words, in lower case.
    pub words: Vec<String>,
    /// The words that are spelled like code: `fs.globSync`, `max_size`, `--dry-run` or `2.7.4`.
    pub names: Vec<String>,
}

impl Prompt {
    pub fn new(text: &str) -> Self {
        let lower = text.to_lowercase();
        let words = lower
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty());
        let mut names: Vec<_> = text
            .split(|c: char| c == ' ' || c == '/' || !c.is_ascii())
            .filter_map(name_in)
            .take(MAX_NAMES)
            .collect();
        names.dedup();
        Self {
            text: text.into(),
            terms: terms::of_query(text),
            words: words.map(String::from).collect(),
            names,
        }
    }

    /// Whether it has no subject to look for, as in "Summarize this page".
    pub fn asks_for_beginning(&self, page: &Page) -> bool {
        if self.asks_for_latest(page) {
            return self.has_only(LATEST, RELEASE_WORDS);
        }
        let is_command = self.words.first().is_some_and(|first| is_in(VERBS, first));
        is_command && self.has_any("the this") && self.has_only(VERBS, DOCUMENT_WORDS)
    }

    pub fn asks_for_latest(&self, page: &Page) -> bool {
        self.has_any(LATEST) && page.has_releases()
    }

    /// Whether little is left to look for without the `absent` words.
    pub fn is_only_about(&self, absent: &[String]) -> bool {
        let words = self.text.split(' ');
        let count = words
            .filter(|word| !terms::is_weak(&word.to_lowercase()))
            .count();
        let lacks_every_name =
            !self.names.is_empty() && self.names.iter().all(|name| absent.contains(name));
        let others = if lacks_every_name {
            MAX_WORDS_AROUND_NAME
        } else {
            0
        };
        !absent.is_empty() && count <= absent.len() + others
    }

    /// Whether each of its words is in one of the two lists, or is a stop word.
    fn has_only(&self, list: &str, other: &str) -> bool {
        let mut words = self.words.iter();
        words.all(|word| is_in(list, word) || is_in(other, word) || terms::is_stop_word(word))
    }

    fn has_any(&self, list: &str) -> bool {
        self.words.iter().any(|word| is_in(list, word))
    }
}

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// The name that a word is, without its quotes, brackets and arguments.
fn name_in(word: &str) -> Option<String> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_-.:".contains(c);
    let start = word.trim_start_matches(['`', '"', '\'', '(', '[']);
    let name = start
        .split(|c| !is_in_name(c))
        .next()?
        .trim_end_matches(['.', ':', '-']);
    if let Some(version) = version_of(name) {
        // A number such as `3.5` is as often an amount as a version.
        let is_plain_number = version == name && version.parse::<f32>().is_ok();
        return (!is_plain_number).then(|| version.into());
    }
    let is_marked = word.contains('`') || start[name.len()..].starts_with("()");
    let is_qualified =
        name.contains("::") || (name.contains('.') && name.split('.').all(|part| part.len() > 1));
    let is_camel_case = name.starts_with(char::is_lowercase) && name.contains(char::is_uppercase);
    let is_name =
        is_marked || is_qualified || is_camel_case || name.contains('_') || name.starts_with("--");
    (is_name && name.contains(char::is_alphabetic)).then(|| name.into())
}

pub fn is_in_another_script(words: &str, page: &Page) -> bool {
    main_script(words).is_some_and(|script| Some(script) != main_script(page.content()))
}

#[derive(Clone, Copy, PartialEq)]
enum Script {
    Latin,
    Cjk,
    Other,
}

fn main_script(text: &str) -> Option<Script> {
    let letters = text
        .chars()
        .filter(|c| c.is_alphabetic())
        .take(SCRIPT_SAMPLE_CHARS);
    let scripts = Vec::from_iter(letters.map(|c| match c {
        ..'\u{370}' => Script::Latin,
        _ if is_cjk(c) => Script::Cjk,
        _ => Script::Other,
    }));
    // Pages in other scripts have much Latin too, in code and names.
    let has_share = |script: &Script| {
        scripts.iter().filter(|other| *other == script).count() * 5 > scripts.len()
    };
    [Script::Cjk, Script::Other, Script::Latin]
        .into_iter()
        .find(has_share)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reader::text::markdown;

    #[test]
    fn instructions_without_a_subject() {
        let page = markdown::read("https://a.test/".parse().unwrap(), "## 2.2\n## 2.1\n## 2.0");
        for (query, expected) in [
            ("Summarize this page", true),
            ("Return the complete article, do not summarize.", true),
            ("Summarize the section on mooring", false),
            ("What is in the latest release?", true),
            ("latest change to mooring", false),
            ("full text", false),
            ("read the entire file", false),
            ("the full page", false),
            ("return content", false),
        ] {
            assert_eq!(
                Prompt::new(query).asks_for_beginning(&page),
                expected,
                "{query}"
            );
        }
    }
}
