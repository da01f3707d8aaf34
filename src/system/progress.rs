//! What a search is doing now, and where its time went.

use std::{convert::Infallible, time::Duration};

use serde_json::{Map, Value};
use tokio::{sync::watch, time::Instant};

use crate::text::{clip, one_line};

#[derive(Clone, Copy)]
pub enum Phase {
    Queue,
    Start,
    Plan,
    Search,
    Reply,
    Links,
}

const TIMING_NAMES: [&str; 6] = [
    "queue_ms",
    "start_ms",
    "plan_ms",
    "search_ms",
    "reply_ms",
    "links_ms",
];

/// Shared by a search, which writes it, and its callers, which watch it.
#[derive(Clone, Default)]
pub struct Progress(watch::Sender<State>);

#[derive(Default)]
struct State {
    message: String,
    current: Option<(Phase, Instant)>,
    spent: [Duration; TIMING_NAMES.len()],
}

impl State {
    fn spent(&self) -> [Duration; TIMING_NAMES.len()] {
        let mut spent = self.spent;
        if let Some((phase, since)) = self.current {
            spent[phase as usize] += since.elapsed();
        }
        spent
    }
}

impl Progress {
    pub fn enter(&self, phase: Phase, message: impl AsRef<str>) {
        let message = clip(&one_line(message.as_ref()), 120);
        self.0.send_modify(|state| {
            *state = State {
                message,
                current: Some((phase, Instant::now())),
                spent: state.spent(),
            }
        });
    }

    /// Milliseconds in each phase, then `total_ms`.
    pub fn timings(&self, total: Duration) -> Map<String, Value> {
        let spent = TIMING_NAMES.into_iter().zip(self.0.borrow().spent());
        let all = spent.chain([("total_ms", total)]);
        all.map(|(name, time)| (name.into(), (time.as_millis() as u64).into()))
            .collect()
    }

    /// Passes on each new message, and repeats it after `heartbeat` of silence.
    pub async fn relay<F: Future>(
        &self,
        heartbeat: Duration,
        mut show: impl FnMut(String) -> F,
    ) -> Infallible {
        let mut state = self.0.subscribe();
        loop {
            let message = state.borrow_and_update().message.clone();
            if !message.is_empty() {
                show(message).await;
            }
            _ = tokio::time::timeout(heartbeat, state.changed()).await;
        }
    }
}
