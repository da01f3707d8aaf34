//! Scores passages against a prompt, by BM25 and by their headings.

use std::ops::Range;

use super::prompt::Prompt;
use super::terms;
use crate::reader::page::Page;

/// How many of the headings above a passage count for it.
const MAX_HEADING_DEPTH: usize = 6;
/// What a section's first passage gains of the whole section's score.
const SECTION_SHARE: f32 = 0.5;
/// A longer prompt has several parts, and any large section has some of its words.
const MAX_WORDS_FOR_SECTIONS: usize = 14;
/// What a passage gains of the score of the one before it, whose subject it often goes on with.
const SEQUEL_SHARE: f32 = 0.3;
// BM25's usual parameters, `k1` and `b`.
const SATURATION: f32 = 1.2;
const LENGTH_DISCOUNT: f32 = 0.75;

#[derive(Clone)]
pub struct Passage {
    pub range: Range<usize>,
    /// The index of the innermost heading that it stands under, or begins with.
    pub heading: Option<usize>,
}

/// How often a text has each of the prompt's terms. It is empty if it has none.
#[derive(Clone, Default)]
pub struct Counts(Vec<f32>);

pub struct Ranker<'a> {
    page: &'a Page,
    prompt: &'a Prompt,
    /// The weight of each term: high if few passages have it, and 0 if none does.
    weights: Vec<f32>,
}

impl Counts {
    fn add(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0.0);
        for (count, more) in self.0.iter_mut().zip(&other.0) {
            *count += more;
        }
    }
}

impl<'a> Ranker<'a> {
    pub fn new(page: &'a Page, prompt: &'a Prompt) -> Self {
        let weights = vec![0.0; prompt.terms.len()];
        Self {
            page,
            prompt,
            weights,
        }
    }

    /// The score of each passage. They also set the weight of each term that has none yet.
    pub fn score(&mut self, passages: &[Passage]) -> Vec<f32> {
        let page = self.page;
        let (Some(first), Some(last)) = (passages.first(), passages.last()) else {
            return Vec::new();
        };
        let length = (last.range.end - first.range.start) as f32;
        let mut in_headings = vec![None; page.headings.len()];
        let mut in_text = Vec::new();
        let mut counts = Vec::new();
        for passage in passages {
            let mut own = self.count(&page.text[passage.range.clone()]);
            in_text.push(own.clone());
            for heading in page
                .headings_above(passage.range.start)
                .take(MAX_HEADING_DEPTH)
            {
                own.add(
                    in_headings[heading]
                        .get_or_insert_with(|| self.count(&page.headings[heading].title)),
                );
            }
            counts.push(own);
        }
        self.set_weights(&counts);

        let mean_length = length / passages.len() as f32;
        let mut scores = Vec::new();
        let mut previous = 0.0;
        for (passage, counts) in passages.iter().zip(&counts) {
            let own = self.bm25(counts, passage.range.len() as f32 / mean_length);
            scores.push(own + previous * SEQUEL_SHARE);
            previous = own;
        }

        // The first passage of a section also stands for the whole of it, and for its heading.
        let sections: Vec<_> = passages.chunk_by(|a, b| a.heading == b.heading).collect();
        let mean_length = length / sections.len() as f32;
        let mut first = 0;
        for section in sections {
            let start = section[0].range.start;
            let own_heading = section[0]
                .heading
                .filter(|&own| page.headings[own].range.start >= start);
            if let Some(heading) = own_heading {
                if self.prompt.words.len() <= MAX_WORDS_FOR_SECTIONS {
                    let mut whole = counts[first].clone();
                    for more in &in_text[first + 1..first + section.len()] {
                        whole.add(more);
                    }
                    let length = section[section.len() - 1].range.end - start;
                    scores[first] += SECTION_SHARE * self.bm25(&whole, length as f32 / mean_length);
                }
                if !in_text[first].0.is_empty() {
                    scores[first] += self.heading_score(&page.headings[heading].title);
                }
            }
            first += section.len();
        }
        scores
    }

    /// The share of the prompt's weight that a text has, from 0 to 1.
    pub fn coverage(&self, text: &str) -> f32 {
        let total: f32 = self.weights.iter().sum();
        self.weight_in(&self.count(text)) / total.max(f32::MIN_POSITIVE)
    }

    fn count(&self, text: &str) -> Counts {
        let wanted = &self.prompt.terms;
        let mut counts = Vec::new();
        terms::for_each_word(text, &mut |word| {
            if let Some(index) = wanted.iter().position(|term| terms::is_form_of(word, term)) {
                counts.resize(wanted.len(), 0.0);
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
            if having > 0.0 && *weight == 0.0 {
                *weight = (1.0 + (total - having + 0.5) / (having + 0.5)).ln();
            }
        }
    }

    fn bm25(&self, counts: &Counts, relative_length: f32) -> f32 {
        let damping = SATURATION * (1.0 - LENGTH_DISCOUNT + LENGTH_DISCOUNT * relative_length);
        let terms = self.weights.iter().zip(&counts.0);
        terms
            .map(|(weight, count)| weight * count / (count + damping))
            .sum()
    }

    /// The weight of the prompt's terms that a text has.
    fn weight_in(&self, counts: &Counts) -> f32 {
        let terms = self.weights.iter().zip(&counts.0);
        terms.map(|(weight, count)| weight * count.min(1.0)).sum()
    }

    /// The more of a heading the prompt covers, the more likely it is that its section is meant.
    fn heading_score(&self, title: &str) -> f32 {
        let counts = self.count(title);
        if counts.0.is_empty() {
            return 0.0;
        }
        let mut words = 0.0;
        terms::for_each_word(title, &mut |word| words += f32::from(!terms::is_weak(word)));
        let covered: f32 = counts.0.iter().sum();
        self.weight_in(&counts) * covered / covered.max(words)
    }
}
