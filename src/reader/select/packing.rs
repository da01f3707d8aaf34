//! Fits passages into the cap, and writes them in the page's order. Each run of them comes under
//! its path, and ends with the offset at which to read on.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::path::MAX_PATH_LEN;
use super::ranking::Ranker;
use crate::reader::page::{CharOffset, Page};
use crate::text::char_count;

pub const BLANK_LINE: &str = "\n\n";
const MAX_HEADING_CHARS: usize = 200;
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
    /// The stretches of adjacent passages, in the page's order.
    runs: Vec<Range<usize>>,
    pub text: String,
}

impl Packed {
    pub fn start(&self) -> Option<usize> {
        Some(self.runs.first()?.start)
    }

    pub fn covers(&self, range: &Range<usize>) -> bool {
        let begun = self.runs.partition_point(|run| run.start <= range.start);
        self.runs[..begun]
            .last()
            .is_some_and(|run| range.end <= run.end)
    }
}

impl Packer<'_> {
    /// Takes passages in the order given, until `max_misfits` of them have not fitted. The result
    /// is empty if not even the first fits.
    pub fn pack<'r>(
        &self,
        offered: impl IntoIterator<Item = &'r Range<usize>>,
        max_misfits: usize,
    ) -> Packed {
        let mut runs: Vec<Range<usize>> = Vec::new();
        for (start, end) in self.choose(offered, max_misfits) {
            match runs.last_mut() {
                Some(run) if self.are_adjacent(run.end, start) => run.end = run.end.max(end),
                _ => runs.push(start..end),
            }
        }
        let text = self.write(&runs);
        if char_count(&text) > self.max_chars {
            return Packed::default();
        }
        Packed { runs, text }
    }

    /// All of the content, with as many URLs as fit: those of the links that match, or of `all_links`.
    pub fn whole_content(&self, all_links: bool) -> Packed {
        let content = 0..self.page.content_end;
        let room = self
            .max_chars
            .saturating_sub(char_count(self.page.content()));
        Packed {
            text: self.with_urls(content.clone(), room, all_links),
            runs: vec![content],
        }
    }

    /// Returns the start and the end of each passage that fits. A passage's cost is estimated from
    /// above, so the first is always taken, and `pack` then checks the real length.
    fn choose<'r>(
        &self,
        offered: impl IntoIterator<Item = &'r Range<usize>>,
        max_misfits: usize,
    ) -> BTreeMap<usize, usize> {
        let page = self.page;
        let mut room = self.max_chars;
        let marker_chars =
            char_count(&gap_marker(Some(CharOffset(page.text.len())))) + BLANK_LINE.len();
        let mut chosen = BTreeMap::new();
        let mut paid_headings = HashSet::new();
        let mut misfits = 0;
        for &Range { start, end } in offered {
            if chosen.contains_key(&start) {
                continue;
            }
            let previous = chosen.range(..start).next_back();
            let next = chosen.range(start..).next();
            let continues_run =
                previous.is_some_and(|(_, &its_end)| self.are_adjacent(its_end, start));
            let precedes_run =
                next.is_some_and(|(&its_start, _)| self.are_adjacent(end, its_start));
            let mut cost = char_count(&self.stretch(start..end)) + BLANK_LINE.len();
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
            paid_headings.extend(page.headings_above(start).take(MAX_PATH_LEN));
            paid_headings.extend(page.section_at(end - 1));
            chosen.insert(start, end);
        }
        chosen
    }

    /// Whether at most a blank line is between one passage's `end` and a later one's `start`.
    fn are_adjacent(&self, end: usize, start: usize) -> bool {
        let between = &self.page.text[end.min(start)..start];
        between.len() <= BLANK_LINE.len() && between.trim().is_empty()
    }

    fn write(&self, runs: &[Range<usize>]) -> String {
        let page = self.page;
        let mut texts = Vec::new();
        let mut written_to = 0;
        for run in runs {
            let is_written = |heading: usize| page.headings[heading].range.start < written_to;
            let has_more = page.next_word(run.end) < page.end_of_part(run.start);
            let marker = gap_marker(has_more.then(|| page.to_char_offset(run.end)));
            texts.push(self.path_to(run.start, is_written) + &self.stretch(run.clone()) + &marker);
            written_to = run.end;
        }
        texts.join(BLANK_LINE)
    }

    fn path_to(&self, start: usize, is_known: impl Fn(usize) -> bool) -> String {
        let max_chars = MAX_HEADING_CHARS.min(self.max_chars / 20);
        self.page.path_to(start, max_chars, is_known)
    }

    /// A part of the text that can stand alone.
    fn stretch(&self, range: Range<usize>) -> String {
        let opening = self.page.opening_at(range.start, self.max_chars / 4);
        let closing = self.page.closing_at(range.end);
        opening + self.with_urls(range, usize::MAX, false).trim_matches('\n') + &closing
    }

    /// A part of the text with the URLs of the links that match, as far as `room` allows.
    fn with_urls(&self, range: Range<usize>, mut room: usize, all_links: bool) -> String {
        let page = self.page;
        let first = page
            .links
            .partition_point(|link| link.range.start < range.start);
        let links = page.links[first..].iter();
        let mut shown = HashSet::new();
        let mut text = String::new();
        let mut copied = range.start;
        for link in links.take_while(|link| link.range.end <= range.end) {
            let words = &page.text[link.range.clone()];
            if (all_links || self.ranker.coverage(words) > MIN_LINK_SHARE)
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

#[cfg(test)]
mod tests {
    use super::super::prompt::Prompt;
    use super::*;
    use crate::reader::text::markdown;

    #[test]
    #[rustfmt::skip]
    fn passages_are_taken_in_the_order_given_and_written_in_that_of_the_page() {
        let long = "Long. ".repeat(60);
        let text = format!("# A\n\nOne.\n\nTwo.\n\n{long}\n\nThree.\n\n# B\n\n```\nx\ny\n```\n\nEnd.");
        let page = markdown::read("https://a.test/".parse().unwrap(), &text);
        let ranker = Ranker::new(&page, Prompt::new(""));
        let packer = Packer { page: &page, ranker: &ranker, max_chars: 200 };
        for (offered, max_misfits, expected) in [
            (&["Two.", "One."][..], 1, "# A|One.|Two.|[… offset=15]"),
            (&["Three.", "One.", "One."], 1, "# A|One.|[… offset=9]|Three.|[… offset=385]"),
            (&["One.", &long, "End."], 1, "# A|One.|[… offset=9]"),
            (&["One.", &long, "End."], 2, "# A|One.|[… offset=9]|# B|End.|[End of the page]"),
            (&["y"], 1, "# B|```\ny\n```|[… offset=399]"),
            (&[&long, "One."], 9, ""),
        ] {
            let range_of = |part: &&str| text.find(part).map(|start| start..start + part.len());
            let ranges = Vec::from_iter(offered.iter().filter_map(range_of));
            assert_eq!(packer.pack(&ranges, max_misfits).text.replace(BLANK_LINE, "|"), expected);
        }
    }
}
