//! Edits the text of a JSON document, leaving every byte outside an edit as it is.
//!
//! Values are named by JSON pointers. Removing what was appended gives the earlier text back
//! exactly, except for the white space inside a container that was empty.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::ser::PrettyFormatter;
use serde_json::value::RawValue;

const DEFAULT_INDENT: &str = "  ";

/// Holds one valid JSON value, which may follow a BOM.
pub struct JsonText(pub String);

/// An item of a list, or a member of an object.
struct Child {
    /// An item's index, or a member's key.
    name: String,
    /// Where the item, or the member's key, begins.
    start: usize,
    value: Range<usize>,
}

impl JsonText {
    pub fn get(&self, pointer: &str) -> Option<&str> {
        Some(&self.0[self.span(pointer)?])
    }

    /// Puts `text` in place of a value.
    pub fn replace_text(&mut self, pointer: &str, text: &str) {
        if let Some(span) = self.span(pointer) {
            self.0.replace_range(span, text);
        }
    }

    pub fn replace(&mut self, pointer: &str, value: &Value) {
        if let Some(span) = self.span(pointer) {
            let text = self.pretty(value, span.start);
            self.0.replace_range(span, &text);
        }
    }

    /// Adds an item to a list, or with a `key` a member to an object, laid out like the one before
    /// it.
    pub fn append(&mut self, pointer: &str, key: Option<&str>, value: &Value) {
        let Some(container) = self.span(pointer) else {
            return;
        };
        let children = self.children(&container);
        let Some(last) = children.last() else {
            let filled = match key {
                Some(key) => Value::from_iter([(key, value.clone())]),
                None => Value::from_iter([value.clone()]),
            };
            return self.replace(pointer, &filled);
        };
        let previous = children.iter().rev().nth(1);
        let lead = previous.map_or(container.start + 1, |child| child.value.end)..last.start;
        let label = key
            .map(|key| format!("{}: ", Value::from(key)))
            .unwrap_or_default();
        let addition = match self.0[lead.clone()].replace(',', "").rsplit_once('\n') {
            Some((_, indent)) => format!(
                ",{}{indent}{label}{}",
                self.newline(),
                self.pretty(value, lead.end)
            ),
            None => format!(", {label}{value}"),
        };
        self.0.insert_str(last.value.end, &addition);
    }

    pub fn remove(&mut self, pointer: &str) {
        let (parent, name) = pointer.rsplit_once('/').unwrap_or_default();
        let Some(container) = self.span(parent) else {
            return;
        };
        let children = self.children(&container);
        let Some(index) = children.iter().rposition(|child| child.name == name) else {
            return;
        };
        let removed = if children.len() == 1 {
            container.start + 1..container.end - 1
        } else if index == 0 {
            children[0].start..children[1].start
        } else {
            children[index - 1].value.end..children[index].value.end
        };
        self.0.replace_range(removed, "");
    }

    fn span(&self, pointer: &str) -> Option<Range<usize>> {
        let mut span = self.span_of(self.0.trim_start_matches('\u{FEFF}').trim());
        for name in pointer.split('/').skip(1) {
            span = self
                .children(&span)
                .into_iter()
                .rfind(|child| child.name == name)?
                .value;
        }
        Some(span)
    }

    /// Where a slice of our own text is.
    fn span_of(&self, slice: &str) -> Range<usize> {
        let start = slice.as_ptr().addr() - self.0.as_ptr().addr();
        start..start + slice.len()
    }

    /// A container's children in the order of the text. Of members with the same key, JavaScript
    /// uses the last, but all are listed so that no edit reaches into one.
    fn children(&self, container: &Range<usize>) -> Vec<Child> {
        let text = &self.0[container.clone()];
        let Some(mut rest) = text.strip_prefix(['{', '[']) else {
            return Vec::new();
        };
        let mut tokens = std::iter::from_fn(|| {
            rest = rest.trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
            let mut parser = serde_json::Deserializer::from_str(rest);
            let token = <&RawValue>::deserialize(&mut parser).ok()?.get();
            rest = &rest[token.len()..];
            Some(token)
        });
        let mut children = Vec::new();
        while let Some(first) = tokens.next() {
            let mut child = Child {
                name: children.len().to_string(),
                start: self.span_of(first).start,
                value: self.span_of(first),
            };
            if text.starts_with('{')
                && let Some(value) = tokens.next()
            {
                child.name = serde_json::from_str(first).unwrap_or_default();
                child.value = self.span_of(value);
            }
            children.push(child);
        }
        children
    }

    fn newline(&self) -> &'static str {
        if self.0.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        }
    }

    /// Lays `value` out in the document's own style, for the line that holds `offset`.
    fn pretty(&self, value: &Value, offset: usize) -> String {
        let mut indents = self
            .0
            .lines()
            .filter(|line| line.contains('"'))
            .map(indent_of);
        let unit = indents
            .find(|indent| !indent.is_empty())
            .unwrap_or(DEFAULT_INDENT);
        let mut bytes = Vec::new();
        let formatter = PrettyFormatter::with_indent(unit.as_bytes());
        let mut serializer = serde_json::Serializer::with_formatter(&mut bytes, formatter);
        value
            .serialize(&mut serializer)
            .expect("a Value can be written to memory");

        let line = self.0[..offset].rsplit('\n').next().unwrap_or_default();
        let line_break = format!("{}{}", self.newline(), indent_of(line));
        String::from_utf8_lossy(&bytes).replace('\n', &line_break)
    }
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn appends_in_the_style_of_the_text() {
        for (before, pointer, key, after) in [
            (r#"{"a": [1e3 ]}"#, "/a", None, r#"{"a": [1e3, [2] ]}"#),
            (
                "{\r\n\t\"a\": 1\r\n}",
                "",
                Some("b"),
                "{\r\n\t\"a\": 1,\r\n\t\"b\": [\r\n\t\t2\r\n\t]\r\n}",
            ),
            (
                "\u{FEFF}{}\n",
                "",
                Some("b"),
                "\u{FEFF}{\n  \"b\": [\n    2\n  ]\n}\n",
            ),
            (
                r#"{"a": [0], "\u0061": [1]}"#,
                "/a",
                None,
                r#"{"a": [0], "\u0061": [1, [2]]}"#,
            ),
        ] {
            let mut text = JsonText(before.into());
            text.append(pointer, key, &json!([2]));
            assert_eq!(text.0, after);
        }
    }

    #[test]
    fn removes() {
        for (before, pointer, after) in [
            ("[ 1 ,\n 2, 3 ]", "/0", "[ 2, 3 ]"),
            ("[1, 2 , 3]", "/1", "[1 , 3]"),
            (r#"{"a": {"b": 1}, "c": 2}"#, "/a", r#"{"c": 2}"#),
            (r#"{"a": { "b": 1 }}"#, "/a/b", r#"{"a": {}}"#),
            ("[1]", "/7", "[1]"),
            (r#"{"e": 1, "a": 2, "e": 3}"#, "/a", r#"{"e": 1, "e": 3}"#),
            (r#"{"a": 1, "a": 2}"#, "/a", r#"{"a": 1}"#),
        ] {
            let mut text = JsonText(before.into());
            text.remove(pointer);
            assert_eq!(text.0, after);
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn removing_undoes_appending(spaces in prop::collection::vec("( |\t|\n|\r\n){0,3}", 12)) {
            let tokens = ["{", "\"a\"", ":", "[", "\"],\"", ",", "1.50", "]", ",", "\"z\":{}", "}", ""];
            let before: String = spaces.iter().zip(tokens).map(|(space, token)| format!("{space}{token}")).collect();
            let mut text = JsonText(before.clone());
            text.append("/a", None, &json!({"x": [1]}));
            text.append("", Some("b"), &json!([true]));
            let expected = json!({"a": ["],", 1.5, {"x": [1]}], "z": {}, "b": [true]});
            prop_assert_eq!(text.0.parse::<Value>().unwrap(), expected);
            text.remove("/a/2");
            text.remove("/b");
            prop_assert_eq!(text.0, before);
        }
    }
}
