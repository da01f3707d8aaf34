//! Our rules and hooks, and how to find them in Claude Code's settings.

use derive_more::Display;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::BUILT_IN_SEARCH;
use super::server_entry::runs_us;
use crate::json::lenient;

// Each list that can hold an entry of ours, as a JSON pointer.
pub const ALLOW: &str = "/permissions/allow";
pub const DENY: &str = "/permissions/deny";
pub const HOOKS: [&str; 2] = ["/hooks/PostToolUse", "/hooks/PostToolUseFailure"];

/// What to do about Claude Code's built-in WebSearch.
#[derive(Clone, Copy, Display, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[display(rename_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Builtin {
    Reroute,
    Deny,
    Keep,
}

/// A rule or a hook, and the list that it belongs in.
#[derive(Clone)]
pub struct Setting {
    pub list: String,
    pub value: Value,
    /// The tool of a hook, unless that is WebSearch.
    pub matcher: Option<String>,
}

lenient! {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    pub struct Hook {
        #[serde(rename = "type")]
        pub kind: String,
        /// A line for the shell.
        pub command: String,
        /// The hook's timeout in seconds.
        pub timeout: Option<u64>,
        /// The message that Claude Code shows while the hook runs.
        #[serde(skip_serializing_if = "String::is_empty")]
        pub status_message: String,
    }
}

impl Hook {
    pub fn words(&self) -> Vec<String> {
        shlex::split(&self.command).unwrap_or_default()
    }

    /// Whether this hook of ours does all that `wanted` would. One with flags of its own does not
    /// follow the server's entry.
    fn can_replace(&self, wanted: &Self) -> bool {
        let can_run = matches!(&self.words()[..], [program, _] if which::which(program).is_ok());
        can_run && self.timeout.is_none_or(|_| self.timeout >= wanted.timeout)
    }

    fn is_ours(&self) -> bool {
        let words = self.words();
        runs_us(&words) && words.iter().any(|word| word == "hook")
    }
}

impl Setting {
    pub fn new(list: &str, value: impl Serialize) -> Self {
        Self {
            list: list.into(),
            value: json!(value),
            matcher: None,
        }
    }

    pub(super) fn tool(&self) -> &str {
        self.matcher.as_deref().unwrap_or(BUILT_IN_SEARCH)
    }

    pub(super) fn is_hook(&self) -> bool {
        HOOKS.contains(&self.list.as_str())
    }

    /// The pointer to this rule, or to a hook of ours in this list, whoever put it there.
    pub fn find_in(&self, settings: &Value) -> Option<String> {
        let list = &self.list;
        let items = settings.pointer(list)?.as_array()?;
        if !self.is_hook() {
            let index = items.iter().position(|rule| *rule == self.value)?;
            return Some(format!("{list}/{index}"));
        }
        let is_ours = |hook: &Value| {
            *hook == self.value || Hook::deserialize(hook).is_ok_and(|hook| hook.is_ours())
        };
        let mut groups = items
            .iter()
            .enumerate()
            .filter(|(_, group)| group["matcher"] == self.tool());
        groups.find_map(|(group_index, group)| {
            let index = group["hooks"].as_array()?.iter().position(is_ours)?;
            Some(format!("{list}/{group_index}/hooks/{index}"))
        })
    }

    /// This setting, with the user's own hook as its value if that does the same job.
    pub(super) fn as_met_in(&self, settings: &Value) -> Self {
        let mut met = self.clone();
        if let Some(place) = self.find_in(settings)
            && let Some(value) = settings.pointer(&place)
            && let Ok(present) = Hook::deserialize(value)
            && let Ok(wanted) = Hook::deserialize(&self.value)
            && present.can_replace(&wanted)
        {
            met.value = value.clone();
        }
        met
    }

    pub(super) fn describe(&self) -> String {
        let list = self.list.rsplit('/').next().unwrap_or_default();
        match self.value.as_str() {
            Some(tool) => format!("{list} rule for {tool}"),
            None => format!("{list} hook for {}", self.tool()),
        }
    }
}
