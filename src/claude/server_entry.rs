//! An entry among Claude Code's MCP servers: the path, options and variables that it starts us
//! with.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::config::{ExplicitOption, PROGRAM_NAME, Variables, without_login};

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

    /// Whether it starts agy-search through another program, such as `env` or `sh -c`.
    pub fn is_wrapped(&self) -> bool {
        let line = self.command_line().join(" ");
        let mut words = line.split([' ', '"', '\'', ';']);
        !self.is_ours() && words.any(|word| word.rsplit('/').next() == Some(PROGRAM_NAME))
    }

    /// The arguments that reach agy-search. With `nix run`, those follow `--`.
    fn own_arguments(&self) -> &[String] {
        match self.args.iter().position(|argument| argument == "--") {
            Some(separator) => &self.args[separator + 1..],
            None if self.args.first().is_some_and(|first| first == "run") => &[],
            None => &self.args,
        }
    }

    /// Its own arguments, with the `given` options in place of earlier values, and without the
    /// options that are `taken_back`. Any other word stays as it is, even a wrong one.
    pub fn arguments_with(&self, given: &[ExplicitOption], taken_back: &[String]) -> Vec<String> {
        let mut arguments = Vec::new();
        let mut unplaced = given.to_vec();
        let mut changed = taken_back.to_vec();
        changed.extend(given.iter().map(|option| option.name.clone()));
        let mut words = self.own_arguments().iter();
        while let Some(word) = words.next() {
            let flag = word.strip_prefix("--").unwrap_or_default();
            let name = flag.split('=').next().unwrap_or_default();
            if !changed.iter().any(|changed| changed == name) {
                arguments.push(word.clone());
                continue;
            }
            if flag == name {
                // Every option of a server takes a value.
                words.next();
            }
            if let Some(index) = unplaced.iter().position(|option| option.name == name) {
                arguments.extend(unplaced.remove(index).words());
            }
        }
        arguments.extend(unplaced.iter().flat_map(ExplicitOption::words));
        arguments
    }

    /// Its `env`, as Claude Code expands it from the `inherited` variables.
    pub fn variables(&self, inherited: &Variables) -> BTreeMap<String, String> {
        let expanded = |(name, value): (&String, &Value)| {
            (name.clone(), expand(&variable_text(value), inherited))
        };
        self.env.iter().map(expanded).collect()
    }

    /// Its own arguments, as Claude Code expands them from the `inherited` variables.
    pub fn arguments(&self, inherited: &Variables) -> Vec<String> {
        let words = self.own_arguments().iter();
        words.map(|word| expand(word, inherited)).collect()
    }
}

/// Whether a command line runs agy-search, from wherever it is installed.
pub fn runs_us(words: &[String]) -> bool {
    let Some(program) = words.first().map(Path::new) else {
        return false;
    };
    let is_named = |name| program.file_name().is_some_and(|program| program == name);
    let is_through_nix = is_named("nix") && words.iter().any(|word| word.contains(PROGRAM_NAME));
    is_named(PROGRAM_NAME) || is_through_nix || is_this_program(program)
}

/// People write a number or a boolean in `env` without quotes.
pub fn variable_text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), String::from)
}

/// Expands `${NAME}` and `${NAME:-default}` as Claude Code does. A blank variable counts as set, and
/// a reference that has neither a variable nor a default stays as it is.
fn expand(text: &str, variables: &Variables) -> String {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${")
        && let Some((reference, after)) = after.split_once('}')
    {
        let as_written = format!("${{{reference}}}");
        let (name, default) = reference
            .split_once(":-")
            .unwrap_or((reference, &as_written));
        let value = variables.0.get(OsStr::new(name));
        expanded += before;
        expanded += &value.map_or(default.into(), |value| value.to_string_lossy());
        rest = after;
    }
    expanded + rest
}

pub struct OwnPath {
    /// An absolute path to this program.
    pub path: String,
    /// Whether the path is on PATH, and has no version in it. An upgrade may move any other.
    pub is_on_path: bool,
}

pub fn own_path() -> anyhow::Result<OwnPath> {
    let directories = env::var_os("PATH").unwrap_or_default();
    let mut candidates =
        env::split_paths(&directories).map(|directory| directory.join(PROGRAM_NAME));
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

fn is_this_program(path: &Path) -> bool {
    let Ok(own) = env::current_exe().and_then(|own| own.canonicalize()) else {
        return false;
    };
    path.is_absolute() && path.canonicalize().is_ok_and(|target| target == own)
}

/// Whether a path leads to this program, and not through the directory of one version.
fn survives_upgrades(path: &Path) -> bool {
    let mut triples = path.as_os_str().as_encoded_bytes().windows(3);
    let has_version = triples.any(|bytes| matches!(bytes, [b'0'..=b'9', b'.', b'0'..=b'9']));
    is_this_program(path) && !has_version
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn entry(value: Value) -> ServerEntry {
        ServerEntry::deserialize(value).unwrap()
    }

    #[test]
    fn references_are_expanded() {
        let mut inherited = Variables::default();
        inherited.extend([("KEY".into(), "k".into()), ("BLANK".into(), "".into())]);
        let server = entry(json!({
            "args": ["run", "--offline", "flake", "--", "--model", "${KEY}"],
            "env": {"A": "${KEY}/${NONE:-d}/${NONE}/${BLANK:-d}/${open", "B": 0},
        }));
        let variables = server.variables(&inherited);
        assert_eq!(server.arguments(&inherited), ["--model", "k"]);
        assert_eq!(variables["A"], "k/d/${NONE}//${open");
        assert_eq!(variables["B"], "0");
    }

    #[test]
    fn changed_arguments() {
        let given = [ExplicitOption {
            name: "engine".into(),
            value: "free".into(),
        }];
        for (earlier, expected) in [
            ("", "--engine free"),
            ("run --offline flake", "--engine free"),
            (
                "--engine agy --timeout=9 --engine=gemini",
                "--engine free --timeout=9",
            ),
            (
                "--proxy p --model ${M} --proxy=q",
                "--model ${M} --engine free",
            ),
            ("--engines x stray", "--engines x stray --engine free"),
        ] {
            let words: Vec<_> = earlier.split_whitespace().collect();
            let arguments = entry(json!({"args": words})).arguments_with(&given, &["proxy".into()]);
            assert_eq!(arguments.join(" "), expected, "{earlier}");
        }
    }
}
