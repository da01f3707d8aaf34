//! Turns a web page into the Markdown of its main content.
//!
//! `tree` flattens the parsed document. As it goes, `markup` reads what each `element` states, and
//! `signs` what its names suggest. `content` then guesses which part to keep, and `markdown` walks
//! that part and feeds a `writer`. No step recurses freely, because a page chooses its own depth.

mod code;
mod content;
mod element;
mod formula;
mod markdown;
mod markup;
mod panels;
mod signs;
mod table;
#[cfg(test)]
mod tests;
mod tree;
mod writer;

use dom_query::Document;
use url::Url;

use self::{element::Element, tree::Tree};
use super::{convert::Converted, page::Page, page_failure};
use crate::{
    answer::join_web_url,
    error::{Failure, Kind},
    text::char_count,
};

/// A page with less text than this may be just a notice, such as "Redirecting" or "Enable JavaScript".
const MAX_NOTICE_CHARS: usize = 300;
/// As long as "Loading…", with the name of the app.
const MAX_PLACEHOLDER_CHARS: usize = 30;

/// What the document says about itself.
#[derive(Default)]
struct Metadata {
    title: String,
    /// The address that relative links start from.
    base: Option<String>,
    /// The content of `<meta http-equiv="refresh">`.
    refresh: Option<String>,
    has_scripts: bool,
}

impl Metadata {
    fn read(document: &Document) -> Self {
        let mut metadata = Self::default();
        for element in document.root().descendants_it().filter_map(Element::of) {
            let owned = |name| element.attribute(name).map(String::from);
            match element.tag() {
                // A drawing can have a title of its own.
                "title" if metadata.title.is_empty() && !element.is_in_drawing() => {
                    metadata.title = element.text();
                }
                "base" if metadata.base.is_none() => metadata.base = owned("href"),
                "meta"
                    if owned("http-equiv")
                        .is_some_and(|name| name.eq_ignore_ascii_case("refresh")) =>
                {
                    metadata.refresh = owned("content");
                }
                "script" => metadata.has_scripts = true,
                _ => {}
            }
        }
        metadata
    }
}

pub fn convert(url: Url, html: &str) -> Result<Converted, Failure> {
    let document = Document::from(html);
    let metadata = &Metadata::read(&document);
    let tree = Tree::of(&document);
    let base = metadata.base.as_ref().and_then(|base| url.join(base).ok());
    let base = base.unwrap_or_else(|| url.clone());
    let content = content::choose(&tree, &url, &metadata.title);
    let mut page = Page::from_text(url, "");
    page.base = base.clone();
    let mut page = markdown::write(&tree, &content, page);

    if char_count(&page.text) <= MAX_NOTICE_CHARS {
        if let Some(target) = refresh_target(metadata, &base).filter(|target| *target != page.url) {
            return Ok(Converted::Redirect(target));
        }
        if metadata.has_scripts && is_javascript_shell(&page.text) {
            let advice =
                "Try another source, or a plain version such as the site's API or repository.";
            return Err(Failure::advise(
                Kind::Unreadable,
                "the page needs JavaScript to show its content.",
                advice,
            ));
        }
        if page.text.is_empty() {
            return Err(page_failure(
                Kind::Unreadable,
                "the page has no text. It may need JavaScript.",
            ));
        }
    }
    page.title = metadata.title.clone();
    if page.title.is_empty() {
        page.use_first_heading_as_title();
    }
    Ok(Converted::Page(page))
}

/// Reads `0; url=/new`, the content of `<meta http-equiv="refresh">`.
fn refresh_target(metadata: &Metadata, base: &Url) -> Option<Url> {
    let (_, target) = metadata.refresh.as_ref()?.split_once('=')?;
    join_web_url(base, target.trim_matches([' ', '"', '\'']))
}

fn is_javascript_shell(text: &str) -> bool {
    let text = text.to_lowercase();
    let is_demand = [
        "enable", "require", "need", "turn on", "disabled", "启用", "开启",
    ]
    .iter()
    .any(|word| text.contains(word));
    let is_placeholder = char_count(&text) <= MAX_PLACEHOLDER_CHARS
        && (text.contains("loading") || text.contains("加载"));
    text.is_empty() || is_placeholder || (text.contains("javascript") && is_demand)
}
