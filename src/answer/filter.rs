//! Enforces the domain filter on an answer's sources, and notes what that did.

use super::{Answer, Source, Visibility};
use crate::{
    query::{DomainFilter, Verdict},
    text::plural,
};

impl Answer {
    /// A source outside the filter is marked as removed, so that the others keep their numbers.
    pub fn filter(&mut self, filter: &DomainFilter) {
        if filter.is_empty() {
            return;
        }
        let mut dropped = 0;
        let mut unsure = 0;
        for source in self.sources_mut() {
            match judge(source, filter) {
                Verdict::Keep => {}
                Verdict::Unsure => unsure += 1,
                Verdict::Drop => {
                    source.visibility = Visibility::Removed;
                    dropped += 1;
                }
            }
        }

        if dropped == 0 {
            self.notes.push("Domain filter applied.".into());
        } else {
            let is_none_left = self.sources().all(Source::is_removed);
            self.is_unsourced |= is_none_left;
            self.notes.push(format!(
                "Dropped {} outside the domain filter; the text may still draw on what was dropped.",
                plural(dropped, "source")
            ));
        }
        if unsure > 0 {
            let sources = plural(unsure, "source");
            self.notes
                .push(format!("Could not check {sources} against the filter."));
        }
    }
}

fn judge(source: &Source, filter: &DomainFilter) -> Verdict {
    if source.is_redirect() {
        filter.judge_site(source.site.as_deref())
    } else {
        filter.judge_page(&source.url)
    }
}
