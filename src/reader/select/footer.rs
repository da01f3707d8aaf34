//! A result's last lines: where it is in the page, what it leaves out, and how to go on.

use super::lead::LeadKind;
use super::matches::Summary;
use crate::reader::page::{CharOffset, ENTRY_LEVEL, Heading, Page};
use crate::text::{char_count, clip};

const MAX_HEADING_CHARS: usize = 50;
const OUTLINE_LABEL: &str = "\nLater sections: ";
const READ_ON: &str = "Read on at an offset above.";
const END: &str = "This is the end.";

/// Writes the footers of one page.
#[derive(Clone, Copy)]
pub struct Footers {
    pub content_chars: usize,
    pub rest_chars: usize,
}

impl Footers {
    /// The footer of a stretch of the content or of the rest.
    pub fn of_stretch(self, start: CharOffset, end: CharOffset) -> String {
        let is_content = start.0 < self.content_chars;
        let part_end = if is_content {
            CharOffset(self.content_chars)
        } else {
            self.page_end()
        };
        if end < part_end {
            let position = position(start, end, part_end);
            return format!("{position} For more, call again with offset={end}, or with a query.");
        }
        if !is_content {
            return END.into();
        }
        let mut sentences = Vec::new();
        if start > CharOffset::START {
            sentences.push(position(start, end, end));
        }
        if start > CharOffset::START || self.rest_chars > 0 {
            sentences.push(END.into());
        }
        if self.rest_chars > 0 {
            let size = with_commas(self.rest_chars);
            sentences.push(format!(
                "Rarely needed: {size} characters of menus and other text at offset={end}."
            ));
        }
        sentences.join(" ")
    }

    /// The footer of a query's result.
    pub fn of_matches(self, summary: Summary) -> String {
        let in_rest = summary
            .in_rest
            .map(|offset| format!(" Other text matches at offset={offset}."));
        let in_rest = in_rest.unwrap_or_default();
        let mut footer = String::from(match summary.lead {
            LeadKind::Content => {
                return self.of_stretch(CharOffset::START, CharOffset(self.content_chars))
                    + &in_rest;
            }
            LeadKind::None => "Best matches",
            LeadKind::Section => "That section",
            LeadKind::Releases => "Those releases",
            LeadKind::Entries => "Found by name",
            LeadKind::Opening => "The beginning",
        });
        if summary.cut_at.is_some() {
            footer += " (cut short)";
        }
        if summary.has_passages && summary.lead != LeadKind::None {
            footer += ", then the best matches";
        }
        let noun = if summary.is_ranked {
            "matching passage"
        } else {
            "mention"
        };
        let not_shown = match summary.left_out {
            0 => String::new(),
            1 => format!(" 1 more {noun} is not shown."),
            count => format!(" {} more {noun}s are not shown.", with_commas(count)),
        };
        let total = with_commas(self.content_chars);
        format!("{footer} in {total} characters.{not_shown} {READ_ON}{in_rest}")
    }

    /// The length of the longest footer of a stretch, without its outline, or of the whole content.
    pub fn max_len_of_stretch(self) -> usize {
        let before = |end: usize| CharOffset(end.saturating_sub(1));
        let last = before(self.page_end().0);
        let with_more = self.of_stretch(last, last).len();
        let at_end = self
            .of_stretch(before(self.content_chars), CharOffset(self.content_chars))
            .len();
        with_more
            .max(at_end)
            .max(self.max_len_of(LeadKind::Content))
    }

    pub fn max_len_of(self, lead: LeadKind) -> usize {
        let longest = Summary {
            lead,
            cut_at: (lead != LeadKind::None).then_some(self.page_end()),
            is_ranked: true,
            has_passages: true,
            left_out: self.page_end().0,
            in_rest: (self.rest_chars > 0).then_some(self.page_end()),
        };
        self.of_matches(longest).len()
    }

    pub fn page_end(self) -> CharOffset {
        CharOffset(self.content_chars + self.rest_chars)
    }
}

fn position(start: CharOffset, end: CharOffset, total: CharOffset) -> String {
    let [from, to, of] = [start, end, total].map(|offset| with_commas(offset.0));
    format!("Characters {from} to {to} of {of}.")
}

/// Lists the headings from `start` on, down to the deepest level at which all of them fit. The
/// names of entries would swamp them, and are listed only in code and data, which have no others.
pub fn outline(page: &Page, start: usize, max_chars: usize) -> String {
    if max_chars <= OUTLINE_LABEL.len() {
        return String::new();
    }
    let later = page.headings_from(start);
    let part_end = page.end_of_part(start);
    let headings = &later[..later.partition_point(|heading| heading.range.start < part_end)];
    let level_of = |heading: &Heading| {
        if page.is_outlined_by_indentation {
            1 + page.headings_above(heading.range.start).count()
        } else {
            heading.level
        }
    };
    let mut best = String::new();
    for deepest in 1..ENTRY_LEVEL {
        let mut titles: Vec<String> = Vec::new();
        for heading in headings
            .iter()
            .filter(|heading| level_of(heading) <= deepest)
            .take(max_chars)
        {
            let title = clip(&heading.title, MAX_HEADING_CHARS);
            if !titles.contains(&title) {
                titles.push(title);
            }
        }
        if titles.is_empty() {
            continue;
        }
        let line = format!("{OUTLINE_LABEL}{}", titles.join("; "));
        // One or two top headings say less than the first of the level below.
        if char_count(&line) > max_chars && char_count(&best) > max_chars / 8 {
            break;
        }
        best = line;
    }
    clip(&best, max_chars)
}

pub fn with_commas(number: usize) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", with_commas(thousands), number % 1000),
    }
}
