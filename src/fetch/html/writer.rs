//! Builds Markdown from words and requests for white space, and notes the places in it.
//!
//! White space and markers are written only when a word follows, so that an empty element leaves no
//! trace. Prose is not escaped, because its reader is a model and not a renderer.

use url::Url;

use crate::fetch::page::{Anchor, Heading, Link, Page};

/// Deeper lists and quotes are not indented further.
const MAX_INDENTS: usize = 8;
const FENCE: &str = "```";

/// The white space that is owed before the next word. The greatest request wins.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Gap {
    None,
    Space,
    Line,
    Paragraph,
}

/// What a list item or a quote puts before each of its lines.
struct Indent {
    /// Before the first line, after which it is `None`.
    marker: Option<String>,
    continuation: String,
}

struct OpenLink {
    url: Url,
    /// Where its first word is, once that is written.
    start: Option<usize>,
}

pub struct Writer {
    page: Page,
    gap: Gap,
    indents: Vec<Indent>,
    /// The level of the heading whose first word has not come yet.
    pending_heading: Option<usize>,
    /// Joins the next word, as `~~` does.
    pending_opener: String,
    link: Option<OpenLink>,
    /// Whether a link's address is written into the text, and not just noted.
    shows_addresses: bool,
}

impl Writer {
    pub fn new(url: Url, shows_addresses: bool) -> Self {
        Self {
            page: Page::from_text(url, ""),
            gap: Gap::Line,
            indents: Vec::new(),
            pending_heading: None,
            pending_opener: String::new(),
            link: None,
            shows_addresses,
        }
    }

    pub fn finish(self) -> Page {
        self.page
    }

    pub fn gap(&mut self, gap: Gap) {
        if gap > self.gap {
            self.gap = gap;
        }
    }

    /// Writes prose, with each run of white space as one space.
    pub fn prose(&mut self, text: &str) {
        for (index, word) in text.split(char::is_whitespace).enumerate() {
            if index > 0 {
                self.gap(Gap::Space);
            }
            if word.starts_with(FENCE) && self.gap >= Gap::Line {
                self.word("\\"); // It would turn all that follows into code.
            }
            if !word.is_empty() {
                self.word(word);
            }
        }
    }

    /// Writes text that has no line break, as it is.
    pub fn word(&mut self, word: &str) {
        self.pay_gap();
        if let Some(link) = &mut self.link
            && link.start.is_none()
        {
            link.start = Some(self.page.text.len());
            if self.shows_addresses {
                self.page.text.push('[');
            }
        }
        self.page.text += &std::mem::take(&mut self.pending_opener);
        self.page.text += word;
    }

    pub fn inline_code(&mut self, code: &str) {
        let ticks = "`".repeat(longest_backtick_run(code) + 1);
        let padding = if code.contains('`') { " " } else { "" };
        self.word(&format!("{ticks}{padding}{code}{padding}{ticks}"));
    }

    /// The fence is never indented, so that the code's own indentation can be copied as it is.
    pub fn code_block(&mut self, code: &str, language: &str) {
        let has_unwritten_marker = self
            .indents
            .last()
            .is_some_and(|indent| indent.marker.is_some());
        if has_unwritten_marker {
            self.word(""); // A step that is only a command keeps its number.
        }
        self.close_link();
        if !self.page.text.is_empty() {
            self.page.text += "\n\n";
        }
        let fence = "`".repeat(FENCE.len().max(longest_backtick_run(code) + 1));
        let start = self.page.text.len();
        self.page.text += &format!("{fence}{language}\n{code}\n{fence}");
        self.page.code_blocks.push(start..self.page.text.len());
        self.gap = Gap::Paragraph;
    }

    pub fn open_span(&mut self, opener: &str) {
        self.pending_opener += opener;
    }

    pub fn close_span(&mut self, closer: &str) {
        match self.pending_opener.strip_suffix(closer) {
            Some(outer) => self.pending_opener.truncate(outer.len()),
            None => self.page.text += closer,
        }
    }

    pub fn open_heading(&mut self, level: usize) {
        self.gap(Gap::Paragraph);
        self.pending_heading = Some(level);
    }

    pub fn close_heading(&mut self) {
        self.close_link();
        let has_words = self.pending_heading.take().is_none();
        if has_words && let Some(heading) = self.page.headings.last_mut() {
            heading.range.end = self.page.text.len();
        }
        self.gap(Gap::Paragraph);
    }

    pub fn indent(&mut self, marker: String, continuation: String) {
        self.indents.push(Indent {
            marker: Some(marker),
            continuation,
        });
    }

    pub fn outdent(&mut self) {
        self.indents.pop();
    }

    pub fn open_link(&mut self, url: Url) {
        self.close_link();
        self.link = Some(OpenLink { url, start: None });
    }

    pub fn close_link(&mut self) {
        let Some(OpenLink {
            url,
            start: Some(start),
        }) = self.link.take()
        else {
            return;
        };
        if self.shows_addresses {
            self.page.text += &format!("]({url})");
        } else {
            let range = start..self.page.text.len();
            self.page.links.push(Link {
                range,
                url: url.into(),
            });
        }
    }

    pub fn anchor(&mut self, id: &str) {
        let offset = self.page.text.len();
        self.page.anchors.push(Anchor {
            id: id.into(),
            offset,
        });
    }

    fn pay_gap(&mut self) {
        match std::mem::replace(&mut self.gap, Gap::None) {
            Gap::None => {}
            Gap::Space => self.page.text.push(' '),
            Gap::Line => self.start_line("\n"),
            Gap::Paragraph => self.start_line("\n\n"),
        }
    }

    fn start_line(&mut self, line_breaks: &str) {
        // A link around a whole card is given to the card's first line.
        if self.link.as_ref().is_some_and(|link| link.start.is_some()) {
            self.close_link();
        }
        let text = &mut self.page.text;
        if !text.is_empty() {
            *text += line_breaks;
        }
        let line_start = text.len();
        let too_deep = self.indents.len().saturating_sub(MAX_INDENTS);
        for indent in &mut self.indents[too_deep..] {
            match indent.marker.take() {
                Some(marker) => *text += &marker,
                None => *text += &indent.continuation,
            }
        }
        if let Some(level) = self.pending_heading.take() {
            *text += &format!("{} ", "#".repeat(level));
            self.page.headings.push(Heading {
                level,
                range: line_start..text.len(),
            });
        }
    }
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
