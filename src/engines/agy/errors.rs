//! Tells agy's failures apart by the words of its errors, and writes their hints.

use std::path::Path;
use std::time::Duration;

use super::install::update_action;
use super::stream::{Abort, ErrorLog};
use crate::engines;
use crate::error::{ErrorText, Failure, Hint, Kind};
use crate::system::http::network_hint;
use crate::text::parse_duration;

/// The first match wins. An eligibility error can hold a lasting cause or a rate limit's words, and
/// a timeout can name the earlier, real cause. With an API key, the Gemini API's errors come
/// through.
#[rustfmt::skip]
const WORDINGS: [(Kind, &[&str]); 15] = [
    (Kind::AgyOutdated, &["antigravity cli is no longer supported",
        "antigravity is no longer supported"]),
    (Kind::Refused, &["blocked by gemini's filters"]),
    (Kind::Billing, &["limit: 0"]),
    (Kind::Quota, &["quota reached", "you have exhausted your", "quota will reset",
        "upgrade your subscription", "perday"]),
    (Kind::Credits, &["credits balance", "prepaid balance", "spending cap", "prepayment credits"]),
    (Kind::Suspended, &["violation of terms", "verify your account"]),
    (Kind::Region, &["available in your location", "location is not supported"]),
    (Kind::BadKey, &["api key not valid", "api key expired", "api_key_invalid",
        "reported as leaked", "project has been denied access",
        "gemini_api_key environment variable is not set"]),
    (Kind::ApiRejected, &["has not been used in project", "service_disabled",
        "is no longer available", "not eligible for antigravity"]),
    (Kind::SignedOut, &["authentication failed", "authentication expired",
        "authentication required", "keyring is locked", "please sign in"]),
    (Kind::Eligibility, &["eligibility check failed"]),
    (Kind::Overloaded, &["no capacity", "resource has been exhausted", "resource_exhausted",
        "model is overloaded", "rate limit active"]),
    (Kind::Network, &["stream was interrupted", "network issue", "request failed: post"]),
    (Kind::Denied, &["auto-denied", "denied permission"]),
    (Kind::Timeout, &["print timeout"]),
];

/// The longest wait before a retry. After a longer one, little of the call's time is left for agy.
const MAX_RETRY_WAIT: Duration = Duration::from_secs(10);

/// Messages that agy prints as if they were the model's reply.
#[rustfmt::skip]
const BANNERS: [(Kind, &str); 3] = [
    (Kind::Refused, "This request was blocked by Gemini's filters"),
    (Kind::AgyOutdated, "This version of Antigravity CLI is no longer supported"),
    (Kind::AgyOutdated, "This version of Antigravity is no longer supported"),
];

/// Turns the errors of one run of agy into `Failure`s.
#[derive(Clone)]
pub struct Classifier {
    update_action: &'static str,
    /// The words that an error may echo.
    query: String,
}

impl Classifier {
    pub fn new(program: &Path, query: &str) -> Self {
        Self {
            update_action: update_action(program),
            query: query.into(),
        }
    }

    pub fn classify(&self, error: &str) -> Failure {
        self.failure(kind_of(&ErrorText::new(error, &self.query)), error)
    }

    /// A search step's error can also echo the words that agy's model searched for.
    pub fn classify_search(&self, error: &str, searched_for: &str) -> Failure {
        if error.is_empty() {
            return self.failure(Kind::Unknown, "agy's search failed without a reason.");
        }
        let queries = format!("{} {searched_for}", self.query);
        self.failure(kind_of(&ErrorText::new(error, &queries)), error)
    }

    pub fn banner(&self, reply: &str) -> Option<Failure> {
        let reply = reply.trim_start();
        let (kind, banner) = BANNERS
            .iter()
            .find(|(_, banner)| reply.starts_with(banner))?;
        Some(self.failure(*kind, &format!("{banner}.")))
    }

    pub fn aborted(&self, abort: &Abort) -> Failure {
        match abort {
            Abort::WantsBrowser => self.failure(
                Kind::WantsBrowser,
                "agy is signed out, and asked for a browser.",
            ),
            Abort::ForbiddenTool(tool) => {
                let cause = format!("agy was stopped because it began to use the tool {tool}.");
                self.failure(Kind::ForbiddenTool, &cause)
            }
        }
    }

    /// The most telling of a run's errors and its failed searches, if it has any.
    pub fn most_telling(&self, log: &ErrorLog, searches: Vec<Failure>) -> Option<Failure> {
        let has_failed_search = !searches.is_empty();
        let mut failures = searches;
        failures.extend(log.lines().into_iter().map(|line| self.classify(line)));
        if let Some(error) = &log.tool_error {
            // A status code in another tool's error is that of a page, and not Google's.
            let kind = kind_by_wording(&ErrorText::new(error, &self.query));
            failures.push(self.failure(kind, error));
        }

        if let Some(specific) = failures.iter().find(|failure| !failure.kind.is_vague()) {
            return Some(specific.clone());
        }
        let was_denied = log.denied_action.is_some()
            || failures.iter().any(|failure| failure.kind == Kind::Denied);
        if was_denied && !has_failed_search {
            let action = log
                .denied_action
                .as_deref()
                .filter(|action| !action.is_empty());
            // agy's own message is not repeated, since it advises switching its permissions off.
            let cause = format!(
                "agy gave up after it was denied {}.",
                action.unwrap_or("a tool")
            );
            return Some(self.failure(Kind::Denied, &cause));
        }
        let first = failures.into_iter().next()?;
        if log.has_timed_out {
            return Some(self.failure(Kind::Timeout, &first.cause));
        }
        Some(first)
    }

    /// Whether agy stopped while the model was still writing.
    pub fn was_cut_off(&self, log: &ErrorLog) -> bool {
        let has_recovered = log.result_error.starts_with("API error (attempt");
        let lost_connection = self.classify(&log.result_error).kind == Kind::Network;
        log.has_timed_out || (lost_connection && !has_recovered)
    }

    pub fn failure(&self, kind: Kind, cause: &str) -> Failure {
        let update = self.update_action;
        let wait = time_to_wait(cause);
        let hint = match kind {
            Kind::Overloaded if wait > Some(MAX_RETRY_WAIT) => {
                return Failure::overloaded("Google", cause, wait).without_retry();
            }
            Kind::Overloaded => return Failure::overloaded("Google", cause, wait),
            Kind::AgyOutdated => Hint::fix(format!(
                "{update}: a current agy is needed, and at least 1.1.8"
            )),
            Kind::SignedOut | Kind::WantsBrowser => {
                Hint::fix("run `agy` in a terminal and sign in, with the keyring unlocked")
            }
            Kind::Eligibility | Kind::Network => network_hint(),
            Kind::Denied => {
                Hint::text("agy may only search, not open pages. Try again with words, not a URL.")
            }
            Kind::ForbiddenTool => Hint::Text {
                model: format!(
                    "Do not try this query again. Ask the user to {update}, and to run \
                     `agy-search doctor --live` if every search ends like this."
                ),
                person: format!(
                    "This agy ignored its confinement or has a new tool, so {update}. \
                     `agy-search doctor --live` shows whether every search ends like this."
                ),
            },
            Kind::Quota => Hint::text(engines::QUOTA_SPENT),
            Kind::Credits => Hint::fix("add credit"),
            Kind::Billing => Hint::fix(engines::ENABLE_BILLING),
            Kind::Suspended => Hint::fix("run `agy` and read Google's notice"),
            Kind::Region => Hint::text(engines::REGION_NOT_SERVED),
            Kind::BadKey => Hint::fix(
                "give agy a valid API key in GEMINI_API_KEY (https://aistudio.google.com/apikey)",
            ),
            Kind::ApiRejected => Hint::fix(
                "run `agy` and check that its account, project or key may use this model, or \
                 choose another with `agy-search setup --model SLUG`",
            ),
            Kind::Refused => Hint::text(engines::QUERY_REFUSED),
            _ => Hint::Retry,
        };
        Failure::new(kind, cause, hint).with_wait(wait)
    }
}

/// agy waits for each of the user's own MCP servers before its model takes a step.
pub fn stalled() -> Failure {
    let cause = "agy started, but timed out before its model took a step. The likely cause is one \
                 of agy's own MCP servers that is stuck.";
    let action = "run `agy mcp list`, and remove the server that does not start from \
                  ~/.gemini/config/mcp_config.json, since disabling it is not enough; if \
                  there is none, run `agy-search doctor --live`";
    Failure::fix(Kind::Timeout, cause, action).without_retry()
}

/// A wording decides before the HTTP status, unless it only says at which stage the request failed.
fn kind_of(error: &ErrorText) -> Kind {
    let worded = kind_by_wording(error);
    match error.http_status() {
        _ if !worded.is_vague() && !worded.is_transient() => worded,
        Some(401) => Kind::SignedOut,
        Some(403) => Kind::ApiRejected,
        Some(429 | 500..600) if worded.is_vague() => Kind::Overloaded,
        _ => worded,
    }
}

fn kind_by_wording(error: &ErrorText) -> Kind {
    let known = WORDINGS.iter().find(|(_, phrases)| error.mentions(phrases));
    known.map_or(Kind::Unknown, |(kind, _)| *kind)
}

/// Reads "Resets in 83h48m12s.", "will reset after 1h2m3s." and "retry in 42s".
fn time_to_wait(error: &str) -> Option<Duration> {
    let error = error.to_lowercase();
    let mut phrases = ["resets in ", "reset after ", "retry in "].iter();
    let (_, rest) = phrases.find_map(|phrase| error.split_once(phrase))?;
    let time = rest.split([' ', '"', '\n']).next()?;
    parse_duration(time.trim_end_matches(['.', ',', ')']))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn classify(error: &str, query: &str) -> Failure {
        Classifier::new(Path::new("/nowhere/agy"), query).classify(error)
    }

    #[test]
    fn wordings() {
        for (error, kind) in [
            ("Third-party quota reached.", Kind::Quota),
            ("You have exhausted your quota on this model.", Kind::Quota),
            (
                "Resource has been exhausted (e.g. check quota).",
                Kind::Overloaded,
            ),
            (
                "Eligibility check failed: RESOURCE_EXHAUSTED (code 429)",
                Kind::Eligibility,
            ),
            (
                "Error 429: over its monthly spending cap, RESOURCE_EXHAUSTED",
                Kind::Credits,
            ),
            (
                "API error (attempt 8): request failed: Post \"https://a.test\"",
                Kind::Network,
            ),
            (
                "This version of Antigravity CLI is no longer supported.",
                Kind::AgyOutdated,
            ),
            (
                "but the GEMINI_API_KEY environment variable is not set.",
                Kind::BadKey,
            ),
            (
                "print timeout after 1m30s: Authentication expired.",
                Kind::SignedOut,
            ),
            ("The prepaid balance is insufficient.", Kind::Credits),
            ("rate limit active for m; retry in 2s", Kind::Overloaded),
            (
                "Eligibility check failed: it is not eligible for Antigravity.",
                Kind::ApiRejected,
            ),
            ("RequestsPerDay exceeded, limit: 0", Kind::Billing),
            (
                "Error 403, Message: Your API key was reported as leaked.",
                Kind::BadKey,
            ),
            ("something new", Kind::Unknown),
        ] {
            assert_eq!(classify(error, "ferries").kind, kind, "{error}");
        }
    }

    #[test]
    #[rustfmt::skip]
    fn status_codes() {
        for (error, kind) in [
            ("UNAUTHENTICATED (code 401): new words", Kind::SignedOut),
            ("PERMISSION_DENIED (code 403): new words", Kind::ApiRejected),
            ("PERMISSION_DENIED (code 403): Verify your account", Kind::Suspended),
            ("Eligibility check failed: PERMISSION_DENIED (code 403)", Kind::ApiRejected),
            ("INTERNAL (code 500): new words", Kind::Overloaded),
            ("print timeout after 1m30s; earlier: Error 503, new words", Kind::Overloaded),
            (r#"AGY_ERROR: {"retries":2,"error_code":502}"#, Kind::Overloaded),
            ("error 7 in step 2: HTTP 403", Kind::ApiRejected),
            ("INVALID_ARGUMENT (code 400): new words", Kind::Unknown),
            ("panic at main.go:503", Kind::Unknown),
        ] {
            assert_eq!(classify(error, "ferries").kind, kind, "{error}");
        }
    }

    #[test]
    fn an_echoed_query_decides_nothing() {
        for (error, query, kind) in [
            (
                "no summary for \"why Quota  reached\"",
                "why quota reached",
                Kind::Unknown,
            ),
            (
                "No capacity for \"verify your account\"",
                "verify your account",
                Kind::Overloaded,
            ),
            ("Individual quota reached.", "quota", Kind::Quota),
            (
                "no summary for: fix HTTP 403",
                "fix HTTP 403",
                Kind::Unknown,
            ),
            ("UNAVAILABLE (code 503)", "fix HTTP 503", Kind::Overloaded),
        ] {
            assert_eq!(classify(error, query).kind, kind, "{error}");
        }
    }

    #[test]
    fn resets() {
        for (error, seconds) in [
            ("Individual quota reached. Resets in 1h0m5s.", Some(3605)),
            (
                "You have exhausted your capacity. Your quota will reset after 2m.\"}",
                Some(120),
            ),
            ("rate limit active for m; retry in 42s.", Some(42)),
            ("Individual quota reached. Resets in a while.", None),
        ] {
            assert_eq!(
                classify(error, "q").wait,
                seconds.map(Duration::from_secs),
                "{error}"
            );
        }
    }
}
