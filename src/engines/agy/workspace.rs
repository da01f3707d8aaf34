//! The private folder that agy runs in. agy loads rules, hooks and servers from it, so it holds
//! nothing but our agent.

use std::{
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Mutex,
};

use tempfile::{NamedTempFile, TempDir};

use crate::{system::fs as folder, system::single_flight::lock};

pub const AGENT_NAME: &str = "agy-search";
const AGENT: &str = include_str!("agent.md");

pub struct Workspace {
    state_dir: Option<PathBuf>,
    temporary: Mutex<Option<TempDir>>,
}

impl Workspace {
    pub fn new(state_dir: Option<PathBuf>) -> Self {
        Self {
            state_dir,
            temporary: Mutex::default(),
        }
    }

    /// Checked before every run, since anything may have changed the folder.
    pub fn prepare(&self) -> io::Result<PathBuf> {
        if let Some(Ok(path)) = self.state_dir.as_deref().map(furnish) {
            return Ok(path);
        }
        let mut temporary = lock(&self.temporary);
        let parent = match temporary.take().filter(|parent| parent.path().is_dir()) {
            Some(parent) => parent,
            None => {
                let private = fs::Permissions::from_mode(folder::PRIVATE);
                tempfile::Builder::new()
                    .prefix("agy-search-")
                    .permissions(private)
                    .tempdir()?
            }
        };
        furnish(temporary.insert(parent).path())
    }
}

fn furnish(parent: &Path) -> io::Result<PathBuf> {
    let root = parent.join("workspace");
    let mut path = root.clone();
    for only in [".agents", "agents", &format!("{AGENT_NAME}.md")] {
        // Emptying a link's target would delete someone's files.
        if path.is_symlink() {
            return Err(io::Error::other("the workspace holds a link"));
        }
        folder::create_private(&path)?;
        for stray in fs::read_dir(&path)?
            .flatten()
            .filter(|entry| entry.file_name() != only)
        {
            fs::remove_file(stray.path()).or_else(|_| fs::remove_dir_all(stray.path()))?;
        }
        path.push(only);
    }
    fs::set_permissions(&root, fs::Permissions::from_mode(folder::PRIVATE))?;
    if fs::read(&path).ok().as_deref() != Some(AGENT.as_bytes()) {
        // Another server's agy may be reading it.
        let file = NamedTempFile::new_in(parent)?;
        fs::write(&file, AGENT)?;
        file.persist(&path)?;
    }
    // The form that agy sees, so that it matches `trustedWorkspaces`.
    root.canonicalize()
}
