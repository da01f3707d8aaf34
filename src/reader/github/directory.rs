//! A directory's listing, from the data in its page.

use dom_query::Document;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::Url;

use super::urls::segments_of;
use super::{escape, replace_content};
use crate::json::lenient;

#[derive(Deserialize)]
pub struct Directory {
    tree: Listing,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listing {
    items: Vec<Entry>,
    total_count: Option<usize>,
    #[serde(default, deserialize_with = "crate::json::or_default")]
    readme: Readme,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    name: String,
    content_type: String,
}

lenient! {
    struct Readme {
        #[serde(rename = "richText")]
        html: String,
    }
}

impl Directory {
    /// Makes the listing and the directory's README the page's content.
    pub fn show(&self, url: &Url, document: &Document) {
        let Listing {
            items,
            total_count,
            readme,
        } = &self.tree;
        let path = percent_decode_str(url.path().trim_matches('/')).decode_utf8_lossy();
        let mut html = format!("<h1>{}</h1>", escape(&path));
        if let Some(total) = total_count.filter(|total| *total > items.len()) {
            html += &format!(
                "<p>GitHub lists only {} of the {total} entries.</p>",
                items.len()
            );
        }
        html += "<ul>";
        html.extend(items.iter().map(|entry| entry.to_html(url)));
        html += "</ul>";
        let shown_readme = document.select_single("article.markdown-body");
        if shown_readme.exists() {
            html += &shown_readme.html();
            shown_readme.remove();
        } else {
            html += &readme.html;
        }
        replace_content(document, &html);
    }
}

impl Entry {
    /// A name is written as code, so that its URL is shown only to a query for it.
    fn to_html(&self, directory: &Url) -> String {
        let is_directory = self.content_type.ends_with("directory");
        let mut url = directory.clone();
        url.set_query(None);
        if !is_directory {
            let mut segments = segments_of(directory);
            segments[2] = "blob";
            url.set_path(&segments.join("/"));
        }
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(self.name.split('/'));
        }
        let mark = match self.content_type.as_str() {
            _ if is_directory => "/",
            "submodule" => " (submodule)",
            _ => "",
        };
        format!(
            "<li><a href=\"{}\"><code>{}{mark}</code></a>",
            escape(url.as_str()),
            escape(&self.name)
        )
    }
}
