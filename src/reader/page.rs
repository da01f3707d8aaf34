//! A page's whole text, with the places in it that matter. All places are byte offsets, in order.

use std::ops::Range;

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::text::{byte_offset, clip, one_line, strip_controls};
use crate::web_url::join_web_url;

/// The level of an entry's name, such as a `<dt>`, which counts as the lowest heading.
pub const ENTRY_LEVEL: usize = 7;

/// That many can stand before one passage.
const MAX_HEADINGS_IN_A_ROW: usize = 4;
/// Where a piece may end, the best first. The piece ends after the separator.
const SEPARATORS: [&str; 6] = ["\n\n", "\n", "。", ". ", "，", " "];

#[derive(Debug, Serialize, Deserialize)]
pub struct Page {
    /// The address after all redirects.
    pub url: Url,
    /// The address that relative links start from.
    pub base: Url,
    /// Empty if the page has none.
    pub title: String,
    pub text: String,
    pub headings: Vec<Heading>,
    pub code_blocks: Vec<Range<usize>>,
    pub tables: Vec<Table>,
    /// The stretches of struck words, with their marks.
    pub struck: Vec<Range<usize>>,
    /// The links whose address is not in the text.
    pub links: Vec<Link>,
    pub anchors: Vec<Anchor>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Heading {
    /// From 1 to 6, or `ENTRY_LEVEL`.
    pub level: usize,
    /// With its marker.
    pub range: Range<usize>,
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
    /// Its words.
    pub range: Range<usize>,
    /// As the page writes it.
    pub href: String,
}

/// A place that a `#fragment` can name.
#[derive(Debug, Serialize, Deserialize)]
pub struct Anchor {
    pub id: String,
    pub offset: usize,
}

impl Heading {
    /// Its section goes on until `Page::nest_sections` ends it.
    pub fn new(level: usize, range: Range<usize>) -> Self {
        Self {
            level,
            range,
            section_end: usize::MAX,
            parent: None,
        }
    }
}

impl Page {
    pub fn from_text(url: Url, text: &str) -> Self {
        Self {
            base: url.clone(),
            url,
            title: String::new(),
            text: strip_controls(&text.replace("\r\n", "\n").replace('\r', "\n")),
            headings: Vec::new(),
            code_blocks: Vec::new(),
            tables: Vec::new(),
            struck: Vec::new(),
            links: Vec::new(),
            anchors: Vec::new(),
        }
    }

    /// The text passes through. It is parsed only to find its headings, code and tables.
    pub fn from_markdown(url: Url, markdown: &str) -> Self {
        let mut page = Self::from_text(url, markdown);
        let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS | Options::ENABLE_TABLES;
        for (event, range) in Parser::new_ext(&page.text, options).into_offset_iter() {
            let range = range.start..range.start + page.text[range].trim_end().len();
            match event {
                Event::Start(Tag::Heading { level, .. }) => {
                    page.headings.push(Heading::new(level as usize, range));
                }
                Event::Start(Tag::Table(_)) => {
                    let header = page.text[range.clone()].split_inclusive('\n').take(2);
                    let header_len = header.collect::<String>().trim_end().len();
                    let header_end = range.start + header_len;
                    page.tables.push(Table { range, header_end });
                }
                Event::Start(Tag::CodeBlock(_)) => page.code_blocks.push(range),
                _ => {}
            }
        }
        page.nest_sections();
        page.use_first_heading_as_title();
        page
    }

    /// Ends each section at the next heading of the same or a higher rank. An entry has its own
    /// end, and no heading inside it ends a section outside it.
    pub fn nest_sections(&mut self) {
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
            let limit = parent.map_or(self.text.len(), |outer| self.headings[outer].section_end);
            let heading = &mut self.headings[index];
            heading.parent = parent;
            heading.section_end = heading.section_end.min(limit);
            open.push(index);
        }
    }

    pub fn address_of(&self, href: &str) -> Option<Url> {
        join_web_url(&self.base, href)
    }

    pub fn use_first_heading_as_title(&mut self) {
        if let Some(heading) = self.headings.iter().find(|heading| heading.level == 1) {
            self.title = self.words_of(heading);
        }
    }

    pub fn size_in_bytes(&self) -> usize {
        let links: usize = self
            .links
            .iter()
            .map(|link| size_of_val(link) + link.href.len())
            .sum();
        let anchors: usize = self
            .anchors
            .iter()
            .map(|anchor| size_of_val(anchor) + anchor.id.len())
            .sum();
        let outline = size_of_val(self.headings.as_slice())
            + size_of_val(self.code_blocks.as_slice())
            + size_of_val(self.tables.as_slice())
            + size_of_val(self.struck.as_slice());
        size_of_val(self)
            + self.url.as_str().len()
            + self.title.len()
            + self.text.len()
            + links
            + anchors
            + outline
    }

    pub fn heading_text(&self, index: usize) -> &str {
        &self.text[self.headings[index].range.clone()]
    }

    pub fn words_of(&self, heading: &Heading) -> String {
        let first_line = self.text[heading.range.clone()]
            .lines()
            .next()
            .unwrap_or_default();
        one_line(first_line.trim_start_matches('#'))
    }

    /// The index of the innermost heading whose section holds `offset`.
    pub fn section_at(&self, offset: usize) -> Option<usize> {
        let begun = self.headings.len() - self.headings_from(offset + 1).len();
        let mut around =
            std::iter::successors(begun.checked_sub(1), |&inner| self.headings[inner].parent);
        around.find(|&heading| self.headings[heading].section_end > offset)
    }

    /// Where the text goes on after the heading at `offset`, and after those that open its section.
    pub fn skip_headings(&self, mut offset: usize) -> usize {
        for heading in self
            .headings_from(offset)
            .iter()
            .take(MAX_HEADINGS_IN_A_ROW)
        {
            if !self.text[offset..heading.range.start]
                .trim_start()
                .is_empty()
            {
                break;
            }
            let rest = &self.text[heading.range.end..heading.section_end];
            if rest.trim_start().is_empty() {
                return heading.range.start;
            }
            offset = heading.section_end - rest.trim_start_matches('\n').len();
        }
        offset
    }

    /// The headings that begin at `offset` or later.
    pub fn headings_from(&self, offset: usize) -> &[Heading] {
        &self.headings[self
            .headings
            .partition_point(|heading| heading.range.start < offset)..]
    }

    pub fn ends_line(&self, offset: usize) -> bool {
        self.text[..offset].ends_with('\n') || self.text[offset..].starts_with('\n')
    }

    /// The code block that a cut at `offset` would split.
    pub fn code_block_around(&self, offset: usize) -> Option<&Range<usize>> {
        around(&self.code_blocks, offset, |block| block)
    }

    /// What must come before a stretch that begins at `offset`, so that it means what it does in
    /// the page: a table's header, a code block's fence, or the mark of struck words.
    pub fn opening_at(&self, offset: usize, max_chars: usize) -> String {
        let mut opening = String::new();
        if let Some(table) = around(&self.tables, offset, |table| &table.range) {
            let header = &self.text[table.range.start..table.header_end.min(offset)];
            opening += &format!("{}\n", clip(header.trim_end(), max_chars));
        }
        if let Some(fence) = self.fence_around(offset) {
            opening += &format!("{}\n", clip(fence, max_chars));
        }
        opening + self.struck_mark_at(offset)
    }

    /// What must follow a stretch that ends at `offset`, so that nothing swallows the text after it.
    pub fn closing_at(&self, offset: usize) -> &str {
        match self.fence_around(offset) {
            Some(fence) if fence.starts_with('~') => "\n~~~",
            Some(_) => "\n```",
            None => self.struck_mark_at(offset),
        }
    }

    /// The first line of the fenced block that a cut at `offset` splits.
    fn fence_around(&self, offset: usize) -> Option<&str> {
        let block = self.code_block_around(offset)?;
        let first_line = self.text[block.clone()].lines().next()?;
        (first_line.starts_with("```") || first_line.starts_with("~~~")).then_some(first_line)
    }

    fn struck_mark_at(&self, offset: usize) -> &str {
        around(&self.struck, offset, |range| range).map_or("", |_| "~~")
    }

    /// From the line that `fragment` names by an id or a heading's words, to the end of its section.
    /// From a line that it names as `L12`, to the end of the page.
    pub fn find_fragment(&self, fragment: &str) -> Option<Range<usize>> {
        let name = percent_decode_str(fragment).decode_utf8_lossy();
        // GitHub puts this before the ids in a README.
        let has_id = |anchor: &&Anchor| {
            anchor.id.trim_start_matches("user-content-") == name || anchor.id == name
        };
        let anchor = self.anchors.iter().find(has_id).map(|anchor| anchor.offset);
        let Some(offset) = anchor.or_else(|| self.find_heading(&name)) else {
            return Some(self.line_at(self.find_line(&name)?)?..self.text.len());
        };
        let start = self.line_at(offset)?;
        let section = self
            .section_at(start)
            .map(|heading| &self.headings[heading]);
        Some(start..section.map_or(self.text.len(), |heading| heading.section_end))
    }

    /// The start of the line that has the next word.
    fn line_at(&self, offset: usize) -> Option<usize> {
        let rest = self.text[offset..].trim_start_matches('\n');
        if rest.is_empty() {
            return None;
        }
        let before = &self.text[..self.text.len() - rest.len()];
        Some(before.rfind('\n').map_or(0, |newline| newline + 1))
    }

    fn find_heading(&self, slug: &str) -> Option<usize> {
        let wanted = letters(slug);
        let heading = self
            .headings
            .iter()
            .find(|heading| letters(&self.words_of(heading)) == wanted)?;
        Some(heading.range.start)
    }

    fn find_line(&self, name: &str) -> Option<usize> {
        let first = name.strip_prefix('L')?.split(['-', 'C']).next()?;
        let number: usize = first.parse().ok()?;
        let earlier_lines = self.text.split_inclusive('\n').take(number.checked_sub(1)?);
        Some(earlier_lines.map(str::len).sum())
    }

    /// The best place to end the first stretch of `range` that has at most `max_chars`. It is after
    /// the start, so that reading on always gets further.
    pub fn cut_point(&self, range: Range<usize>, max_chars: usize) -> usize {
        let start = range.start;
        let limit = start + byte_offset(&self.text[range.clone()], max_chars.max(1));
        if limit == range.end {
            return limit;
        }
        // A good place is not worth a stretch of less than half the size.
        let earliest = self
            .text
            .ceil_char_boundary(start.midpoint(limit) + 1)
            .min(limit);
        let headings = self
            .headings_from(earliest)
            .iter()
            .map(|heading| heading.range.start);
        if let Some(heading) = headings.take_while(|heading| *heading <= limit).last() {
            return heading;
        }
        if let Some(block) = self.code_block_around(limit)
            && block.start > start + (limit - start) / 4
        {
            return block.start;
        }
        // A blank line inside a code block that fits is no place to cut.
        let whole_blocks =
            &self.code_blocks[..self.code_blocks.partition_point(|block| block.end <= limit)];
        if let Some(block) = whole_blocks.last().filter(|block| block.end > earliest) {
            return self.last_separator(block.end..limit).unwrap_or(block.end);
        }
        self.last_separator(earliest..limit).unwrap_or(limit)
    }

    fn last_separator(&self, range: Range<usize>) -> Option<usize> {
        let window = &self.text[range.clone()];
        let end_of_last =
            |separator: &&str| Some(range.start + window.rfind(separator)? + separator.len());
        SEPARATORS.iter().find_map(end_of_last)
    }
}

/// A code block, whose fence is longer than any in the code.
pub fn fenced(code: &str, language: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(code).max(2) + 1);
    format!("{fence}{language}\n{code}\n{fence}")
}

pub fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// The item whose range a cut at `offset` would split.
fn around<T>(items: &[T], offset: usize, range_of: fn(&T) -> &Range<usize>) -> Option<&T> {
    let next = items.partition_point(|item| range_of(item).end <= offset);
    items.get(next).filter(|item| range_of(item).start < offset)
}

/// What a heading and its slug have in common.
fn letters(text: &str) -> String {
    text.to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(markdown: &str) -> Page {
        Page::from_markdown("https://a.test/".parse().unwrap(), markdown)
    }

    /// `^` shows the expected cut, and `|` the limit.
    #[test]
    fn cuts() {
        for example in [
            "One two three four five.\n\n^## Next\n\nSix.\n\nSe|ven",
            "One two three.\n\n^Four.\nFi|ve",
            "One two. Three four. ^Five s|ix",
            "一二三四。^五六|七",
            "One two three.\n\n^```\nlet a;\n\nlet b;\n|let c;\n```",
            "```\nlet a = 1;\n\nb\n```\n^word|s",
            "# A\n\nunbrokenunbroken^|unbroken",
        ] {
            let limit = example
                .replace('^', "")
                .split('|')
                .next()
                .unwrap()
                .chars()
                .count();
            let expected = example.find('^').unwrap();
            let page = page(&example.replace(['^', '|'], ""));
            assert_eq!(
                page.cut_point(0..page.text.len(), limit),
                expected,
                "{example}"
            );
        }
    }

    #[test]
    fn fragments() {
        let page =
            page("---\na: b\n---\n# Top\n\n```\n# comment\n```\n\nSpring tides!\n---\n\n## 潮汐\n");
        assert_eq!(page.title, "Top");
        for (fragment, expected) in [
            ("spring-tides", Some("Spring tides!")),
            ("%E6%BD%AE%E6%B1%90", Some("## 潮汐")),
            ("L7-L8", Some("# comment")),
            ("comment", None),
            ("L99", None),
        ] {
            let line = page
                .find_fragment(fragment)
                .and_then(|range| page.text[range].lines().next());
            assert_eq!(line, expected, "{fragment}");
        }
    }
}
