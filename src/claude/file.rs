//! A JSON file that belongs to the user. It is changed whole or not at all.

use std::fs::{self, OpenOptions};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::de::DeserializeOwned;

use crate::json;
use crate::system::stage;

/// The most symlinks that are followed, since they can form a loop.
const MAX_LINKS: usize = 40;

pub struct JsonFile {
    pub path: PathBuf,
    /// The file's content, or `None` if it does not exist.
    pub text: Option<String>,
}

impl JsonFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let text = match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            text => Some(text.with_context(|| format!("{} cannot be read", path.display()))?),
        };
        Ok(Self {
            path: path.into(),
            text,
        })
    }

    /// Whether it is missing, or holds only a BOM and white space.
    pub fn is_blank(&self) -> bool {
        without_bom(self.text.as_deref().unwrap_or_default())
            .trim()
            .is_empty()
    }

    /// A blank file counts as an empty object.
    pub fn parse<T: DeserializeOwned>(&self) -> anyhow::Result<T> {
        let name = self.path.display();
        let text = match &self.text {
            Some(text) if !self.is_blank() => without_bom(text),
            _ => "{}",
        };
        let value = json::parse(text)
            .with_context(|| format!("{name} is not valid JSON (which allows no comments)"))?;
        ensure!(
            text.trim_start().starts_with('{'),
            "{name} does not hold a JSON object"
        );
        Ok(value)
    }

    pub fn check_writable(&self) -> anyhow::Result<()> {
        let name = self.path.display();
        let target = self.target();
        // Replacing a file needs only its directory's permission, so its own is checked by hand.
        if let Ok(metadata) = target.metadata() {
            let can_open = OpenOptions::new().write(true).open(&target).is_ok();
            ensure!(
                can_open && !metadata.permissions().readonly(),
                "{name} is read-only"
            );
        }
        let directory = target
            .ancestors()
            .skip(1)
            .find(|directory| directory.exists())
            .unwrap_or(&target);
        tempfile::tempfile_in(directory)
            .with_context(|| format!("{name} is in a read-only directory"))?;
        Ok(())
    }

    /// Copies the file beside its link, so that no copy lands in a dotfiles repository.
    pub fn back_up(&self) -> io::Result<Option<PathBuf>> {
        let Some(text) = &self.text else {
            return Ok(None);
        };
        let mut number = 1;
        loop {
            let backup = self
                .path
                .with_added_extension(format!("agy-search-{number}.bak"));
            if backup.symlink_metadata().is_err() {
                replace(&backup, text)?;
                return Ok(Some(backup));
            }
            number += 1;
        }
    }

    pub fn write(&self, text: &str) -> anyhow::Result<()> {
        let target = self.target();
        let written = match replace(&target, text) {
            // A file that is mounted alone, as in a dev container, cannot be replaced.
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => overwrite(&target, text),
            written => written,
        };
        written.with_context(|| format!("{} cannot be written", self.path.display()))
    }

    pub fn delete(&self) -> anyhow::Result<()> {
        match fs::remove_file(self.target()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => self.write("{}\n"),
            removed => {
                removed.with_context(|| format!("{} cannot be removed", self.path.display()))
            }
        }
    }

    /// Where the links end, whether or not a file is there yet.
    fn target(&self) -> PathBuf {
        let mut path = self.path.clone();
        for _ in 0..MAX_LINKS {
            let Ok(next) = fs::read_link(&path) else {
                break;
            };
            path.pop();
            path.push(next);
        }
        path
    }
}

pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{FEFF}')
}

/// Replaces a file atomically. An existing file keeps its mode, and a new one is private.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let file = stage(path.parent().unwrap_or(path), text.as_bytes())?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// Writes in place, in steps that each leave valid JSON. The file first grows by spaces, so that a
/// full disk is found before anything is lost.
fn overwrite(path: &Path, text: &str) -> io::Result<()> {
    let file = OpenOptions::new().write(true).open(path)?;
    let old_len = file.metadata()?.len();
    let mut padded = text.as_bytes().to_vec();
    padded.resize(text.len().max(old_len as usize), b' ');
    let growth = vec![b' '; padded.len() - old_len as usize];
    if let Err(error) = file.write_all_at(&growth, old_len) {
        file.set_len(old_len)?;
        return Err(error);
    }
    file.write_all_at(&padded, 0)?;
    file.set_len(text.len() as u64)?;
    file.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overwriting_grows_and_shrinks_a_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for text in ["{}", "{\"name\": \"值\"}\n", "{ }"] {
            overwrite(file.path(), text).unwrap();
            assert_eq!(fs::read_to_string(&file).unwrap(), text);
        }
    }
}
