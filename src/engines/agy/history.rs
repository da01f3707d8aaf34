//! Removes our conversations from agy's history.
//!
//! agy keeps only its newest 500 conversations, so ours would push out the user's own. A `Cleaner`
//! lists what is there before agy starts, claims the new conversation that this agy names, and
//! removes it afterwards. A claim is a locked, empty file in our state folder. If we are killed, the
//! kernel unlocks it, and the next run finishes the removal.

use std::{
    collections::HashSet,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use uuid::{Uuid, fmt::Hyphenated};

use crate::system::fs::stage;

/// Each folder in which a conversation has something, with what follows its id in the name.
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
    /// `None` if the state folder is unusable, which matters only if we are killed.
    _lock: Option<File>,
}

impl History {
    pub fn new(home: Option<&Path>, state_dir: Option<&Path>) -> Self {
        Self {
            data_dir: home.map(|home| home.join(".gemini/antigravity-cli")),
            claims_dir: state_dir.map(|folder| folder.join("conversations")),
        }
    }

    /// The folder that has each conversation's stored results.
    pub fn brain_dir(&self) -> Option<PathBuf> {
        Some(self.data_dir.as_ref()?.join("brain"))
    }

    /// Call this before agy starts. It gives `None` if what is there already cannot be known.
    pub fn cleaner(&self) -> Option<Cleaner> {
        let mut existing = HashSet::new();
        for (folder, _) in PLACES {
            let entries = match fs::read_dir(self.data_dir.as_ref()?.join(folder)) {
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
            if parse_id(&id).is_some() && is_abandoned() {
                self.remove(&id);
            }
        }
    }

    fn write_claim(&self, id: &str) -> Option<File> {
        let folder = self.claims_dir.as_ref()?;
        // It gets its name only once it is locked, or it would look abandoned.
        let file = stage(folder, b"").ok()?;
        file.as_file().try_lock().ok()?;
        file.persist(folder.join(id)).ok()
    }

    fn remove(&self, id: &str) {
        let Some(data_dir) = &self.data_dir else {
            return;
        };
        for (folder, endings) in PLACES {
            let folder = data_dir.join(folder);
            if folder.is_symlink() {
                continue;
            }
            for ending in endings {
                remove_entry(&folder.join(format!("{id}{ending}")));
            }
        }
        if let Some(claims_dir) = &self.claims_dir {
            remove_entry(&claims_dir.join(id));
        }
    }
}

impl Cleaner {
    /// Takes `id` for ours if it is a UUID that was not there before agy started.
    pub fn claim(&mut self, id: &str) {
        let is_new = parse_id(id).is_some_and(|uuid| !self.existing.contains(&uuid));
        if is_new && self.claim.is_none() {
            self.claim = Some(Claim {
                id: id.into(),
                _lock: self.history.write_claim(id),
            });
        }
    }

    /// Call this once agy has stopped, or it would write some files again.
    pub fn remove(self) {
        if let Some(claim) = &self.claim {
            self.history.remove(&claim.id);
        }
    }
}

fn parse_id(text: &str) -> Option<Uuid> {
    text.parse().ok().map(Hyphenated::into_uuid)
}

/// Of a link, at any depth, only the link itself is removed.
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
