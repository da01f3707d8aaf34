//! The one text block that the model reads, within its cap.

use super::{Answer, Source};
use crate::text::{chars, clip, one_line};

const INCOMPLETE: &str = "Incomplete: the answer was cut off.\n";
const UNSOURCED: &str = "Unsourced: no web source backs this, so it may be wrong.\n";
const TRUNCATED: &str = " Text truncated.";
const SOURCES: &str = "\n\nSources:";
const CLOSING_FENCE: &str = "\n```\n";

/// An answer as it is shown.
#[derive(Clone, Debug, Default)]
pub struct Page {
    /// The whole result: labels, body, sources and last line.
    pub text: String,
    /// The answer alone, with its marks.
    pub body: String,
    /// `[n]` refers to `sources[n - 1]`.
    pub sources: Vec<Source>,
    pub truncated: bool,
}

impl Answer {
    /// `stamp` opens the last line and is never cut.
    pub fn render(&self, stamp: &str, max_chars: usize) -> Page {
        let labels = [(self.incomplete, INCOMPLETE), (self.unsourced, UNSOURCED)];
        let mut head: String = labels
            .iter()
            .filter(|label| label.0)
            .map(|label| label.1)
            .collect();
        if !head.is_empty() {
            head.push('\n');
        }
        let room = max_chars.saturating_sub(chars(&head) + chars(stamp) + "\n\n".len());
        let notes: String = self.notes.iter().map(|note| format!(" {note}")).collect();
        let notes = clip(&notes, room / 3);
        let searches = match &*one_line(&self.searches.join("; ")) {
            "" => String::new(),
            list => clip(&format!("\n\nGoogle searches: {list}"), room / 6),
        };
        let room = room - chars(&notes) - chars(&searches);

        let mut page = self.fit(room);
        if page.truncated {
            page = self.fit(room.saturating_sub(TRUNCATED.len() + CLOSING_FENCE.len()));
        }
        let sources: String = page
            .sources
            .iter()
            .zip(1..)
            .map(|(s, n)| s.line(n))
            .collect();
        let heading = if sources.is_empty() { "" } else { SOURCES };
        let truncated = if page.truncated { TRUNCATED } else { "" };
        let body = &page.body;
        page.text =
            format!("{head}{body}{heading}{sources}{searches}\n\n{stamp}{truncated}{notes}");
        page
    }

    /// Takes claims, each with the sources that it adds, while they fit in `room` characters.
    fn fit(&self, room: usize) -> Page {
        let mut page = Page::default();
        let mut room = room.saturating_sub(if self.sources.is_empty() {
            0
        } else {
            SOURCES.len()
        });
        let mut numbers = vec![None; self.sources.len()];
        for (claim, sources, is_marked) in self.claims() {
            // When not all of it fits, a claim and its sources share what is left.
            let allowance = room.saturating_sub(chars(claim)).max(room / 2);
            let (mut spent, mut marks) = (0, String::new());
            for &index in &sources {
                let (source, is_new) = (&self.sources[index], numbers[index].is_none());
                let number = numbers[index].unwrap_or(page.sources.len() + 1);
                let mark = if is_marked {
                    format!("[{number}]")
                } else {
                    String::new()
                };
                let cost = mark.len()
                    + if is_new {
                        chars(&source.line(number))
                    } else {
                        0
                    };
                if spent + cost > allowance {
                    page.truncated = true;
                    continue;
                }
                spent += cost;
                marks += &mark;
                if is_new {
                    numbers[index] = Some(number);
                    page.sources.push(source.clone());
                }
            }
            if is_marked && marks.is_empty() && !page.body.is_empty() {
                break;
            }
            let kept = clip(claim, room - spent);
            room -= spent + chars(&kept);
            page.body += &kept;
            let is_cut = kept != claim;
            if is_cut && page.body.matches("```").count() % 2 == 1 {
                page.body += CLOSING_FENCE;
            }
            page.body += &marks;
            page.truncated |= is_cut;
            if page.truncated {
                break;
            }
        }
        page
    }

    /// The text up to each run of marks with their sources; last, the rest with the uncited ones.
    fn claims(&self) -> Vec<(&str, Vec<usize>, bool)> {
        let (mut claims, mut from) = (Vec::new(), 0);
        let mut uncited: std::collections::BTreeSet<_> = (0..self.sources.len()).collect();
        for run in self.marks.chunk_by(|a, b| a.0 == b.0) {
            let mut sources = Vec::new();
            for &(_, source) in run {
                uncited.remove(&source);
                if !sources.contains(&source) {
                    sources.push(source);
                }
            }
            claims.push((&self.text[from..run[0].0], sources, true));
            from = run[0].0;
        }
        claims.push((&self.text[from..], uncited.into_iter().collect(), false));
        claims
    }
}

impl Source {
    fn line(&self, number: usize) -> String {
        match self.site.as_ref().filter(|_| self.is_redirect()) {
            Some(site) => format!("\n[{number}] {site} {}", self.url),
            None => format!("\n[{number}] {}", self.url),
        }
    }
}
