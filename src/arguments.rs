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

/// Repairs a call's arguments. If that cuts the query, it returns a note for the result.
pub fn repair(arguments: &mut Value) -> Option<String> {
    let mut was_query_cut = false;
    for (name, value) in arguments.as_object_mut()? {
        let was_cut = repair_value(value);
        was_query_cut |= was_cut && (name == "query" || name == "prompt");
    }
    was_query_cut.then(|| "The query was cut at what looked like a tag of the tool call.".into())
}

/// Returns whether any text was cut.
fn repair_value(value: &mut Value) -> bool {
    let mut was_cut = false;
    if let Value::String(text) = value {
        let text = text.replace(QUOTE_TOKEN, "");
        let kept = before_call_tags(&text);
        was_cut = kept.len() < text.len();
        *value = match serde_json::from_str::<Vec<String>>(kept) {
            Ok(items) if !items.is_empty() => items.into(),
            _ => kept.into(),
        };
    } else if let Value::Array(items) = value {
        for item in items {
            was_cut |= repair_value(item);
        }
    }
    was_cut
}

struct Tag<'a> {
    name: &'a str,
    is_closing: bool,
    len: usize,
}

/// The value without the rest of the call, which a model server leaves in it when it misses the
/// value's end.
///
/// A closing tag cuts if it is at the edge of a line or stuck to the value, unless it closes a tag of
/// the query. An opening tag cuts only as `<parameter=` at the start of a line, since `<function>`
/// is also code.
fn before_call_tags(text: &str) -> &str {
    let mut open = Vec::new();
    let mut last_closing_end = 0;
    for (start, _) in text.match_indices('<') {
        let Some(tag) = call_tag(&text[start..]) else {
            continue;
        };
        let before = &text[..start];
        let after = &text[start + tag.len..];
        let begins_line = before.trim_end_matches(' ').ends_with('\n');
        if !tag.is_closing {
            if begins_line && open.is_empty() && text[start..].starts_with("<parameter=") {
                return before.trim_end();
            }
            open.push(tag.name);
            continue;
        }
        let follows_tag = start == last_closing_end;
        last_closing_end = start + tag.len;
        if open.pop_if(|name| *name == tag.name).is_some() {
            continue;
        }
        let ends_line = after.trim_start_matches([' ', '\r']).starts_with('\n');
        let ends_word = after
            .chars()
            .next()
            .is_none_or(|c| c.is_whitespace() || c == '<');
        let is_stuck = !follows_tag && !before.ends_with(char::is_whitespace) && ends_word;
        if begins_line || ends_line || is_stuck {
            return before.trim_end();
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
    fn a_closing_tag_cuts_straight_after_a_type() {
        let kept = before_call_tags("Array<function></parameter>");
        assert_eq!(kept, "Array<function>");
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
            "std::vector<std::function> vs virtual call",
            "Array<function>",
            "why is rudder=<function handler at 0x7f3a> printed",
            "it prints\n<function handler at 0x7f3a>",
            "the model writes\n<tool_call>\nand stops",
        ] {
            assert_eq!(before_call_tags(query), query);
        }
    }
}
