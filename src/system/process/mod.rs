//! The one place that starts children.
//!
//! A `Process` gives the lines of a child's two pipes. `stop` ends the child with everything that it
//! started. `output` runs a short command to its end.

#[cfg(target_os = "linux")]
pub mod parent_death;

use std::{
    io,
    path::PathBuf,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use nix::{
    sys::signal::{SIGKILL, SIGTERM, kill},
    unistd::{Pid, getsid},
};
use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessSession};
use tokio::{
    io::AsyncWriteExt,
    process::{ChildStderr, ChildStdin, ChildStdout, Command},
    sync::oneshot,
    time::{Instant, sleep, sleep_until},
};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{deadline, lines::LineReader, shutdown};

/// A longer line arrives in pieces, so that a flood costs no memory.
const MAX_LINE_BYTES: usize = 2 << 20;
/// The time to act on SIGTERM. A killed agy leaves a crash log and stale locks.
const GRACE: Duration = Duration::from_secs(1);
/// Claude Code kills us about 500 ms after its first signal.
const HURRIED_GRACE: Duration = Duration::from_millis(250);
/// How long to read on after the exit, since a helper of the child can hold its pipes open.
const DRAIN: Duration = Duration::from_millis(200);

pub enum Line {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
}

#[derive(Clone, Copy)]
struct Exit {
    status: ExitStatus,
    time: Instant,
}

/// Its owner must call `stop`, and so belongs in a task of its own.
pub struct Process {
    child: Box<dyn ChildWrapper>,
    session: Option<Pid>,
    stdout: LineReader<ChildStdout>,
    stderr: LineReader<ChildStderr>,
    exit: Option<Exit>,
    _delay_exit: TaskTrackerToken,
}

impl Process {
    pub fn spawn(command: Command) -> io::Result<(Self, Input)> {
        if shutdown::token().is_cancelled() {
            return Err(io::Error::other("agy-search is shutting down"));
        }
        let mut command = CommandWrap::from(command);
        // The child dies with this thread, so never spawn from a blocking task.
        #[cfg(target_os = "linux")]
        parent_death::kill_with_parent(&mut command)?;
        command
            .command_mut()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command.wrap(ProcessSession);
        let mut child = command.spawn()?;

        let no_pipe = || io::Error::other("the child lacks a pipe");
        let stdin = child.stdin().take().ok_or_else(no_pipe)?;
        let stdout = child.stdout().take().ok_or_else(no_pipe)?;
        let stderr = child.stderr().take().ok_or_else(no_pipe)?;
        let process = Self {
            session: child.id().map(|id| Pid::from_raw(id as i32)),
            child,
            stdout: LineReader::new(stdout, MAX_LINE_BYTES),
            stderr: LineReader::new(stderr, MAX_LINE_BYTES),
            exit: None,
            _delay_exit: shutdown::delay_exit(),
        };
        Ok((process, Input(stdin)))
    }

    pub fn status(&self) -> Option<ExitStatus> {
        self.exit.map(|exit| exit.status)
    }

    /// The next line from either pipe, or `None` once the child has exited. Safe to cancel.
    pub async fn next_line(&mut self) -> Option<Line> {
        self.read(DRAIN).await
    }

    /// Asks the child and its helpers to stop, and kills those that take too long. `on_line` gets
    /// what they still print.
    pub async fn stop(mut self, mut on_line: impl FnMut(Line)) {
        _ = self.child.signal(SIGTERM as i32);
        // A wrapper script exits at once, but the program behind it holds the pipes until it is done.
        let stopped = async {
            while let Some(line) = self.read(GRACE).await {
                on_line(line);
            }
        };
        let hurried = async {
            shutdown::hurried().await;
            sleep(HURRIED_GRACE).await;
        };
        tokio::select! {
            () = stopped => {}
            () = sleep(GRACE) => {}
            () = hurried => {}
        }
        _ = self.child.start_kill();
        if let Some(session) = self.session {
            kill_session(session);
        }
        _ = self.child.inner_mut().wait().await;
    }

    /// Gives `None` once the child has exited and its pipes have closed, or `drain` after its exit.
    async fn read(&mut self, drain: Duration) -> Option<Line> {
        while self.stdout.is_open() || self.stderr.is_open() || self.exit.is_none() {
            let drained = self.exit.map_or_else(Instant::now, |exit| exit.time) + drain;
            let line = tokio::select! {
                biased;
                line = self.stdout.next(), if self.stdout.is_open() => line.map(Line::Stdout),
                line = self.stderr.next(), if self.stderr.is_open() => line.map(Line::Stderr),
                // The inner child is the leader alone. The wrapper would wait for the whole group.
                status = self.child.inner_mut().wait(), if self.exit.is_none() => {
                    self.exit = Some(Exit { status: status.ok()?, time: Instant::now() });
                    None
                }
                () = sleep_until(drained), if self.exit.is_some() => break,
            };
            if line.is_some() {
                return line;
            }
        }
        None
    }
}

/// A child's stdin. Dropping it closes the pipe.
pub struct Input(ChildStdin);

impl Input {
    /// Writes in the background, then closes. A child that does not read shows that by its output.
    pub fn send(mut self, bytes: Vec<u8>) {
        tokio::spawn(async move { self.0.write_all(&bytes).await });
    }
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    /// For both pipes together.
    pub bytes: usize,
}

impl Limits {
    /// For a command that prints a few lines.
    pub fn brief(time: Duration) -> Self {
        Self {
            time,
            bytes: 256 << 10,
        }
    }
}

#[derive(Default)]
pub struct Output {
    pub succeeded: bool,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// The executable file of this name in the first of `folders` that has one.
pub fn find_program(name: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    folders
        .iter()
        .find_map(|folder| which::which(folder.join(name)).ok())
}

/// Runs a command to its end. Dropping the future stops it.
pub async fn output(command: Command, input: Vec<u8>, limits: Limits) -> io::Result<Output> {
    let (mut process, stdin) = Process::spawn(command)?;
    stdin.send(input);
    let (sender, receiver) = oneshot::channel();
    let stop = shutdown::token();
    let _stop_on_drop = stop.clone().drop_guard();
    tokio::spawn(async move {
        if let Some(output) = stop
            .run_until_cancelled(collect(&mut process, limits))
            .await
        {
            _ = sender.send(output);
        }
        process.stop(drop).await;
    });
    receiver
        .await
        .map_err(|_| io::Error::other("agy-search is shutting down"))?
}

async fn collect(process: &mut Process, limits: Limits) -> io::Result<Output> {
    let read_all = async {
        let mut output = Output::default();
        while let Some(line) = process.next_line().await {
            match line {
                Line::Stdout(bytes) => output.stdout.extend(bytes),
                Line::Stderr(bytes) => output.stderr.extend(bytes),
            }
            if output.stdout.len() + output.stderr.len() > limits.bytes {
                return Err(io::Error::new(
                    io::ErrorKind::FileTooLarge,
                    "too much output",
                ));
            }
        }
        output.succeeded = process.status().is_some_and(|status| status.success());
        Ok(output)
    };
    let output = deadline::run_until(Instant::now() + limits.time, read_all).await;
    output.unwrap_or_else(|| {
        let message = format!("no reply in {:?}", limits.time);
        Err(io::Error::new(io::ErrorKind::TimedOut, message))
    })
}

/// Reaches helpers in groups of their own. Only Linux has the /proc to list them by.
fn kill_session(session: Pid) {
    let Ok(entries) = std::fs::read_dir("/proc") else {
        return;
    };
    for entry in entries.flatten() {
        let Ok(id) = entry.file_name().to_string_lossy().parse() else {
            continue;
        };
        let pid = Pid::from_raw(id);
        if getsid(Some(pid)) == Ok(session) {
            _ = kill(pid, SIGKILL);
        }
    }
}
