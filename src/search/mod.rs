//! One call of `web_search`, whoever makes it: arguments in, a rendered result out. Equal calls
//! share a run, and repeats come from memory.

mod chain;
#[cfg(test)]
mod properties;
mod redirects;

use std::{
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::FutureExt;
use jiff::civil::Date;
use serde_json::{Map, Value};

use crate::{
    answer::Page,
    config::Config,
    error::{Failure, Kind},
    query::Query,
    search::chain::{Found, Searcher},
    system::progress::Progress,
    system::single_flight::{Cache, Flights},
};

const MAX_CACHED: usize = 64;
/// Progress is promised at least every 5 s.
const HEARTBEAT: Duration = Duration::from_secs(4);

/// The date is part of it, since "today" in a query means something else after midnight.
type Key = (Query, Date);

pub struct Tool {
    pub searcher: Searcher,
    flights: Flights<Key, Progress, Result<Found, Failure>>,
    cache: Cache<Key, Found>,
}

pub struct Outcome {
    pub found: Found,
    pub page: Page,
    pub date: Date,
    pub timings: Map<String, Value>,
}

impl Tool {
    pub fn new(config: Config) -> Arc<Self> {
        let searcher = Searcher::new(config);
        Arc::new(Self {
            searcher,
            flights: Flights::new(),
            cache: Cache::new(MAX_CACHED),
        })
    }

    /// `show` is told what is happening. Dropping the future cancels the call.
    pub async fn call<F: Future>(
        self: &Arc<Self>,
        arguments: &Value,
        show: impl FnMut(String) -> F,
    ) -> Result<Outcome, Failure> {
        let mut log = LogLine {
            summary: "cancelled".into(),
            began: Instant::now(),
            progress: Progress::default(),
        };
        let outcome = catch_panic(self.answer(arguments, show, &mut log)).await;
        outcome.inspect_err(|failure| log.summary = format!("failed kind={:?}", failure.kind))
    }

    async fn answer<F: Future>(
        self: &Arc<Self>,
        arguments: &Value,
        show: impl FnMut(String) -> F,
        log: &mut LogLine,
    ) -> Result<Outcome, Failure> {
        let (query, ignored) = Query::parse(arguments)?;
        tracing::debug!(?query);
        let date = jiff::ZonedDateTime::now().date();
        let key = (query.key(), date);
        let cached = self.cache.get(&key);
        let is_cached = cached.is_some();
        let mut found = match cached {
            Some(found) => found,
            None => {
                let start = |progress| self.clone().run(query, date, progress).boxed();
                let (progress, run) = self.flights.join(key, start);
                log.progress = progress.clone();
                tokio::select! {
                    biased;
                    found = run => found?,
                    never = progress.relay(HEARTBEAT, show) => match never {},
                }
            }
        };

        let (config, engine, answer) = (&self.searcher.config, found.engine, &mut found.answer);
        let by = if config.engines.len() > 1 {
            format!(" with {engine}")
        } else {
            String::new()
        };
        let repeat = if is_cached {
            " (cached: you already ran this search)"
        } else {
            ""
        };
        answer.notes.extend(ignored);
        let page = answer.render(&format!("Searched {date}{by}{repeat}."), config.max_chars);
        tracing::debug!(answer = page.text);
        log.summary = format!(
            "answered engine={engine} origin={:?} cached={is_cached} sources={} incomplete={} unsourced={}",
            answer.origin,
            answer.sources.len(),
            answer.incomplete,
            answer.unsourced,
        );
        Ok(Outcome {
            found,
            page,
            date,
            timings: log.timings(),
        })
    }

    async fn run(
        self: Arc<Self>,
        query: Query,
        date: Date,
        progress: Progress,
    ) -> Result<Found, Failure> {
        let found = self.searcher.search(&query, date, &progress).await?;
        if !found.answer.incomplete && !found.answer.unsourced {
            let lifetime = self.searcher.config.cache_ttl(found.engine);
            self.cache.put((query.key(), date), found.clone(), lifetime);
        }
        Ok(found)
    }
}

/// Written when dropped, so that a cancelled call has its line too.
struct LogLine {
    summary: String,
    began: Instant,
    progress: Progress,
}

impl LogLine {
    fn timings(&self) -> Map<String, Value> {
        self.progress.timings(self.began.elapsed())
    }
}

impl Drop for LogLine {
    fn drop(&mut self) {
        let timings: String = self
            .timings()
            .iter()
            .map(|(name, ms)| format!(" {name}={ms}"))
            .collect();
        tracing::info!("search {}{timings}", self.summary);
    }
}

/// Without this, a panic would leave the caller waiting for a reply for ever.
async fn catch_panic<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let caught = AssertUnwindSafe(work).catch_unwind().await;
    caught.unwrap_or_else(|_| Err(Failure::new(Kind::Internal, "agy-search panicked.")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_in_shared_work_fails_every_caller() {
        let flights = Flights::<u8, (), Result<(), Failure>>::new();
        let work = |()| {
            tokio::task::yield_now()
                .map(|()| panic!("expected"))
                .boxed()
        };
        let call = || catch_panic(flights.join(1, work).1);
        let (first, second) = tokio::join!(call(), call());
        assert_eq!(
            [first.unwrap_err().kind, second.unwrap_err().kind],
            [Kind::Internal; 2]
        );
        assert!(
            flights
                .join(1, |()| async { Ok(()) }.boxed())
                .1
                .await
                .is_ok()
        );
    }
}
