//! agy's command line, environment and input.

use std::{path::Path, time::Duration};

use serde_json::{Value, json};
use tokio::process::Command;

use super::{
    features::{Feature, Features},
    workspace::AGENT_NAME,
};
use crate::{
    config::{NESTED_MARKER, Proxy},
    system::process,
};

/// Always passed: on macOS it alone ends an agy whose parent was killed.
pub const PRINT_TIMEOUT: Duration = Duration::from_secs(90);
const DENIED: [&str; 8] = [
    "command(*)",
    "unsandboxed(*)",
    "read_file(*)",
    "write_file(*)",
    "read_url(*)",
    "execute_url(*)",
    "download_url(*)",
    "mcp(*)",
];

/// agy in `folder`, without the client's credentials.
pub fn base(program: &Path, folder: &Path, proxy: Option<&Proxy>) -> Command {
    let mut command = process::command(program);
    for (name, _) in std::env::vars_os() {
        let bytes = name.as_encoded_bytes();
        if bytes.starts_with(b"ANTHROPIC_") || bytes.starts_with(b"CLAUDE") {
            command.env_remove(name);
        }
    }
    if let Some(url) = proxy.and_then(Proxy::url) {
        // Go's `socks5` already lets the proxy resolve names, and older versions know no other.
        let address = url.as_str().replacen("socks5h:", "socks5:", 1);
        for name in ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"] {
            command.env(name, address.trim_end_matches('/'));
        }
    }
    // We stop agy early, which would cut an update short.
    command.env("AGY_CLI_DISABLE_AUTO_UPDATE", "true");
    command.env(NESTED_MARKER, "1");
    command.current_dir(folder).env("PWD", folder);
    command
}

/// With no features, these are exactly the baseline command's.
pub fn arguments(features: &Features, folder: &Path, model: &str, prompt: &str) -> Vec<String> {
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

    let folder = folder.to_string_lossy();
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
            Feature::AddDir => format!("{flag}={folder}"),
            Feature::Settings => format!("{flag}={}", settings(&folder)),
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
fn settings(folder: &str) -> Value {
    json!({
        "agentMode": "",
        "toolPermission": "request-review",
        "allowNonWorkspaceAccess": false,
        "trustedWorkspaces": [folder],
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
