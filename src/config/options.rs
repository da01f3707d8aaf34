//! The options that every command takes, and the `Config` that they resolve to.
//!
//! Each option is a flag and a variable. `parse` turns the variables into flags, so that both are
//! checked by the same parsers in `values`. It takes the environment as a value, so the
//! configuration of another process, such as the registered server, can be worked out too.

use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};

use super::values::{self, EngineList};
use super::{
    AgyMode, AgySettings, ApiKey, Config, ExplicitOption, FetchPolicy, GeminiSettings,
    KeenableSettings, NESTED_MARKER, PROGRAM_NAME, Proxy, ProxySettings, Secrets, Variables,
    variable_of, without_login,
};

const GEMINI_BASE_URL: &str = "https://generativelanguage.googleapis.com";
const KEENABLE_BASE_URL: &str = "https://api.keenable.ai";
const HTTPS_PROXY_VARIABLES: [&str; 4] = ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];
const HTTP_PROXY_VARIABLES: [&str; 4] = ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Options {
    /// The engines to try, in order: agy, gemini, keenable, parallel, searxng, or free, which is
    /// keenable,parallel with no account
    #[arg(long, value_name = "LIST", default_value = "agy", value_parser = values::engines)]
    engine: Vec<EngineList>,
    /// The agy to run [default: on PATH, then the usual places]
    #[arg(long, value_name = "PATH", value_parser = values::program)]
    agy_path: Option<PathBuf>,
    /// How agy runs; baseline lifts its confinement, for when doctor --live advises that
    #[arg(long, value_name = "confined|baseline", default_value = "confined")]
    #[arg(value_parser = values::choice::<AgyMode>)]
    agy_mode: AgyMode,
    /// Model for agy [default: agy's own, at low effort]
    #[arg(long, value_name = "SLUG", value_parser = values::text)]
    model: Option<String>,
    /// Model for the Gemini API, whose key is GEMINI_API_KEY
    #[arg(long, value_name = "NAME", value_parser = values::text)]
    #[arg(default_value = "gemini-flash-latest")]
    gemini_model: String,
    /// URL of your SearXNG instance [default: SEARXNG_URL]
    #[arg(long, value_name = "URL", value_parser = values::text)]
    searxng_url: Option<String>,
    /// Which URLs web_fetch may read; off removes the tool
    #[arg(long, value_name = "public|any|off", default_value = "public", value_parser = values::fetch_policy)]
    fetch: FetchPolicy,
    /// Proxy for our requests and for agy [default: HTTPS_PROXY and the like]
    #[arg(long, value_name = "URL", value_parser = values::text)]
    proxy: Option<String>,
    /// Deadline for a call, queue and retry included
    #[arg(long, value_name = "TIME", default_value = "110s", value_parser = values::timeout)]
    timeout: Duration,
    /// Searches that each engine runs at once, across all your processes
    #[arg(long, value_name = "N", default_value = "4", value_parser = values::concurrency)]
    concurrency: usize,
    /// Cap on the whole result
    #[arg(long, value_name = "N", default_value = "8000", value_parser = values::max_chars)]
    max_chars: usize,
    /// How long an answer is reused [default: 10m, but 0 for gemini]
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    cache_ttl: Option<Duration>,
    /// How long a spare agy waits after a search; 0 for none
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = values::duration)]
    keep_warm: Duration,
    /// Leave our conversations in agy's history [default: false]
    #[arg(long, value_name = "true|false", value_parser = values::boolean)]
    keep_conversations: Option<bool>,
    /// Swap Google's redirect links for real URLs [default: true for agy, false for gemini]
    #[arg(long, value_name = "true|false", value_parser = values::boolean)]
    resolve_links: Option<bool>,
    /// Directory for daily logs [default: ~/.local/state/agy-search/logs]
    #[arg(long, value_name = "PATH", value_parser = values::absolute_path)]
    log_dir: Option<PathBuf>,
    /// error, warn, info, debug or trace. Queries and URLs are logged only from debug
    #[arg(long, value_name = "LEVEL", default_value = "info", value_parser = values::log_level)]
    log_level: tracing::Level,
}

pub struct Parsed {
    pub matches: ArgMatches,
    pub config: Config,
}

/// Adds the options to `command`, and so to each of its subcommands.
pub fn add_to(command: Command) -> Command {
    Options::augment_args(command).mut_args(|option| option.global(true))
}

/// Reads `arguments`, of which the first is the program, for a `command` that has the options.
pub fn parse(
    mut command: Command,
    mut arguments: Vec<OsString>,
    variables: &Variables,
) -> Result<Parsed, clap::Error> {
    let mut matches = command.try_get_matches_from_mut(&arguments)?;
    let flags = flags_of_variables(&command, &matches, variables);
    if !flags.is_empty() {
        arguments.splice(1..1, flags);
        matches = command
            .try_get_matches_from_mut(&arguments)
            .map_err(blame_variable)?;
    }
    let explicit_options = explicit_options(&command, &matches);
    let config = Options::from_arg_matches(&matches)?.resolve(variables, explicit_options);
    Ok(Parsed { matches, config })
}

/// Removes each option that has a blank value, with its variable, and returns their names.
pub fn take_blank(arguments: &mut Vec<OsString>, variables: &mut Variables) -> Vec<String> {
    let command = Options::augment_args(Command::new(PROGRAM_NAME));
    let mut names = Vec::new();
    for name in command.get_arguments().filter_map(clap::Arg::get_long) {
        while let Some(words) = find_blank(arguments, name) {
            arguments.drain(words);
            variables.remove(&variable_of(name));
            names.push(name.into());
        }
    }
    names
}

/// The words of `--name=` or of `--name ""`.
fn find_blank(arguments: &[OsString], name: &str) -> Option<Range<usize>> {
    let words: Vec<_> = arguments
        .iter()
        .map(|word| word.to_string_lossy())
        .collect();
    for (index, word) in words.iter().enumerate() {
        if word.trim_end() == format!("--{name}=") {
            return Some(index..index + 1);
        }
        let precedes_blank = words
            .get(index + 1)
            .is_some_and(|next| next.trim().is_empty());
        if *word == format!("--{name}") && precedes_blank {
            return Some(index..index + 2);
        }
    }
    None
}

/// The configuration of a server that is started with these options and variables.
pub fn server_config(options: &[String], variables: &Variables) -> anyhow::Result<Config> {
    let mut arguments = vec![OsString::from("agy-search")];
    arguments.extend(options.iter().map(OsString::from));
    let parsed = parse(add_to(Command::new("agy-search")), arguments, variables);
    Ok(parsed
        .map_err(|error| anyhow::anyhow!(summarize(&error)))?
        .config)
}

/// The first line of a usage error, which says what is wrong.
pub fn summarize(error: &clap::Error) -> String {
    let message = error.to_string();
    let first_line = message.lines().next().unwrap_or_default();
    // The error can quote a URL with a password, and no secrets are registered until the options
    // parse.
    let words: Vec<_> = first_line
        .trim_start_matches("error: ")
        .split(' ')
        .map(without_login)
        .collect();
    words.join(" ")
}

fn shared_options(command: &Command) -> impl Iterator<Item = &clap::Arg> {
    command
        .get_arguments()
        .filter(|option| option.is_global_set())
}

fn is_typed(option: &clap::Arg, matches: &ArgMatches) -> bool {
    matches.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine)
}

/// A flag for each option that is set only by its variable.
fn flags_of_variables(
    command: &Command,
    matches: &ArgMatches,
    variables: &Variables,
) -> Vec<OsString> {
    let mut flags = Vec::new();
    for option in shared_options(command).filter(|option| !is_typed(option, matches)) {
        let name = option.get_long().unwrap_or_default();
        if let Some(value) = variables.raw(&variable_of(name)) {
            let mut flag = OsString::from(format!("--{name}="));
            flag.push(value);
            flags.push(flag);
        }
    }
    flags
}

/// Rewords a usage error for a variable, since the arguments were accepted by themselves.
fn blame_variable(error: clap::Error) -> clap::Error {
    let message = format!("{} (set by its AGY_SEARCH_ variable)\n", summarize(&error));
    clap::Error::raw(error.kind(), message)
}

fn explicit_options(command: &Command, matches: &ArgMatches) -> Vec<ExplicitOption> {
    let mut options = Vec::new();
    for option in shared_options(command).filter(|option| is_typed(option, matches)) {
        let id = option.get_id().as_str();
        let value = match matches.try_get_one::<PathBuf>(id) {
            Ok(Some(absolute)) => absolute.to_string_lossy().into(),
            _ => {
                let typed = matches.get_raw(id).into_iter().flatten();
                let trimmed: Vec<_> = typed
                    .map(|value| value.to_string_lossy().trim().to_owned())
                    .collect();
                trimmed.join(",")
            }
        };
        let name = option.get_long().unwrap_or(id).into();
        options.push(ExplicitOption { name, value });
    }
    options
}

impl Options {
    fn resolve(self, variables: &Variables, explicit_options: Vec<ExplicitOption>) -> Config {
        let state_dir = variables
            .state_home()
            .map(|directory| directory.join("agy-search"));
        let default_log_dir = state_dir.as_ref().map(|directory| directory.join("logs"));
        let mut collector = SecretCollector {
            variables,
            secrets: Secrets::default(),
        };
        Config {
            engines: self.engine.into_iter().flat_map(|list| list.0).collect(),
            agy: AgySettings {
                path: self.agy_path,
                mode: self.agy_mode,
                model: self.model.filter(|model| !model.is_empty()),
                keep_warm: self.keep_warm,
                keep_conversations: self.keep_conversations.unwrap_or(false),
            },
            gemini: GeminiSettings {
                model: self.gemini_model,
                key: collector.key(&["GEMINI_API_KEY", "GOOGLE_API_KEY"]),
                base_url: collector
                    .raw_url(None, "GOOGLE_GEMINI_BASE_URL")
                    .unwrap_or(GEMINI_BASE_URL.into()),
            },
            keenable: KeenableSettings {
                key: collector.key(&["KEENABLE_API_KEY"]),
                base_url: collector
                    .raw_url(None, "KEENABLE_API_URL")
                    .unwrap_or(KEENABLE_BASE_URL.into()),
            },
            parallel_key: collector.key(&["PARALLEL_API_KEY"]),
            searxng_url: collector.raw_url(self.searxng_url, "SEARXNG_URL"),
            fetch: self.fetch,
            program_dirs: variables.program_dirs(),
            proxy: ProxySettings {
                https: collector.proxy(self.proxy.clone(), HTTPS_PROXY_VARIABLES),
                http: collector.proxy(self.proxy, HTTP_PROXY_VARIABLES),
                exceptions: variables
                    .text("NO_PROXY")
                    .or_else(|| variables.text("no_proxy"))
                    .unwrap_or_default(),
            },
            timeout: self.timeout,
            concurrency: self.concurrency,
            max_chars: self.max_chars,
            cache_ttl: self.cache_ttl,
            resolve_links: self.resolve_links,
            home: variables.home(),
            claude_dir: variables.raw("CLAUDE_CONFIG_DIR").map(PathBuf::from),
            state_dir,
            log_dir: self.log_dir.or(default_log_dir),
            log_level: self.log_level,
            is_nested: variables.text(NESTED_MARKER).is_some(),
            secrets: collector.secrets,
            explicit_options,
        }
    }
}

/// Reads the settings that can hold a secret. It also notes the secrets of variables that lose to
/// another, since agy inherits those and may print them.
struct SecretCollector<'a> {
    variables: &'a Variables,
    secrets: Secrets,
}

impl SecretCollector<'_> {
    /// The key in the first of these variables that is set.
    fn key(&mut self, names: &[&'static str]) -> Option<ApiKey> {
        let mut keys = Vec::new();
        for name in names {
            if let Some(value) = self.variables.text(name)
                && !self.variables.is_reference(name)
            {
                keys.push(self.secrets.add_key(name, value));
            }
        }
        keys.into_iter().next()
    }

    /// The option's URL, or else the variable's.
    fn raw_url(&mut self, option: Option<String>, variable: &str) -> Option<String> {
        let mut urls: Vec<_> = option
            .into_iter()
            .chain(self.variables.text(variable))
            .collect();
        urls.retain(|raw_url| !raw_url.is_empty());
        for raw_url in &urls {
            self.secrets.add_login_of(raw_url);
        }
        urls.into_iter().next()
    }

    fn proxy(&mut self, option: Option<String>, names: [&'static str; 4]) -> Option<Proxy> {
        let mut proxies = Vec::new();
        if let Some(raw_url) = option.filter(|raw_url| !raw_url.is_empty()) {
            self.secrets.add_login_of(&raw_url);
            proxies.push(Proxy {
                setting: "--proxy",
                raw_url,
            });
        }
        for setting in names {
            if let Some(raw_url) = self.raw_url(None, setting) {
                proxies.push(Proxy { setting, raw_url });
            }
        }
        // agy is given this form, in which a login is percent-encoded.
        if let Some(Ok(url)) = proxies.first().map(Proxy::url) {
            self.secrets.add_login_of(url.as_str());
        }
        proxies.into_iter().next()
    }
}
