//! A JSON file that belongs to the user. It is changed whole or not at all.

use std::char::REPLACEMENT_CHARACTER as REPLACEMENT;
use std::fs::{self, OpenOptions};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::json;
use crate::system::stage;

/// The most symlinks that are followed, since they can form a loop.
const MAX_LINKS: usize = 40;

#[derive(Default)]
pub struct JsonFile {
    pub path: PathBuf,
    /// The file's content as Claude Code reads it, or `None` if it does not exist.
    pub text: Option<String>,
    /// The content as it is stored, which need not be UTF-8.
    bytes: Vec<u8>,
}

impl JsonFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            bytes => Some(bytes.with_context(|| format!("{} cannot be read", path.display()))?),
        };
        Ok(Self {
            path: path.into(),
            text: bytes
                .as_ref()
                .map(|bytes| String::from_utf8_lossy(bytes).into()),
            bytes: bytes.unwrap_or_default(),
        })
    }

    /// Whether it is missing, or holds only a BOM and white space.
    pub fn is_blank(&self) -> bool {
        without_bom(self.text.as_deref().unwrap_or_default())
            .trim()
            .is_empty()
    }

    /// A blank file counts as an empty object. Of a repeated key the last wins, as in Claude Code.
    pub fn parse<T: DeserializeOwned>(&self) -> anyhow::Result<T> {
        let name = self.path.display();
        let text = match &self.text {
            Some(text) if !self.is_blank() => without_bom(text),
            _ => "{}",
        };
        // A struct would refuse a repeated key, which a `Value` accepts.
        let value: Value = json::parse(text).with_context(|| {
            format!("{name} is not valid JSON in UTF-8 (which allows no comments)")
        })?;
        ensure!(value.is_object(), "{name} does not hold a JSON object");
        T::deserialize(value).with_context(|| format!("{name} is damaged"))
    }

    pub fn check_writable(&self) -> anyhow::Result<()> {
        let name = self.path.display();
        // Replacing a file needs only its directory's permission, so its own is checked by hand.
        ensure!(
            self.text.is_none() || self.can_overwrite(),
            "{name} is read-only"
        );
        ensure!(self.can_replace(), "{name} is in a read-only directory");
        Ok(())
    }

    pub fn can_overwrite(&self) -> bool {
        let file = OpenOptions::new().write(true).open(&self.path);
        let metadata = file.and_then(|file| file.metadata());
        metadata.is_ok_and(|metadata| !metadata.permissions().readonly())
    }

    pub fn can_replace(&self) -> bool {
        let target = self.target();
        let directory = target
            .ancestors()
            .skip(1)
            .find(|directory| directory.exists());
        directory.is_some_and(|directory| tempfile::tempfile_in(directory).is_ok())
    }

    /// Copies the file beside its link, so that no copy lands in a dotfiles repository.
    pub fn back_up(&self) -> io::Result<Option<PathBuf>> {
        if self.text.is_none() {
            return Ok(None);
        }
        let mut number = 1;
        loop {
            let backup = self
                .path
                .with_added_extension(format!("agy-search-{number}.bak"));
            if backup.symlink_metadata().is_err() {
                replace(&backup, &self.bytes)?;
                return Ok(Some(backup));
            }
            number += 1;
        }
    }

    pub fn write(&self, text: &str) -> anyhow::Result<()> {
        let target = self.target();
        let bytes = self.encode(text)?;
        let written = match replace(&target, &bytes) {
            // A file that is mounted alone, as in a dev container, cannot be replaced.
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => overwrite(&target, &bytes),
            written => written,
        };
        written.with_context(|| format!("{} cannot be written", self.path.display()))
    }

    /// The bytes of an edited `text`, in which each U+FFFD is again the bytes that it was read from.
    fn encode(&self, text: &str) -> anyhow::Result<Vec<u8>> {
        if str::from_utf8(&self.bytes).is_ok() {
            return Ok(text.into());
        }
        let mut originals = Vec::new();
        for chunk in self.bytes.utf8_chunks() {
            originals.extend(chunk.valid().matches(REPLACEMENT).map(str::as_bytes));
            if !chunk.invalid().is_empty() {
                originals.push(chunk.invalid());
            }
        }
        ensure!(
            text.matches(REPLACEMENT).count() == originals.len(),
            "{} is not UTF-8 where it must change. Save it as UTF-8",
            self.path.display()
        );
        originals.push(b"");
        let parts = text.split(REPLACEMENT).zip(originals);
        Ok(parts
            .flat_map(|(part, original)| [part.as_bytes(), original].concat())
            .collect())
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
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = stage(path.parent().unwrap_or(path), bytes)?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// Writes in place, in steps that each leave valid JSON. The file first grows by spaces, so that a
/// full disk is found before anything is lost.
fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = OpenOptions::new().write(true).open(path)?;
    let old_len = file.metadata()?.len();
    let mut padded = bytes.to_vec();
    padded.resize(bytes.len().max(old_len as usize), b' ');
    let growth = vec![b' '; padded.len() - old_len as usize];
    if let Err(error) = file.write_all_at(&growth, old_len) {
        file.set_len(old_len)?;
        return Err(error);
    }
    file.write_all_at(&padded, 0)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overwriting_grows_and_shrinks_a_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for text in ["{}", "{\"name\": \"值\"}\n", "{ }"] {
            overwrite(file.path(), text.as_bytes()).unwrap();
            assert_eq!(fs::read_to_string(&file).unwrap(), text);
        }
    }
}
