//! Why a call failed, and what to do about it.
//!
//! A `Failure` has a `Kind` for programs, a cause in the service's own words, and a `Hint`. The
//! code that recognises a failure writes its hint, and the hint is phrased for an `Audience` when
//! shown. A `CallError` is all that went wrong in one call of a tool. `policy` says what each kind
//! means for retries, cooldowns and `doctor`.

mod policy;

use std::time::Duration;

use derive_more::{Display, Error};
pub use policy::{Cooldown, MAX_COOLDOWN};
use serde::{Deserialize, Serialize};

use crate::text::{clip, one_line, rough_duration};

/// The cap on a cause, which keeps a stack trace or an HTML page out of the model's context.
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

/// Who is shown a failure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Audience {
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
    /// Whole sentences for each audience.
    Text { model: String, person: String },
}

impl Hint {
    pub fn fix(action: impl Into<String>) -> Self {
        Self::Fix(action.into())
    }

    pub fn retry_or_fix(action: impl Into<String>) -> Self {
        Self::RetryOrFix(action.into())
    }

    /// Sentences that suit every audience.
    pub fn text(sentences: &str) -> Self {
        Self::Text {
            model: sentences.into(),
            person: sentences.into(),
        }
    }

    pub fn for_audience(&self, audience: Audience) -> String {
        match (self, audience) {
            (Self::Fix(action), Audience::Model) => {
                format!("Ask the user to {action}. Trying again will not help until then.")
            }
            (Self::Fix(action), _) => format!("To fix this, {action}."),
            (Self::RetryOrFix(action), Audience::Model) => {
                format!("Trying again may help. If not, ask the user to {action}.")
            }
            (Self::RetryOrFix(action), _) => format!("Try again. If it keeps failing, {action}."),
            (Self::Retry, _) => {
                Self::retry_or_fix("send this output in a bug report").for_audience(audience)
            }
            (Self::Text { model, .. }, Audience::Model) => model.clone(),
            (Self::Text { person, .. }, _) => person.clone(),
        }
    }
}

#[derive(Clone, Debug, Display, Error, Serialize, Deserialize)]
#[display("{}", self.describe(Audience::Person))]
pub struct Failure {
    pub kind: Kind,
    /// What went wrong, in the service's own words where it gave any.
    pub cause: String,
    pub hint: Hint,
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
            wait: None,
            is_retryable: kind.is_retryable(),
        }
    }

    /// Nothing works until the user has taken this action.
    pub fn fix(kind: Kind, cause: impl AsRef<str>, action: impl Into<String>) -> Self {
        Self::new(kind, cause, Hint::fix(action))
    }

    /// The advice is whole sentences that suit every audience.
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
    pub fn describe(&self, audience: Audience) -> String {
        format!("{}\n{}", self.cause, self.hint.for_audience(audience))
    }
}

#[derive(Clone, Debug)]
pub struct EngineFailure {
    /// The engine's name. It is shown only if several have failed.
    pub engine: &'static str,
    pub failure: Failure,
}

#[derive(Clone, Debug, Display, Error)]
#[display("{}", self.describe(Audience::Person))]
pub struct CallError {
    /// `Search` or `Fetch`.
    action: &'static str,
    /// A search has one for each engine, in the order in which they were asked. Never empty.
    failures: Vec<EngineFailure>,
    /// Engines that the user could choose instead.
    pub alternatives: Option<String>,
}

impl CallError {
    pub fn of_engines(failures: Vec<EngineFailure>) -> Self {
        Self {
            action: "Search",
            failures,
            alternatives: None,
        }
    }

    /// The error of a search that failed before any engine was asked.
    pub fn of_search(failure: Failure) -> Self {
        let engine = "";
        Self::of_engines(vec![EngineFailure { engine, failure }])
    }

    pub fn of_fetch(failure: Failure) -> Self {
        Self {
            action: "Fetch",
            ..Self::of_search(failure)
        }
    }

    /// The kind of the last engine's failure.
    pub fn kind(&self) -> Kind {
        self.failures
            .last()
            .map_or(Kind::Internal, |last| last.failure.kind)
    }

    pub fn cause(&self) -> String {
        self.for_each_engine(|failure| failure.cause.clone())
            .join(" ")
    }

    pub fn hint(&self, audience: Audience) -> String {
        let mut hints = self.for_each_engine(|failure| failure.hint.for_audience(audience));
        hints.extend(self.alternatives.clone());
        hints.join(" ")
    }

    pub fn describe(&self, audience: Audience) -> String {
        let mut lines = self.for_each_engine(|failure| failure.describe(audience));
        lines.extend(self.alternatives.clone());
        format!("{} failed: {}", self.action, lines.join("\n"))
    }

    /// Where there are several engines, each text follows its engine's name.
    fn for_each_engine(&self, text_of: impl Fn(&Failure) -> String) -> Vec<String> {
        let describe = |EngineFailure { engine, failure }: &_| match self.failures.len() {
            1 => text_of(failure),
            _ => format!("{engine}: {}", text_of(failure)),
        };
        self.failures.iter().map(describe).collect()
    }
}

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

    /// The HTTP status of a failure that the service itself named, as in `(code 403)` or `Error 503`.
    pub fn http_status(&self) -> Option<u16> {
        let echoes = labelled_statuses(&self.query);
        let mut statuses = labelled_statuses(&self.error).into_iter();
        let (_, status) = statuses.find(|status| !echoes.contains(status))?;
        Some(status)
    }
}

fn labelled_statuses(text: &str) -> Vec<(&str, u16)> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    let mut statuses = Vec::new();
    for pair in words.windows(2) {
        if let label @ ("code" | "error" | "http" | "status") = pair[0]
            && let Ok(status @ 400..600) = pair[1].parse()
        {
            statuses.push((label, status));
        }
    }
    statuses
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hint_is_phrased_for_its_audience() {
        let hint = Hint::fix("add credit");
        assert!(
            hint.for_audience(Audience::Model)
                .starts_with("Ask the user to add credit.")
        );
        assert_eq!(
            hint.for_audience(Audience::Person),
            "To fix this, add credit."
        );
    }
}
