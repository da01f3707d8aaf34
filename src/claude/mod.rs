//! Claude Code's side: where its files are, and how our entries get into them and out again.
//!
//! `registration` changes our `server_entry` through `claude mcp`. An `edit` changes our rules and
//! hooks, the `settings`, in the user's `file`, whose layout `json_text` preserves. Both note what
//! they do in the `record`, so that it can be undone. `policy` reads what the settings allow.

pub mod edit;
mod file;
mod json_text;
pub mod policy;
pub mod record;
pub mod registration;
pub mod server_entry;
pub mod settings;

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use anyhow::{Context, ensure};
pub use file::JsonFile;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use self::server_entry::{ServerEntry, variable_text};
use crate::config::{Config, Variables, options};
use crate::json::{List, lenient};
use crate::system::process;

pub const SERVER_NAME: &str = "agy";
pub const SEARCH_TOOL: &str = "mcp__agy__web_search";
pub const FETCH_TOOL: &str = "mcp__agy__web_fetch";
pub const BUILT_IN_SEARCH: &str = "WebSearch";
pub const BUILT_IN_FETCH: &str = "WebFetch";

/// The file of a project's servers. A cloned repository can hold one, so its options are never
/// taken.
const PROJECT_SERVERS: &str = ".mcp.json";
const COMMAND_LIMIT: Duration = Duration::from_secs(30);
/// How long one `setup` waits for another, which takes a few seconds unless it is suspended.
const TURN_LIMIT: Duration = Duration::from_mins(1);
const TURN_POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct Claude {
    pub settings_path: PathBuf,
    /// The record's file, which is beside the settings that it describes.
    pub record_path: PathBuf,
    servers_path: PathBuf,
    home: PathBuf,
}

pub enum ProjectOverride {
    SwitchedOff,
    /// The project has a server of the same name, which Claude Code starts instead.
    OwnEntry,
}

lenient! {
    /// The part of `.claude.json` that we read.
    #[serde(rename_all = "camelCase")]
    struct UserState {
        mcp_servers: BTreeMap<String, Value>,
        projects: BTreeMap<PathBuf, Servers>,
    }

    /// The servers of one project.
    #[serde(rename_all = "camelCase")]
    struct Servers {
        mcp_servers: BTreeMap<String, Value>,
        disabled_mcp_servers: List<String>,
    }

    /// The part of the settings that reaches our processes.
    struct SettingsEnv {
        env: BTreeMap<String, Value>,
    }
}

impl Claude {
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        let home = config
            .home
            .as_deref()
            .context("There is no home directory. Set HOME")?;
        let chosen = config
            .claude_dir
            .as_ref()
            .map(std::path::absolute)
            .transpose()?;
        let directory = chosen.clone().unwrap_or_else(|| home.join(".claude"));
        Ok(Self {
            settings_path: directory.join("settings.json"),
            record_path: directory.join("agy-search-setup.json"),
            servers_path: chosen.as_deref().unwrap_or(home).join(".claude.json"),
            home: home.into(),
        })
    }

    /// The user's server of this name. It is read from the file, since `claude mcp get` would start
    /// it.
    pub fn server(&self, name: &str) -> anyhow::Result<Option<ServerEntry>> {
        let mut state: UserState = JsonFile::read(&self.servers_path)?.parse()?;
        let entry = state.mcp_servers.remove(name);
        // An entry that does not parse belongs to another program.
        Ok(entry.map(|entry| ServerEntry::deserialize(entry).unwrap_or_default()))
    }

    /// The user's own entry for agy-search. It fails if there is an entry, but not one whose
    /// options can be taken.
    pub fn our_server(&self) -> anyhow::Result<Option<ServerEntry>> {
        if let Some(entry) = self.server(SERVER_NAME)? {
            ensure!(
                !entry.is_wrapped(),
                "the MCP server \"{SERVER_NAME}\" is wrapped in another command, so its options cannot be read"
            );
            ensure!(
                entry.is_ours(),
                "the MCP server \"{SERVER_NAME}\" starts another program"
            );
            return Ok(Some(entry));
        }
        let user: UserState = JsonFile::read(&self.servers_path)?.parse()?;
        let project = shared_project_servers();
        let of_projects = user.projects.values().chain([&project]);
        let mut entries = of_projects
            .flat_map(|project| project.mcp_servers.values())
            .chain(user.mcp_servers.values());
        ensure!(
            !entries.any(mentions_us),
            "agy-search is registered only for one project, or under another name than \"{SERVER_NAME}\""
        );
        Ok(None)
    }

    /// What the project around the working directory does to the user's server, if anything.
    pub fn project_override(&self) -> anyhow::Result<Option<ProjectOverride>> {
        let mut user: UserState = JsonFile::read(&self.servers_path)?.parse()?;
        let directory = std::env::current_dir()?;
        let mut around = directory.ancestors();
        let local = around
            .find_map(|path| user.projects.remove(path))
            .unwrap_or_default();
        if local
            .disabled_mcp_servers
            .iter()
            .any(|name| name == SERVER_NAME)
        {
            return Ok(Some(ProjectOverride::SwitchedOff));
        }
        let has_entry = |servers: &Servers| servers.mcp_servers.contains_key(SERVER_NAME);
        let is_replaced = has_entry(&local) || has_entry(&shared_project_servers());
        Ok(is_replaced.then_some(ProjectOverride::OwnEntry))
    }

    /// What a server would inherit from a Claude Code that is started here. Broken settings add
    /// nothing.
    pub fn inherited_variables(&self) -> Variables {
        let settings = JsonFile::read(&self.settings_path).and_then(|file| file.parse());
        let SettingsEnv { env } = settings.unwrap_or_default();
        let mut variables = Variables::of_this_process();
        variables.extend(
            env.iter()
                .map(|(name, value)| (name.clone(), variable_text(value))),
        );
        variables
    }

    /// The configuration of the server that `entry` starts, or why it does not start.
    pub fn server_config(&self, entry: &ServerEntry) -> anyhow::Result<Config> {
        let mut variables = self.inherited_variables();
        let arguments = entry.arguments(&variables);
        variables.extend(entry.variables(&variables));
        options::server_config(&arguments, &variables)
    }

    /// Waits until no other `setup` runs, and keeps others waiting until the result is dropped. It
    /// locks the home directory itself, so that no file is left behind. Where that cannot be
    /// locked, as on some network file systems, it waits for nobody.
    pub async fn take_turn(&self) -> anyhow::Result<Option<File>> {
        let Ok(home) = File::open(&self.home) else {
            return Ok(None);
        };
        let deadline = Instant::now() + TURN_LIMIT;
        while let Err(TryLockError::WouldBlock) = home.try_lock() {
            ensure!(
                Instant::now() < deadline,
                "Another `agy-search setup` is still running. Let it finish, then run this again."
            );
            sleep(TURN_POLL_INTERVAL).await;
        }
        Ok(Some(home))
    }

    pub fn program(&self) -> anyhow::Result<PathBuf> {
        let places = [
            "claude".into(),
            self.home.join(".local/bin/claude"),
            self.home.join(".claude/local/claude"),
        ];
        let found = places
            .into_iter()
            .find_map(|place| which::which(place).ok());
        found.context("`claude` was not found on PATH or in ~/.local/bin. Install Claude Code, then run this again")
    }

    pub async fn run(&self, arguments: &[&str]) -> anyhow::Result<Output> {
        let mut command = process::command(self.program()?);
        // This keeps the `claude` commands that we run off the network.
        command
            .args(arguments)
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        Ok(process::output(command, COMMAND_LIMIT).await?)
    }
}

/// Whether an entry may start agy-search, directly or through a wrapper.
fn mentions_us(entry: &Value) -> bool {
    ServerEntry::deserialize(entry).is_ok_and(|entry| entry.is_ours() || entry.is_wrapped())
}

fn shared_project_servers() -> Servers {
    let file = JsonFile::read(Path::new(PROJECT_SERVERS));
    file.and_then(|file| file.parse()).unwrap_or_default()
}
