//! One change to the settings file and to the record beside it: planned whole, then saved.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Context;
use serde_json::{Value, json};

use super::{
    Claude,
    file::JsonFile,
    settings::{self, ALLOW, DENY, HOOKS, Record},
};

/// What each list should hold. What setup added to any other is taken back.
pub type Wanted = BTreeMap<&'static str, Value>;

pub struct Edit {
    pub file: JsonFile,
    pub record: Record,
    record_file: JsonFile,
    pub changes: Vec<String>,
}

impl Edit {
    /// Fails, having written nothing, if either file is broken or could not be saved.
    pub fn plan(claude: &Claude, wanted: &Wanted) -> anyhow::Result<Self> {
        let (mut file, record_file) = (
            JsonFile::read(&claude.settings)?,
            JsonFile::read(&claude.record)?,
        );
        let mut record: Record = serde_json::from_value(record_file.value.clone())
            .with_context(|| format!("{} is damaged", claude.record.display()))?;
        let (name, mut changes) = (claude.settings.display(), Vec::new());
        for list in [ALLOW, DENY].into_iter().chain(HOOKS) {
            let verb = settings::set(&mut file.value, list, wanted.get(list), &mut record);
            if let Some(verb) = verb.with_context(|| format!("In {name}"))? {
                let what = match list {
                    ALLOW => format!("allow rule for {}", settings::OUR_TOOL),
                    DENY => format!("deny rule for {}", settings::BUILT_IN_TOOL),
                    _ => format!(
                        "{} hook for {}",
                        list.trim_start_matches("/hooks/"),
                        settings::BUILT_IN_TOOL
                    ),
                };
                changes.push(format!("{verb} the {what}"));
            }
        }
        if !changes.is_empty() {
            file.check_writable()?;
            record_file.check_writable()?;
            if file.text.is_none() {
                record.created.push(String::new());
            }
        }
        Ok(Self {
            file,
            record,
            record_file,
            changes,
        })
    }

    /// Returns the backup's path, if there was a file to change.
    pub fn save(mut self, is_undo: bool) -> anyhow::Result<Option<PathBuf>> {
        let mut backup = None;
        if !self.changes.is_empty() {
            if self.file.value == json!({}) && self.record.created.contains(&String::new()) {
                self.file.delete()?;
            } else {
                backup = self
                    .file
                    .back_up()
                    .context("The settings could not be backed up")?;
                self.file.write()?;
            }
        }
        let record = serde_json::to_value(&self.record)?;
        if is_undo && self.record_file.text.is_some() {
            self.record_file.delete()?;
        } else if !is_undo && self.record != Record::default() && record != self.record_file.value {
            self.record_file.value = record;
            self.record_file.write()?;
        }
        Ok(backup)
    }
}
