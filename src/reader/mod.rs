//! Turns a body into a `Page`, and a `Page` into the `Piece` that one call returns.
//!
//! `formats` decodes the body, and gives it to `html` or `text`. `github` first rewrites that
//! site's pages, and `notices` then recognises what is not the page. `select` takes a piece of the
//! result. All of it is pure: it has no network, no clock and no runtime.

mod formats;
pub mod github;
mod html;
mod notices;
mod page;
mod releases;
mod select;
mod text;

pub use formats::{read, unreadable_type};
pub use page::{CharOffset, Page};
pub use select::{Piece, Selection};
use serde::{Deserialize, Serialize};
pub use text::pdf;
use url::Url;

use crate::error::{Failure, Kind};
use crate::text::{clip, one_line};

/// How much of a site's own words an error quotes.
const MAX_QUOTED_CHARS: usize = 240;

/// What is known of a body.
#[derive(Clone, Serialize, Deserialize)]
pub struct Provenance {
    /// The URL after all redirects.
    pub url: Url,
    /// The header, in lower case and with its parameters. Empty if there was none.
    pub content_type: String,
    /// What GitHub's API gave, after a first reading found a `PartOfThread`.
    pub later_comments: Option<github::Comments>,
}

#[derive(Serialize, Deserialize)]
pub enum Converted {
    Page(Box<Page>),
    /// An issue on GitHub whose later comments only the API has. A note says so.
    PartOfThread(Box<Page>),
    /// The page only says where its content has moved to.
    Redirect(Url),
    /// The words of a check for robots, which stands in place of the page.
    RobotCheck(String),
}

/// A sentence that marks a site's words as its own. It is empty if there are none.
pub fn site_says(words: &str) -> String {
    quoted(words).map_or(String::new(), |words| format!(" The site says: {words}"))
}

/// A site's words in quotation marks, which they cannot close. `None` if there are none.
fn quoted(words: &str) -> Option<String> {
    let words = clip(&one_line(words.trim_start_matches('#')), MAX_QUOTED_CHARS);
    (!words.is_empty()).then(|| format!("“{}”", words.replace('”', "\"")))
}

/// A failure of this one page, which another source may make up for.
pub fn page_failure(kind: Kind, cause: impl AsRef<str>) -> Failure {
    Failure::advise(
        kind,
        cause,
        "Trying again will not help. Try another source.",
    )
}
