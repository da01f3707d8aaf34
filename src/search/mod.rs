//! The `web_search` tool, whoever calls it.
//!
//! `schema` describes it to a model, and `arguments` reads the model's call. `SearchTool` looks in
//! the `cache`, and lets equal calls share a run. A run asks the `chain` of engines, which resolves
//! Google's `redirects` and skips the engines that are at `rest`.

pub mod arguments;
mod cache;
mod chain;
mod error;
mod redirects;
mod rest;
pub mod schema;

use std::sync::Arc;

pub use error::SearchError;
use futures::FutureExt;
use jiff::civil::Date;

use self::{cache::AnswerCache, chain::Chain};
use crate::{
    answer::{Answer, Origin},
    config::{Config, FetchPolicy},
    engines::Engine,
    query::Query,
    system::{progress::Progress, single_flight::SingleFlight, store::Key, tool_call::ToolCall},
};

/// Whether earlier answers and failures may stand in for asking the engines.
#[derive(Clone, Copy, PartialEq)]
pub enum Reuse {
    /// For a model, which often repeats itself.
    Allowed,
    /// For a person, who wants to see what happens now.
    Never,
}

pub struct SearchTool {
    config: Arc<Config>,
    chain: Chain,
    cache: AnswerCache,
    runs: SingleFlight<Key, Result<Answer, SearchError>>,
}

impl SearchTool {
    pub fn new(config: &Arc<Config>, reuse: Reuse) -> Arc<Self> {
        let chain = Chain::new(config, reuse);
        Arc::new(Self {
            config: config.clone(),
            cache: AnswerCache::new(config, chain.engines(), reuse),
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
        query: &Query,
        show: impl FnMut(String) -> F,
    ) -> Result<Answer, SearchError> {
        tracing::debug!(?query);
        let mut call = ToolCall::start("search");
        let mut outcome = call.run(self.answer(query, &call.progress), show).await;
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
    ) -> Result<Answer, SearchError> {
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
        answer.names_engine = self.engines().count() > 1;
        if answer.origin == Origin::Excerpts && !answer.has_no_results() {
            let can_fetch = self.config.fetch != FetchPolicy::Off;
            let note = if can_fetch {
                "These are excerpts: read a page with web_fetch."
            } else {
                "These are excerpts."
            };
            answer.notes.insert(0, note.into());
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
    ) -> Result<Answer, SearchError> {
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
        answer.is_incomplete,
        answer.is_unsourced,
    )
}
