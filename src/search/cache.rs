//! Answers that the user's servers and hooks reuse.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::answer::{Answer, Label};
use crate::config::Config;
use crate::engines::Engine;
use crate::error::Audience;
use crate::query::Query;
use crate::system::store::{Key, Store};
use crate::text::one_line;

#[derive(Clone, Serialize, Deserialize)]
struct CachedAnswer {
    answer: Answer,
    /// When it was stored. The process that reuses it may have a shorter `--cache-ttl`.
    created: SystemTime,
}

pub struct AnswerCache {
    store: Store<CachedAnswer>,
    /// A hash of every setting that changes an answer.
    settings: Key,
    /// How long an answer is reused, by the name of the engine that gave it.
    lifetimes: HashMap<&'static str, Duration>,
}

impl AnswerCache {
    pub fn new<'a>(
        config: &Config,
        engines: impl Iterator<Item = &'a Engine>,
        audience: Audience,
    ) -> Self {
        let mut settings = Vec::new();
        let mut lifetimes = HashMap::new();
        for engine in engines {
            let profile = engine.profile();
            settings.push((engine.identity(), profile.resolves_links(config)));
            if audience == Audience::Model {
                lifetimes.insert(
                    profile.name,
                    config.cache_ttl.unwrap_or(profile.default_cache_ttl),
                );
            }
        }
        Self {
            store: Store::new(config.state_dir.as_deref(), "answers"),
            settings: Key::of(settings),
            lifetimes,
        }
    }

    /// The key of a query. The date is part of it, since "today" in a query means something else
    /// after midnight.
    pub fn key(&self, query: &Query, today: Date) -> Key {
        // Case stays, since `%m` is not `%M`.
        let text = one_line(&query.text);
        Key::of((self.settings, text, &query.domains, query.recency, today))
    }

    pub fn get(&self, key: Key) -> Option<Answer> {
        let entry = self.store.get(key);
        self.store.prune();
        let CachedAnswer {
            mut answer,
            created,
        } = entry?;
        if created.elapsed().ok()? >= self.lifetime(&answer) {
            return None;
        }
        answer.is_cached = true;
        Some(answer)
    }

    /// Keeps only what asking again would be unlikely to improve.
    pub fn insert(&self, key: Key, answer: &Answer) {
        if answer.has(Label::Incomplete) || answer.lacks_sources() {
            return;
        }
        let entry = CachedAnswer {
            answer: answer.clone(),
            created: SystemTime::now(),
        };
        self.store.insert(key, entry, self.lifetime(answer));
    }

    fn lifetime(&self, answer: &Answer) -> Duration {
        self.lifetimes
            .get(answer.engine.as_str())
            .copied()
            .unwrap_or_default()
    }
}
