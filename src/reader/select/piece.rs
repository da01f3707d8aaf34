//! The part of a page that one call returns, with the lines that say how to go on.

use std::ops::Range;

use serde::Serialize;
use url::Url;

use super::absence;
use super::cuts::MIN_PASSAGE_CHARS;
use super::footer::{Footers, outline, with_commas};
use super::lead::LeadKind;
use super::matches::Finder;
use super::packing::BLANK_LINE;
use crate::error::{Failure, Kind};
use crate::reader::page::{CharOffset, MAX_TITLE_CHARS, Page};
use crate::text::{char_count, clip};

const MAX_URL_CHARS: usize = 2000;
const MAX_QUOTED_CHARS: usize = 60;
const MAX_OUTLINE_CHARS: usize = 500;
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
    /// The header, fence or mark to add where the text begins or ends inside a table, code or
    /// struck words.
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
        } else {
            piece.select(page, selection, budget);
        }
        // An issue's state is a note, and also a line of its opening.
        let is_shown = |note: &String| piece.text.lines().any(|line| line == note);
        piece.notes.retain(|note| !is_shown(note));
        Ok(piece)
    }

    /// Takes what the fragment and the query ask for.
    fn select(&mut self, page: &Page, selection: &Selection, mut budget: Budget) {
        let fragment = selection
            .fragment
            .as_deref()
            .filter(|fragment| !fragment.is_empty());
        let section = fragment.and_then(|fragment| page.find_fragment(fragment));
        if let Some(fragment) = fragment
            && section.is_none()
        {
            let fragment = clip(fragment, MAX_QUOTED_CHARS);
            self.note(
                &format!("No section is named \"#{fragment}\"."),
                &mut budget,
            );
        }
        match &selection.query {
            Some(query) => self.answer(page, query, section, budget),
            None => self.read(page, section.unwrap_or(0..page.content_end), budget),
        }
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

    /// A piece without text. Its header and the longest footer are taken from the budget.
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

    fn answer(
        &mut self,
        page: &Page,
        query: &str,
        section: Option<Range<usize>>,
        mut budget: Budget,
    ) {
        let finder = Finder::new(page, query, section, budget.left);
        let lead = finder.lead_kind();
        // Content that fits comes whole, even at the cost of the note.
        let reserved = if lead == LeadKind::Content {
            self.total_chars
        } else {
            0
        };
        if let Some(note) = miss_note(&finder, query, page)
            && (reserved == 0 || reserved + char_count(&note) < budget.left)
        {
            self.note(&note, &mut budget);
        }
        if finder.is_miss && lead != LeadKind::Content {
            let least = MIN_PASSAGE_CHARS.min(budget.left);
            budget.spend(budget.cap / 2 + 1);
            budget.left = budget.left.max(least);
        }
        // The footer of matches can be longer than the one that the budget has paid for.
        let paid = self.footers.max_len_of_stretch();
        let room = budget
            .left
            .saturating_sub(self.footers.max_len_of(lead).saturating_sub(paid));
        let matches = finder.pack(query, room);
        // A small cap may not hold even one passage with its headings.
        if matches.content.is_empty() && matches.rest.is_empty() {
            return self.read(page, matches.start..page.end_of_part(matches.start), budget);
        }

        self.offset = page.to_char_offset(matches.start);
        self.footer = self.footers.of_matches(matches.summary);
        let mut blocks = vec![matches.content, matches.rest];
        // "This is the end" is true only of the content.
        if lead == LeadKind::Content && !blocks[1].is_empty() {
            blocks.insert(1, std::mem::take(&mut self.footer));
        }
        blocks.retain(|block| !block.is_empty());
        self.text = blocks.join(BLANK_LINE);
        if lead == LeadKind::Opening
            && let Some(next) = matches.summary.cut_at
        {
            self.next_offset = Some(next);
            let left = room.saturating_sub(char_count(&self.text));
            self.footer += &outline(page, page.to_byte_offset(next), left);
        }
    }
}

/// Says which of the query's words the page lacks, or that nothing matches.
fn miss_note(finder: &Finder, query: &str, page: &Page) -> Option<String> {
    let absent = clip(&finder.absent.join("\", \""), 2 * MAX_QUOTED_CHARS);
    let query = clip(query, MAX_QUOTED_CHARS);
    let (words, mut note) = match finder.absent.len() {
        0 if finder.is_miss => (&query, format!("Nothing matches \"{query}\".")),
        0 => return None,
        1 => (
            &absent,
            format!("\"{absent}\" does not occur on this page."),
        ),
        _ => (&absent, format!("\"{absent}\" do not occur on this page.")),
    };
    if absence::is_in_another_script(words, page) {
        note += " Ask in the page's language.";
    }
    Some(note)
}

/// Names what a piece belongs to, such as its release, its file or its class.
fn ancestors_line(page: &Page, start: usize) -> Option<String> {
    let first_line = page.line_start(page.next_word(start)).max(start);
    let above = page
        .headings_above(first_line)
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
