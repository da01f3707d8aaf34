//! The one place that starts children. Dropping a `Process` ends it and its own children.

#[cfg(target_os = "linux")]
pub mod parent_death;

use std::{
    io,
    process::{ExitStatus, Stdio},
    sync::{Arc, LazyLock},
    time::Duration,
};

use nix::{
    sys::signal::{SIGKILL, SIGTERM, kill},
    unistd::{Pid, getsid},
};
use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessSession};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{ChildStdin, Command},
    sync::{OwnedSemaphorePermit, mpsc, oneshot, watch},
    time::{Instant, sleep_until, timeout},
};

use crate::system::secrets::scrub;

/// A longer line arrives in pieces, so that a flood costs no memory.
const MAX_LINE_BYTES: u64 = 2 << 20;
const MAX_OUTPUT_BYTES: usize = 256 << 10;
/// Time to act on SIGTERM. Claude Code kills us about 500 ms after its first signal.
const TERM_GRACE: Duration = Duration::from_millis(250);
/// How long to read on after the exit, since a child that left the group can hold the pipes.
const DRAIN: Duration = Duration::from_millis(200);

/// Turns true when we are leaving. Each supervisor holds a receiver until its child is gone.
static LEAVING: LazyLock<watch::Sender<bool>> = LazyLock::new(watch::Sender::default);

/// Ends every child, and refuses to start more.
pub async fn stop_all() {
    LEAVING.send_replace(true);
    // A child in uninterruptible sleep must not keep us.
    _ = timeout(TERM_GRACE * 2, LEAVING.closed()).await;
}

/// A place in the queue, which is free only once the child that used it is gone.
pub type Slot = Arc<OwnedSemaphorePermit>;

#[derive(Clone, Copy, PartialEq)]
pub enum Pipe {
    Stdout,
    Stderr,
}

pub struct Process {
    stdin: Option<ChildStdin>,
    lines: mpsc::Receiver<(Pipe, Vec<u8>)>,
    exit: watch::Receiver<Option<(ExitStatus, Instant)>>,
    slot: Option<oneshot::Sender<Slot>>,
}

pub struct Output {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Process {
    pub fn spawn(command: Command) -> io::Result<Self> {
        let leaving = LEAVING.subscribe();
        if *leaving.borrow() {
            return Err(io::Error::other("agy-search is shutting down"));
        }
        let mut command = CommandWrap::from(command);
        // The child dies with this thread, so never spawn from a blocking task.
        #[cfg(target_os = "linux")]
        parent_death::tie(&mut command)?;
        command
            .command_mut()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command.wrap(ProcessSession);
        let mut child = command.spawn()?;

        let (line_sender, lines) = mpsc::channel(1);
        let (exit_sender, exit) = watch::channel(None);
        let (slot, held) = oneshot::channel();
        let stdin = child.stdin().take();
        tokio::spawn(forward(
            child.stdout().take(),
            Pipe::Stdout,
            line_sender.clone(),
        ));
        tokio::spawn(forward(child.stderr().take(), Pipe::Stderr, line_sender));
        tokio::spawn(async move {
            supervise(child, exit_sender, leaving).await;
            drop(held);
        });
        Ok(Self {
            stdin,
            lines,
            exit,
            slot: Some(slot),
        })
    }

    /// Runs a short command to its end.
    pub async fn output(command: Command, limit: Duration) -> io::Result<Output> {
        let mut process = Self::spawn(command)?;
        process.send(String::new());
        let collect = async {
            let (mut stdout, mut stderr) = (String::new(), String::new());
            while let Some((pipe, line)) = process.line().await {
                let text = if pipe == Pipe::Stdout {
                    &mut stdout
                } else {
                    &mut stderr
                };
                if text.len() + line.len() <= MAX_OUTPUT_BYTES {
                    *text += &line;
                }
            }
            Output {
                succeeded: process.status().is_some_and(|s| s.success()),
                stdout,
                stderr,
            }
        };
        let late = |_| io::Error::new(io::ErrorKind::TimedOut, format!("no reply in {limit:?}"));
        timeout(limit, collect).await.map_err(late)
    }

    pub fn hold(&mut self, slot: Slot) {
        _ = self.slot.take().map(|sender| sender.send(slot));
    }

    /// Writes `input` and closes stdin. A child that does not read it shows that by its output.
    pub fn send(&mut self, input: String) {
        if let Some(mut stdin) = self.stdin.take() {
            tokio::spawn(async move { stdin.write_all(input.as_bytes()).await });
        }
    }

    pub fn status(&self) -> Option<ExitStatus> {
        self.exit.borrow().map(|(status, _)| status)
    }

    /// The next line from either pipe, or `None` once the child has exited. Safe to cancel.
    pub async fn line(&mut self) -> Option<(Pipe, String)> {
        let Self { exit, lines, .. } = self;
        let drained = async {
            let exited = exit
                .wait_for(Option::is_some)
                .await
                .ok()
                .and_then(|exit| *exit);
            sleep_until(exited.map_or_else(Instant::now, |(_, at)| at + DRAIN)).await;
        };
        let line = tokio::select! { biased; line = lines.recv() => line, () = drained => None };
        if line.is_none() {
            _ = exit.wait_for(Option::is_some).await;
        }
        line.map(|(pipe, bytes)| (pipe, scrub(bytes)))
    }
}

async fn supervise(
    mut child: Box<dyn ChildWrapper>,
    exit: watch::Sender<Option<(ExitStatus, Instant)>>,
    mut leaving: watch::Receiver<bool>,
) {
    let session = child.id().map(|id| Pid::from_raw(id as i32));
    // The inner child is the leader alone; the wrapper would wait for the whole group.
    tokio::select! {
        Ok(status) = child.inner_mut().wait() => {
            exit.send_replace(Some((status, Instant::now())));
        }
        () = exit.closed() => {}
        _ = leaving.changed() => {}
    }
    // SIGTERM first, so that agy can save its state and stop its own helpers.
    _ = child.signal(SIGTERM as i32);
    _ = timeout(TERM_GRACE, child.inner_mut().wait()).await;
    _ = child.start_kill();
    session.into_iter().for_each(kill_session);
    _ = child.inner_mut().wait().await;
}

/// Reaches helpers in groups of their own. Only Linux has the /proc to list them by.
fn kill_session(session: Pid) {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .map(Pid::from_raw);
    for pid in pids.filter(|&pid| getsid(Some(pid)) == Ok(session)) {
        _ = kill(pid, SIGKILL);
    }
}

async fn forward(
    reader: Option<impl AsyncRead + Unpin>,
    pipe: Pipe,
    lines: mpsc::Sender<(Pipe, Vec<u8>)>,
) -> Option<()> {
    let mut reader = BufReader::new(reader?);
    loop {
        let (mut line, mut piece) = (Vec::new(), (&mut reader).take(MAX_LINE_BYTES));
        tokio::select! {
            read = piece.read_until(b'\n', &mut line) => read.ok().filter(|&bytes| bytes > 0)?,
            () = lines.closed() => return None,
        };
        lines.send((pipe, line)).await.ok()?;
    }
}
