//! A circuit breaker for each engine. During a *cooldown*, its last failure is repeated without
//! asking it. All of the user's processes share the cooldowns.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::config::{Config, ProxySettings};
use crate::engines::Engine;
use crate::error::{Audience, Cooldown, Failure, MAX_COOLDOWN};
use crate::query::Query;
use crate::system::store::{Key, Store};
use crate::text::one_line;

/// The cooldown after two timeouts or server errors in a row.
const BRIEF_COOLDOWN: Duration = Duration::from_mins(1);

#[derive(Clone, Serialize, Deserialize)]
struct LastFailure {
    failure: Failure,
    /// The end of the cooldown. The failure is kept for longer, so that a second one is known as
    /// such.
    until: SystemTime,
}

pub struct Cooldowns {
    store: Store<LastFailure>,
    /// Limits and regions go by the IP address that a service sees.
    proxy: ProxySettings,
    audience: Audience,
}

impl Cooldowns {
    pub fn new(config: &Config, audience: Audience) -> Self {
        Self {
            store: Store::new(config.state_dir.as_deref(), "failures"),
            proxy: config.proxy.clone(),
            audience,
        }
    }

    /// The failure that put `engine` on cooldown. A person who runs a command is shown none.
    pub fn get(&self, engine: &Engine) -> Option<Failure> {
        let last = self.store.get(self.key(engine))?;
        let is_active = self.audience == Audience::Model && SystemTime::now() < last.until;
        is_active.then_some(last.failure)
    }

    /// Starts a cooldown if the engine's next search would fail in the same way.
    pub fn record_failure(&self, engine: &Engine, failure: &Failure, query: &Query) {
        let key = self.key(engine);
        let is_repeated = self
            .store
            .get(key)
            .is_some_and(|last| last.failure.is_outage());
        let length = match failure.cooldown() {
            Cooldown::None => return self.store.remove(key),
            Cooldown::IfRepeated if is_repeated => BRIEF_COOLDOWN,
            Cooldown::IfRepeated => Duration::ZERO,
            Cooldown::For(length) => length,
        };
        let mut failure = failure.clone();
        failure.cause = without_query(&failure.cause, &query.text);
        let until = SystemTime::now() + length;
        self.store
            .insert(key, LastFailure { failure, until }, length + MAX_COOLDOWN);
    }

    pub fn record_success(&self, engine: &Engine) {
        self.store.remove(self.key(engine));
        self.store.prune();
    }

    fn key(&self, engine: &Engine) -> Key {
        Key::of((engine.identity(), &self.proxy.https))
    }
}

/// Removes the query from a cause. A cause is written to disk and shown for other searches, so it
/// must not echo this one.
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
