//! A tool's arguments, as small models and their servers send them.
//!
//! `repair` undoes what a model server does when it misreads a call: it leaves tokens or tags in a
//! value, or sends a list as its JSON. The other functions read a value that bends the schema.

use serde_json::Value;

/// The tags with which models write a tool call.
#[rustfmt::skip]
const CALL_TAGS: [&str; 8] = [
    "parameter", "function", "function_calls", "invoke", "tool_call", "tool_calls", "arg_key",
    "arg_value",
];
/// Gemma's token for a quote.
const QUOTE_TOKEN: &str = "<|\"|>";
/// A longer stretch between angle brackets is no tag of a call.
const MAX_TAG_LEN: usize = 100;

pub fn repair(value: &mut Value) {
    match value {
        Value::String(text) => {
            let text = text.replace(QUOTE_TOKEN, "");
            let text = before_call_tags(&text);
            *value = match serde_json::from_str::<Vec<String>>(text) {
                Ok(items) if !items.is_empty() => items.into(),
                _ => text.into(),
            };
        }
        Value::Array(items) => items.iter_mut().for_each(repair),
        Value::Object(fields) => fields.values_mut().for_each(repair),
        _ => {}
    }
}

struct Tag<'a> {
    name: &'a str,
    is_closing: bool,
    len: usize,
}

/// The value without the rest of the call, which a server leaves in it when it misses its end. Such
/// a tag is at a line's edge, or stuck to the value. One that a query is about stands among words,
/// or closes a tag of the query.
fn before_call_tags(text: &str) -> &str {
    let mut open = Vec::new();
    let mut last_tag_end = 0;
    for (start, _) in text.match_indices('<') {
        let Some(tag) = call_tag(&text[start..]) else {
            continue;
        };
        let before = &text[..start];
        let after = &text[start + tag.len..];
        let follows_tag = start == last_tag_end;
        last_tag_end = start + tag.len;
        if tag.is_closing && open.last() == Some(&tag.name) {
            open.pop();
            continue;
        }
        let begins_line = before.trim_end_matches(' ').ends_with('\n');
        let ends_line = after.trim_start_matches([' ', '\r']).starts_with('\n');
        let ends_word = after
            .chars()
            .next()
            .is_none_or(|c| c.is_whitespace() || c == '<');
        let is_stuck = !follows_tag && !before.ends_with(char::is_whitespace) && ends_word;
        let is_slip = if tag.is_closing {
            begins_line || ends_line || is_stuck
        } else {
            open.is_empty() && (begins_line || is_stuck)
        };
        if is_slip {
            return before.trim_end();
        }
        if !tag.is_closing {
            open.push(tag.name);
        }
    }
    text
}

/// Reads `</parameter>`, `<parameter=query>` or `<ns:invoke name="x">` at the start of `text`.
fn call_tag(text: &str) -> Option<Tag<'_>> {
    let len = text
        .bytes()
        .take(MAX_TAG_LEN)
        .position(|byte| byte == b'>')?
        + 1;
    let inner = &text[1..len - 1];
    let qualified = inner.trim_start_matches('/').split(['=', ' ']).next()?;
    let name = qualified.rsplit([':', '｜']).next()?;
    CALL_TAGS.contains(&name).then_some(Tag {
        name,
        is_closing: inner.starts_with('/'),
        len,
    })
}

/// The item of a list of one, which small models send in place of the item. Otherwise, the value.
pub fn single_item(value: &Value) -> &Value {
    match value.as_array().map(Vec::as_slice) {
        Some([item]) => item,
        _ => value,
    }
}

/// Each item of a model's argument as text, whether it came alone or in a list.
pub fn strings_in(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        other => vec![other.to_string()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rest_of_a_call_is_cut_off() {
        for rest in [
            "</parameter>",
            "</parameter>\n<parameter=recency>\nweek",
            "\n</parameter>\n</function>\n</tool_call>\n<tool_call>\n<function=Read>",
            " </parameter>\nNow I read /home/me/notes",
            "</parameter><parameter name=\"path\">/home/me",
            "\n<parameter=recency>\nweek",
            "</arg_value><arg_key>path</arg_key>",
            "</｜DSML｜parameter>",
        ] {
            for value in [
                "ferry times",
                "\"Vec<T>\"",
                "Vec<T>",
                "what is </parameter> for",
            ] {
                assert_eq!(before_call_tags(&format!("{value}{rest}")), value, "{rest}");
            }
        }
    }

    #[test]
    fn a_query_about_the_tags_stays_whole() {
        for query in [
            "</parameter>",
            "how to parse </tool_call>",
            "why does `</parameter>` leak",
            "stray </parameter></function> in output",
            "为什么</parameter>会出现",
            "<parameter=city>Oslo</parameter> format",
            "parse <tool_call>\n<function=f>\n</function>\n</tool_call>",
            "html</div> and a < b",
        ] {
            assert_eq!(before_call_tags(query), query);
        }
    }
}
