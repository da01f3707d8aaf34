//! Shortens an answer to the cap, giving up the least useful things first: long redirect links,
//! then sources that nothing cites, and only then the end of the text.

use std::collections::HashSet;

use super::{Answer, Label, Origin, Part, Placement, Visibility};
use crate::text::{byte_offset, char_count, clip};

// The shares of the cap, as divisors, that things other than the text may take.
const NOTES_SHARE: usize = 4;
const SEARCHES_SHARE: usize = 8;
/// The share of redirect links, beside a text that is too long even without them.
const LINKS_SHARE: usize = 4;
/// Rather than cut excerpts shorter than this, the last result is left out.
const MIN_EXCERPT_CHARS: usize = 100;

impl Answer {
    /// Shortens the answer until `render` gives at most `max_chars` characters, unless one URL
    /// alone is longer.
    pub fn fit(&mut self, max_chars: usize) {
        if self.rendered_len() <= max_chars {
            return;
        }
        clip_list(&mut self.notes, max_chars / NOTES_SHARE);
        clip_list(&mut self.searches, max_chars / SEARCHES_SHARE);

        self.hide_redirect_links();
        if self.rendered_len() > max_chars {
            self.parts.iter_mut().for_each(Part::drop_uncited_sources);
        }
        if self.rendered_len() > max_chars {
            self.truncate(max_chars);
        }
        self.restore_redirect_links(max_chars.saturating_sub(self.rendered_len()));
    }

    fn rendered_len(&self) -> usize {
        char_count(&self.render())
    }

    fn hide_redirect_links(&mut self) {
        for source in self.sources_mut() {
            if source.is_redirect() && !source.is_removed() {
                source.visibility = Visibility::SiteOnly;
            }
        }
    }

    /// Shows hidden links again, in order, while they add at most `room` characters.
    fn restore_redirect_links(&mut self, mut room: usize) {
        let hidden = self
            .sources_mut()
            .filter(|source| source.visibility == Visibility::SiteOnly);
        for source in hidden {
            let hidden_len = char_count(&source.reference());
            source.visibility = Visibility::Url;
            let written_len = source.span().map_or(0, |span| span.len());
            let shown_len = char_count(&source.reference()).max(written_len);
            let cost = shown_len.saturating_sub(hidden_len);
            if cost > room {
                source.visibility = Visibility::SiteOnly;
                return;
            }
            room -= cost;
        }
    }

    /// Cuts all texts and excerpts to the longest common length that fits the cap.
    fn truncate(&mut self, max_chars: usize) {
        self.labels.insert(Label::Truncated);
        let cut = |answer: &Self, limit| {
            let mut answer = answer.clone();
            answer.parts.iter_mut().for_each(|part| part.cut_to(limit));
            answer.restore_redirect_links(max_chars / LINKS_SHARE);
            answer
        };
        let fits = |answer: &Self, limit| cut(answer, limit).rendered_len() <= max_chars;
        let has_excerpts = self.origin == Origin::Excerpts;
        while has_excerpts && self.sources().count() > 1 && !fits(self, MIN_EXCERPT_CHARS) {
            self.parts[0].sources.pop();
        }
        while self.parts.len() > 1 && !fits(self, 0) {
            self.parts.pop();
        }
        if !fits(self, 0) {
            self.notes.clear();
            self.searches.clear();
            self.sources_mut().for_each(|source| source.title = None);
        }
        let lengths = self.parts.iter().map(|part| part.text.len());
        let limit = longest_fitting(lengths.fold(max_chars, usize::max), |limit| {
            fits(self, limit)
        });
        *self = cut(self, limit);
    }
}

/// The greatest length up to `max` that `fits`, or 0 if none does.
fn longest_fitting(max: usize, fits: impl Fn(usize) -> bool) -> usize {
    let mut fitting = 0;
    let mut too_long = max + 1;
    while too_long - fitting > 1 {
        let length = fitting.midpoint(too_long);
        if fits(length) {
            fitting = length;
        } else {
            too_long = length;
        }
    }
    fitting
}

impl Part {
    /// Cuts the text and each excerpt to `limit` characters, and drops sources that are then uncited.
    fn cut_to(&mut self, limit: usize) {
        for source in &mut self.sources {
            if let Placement::Excerpt(excerpt) = &mut source.placement {
                excerpt.text = clip(&excerpt.text, limit);
            }
        }
        let mut end = byte_offset(&self.text, limit);
        if end == self.text.len() {
            return;
        }
        // Half a URL leads somewhere else, and half a mark cites something else.
        let mut spans = self.sources.iter().filter_map(|source| source.span());
        if let Some(span) = spans.find(|span| span.contains(&end)) {
            end = span.start;
        }
        let before_digits = self.text[..end].trim_end_matches(|c: char| c.is_ascii_digit());
        if let Some(before_mark) = before_digits.strip_suffix('[') {
            end = before_mark.len();
        }

        self.text.truncate(end);
        self.text.push('…');
        for source in &mut self.sources {
            if source.span().is_some_and(|span| span.end > end) {
                source.placement = Placement::Listed;
            }
        }
        self.drop_uncited_sources();
    }

    /// Drops the listed sources that no mark cites. An index such as `argv[2]` passes for a mark.
    fn drop_uncited_sources(&mut self) {
        let cited = bracketed_numbers(&self.text);
        self.sources.retain(|source| {
            !matches!(source.placement, Placement::Listed) || cited.contains(&source.number)
        });
    }
}

/// Every number that stands as `[1]` or in `[1, 2]`.
pub(super) fn bracketed_numbers(text: &str) -> HashSet<usize> {
    text.split('[')
        .skip(1)
        .filter_map(|after_bracket| after_bracket.split_once(']'))
        .flat_map(|(inside, _)| inside.split(','))
        .filter_map(|number| number.trim().parse().ok())
        .collect()
}

/// Shortens a list until its items, with a separator each, take at most `room` characters.
fn clip_list(items: &mut Vec<String>, mut room: usize) {
    const SEPARATOR_LEN: usize = 2;
    for item in items.iter_mut() {
        *item = clip(item, room.saturating_sub(SEPARATOR_LEN));
        room = room.saturating_sub(char_count(item) + SEPARATOR_LEN);
    }
    items.retain(|item| !item.is_empty());
}
