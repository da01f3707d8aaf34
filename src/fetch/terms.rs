//! Splits text into the terms by which a query is matched.

/// They occur everywhere, so a section must not count as a match for them alone.
const STOP_WORDS: &str = "a an and are as at be by can do does for from how i in is it of on or that \
                          the this to was what when where which who why with 什么 怎么 如何";
const ENDINGS: [&str; 4] = ["ing", "ed", "es", "s"];
const MIN_STEM_LEN: usize = 3;
/// A query with more is a pasted text, and the rest adds nothing.
const MAX_QUERY_TERMS: usize = 64;

/// Chinese, Japanese and Korean, whose words are not parted by spaces or say much in few characters.
pub fn is_cjk(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{3FFFF}')
}

/// Visits the stem of each word, the parts of each identifier, and CJK text singly and in pairs.
pub fn for_each(text: &str, mut visit: impl FnMut(&str)) {
    let text = text.to_lowercase();
    for word in text.split(|c: char| is_cjk(c) || !(c.is_alphanumeric() || c == '_')) {
        if word.contains('_') {
            visit(word);
        }
        word.split('_')
            .filter(|part| !part.is_empty())
            .for_each(|part| visit(stem(part)));
    }
    let mut previous = None;
    for (start, c) in text.char_indices() {
        if !is_cjk(c) {
            previous = None;
            continue;
        }
        let end = start + c.len_utf8();
        visit(&text[start..end]);
        if let Some(pair_start) = previous.replace(start) {
            visit(&text[pair_start..end]);
        }
    }
}

/// The distinct terms of a query, without the weak ones unless it has no others.
pub fn of_query(query: &str) -> Vec<String> {
    let mut terms: Vec<String> = Vec::new();
    for_each(query, |term| {
        if terms.len() < MAX_QUERY_TERMS && !terms.iter().any(|known| known == term) {
            terms.push(term.into());
        }
    });
    if !terms.iter().all(|term| is_weak(term)) {
        terms.retain(|term| !is_weak(term));
    }
    terms
}

fn is_weak(term: &str) -> bool {
    let is_one_cjk_char = term.parse().is_ok_and(is_cjk);
    is_one_cjk_char || STOP_WORDS.split(' ').any(|word| stem(word) == term)
}

/// Makes "remove", "removes", "removed" and "removing" equal.
fn stem(word: &str) -> &str {
    let trim =
        |word, ending| str::strip_suffix(word, ending).filter(|stem| stem.len() >= MIN_STEM_LEN);
    let ending = if word.ends_with("ss") {
        None
    } else {
        ENDINGS.iter().find_map(|ending| trim(word, *ending))
    };
    let word = ending.unwrap_or(word);
    trim(word, "e").unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn queries() {
        for (query, expected) in [
            ("How does it remove? Removing, removed!", "remov"),
            ("class classes", "class"),
            ("Vec::with_capacity", "vec with_capacity capacity"),
            ("Rust的所有权", "rust 的所 所有 有权"),
            ("潮", "潮"),
            ("for in", "for in"),
            ("?!", ""),
        ] {
            assert_eq!(of_query(query).join(" "), expected, "{query}");
        }
    }
}
