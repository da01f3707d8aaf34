//! One search from queue to sources: the deadline, the retry, and the engines in order.

use std::{sync::Arc, time::Duration};

use jiff::civil::Date;
use tokio::{
    sync::Semaphore,
    time::{Instant, sleep, timeout_at},
};

use crate::{
    answer::Answer,
    config::{Config, Engine},
    engines::agy::Agy,
    engines::gemini::Gemini,
    engines::request::Attempt,
    error::{Failure, Kind},
    query::Query,
    search::redirects as links,
    system::progress::{Phase, Progress},
    system::single_flight::Cache,
};

/// More than this could not finish by their deadline, so they are refused at once.
const MAX_WAITING: usize = 256;

#[derive(Clone)]
pub struct Found {
    pub answer: Answer,
    pub engine: Engine,
    pub links_resolved: usize,
}

pub struct Searcher {
    pub config: Arc<Config>,
    pub agy: Agy,
    pub gemini: Gemini,
    admitted: Semaphore,
    running: Arc<Semaphore>,
    /// Failures that asking again would only repeat.
    remembered: Cache<Engine, Failure>,
}

impl Searcher {
    pub fn new(config: Config) -> Self {
        let config = Arc::new(config);
        Self {
            agy: Agy::new(config.clone()),
            gemini: Gemini::new(config.clone()),
            admitted: Semaphore::new(config.concurrency + MAX_WAITING),
            running: Arc::new(Semaphore::new(config.concurrency)),
            remembered: Cache::new(config.engines.len()),
            config,
        }
    }

    pub async fn search(
        &self,
        query: &Query,
        today: Date,
        progress: &Progress,
    ) -> Result<Found, Failure> {
        if self.config.nested {
            return Err(Failure::new(
                Kind::Nested,
                "agy-search cannot be called by its own agy.",
            ));
        }
        let deadline = Instant::now() + self.config.timeout;
        let busy = |cause| Failure::new(Kind::Busy, cause);
        let _admitted = self
            .admitted
            .try_acquire()
            .map_err(|_| busy("too many searches are waiting."))?;
        progress.enter(Phase::Queue, "Queued behind other searches");
        let slot = timeout_at(deadline, self.running.clone().acquire_owned()).await;
        let slot = slot
            .ok()
            .and_then(Result::ok)
            .ok_or_else(|| busy("timed out in the queue."))?;

        let (prompt, slot) = (&query.prompt(today), Arc::new(slot));
        let mut found = self
            .try_engines(Attempt {
                prompt,
                deadline,
                progress,
                slot: &slot,
            })
            .await?;
        drop(slot);
        if self.config.resolves_links(found.engine) {
            progress.enter(Phase::Links, "Resolving the sources' addresses");
            found.links_resolved = links::resolve(&mut found.answer.sources, deadline).await;
        }
        found.answer.sift(query);
        Ok(found)
    }

    async fn try_engines(&self, whole: Attempt<'_>) -> Result<Found, Failure> {
        let mut failed: Option<Failure> = None;
        for engine in self.config.engines.iter().copied() {
            let mut deadline = whole.deadline;
            if self.config.engines.last() != Some(&engine) {
                // An engine that hangs must leave time for the next.
                deadline -= time_until(deadline) / 3;
            }
            match self.try_twice(engine, &Attempt { deadline, ..whole }).await {
                Ok(answer) => {
                    return Ok(Found {
                        answer,
                        engine,
                        links_resolved: 0,
                    });
                }
                Err(failure) => failed = Some(failure.after(failed)),
            }
        }
        Err(failed.unwrap_or_else(|| Failure::new(Kind::Internal, "no engine is chosen.")))
    }

    async fn try_twice(&self, engine: Engine, attempt: &Attempt<'_>) -> Result<Answer, Failure> {
        attempt
            .progress
            .enter(Phase::Start, format!("Starting {engine}"));
        let first = match self.try_once(engine, attempt).await {
            Ok(answer) => return Ok(answer),
            Err(failure) => failure,
        };
        let Some(pause) = first
            .retry_after()
            .filter(|pause| *pause < time_until(attempt.deadline))
        else {
            return Err(first);
        };
        attempt
            .progress
            .enter(Phase::Start, format!("Retrying after: {}", first.cause));
        sleep(pause).await;
        self.try_once(engine, attempt)
            .await
            .map_err(|second| match second.kind {
                // The retry had little time, so the first failure says more.
                Kind::Timeout => second.after(Some(first)),
                _ => second,
            })
    }

    async fn try_once(&self, engine: Engine, attempt: &Attempt<'_>) -> Result<Answer, Failure> {
        if let Some(failure) = self.remembered.get(&engine) {
            return Err(failure);
        }
        let outcome = match engine {
            Engine::Agy => self.agy.search(attempt).await,
            Engine::Gemini => self.gemini.search(attempt).await,
        };
        outcome.inspect_err(|failure| {
            tracing::warn!(%engine, kind = ?failure.kind, "attempt failed");
            tracing::debug!(failure.cause);
            if let Some(lifetime) = failure.remembered_for() {
                self.remembered.put(engine, failure.clone(), lifetime);
            }
        })
    }
}

fn time_until(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now())
}
