//! Builds Markdown from words and requests for white space, and notes the places in it.
//!
//! White space and markers are written only when a word follows, so that an empty element leaves no
//! trace. Prose is not escaped, because its reader is a model and not a renderer.

use super::meaning::Rule;
use crate::reader::page::{
    Anchor, ENTRY_LEVEL, Heading, Link, Page, SetAside, Table, fenced, longest_backtick_run,
};

/// Deeper lists and quotes are not indented further.
const MAX_INDENTS: usize = 8;
const FENCES: [&str; 2] = ["```", "~~~"];
pub const STRUCK: &str = "~~";

/// The white space to write before the next word. Of several requests, the largest wins.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Gap {
    None,
    /// A space at the edge of inline code. Adjacent code still joins the same span.
    SpaceInCode,
    Space,
    Line,
    Paragraph,
}

/// What a list item or a quote puts before each of its lines.
struct Indent {
    /// What goes before the first line. It is `None` once that is written.
    marker: Option<String>,
    continuation: String,
}

struct OpenLink {
    href: String,
    /// Where its first word is, once that is written.
    start: Option<usize>,
}

pub struct Writer {
    page: Page,
    gap: Gap,
    indents: Vec<Indent>,
    /// The indentation to write before the first word of a preformatted line.
    indentation: String,
    /// Where the last inline code ends, while more can be joined to it.
    code_end: Option<usize>,
    /// The level of the heading whose first word has not come yet.
    pending_heading: Option<usize>,
    /// Whether the next words are struck out.
    pub is_struck: bool,
    /// Where the open stretch of struck words begins.
    struck_start: Option<usize>,
    link: Option<OpenLink>,
    /// Whether a link's URL is written into the text, and not just noted.
    shows_urls: bool,
}

impl Writer {
    pub fn new(page: Page, shows_urls: bool) -> Self {
        Self {
            page,
            gap: Gap::Line,
            indents: Vec::new(),
            indentation: String::new(),
            code_end: None,
            pending_heading: None,
            is_struck: false,
            struck_start: None,
            link: None,
            shows_urls,
        }
    }

    pub fn finish(mut self) -> Page {
        self.close_spans();
        self.page.finish_outline();
        self.page
    }

    /// All that is written from now on is the rest.
    pub fn end_content(&mut self) {
        self.close_spans();
        self.page.content_end = self.len();
        self.shows_urls = false;
        self.gap(Gap::Paragraph);
    }

    /// Notes the rule that set aside what was written since `start`.
    pub fn note_set_aside(&mut self, rule: Rule, start: usize) {
        self.close_spans();
        let end = self.len();
        let rule = format!("{rule:?}");
        match self.page.set_aside.last_mut() {
            Some(last) if last.rule == rule => last.range.end = end,
            _ if start < end => self.page.set_aside.push(SetAside {
                rule,
                range: start..end,
            }),
            _ => {}
        }
    }

    pub fn len(&self) -> usize {
        self.page.text.len()
    }

    pub fn gap(&mut self, gap: Gap) {
        if gap >= Gap::Line {
            self.indentation.clear();
        }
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
            if self.gap >= Gap::Line && FENCES.iter().any(|fence| word.starts_with(fence)) {
                self.word("\\"); // It would turn all that follows into code.
            }
            if !word.is_empty() {
                self.word(word);
            }
        }
    }

    /// Writes prose whose newlines are line breaks.
    pub fn lines(&mut self, text: &str) {
        for (index, line) in text.split('\n').enumerate() {
            if index > 0 {
                self.gap(if self.gap >= Gap::Line {
                    Gap::Paragraph
                } else {
                    Gap::Line
                });
            }
            if self.gap >= Gap::Line {
                self.indentation +=
                    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
            }
            self.prose(line);
        }
    }

    /// Writes text that has no line break, as it is.
    fn word(&mut self, word: &str) {
        // A piece or a passage may hold only one line, so each has its own marks.
        if !self.is_struck || self.gap >= Gap::Line {
            self.close_struck();
        }
        self.pay_gap();
        if self.is_struck && self.struck_start.is_none() {
            self.struck_start = Some(self.len());
            self.page.text += STRUCK;
        }
        if let Some(link) = &mut self.link
            && link.start.is_none()
        {
            link.start = Some(self.page.text.len());
            if self.shows_urls {
                self.page.text.push('[');
            }
        }
        self.page.text += word;
    }

    fn close_struck(&mut self) {
        if let Some(start) = self.struck_start.take() {
            self.page.text += STRUCK;
            self.page.struck.push(start..self.len());
        }
    }

    /// Ends the link and the marks that must not reach into what follows.
    fn close_spans(&mut self) {
        self.close_link();
        self.close_struck();
        self.is_struck = false;
    }

    pub fn space_in_code(&mut self) {
        self.gap(Gap::SpaceInCode);
    }

    /// Neighbours become one span, since some highlighters give each token an element.
    pub fn inline_code(&mut self, code: &str) {
        let is_plain = !code.contains('`') && !self.is_struck;
        let is_adjacent = self.code_end == Some(self.len()) && self.gap < Gap::Space;
        // A highlighter never splits a word, so these are two words that only CSS separates.
        let would_join_words = self.gap == Gap::None
            && self
                .page
                .text
                .trim_end_matches('`')
                .ends_with(char::is_alphanumeric)
            && code.starts_with(char::is_alphanumeric);
        if is_adjacent && would_join_words {
            self.gap(Gap::Space);
        }
        if is_plain && is_adjacent && !would_join_words {
            self.page.text.pop();
            self.word(&format!("{code}`"));
        } else {
            let ticks = "`".repeat(longest_backtick_run(code) + 1);
            let padding = if code.contains('`') { " " } else { "" };
            self.word(&format!("{ticks}{padding}{code}{padding}{ticks}"));
        }
        self.code_end = is_plain.then_some(self.len());
    }

    /// The fence is never indented, so that the code's own indentation can be copied as it is.
    pub fn code_block(&mut self, code: &str, language: &str) {
        let has_unwritten_marker = self
            .indents
            .last()
            .is_some_and(|indent| indent.marker.is_some());
        self.close_spans();
        if has_unwritten_marker {
            self.word(""); // A step that is only a command keeps its number.
        }
        if !self.page.text.is_empty() {
            self.page.text += "\n\n";
        }
        let start = self.page.text.len();
        self.page.text += &fenced(code, language);
        self.page.code_blocks.push(start..self.page.text.len());
        self.gap = Gap::Paragraph;
    }

    pub fn open_heading(&mut self, level: usize) {
        self.pending_heading = Some(level);
    }

    /// Returns its index among the page's headings, unless it had no words.
    pub fn close_heading(&mut self) -> Option<usize> {
        self.gap(Gap::Paragraph);
        if self.pending_heading.take().is_some() {
            return None;
        }
        self.close_spans();
        self.page.headings.last_mut()?.range.end = self.len();
        Some(self.page.headings.len() - 1)
    }

    pub fn end_section(&mut self, heading: usize) {
        self.close_spans();
        self.page.headings[heading].section_end = self.len();
    }

    pub fn cell_border(&mut self) {
        self.close_spans();
        self.gap(Gap::Space);
        self.word("|");
        self.gap(Gap::Space);
    }

    /// Ends an item or a row within a cell, unless its own sentence does.
    pub fn end_item(&mut self) {
        if !self.page.text.ends_with(['.', ';', '。']) {
            self.close_spans();
            self.page.text.push(';');
        }
    }

    /// Ends a cell that began at `start`, and gives its text.
    pub fn cell_since(&mut self, start: usize) -> &str {
        self.close_spans();
        self.page.text[start..].trim_start()
    }

    /// Makes a table's header of the row just written, which has `filled` of its `width` columns.
    pub fn begin_table(&mut self, width: usize, filled: usize) {
        for _ in filled..width {
            self.cell_border();
        }
        let start = self.page.line_start(self.len());
        self.gap(Gap::Line);
        self.word(&format!("|{}", "---|".repeat(width)));
        self.page.tables.push(Table {
            range: start..self.len(),
            header_end: self.len(),
        });
    }

    /// Adds the row just written to the header of the last table.
    pub fn extend_header(&mut self) {
        if let Some(table) = self.page.tables.last_mut() {
            table.header_end = self.page.text.len();
        }
    }

    pub fn extend_table(&mut self) {
        if let Some(table) = self.page.tables.last_mut() {
            table.range.end = self.page.text.len();
        }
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

    pub fn open_link(&mut self, href: &str) {
        self.close_link();
        // URLs are worked out only where they are shown, since most never are.
        let href = if self.shows_urls {
            self.page.url_of(href).map(String::from)
        } else {
            Some(href.into())
        };
        self.link = href.map(|href| OpenLink { href, start: None });
    }

    pub fn close_link(&mut self) {
        self.code_end = None;
        let Some(OpenLink {
            href,
            start: Some(start),
        }) = self.link.take()
        else {
            return;
        };
        if self.shows_urls {
            self.page.text += &format!("]({href})");
        } else {
            let range = start..self.len();
            self.page.links.push(Link { range, href });
        }
    }

    pub fn frame(&mut self, src: &str) {
        if let Some(url) = self.page.url_of(src) {
            self.word(&format!("[Frame: {url}]"));
        }
    }

    pub fn anchor(&mut self, id: &str) {
        self.code_end = None;
        let offset = self.page.text.len();
        self.page.anchors.push(Anchor {
            id: id.into(),
            offset,
        });
    }

    fn pay_gap(&mut self) {
        match std::mem::replace(&mut self.gap, Gap::None) {
            Gap::None => {}
            Gap::SpaceInCode | Gap::Space => self.page.text.push(' '),
            Gap::Line => self.start_line("\n"),
            Gap::Paragraph => self.start_line("\n\n"),
        }
    }

    fn start_line(&mut self, line_breaks: &str) {
        // A link that wraps several blocks applies to its first line only.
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
        *text += &std::mem::take(&mut self.indentation);
        if let Some(level) = self.pending_heading.take() {
            // An entry's name has no marker, since Markdown has none below the sixth level.
            if level < ENTRY_LEVEL {
                *text += &format!("{} ", "#".repeat(level));
            }
            self.page
                .headings
                .push(Heading::new(level, line_start..text.len()));
        }
    }
}
