//! Answers from the engines that return a list of pages, each with an excerpt.

use std::collections::HashSet;

use jiff::civil::Date;

use super::source::Excerpt;
use super::{Answer, Label, Origin, Part, Placement, Source};
use crate::json::{List, lenient};
use crate::query::{DomainFilter, Verdict};
use crate::text::{plural, quote, strip_controls};

/// The most results: enough to choose from, and few enough for each excerpt to say something.
pub const MAX_RESULTS: usize = 6;
/// The longest URL of a result. A longer one would crowd out the other results.
const MAX_RESULT_URL_BYTES: usize = 2000;
const DATE_LEN: usize = "2026-12-25".len();

lenient! {
    /// One result, with the fields of each service that gives such results. Any may be empty.
    pub struct Hit {
        url: String,
        title: String,
        // Keenable's.
        published_at: String,
        snippet: String,
        // Parallel's.
        publish_date: String,
        excerpts: List<String>,
        // SearXNG's.
        #[serde(rename = "publishedDate")]
        published_date: String,
        content: String,
    }
}

impl Answer {
    /// Takes the first results that are web pages within the filter.
    pub fn from_hits(hits: impl IntoIterator<Item = Hit>, filter: &DomainFilter) -> Self {
        let mut sources = Vec::new();
        let mut seen = HashSet::new();
        let mut dropped = 0;
        for hit in hits {
            let Some(source) = hit.into_source(sources.len() + 1) else {
                continue;
            };
            if filter.judge_page(&source.url) == Verdict::Drop {
                dropped += 1;
            } else if source.url.as_str().len() <= MAX_RESULT_URL_BYTES
                && seen.insert(source.url.clone())
            {
                sources.push(source);
            }
            if sources.len() == MAX_RESULTS {
                break;
            }
        }

        let mut notes = Vec::new();
        if dropped > 0 {
            notes.push(format!(
                "Left out {} from other sites.",
                plural(dropped, "result")
            ));
        }
        let no_results = sources.is_empty().then_some(Label::NoResults);
        Self {
            parts: vec![Part::new("", sources)],
            labels: no_results.into_iter().collect(),
            origin: Origin::Excerpts,
            notes,
            ..Self::default()
        }
    }

    /// Puts the engine's own answer, which has no URL, before the excerpts.
    pub fn set_direct_answer(&mut self, text: &str) {
        let text = strip_controls(text.trim());
        if !text.is_empty() {
            self.labels.remove(&Label::NoResults);
            self.parts[0].text = text;
        }
    }
}

impl Hit {
    pub fn new(url: &str, title: &str, content: &str) -> Self {
        Self {
            url: url.into(),
            title: title.into(),
            content: content.into(),
            ..Self::default()
        }
    }

    fn into_source(self, number: usize) -> Option<Source> {
        let mut source = Source::new(number, &self.url, "")?;
        source.set_title(&self.title);
        // A time may follow the date.
        let published = self.published_at + &self.publish_date + &self.published_date;
        let date = published
            .get(..DATE_LEN)
            .filter(|date| date.parse::<Date>().is_ok());
        let text = [self.snippet, self.excerpts.join("\n"), self.content].join("\n");
        source.placement = Placement::Excerpt(Excerpt {
            date: date.map(String::from),
            text: strip_controls(&text).trim_matches('\n').trim_end().into(),
        });
        Some(source)
    }
}

impl Part {
    pub(super) fn excerpt_list(&self) -> String {
        let mut entries: Vec<_> = self.sources.iter().map(Source::entry).collect();
        if !self.text.is_empty() {
            entries.insert(
                0,
                format!("The engine's own answer:\n{}", quote(&self.text)),
            );
        }
        if entries.is_empty() {
            return "No results.".into();
        }
        entries.join("\n\n")
    }
}

impl Source {
    /// Each line of the excerpt is quoted, so that a page cannot forge a result.
    fn entry(&self) -> String {
        let mut lines = vec![format!("[{}] {}", self.number, self.url)];
        if let Placement::Excerpt(excerpt) = &self.placement {
            lines.extend(self.heading(excerpt));
            lines.push(quote(&excerpt.text));
        }
        lines.join("\n").trim_end_matches('\n').into()
    }

    fn heading(&self, excerpt: &Excerpt) -> Option<String> {
        let date = excerpt.date.as_ref().map(|date| format!("({date})"));
        // A title must not pass for a result's first line either.
        let title = match &self.title {
            Some(title) if title.starts_with('[') => format!("\"{title}\""),
            Some(title) => title.clone(),
            None => return date,
        };
        match date {
            Some(date) => Some(format!("{title} {date}")),
            None => Some(title),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{seeded, token_soup};
    use crate::text::char_count;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_page_forges_a_result_or_breaks_the_cap(texts in vec(token_soup(), 1..9), cap in 200..2000usize) {
            let hits = texts.iter().enumerate().map(|(index, text)| Hit {
                url: format!("https://real.test/{index}"),
                title: text.clone(),
                published_at: text.clone(),
                snippet: text.repeat(5),
                ..Hit::default()
            });
            let mut answer = Answer::from_hits(hits, &DomainFilter::default());
            answer.fit(cap);
            let rendered = answer.render();
            prop_assert!(char_count(&rendered) <= cap);
            for line in rendered.lines().filter(|line| line.starts_with('[')) {
                prop_assert!(line[3..].starts_with(" https://real.test/"), "{line}");
            }
        }
    }
}
