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

use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use serde::Serialize;

use crate::config::Config;
use crate::config::options::{self, Parsed};
use crate::error::CallError;

fn after_help() -> String {
    format!(
        "Each option is also a variable: --agy-path is AGY_SEARCH_AGY_PATH. A TIME is 90s, 2m or 90.\n\n\
         Other variables: {}\n\n\
         New here? Choose an engine with `agy-search setup --engine NAME`, then run `agy-search doctor`.",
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

impl Command {
    /// Ends a command that may not search, in the form that its caller expects.
    pub fn refuse(&self, error: CallError, config: &Config) -> anyhow::Result<()> {
        match self {
            Self::Search(arguments) => shell::fail(error, arguments.json),
            Self::Hook => {
                hook::refuse(&error, config.fetch);
                Ok(())
            }
            _ => Err(error.into()),
        }
    }
}

/// The shared options that a command's help lists. The others would bury its own.
const LISTED_OPTIONS: [(&str, &[&str]); 2] = [
    ("search", &["engine", "model", "timeout", "max_chars"]),
    ("fetch", &["fetch", "timeout", "max_chars"]),
];

fn definition() -> clap::Command {
    let mut cli = options::add_to(Cli::command());
    for (name, listed) in LISTED_OPTIONS {
        // A command's own copy of an option takes the place of the shared one.
        let mut copies = Vec::new();
        for option in cli.get_arguments() {
            let is_listed = listed.contains(&option.get_id().as_str());
            copies.push(option.clone().hide(!is_listed));
        }
        cli = cli.mut_subcommand(name, |command| {
            command
                .args(copies)
                .after_help("`agy-search --help` lists the other options.")
        });
    }
    cli
}

pub fn parse() -> Result<Invocation, clap::Error> {
    let mut arguments = env::args_os().collect();
    let mut variables = adopt::own_variables();
    let mut blank_options = Vec::new();
    if is_named("setup") {
        blank_options = options::take_blank(&mut arguments, &mut variables);
    }
    let Parsed {
        matches,
        mut config,
    } = options::parse(definition(), arguments, &variables).map_err(with_quoting_tip)?;
    let mut command = Cli::from_arg_matches(&matches)?.command;
    if let Some(Command::Setup(setup)) = &mut command {
        setup.blank_options = blank_options;
    }
    if command.is_some() {
        // Only a server has a next search.
        config.agy.keep_warm = Duration::ZERO;
    }
    Ok(Invocation { command, config })
}

/// A query about another program's flag is read as a flag of ours, unless it is quoted.
fn with_quoting_tip(mut error: clap::Error) -> clap::Error {
    if is_named("search") && error.get(ContextKind::InvalidArg).is_some() {
        let tip = "to search for a flag, quote the query after --: agy-search search -- 'ls -l'";
        error.insert(
            ContextKind::Suggested,
            ContextValue::StyledStrs(vec![tip.into()]),
        );
    }
    error
}

/// Whether the arguments name this command, even if they cannot be parsed.
pub fn is_named(name: &str) -> bool {
    let definition = Cli::command();
    let mut commands = env::args_os()
        .skip(1)
        .filter(|word| definition.find_subcommand(word).is_some());
    commands.next().is_some_and(|command| command == name)
}

/// Prints a line. A closed pipe, as `head` leaves one, is no error.
fn print_line(line: impl Display) {
    _ = writeln!(io::stdout(), "{line}");
}

fn print_json(value: &impl Serialize) {
    print_line(serde_json::to_string(value).expect("our wire types have only string keys"));
}
