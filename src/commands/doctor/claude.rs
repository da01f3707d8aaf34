//! The checks of Claude Code's configuration. None fails: other clients and the shell can search.

use serde_json::Value;

use super::report::Report;
use crate::{
    claude::{
        Claude, SERVER_NAME, command_line,
        file::JsonFile,
        is_ours,
        settings::{self, ALLOW, DENY, HOOKS, OUR_TOOL, Record},
    },
    config::Config,
    text::shell_line,
};

const SETUP: &str = "Run `agy-search setup`.";

pub fn check(report: &Report, config: &Config) -> anyhow::Result<()> {
    let claude = Claude::new(config.home.as_deref())?;
    let is_gone = |words: &[String]| {
        words
            .first()
            .is_none_or(|program| which::which(program).is_err())
    };
    let name = "registration";
    match claude.registration()?.as_ref().map(command_line) {
        None => report.warn(name, "not registered with Claude Code for this user", SETUP),
        // Its arguments are not shown: they could hold a key.
        Some(line) if !is_ours(&line) => report.warn(
            name,
            format!("another program is registered as \"{SERVER_NAME}\""),
            "Rename it, then run `agy-search setup`.",
        ),
        Some(line) if is_gone(&line) => {
            report.warn(name, format!("{} no longer exists", line[0]), SETUP)
        }
        Some(line) if config.given.is_empty() && line.iter().any(|word| word.starts_with("--")) => {
            report.warn(
                name,
                shell_line(&line),
                "Give doctor the same options, to check what Claude Code runs.",
            )
        }
        Some(line) => report.ok(name, shell_line(&line)),
    };

    let settings = JsonFile::read(&claude.settings)?.value;
    let find = |list| settings.pointer(&settings::find(&settings, list, &Record::default())?);
    let rules = settings
        .pointer(ALLOW)
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    match rules
        .filter_map(Value::as_str)
        .find(|rule| [OUR_TOOL, "mcp__agy", "mcp__agy__*"].contains(rule))
    {
        Some(rule) => report.ok("allow rule", rule),
        None => report.warn(
            "allow rule",
            "missing, so every search asks first and `claude -p` refuses",
            SETUP,
        ),
    };
    let name = "WebSearch";
    match find(HOOKS[0]).map(settings::hook_words) {
        _ if find(DENY).is_some() => report.ok(name, "the built-in search is denied"),
        None => report.warn(
            name,
            "the built-in search returns made-up text on a local model",
            SETUP,
        ),
        Some(_) if settings["disableAllHooks"] == true => report.warn(
            name,
            "our hook is off",
            "Remove disableAllHooks from the settings.",
        ),
        Some(hook) if is_gone(&hook) => {
            report.warn(name, "our hook's program no longer exists", SETUP)
        }
        Some(_) => report.ok(name, "the built-in search is rerouted to agy-search"),
    };
    report.ok("WebFetch", match settings["skipWebFetchPreflight"] == true {
        true => "skipWebFetchPreflight is on, so Anthropic's domain safety check is off",
        false => "needs a route to Anthropic; \"skipWebFetchPreflight\": true lifts that, but gives up its domain safety check",
    });
    Ok(())
}
