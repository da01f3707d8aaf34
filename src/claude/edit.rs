//! One change to the settings file and to the record.
//!
//! An `Edit` is planned whole, in memory, from the `Setting`s that are wanted. What an earlier run
//! added and is no longer wanted is taken back, so an undo is an edit that wants nothing.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::file::without_bom;
use super::json_text::JsonText;
use super::policy::Policy;
use super::record::{Addition, Record};
use super::settings::Setting;
use super::{Claude, JsonFile};
use crate::json;

/// The pointer to the whole document.
const FILE: &str = "";

pub struct Edit {
    file: JsonFile,
    text: JsonText,
    earlier_record: Record,
    record: Record,
    /// Describes each change, for `setup` to print.
    pub changes: Vec<String>,
}

impl Edit {
    /// Fails, having written nothing, if a file is broken or could not be saved.
    pub fn plan(claude: &Claude, wanted: &[Setting]) -> anyhow::Result<Self> {
        let edit = Self::plan_unchecked(claude, wanted)?;
        if edit.changes.is_empty() {
            return Ok(edit);
        }
        let Err(read_only) = edit
            .file
            .check_writable()
            .and(Record::check_writable(claude))
        else {
            return Ok(edit);
        };
        // Read-only settings, as home-manager leaves them, need only do what ours would.
        let settings = edit.file.parse()?;
        let equivalents = wanted.iter().map(|setting| setting.as_met_in(&settings));
        let edit = Self::plan_unchecked(claude, &Vec::from_iter(equivalents))?;
        ensure!(edit.changes.is_empty(), read_only);
        Ok(edit)
    }

    fn plan_unchecked(claude: &Claude, wanted: &[Setting]) -> anyhow::Result<Self> {
        let file = JsonFile::read(&claude.settings_path)?;
        file.parse::<Value>()?;
        let mut edit = Self::of(file, Record::load(claude)?);
        edit.apply(wanted)
            .with_context(|| format!("In {}", claude.settings_path.display()))?;
        Ok(edit)
    }

    /// The text of settings that hold only what is `wanted`, for adding by hand.
    pub fn example(wanted: &[Setting]) -> String {
        let mut edit = Self::of(JsonFile::default(), Record::default());
        _ = edit.apply(wanted);
        edit.text.0
    }

    /// What the settings allow after the edit.
    pub fn policy(&self) -> Policy {
        Policy::deserialize(self.settings()).unwrap_or_default()
    }

    fn settings(&self) -> Value {
        json::parse(without_bom(&self.text.0)).unwrap_or_default()
    }

    /// Returns the backup's path, if there was a file to change.
    pub fn save(&self, claude: &Claude) -> anyhow::Result<Option<PathBuf>> {
        let mut backup = None;
        if !self.changes.is_empty() {
            self.record.including(&self.earlier_record).save(claude)?;
            backup = self.save_settings()?;
        }
        self.record.save(claude)?;
        Ok(backup)
    }

    fn save_settings(&self) -> anyhow::Result<Option<PathBuf>> {
        let is_empty = self.settings() == json!({});
        if is_empty && self.was_created(FILE) {
            self.file.delete()?;
            return Ok(None);
        }
        let backup = self
            .file
            .back_up()
            .context("The settings could not be backed up")?;
        match self.record.filled.get(FILE) {
            Some(original) if is_empty => self.file.write(original)?,
            _ => self.file.write(&self.text.0)?,
        }
        Ok(backup)
    }

    fn of(file: JsonFile, record: Record) -> Self {
        let text = match &file.text {
            Some(text) if !file.is_blank() => text.clone(),
            _ => "{}\n".into(),
        };
        Self {
            file,
            text: JsonText(text),
            earlier_record: record.clone(),
            record,
            changes: Vec::new(),
        }
    }

    fn apply(&mut self, wanted: &[Setting]) -> anyhow::Result<()> {
        for setting in wanted {
            self.ensure(setting)?;
        }
        for (list, entries) in self.earlier_record.entries.clone() {
            for entry in entries {
                let is_wanted = wanted
                    .iter()
                    .any(|setting| setting.list == list && entry.is_of(setting));
                if !is_wanted {
                    self.take_back(&entry.setting(&list), entry);
                }
            }
        }
        Ok(())
    }

    fn ensure(&mut self, setting: &Setting) -> anyhow::Result<()> {
        let settings = self.settings();
        let mut entry = Addition {
            added: setting.value.clone(),
            matcher: setting.matcher.clone(),
            replaced: None,
            replaced_text: None,
        };
        // An earlier hook may run this program under a name or at a path that is gone.
        let earlier = self
            .recorded(setting)
            .map(|earlier| earlier.setting(&setting.list));
        let place = setting
            .find_in(&settings)
            .or_else(|| earlier?.find_in(&settings));
        let verb = match place {
            Some(place) if settings.pointer(&place) == Some(&setting.value) => return Ok(()),
            Some(place) => {
                if let Some(earlier) = self.recorded(setting) {
                    entry.replaced = earlier.replaced.clone();
                    entry.replaced_text = earlier.replaced_text.clone();
                } else {
                    entry.replaced = settings.pointer(&place).cloned();
                    entry.replaced_text = self.text.get(&place).map(String::from);
                }
                self.text.replace(&place, &setting.value);
                "update"
            }
            None => {
                self.add(setting)?;
                "add"
            }
        };
        self.forget(setting);
        self.record
            .entries
            .entry(setting.list.clone())
            .or_default()
            .push(entry);
        self.changes
            .push(format!("{verb} the {}", setting.describe()));
        Ok(())
    }

    fn add(&mut self, setting: &Setting) -> anyhow::Result<()> {
        let list = setting.list.as_str();
        let (section, _) = list.rsplit_once('/').unwrap_or_default();
        let item = if setting.is_hook() {
            json!({"matcher": setting.tool(), "hooks": [setting.value]})
        } else {
            setting.value.clone()
        };
        let settings = self.settings();
        ensure!(
            settings.pointer(section).is_none_or(Value::is_object),
            "{section} is not an object"
        );
        ensure!(
            settings.pointer(list).is_none_or(Value::is_array),
            "{list} is not a list"
        );

        if self.file.text.is_none() {
            self.note_created(FILE);
        }
        for (pointer, empty) in [(section, json!({})), (list, json!([]))] {
            if settings.pointer(pointer).is_none() {
                let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
                self.append(parent, Some(key), &empty);
                self.note_created(pointer);
            }
        }
        self.append(list, None, &item);
        ensure!(
            setting.find_in(&self.settings()).is_some(),
            "{list} could not be edited"
        );
        Ok(())
    }

    fn append(&mut self, container: &str, key: Option<&str>, value: &Value) {
        if self.is_empty(container) && !self.was_created(container) {
            let original = if container == FILE {
                self.file.text.as_deref()
            } else {
                self.text.get(container)
            };
            self.record
                .filled
                .insert(container.into(), original.unwrap_or_default().into());
        }
        self.text.append(container, key, value);
    }

    fn take_back(&mut self, setting: &Setting, entry: Addition) {
        self.forget(setting);
        let Some(place) = setting.find_in(&self.settings()) else {
            return;
        };
        let verb = if entry.replaced.is_some() {
            "restore"
        } else {
            "remove"
        };
        match (entry.replaced_text, entry.replaced) {
            (Some(text), _) => self.text.replace_text(&place, &text),
            (None, Some(value)) => self.text.replace(&place, &value),
            (None, None) => self.remove(&place),
        }
        self.changes
            .push(format!("{verb} the {}", setting.describe()));
    }

    /// Removes a value, and then each container above it that `setup` created and that is now
    /// empty.
    fn remove(&mut self, pointer: &str) {
        self.text.remove(pointer);
        let (parent, _) = pointer.rsplit_once('/').unwrap_or_default();
        if parent == FILE || !self.is_empty(parent) {
            return;
        }
        let hook_group = parent.strip_suffix("/hooks").filter(|group| *group != FILE);
        if let Some(group) = hook_group {
            self.remove(group);
        } else if self.was_created(parent) {
            self.record.created.retain(|created| created != parent);
            self.remove(parent);
        } else if let Some(original) = self.record.filled.remove(parent) {
            self.text.replace_text(parent, &original);
        }
    }

    fn is_empty(&self, container: &str) -> bool {
        self.settings()
            .pointer(container)
            .is_some_and(|value| *value == json!({}) || *value == json!([]))
    }

    fn recorded(&self, setting: &Setting) -> Option<&Addition> {
        self.record
            .of_list(&setting.list)
            .find(|entry| entry.is_of(setting))
    }

    fn forget(&mut self, setting: &Setting) {
        if let Some(entries) = self.record.entries.get_mut(&setting.list) {
            entries.retain(|entry| !entry.is_of(setting));
        }
        self.record.entries.retain(|_, entries| !entries.is_empty());
    }

    fn was_created(&self, pointer: &str) -> bool {
        self.record.created.iter().any(|created| created == pointer)
    }

    fn note_created(&mut self, pointer: &str) {
        if !self.was_created(pointer) {
            self.record.created.push(pointer.into());
        }
    }
}
