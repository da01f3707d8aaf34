//! The runtime, signals and dispatch. docs/architecture.md has the map of the rest.

mod answer;
mod arguments;
mod claude;
mod commands;
mod config;
mod engines;
mod error;
mod fetch;
mod json;
mod query;
mod reader;
mod search;
mod system;
#[cfg(test)]
mod testing;
mod text;
mod web_url;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::commands::{Command, Invocation, adopt, hook};
use crate::config::scrub;
use crate::error::{CallError, Kind};
use crate::system::{logging, process, shutdown};

const USAGE_ERROR: u8 = 2;

fn main() -> ExitCode {
    if let Some((program, arguments)) = process::enter_launcher() {
        if program == fetch::convert::CONVERTER {
            return fetch::convert::converter_main();
        }
        return process::exec(&program, &arguments);
    }
    let invocation = match commands::parse() {
        Ok(invocation) => invocation,
        Err(error) if error.use_stderr() && commands::is_named("hook") => {
            // Claude Code ignores a hook's exit code, and would show the model its made-up search.
            hook::report_bad_option(&config::options::summarize(&error));
            return ExitCode::SUCCESS;
        }
        Err(error) => error.exit(),
    };
    let Err(error) = run(invocation) else {
        return ExitCode::SUCCESS;
    };
    _ = writeln!(io::stderr(), "{}", scrub(format!("{error:#}")));
    match error.downcast_ref().map(CallError::kind) {
        Some(Kind::BadQuery) => ExitCode::from(USAGE_ERROR),
        _ => ExitCode::FAILURE,
    }
}

fn run(invocation: Invocation) -> anyhow::Result<()> {
    invocation.config.secrets.install();
    if let Some(command) = &invocation.command
        && let Err(failure) = adopt::registered_options(command, &invocation.config)
    {
        return command.refuse(CallError::of_search(failure), &invocation.config);
    }
    logging::init(&invocation.config);
    // One thread, because children are tied to the life of the thread that starts them.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let result = runtime.block_on(run_until_signal(invocation));
    runtime.block_on(shutdown::finish());
    // A pending read of stdin would block an ordinary shutdown.
    runtime.shutdown_background();
    result
}

async fn run_until_signal(invocation: Invocation) -> anyhow::Result<()> {
    let is_server = invocation.command.is_none();
    let signalled = listen_for_signals()?;
    if is_server || matches!(invocation.command, Some(Command::Hook)) {
        // Claude Code sends SIGKILL soon after its signal, so the cleanup must be quick.
        let signalled = signalled.clone();
        tokio::spawn(async move {
            signalled.cancelled().await;
            shutdown::hurry();
        });
    }
    match signalled.run_until_cancelled(dispatch(invocation)).await {
        Some(result) => result,
        None if is_server => Ok(()),
        None => anyhow::bail!("Interrupted."),
    }
}

/// A token that is cancelled by SIGINT, SIGTERM or SIGHUP.
fn listen_for_signals() -> io::Result<CancellationToken> {
    let signalled = CancellationToken::new();
    for kind in [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
    ] {
        let mut signals = signal(kind)?;
        let signalled = signalled.clone();
        tokio::spawn(async move {
            signals.recv().await;
            signalled.cancel();
        });
    }
    Ok(signalled)
}

async fn dispatch(Invocation { command, config }: Invocation) -> anyhow::Result<()> {
    let config = Arc::new(config);
    match command {
        None => commands::serve::run(&config).await,
        Some(Command::Search(arguments)) => commands::shell::search(arguments, &config).await,
        Some(Command::Fetch(arguments)) => commands::shell::fetch(arguments, &config).await,
        Some(Command::Setup(arguments)) => commands::setup::run(arguments, &config).await,
        Some(Command::Doctor(arguments)) => commands::doctor::run(arguments, &config).await,
        Some(Command::Hook) => {
            hook::run(&config).await;
            Ok(())
        }
    }
}
