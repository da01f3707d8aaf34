//! Reads one run of agy, as events or as the floor's single object. Lines in, a verdict out.

use serde_json::Value;

use super::{error_log::Complaints, reply_text::Said};
use crate::{
    answer::Answer,
    error::{Failure, Kind},
    text::one_line,
};

/// Any other tool means that the locks did not hold.
const HARMLESS_TOOLS: [&str; 5] = [
    "search_web",
    "read_url_content",
    "manage_task",
    "list_resources",
    "finish",
];
// These bound what a flood can make us keep.
const MAX_OBJECT_BYTES: usize = 2 << 20;
const MAX_SEARCHES: usize = 16;

#[derive(Debug)]
pub enum Event {
    Started,
    Searching(String),
    Searched,
    Finished,
    /// agy must be stopped at once.
    Abort(Failure),
}

#[derive(Default)]
pub struct Stream {
    pub conversation: String,
    /// The step of each search that finished.
    pub searches: Vec<u64>,
    pub has_started: bool,
    pub has_stepped: bool,
    pub has_finished: bool,
    pub complaints: Complaints,
    said: Said,
    response: String,
    /// An object that is being printed over several lines.
    unfinished: String,
}

impl Stream {
    pub fn stdout(&mut self, line: &str) -> Option<Event> {
        let value = self.object(line).filter(|_| !self.has_finished)?;
        let (name, body) = match value["event"].as_str() {
            Some(name) => (name, &value[name]),
            None if value["response"].is_string() => ("result", &value),
            None if value["status"].is_string() && value["error"].is_string() => ("result", &value),
            None => return None,
        };
        if let Some(id) = body["conversation_id"]
            .as_str()
            .or(value["conversation_id"].as_str())
            && self.conversation.is_empty()
        {
            self.conversation = id.into();
        }
        self.has_started = true;
        match name {
            "init" => Some(Event::Started),
            "step_update" => self.step(body),
            "result" => {
                self.has_finished = true;
                self.response = body["response"].as_str().unwrap_or_default().into();
                self.complaints.read_result(body);
                Some(Event::Finished)
            }
            _ => None,
        }
    }

    pub fn stderr(&mut self, line: &str) -> Option<Event> {
        if line.contains("Authentication required. Please visit") {
            // Not agy's own line, which goes on with a sign-in address.
            let cause = "agy is signed out, and asked for a browser.";
            return Some(Event::Abort(Failure::new(Kind::WantsBrowser, cause)));
        }
        self.complaints.read_stderr(line);
        None
    }

    /// The reply, or why there is none. `silence` is the failure if agy names none.
    pub fn verdict(&self, silence: Failure) -> Result<Answer, Failure> {
        let (text, is_whole) = self.said.answer(&self.response);
        let mut answer = Answer::from_reply(text);
        // Until the result, text that no search came before only announces one.
        let is_narration = !self.has_finished && self.searches.is_empty();
        if is_narration || (answer.text.trim().is_empty() && answer.sources.is_empty()) {
            return Err(self.complaints.failure(silence));
        }
        answer.incomplete = !is_whole || !self.has_finished || self.complaints.was_cut_off();
        if answer.incomplete && !self.complaints.error.is_empty() {
            answer.notes.push(format!(
                "agy reported: {}",
                one_line(&self.complaints.error)
            ));
        }
        answer.unsourced = self.has_stepped && self.searches.is_empty();
        Ok(answer)
    }

    fn step(&mut self, step: &Value) -> Option<Event> {
        self.has_stepped = true;
        let (index, info) = (step["step_index"].as_u64(), &step["tool_info"]);
        let is_done = step["state"] == "DONE";
        if step["step_type"] == "agent_response" {
            self.said.push(
                index,
                step["text_delta"].as_str().unwrap_or_default(),
                is_done,
            );
        }
        let mut names = [&step["tool_name"], &info["name"]]
            .into_iter()
            .filter_map(Value::as_str);
        let tool = names.find(|name| !name.is_empty())?;
        if !HARMLESS_TOOLS.contains(&tool) {
            let cause = format!("agy was stopped because it began to use the tool {tool}.");
            return Some(Event::Abort(Failure::new(Kind::ForbiddenTool, cause)));
        }
        if let Some(error) = info["error"]["message"].as_str() {
            self.complaints.read_tool_error(error);
        }
        if ["search_web", "read_url_content"].contains(&tool) {
            self.said.was_narration(index);
        }
        match tool {
            "search_web" if is_done => {
                if self.searches.len() < MAX_SEARCHES {
                    self.searches.push(index.unwrap_or(u64::MAX));
                }
                Some(Event::Searched)
            }
            "search_web" if step["state"] == "ACTIVE" => Some(Event::Searching(
                info["parameters"]["query"].as_str()?.into(),
            )),
            _ => None,
        }
    }

    /// The JSON object that ends on this line, whatever banner came before it.
    fn object(&mut self, line: &str) -> Option<Value> {
        if line.trim_end() == "{" {
            self.unfinished = line.into();
        } else if !self.unfinished.is_empty() && line.starts_with([' ', '\t', '}']) {
            if self.unfinished.len() < MAX_OBJECT_BYTES {
                self.unfinished += line;
            }
            let whole = line
                .starts_with('}')
                .then(|| std::mem::take(&mut self.unfinished));
            return serde_json::from_str(&whole?).ok();
        }
        let json = &line[line.find("{\"").or(line.find('{'))?..];
        serde_json::Deserializer::from_str(json)
            .into_iter()
            .next()?
            .ok()
    }
}
