//! What agy prints on stdout: one event a line, or a single result from the baseline command.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::json::{self, List, lenient};

/// The largest JSON object that is joined from lines. It bounds what a flood can make us keep.
const MAX_OBJECT_BYTES: usize = 2 << 20;

pub enum Event {
    Init,
    Step(Step),
    Result(TurnResult),
    Unknown,
}

pub struct Message {
    /// The conversation's id, or empty if the message names none.
    pub conversation_id: String,
    pub event: Event,
}

lenient! {
    /// An event's body stands under a key of the event's name.
    struct Envelope {
        event: String,
        conversation_id: String,
        init: Init,
        step_update: Step,
        result: TurnResult,
    }

    struct Init {
        conversation_id: String,
    }

    pub struct Step {
        conversation_id: String,
        pub step_index: Option<u64>,
        pub state: StepState,
        pub step_type: String,
        pub text_delta: String,
        tool_name: String,
        pub tool_info: ToolInfo,
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum StepState {
    Active,
    Done,
    Error,
    /// A state that is missing or new to us. It counts as done, since the other choice would label
    /// every answer incomplete.
    #[default]
    #[serde(other)]
    Unknown,
}

impl StepState {
    pub fn is_done(self) -> bool {
        matches!(self, Self::Done | Self::Unknown)
    }
}

lenient! {
    pub struct ToolInfo {
        name: String,
        pub parameters: ToolParameters,
        pub error: ToolError,
    }

    pub struct ToolParameters {
        pub query: String,
    }

    pub struct ToolError {
        pub message: String,
    }

    pub struct TurnResult {
        conversation_id: String,
        /// Only the presence of the status counts: an error can hold a whole answer, and a success
        /// none.
        status: Option<IgnoredAny>,
        /// The text of all steps, narration included.
        pub response: Option<String>,
        pub error: String,
        pub finished_reason: String,
        pub denied_actions: List<DeniedAction>,
    }

    pub struct DeniedAction {
        pub action: String,
    }
}

impl Step {
    pub fn tool(&self) -> Option<&str> {
        let names = [self.tool_name.as_str(), self.tool_info.name.as_str()];
        names.into_iter().find(|name| !name.is_empty())
    }
}

/// Turns lines into messages, past banners, and joins an object that is printed over several lines.
#[derive(Default)]
pub struct Decoder {
    unfinished: String,
}

impl Decoder {
    pub fn decode(&mut self, line: &str) -> Option<Message> {
        if line.trim_end() == "{" {
            self.unfinished = line.into();
            return None;
        }
        if !self.unfinished.is_empty() && line.starts_with([' ', '\t', '}']) {
            if self.unfinished.len() < MAX_OBJECT_BYTES {
                self.unfinished += line;
            }
            if !line.starts_with('}') {
                return None;
            }
            return parse(&std::mem::take(&mut self.unfinished));
        }
        let start = line.find("{\"").or_else(|| line.find('{'))?;
        parse(&line[start..])
    }
}

fn parse(object: &str) -> Option<Message> {
    let envelope: Envelope = json::parse_first(object)?;
    let (inner_id, event) = match envelope.event.as_str() {
        "init" => (envelope.init.conversation_id, Event::Init),
        "step_update" => {
            let step = envelope.step_update;
            (step.conversation_id.clone(), Event::Step(step))
        }
        "result" => {
            let result = envelope.result;
            (result.conversation_id.clone(), Event::Result(result))
        }
        "" => (String::new(), Event::Result(parse_baseline(object)?)),
        _ => (String::new(), Event::Unknown),
    };
    let conversation_id = if inner_id.is_empty() {
        envelope.conversation_id
    } else {
        inner_id
    };
    Some(Message {
        conversation_id,
        event,
    })
}

/// Reads the baseline command's result. Other JSON on stdout, such as a log line, is no result.
fn parse_baseline(object: &str) -> Option<TurnResult> {
    let result: TurnResult = json::parse_first(object)?;
    let is_failure = result.status.is_some() && !result.error.is_empty();
    (result.response.is_some() || is_failure).then_some(result)
}

/// The tool that a step's line names, found without parsing the line. A line that is too long or
/// malformed must not hide a tool. Inside a JSON string this key would have escaped quotes.
pub fn scan_for_tool(line: &str) -> Option<String> {
    let (_, step) = line.split_once("\"step_update\"")?;
    let (_, after_key) = step.split_once("\"tool_name\"")?;
    let name: String = json::parse_first(after_key.trim_start().strip_prefix(':')?)?;
    (!name.is_empty()).then_some(name)
}
