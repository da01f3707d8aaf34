//! Engines at rest: those whose last failure is repeated for a while instead of asking them again.
//! All of the user's processes share this memory.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::config::{Config, ProxySettings};
use crate::engines::Engine;
use crate::error::{Failure, Kind, Reader};
use crate::query::Query;
use crate::system::store::{Key, Store};
use crate::text::one_line;

/// An upgraded plan or another account must work soon, without a restart.
const MAX_REST: Duration = Duration::from_mins(5);
/// After two hangs or server errors in a row.
const BRIEF_REST: Duration = Duration::from_mins(1);

#[derive(Clone, Serialize, Deserialize)]
struct LastFailure {
    failure: Failure,
    /// It may be past. A failure is remembered for longer, so that a second one is known as such.
    rests_until: SystemTime,
}

pub struct RestingEngines {
    store: Store<LastFailure>,
    /// Limits and regions go by the address that a service sees.
    proxy: ProxySettings,
    reader: Reader,
}

impl RestingEngines {
    pub fn new(config: &Config, reader: Reader) -> Self {
        Self {
            store: Store::new(config.state_dir.as_deref(), "failures"),
            proxy: config.proxy.clone(),
            reader,
        }
    }

    /// The failure for which `engine` is resting.
    pub fn get(&self, engine: &Engine) -> Option<Failure> {
        let last = self.store.get(self.key(engine))?;
        let is_resting = self.reader == Reader::Model && SystemTime::now() < last.rests_until;
        is_resting.then_some(last.failure)
    }

    /// Rests the engine if its next search would fail in the same way.
    pub fn record_failure(&self, engine: &Engine, failure: &Failure, query: &Query) {
        let key = self.key(engine);
        let is_repeated = self
            .store
            .get(key)
            .is_some_and(|last| is_outage(&last.failure));
        let rest = match rest_after(failure) {
            Some(rest) => rest.min(MAX_REST),
            None if !is_outage(failure) => return self.store.remove(key),
            None if is_repeated => BRIEF_REST,
            None => Duration::ZERO,
        };
        let mut failure = failure.clone();
        failure.cause = without_query(&failure.cause, &query.text);
        let rests_until = SystemTime::now() + rest;
        self.store.insert(
            key,
            LastFailure {
                failure,
                rests_until,
            },
            rest + MAX_REST,
        );
    }

    pub fn record_success(&self, engine: &Engine) {
        self.store.remove(self.key(engine));
        self.store.prune();
    }

    fn key(&self, engine: &Engine) -> Key {
        Key::of((engine.identity(), &self.proxy.https))
    }
}

/// Whether an engine rests even when no other can take over. Otherwise the last engine is always
/// asked, so that the user's fix works at once.
pub fn forbids_asking(failure: &Failure) -> bool {
    matches!(failure.kind, Kind::Quota | Kind::Suspended)
}

/// Whether the engine hung or answered with a server error, which may or may not happen again.
fn is_outage(failure: &Failure) -> bool {
    failure.is_retryable && matches!(failure.kind, Kind::Timeout | Kind::Overloaded)
}

fn rest_after(failure: &Failure) -> Option<Duration> {
    use Kind::*;
    match failure.kind {
        Overloaded => failure.wait,
        Quota => Some(failure.wait.unwrap_or(MAX_REST)),
        AgyOutdated | SignedOut | WantsBrowser | Credits | Suspended | Region | BadKey
        | Billing | ApiRejected => Some(MAX_REST),
        // The host could not be connected to.
        Network if !failure.is_retryable => Some(MAX_REST),
        _ => None,
    }
}

/// A cause is written to disk and shown for other searches, so it must not echo this one.
fn without_query(cause: &str, query: &str) -> String {
    let query = one_line(query);
    let mut redacted = String::new();
    let mut copied = 0;
    for (start, _) in cause.match_indices(&query) {
        let end = start + query.len();
        let is_inside_word = cause[..start].ends_with(|c: char| c.is_ascii_alphanumeric())
            || cause[end..].starts_with(|c: char| c.is_ascii_alphanumeric());
        if !is_inside_word {
            redacted += &cause[copied..start];
            redacted.push('…');
            copied = end;
        }
    }
    redacted + &cause[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn echoes() {
        for (cause, query, expected) in [
            (
                "Quota reached for \"my secret\".",
                "my\nsecret",
                "Quota reached for \"…\".",
            ),
            (
                "Individual quota reached.",
                "q",
                "Individual quota reached.",
            ),
        ] {
            assert_eq!(without_query(cause, query), expected);
        }
    }
}
