//! The pages that an answer rests on, and the domain filter that removes some of them.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Answer, Label};
use crate::query::{DomainFilter, Verdict, parse_domain};
use crate::text::{clip, one_line, plural};
use crate::web_url::web_url;

/// Google hides each publisher's URL behind a link to this host.
const REDIRECT_HOST: &str = "vertexaisearch.cloud.google.com";
const MAX_TITLE_CHARS: usize = 150;

/// How much of a source the result shows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Visibility {
    Url,
    /// Its redirect link did not fit.
    SiteOnly,
    /// The source is outside the domain filter, and keeps only its number.
    Removed,
}

/// Where the result shows a source.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Placement {
    /// In the numbered list under the text.
    Listed,
    /// At these bytes of the text, where agy's reply spells out its URL.
    InText(Range<usize>),
    /// As an entry of its own, above a quote from the page.
    Excerpt(Excerpt),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Excerpt {
    /// When the page was published, if the engine says.
    pub date: Option<String>,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    /// The number by which the text cites it.
    pub number: usize,
    pub url: Url,
    /// The site that Google names, which is all that is known of a redirect link.
    pub site: Option<String>,
    pub title: Option<String>,
    pub placement: Placement,
    /// Whether `url` has replaced a redirect link.
    pub was_resolved: bool,
    pub visibility: Visibility,
}

impl Source {
    /// `label` is the site's domain, the page's title, or empty. Only a URL makes a source.
    pub fn new(number: usize, raw_url: &str, label: &str) -> Option<Self> {
        let label = one_line(label);
        let site = if label.contains(' ') {
            None
        } else {
            parse_domain(&label)
        };
        let mut source = Self {
            number,
            url: web_url(raw_url)?,
            site,
            title: None,
            placement: Placement::Listed,
            was_resolved: false,
            visibility: Visibility::Url,
        };
        if source.site.is_none() {
            source.set_title(&label);
        }
        Some(source)
    }

    pub fn set_title(&mut self, title: &str) {
        let title = one_line(title);
        self.title = (!title.is_empty()).then(|| clip(&title, MAX_TITLE_CHARS));
    }

    /// The bytes of the text that spell out its URL, if any do.
    pub fn span(&self) -> Option<&Range<usize>> {
        match &self.placement {
            Placement::InText(span) => Some(span),
            _ => None,
        }
    }

    pub fn is_redirect(&self) -> bool {
        self.url.host_str() == Some(REDIRECT_HOST)
    }

    pub fn is_removed(&self) -> bool {
        self.visibility == Visibility::Removed
    }

    /// The publisher's host, as far as it is known.
    pub fn host(&self) -> Option<&str> {
        if self.is_redirect() {
            self.site.as_deref()
        } else {
            self.url.host_str()
        }
    }
}

impl Answer {
    /// A source outside the filter is marked as removed, so that the others keep their numbers.
    pub fn filter(&mut self, filter: &DomainFilter) {
        if filter.is_empty() {
            return;
        }
        let mut dropped = 0;
        let mut unsure = 0;
        for source in self.sources_mut() {
            match judge(source, filter) {
                Verdict::Keep => {}
                Verdict::Unsure => unsure += 1,
                Verdict::Drop => {
                    source.visibility = Visibility::Removed;
                    dropped += 1;
                }
            }
        }

        if dropped == 0 {
            self.notes.push("Domain filter applied.".into());
        } else {
            if self.sources().all(Source::is_removed) {
                self.labels.insert(Label::Unsourced);
            }
            self.notes.push(format!(
                "Dropped {} outside the domain filter; the text may still draw on what was dropped.",
                plural(dropped, "source")
            ));
        }
        if unsure > 0 {
            let sources = plural(unsure, "source");
            self.notes
                .push(format!("Could not check {sources} against the filter."));
        }
    }
}

fn judge(source: &Source, filter: &DomainFilter) -> Verdict {
    if source.is_redirect() {
        filter.judge_site(source.site.as_deref())
    } else {
        filter.judge_page(&source.url)
    }
}
