//! The part of a page that one call returns, with the lines that say how to go on.

use std::ops::Range;

use serde::Serialize;
use url::Url;

use super::absence;
use super::cuts::MIN_PASSAGE_CHARS;
use super::footer::{Footers, outline, with_commas};
use super::packing::BLANK_LINE;
use super::passages::{Finder, Matches, Scope};
use super::prompt::{self, Prompt};
use crate::error::{Failure, Kind};
use crate::reader::page::{CharOffset, MAX_TITLE_CHARS, Page};
use crate::reader::releases;
use crate::text::{char_count, clip};

const MAX_URL_CHARS: usize = 2000;
const MAX_QUOTED_CHARS: usize = 60;
const MAX_OUTLINE_CHARS: usize = 500;
/// The cap on a result whose query is only about names that the page lacks.
const MAX_CHARS_IF_ABSENT: usize = 1500;
/// How much of the text comes with the outline, when nothing matches.
const MAX_OPENING_CHARS: usize = 800;
/// How many of the headings above a piece are named, and how much of each.
const MAX_ANCESTORS: usize = 5;
const MAX_ANCESTOR_CHARS: usize = 100;

/// Which part of a page is wanted.
#[derive(Debug, Default, Hash)]
pub struct Selection {
    pub query: Option<String>,
    /// The URL's fragment, which names the place to start at.
    pub fragment: Option<String>,
    /// An offset after the start wins over the query and the fragment.
    pub offset: CharOffset,
}

/// The serialised fields are promised: `fetch --json` prints them.
#[derive(Serialize)]
pub struct Piece {
    url: Url,
    title: String,
    text: String,
    offset: CharOffset,
    /// `None` at the end of the content, and at the end of the rest.
    next_offset: Option<CharOffset>,
    /// `None` if the page is all content.
    rest_offset: Option<CharOffset>,
    /// The length of the content.
    pub total_chars: usize,
    /// The lines under the URL, which say what this piece is and what it lacks.
    notes: Vec<String>,
    #[serde(skip)]
    footers: Footers,
    /// The title and the URL.
    #[serde(skip)]
    header: String,
    /// What stands around the text where it begins or ends inside a table, code or struck words.
    #[serde(skip)]
    opening: String,
    #[serde(skip)]
    closing: String,
    /// Where this piece is in the page, and how to go on.
    #[serde(skip)]
    footer: String,
}

/// The cap on a result, and the characters that are left of it.
#[derive(Clone, Copy)]
struct Budget {
    cap: usize,
    left: usize,
}

impl Budget {
    fn spend(&mut self, chars: usize) {
        self.left = self.left.saturating_sub(chars);
    }

    /// Clips one of the lines around the text, so that even a small cap leaves most to the text.
    fn take(&mut self, line: &str, max_chars: usize) -> String {
        let line = clip(line, max_chars.min(self.left / 3));
        self.spend(char_count(&line));
        line
    }
}

impl Piece {
    /// `notes` are about the call, and follow those of the page.
    pub fn of(
        page: &Page,
        notes: &[String],
        selection: &Selection,
        max_chars: usize,
    ) -> Result<Self, Failure> {
        let mut budget = Budget {
            cap: max_chars,
            left: max_chars,
        };
        let mut piece = Self::empty(page, &mut budget);
        let page_end = piece.footers.page_end();
        if selection.offset >= page_end {
            let cause = format!("the page has only {} characters.", with_commas(page_end.0));
            return Err(Failure::advise(
                Kind::BadQuery,
                cause,
                "Give a smaller offset, or none.",
            ));
        }
        for note in page.notes.iter().chain(notes) {
            piece.note(note, &mut budget);
        }

        if selection.offset > CharOffset::START {
            let start = page.to_byte_offset(selection.offset);
            piece.read(page, start..page.end_of_part(start), budget);
            return Ok(piece);
        }
        let fragment = selection
            .fragment
            .as_deref()
            .filter(|fragment| !fragment.is_empty());
        let section = fragment.and_then(|fragment| page.find_fragment(fragment));
        let prompt = selection.query.as_deref().map(Prompt::new);
        let prompt = prompt.filter(|prompt| !prompt.asks_for_beginning(page));
        if let Some(fragment) = fragment
            && section.is_none()
        {
            let fragment = format!("#{}", clip(fragment, MAX_QUOTED_CHARS));
            let note = match prompt {
                Some(_) => format!("No section is named \"{fragment}\"."),
                None => no_match_note(&fragment),
            };
            piece.note(&note, &mut budget);
        }
        match (prompt, section) {
            (Some(prompt), Some(section)) => piece.answer_after(page, section, &prompt, budget),
            (Some(prompt), None) => piece.answer(page, &prompt, budget),
            (None, section) => piece.read(page, section.unwrap_or(0..page.content_end), budget),
        }
        Ok(piece)
    }

    pub fn render(&self) -> String {
        let header = [std::slice::from_ref(&self.header), &self.notes]
            .concat()
            .join("\n");
        let text = [&self.opening, self.text.trim_matches('\n'), &self.closing].concat();
        let mut blocks = vec![header.as_str(), &text, self.footer.trim_start()];
        blocks.retain(|block| !block.is_empty());
        blocks.join(BLANK_LINE)
    }

    /// A piece without text. It pays for the header, and for the longest footer of a stretch.
    fn empty(page: &Page, budget: &mut Budget) -> Self {
        let mut url = page.url.clone();
        url.set_fragment(None);
        let total_chars = char_count(page.content());
        let rest_chars = char_count(&page.text[page.content_end..]);
        let mut piece = Self {
            url,
            title: clip(&page.title, MAX_TITLE_CHARS),
            text: String::new(),
            offset: CharOffset::START,
            next_offset: None,
            rest_offset: (rest_chars > 0).then_some(CharOffset(total_chars)),
            total_chars,
            notes: Vec::new(),
            footers: Footers {
                content_chars: total_chars,
                rest_chars,
            },
            header: String::new(),
            opening: String::new(),
            closing: String::new(),
            footer: String::new(),
        };
        budget.spend(piece.footers.max_len_of_stretch() + 3 * BLANK_LINE.len());
        let url = budget.take(piece.url.as_str(), MAX_URL_CHARS);
        let title = budget.take(&page.title, MAX_TITLE_CHARS);
        piece.header = format!("{title}\n{url}").trim_start().into();
        piece
    }

    fn note(&mut self, line: &str, budget: &mut Budget) {
        budget.spend("\n".len());
        self.notes.push(budget.take(line, usize::MAX));
    }

    /// Adds a note, unless it is empty or would leave less than the `reserved` characters.
    fn note_beside(&mut self, reserved: usize, line: &str, budget: &mut Budget) {
        if !line.is_empty() && (reserved == 0 || reserved + char_count(line) < budget.left) {
            self.note(line, budget);
        }
    }

    /// Takes as much of `range` as fits.
    fn read(&mut self, page: &Page, range: Range<usize>, mut budget: Budget) {
        let start = range.start;
        let is_content = start < page.content_end;
        if !is_content {
            self.note(
                "This text is outside the page's content, or hidden.",
                &mut budget,
            );
        }
        if let Some(ancestors) = ancestors_line(page, start) {
            self.note(&ancestors, &mut budget);
        }
        self.opening = page.opening_at(start, budget.left / 4);
        budget.spend(char_count(&self.opening));
        let is_whole = page.cut_point(range.clone(), budget.left) == range.end;
        let has_outline =
            !is_whole && !page.headings.is_empty() && !page.is_outlined_by_indentation;
        let outline_chars = if has_outline {
            MAX_OUTLINE_CHARS.min(budget.left / 8)
        } else {
            0
        };
        budget.spend(outline_chars);
        let mut end = page.cut_point(range.clone(), budget.left);
        // What closes the stretch is known only once it has been cut.
        let mut room = budget.left;
        while room > 1
            && char_count(&page.text[start..end]) + page.closing_at(end).len() > budget.left
        {
            room = room.saturating_sub(page.closing_at(end).len().max(1));
            end = page.cut_point(range.clone(), room);
        }

        self.text = page.text[start..end].into();
        self.closing = clip(&page.closing_at(end), budget.left);
        self.offset = page.to_char_offset(start);
        let end_offset = page.to_char_offset(end);
        let part_end = page.to_char_offset(page.end_of_part(start));
        self.next_offset = (end_offset < part_end).then_some(end_offset);
        self.footer = self.footers.of_stretch(self.offset, end_offset);
        if self.next_offset.is_some() {
            self.footer += &outline(page, end, outline_chars);
        }
    }

    fn answer(&mut self, page: &Page, prompt: &Prompt, mut budget: Budget) {
        let fits = self.total_chars <= budget.left;
        let absent = absence::absent_words(prompt, page);
        // Content that fits comes whole, even at the cost of a note.
        let reserved = if fits { self.total_chars } else { 0 };
        let earlier_notes = self.notes.len();
        let unspent = budget;
        self.note_beside(reserved, &absence_note(&absent, page), &mut budget);
        let is_range = !releases::between(&page.headings, &prompt.text).is_empty();
        if !fits && !is_range && prompt.is_only_about(&absent) {
            budget.left = budget.left.min(MAX_CHARS_IF_ABSENT);
        }
        let matches = if fits {
            Finder::new(page, prompt, budget.left).whole_content()
        } else {
            let mut finder = Finder::new(
                page,
                prompt,
                self.room_for_matches(Scope::Entries { is_whole: false }, budget),
            );
            let named = finder.release_range().or_else(|| finder.named_entries());
            named.or_else(|| finder.best_passages())
        };
        let Some(matches) = matches else {
            self.notes.truncate(earlier_notes);
            budget = unspent;
            let note = no_match_note(&prompt.text) + language_advice(&prompt.text, page);
            self.note_beside(reserved, &note, &mut budget);
            if fits {
                return self.read_with_urls(page, budget);
            }
            return self.preview(page, budget);
        };
        // A small cap may not hold even one passage with its headings.
        if matches.content.is_empty() && matches.rest.is_empty() {
            return self.read(page, matches.start..page.end_of_part(matches.start), budget);
        }
        self.show(page, matches);
    }

    /// Gives content that fits, with as many of its links' URLs as there is room for.
    fn read_with_urls(&mut self, page: &Page, budget: Budget) {
        self.read(page, 0..page.content_end, budget);
        let room = budget.left.saturating_sub(self.total_chars);
        self.text = page.with_urls(0..page.content_end, room, |_| true);
    }

    /// Gives a short opening and the outline, in less than half of the cap.
    fn preview(&mut self, page: &Page, budget: Budget) {
        let room = budget.left.saturating_sub(budget.cap.div_ceil(2) + 1);
        let opening = (room / 3)
            .clamp(MIN_PASSAGE_CHARS, MAX_OPENING_CHARS)
            .min(budget.left);
        self.read(
            page,
            0..page.content_end,
            Budget {
                left: opening,
                ..budget
            },
        );
        if let Some(next) = self.next_offset {
            let outline = outline(
                page,
                page.to_byte_offset(next),
                room.saturating_sub(opening),
            );
            self.footer = self.footers.of_stretch(self.offset, next) + &outline;
        }
    }

    /// Gives the section that the fragment names, and then the matches.
    fn answer_after(
        &mut self,
        page: &Page,
        section: Range<usize>,
        prompt: &Prompt,
        mut budget: Budget,
    ) {
        let absent = absence::absent_words(prompt, page);
        self.note_beside(0, &absence_note(&absent, page), &mut budget);
        let mut finder = Finder::new(
            page,
            prompt,
            self.room_for_matches(Scope::Section { is_whole: false }, budget),
        );
        match finder.section_and_passages(section.clone()) {
            Some(matches) => self.show(page, matches),
            None => self.read(page, section, budget),
        }
    }

    /// The footer of matches can be longer than the one that the budget has paid for.
    fn room_for_matches(&self, longest: Scope, budget: Budget) -> usize {
        let paid = self.footers.max_len_of_stretch();
        budget
            .left
            .saturating_sub(self.footers.max_len_of(longest).saturating_sub(paid))
    }

    fn show(&mut self, page: &Page, matches: Matches) {
        self.offset = page.to_char_offset(matches.start);
        self.footer = self.footers.of_matches(matches.scope, matches.left_out);
        let mut blocks = vec![matches.content];
        // "This is the end" is true only of the content.
        if matches!(matches.scope, Scope::Whole) && !matches.rest.is_empty() {
            blocks.push(std::mem::take(&mut self.footer));
        }
        blocks.push(matches.rest);
        blocks.retain(|block| !block.is_empty());
        self.text = blocks.join(BLANK_LINE);
    }
}

fn no_match_note(sought: &str) -> String {
    let sought = clip(sought, MAX_QUOTED_CHARS);
    format!("Nothing matches \"{sought}\", so this is the beginning.")
}

/// It is empty if no word is absent.
fn absence_note(absent: &[String], page: &Page) -> String {
    let verb = match absent {
        [] => return String::new(),
        [_] => "does",
        _ => "do",
    };
    let words = clip(&absent.join("\", \""), 2 * MAX_QUOTED_CHARS);
    let advice = language_advice(&words, page);
    format!("\"{words}\" {verb} not occur on this page.{advice}")
}

/// It is empty unless the words are in another script than the page.
fn language_advice(words: &str, page: &Page) -> &'static str {
    if prompt::is_in_another_script(words, page) {
        " Ask in the page's language."
    } else {
        ""
    }
}

/// Names what a piece belongs to, such as its release, its file or its class.
fn ancestors_line(page: &Page, start: usize) -> Option<String> {
    let first_word = page.text.len() - page.text[start..].trim_start_matches('\n').len();
    let above = page
        .headings_above(first_word)
        .map(|heading| &page.headings[heading]);
    let mut titles: Vec<_> = above
        .filter(|heading| heading.level > 1 || !page.title.contains(&heading.title))
        .take(MAX_ANCESTORS)
        .map(|heading| clip(&heading.title, MAX_ANCESTOR_CHARS))
        .collect();
    titles.reverse();
    (!titles.is_empty()).then(|| format!("Under: {}", titles.join(" > ")))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::reader::text::markdown;
    use crate::testing::{seeded, soup_of};

    fn any_page() -> impl Strategy<Value = Page> {
        #[rustfmt::skip]
        const TOKENS: &[&str] = &[
            "\n# Tide\n", "\n### 潮汐\n", "\n```\n", "\n\n", "\n", " ", ". ", "。", "tide", "潮汐", "🌊",
            "    ", "a_long_unbroken_identifier_that_goes_on",
        ];
        vec(soup_of(TOKENS), 1..12).prop_map(|texts| {
            markdown::read(
                "https://a.test/".parse().unwrap(),
                &format!("A{}", texts.concat()),
            )
        })
    }

    fn piece(page: &Page, query: &str, offset: CharOffset, cap: usize) -> Piece {
        Piece::of(
            page,
            &vec!["This copy was cached 100 seconds ago.".into(); cap % 2],
            &Selection {
                query: (!query.trim().is_empty()).then(|| query.into()),
                fragment: None,
                offset,
            },
            cap,
        )
        .unwrap()
    }

    #[test]
    fn a_paragraph_that_fits_a_passage_is_not_cut() {
        let short = "The moon pulls. ".repeat(20);
        let long = format!("Zebras drink. {}Then they leave.", "They wait. ".repeat(70));
        let text = [short.as_str(), &long, &short.repeat(40)].join("\n\n");
        let page = markdown::read("https://a.test/".parse().unwrap(), &text);
        let found = piece(&page, "zebra", CharOffset::START, 8000).text;
        assert!(found.contains(&long), "{found}");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn pieces_fit_the_cap_and_rejoin(page in any_page(), cap in 200..900usize) {
            let mut rejoined = String::new();
            let mut next_offset = Some(CharOffset::START);
            while let Some(offset) = next_offset {
                let piece = piece(&page, "", offset, cap);
                prop_assert!(char_count(&piece.render()) <= cap);
                prop_assert!(!piece.text.is_empty());
                prop_assert_eq!(piece.footer.contains("offset="), piece.next_offset.is_some());
                rejoined += &piece.text;
                next_offset = piece.next_offset;
            }
            prop_assert_eq!(rejoined, page.text);
        }

        #[test]
        fn any_query_gives_text_within_the_cap(page in any_page(), query in "tide|潮汐|zebra|\\PC{0,20}", cap in 200..900usize) {
            let piece = piece(&page, &query, CharOffset::START, cap);
            prop_assert!(char_count(&piece.render()) <= cap);
            prop_assert!(!piece.text.is_empty());
            let says_how_to_go_on = ["offset=", "[End of the page]", "This is the end.", "Nothing matches", "does not occur"];
            let is_whole = piece.text == page.text;
            prop_assert!(is_whole || says_how_to_go_on.iter().any(|words| piece.render().contains(words)));
        }
    }
}
