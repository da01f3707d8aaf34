//! The command line. Each command reads its own input, calls a tool or `claude`, and prints.

pub mod adopt;
pub mod doctor;
pub mod hook;
pub mod serve;
pub mod setup;
pub mod shell;

use std::env;
use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use serde::Serialize;

use crate::config::options::{self, Parsed};
use crate::config::{Config, Variables};

fn after_help() -> String {
    format!(
        "Each option is also a variable: --agy-path is AGY_SEARCH_AGY_PATH. A TIME is 90s, 2m or 90.\n\n\
         Other variables: {}\n\n\
         New here? Run `agy-search setup`, then `agy-search doctor`.",
        crate::config::OTHER_VARIABLES.join(" ")
    )
}

/// Cited web search for local models, through Google's agy or other engines. Without a command, it
/// serves MCP on stdio.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = after_help())]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run one search and print the answer
    Search(shell::SearchArguments),
    /// Read one page and print it as Markdown
    Fetch(shell::FetchArguments),
    /// Register with Claude Code, allow the search, and make its built-in WebSearch real
    Setup(setup::Arguments),
    /// Check the engines and Claude Code's settings, without spending quota
    Doctor(doctor::Arguments),
    /// Answer for the built-in WebSearch; Claude Code runs this
    Hook,
}

pub struct Invocation {
    /// `None` to serve.
    pub command: Option<Command>,
    pub config: Config,
}

pub fn parse() -> Result<Invocation, clap::Error> {
    let variables = Variables::of_this_process();
    let Parsed {
        matches,
        mut config,
    } = options::parse(Cli::command(), env::args_os().collect(), &variables)?;
    let command = Cli::from_arg_matches(&matches)?.command;
    if command.is_some() {
        // Only a server has a next search.
        config.agy.keep_warm = Duration::ZERO;
    }
    Ok(Invocation { command, config })
}

/// Whether arguments that could not be parsed were meant for the hook.
pub fn was_meant_for_hook() -> bool {
    let definition = Cli::command();
    let mut commands = env::args_os()
        .skip(1)
        .filter(|word| definition.find_subcommand(word).is_some());
    commands.next().is_some_and(|command| command == "hook")
}

/// A reader that has left, as `head` does, is no error.
fn print_line(line: impl Display) {
    _ = writeln!(io::stdout(), "{line}");
}

fn print_json(value: &impl Serialize) {
    print_line(serde_json::to_string(value).expect("our wire types have only string keys"));
}
