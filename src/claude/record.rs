//! What `setup` has added, so that `--undo` removes that and nothing else.
//!
//! It is the JSON file `agy-search-setup.json` beside Claude Code's settings, and every later version
//! must read it. Its fields are those of `Record`, and `format`:
//!
//! | `format` | Written by | How it differs from `Record` |
//! |---|---|---|
//! | 3 | 0.3 and later | Not at all. `builtin` may be absent |
//! | 2 | 0.2 | An `Addition` has no `matcher` |
//! | Absent | 0.1 | As 2, and `entries` has one `Addition` for each list, in place of an array |

use std::collections::BTreeMap;

use anyhow::ensure;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::settings::{ALLOW, Builtin, DENY, HOOKS, Setting};
use super::{BUILT_IN_SEARCH, Claude, JsonFile};

const FORMAT: u32 = 3;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// `setup` has registered the server, or was about to.
    pub registered: bool,
    /// The command line of the user's own entry, without credentials, to put back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_server: Option<Vec<String>>,
    /// The entries that were added, by the JSON pointer of the list that holds them.
    #[serde(deserialize_with = "entries_of_any_format")]
    pub entries: BTreeMap<String, Vec<Addition>>,
    /// The pointers of the lists and objects that `setup` made. `""` is the file itself.
    pub created: Vec<String>,
    /// The text of the user's lists and objects that were empty, by pointer. `""` is the whole
    /// file.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub filled: BTreeMap<String, String>,
    /// The last `--builtin`, if the `entries` do not show it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub builtin: Option<Builtin>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Addition {
    /// A rule, or a hook.
    pub added: Value,
    /// The tool of a hook, unless that is WebSearch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matcher: Option<String>,
    /// The user's own agy-search hook, to put back.
    pub replaced: Option<Value>,
    /// The replaced hook as the user laid it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced_text: Option<String>,
}

impl Addition {
    pub fn setting(&self, list: &str) -> Setting {
        Setting {
            matcher: self.matcher.clone(),
            ..Setting::new(list, &self.added)
        }
    }

    /// A list has at most one hook of ours for each tool, whatever its options are.
    pub fn is_of(&self, setting: &Setting) -> bool {
        setting.matcher == self.matcher && (setting.is_hook() || setting.value == self.added)
    }
}

#[derive(Serialize, Deserialize)]
struct RecordFile {
    format: Option<u32>,
    #[serde(flatten)]
    record: Record,
}

impl Record {
    pub fn load(claude: &Claude) -> anyhow::Result<Self> {
        let name = claude.record_path.display();
        let stored: RecordFile = JsonFile::read(&claude.record_path)?.parse()?;
        let is_known = stored.format.is_none_or(|format| format <= FORMAT);
        ensure!(is_known, "{name} was written by a newer agy-search");
        Ok(stored.record)
    }

    pub fn check_writable(claude: &Claude) -> anyhow::Result<()> {
        JsonFile::read(&claude.record_path)?.check_writable()
    }

    /// Writes only if something has changed. An empty record deletes the file.
    ///
    /// In a read-only directory it does nothing. `Edit::plan` allows no change of the settings
    /// there, and the registration must not fail for lack of a record.
    pub fn save(&self, claude: &Claude) -> anyhow::Result<()> {
        let file = JsonFile::read(&claude.record_path)?;
        if file.check_writable().is_err() {
            return Ok(());
        }
        if *self == Self::default() {
            return file.delete();
        }
        if *self == Self::load(claude)? {
            return Ok(());
        }
        let stored = RecordFile {
            format: Some(FORMAT),
            record: self.clone(),
        };
        file.write(&(serde_json::to_string_pretty(&stored)? + "\n"))
    }

    pub fn of_list(&self, list: &str) -> impl Iterator<Item = &Addition> {
        self.entries.get(list).into_iter().flatten()
    }

    pub fn has_rule(&self, list: &str, tool: &str) -> bool {
        self.of_list(list).any(|entry| entry.added == tool)
    }

    /// What the last run of `setup` did about the built-in search.
    pub fn last_builtin(&self) -> Builtin {
        let has_hook = self.of_list(HOOKS[0]).next().is_some();
        if let Some(builtin) = self.builtin {
            builtin
        } else if self.has_rule(DENY, BUILT_IN_SEARCH) {
            Builtin::Deny
        } else if has_hook || self.has_rule(ALLOW, BUILT_IN_SEARCH) || self.entries.is_empty() {
            Builtin::Reroute
        } else {
            Builtin::Keep
        }
    }

    pub fn note_builtin(&mut self, builtin: Builtin) {
        self.builtin = None;
        if self.last_builtin() != builtin {
            self.builtin = Some(builtin);
        }
    }

    /// The union of this record and an `earlier` one. It is stored while the settings are written,
    /// so that `--undo` works whether or not that write happened.
    pub fn including(&self, earlier: &Self) -> Self {
        let mut both = self.clone();
        for (list, entries) in &earlier.entries {
            let missing = entries.iter().filter(|entry| {
                !self
                    .of_list(list)
                    .any(|own| own.added == entry.added && own.matcher == entry.matcher)
            });
            both.entries
                .entry(list.clone())
                .or_default()
                .extend(missing.cloned());
        }
        let missing = earlier
            .created
            .iter()
            .filter(|pointer| !self.created.contains(pointer));
        both.created.extend(missing.cloned());
        both.filled.extend(earlier.filled.clone());
        both
    }
}

fn entries_of_any_format<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, Vec<Addition>>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Entries {
        Several(Vec<Addition>),
        One(Addition),
    }

    let lists = BTreeMap::<String, Entries>::deserialize(deserializer)?;
    let as_list = |(list, entries)| match entries {
        Entries::Several(entries) => (list, entries),
        Entries::One(entry) => (list, vec![entry]),
    };
    Ok(lists.into_iter().map(as_list).collect())
}
