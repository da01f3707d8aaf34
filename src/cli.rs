//! Flags and variables, resolved into a `Config`.

use std::{env, ffi::OsStr, path::PathBuf, time::Duration};

use clap::{
    ArgMatches, Args, CommandFactory, FromArgMatches, Parser, Subcommand,
    builder::{PossibleValuesParser, RangedU64ValueParser as Ranged, TypedValueParser},
    parser::ValueSource,
};

use crate::{
    commands::{doctor, search, setup},
    config::{Config, Engine, NESTED_MARKER},
    text,
};

/// Beyond this a duration is a typing mistake, and could overflow a clock.
const MAX_DURATION: Duration = Duration::from_hours(365 * 24);
const AFTER_HELP: &str = "\
Each option is also a variable: --agy-path is AGY_SEARCH_AGY_PATH. A TIME is 90s, 2m or 90.

New here? Run `agy-search setup`, then `agy-search doctor`.";

/// Cited web search for local models, through Google's agy or the Gemini API. Without a command,
/// it serves MCP on stdio.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run one search and print the answer
    Search(search::Arguments),
    /// Register with Claude Code, allow the tool, and make its built-in WebSearch real
    Setup(setup::Arguments),
    /// Check the whole chain, without spending quota
    Doctor(doctor::Arguments),
    /// Answer for the built-in WebSearch; Claude Code runs this
    Hook,
}

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
struct Options {
    /// agy, gemini, or both in the order to try: agy,gemini
    #[arg(
        long,
        global = true,
        env = "AGY_SEARCH_ENGINE",
        default_value = "agy",
        value_delimiter = ',',
        hide_possible_values = true
    )]
    engine: Vec<Engine>,
    /// The agy to run [default: on PATH, then the usual places]
    #[arg(long, global = true, env = "AGY_SEARCH_AGY_PATH", value_name = "PATH", value_parser = program)]
    agy_path: Option<PathBuf>,
    /// Model for agy [default: agy's own, at low effort]
    #[arg(long, global = true, env = "AGY_SEARCH_MODEL", value_name = "SLUG")]
    model: Option<String>,
    /// Model for the Gemini API, whose key is GEMINI_API_KEY
    #[arg(
        long,
        global = true,
        env = "AGY_SEARCH_GEMINI_MODEL",
        value_name = "NAME",
        default_value = "gemini-flash-lite-latest"
    )]
    gemini_model: String,
    /// Deadline for a search, queue and retry included
    #[arg(long, global = true, env = "AGY_SEARCH_TIMEOUT", value_name = "TIME", default_value = "110s", value_parser = timeout)]
    timeout: Duration,
    /// Searches running at once
    #[arg(long, global = true, env = "AGY_SEARCH_CONCURRENCY", value_name = "N", default_value = "4", value_parser = Ranged::<usize>::new().range(1..=256))]
    concurrency: usize,
    /// Cap on the whole result
    #[arg(long, global = true, env = "AGY_SEARCH_MAX_CHARS", value_name = "N", default_value = "8000", value_parser = Ranged::<usize>::new().range(200..=10_000_000))]
    max_chars: usize,
    /// How long repeats come from memory [default: 10m for agy, 0 for gemini]
    #[arg(long, global = true, env = "AGY_SEARCH_CACHE_TTL", value_name = "TIME", value_parser = duration)]
    cache_ttl: Option<Duration>,
    /// How long a spare agy waits after a search; 0 for none
    #[arg(long, global = true, env = "AGY_SEARCH_KEEP_WARM", value_name = "TIME", default_value = "2m", value_parser = duration)]
    keep_warm: Duration,
    /// Swap Google's redirect links for real addresses [default: true for agy, false for gemini]
    #[arg(
        long,
        global = true,
        env = "AGY_SEARCH_RESOLVE_LINKS",
        value_name = "true|false",
        hide_possible_values = true
    )]
    resolve_links: Option<bool>,
    /// Folder for daily logs [default: ~/.local/state/agy-search/logs]
    #[arg(long, global = true, env = "AGY_SEARCH_LOG_DIR", value_name = "PATH", value_parser = absolute)]
    log_dir: Option<PathBuf>,
    /// Queries and answers are logged only from debug
    #[arg(long, global = true, env = "AGY_SEARCH_LOG_LEVEL", value_name = "LEVEL", default_value = "info", ignore_case = true,
        value_parser = PossibleValuesParser::new(["error", "warn", "info", "debug", "trace"]).try_map(|level| level.parse::<tracing::Level>()))]
    log_level: tracing::Level,
}

/// Exits with 2 on wrong usage.
pub fn parse() -> (Option<Command>, Config) {
    let definition = Cli::command().mut_args(|option| {
        let is_empty = option
            .get_env()
            .and_then(env::var_os)
            .is_some_and(|value| value.is_empty());
        if is_empty {
            option.env(None)
        } else {
            option.hide_env(true)
        }
    });
    let matches = definition.get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let mut config = cli.options.resolve(given(&matches));
    if cli.command.is_some() {
        // Only a server has a next search.
        config.keep_warm = Duration::ZERO;
    }
    (cli.command, config)
}

impl Options {
    fn resolve(self, given: Vec<String>) -> Config {
        let home = env::home_dir().filter(|home| home.is_absolute());
        let state_home = env::var_os("XDG_STATE_HOME")
            .map(PathBuf::from)
            .filter(|dir| dir.is_absolute());
        let state_home = state_home.or_else(|| Some(home.as_ref()?.join(".local/state")));
        let state_dir = state_home.map(|dir| dir.join("agy-search"));
        let mut engines = self.engine;
        engines.dedup();
        engines.truncate(2);
        Config {
            engines,
            agy_path: self.agy_path,
            model: self.model.filter(|model| !model.is_empty()),
            gemini_model: self.gemini_model,
            gemini_key: variable("GEMINI_API_KEY"),
            gemini_base: variable("GOOGLE_GEMINI_BASE_URL")
                .unwrap_or("https://generativelanguage.googleapis.com".into()),
            timeout: self.timeout,
            concurrency: self.concurrency,
            max_chars: self.max_chars,
            cache_ttl: self.cache_ttl,
            keep_warm: self.keep_warm,
            resolve_links: self.resolve_links,
            log_dir: self
                .log_dir
                .or_else(|| Some(state_dir.as_ref()?.join("logs"))),
            log_level: self.log_level,
            nested: variable(NESTED_MARKER).is_some(),
            home,
            state_dir,
            given,
        }
    }
}

/// The options set by a flag or a variable, as flags that mean the same in any folder.
fn given(matches: &ArgMatches) -> Vec<String> {
    let mut words = Vec::new();
    for option in Cli::command().get_arguments() {
        let id = option.get_id().as_str();
        let typed = matches
            .get_raw(id)
            .into_iter()
            .flatten()
            .map(OsStr::to_string_lossy);
        let value = match matches.try_get_one::<PathBuf>(id) {
            Ok(Some(path)) => path.to_string_lossy().into(),
            _ => typed.collect::<Vec<_>>().join(","),
        };
        let flag = format!("--{}", option.get_long().unwrap_or(id));
        match matches.value_source(id) {
            None | Some(ValueSource::DefaultValue) => {}
            _ if value.starts_with('-') => words.push(format!("{flag}={value}")),
            _ => words.extend([flag, value]),
        }
    }
    words
}

fn variable(name: &str) -> Option<String> {
    Some(env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

fn duration(value: &str) -> Result<Duration, &'static str> {
    let time = text::duration(value).filter(|time| *time <= MAX_DURATION);
    time.ok_or("write a time such as 90s, 2m or 90, of at most a year")
}

fn timeout(value: &str) -> Result<Duration, &'static str> {
    Some(duration(value)?)
        .filter(|time| !time.is_zero())
        .ok_or("a search needs more than 0s")
}

/// agy runs in another folder. No shell expands the `~` in a client's JSON, so we do.
fn absolute(value: &str) -> std::io::Result<PathBuf> {
    let in_home = value
        .strip_prefix("~/")
        .and_then(|rest| Some(env::home_dir()?.join(rest)));
    std::path::absolute(in_home.unwrap_or(value.into()))
}

/// A bare name is looked up on PATH later.
fn program(value: &str) -> std::io::Result<PathBuf> {
    if value.contains('/') {
        absolute(value)
    } else {
        Ok(value.into())
    }
}
