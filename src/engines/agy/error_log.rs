//! What agy said went wrong in one run. Never the answer's text, which the web can steer.

use std::collections::VecDeque;

use serde_json::Value;

use super::errors::classify;
use crate::{
    error::{Failure, Kind},
    text::clip,
};

// These bound what a flood can make us keep.
const MAX_LINES: usize = 32;
const MAX_LINE_CHARS: usize = 2000;

#[derive(Default)]
pub struct Complaints {
    /// The result's `error` field.
    pub error: String,
    stderr: VecDeque<String>,
    /// Kept apart, since it can echo the query.
    tool_error: Option<String>,
    denied_action: Option<String>,
    timed_out: bool,
}

impl Complaints {
    pub fn read_stderr(&mut self, line: &str) {
        self.timed_out |= line.contains("print timeout after");
        // Indented lines are the usage text, which names every flag.
        if line.starts_with(char::is_whitespace) || line.starts_with("warning:") {
            return;
        }
        if self.stderr.len() == MAX_LINES {
            // The first line names a rejected flag, and the last ones a late failure.
            self.stderr.remove(1);
        }
        self.stderr.push_back(clip(line.trim(), MAX_LINE_CHARS));
    }

    pub fn read_tool_error(&mut self, message: &str) {
        self.tool_error = Some(clip(message, MAX_LINE_CHARS));
    }

    pub fn read_result(&mut self, result: &Value) {
        self.error = result["error"].as_str().unwrap_or_default().trim().into();
        self.timed_out |= result["finished_reason"] == "print_timeout"
            || self.error.contains("print timeout after");
        let denied = result["denied_actions"].get(0);
        self.denied_action =
            denied.map(|denied| denied["action"].as_str().unwrap_or("a tool").into());
    }

    pub fn was_cut_off(&self) -> bool {
        let has_recovered = self.error.starts_with("API error (attempt");
        self.timed_out || (classify(&self.error).kind == Kind::Network && !has_recovered)
    }

    /// agy's own errors, the most telling first.
    pub fn lines(&self) -> Vec<&str> {
        let mut stderr: Vec<&str> = self.stderr.iter().map(String::as_str).collect();
        stderr.sort_by_key(|line| !line.to_lowercase().starts_with("error:"));
        let stderr = stderr
            .into_iter()
            .map(|line| line.strip_prefix("error: ").unwrap_or(line));
        [&*self.error]
            .into_iter()
            .chain(stderr)
            .filter(|line| !line.is_empty())
            .collect()
    }

    /// `silence` is the failure if agy names none.
    pub fn failure(&self, silence: Failure) -> Failure {
        let mut failures = self
            .lines()
            .into_iter()
            .chain(self.tool_error.as_deref())
            .map(classify);
        let is_vague = |kind| matches!(kind, Kind::Unknown | Kind::Timeout | Kind::Denied);
        if let Some(failure) = failures.clone().find(|failure| !is_vague(failure.kind)) {
            return failure;
        }
        let was_denied = failures.clone().any(|failure| failure.kind == Kind::Denied);
        if let Some(action) = self
            .denied_action
            .as_deref()
            .or(was_denied.then_some("a tool"))
        {
            // Not agy's own words, which advise switching its permissions off.
            return Failure::new(
                Kind::Denied,
                format!("agy gave up after it was denied {action}."),
            );
        }
        match failures.next() {
            Some(failure) if self.timed_out => Failure {
                kind: Kind::Timeout,
                ..failure
            },
            Some(failure) if silence.kind != Kind::Timeout => failure,
            _ => silence,
        }
    }
}
