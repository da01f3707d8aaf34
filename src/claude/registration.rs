//! Our entry among Claude Code's MCP servers. It is changed only through `claude mcp`.

use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::{Map, Value, json};
use tokio::process::Command;

use super::{Claude, SERVER_NAME, command_line, is_ours};
use crate::{
    system::process::{self, Limits},
    text::{one_line, shell_line},
};

const COMMAND_LIMIT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Registration {
    removes: bool,
    pub adds: Option<Value>,
    /// Variables of the earlier entry that the new one lacks, since they look secret.
    pub left_out: Vec<String>,
    pub change: Option<String>,
}

impl Registration {
    pub fn plan(claude: &Claude, server: &[String]) -> anyhow::Result<Self> {
        let earlier = claude.registration()?;
        if let Some(line) = earlier.as_ref().map(command_line) {
            if line == server {
                return Ok(Self::default());
            }
            ensure!(
                is_ours_to_change(&line, server),
                "Claude Code has another program registered as \"{SERVER_NAME}\". Rename it, or run \
                 `claude mcp remove {SERVER_NAME} -s user`, then run this again"
            );
        }
        claude.program()?;
        let variables = earlier
            .as_ref()
            .and_then(|entry| entry["env"].as_object().cloned());
        let (secret, plain): (Map<_, _>, _) =
            variables.into_iter().flatten().partition(looks_secret);
        let verb = if earlier.is_some() { "replace" } else { "add" };
        Ok(Self {
            removes: earlier.is_some(),
            adds: Some(
                json!({"type": "stdio", "command": server[0], "args": server[1..], "env": plain}),
            ),
            left_out: secret.into_iter().map(|(name, _)| name).collect(),
            change: Some(format!(
                "{verb} the MCP server \"{SERVER_NAME}\": {}",
                shell_line(server)
            )),
        })
    }

    /// Leaves alone an entry that has since become another program's.
    pub fn plan_undo(claude: &Claude, server: &[String]) -> anyhow::Result<Self> {
        let line = claude.registration()?.as_ref().map(command_line);
        let removes = line.is_some_and(|line| is_ours_to_change(&line, server));
        let change = removes.then(|| format!("remove the MCP server \"{SERVER_NAME}\""));
        Ok(Self {
            removes,
            change,
            ..Self::default()
        })
    }

    pub async fn apply(&self, claude: &Claude) -> anyhow::Result<()> {
        let steps = [
            self.removes.then_some(("remove", None)),
            self.adds.as_ref().map(|entry| ("add-json", Some(entry))),
        ];
        for (verb, entry) in steps.into_iter().flatten() {
            let mut command = Command::new(claude.program()?);
            command
                .args(["mcp", verb, "-s", "user", SERVER_NAME])
                .args(entry.map(Value::to_string));
            let failed =
                format!("The settings were left alone, because `claude mcp {verb}` failed");
            let output = process::output(command, Vec::new(), Limits::brief(COMMAND_LIMIT))
                .await
                .context(failed.clone())?;
            ensure!(
                output.succeeded,
                "{failed}: {}",
                one_line(&crate::system::secrets::scrub(
                    [output.stderr, output.stdout].concat()
                ))
            );
        }
        Ok(())
    }
}

/// Also true of this very program under another name.
fn is_ours_to_change(line: &[String], server: &[String]) -> bool {
    is_ours(line) || line.first() == server.first()
}

fn looks_secret((name, value): &(String, Value)) -> bool {
    let (name, value) = (name.to_uppercase(), value.as_str().unwrap_or_default());
    let is_reference = value.starts_with("${") && !value.contains(':');
    let is_named_so = ["KEY", "TOKEN", "SECRET", "PASS"]
        .iter()
        .any(|word| name.contains(word));
    value.contains('@') || (is_named_so && !is_reference)
}
