//! Reads lines in bounded memory.

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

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

    pub fn is_open(&self) -> bool {
        self.is_open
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
