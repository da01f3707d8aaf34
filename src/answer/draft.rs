//! Lifts citation marks out of Markdown, leaving its code alone.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use super::{Answer, Source};

/// Bounds the work of merging and resolving. A search returns a few dozen at most.
const MAX_SOURCES: usize = 1000;
/// A larger number in brackets is a year or a quantity, unless a source has it.
const MAX_STRAY_MARK: usize = 99;

pub struct Draft<'a> {
    pub(super) text: &'a str,
    /// In order. Code is never cut, and never gets a mark.
    code: Vec<Range<usize>>,
    /// What to take out of the text, and the source to cite in its place.
    cuts: Vec<(Range<usize>, Option<usize>)>,
    sources: Vec<Source>,
}

impl<'a> Draft<'a> {
    pub fn new(text: &'a str) -> Self {
        let code = (Parser::new(text).into_offset_iter())
            .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))))
            .map(|(_, range)| range)
            .collect();
        Self {
            text,
            code,
            cuts: Vec::new(),
            sources: Vec::new(),
        }
    }

    /// Adds a source, and returns the index to cite it by.
    pub fn add(&mut self, source: Source) -> Option<usize> {
        (self.sources.len() < MAX_SOURCES).then(|| {
            self.sources.push(source);
            self.sources.len() - 1
        })
    }

    /// Cites `source` for the claim that ends at byte `end`.
    pub fn cite(&mut self, end: usize, source: usize) {
        let end = match self.code_at(end.saturating_sub(1)) {
            // Anything after a closing fence would keep the block open.
            Some(code) if self.text[code.clone()].contains('\n') => return,
            Some(code) => code.end,
            None => end,
        };
        self.cut(end..end, Some(source));
    }

    /// Turns each `[n]` into a citation of the source numbered so, or removes it if there is none.
    /// With `groups`, also reads `[1, 2]`, which in Google's own text is never a mark.
    pub fn lift_marks(&mut self, numbered: Vec<(usize, Source)>, groups: bool) {
        let listed: Vec<_> = numbered
            .into_iter()
            .filter_map(|(n, source)| Some((n, self.add(source)?)))
            .collect();
        let find = |n: usize| {
            listed
                .iter()
                .find(|listed| listed.0 == n)
                .map(|listed| listed.1)
        };
        let text = self.text;
        for (open, _) in text.match_indices('[') {
            let rest = &text[open + 1..];
            let after = rest.trim_start_matches(|c: char| c.is_ascii_digit() || ", ".contains(c));
            let inside = &rest[..rest.len() - after.len()];
            let numbers: Result<Vec<usize>, _> = inside.split(", ").map(str::parse).collect();
            let is_mark = match numbers.as_deref() {
                Ok(&[n]) => find(n).is_some() || (1..=MAX_STRAY_MARK).contains(&n),
                Ok(several) => groups && several.iter().all(|&n| find(n).is_some()),
                Err(_) => false,
            };
            let is_code = || self.code_at(open).is_some() || ends_in_variable(&text[..open]);
            if is_mark && after.starts_with(']') && !after.starts_with("](http") && !is_code() {
                for n in numbers.into_iter().flatten() {
                    self.cut(open..open + inside.len() + 2, find(n));
                }
            }
        }
    }

    pub fn finish(mut self) -> Answer {
        self.cuts.sort_by_key(|(range, _)| range.start);
        let (mut text, mut marks, mut from) = (String::new(), Vec::new(), 0);
        for (range, source) in self.cuts {
            text += &self.text[from..range.start.max(from)];
            marks.extend(source.map(|source| (text.len(), source)));
            from = range.end.max(from);
        }
        text += &self.text[from..];
        let lead = text.len() - text.trim_start_matches('\n').len();
        let text = text[lead..].trim_end().to_owned();
        for (offset, _) in &mut marks {
            *offset = offset.saturating_sub(lead).min(text.len());
        }
        Answer {
            text,
            marks,
            sources: self.sources,
            ..Answer::default()
        }
    }

    pub(super) fn cut(&mut self, range: Range<usize>, source: Option<usize>) {
        self.cuts.push((range, source));
    }

    pub(super) fn code_at(&self, offset: usize) -> Option<Range<usize>> {
        let next = self.code.partition_point(|code| code.end <= offset);
        self.code
            .get(next)
            .filter(|code| code.contains(&offset))
            .cloned()
    }
}

/// Tells `a[1]` and `my_list[1]` without backticks from a cited word, or a unit as in `5 m[1]`.
fn ends_in_variable(text: &str) -> bool {
    let front = text.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let word = &text[front.len()..];
    let is_letter = matches!(word.as_bytes(), [b'a'..=b'z'])
        && (front.is_empty() || front.ends_with([' ', '\n', '(']))
        && !front
            .trim_end_matches(' ')
            .ends_with(|c: char| c.is_ascii_digit());
    is_letter || (word.trim_matches('_').contains('_') && word == word.to_lowercase())
}
