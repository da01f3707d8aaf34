//! What `setup` tells the user after its changes: who gets the queries, and what may not work.
//!
//! A notice is given only when its subject changes. A warning is given whenever it holds.

use std::sync::Arc;

use super::Choices;
use crate::claude::policy::{Policy, rule_covering};
use crate::claude::record::Record;
use crate::claude::server_entry::{OwnPath, ServerEntry};
use crate::claude::settings::Builtin;
use crate::claude::{BUILT_IN_SEARCH, Claude, FETCH_TOOL, SEARCH_TOOL};
use crate::config::{AgyMode, Config, ExplicitOption, FetchPolicy, without_login};
use crate::engines::{self, Engine};
use crate::error::Audience;
use crate::system::http::Http;
use crate::text::shell_line;

pub struct Advice<'a> {
    pub choices: Choices,
    /// `None` if `setup` has not run before.
    pub last_run: Option<LastRun>,
    pub is_dry_run: bool,
    /// Whether the server's entry changes, while the record cannot be written.
    pub is_unrecorded: bool,
    pub own_path: &'a OwnPath,
    /// What the settings allow after this run.
    pub policy: Policy,
    /// What the server will run with, or why it will not start.
    pub server_config: anyhow::Result<Config>,
}

/// What the user has already been told about.
pub struct LastRun {
    choices: Choices,
    config: Config,
}

impl LastRun {
    pub fn of(claude: &Claude, entry: &ServerEntry, choices: Choices) -> Option<Self> {
        let has_run = Record::load(claude).ok()? != Record::default();
        let config = claude.server_config(entry).ok()?;
        (has_run && entry.is_ours()).then_some(Self { choices, config })
    }
}

impl Advice<'_> {
    pub fn paragraphs(&self) -> Vec<String> {
        let mut paragraphs = Vec::new();
        let mut warnings = self.warnings();
        match &self.server_config {
            Ok(config) => {
                let engines = engines_of(config);
                paragraphs.extend(self.permissions(config));
                paragraphs.push(self.options(config));
                paragraphs.extend(self.new_notices(config));
                warnings.extend(no_engine_warning(&engines, config));
            }
            Err(error) => warnings.push(format!("the server will not start: {error}")),
        }
        paragraphs.extend(warnings.iter().map(|warning| format!("Warning: {warning}")));
        paragraphs.push(if self.is_dry_run {
            "Next: run this again without --dry-run.".into()
        } else {
            "Next: run `agy-search doctor`, then restart Claude Code.".into()
        });
        paragraphs
    }

    fn new_notices(&self, config: &Config) -> Vec<String> {
        let last_config = self.last_run.as_ref().map(|last| &last.config);
        let known = last_config.map(notices_of).unwrap_or_default();
        let notices = notices_of(config).into_iter();
        notices
            .filter(|notice| !known.contains(notice))
            .map(String::from)
            .collect()
    }

    /// The options that now hold, wherever they were set.
    fn options(&self, config: &Config) -> String {
        let mut words = Vec::new();
        if !config.was_given("engine") {
            words.extend(["--engine", "agy"].map(String::from));
        }
        let given = config
            .explicit_options
            .iter()
            .flat_map(ExplicitOption::words);
        words.extend(given.map(|word| without_login(&word)));
        words.extend(["--builtin".into(), self.choices.builtin.to_string()]);
        if self.choices.allow_fetch {
            words.push("--allow-fetch".into());
        }
        config
            .secrets
            .hide_in(format!("Options now: {}", shell_line(&words)))
    }

    fn permissions(&self, config: &Config) -> Option<String> {
        let last = self.last_run.as_ref();
        let mut lines = Vec::new();
        let is_rerouted =
            self.choices.builtin == Builtin::Reroute && !self.policy.disable_all_hooks;
        if is_rerouted && last.is_none_or(|last| last.choices.builtin != Builtin::Reroute) {
            lines.push("The built-in WebSearch is allowed too, since its results now come from agy-search.");
        }
        let is_fetch_new = last.is_none_or(|last| {
            last.choices.allow_fetch != self.choices.allow_fetch
                || last.config.fetch != config.fetch
        });
        if is_fetch_new && config.fetch != FetchPolicy::Off {
            lines.push(if self.allows_fetch() {
                "web_fetch reads pages without asking, although a URL can carry data out."
            } else {
                "web_fetch asks first, since a URL can carry data out. To lift that, run:\n  agy-search setup --allow-fetch"
            });
        }
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if !self.own_path.is_on_path {
            let path = &self.own_path.path;
            warnings.push(format!(
                "no link on PATH that would outlast an upgrade leads to {path}.\nRun `agy-search setup` again if an upgrade moves it."
            ));
        }
        if self.is_unrecorded {
            warnings.push(
                "Claude Code's directory is read-only, so --undo will not know of this run.".into(),
            );
        }
        if self.choices.builtin == Builtin::Reroute && self.policy.disable_all_hooks {
            warnings.push(format!(
                "disableAllHooks is set, so {BUILT_IN_SEARCH} still returns made-up text on a local \
                 model.\nRemove that setting, or run `agy-search setup --builtin deny`."
            ));
        }
        let is_denied = rule_covering(&self.policy.permissions.deny, BUILT_IN_SEARCH).is_some();
        if self.choices.builtin != Builtin::Deny && is_denied {
            warnings.push(format!(
                "your own rule denies {BUILT_IN_SEARCH}, so only {SEARCH_TOOL} will search."
            ));
        }
        warnings
    }

    fn allows_fetch(&self) -> bool {
        rule_covering(&self.policy.permissions.allow, FETCH_TOOL).is_some()
    }
}

fn engines_of(config: &Config) -> Vec<Engine> {
    Engine::chosen(config, &Arc::new(Http::new(&config.proxy, None)))
}

/// Who gets the queries, and what that risks.
fn notices_of(config: &Config) -> Vec<&'static str> {
    let engines = engines_of(config);
    let mut notices = Vec::from_iter(engines.iter().map(|engine| engine.profile().notice));
    if config.agy.mode == AgyMode::Baseline {
        notices.push(engines::BASELINE_RISK);
    }
    notices
}

fn no_engine_warning(engines: &[Engine], config: &Config) -> Option<String> {
    let mut lines = vec!["no chosen engine can search yet.".to_owned()];
    for engine in engines {
        lines.push(engine.check_settings().err()?.describe(Audience::Person));
    }
    lines.extend(engines::alternatives(config, Audience::Person));
    Some(lines.join("\n"))
}
