//! Writes a Jupyter notebook as Markdown: its prose, its code and what that printed.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::arguments::strings_in;
use crate::json::{self, List, lenient};
use crate::reader::page::fenced;

/// The forms in which a result can be read, the plainest first. `text/plain` often only names the
/// type of a richer one, so it comes after those that are text too.
const TEXT_TYPES: [&str; 4] = ["text/markdown", "text/latex", "text/plain", "text/html"];

lenient! {
    struct Notebook {
        nbformat: Option<u32>,
        cells: List<NotebookCell>,
        metadata: Metadata,
    }

    struct Metadata {
        language_info: Language,
    }

    struct Language {
        name: String,
    }

    /// Each text is a string or a list of lines.
    struct NotebookCell {
        cell_type: String,
        source: Value,
        outputs: List<CellOutput>,
    }

    struct CellOutput {
        text: Value,
        /// The output in each of its forms, by media type.
        data: BTreeMap<String, Value>,
        ename: String,
        evalue: String,
    }
}

/// `None` unless the text is a notebook.
pub fn to_markdown(text: &str) -> Option<String> {
    if !text.trim_start().starts_with('{') || !text.contains("\"nbformat\"") {
        return None;
    }
    let notebook: Notebook = json::parse(text).ok()?;
    let mut blocks = Vec::new();
    for cell in notebook.cells.iter() {
        let source = strings_in(&cell.source).concat();
        blocks.push(match cell.cell_type.as_str() {
            "markdown" => source,
            _ => fenced(&source, &notebook.metadata.language_info.name),
        });
        blocks.extend(cell.outputs.iter().map(CellOutput::to_markdown));
    }
    (notebook.nbformat.is_some() && !blocks.is_empty()).then(|| blocks.join("\n\n"))
}

impl CellOutput {
    fn to_markdown(&self) -> String {
        let result = TEXT_TYPES.iter().find_map(|name| self.data.get(*name));
        let mut text = strings_in(result.unwrap_or(&self.text)).concat();
        if !self.ename.is_empty() {
            text += &format!("{}: {}", self.ename, self.evalue);
        }
        if self.data.keys().any(|name| name.starts_with("image/")) {
            text += "\n[picture left out]";
        }
        format!("Output:\n{}", fenced(text.trim_matches('\n'), ""))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn cells_and_outputs() {
        let outputs = json!([
            {"text": ["1\n", "2\n"]},
            {"data": {"image/png": "AAAA", "text/plain": "<Plot>"}},
            {"ename": "Oops", "evalue": "no"},
        ]);
        let cells = json!([
            {"cell_type": "markdown", "source": ["# Fares\n", "Low."]},
            {"cell_type": "code", "source": "draw()", "outputs": outputs},
        ]);
        let metadata = json!({"language_info": {"name": "r"}});
        let notebook = json!({"nbformat": 4, "cells": cells, "metadata": metadata});
        let expected = "# Fares\nLow.\n\n```r\ndraw()\n```\n\nOutput:\n```\n1\n2\n```\n\n\
                        Output:\n```\n<Plot>\n[picture left out]\n```\n\nOutput:\n```\nOops: no\n```";
        assert_eq!(to_markdown(&notebook.to_string()).unwrap(), expected);
        assert_eq!(to_markdown(r#"{"name": "nbformat", "cells": [1]}"#), None);
    }
}
