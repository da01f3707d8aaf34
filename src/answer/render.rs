//! Writes an answer as the one block of text that the model reads.

use super::{Answer, Label, Origin, Part, Source, Visibility};
use crate::text::{clip, one_line};

const INCOMPLETE: &str = "Incomplete: the answer was cut off.";
const UNSOURCED: &str = "Unsourced: no web source backs this, so it may be wrong.";
const REMOVED: &str = "(removed by the domain filter)";
const MAX_HEADING_CHARS: usize = 120;

impl Answer {
    /// The labels, each part with its sources, Google's searches and the last line.
    pub fn render(&self) -> String {
        let mut blocks = vec![self.warnings()];
        for (index, part) in self.parts.iter().enumerate() {
            blocks.push(self.part_text(index));
            if self.origin != Origin::Excerpts {
                blocks.push(part.source_list());
            }
        }
        if !self.searches.is_empty() {
            blocks.push(format!("Google searches: {}", self.searches.join("; ")));
        }
        blocks.push(self.last_line());
        blocks.retain(|block| !block.is_empty());
        blocks.join("\n\n")
    }

    /// The text alone, without labels or lists of sources.
    pub fn text(&self) -> String {
        let texts: Vec<_> = (0..self.parts.len())
            .map(|index| self.part_text(index))
            .collect();
        texts.join("\n\n")
    }

    fn warnings(&self) -> String {
        let mut labels = Vec::new();
        if self.has(Label::Incomplete) {
            labels.push(INCOMPLETE);
        }
        if self.has(Label::Unsourced) {
            labels.push(UNSOURCED);
        }
        labels.join("\n")
    }

    fn part_text(&self, index: usize) -> String {
        let part = &self.parts[index];
        let count = self.parts.len();
        match self.origin {
            Origin::Reply => return part.text_with_urls(),
            Origin::Excerpts => return part.excerpt_list(),
            Origin::Search if count == 1 => return part.text.clone(),
            Origin::Search => {}
        }
        let number = index + 1;
        let label = if part.sources.is_empty() {
            " (unsourced)"
        } else {
            ""
        };
        let query = clip(&one_line(&part.query), MAX_HEADING_CHARS);
        format!("Search {number} of {count}{label}: {query}\n{}", part.text)
    }

    fn last_line(&self) -> String {
        let mut stamp = format!("Searched {}", self.date);
        if let Some(engine) = &self.credited_engine {
            stamp += &format!(" with {engine}");
        }
        if self.is_cached {
            stamp += " (cached: you already ran this search)";
        }
        stamp.push('.');
        let mut sentences = vec![stamp.as_str()];
        if self.has(Label::Truncated) {
            sentences.push("Text truncated.");
        }
        sentences.extend(self.notes.iter().map(String::as_str));
        sentences.join(" ")
    }
}

impl Part {
    /// The text, with each URL that it spells out as that source is now to be shown.
    fn text_with_urls(&self) -> String {
        let mut text = String::new();
        let mut copied = 0;
        for source in &self.sources {
            let is_as_written = source.visibility == Visibility::Url && !source.was_resolved;
            if let Some(span) = source.span()
                && !is_as_written
            {
                text += &self.text[copied..span.start];
                text += &source.reference();
                copied = span.end;
            }
        }
        text + &self.text[copied..]
    }

    /// Lists the sources whose URL is not in the text.
    fn source_list(&self) -> String {
        let lines: String = self
            .sources
            .iter()
            .filter(|source| source.span().is_none())
            .map(|source| format!("\n[{}] {}", source.number, source.reference()))
            .collect();
        if lines.is_empty() {
            lines
        } else {
            format!("Sources:{lines}")
        }
    }
}

impl Source {
    /// What stands for this source in a list or in the text.
    pub(super) fn reference(&self) -> String {
        let is_opaque_list_item = self.is_redirect() && self.span().is_none();
        match (self.visibility, &self.site) {
            (Visibility::Removed, _) => REMOVED.into(),
            (Visibility::SiteOnly, Some(site)) => format!("{site} (link left out)"),
            (Visibility::SiteOnly, None) => "(link left out)".into(),
            (Visibility::Url, Some(site)) if is_opaque_list_item => {
                format!("{site} {}", self.url)
            }
            (Visibility::Url, _) => self.url.to_string(),
        }
    }
}
