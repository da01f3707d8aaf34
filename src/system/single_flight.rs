//! Work that equal callers share, and values that expire.

use std::{
    collections::VecDeque,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

use futures::future::{BoxFuture, FutureExt, Shared, WeakShared};

/// Locks past a poisoning: one call's panic must not fail every later call.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

type Work<V> = BoxFuture<'static, V>;
type Flight<K, H, V> = (K, H, WeakShared<Work<V>>);

/// Runs in progress, each with a handle `H` for watching it. Only callers own a run, so it stops
/// when the last of them leaves.
pub struct Flights<K, H, V>(Mutex<Vec<Flight<K, H, V>>>);

impl<K: PartialEq, H: Clone + Default, V: Clone> Flights<K, H, V> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn join(&self, key: K, start: impl FnOnce(H) -> Work<V>) -> (H, Shared<Work<V>>) {
        let mut flights = lock(&self.0);
        flights.retain(|(.., run)| run.upgrade().is_some_and(|run| run.peek().is_none()));
        let mut equal = flights.iter().filter(|flight| flight.0 == key);
        if let Some(found) =
            equal.find_map(|(_, handle, run)| Some((handle.clone(), run.upgrade()?)))
        {
            return found;
        }
        let handle = H::default();
        let run = start(handle.clone()).shared();
        flights.extend(run.downgrade().map(|run| (key, handle.clone(), run)));
        (handle, run)
    }
}

/// A few values, oldest first. Expiry is by the wall clock, which runs on while a laptop sleeps.
pub struct Cache<K, V> {
    entries: Mutex<VecDeque<(K, V, SystemTime)>>,
    capacity: usize,
}

impl<K: PartialEq, V: Clone> Cache<K, V> {
    pub fn new(capacity: usize) -> Self {
        Self {
            entries: Mutex::default(),
            capacity,
        }
    }

    pub fn get(&self, key: &K) -> Option<V> {
        let mut entries = lock(&self.entries);
        entries.retain(|(.., until)| SystemTime::now() < *until);
        entries
            .iter()
            .find(|entry| entry.0 == *key)
            .map(|entry| entry.1.clone())
    }

    pub fn put(&self, key: K, value: V, lifetime: Duration) {
        if lifetime.is_zero() {
            return;
        }
        let mut entries = lock(&self.entries);
        entries.retain(|entry| entry.0 != key);
        if entries.len() == self.capacity {
            entries.pop_front();
        }
        entries.push_back((key, value, SystemTime::now() + lifetime));
    }
}
