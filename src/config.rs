//! Everything that flags and variables decide, as plain data.

use std::{fmt, path::PathBuf, time::Duration};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Engine {
    Agy,
    Gemini,
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Agy => "agy",
            Self::Gemini => "gemini",
        })
    }
}

/// Set for agy, so that an agy-search among agy's own MCP servers refuses to search.
pub const NESTED_MARKER: &str = "AGY_SEARCH_NESTED";

/// No `Debug`: it holds the API key.
pub struct Config {
    pub engines: Vec<Engine>,
    pub agy_path: Option<PathBuf>,
    pub model: Option<String>,
    pub gemini_model: String,
    pub gemini_key: Option<String>,
    pub gemini_base: String,
    pub timeout: Duration,
    pub concurrency: usize,
    pub max_chars: usize,
    pub cache_ttl: Option<Duration>,
    pub keep_warm: Duration,
    pub resolve_links: Option<bool>,
    pub home: Option<PathBuf>,
    pub state_dir: Option<PathBuf>,
    pub log_dir: Option<PathBuf>,
    pub log_level: tracing::Level,
    pub nested: bool,
    /// The options that were given, as flags, for `setup` to pass on.
    pub given: Vec<String>,
}

// The Gemini API's terms forbid caching grounded results and changing their links, hence the
// defaults that differ by engine.
impl Config {
    pub fn cache_ttl(&self, engine: Engine) -> Duration {
        self.cache_ttl.unwrap_or(match engine {
            Engine::Agy => Duration::from_mins(10),
            Engine::Gemini => Duration::ZERO,
        })
    }

    pub fn resolves_links(&self, engine: Engine) -> bool {
        self.resolve_links.unwrap_or(engine == Engine::Agy)
    }
}
