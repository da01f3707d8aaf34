//! A seeded property test of JSON and YAML: the keys shown above a passage are its real path.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::Value;

use super::{Piece, Selection};
use crate::reader::text;
use crate::testing::seeded;

/// `#` becomes a number that no other key has.
const KEYS: &[&str] = &["name#", "#", "5.#.0", "5.#.0-beta", "#XX", "/#", "@#"];
const WANTED: &str = "zeppelin";

#[derive(Clone, Debug)]
enum Node {
    Text { words: usize, is_wanted: bool },
    List(Vec<Node>),
    Map(Vec<(&'static str, Node)>),
}

fn any_document() -> impl Strategy<Value = Node> {
    let words = prop_oneof![9 => 1..30usize, 1 => 200..400usize];
    let text = (words, prop::bool::weighted(0.1));
    let text = text.prop_map(|(words, is_wanted)| Node::Text { words, is_wanted });
    let map = |node: BoxedStrategy<Node>| vec((select(KEYS), node), 1..7).prop_map(Node::Map);
    let node = text.prop_recursive(4, 200, 6, move |inner| {
        prop_oneof![3 => map(inner.clone()), 1 => vec(map(inner), 1..5).prop_map(Node::List)]
    });
    map(node.boxed())
}

/// Each wanted text ends with its own path.
fn to_value(node: &Node, path: &str, key_count: &mut usize) -> Value {
    match node {
        Node::Text { words, is_wanted } => {
            let ending = if *is_wanted {
                format!("{WANTED}<{path}>")
            } else {
                String::new()
            };
            ("tide ".repeat(*words) + &ending).into()
        }
        Node::List(items) => items
            .iter()
            .map(|item| to_value(item, path, key_count))
            .collect(),
        Node::Map(fields) => {
            let field = |(key, node): &(&str, Node)| {
                *key_count += 1;
                let key = key.replace('#', &key_count.to_string());
                let value = to_value(node, &format!("{path}|{key}"), key_count);
                (key, value)
            };
            Value::Object(fields.iter().map(field).collect())
        }
    }
}

fn to_yaml(value: &Value, indent: usize) -> String {
    let margin = " ".repeat(indent);
    match value {
        Value::Object(fields) => {
            let field =
                |(key, value)| format!("\n{margin}\"{key}\":{}", to_yaml(value, indent + 2));
            fields.iter().map(field).collect()
        }
        Value::Array(items) => {
            let item = |item| format!("\n{}- {}", &margin[2..], to_yaml(item, indent).trim_start());
            items.iter().map(item).collect()
        }
        text => format!(" {text}"),
    }
}

/// The path that a reader finds for the last line of a run, by the lines that are less indented.
fn shown_path(run: &str) -> String {
    let mut path = String::new();
    let mut indent = usize::MAX;
    for line in run.lines().rev() {
        let words = line.trim_start_matches([' ', '-']);
        let key = words
            .strip_prefix('"')
            .and_then(|rest| rest.split_once("\":"));
        if let Some((key, _)) = key
            && line.len() - words.len() < indent
        {
            indent = line.len() - words.len();
            path = format!("|{key}{path}");
        }
    }
    path
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_keys_above_a_passage_are_its_path(document in any_document(), cap in 1500..5000usize) {
        let value = to_value(&document, "", &mut 0);
        for (name, body) in [
            ("a.json", value.to_string()),
            ("b.json", format!("{value:#}")),
            ("a.yaml", to_yaml(&value, 0)),
        ] {
            let url = format!("https://a.test/{name}").parse().unwrap();
            let page = text::read(url, "text/plain", &body);
            let selection = Selection { query: Some(WANTED.into()), ..Selection::default() };
            let result = Piece::of(&page, &[], &selection, cap).unwrap().render();
            // Short JSON stays on its line, and a page that fits comes whole.
            let is_whole = result.contains(page.text.trim());
            if is_whole || !page.text.contains('\n') || !page.text.contains(WANTED) {
                continue;
            }
            prop_assert!(result.contains("Best matches"), "{}: {}", name, result);
            for run in result.split("[… offset=") {
                for (start, _) in run.match_indices(&format!("{WANTED}<")) {
                    // The first field of a YAML item names that item, and may be clipped.
                    let line = run[start + WANTED.len() + 1..].lines().next().unwrap();
                    let Some((real, _)) = line.split_once('>') else {
                        continue;
                    };
                    prop_assert_eq!(shown_path(&run[..start]), real, "{}: {}", name, run);
                }
            }
        }
    }
}
