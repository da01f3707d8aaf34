//! One agy process, from its start to the removal of its conversation.
//!
//! A background task owns the process and reads it into a `Stream`. So a spare is watched while it
//! waits, and stopping agy never delays an answer. Dropping the `Run` tells the task to finish.

use std::io;
use std::sync::{Arc, OnceLock};

use tokio::process::Command;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::history::Cleaner;
use super::stream::Stream;
use crate::config::scrub;
use crate::system::process::{Input, Line, Process};
use crate::system::shutdown;
use crate::system::slots::Slot;

pub struct Run {
    stream: watch::Receiver<Stream>,
    input: Option<Input>,
    /// The search's slot. The task shares it, so that it is free only once agy is gone.
    slot: Arc<OnceLock<Arc<Slot>>>,
    _finish_on_drop: DropGuard,
}

impl Run {
    /// Starts agy. Without a `cleaner`, the conversation stays in agy's history.
    pub fn start(command: Command, cleaner: Option<Cleaner>) -> io::Result<Self> {
        let (process, input) = Process::spawn(command)?;
        let (sender, stream) = watch::channel(Stream::default());
        let finish = shutdown::token();
        let run = Self {
            stream,
            input: Some(input),
            slot: Arc::default(),
            _finish_on_drop: finish.clone().drop_guard(),
        };
        let slot = run.slot.clone();
        let delay_exit = shutdown::delay_exit();
        tokio::spawn(async move {
            supervise(process, sender, cleaner, finish).await;
            drop(slot);
            drop(delay_exit);
        });
        Ok(run)
    }

    /// Gives agy its input, and closes its stdin.
    pub fn send(&mut self, text: String, slot: Arc<Slot>) {
        self.slot.get_or_init(|| slot);
        if let Some(input) = self.input.take() {
            input.send(text.into_bytes());
        }
    }

    pub fn stream(&self) -> watch::Ref<'_, Stream> {
        self.stream.borrow()
    }

    /// Waits until `condition` holds. It never returns if agy ends before that.
    pub async fn wait_for(&self, condition: impl FnMut(&Stream) -> bool) {
        let has_ended = self.stream.clone().wait_for(condition).await.is_err();
        if has_ended {
            std::future::pending().await
        }
    }
}

async fn supervise(
    mut process: Process,
    stream: watch::Sender<Stream>,
    mut cleaner: Option<Cleaner>,
    finish: CancellationToken,
) {
    let mut read = |line| {
        stream.send_modify(|stream| match line {
            Line::Stdout(bytes) => stream.read_stdout(&scrub(bytes)),
            Line::Stderr(bytes) => stream.read_stderr(&scrub(bytes)),
        });
        if let Some(cleaner) = &mut cleaner {
            cleaner.claim(&stream.borrow().conversation_id);
        }
    };
    let read_to_end = async {
        while let Some(line) = process.next_line().await {
            read(line);
            if stream.borrow().abort.is_some() {
                break;
            }
        }
    };
    finish.run_until_cancelled(read_to_end).await;
    stream.send_modify(|stream| stream.close(process.status()));
    // An agy that is stopped while it starts may name its conversation only now.
    process.stop(read).await;

    // The search may still want to read its stored result.
    finish.cancelled().await;
    if let Some(cleaner) = cleaner {
        cleaner.remove();
    }
}
