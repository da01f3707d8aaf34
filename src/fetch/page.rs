//! A page's whole text, with the places in it that matter. All places are byte offsets, in order.

use std::ops::Range;

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Parser, Tag};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::text::{byte_offset, one_line, strip_controls};

/// Where a piece may end, the best first. The piece ends after the separator.
const SEPARATORS: [&str; 6] = ["\n\n", "\n", "。", ". ", "，", " "];

#[derive(Debug, Serialize, Deserialize)]
pub struct Page {
    /// The address after all redirects.
    pub url: Url,
    /// Empty if the page has none.
    pub title: String,
    pub text: String,
    pub headings: Vec<Heading>,
    pub code_blocks: Vec<Range<usize>>,
    /// The links whose address is not in the text.
    pub links: Vec<Link>,
    pub anchors: Vec<Anchor>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Heading {
    /// From 1 to 6.
    pub level: usize,
    /// With its marker.
    pub range: Range<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Link {
    /// Its words.
    pub range: Range<usize>,
    pub url: String,
}

/// A place that a `#fragment` can name.
#[derive(Debug, Serialize, Deserialize)]
pub struct Anchor {
    pub id: String,
    pub offset: usize,
}

impl Page {
    pub fn from_text(url: Url, text: &str) -> Self {
        Self {
            url,
            title: String::new(),
            text: strip_controls(text),
            headings: Vec::new(),
            code_blocks: Vec::new(),
            links: Vec::new(),
            anchors: Vec::new(),
        }
    }

    /// The text passes through. It is parsed only to find its headings and code.
    pub fn from_markdown(url: Url, markdown: &str) -> Self {
        let mut page = Self::from_text(url, markdown);
        let options = pulldown_cmark::Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
        for (event, range) in Parser::new_ext(&page.text, options).into_offset_iter() {
            let range = range.start..range.start + page.text[range].trim_end().len();
            match event {
                Event::Start(Tag::Heading { level, .. }) => page.headings.push(Heading {
                    level: level as usize,
                    range,
                }),
                Event::Start(Tag::CodeBlock(_)) => page.code_blocks.push(range),
                _ => {}
            }
        }
        page.use_first_heading_as_title();
        page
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
            .map(|link| size_of_val(link) + link.url.len())
            .sum();
        let anchors: usize = self
            .anchors
            .iter()
            .map(|anchor| size_of_val(anchor) + anchor.id.len())
            .sum();
        let outline =
            size_of_val(self.headings.as_slice()) + size_of_val(self.code_blocks.as_slice());
        size_of_val(self)
            + self.url.as_str().len()
            + self.title.len()
            + self.text.len()
            + links
            + anchors
            + outline
    }

    pub fn words_of(&self, heading: &Heading) -> String {
        let first_line = self.text[heading.range.clone()]
            .lines()
            .next()
            .unwrap_or_default();
        one_line(first_line.trim_start_matches('#'))
    }

    /// The headings that begin at `offset` or later.
    pub fn headings_from(&self, offset: usize) -> &[Heading] {
        &self.headings[self
            .headings
            .partition_point(|heading| heading.range.start < offset)..]
    }

    /// The code block that a cut at `offset` would split.
    pub fn code_block_around(&self, offset: usize) -> Option<&Range<usize>> {
        let next = self
            .code_blocks
            .partition_point(|block| block.end <= offset);
        self.code_blocks
            .get(next)
            .filter(|block| block.start < offset)
    }

    /// The start of the line that `fragment` names by an id, a heading's words, or as `L12`.
    pub fn find_fragment(&self, fragment: &str) -> Option<usize> {
        let name = percent_decode_str(fragment).decode_utf8_lossy();
        // GitHub puts this before the ids in a README.
        let has_id = |anchor: &&Anchor| {
            anchor.id.trim_start_matches("user-content-") == name || anchor.id == name
        };
        let offset = match self.anchors.iter().find(has_id) {
            Some(anchor) => anchor.offset,
            None => self.find_heading(&name).or_else(|| self.find_line(&name))?,
        };
        let rest = self.text[offset..].trim_start_matches('\n');
        if rest.is_empty() {
            return None;
        }
        let before = &self.text[..self.text.len() - rest.len()];
        Some(before.rfind('\n').map_or(0, |newline| newline + 1))
    }

    fn find_heading(&self, slug: &str) -> Option<usize> {
        let letters = |text: &str| {
            text.to_lowercase()
                .replace(|c: char| !c.is_alphanumeric(), "")
        };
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

    /// The best place to end a stretch that begins at `start` and has at most `max_chars`. It is
    /// after `start`, so that reading on always gets further.
    pub fn cut_point(&self, start: usize, max_chars: usize) -> usize {
        let limit = start + byte_offset(&self.text[start..], max_chars.max(1));
        if limit == self.text.len() {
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
            assert_eq!(
                page(&example.replace(['^', '|'], "")).cut_point(0, limit),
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
                .and_then(|offset| page.text[offset..].lines().next());
            assert_eq!(line, expected, "{fragment}");
        }
    }
}
