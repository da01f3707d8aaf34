//! Lets equal calls share one run of the work.

use std::sync::Mutex;

use futures::future::{BoxFuture, FutureExt, Shared, WeakShared};

use super::{lock, progress::Progress};

type Work<V> = BoxFuture<'static, V>;

struct Run<K, V> {
    key: K,
    /// That of the call which started the work.
    progress: Progress,
    work: WeakShared<Work<V>>,
}

/// Only the callers own a run, so it stops when the last of them is cancelled.
pub struct SingleFlight<K, V> {
    runs: Mutex<Vec<Run<K, V>>>,
}

impl<K: PartialEq, V: Clone> SingleFlight<K, V> {
    pub fn new() -> Self {
        Self {
            runs: Mutex::default(),
        }
    }

    /// Runs `work`, which reports to `progress`. If work with this key is already running, its
    /// result and progress are used instead.
    pub async fn run(&self, key: K, progress: &Progress, work: Work<V>) -> V {
        let Some((running, leader)) = self.find(&key) else {
            return self.start(key, progress, work).await;
        };
        tokio::select! {
            value = running => value,
            never = progress.follow(&leader) => match never {},
        }
    }

    fn find(&self, key: &K) -> Option<(Shared<Work<V>>, Progress)> {
        let mut runs = lock(&self.runs);
        runs.retain(|run| run.work.upgrade().is_some_and(|work| work.peek().is_none()));
        let run = runs.iter().find(|run| run.key == *key)?;
        Some((run.work.upgrade()?, run.progress.clone()))
    }

    fn start(&self, key: K, progress: &Progress, work: Work<V>) -> Shared<Work<V>> {
        let shared = work.shared();
        if let Some(work) = shared.downgrade() {
            let progress = progress.clone();
            lock(&self.runs).push(Run {
                key,
                progress,
                work,
            });
        }
        shared
    }
}
