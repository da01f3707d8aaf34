//! Makes the hook, `doctor` and `search` run as the registered server does.
//!
//! Claude Code gives the server its entry's options and variables, but gives a hook neither, and a
//! shell has neither. So these commands start themselves again with all of that as variables, which
//! their own flags still beat. Starting again also reaches what only libraries and children read,
//! such as `SSL_CERT_FILE`. Each function returns only if there is nothing to adopt, or on failure.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::Context;

use crate::claude::Claude;
use crate::config::options;
use crate::config::{Config, Variables, variable_of};

/// Set in the restarted process, so that it restarts only once.
const MARKER: &str = "AGY_SEARCH_ADOPTED";

/// A hook already has the `env` of the settings, a project's included.
pub fn for_hook(config: &Config) -> anyhow::Result<()> {
    let mut variables = Variables::of_this_process();
    if let Some(claude) = claude(config)
        && let Some(entry) = claude.our_server()?
    {
        variables.extend(entry.configuration(&variables));
    }
    restart_with(variables)
}

pub fn for_doctor(config: &Config) -> anyhow::Result<()> {
    let Some(claude) = claude(config) else {
        return Ok(());
    };
    let variables = claude.server_variables(claude.our_server()?.as_ref());
    options::server_config(&[], &variables)?;
    restart_with(variables)
}

/// A query must not go to agy just because the user's choice is only in the entry.
pub fn for_search(config: &Config) -> anyhow::Result<()> {
    const UNUSABLE: &str = "Give --engine, since the registered server's settings cannot be used";
    let names_engine = config
        .explicit_options
        .iter()
        .any(|option| option.name == "engine");
    let Some(claude) = claude(config).filter(|_| !names_engine) else {
        return Ok(());
    };
    let Some(entry) = claude.our_server().context(UNUSABLE)? else {
        return Ok(());
    };
    let mut variables = claude.server_variables(Some(&entry));
    // What the user has set here still holds.
    let own = config.explicit_options.iter();
    variables.extend(own.map(|option| (variable_of(&option.name), option.value.clone())));
    options::server_config(&[], &variables).context(UNUSABLE)?;
    let engines = variables
        .text(&variable_of("engine"))
        .unwrap_or("agy".into());
    eprintln!(
        "Searching as the server that is registered with Claude Code does: --engine {engines}"
    );
    restart_with(variables)
}

/// `None` if this process has adopted them already, or has no home to find them in.
fn claude(config: &Config) -> Option<Claude> {
    if env::var_os(MARKER).is_some() {
        return None;
    }
    Claude::new(config.home.as_deref()).ok()
}

fn restart_with(variables: Variables) -> anyhow::Result<()> {
    if variables == Variables::of_this_process() {
        return Ok(());
    }
    let mut command = Command::new(env::current_exe()?);
    command
        .args(env::args_os().skip(1))
        .envs(variables.0)
        .env(MARKER, "1");
    Err(command.exec()).context("the variables of the registered server cannot be used")
}
