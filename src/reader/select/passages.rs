//! Answers a query with the parts of a page that match it.
//!
//! A query that is the name of an entry gets that entry. For any other, the page is split into
//! *passages*, which are ranked by BM25 and by their headings. The best that fit are written in the
//! page's order, each run of them under its headings and with the offset at which it ends.

use std::collections::HashSet;
use std::ops::Range;

use super::{names, terms};
use crate::reader::page::Page;
use crate::text::{char_count, clip};

/// Large enough for a paragraph with its example.
const MAX_PASSAGE_CHARS: usize = 1000;
const MIN_PASSAGE_CHARS: usize = 60;
const MAX_HEADING_CHARS: usize = 200;
/// How many of the headings above a passage count for it, and are written.
const MAX_HEADING_DEPTH: usize = 6;
/// A passage that scores less than this share of the best would only fill the model's context.
const MIN_SCORE_SHARE: f32 = 0.3;
/// What a section's first passage gains of the whole section's score.
const SECTION_SHARE: f32 = 0.5;
/// After this many passages have not fitted, the result counts as full.
const MAX_MISFITS: usize = 20;
/// A link matches if its words hold this share of the query's weight.
const MIN_LINK_SHARE: f32 = 0.3;
// BM25's usual parameters, `k1` and `b`.
const SATURATION: f32 = 1.2;
const LENGTH_DISCOUNT: f32 = 0.75;

pub struct Matches {
    pub text: String,
    /// Where the first passage begins.
    pub start: usize,
    /// Whether these are the entries that the query names.
    pub are_entries: bool,
}

#[derive(Clone)]
struct Passage {
    range: Range<usize>,
    /// The index of the innermost heading that it stands under, or begins with.
    heading: Option<usize>,
}

/// How often a text has each of the query's terms. It is empty if it has none.
#[derive(Clone, Default)]
struct Counts(Vec<f32>);

struct Finder<'a> {
    page: &'a Page,
    terms: Vec<String>,
    /// For each term, high if few passages have it.
    weights: Vec<f32>,
    max_chars: usize,
}

/// `None` if nothing matches.
pub fn find(page: &Page, query: &str, max_chars: usize) -> Option<Matches> {
    let terms = terms::of_query(query);
    let mut finder = Finder {
        page,
        weights: vec![1.0; terms.len()],
        terms,
        max_chars,
    };
    let entries = names::entries_named(page, query);
    let ranking = if entries.is_empty() {
        finder.rank()
    } else {
        finder.passages_of_entries(&entries)
    };
    let chosen = finder.pack(ranking, !entries.is_empty());
    Some(Matches {
        start: chosen.first()?.range.start,
        text: clip(&finder.write(&chosen), max_chars),
        are_entries: !entries.is_empty(),
    })
}

impl Counts {
    fn add(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0.0);
        for (count, more) in self.0.iter_mut().zip(&other.0) {
            *count += more;
        }
    }
}

impl Finder<'_> {
    /// No passage reaches across a heading, or across the end of an entry.
    fn split(&self, range: Range<usize>) -> Vec<Passage> {
        let page = self.page;
        // At least three must fit in one result.
        let max_chars = (self.max_chars * 2 / 7).clamp(MIN_PASSAGE_CHARS, MAX_PASSAGE_CHARS);
        let mut passages = Vec::new();
        let mut start = range.start;
        while start < range.end {
            // A heading alone says nothing, so it goes with what follows.
            let body = page.skip_headings(start).min(range.end);
            let heading = page.section_at(body.min(range.end - 1));
            let next_heading = page.headings_from(body + 1).first();
            let ends = [
                heading.map(|heading| page.headings[heading].section_end),
                next_heading.map(|next| next.range.start),
            ];
            let limit = ends.into_iter().flatten().fold(range.end, usize::min);
            let mut end = page.cut_point(body..limit.max(body), max_chars);
            // A paragraph that must be cut begins a passage, where it may fit whole.
            if !page.ends_line(end)
                && let Some(gap) = page.text[body..end].rfind("\n\n")
                && gap >= MIN_PASSAGE_CHARS
            {
                end = body + gap + "\n\n".len();
            }
            if !page.text[start..end].trim_start().is_empty() {
                let range = start..end;
                passages.push(Passage { range, heading });
            }
            start = end;
        }
        passages
    }

    /// The beginning of each entry comes before the rest of any.
    fn passages_of_entries(&self, entries: &[usize]) -> Vec<Passage> {
        let mut numbered = Vec::new();
        for heading in entries.iter().map(|&entry| &self.page.headings[entry]) {
            let passages = self.split(heading.range.start..heading.section_end);
            numbered.extend(passages.into_iter().enumerate());
        }
        numbered.sort_by_key(|(number, _)| *number);
        numbered.into_iter().map(|(_, passage)| passage).collect()
    }

    /// The passages that match, the best first. It also sets the weights.
    fn rank(&mut self) -> Vec<Passage> {
        let page = self.page;
        let passages = self.split(0..page.text.len());
        let in_headings: Vec<_> = (0..page.headings.len())
            .map(|heading| self.count(page.heading_text(heading)))
            .collect();
        let in_text: Vec<_> = passages
            .iter()
            .map(|passage| self.count(&page.text[passage.range.clone()]))
            .collect();
        let mut counts = in_text.clone();
        for (passage, counts) in passages.iter().zip(&mut counts) {
            for heading in self.headings_above(passage) {
                counts.add(&in_headings[heading]);
            }
        }
        self.set_weights(&counts);

        let mean_length = page.text.len() as f32 / passages.len() as f32;
        let mut scores = Vec::new();
        for (passage, counts) in passages.iter().zip(&counts) {
            scores.push(self.bm25(counts, passage.range.len() as f32 / mean_length));
        }
        let sections: Vec<_> = passages.chunk_by(|a, b| a.heading == b.heading).collect();
        let mean_length = page.text.len() as f32 / sections.len() as f32;
        let mut first = 0;
        for section in sections {
            let start = section[0].range.start;
            let own_heading = section[0]
                .heading
                .filter(|&own| page.headings[own].range.start >= start);
            if let Some(heading) = own_heading {
                let mut whole = counts[first].clone();
                in_text[first + 1..first + section.len()]
                    .iter()
                    .for_each(|more| whole.add(more));
                let length = section[section.len() - 1].range.end - start;
                scores[first] += SECTION_SHARE * self.bm25(&whole, length as f32 / mean_length);
                scores[first] += self.heading_score(heading, &in_headings[heading]);
            }
            first += section.len();
        }

        let best = scores.iter().copied().fold(0.0, f32::max);
        let mut ranking: Vec<_> = (0..passages.len()).collect();
        ranking.retain(|&index| scores[index] > best * MIN_SCORE_SHARE);
        ranking.sort_unstable_by(|&a, &b| scores[b].total_cmp(&scores[a]).then(a.cmp(&b)));
        // Any room that is left goes to finishing the paragraphs that were cut.
        let is_cut = |&index: &usize| !page.ends_line(passages[index].range.end);
        let sequels: Vec<_> = ranking
            .iter()
            .copied()
            .filter(is_cut)
            .map(|index| index + 1)
            .collect();
        let indexes = ranking.into_iter().chain(sequels);
        indexes
            .filter_map(|index| passages.get(index).cloned())
            .collect()
    }

    fn count(&self, text: &str) -> Counts {
        let mut counts = Vec::new();
        terms::for_each_word(text, &mut |word| {
            let mut wanted = self.terms.iter();
            if let Some(index) = wanted.position(|term| terms::is_form_of(word, term)) {
                counts.resize(self.terms.len(), 0.0);
                counts[index] += 1.0;
            }
        });
        Counts(counts)
    }

    fn set_weights(&mut self, passages: &[Counts]) {
        let total = passages.len() as f32;
        for (index, weight) in self.weights.iter_mut().enumerate() {
            let has_term = |counts: &&Counts| counts.0.get(index).is_some_and(|count| *count > 0.0);
            let having = passages.iter().filter(has_term).count() as f32;
            *weight = if having > 0.0 {
                (1.0 + (total - having + 0.5) / (having + 0.5)).ln()
            } else {
                0.0
            };
        }
    }

    fn bm25(&self, counts: &Counts, relative_length: f32) -> f32 {
        let damping = SATURATION * (1.0 - LENGTH_DISCOUNT + LENGTH_DISCOUNT * relative_length);
        let terms = self.weights.iter().zip(&counts.0);
        terms
            .map(|(weight, count)| weight * count / (count + damping))
            .sum()
    }

    /// The weight of the query's terms that a text has.
    fn weight_in(&self, counts: &Counts) -> f32 {
        let terms = self.weights.iter().zip(&counts.0);
        terms.map(|(weight, count)| weight * count.min(1.0)).sum()
    }

    /// The more of a heading the query covers, the more likely it is that its section is meant.
    fn heading_score(&self, heading: usize, counts: &Counts) -> f32 {
        if counts.0.is_empty() {
            return 0.0;
        }
        let own_terms = terms::of_query(self.page.heading_text(heading));
        let covered = own_terms.iter().filter(|term| self.terms.contains(term));
        self.weight_in(counts) * covered.count() as f32 / own_terms.len().max(1) as f32
    }

    /// The headings that begin before a passage and hold it, the innermost first.
    fn headings_above(&self, passage: &Passage) -> impl Iterator<Item = usize> {
        let headings = &self.page.headings;
        let start = passage.range.start;
        std::iter::successors(passage.heading, |&inner| headings[inner].parent)
            .skip_while(move |&heading| headings[heading].range.start >= start)
            .take(MAX_HEADING_DEPTH)
    }

    /// Takes passages in the order given, and returns those that fit in the page's order. An entry
    /// must have no gap, so there the first that does not fit is the end.
    fn pack(&self, ranking: Vec<Passage>, are_entries: bool) -> Vec<Passage> {
        let max_misfits = if are_entries { 1 } else { MAX_MISFITS };
        let marker_chars = char_count(&gap_marker(Some(self.page.text.len()))) + "\n\n".len();
        let mut chosen: Vec<Passage> = Vec::new();
        let mut paid_headings = HashSet::new();
        let mut starts = HashSet::new();
        let mut ends = HashSet::new();
        let mut room = self.max_chars;
        let mut misfits = 0;
        for passage in ranking {
            if starts.contains(&passage.range.start) {
                continue; // It was offered twice.
            }
            let headings: Vec<_> = self.headings_above(&passage).collect();
            let mut cost = char_count(&self.stretch(passage.range.clone()));
            for heading in headings
                .iter()
                .filter(|&heading| !paid_headings.contains(heading))
            {
                cost += char_count(&self.heading_line(*heading));
            }
            if !ends.contains(&passage.range.start) && !starts.contains(&passage.range.end) {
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
            starts.insert(passage.range.start);
            ends.insert(passage.range.end);
            chosen.push(passage);
        }
        chosen.sort_unstable_by_key(|passage| passage.range.start);
        chosen
    }

    fn write(&self, passages: &[Passage]) -> String {
        let text = &self.page.text;
        let mut runs = Vec::new();
        let mut written_to = 0;
        let mut offset = 0;
        let are_adjacent = |a: &Passage, b: &Passage| {
            b.range.start <= a.range.end || text[a.range.end..b.range.start].trim_start().is_empty()
        };
        for run in passages.chunk_by(are_adjacent) {
            let range = run[0].range.start..run[run.len() - 1].range.end;
            let mut written = String::new();
            for heading in self.headings_above(&run[0]) {
                if self.page.headings[heading].range.start >= written_to {
                    written.insert_str(0, &self.heading_line(heading));
                }
            }
            written += &self.stretch(range.clone());
            offset += char_count(&text[written_to..range.end]);
            let has_more = !text[range.end..].trim_start().is_empty();
            runs.push(written + &gap_marker(has_more.then_some(offset)));
            written_to = range.end;
        }
        runs.join("\n\n")
    }

    fn heading_line(&self, heading: usize) -> String {
        let max_chars = MAX_HEADING_CHARS.min(self.max_chars / 20);
        format!("{}\n\n", clip(self.page.heading_text(heading), max_chars))
    }

    /// A part of the text that can stand alone, with the addresses of the links that match.
    fn stretch(&self, range: Range<usize>) -> String {
        let page = self.page;
        let first = page
            .links
            .partition_point(|link| link.range.start < range.start);
        let links = page.links[first..]
            .iter()
            .take_while(|link| link.range.end <= range.end);
        let min_weight = self.weights.iter().sum::<f32>() * MIN_LINK_SHARE;
        let mut shown = HashSet::new();
        let mut text = String::new();
        let mut copied = range.start;
        for link in links {
            let words = &page.text[link.range.clone()];
            if self.weight_in(&self.count(words)) > min_weight
                && shown.insert(&link.href)
                && let Some(url) = page.address_of(&link.href)
            {
                text += &page.text[copied..link.range.start];
                text += &format!("[{words}]({url})");
                copied = link.range.end;
            }
        }
        text += &page.text[copied..range.end];
        let opening = page.opening_at(range.start, self.max_chars / 4);
        [
            &opening,
            text.trim_matches('\n'),
            page.closing_at(range.end),
        ]
        .concat()
    }
}

/// Ends a run of passages. `None` for the end of the page.
fn gap_marker(offset: Option<usize>) -> String {
    match offset {
        Some(offset) => format!("\n\n[… offset={offset}]"),
        None => "\n\n[End of the page]".into(),
    }
}
