//! The private folder that agy runs in. agy loads rules, hooks and servers from it, so it holds
//! nothing but our agent.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Mutex,
};

use tempfile::TempDir;

use crate::{
    error::{Failure, Kind},
    system::{
        fs::{PRIVATE_DIR, create_private_dir, stage},
        lock,
    },
};

pub const AGENT_NAME: &str = "agy-search";
const AGENT: &str = include_str!("agent.md");

pub struct Workspace {
    state_dir: Option<PathBuf>,
    /// Stands in for a state folder that cannot be used.
    temporary: Mutex<Option<TempDir>>,
}

impl Workspace {
    pub fn new(state_dir: Option<PathBuf>) -> Self {
        Self {
            state_dir,
            temporary: Mutex::default(),
        }
    }

    /// Returns the folder's path. It runs before every start, since anything may have changed it.
    pub fn prepare(&self) -> Result<PathBuf, Failure> {
        if let Some(state_dir) = &self.state_dir
            && let Ok(path) = prepare_in(state_dir)
        {
            return Ok(path);
        }
        self.prepare_temporary().map_err(|error| {
            let cause = format!("there is no folder for agy to run in: {error}");
            let action = "make ~/.local/state writable, or set XDG_STATE_HOME or TMPDIR to a writable folder";
            Failure::fix(Kind::UnusableFolder, cause, action)
        })
    }

    fn prepare_temporary(&self) -> io::Result<PathBuf> {
        let mut temporary = lock(&self.temporary);
        let parent = match temporary.take() {
            Some(parent) if parent.path().is_dir() => parent,
            _ => tempfile::Builder::new()
                .prefix("agy-search-")
                .permissions(Permissions::from_mode(PRIVATE_DIR))
                .tempdir()?,
        };
        prepare_in(temporary.insert(parent).path())
    }
}

fn prepare_in(parent: &Path) -> io::Result<PathBuf> {
    let root = parent.join("workspace");
    let mut path = root.clone();
    for only_entry in [".agents", "agents", &format!("{AGENT_NAME}.md")] {
        // Emptying a link's target would delete someone's files.
        if path.is_symlink() {
            return Err(io::Error::other("the workspace holds a link"));
        }
        create_private_dir(&path)?;
        remove_all_but(&path, only_entry)?;
        path.push(only_entry);
    }
    fs::set_permissions(&root, Permissions::from_mode(PRIVATE_DIR))?;
    let is_current = fs::read(&path).is_ok_and(|agent| agent == AGENT.as_bytes());
    if !is_current {
        // Another server's agy may be reading it.
        stage(parent, AGENT.as_bytes())?.persist(&path)?;
    }
    // The form that agy sees, so that it matches `trustedWorkspaces`.
    root.canonicalize()
}

fn remove_all_but(folder: &Path, kept: &str) -> io::Result<()> {
    for entry in fs::read_dir(folder)?.flatten() {
        if entry.file_name() == kept {
            continue;
        }
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())?;
        } else {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
