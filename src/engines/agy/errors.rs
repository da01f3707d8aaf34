//! Tells agy's failures apart by the words of its errors.

use crate::{
    error::{Failure, Kind},
    text::duration,
};

/// In order: an eligibility error can hold a lasting cause or a rate limit's words, and a timeout
/// can name the earlier, real cause.
const SIGNS: [(Kind, &[&str]); 11] = [
    (Kind::Quota, &["quota reached"]),
    (Kind::Credits, &["credits balance"]),
    (
        Kind::Suspended,
        &["violation of terms", "verify your account"],
    ),
    (
        Kind::Region,
        &["available in your location", "location is not supported"],
    ),
    (Kind::BadKey, &["api key not valid", "api key expired"]),
    (
        Kind::SignedOut,
        &[
            "authentication failed",
            "authentication expired",
            "authentication required",
            "keyring is locked",
            "please sign in",
        ],
    ),
    (Kind::Eligibility, &["eligibility check failed"]),
    (
        Kind::Overloaded,
        &[
            "no capacity",
            "resource has been exhausted",
            "resource_exhausted",
        ],
    ),
    (Kind::Network, &["stream was interrupted", "network issue"]),
    (Kind::Denied, &["auto-denied", "denied permission"]),
    (Kind::Timeout, &["print timeout"]),
];

pub fn classify(error: &str) -> Failure {
    let lower = error.to_lowercase();
    let known = SIGNS
        .iter()
        .find(|(_, signs)| signs.iter().any(|sign| lower.contains(sign)));
    let kind = known.map_or(Kind::Unknown, |(kind, _)| *kind);
    let reset = lower
        .split_once("resets in ")
        .filter(|_| kind == Kind::Quota);
    let wait = reset.and_then(|(_, rest)| {
        duration(
            rest.split([' ', '"', '\n'])
                .next()?
                .trim_end_matches(['.', ',', ')']),
        )
    });
    Failure {
        wait,
        ..Failure::new(kind, error)
    }
}
