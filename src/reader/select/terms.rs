//! Splits text into words. A query is matched by its *terms*, which are the stems of its words.

/// They occur everywhere, so a section must not count as a match for them alone.
const STOP_WORDS: &str = "a an and are as at be by can do does for from how i in is it of on or that \
                          the this to was what when where which who why with 什么 怎么 如何";
const MIN_STEM_LEN: usize = 3;
/// A query with more is a pasted text, and the rest adds nothing.
const MAX_QUERY_TERMS: usize = 64;

/// Chinese, Japanese and Korean, whose words are not parted by spaces or say much in few characters.
pub fn is_cjk(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{3FFFF}')
}

/// Visits each word in lower case: each compound such as `--a-b`, `a.b` or `aB` both whole and in
/// parts, and CJK text singly and in pairs.
pub fn for_each_word(text: &str, visit: &mut dyn FnMut(&str)) {
    let mut token_start = 0;
    let mut is_plain = true;
    let mut previous_cjk = None;
    for (offset, c) in text.char_indices().chain([(text.len(), ' ')]) {
        if c.is_ascii_lowercase() {
            previous_cjk = None;
            continue;
        }
        if matches!(c, '_' | '-' | '.' | ':') || (c.is_alphanumeric() && !is_cjk(c)) {
            previous_cjk = None;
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
        if !is_cjk(c) {
            previous_cjk = None;
            continue;
        }
        visit(&text[offset..token_start]);
        if let Some(pair_start) = previous_cjk.replace(offset) {
            visit(&text[pair_start..token_start]);
        }
    }
}

fn visit_token(token: &str, visit: &mut dyn FnMut(&str)) {
    let token = token.trim_end_matches(['.', ':', '-']);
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
    if !word.is_empty() {
        visit(&word.to_lowercase());
    }
}

/// The distinct terms of a query, without the weak ones unless it has no others.
pub fn of_query(query: &str) -> Vec<String> {
    let mut terms: Vec<String> = Vec::new();
    for_each_word(query, &mut |word| {
        let term = stem(word);
        if terms.len() < MAX_QUERY_TERMS && !terms.iter().any(|known| known == term) {
            terms.push(term.into());
        }
    });
    if !terms.iter().all(|term| is_weak(term)) {
        terms.retain(|term| !is_weak(term));
    }
    terms
}

/// A stem is the beginning of its word, so few words of a page need to be stemmed.
pub fn is_form_of(word: &str, term: &str) -> bool {
    // It rules most words out without the call that `starts_with` makes.
    let begins_alike = word.bytes().next() == term.bytes().next();
    begins_alike && word.starts_with(term) && stem(word) == term
}

fn is_weak(term: &str) -> bool {
    let is_one_cjk_char = term.parse().is_ok_and(is_cjk);
    is_one_cjk_char || STOP_WORDS.split(' ').any(|word| is_form_of(word, term))
}

/// Makes "remove", "removes", "removed" and "removing" equal, and "entry" and "entries".
fn stem(word: &str) -> &str {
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

/// `None` unless a word remains, as none does of "string".
fn without<'a>(word: &'a str, ending: &str) -> Option<&'a str> {
    let stem = word.strip_suffix(ending)?;
    let has_vowel = stem.contains(['a', 'e', 'i', 'o', 'u', 'y']);
    (stem.len() >= MIN_STEM_LEN && has_vowel).then_some(stem)
}

#[cfg(test)]
mod tests {
    use super::*;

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
            ("v1.2.3.", "v1 2 3 v1.2.3"),
            ("readAll() readall", "read all readall"),
            ("Rust的所有权", "rust 的所 所有 有权"),
            ("潮", "潮"),
            ("for in", "for in"),
            ("?!", ""),
        ] {
            assert_eq!(of_query(query).join(" "), expected, "{query}");
        }
    }
}
