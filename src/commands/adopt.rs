//! Gives a command the options of the registered server.
//!
//! Claude Code passes an entry's options and variables only to the server, so a hook or a shell has
//! neither. These commands therefore restart themselves with all of that as variables. A restart
//! also reaches what only libraries and children read, such as `SSL_CERT_FILE`.
//!
//! The hook and `doctor` stand for the server, so only their flags override its options. For
//! `search` and `fetch`, a variable does too.

use std::env;
use std::os::unix::process::CommandExt;
use std::process;

use anyhow::{Context, ensure};

use super::{Command, is_named};
use crate::claude::Claude;
use crate::config::{Config, ExplicitOption, FetchPolicy, Variables, options, variable_of};
use crate::error::{Failure, Kind};

/// The variable that is set in the restarted process, so that it restarts only once. Its value is
/// the process id, which a project's settings cannot know.
const MARKER: &str = "AGY_SEARCH_ADOPTED";

fn has_restarted() -> bool {
    env::var(MARKER).is_ok_and(|id| id == process::id().to_string())
}

/// The variables that this process takes for its own options.
pub fn own_variables() -> Variables {
    let variables = Variables::of_this_process();
    if (is_named("hook") || is_named("doctor")) && !has_restarted() {
        return variables.without_options();
    }
    variables
}

/// Restarts this process with the server's options, and returns only if there are none to adopt. It
/// fails if the command would search without knowing which engine the user chose.
pub fn registered_options(command: &Command, config: &Config) -> Result<(), Failure> {
    if has_restarted() || matches!(command, Command::Setup(_)) {
        return Ok(());
    }
    let is_search = matches!(command, Command::Search(_) | Command::Hook);
    let restart = match server_variables(command, config) {
        Ok(variables) => restart_with(variables),
        Err(error) if is_search && !config.was_given("engine") => Err(error),
        Err(_) => restart_with(Variables::of_this_process()),
    };
    let action = match command {
        Command::Hook => {
            "run `agy-search doctor`, or make the hook's command `agy-search hook --engine NAME`"
        }
        _ => "run `agy-search doctor`, or name an engine with --engine",
    };
    match restart {
        Err(error) if is_search => Err(Failure::fix(
            Kind::BadOption,
            format!("no engine was asked, since the user's choice is not known: {error:#}."),
            action,
        )),
        _ => Ok(()),
    }
}

/// The server's environment, with its options and then the command's own as variables.
fn server_variables(command: &Command, config: &Config) -> anyhow::Result<Variables> {
    let is_hook = matches!(command, Command::Hook);
    let claude = Claude::new(config)?;
    let entry = claude.our_server()?;
    ensure!(
        entry.is_some() || !is_hook,
        "agy-search is not registered for this user"
    );
    let is_registered = entry.is_some();
    let entry = entry.unwrap_or_default();
    let mut variables = if is_hook {
        // Claude Code has added the `env` of its settings, a project's included.
        Variables::of_this_process()
    } else {
        claude.inherited_variables()
    };
    let arguments = entry.arguments(&variables);
    variables.extend(entry.variables(&variables));
    let given = config.explicit_options.iter().map(ExplicitOption::variable);
    // A wrong variable does no harm if an option of this command replaces it.
    variables.extend(given.clone());
    let server = options::server_config(&arguments, &variables)
        .context("the registered server cannot start")?;

    variables.extend(server.explicit_options.iter().map(ExplicitOption::variable));
    if matches!(command, Command::Fetch(_)) && server.fetch == FetchPolicy::Off {
        // `--fetch off` removes the model's tool, but the user's `fetch` command must still work.
        variables.remove(&variable_of("fetch"));
    }
    variables.extend(given);
    if matches!(command, Command::Search(_)) && is_registered && !config.was_given("engine") {
        let engines = variables.text(&variable_of("engine"));
        eprintln!(
            "Searching as the server that is registered with Claude Code does: --engine {}",
            engines.as_deref().unwrap_or("agy")
        );
    }
    Ok(variables)
}

fn restart_with(variables: Variables) -> anyhow::Result<()> {
    if variables == own_variables() {
        return Ok(());
    }
    let mut command = process::Command::new(env::current_exe()?);
    command
        .args(env::args_os().skip(1))
        .env_clear()
        .envs(variables.0)
        .env(MARKER, process::id().to_string());
    Err(command.exec()).context("the variables of the registered server cannot be used")
}
