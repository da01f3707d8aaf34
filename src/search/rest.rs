//! Engines at rest: those whose last failure is repeated for a while instead of asking them again.
//! All of the user's processes share this memory.

use std::time::Duration;

use super::Reuse;
use crate::{
    config::{Config, ProxySettings},
    engines::Engine,
    error::{Failure, Kind},
    query::Query,
    system::store::{Key, Store},
    text::one_line,
};

/// An upgraded plan or another account must work soon, without a restart.
const MAX_REST: Duration = Duration::from_mins(5);

pub struct RestingEngines {
    store: Store<Failure>,
    /// Limits and regions go by the address that a service sees.
    proxy: ProxySettings,
    reuse: Reuse,
}

impl RestingEngines {
    pub fn new(config: &Config, reuse: Reuse) -> Self {
        Self {
            store: Store::new(
                config
                    .state_dir
                    .as_ref()
                    .map(|folder| folder.join("failures")),
            ),
            proxy: config.proxy.clone(),
            reuse,
        }
    }

    /// The failure for which `engine` is resting.
    pub fn get(&self, engine: &Engine) -> Option<Failure> {
        match self.reuse {
            Reuse::Allowed => self.store.get(self.key(engine)),
            Reuse::Never => None,
        }
    }

    /// Rests the engine if its next search would fail in the same way.
    pub fn record_failure(&self, engine: &Engine, failure: &Failure, query: &Query) {
        let Some(rest) = rest_after(failure) else {
            return;
        };
        let mut failure = failure.clone();
        failure.cause = without_query(&failure.cause, &query.text);
        self.store
            .insert(self.key(engine), failure, rest.min(MAX_REST));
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
