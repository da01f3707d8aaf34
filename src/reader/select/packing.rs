//! Fits passages into the cap, and writes them in the page's order. Each run of them comes under
//! its headings, and ends with the offset at which to read on.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::ranking::{Passage, Ranker};
use crate::reader::page::{CharOffset, Page};
use crate::reader::text::indentation;
use crate::text::{char_count, clip};

pub const BLANK_LINE: &str = "\n\n";
const MAX_HEADING_CHARS: usize = 200;
/// How many of the headings or keys above a passage are written.
const MAX_PATH_LEN: usize = 16;
/// The mark for skipped lines of code. Without it, a passage would pass for its function's start.
const ELISION: &str = "[…]\n";
/// A link matches if its words hold this share of the query's weight.
const MIN_LINK_SHARE: f32 = 0.3;

pub struct Packer<'a> {
    pub page: &'a Page,
    /// The ranker, which decides which links are written with their URLs.
    pub ranker: &'a Ranker<'a>,
    pub max_chars: usize,
}

#[derive(Default)]
pub struct Packed {
    /// The passages that were taken, in the page's order.
    passages: Vec<Passage>,
    pub text: String,
}

impl Packed {
    /// From the start of the first passage to the end of the last.
    pub fn range(&self) -> Option<Range<usize>> {
        Some(self.passages.first()?.range.start..self.passages.last()?.range.end)
    }

    pub fn holds(&self, offset: usize) -> bool {
        let begun = self
            .passages
            .partition_point(|passage| passage.range.start <= offset);
        self.passages[..begun]
            .last()
            .is_some_and(|passage| offset < passage.range.end)
    }
}

impl Packer<'_> {
    /// Takes passages in the order given, until `max_misfits` of them have not fitted. The result
    /// is empty if not even the first fits.
    pub fn pack(&self, offered: impl IntoIterator<Item = Passage>, max_misfits: usize) -> Packed {
        let passages = self.choose(offered, max_misfits);
        let text = self.write(&passages);
        if char_count(&text) > self.max_chars {
            return Packed::default();
        }
        Packed { passages, text }
    }

    /// Its costs are upper bounds, so the first passage is taken whatever it seems to cost.
    fn choose(
        &self,
        offered: impl IntoIterator<Item = Passage>,
        max_misfits: usize,
    ) -> Vec<Passage> {
        let mut room = self.max_chars;
        let marker_chars =
            char_count(&gap_marker(Some(CharOffset(self.page.text.len())))) + BLANK_LINE.len();
        let mut chosen: BTreeMap<usize, Passage> = BTreeMap::new();
        let mut paid_headings = HashSet::new();
        let mut misfits = 0;
        for passage in offered {
            let start = passage.range.start;
            if chosen.contains_key(&start) {
                continue;
            }
            let previous = chosen.range(..start).next_back();
            let next = chosen.range(start..).next();
            let continues_run =
                previous.is_some_and(|(_, other)| self.are_adjacent(other, &passage));
            let precedes_run = next.is_some_and(|(_, other)| self.are_adjacent(&passage, other));
            let mut cost = char_count(&self.stretch(passage.range.clone())) + BLANK_LINE.len();
            if !continues_run {
                cost +=
                    char_count(&self.path_to(start, |heading| paid_headings.contains(&heading)));
            }
            if !continues_run && !precedes_run {
                cost += marker_chars;
            }
            if cost > room && !chosen.is_empty() {
                misfits += 1;
                if misfits == max_misfits {
                    break;
                }
                continue;
            }
            room = room.saturating_sub(cost);
            paid_headings.extend(self.page.headings_above(start).take(MAX_PATH_LEN));
            paid_headings.extend(passage.heading);
            chosen.insert(start, passage);
        }
        chosen.into_values().collect()
    }

    /// Whether at most a blank line is between them.
    fn are_adjacent(&self, earlier: &Passage, later: &Passage) -> bool {
        let between = self.page.text.get(earlier.range.end..later.range.start);
        between
            .is_some_and(|between| between.len() <= BLANK_LINE.len() && between.trim().is_empty())
    }

    fn write(&self, passages: &[Passage]) -> String {
        let page = self.page;
        let mut runs = Vec::new();
        let mut written_to = 0;
        for run in passages.chunk_by(|a, b| b.range.start < a.range.end || self.are_adjacent(a, b))
        {
            let end = run
                .iter()
                .map(|passage| passage.range.end)
                .fold(written_to, usize::max);
            let range = run[0].range.start.max(written_to)..end;
            let is_written = |heading: usize| page.headings[heading].range.start < written_to;
            let mut written = self.path_to(range.start, is_written);
            written += &self.stretch(range.clone());
            let has_more = !page.text[end..page.end_of_part(run[0].range.start)]
                .trim_start()
                .is_empty();
            runs.push(written + &gap_marker(has_more.then(|| page.to_char_offset(end))));
            written_to = end;
        }
        runs.join(BLANK_LINE)
    }

    /// The lines that say what the text at `start` belongs to. A heading that the reader already
    /// has is left out, unless the text would then seem to belong to another.
    fn path_to(&self, start: usize, is_known: impl Fn(usize) -> bool) -> String {
        let page = self.page;
        let mut above = Vec::from_iter(page.headings_above(start).take(MAX_PATH_LEN));
        if page.is_outlined_by_indentation {
            return self.blocks_around(start, &above);
        }
        let last_begun = page.headings_before(start + 1).last();
        let follows_subsection = last_begun.is_some_and(|last| last.section_end <= start);
        let repeated = above.first().copied().filter(|_| follows_subsection);
        above.retain(|&heading| !is_known(heading) || Some(heading) == repeated);
        above
            .iter()
            .rev()
            .map(|&heading| self.heading_line(heading))
            .collect()
    }

    /// The line that opens each block around `start`, of which the `entries` are the long ones.
    fn blocks_around(&self, start: usize, entries: &[usize]) -> String {
        let page = self.page;
        let mut path: String = entries
            .iter()
            .rev()
            .map(|&entry| self.heading_line(entry))
            .collect();
        let body = entries
            .first()
            .map_or(0, |&entry| page.headings[entry].range.end.min(start));
        let line_start = page.text[..start]
            .rfind('\n')
            .map_or(0, |newline| newline + 1)
            .max(body);
        let first_word = page.text.len() - page.text[line_start..].trim_start().len();
        // Two characters show whether the line is an item of a list.
        let to_first_word = &page.text[body..page.text.ceil_char_boundary(first_word + 2)];
        let mut names = indentation::short_blocks_around(to_first_word.trim_end_matches('\n'));
        if start > first_word {
            names.insert(0, &page.text[line_start..start]);
        }
        path.extend(names.iter().rev().map(|name| self.path_line(name)));
        if !path.is_empty() && !page.text[body..start].trim_start().is_empty() {
            path += ELISION;
        }
        path
    }

    fn heading_line(&self, index: usize) -> String {
        let source = self.page.heading_text(index);
        let marker = &source[..source.len() - source.trim_start_matches(['#', ' ', '\t']).len()];
        let title = self.page.headings[index].title.trim_start_matches('#');
        self.path_line(&format!("{marker}{title}"))
    }

    fn path_line(&self, line: &str) -> String {
        clip(line, MAX_HEADING_CHARS.min(self.max_chars / 20)) + BLANK_LINE
    }

    /// A part of the text that can stand alone.
    fn stretch(&self, range: Range<usize>) -> String {
        let opening = self.page.opening_at(range.start, self.max_chars / 4);
        let closing = self.page.closing_at(range.end);
        opening + self.with_urls(range, usize::MAX).trim_matches('\n') + &closing
    }

    /// A part of the text with the URLs of the links that match, as far as `room` allows.
    pub fn with_urls(&self, range: Range<usize>, room: usize) -> String {
        let is_match = |words: &str| self.ranker.coverage(words) > MIN_LINK_SHARE;
        self.page.with_urls(range, room, is_match)
    }
}

impl Page {
    /// A part of the text with the URLs of the links whose words are wanted, as far as `room` allows.
    pub fn with_urls(
        &self,
        range: Range<usize>,
        mut room: usize,
        is_wanted: impl Fn(&str) -> bool,
    ) -> String {
        let first = self
            .links
            .partition_point(|link| link.range.start < range.start);
        let links = self.links[first..]
            .iter()
            .take_while(|link| link.range.end <= range.end);
        let mut shown = HashSet::new();
        let mut text = String::new();
        let mut copied = range.start;
        for link in links {
            let words = &self.text[link.range.clone()];
            if is_wanted(words)
                && shown.insert(&link.href)
                && let Some(url) = self.url_of(&link.href)
                && let Some(left) = room.checked_sub("[]()".len() + url.as_str().len())
            {
                text += &self.text[copied..link.range.start];
                text += &format!("[{words}]({url})");
                copied = link.range.end;
                room = left;
            }
        }
        text + &self.text[copied..range.end]
    }
}

/// Ends a run of passages. `None` for the end of the page.
fn gap_marker(offset: Option<CharOffset>) -> String {
    match offset {
        Some(offset) => format!("\n\n[… offset={offset}]"),
        None => "\n\n[End of the page]".into(),
    }
}
