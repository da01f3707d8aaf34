//! The checks of Claude Code's configuration. They only warn, since other clients and the shell can
//! still search.

use serde::Deserialize;
use serde_json::Value;

use crate::claude::policy::{Permissions, Policy, rule_covering};
use crate::claude::settings::{HOOKS, Hook, Setting};
use crate::claude::{BUILT_IN_SEARCH, Claude, FETCH_TOOL, JsonFile, ProjectOverride, SEARCH_TOOL};
use crate::config::{Config, FetchPolicy, scrub};
use crate::engines::diagnosis::Check;
use crate::text::{clip, shell_line};

const MAX_PROBLEM_CHARS: usize = 240;
pub const NAME_THE_ENGINE: &str =
    "To check that entry's engine, run `agy-search doctor --engine NAME` with its other options.";
const RUN_SETUP: &str = "Run `agy-search setup`.";

struct Checker<'a> {
    config: &'a Config,
    policy: Policy,
    hook: Option<Hook>,
}

pub async fn check(config: &Config) -> Vec<Check> {
    let mut checks = Vec::new();
    if let Err(error) = check_into(&mut checks, config).await {
        checks.push(Check::warn(
            "Claude Code",
            format!("{error:#}"),
            "Fix that, then run this again.",
        ));
    }
    checks
}

async fn check_into(checks: &mut Vec<Check>, config: &Config) -> anyhow::Result<()> {
    let claude = Claude::new(config)?;
    checks.push(check_registration(&claude));
    let file = JsonFile::read(&claude.settings_path)?;
    let checker = Checker {
        config,
        policy: file.parse::<Policy>()?.with_project(),
        hook: our_hook(&file.parse()?),
    };
    checks.extend(claude.project_override().ok().flatten().map(check_override));
    if checker.policy.denies_server() {
        checks.push(Check::warn(
            "server",
            "it is denied by deniedMcpServers, so the model has none of its tools",
            "Remove it from that list in the settings.",
        ));
    }
    checks.extend(check_validity(&claude).await);
    checks.push(checker.search_rule());
    checks.push(checker.fetch_rule());
    checks.push(checker.built_in_search());
    Ok(())
}

fn check_registration(claude: &Claude) -> Check {
    const STOPS_SEARCHES: &str = "Until then, the hook and `search` need --engine.";
    let name = "registration";
    let entry = match claude.our_server() {
        Ok(Some(entry)) => entry,
        Ok(None) => {
            return Check::warn(
                name,
                "not registered with Claude Code for this user",
                RUN_SETUP,
            );
        }
        Err(error) => {
            let advice = format!(
                "Correct, rename or remove that entry, then run `agy-search setup` with the options \
                 that you want. {STOPS_SEARCHES}"
            );
            return Check::warn(name, format!("{error:#}"), advice);
        }
    };
    if which::which(&entry.command).is_err() {
        return Check::warn(
            name,
            format!("{} no longer exists", entry.command),
            RUN_SETUP,
        );
    }
    if let Err(error) = claude.server_config(&entry) {
        let advice =
            format!("Correct that in its entry, or in the settings' env. {STOPS_SEARCHES}");
        return Check::warn(name, format!("the server cannot start: {error}"), advice);
    }
    Check::ok(name, shell_line(&entry.command_line_without_logins()))
}

fn check_override(project: ProjectOverride) -> Check {
    match project {
        ProjectOverride::SwitchedOff => Check::warn(
            "server",
            "it is switched off for this project, so the model has none of its tools",
            "Enable it with /mcp in Claude Code.",
        ),
        ProjectOverride::OwnEntry => Check::warn(
            "server",
            "this project has an entry of its own, whose options are not read here",
            NAME_THE_ENGINE,
        ),
    }
}

/// Whether the options of this process are the user's choice, and not just the defaults beside an
/// entry that cannot be read.
pub fn is_choice_known(config: &Config) -> bool {
    let Ok(claude) = Claude::new(config) else {
        return true;
    };
    let entry = claude.our_server().map(Option::unwrap_or_default);
    config.was_given("engine") || entry.and_then(|entry| claude.server_config(&entry)).is_ok()
}

/// Claude Code skips a whole settings file over one invalid entry, and only Claude Code knows the
/// schema.
async fn check_validity(claude: &Claude) -> Option<Check> {
    let report = scrub(claude.run(&["doctor"]).await.ok()?.stdout);
    let (_, problems) = report.split_once("Invalid settings")?;
    let first_problem = problems
        .trim_start()
        .lines()
        .next()
        .unwrap_or_default()
        .trim_start_matches("- ");
    let detail = format!(
        "Claude Code skips a settings file: {}",
        clip(first_problem, MAX_PROBLEM_CHARS)
    );
    Some(Check::warn(
        "settings",
        detail,
        "Fix that entry; `claude doctor` says more.",
    ))
}

fn our_hook(settings: &Value) -> Option<Hook> {
    let place = Setting::new(HOOKS[0], Hook::default()).find_in(settings)?;
    Hook::deserialize(settings.pointer(&place)?).ok()
}

impl Checker<'_> {
    /// Says which rule decides a call of `tool`, or else gives `if_none`.
    fn check_rule(&self, tool: &str, if_none: Check) -> Check {
        let Permissions { allow, deny } = &self.policy.permissions;
        if let Some(rule) = rule_covering(deny, tool) {
            let advice = "It beats any allow rule, so remove it from the settings to use the tool.";
            return Check::warn(if_none.name, format!("denied by the rule {rule}"), advice);
        }
        match rule_covering(allow, tool) {
            Some(rule) => Check::ok(if_none.name, format!("allowed by the rule {rule}")),
            None => if_none,
        }
    }

    fn search_rule(&self) -> Check {
        let detail = "no allow rule, so every search asks first and `claude -p` refuses";
        self.check_rule(SEARCH_TOOL, Check::warn("web_search", detail, RUN_SETUP))
    }

    fn fetch_rule(&self) -> Check {
        if self.config.fetch == FetchPolicy::Off {
            return Check::ok("web_fetch", "turned off");
        }
        let detail = "asks before each page; `agy-search setup --allow-fetch` lifts that";
        self.check_rule(FETCH_TOOL, Check::ok("web_fetch", detail))
    }

    fn built_in_search(&self) -> Check {
        let name = BUILT_IN_SEARCH;
        let Permissions { allow, deny } = &self.policy.permissions;
        if rule_covering(deny, name).is_some() {
            return Check::ok(name, "the built-in search is denied");
        }
        let Some(hook) = &self.hook else {
            return Check::warn(
                name,
                "the built-in search returns made-up text on a local model",
                "Run `agy-search setup --builtin reroute`.",
            );
        };
        if self.policy.disable_all_hooks {
            return Check::warn(
                name,
                "our hook is off",
                "Remove disableAllHooks from the settings.",
            );
        }
        let problem = if hook
            .words()
            .first()
            .is_none_or(|program| which::which(program).is_err())
        {
            "our hook's program no longer exists"
        } else if hook
            .timeout
            .is_some_and(|seconds| seconds < self.config.timeout.as_secs())
        {
            "our hook's timeout is shorter than a search's, so made-up text can get through"
        } else if rule_covering(allow, name).is_none() {
            "it is rerouted, but has no allow rule, so it asks first and `claude -p` refuses"
        } else {
            return Check::ok(name, "the built-in search is rerouted to agy-search");
        };
        Check::warn(name, problem, RUN_SETUP)
    }
}
