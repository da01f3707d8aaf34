//! Finds the part of a page that a URL's `#fragment` names.

use std::ops::Range;

use percent_encoding::percent_decode_str;

use crate::reader::page::{Anchor, Page};
use crate::text::reduce;

impl Page {
    /// The text from the line that `fragment` names by an id or a heading's words, to the end of
    /// its section. `L12` is from that line to the end of the content, and `L12-L20` is those
    /// lines.
    pub fn find_fragment(&self, fragment: &str) -> Option<Range<usize>> {
        let name = percent_decode_str(fragment).decode_utf8_lossy();
        // GitHub puts this before the ids in a README.
        let has_id = |anchor: &&Anchor| {
            anchor.id.trim_start_matches("user-content-") == name || anchor.id == name
        };
        let anchor = self.anchors.iter().find(has_id).map(|anchor| anchor.offset);
        let Some(offset) = anchor.or_else(|| self.find_heading(&name)) else {
            return self.find_lines(&name);
        };
        let word = self.next_word(offset);
        if word == self.text.len() {
            return None;
        }
        let start = self.line_start(word);
        let section = self
            .section_at(start)
            .map(|heading| &self.headings[heading]);
        Some(start..section.map_or(self.end_of_part(start), |heading| heading.section_end))
    }

    fn find_heading(&self, slug: &str) -> Option<usize> {
        let wanted = reduce(slug);
        let heading = self
            .headings
            .iter()
            .find(|heading| reduce(&heading.title) == wanted)?;
        Some(heading.range.start)
    }

    /// Reads `L12`, `L12-L20` and `L12C3-L20C9`.
    fn find_lines(&self, name: &str) -> Option<Range<usize>> {
        let number = |text: &str| {
            text.trim_start_matches('L')
                .split('C')
                .next()?
                .parse::<usize>()
                .ok()
        };
        let mut numbers = name.strip_prefix('L')?.split('-').map(number);
        let first = numbers.next()??;
        let last = numbers.next().flatten();
        let start = self.start_of_line(first.min(last.unwrap_or(first)));
        let end = last.map_or(self.content_end, |last| {
            self.start_of_line(last.max(first).saturating_add(1))
        });
        (!self.text[start..end].trim().is_empty()).then_some(start..end)
    }

    /// Where a line begins, by its number in the file, counted from 1.
    fn start_of_line(&self, number: usize) -> usize {
        let known = self.moved_lines.iter().rfind(|line| line.number <= number);
        let (known_number, offset) = known.map_or((1, 0), |line| (line.number, line.offset));
        let next_known = self.moved_lines.iter().find(|line| line.number > number);
        let end = next_known.map_or(self.content_end, |line| line.offset);
        let lines = self.text[offset..end].split_inclusive('\n');
        offset
            + lines
                .take(number.saturating_sub(known_number))
                .map(str::len)
                .sum::<usize>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reader::text::markdown;

    fn page(text: &str) -> Page {
        markdown::read("https://a.test/".parse().unwrap(), text)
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
            ("L0-L0", None),
        ] {
            let line = page
                .find_fragment(fragment)
                .and_then(|range| page.text[range].lines().next());
            assert_eq!(line, expected, "{fragment}");
        }
    }
}
