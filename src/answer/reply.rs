//! Finds the sources in a model's reply, which has no fixed form of citation.
//!
//! The reply is not split into a text and a list. Each URL in it becomes a source that knows
//! its place, and is resolved or removed there.

use std::ops::Range;

use super::fit::bracketed_numbers;
use super::{Answer, Origin, Part, Placement, Source};
use crate::text::strip_controls;

/// How far before a URL its number or label is looked for. It keeps the work linear.
const MAX_LEAD_IN_BYTES: usize = 300;
/// A larger number in brackets is a year or a size, and no mark.
const MAX_MARK: usize = 999;

impl Answer {
    pub fn from_reply(reply: &str) -> Self {
        let text = without_file_targets(&strip_controls(reply));
        let mut part = Part::new(&text, Vec::new());
        part.sources = find_sources(&part.text);

        let mut notes = Vec::new();
        // A model cannot make up a working redirect link, but it can any other.
        if part.sources.iter().any(|source| !source.is_redirect()) {
            notes.push("agy's model wrote these links; they are unchecked.".into());
        }
        Self {
            parts: vec![part],
            origin: Origin::Reply,
            notes,
            ..Self::default()
        }
    }
}

fn find_sources(text: &str) -> Vec<Source> {
    let mut sources = Vec::new();
    let mut previous_end = 0;
    for span in url_spans(text) {
        let earliest = span
            .start
            .saturating_sub(MAX_LEAD_IN_BYTES)
            .max(previous_end);
        let before = &text[text.ceil_char_boundary(earliest)..span.start];
        let lead_in = before.rsplit('\n').next().unwrap_or_default();
        let starts_line = before.contains('\n') || earliest == 0;
        let number = if starts_line {
            list_number(lead_in)
        } else {
            None
        };
        previous_end = span.end;
        let source = Source::new(number.unwrap_or(0), &text[span.clone()], label(lead_in));
        if let Some(mut source) = source {
            source.placement = Placement::InText(span);
            sources.push(source);
        }
    }

    // A URL that the reply does not number gets a number that no mark has.
    let marks = bracketed_numbers(text).into_iter();
    let listed = sources.iter().map(|source| source.number);
    let mut highest = marks
        .chain(listed)
        .filter(|number| *number <= MAX_MARK)
        .max()
        .unwrap_or(0);
    for source in sources.iter_mut().filter(|source| source.number == 0) {
        highest += 1;
        source.number = highest;
    }
    sources
}

/// The number that opens a line such as `- [2] Title` or `2. Title`.
fn list_number(line: &str) -> Option<usize> {
    let line = line.trim_start_matches([' ', '\t', '-', '*', '[', '^', '【']);
    let (number, rest) = line.split_once([']', '.', ')', '、', '】'])?;
    if rest.starts_with(|c: char| c.is_ascii_digit()) {
        return None; // It is a version, such as 1.95.
    }
    number.parse().ok()
}

/// The words of the Markdown link that `lead_in` ends in, or else a domain just before the URL.
fn label(lead_in: &str) -> &str {
    if let Some(link) = lead_in.strip_suffix("](") {
        return link.rsplit('[').next().unwrap_or_default();
    }
    let last_word = lead_in
        .trim_end_matches([' ', ':', '-', '('])
        .rsplit(' ')
        .next();
    let is_domain = |word: &&str| crate::query::parse_domain(word).is_some();
    last_word.filter(is_domain).unwrap_or_default()
}

/// Where `text` spells out a URL. Punctuation after one is no part of it.
fn url_spans(text: &str) -> Vec<Range<usize>> {
    let lower_case = text.to_ascii_lowercase();
    let mut spans = Vec::new();
    let mut position = 0;
    while let Some(found) = lower_case[position..].find("http") {
        let start = position + found;
        let rest = &lower_case[start..];
        if !rest.starts_with("http://") && !rest.starts_with("https://") {
            position = start + "http".len();
            continue;
        }
        let raw_url = &rest[..len_before(rest, ends_url)];
        let raw_url = raw_url.trim_end_matches(['.', ',', ';', ':', '!', '?', '*', '\'']);
        position = start + raw_url.len();
        spans.push(start..position);
    }
    spans
}

fn ends_url(c: char) -> bool {
    c.is_whitespace() || "<>\"`[]|，。、；：！？（）「」【】“”".contains(c)
}

/// The length of `text` up to a character that `is_end` accepts, or a `)` that it did not open.
fn len_before(text: &str, is_end: impl Fn(char) -> bool) -> usize {
    let mut depth = 0;
    for (offset, c) in text.char_indices() {
        match c {
            '(' => depth += 1,
            ')' if depth > 0 => depth -= 1,
            ')' => return offset,
            _ if is_end(c) => return offset,
            _ => {}
        }
    }
    text.len()
}

/// Removes the target of `[words](file:…)` and `<file:…>`. It names a file of agy's, and no source.
fn without_file_targets(text: &str) -> String {
    let lower_case = text.to_ascii_lowercase();
    let mut kept = String::new();
    let mut copied = 0;
    for (start, _) in lower_case.match_indices("file:") {
        if start < copied {
            continue;
        }
        let before = &text[copied..start];
        let (opener, closer) = if before.ends_with("](") {
            ("(", ")")
        } else if before.ends_with("](<") {
            ("(<", ">)")
        } else if before.ends_with('<') && text[start..].starts_with("file:/") {
            ("<", ">")
        } else {
            continue;
        };
        kept += &before[..before.len() - opener.len()];
        copied = start + len_before(&text[start..], |c| c == '\n' || c == '>');
        if text[copied..].starts_with(closer) {
            copied += closer.len();
        }
    }
    kept + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_and_their_numbers() {
        for (reply, expected) in [
            ("No URL.[1]", ""),
            ("See https://a.test/x_(y).", "1 https://a.test/x_(y)"),
            (
                "(https://a.test/)<HTTP://b.test/>",
                "1 https://a.test/, 2 http://b.test/",
            ),
            ("见https://a.test/潮。完", "1 https://a.test/%E6%BD%AE"),
            (
                "A[2]\n来源：\n2、https://b.test/\n- [1] [A](https://a.test/)",
                "2 https://b.test/, 1 https://a.test/",
            ),
            ("A[3] and [B](https://b.test/)", "4 https://b.test/"),
            ("[7.2](https://a.test/) is out", "1 https://a.test/"),
            ("https:// and httpd", ""),
        ] {
            let answer = Answer::from_reply(reply);
            let describe = |source: &Source| format!("{} {}", source.number, source.url);
            let found: Vec<_> = answer.sources().map(describe).collect();
            assert_eq!(found.join(", "), expected, "{reply}");
            assert_eq!(answer.text(), reply);
        }
    }

    #[test]
    fn file_links() {
        for (reply, expected) in [
            ("See [notes](file:///a b/(c).md).", "See [notes]."),
            (
                "See [notes](<FILE:///a.md>) or <file:///b>.",
                "See [notes] or .",
            ),
            ("[a](file:///open\nnext", "[a]\nnext"),
            (
                "Run `curl file:///etc/hosts` on <file: x>",
                "Run `curl file:///etc/hosts` on <file: x>",
            ),
        ] {
            assert_eq!(without_file_targets(reply), expected, "{reply}");
        }
    }
}
