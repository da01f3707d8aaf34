//! `agy-search setup`: checks everything first, then registers the server and edits the settings.

use anyhow::anyhow;
use serde_json::json;

use super::print_line as say;
use crate::{
    claude::{
        Claude, SERVER_NAME,
        edit::{Edit, Wanted},
        launcher,
        registration::Registration,
        settings::{self, ALLOW, BUILT_IN_TOOL, DENY, HOOKS, OUR_TOOL},
    },
    config::{Config, ExplicitOption},
    engines::Engine,
    system::http::Http,
    text::shell_line,
};

/// The hook must outlast our own deadline, or the made-up text goes through.
const HOOK_SLACK_SECONDS: u64 = 10;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Builtin {
    Reroute,
    Deny,
    Keep,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Make the built-in WebSearch return our results, remove it, or leave it
    #[arg(long, value_name = "CHOICE", default_value = "reroute")]
    builtin: Builtin,
    /// Show the changes without making them
    #[arg(long)]
    dry_run: bool,
    /// Remove what setup added
    #[arg(long, conflicts_with = "builtin")]
    undo: bool,
}

pub async fn run(arguments: Arguments, config: &Config) -> anyhow::Result<()> {
    let Arguments {
        builtin,
        dry_run,
        undo,
    } = arguments;
    let claude = Claude::new(config.home.as_deref())?;
    let (program, is_lasting) = launcher::path()?;
    let server = with_options(&[&program], config);
    let wanted = if undo {
        Wanted::new()
    } else {
        wanted(builtin, &program, config)
    };

    let edit = Edit::plan(&claude, &wanted).map_err(|error| by_hand(error, &wanted, &server))?;
    let registration = match (undo, edit.record.registered) {
        (false, _) => Registration::plan(&claude, &server),
        (true, true) => Registration::plan_undo(&claude, &server),
        (true, false) => Ok(Registration::default()),
    };
    let registration = registration.map_err(|error| anyhow!("{error:#}.\nNothing was changed."))?;
    let mut backup = None;
    if !dry_run {
        registration.apply(&claude).await?;
        // Planned again, since running claude can change its settings.
        let mut edit = Edit::plan(&claude, &wanted)?;
        edit.record.registered |= registration.adds.is_some();
        backup = edit.save(undo)?;
    }

    let changes: Vec<_> = registration.change.iter().chain(&edit.changes).collect();
    say(match (changes.is_empty(), dry_run) {
        (true, _) if undo => "Nothing to undo: setup has added nothing here.".into(),
        (true, _) => "Already set up. Nothing was changed.".into(),
        (false, true) => {
            format!(
                "Would make these changes (settings: {}):",
                claude.settings.display()
            )
        }
        (false, false) => format!(
            "Made these changes (settings: {}):",
            claude.settings.display()
        ),
    });
    changes.iter().for_each(|change| say(format!("  {change}")));
    backup
        .iter()
        .for_each(|backup| say(format!("Backup: {}", backup.display())));
    if undo {
        return Ok(());
    }
    if !is_lasting {
        say(format!(
            "\nWarning: no link on PATH leads to {program}.\nRun setup again if an upgrade moves it."
        ));
    }
    if builtin != Builtin::Deny && settings::find(&edit.file.value, DENY, &edit.record).is_some() {
        say(format!(
            "\nWarning: your own rule denies {BUILT_IN_TOOL}, so only {OUR_TOOL} will search."
        ));
    }
    for name in &registration.left_out {
        say(format!(
            "\nWarning: setup writes no secrets, so the new entry lacks {name}.\nExport it where Claude Code starts."
        ));
    }
    for engine in Engine::chosen(config, &Http::new(&config.proxy, None).into()) {
        say(format!(
            "
{}",
            engine.profile().notice
        ));
    }
    let doctor = shell_line(&with_options(&["agy-search", "doctor"], config));
    say(match dry_run {
        true => "\nNext: run this again without --dry-run.".into(),
        false => format!("\nNext: run `{doctor}`, then restart Claude Code."),
    });
    Ok(())
}

fn with_options(command: &[&str], config: &Config) -> Vec<String> {
    command
        .iter()
        .map(|&word| word.into())
        .chain(
            config
                .explicit_options
                .iter()
                .flat_map(ExplicitOption::words),
        )
        .collect()
}

fn wanted(builtin: Builtin, program: &str, config: &Config) -> Wanted {
    let mut wanted = Wanted::from([(ALLOW, OUR_TOOL.into())]);
    let hook = json!({
        "type": "command",
        "command": shell_line(&with_options(&[program, "hook"], config)),
        "timeout": config.timeout.as_secs() + HOOK_SLACK_SECONDS,
    });
    match builtin {
        Builtin::Reroute => wanted.extend(HOOKS.map(|list| (list, hook.clone()))),
        Builtin::Deny => wanted.extend([(DENY, BUILT_IN_TOOL.into())]),
        Builtin::Keep => {}
    }
    wanted
}

fn by_hand(error: anyhow::Error, wanted: &Wanted, server: &[String]) -> anyhow::Error {
    let (mut addition, mut record) = (json!({}), settings::Record::default());
    for (list, entry) in wanted {
        _ = settings::set(&mut addition, list, Some(entry), &mut record);
    }
    let (edit, command) = match wanted.is_empty() {
        true => (
            format!("remove the {OUR_TOOL} rule and the agy-search hooks by hand"),
            format!("remove {SERVER_NAME} -s user"),
        ),
        false => (
            format!("add this by hand:\n\n{addition:#}\n"),
            format!("add {SERVER_NAME} -s user -- {}", shell_line(server)),
        ),
    };
    anyhow!(
        "{error:#}.\nNothing was changed. Mend that and run this again, or {edit}\nand run:\n\n  claude mcp {command}"
    )
}
