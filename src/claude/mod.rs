//! Claude Code's side: where its files are, and which of their entries are ours.

pub mod edit;
pub mod file;
pub mod launcher;
pub mod registration;
pub mod settings;

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::Context;
use serde_json::Value;

use self::file::JsonFile;

pub const SERVER_NAME: &str = "agy";
pub const PROGRAM_NAME: &str = "agy-search";

pub struct Claude {
    pub settings: PathBuf,
    /// What `setup` added. It lives beside the settings that it describes.
    pub record: PathBuf,
    servers: PathBuf,
    home: PathBuf,
}

impl Claude {
    pub fn new(home: Option<&Path>) -> anyhow::Result<Self> {
        let home = home
            .context("There is no home folder. Set HOME.")?
            .to_owned();
        let chosen = env::var_os("CLAUDE_CONFIG_DIR").and_then(|dir| std::path::absolute(dir).ok());
        let folder = chosen.clone().unwrap_or(home.join(".claude"));
        Ok(Self {
            settings: folder.join("settings.json"),
            record: folder.join("agy-search-setup.json"),
            servers: chosen.as_ref().unwrap_or(&home).join(".claude.json"),
            home,
        })
    }

    /// The user's entry under our name. Read from the file, since `claude mcp get` would start it.
    pub fn registration(&self) -> anyhow::Result<Option<Value>> {
        Ok(JsonFile::read(&self.servers)?.value["mcpServers"]
            .get(SERVER_NAME)
            .cloned())
    }

    pub fn program(&self) -> anyhow::Result<PathBuf> {
        let installed =
            [".local/bin/claude", ".claude/local/claude"].map(|path| self.home.join(path));
        let mut places = [PathBuf::from("claude")].into_iter().chain(installed);
        places.find_map(|place| which::which(place).ok()).context(
            "`claude` was not found on PATH or in ~/.local/bin. Install Claude Code, then run this again",
        )
    }
}

/// The program and arguments of a server's entry.
pub fn command_line(entry: &Value) -> Vec<String> {
    let arguments = entry["args"].as_array().into_iter().flatten();
    [&entry["command"]]
        .into_iter()
        .chain(arguments)
        .filter_map(Value::as_str)
        .map(String::from)
        .collect()
}

/// Whether a command line runs agy-search, from wherever it is installed.
pub fn is_ours(words: &[String]) -> bool {
    let program = words
        .first()
        .and_then(|program| Path::new(program).file_name());
    let is_named = |name| program.is_some_and(|program| program == name);
    is_named(PROGRAM_NAME)
        || (is_named("nix") && words.iter().any(|word| word.contains(PROGRAM_NAME)))
}
pub const BUILT_IN_SEARCH: &str = settings::BUILT_IN_TOOL;
