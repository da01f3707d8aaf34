//! Gives a command the options of the registered server as its defaults.
//!
//! Claude Code passes an entry's options and variables only to the server, so a hook or a shell has
//! neither. These commands therefore restart themselves with all of that as variables. A restart
//! also reaches what only libraries and children read, such as `SSL_CERT_FILE`.

use std::env;
use std::os::unix::process::CommandExt;
use std::process;

use anyhow::{Context, ensure};

use super::Command;
use crate::claude::Claude;
use crate::claude::server_entry::Launch;
use crate::config::{Config, ExplicitOption, FetchPolicy, Variables, options, variable_of};
use crate::error::{Failure, Kind};

/// The variable that is set in the restarted process, so that it restarts only once.
const MARKER: &str = "AGY_SEARCH_ADOPTED";

/// Restarts this process with the server's options, and returns only if there are none to adopt. It
/// fails if the command would search without knowing which engine the user chose.
pub fn registered_options(command: &Command, config: &Config) -> Result<(), Failure> {
    if env::var_os(MARKER).is_some() || matches!(command, Command::Setup(_)) {
        return Ok(());
    }
    let is_search = matches!(command, Command::Search(_) | Command::Hook);
    match adopt(command, config) {
        Err(error) if is_search && !config.was_given("engine") => Err(Failure::fix(
            Kind::BadOption,
            format!("no engine was asked, since the user's choice is not known: {error:#}."),
            "run `agy-search doctor`, or name an engine with --engine",
        )),
        _ => Ok(()),
    }
}

fn adopt(command: &Command, config: &Config) -> anyhow::Result<()> {
    let is_hook = matches!(command, Command::Hook);
    let claude = Claude::new(config)?;
    let entry = claude.our_server()?;
    let inherited = if is_hook {
        // Claude Code has added the `env` of its settings, a project's included.
        Variables::of_this_process()
    } else {
        claude.inherited_variables()
    };
    ensure!(
        entry.is_some() || !is_hook,
        "agy-search is not registered for this user"
    );
    let Launch {
        arguments,
        mut variables,
    } = entry.clone().unwrap_or_default().launch(inherited);
    let given = config.explicit_options.iter().map(ExplicitOption::variable);
    // A wrong variable does no harm if a flag of this command replaces it.
    variables.extend(given.clone());
    let server = options::server_config(&arguments, &variables)
        .context("the registered server cannot start")?;
    variables.extend(server.explicit_options.iter().map(ExplicitOption::variable));
    if matches!(command, Command::Fetch(_)) && server.fetch == FetchPolicy::Off {
        // That takes the tool from the model, and not the command from the user.
        variables.remove(&variable_of("fetch"));
    }
    variables.extend(given);
    if matches!(command, Command::Search(_)) && entry.is_some() && !config.was_given("engine") {
        let engines = variables.text(&variable_of("engine"));
        eprintln!(
            "Searching as the server that is registered with Claude Code does: --engine {}",
            engines.as_deref().unwrap_or("agy")
        );
    }
    restart_with(variables)
}

fn restart_with(variables: Variables) -> anyhow::Result<()> {
    if variables == Variables::of_this_process() {
        return Ok(());
    }
    let mut command = process::Command::new(env::current_exe()?);
    command
        .args(env::args_os().skip(1))
        .env_clear()
        .envs(variables.0)
        .env(MARKER, "1");
    Err(command.exec()).context("the variables of the registered server cannot be used")
}
