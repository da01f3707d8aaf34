//! What agy itself said went wrong in one run. It never holds the answer, which the web can steer.

use std::{collections::VecDeque, process::ExitStatus};

use super::events::TurnResult;
use crate::text::clip;

// These bound what a flood can make us keep.
const MAX_LINES: usize = 32;
const MAX_LINE_CHARS: usize = 2000;
const USAGE_ERROR: i32 = 2;
const TIMEOUT_MARKER: &str = "print timeout after";

#[derive(Default)]
pub struct ErrorLog {
    /// The result's `error` field.
    pub result_error: String,
    stderr: VecDeque<String>,
    /// The last error of a tool other than the search.
    pub tool_error: Option<String>,
    /// What agy gave up on for lack of permission.
    pub denied_action: Option<String>,
    /// agy's own `--print-timeout` expired.
    pub has_timed_out: bool,
    pub exit_status: Option<ExitStatus>,
}

impl ErrorLog {
    pub fn read_stderr(&mut self, line: &str) {
        self.has_timed_out |= line.contains(TIMEOUT_MARKER);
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
        if !message.is_empty() {
            self.tool_error = Some(clip(message, MAX_LINE_CHARS));
        }
    }

    pub fn read_result(&mut self, result: &TurnResult) {
        self.result_error = clip(result.error.trim(), MAX_LINE_CHARS);
        self.has_timed_out |= result.finished_reason == "print_timeout";
        self.has_timed_out |= result.error.contains(TIMEOUT_MARKER);
        self.denied_action = result
            .denied_actions
            .first()
            .map(|denied| denied.action.clone());
    }

    /// The errors of agy itself, the most telling first.
    pub fn lines(&self) -> Vec<&str> {
        let mut stderr: Vec<&str> = self.stderr.iter().map(String::as_str).collect();
        stderr.sort_by_key(|line| !line.to_lowercase().starts_with("error:"));
        let mut lines = vec![self.result_error.as_str()];
        lines.extend(stderr.iter().map(|line| line.trim_start_matches("error: ")));
        lines.retain(|line| !line.is_empty());
        lines
    }

    pub fn is_usage_error(&self) -> bool {
        self.exit_status.and_then(|status| status.code()) == Some(USAGE_ERROR)
    }

    pub fn names_unknown_flag(&self) -> bool {
        let names_one = |line: &String| line.contains("provided but not defined");
        self.is_usage_error() && self.stderr.iter().any(names_one)
    }
}
