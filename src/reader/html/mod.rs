//! Turns a web page into Markdown: first its content, and then the rest of its text.
//!
//! `assemble` puts the parts where a browser would. `tree` flattens the result, and as it goes
//! `markup` reads the `meaning` of each `element`. `sort` guesses which nodes are not content, and
//! `markdown` walks both parts and feeds one `writer`.
//!
//! Every text node is written in one of the two parts, which `tree` guarantees. No step recurses
//! freely, because a page chooses its own depth.

mod assemble;
mod code;
mod element;
mod formula;
mod markdown;
mod markup;
mod meaning;
mod panels;
#[cfg(test)]
mod properties;
mod role;
mod sort;
mod table;
#[cfg(test)]
mod tests;
mod tree;
mod visibility;
mod writer;

pub use assemble::{declared_encodings, parse, parse_xhtml};
use dom_query::Document;
use url::Url;

use self::element::Element;
use self::meaning::Rule;
use self::sort::Sorted;
use self::tree::Tree;
use super::page::{MAX_TITLE_CHARS, Page};
use crate::text::{char_count, one_line};

/// The size that is assumed for an external script.
const LINKED_SCRIPT_BYTES: usize = 1000;

pub struct WebPage {
    pub page: Page,
    /// The content of `<meta http-equiv="refresh">`.
    pub refresh: Option<String>,
    /// Its `<meta>` description, if the content has less text than that outside its links.
    pub description: Option<String>,
    /// The page's first link to Markdown, as it is written.
    pub markdown_href: Option<String>,
    /// `None` if it has no scripts.
    pub script_bytes: Option<usize>,
}

pub fn convert(url: Url, document: &Document) -> WebPage {
    let mut page = Page::from_text(url, "");
    let mut title = None;
    let mut base = None;
    let mut refresh = None;
    let mut description = None;
    let mut markdown_href = None;
    let mut script_bytes = None;
    for element in document.root().descendants_it().filter_map(Element::of) {
        let is_refresh = |name: &str| name.eq_ignore_ascii_case("refresh");
        match element.tag() {
            // A drawing can have a title of its own.
            "title" if page.title.is_empty() && !element.is_in_drawing() => {
                page.title = element.text();
                title = Some(element.node);
            }
            "base" if base.is_none() => {
                base = element.attribute("href").and_then(|href| page.url_of(href))
            }
            "meta" if element.attribute("http-equiv").is_some_and(is_refresh) => {
                refresh = element.attribute("content").map(String::from);
            }
            "meta" if description.is_none() && is_description(&element) => {
                description = element.any_attribute(&["content"]).map(one_line);
            }
            "a" | "link" if markdown_href.is_none() && links_to_markdown(&element) => {
                markdown_href = element.attribute("href").map(String::from);
            }
            "script" => {
                let linked = element.attribute("src").map_or(0, |_| LINKED_SCRIPT_BYTES);
                *script_bytes.get_or_insert(0) += linked + element.node.text().len();
            }
            _ => {}
        }
    }
    page.base = base.unwrap_or(page.base);
    // The title heads every piece. Only one that is cut there is also a part of the rest.
    if let Some(title) = title
        && char_count(&page.title) <= MAX_TITLE_CHARS
    {
        title.remove_from_parent();
    }

    let tree = Tree::of(document);
    let sorted = sort::sort(&tree, &page.title, &page.url);
    let mut page = markdown::write(&tree, &sorted, page);
    if page.title.is_empty() {
        page.use_first_heading_as_title();
    }
    let says_more =
        |words: &String| char_count(words) > sorted.own_length && !page.content().contains(words);
    WebPage {
        description: description.filter(says_more),
        page,
        refresh,
        markdown_href,
        script_bytes,
    }
}

fn links_to_markdown(link: &Element) -> bool {
    let href = link.attribute("href").unwrap_or_default();
    let path = href.split(['?', '#']).next().unwrap_or_default();
    path.ends_with(".md") || link.attribute("type") == Some("text/markdown")
}

fn is_description(meta: &Element) -> bool {
    let name = meta
        .any_attribute(&["name", "property"])
        .unwrap_or_default();
    ["description", "og:description"].contains(&name.to_lowercase().as_str())
}

/// Converts HTML that stands in another document. It is not sorted, and shows its links' URLs.
pub fn convert_fragment(url: Url, html: &str) -> Page {
    let tree = Tree::of(&parse(html));
    let is_copy = |rule: &Rule| matches!(rule, Rule::Replaced | Rule::LineNumber);
    let unsorted = Sorted {
        rules: tree
            .nodes
            .iter()
            .map(|node| node.aside.filter(is_copy))
            .collect(),
        is_mostly_links: true,
        own_length: 0,
    };
    markdown::write(&tree, &unsorted, Page::from_text(url, ""))
}
