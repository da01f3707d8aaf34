//! The agy engine, which runs Google's Antigravity CLI.
//!
//! `install` finds the program and its options, `fallback` decides which of those to use, and
//! `command` confines it. A `Run` is one process, whose output is read as `events` into a `Stream`.
//! `outcome` turns that into an answer, preferring the search's own result from `stored` to the
//! model's reply, or into a failure from `errors`. Afterwards `history` removes the conversation.

mod command;
mod diagnose;
mod errors;
mod events;
mod fallback;
mod history;
mod install;
mod outcome;
mod run;
mod stored;
mod stream;

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use tokio::sync::Mutex;

use self::command::Workspace;
use self::errors::Classifier;
use self::fallback::{Ending, Fallback, Memory, Subject, Trial, Variant};
use self::history::History;
use self::install::{Feature, Features, Install};
use self::run::Run;
use super::{Profile, Request};
use crate::answer::Answer;
use crate::config::{AgyMode, AgySettings, Config, ProxySettings, scrub};
use crate::error::{Failure, Hint, Kind};
use crate::query::Query;
use crate::system::cache::Cache;
use crate::system::call::run_until;
use crate::system::process;
use crate::system::slots::{Slot, Slots};
use crate::system::store::{Key, Store};

pub const PROFILE: Profile = Profile {
    name: "agy",
    gives_excerpts: false,
    default_cache_ttl: Duration::from_mins(10),
    resolves_links_by_default: true,
    time_weight: 6,
    notice: "\
Google does not support using agy from another coding agent on a personal
Google sign-in, and its terms let it suspend the account. It supports an API
key (--engine gemini, or agy set up with a key) and a Google Cloud sign-in.",
};

/// What the user is told of `--agy-mode baseline`.
pub const BASELINE_RISK: &str = "\
--agy-mode baseline runs agy as a whole coding agent, with your own agy
settings. Text from the web could steer it into running commands or changing
files. To confine it again, run `agy-search setup --agy-mode confined`.";

/// The time limit of `--help`, which takes well under a second, except at a new binary's first
/// start.
const HELP_LIMIT: Duration = Duration::from_secs(10);
/// How long a model that agy has refused is left out.
const REFUSED_MODEL_LIFETIME: Duration = Duration::from_hours(24);
/// The most spares across all of the user's servers. Each is reported to take about 250 MB.
const MAX_SPARES: usize = 2;

/// An agy that was started ahead, so that the next search skips its start-up.
struct Spare {
    run: Run,
    build: Key,
    features: Features,
    _slot: Slot,
}

pub struct Agy {
    settings: AgySettings,
    program_dirs: Vec<PathBuf>,
    proxies: ProxySettings,
    workspace: Workspace,
    history: History,
    /// What we have learnt about each binary. It is locked while a new one is probed.
    installs: Mutex<Vec<Install>>,
    memory: Memory,
    /// An entry says that a build of agy has refused the user's `--model`.
    refused_models: Store<()>,
    spare: Cache<(), Spare>,
    spare_slots: Slots,
}

/// What one of agy's short commands printed.
struct CommandOutput {
    status: ExitStatus,
    stdout: String,
    stderr: String,
}

impl CommandOutput {
    /// Whether it could not be executed, or died of a signal. A shell turns a signal into a higher
    /// exit code, and Go's runtime into a report such as "SIGILL: illegal instruction".
    fn has_died(&self) -> bool {
        let code = self.status.code();
        let has_fatal_status = code.is_none_or(|code| code >= process::CANNOT_EXECUTE.into());
        has_fatal_status || self.stderr.starts_with("SIG")
    }
}

impl Agy {
    pub fn new(config: &Config) -> Self {
        let state_dir = config.state_dir.as_deref();
        Self {
            settings: config.agy.clone(),
            program_dirs: config.program_dirs.clone(),
            proxies: config.proxy.clone(),
            workspace: Workspace::new(config.state_dir.clone()),
            history: History::new(config.home.as_deref(), state_dir),
            installs: Mutex::default(),
            memory: Memory::new(state_dir),
            refused_models: Store::new(state_dir, "models"),
            spare: Cache::new(1),
            spare_slots: Slots::new(state_dir, "agy-spare", MAX_SPARES),
        }
    }

    pub fn identity(&self) -> Key {
        Key::of((
            &self.settings.path,
            self.settings.mode,
            &self.settings.model,
        ))
    }

    pub fn locate(&self) -> Result<Vec<PathBuf>, Failure> {
        install::locate(&self.settings, &self.program_dirs)
    }

    pub async fn search(&self, request: &Request<'_>) -> Result<Answer, Failure> {
        let Some(install) = run_until(request.deadline, self.install()).await else {
            return Err(Failure::new(
                Kind::Timeout,
                "agy timed out while starting.",
                Hint::Retry,
            ));
        };
        let install = install?;
        let test_request = Request {
            query: &Query::for_test(),
            slot: request.slot.clone(),
            ..*request
        };
        let run = |subject, variant| match subject {
            Subject::UserQuery => self.run(&install, variant, request),
            Subject::TestQuery => self.run(&install, variant, &test_request),
        };
        let outcome = self.fallback(&install).search(run).await;
        // A spare would most likely fail in the same way.
        let mut answer = outcome.inspect_err(|_| drop(self.spare.take(&())))?;
        answer.notes.extend(request.query.unenforced_recency_note());
        self.keep_spare(&install);
        Ok(answer)
    }

    async fn run(&self, install: &Install, variant: Variant, request: &Request<'_>) -> Trial {
        let trial = self.start_and_follow(install, variant, request).await;
        trial.unwrap_or_else(|cannot_start| Trial {
            variant,
            ending: Ending::Explained,
            outcome: Err(cannot_start),
            has_readable_steps: false,
            unread_line: None,
        })
    }

    /// Runs one command. It starts agy again if only a stale spare or the user's model was at fault.
    async fn start_and_follow(
        &self,
        install: &Install,
        variant: Variant,
        request: &Request<'_>,
    ) -> Result<Trial, Failure> {
        let prompt = request.prompt();
        let query = &request.query.text;
        let classifier = Classifier::new(&install.path, query);
        loop {
            let fallback = self.fallback(install);
            let features = fallback.features(variant);
            let spare = self.take_spare(install, &features);
            let is_spare = spare.is_some();
            let mut run = match spare {
                Some(spare) => spare.run,
                None => self.start(install, &features, &prompt)?,
            };
            run.send(command::input(&features, &prompt), request.slot.clone());
            let mut outcome = outcome::wait(&run, &self.history, &classifier, request).await;

            let stream = run.stream();
            match &mut outcome {
                Ok(answer) => answer.notes.extend(fallback::confinement_note(&features)),
                Err(_) if install::refuses_model(&stream.errors, query, &features) => {
                    tracing::warn!("agy refused --model; going on without");
                    self.refused_models
                        .insert(fallback.key, (), REFUSED_MODEL_LIFETIME);
                    continue;
                }
                Err(failure) => {
                    tracing::debug!(failure.cause);
                    // While the spare waited, its sign-in or its connection may have lapsed.
                    if is_spare && !stream.has_stepped && failure.kind != Kind::Timeout {
                        continue;
                    }
                }
            }
            return Ok(Trial {
                variant,
                ending: outcome::ending(&stream, &outcome, &features),
                outcome,
                has_readable_steps: stream.has_stepped && !stream.has_nameless_tool,
                unread_line: stream.unread_line.clone(),
            });
        }
    }

    fn fallback(&self, install: &Install) -> Fallback<'_> {
        let AgySettings { mode, model, .. } = &self.settings;
        let key = Key::of((install.build, mode, model));
        let offered = match mode {
            AgyMode::Confined => install.offered.clone().unwrap_or_else(Feature::all),
            AgyMode::Baseline => Features::from([Feature::Model]),
        };
        let is_refused = model.is_some() && self.refused_models.get(key).is_some();
        let model = if is_refused { None } else { model.as_deref() };
        Fallback {
            memory: &self.memory,
            key,
            whole: install::usable(offered, model),
        }
    }

    /// Finds agy, past any launcher of the editor.
    async fn install(&self) -> Result<Install, Failure> {
        let paths = self.locate()?;
        for path in &paths {
            let install = self.probe(Install::at(path.clone())?).await?;
            if !install.is_editor {
                return Ok(install);
            }
        }
        let cause = format!(
            "{} is the launcher of the Antigravity editor, and not the CLI.",
            paths[0].display()
        );
        Err(install::missing(&cause))
    }

    /// Reads the help of a binary that is new to us.
    async fn probe(&self, mut install: Install) -> Result<Install, Failure> {
        let mut installs = self.installs.lock().await;
        if let Some(known) = installs.iter().find(|known| known.build == install.build) {
            return Ok(known.clone());
        }
        if let Some(help) = self.read_help(&install.path).await? {
            install.offered = Some(install::offered(&help));
            install.is_editor = install::is_editor_help(&help);
        } else {
            tracing::warn!("agy --help listed no flags, so every option is tried");
        }
        installs.retain(|known| known.path != install.path);
        installs.push(install.clone());
        Ok(install)
    }

    /// agy's help, or `None` if it lists no flags. It fails if agy cannot run on this system.
    async fn read_help(&self, program: &Path) -> Result<Option<String>, Failure> {
        let ask = || self.run_command(program, &["--help"], HELP_LIMIT);
        let mut output = ask().await;
        // One death may be chance, such as a kill for lack of memory.
        if output.as_ref().is_ok_and(CommandOutput::has_died) {
            output = ask().await;
        }
        let output = match output {
            Err(failure) if failure.kind.is_transient() => return Ok(None),
            output => output?,
        };
        let help = format!("{}{}", output.stdout, output.stderr);
        if help.contains("-prompt") || install::is_editor_help(&help) {
            return Ok(Some(help));
        }
        if output.has_died() {
            return Err(install::cannot_run(output.status, &output.stderr));
        }
        Ok(None)
    }

    async fn run_command(
        &self,
        program: &Path,
        arguments: &[&str],
        limit: Duration,
    ) -> Result<CommandOutput, Failure> {
        let mut command = command::base(program, &self.workspace.prepare()?, &self.proxies)?;
        command.args(arguments);
        match process::output(command, limit).await {
            Ok(output) => Ok(CommandOutput {
                status: output.status,
                stdout: scrub(output.stdout),
                stderr: scrub(output.stderr),
            }),
            Err(error) if error.kind() == io::ErrorKind::TimedOut => {
                Err(Failure::new(Kind::Timeout, error.to_string(), Hint::Retry))
            }
            Err(error) => Err(process::spawn_failure(&error)),
        }
    }

    fn start(&self, install: &Install, features: &Features, prompt: &str) -> Result<Run, Failure> {
        let directory = self.workspace.prepare()?;
        let model = self.settings.model.as_deref().unwrap_or_default();
        let mut command = command::base(&install.path, &directory, &self.proxies)?;
        command.args(command::arguments(features, &directory, model, prompt));
        let mut cleaner = None;
        if !self.settings.keep_conversations {
            self.history.remove_abandoned();
            cleaner = self.history.cleaner();
        }
        Run::start(command, cleaner).map_err(|error| process::spawn_failure(&error))
    }

    /// The spare, if it is still waiting and was started as a new process would be now.
    fn take_spare(&self, install: &Install, features: &Features) -> Option<Spare> {
        let spare = self.spare.take(&())?;
        let is_same_command = spare.build == install.build && spare.features == *features;
        let is_usable = is_same_command && !spare.run.stream().is_over();
        is_usable.then_some(spare)
    }

    fn keep_spare(&self, install: &Install) {
        let lifetime = self.settings.keep_warm;
        let fallback = self.fallback(install);
        let features = fallback.features(fallback.remembered());
        if lifetime.is_zero() || !features.contains(&Feature::Stdin) {
            return;
        }
        if let Some(spare) = self
            .take_spare(install, &features)
            .or_else(|| self.start_spare(install, features))
        {
            self.spare.insert((), spare, 1, lifetime);
        }
    }

    fn start_spare(&self, install: &Install, features: Features) -> Option<Spare> {
        let slot = self.spare_slots.try_acquire()?;
        let run = self.start(install, &features, "").ok()?;
        Some(Spare {
            run,
            build: install.build,
            features,
            _slot: slot,
        })
    }
}
