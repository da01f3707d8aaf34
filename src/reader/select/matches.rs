//! Answers a query with its lead, and then with the best passages in the room that is left.
//!
//! `Finder::new` chooses the lead and ranks the passages. `Finder::pack` then fits both into the room
//! that the result's notes have left. Matches from the rest come last.

use std::ops::Range;

use super::cuts::MIN_PASSAGE_CHARS;
use super::lead::{self, Lead, LeadKind};
use super::packing::{BLANK_LINE, Packed, Packer};
use super::prompt::{GENERAL_WORDS, Prompt, RELEASE_WORDS};
use super::ranking::{Ranker, Ranking};
use super::{absence, names};
use crate::reader::page::{CharOffset, Page};
use crate::text::char_count;

/// The longest passage, which is enough for a paragraph with its example.
const MAX_PASSAGE_CHARS: usize = 1000;
/// A prompt has several parts, so even a small cap must hold several passages.
const MIN_PASSAGES_IN_RESULT: usize = 5;
/// The rest is mostly menus, of which a few lines are enough.
const REST_PASSAGE_CHARS: usize = 200;
/// If the content has matches, one in the rest needs this share of the best one's coverage.
const MIN_REST_SHARE: f32 = 0.8;
/// After this many passages have not fitted, the result counts as full.
const MAX_MISFITS: usize = 20;
const REST_LABEL: &str = "[Outside the content, or hidden:]\n\n";

pub struct Matches {
    /// The lead and the passages of the content. It is empty if none of them fits.
    pub content: String,
    /// The passages of the rest, under their label. It may be empty.
    pub rest: String,
    /// Where the first passage begins, or would begin if it fitted.
    pub start: usize,
    pub summary: Summary,
}

/// What the footer says about a query's result.
#[derive(Clone, Copy)]
pub struct Summary {
    pub lead: LeadKind,
    /// Where the lead goes on, if it did not fit.
    pub cut_at: Option<CharOffset>,
    /// Whether passages were ranked. If not, `left_out` counts the other mentions of a name.
    pub is_ranked: bool,
    pub has_passages: bool,
    /// How many matching passages are not shown.
    pub left_out: usize,
    /// The best match in the rest, if none from there is shown.
    pub in_rest: Option<CharOffset>,
}

pub struct Finder<'a> {
    page: &'a Page,
    lead: Lead,
    passage_chars: usize,
    ranker: Ranker<'a>,
    content: Ranking,
    rest: Ranking,
    /// The matches in the rest that are good enough to show.
    worthy_rest: Vec<Range<usize>>,
    /// The query's words that the page lacks.
    pub absent: Vec<String>,
    /// Whether nothing matches, or the query is only about absent words.
    pub is_miss: bool,
}

/// The three parts of a result.
struct Parts {
    lead: Packed,
    content: Packed,
    rest: Packed,
}

impl Parts {
    fn cover(&self, range: &Range<usize>) -> bool {
        self.lead.covers(range) || self.content.covers(range) || self.rest.covers(range)
    }
}

impl<'a> Finder<'a> {
    /// `section` is what the URL's fragment names.
    pub fn new(page: &'a Page, query: &str, section: Option<Range<usize>>, room: usize) -> Self {
        let prompt = Prompt::new(query);
        let lead = Lead::of(page, &prompt, section, room);
        let mut finder = Self {
            page,
            passage_chars: (room / MIN_PASSAGES_IN_RESULT)
                .clamp(MIN_PASSAGE_CHARS, MAX_PASSAGE_CHARS),
            ranker: Ranker::new(page, Prompt::new(&lead.subject)),
            lead,
            content: Ranking::default(),
            rest: Ranking::default(),
            worthy_rest: Vec::new(),
            absent: Vec::new(),
            is_miss: false,
        };
        if !finder.lead.subject.is_empty() {
            // A small cap keeps the result short by itself.
            finder.rank_content(prompt.is_short() && finder.passage_chars == MAX_PASSAGE_CHARS);
            finder.rank_rest();
            finder.compare_with_page(&prompt);
        }
        finder
    }

    /// Finds what the page lacks of the query. If that is all of its subject, the opening leads.
    fn compare_with_page(&mut self, prompt: &Prompt) {
        let page = self.page;
        let subject = prompt.without(&[], &[GENERAL_WORDS, RELEASE_WORDS]);
        let is_general = subject.is_empty() && !prompt.terms.is_empty();
        if !is_general {
            self.absent = absence::absent_words(&self.ranker.prompt, page);
        }
        if !matches!(self.lead.kind, LeadKind::None | LeadKind::Content) {
            return;
        }
        let absent = Vec::from_iter(self.absent.iter().map(String::as_str));
        let is_only_absent =
            !absent.is_empty() && prompt.without(&absent, &[GENERAL_WORDS]).is_empty();
        self.is_miss = is_only_absent || !(is_general || self.has_matches());
        let has_only_general_matches =
            self.ranker.weighed_terms() > 0 && self.ranker.coverage(&subject) == 0.0;
        if self.lead.kind == LeadKind::None && (has_only_general_matches || !self.has_matches()) {
            self.lead = Lead::of_start(LeadKind::Opening, page, prompt);
        }
    }

    pub fn lead_kind(&self) -> LeadKind {
        self.lead.kind
    }

    fn has_matches(&self) -> bool {
        !self.content.best.is_empty() || !self.rest.best.is_empty()
    }

    fn rank_content(&mut self, is_short: bool) {
        let page = self.page;
        let mut passages = page.passages(0..page.content_end, self.passage_chars);
        self.ranker.score(&mut passages);
        self.ranker.fall_back_to_literal(&mut passages);
        // A subject is looked for in other releases only if those that were named lack it.
        let is_in_lead = |range: &Range<usize>| self.lead.holds(range.start);
        let is_in_span = self.lead.kind == LeadKind::Releases
            && passages
                .iter()
                .any(|passage| passage.is_match && is_in_lead(&passage.range));
        let is_wanted = |range: &Range<usize>| {
            !is_in_span || is_in_lead(range) || !page.is_in_release(range.end - 1)
        };
        self.content = self.ranker.order(&passages, is_short, is_wanted);
    }

    fn rank_rest(&mut self) {
        let page = self.page;
        let best_of_content = self.content.best.first();
        let mut max_chars = self.passage_chars;
        if best_of_content.is_some() || self.lead.kind == LeadKind::Content {
            max_chars = max_chars.min(REST_PASSAGE_CHARS);
        }
        let mut passages = page.passages(page.content_end..page.text.len(), max_chars);
        let known_terms = self.ranker.weighed_terms();
        self.ranker.score(&mut passages);
        if best_of_content.is_none() {
            self.ranker.fall_back_to_literal(&mut passages);
        }
        self.rest = self.ranker.order(&passages, false, |_| true);
        self.worthy_rest = self.rest.best.clone();
        // If only the rest has one of the query's terms, all of its matches are worth showing.
        if let Some(best) = best_of_content
            && self.ranker.weighed_terms() == known_terms
        {
            let coverage = |range: &Range<usize>| self.ranker.coverage(&page.text[range.clone()]);
            let needed = coverage(best) * MIN_REST_SHARE;
            self.worthy_rest.retain(|range| coverage(range) > needed);
        }
    }

    pub fn pack(&self, query: &str, room: usize) -> Matches {
        let page = self.page;
        let lead_passages = self.lead_passages();
        let mut parts = self.fill(self.pack_lead(&lead_passages, room), room);
        let mut wanted = self.content.best.iter().chain(self.worthy_rest.first());
        // After a miss, the outline needs the room.
        let is_crowded = self.is_miss || !wanted.all(|range| parts.cover(range));
        if is_crowded && char_count(&parts.lead.text) > lead::share_of(room) {
            parts = self.fill(self.pack_lead(&lead_passages, lead::share_of(room)), room);
        }

        let is_ranked = !self.lead.subject.is_empty();
        let mut left_out = [&self.content.matches[..], &self.rest.matches].concat();
        let mut best_of_rest = self.rest.best.first().cloned();
        if !is_ranked && self.lead.kind == LeadKind::Entries {
            left_out = names::mentions(&page.text, query);
            best_of_rest = left_out
                .iter()
                .find(|range| range.start >= page.content_end)
                .cloned();
        }
        left_out.retain(|range| !parts.cover(range));
        best_of_rest.take_if(|range| !parts.rest.text.is_empty() || parts.cover(range));
        let unshown = lead_passages.iter().filter(|range| !parts.cover(range));
        let cut_at = unshown.map(|range| range.start).min();
        let summary = Summary {
            lead: self.lead.kind,
            cut_at: cut_at.map(|offset| page.to_char_offset(offset)),
            is_ranked,
            has_passages: !parts.content.text.is_empty() || !parts.rest.text.is_empty(),
            left_out: left_out.len(),
            in_rest: best_of_rest.map(|range| page.to_char_offset(range.start)),
        };

        let mut best = lead_passages
            .iter()
            .chain(&self.content.best)
            .chain(&self.rest.best);
        let start = parts.lead.start().or(parts.content.start());
        let mut texts = vec![parts.lead.text, parts.content.text];
        texts.retain(|text| !text.is_empty());
        let label = if parts.rest.text.is_empty() {
            ""
        } else {
            REST_LABEL
        };
        Matches {
            content: texts.join(BLANK_LINE),
            rest: label.to_owned() + &parts.rest.text,
            start: start.or(best.next().map(|range| range.start)).unwrap_or(0),
            summary,
        }
    }

    /// The lead's passages. The beginning of each entry comes before the remainder of any.
    fn lead_passages(&self) -> Vec<Range<usize>> {
        let mut numbered = Vec::new();
        for range in &self.lead.ranges {
            let passages = self.page.passages(range.clone(), self.passage_chars);
            numbered.extend(
                passages
                    .into_iter()
                    .map(|passage| passage.range)
                    .enumerate(),
            );
        }
        numbered.sort_by_key(|(number, _)| *number);
        numbered.into_iter().map(|(_, range)| range).collect()
    }

    fn pack_lead(&self, passages: &[Range<usize>], room: usize) -> Packed {
        if self.lead.kind == LeadKind::Content {
            // After a miss, any link may lead to the answer.
            return self.packer(room).whole_content(!self.has_matches());
        }
        // A lead must have no gap, so the first passage that does not fit is its end.
        self.packer(room).pack(passages, 1)
    }

    /// Gives the room that a lead has left to the passages.
    fn fill(&self, lead: Packed, room: usize) -> Parts {
        let after = |room: usize, packed: &Packed| {
            room.saturating_sub(char_count(&packed.text) + BLANK_LINE.len())
        };
        let is_new = |range: &&Range<usize>| !lead.covers(range);
        let left = after(room, &lead);
        let mut room_for_rest = left;
        if self.content.best.iter().any(|range| is_new(&range)) {
            room_for_rest = (left / 8).max(2 * REST_PASSAGE_CHARS).min(left / 3);
        }
        let rest = self
            .packer(room_for_rest.saturating_sub(REST_LABEL.len()))
            .pack(self.worthy_rest.iter().filter(is_new), MAX_MISFITS);
        let label_len = rest.start().map_or(0, |_| REST_LABEL.len());
        let offered = self.content.best.iter().chain(&self.content.neighbours);
        let content = self
            .packer(after(left, &rest).saturating_sub(label_len))
            .pack(offered.filter(is_new), MAX_MISFITS);
        Parts {
            lead,
            content,
            rest,
        }
    }

    fn packer(&self, max_chars: usize) -> Packer<'_> {
        Packer {
            page: self.page,
            ranker: &self.ranker,
            max_chars,
        }
    }
}
