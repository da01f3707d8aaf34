//! The checks of Claude Code's configuration. None fails: other clients and the shell can search.

use serde_json::Value;

use crate::diagnosis::Check;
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

pub fn check(config: &Config) -> anyhow::Result<Vec<Check>> {
    let mut checks = Vec::new();
    let claude = Claude::new(config.home.as_deref())?;
    let is_gone = |words: &[String]| {
        words
            .first()
            .is_none_or(|program| which::which(program).is_err())
    };
    let name = "registration";
    checks.push(match claude.registration()?.as_ref().map(command_line) {
        None => Check::warn(name, "not registered with Claude Code for this user", SETUP),
        // Its arguments are not shown: they could hold a key.
        Some(line) if !is_ours(&line) => Check::warn(
            name,
            format!("another program is registered as \"{SERVER_NAME}\""),
            "Rename it, then run `agy-search setup`.",
        ),
        Some(line) if is_gone(&line) => {
            Check::warn(name, format!("{} no longer exists", line[0]), SETUP)
        }
        Some(line)
            if config.explicit_options.is_empty()
                && line.iter().any(|word| word.starts_with("--")) =>
        {
            Check::warn(
                name,
                shell_line(&line),
                "Give doctor the same options, to check what Claude Code runs.",
            )
        }
        Some(line) => Check::ok(name, shell_line(&line)),
    });

    let settings = JsonFile::read(&claude.settings)?.value;
    let find = |list| settings.pointer(&settings::find(&settings, list, &Record::default())?);
    let rules = settings
        .pointer(ALLOW)
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    checks.push(
        match rules
            .filter_map(Value::as_str)
            .find(|rule| [OUR_TOOL, "mcp__agy", "mcp__agy__*"].contains(rule))
        {
            Some(rule) => Check::ok("allow rule", rule),
            None => Check::warn(
                "allow rule",
                "missing, so every search asks first and `claude -p` refuses",
                SETUP,
            ),
        },
    );
    let name = "WebSearch";
    checks.push(match find(HOOKS[0]).map(settings::hook_words) {
        _ if find(DENY).is_some() => Check::ok(name, "the built-in search is denied"),
        None => Check::warn(
            name,
            "the built-in search returns made-up text on a local model",
            SETUP,
        ),
        Some(_) if settings["disableAllHooks"] == true => Check::warn(
            name,
            "our hook is off",
            "Remove disableAllHooks from the settings.",
        ),
        Some(hook) if is_gone(&hook) => {
            Check::warn(name, "our hook's program no longer exists", SETUP)
        }
        Some(_) => Check::ok(name, "the built-in search is rerouted to agy-search"),
    });
    Ok(checks)
}
