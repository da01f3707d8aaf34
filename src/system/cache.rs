//! Values in memory that expire, within a bound on their total weight.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use tokio_util::task::AbortOnDropHandle;

use super::lock;

struct Entry<K, V> {
    key: K,
    value: V,
    weight: usize,
    /// The expiry by the wall clock, which runs on while a laptop sleeps.
    expires: SystemTime,
    /// The timer that frees the entry if nothing else uses the cache.
    _timer: AbortOnDropHandle<()>,
}

pub struct Cache<K, V> {
    /// The entries, oldest first.
    entries: Arc<Mutex<VecDeque<Entry<K, V>>>>,
    max_weight: usize,
}

impl<K, V> Cache<K, V>
where
    K: Clone + PartialEq + Send + 'static,
    V: Send + 'static,
{
    pub fn new(max_weight: usize) -> Self {
        Self {
            entries: Arc::default(),
            max_weight,
        }
    }

    pub fn get(&self, key: &K) -> Option<V>
    where
        V: Clone,
    {
        let entries = lock(&self.entries);
        let entry = entries.iter().find(|entry| entry.key == *key)?;
        (SystemTime::now() < entry.expires).then(|| entry.value.clone())
    }

    pub fn take(&self, key: &K) -> Option<V> {
        let mut entries = lock(&self.entries);
        let index = entries.iter().position(|entry| entry.key == *key)?;
        let entry = entries.remove(index)?;
        (SystemTime::now() < entry.expires).then_some(entry.value)
    }

    /// Makes room by dropping the oldest entries. The newest stays, whatever it weighs.
    pub fn insert(&self, key: K, value: V, weight: usize, lifetime: Duration) {
        let mut entries = lock(&self.entries);
        entries.retain(|entry| entry.key != key);
        let mut total = weight + entries.iter().map(|entry| entry.weight).sum::<usize>();
        while total > self.max_weight
            && let Some(oldest) = entries.pop_front()
        {
            total -= oldest.weight;
        }
        entries.push_back(Entry {
            _timer: self.remove_later(key.clone(), lifetime),
            key,
            value,
            weight,
            expires: SystemTime::now() + lifetime,
        });
    }

    fn remove_later(&self, key: K, delay: Duration) -> AbortOnDropHandle<()> {
        let entries = Arc::downgrade(&self.entries);
        AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            if let Some(entries) = entries.upgrade() {
                lock(&entries).retain(|entry| entry.key != key);
            }
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_oldest_make_room_and_the_expired_are_gone() {
        let cache = Cache::new(10);
        for (key, weight) in [("old", 4), ("middle", 4), ("new", 4)] {
            cache.insert(key, (), weight, Duration::from_hours(1));
        }
        cache.insert("expired", (), 0, Duration::ZERO);
        let found = ["old", "middle", "new", "expired"].map(|key| cache.get(&key).is_some());
        assert_eq!(found, [false, true, true, false]);
    }
}
