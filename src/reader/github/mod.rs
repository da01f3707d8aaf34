//! GitHub, the one site with code of its own.
//!
//! `urls` names what is better read than a page. Where a page has its subject only as data for a
//! script, `issue` and `directory` build plain HTML of that, for the ordinary reader, and `file` reads it as text. The page's
//! own text then becomes the rest. These pages are no promised interface, so what is not recognised
//! is read as it is.

mod diff;
mod directory;
mod file;
mod issue;
mod urls;

use dom_query::Document;
pub use issue::Comments;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;
pub use urls::{comments_url, directory_around, is_own_host, is_page, source_url};

use super::{Converted, html, notices};
use crate::error::Failure;
use crate::json;

const EMBEDDED_DATA: &str = r#"script[data-target="react-app.embeddedData"]"#;
/// What surrounds a page's subject: Fork and Star, the tabs, and what only works when signed in.
const BOILERPLATE: &str = "#repository-container-header, .gist-banner, .gisthead .pagehead-actions, \
    .gisthead .d-md-none, .gisthead .flex-md-row, [data-show-on-forbidden-error], tool-tip, details-menu, \
    .js-comment-edit-history, .js-reactions-container, .timeline-comment-actions, .file-actions, \
    .flash-warn, .react-directory-row-name-cell-small-screen, .discussion-timeline-actions, \
    #partial-discussion-sidebar, .js-sticky, .pr-review-tools, .sticky-content, \
    [class*=TooltipV2], [class*=ScreenReaderHeading], .gh-header-actions, details-dialog, \
    [aria-labelledby=folders-and-files] > thead, [aria-labelledby=folders-and-files] tr:has(> [colspan='3'])";
const LOAD_MORE: &str = ".ajax-pagination-form, .ajax-pagination-btn";
const COMMENTS_MISSING: &str = "Later comments are missing: GitHub did not give the whole thread.";
const COMMENTS_UNKNOWN: &str =
    "Any comments on this issue are missing: its page has a form that is not known.";
const CONVERSATION_HIDDEN: &str =
    "Part of the conversation is missing: GitHub hides it behind \"Load more\".";
const LISTING_UNKNOWN: &str =
    "The directory's listing may be missing: its page has a form that is not known.";

pub fn read(
    url: Url,
    document: &Document,
    later_comments: Option<Comments>,
) -> Result<Converted, Failure> {
    let has = |selector| document.select_single(selector).exists();
    let scripts = document.select(EMBEDDED_DATA);
    let data = scripts
        .iter()
        .filter_map(|script| json::parse(&script.text()).ok());
    let data = Value::Array(data.collect());
    let mut warning = has(LOAD_MORE).then_some(CONVERSATION_HIDDEN);
    let mut needs_api = false;

    if urls::is_issue(&url) {
        match find::<issue::Issue>(&data, "frontTimelineItems") {
            Some(issue) => {
                let thread = issue.to_thread(later_comments.as_ref());
                replace_content(document, &thread.html);
                issue::demote_headings(document);
                warning = thread.is_cut_short.then_some(COMMENTS_MISSING);
                needs_api = thread.is_cut_short && later_comments.is_none();
            }
            // Its earlier form has the comments in its HTML.
            None if has(".js-discussion") => {}
            None => warning = Some(COMMENTS_UNKNOWN),
        }
    } else if urls::is_directory(&url) {
        match find::<directory::Directory>(&data, "tree") {
            Some(directory) => directory.show(&url, document),
            None if has("[aria-labelledby=folders-and-files], .js-navigation-item") => {}
            None => warning = Some(LISTING_UNKNOWN),
        }
    } else if urls::is_file(&url) {
        match file::read(&url, &data, document) {
            Some(page) => return Ok(Converted::Page(Box::new(page))),
            None if file::shows_lines(document) => warning = Some(file::LINES_UNKNOWN),
            None => {}
        }
    }
    document.select(BOILERPLATE).set_attr("hidden", "");
    // It holds a release's downloads, and its name would make it boilerplate.
    document.select(".Box-footer").remove_attr("class");
    diff::rewrite_tables(document);

    let mut web_page = html::convert(url, document);
    if warning.is_none() && has("#subject") {
        return Ok(Converted::Page(Box::new(web_page.page)));
    }
    if warning.is_none() || web_page.page.text.is_empty() {
        return notices::judge(web_page);
    }
    web_page.page.notes.extend(warning.map(String::from));
    let page = Box::new(web_page.page);
    Ok(if needs_api {
        Converted::PartOfThread(page)
    } else {
        Converted::Page(page)
    })
}

/// The first object that has this key and is a `T`. The paths to them change.
fn find<T: DeserializeOwned>(data: &Value, key: &str) -> Option<T> {
    match data {
        Value::Array(items) => items.iter().find_map(|item| find(item, key)),
        Value::Object(fields) => {
            let own = fields
                .get(key)
                .and_then(|_| json::parse(&data.to_string()).ok());
            own.or_else(|| fields.values().find_map(|value| find(value, key)))
        }
        _ => None,
    }
}

/// Makes `html` the page's content. What the page showed moves into a `<dialog>`, which the reader
/// always puts in the rest.
fn replace_content(document: &Document, html: &str) {
    let Some(body) = document.body() else { return };
    let earlier = document.tree.new_element("dialog");
    for child in body.children() {
        earlier.append_child(&child);
    }
    body.append_html(format!("<main id=subject>{html}</main>"));
    body.append_child(&earlier);
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('"', "&quot;")
}
