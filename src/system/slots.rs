//! A limit on how many of something run at once, across all of one user's processes.
//!
//! Each slot is a lock on a file, which the kernel frees when its holder dies. Within a process,
//! callers queue in order on a semaphore, which is also the whole limit if the files are unusable.

use std::{
    fs::{File, TryLockError},
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::fs::{create_private_dir, open_private};

/// Waiting for a file lock would block a thread and could not be cancelled, so we poll.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct Slots {
    folder: Option<PathBuf>,
    count: usize,
    semaphore: Arc<Semaphore>,
}

/// Free again when dropped.
pub struct Slot {
    _lock: Option<File>,
    _permit: OwnedSemaphorePermit,
}

enum Claim {
    Locked(File),
    /// The files cannot be used, so only this process's own limit applies.
    Unshared,
    AllTaken,
}

impl Slots {
    /// Processes that give the same `name` share the slots.
    pub fn new(state_dir: Option<&Path>, name: &str, count: usize) -> Self {
        Self {
            folder: state_dir.map(|folder| folder.join("slots").join(name)),
            count,
            semaphore: Arc::new(Semaphore::new(count)),
        }
    }

    pub async fn acquire(&self) -> Slot {
        let permit = self.semaphore.clone().acquire_owned().await;
        let permit = permit.expect("the semaphore is never closed");
        loop {
            match self.claim() {
                Claim::Locked(file) => return Slot::new(Some(file), permit),
                Claim::Unshared => return Slot::new(None, permit),
                Claim::AllTaken => tokio::time::sleep(POLL_INTERVAL).await,
            }
        }
    }

    pub fn try_acquire(&self) -> Option<Slot> {
        futures::FutureExt::now_or_never(self.acquire())
    }

    fn claim(&self) -> Claim {
        let Some(folder) = &self.folder else {
            return Claim::Unshared;
        };
        self.claim_in(folder).unwrap_or(Claim::Unshared)
    }

    fn claim_in(&self, folder: &Path) -> io::Result<Claim> {
        create_private_dir(folder)?;
        for number in 0..self.count {
            let file = open_private(&folder.join(format!("{number}.lock")))?;
            match file.try_lock() {
                Ok(()) => return Ok(Claim::Locked(file)),
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Ok(Claim::AllTaken)
    }
}

impl Slot {
    fn new(lock: Option<File>, permit: OwnedSemaphorePermit) -> Self {
        Self {
            _lock: lock,
            _permit: permit,
        }
    }
}
