//! Makes the hook and `doctor` run as the registered server does.
//!
//! Claude Code gives the server its entry's options and variables, but gives a hook neither. So these
//! commands start themselves again with all of that as variables, which their own flags still beat.
//! Starting again also reaches what only libraries and children read, such as `SSL_CERT_FILE`.

use std::{collections::BTreeMap, env, os::unix::process::CommandExt, process::Command};

use anyhow::Context;

use crate::{
    claude::{Claude, SERVER_NAME},
    config::Config,
    options::{self, Variables},
};

/// Set in the restarted process, so that it restarts only once.
const MARKER: &str = "AGY_SEARCH_ADOPTED";

/// Returns only if there is nothing to adopt, or on failure. A hook inherits the settings' `env`.
pub fn for_hook(config: &Config) -> anyhow::Result<()> {
    if was_restarted() {
        return Ok(());
    }
    let Ok(claude) = Claude::new(config.home.as_deref()) else {
        return Ok(());
    };
    restart_with(with_server_entry(&claude, BTreeMap::new())?)
}

/// Returns if there is nothing to adopt, or if that is broken, which `doctor` then reports.
pub fn for_doctor(config: &Config) {
    if was_restarted() {
        return;
    }
    let adopt = || {
        let claude = Claude::new(config.home.as_deref())?;
        let adopted = with_server_entry(&claude, claude.settings_variables().unwrap_or_default())?;
        let mut variables = Variables::of_this_process();
        variables.extend(adopted.clone());
        options::server_config(&[], &variables)?;
        restart_with(adopted)
    };
    _ = adopt();
}

fn was_restarted() -> bool {
    env::var_os(MARKER).is_some()
}

fn with_server_entry(
    claude: &Claude,
    mut adopted: BTreeMap<String, String>,
) -> anyhow::Result<BTreeMap<String, String>> {
    if let Some(entry) = claude.server(SERVER_NAME)?.filter(|entry| entry.is_ours()) {
        let mut inherited = Variables::of_this_process();
        inherited.extend(adopted.clone());
        adopted.extend(entry.configuration(&inherited));
    }
    Ok(adopted)
}

fn restart_with(variables: BTreeMap<String, String>) -> anyhow::Result<()> {
    if variables.is_empty() {
        return Ok(());
    }
    let mut command = Command::new(env::current_exe()?);
    command
        .args(env::args_os().skip(1))
        .envs(variables)
        .env(MARKER, "1");
    Err(command.exec()).context("the variables of the registered server cannot be used")
}
