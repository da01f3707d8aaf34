//! Scores passages against a prompt, by BM25 and by their headings, and puts them in order.

use std::ops::Range;

use super::prompt::Prompt;
use super::terms;
use crate::reader::page::Page;
use crate::text::reduce;

/// How many of the headings above a passage count for it.
const MAX_HEADING_DEPTH: usize = 6;
/// What a section's first passage gains of the whole section's score.
const SECTION_SHARE: f32 = 0.5;
/// Up to this many words, whole sections and keys are scored too. A longer prompt would match any
/// large section, and many keys, by chance.
const MAX_FOCUSED_WORDS: usize = 14;
/// A passage that scores less than this share of the best would only fill the model's context.
const MIN_SCORE_SHARE: f32 = 0.3;
/// The same for a short query, whose weaker matches are about something else.
const MIN_SCORE_SHARE_IF_SHORT: f32 = 0.5;
/// How many passages of the best one's section a short query gets.
const MAX_SECTION_PASSAGES: usize = 4;
/// What a passage gains of the score of the one before it, whose subject it often goes on with.
const SEQUEL_SHARE: f32 = 0.3;
// BM25's usual parameters, `k1` and `b`.
const SATURATION: f32 = 1.2;
const LENGTH_DISCOUNT: f32 = 0.75;

#[derive(Clone, Default)]
pub struct Passage {
    pub range: Range<usize>,
    /// The index of the innermost heading that it stands under, or begins with.
    pub heading: Option<usize>,
    pub score: f32,
    /// Whether the passage itself has a term, and not only its headings or its neighbour.
    pub is_match: bool,
}

/// The passages of the content or of the rest, by what they are worth.
#[derive(Default)]
pub struct Ranking {
    /// Those to show, the best first.
    pub best: Vec<Range<usize>>,
    /// Those to show if room is left.
    pub neighbours: Vec<Range<usize>>,
    /// All that have a term, however weak they are.
    pub matches: Vec<Range<usize>>,
}

/// How often a text has each of the prompt's terms, by the term's index. It lists only those that
/// the text has, so its size does not grow with the prompt.
#[derive(Clone, Default)]
struct Counts(Vec<(u16, f32)>);

pub struct Ranker<'a> {
    page: &'a Page,
    pub prompt: Prompt,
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
    pub fn new(page: &'a Page, prompt: Prompt) -> Self {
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

    /// Scores each passage. They also set the weight of each term that has none yet.
    pub fn score(&mut self, passages: &mut [Passage]) {
        let page = self.page;
        let (Some(first), Some(last)) = (passages.first(), passages.last()) else {
            return;
        };
        let length = (last.range.end - first.range.start) as f32;
        let mut in_titles = vec![None; page.headings.len()];
        let mut in_text = Vec::with_capacity(passages.len());
        let mut with_headings = Vec::with_capacity(passages.len());
        let mut having = vec![0.0; self.weights.len()];
        for passage in passages.iter() {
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
        let mut previous = 0.0;
        for (index, passage) in passages.iter_mut().enumerate() {
            let relative_length = passage.range.len() as f32 / mean_length;
            let own = self.bm25(&with_headings[index], relative_length);
            passage.score = own + previous * SEQUEL_SHARE;
            passage.is_match = !in_text[index].0.is_empty();
            previous = own;
        }

        // The first passage of a section also stands for the whole of it, and for its heading.
        let is_same_section = |a: &Passage, b: &Passage| a.heading == b.heading;
        let mean_length = length / passages.chunk_by(is_same_section).count() as f32;
        let mut first = 0;
        for section in passages.chunk_by_mut(is_same_section) {
            let start = section[0].range.start;
            let heading = section[0].heading.map(|own| &page.headings[own]);
            if let Some(heading) = heading.filter(|heading| heading.range.start >= start) {
                if self.prompt.word_count <= MAX_FOCUSED_WORDS {
                    let mut whole = with_headings[first].clone();
                    for more in &in_text[first + 1..first + section.len()] {
                        whole.add(more);
                    }
                    let length = section[section.len() - 1].range.end - start;
                    section[0].score +=
                        SECTION_SHARE * self.bm25(&whole, length as f32 / mean_length);
                }
                if section[0].is_match {
                    section[0].score += self.heading_score(&heading.title);
                }
            }
            first += section.len();
        }
    }

    /// If no passage has a term, those that contain the query become the matches. One that has it as
    /// it is written comes before one that has only its letters and digits.
    pub fn fall_back_to_literal(&self, passages: &mut [Passage]) {
        if passages.iter().any(|passage| passage.is_match) {
            return;
        }
        let query = self.prompt.text.to_lowercase();
        let reduced = reduce(&query);
        for passage in passages {
            let text = &self.page.text[passage.range.clone()];
            if reduced.is_empty() || reduce(text).contains(&reduced) {
                let is_exact = text.to_lowercase().contains(&query);
                passage.is_match = is_exact || !reduced.is_empty();
                passage.score = f32::from(passage.is_match) + f32::from(is_exact);
            }
        }
    }

    /// Orders the scored passages whose range `is_wanted`.
    pub fn order(
        &self,
        passages: &[Passage],
        is_short: bool,
        is_wanted: impl Fn(&Range<usize>) -> bool,
    ) -> Ranking {
        let mut best = Vec::from_iter(0..passages.len());
        best.retain(|&index| passages[index].score > 0.0 && is_wanted(&passages[index].range));
        best.sort_by(|&a, &b| passages[b].score.total_cmp(&passages[a].score));
        let mut with_neighbours = 0;
        if let Some(&top) = best.first() {
            let share = if is_short {
                MIN_SCORE_SHARE_IF_SHORT
            } else {
                MIN_SCORE_SHARE
            };
            // A passage with a short query's name is on its subject, whatever it scores.
            let names = &self.prompt.names;
            best.retain(|&index| {
                let Passage { range, score, .. } = &passages[index];
                let has_name = |name: &String| self.page.text[range.clone()].contains(name);
                *score > passages[top].score * share || (is_short && names.iter().any(has_name))
            });
            with_neighbours = if is_short { 1 } else { best.len() };
        }
        let neighbours = best[..with_neighbours].iter();
        let neighbours =
            Vec::from_iter(neighbours.flat_map(|&index| [index + 1, index.saturating_sub(1)]));
        if is_short && let Some(&top) = best.first() {
            // What goes with the best passage, such as its further parameters, comes next.
            let heading = passages[top].heading.map(|own| &self.page.headings[own]);
            let end = heading.map_or(0, |heading| heading.section_end);
            let is_in_section = |&index: &usize| passages[index].range.start < end;
            let section = (top + 1..passages.len()).take_while(is_in_section);
            best.splice(1..1, section.take(MAX_SECTION_PASSAGES - 1));
        }
        // A link's own words ask for its URL, though the best passage may be the section it names.
        if let Some(index) = self.passage_with_link(passages) {
            let is_content = passages[index].range.start < self.page.content_end;
            best.insert(usize::from(is_content).min(best.len()), index);
        }
        let ranges = |indexes: Vec<usize>| {
            let found = indexes.into_iter().filter_map(|index| passages.get(index));
            Vec::from_iter(
                found
                    .map(|passage| passage.range.clone())
                    .filter(&is_wanted),
            )
        };
        let matches = passages.iter().filter(|passage| passage.is_match);
        Ranking {
            best: ranges(best),
            neighbours: ranges(neighbours),
            matches: matches.map(|passage| passage.range.clone()).collect(),
        }
    }

    /// The index of the first passage with a link whose words are the query.
    fn passage_with_link(&self, passages: &[Passage]) -> Option<usize> {
        let start = passages.first()?.range.start;
        let links = self.page.links.iter().map(|link| link.range.clone());
        let link = links
            .skip_while(|link| link.start < start)
            .find(|link| self.page.text[link.clone()].eq_ignore_ascii_case(&self.prompt.text))?;
        passages
            .iter()
            .position(|passage| passage.range.contains(&link.start))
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
        let may_name_keys =
            self.page.is_outlined_by_indentation && self.prompt.word_count <= MAX_FOCUSED_WORDS;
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reader::text::markdown;

    /// The first word of each passage to show, and after a `|` of each neighbour.
    fn ranked(text: &str, query: &str, is_short: bool) -> String {
        let page = markdown::read("https://a.test/".parse().unwrap(), text);
        let mut ranker = Ranker::new(&page, Prompt::new(query));
        let mut passages = page.passages(0..text.len(), 60);
        ranker.score(&mut passages);
        ranker.fall_back_to_literal(&mut passages);
        let ranking = ranker.order(&passages, is_short, |_| true);
        let words = |ranges: &[Range<usize>]| {
            let texts = ranges.iter().map(|range| &text[range.clone()]);
            let words =
                texts.filter_map(|text| text.trim_start_matches('#').split_whitespace().next());
            Vec::from_iter(words).join(" ")
        };
        format!("{}|{}", words(&ranking.best), words(&ranking.neighbours))
    }

    #[test]
    #[rustfmt::skip]
    fn orders() {
        let text = "# Intro\nBoats sail daily, and we thank them.\n\
                    # Fares\nA ticket costs little.\n\
                    # Pets\nDogs need a ticket, and so do all of the cats.\n\
                    # Installation\nWrite a ?? b for 8,000 tonnes.\n\
                    # Night\nThe last one leaves at ten, unless it is foggy.\n\n\
                    Cabins are cheap, and they have a view of the sea.\n\
                    # Help\nAsk about fares at the desk by the north pier.\n";
        for (query, is_short, expected) in [
            // A rare term outweighs a common one.
            ("dogs ticket", false, "Pets Fares|Installation Fares Pets Intro"),
            // A heading outweighs a mention.
            ("fare", false, "Fares Help|Pets Intro Cabins"),
            ("ticket desk", false, "Help Pets Fares|Cabins Installation Fares Pets Intro"),
            // A short query gets only the best one's neighbours, and the rest of its section first.
            ("ticket desk", true, "Help Pets Fares|Cabins"),
            ("foggy", true, "Night Cabins|Cabins Installation"),
            // Where no term matches, the query is looked for as it is.
            ("install", true, "Installation|Night Pets"),
            ("??", true, "Installation|Night Pets"),
            ("8000", true, "Installation|Night Pets"),
            ("zeppelin", true, "|"),
        ] {
            assert_eq!(ranked(text, query, is_short), expected, "{query}");
        }
    }

    #[test]
    fn a_short_query_keeps_each_passage_with_its_name() {
        let text = "# Night fare\nA night_fare is a night fare.\n# Bikes\nThey ride free.\n\
                    # Dogs\nThey ride free too.\n\
                    # Options\nSet `night_fare` to one of those many values.\n\
                    # Cabins\nThey are cheap at night, and have a sea view.\n";
        assert_eq!(
            ranked(text, "night_fare", true),
            "Night Options|Bikes Night"
        );
    }
}
