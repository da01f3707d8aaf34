//! What `setup` tells the user after its changes: who gets the queries, and what may not work.

use std::sync::Arc;

use serde_json::Value;

use super::{Arguments, Builtin};
use crate::claude::record::Record;
use crate::claude::server_entry::{OwnPath, ServerEntry};
use crate::claude::settings::{ALLOW, DENY, Setting};
use crate::claude::{BUILT_IN_SEARCH, FETCH_TOOL, SEARCH_TOOL};
use crate::config::{Config, ExplicitOption, FetchPolicy, without_login};
use crate::engines::{self, Engine};
use crate::error::Reader;
use crate::system::http::Http;
use crate::text::shell_line;

pub struct Advice<'a> {
    pub arguments: &'a Arguments,
    pub own_path: &'a OwnPath,
    /// That of this run, whose options go to the server.
    pub config: &'a Config,
    pub earlier_entry: Option<&'a ServerEntry>,
    pub earlier_record: &'a Record,
    /// As they are after this run.
    pub settings: Value,
    /// What the server will run with, or why it will not start.
    pub server_config: anyhow::Result<Config>,
}

impl Advice<'_> {
    pub fn paragraphs(&self) -> Vec<String> {
        let mut paragraphs = Vec::new();
        let mut warnings = self.warnings();
        match &self.server_config {
            Ok(config) => {
                let engines = Engine::chosen(config, &Arc::new(Http::new(&config.proxy, None)));
                paragraphs.extend(self.permissions(config));
                paragraphs.extend(engines.iter().map(|engine| engine.profile().notice.into()));
                warnings.extend(no_engine_warning(&engines, config));
            }
            Err(error) => warnings.push(format!("the server will not start: {error}")),
        }
        paragraphs.extend(warnings.iter().map(|warning| format!("Warning: {warning}")));
        paragraphs.push(if self.arguments.dry_run {
            "Next: run this again without --dry-run.".into()
        } else {
            "Next: run `agy-search doctor`, then restart Claude Code.".into()
        });
        paragraphs
    }

    fn permissions(&self, config: &Config) -> Option<String> {
        let allow_fetch = self.arguments.command_line(self.config, true);
        let asks_first = format!(
            "web_fetch asks first, since an address can carry data out. To lift that, run:\n  {allow_fetch}"
        );
        let mut lines = Vec::new();
        if self.arguments.builtin() == Builtin::Reroute {
            lines.push("The built-in WebSearch is allowed too, since its results now come from agy-search.");
        }
        if self.has(ALLOW, FETCH_TOOL) {
            lines.push(
                "web_fetch reads pages without asking, although an address can carry data out.",
            );
        } else if config.fetch != FetchPolicy::Off {
            lines.push(&asks_first);
        }
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if !self.own_path.is_on_path {
            let path = &self.own_path.path;
            let again = self
                .arguments
                .command_line(self.config, self.arguments.allow_fetch);
            warnings.push(format!(
                "no link on PATH leads to {path}.\nRun `{again}` again if an upgrade moves it."
            ));
        }
        if self.arguments.builtin() != Builtin::Deny && self.has(DENY, BUILT_IN_SEARCH) {
            warnings.push(format!(
                "your own rule denies {BUILT_IN_SEARCH}, so only {SEARCH_TOOL} will search."
            ));
        }
        let dropped = self.dropped_options();
        if !dropped.is_empty() {
            let dropped = shell_line(&dropped);
            warnings.push(format!(
                "this run drops {dropped}.\nTo keep an option, give it to setup every time."
            ));
        }
        warnings
    }

    /// The words of the options that the last run had, and this one does not mention.
    fn dropped_options(&self) -> Vec<String> {
        let mut earlier = self
            .earlier_entry
            .map(ServerEntry::options)
            .unwrap_or_default();
        earlier.retain(|earlier| {
            self.config
                .explicit_options
                .iter()
                .all(|option| option.name != earlier.name)
        });
        let mut words: Vec<_> = earlier
            .iter()
            .flat_map(ExplicitOption::words)
            .map(|word| without_login(&word))
            .collect();
        let mut flags = self.earlier_record.setup_flags();
        flags.retain(|flag| match *flag {
            "--allow-fetch" => !self.arguments.allow_fetch,
            _ => self.arguments.builtin.is_none(),
        });
        words.extend(flags.into_iter().map(String::from));
        words
    }

    fn has(&self, list: &str, rule: &str) -> bool {
        Setting::new(list, rule).find_in(&self.settings).is_some()
    }
}

fn no_engine_warning(engines: &[Engine], config: &Config) -> Option<String> {
    let mut lines = vec!["no chosen engine can search yet.".to_owned()];
    for engine in engines {
        lines.push(engine.check_settings().err()?.describe(Reader::Person));
    }
    lines.extend(engines::alternatives(config));
    Some(lines.join("\n"))
}
