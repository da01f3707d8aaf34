//! A page's whole text, with the places in it that matter. Each list of places is in order.
//!
//! The text is the page's *content* and then its *rest*: menus, footers and whatever is hidden.
//!
//! A place that is a `usize` counts bytes. Only a `CharOffset` is shown to a caller.

use std::ops::Range;

use derive_more::Display;
use serde::{Deserialize, Serialize};
use url::Url;

use super::releases;
use crate::text::{byte_offset, char_count, one_line, push_without_controls, strip_controls};
use crate::web_url::join_web_url;

/// The level of an entry's name, such as a `<dt>`, which counts as the lowest heading.
pub const ENTRY_LEVEL: usize = 7;

pub const MAX_TITLE_CHARS: usize = 200;
/// A longer line before an entry is a paragraph of its own.
const MAX_INTRODUCTION_BYTES: usize = 200;

/// A place in a page as the tool's `offset` counts it, in characters. It cannot index the text.
#[derive(Clone, Copy, Debug, Default, Display, Hash, PartialEq, PartialOrd, Serialize)]
pub struct CharOffset(pub usize);

impl CharOffset {
    pub const START: Self = Self(0);
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Page {
    /// The URL after all redirects.
    pub url: Url,
    /// The URL that relative links start from.
    pub base: Url,
    /// The page's title, which may be empty.
    pub title: String,
    pub text: String,
    /// Where the content ends and the rest begins.
    pub content_end: usize,
    /// What every piece must say, such as that comments are missing.
    pub notes: Vec<String>,
    pub headings: Vec<Heading>,
    /// Whether its headings are the lines of code or data that open a block.
    pub is_outlined_by_indentation: bool,
    pub code_blocks: Vec<Range<usize>>,
    pub tables: Vec<Table>,
    /// The stretches of struck words, with their marks.
    pub struck: Vec<Range<usize>>,
    /// The links whose URL is not in the text.
    pub links: Vec<Link>,
    pub anchors: Vec<Anchor>,
    /// The offsets of a file's lines, where converting a block of HTML has shifted them.
    pub moved_lines: Vec<Line>,
    /// The stretches of the rest with their rules, for the debug log.
    pub set_aside: Vec<SetAside>,
    /// The length of its JSON, which is about the memory that it takes.
    #[serde(skip)]
    pub size_in_bytes: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Heading {
    /// The rank: from 1 to 6, or `ENTRY_LEVEL`.
    pub level: usize,
    /// The heading's line with its marker, and any line that introduces it.
    pub range: Range<usize>,
    /// Its words, without markers or the targets of links.
    pub title: String,
    /// The parts of its version if it begins a release, and otherwise empty.
    pub version: Vec<String>,
    /// Where its section ends, subsections included.
    pub section_end: usize,
    /// The index of the heading whose section it is in.
    pub parent: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Table {
    pub range: Range<usize>,
    /// The end of its rows of headers.
    pub header_end: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Link {
    /// The link's words.
    pub range: Range<usize>,
    /// The link's target as the page writes it.
    pub href: String,
}

/// A place that a `#fragment` can name.
#[derive(Debug, Serialize, Deserialize)]
pub struct Anchor {
    pub id: String,
    pub offset: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Line {
    pub number: usize,
    pub offset: usize,
}

/// A stretch of the rest, and the rule that put it there.
#[derive(Debug, Serialize, Deserialize)]
pub struct SetAside {
    pub rule: String,
    pub range: Range<usize>,
}

impl Heading {
    pub fn is_release(&self) -> bool {
        !self.version.is_empty()
    }

    /// `Page::finish_outline` fills in what is left open.
    pub fn new(level: usize, range: Range<usize>) -> Self {
        Self {
            level,
            range,
            title: String::new(),
            version: Vec::new(),
            section_end: usize::MAX,
            parent: None,
        }
    }
}

impl Page {
    pub fn from_text(url: Url, text: &str) -> Self {
        let text = strip_controls(&text.replace("\r\n", "\n").replace('\r', "\n"));
        Self {
            base: url.clone(),
            url,
            title: String::new(),
            content_end: text.len(),
            text,
            notes: Vec::new(),
            headings: Vec::new(),
            is_outlined_by_indentation: false,
            code_blocks: Vec::new(),
            tables: Vec::new(),
            struck: Vec::new(),
            links: Vec::new(),
            anchors: Vec::new(),
            moved_lines: Vec::new(),
            set_aside: Vec::new(),
            size_in_bytes: 0,
        }
    }

    /// Adds text to the rest, such as what a conversion left out of the content.
    pub fn append_to_rest(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.text += "\n\n";
            push_without_controls(&mut self.text, text);
        }
    }

    pub fn content(&self) -> &str {
        &self.text[..self.content_end]
    }

    pub fn to_char_offset(&self, offset: usize) -> CharOffset {
        CharOffset(char_count(&self.text[..offset]))
    }

    /// An offset past the text gives its end.
    pub fn to_byte_offset(&self, offset: CharOffset) -> usize {
        byte_offset(&self.text, offset.0)
    }

    /// The end of the content or of the rest, whichever holds `offset`.
    pub fn end_of_part(&self, offset: usize) -> usize {
        if offset < self.content_end {
            self.content_end
        } else {
            self.text.len()
        }
    }

    /// Completes the headings, once all of them are there.
    pub fn finish_outline(&mut self) {
        for heading in self
            .headings
            .iter_mut()
            .filter(|heading| heading.title.is_empty())
        {
            heading.title = title_of(&self.text[heading.range.clone()]);
        }
        let in_content = self.headings_before(self.content_end).len();
        releases::mark(&mut self.headings[..in_content]);
        self.nest_sections();
        if !self.is_outlined_by_indentation {
            self.join_introductions();
        }
    }

    /// Makes a line such as "New in version 4.1:" a part of the entry that it introduces.
    fn join_introductions(&mut self) {
        for index in 0..self.headings.len() {
            let start = self.headings[index].range.start;
            let end = self.text[..start].trim_end().len();
            if self.headings[index].level < ENTRY_LEVEL || !self.text[..end].ends_with([':', '：'])
            {
                continue;
            }
            let line = self.line_start(end)..end;
            let follows_previous = self.headings[..index]
                .last()
                .is_none_or(|previous| previous.range.end <= line.start);
            let is_beside = self.section_at(line.start) == self.headings[index].parent
                && self.end_of_part(line.start) > start;
            if follows_previous && is_beside && line.len() <= MAX_INTRODUCTION_BYTES {
                self.headings[index].range.start = line.start;
            }
        }
    }

    /// Ends each section at the next heading of the same or a higher rank. An entry has its own
    /// end, and no heading inside it ends a section outside it.
    fn nest_sections(&mut self) {
        let mut open: Vec<usize> = Vec::new();
        for index in 0..self.headings.len() {
            let level = self.headings[index].level;
            let start = self.headings[index].range.start;
            while let Some(&last) = open.last() {
                let outer = &mut self.headings[last];
                if outer.level >= level && outer.level < ENTRY_LEVEL {
                    outer.section_end = outer.section_end.min(start);
                }
                if outer.section_end > start {
                    break;
                }
                open.pop();
            }
            let parent = open.last().copied();
            let limit = parent.map_or(self.end_of_part(start), |outer| {
                self.headings[outer].section_end
            });
            let heading = &mut self.headings[index];
            heading.parent = parent;
            heading.section_end = heading.section_end.min(limit).max(heading.range.end);
            open.push(index);
        }
    }

    pub fn has_releases(&self) -> bool {
        self.headings.iter().any(|heading| heading.is_release())
    }

    pub fn is_in_release(&self, offset: usize) -> bool {
        let mut above = self.headings_above(offset);
        above.any(|heading| self.headings[heading].is_release())
    }

    pub fn url_of(&self, href: &str) -> Option<Url> {
        join_web_url(&self.base, href)
    }

    pub fn use_first_heading_as_title(&mut self) {
        let is_headline = |heading: &&Heading| heading.level == 1 && !heading.is_release();
        if let Some(heading) = self.headings.iter().find(is_headline) {
            self.title = heading.title.clone();
        }
    }

    /// The start of the line that holds `offset`.
    pub fn line_start(&self, offset: usize) -> usize {
        let newline = self.text[..offset].rfind('\n');
        newline.map_or(0, |newline| newline + 1)
    }

    /// The first place from `offset` on that is not white space.
    pub fn next_word(&self, offset: usize) -> usize {
        self.text.len() - self.text[offset..].trim_start().len()
    }

    /// A heading's section. In code, it begins with the comments and attributes above that line.
    pub fn entry_with_comment(&self, index: usize) -> Range<usize> {
        let heading = &self.headings[index];
        let above = self.text[..heading.range.start].split_inclusive('\n').rev();
        let is_comment = |line: &&str| {
            self.is_outlined_by_indentation && line.trim_start().starts_with(['/', '*', '#', '@'])
        };
        let comment_len: usize = above.take_while(is_comment).map(str::len).sum();
        heading.range.start - comment_len..heading.section_end
    }

    /// The index of the innermost heading whose section holds `offset`.
    pub fn section_at(&self, offset: usize) -> Option<usize> {
        let begun = self.headings_before(offset + 1).len();
        let mut around =
            std::iter::successors(begun.checked_sub(1), |&inner| self.headings[inner].parent);
        around.find(|&heading| self.headings[heading].section_end > offset)
    }

    /// The headings that begin before `offset` and hold it, the innermost first.
    pub fn headings_above(&self, offset: usize) -> impl Iterator<Item = usize> {
        let around = std::iter::successors(self.section_at(offset), |&inner| {
            self.headings[inner].parent
        });
        around.skip_while(move |&heading| self.headings[heading].range.start >= offset)
    }

    pub fn headings_before(&self, offset: usize) -> &[Heading] {
        let count = self
            .headings
            .partition_point(|heading| heading.range.start < offset);
        &self.headings[..count]
    }

    /// The headings that begin at `offset` or later.
    pub fn headings_from(&self, offset: usize) -> &[Heading] {
        &self.headings[self.headings_before(offset).len()..]
    }
}

/// The first line of a heading, in which `[words](target)` becomes its words.
fn title_of(heading: &str) -> String {
    let mut rest = heading
        .lines()
        .next()
        .unwrap_or_default()
        .trim_start_matches('#');
    let mut title = String::new();
    while let Some((before, link)) = rest.split_once("](")
        && let Some((before, words)) = before.rsplit_once('[')
        && let Some((target, after)) = link.split_once(')')
        && target.contains(['/', '#'])
        && !target.contains(' ')
    {
        title.extend([before, words]);
        rest = after;
    }
    one_line(&(title + rest))
}

/// A code block, whose fence is longer than any in the code.
pub fn fenced(code: &str, language: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(code).max(2) + 1);
    format!("{fence}{language}\n{code}\n{fence}")
}

pub fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
