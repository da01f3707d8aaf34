//! Removes our conversations from agy's history.
//!
//! agy keeps only its newest 500 conversations, so ours would push out the user's own. A `Cleaner`
//! lists what is there before agy starts, claims the new conversation that this agy names, and
//! removes it afterwards. A claim is a locked, empty file in our state directory. If we are killed,
//! the kernel unlocks it, and the next run finishes the removal, unless the user has gone on with
//! the conversation meanwhile. The claim's modification time is when our agy was last heard from.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use uuid::Uuid;
use uuid::fmt::Hyphenated;

use super::command::PRINT_TIMEOUT;
use crate::system::stage;

/// How long an agy that we no longer hear from can go on: its own timeout, and its slow exit.
const MAX_ORPHAN_TIME: Duration = PRINT_TIMEOUT.saturating_add(Duration::from_secs(30));

/// Each directory in which a conversation has something, with what follows its id in the name.
const PLACES: [(&str, &[&str]); 4] = [
    ("brain", &[""]),
    (
        "conversations",
        &[".db", ".db-wal", ".db-shm", ".db-journal"],
    ),
    ("annotations", &[".pbtxt"]),
    ("presence", &[".lock"]),
];

#[derive(Clone)]
pub struct History {
    /// agy's own data. `None` if there is no home.
    data_dir: Option<PathBuf>,
    claims_dir: Option<PathBuf>,
}

pub struct Cleaner {
    history: History,
    existing: HashSet<Uuid>,
    claim: Option<Claim>,
}

struct Claim {
    id: String,
    /// The claim's locked file. `None` if the state directory is unusable, which matters only if we
    /// are killed.
    file: Option<File>,
}

impl History {
    pub fn new(home: Option<&Path>, state_dir: Option<&Path>) -> Self {
        Self {
            data_dir: home.map(|home| home.join(".gemini/antigravity-cli")),
            claims_dir: state_dir.map(|directory| directory.join("conversations")),
        }
    }

    /// The directory that has each conversation's stored results.
    pub fn brain_dir(&self) -> Option<PathBuf> {
        Some(self.data_dir.as_ref()?.join("brain"))
    }

    /// Notes the conversations that exist before agy starts. `None` if they cannot be listed.
    pub fn cleaner(&self) -> Option<Cleaner> {
        let mut existing = HashSet::new();
        for (directory, _) in PLACES {
            let entries = match fs::read_dir(self.data_dir.as_ref()?.join(directory)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                entries => entries.ok()?,
            };
            for entry in entries {
                let name = entry.ok()?.file_name();
                let name = name.to_string_lossy();
                existing.extend(name.get(..Hyphenated::LENGTH).and_then(parse_id));
            }
        }
        Some(Cleaner {
            history: self.clone(),
            existing,
            claim: None,
        })
    }

    /// Removes the conversations that were claimed by a process which was then killed.
    pub fn remove_abandoned(&self) {
        let Some(Ok(claims)) = self.claims_dir.as_ref().map(fs::read_dir) else {
            return;
        };
        for claim in claims.flatten() {
            let id = claim.file_name().to_string_lossy().into_owned();
            let is_abandoned =
                || File::open(claim.path()).is_ok_and(|file| file.try_lock().is_ok());
            if parse_id(&id).is_none() || !is_abandoned() {
                continue;
            }
            let Some(last_heard) = last_change(&claim.path()) else {
                continue;
            };
            let changes = self
                .paths_of(&id)
                .into_iter()
                .filter_map(|path| last_change(&path));
            if changes.max() <= Some(last_heard + MAX_ORPHAN_TIME) {
                self.remove(&id);
            }
            remove_entry(&claim.path());
        }
    }

    fn write_claim(&self, id: &str) -> Option<File> {
        let directory = self.claims_dir.as_ref()?;
        // It gets its name only once it is locked, or it would look abandoned.
        let file = stage(directory, b"").ok()?;
        file.as_file().try_lock().ok()?;
        file.persist(directory.join(id)).ok()
    }

    /// Where a conversation can have something, except behind a link.
    fn paths_of(&self, id: &str) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for (directory, endings) in PLACES {
            let directory = self
                .data_dir
                .as_ref()
                .map(|data_dir| data_dir.join(directory));
            if let Some(directory) = directory.filter(|directory| !directory.is_symlink()) {
                paths.extend(
                    endings
                        .iter()
                        .map(|ending| directory.join(format!("{id}{ending}"))),
                );
            }
        }
        paths
    }

    fn remove(&self, id: &str) {
        for path in self.paths_of(id) {
            remove_entry(&path);
        }
        if let Some(claims_dir) = &self.claims_dir {
            remove_entry(&claims_dir.join(id));
        }
    }
}

impl Cleaner {
    /// Takes `id` for ours if it is a UUID that was not there before agy started. Call this
    /// whenever agy is heard from.
    pub fn claim(&mut self, id: &str) {
        if let Some(Claim {
            file: Some(file), ..
        }) = &self.claim
        {
            _ = file.set_modified(SystemTime::now());
        }
        let is_new = parse_id(id).is_some_and(|uuid| !self.existing.contains(&uuid));
        if is_new && self.claim.is_none() {
            self.claim = Some(Claim {
                id: id.into(),
                file: self.history.write_claim(id),
            });
        }
    }

    /// Removes the claimed conversation. agy must have stopped, or it would write some files again.
    pub fn remove(self) {
        if let Some(claim) = &self.claim {
            self.history.remove(&claim.id);
        }
    }
}

fn parse_id(text: &str) -> Option<Uuid> {
    text.parse().ok().map(Hyphenated::into_uuid)
}

/// When a file, or anything in a directory, last changed. No link is followed.
fn last_change(path: &Path) -> Option<SystemTime> {
    let metadata = path.symlink_metadata().ok()?;
    let mut last = metadata.modified().ok();
    if metadata.is_dir() {
        for entry in fs::read_dir(path).ok()?.flatten() {
            last = last.max(last_change(&entry.path()));
        }
    }
    last
}

/// Removes a file or a whole directory. Of a link, at any depth, only the link itself is removed.
fn remove_entry(path: &Path) {
    let Ok(metadata) = path.symlink_metadata() else {
        return;
    };
    let removed = if metadata.is_dir() {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    };
    if let Err(error) = removed {
        tracing::warn!(%error, "a part of our conversation stays in agy's history");
    }
}
