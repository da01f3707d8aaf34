//! What either engine found: text, sources, and which claim rests on which.

mod draft;
mod render;
mod reply;

use reqwest::Url;

pub use draft::Draft;
pub use render::Page;

use crate::query::{Query, domain, within};

const REDIRECT_HOST: &str = "vertexaisearch.cloud.google.com";

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub url: Url,
    /// The site that Google names, which is all that is known of a redirect link.
    site: Option<String>,
}

impl Source {
    pub fn new(address: &str, title: &str) -> Option<Self> {
        let url = Url::parse(address)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))?;
        Some(Self {
            url,
            site: domain(title),
        })
    }

    pub fn is_redirect(&self) -> bool {
        self.url.host_str() == Some(REDIRECT_HOST)
    }

    pub fn host(&self) -> Option<&str> {
        if self.is_redirect() {
            self.site.as_deref()
        } else {
            self.url.host_str()
        }
    }

    /// The address without its place in the page. `#/` and `#!` name pages of their own.
    fn page(&self) -> &str {
        let address = self.url.as_str();
        match address.split_once('#') {
            Some((page, place)) if !place.starts_with(['/', '!']) => page,
            _ => address,
        }
    }
}

/// Where the text came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Google's grounded result itself.
    #[default]
    Search,
    /// agy's model, restating it.
    Reply,
}

#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// Holds no marks: they are numbered last, so that none can outlive its source.
    pub text: String,
    /// Pairs of a byte offset in `text` and an index in `sources`, in order of offset.
    marks: Vec<(usize, usize)>,
    pub sources: Vec<Source>,
    pub origin: Origin,
    pub incomplete: bool,
    pub unsourced: bool,
    /// What Google searched for, which its terms ask to show.
    pub searches: Vec<String>,
    pub notes: Vec<String>,
}

impl Answer {
    /// Merges sources that lead to one page, and drops those outside the query's filters.
    pub fn sift(&mut self, query: &Query) {
        let mut pages: Vec<Source> = Vec::new();
        let merged: Vec<usize> = (self.sources.drain(..))
            .map(|source| {
                pages
                    .iter()
                    .position(|seen| seen.page() == source.page())
                    .unwrap_or_else(|| {
                        pages.push(source);
                        pages.len() - 1
                    })
            })
            .collect();
        let mut unsure = 0;
        let kept: Vec<Option<usize>> = (pages.iter())
            .map(|source| {
                let passes = passes(source, query);
                unsure += usize::from(passes.is_none());
                passes.unwrap_or(true).then(|| {
                    self.sources.push(source.clone());
                    self.sources.len() - 1
                })
            })
            .collect();
        self.marks
            .retain_mut(|(_, source)| kept[merged[*source]].map(|n| *source = n).is_some());

        let dropped = pages.len() - self.sources.len();
        self.unsourced |= dropped > 0 && self.sources.is_empty();
        let count = |n| format!("{n} source{}", if n == 1 { "" } else { "s" });
        if dropped > 0 {
            self.notes.push(format!(
                "Dropped {} outside the domain filter; the text may still draw on what was dropped.",
                count(dropped)
            ));
        } else if !(query.allowed.is_empty() && query.blocked.is_empty()) {
            self.notes.push("Domain filter applied.".into());
        }
        if unsure > 0 {
            self.notes.push(format!(
                "Could not check {} against the filter.",
                count(unsure)
            ));
        }
        if let Some(period) = query.recency {
            self.notes.push(format!(
                "Recency ({period}) was requested, not enforced: check dates."
            ));
        }
    }
}

/// `None` when a redirect link hides what would decide: Google names `python.org` for a page on
/// `docs.python.org`.
fn passes(source: &Source, query: &Query) -> Option<bool> {
    let Some(host) = source.host() else {
        let is_open = query.allowed.is_empty();
        return (!is_open || query.blocked.is_empty()).then_some(is_open);
    };
    let listed = |domains: &[String]| domains.iter().any(|domain| within(host, domain));
    let hidden =
        |domains: &[String]| source.is_redirect() && domains.iter().any(|d| within(d, host));
    if listed(&query.blocked) {
        Some(false)
    } else if query.allowed.is_empty() || listed(&query.allowed) {
        (!hidden(&query.blocked)).then_some(true)
    } else {
        (!hidden(&query.allowed)).then_some(false)
    }
}
