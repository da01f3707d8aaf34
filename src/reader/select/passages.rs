//! Answers a query with the parts of a page that match it.
//!
//! A query that is the name of an entry gets that entry, and one with two versions gets the
//! releases between them. For any other, the page is split into *passages*. Those of an entry or a
//! release that it mentions come first, then the best by their `ranking`, and then their
//! neighbours. Matches from the rest come last.

use std::ops::Range;

use super::cuts::MIN_PASSAGE_CHARS;
use super::packing::{BLANK_LINE, Packed, Packer};
use super::prompt::Prompt;
use super::ranking::{Passage, Ranker, Score};
use super::{names, terms};
use crate::reader::page::{CharOffset, ENTRY_LEVEL, Page};
use crate::reader::releases::{self, versions_in};
use crate::text::char_count;

/// The longest passage, which is enough for a paragraph with its example.
const MAX_PASSAGE_CHARS: usize = 1000;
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
/// "What changed between 1.2.0 and 1.4.0" has this many words at most, counting each number.
const MAX_WORDS_FOR_RANGE_ALONE: usize = 14;
const REST_LABEL: &str = "[Outside the content, or hidden:]\n\n";

pub struct Matches {
    /// What matches in the content. It is empty if nothing there matches or fits.
    pub content: String,
    /// What matches in the rest, under its label. It may be empty.
    pub rest: String,
    /// Where the first passage begins.
    pub start: usize,
    pub scope: Scope,
    pub left_out: LeftOut,
}

/// The matches that a result does not show.
#[derive(Clone, Copy, Default)]
pub struct LeftOut {
    pub count: usize,
    /// The best match in the rest, if none from there is shown.
    pub in_rest: Option<CharOffset>,
}

/// The releases of a range that did not fit, wholly or in part.
#[derive(Clone, Copy)]
pub struct UnreadReleases {
    pub count: usize,
    pub offset: CharOffset,
}

/// How much of the content the matches are.
#[derive(Clone, Copy)]
pub enum Scope {
    Whole,
    /// The entries that the query names.
    Entries {
        is_whole: bool,
    },
    /// The releases between the query's two versions.
    Releases {
        unread: Option<UnreadReleases>,
    },
    /// The section that the URL's fragment names, and then the best passages.
    Section {
        is_whole: bool,
    },
    BestPassages,
}

pub struct Finder<'a> {
    page: &'a Page,
    prompt: &'a Prompt,
    ranker: Ranker<'a>,
    max_chars: usize,
    /// What the result already begins with, and is not ranked again.
    lead: Range<usize>,
}

/// The passages of the content or of the rest.
struct Ranked {
    passages: Vec<Passage>,
    scores: Vec<Score>,
    /// The indexes of those that match, the best first.
    best: Vec<usize>,
}

struct RestMatches {
    /// Those that are shown, under their label.
    text: String,
    /// Where the best begins.
    start: Option<usize>,
    left_out: LeftOut,
}

impl Ranked {
    fn count_matches_outside(&self, shown: &Packed) -> usize {
        let scored = self.passages.iter().zip(&self.scores);
        scored
            .filter(|(passage, score)| score.is_match && !shown.holds(passage.range.start))
            .count()
    }
}

impl<'a> Finder<'a> {
    pub fn new(page: &'a Page, prompt: &'a Prompt, max_chars: usize) -> Self {
        Self {
            page,
            prompt,
            ranker: Ranker::new(page, prompt),
            lead: 0..0,
            max_chars,
        }
    }

    /// Gives content that fits. Any room that is left goes to the URLs of links that match, and to
    /// matches in the rest. `None` if nothing matches.
    pub fn whole_content(&mut self) -> Option<Matches> {
        let page = self.page;
        let content = self.rank_content();
        let spare = self.max_chars.saturating_sub(char_count(page.content()));
        let text = self.packer(spare).with_urls(0..page.content_end, spare);
        let room = self
            .max_chars
            .saturating_sub(char_count(&text) + BLANK_LINE.len());
        let rest = self.match_rest(&content, room.min(self.room_for_rest(&content)));
        if content.best.is_empty() && rest.start.is_none() {
            return None;
        }
        Some(Matches {
            content: text,
            start: 0,
            scope: Scope::Whole,
            left_out: rest.left_out,
            rest: rest.text,
        })
    }

    /// The entries that the query names, if it is one version or one name.
    pub fn named_entries(&self) -> Option<Matches> {
        let page = self.page;
        let query = &self.prompt.text;
        let mut entries = Vec::new();
        if !query.contains(' ') {
            entries = self.mentioned_releases();
        }
        if entries.is_empty() {
            entries = names::entries_named(page, query);
        }
        let passages = self.passages_of_entries(&entries);
        let start = passages.iter().map(|passage| passage.range.start).min()?;
        // An entry must have no gap, so the first passage that does not fit is the end.
        let packed = self.packer(self.max_chars).pack(passages.clone(), 1);
        let mut mentions = names::mentions(&page.text, query);
        mentions.retain(|&offset| !packed.holds(offset));
        let in_rest = mentions.iter().find(|&&offset| offset >= page.content_end);
        Some(Matches {
            start,
            rest: String::new(),
            scope: Scope::Entries {
                is_whole: passages
                    .iter()
                    .all(|passage| packed.holds(passage.range.start)),
            },
            left_out: LeftOut {
                count: mentions.len(),
                in_rest: in_rest.map(|&offset| page.to_char_offset(offset)),
            },
            content: packed.text,
        })
    }

    /// The releases between the query's two versions, each whole, as far as they fit. A prompt that
    /// asks for more gets the best passages in the room that is left.
    pub fn release_range(&mut self) -> Option<Matches> {
        let page = self.page;
        let indexes = releases::between(&page.headings, &self.prompt.text);
        let releases = Vec::from_iter(indexes.into_iter().map(|index| Passage {
            range: page.entry_with_comment(index),
            heading: Some(index),
        }));
        let first = releases.first()?.range.clone();
        let packer = self.packer(self.max_chars);
        let mut lead = packer.pack(releases.clone(), 1);
        if lead.text.is_empty() {
            lead = packer.pack(page.passages(first.clone(), self.passage_chars()), 1);
        }
        let end = lead.range().map_or(first.start, |range| range.end);
        let unread = &releases[releases.partition_point(|release| release.range.end <= end)..];
        let unread = unread.first().map(|next| UnreadReleases {
            count: unread.len(),
            offset: page.to_char_offset(next.range.start.max(end)),
        });
        let scope = Scope::Releases { unread };
        if unread.is_none()
            && self.prompt.words.len() > MAX_WORDS_FOR_RANGE_ALONE
            && let Some(matches) = self.passages_after(&lead)
        {
            return Some(Matches { scope, ..matches });
        }
        Some(Matches {
            content: lead.text,
            rest: String::new(),
            start: first.start,
            scope,
            left_out: LeftOut::default(),
        })
    }

    /// Gives a section, and then the best passages in the room that is left. One that does not fit
    /// leaves half of the room to them. `None` if nothing else matches.
    pub fn section_and_passages(&mut self, section: Range<usize>) -> Option<Matches> {
        let passages = self.page.passages(section, self.passage_chars());
        let last = passages.last()?.range.start;
        let mut lead = self.packer(self.max_chars).pack(passages.clone(), 1);
        let is_whole = lead.holds(last);
        if !is_whole {
            lead = self.packer(self.max_chars / 2).pack(passages, 1);
        }
        Some(Matches {
            scope: Scope::Section { is_whole },
            ..self.passages_after(&lead)?
        })
    }

    fn passages_after(&mut self, lead: &Packed) -> Option<Matches> {
        self.lead = lead.range()?;
        self.max_chars = self
            .max_chars
            .saturating_sub(char_count(&lead.text) + BLANK_LINE.len());
        let mut matches = self.best_passages()?;
        matches.start = self.lead.start;
        matches.content = [&lead.text, BLANK_LINE, &matches.content]
            .concat()
            .trim_end()
            .into();
        Some(matches)
    }

    /// Ranks the passages, and gives the best that fit. `None` if nothing matches.
    pub fn best_passages(&mut self) -> Option<Matches> {
        let content = self.rank_content();
        let mut rest = self.match_rest(&content, self.room_for_rest(&content));
        let room = self
            .max_chars
            .saturating_sub(char_count(&rest.text) + BLANK_LINE.len());
        let mut offered = self.in_order_of_worth(&content).peekable();
        let best = offered.peek().map(|best| best.range.start).or(rest.start)?;
        let packed = self.packer(room).pack(offered, MAX_MISFITS);
        rest.left_out.count += content.count_matches_outside(&packed);
        Some(Matches {
            start: packed.range().map_or(best, |range| range.start),
            content: packed.text,
            rest: rest.text,
            scope: Scope::BestPassages,
            left_out: rest.left_out,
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

    /// The beginning of each entry comes before the rest of any.
    fn passages_of_entries(&self, entries: &[usize]) -> Vec<Passage> {
        let mut numbered = Vec::new();
        for &entry in entries {
            let passages = self
                .page
                .passages(self.page.entry_with_comment(entry), self.passage_chars());
            numbered.extend(passages.into_iter().enumerate());
        }
        numbered.sort_by_key(|(number, _)| *number);
        numbered.into_iter().map(|(_, passage)| passage).collect()
    }

    fn rank(&mut self, range: Range<usize>, max_chars: usize) -> Ranked {
        let within = |offset: usize| offset.clamp(range.start, range.end);
        let mut passages = self
            .page
            .passages(range.start..within(self.lead.start), max_chars);
        passages.extend(
            self.page
                .passages(within(self.lead.end)..range.end, max_chars),
        );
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

    /// Writes the matches in the rest that are worth their `room` beside those in the content.
    fn match_rest(&mut self, content: &Ranked, room: usize) -> RestMatches {
        let page = self.page;
        let room = room.saturating_sub(REST_LABEL.len());
        let max_chars = if content.best.is_empty() {
            self.passage_chars()
        } else {
            REST_PASSAGE_CHARS
        };
        let max_chars = max_chars.min(room * 2 / 3).max(MIN_PASSAGE_CHARS);
        let coverage_of =
            |ranker: &Ranker, passage: &Passage| ranker.coverage(&page.text[passage.range.clone()]);
        let content_terms = self.ranker.weighed_terms();
        let rest = self.rank(page.content_end..page.text.len(), max_chars);
        // Only the rest has one of the query's terms.
        let has_own_term = self.ranker.weighed_terms() > content_terms;
        let top = content.best.first().map(|&index| &content.passages[index]);
        let needed = match top {
            Some(top) if !has_own_term => coverage_of(&self.ranker, top) * MIN_REST_SHARE,
            _ => 0.0,
        };
        let matches = rest.best.iter().map(|&index| rest.passages[index].clone());
        let start = matches.clone().next().map(|best| best.range.start);
        let worthy = matches.filter(|passage| coverage_of(&self.ranker, passage) > needed);
        let packed = self.packer(room).pack(worthy, MAX_MISFITS);
        let left_out = LeftOut {
            count: rest.count_matches_outside(&packed),
            in_rest: start
                .filter(|_| packed.text.is_empty())
                .map(|start| page.to_char_offset(start)),
        };
        let label = if packed.text.is_empty() {
            ""
        } else {
            REST_LABEL
        };
        RestMatches {
            text: label.to_owned() + &packed.text,
            start,
            left_out,
        }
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
}
