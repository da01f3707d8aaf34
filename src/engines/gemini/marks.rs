//! Inserts citation marks into Markdown, where they corrupt neither code nor an address.

use std::{collections::BTreeMap, ops::Range};

use pulldown_cmark::{Event, Parser, Tag};

/// How far around a mark an address is looked for. It keeps the work linear.
const MAX_ADDRESS_BYTES: usize = 2000;

pub struct Citation {
    /// The byte offset at which the claim ends.
    pub claim_end: usize,
    pub number: usize,
}

/// Where marks can stand, and the white space that keeps them apart from their neighbours.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    offset: usize,
    before: &'static str,
    after: &'static str,
}

pub fn insert(text: &str, citations: Vec<Citation>) -> String {
    let code = code_ranges(text);
    let mut numbers_by_place = BTreeMap::<Place, Vec<usize>>::new();
    for citation in citations {
        let place = place_after(text, &code, citation.claim_end);
        let numbers = numbers_by_place.entry(place).or_default();
        if !numbers.contains(&citation.number) {
            numbers.push(citation.number);
        }
    }

    let mut marked = String::new();
    let mut copied = 0;
    for (place, numbers) in numbers_by_place {
        marked += &text[copied..place.offset];
        marked += place.before;
        marked.extend(numbers.iter().map(|number| format!("[{number}]")));
        marked += place.after;
        copied = place.offset;
    }
    marked + &text[copied..]
}

/// The code spans and code blocks, in order.
fn code_ranges(text: &str) -> Vec<Range<usize>> {
    Parser::new(text)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))))
        .map(|(_, range)| range)
        .collect()
}

fn place_after(text: &str, code: &[Range<usize>], claim_end: usize) -> Place {
    let next_code = code.get(code.partition_point(|range| range.end < claim_end));
    if let Some(range) = next_code.filter(|range| range.start < claim_end) {
        let code = text[range.clone()].trim_end();
        let is_block = code.contains('\n') || !code.ends_with('`');
        return Place {
            offset: range.start + code.len(),
            // Anything after a closing fence would keep the block open.
            before: if is_block { "\n" } else { "" },
            after: "",
        };
    }

    let earliest = text.ceil_char_boundary(claim_end.saturating_sub(MAX_ADDRESS_BYTES));
    let word_before = text[earliest..claim_end].rsplit(char::is_whitespace).next();
    let following = text[claim_end..].bytes().take(MAX_ADDRESS_BYTES);
    let word_end = claim_end + following.take_while(u8::is_ascii_graphic).count();
    let word_after = &text[claim_end..word_end];
    if word_before.is_some_and(may_hold_address) {
        return Place {
            offset: word_end,
            before: " ",
            after: "",
        };
    }
    let after = if may_hold_address(word_after) {
        " "
    } else {
        ""
    };
    Place {
        offset: claim_end,
        before: "",
        after,
    }
}

/// A wrong yes costs only a space, so anything like `a/b` or `a.bc` counts.
fn may_hold_address(word: &str) -> bool {
    let is_domain_ending = |bytes: &[u8]| {
        bytes[0].is_ascii_alphanumeric()
            && bytes[1] == b'.'
            && bytes[2..].iter().all(u8::is_ascii_lowercase)
    };
    word.contains('/') || word.as_bytes().windows(4).any(is_domain_ending)
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;
    use crate::testing::{seeded, token_soup};

    /// `^` shows where the claim ends.
    #[test]
    fn places() {
        for (text, expected) in [
            ("Use argv[2].^ Next", "Use argv[2].[1] Next"),
            ("It is 4.0.6.^", "It is 4.0.6.[1]"),
            ("At https://a.test/x^ now", "At https://a.test/x [1] now"),
            ("At https://a.test/x.^", "At https://a.test/x. [1]"),
            (
                "See [it](https://a.te^st/x)，好",
                "See [it](https://a.test/x) [1]，好",
            ),
            ("On a.test^", "On a.test [1]"),
            ("见此。^https://a.test/", "见此。[1] https://a.test/"),
            ("Run `x^ = 1` now", "Run `x = 1`[1] now"),
            ("```\nx = a^\n```\nNext", "```\nx = a\n```\n[1]\nNext"),
        ] {
            let citation = Citation {
                claim_end: text.find('^').unwrap(),
                number: 1,
            };
            assert_eq!(
                insert(&text.replace('^', ""), vec![citation]),
                expected,
                "{text}"
            );
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn nothing_but_marks_and_white_space_is_added(text in token_soup(), ends in vec(0..200usize, 0..6)) {
            let cite = |end: usize| Citation { claim_end: text.floor_char_boundary(end), number: 77777 };
            let marked = insert(&text, ends.into_iter().map(cite).collect());
            let unmarked = marked.replace("[77777]", "");
            prop_assert_eq!(unmarked.replace([' ', '\n'], ""), text.replace([' ', '\n'], ""));
        }
    }
}
