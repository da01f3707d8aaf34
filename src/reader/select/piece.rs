//! The part of a page that one call returns, with the lines that say how to go on.

use std::ops::Range;
use std::time::Duration;

use serde::Serialize;
use url::Url;

use super::passages;
use crate::error::{Failure, Kind};
use crate::reader::page::Page;
use crate::text::{byte_offset, char_count, clip, rough_duration};

const MAX_TITLE_CHARS: usize = 200;
const MAX_ADDRESS_CHARS: usize = 2000;
const MAX_QUOTED_CHARS: usize = 60;
const MAX_OUTLINE_CHARS: usize = 500;
const MAX_HEADING_CHARS: usize = 50;
const OUTLINE_LABEL: &str = "\nLater sections: ";
const BLANK_LINE: &str = "\n\n";

/// Which part of a page is wanted.
#[derive(Debug, Default)]
pub struct Selection {
    pub query: Option<String>,
    /// Names the place to start at.
    pub fragment: Option<String>,
    /// In characters. Above 0, it wins over the query and the fragment.
    pub offset: usize,
}

/// The serialised fields are promised: `fetch --json` prints them.
#[derive(Serialize)]
pub struct Piece {
    url: Url,
    title: String,
    text: String,
    /// In characters, like the next two.
    offset: usize,
    next_offset: Option<usize>,
    pub total_chars: usize,
    /// The title and the address.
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

/// The characters that are left of the cap.
struct Budget(usize);

impl Budget {
    fn spend(&mut self, chars: usize) {
        self.0 = self.0.saturating_sub(chars);
    }

    /// Clips one of the lines around the text, so that even a small cap leaves most to the text.
    fn take(&mut self, line: &str, max_chars: usize) -> String {
        let line = clip(line, max_chars.min(self.0 / 3));
        self.spend(char_count(&line));
        line
    }
}

impl Piece {
    /// `age` is that of a page from the cache.
    pub fn of(
        page: &Page,
        age: Option<Duration>,
        request: &Selection,
        max_chars: usize,
    ) -> Result<Self, Failure> {
        let total_chars = char_count(&page.text);
        if request.offset >= total_chars {
            let cause = format!("the page has only {} characters.", with_commas(total_chars));
            return Err(Failure::advise(
                Kind::BadQuery,
                cause,
                "Give a smaller offset, or none.",
            ));
        }
        let mut budget = Budget(max_chars);
        // No footer is longer than this one.
        let footer = position(total_chars, total_chars, total_chars + 1);
        budget.spend(footer.len().max(entries_footer(total_chars).len()) + 3 * BLANK_LINE.len());
        let mut piece = Self::empty(page, total_chars, &mut budget);

        if let Some(age) = age {
            let note = format!("\nThis copy was cached {} ago.", rough_duration(age));
            piece.header += &note;
            budget.spend(note.len());
        }

        // A redirect can name a place too.
        let fragment = request
            .fragment
            .as_deref()
            .or(page.url.fragment())
            .filter(|fragment| !fragment.is_empty());
        if request.offset > 0 {
            let start = byte_offset(&page.text, request.offset);
            piece.read(page, start..page.text.len(), budget);
        } else if let Some(query) = &request.query {
            piece.read_matches(page, query, budget);
        } else if let Some(fragment) = fragment {
            match page.find_fragment(fragment) {
                Some(section) => piece.read(page, section, budget),
                None => piece.read_beginning_instead(page, &format!("#{fragment}"), budget),
            }
        } else {
            piece.read(page, 0..page.text.len(), budget);
        }
        Ok(piece)
    }

    pub fn render(&self) -> String {
        let text = [&self.opening, self.text.trim_matches('\n'), &self.closing].concat();
        let blocks = [self.header.as_str(), &text, self.footer.trim_start()];
        let blocks: Vec<_> = blocks
            .into_iter()
            .filter(|block| !block.is_empty())
            .collect();
        blocks.join(BLANK_LINE)
    }

    fn empty(page: &Page, total_chars: usize, budget: &mut Budget) -> Self {
        let mut url = page.url.clone();
        url.set_fragment(None);
        let address = budget.take(url.as_str(), MAX_ADDRESS_CHARS);
        let title = budget.take(&page.title, MAX_TITLE_CHARS);
        Self {
            url,
            title: clip(&page.title, MAX_TITLE_CHARS),
            text: String::new(),
            offset: 0,
            next_offset: None,
            total_chars,
            header: format!("{title}\n{address}").trim_start().into(),
            opening: String::new(),
            closing: String::new(),
            footer: String::new(),
        }
    }

    /// Takes as much of `range` as fits.
    fn read(&mut self, page: &Page, range: Range<usize>, mut budget: Budget) {
        let start = range.start;
        self.opening = page.opening_at(start, budget.0 / 4);
        budget.spend(char_count(&self.opening) + "\n```".len());
        let is_whole = page.cut_point(range.clone(), budget.0) == range.end;
        let has_outline = !is_whole && !page.headings.is_empty();
        let outline_chars = if has_outline {
            MAX_OUTLINE_CHARS.min(budget.0 / 8)
        } else {
            0
        };
        budget.spend(outline_chars);
        let end = page.cut_point(range, budget.0);

        self.text = page.text[start..end].into();
        self.closing = page.closing_at(end).into();
        self.offset = char_count(&page.text[..start]);
        let end_offset = self.offset + char_count(&self.text);
        self.next_offset = (end_offset < self.total_chars).then_some(end_offset);
        if self.offset > 0 || self.next_offset.is_some() {
            self.footer = position(self.offset, end_offset, self.total_chars);
            self.footer += &outline(page, end, outline_chars);
        }
    }

    fn read_matches(&mut self, page: &Page, query: &str, budget: Budget) {
        let Some(matches) = passages::find(page, query, budget.0) else {
            return self.read_beginning_instead(page, query, budget);
        };
        self.text = matches.text;
        self.offset = char_count(&page.text[..matches.start]);
        let total = with_commas(self.total_chars);
        self.footer = if matches.are_entries {
            entries_footer(self.total_chars)
        } else {
            format!(
                "Best matches in {total} characters. To read on, call again with an offset above."
            )
        };
    }

    fn read_beginning_instead(&mut self, page: &Page, sought: &str, mut budget: Budget) {
        let sought = clip(sought, MAX_QUOTED_CHARS);
        let note = format!("\nNothing matches \"{sought}\", so this is the beginning.");
        self.header += &budget.take(&note, usize::MAX);
        self.read(page, 0..page.text.len(), budget);
    }
}

/// Only a piece that has a next one says `offset=`, so that a small model cannot loop.
fn position(start: usize, end: usize, total: usize) -> String {
    let [from, to, of] = [start, end, total].map(with_commas);
    if end == total {
        return format!("Characters {from} to {to} of {of}. This is the end.");
    }
    format!(
        "Characters {from} to {to} of {of}. For more, call again with offset={end}, or with a query."
    )
}

fn entries_footer(total_chars: usize) -> String {
    let total = with_commas(total_chars);
    format!(
        "Found by name in {total} characters. Read on at its offset, or add words to find more."
    )
}

/// Lists the headings from `start` on, down to the deepest level at which all of them fit. The names
/// of entries would swamp them.
fn outline(page: &Page, start: usize, max_chars: usize) -> String {
    let headings = page.headings_from(start);
    let mut best = String::new();
    for deepest in 1..=6 {
        let mut titles: Vec<String> = Vec::new();
        for heading in headings
            .iter()
            .filter(|heading| heading.level <= deepest)
            .take(max_chars)
        {
            let title = clip(&page.words_of(heading), MAX_HEADING_CHARS);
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
    if max_chars > OUTLINE_LABEL.len() {
        clip(&best, max_chars)
    } else {
        String::new()
    }
}

fn with_commas(number: usize) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", with_commas(thousands), number % 1000),
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{seeded, soup_of};

    fn any_page() -> impl Strategy<Value = Page> {
        #[rustfmt::skip]
        const TOKENS: &[&str] = &[
            "\n# Tide\n", "\n### 潮汐\n", "\n```\n", "\n\n", "\n", " ", ". ", "。", "tide", "潮汐", "🌊",
            "    ", "a_long_unbroken_identifier_that_goes_on",
        ];
        vec(soup_of(TOKENS), 1..12).prop_map(|texts| {
            Page::from_markdown(
                "https://a.test/".parse().unwrap(),
                &format!("A{}", texts.concat()),
            )
        })
    }

    fn piece(page: &Page, query: &str, offset: usize, cap: usize) -> Piece {
        Piece::of(
            page,
            Some(Duration::from_secs(100)).filter(|_| cap.is_multiple_of(2)),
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
        let text = [short.as_str(), &long, &short, &short, &short].join("\n\n");
        let page = Page::from_markdown("https://a.test/".parse().unwrap(), &text);
        let found = piece(&page, "zebra", 0, 8000).text;
        assert!(found.starts_with(&long), "{found}");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn pieces_fit_the_cap_and_rejoin(page in any_page(), cap in 200..900usize) {
            let mut rejoined = String::new();
            let mut next_offset = Some(0);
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
            let piece = piece(&page, &query, 0, cap);
            prop_assert!(char_count(&piece.render()) <= cap);
            prop_assert!(!piece.text.is_empty());
            let says_how_to_go_on = ["offset=", "[End of the page]", "Nothing matches"];
            let is_whole = piece.text == page.text;
            prop_assert!(is_whole || says_how_to_go_on.iter().any(|words| piece.render().contains(words)));
        }
    }
}
