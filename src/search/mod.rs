//! The `web_search` tool, whoever calls it.
//!
//! `SearchTool` looks in the `cache`, and lets equal calls share a run. A run asks the `chain` of
//! engines, which resolves Google's `redirects` and skips the engines that are on `cooldown`.
//! Earlier answers and failures are reused only for a model. A person wants to see what happens
//! now.

mod cache;
mod chain;
mod cooldown;
mod redirects;

use std::sync::Arc;

use futures::FutureExt;
use jiff::civil::Date;
use serde_json::{Value, json};

use self::cache::AnswerCache;
use self::chain::Chain;
use crate::answer::{Answer, Label, Origin};
use crate::config::{Config, FetchPolicy};
use crate::engines::Engine;
use crate::error::{Audience, CallError, Failure};
use crate::query::{Query, Recency};
use crate::system::call::{Progress, SingleFlight, ToolCall};
use crate::system::store::Key;

pub const NAME: &str = "web_search";

/// The tool's description. Every byte of it and of the schema is in each of the model's requests.
pub fn description<'a>(engines: impl Iterator<Item = &'a Engine>) -> String {
    let profiles: Vec<_> = engines.map(Engine::profile).collect();
    let opening = if profiles.iter().all(|profile| profile.gives_excerpts) {
        "Search the web. Returns numbered pages with their URLs and excerpts, and today's date."
    } else if profiles.iter().any(|profile| profile.gives_excerpts) {
        "Search the web. Returns a short answer or page excerpts, with numbered source URLs and today's date."
    } else {
        "Search the web with Google. Returns a short answer with numbered source URLs and today's date."
    };
    format!(
        "{opening} Use it for news, prices, versions, documentation, and any fact that may have \
         changed or that you are unsure of. Ask one specific question per call, and cite the URLs. \
         Usually send only query: leave the filters out unless the user names sites or a time period."
    )
}

/// The tool's schema. It is written out, not derived, because model servers reject whole requests
/// over `anyOf`, `$ref` and the like. It has no example domain, because small models copy it into
/// their calls.
pub fn input_schema() -> Value {
    let domains = |description| json!({"type": "array", "items": {"type": "string"}, "description": description});
    json!({
        "type": "object",
        "properties": {
            "query": {"type": "string", "description": "A question or keywords, in any language"},
            "allowed_domains": domains("Only these sites"),
            "blocked_domains": domains("Not these sites"),
            "recency": {
                "type": "string",
                "enum": Recency::ALL.map(|period| period.to_string()),
                "description": "Prefer pages this recent",
            },
        },
        "required": ["query"],
    })
}

pub struct SearchTool {
    config: Arc<Config>,
    chain: Chain,
    cache: AnswerCache,
    runs: SingleFlight<Key, Result<Answer, CallError>>,
}

impl SearchTool {
    pub fn new(config: &Arc<Config>, audience: Audience) -> Arc<Self> {
        let chain = Chain::new(config, audience);
        Arc::new(Self {
            config: config.clone(),
            cache: AnswerCache::new(config, chain.engines(), audience),
            chain,
            runs: SingleFlight::new(),
        })
    }

    pub fn engines(&self) -> impl Iterator<Item = &Engine> {
        self.chain.engines()
    }

    /// The answer, fitted to the cap. `show` is told what is happening, and dropping the future
    /// cancels the search.
    pub async fn search<F: Future>(
        self: &Arc<Self>,
        query: Result<Query, Failure>,
        show: impl FnMut(String) -> F,
    ) -> Result<Answer, CallError> {
        let query = &query.map_err(CallError::of_search)?;
        tracing::debug!(?query);
        let mut call = ToolCall::start("search");
        let mut outcome = call
            .run(
                self.answer(query, &call.progress),
                show,
                CallError::of_search,
            )
            .await;
        match &mut outcome {
            Ok(answer) => {
                answer.timings = call.progress.timings();
                call.summary = summary(answer);
                tracing::debug!(answer = answer.render());
            }
            Err(error) => call.summary = format!("failed kind={:?}", error.kind()),
        }
        outcome
    }

    async fn answer(
        self: &Arc<Self>,
        query: &Query,
        progress: &Progress,
    ) -> Result<Answer, CallError> {
        let today = jiff::ZonedDateTime::now().date();
        let key = self.cache.key(query, today);
        let mut answer = match self.cache.get(key) {
            Some(answer) => answer,
            None => {
                let work = self
                    .clone()
                    .ask_engines(key, query.clone(), today, progress.clone());
                self.runs.run(key, progress, work.boxed()).await?
            }
        };
        if self.engines().count() > 1 || answer.origin == Origin::Excerpts {
            answer.credited_engine = Some(answer.engine.clone());
        }
        if answer.origin == Origin::Excerpts && !answer.has(Label::NoResults) {
            let can_fetch = self.config.fetch != FetchPolicy::Off;
            let note = if can_fetch {
                "These are excerpts: read a page with web_fetch."
            } else {
                "These are excerpts."
            };
            answer.notes.insert(0, note.into());
        }
        if answer.lacks_sources() {
            answer.notes.splice(..0, query.advice_to_drop_filters());
        }
        answer.notes.extend(query.notes.iter().cloned());
        answer.fit(self.config.max_chars);
        Ok(answer)
    }

    async fn ask_engines(
        self: Arc<Self>,
        key: Key,
        query: Query,
        today: Date,
        progress: Progress,
    ) -> Result<Answer, CallError> {
        let answer = self.chain.search(&query, today, &progress).await?;
        self.cache.insert(key, &answer);
        Ok(answer)
    }
}

fn summary(answer: &Answer) -> String {
    format!(
        "answered engine={} origin={:?} cached={} sources={} incomplete={} unsourced={}",
        answer.engine,
        answer.origin,
        answer.is_cached,
        answer.sources().count(),
        answer.has(Label::Incomplete),
        answer.has(Label::Unsourced),
    )
}
