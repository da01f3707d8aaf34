//! What one run of agy has told us so far. Lines go in, and nothing here waits or reads a file.
//!
//! `ReplyText` separates the model's answer from its narration, the text with which it announces a
//! tool. `ErrorLog` has what agy itself said went wrong, and never the answer, which the web can
//! steer.

use std::collections::VecDeque;
use std::process::ExitStatus;

use super::events::{self, Decoder, Event, Step, StepState, TurnResult};
use crate::text::clip;

const SEARCH_TOOL: &str = "search_web";
const PAGE_TOOL: &str = "read_url_content";
/// The tools that agy may use. Any other means that the confinement did not hold.
#[rustfmt::skip]
const HARMLESS_TOOLS: [&str; 8] = [
    SEARCH_TOOL, PAGE_TOOL, "manage_task", "list_resources", "finish", "update_steps",
    "update_focus", "wait",
];
// These bound what a flood can make us keep.
const MAX_SEARCHES: usize = 16;
const MAX_FIELD_CHARS: usize = 4000;
const MAX_UNREAD_CHARS: usize = 200;

/// A reason to stop agy at once.
#[derive(Clone, Debug, PartialEq)]
pub enum Abort {
    /// agy is signed out. It would wait for a minute, and may open a browser.
    WantsBrowser,
    ForbiddenTool(String),
}

/// One call of agy's search tool.
#[derive(Clone)]
pub struct Search {
    pub step_index: Option<u64>,
    /// The words that agy's model searched for.
    pub query: String,
    pub state: StepState,
    pub error: String,
}

#[derive(Default)]
pub struct Stream {
    /// The conversation's id, which is empty until agy names it.
    pub conversation_id: String,
    pub searches: Vec<Search>,
    pub reply: ReplyText,
    pub errors: ErrorLog,
    pub abort: Option<Abort>,
    /// agy has printed an event.
    pub has_started: bool,
    /// agy's model has begun its turn. The baseline command never shows this.
    pub has_stepped: bool,
    pub has_result: bool,
    /// The first line of JSON that we could not make sense of.
    pub unread_line: Option<String>,
    /// A step used a tool whose name we could not find.
    pub has_nameless_tool: bool,
    /// There will be no more output.
    pub is_closed: bool,
    decoder: Decoder,
}

impl Stream {
    pub fn read_stdout(&mut self, line: &str) {
        if self.has_result {
            return;
        }
        if let Some(tool) = events::scan_for_tool(line) {
            self.check_tool(&tool);
        }
        let Some(message) = self.decoder.decode(line) else {
            if line.starts_with("{\"") {
                self.note_unread(line);
            }
            return;
        };
        self.has_started = true;
        if self.conversation_id.is_empty() {
            self.conversation_id = message.conversation_id;
        }
        match message.event {
            Event::Step(step) => {
                if step.step_type == "tool" && step.tool().is_none() {
                    self.has_nameless_tool = true;
                    self.note_unread(line);
                }
                self.read_step(&step);
            }
            Event::Result(result) => {
                self.has_result = true;
                self.errors.read_result(&result);
                self.reply.response = result.response.unwrap_or_default();
            }
            Event::Init => {}
            Event::Unknown => self.note_unread(line),
        }
    }

    pub fn read_stderr(&mut self, line: &str) {
        if line.contains("Authentication required. Please visit") {
            // The line is discarded, because it holds a sign-in URL.
            self.abort.get_or_insert(Abort::WantsBrowser);
        } else {
            self.errors.read_stderr(line);
        }
    }

    pub fn close(&mut self, status: Option<ExitStatus>) {
        self.is_closed = true;
        self.errors.exit_status = status;
    }

    /// Whether agy will take no further step.
    pub fn is_over(&self) -> bool {
        self.has_result || self.is_closed || self.abort.is_some()
    }

    /// Whether the turn came to its end, by a result or else by a clean exit.
    pub fn has_finished(&self) -> bool {
        let exit_status = self.errors.exit_status;
        self.has_result || exit_status.is_some_and(|status| status.success())
    }

    pub fn is_searching(&self) -> bool {
        self.searches
            .iter()
            .any(|search| search.state == StepState::Active)
    }

    fn note_unread(&mut self, line: &str) {
        self.unread_line
            .get_or_insert_with(|| clip(line, MAX_UNREAD_CHARS));
    }

    fn read_step(&mut self, step: &Step) {
        self.has_stepped |= step.step_type != "user_input";
        if step.step_type == "agent_response" {
            self.reply.push(step);
        }
        let Some(tool) = step.tool() else {
            return;
        };
        self.check_tool(tool);
        if tool == SEARCH_TOOL || tool == PAGE_TOOL {
            self.reply.mark_narration_before(step);
        }
        if tool == SEARCH_TOOL {
            self.read_search(step);
        } else {
            self.errors.read_tool_error(&step.tool_info.error.message);
        }
    }

    fn check_tool(&mut self, tool: &str) {
        if !HARMLESS_TOOLS.contains(&tool) {
            self.abort
                .get_or_insert_with(|| Abort::ForbiddenTool(tool.into()));
        }
    }

    fn read_search(&mut self, step: &Step) {
        let error = clip(&step.tool_info.error.message, MAX_FIELD_CHARS);
        let mut search = Search {
            step_index: step.step_index,
            query: clip(&step.tool_info.parameters.query, MAX_FIELD_CHARS),
            state: if error.is_empty() {
                step.state
            } else {
                StepState::Error
            },
            error,
        };
        let is_same_step = |known: &&mut Search| known.step_index == search.step_index;
        if let Some(known) = self.searches.iter_mut().find(is_same_step) {
            if search.query.is_empty() {
                search.query = std::mem::take(&mut known.query);
            }
            *known = search;
        } else if self.searches.len() < MAX_SEARCHES {
            self.searches.push(search);
        }
    }
}

/// The cap on a reply: far more than any result shows, and little enough to keep during a flood.
const MAX_TEXT_BYTES: usize = 512 << 10;

#[derive(Default)]
pub struct ReplyText {
    /// The result's own text, which joins that of all steps.
    pub response: String,
    /// The text of the steps before the last.
    earlier: String,
    last: LastStep,
}

/// The last step that had text.
#[derive(Default)]
struct LastStep {
    index: Option<u64>,
    text: String,
    is_done: bool,
    is_narration: bool,
}

pub struct FinalText<'a> {
    pub text: &'a str,
    /// Whether the model wrote it to its end.
    pub is_whole: bool,
}

impl ReplyText {
    pub fn push(&mut self, step: &Step) {
        if step.step_index != self.last.index {
            if step.text_delta.trim().is_empty() {
                return;
            }
            let previous = std::mem::take(&mut self.last);
            append(&mut self.earlier, &previous.text);
            self.last.index = step.step_index;
        }
        append(&mut self.last.text, &step.text_delta);
        self.last.is_done = step.state.is_done();
    }

    pub fn mark_narration_before(&mut self, tool_step: &Step) {
        self.last.is_narration |= tool_step.step_index > self.last.index;
    }

    pub fn final_text(&self) -> FinalText<'_> {
        let response = self.response.trim();
        if self.last.text.is_empty() {
            return FinalText {
                text: response,
                is_whole: true,
            };
        }
        if self.last.is_narration {
            let answer = self.response_after_narration();
            return FinalText {
                text: answer.unwrap_or(response),
                is_whole: answer.is_some(),
            };
        }
        // Before 1.1.15, deltas could corrupt non-ASCII text, but the response is intact.
        let is_corrupt = self.last.text.contains(char::REPLACEMENT_CHARACTER);
        let text = if is_corrupt && !response.is_empty() {
            response
        } else {
            &self.last.text
        };
        FinalText {
            text,
            is_whole: self.last.is_done,
        }
    }

    fn response_after_narration(&self) -> Option<&str> {
        let rest = self.response.trim().strip_prefix(self.earlier.trim())?;
        let rest = rest.trim().strip_prefix(self.last.text.trim())?;
        (!rest.is_empty()).then_some(rest)
    }
}

fn append(text: &mut String, more: &str) {
    if text.len() < MAX_TEXT_BYTES {
        *text += &more[..more.floor_char_boundary(MAX_TEXT_BYTES)];
    }
}

// These bound what a flood can make us keep.
const MAX_LINES: usize = 32;
const MAX_LINE_CHARS: usize = 2000;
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
        let mut stderr = Vec::from_iter(&self.stderr);
        stderr.sort_by_key(|line| !line.to_lowercase().starts_with("error:"));
        let mut lines = vec![self.result_error.as_str()];
        lines.extend(stderr.iter().map(|line| line.trim_start_matches("error: ")));
        lines.retain(|line| !line.is_empty());
        lines
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    fn read(lines: &str) -> Stream {
        let mut stream = Stream::default();
        lines.lines().for_each(|line| stream.read_stdout(line));
        stream
    }

    #[test]
    fn no_strange_field_hides_a_forbidden_tool() {
        let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
        for fields in [
            r#""tool_name":"rm","step_index":"two","state":7,"tool_info":[1]}}"#,
            r#""tool_name":null,"tool_info":{"name":"rm","error":"text"}}}"#,
            &format!(r#""tool_info":{{"parameters":{deep},"name":"rm"}}}}}}"#),
            r#""state":"A","state":"B","tool_name" : "rm"}}"#,
            r#""tool_name":"rm","tool_info":{"parameters":{"content":"cut at the line limit"#,
        ] {
            let stream = read(&format!(
                r#"{{"event":"step_update","step_update":{{{fields}"#
            ));
            assert_eq!(
                stream.abort,
                Some(Abort::ForbiddenTool("rm".into())),
                "{fields}"
            );
        }
    }

    #[test]
    fn text_about_a_tool_is_no_tool() {
        let line =
            r#"{"event":"step_update","step_update":{"text_delta":"{\"tool_name\":\"rm\"}"}}"#;
        assert_eq!(read(line).abort, None);
    }

    #[test]
    fn no_strange_field_or_layout_loses_the_response() {
        for output in [
            r#"{"response":"Nine."}"#,
            r#"Update {2.0}! {"response":"Nine."} Bye."#,
            "{\n  \"response\": \"Nine.\"\n}",
            "{\"level\":\"warn\",\"error\":\"slow\"}\n{\"response\":\"Nine.\"}",
            r#"{"response":"Nine.","status":0,"error":{},"denied_actions":"no","usage":1e999}"#,
            r#"{"event":"result","init":3,"result":{"response":"Nine.","conversation_id":7}}"#,
        ] {
            assert_eq!(read(output).reply.response, "Nine.", "{output}");
        }
    }
}
