//! Fits passages into the cap, and writes them in the page's order. Each run of them comes under
//! its headings, and ends with the offset at which to read on.

use std::collections::HashSet;
use std::ops::Range;

use super::ranking::{MAX_HEADING_DEPTH, Passage, Ranker};
use crate::reader::page::{CharOffset, Page};
use crate::text::{char_count, clip};

pub const BLANK_LINE: &str = "\n\n";
const MAX_HEADING_CHARS: usize = 200;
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

impl Packer<'_> {
    fn headings_above(&self, passage: &Passage) -> impl Iterator<Item = usize> {
        self.page
            .headings_above(passage.range.start)
            .take(MAX_HEADING_DEPTH)
    }

    /// Takes passages in the order given, until `max_misfits` of them have not fitted. Returns them
    /// in the page's order. The first is taken even if it is too long.
    pub fn pack(&self, offered: Vec<Passage>, max_misfits: usize) -> Vec<Passage> {
        let mut room = self.max_chars;
        let mut marker_chars =
            char_count(&gap_marker(Some(CharOffset(self.page.text.len())))) + BLANK_LINE.len();
        if self.page.is_outlined_by_indentation {
            marker_chars += char_count(ELISION);
        }
        let mut chosen: Vec<Passage> = Vec::new();
        let mut paid_headings = HashSet::new();
        let mut misfits = 0;
        for passage in offered {
            if chosen
                .iter()
                .any(|other| other.range.start == passage.range.start)
            {
                continue;
            }
            let mut cost = char_count(&self.stretch(passage.range.clone())) + BLANK_LINE.len();
            let headings: Vec<_> = self.headings_above(&passage).collect();
            for heading in headings
                .iter()
                .filter(|&heading| !paid_headings.contains(heading))
            {
                cost += char_count(&self.heading_line(*heading));
            }
            let touches = |other: &Passage| {
                self.are_adjacent(other, &passage) || self.are_adjacent(&passage, other)
            };
            if !chosen.iter().any(touches) {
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
            paid_headings.extend(headings);
            paid_headings.extend(passage.heading);
            chosen.push(passage);
        }
        chosen.sort_by_key(|passage| passage.range.start);
        chosen
    }

    /// Whether at most a blank line is between them.
    fn are_adjacent(&self, earlier: &Passage, later: &Passage) -> bool {
        let between = self.page.text.get(earlier.range.end..later.range.start);
        between
            .is_some_and(|between| between.len() <= BLANK_LINE.len() && between.trim().is_empty())
    }

    pub fn write(&self, passages: &[Passage]) -> String {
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
            let mut written = String::new();
            for heading in self.headings_above(&run[0]) {
                if page.headings[heading].range.start >= written_to {
                    written.insert_str(0, &self.heading_line(heading));
                }
            }
            let is_under_heading = !written.is_empty();
            if is_under_heading && self.follows_skipped_code(&run[0]) {
                written += ELISION;
            }
            written += &self.stretch(range.clone());
            let has_more = !page.text[end..page.end_of_part(run[0].range.start)]
                .trim_start()
                .is_empty();
            runs.push(written + &gap_marker(has_more.then(|| page.to_char_offset(end))));
            written_to = end;
        }
        runs.join(BLANK_LINE)
    }

    /// Whether code is left out between a passage and the line that opens its block.
    fn follows_skipped_code(&self, passage: &Passage) -> bool {
        let page = self.page;
        let Some(heading) = self.headings_above(passage).next() else {
            return false;
        };
        let start = passage.range.start;
        let body = page.headings[heading].range.end.min(start);
        page.is_outlined_by_indentation && !page.text[body..start].trim_start().is_empty()
    }

    fn heading_line(&self, index: usize) -> String {
        let max_chars = MAX_HEADING_CHARS.min(self.max_chars / 20);
        let source = self.page.heading_text(index);
        let marker = &source[..source.len() - source.trim_start_matches(['#', ' ', '\t']).len()];
        let line = format!(
            "{marker}{}",
            self.page.headings[index].title.trim_start_matches('#')
        );
        clip(&line, max_chars) + BLANK_LINE
    }

    /// A part of the text that can stand alone.
    fn stretch(&self, range: Range<usize>) -> String {
        let opening = self.page.opening_at(range.start, self.max_chars / 4);
        let closing = self.page.closing_at(range.end);
        opening + self.with_urls(range, usize::MAX).trim_matches('\n') + &closing
    }

    /// A part of the text with the URLs of the links that match, as far as `room` allows.
    pub fn with_urls(&self, range: Range<usize>, mut room: usize) -> String {
        let page = self.page;
        let first = page
            .links
            .partition_point(|link| link.range.start < range.start);
        let links = page.links[first..]
            .iter()
            .take_while(|link| link.range.end <= range.end);
        let mut shown = HashSet::new();
        let mut text = String::new();
        let mut copied = range.start;
        for link in links {
            let words = &page.text[link.range.clone()];
            if self.ranker.coverage(words) > MIN_LINK_SHARE
                && shown.insert(&link.href)
                && let Some(url) = page.url_of(&link.href)
                && let Some(left) = room.checked_sub("[]()".len() + url.as_str().len())
            {
                text += &page.text[copied..link.range.start];
                text += &format!("[{words}]({url})");
                copied = link.range.end;
                room = left;
            }
        }
        text + &page.text[copied..range.end]
    }
}

/// Ends a run of passages. `None` for the end of the page.
fn gap_marker(offset: Option<CharOffset>) -> String {
    match offset {
        Some(offset) => format!("\n\n[… offset={offset}]"),
        None => "\n\n[End of the page]".into(),
    }
}
