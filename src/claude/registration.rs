//! Changes our entry among Claude Code's MCP servers, only ever through `claude mcp`.
//!
//! `claude mcp` cannot replace an entry, only remove and add one. So that an interruption between
//! the two loses nothing, the earlier entry is first parked under another name. That keeps its keys
//! in the file where the user put them, and the next run finds it there.

use anyhow::{Context, ensure};

use super::record::Record;
use super::server_entry::ServerEntry;
use super::{Claude, JsonFile, SERVER_NAME};
use crate::config::{Secrets, Variables, scrub, without_login};
use crate::text::{one_line, shell_line};

const PARKED_NAME: &str = "agy-search-previous";

/// A planned change to the server's registration.
pub struct Registration {
    current: Option<ServerEntry>,
    /// The entry that was parked by a run that was interrupted.
    parked: Option<ServerEntry>,
    pub target: Option<ServerEntry>,
}

impl Registration {
    pub fn plan(claude: &Claude, command_line: &[String]) -> anyhow::Result<Self> {
        let mut plan = Self::unchanged(claude)?;
        ensure!(
            !plan.current.as_ref().is_some_and(ServerEntry::is_wrapped),
            "The MCP server \"{SERVER_NAME}\" is agy-search wrapped in another command, so its \
             options cannot be read. Note them from `claude mcp get {SERVER_NAME}`, run `claude mcp \
             remove {SERVER_NAME} -s user`, and run this again with them. Export the wrapper's \
             variables where Claude Code starts. Or keep the wrapper, and add --engine and the other \
             options to the command of each agy-search hook in the settings"
        );
        ensure!(
            plan.current.as_ref().is_none_or(ServerEntry::is_ours),
            "Claude Code has another program registered as \"{SERVER_NAME}\". Rename it, or run \
             `claude mcp remove {SERVER_NAME} -s user`, then run this again"
        );
        if plan
            .current
            .as_ref()
            .is_none_or(|entry| entry.command_line() != command_line)
        {
            let earlier = plan.earlier().cloned().unwrap_or_default();
            plan.target = Some(earlier.with_command_line(command_line));
            claude.program()?;
            let servers = JsonFile::read(&claude.servers_path)?;
            ensure!(
                servers.can_replace() || servers.can_overwrite(),
                "{} is read-only, so `claude mcp add` cannot register the server",
                servers.path.display()
            );
        }
        Ok(plan)
    }

    /// Leaves alone an entry that `setup` did not make, or that has since become another program's.
    pub fn plan_undo(claude: &Claude, record: &Record) -> anyhow::Result<Self> {
        let mut plan = Self::unchanged(claude)?;
        if record.registered && plan.earlier().is_some_and(ServerEntry::is_ours) {
            plan.target = match (plan.earlier(), &record.replaced_server) {
                (Some(entry), Some(command_line)) => Some(
                    entry
                        .clone()
                        .with_command_line(&with_logins(command_line, entry)),
                ),
                _ => None,
            };
        }
        Ok(plan)
    }

    pub fn unchanged(claude: &Claude) -> anyhow::Result<Self> {
        let current = claude.server(SERVER_NAME)?;
        Ok(Self {
            target: current.clone(),
            parked: claude.server(PARKED_NAME)?,
            current,
        })
    }

    /// The entry from before this run.
    pub fn earlier(&self) -> Option<&ServerEntry> {
        self.current.as_ref().or(self.parked.as_ref())
    }

    /// Describes each change, for `setup` to print.
    pub fn change(&self) -> Option<String> {
        if self.target == self.current {
            if self.parked.is_some() {
                return Some(format!("remove the leftover MCP server \"{PARKED_NAME}\""));
            }
            return None;
        }
        let Some(target) = &self.target else {
            return Some(format!("remove the MCP server \"{SERVER_NAME}\""));
        };
        let verb = if self.earlier().is_some() {
            "replace"
        } else {
            "add"
        };
        Some(format!(
            "{verb} the MCP server \"{SERVER_NAME}\": {}",
            shell_line(&target.command_line_without_logins())
        ))
    }

    /// Like `apply`, but first notes the change in the record, so that an interrupted run can be
    /// undone.
    pub async fn apply_and_record(&self, claude: &Claude) -> anyhow::Result<()> {
        let earlier_record = Record::load(claude)?;
        if self.target != self.current && !earlier_record.registered {
            let record = Record {
                registered: true,
                replaced_server: self.earlier().map(ServerEntry::command_line_without_logins),
                ..earlier_record.clone()
            };
            record.save(claude)?;
        }
        let outcome = self.apply(claude).await;
        if outcome.is_err() && claude.server(SERVER_NAME)? == self.current {
            earlier_record.save(claude)?;
        }
        outcome
    }

    pub async fn apply(&self, claude: &Claude) -> anyhow::Result<()> {
        if self.target != self.current {
            self.replace(claude).await?;
        }
        unpark(claude).await
    }

    async fn replace(&self, claude: &Claude) -> anyhow::Result<()> {
        if let Some(current) = &self.current {
            if self.target.is_some() {
                unpark(claude).await?;
                add(claude, PARKED_NAME, current).await?;
            }
            remove(claude, SERVER_NAME).await?;
        }
        let Some(target) = &self.target else {
            return Ok(());
        };
        let Err(error) = add(claude, SERVER_NAME, target).await else {
            return Ok(());
        };
        let Some(earlier) = self.earlier() else {
            return Err(error);
        };
        if add(claude, SERVER_NAME, earlier).await.is_err() {
            return Err(error.context(format!(
                "Your earlier entry is kept as \"{PARKED_NAME}\", and the next run uses it"
            )));
        }
        unpark(claude).await?;
        Err(error)
    }
}

/// Puts back the logins that a recorded command line lacks, where the `entry` still holds them.
fn with_logins(recorded: &[String], entry: &ServerEntry) -> Vec<String> {
    let current = entry.command_line();
    let with_login = |word: &String| {
        let same = current
            .iter()
            .find(|current| without_login(current) == *word);
        same.unwrap_or(word).clone()
    };
    recorded.iter().map(with_login).collect()
}

async fn unpark(claude: &Claude) -> anyhow::Result<()> {
    if claude.server(PARKED_NAME)?.is_some() {
        remove(claude, PARKED_NAME).await?;
    }
    Ok(())
}

async fn add(claude: &Claude, name: &str, entry: &ServerEntry) -> anyhow::Result<()> {
    let json = serde_json::to_string(entry)?;
    run_mcp(claude, "add-json", &[name, &json])
        .await
        .map_err(|error| {
            // The error can repeat the entry, whose variables may be keys.
            let mut secrets = Secrets::default();
            for value in entry.variables(&Variables::default()).values() {
                secrets.add_possible_key(value);
            }
            for word in entry.command_line() {
                secrets.add_login_of(&word);
            }
            anyhow::Error::msg(secrets.hide_in(format!("{error:#}")))
        })
}

async fn remove(claude: &Claude, name: &str) -> anyhow::Result<()> {
    run_mcp(claude, "remove", &[name]).await
}

async fn run_mcp(claude: &Claude, verb: &str, arguments: &[&str]) -> anyhow::Result<()> {
    let failed = format!("The settings were left alone, because `claude mcp {verb}` failed");
    let arguments = [&["mcp", verb, "-s", "user"], arguments].concat();
    let output = claude.run(&arguments).await.context(failed.clone())?;
    let message = one_line(&scrub([output.stderr, output.stdout].concat()));
    ensure!(output.status.success(), "{failed}: {message}");
    Ok(())
}
