//! The agy engine: which agy to start, with what, and what to do when it rejects that.

mod command;
mod error_log;
pub mod errors;
pub mod features;
mod locate;
mod reply_text;
mod run;
mod spare;
pub mod stored;
pub mod stream;
mod workspace;

use std::{
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tokio::{sync::Mutex, time::timeout_at};

use self::{
    features::{Feature, Features},
    spare::Spare,
    stream::Stream,
    workspace::Workspace,
};
use crate::{
    answer::Answer,
    config::Config,
    engines::request::Attempt,
    error::{Failure, Kind},
    system::process::{Output, Process},
};

/// `--help` takes well under a second, except at a new binary's first start.
const HELP_LIMIT: Duration = Duration::from_secs(10);
const USAGE_ERROR: i32 = 2;

/// One agy binary, and what is known about it.
#[derive(Clone, PartialEq)]
pub struct Install {
    pub path: PathBuf,
    /// Changes when agy updates itself.
    stamp: (u64, u64, i64, i64),
    pub offered: Features,
    pub rejected: Features,
}

pub struct Agy {
    config: Arc<Config>,
    workspace: Workspace,
    install: Mutex<Option<Install>>,
    spare: Spare,
}

impl Agy {
    pub fn new(config: Arc<Config>) -> Self {
        let workspace = Workspace::new(config.state_dir.clone());
        Self {
            config,
            workspace,
            install: Mutex::default(),
            spare: Spare::default(),
        }
    }

    pub async fn search(&self, attempt: &Attempt<'_>) -> Result<Answer, Failure> {
        let outcome = self.run(attempt).await;
        match &outcome {
            Err(failure) if !failure.kind.is_passing() => self.spare.dismiss(),
            Err(_) => {}
            Ok(_) => self.warm_up(),
        }
        outcome
    }

    /// Finds agy, and reads its help if this binary is new to us.
    pub async fn install(&self) -> Result<Install, Failure> {
        let mut known = self.install.lock().await;
        let path = locate::locate(&self.config)?;
        let file = path
            .metadata()
            .map_err(|error| cannot_start(&path, error))?;
        let stamp = (file.ino(), file.size(), file.mtime(), file.mtime_nsec());
        if let Some(install) = known
            .as_ref()
            .filter(|k| k.path == path && k.stamp == stamp)
        {
            return Ok(install.clone());
        }
        let help = self.ask(&path, &["--help"], HELP_LIMIT).await;
        let help = help
            .map(|help| help.stdout + &help.stderr)
            .unwrap_or_default();
        let offered = features::offered(&help);
        let install = Install {
            path,
            stamp,
            offered,
            rejected: Features::new(),
        };
        // One failed probe must not leave every later search without the locks.
        *known = help.contains("-prompt").then(|| install.clone());
        if known.is_none() {
            tracing::warn!("agy --help listed no flags; using the floor command");
        }
        Ok(install)
    }

    pub fn features(&self, install: &Install) -> Features {
        features::usable(
            &install.offered,
            &install.rejected,
            self.config.model.as_deref(),
        )
    }

    /// Runs one of agy's short commands.
    pub async fn ask(
        &self,
        path: &Path,
        arguments: &[&str],
        limit: Duration,
    ) -> io::Result<Output> {
        let mut command = command::base(path, &self.workspace.prepare()?);
        command.args(arguments);
        Process::output(command, limit).await
    }

    /// One attempt. Replacing a stale spare or dropping a rejected option is part of it.
    async fn run(&self, attempt: &Attempt<'_>) -> Result<Answer, Failure> {
        let late = |_| Failure::new(Kind::Timeout, "agy timed out while starting.");
        let mut install = timeout_at(attempt.deadline, self.install())
            .await
            .map_err(late)??;
        let mut spare = self.spare.take(&install);
        loop {
            let (was_spare, used) = (spare.is_some(), self.features(&install));
            let started = spare
                .take()
                .map_or_else(|| self.start(&install, attempt.prompt), Ok);
            let mut process = started.map_err(|error| cannot_start(&install.path, error))?;
            process.hold(attempt.slot.clone());
            process.send(command::input(&used, attempt.prompt));
            let (mut stream, home) = (Stream::default(), self.config.home.as_deref());
            let failure = match run::follow(&mut process, &mut stream, home, attempt).await {
                Err(failure) if failure.kind.is_passing() && failure.kind != Kind::Timeout => {
                    failure
                }
                outcome => return outcome,
            };
            let complaint = stream.complaints.lines().join("\n");
            let is_usage_error = process.status().and_then(|s| s.code()) == Some(USAGE_ERROR);
            let blamed = features::blamed(&complaint, is_usage_error, &used);
            if let Some(feature) = blamed.filter(|_| failure.kind == Kind::Unknown) {
                tracing::warn!(
                    option = feature.flag(),
                    "agy rejected an option; going on without"
                );
                tracing::debug!(failure.cause);
                self.reject(&mut install, feature).await;
            } else if is_usage_error && complaint.contains("flag provided but not defined") {
                return Err(Failure {
                    kind: Kind::AgyOutdated,
                    ..failure
                });
            } else if !was_spare || stream.has_stepped {
                return Err(failure);
            }
        }
    }

    async fn reject(&self, install: &mut Install, feature: Feature) {
        let mut known = self.install.lock().await;
        let known = known.as_mut().filter(|known| known.stamp == install.stamp);
        for install in known.into_iter().chain([install]) {
            install.rejected.insert(feature);
            if feature == Feature::Model {
                // The effort was only rejected together with this model.
                install.rejected.remove(&Feature::Effort);
            }
        }
    }

    fn start(&self, install: &Install, prompt: &str) -> io::Result<Process> {
        let folder = self.workspace.prepare()?;
        let model = self.config.model.as_deref().unwrap_or_default();
        let mut command = command::base(&install.path, &folder);
        command.args(command::arguments(
            &self.features(install),
            &folder,
            model,
            prompt,
        ));
        Process::spawn(command)
    }

    fn warm_up(&self) {
        // The lock is only held for long while another search probes a new binary.
        let Some(install) = self.install.try_lock().ok().and_then(|known| known.clone()) else {
            return;
        };
        let lifetime = self.config.keep_warm;
        if !lifetime.is_zero()
            && self.features(&install).contains(&Feature::Stdin)
            && let Ok(process) = self
                .spare
                .take(&install)
                .map_or_else(|| self.start(&install, ""), Ok)
        {
            self.spare.keep(process, install, lifetime);
        }
    }
}

fn cannot_start(path: &Path, error: io::Error) -> Failure {
    use io::ErrorKind::{NotFound, PermissionDenied};
    let is_lasting = matches!(error.kind(), NotFound | PermissionDenied);
    let kind = if is_lasting {
        Kind::AgyMissing
    } else {
        Kind::Unknown
    };
    Failure::new(kind, format!("could not start {}: {error}", path.display()))
}
