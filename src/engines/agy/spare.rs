//! One agy that is started ahead, so that the next search skips its start-up.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use super::Install;
use crate::{system::process::Process, system::single_flight::lock};

struct Waiting {
    process: Process,
    install: Install,
    /// By the wall clock, so that a spare from before a laptop's sleep counts as stale.
    until: SystemTime,
    _timer: tokio::task::JoinSet<()>,
}

#[derive(Default)]
pub struct Spare(Arc<Mutex<Option<Waiting>>>);

impl Spare {
    /// The spare, if it is alive and was started as a new process would be now.
    pub fn take(&self, install: &Install) -> Option<Process> {
        let waiting = lock(&self.0).take()?;
        let is_fresh = waiting.install == *install && SystemTime::now() < waiting.until;
        (is_fresh && waiting.process.status().is_none()).then_some(waiting.process)
    }

    pub fn keep(&self, process: Process, install: Install, lifetime: Duration) {
        let (spare, mut timer) = (Arc::downgrade(&self.0), tokio::task::JoinSet::new());
        // The set ends its task when it is dropped, so only this spare's timer can fire.
        timer.spawn(async move {
            tokio::time::sleep(lifetime).await;
            _ = spare.upgrade().map(|spare| lock(&spare).take());
        });
        let until = SystemTime::now() + lifetime;
        *lock(&self.0) = Some(Waiting {
            process,
            install,
            until,
            _timer: timer,
        });
    }

    pub fn dismiss(&self) {
        lock(&self.0).take();
    }
}
