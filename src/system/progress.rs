//! What a call is doing now, and how long each phase has taken.

use std::{convert::Infallible, time::Duration};

use tokio::{sync::watch, time::Instant};

use crate::{
    text::{clip, one_line},
    timings::{Phase, Timings},
};

const MAX_MESSAGE_CHARS: usize = 120;

/// Written by the work, and watched by its callers.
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

    /// Keeps this equal to `leader`, for a call that waits on another call's work.
    pub async fn follow(&self, leader: &Self) -> Infallible {
        let mut updates = leader.state.subscribe();
        loop {
            self.state.send_replace(updates.borrow_and_update().clone());
            // `leader` holds a sender, so this cannot fail.
            _ = updates.changed().await;
        }
    }

    /// Passes on each new message, and repeats it after `heartbeat` of silence.
    pub async fn relay<F: Future>(
        &self,
        heartbeat: Duration,
        mut show: impl FnMut(String) -> F,
    ) -> Infallible {
        let mut updates = self.state.subscribe();
        loop {
            let message = updates.borrow_and_update().message.clone();
            if !message.is_empty() {
                show(message).await;
            }
            _ = tokio::time::timeout(heartbeat, updates.changed()).await;
        }
    }
}
