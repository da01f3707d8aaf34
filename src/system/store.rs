//! Expiring values that one user's processes share, as private files in one directory.
//!
//! A file is named by the hash of its key, and its modification time is its expiry, so pruning
//! reads no file. Each process also keeps what it wrote in memory, which serves when the directory
//! is unwritable or a file is damaged. The format is not promised: what cannot be read is absent.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cache::Cache;
use super::stage;

const MAX_ENTRIES: usize = 64;
const EXTENSION: &str = "json";
/// A staged file that is this old was left by a writer that was killed.
const MAX_STAGING_TIME: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(u64);

impl Key {
    /// The version is part of every key, so that no release reads another's format.
    pub fn of(value: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        env!("CARGO_PKG_VERSION").hash(&mut hasher);
        value.hash(&mut hasher);
        Self(hasher.finish())
    }
}

#[derive(Clone)]
struct OwnCopy<V> {
    value: V,
    /// Whether it was written to a file. A missing file then means that another process has removed
    /// the value.
    was_saved: bool,
}

pub struct Store<V> {
    directory: Option<PathBuf>,
    memory: Cache<Key, OwnCopy<V>>,
}

impl<V: Clone + Send + Serialize + DeserializeOwned + 'static> Store<V> {
    pub fn new(state_dir: Option<&Path>, name: &str) -> Self {
        Self {
            directory: state_dir.map(|directory| directory.join(name)),
            memory: Cache::new(MAX_ENTRIES),
        }
    }

    pub fn get(&self, key: Key) -> Option<V> {
        let was_removed = match self.load(key) {
            Ok(value) => return Some(value),
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        };
        let copy = self.memory.get(&key)?;
        if was_removed && copy.was_saved {
            None
        } else {
            Some(copy.value)
        }
    }

    pub fn insert(&self, key: Key, value: V, lifetime: Duration) {
        if lifetime.is_zero() {
            return;
        }
        let saved = self.save(key, &value, lifetime);
        if let Err(error) = &saved {
            tracing::debug!(%error, "an entry is kept in memory only");
        }
        let was_saved = saved.is_ok();
        self.memory
            .insert(key, OwnCopy { value, was_saved }, 1, lifetime);
        self.prune();
    }

    pub fn remove(&self, key: Key) {
        self.memory.take(&key);
        if let Ok(path) = self.path(key) {
            _ = fs::remove_file(path);
        }
    }

    /// Deletes what has expired, whichever process wrote it.
    pub fn prune(&self) {
        if let Some(directory) = &self.directory {
            prune(directory);
        }
    }

    fn directory(&self) -> io::Result<&Path> {
        self.directory
            .as_deref()
            .ok_or_else(|| io::Error::other("there is no home directory"))
    }

    fn path(&self, key: Key) -> io::Result<PathBuf> {
        Ok(self
            .directory()?
            .join(format!("{:016x}.{EXTENSION}", key.0)))
    }

    fn load(&self, key: Key) -> io::Result<V> {
        let path = self.path(key)?;
        let metadata = path.symlink_metadata()?;
        if !metadata.is_file() || metadata.modified()? <= SystemTime::now() {
            return Err(io::Error::other("expired or damaged"));
        }
        Ok(serde_json::from_slice(&fs::read(path)?)?)
    }

    fn save(&self, key: Key, value: &V, lifetime: Duration) -> io::Result<()> {
        let directory = self.directory()?.to_owned();
        let file = stage(&directory, &serde_json::to_vec(value)?)?;
        file.as_file().set_modified(SystemTime::now() + lifetime)?;
        file.persist(self.path(key)?)?;
        // A server may be idle for hours, and the file must not outlast its expiry.
        tokio::spawn(async move {
            tokio::time::sleep(lifetime).await;
            prune(&directory);
        });
        Ok(())
    }
}

fn prune(directory: &Path) {
    let Ok(entries) = fs::read_dir(directory) else {
        return;
    };
    let mut live = Vec::new();
    for entry in entries.flatten() {
        let path = entry.path();
        let Ok(mut expires) = entry.metadata().and_then(|metadata| metadata.modified()) else {
            continue;
        };
        if path
            .extension()
            .is_none_or(|extension| extension != EXTENSION)
        {
            expires += MAX_STAGING_TIME;
        }
        if expires <= SystemTime::now() {
            _ = fs::remove_file(path);
        } else {
            live.push((expires, path));
        }
    }
    live.sort();
    for (_, path) in live.iter().rev().skip(MAX_ENTRIES) {
        _ = fs::remove_file(path);
    }
}
