//! An MCP client that speaks to the real executable, line by line.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
    sync::mpsc::{Receiver, channel},
};

use serde_json::{Value, json};

use super::PATIENCE;

pub struct Client {
    pub process: Child,
    lines: Receiver<String>,
    /// Notifications, and replies that nobody has asked for yet.
    pub inbox: Vec<Value>,
    last_id: u64,
}

impl Client {
    pub fn spawn(command: &mut Command) -> Self {
        let piped = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut process = piped.spawn().unwrap();
        let stdout = BufReader::new(process.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            stdout
                .lines()
                .try_for_each(|line| sender.send(line.unwrap()))
        });
        Self {
            process,
            lines,
            inbox: Vec::new(),
            last_id: 0,
        }
    }

    pub fn connect(command: &mut Command) -> Self {
        let mut client = Self::spawn(command);
        client.initialize("2025-11-25");
        client
    }

    pub fn initialize(&mut self, revision: &str) -> Value {
        let info = json!({"name": "test", "version": "0"});
        let result = self.request(
            "initialize",
            json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": info}),
        );
        self.write(json!({"method": "notifications/initialized"}));
        result
    }

    fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write_line(&message.to_string());
    }

    pub fn write_line(&mut self, line: &str) {
        let stdin = self.process.stdin.as_mut().unwrap();
        stdin.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    /// The first message that `wanted` accepts. Anything on stdout but JSON-RPC fails the test.
    pub fn receive(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.inbox.iter().position(&wanted) {
                return self.inbox.remove(index);
            }
            let message: Value =
                serde_json::from_str(&self.lines.recv_timeout(PATIENCE).unwrap()).unwrap();
            assert_eq!(message["jsonrpc"], "2.0");
            self.inbox.push(message);
        }
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.receive(|message| message["id"] == id)["result"].take()
    }

    /// Takes the tool's arguments, or just a query.
    pub fn start(&mut self, arguments: impl Into<Value>) -> u64 {
        let arguments = arguments.into();
        let arguments = if arguments.is_string() {
            json!({"query": arguments})
        } else {
            arguments
        };
        self.start_tool("web_search", arguments)
    }

    pub fn start_tool(&mut self, name: &str, arguments: Value) -> u64 {
        let meta = json!({"progressToken": self.last_id + 1});
        self.send(
            "tools/call",
            json!({"name": name, "arguments": arguments, "_meta": meta}),
        )
    }

    /// Takes the arguments of `web_fetch`, or just a URL.
    pub fn fetch(&mut self, arguments: impl Into<Value>) -> Result<String, String> {
        let arguments = match arguments.into() {
            Value::String(url) => json!({"url": url}),
            arguments => arguments,
        };
        let id = self.start_tool("web_fetch", arguments);
        self.outcome(id)
    }

    /// What the model reads after a search, whether that worked or not.
    pub fn text(&mut self, arguments: impl Into<Value>) -> String {
        let id = self.start(arguments);
        self.outcome(id).unwrap_or_else(|error| error)
    }

    pub fn outcome(&mut self, id: u64) -> Result<String, String> {
        let result = self.receive(|message| message["id"] == id)["result"].take();
        assert_eq!(
            result["content"].as_array().map(Vec::len),
            Some(1),
            "{result}"
        );
        assert!(result.get("structuredContent").is_none());
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true {
            Err(text)
        } else {
            Ok(text)
        }
    }

    #[track_caller]
    pub fn answer(&mut self, arguments: impl Into<Value>) -> String {
        let id = self.start(arguments);
        self.outcome(id).unwrap()
    }

    #[track_caller]
    pub fn error(&mut self, arguments: impl Into<Value>) -> String {
        let id = self.start(arguments);
        self.outcome(id).unwrap_err()
    }

    pub fn await_progress(&mut self, id: u64, text: &str) -> Value {
        let says = |params: &Value| {
            params["message"]
                .as_str()
                .is_some_and(|m| m.starts_with(text))
        };
        self.receive(|notice| notice["params"]["progressToken"] == id && says(&notice["params"]))
    }

    pub fn cancel(&mut self, id: u64) {
        self.write(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Waiting closes stdin, which ends the server and whatever it started.
        _ = self.process.wait();
    }
}
