//! Turns a web page into the Markdown of its main content.
//!
//! `tree` flattens the parsed document. As it goes, `markup` reads what each `element` states, and
//! `signs` what its names suggest. By those and each `measure`, `content` guesses what to keep.
//! `markdown` walks that part and feeds a `writer`. No step recurses freely, because a page chooses
//! its own depth.

mod code;
mod content;
mod element;
mod formula;
mod markdown;
mod markup;
mod meaning;
mod measure;
mod panels;
mod signs;
mod table;
#[cfg(test)]
mod tests;
mod tree;
mod writer;

use dom_query::Document;
use url::Url;
use xml5ever::tendril::TendrilSink;

use self::element::Element;
use self::tree::Tree;
use super::page::Page;

pub struct WebPage {
    pub page: Page,
    /// The content of `<meta http-equiv="refresh">`.
    pub refresh: Option<String>,
    pub has_scripts: bool,
}

pub fn parse(html: String) -> Document {
    Document::from(html)
}

/// In XML, any element can close itself, as in `<script/>`.
pub fn parse_xhtml(xhtml: String) -> Document {
    xml5ever::driver::parse_document(Document::default(), Default::default()).one(xhtml)
}

/// What each `<meta>` says of the encoding, as in `charset=gbk`. One in a comment is no element.
pub fn charset_declarations(html: &str) -> Vec<String> {
    let document = parse(html.into());
    let root = document.root();
    let elements = root
        .descendants_it()
        .filter_map(Element::of)
        .filter(|element| element.tag() == "meta");
    let declaration = |meta: Element| match meta.attribute("charset") {
        Some(label) => Some(format!("charset={label}")),
        None => meta.attribute("content").map(str::to_lowercase),
    };
    elements.filter_map(declaration).collect()
}

pub fn convert(url: Url, document: Document) -> WebPage {
    let mut page = Page::from_text(url, "");
    let mut base = None;
    let mut refresh = None;
    let mut has_scripts = false;
    for element in document.root().descendants_it().filter_map(Element::of) {
        let is_refresh = |name: &str| name.eq_ignore_ascii_case("refresh");
        match element.tag() {
            // A drawing can have a title of its own.
            "title" if page.title.is_empty() && !element.is_in_drawing() => {
                page.title = element.text()
            }
            "base" if base.is_none() => {
                base = element
                    .attribute("href")
                    .and_then(|href| page.address_of(href))
            }
            "meta" if element.attribute("http-equiv").is_some_and(is_refresh) => {
                refresh = element.attribute("content").map(String::from);
            }
            "script" => has_scripts = true,
            _ => {}
        }
    }
    page.base = base.unwrap_or(page.base);

    let tree = Tree::of(&document);
    // The converter is about to exit, which frees this faster.
    std::mem::forget(document);
    let content = content::choose(&tree, &page.url, &page.title);
    let mut page = markdown::write(&tree, &content, page);
    if page.title.is_empty() {
        page.use_first_heading_as_title();
    }
    WebPage {
        page,
        refresh,
        has_scripts,
    }
}
