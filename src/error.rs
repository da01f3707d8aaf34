//! Why a call failed, and what its reader should do about it.
//!
//! A `Failure` has a `Kind` for programs, a cause in the service's own words, and a `Hint`. The code
//! that recognises a failure writes its hint, and the hint is phrased for a `Reader` when shown.
//! A `CallError` is all that went wrong in one call of a tool.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::text::{clip, one_line, rough_duration};

/// Keeps a stack trace or an HTML page out of the model's context.
const MAX_CAUSE_CHARS: usize = 500;

/// The names are promised: `--json` prints them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    BadQuery,
    BadOption,
    Busy,
    Nested,
    Timeout,
    Internal,
    UnusableFolder,
    AgyMissing,
    AgyOutdated,
    SignedOut,
    WantsBrowser,
    Eligibility,
    Overloaded,
    Network,
    Denied,
    ForbiddenTool,
    Quota,
    Credits,
    Suspended,
    Region,
    BadKey,
    Billing,
    ApiRejected,
    Refused,
    PrivateAddress,
    HttpError,
    Unreadable,
    TooLarge,
    Unknown,
}

impl Kind {
    /// Whether the same request may work a moment later.
    fn is_retryable(self) -> bool {
        use Kind::*;
        matches!(
            self,
            Timeout | SignedOut | Eligibility | Overloaded | Network | Denied | Unknown
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reader {
    /// A small model, which must act on the hint or relay it.
    Model,
    /// A person who ran a command.
    Person,
    /// A person who ran `doctor`, and so needs no advice to run it.
    DoctorUser,
}

/// What to do about a failure. An action completes "Ask the user to …", as in `add credit`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Hint {
    /// Nothing works until the user has taken this action.
    Fix(String),
    /// Another try may work, and otherwise this action may.
    RetryOrFix(String),
    /// Another try may work, and no fix is known.
    Retry,
    /// Whole sentences for each reader.
    Text { model: String, person: String },
}

impl Hint {
    pub fn fix(action: impl Into<String>) -> Self {
        Self::Fix(action.into())
    }

    pub fn retry_or_fix(action: impl Into<String>) -> Self {
        Self::RetryOrFix(action.into())
    }

    /// Sentences that suit every reader.
    pub fn text(sentences: &str) -> Self {
        Self::Text {
            model: sentences.into(),
            person: sentences.into(),
        }
    }

    pub fn for_reader(&self, reader: Reader) -> String {
        match (self, reader) {
            (Self::Fix(action), Reader::Model) => {
                format!("Ask the user to {action}. Trying again will not help until then.")
            }
            (Self::Fix(action), _) => format!("To fix this, {action}."),
            (Self::RetryOrFix(action), Reader::Model) => {
                format!("Trying again may help. If not, ask the user to {action}.")
            }
            (Self::RetryOrFix(action), _) => format!("Try again. If it keeps failing, {action}."),
            (Self::Retry, _) => {
                Self::retry_or_fix("send this output in a bug report").for_reader(reader)
            }
            (Self::Text { model, .. }, Reader::Model) => model.clone(),
            (Self::Text { person, .. }, _) => person.clone(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub kind: Kind,
    /// In the service's own words where it gave any.
    pub cause: String,
    pub hint: Hint,
    /// The name of the engine that failed, if one was asked.
    #[serde(skip)]
    pub engine: &'static str,
    /// How long the service said to wait.
    pub wait: Option<Duration>,
    /// Whether an immediate second attempt is worth its time.
    pub is_retryable: bool,
}

impl Failure {
    pub fn new(kind: Kind, cause: impl AsRef<str>, hint: Hint) -> Self {
        Self {
            kind,
            cause: clip(&one_line(cause.as_ref()), MAX_CAUSE_CHARS),
            hint,
            engine: "",
            wait: None,
            is_retryable: kind.is_retryable(),
        }
    }

    /// Nothing works until the user has taken this action.
    pub fn fix(kind: Kind, cause: impl AsRef<str>, action: impl Into<String>) -> Self {
        Self::new(kind, cause, Hint::fix(action))
    }

    /// The advice is whole sentences that suit every reader.
    pub fn advise(kind: Kind, cause: impl AsRef<str>, advice: &str) -> Self {
        Self::new(kind, cause, Hint::text(advice))
    }

    /// A failure that we cannot explain.
    pub fn unknown(cause: impl AsRef<str>) -> Self {
        Self::new(Kind::Unknown, cause, Hint::Retry)
    }

    /// A fault of our own.
    pub fn internal(cause: impl AsRef<str>) -> Self {
        let hint = Hint::Text {
            model: "This is a bug in agy-search; ask the user to report it. Another call may work."
                .into(),
            person: "This is a bug in agy-search. Please report it.".into(),
        };
        Self::new(Kind::Internal, cause, hint)
    }

    /// The service is up, but has no capacity for us just now.
    pub fn overloaded(service: &str, cause: impl AsRef<str>, wait: Option<Duration>) -> Self {
        let time = wait
            .filter(|wait| wait.as_secs() > 60)
            .map_or("a minute".into(), rough_duration);
        let advice = format!("{service} is busy or limiting the rate. Try again in {time}.");
        Self::advise(Kind::Overloaded, cause, &advice).with_wait(wait)
    }

    pub fn with_wait(self, wait: Option<Duration>) -> Self {
        Self { wait, ..self }
    }

    pub fn without_retry(self) -> Self {
        Self {
            is_retryable: false,
            ..self
        }
    }

    /// The cause on one line, and the hint on the next.
    pub fn describe(&self, reader: Reader) -> String {
        format!("{}\n{}", self.cause, self.hint.for_reader(reader))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.describe(Reader::Person))
    }
}

impl std::error::Error for Failure {}

#[derive(Clone, Debug)]
pub struct CallError {
    /// `Search` or `Fetch`.
    action: &'static str,
    /// A search has one for each engine, in the order in which they were asked. Never empty.
    failures: Vec<Failure>,
    /// Engines that the user could choose instead.
    pub alternatives: Option<String>,
}

impl CallError {
    pub fn of_engines(failures: Vec<Failure>) -> Self {
        Self {
            action: "Search",
            failures,
            alternatives: None,
        }
    }

    pub fn of_search(failure: Failure) -> Self {
        Self::of_engines(vec![failure])
    }

    pub fn of_fetch(failure: Failure) -> Self {
        Self {
            action: "Fetch",
            ..Self::of_search(failure)
        }
    }

    /// That of the last engine.
    pub fn kind(&self) -> Kind {
        self.failures
            .last()
            .map_or(Kind::Internal, |last| last.kind)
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
        format!("{} failed: {}", self.action, lines.join("\n"))
    }

    /// Where there are several engines, each text follows its engine's name.
    fn for_each_engine(&self, text_of: impl Fn(&Failure) -> String) -> Vec<String> {
        let describe = |failure: &Failure| match self.failures.len() {
            1 => text_of(failure),
            _ => format!("{}: {}", failure.engine, text_of(failure)),
        };
        self.failures.iter().map(describe).collect()
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.describe(Reader::Person))
    }
}

impl std::error::Error for CallError {}

/// A service's error, prepared for recognising by its wording.
///
/// An error can echo the query. A phrase that the query holds therefore proves nothing.
pub struct ErrorText {
    error: String,
    query: String,
}

impl ErrorText {
    pub fn new(error: &str, query: &str) -> Self {
        Self {
            error: one_line(error).to_lowercase(),
            query: one_line(query).to_lowercase(),
        }
    }

    /// Whether the service itself said one of these lower-case phrases.
    pub fn mentions(&self, phrases: &[&str]) -> bool {
        phrases
            .iter()
            .any(|phrase| self.error.contains(phrase) && !self.query.contains(phrase))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hint_is_phrased_for_its_reader() {
        let hint = Hint::fix("add credit");
        assert!(
            hint.for_reader(Reader::Model)
                .starts_with("Ask the user to add credit.")
        );
        assert_eq!(hint.for_reader(Reader::Person), "To fix this, add credit.");
    }
}
