//! Scores passages against a prompt, by BM25 and by their headings.

use std::ops::Range;

use super::prompt::Prompt;
use super::terms;
use crate::reader::page::Page;

/// How many of the headings above a passage count for it.
const MAX_HEADING_DEPTH: usize = 6;
/// What a section's first passage gains of the whole section's score.
const SECTION_SHARE: f32 = 0.5;
/// A longer prompt has several parts, and any large section has some of its words. Many of those are
/// also keys, by chance.
const MAX_SHORT_PROMPT_WORDS: usize = 14;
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

/// How often a text has each of the prompt's terms, by the term's index. It lists only those that
/// the text has, so its size does not grow with the prompt.
#[derive(Clone, Default)]
struct Counts(Vec<(u16, f32)>);

#[derive(Clone, Copy)]
pub struct Score {
    pub value: f32,
    /// Whether the passage itself has a term, and not only its headings or its neighbour.
    pub is_match: bool,
}

pub struct Ranker<'a> {
    page: &'a Page,
    prompt: &'a Prompt,
    /// The weight of each term: high if few passages have it, and 0 if none does. After those come
    /// the same terms as whole keys, so that `version` outranks `python_version`.
    weights: Vec<f32>,
    /// For each byte, whether a term begins with it.
    is_initial: [bool; 256],
}

impl Counts {
    fn add_term(&mut self, term: u16, more: f32) {
        match self.0.iter_mut().find(|(known, _)| *known == term) {
            Some((_, count)) => *count += more,
            None => self.0.push((term, more)),
        }
    }

    fn add(&mut self, other: &Self) {
        for &(term, count) in &other.0 {
            self.add_term(term, count);
        }
    }
}

impl<'a> Ranker<'a> {
    pub fn new(page: &'a Page, prompt: &'a Prompt) -> Self {
        let weights = vec![0.0; 2 * prompt.terms.len()];
        let mut is_initial = [false; 256];
        for initial in prompt.terms.iter().filter_map(|term| term.bytes().next()) {
            is_initial[usize::from(initial.to_ascii_lowercase())] = true;
        }
        Self {
            page,
            prompt,
            weights,
            is_initial,
        }
    }

    /// The score of each passage. They also set the weight of each term that has none yet.
    pub fn score(&mut self, passages: &[Passage]) -> Vec<Score> {
        let page = self.page;
        let (Some(first), Some(last)) = (passages.first(), passages.last()) else {
            return Vec::new();
        };
        let length = (last.range.end - first.range.start) as f32;
        let mut in_titles = vec![None; page.headings.len()];
        let mut in_text = Vec::with_capacity(passages.len());
        let mut with_headings = Vec::with_capacity(passages.len());
        let mut having = vec![0.0; self.weights.len()];
        for passage in passages {
            let mut counts = self.count_with_keys(&page.text[passage.range.clone()]);
            in_text.push(counts.clone());
            let above = page.headings_above(passage.range.start);
            for heading in above.take(MAX_HEADING_DEPTH) {
                let title = &page.headings[heading].title;
                counts.add(in_titles[heading].get_or_insert_with(|| self.count(title)));
            }
            for &(term, _) in &counts.0 {
                having[usize::from(term)] += 1.0;
            }
            with_headings.push(counts);
        }
        self.set_weights(&having, passages.len() as f32);

        let mean_length = length / passages.len() as f32;
        let mut scores = Vec::with_capacity(passages.len());
        let mut previous = 0.0;
        for (index, passage) in passages.iter().enumerate() {
            let relative_length = passage.range.len() as f32 / mean_length;
            let own = self.bm25(&with_headings[index], relative_length);
            scores.push(Score {
                value: own + previous * SEQUEL_SHARE,
                is_match: !in_text[index].0.is_empty(),
            });
            previous = own;
        }

        // The first passage of a section also stands for the whole of it, and for its heading.
        let sections = passages.chunk_by(|a, b| a.heading == b.heading);
        let mean_length = length / sections.clone().count() as f32;
        let mut first = 0;
        for section in sections {
            let start = section[0].range.start;
            let own_heading = section[0]
                .heading
                .filter(|&own| page.headings[own].range.start >= start);
            if let Some(heading) = own_heading {
                if self.prompt.words.len() <= MAX_SHORT_PROMPT_WORDS {
                    let mut whole = with_headings[first].clone();
                    for more in &in_text[first + 1..first + section.len()] {
                        whole.add(more);
                    }
                    let length = section[section.len() - 1].range.end - start;
                    scores[first].value +=
                        SECTION_SHARE * self.bm25(&whole, length as f32 / mean_length);
                }
                if scores[first].is_match {
                    scores[first].value += self.heading_score(&page.headings[heading].title);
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

    /// How many terms the passages that were scored so far have.
    pub fn weighed_terms(&self) -> usize {
        self.weights.iter().filter(|weight| **weight > 0.0).count()
    }

    fn count(&self, text: &str) -> Counts {
        let mut counts = Counts::default();
        terms::for_each_word(text, &mut |word| {
            if !self.begins_like_a_term(word) {
                return;
            }
            for (index, term) in (0..).zip(&self.prompt.terms) {
                if terms::is_form_of(word, term) {
                    counts.add_term(index, 1.0);
                }
            }
        });
        counts
    }

    fn count_with_keys(&self, text: &str) -> Counts {
        let mut counts = self.count(text);
        let may_name_keys = self.page.is_outlined_by_indentation
            && self.prompt.words.len() <= MAX_SHORT_PROMPT_WORDS;
        if counts.0.is_empty() || !may_name_keys {
            return counts;
        }
        let terms = &self.prompt.terms;
        for key in self.keys_in(text) {
            let is_named = |term: &String| {
                let begins_alike = key
                    .get(..term.len())
                    .is_some_and(|start| start.eq_ignore_ascii_case(term));
                begins_alike && terms::is_form_of(&key.to_ascii_lowercase(), term)
            };
            if let Some(index) = terms.iter().position(is_named) {
                counts.add_term((terms.len() + index) as u16, 1.0);
            }
        }
        counts
    }

    /// The keys of the lines of JSON or YAML that may be terms.
    fn keys_in<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> {
        let line_starts = memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1);
        [0].into_iter().chain(line_starts).filter_map(|start| {
            let is_prefix = |byte: &u8| b" \t-\"'".contains(byte);
            let prefix_len = text[start..].bytes().take_while(is_prefix).count();
            let rest = &text[start + prefix_len..];
            if !self.begins_like_a_term(rest) {
                return None;
            }
            let (key, after) = rest.split_at(rest.find([':', '\n'])?);
            after
                .starts_with(':')
                .then(|| key.trim_end_matches(['"', '\'']))
        })
    }

    /// A quick test that rules out most words, without a look at each term.
    fn begins_like_a_term(&self, word: &str) -> bool {
        let initial = word.bytes().next().unwrap_or_default();
        self.is_initial[usize::from(initial.to_ascii_lowercase())]
    }

    /// `having` says for each term how many of the `total` passages have it.
    fn set_weights(&mut self, having: &[f32], total: f32) {
        for (weight, &having) in self.weights.iter_mut().zip(having) {
            if having > 0.0 && *weight == 0.0 {
                *weight = (1.0 + (total - having + 0.5) / (having + 0.5)).ln();
            }
        }
    }

    fn weight(&self, term: u16) -> f32 {
        self.weights[usize::from(term)]
    }

    fn bm25(&self, counts: &Counts, relative_length: f32) -> f32 {
        let damping = SATURATION * (1.0 - LENGTH_DISCOUNT + LENGTH_DISCOUNT * relative_length);
        let terms = counts.0.iter();
        terms
            .map(|&(term, count)| self.weight(term) * count / (count + damping))
            .sum()
    }

    /// The weight of the prompt's terms that a text has.
    fn weight_in(&self, counts: &Counts) -> f32 {
        counts.0.iter().map(|&(term, _)| self.weight(term)).sum()
    }

    /// The more of a heading the prompt covers, the more likely it is that its section is meant.
    fn heading_score(&self, title: &str) -> f32 {
        let counts = self.count(title);
        if counts.0.is_empty() {
            return 0.0;
        }
        let mut words = 0.0;
        terms::for_each_word(title, &mut |word| words += f32::from(!terms::is_weak(word)));
        let covered: f32 = counts.0.iter().map(|(_, count)| count).sum();
        self.weight_in(&counts) * covered / covered.max(words)
    }
}
