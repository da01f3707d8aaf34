//! Asks the chosen engines in order, until one gives an answer with sources.
//!
//! Each engine gets a turn: its share of the deadline, in which it queues for a slot and makes at
//! most two attempts.

use std::sync::Arc;
use std::time::Duration;

use jiff::civil::Date;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

use super::cooldown::Cooldowns;
use super::redirects;
use crate::answer::{Answer, Phase};
use crate::config::Config;
use crate::engines::{self, Engine, Request};
use crate::error::{Audience, CallError, EngineFailure, Failure, Hint, Kind};
use crate::query::Query;
use crate::system::call::{Progress, time_left};
use crate::system::http::Http;
use crate::system::slots::{Slot, Slots};
use crate::text::clip;

/// The most searches that may wait for one engine. More could not finish by their deadline.
const MAX_WAITING: usize = 256;
const MAX_NOTE_CHARS: usize = 160;

pub struct Chain {
    config: Arc<Config>,
    http: Arc<Http>,
    members: Vec<Member>,
    cooldowns: Cooldowns,
    audience: Audience,
}

/// An engine with a queue of its own, so that no search waits behind another engine's.
struct Member {
    engine: Engine,
    slots: Slots,
    /// One permit for each search that runs or waits.
    capacity: Semaphore,
}

/// One engine's turn at one search.
struct Turn<'a> {
    member: &'a Member,
    query: &'a Query,
    today: Date,
    progress: &'a Progress,
    deadline: Instant,
    has_next_engine: bool,
}

impl Chain {
    pub fn new(config: &Arc<Config>, audience: Audience) -> Self {
        let http = Arc::new(Http::new(&config.proxy, None));
        let member = |engine: Engine| Member {
            slots: Slots::new(
                config.state_dir.as_deref(),
                engine.profile().name,
                config.concurrency,
            ),
            capacity: Semaphore::new(config.concurrency + MAX_WAITING),
            engine,
        };
        Self {
            config: config.clone(),
            members: Engine::chosen(config, &http)
                .into_iter()
                .map(member)
                .collect(),
            cooldowns: Cooldowns::new(config, audience),
            http,
            audience,
        }
    }

    pub fn engines(&self) -> impl Iterator<Item = &Engine> {
        self.members.iter().map(|member| &member.engine)
    }

    pub async fn search(
        &self,
        query: &Query,
        today: Date,
        progress: &Progress,
    ) -> Result<Answer, CallError> {
        if self.config.is_nested {
            let advice = "Use agy's own search_web tool. Trying again will not help.";
            let cause = "agy-search cannot be called by its own agy.";
            return Err(CallError::of_search(Failure::advise(
                Kind::Nested,
                cause,
                advice,
            )));
        }
        let deadline = Instant::now() + self.config.timeout;
        let mut failures = Vec::new();
        let mut best: Option<Answer> = None;
        for (index, member) in self.members.iter().enumerate() {
            let later = &self.members[index + 1..];
            let turn = Turn {
                member,
                query,
                today,
                progress,
                deadline: Instant::now() + share_of(time_left(deadline), member, later),
                has_next_engine: !later.is_empty(),
            };
            match self.take_turn(&turn).await {
                Ok(answer) if !answer.lacks_sources() => {
                    best = Some(answer);
                    break;
                }
                Ok(answer) => best = best.or(Some(answer)),
                Err(failure) => failures.push(EngineFailure {
                    engine: member.engine.profile().name,
                    failure,
                }),
            }
        }
        let Some(mut answer) = best else {
            return Err(self.error_of(failures));
        };
        answer.notes.splice(..0, failures.iter().map(failure_note));
        Ok(answer)
    }

    fn error_of(&self, mut failures: Vec<EngineFailure>) -> CallError {
        let is_stuck = failures
            .iter()
            .any(|failed| failed.failure.kind.is_out_of_service());
        for EngineFailure { engine, failure } in &mut failures {
            if failure.hint == Hint::Retry && self.audience != Audience::DoctorUser {
                let action = format!("run `agy-search doctor --live --engine {engine}`");
                failure.hint = Hint::retry_or_fix(action);
            }
        }
        let mut error = CallError::of_engines(failures);
        if is_stuck {
            error.alternatives = engines::alternatives(&self.config, self.audience);
        }
        error
    }

    async fn take_turn(&self, turn: &Turn<'_>) -> Result<Answer, Failure> {
        let Member {
            engine, capacity, ..
        } = turn.member;
        self.check_cooldown(turn)?;
        let _admitted = capacity
            .try_acquire()
            .map_err(|_| busy("too many searches are waiting."))?;
        let request = Request {
            query: turn.query,
            today: turn.today,
            deadline: turn.deadline,
            progress: turn.progress,
            slot: Arc::new(turn.wait_for_slot().await?),
        };
        // The search ahead of us in the queue may have found the quota spent.
        self.check_cooldown(turn)?;

        let outcome = turn.attempt_with_retry(&request).await;
        let mut answer = outcome.inspect_err(|failure| {
            self.cooldowns.record_failure(engine, failure, turn.query);
        })?;
        self.cooldowns.record_success(engine);
        drop(request);

        answer.engine = engine.profile().name.into();
        answer.date = turn.today.to_string();
        if engine.profile().resolves_links(&self.config) {
            turn.progress
                .enter(Phase::Links, "Resolving the sources' URLs");
            redirects::resolve(&mut answer, &self.http, turn.deadline).await;
        }
        answer.filter(&turn.query.domains);
        Ok(answer)
    }

    fn check_cooldown(&self, turn: &Turn) -> Result<(), Failure> {
        match self.cooldowns.get(&turn.member.engine) {
            Some(failure) if turn.has_next_engine || failure.kind.forbids_asking() => Err(failure),
            _ => Ok(()),
        }
    }
}

impl Turn<'_> {
    /// Waits for at most half of the turn. A search that starts with less than half of its time
    /// would most likely spend quota in vain.
    async fn wait_for_slot(&self) -> Result<Slot, Failure> {
        self.progress
            .enter(Phase::Queue, "Queued behind other searches");
        let slot = timeout(time_left(self.deadline) / 2, self.member.slots.acquire()).await;
        slot.map_err(|_| busy("timed out in the queue, which is busy with other searches."))
    }

    async fn attempt_with_retry(&self, request: &Request<'_>) -> Result<Answer, Failure> {
        let name = self.member.engine.profile().name;
        self.progress
            .enter(Phase::Start, &format!("Starting {name}"));
        let first = match self.attempt(request).await {
            Ok(answer) => return Ok(answer),
            Err(failure) => failure,
        };
        let Some(pause) = self.pause_before_retry(&first) else {
            return Err(first);
        };
        self.progress
            .enter(Phase::Start, &format!("Retrying after: {}", first.cause));
        sleep(pause).await;
        self.attempt(request).await.map_err(|mut second| {
            // A retry that timed out had little time, so its error also gives the first failure.
            if second.kind == Kind::Timeout && second.cause != first.cause {
                second.cause += &format!(" (Before that: {})", first.cause);
            }
            second
        })
    }

    async fn attempt(&self, request: &Request<'_>) -> Result<Answer, Failure> {
        let engine = &self.member.engine;
        engine.search(request).await.inspect_err(|failure| {
            tracing::warn!(engine = %engine.profile().name, kind = ?failure.kind, "attempt failed");
            tracing::debug!(failure.cause);
        })
    }

    /// How long to wait before the retry. `None` if one is not worth making.
    fn pause_before_retry(&self, failure: &Failure) -> Option<Duration> {
        if self.has_next_engine && failure.kind.is_congestion() {
            return None;
        }
        let pause = failure.retry_pause()?;
        (pause < time_left(self.deadline)).then_some(pause)
    }
}

/// The part of `time` that `member` gets. An engine that hangs must leave time for the `later`
/// ones, and most of all for a slow one.
fn share_of(time: Duration, member: &Member, later: &[Member]) -> Duration {
    let weight = |member: &Member| member.engine.profile().time_weight;
    let total = weight(member) + later.iter().map(weight).sum::<u32>();
    time * weight(member) / total
}

fn busy(cause: &str) -> Failure {
    let advice = "Wait for the other searches to finish, then try again.";
    Failure::advise(Kind::Busy, cause, advice)
}

fn failure_note(failed: &EngineFailure) -> String {
    let cause = clip(&failed.failure.cause, MAX_NOTE_CHARS);
    format!("({} failed: {cause})", failed.engine)
}
