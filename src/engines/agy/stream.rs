//! What one run of agy has told us so far. Lines go in, and nothing here waits or reads a file.

use std::process::ExitStatus;

use super::{
    error_log::ErrorLog,
    events::{self, Decoder, Event, Step, StepState},
    reply_text::ReplyText,
};
use crate::text::clip;

const SEARCH_TOOL: &str = "search_web";
const PAGE_TOOL: &str = "read_url_content";
/// Any other tool means that the confinement did not hold.
const HARMLESS_TOOLS: [&str; 5] = [
    SEARCH_TOOL,
    PAGE_TOOL,
    "manage_task",
    "list_resources",
    "finish",
];
// These bound what a flood can make us keep.
const MAX_SEARCHES: usize = 16;
const MAX_FIELD_CHARS: usize = 4000;

/// A reason to stop agy at once.
#[derive(Clone, Debug, PartialEq)]
pub enum Abort {
    /// It would wait for a minute, and may open a browser.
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
    /// Empty until agy names it.
    pub conversation_id: String,
    pub searches: Vec<Search>,
    pub reply: ReplyText,
    pub errors: ErrorLog,
    pub abort: Option<Abort>,
    /// agy has printed an event.
    pub has_started: bool,
    /// agy has begun its turn. The baseline command never shows this.
    pub has_stepped: bool,
    pub has_result: bool,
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
            return;
        };
        self.has_started = true;
        if self.conversation_id.is_empty() {
            self.conversation_id = message.conversation_id;
        }
        match message.event {
            Event::Step(step) => self.read_step(&step),
            Event::Result(result) => {
                self.has_result = true;
                self.errors.read_result(&result);
                self.reply.response = result.response.unwrap_or_default();
            }
            Event::Init | Event::Unknown => {}
        }
    }

    pub fn read_stderr(&mut self, line: &str) {
        if line.contains("Authentication required. Please visit") {
            // The line is not kept, since it goes on with a sign-in address.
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

    pub fn is_searching(&self) -> bool {
        self.searches
            .iter()
            .any(|search| search.state == StepState::Active)
    }

    fn read_step(&mut self, step: &Step) {
        self.has_stepped = true;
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
