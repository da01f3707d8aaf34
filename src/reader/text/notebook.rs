//! Writes a Jupyter notebook as Markdown: its prose, its code and what that printed.
//!
//! An output can have several forms. The one with its substance is shown, and the others go to the
//! rest, with the tracebacks and the metadata. Only the data of a picture is dropped.

use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;

use crate::json;
use crate::reader::html;
use crate::reader::page::fenced;

const PLAIN: &str = "text/plain";
const HTML: &str = "text/html";
const SVG: &str = "image/svg+xml";
const PICTURE_MARK: &str = "[picture left out]";

/// JSON that lacks a required field only resembles a notebook.
#[derive(Deserialize)]
struct Notebook {
    #[serde(rename = "nbformat")]
    _format: u32,
    cells: Vec<Cell>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Deserialize)]
struct Cell {
    cell_type: CellType,
    source: Lines,
    #[serde(default)]
    outputs: Vec<Output>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum CellType {
    Markdown,
    Code,
    Raw,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Output {
    text: Option<Lines>,
    /// The output in each of its forms, by media type.
    data: Map<String, Value>,
    ename: String,
    evalue: String,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Lines {
    Joined(String),
    Split(Vec<String>),
}

pub struct Written {
    pub markdown: String,
    pub rest: String,
}

/// `None` unless the text is a notebook.
pub fn write(url: &Url, text: &str) -> Option<Written> {
    if !text.trim_start().starts_with('{') || !text.contains("\"nbformat\"") {
        return None;
    }
    let notebook: Notebook = json::parse(text).ok()?;
    let metadata = notebook.other.get("metadata");
    let language = metadata.and_then(|metadata| metadata.pointer("/language_info/name")?.as_str());
    let mut blocks = Vec::new();
    let mut rest = String::new();
    for cell in notebook.cells {
        let source = cell.source.join();
        blocks.push(match cell.cell_type {
            CellType::Markdown => source,
            CellType::Code => fenced(&source, language.unwrap_or_default()),
            CellType::Raw => fenced(&source, ""),
        });
        for mut output in cell.outputs {
            blocks.push(format!("Output:\n{}", output.take_markdown(url)));
            list_fields(&output.data, url, &mut rest);
            list_fields(&output.other, url, &mut rest);
        }
        list_fields(&cell.other, url, &mut rest);
    }
    list_fields(&notebook.other, url, &mut rest);
    let markdown = blocks.join("\n\n");
    (!markdown.trim().is_empty()).then_some(Written { markdown, rest })
}

impl Lines {
    fn join(self) -> String {
        match self {
            Self::Joined(text) => text,
            Self::Split(lines) => lines.concat(),
        }
    }
}

fn text_of(value: &Value) -> Option<String> {
    Lines::deserialize(value).ok().map(Lines::join)
}

impl Output {
    /// Writes its best form, and leaves in `data` those that the Markdown does not have as they are.
    fn take_markdown(&mut self, url: &Url) -> String {
        let mut text = self.text.take().map(Lines::join).unwrap_or_default();
        if !self.ename.is_empty() || !self.evalue.is_empty() {
            text += &format!("{}: {}", self.ename, self.evalue);
        }
        let form = |media_type: &str| self.data.get(media_type).and_then(text_of);
        // Plain text such as `<IPython.core.display.HTML object>` only names a richer form.
        let is_name = |plain: String| {
            plain.starts_with('<') && plain.trim_end().ends_with('>') && plain.lines().count() == 1
        };
        let mut rendered = String::new();
        if form(PLAIN).is_none_or(is_name)
            && let Some(html) = form(HTML)
        {
            rendered = html::convert_fragment(url.clone(), &html)
                .content()
                .trim()
                .into();
        }
        let mut text_types = ["text/markdown", "text/latex", PLAIN].into_iter();
        if let Some(media_type) = text_types.find(|media_type| form(media_type).is_some())
            && (media_type != PLAIN || rendered.is_empty())
        {
            text.extend(form(media_type));
            self.data.shift_remove(media_type);
            rendered.clear();
        }
        let mut blocks = Vec::new();
        if !text.trim().is_empty() {
            blocks.push(fenced(text.trim_matches('\n'), ""));
        }
        if !rendered.is_empty() {
            blocks.push(format!("\n{rendered}"));
        }
        if self.data.keys().any(|name| name.starts_with("image/")) {
            blocks.push(PICTURE_MARK.into());
        } else if blocks.is_empty() && !self.data.is_empty() {
            let forms = Vec::from_iter(self.data.keys().cloned()).join(", ");
            blocks.push(format!("[{forms}, outside the content]"));
        }
        blocks.join("\n")
    }
}

/// Writes each field on a line of its own, with its strings as they read.
fn list_fields(fields: &Map<String, Value>, url: &Url, list: &mut String) {
    for (name, value) in fields {
        list_value(name, value, url, list);
    }
}

fn list_value(name: &str, value: &Value, url: &Url, list: &mut String) {
    let text = match (value, text_of(value)) {
        (_, Some(drawing)) if name == SVG => html::convert_fragment(url.clone(), &drawing).text,
        (_, Some(_)) if name.starts_with("image/") => return,
        (Value::Array(lines), Some(_)) => {
            let lines = lines.iter().filter_map(Value::as_str);
            Vec::from_iter(lines.map(str::trim_end)).join("\n")
        }
        (_, Some(text)) => text,
        (Value::Array(items), _) => {
            return items
                .iter()
                .for_each(|item| list_value(name, item, url, list));
        }
        (Value::Object(fields), _) => {
            if !fields.is_empty() {
                *list += &format!("{name}:\n");
            }
            return list_fields(fields, url, list);
        }
        (Value::Null, _) => return,
        (number, _) => number.to_string(),
    };
    if !text.trim().is_empty() {
        *list += &format!("{name}: {}\n", text.trim());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn written(notebook: Value) -> Option<Written> {
        write(&"https://a.test/".parse().unwrap(), &notebook.to_string())
    }

    #[test]
    #[rustfmt::skip]
    fn an_output_shows_its_substance_and_keeps_its_other_forms() {
        for (output, markdown, rest) in [
            (json!({"text": ["1\n", "2\n"]}), "```\n1\n2\n```", ""),
            (json!({"data": {"image/png": "AAAA", "text/plain": "<Plot>"}}), "```\n<Plot>\n```\n[picture left out]", ""),
            (json!({"data": {"image/svg+xml": "<svg><path d=M0/><text>Depth</text></svg>"}}), "[picture left out]", "image/svg+xml: Depth\n"),
            (json!({"data": {"text/plain": "<Table object>", "text/html": "<p>Nine"}}), "\nNine", "text/plain: <Table object>\ntext/html: <p>Nine\n"),
            (json!({"data": {"text/plain": "9", "text/html": "<b>9</b>"}}), "```\n9\n```", "text/html: <b>9</b>\n"),
            (json!({"data": {"application/json": {"a": [1]}}}), "[application/json, outside the content]", "application/json:\na: 1\n"),
            (json!({"ename": "Oops", "evalue": "no", "traceback": ["in f", "in g"]}), "```\nOops: no\n```", "traceback: in f\nin g\n"),
        ] {
            let cells = json!([
                {"cell_type": "markdown", "source": ["# Fares\n", "Low."]},
                {"cell_type": "code", "source": "draw()", "outputs": [output]},
            ]);
            let metadata = json!({"language_info": {"name": "r"}});
            let written = written(json!({"nbformat": 4, "cells": cells, "metadata": metadata})).unwrap();
            assert_eq!(written.markdown, format!("# Fares\nLow.\n\n```r\ndraw()\n```\n\nOutput:\n{markdown}"));
            assert_eq!(written.rest, format!("{rest}metadata:\nlanguage_info:\nname: r\n"));
        }
    }

    #[test]
    fn json_that_only_resembles_one_is_none() {
        for value in [
            json!({"name": "nbformat", "cells": [1]}),
            json!({"nbformat": 4, "cells": [{"volts": 3.7}]}),
            json!({"nbformat": 4, "cells": [{"cell_type": "lithium", "source": "mine"}]}),
        ] {
            assert!(written(value).is_none());
        }
    }
}
