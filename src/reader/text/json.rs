//! Makes JSON readable without parsing and printing it, which would change `1.10`, long integers
//! and repeated keys.

use serde::de::IgnoredAny;

use crate::json::unescape_letters;

/// JSON with a line longer than this is minified, and gets indented.
const MAX_LINE_BYTES: usize = 2000;
/// Deeper values are not indented further, so that the text grows only with the input.
const MAX_DEPTH: usize = 16;
/// JSON that is nearly all brackets would grow past this, and stays on its line.
const MAX_INDENTED_BYTES: usize = 40 << 20;

/// `None` unless the text is JSON.
pub fn readable(text: &str, media_type: &str) -> Option<String> {
    let is_one_value = serde_json::from_str::<IgnoredAny>(text).is_ok();
    if !is_one_value && !media_type.contains("json") {
        return None;
    }
    // A query must find what Python and PHP write as escapes.
    let text = unescape_letters(text);
    let is_one_long_line = text.len() > MAX_LINE_BYTES && !text.trim().contains('\n');
    if is_one_value && is_one_long_line {
        let indented = indent(&text);
        if indented.len() <= MAX_INDENTED_BYTES {
            return Some(indented);
        }
    }
    Some(text)
}

/// A container that is still open.
struct Container {
    is_object: bool,
    has_lines: bool,
}

/// Begins a line at each key, and at each container in an array. Only white space is added.
fn indent(json: &str) -> String {
    let mut indented = String::with_capacity(json.len());
    let mut open: Vec<Container> = Vec::new();
    let mut begins_item = false;
    let mut chars = json.chars();
    let new_line = |text: &mut String, depth: usize| {
        text.push('\n');
        text.extend(std::iter::repeat_n(' ', depth.min(MAX_DEPTH)));
    };
    while let Some(c) = chars.next() {
        let depth = open.len();
        if matches!(c, '}' | ']') {
            if open.pop().is_some_and(|container| container.has_lines) {
                new_line(&mut indented, open.len());
            }
        } else if c.is_ascii_whitespace() {
            continue;
        } else if let Some(container) = open.last_mut()
            && begins_item
            && (container.is_object || matches!(c, '{' | '['))
        {
            container.has_lines = true;
            new_line(&mut indented, depth);
        }
        indented.push(c);
        begins_item = matches!(c, '{' | '[' | ',');
        match c {
            '{' | '[' => open.push(Container {
                is_object: c == '{',
                has_lines: false,
            }),
            '"' => copy_string(&mut chars, &mut indented),
            _ => {}
        }
    }
    indented
}

/// Copies up to and including the closing quote.
fn copy_string(chars: &mut std::str::Chars, target: &mut String) {
    while let Some(c) = chars.next() {
        target.push(c);
        match c {
            '\\' => target.extend(chars.next()),
            '"' => return,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_white_space_is_added() {
        for (json, expected) in [
            (
                r#"{"a": 1.10,"a":[1e3, 2]}"#,
                "{\n \"a\":1.10,\n \"a\":[1e3,2]\n}",
            ),
            (
                r#"[{"a":"}\", {"},{},[]]"#,
                "[\n {\n  \"a\":\"}\\\", {\"\n },\n {},\n []\n]",
            ),
        ] {
            assert_eq!(indent(json), expected);
        }
    }
}
