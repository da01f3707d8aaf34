//! The lines of `doctor`, as data. Engines and other checks make them, and the command prints them.

use crate::error::{Audience, Failure};

/// The advice where agy-search itself may be wrong about an engine.
pub const REPORT_IT: &str = "Please send this output in a bug report.";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Ok,
    /// Nothing was checked, but the user should know this.
    Note,
    /// A search can still work.
    Warn,
    /// The engine under test cannot search.
    Fail,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub status: Status,
    pub name: &'static str,
    pub detail: String,
    /// What the user should do. It is empty when there is nothing to do.
    pub advice: String,
}

impl Check {
    pub fn ok(name: &'static str, detail: impl Into<String>) -> Self {
        Self {
            status: Status::Ok,
            ..Self::warn(name, detail, "")
        }
    }

    pub fn note(name: &'static str, detail: impl Into<String>) -> Self {
        Self {
            status: Status::Note,
            ..Self::warn(name, detail, "")
        }
    }

    pub fn warn(name: &'static str, detail: impl Into<String>, advice: impl Into<String>) -> Self {
        Self {
            status: Status::Warn,
            name,
            detail: detail.into(),
            advice: advice.into(),
        }
    }

    pub fn fail(name: &'static str, detail: impl Into<String>, advice: impl Into<String>) -> Self {
        Self {
            status: Status::Fail,
            ..Self::warn(name, detail, advice)
        }
    }

    pub fn from_failure(name: &'static str, failure: &Failure) -> Self {
        let advice = failure.hint.for_audience(Audience::DoctorUser);
        Self::fail(name, &failure.cause, advice)
    }
}

pub fn all_pass(checks: &[Check]) -> bool {
    checks.iter().all(|check| check.status != Status::Fail)
}
