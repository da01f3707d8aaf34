//! Finds the sections of a page that match a query best, by BM25, and writes them in the page's order.

use std::{collections::HashSet, ops::Range};

use super::{
    page::{Heading, Page},
    terms,
};
use crate::text::{byte_offset, char_count, clip};

/// Small enough for several to fit in one result, and large enough for a paragraph with its example.
const MAX_SECTION_CHARS: usize = 1500;
const MAX_HEADING_CHARS: usize = 200;
/// How many more times a term counts in the section's own heading.
const HEADING_BONUS: f32 = 2.0;
/// A section that scores less than this share of the best would only fill the model's context.
const MIN_SCORE_SHARE: f32 = 0.3;
/// A link matches if its words hold this share of the query's weight.
const MIN_LINK_SHARE: f32 = 0.3;
// BM25's usual parameters, `k1` and `b`.
const SATURATION: f32 = 1.2;
const LENGTH_DISCOUNT: f32 = 0.75;
/// Stands for the text between two sections.
const GAP: &str = "\n\n[…]\n\n";

pub struct Matches {
    pub text: String,
    /// Where the first section begins.
    pub start: usize,
}

struct Section<'a> {
    range: Range<usize>,
    /// The headings that it stands under, the outermost first. The last may be inside it.
    headings: Vec<&'a Heading>,
}

/// A term of the query.
struct Term {
    text: String,
    /// High if few sections have it, and 0 if none does.
    weight: f32,
}

/// `None` if nothing matches.
pub fn best_matches(page: &Page, query: &str, max_chars: usize) -> Option<Matches> {
    let sections = split(page, MAX_SECTION_CHARS.min(max_chars * 2 / 3));
    let mut terms: Vec<_> = terms::of_query(query)
        .into_iter()
        .map(|text| Term { text, weight: 0.0 })
        .collect();
    let scores = score(page, &sections, &mut terms);
    let best_score = scores.iter().copied().fold(0.0, f32::max);
    let mut ranking: Vec<_> = (0..sections.len()).collect();
    ranking.retain(|&index| scores[index] > best_score * MIN_SCORE_SHARE);
    ranking.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));

    let mut chosen = Vec::new();
    let mut room = max_chars;
    for index in ranking {
        // Alone, a section takes at least as much room as it does beside its neighbours.
        let cost = char_count(&write(page, &[&sections[index]], &terms)) + GAP.len();
        if cost > room && !chosen.is_empty() {
            break;
        }
        room = room.saturating_sub(cost);
        chosen.push(&sections[index]);
    }
    chosen.sort_by_key(|section| section.range.start);
    Some(Matches {
        start: chosen.first()?.range.start,
        text: clip(&write(page, &chosen, &terms), max_chars),
    })
}

fn split(page: &Page, max_chars: usize) -> Vec<Section<'_>> {
    let mut sections = Vec::new();
    let mut headings: Vec<&Heading> = Vec::new();
    let mut start = 0;
    while start < page.text.len() {
        let own_heading = page
            .headings_from(start)
            .first()
            .filter(|heading| heading.range.start == start);
        if let Some(heading) = own_heading {
            headings.retain(|outer| outer.level < heading.level);
            headings.push(heading);
        }
        let end = section_end(page, start, own_heading, max_chars);
        sections.push(Section {
            range: start..end,
            headings: headings.clone(),
        });
        start = end;
    }
    sections
}

/// A heading keeps its subsections, such as a method's examples, if they all fit.
fn section_end(
    page: &Page,
    start: usize,
    own_heading: Option<&Heading>,
    max_chars: usize,
) -> usize {
    let limit = start + byte_offset(&page.text[start..], max_chars);
    let later = page.headings_from(start + 1);
    let within = &later[..later.partition_point(|heading| heading.range.start <= limit)];
    let level = own_heading.map_or(usize::MAX, |heading| heading.level);
    if let Some(sibling) = within.iter().find(|heading| heading.level <= level) {
        return sibling.range.start;
    }
    // Under a page's title, each subsection is a topic of its own.
    let takes_the_rest = limit == page.text.len() && level > 1;
    match within.first() {
        Some(subsection) if !takes_the_rest => subsection.range.start,
        _ => page.cut_point(start, max_chars),
    }
}

/// Gives each section's score, and sets each term's weight.
fn score(page: &Page, sections: &[Section], terms: &mut [Term]) -> Vec<f32> {
    let counts: Vec<_> = sections
        .iter()
        .map(|section| section.count_terms(page, terms))
        .collect();
    let total = sections.len() as f32;
    for (index, term) in terms.iter_mut().enumerate() {
        let having = counts.iter().filter(|counts| counts[index] > 0.0).count() as f32;
        if having > 0.0 {
            // `f32::ln` would load the system's maths library, which adds 0.3 MiB to an idle server.
            term.weight = libm::logf(1.0 + (total - having + 0.5) / (having + 0.5));
        }
    }
    let mean_length = page.text.len() as f32 / total;
    let score_of = |(section, counts): (&Section, &Vec<f32>)| {
        let relative_length = section.range.len() as f32 / mean_length;
        let damping = SATURATION * (1.0 - LENGTH_DISCOUNT + LENGTH_DISCOUNT * relative_length);
        terms
            .iter()
            .zip(counts)
            .map(|(term, count)| term.weight * count / (count + damping))
            .sum()
    };
    sections.iter().zip(&counts).map(score_of).collect()
}

impl Section<'_> {
    /// How often each term occurs in it and in the headings above it.
    fn count_terms(&self, page: &Page, terms: &[Term]) -> Vec<f32> {
        let mut counts = vec![0.0; terms.len()];
        let mut count_in = |text: &str, weight: f32| {
            terms::for_each(text, |found| {
                if let Some(index) = terms.iter().position(|term| term.text == found) {
                    counts[index] += weight;
                }
            });
        };
        count_in(&page.text[self.range.clone()], 1.0);
        for heading in self.headings_above() {
            count_in(heading_text(page, heading), 1.0);
        }
        if let Some(innermost) = self.headings.last() {
            count_in(heading_text(page, innermost), HEADING_BONUS);
        }
        counts
    }

    fn headings_above(&self) -> impl Iterator<Item = &Heading> {
        self.headings
            .iter()
            .copied()
            .filter(|heading| heading.range.start < self.range.start)
    }
}

fn heading_text<'a>(page: &'a Page, heading: &Heading) -> &'a str {
    let text = &page.text[heading.range.clone()];
    &text[..byte_offset(text, MAX_HEADING_CHARS)]
}

/// Writes each run of adjacent sections under those of its headings that are not yet written.
fn write(page: &Page, sections: &[&Section], terms: &[Term]) -> String {
    let mut stretches = Vec::new();
    let mut written_to = 0;
    for run in sections.chunk_by(|a, b| a.range.end == b.range.start) {
        let range = run[0].range.start..run[run.len() - 1].range.end;
        let mut stretch = String::new();
        for heading in run[0]
            .headings_above()
            .filter(|heading| heading.range.start >= written_to)
        {
            stretch += heading_text(page, heading);
            stretch += "\n\n";
        }
        stretch += &page.opening_at(range.start, MAX_HEADING_CHARS);
        stretch += with_matching_links(page, range.clone(), terms).trim_matches('\n');
        stretch += page.closing_at(range.end);
        stretches.push(stretch);
        written_to = range.end;
    }
    stretches.join(GAP)
}

fn with_matching_links(page: &Page, range: Range<usize>, terms: &[Term]) -> String {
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
        if is_match(words, terms)
            && shown.insert(&link.href)
            && let Some(url) = page.address_of(&link.href)
        {
            text += &page.text[copied..link.range.start];
            text += &format!("[{words}]({url})");
            copied = link.range.end;
        }
    }
    text + &page.text[copied..range.end]
}

fn is_match(words: &str, terms: &[Term]) -> bool {
    let mut found = HashSet::new();
    terms::for_each(words, |term| _ = found.insert(term.to_owned()));
    let matched: f32 = terms
        .iter()
        .filter(|term| found.contains(&term.text))
        .map(|term| term.weight)
        .sum();
    let total: f32 = terms.iter().map(|term| term.weight).sum();
    matched >= total * MIN_LINK_SHARE
}
