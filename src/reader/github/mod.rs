//! GitHub, the one site with code of its own.
//!
//! `urls` names what is better read than a page. Where a page has its subject only as data for a
//! script, `issue` and `directory` build plain HTML of that, for the ordinary reader, and `file`
//! reads it as text. The page's own text then becomes the rest. These pages are no promised
//! interface, so what is not recognised is read as it is.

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

use super::{Converted, html, notices, quoted};
use crate::error::Failure;
use crate::json;
use crate::text::plural;

const EMBEDDED_DATA: &str = r#"script[data-target="react-app.embeddedData"]"#;
/// What surrounds a page's subject: Fork and Star, the tabs, and what only works when signed in.
const BOILERPLATE: &str = "#repository-container-header, .gist-banner, .gisthead .pagehead-actions, \
    .gisthead .d-md-none, .gisthead .flex-md-row, [data-show-on-forbidden-error], tool-tip, details-menu, \
    .js-comment-edit-history, .js-reactions-container, .timeline-comment-actions, .file-actions, \
    .flash-warn, .react-directory-row-name-cell-small-screen, .discussion-timeline-actions, \
    #partial-discussion-sidebar, .js-sticky, .pr-review-tools, .sticky-content, \
    [class*=TooltipV2], [class*=ScreenReaderHeading], .gh-header-actions, details-dialog, \
    [aria-labelledby=folders-and-files] > thead, [aria-labelledby=folders-and-files] tr:has(> [colspan='3'])";
/// What holds a warning that only a script shows, or that is about signing in.
const UNSHOWN: &str = "[hidden], .d-none, form, details, dialog, .js-comment-hide-on-error, \
    .discussion-timeline-actions";
const MAX_BANNERS: usize = 2;
/// A resolved or outdated review thread whose comments only a script loads.
const FOLDED_THREADS: &str = "[data-hidden-comment-ids]:not(:has(.comment-body))";
const LOAD_MORE: &str = ".ajax-pagination-form, .ajax-pagination-btn";
const COMMENTS_MISSING: &str = "Later comments are missing: GitHub did not give the whole thread.";
const EVENTS_MISSING: &str =
    "Every comment is here, but later events, such as a linked pull request, are missing.";
const COMMENTS_UNKNOWN: &str =
    "Any comments on this issue are missing: its page has a form that is not known.";
const CONVERSATION_HIDDEN: &str =
    "Part of the conversation is missing: GitHub hides it behind \"Load more\".";
const LOG_MISSING: &str = "The job's log is missing: its page has only the errors and the steps.";
const LISTING_UNKNOWN: &str =
    "The directory's listing may be missing: its page has a form that is not known.";

pub fn read(
    url: Url,
    document: &Document,
    later_comments: Option<Comments>,
) -> Result<Converted, Failure> {
    let scripts = document.select(EMBEDDED_DATA);
    let data = scripts
        .iter()
        .filter_map(|script| json::parse(&script.text()).ok());
    let data = Value::Array(data.collect());
    let banners = banners(document);
    if urls::is_file(&url)
        && let Some(mut page) = file::read(&url, &data, document)
    {
        page.notes.extend(banners);
        return Ok(Converted::Page(Box::new(page)));
    }

    let notes = rewrite(&url, &data, document, later_comments.as_ref());
    let needs_api = later_comments.is_none() && notes.iter().any(|note| note == COMMENTS_MISSING);
    let mut web_page = html::convert(url, document);
    let is_recognised = !notes.is_empty() || has(document, "#subject");
    web_page.page.notes.extend(notes);
    web_page.page.notes.extend(banners);
    if !is_recognised || web_page.page.text.is_empty() {
        return notices::judge(web_page);
    }
    let page = Box::new(web_page.page);
    Ok(if needs_api {
        Converted::PartOfThread(page)
    } else {
        Converted::Page(page)
    })
}

/// Makes the page's subject its content, and returns the notes that every result must have.
fn rewrite(url: &Url, data: &Value, document: &Document, later: Option<&Comments>) -> Vec<String> {
    let mut notes = Vec::new();
    let mut gap = has(document, LOAD_MORE).then_some(CONVERSATION_HIDDEN);
    if urls::is_issue(url) {
        match find::<issue::Issue>(data, "frontTimelineItems") {
            Some(issue) => {
                let thread = issue.to_thread(later);
                replace_content(document, &thread.html);
                issue::demote_headings(document);
                gap = thread.lacks_events.then_some(EVENTS_MISSING);
                if thread.is_cut_short {
                    gap = Some(COMMENTS_MISSING);
                }
                notes.extend(thread.status);
            }
            // GitHub's older issue page has the comments in its HTML.
            None if has(document, ".js-discussion") => {}
            None => gap = Some(COMMENTS_UNKNOWN),
        }
    } else if urls::is_directory(url) {
        match find::<directory::Directory>(data, "tree") {
            Some(directory) => directory.show(url, document),
            None if has(
                document,
                "[aria-labelledby=folders-and-files], .js-navigation-item",
            ) => {}
            None => gap = Some(LISTING_UNKNOWN),
        }
    } else if urls::is_file(url) && file::shows_lines(document) {
        gap = Some(file::LINES_UNKNOWN);
    }
    notes.extend(gap.map(String::from));
    if has(document, "check-step") {
        show_job(document);
        notes.push(LOG_MISSING.into());
    }
    let folded = document.select(FOLDED_THREADS).length();
    if folded > 0 {
        let threads = plural(folded, "resolved or outdated review thread");
        notes.push(format!("The comments of {threads} are missing."));
    }
    document.select(BOILERPLATE).set_attr("hidden", "");
    // This element holds a release's downloads, but its class would sort it as boilerplate.
    document.select(".Box-footer").remove_attr("class");
    diff::rewrite_tables(document);
    notes
}

/// A job of GitHub Actions folds its errors away, and has its steps only as attributes.
fn show_job(document: &Document) {
    document
        .select(r#"[data-target="job-annotations.bodyContainer"]"#)
        .remove_attr("hidden");
    for step in document.select("check-step").iter() {
        let name = step.attr_or("data-name", "");
        let conclusion = step
            .attr("data-conclusion")
            .filter(|conclusion| !conclusion.is_empty());
        let line = format!(
            "Step {name}: {}",
            conclusion.as_deref().unwrap_or("not finished")
        );
        step.prepend_html(format!("<p>{}</p>", escape(&line)));
    }
}

/// A note for each warning that the page shows, such as that its repository is archived.
fn banners(document: &Document) -> Vec<String> {
    let warnings = document.select(".flash-warn");
    let shown = warnings
        .iter()
        .filter(|warning| !warning.is(UNSHOWN) && !warning.ancestors(None).is(UNSHOWN));
    let mut notes = Vec::from_iter(shown.filter_map(|warning| quoted(&warning.text())));
    notes.dedup();
    notes
        .iter()
        .take(MAX_BANNERS)
        .map(|words| format!("GitHub warns: {words}"))
        .collect()
}

fn has(document: &Document, selector: &str) -> bool {
    document.select_single(selector).exists()
}

/// Finds the first object that has `key` and parses as a `T`. GitHub moves such objects, so no path
/// is assumed.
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
