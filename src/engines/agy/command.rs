//! How agy is started and confined: its command line, environment and input, and its `Workspace`.
//! agy loads rules, hooks and servers from that directory, so it holds nothing but our agent.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

use super::install::{Feature, Features};
use crate::config::{NESTED_MARKER, ProxySettings};
use crate::error::{Failure, Kind};
use crate::system::{PRIVATE_DIR, create_private_dir, lock, process, proxy, stage};

/// agy's own timeout. It is always passed, since on macOS nothing else ends an agy whose parent was
/// killed.
pub const PRINT_TIMEOUT: Duration = Duration::from_secs(90);
#[rustfmt::skip]
const DENIED: [&str; 8] = [
    "command(*)", "unsandboxed(*)", "read_file(*)", "write_file(*)", "read_url(*)",
    "execute_url(*)", "download_url(*)", "mcp(*)",
];

/// The command that starts agy in `directory`, without the client's credentials.
pub fn base(program: &Path, directory: &Path, proxies: &ProxySettings) -> Result<Command, Failure> {
    let mut command = process::command(program);
    for (name, _) in std::env::vars_os() {
        let bytes = name.as_encoded_bytes();
        if bytes.starts_with(b"ANTHROPIC_") || bytes.starts_with(b"CLAUDE") {
            command.env_remove(name);
        }
    }
    // Go reads only these variables, and connects directly if it cannot use their values.
    for scheme in ["https", "http"] {
        let url = match proxy::for_scheme(proxies, scheme).map(|proxy| proxy.url_for_go()) {
            Some(Ok(url)) => url,
            // Only https reaches Google.
            Some(Err(unusable)) if scheme == "https" => return Err(unusable),
            _ => continue,
        };
        let name = format!("{scheme}_proxy");
        command.env(name.to_uppercase(), &url).env(name, &url);
    }
    // We stop agy early, which would cut an update short.
    command.env("AGY_CLI_DISABLE_AUTO_UPDATE", "true");
    command.env(NESTED_MARKER, "1");
    command.current_dir(directory).env("PWD", directory);
    Ok(command)
}

/// agy's arguments. With no features, they are exactly the baseline command's.
pub fn arguments(features: &Features, directory: &Path, model: &str, prompt: &str) -> Vec<String> {
    let mut arguments = Vec::new();
    if !features.contains(&Feature::Stdin) {
        arguments.extend(["--prompt".into(), with_instructions(prompt)]);
    }
    let format = if features.contains(&Feature::Stream) {
        "stream-json"
    } else {
        "json"
    };
    let timeout = format!("{}s", PRINT_TIMEOUT.as_secs());
    arguments.extend(["--output-format", format, "--print-timeout", &timeout].map(String::from));

    let directory = directory.to_string_lossy();
    for feature in features {
        let flag = feature.flag();
        arguments.push(match feature {
            Feature::Stream => continue,
            Feature::NoSlashCommands => flag.into(),
            Feature::Stdin => format!("{flag}=stream-json"),
            Feature::Effort => format!("{flag}=low"),
            Feature::Model => format!("{flag}={model}"),
            // Each run would otherwise add a log that holds the prompt.
            Feature::LogFile => format!("{flag}=/dev/null"),
            Feature::Agent => format!("{flag}={AGENT_NAME}"),
            Feature::AddDir => format!("{flag}={directory}"),
            Feature::Settings => format!("{flag}={}", settings(&directory)),
        });
    }
    arguments
}

pub fn input(features: &Features, prompt: &str) -> String {
    if !features.contains(&Feature::Stdin) {
        return String::new();
    }
    let event = json!({"event": "user", "message": {"content": with_instructions(prompt)}});
    format!("{event}\n")
}

/// Settings for this run alone. `search_web` needs no permission.
fn settings(directory: &str) -> Value {
    json!({
        "agentMode": "",
        "toolPermission": "request-review",
        "allowNonWorkspaceAccess": false,
        "trustedWorkspaces": [directory],
        "permissions": {"allow": [], "deny": DENIED},
    })
}

/// Repeats what the agent file says, for an agy that runs without it.
fn with_instructions(prompt: &str) -> String {
    format!(
        "{prompt}\nCall search_web now, and no other tool. Mark claims [1], [2], and end with the \
         line \"Sources:\" and one \"[n] URL\" line for each, copied from the search result."
    )
}

pub const AGENT_NAME: &str = "agy-search";
const AGENT: &str = include_str!("agent.md");

pub struct Workspace {
    state_dir: Option<PathBuf>,
    /// The directory that stands in for a state directory that cannot be used.
    temporary: Mutex<Option<TempDir>>,
}

impl Workspace {
    pub fn new(state_dir: Option<PathBuf>) -> Self {
        Self {
            state_dir,
            temporary: Mutex::default(),
        }
    }

    /// Returns the directory's path. It runs before every start, since anything may have changed
    /// it.
    pub fn prepare(&self) -> Result<PathBuf, Failure> {
        if let Some(state_dir) = &self.state_dir
            && let Ok(path) = prepare_in(state_dir)
        {
            return Ok(path);
        }
        self.prepare_temporary().map_err(|error| {
            let cause = format!("there is no directory for agy to run in: {error}");
            let action = "make ~/.local/state writable, or set XDG_STATE_HOME or TMPDIR to a writable directory";
            Failure::fix(Kind::UnusableFolder, cause, action)
        })
    }

    fn prepare_temporary(&self) -> io::Result<PathBuf> {
        let mut temporary = lock(&self.temporary);
        let parent = match temporary.take() {
            Some(parent) if parent.path().is_dir() => parent,
            _ => tempfile::Builder::new()
                .prefix("agy-search-")
                .permissions(Permissions::from_mode(PRIVATE_DIR))
                .tempdir()?,
        };
        prepare_in(temporary.insert(parent).path())
    }
}

fn prepare_in(parent: &Path) -> io::Result<PathBuf> {
    let root = parent.join("workspace");
    let mut path = root.clone();
    for only_entry in [".agents", "agents", &format!("{AGENT_NAME}.md")] {
        // Emptying a link's target would delete someone's files.
        if path.is_symlink() {
            return Err(io::Error::other("the workspace holds a link"));
        }
        create_private_dir(&path)?;
        remove_all_but(&path, only_entry)?;
        path.push(only_entry);
    }
    fs::set_permissions(&root, Permissions::from_mode(PRIVATE_DIR))?;
    let is_current = fs::read(&path).is_ok_and(|agent| agent == AGENT.as_bytes());
    if !is_current {
        // Another server's agy may be reading it.
        stage(parent, AGENT.as_bytes())?.persist(&path)?;
    }
    // The form that agy sees, so that it matches `trustedWorkspaces`.
    root.canonicalize()
}

fn remove_all_but(directory: &Path, kept: &str) -> io::Result<()> {
    for entry in fs::read_dir(directory)?.flatten() {
        if entry.file_name() == kept {
            continue;
        }
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())?;
        } else {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
