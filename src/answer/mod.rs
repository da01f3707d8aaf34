//! The result of a search, from the engine that found it to the text that the model reads.
//!
//! An engine builds an `Answer`. Its links are then resolved, `source` applies the domain filter,
//! `fit` shortens it to the cap, and `render` writes it. None of these steps changes a word or a
//! number of the text, because no rule can tell a citation mark such as `[2]` from an index in
//! code. `reply` finds the URLs in an answer that has no list of sources of its own, and `excerpts`
//! has what is particular to a list of pages.

mod excerpts;
mod fit;
#[cfg(test)]
mod properties;
mod render;
mod reply;
mod source;

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

pub use excerpts::{Hit, MAX_RESULTS};
use serde::{Deserialize, Serialize, Serializer};
pub use source::{Placement, Source, Visibility};

use crate::text::strip_controls;

/// Who wrote the text. The names are promised: `--json` prints them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Google's grounded search itself.
    #[default]
    Search,
    /// agy's model, restating a search.
    Reply,
    /// The pages themselves.
    Excerpts,
}

/// A warning about an answer. The names are promised: `--json` prints them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Label {
    /// The engine stopped before the end.
    Incomplete,
    /// No web source backs the text.
    Unsourced,
    /// We cut the text to fit the cap.
    Truncated,
    /// An engine that gives excerpts found nothing.
    NoResults,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    /// A part for each search that the engine ran.
    pub parts: Vec<Part>,
    pub origin: Origin,
    /// The name of the engine that answered.
    pub engine: String,
    pub labels: BTreeSet<Label>,
    /// What the Gemini API searched for, which its terms ask to show.
    pub searches: Vec<String>,
    /// The local date of the search.
    pub date: String,
    /// The engine that the last line names. With only one chosen, Google's answers name none.
    pub credited_engine: Option<String>,
    pub is_cached: bool,
    /// The closing sentences of the last line.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub timings: Timings,
}

/// One search's text with its sources. The numbers start again in each part.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Part {
    /// What was searched for, which is shown when there are several parts.
    pub query: String,
    pub text: String,
    pub sources: Vec<Source>,
}

impl Part {
    pub fn new(text: &str, sources: Vec<Source>) -> Self {
        let text = strip_controls(text);
        Self {
            query: String::new(),
            text: text.trim_start_matches('\n').trim_end().into(),
            sources,
        }
    }
}

impl Answer {
    /// An answer that is Google's grounded result.
    pub fn from_parts(parts: Vec<Part>) -> Self {
        let mut answer = Self {
            parts,
            ..Self::default()
        };
        if answer.sources().next().is_none() {
            answer.labels.insert(Label::Unsourced);
        }
        answer
    }

    pub fn has(&self, label: Label) -> bool {
        self.labels.contains(&label)
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.parts.iter().flat_map(|part| &part.sources)
    }

    pub fn sources_mut(&mut self) -> impl Iterator<Item = &mut Source> {
        self.parts.iter_mut().flat_map(|part| &mut part.sources)
    }

    /// Whether it is worth asking another engine for something better.
    pub fn lacks_sources(&self) -> bool {
        self.has(Label::Unsourced) || self.has(Label::NoResults)
    }
}

#[derive(Clone, Copy)]
pub enum Phase {
    Queue,
    Start,
    Plan,
    Search,
    Reply,
    Links,
}

/// The names of the phases, in the order of `Phase`, and of the total. They are promised:
/// `search --json` prints them.
#[rustfmt::skip]
const TIMING_NAMES: [&str; 7] =
    ["queue_ms", "start_ms", "plan_ms", "search_ms", "reply_ms", "links_ms", "total_ms"];

/// Where the time of a call went, in milliseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timings {
    phases: [u128; 6],
    pub total_ms: u128,
}

impl Timings {
    pub fn add(&mut self, phase: Phase, time: Duration) {
        self.phases[phase as usize] += time.as_millis();
    }
}

impl Serialize for Timings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let times = self.phases.iter().chain([&self.total_ms]);
        serializer.collect_map(TIMING_NAMES.iter().zip(times))
    }
}

/// Names the total, and each phase that took any time.
impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (name, time) in TIMING_NAMES.iter().zip(self.phases) {
            if time > 0 {
                write!(f, "{name}={time} ")?;
            }
        }
        write!(f, "total_ms={}", self.total_ms)
    }
}
