//! JSON-RPC lines on stdin and stdout.
//!
//! rmcp's own transport ignores a request that it cannot parse, so the client waits for ever. It
//! also keeps reading from a client that never reads the replies, and so grows without bound.

use std::sync::Arc;
use std::{fmt, io};

use rmcp::model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use tokio::io::{AsyncWriteExt, Stdin, Stdout};
use tokio::sync::{Mutex, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::system::process::LineReader;

const MAX_LINE_BYTES: usize = 16 << 20;
/// With this many messages unwritten, no more requests are read.
const MAX_BACKLOG: usize = 256;
const BOM: &[u8] = "\u{FEFF}".as_bytes();

pub struct Stdio {
    input: LineReader<Stdin>,
    /// The line being read is over the limit, and has had its error.
    is_skipping_line: bool,
    input_ended: CancellationToken,
    output: Arc<Mutex<Stdout>>,
    /// Each unwritten message holds a permit, or waits for one.
    backlog: Arc<Semaphore>,
}

impl Stdio {
    pub fn new() -> Self {
        Self {
            input: LineReader::new(tokio::io::stdin(), MAX_LINE_BYTES),
            is_skipping_line: false,
            input_ended: CancellationToken::new(),
            output: Arc::new(Mutex::new(tokio::io::stdout())),
            backlog: Arc::new(Semaphore::new(MAX_BACKLOG)),
        }
    }

    pub fn input_ended(&self) -> CancellationToken {
        self.input_ended.clone()
    }

    async fn next_line(&mut self) -> Option<Vec<u8>> {
        loop {
            drop(self.backlog.acquire().await);
            let Some(piece) = self.input.next().await else {
                self.input_ended.cancel();
                return None;
            };
            let continues_line =
                std::mem::replace(&mut self.is_skipping_line, !piece.ends_with(b"\n"));
            if !continues_line && !piece.trim_ascii().is_empty() {
                return Some(piece);
            }
        }
    }

    fn reject(&mut self, line: &[u8], error: &serde_json::Error) {
        let mut message = BrokenMessage::default();
        let is_whole = serde_json::Deserializer::from_slice(line)
            .deserialize_map(&mut message)
            .is_ok();
        if is_whole && message.has_method && message.id.is_none() {
            return; // A notification gets no reply.
        }
        // serde's own message could quote the request.
        let error = if error.is_data() {
            ErrorData::invalid_request("the request is not one of MCP", None)
        } else {
            ErrorData::parse_error(
                "the request is not valid JSON in Unicode, or is over 16 MB",
                None,
            )
        };
        tokio::spawn(self.send(ServerJsonRpcMessage::error(error, message.id)));
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let output = self.output.clone();
        let backlog = self.backlog.clone();
        async move {
            let _permit = backlog.acquire().await;
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            let mut output = output.lock().await;
            output.write_all(&line).await?;
            output.flush().await
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let line = self.next_line().await?;
            let line = line.strip_prefix(BOM).unwrap_or(&line);
            match serde_json::from_slice(line) {
                Ok(message) => return Some(message),
                Err(error) => self.reject(line, &error),
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        // Waits for the messages that are being written.
        self.output.lock().await.flush().await
    }
}

/// What can be learnt of a broken message. It keeps what it has read when the parser fails.
#[derive(Default)]
struct BrokenMessage {
    id: Option<RequestId>,
    has_method: bool,
}

impl<'de> Visitor<'de> for &mut BrokenMessage {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON-RPC message")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(name) = fields.next_key::<String>()? {
            self.has_method |= name == "method";
            if name == "id" {
                self.id = Some(fields.next_value()?);
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}
