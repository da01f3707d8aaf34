//! A JSON file that belongs to the user, rewritten in its own style.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use serde::Serialize;
use serde_json::{Value, json, ser::PrettyFormatter};
use tempfile::NamedTempFile;

use crate::system::fs::create_private_dir;

const BOM: &str = "\u{FEFF}";
/// Ends the walk along links that form a loop.
const MAX_LINKS: usize = 40;

pub struct JsonFile {
    path: PathBuf,
    /// `None` if the file does not exist.
    pub text: Option<String>,
    /// Always an object.
    pub value: Value,
}

impl JsonFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let name = path.display();
        let text = match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            text => Some(text.with_context(|| format!("{name} cannot be read"))?),
        };
        let value = match text.as_deref().unwrap_or_default().trim_start_matches(BOM) {
            blank if blank.trim().is_empty() => json!({}),
            json => json
                .parse()
                .with_context(|| format!("{name} is not valid JSON"))?,
        };
        ensure!(value.is_object(), "{name} does not hold a JSON object");
        Ok(Self {
            path: path.into(),
            text,
            value,
        })
    }

    pub fn check_writable(&self) -> anyhow::Result<()> {
        let (name, target) = (self.path.display(), self.target());
        // Replacing a file needs only its folder's permission, so its own is checked by hand.
        let is_locked = target
            .metadata()
            .is_ok_and(|file| file.permissions().readonly());
        ensure!(!is_locked, "{name} is read-only");
        let folder = target
            .ancestors()
            .skip(1)
            .find(|folder| folder.exists())
            .unwrap_or(&target);
        tempfile::tempfile_in(folder)
            .with_context(|| format!("{name} is in a read-only folder"))?;
        Ok(())
    }

    /// Copies the file beside its link, so that no copy lands in a dotfiles repository.
    pub fn back_up(&self) -> io::Result<Option<PathBuf>> {
        let Some(text) = &self.text else {
            return Ok(None);
        };
        let mut names = (1..).map(|n| {
            self.path
                .with_added_extension(format!("agy-search-{n}.bak"))
        });
        let name = names.find(|name| name.symlink_metadata().is_err());
        name.map(|name| replace(&name, text).map(|()| name))
            .transpose()
    }

    pub fn write(&self) -> anyhow::Result<()> {
        let old = self.text.as_deref().unwrap_or_default();
        let indented = old
            .lines()
            .find(|line| line.starts_with([' ', '\t']) && line.contains('"'));
        let indent = indented.map_or("  ", |line| &line[..line.len() - line.trim_start().len()]);
        let mut bytes = Vec::from(if old.starts_with(BOM) { BOM } else { "" });
        let style = PrettyFormatter::with_indent(indent.as_bytes());
        self.value
            .serialize(&mut serde_json::Serializer::with_formatter(
                &mut bytes, style,
            ))?;
        let mut text = String::from_utf8(bytes)?;
        if !old.ends_with('}') {
            text.push('\n');
        }
        if old.contains("\r\n") {
            text = text.replace('\n', "\r\n");
        }
        replace(&self.target(), &text)
            .with_context(|| format!("{} cannot be written", self.path.display()))
    }

    pub fn delete(&self) -> io::Result<()> {
        fs::remove_file(self.target())
    }

    /// Where the links end, whether or not a file is there yet.
    fn target(&self) -> PathBuf {
        let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
        std::iter::successors(Some(self.path.clone()), follow)
            .take(MAX_LINKS)
            .last()
            .unwrap_or_default()
    }
}

/// Atomic. An existing file keeps its mode, and a new one is private.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let parent = path.parent().unwrap_or(path);
    create_private_dir(parent)?;
    let mut file = NamedTempFile::new_in(parent)?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
