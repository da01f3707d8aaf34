//! A limit on how many of something run at once, across all of one user's processes.
//!
//! Each slot is a lock on a file, which the kernel frees when its holder dies. Within a process,
//! callers queue in order on a semaphore, which is also the whole limit if the files are unusable.
//!
//! Processes take turns by *tickets*: files that are named by the time when their wait began. A
//! waiter keeps its ticket fresh, so the ticket of one that is stopped or killed lapses by itself.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tempfile::NamedTempFile;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{create_private_dir, open_private};

/// Waiting for a file lock would block a thread and could not be cancelled, so we poll.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const TICKET_LIFETIME: Duration = Duration::from_secs(1);
/// A ticket that is this stale was left by a waiter that was killed.
const MAX_TICKET_AGE: Duration = Duration::from_mins(10);

pub struct Slots {
    directory: Option<PathBuf>,
    count: usize,
    semaphore: Arc<Semaphore>,
}

/// One place under a limit, which is free again when dropped.
pub struct Slot {
    _lock: Option<File>,
    _permit: OwnedSemaphorePermit,
}

impl Slots {
    /// Processes that give the same `name` share the slots.
    pub fn new(state_dir: Option<&Path>, name: &str, count: usize) -> Self {
        Self {
            directory: state_dir.map(|directory| directory.join("slots").join(name)),
            count,
            semaphore: Arc::new(Semaphore::new(count)),
        }
    }

    pub async fn acquire(&self) -> Slot {
        let permit = self.semaphore.clone().acquire_owned().await;
        let permit = permit.expect("the semaphore is never closed");
        Slot {
            _lock: self.wait_for_lock().await,
            _permit: permit,
        }
    }

    pub fn try_acquire(&self) -> Option<Slot> {
        futures::FutureExt::now_or_never(self.acquire())
    }

    /// `None` if the files cannot be used, so that only this process's own limit applies.
    async fn wait_for_lock(&self) -> Option<File> {
        let directory = self.directory.as_ref()?;
        let queue = directory.join("queue");
        create_private_dir(&queue).ok()?;
        let began = SystemTime::now().duration_since(UNIX_EPOCH).ok()?;
        let ticket =
            NamedTempFile::with_prefix_in(format!("{:024}", began.as_nanos()), &queue).ok()?;
        loop {
            if is_first(ticket.path(), &queue).ok()?
                && let Some(lock) = self.lock_any(directory).ok()?
            {
                return Some(lock);
            }
            tokio::time::sleep(POLL_INTERVAL).await;
            _ = ticket.as_file().set_modified(SystemTime::now());
        }
    }

    fn lock_any(&self, directory: &Path) -> io::Result<Option<File>> {
        for number in 0..self.count {
            let file = open_private(&directory.join(format!("{number}.lock")))?;
            match file.try_lock() {
                Ok(()) => return Ok(Some(file)),
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Ok(None)
    }
}

fn is_first(ticket: &Path, queue: &Path) -> io::Result<bool> {
    for other in fs::read_dir(queue)?.flatten().map(|entry| entry.path()) {
        let Ok(refreshed) = other.metadata().and_then(|metadata| metadata.modified()) else {
            continue;
        };
        // The clock can be set back.
        let age = refreshed.elapsed().unwrap_or_else(|ahead| ahead.duration());
        if age > MAX_TICKET_AGE {
            _ = fs::remove_file(&other);
        } else if age < TICKET_LIFETIME && other.file_name() < ticket.file_name() {
            return Ok(false);
        }
    }
    Ok(true)
}
