//! The runtime, signals and dispatch. docs/architecture.md has the map of the rest.

mod answer;
mod claude;
mod cli;
mod commands;
mod config;
mod engines;
mod error;
mod query;
mod search;
mod system;
mod text;

use std::{io::Write, process::ExitCode};

use tokio::signal::unix::{SignalKind, signal};

use crate::{
    cli::Command,
    config::Config,
    error::{Failure, Kind},
    search::Tool,
    system::{logging, process},
};

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    process::parent_death::become_child_if_copy();
    let (command, config) = cli::parse();
    logging::init(&config);
    let Err(error) = run(command, config) else {
        return ExitCode::SUCCESS;
    };
    let failure = error.downcast_ref::<Failure>();
    _ = writeln!(
        std::io::stderr(),
        "{}",
        failure.map_or(format!("{error:#}"), |f| format!("{f:#}"))
    );
    let is_usage = failure.is_some_and(|failure| failure.kind == Kind::BadQuery);
    ExitCode::from(if is_usage { 2 } else { 1 })
}

fn run(command: Option<Command>, config: Config) -> anyhow::Result<()> {
    // One thread: children are tied to the life of the thread that starts them.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let result = runtime.block_on(until_signal(command, config));
    runtime.block_on(process::stop_all());
    // A pending read of stdin would block an ordinary shutdown.
    runtime.shutdown_background();
    result
}

async fn until_signal(command: Option<Command>, config: Config) -> anyhow::Result<()> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let is_server = command.is_none();
    tokio::select! {
        result = dispatch(command, config) => return result,
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        _ = hangup.recv() => {}
    }
    // A signal is how clients end a server.
    anyhow::ensure!(is_server, "Interrupted.");
    Ok(())
}

async fn dispatch(command: Option<Command>, config: Config) -> anyhow::Result<()> {
    match command {
        None => commands::serve::serve(Tool::new(config)).await,
        Some(Command::Setup(arguments)) => commands::setup::run(arguments, &config).await,
        Some(Command::Doctor(arguments)) => {
            commands::doctor::run(arguments, Tool::new(config)).await
        }
        Some(Command::Hook) => {
            commands::hook::run(Tool::new(config)).await;
            Ok(())
        }
        Some(Command::Search(arguments)) => {
            commands::search::run(arguments, Tool::new(config)).await
        }
    }
}
