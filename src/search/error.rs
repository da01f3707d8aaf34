//! A search that no engine answered. Each engine keeps its own cause and its own advice.

use std::fmt;

use crate::error::{Failure, Kind, Reader};

#[derive(Clone, Debug)]
pub struct EngineFailure {
    /// `None` if no engine was asked.
    pub engine: Option<&'static str>,
    pub failure: Failure,
}

#[derive(Clone, Debug)]
pub struct SearchError {
    /// In the order in which the engines were asked. Never empty.
    pub failures: Vec<EngineFailure>,
    /// Engines that the user could choose instead.
    pub alternatives: Option<String>,
}

impl SearchError {
    /// That of the last engine.
    pub fn kind(&self) -> Kind {
        self.failures
            .last()
            .map_or(Kind::Internal, |last| last.failure.kind)
    }

    pub fn cause(&self) -> String {
        self.for_each_engine(|failure| failure.cause.clone())
            .join(" ")
    }

    pub fn hint(&self, reader: Reader) -> String {
        let mut hints = self.for_each_engine(|failure| failure.hint.for_reader(reader));
        hints.extend(self.alternatives.clone());
        hints.join(" ")
    }

    pub fn describe(&self, reader: Reader) -> String {
        let mut lines = self.for_each_engine(|failure| failure.describe(reader));
        lines.extend(self.alternatives.clone());
        format!("Search failed: {}", lines.join("\n"))
    }

    /// Where there are several engines, each text follows its engine's name.
    fn for_each_engine(&self, text_of: impl Fn(&Failure) -> String) -> Vec<String> {
        let describe = |EngineFailure { engine, failure }: &EngineFailure| match engine {
            Some(engine) if self.failures.len() > 1 => format!("{engine}: {}", text_of(failure)),
            _ => text_of(failure),
        };
        self.failures.iter().map(describe).collect()
    }
}

impl From<Failure> for SearchError {
    fn from(failure: Failure) -> Self {
        Self {
            failures: vec![EngineFailure {
                engine: None,
                failure,
            }],
            alternatives: None,
        }
    }
}

impl fmt::Display for SearchError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.describe(Reader::Person))
    }
}

impl std::error::Error for SearchError {}
