//! A file, from the data in its page. The page's own HTML stops at line 1,000.

use dom_query::Document;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::{find, has};
use crate::reader::page::Page;
use crate::reader::{html, text};
use crate::text::reduce;

/// The page's own copies of the first lines.
const SHOWN_LINES: &str = ".react-code-lines, #read-only-cursor-text-area";
pub const LINES_UNKNOWN: &str = "Lines may be missing: GitHub's page shows only the first 1,000.";
const TRUNCATED: &str = "The end of this file is missing: GitHub's page has only its beginning.";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Source {
    raw_lines: Vec<String>,
}

#[derive(Deserialize)]
struct Layout {
    blob: Blob,
}

#[derive(Deserialize)]
struct Blob {
    truncated: bool,
}

pub fn shows_lines(document: &Document) -> bool {
    has(document, SHOWN_LINES)
}

/// Reads the file as its raw form would be read. The page's text becomes the rest.
pub fn read(url: &Url, data: &Value, document: &Document) -> Option<Page> {
    let source = find::<Source>(data, "rawLines")?.raw_lines.join("\n");
    if source.trim().is_empty() {
        return None;
    }
    let letters = reduce(&source);
    for copy in document.select(SHOWN_LINES).iter() {
        if letters.starts_with(&reduce(&copy.text())) {
            copy.remove();
        }
    }
    let mut page = text::read(url.clone(), "text/plain", &source);
    page.append_to_rest(&html::convert(url.clone(), document).page.text);
    if find::<Layout>(data, "blob").is_some_and(|layout| layout.blob.truncated) {
        page.notes.push(TRUNCATED.into());
    }
    Some(page)
}
