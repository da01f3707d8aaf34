//! `agy-search setup`: connects Claude Code, or undoes that.
//!
//! It plans the registration and the edit of the settings first, so that a problem with either
//! changes nothing. It then applies them, and prints the `advice` that follows from the result.

mod advice;

use std::path::PathBuf;

use anyhow::{anyhow, bail};

use self::advice::{Advice, LastRun};
use super::print_line;
use crate::claude::edit::Edit;
use crate::claude::record::Record;
use crate::claude::registration::Registration;
use crate::claude::settings::{ALLOW, Builtin, DENY, HOOKS, Hook, Setting};
use crate::claude::{
    BUILT_IN_FETCH, BUILT_IN_SEARCH, Claude, FETCH_TOOL, JsonFile, SEARCH_TOOL, SERVER_NAME,
    server_entry,
};
use crate::config::{Config, ExplicitOption, login_in, values};
use crate::text::shell_line;

/// The hook must outlast our own deadline, or the made-up text goes through.
const HOOK_SLACK_SECONDS: u64 = 10;

#[derive(clap::Args)]
#[command(after_help = "Options of an earlier run are kept. A blank value takes one back.")]
pub struct Arguments {
    /// Make the built-in WebSearch return our results, remove it, or leave it [default: reroute]
    #[arg(long, value_name = "reroute|deny|keep", value_parser = builtin)]
    builtin: Option<Builtin>,
    /// Also let the model read pages with web_fetch without asking you
    #[arg(long, value_name = "true|false", value_parser = allow_fetch)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    allow_fetch: Option<bool>,
    /// Show the changes without making them
    #[arg(long)]
    dry_run: bool,
    /// Remove what setup added
    #[arg(long, conflicts_with_all = ["builtin", "allow_fetch"])]
    undo: bool,
    /// The options that were given a blank value, to take them back.
    #[arg(skip)]
    pub blank_options: Vec<String>,
}

fn builtin(text: &str) -> Result<Builtin, String> {
    match text.trim() {
        "" => Ok(Builtin::Reroute),
        text => values::choice(text),
    }
}

fn allow_fetch(text: &str) -> Result<bool, String> {
    match text.trim() {
        "" => Ok(false),
        text => Ok(values::boolean(text)?),
    }
}

/// What `setup` does in the settings: as given now, or else as in its last run.
#[derive(Clone, Copy)]
struct Choices {
    builtin: Builtin,
    allow_fetch: bool,
}

pub async fn run(arguments: Arguments, config: &Config) -> anyhow::Result<()> {
    let claude = Claude::new(config)?;
    let _turn = claude.take_turn().await?;
    if arguments.undo {
        undo(&arguments, &claude).await
    } else {
        set_up(&arguments, &claude, config).await
    }
}

async fn set_up(arguments: &Arguments, claude: &Claude, config: &Config) -> anyhow::Result<()> {
    refuse_passwords(&config.explicit_options)?;
    let own_path = server_entry::own_path()?;
    let earlier = Registration::unchanged(claude).ok();
    let earlier = earlier.as_ref().and_then(Registration::earlier);
    let earlier = earlier
        .filter(|entry| entry.is_ours())
        .cloned()
        .unwrap_or_default();
    let mut command_line = vec![own_path.path.clone()];
    command_line.extend(earlier.arguments_with(&config.explicit_options, &arguments.blank_options));
    let registration = Registration::plan(claude, &command_line).map_err(nothing_changed);

    // The variables of the entry and of the settings apply too, and can name another engine.
    let entry = earlier.clone().with_command_line(&command_line);
    let server_config = claude.server_config(&entry);
    let timeout = server_config
        .as_ref()
        .map_or(config.timeout, |config| config.timeout);
    let hook = Hook {
        kind: "command".into(),
        // The hook's command has no options. It reads them from the server's entry, so a later edit
        // of the entry applies to both.
        command: shell_line(&[own_path.path.clone(), "hook".into()]),
        timeout: Some(timeout.as_secs() + HOOK_SLACK_SECONDS),
        status_message: "Searching with agy-search".into(),
    };
    let earlier_choices = Choices::of_last_run(claude);
    let choices = Choices {
        builtin: arguments.builtin.unwrap_or(earlier_choices.builtin),
        allow_fetch: arguments.allow_fetch.unwrap_or(earlier_choices.allow_fetch),
    };
    let last_run = LastRun::of(claude, &earlier, earlier_choices);
    let wanted = choices.wanted_settings(hook);
    let edit = Edit::plan(claude, &wanted).map_err(|error| {
        let settings = Edit::example(&wanted);
        let mut advice = format!("Fix that, or add this by hand:\n\n{settings}\n");
        if earlier.command.is_empty() {
            let line = shell_line(&entry.command_line_without_logins());
            advice += &format!(
                "Then run this again, or run:\n\n  claude mcp add {SERVER_NAME} -s user -- {line}"
            );
        } else {
            advice += "Then run this again.";
        }
        anyhow!("{}\n{advice}", nothing_changed(error))
    })?;
    let registration = registration?;

    let mut backup = None;
    if !arguments.dry_run {
        registration.apply_and_record(claude).await?;
        // Planned again, since running claude can change its settings.
        backup = Edit::plan(claude, &wanted)?.save(claude)?;
        let mut record = Record::load(claude)?;
        record.note_builtin(choices.builtin);
        record.save(claude)?;
    }
    print_changes(arguments, claude, &registration, &edit, backup);
    let advice = Advice {
        choices,
        last_run,
        is_dry_run: arguments.dry_run,
        is_unrecorded: registration.change().is_some() && Record::check_writable(claude).is_err(),
        own_path: &own_path,
        policy: edit.policy().with_project(),
        server_config,
    };
    for paragraph in advice.paragraphs() {
        print_line(format!("\n{paragraph}"));
    }
    Ok(())
}

async fn undo(arguments: &Arguments, claude: &Claude) -> anyhow::Result<()> {
    let edit = Edit::plan(claude, &[]).map_err(|error| {
        anyhow!(
            "{}\nFix that and run this again, or remove the mcp__agy rules and the agy-search hooks by \
             hand\nand run:\n\n  claude mcp remove {SERVER_NAME} -s user",
            nothing_changed(error)
        )
    })?;
    let registration =
        Registration::plan_undo(claude, &Record::load(claude)?).map_err(nothing_changed)?;
    let mut backup = None;
    if !arguments.dry_run {
        registration.apply(claude).await?;
        backup = Edit::plan(claude, &[])?.save(claude)?;
        Record::default().save(claude)?;
    }
    print_changes(arguments, claude, &registration, &edit, backup);
    Ok(())
}

impl Choices {
    /// A file that cannot be read counts as empty here, since planning the edit reports it.
    fn of_last_run(claude: &Claude) -> Self {
        let record = Record::load(claude).unwrap_or_default();
        let file = JsonFile::read(&claude.settings_path).ok();
        let settings = file
            .as_ref()
            .and_then(|file| file.parse().ok())
            .unwrap_or_default();
        let has_rule = |list, tool| Setting::new(list, tool).find_in(&settings).is_some();
        // A rule that the user has removed by hand does not come back.
        let allow_fetch = has_rule(ALLOW, FETCH_TOOL) && record.has_rule(ALLOW, FETCH_TOOL);
        let is_read_only = file.is_some_and(|file| file.check_writable().is_err());
        let builtin = if is_read_only && has_rule(DENY, BUILT_IN_SEARCH) {
            Builtin::Deny
        } else {
            record.last_builtin()
        };
        Self {
            builtin,
            allow_fetch,
        }
    }

    fn wanted_settings(&self, hook: Hook) -> Vec<Setting> {
        let mut wanted = vec![Setting::new(ALLOW, SEARCH_TOOL)];
        if self.allow_fetch {
            wanted.push(Setting::new(ALLOW, FETCH_TOOL));
        }
        match self.builtin {
            Builtin::Reroute => {
                wanted.push(Setting::new(ALLOW, BUILT_IN_SEARCH));
                wanted.extend(HOOKS.map(|list| Setting::new(list, &hook)));
                let pointer = Hook {
                    timeout: Some(HOOK_SLACK_SECONDS),
                    status_message: String::new(),
                    ..hook
                };
                wanted.push(Setting {
                    matcher: Some(BUILT_IN_FETCH.into()),
                    ..Setting::new(HOOKS[1], pointer)
                });
            }
            Builtin::Deny => wanted.push(Setting::new(DENY, BUILT_IN_SEARCH)),
            Builtin::Keep => {}
        }
        wanted
    }
}

fn refuse_passwords(options: &[ExplicitOption]) -> anyhow::Result<()> {
    for ExplicitOption { name, value } in options {
        let variable = match name.as_str() {
            "proxy" => "HTTPS_PROXY",
            "searxng-url" => "SEARXNG_URL",
            _ => continue,
        };
        if login_in(value).is_some() {
            bail!(
                "--{name} holds a password, and setup stores no secret. Nothing was changed.\n\
                 Run setup without that option or its variable, and export {variable} where Claude Code starts."
            );
        }
    }
    Ok(())
}

fn nothing_changed(error: anyhow::Error) -> anyhow::Error {
    anyhow!("{error:#}.\nNothing was changed.")
}

fn print_changes(
    arguments: &Arguments,
    claude: &Claude,
    registration: &Registration,
    edit: &Edit,
    backup: Option<PathBuf>,
) {
    let changes: Vec<_> = registration
        .change()
        .into_iter()
        .chain(edit.changes.clone())
        .collect();
    let settings = claude.settings_path.display();
    if changes.is_empty() && arguments.undo {
        print_line("Nothing to undo: setup has added nothing here.");
    } else if changes.is_empty() {
        print_line("Already set up. Nothing was changed.");
    } else if arguments.dry_run {
        print_line(format!("Would make these changes (settings: {settings}):"));
    } else {
        print_line(format!("Made these changes (settings: {settings}):"));
    }
    for change in changes {
        print_line(format!("  {change}"));
    }
    if let Some(backup) = backup {
        print_line(format!("Backup: {}", backup.display()));
    }
}
