//! Our rules and hooks in Claude Code's settings, and the record that lets them be undone.

use std::collections::BTreeMap;

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::is_ours;

pub const OUR_TOOL: &str = "mcp__agy__web_search";
pub const BUILT_IN_TOOL: &str = "WebSearch";

// Each list that can hold an entry of ours, as a JSON pointer.
pub const ALLOW: &str = "/permissions/allow";
pub const DENY: &str = "/permissions/deny";
pub const HOOKS: [&str; 2] = ["/hooks/PostToolUse", "/hooks/PostToolUseFailure"];

/// A stored format: every later version must read it. docs/setup.md describes it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub registered: bool,
    /// By list.
    entries: BTreeMap<String, Entry>,
    /// The lists and objects that setup made; `""` is the file itself.
    pub created: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Entry {
    added: Value,
    /// The user's own agy-search hook, to put back.
    replaced: Option<Value>,
}

/// The pointer to the rule or hook of ours in `list`, whoever put it there.
pub fn find(settings: &Value, list: &str, record: &Record) -> Option<String> {
    let mut items = settings.pointer(list)?.as_array()?.iter().enumerate();
    if !HOOKS.contains(&list) {
        let rule = if list == ALLOW {
            OUR_TOOL
        } else {
            BUILT_IN_TOOL
        };
        return items
            .find(|(_, item)| *item == rule)
            .map(|(n, _)| format!("{list}/{n}"));
    }
    let added = record.entries.get(list).map(|entry| &entry.added);
    let is_our_hook = |hook: &Value| {
        let words = hook_words(hook);
        added == Some(hook) || (is_ours(&words) && words.iter().any(|word| word == "hook"))
    };
    items
        .filter(|(_, group)| group["matcher"] == BUILT_IN_TOOL)
        .find_map(|(n, group)| {
            let place = group["hooks"].as_array()?.iter().position(is_our_hook)?;
            Some(format!("{list}/{n}/hooks/{place}"))
        })
}

pub fn hook_words(hook: &Value) -> Vec<String> {
    hook["command"]
        .as_str()
        .and_then(shlex::split)
        .unwrap_or_default()
}

/// Makes `list` hold `wanted`, or with `None` takes back what setup put there. Returns the verb
/// for what changed.
pub fn set(
    settings: &mut Value,
    list: &str,
    wanted: Option<&Value>,
    record: &mut Record,
) -> anyhow::Result<Option<&'static str>> {
    let place = find(settings, list, record);
    let present = place.as_ref().and_then(|place| settings.pointer_mut(place));
    let Some(wanted) = wanted else {
        let (Some(entry), Some(present)) = (record.entries.remove(list), present) else {
            return Ok(None);
        };
        if let Some(replaced) = entry.replaced {
            *present = replaced;
            return Ok(Some("restore"));
        }
        remove(settings, &place.unwrap_or_default(), record);
        return Ok(Some("remove"));
    };
    let (verb, replaced) = match present {
        Some(present) if present == wanted => return Ok(None),
        Some(present) => {
            let old = std::mem::replace(present, wanted.clone());
            (
                "update",
                record
                    .entries
                    .remove(list)
                    .map_or(Some(old), |entry| entry.replaced),
            )
        }
        None => {
            let group = json!({"matcher": BUILT_IN_TOOL, "hooks": [wanted]});
            let item = if HOOKS.contains(&list) {
                group
            } else {
                wanted.clone()
            };
            open_list(settings, list, record)?.push(item);
            ("add", None)
        }
    };
    record.entries.insert(
        list.into(),
        Entry {
            added: wanted.clone(),
            replaced,
        },
    );
    Ok(Some(verb))
}

fn open_list<'a>(
    settings: &'a mut Value,
    list: &str,
    record: &mut Record,
) -> anyhow::Result<&'a mut Vec<Value>> {
    let (mut value, mut pointer) = (settings, String::new());
    for (key, empty) in list.split('/').skip(1).zip([json!({}), json!([])]) {
        let Some(object) = value.as_object_mut() else {
            bail!("{pointer} is not an object")
        };
        pointer = format!("{pointer}/{key}");
        if !object.contains_key(key) && !record.created.contains(&pointer) {
            record.created.push(pointer.clone());
        }
        value = object.entry(key).or_insert(empty);
    }
    value
        .as_array_mut()
        .with_context(|| format!("{list} is not a list"))
}

/// Removes the value at `pointer`, then what held it if that is now empty and was ours.
fn remove(settings: &mut Value, pointer: &str, record: &mut Record) -> Option<()> {
    let (parent, key) = pointer.rsplit_once('/')?;
    let left = match settings.pointer_mut(parent)? {
        Value::Array(items) => {
            items.remove(key.parse().ok()?);
            items.len()
        }
        other => other
            .as_object_mut()
            .and_then(|object| object.shift_remove(key).map(|_| object.len()))?,
    };
    if left > 0 || parent.is_empty() {
        return None;
    }
    if let Some(group) = parent
        .strip_suffix("/hooks")
        .filter(|group| !group.is_empty())
    {
        return remove(settings, group, record);
    }
    record.created.remove(
        record
            .created
            .iter()
            .position(|created| created == parent)?,
    );
    remove(settings, parent, record)
}
