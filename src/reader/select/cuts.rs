//! Where a page may be cut, and what a stretch of it needs around it to keep its meaning.

use std::ops::Range;

use super::ranking::Passage;
use crate::reader::page::Page;
use crate::reader::text::indentation;
use crate::text::{byte_offset, clip, is_cjk};

pub const MIN_PASSAGE_CHARS: usize = 60;
/// How many headings can open one passage.
const MAX_HEADINGS_IN_A_ROW: usize = 4;
/// How far a passage grows to take in the lines that close its blocks.
const MAX_CLOSING_BYTES: usize = 200;
/// Where a piece may end, the best first. The piece ends after the separator.
const SEPARATORS: [&str; 6] = ["\n\n", "\n", "。", ". ", "，", " "];

impl Page {
    /// The best place to end the first stretch of `range` that has at most `max_chars`. It is after
    /// the start, so that reading on always gets further.
    pub fn cut_point(&self, range: Range<usize>, max_chars: usize) -> usize {
        let start = range.start;
        let limit = start + byte_offset(&self.text[range.clone()], max_chars.max(1));
        if limit == range.end {
            return limit;
        }
        // A cut in the first half is never taken, however good its separator.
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
        // Cut between records, or the last fields of one would seem to belong to the next.
        if self.is_outlined_by_indentation
            && !self.text[earliest..limit].contains("\n\n")
            && let Some(line) = indentation::outermost_line(&self.text[earliest..limit])
        {
            return earliest + line;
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
        let between_words = || self.last_word_end(start..limit);
        self.last_separator(earliest..limit)
            .or_else(between_words)
            .unwrap_or(limit)
    }

    /// Splits a range into passages. None reaches across a heading, or across the end of an entry.
    pub fn passages(&self, range: Range<usize>, max_chars: usize) -> Vec<Passage> {
        let mut passages = Vec::new();
        let mut start = range.start;
        loop {
            start = skip_blanks(&self.text, start..range.end);
            if start == range.end {
                return passages;
            }
            // A heading alone says nothing, so it goes with what follows.
            let body = self.skip_headings(start).min(range.end);
            let heading = self.section_at(body.min(range.end - 1));
            let next_heading = self.headings_from(body + 1).first();
            let ends = [
                heading.map(|heading| self.headings[heading].section_end),
                next_heading.map(|next| next.range.start),
            ];
            let limit = ends.into_iter().flatten().fold(range.end, usize::min);
            let cut = self.cut_point(body..limit.max(body), max_chars);

            let end = self.after_closing_lines(cut).min(range.end);
            passages.push(Passage {
                range: start..end,
                heading,
                ..Passage::default()
            });
            start = end;
        }
    }

    /// Skips the lines that only close a block of code, with which no passage should begin.
    fn after_closing_lines(&self, offset: usize) -> usize {
        if !self.is_outlined_by_indentation || !self.ends_line(offset) {
            return offset;
        }
        let limit = self.text.floor_char_boundary(offset + MAX_CLOSING_BYTES);
        let mut end = offset;
        let mut read = offset;
        for line in self.text[offset..limit].split_inclusive('\n') {
            read += line.len();
            if line.ends_with('\n') && indentation::only_closes(line.trim()) {
                end = read;
            } else if !line.trim().is_empty() {
                break;
            }
        }
        end
    }

    /// The end of the last word in text without spaces, such as minified code. `None` if one word
    /// nearly fills the range.
    fn last_word_end(&self, range: Range<usize>) -> Option<usize> {
        let is_in_word = |c: char| (c.is_alphanumeric() && !is_cjk(c)) || c == '_';
        let kept = self.text[range.clone()].trim_end_matches(is_in_word);
        (kept.len() * 8 > range.len()).then_some(range.start + kept.len())
    }

    fn last_separator(&self, range: Range<usize>) -> Option<usize> {
        let window = &self.text[range.clone()];
        let end_of_last =
            |separator: &&str| Some(range.start + window.rfind(separator)? + separator.len());
        SEPARATORS.iter().find_map(end_of_last)
    }

    /// Where the text goes on after the heading at `offset`, and after those that open its section.
    fn skip_headings(&self, mut offset: usize) -> usize {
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

    fn ends_line(&self, offset: usize) -> bool {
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

    /// What must follow a stretch that ends at `offset`, so that nothing swallows the text after
    /// it.
    pub fn closing_at(&self, offset: usize) -> String {
        match self.fence_around(offset) {
            Some(line) => format!("\n{}", fence_of(line)),
            None => self.struck_mark_at(offset).into(),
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
}

/// The start of the first line that is not blank, or its first word if that is far from the start.
fn skip_blanks(text: &str, range: Range<usize>) -> usize {
    let rest = text[range.clone()].trim_start();
    let word = range.end - rest.len();
    let line = text[range.start..word]
        .rfind('\n')
        .map_or(range.start, |newline| range.start + newline + 1);
    if rest.is_empty() || word - line >= MIN_PASSAGE_CHARS {
        word
    } else {
        line
    }
}

/// The backticks or tildes that begin a line. A fence is closed only by as many of the same.
fn fence_of(line: &str) -> &str {
    let mark = if line.starts_with('~') { '~' } else { '`' };
    &line[..line.len() - line.trim_start_matches(mark).len()]
}

/// The item whose range a cut at `offset` would split.
fn around<T>(items: &[T], offset: usize, range_of: fn(&T) -> &Range<usize>) -> Option<&T> {
    let next = items.partition_point(|item| range_of(item).end <= offset);
    items.get(next).filter(|item| range_of(item).start < offset)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reader::text::markdown;

    fn page(text: &str) -> Page {
        markdown::read("https://a.test/".parse().unwrap(), text)
    }

    #[test]
    fn no_passage_of_code_begins_by_closing_a_block() {
        let steps = "        echo waiting for the tide\n".repeat(50);
        for (name, text, last) in [
            (
                "a.sh",
                "for a in b; do\n    c\ndone < list\nnext\n".into(),
                "next\n",
            ),
            (
                "a.sh",
                format!("if a; then\n    while b; do\n{steps}    done\n\nfi\nnext\n"),
                "next\n",
            ),
            (
                "a.c",
                format!("int f() {{\n    if (a) {{\n{steps}    }}\n}}\nint next;\n"),
                "int next;\n",
            ),
            (
                "a.py",
                "if a:\n    b()\ndone = True\n".into(),
                "done = True\n",
            ),
        ] {
            let url = format!("https://a.test/{name}").parse().unwrap();
            let page = crate::reader::text::read(url, "text/plain", &text);
            let passages = page.passages(0..text.len(), 200);
            assert_eq!(&text[passages.last().unwrap().range.clone()], last);
        }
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
            "unbrokenunbroken^|unbroken",
            "a=one(two,^thr|ee)",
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
}
