//! The one place that starts children.
//!
//! Each child begins as a *launcher*: a copy of this program that leaves our terminal, ties itself
//! to our life, and then becomes the real program. Doing that between `fork` and `exec` instead can
//! crash on macOS, once the parent has used the network.
//!
//! A `Process` gives the lines of a child's two pipes. `stop` ends the child with everything that
//! it started. `output` runs a short command to its end.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::{CommandExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus, Output, Stdio};
use std::time::Duration;
use std::{env, io};

use nix::sys::signal::{SIGKILL, SIGTERM, Signal, kill, killpg};
use nix::unistd::{Pid, getsid, setsid};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::DropGuard;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::call::run_until;
use super::shutdown;
use crate::error::{Failure, Hint, Kind};

/// A launcher's first argument. Our pid, the program and its arguments follow. On macOS, a server
/// that was upgraded starts the new release as its launcher, so this form must not change.
const LAUNCH: &str = "__launch";
/// The exit code of a launcher, or of a shell, that found a program but could not execute it.
pub const CANNOT_EXECUTE: u8 = 126;
/// A longer line arrives in pieces, so that a flood costs no memory.
const MAX_LINE_BYTES: usize = 2 << 20;
const MAX_BRIEF_OUTPUT_BYTES: usize = 256 << 10;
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

/// A running child. Its owner must call `stop`, and so belongs in a task of its own.
pub struct Process {
    child: Child,
    /// The child's id, which is also that of its session and its process group.
    pid: Pid,
    stdout: LineReader<ChildStdout>,
    stderr: LineReader<ChildStderr>,
    exit: Option<Exit>,
    _delay_exit: TaskTrackerToken,
}

/// The command to start `program` with.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    // On Linux, this path still works after an upgrade has replaced the file.
    let in_proc = Path::new("/proc/self/exe");
    let launcher = match env::current_exe() {
        Ok(path) if !in_proc.exists() => path,
        _ => in_proc.into(),
    };
    let mut command = Command::new(launcher);
    command.args([LAUNCH, &std::process::id().to_string()]);
    command.arg(program);
    command
}

/// If this process is a launcher, detaches it, and gives the command line that it is to run.
pub fn enter_launcher() -> Option<(OsString, Vec<OsString>)> {
    let mut arguments = env::args_os().skip(1);
    if arguments.next()? != LAUNCH {
        return None;
    }
    _ = setsid();
    // The signal comes when the thread that started us ends, so never spawn from a blocking task.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_pdeathsig(SIGKILL);
    let has_parent_died = arguments.next()? != *parent_id().to_string();
    if has_parent_died {
        std::process::exit(1);
    }
    Some((arguments.next()?, arguments.collect()))
}

/// Makes the launcher become `program`. It returns only on failure.
pub fn exec(program: &OsStr, arguments: &[OsString]) -> ExitCode {
    let error = std::process::Command::new(program).args(arguments).exec();
    eprintln!("error: could not start {}: {error}", program.display());
    ExitCode::from(CANNOT_EXECUTE)
}

impl Process {
    /// `command` must come from the function of that name.
    pub fn spawn(mut command: Command) -> io::Result<(Self, Input)> {
        if shutdown::token().is_cancelled() {
            return Err(io::Error::other("agy-search is shutting down"));
        }
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn()?;

        let no_pipe = || io::Error::other("the child lacks a pipe");
        let stdin = child.stdin.take().ok_or_else(no_pipe)?;
        let stdout = child.stdout.take().ok_or_else(no_pipe)?;
        let stderr = child.stderr.take().ok_or_else(no_pipe)?;
        let process = Self {
            pid: Pid::from_raw(child.id().ok_or_else(no_pipe)? as i32),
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
        self.signal(SIGTERM);
        // Wait for the pipes to close, since a wrapper script exits before the program behind it.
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
        self.signal(SIGKILL);
        _ = tokio::task::spawn_blocking(move || kill_session(self.pid)).await;
        _ = self.child.wait().await;
    }

    fn signal(&self, signal: Signal) {
        // A launcher that has only just started has no group of its own yet.
        if killpg(self.pid, signal).is_err() && self.exit.is_none() {
            _ = kill(self.pid, signal);
        }
    }

    /// Gives `None` once the child has exited and its pipes have closed, or `drain` after its exit.
    async fn read(&mut self, drain: Duration) -> Option<Line> {
        while self.stdout.is_open || self.stderr.is_open || self.exit.is_none() {
            let drained = self.exit.map_or_else(Instant::now, |exit| exit.time) + drain;
            let line = tokio::select! {
                biased;
                line = self.stdout.next(), if self.stdout.is_open => line.map(Line::Stdout),
                line = self.stderr.next(), if self.stderr.is_open => line.map(Line::Stderr),
                status = self.child.wait(), if self.exit.is_none() => {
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

/// Reads lines in bounded memory.
pub struct LineReader<R> {
    reader: BufReader<R>,
    max_bytes: usize,
    /// The line so far, kept here so that a cancelled read loses nothing.
    partial: Vec<u8>,
    is_open: bool,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
    pub fn new(reader: R, max_bytes: usize) -> Self {
        Self {
            reader: BufReader::new(reader),
            max_bytes,
            partial: Vec::new(),
            is_open: true,
        }
    }

    /// The next line with its newline, or `None` at the end. A line over the limit comes in pieces.
    pub async fn next(&mut self) -> Option<Vec<u8>> {
        let room = self.max_bytes - self.partial.len();
        let mut limited = (&mut self.reader).take(room as u64);
        // A broken pipe counts as its end.
        _ = limited.read_until(b'\n', &mut self.partial).await;
        self.is_open = !self.partial.is_empty();
        self.is_open.then(|| std::mem::take(&mut self.partial))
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
    /// The most output, from both pipes together.
    pub bytes: usize,
}

/// The executable files of this name, in the order of `directories`.
pub fn find_programs(name: &str, directories: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    directories
        .iter()
        .filter_map(move |directory| which::which(directory.join(name)).ok())
}

/// The failure of a spawn. What failed to start is the launcher, which is this program.
pub fn spawn_failure(error: &io::Error) -> Failure {
    let hint = Hint::retry_or_fix("restart the client, in case agy-search was upgraded");
    Failure::new(
        Kind::Unknown,
        format!("could not start a child: {error}"),
        hint,
    )
}

/// A short command that has started, and waits for its input. Dropping it stops the command.
pub struct Waiting {
    job: oneshot::Sender<(Vec<u8>, Limits)>,
    output: oneshot::Receiver<io::Result<Output>>,
    _stop_on_drop: DropGuard,
}

impl Waiting {
    pub fn start(command: Command) -> io::Result<Self> {
        let (mut process, stdin) = Process::spawn(command)?;
        let (job, job_receiver) = oneshot::channel();
        let (output_sender, output) = oneshot::channel();
        let stop = shutdown::token();
        let _stop_on_drop = stop.clone().drop_guard();
        tokio::spawn(async move {
            let run = async {
                if let Ok((input, limits)) = job_receiver.await {
                    stdin.send(input);
                    _ = output_sender.send(collect(&mut process, limits).await);
                }
            };
            stop.run_until_cancelled(run).await;
            process.stop(drop).await;
        });
        Ok(Self {
            job,
            output,
            _stop_on_drop,
        })
    }

    pub async fn output(self, input: Vec<u8>, limits: Limits) -> io::Result<Output> {
        _ = self.job.send((input, limits));
        let output = self.output.await;
        output.map_err(|_| io::Error::other("agy-search is shutting down"))?
    }
}

/// Runs a command that takes no input and prints a few lines.
pub async fn output(command: Command, time: Duration) -> io::Result<Output> {
    let bytes = MAX_BRIEF_OUTPUT_BYTES;
    Waiting::start(command)?
        .output(Vec::new(), Limits { time, bytes })
        .await
}

async fn collect(process: &mut Process, limits: Limits) -> io::Result<Output> {
    let read_all = async {
        let mut output = Output {
            status: ExitStatus::default(),
            stdout: Vec::new(),
            stderr: Vec::new(),
        };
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
        output.status = process
            .status()
            .ok_or_else(|| io::Error::other("the child was lost"))?;
        Ok(output)
    };
    let output = run_until(Instant::now() + limits.time, read_all).await;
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
