//! Answers a query with the parts of a page that match it.
//!
//! A query that is the name of an entry gets that entry. For any other, the page is split into
//! *passages*. Those of an entry or a release that it mentions come first, then the best by their
//! `ranking`, and then their neighbours. Matches from the rest come last.

use std::ops::Range;

use super::packing::{BLANK_LINE, Packer};
use super::prompt::Prompt;
use super::ranking::{Passage, Ranker, Score};
use super::{names, terms};
use crate::reader::page::{ENTRY_LEVEL, Page};
use crate::reader::releases::versions_in;
use crate::text::char_count;

/// The longest passage, which is enough for a paragraph with its example.
const MAX_PASSAGE_CHARS: usize = 1000;
const MIN_PASSAGE_CHARS: usize = 60;
/// A prompt has several parts, so even a small cap must hold several passages.
const MIN_PASSAGES_IN_RESULT: usize = 5;
/// The rest is mostly menus, of which a few lines are enough.
const REST_PASSAGE_CHARS: usize = 200;
/// A passage that scores less than this share of the best would only fill the model's context.
const MIN_SCORE_SHARE: f32 = 0.3;
/// Beside matches in the content, one in the rest must cover this share of what the best does.
const MIN_REST_SHARE: f32 = 0.8;
/// The share of the cap that the entries which a longer prompt mentions may take.
const MAX_ENTRIES_SHARE: f32 = 0.6;
/// After this many passages have not fitted, the result counts as full.
const MAX_MISFITS: usize = 20;
/// A prompt with more versions is a pasted text.
const MAX_VERSIONS: usize = 20;
/// In a longer prompt, a plain word that is also a function's name is rarely meant as that.
const MAX_WORDS_FOR_PLAIN_NAMES: usize = 8;
const REST_LABEL: &str = "[Outside the content, or hidden:]\n\n";

pub struct Matches {
    /// What matches in the content. It is empty if only the rest has a match.
    pub content: String,
    /// What matches in the rest, under its label. It may be empty.
    pub rest: String,
    /// Where the first passage begins.
    pub start: usize,
    pub scope: Scope,
}

/// How much of the content the matches are.
pub enum Scope {
    Whole,
    /// The entries that the query names.
    Entries,
    BestPassages,
}

pub struct Finder<'a> {
    page: &'a Page,
    prompt: &'a Prompt,
    ranker: Ranker<'a>,
    max_chars: usize,
}

/// The passages of the content or of the rest.
struct Ranked {
    passages: Vec<Passage>,
    scores: Vec<Score>,
    /// The indexes of those that match, the best first.
    best: Vec<usize>,
}

impl<'a> Finder<'a> {
    pub fn new(page: &'a Page, prompt: &'a Prompt, max_chars: usize) -> Self {
        Self {
            page,
            prompt,
            ranker: Ranker::new(page, prompt),
            max_chars,
        }
    }

    /// Gives content that fits. Any room that is left goes to the URLs of links that match, and to
    /// matches in the rest. `None` if nothing matches.
    pub fn whole_content(&mut self) -> Option<Matches> {
        let page = self.page;
        let ranked = self.rank_content();
        let in_rest = self.rank_rest(&ranked);
        if ranked.best.is_empty() && in_rest.is_empty() {
            return None;
        }
        let spare = self.max_chars.saturating_sub(char_count(page.content()));
        let content = self.packer(spare).with_urls(0..page.content_end, spare);
        let room = self
            .max_chars
            .saturating_sub(char_count(&content) + BLANK_LINE.len());
        Some(Matches {
            content,
            rest: self.write_rest(in_rest, room.min(self.room_for_rest(&ranked))),
            start: 0,
            scope: Scope::Whole,
        })
    }

    /// The entries that the query names, if it is one version or one name.
    pub fn named_entries(&self) -> Option<Matches> {
        let query = &self.prompt.text;
        let mut entries = Vec::new();
        if !query.contains(' ') {
            entries = self.mentioned_releases();
        }
        if entries.is_empty() {
            entries = names::entries_named(self.page, query);
        }
        // An entry must have no gap, so the first passage that does not fit is the end.
        let packer = self.packer(self.max_chars);
        let chosen = packer.pack(self.passages_of_entries(&entries), 1);
        Some(Matches {
            start: chosen.first()?.range.start,
            content: packer.write(&chosen),
            rest: String::new(),
            scope: Scope::Entries,
        })
    }

    /// Ranks the passages, and gives the best that fit. `None` if nothing matches.
    pub fn best_passages(&mut self) -> Option<Matches> {
        let ranked = self.rank_content();
        let in_rest = self.rank_rest(&ranked);
        let rest_start = in_rest.first().map(|best| best.range.start);
        let rest = self.write_rest(in_rest, self.room_for_rest(&ranked));
        let room = self
            .max_chars
            .saturating_sub(char_count(&rest) + BLANK_LINE.len());
        let packer = self.packer(room);
        let chosen = packer.pack(self.in_order_of_worth(&ranked), MAX_MISFITS);
        let start = chosen
            .first()
            .map(|first| first.range.start)
            .or(rest_start)?;
        Some(Matches {
            content: packer.write(&chosen),
            rest,
            start,
            scope: Scope::BestPassages,
        })
    }

    fn packer(&self, max_chars: usize) -> Packer<'_> {
        Packer {
            page: self.page,
            ranker: &self.ranker,
            max_chars,
        }
    }

    fn passage_chars(&self) -> usize {
        (self.max_chars / MIN_PASSAGES_IN_RESULT).clamp(MIN_PASSAGE_CHARS, MAX_PASSAGE_CHARS)
    }

    fn room_for_rest(&self, content: &Ranked) -> usize {
        if content.best.is_empty() {
            self.max_chars
        } else {
            (self.max_chars / 8)
                .max(2 * REST_PASSAGE_CHARS)
                .min(self.max_chars / 3)
        }
    }

    /// Splits a range into passages. None reaches across a heading, or across the end of an entry.
    fn split(&self, range: Range<usize>, max_chars: usize) -> Vec<Passage> {
        let page = self.page;
        let mut passages = Vec::new();
        let mut start = range.start;
        loop {
            start = skip_blanks(&page.text, start..range.end);
            if start == range.end {
                return passages;
            }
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
                && let Some(gap) = page.text[body..end].rfind(BLANK_LINE)
                && gap >= MIN_PASSAGE_CHARS
            {
                end = body + gap + BLANK_LINE.len();
            }
            passages.push(Passage {
                range: start..end,
                heading,
            });
            start = end;
        }
    }

    /// The beginning of each entry comes before the rest of any.
    fn passages_of_entries(&self, entries: &[usize]) -> Vec<Passage> {
        let mut numbered = Vec::new();
        for &entry in entries {
            let passages = self.split(self.page.entry_with_comment(entry), self.passage_chars());
            numbered.extend(passages.into_iter().enumerate());
        }
        numbered.sort_by_key(|(number, _)| *number);
        numbered.into_iter().map(|(_, passage)| passage).collect()
    }

    fn rank(&mut self, range: Range<usize>, max_chars: usize) -> Ranked {
        let passages = self.split(range, max_chars);
        let scores = self.ranker.score(&passages);
        let top = scores.iter().map(|score| score.value).fold(0.0, f32::max);
        let mut best: Vec<_> = (0..passages.len()).collect();
        best.retain(|&index| scores[index].value > top * MIN_SCORE_SHARE);
        best.sort_by(|&a, &b| scores[b].value.total_cmp(&scores[a].value));
        // A link's own words ask for its URL, though the best passage may be the section it names.
        if let Some(index) = self.passage_with_link(&passages) {
            let is_content = passages[index].range.start < self.page.content_end;
            best.insert(usize::from(is_content).min(best.len()), index);
        }
        Ranked {
            passages,
            scores,
            best,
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

    fn rank_content(&mut self) -> Ranked {
        self.rank(0..self.page.content_end, self.passage_chars())
    }

    /// The matches in the rest that are worth showing beside those in the content.
    fn rank_rest(&mut self, content: &Ranked) -> Vec<Passage> {
        let page = self.page;
        let max_chars = if content.best.is_empty() {
            self.passage_chars()
        } else {
            REST_PASSAGE_CHARS
        };
        let rest = self.rank(page.content_end..page.text.len(), max_chars);
        let coverage = |passage: &Passage| self.ranker.coverage(&page.text[passage.range.clone()]);
        let top = content.best.first().map(|&index| &content.passages[index]);
        let needed = top.map_or(0.0, coverage) * MIN_REST_SHARE;
        let matches = rest.best.iter().map(|&index| &rest.passages[index]);
        matches
            .filter(|passage| coverage(passage) > needed)
            .cloned()
            .collect()
    }

    fn in_order_of_worth(&self, content: &Ranked) -> impl Iterator<Item = Passage> {
        let Ranked {
            passages,
            scores,
            best,
        } = content;
        let mut order = Vec::new();
        for section in self.mentioned_sections() {
            let first = passages.partition_point(|passage| passage.range.end <= section.start);
            let end = passages.partition_point(|passage| passage.range.start < section.end);
            let mut indexes = Vec::from_iter(first..end);
            // If not all of it fits, its beginning and its best parts do.
            indexes.sort_by(|&a, &b| {
                (b == first)
                    .cmp(&(a == first))
                    .then(scores[b].value.total_cmp(&scores[a].value))
            });
            order.extend(indexes);
        }
        order.extend(best);
        let neighbours = order
            .clone()
            .into_iter()
            .flat_map(|index| [index + 1, index.saturating_sub(1)]);
        let indexes = order.into_iter().chain(neighbours);
        indexes.filter_map(|index| passages.get(index).cloned())
    }

    /// The releases that the prompt mentions, and the entries, as far as they leave room for more.
    fn mentioned_sections(&self) -> Vec<Range<usize>> {
        let page = self.page;
        let mut releases = self.mentioned_releases();
        if releases.is_empty() && self.prompt.asks_for_latest(page) {
            releases.extend(page.headings.iter().position(|heading| heading.is_release));
        }
        let mut sections = Vec::new();
        for release in releases {
            sections.push(page.entry_with_comment(release));
        }
        let mut room = (self.max_chars as f32 * MAX_ENTRIES_SHARE) as usize;
        for entry in self.mentioned_entries() {
            let section = page.entry_with_comment(entry);
            if let Some(left) = room.checked_sub(section.len()) {
                room = left;
                sections.push(section);
            }
        }
        sections
    }

    /// The headings of the entries that the prompt names. In code, even a plain word can be the
    /// name of one entry.
    fn mentioned_entries(&self) -> Vec<usize> {
        let page = self.page;
        let mut entries = Vec::new();
        for name in &self.prompt.names {
            entries.extend(names::entries_named(page, name));
        }
        if !page.is_outlined_by_indentation || self.prompt.words.len() > MAX_WORDS_FOR_PLAIN_NAMES {
            return entries;
        }
        let words = self.prompt.text.split(' ');
        for word in words.filter(|word| word.contains(char::is_alphanumeric)) {
            if !terms::is_weak(word)
                && let [entry] = names::entries_named(page, word)[..]
                && page.headings[entry].level == ENTRY_LEVEL
                && !entries.contains(&entry)
            {
                entries.push(entry);
            }
        }
        entries
    }

    /// The headings of the releases that the prompt names. `2.7` also names `2.7.0`.
    fn mentioned_releases(&self) -> Vec<usize> {
        let find = |wanted: &str| {
            let mut headings = self.page.headings.iter();
            headings.position(|heading| {
                heading.is_release && versions_in(&heading.title).next() == Some(wanted)
            })
        };
        let versions = versions_in(&self.prompt.text).take(MAX_VERSIONS);
        versions
            .filter_map(|version| find(version).or_else(|| find(&format!("{version}.0"))))
            .collect()
    }

    /// Writes the matches in the rest under their label, or nothing if there is no room for one.
    fn write_rest(&self, offered: Vec<Passage>, room: usize) -> String {
        let packer = self.packer(room.saturating_sub(REST_LABEL.len()));
        if offered.is_empty() || packer.max_chars < MIN_PASSAGE_CHARS {
            return String::new();
        }
        REST_LABEL.to_owned() + &packer.write(&packer.pack(offered, MAX_MISFITS))
    }
}

/// The start of the first line that is not blank, or its first word if that is far from the start.
fn skip_blanks(text: &str, range: Range<usize>) -> usize {
    let rest = text[range.clone()].trim_start();
    let word = range.end - rest.len();
    let line = text[range.start..word]
        .rfind('\n')
        .map_or(range.start, |newline| range.start + newline + 1);
    if rest.is_empty() || word - line >= MIN_PASSAGE_CHARS {
        word
    } else {
        line
    }
}
