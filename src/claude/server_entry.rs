//! An entry among Claude Code's MCP servers: the path, options and variables that it starts us with.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{runs_us, variable_text};
use crate::config::{ExplicitOption, PROGRAM_NAME, Variables, variable_of, without_login};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerEntry {
    /// The fields that we have no use for, such as `type`. They are kept as they are.
    #[serde(flatten)]
    other: Map<String, Value>,
    pub command: String,
    args: Vec<String>,
    env: Map<String, Value>,
}

impl ServerEntry {
    /// This entry's variables and other fields, with another program and arguments.
    pub fn with_command_line(mut self, words: &[String]) -> Self {
        self.other.entry("type").or_insert("stdio".into());
        self.command = words.first().cloned().unwrap_or_default();
        self.args = words.iter().skip(1).cloned().collect();
        self
    }

    pub fn command_line(&self) -> Vec<String> {
        [std::slice::from_ref(&self.command), &self.args].concat()
    }

    /// The form in which the command line may be shown or stored.
    pub fn command_line_without_logins(&self) -> Vec<String> {
        self.command_line()
            .iter()
            .map(|word| without_login(word))
            .collect()
    }

    pub fn is_ours(&self) -> bool {
        runs_us(&self.command_line())
    }

    /// The arguments that reach agy-search. With `nix run`, those follow `--`.
    pub fn own_arguments(&self) -> &[String] {
        match self.args.iter().position(|argument| argument == "--") {
            Some(separator) => &self.args[separator + 1..],
            None if self.args.first().is_some_and(|first| first == "run") => &[],
            None => &self.args,
        }
    }

    /// Every option of a server takes a value.
    pub fn options(&self) -> Vec<ExplicitOption> {
        let mut options = Vec::new();
        let mut words = self.own_arguments().iter().map(String::as_str);
        while let Some(flag) = words.find_map(|word| word.strip_prefix("--")) {
            let (name, value) = flag
                .split_once('=')
                .unwrap_or_else(|| (flag, words.next().unwrap_or_default()));
            options.push(ExplicitOption {
                name: name.into(),
                value: value.into(),
            });
        }
        options
    }

    /// Its `env`, as Claude Code expands it from the `inherited` variables.
    pub fn variables(&self, inherited: &Variables) -> BTreeMap<String, String> {
        let expanded = |(name, value): (&String, &Value)| {
            (name.clone(), expand(&variable_text(value), inherited))
        };
        self.env.iter().map(expanded).collect()
    }

    /// Variables that give another process this server's whole configuration.
    pub fn configuration(&self, inherited: &Variables) -> BTreeMap<String, String> {
        let mut from_options = BTreeMap::<String, Vec<String>>::new();
        for ExplicitOption { name, value } in self.options() {
            // `--engine` can be given several times.
            from_options
                .entry(variable_of(&name))
                .or_default()
                .push(expand(&value, inherited));
        }
        let mut variables = self.variables(inherited);
        variables.extend(
            from_options
                .into_iter()
                .map(|(name, values)| (name, values.join(","))),
        );
        variables
    }
}

/// Expands `${NAME}` and `${NAME:-default}`.
fn expand(text: &str, variables: &Variables) -> String {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${")
        && let Some((reference, after)) = after.split_once('}')
    {
        let (name, default) = reference.split_once(":-").unwrap_or((reference, ""));
        expanded += before;
        expanded += variables.text(name).as_deref().unwrap_or(default);
        rest = after;
    }
    expanded + rest
}

/// Paths in these name one version, and go away with it.
const VERSIONED_STORES: [&str; 2] = ["/Cellar/", "/nix/store/"];

pub struct OwnPath {
    /// An absolute path to this program.
    pub path: String,
    /// If not, an upgrade may move it.
    pub is_on_path: bool,
}

pub fn own_path() -> anyhow::Result<OwnPath> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let mut candidates = env::split_paths(&folders).map(|folder| folder.join(PROGRAM_NAME));
    let on_path = candidates.find(|path| survives_upgrades(path));
    let as_typed = env::args_os()
        .next()
        .map(PathBuf::from)
        .filter(|path| survives_upgrades(path));
    let is_on_path = on_path.is_some();
    let path = match on_path.or(as_typed) {
        Some(path) => path,
        None => env::current_exe()?.canonicalize()?,
    };
    let path = path
        .to_str()
        .context("This program's path is not UTF-8. Move it.")?;
    Ok(OwnPath {
        path: path.into(),
        is_on_path,
    })
}

pub fn is_this_program(path: &Path) -> bool {
    let Ok(own) = env::current_exe().and_then(|own| own.canonicalize()) else {
        return false;
    };
    path.is_absolute() && path.canonicalize().is_ok_and(|target| target == own)
}

fn survives_upgrades(path: &Path) -> bool {
    let is_versioned = VERSIONED_STORES
        .iter()
        .any(|store| path.to_string_lossy().contains(store));
    is_this_program(path) && !is_versioned
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn configurations() {
        let mut inherited = Variables::default();
        inherited.extend([("KEY".into(), "k".into())]);
        for (entry, expected) in [
            (
                json!({"args": ["--engine", "agy", "--engine=free"]}),
                "AGY_SEARCH_ENGINE=agy,free",
            ),
            (
                json!({"args": ["--timeout", "9"], "env": {"AGY_SEARCH_TIMEOUT": 5}}),
                "AGY_SEARCH_TIMEOUT=9",
            ),
            (
                json!({"args": ["run", "--offline", "flake", "--", "--max-chars", "900"]}),
                "AGY_SEARCH_MAX_CHARS=900",
            ),
            (json!({"args": ["run", "--offline", "flake"]}), ""),
            (
                json!({"env": {"A": "${KEY}/${NONE:-d}/${NONE}/${open", "B": 0}}),
                "A=k/d//${open B=0",
            ),
        ] {
            let variables = ServerEntry::deserialize(&entry)
                .unwrap()
                .configuration(&inherited);
            let pairs: Vec<_> = variables
                .iter()
                .map(|(name, value)| format!("{name}={value}"))
                .collect();
            assert_eq!(pairs.join(" "), expected, "{entry}");
        }
    }
}
