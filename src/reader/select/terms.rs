//! Splits text into words. A query is matched by its *terms*, which are the stems of its words.

use std::borrow::Cow;

use crate::reader::releases::version_of;
use crate::text::{is_cjk, reduce};

const MIN_STEM_LEN: usize = 3;
/// The most terms that count. A query with more is a pasted text, and the rest adds nothing.
const MAX_QUERY_TERMS: usize = 64;

/// CJK, Thai, Lao, Burmese and Khmer, whose words are not separated by spaces.
pub fn is_unspaced(c: char) -> bool {
    is_cjk(c)
        || matches!(c, '\u{E00}'..='\u{EFF}' | '\u{1000}'..='\u{109F}' | '\u{1780}'..='\u{17FF}')
}

fn is_accent(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36F}')
}

/// A soft hyphen, or a space or joiner without width.
fn is_invisible(c: char) -> bool {
    matches!(
        c,
        '\u{AD}' | '\u{200B}'..='\u{200D}' | '\u{2060}' | '\u{FEFF}'
    )
}

/// The text as a reader sees it: without invisible characters, and with Markdown's `\_` as `_`.
fn as_seen(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    if !text.is_ascii() && text.contains(is_invisible) {
        text = text.replace(is_invisible, "").into();
    }
    if memchr::memchr(b'\\', text.as_bytes()).is_some() {
        for (escape, mark) in [("\\_", "_"), ("\\-", "-"), ("\\.", ".")] {
            text = text.replace(escape, mark).into();
        }
    }
    text
}

/// Visits each word in lower case and without accents: each compound such as `--a-b`, `a.b` or `aB`
/// both whole and in parts, and text without spaces singly and in pairs.
pub fn for_each_word(text: &str, visit: &mut dyn FnMut(&str)) {
    let text = &*as_seen(text);
    let mut token_start = 0;
    let mut is_plain = true;
    let mut previous_unspaced = None;
    for (offset, c) in text.char_indices().chain([(text.len(), ' ')]) {
        if c.is_ascii_lowercase() {
            previous_unspaced = None;
            continue;
        }
        if matches!(c, '_' | '-' | '.' | ':')
            || (c.is_alphanumeric() && !is_unspaced(c))
            || is_accent(c)
        {
            previous_unspaced = None;
            is_plain = false;
            continue;
        }
        let token = &text[token_start..offset];
        if !is_plain {
            visit_token(token, visit);
        } else if !token.is_empty() {
            visit(token);
        }
        token_start = offset + c.len_utf8();
        is_plain = true;
        if !is_unspaced(c) {
            previous_unspaced = None;
            continue;
        }
        visit(&text[offset..token_start]);
        if let Some(pair_start) = previous_unspaced.replace(offset) {
            visit(&text[pair_start..token_start]);
        }
    }
}

fn visit_token(token: &str, visit: &mut dyn FnMut(&str)) {
    let token = token.trim_end_matches(['.', ':', '-']);
    // A version's single digits occur everywhere, so only `2.7.4` and `2.7` are visited.
    if let Some(version) = version_of(token) {
        visit(version);
        if let Some((series, _)) = version
            .rsplit_once('.')
            .filter(|(series, _)| series.contains('.'))
        {
            visit(series);
        }
        return;
    }
    let mut words = 0;
    for identifier in token.split(['-', '.', ':']).filter(|part| !part.is_empty()) {
        words += 1;
        let mut start = 0;
        let mut previous = ' ';
        for (offset, c) in identifier.char_indices() {
            if c == '_' || (c.is_uppercase() && previous.is_lowercase()) {
                visit_word(&identifier[start..offset], visit);
                start = offset + usize::from(c == '_');
            }
            previous = c;
        }
        visit_word(&identifier[start..], visit);
        if start > 0 {
            visit_word(identifier, visit);
        }
    }
    if words > 1 {
        let whole = token.trim_start_matches(['-', '.', ':']);
        visit(&whole.replace("::", ".").to_lowercase());
    }
    if words > 0 && token.starts_with('-') {
        visit(&token.to_lowercase());
    }
}

fn visit_word(word: &str, visit: &mut dyn FnMut(&str)) {
    if !word.is_ascii() {
        visit(&reduce(word));
    } else if word.bytes().any(|byte| byte.is_ascii_uppercase()) {
        visit(&word.to_ascii_lowercase());
    } else if !word.is_empty() {
        visit(word);
    }
}

/// The distinct terms of a query, without those of weak words unless it has no others.
pub fn of_query(query: &str) -> Vec<String> {
    let strong = stems_in(query, |word| !is_weak(word));
    if strong.is_empty() {
        stems_in(query, |_| true)
    } else {
        strong
    }
}

fn stems_in(query: &str, is_wanted: fn(&str) -> bool) -> Vec<String> {
    let mut terms: Vec<String> = Vec::new();
    for_each_word(query, &mut |word| {
        if terms.len() == MAX_QUERY_TERMS || !is_wanted(word) {
            return;
        }
        let term = stem(word);
        if !terms.iter().any(|known| known == term) {
            terms.push(term.into());
        }
    });
    terms
}

/// Whether a word is the term with an ending or a number, as `log4j2` is of `log4j`. A stem is the
/// beginning of its word, so few words of a page need to be stemmed.
pub fn is_form_of(word: &str, term: &str) -> bool {
    // It rules most words out without the call that `starts_with` makes.
    let begins_alike = word.bytes().next() == term.bytes().next();
    if !begins_alike || !word.starts_with(term) {
        return false;
    }
    stem(word) == term || stem(word.trim_end_matches(|c: char| c.is_ascii_digit())) == term
}

/// Whether a word in lower case says next to nothing by itself.
pub fn is_weak(word: &str) -> bool {
    is_stop_word(word) || word.parse().is_ok_and(is_unspaced)
}

/// Whether a word occurs everywhere, so that a section must not count as a match for it alone.
#[rustfmt::skip]
pub fn is_stop_word(word: &str) -> bool {
    matches!(
        word,
        "a" | "an" | "and" | "are" | "as" | "at" | "be" | "by" | "can" | "do" | "does" | "for"
            | "from" | "how" | "i" | "in" | "is" | "it" | "of" | "on" | "or" | "that" | "the"
            | "this" | "to" | "was" | "what" | "when" | "where" | "which" | "who" | "why" | "with"
            | "什么" | "怎么" | "如何"
    )
}

/// Makes "remove", "removes", "removed" and "removing" equal, and "entry" and "entries".
pub fn stem(word: &str) -> &str {
    // `--tag` is not `--tags`.
    if word.contains(['-', '.', ':']) {
        return word;
    }
    let mut stem = word;
    if !stem.ends_with("ss") {
        stem = without(stem, "s").unwrap_or(stem);
    }
    if let Some(verb) = without(stem, "ing").or_else(|| without(stem, "ed")) {
        stem = match verb.as_bytes() {
            // As in "stopped", but not in "called".
            [_, _, .., a, b] if a == b && b"bdgmnprt".contains(b) => &verb[..verb.len() - 1],
            _ => verb,
        };
    }
    stem = without(stem, "e").unwrap_or(stem);
    without(stem, "y")
        .or_else(|| without(stem, "i"))
        .unwrap_or(stem)
}

/// Removes an ending, unless too little remains: "string" is not "str" with "ing".
fn without<'a>(word: &'a str, ending: &str) -> Option<&'a str> {
    let stem = word.strip_suffix(ending)?;
    let has_vowel = stem.contains(['a', 'e', 'i', 'o', 'u', 'y']);
    (stem.len() >= MIN_STEM_LEN && has_vowel).then_some(stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weak_words() {
        for (word, expected) in [
            ("this", true),
            ("does", true),
            ("潮", true),
            ("doe", false),
            ("ferry", false),
        ] {
            assert_eq!(is_weak(word), expected, "{word}");
        }
    }

    #[test]
    fn forms() {
        for (word, term, expected) in [
            ("log4j2", "log4j", true),
            ("gauges2", "gaug", true),
            ("log4j22", "log4j2", false),
            ("1.25", "1.2", false),
            ("logger", "log", false),
        ] {
            assert_eq!(is_form_of(word, term), expected, "{word}");
        }
    }

    #[test]
    fn queries() {
        for (query, expected) in [
            ("How does it remove? Removing, removed!", "remov"),
            ("class classes", "class"),
            (
                "Strings, string; entry entries, setting settings set",
                "string entr set",
            ),
            ("Vec::with_cap", "vec cap with_cap vec.with_cap"),
            ("--dry-run", "dry run dry-run --dry-run"),
            ("--tags", "tag --tags"),
            ("v1.2.3.", "1.2.3 1.2"),
            ("Café cafe\u{301}s", "caf"),
            ("เรือ", "เร รื ือ"),
            ("readAll() readall", "read all readall"),
            ("Rust的所有权", "rust 的所 所有 有权"),
            ("潮", "潮"),
            ("max\\_depth sea\u{AD}level", "max depth max_depth sealevel"),
            ("for in", "for in"),
            ("?!", ""),
        ] {
            assert_eq!(of_query(query).join(" "), expected, "{query}");
        }
    }
}
