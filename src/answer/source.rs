//! The pages that an answer rests on, and the domain filter that removes some of them.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use url::Url;

use super::Answer;
use crate::query::{DomainFilter, Verdict, parse_domain};
use crate::text::{clip, one_line, plural};
use crate::web_url::web_url;

/// Google hides each publisher's address behind a link to this host.
const REDIRECT_HOST: &str = "vertexaisearch.cloud.google.com";
const MAX_TITLE_CHARS: usize = 150;

/// How much of a source the result shows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Visibility {
    Address,
    /// Its redirect link did not fit.
    SiteOnly,
    /// It is outside the domain filter, and keeps only its number.
    Removed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    /// The number by which the text cites it.
    pub number: usize,
    pub url: Url,
    /// The site that Google names, which is all that is known of a redirect link.
    pub site: Option<String>,
    pub title: Option<String>,
    /// When the page was published, if the engine says.
    pub date: Option<String>,
    /// Empty unless the engine gives excerpts.
    pub excerpt: String,
    /// Where the text spells out its address, as agy's reply does.
    pub span: Option<Range<usize>>,
    /// Whether `url` has replaced a redirect link.
    pub was_resolved: bool,
    pub visibility: Visibility,
}

impl Source {
    /// `label` is the site's domain, the page's title, or empty. Only a web address makes a source.
    pub fn new(number: usize, address: &str, label: &str) -> Option<Self> {
        let label = one_line(label);
        let site = if label.contains(' ') {
            None
        } else {
            parse_domain(&label)
        };
        let mut source = Self {
            number,
            url: web_url(address)?,
            site,
            title: None,
            date: None,
            excerpt: String::new(),
            span: None,
            was_resolved: false,
            visibility: Visibility::Address,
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
            let is_none_left = self.sources().all(Source::is_removed);
            self.is_unsourced |= is_none_left;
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
