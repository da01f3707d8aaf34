//! One agy binary: where it is, what it accepts, and how it is updated.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::features::{self, Feature, Features};
use crate::{
    config::AgySettings,
    error::{Failure, Kind},
    system::process,
};

#[derive(Clone, PartialEq)]
pub struct Install {
    pub path: PathBuf,
    fingerprint: Fingerprint,
    /// What its help lists, or `None` if that could not be read.
    pub offered: Option<Features>,
    /// It is the launcher of the Antigravity editor, which can have the same name.
    pub is_editor: bool,
    /// What it has refused in spite of its help.
    pub rejected: Features,
}

/// Changes when agy updates itself.
#[derive(Clone, PartialEq)]
struct Fingerprint {
    inode: u64,
    size: u64,
    modified: Option<SystemTime>,
}

impl Install {
    pub fn at(path: PathBuf) -> Result<Self, Failure> {
        let file = path
            .metadata()
            .map_err(|error| missing(&format!("could not start {}: {error}", path.display())))?;
        Ok(Self {
            path,
            fingerprint: Fingerprint {
                inode: file.ino(),
                size: file.size(),
                modified: file.modified().ok(),
            },
            offered: None,
            is_editor: false,
            rejected: Features::new(),
        })
    }

    pub fn is_same_binary(&self, other: &Self) -> bool {
        self.path == other.path && self.fingerprint == other.fingerprint
    }

    pub fn reject(&mut self, features: &Features) {
        self.rejected.extend(features);
        if features.contains(&Feature::Model) {
            // The effort was only rejected together with this model.
            self.rejected.remove(&Feature::Effort);
        }
    }

    /// Tells the reader of a result that agy was less confined than its help had promised.
    pub fn confinement_note(&self) -> Option<String> {
        if self.offered.is_none() {
            return Some("agy's help could not be read, so it ran unconfined.".into());
        }
        let lost: Features = self
            .rejected
            .iter()
            .copied()
            .filter(|feature| feature.confines())
            .collect();
        if lost.is_empty() {
            return None;
        }
        let options = features::names(&lost);
        Some(format!(
            "agy rejected {options}, so it ran with less confinement."
        ))
    }
}

/// The programs that could be agy, in the order to try. There is at least one.
pub fn locate(settings: &AgySettings, folders: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    if let Some(path) = &settings.path {
        let cause = format!(
            "--agy-path is {}, which is not an executable file.",
            path.display()
        );
        return Ok(vec![which::which(path).map_err(|_| missing(&cause))?]);
    }
    let found = Vec::from_iter(process::find_programs("agy", folders));
    if found.is_empty() {
        return Err(missing(
            "agy was not found on PATH, in ~/.local/bin, or where Homebrew and Nix put it.",
        ));
    }
    Ok(found)
}

/// The editor's launcher has the help of VS Code, and would open a window for a query.
pub fn is_editor_help(help: &str) -> bool {
    !help.contains("--print-timeout")
        && (help.contains("--new-window") || help.contains("[paths...]"))
}

pub fn missing(cause: &str) -> Failure {
    let action = "install Google's Antigravity CLI (https://antigravity.google), or set \
                  AGY_SEARCH_AGY_PATH to it";
    Failure::fix(Kind::AgyMissing, cause, action)
}

/// How to update the agy at `path`. `agy update` cannot replace a package manager's copy.
pub fn update_action(path: &Path) -> &'static str {
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    let target = target.to_string_lossy();
    if target.contains("/nix/store/") {
        "update antigravity-cli through Nix"
    } else if target.contains("/Caskroom/") || target.contains("/Cellar/") {
        "run `brew upgrade --cask antigravity-cli`"
    } else {
        "run `agy update`"
    }
}
