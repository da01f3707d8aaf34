//! What every call of a tool needs.
//!
//! A `ToolCall` guards against panics and leaves one line in the log. Its `Progress` says what it
//! is doing, and how long each phase has taken. `SingleFlight` lets equal calls share one run of
//! the work, and `run_until` ends work at a deadline without losing a result that has arrived.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Mutex;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared, WeakShared};
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};

use super::lock;
use crate::answer::{Phase, Timings};
use crate::error::Failure;
use crate::text::{clip, one_line};

/// Progress is promised at least every 5 s.
const HEARTBEAT: Duration = Duration::from_secs(4);

/// One call of a tool. Its line is logged when it is dropped, so that a cancelled call has one too.
pub struct ToolCall {
    tool: &'static str,
    pub progress: Progress,
    /// How the call ended. It must not hold the user's words, which are logged only from `debug`.
    pub summary: String,
}

impl ToolCall {
    pub fn start(tool: &'static str) -> Self {
        Self {
            tool,
            progress: Progress::start(),
            summary: "cancelled".into(),
        }
    }

    /// Runs `work` while `show` is told of the progress. A panic becomes an error, since it would
    /// otherwise leave the client waiting for ever.
    pub async fn run<T, E, F: Future>(
        &self,
        work: impl Future<Output = Result<T, E>>,
        show: impl FnMut(String) -> F,
        wrap: fn(Failure) -> E,
    ) -> Result<T, E> {
        let outcome = tokio::select! {
            biased;
            outcome = AssertUnwindSafe(work).catch_unwind() => outcome,
            never = self.progress.relay(show) => match never {},
        };
        outcome.unwrap_or_else(|_| Err(wrap(Failure::internal("agy-search panicked."))))
    }
}

impl Drop for ToolCall {
    fn drop(&mut self) {
        tracing::info!("{} {} {}", self.tool, self.summary, self.progress.timings());
    }
}

const MAX_MESSAGE_CHARS: usize = 120;

/// What a call is doing. The work writes it, and its callers watch it.
#[derive(Clone)]
pub struct Progress {
    state: watch::Sender<State>,
    started: Instant,
}

#[derive(Clone, Default)]
struct State {
    message: String,
    /// The phase in progress, and when it began.
    current: Option<(Phase, Instant)>,
    /// The time of the phases that are over.
    finished: Timings,
}

impl State {
    fn timings(&self) -> Timings {
        let mut timings = self.finished;
        if let Some((phase, since)) = self.current {
            timings.add(phase, since.elapsed());
        }
        timings
    }
}

impl Progress {
    pub fn start() -> Self {
        Self {
            state: watch::Sender::default(),
            started: Instant::now(),
        }
    }

    /// Begins a phase, which ends the one before it.
    pub fn enter(&self, phase: Phase, message: &str) {
        self.state.send_modify(|state| {
            state.finished = state.timings();
            state.current = Some((phase, Instant::now()));
        });
        self.report(message);
    }

    /// Says what is happening, without timing it.
    pub fn report(&self, message: &str) {
        let message = clip(&one_line(message), MAX_MESSAGE_CHARS);
        self.state.send_modify(|state| state.message = message);
    }

    pub fn timings(&self) -> Timings {
        let mut timings = self.state.borrow().timings();
        timings.total_ms = self.started.elapsed().as_millis();
        timings
    }

    /// Passes on each new message, and repeats it after a `HEARTBEAT` of silence.
    async fn relay<F: Future>(&self, mut show: impl FnMut(String) -> F) -> Infallible {
        let mut updates = self.state.subscribe();
        loop {
            let message = updates.borrow_and_update().message.clone();
            if !message.is_empty() {
                show(message).await;
            }
            _ = timeout(HEARTBEAT, updates.changed()).await;
        }
    }
}

type Work<V> = BoxFuture<'static, V>;

/// Lets equal calls share a run. Only the callers own a run, so it stops when the last of them is
/// cancelled.
pub struct SingleFlight<K, V> {
    runs: Mutex<Vec<(K, WeakShared<Work<V>>)>>,
}

impl<K: PartialEq, V: Clone> SingleFlight<K, V> {
    pub fn new() -> Self {
        Self {
            runs: Mutex::default(),
        }
    }

    /// Starts `work`, unless work with this key is already running. Its result is then shared.
    pub fn run(&self, key: K, progress: &Progress, work: Work<V>) -> Shared<Work<V>> {
        let mut runs = lock(&self.runs);
        runs.retain(|(_, work)| work.upgrade().is_some_and(|work| work.peek().is_none()));
        if let Some((_, running)) = runs.iter().find(|(known, _)| *known == key)
            && let Some(running) = running.upgrade()
        {
            progress.report("Waiting for an equal call");
            return running;
        }
        let shared = work.shared();
        runs.extend(shared.downgrade().map(|work| (key, work)));
        shared
    }
}

/// After a sleep or Ctrl-Z, the deadline has passed while the result waits unread in a pipe or a
/// socket. This is the time to read it.
const CATCH_UP: Duration = Duration::from_millis(100);

/// The output of `work`, or `None` if it is not done by the deadline.
pub async fn run_until<T>(deadline: Instant, work: impl Future<Output = T>) -> Option<T> {
    let mut work = pin!(work);
    match timeout_at(deadline, &mut work).await {
        Ok(output) => Some(output),
        Err(_) => timeout(CATCH_UP, work).await.ok(),
    }
}

pub fn time_left(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now())
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::error::Kind;
    use crate::system::call::SingleFlight;

    #[tokio::test]
    async fn a_panic_in_shared_work_fails_every_caller() {
        let runs = SingleFlight::<u8, Result<(), Failure>>::new();
        let call = async |work| {
            let call = ToolCall::start("test");
            call.run(
                runs.run(1, &call.progress, work),
                |_| async {},
                |failure| failure,
            )
            .await
        };
        let panics = || {
            tokio::task::yield_now()
                .map(|()| panic!("expected"))
                .boxed()
        };
        let (first, second) = tokio::join!(call(panics()), call(panics()));
        assert_eq!(first.unwrap_err().kind, Kind::Internal);
        assert_eq!(second.unwrap_err().kind, Kind::Internal);
        assert!(call(async { Ok(()) }.boxed()).await.is_ok());
    }
}
