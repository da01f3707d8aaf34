//! Everything that flags and variables decide, as plain data. `options` fills it in.

pub mod options;
mod proxy;
mod secrets;
pub mod values;
mod variables;

use std::path::PathBuf;
use std::time::Duration;

use derive_more::Display;
pub use proxy::{Proxy, ProxySettings};
pub use secrets::{ApiKey, Secrets, login_in, scrub, without_login};
pub use variables::{OTHER_VARIABLES, Variables};

pub const PROGRAM_NAME: &str = "agy-search";
/// The variable that is set for agy, so that an agy-search among agy's own MCP servers refuses to
/// search.
pub const NESTED_MARKER: &str = "AGY_SEARCH_NESTED";

/// A value of `--engine`.
#[derive(Clone, Copy, Debug, Display, PartialEq, clap::ValueEnum)]
#[display(rename_all = "lowercase")]
pub enum EngineName {
    Agy,
    Gemini,
    Keenable,
    Parallel,
    Searxng,
    /// Keenable, then Parallel, both without a key.
    Free,
}

/// All settings of one process. It has no `Debug`, since it holds keys.
pub struct Config {
    /// The engines in the order to try. Never empty.
    pub engines: Vec<EngineName>,
    pub agy: AgySettings,
    pub gemini: GeminiSettings,
    pub keenable: KeenableSettings,
    pub parallel_key: Option<ApiKey>,
    /// The URL of the user's SearXNG, as it was typed.
    pub searxng_url: Option<String>,
    pub fetch: FetchPolicy,
    /// The absolute directories of PATH, then the usual places of an install.
    pub program_dirs: Vec<PathBuf>,
    pub proxy: ProxySettings,
    /// The time that one call may take, queue and retries included.
    pub timeout: Duration,
    /// How many searches each engine may run at once.
    pub concurrency: usize,
    /// The most characters that one result may have.
    pub max_chars: usize,
    /// How long an answer is reused. `None` leaves it to each engine.
    pub cache_ttl: Option<Duration>,
    /// Whether Google's redirect links are resolved. `None` leaves it to each engine.
    pub resolve_links: Option<bool>,
    pub home: Option<PathBuf>,
    /// Where Claude Code keeps its files, if that is not in the home directory.
    pub claude_dir: Option<PathBuf>,
    /// The directory for what our processes share. `None` if there is no home.
    pub state_dir: Option<PathBuf>,
    pub log_dir: Option<PathBuf>,
    pub log_level: tracing::Level,
    /// Whether we were started by our own agy.
    pub is_nested: bool,
    /// Every key and login among these settings, to be hidden wherever text comes in.
    pub secrets: Secrets,
    /// The options that a flag or variable set.
    pub explicit_options: Vec<ExplicitOption>,
}

impl Config {
    /// Whether a flag or a variable set this option.
    pub fn was_given(&self, name: &str) -> bool {
        self.explicit_options
            .iter()
            .any(|option| option.name == name)
    }
}

#[derive(Clone)]
pub struct AgySettings {
    /// The program that the user chose. Otherwise it is looked for in `Config::program_dirs`.
    pub path: Option<PathBuf>,
    pub mode: AgyMode,
    /// `None` for agy's own default.
    pub model: Option<String>,
    /// How long a spare agy waits for the next search. Zero for no spare.
    pub keep_warm: Duration,
    /// Whether our conversations stay in agy's history.
    pub keep_conversations: bool,
}

/// A value of `--agy-mode`.
#[derive(Clone, Copy, Debug, PartialEq, Hash, clap::ValueEnum)]
pub enum AgyMode {
    Confined,
    /// Only the baseline command, which is the user's way out when agy renames or adds a tool.
    Baseline,
}

#[derive(Clone, Hash)]
pub struct GeminiSettings {
    pub model: String,
    pub key: Option<ApiKey>,
    /// The API's URL, without `/v1beta`.
    pub base_url: String,
}

#[derive(Clone, Hash)]
pub struct KeenableSettings {
    pub key: Option<ApiKey>,
    /// The API's URL, without `/v1`.
    pub base_url: String,
}

/// A value of `--fetch`: which URLs `web_fetch` may read.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum FetchPolicy {
    Public,
    /// Public URLs, and also this machine and private networks.
    Any,
    Off,
}

/// An option with a value that means the same in any directory.
#[derive(Clone, Debug, PartialEq)]
pub struct ExplicitOption {
    /// The option's name, without the dashes.
    pub name: String,
    pub value: String,
}

impl ExplicitOption {
    /// The name and value of the variable that sets it.
    pub fn variable(&self) -> (String, String) {
        (variable_of(&self.name), self.value.clone())
    }

    /// The words that set it on a command line.
    pub fn words(&self) -> Vec<String> {
        let Self { name, value } = self;
        if value.starts_with('-') {
            vec![format!("--{name}={value}")]
        } else {
            vec![format!("--{name}"), value.clone()]
        }
    }
}

/// The variable of an option: `agy-path` has `AGY_SEARCH_AGY_PATH`.
pub fn variable_of(option: &str) -> String {
    format!("AGY_SEARCH_{}", option.to_uppercase().replace('-', "_"))
}
