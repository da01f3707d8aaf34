//! Reads one run of agy, as events or as the floor's single object. Lines in, a verdict out.

use std::collections::VecDeque;

use serde_json::Value;

use super::{errors::classify, said::Said};
use crate::{
    answer::Answer,
    error::{Failure, Kind},
    text::clip,
};

/// Any other tool means that the locks did not hold.
const HARMLESS_TOOLS: [&str; 5] =
    ["search_web", "read_url_content", "manage_task", "list_resources", "finish"];
// These bound what a flood can make us keep.
const MAX_OBJECT_BYTES: usize = 2 << 20;
const MAX_COMPLAINTS: usize = 32;
const MAX_COMPLAINT_CHARS: usize = 2000;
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
    said: Said,
    result: Option<Value>,
    /// An object that is being printed over several lines.
    unfinished: String,
    complaints: VecDeque<String>,
    /// Apart from the complaints, since it can echo the query.
    tool_error: Option<String>,
    timed_out: bool,
}

impl Stream {
    pub fn stdout(&mut self, line: &str) -> Option<Event> {
        let value = self.object(line).filter(|_| self.result.is_none())?;
        let (name, body) = match value["event"].as_str() {
            Some(name) => (name, &value[name]),
            None if value["response"].is_string() => ("result", &value),
            None if value["status"].is_string() && value["error"].is_string() => ("result", &value),
            None => return None,
        };
        if let Some(id) = body["conversation_id"].as_str().or(value["conversation_id"].as_str())
            && self.conversation.is_empty()
        {
            self.conversation = id.into();
        }
        self.has_started = true;
        match name {
            "init" => Some(Event::Started),
            "step_update" => self.step(body),
            "result" => {
                self.timed_out |= body["finished_reason"] == "print_timeout";
                self.result = Some(body.clone());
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
        self.timed_out |= line.contains("print timeout after");
        // Indented lines are the usage text, which names every flag.
        if !line.starts_with(char::is_whitespace) && !line.starts_with("warning:") {
            self.complain(line);
        }
        None
    }

    /// The reply, or why there is none. `silence` is the failure if agy names none.
    pub fn verdict(&self, silence: Failure) -> Result<Answer, Failure> {
        let field = |name| self.result.as_ref().and_then(|result| result[name].as_str());
        let error = field("error").unwrap_or_default();
        let (text, is_whole) = self.said.answer(field("response").unwrap_or_default());
        let mut answer = Answer::from_reply(text);
        if answer.text.trim().is_empty() {
            return Err(self.failure(silence));
        }
        let Failure { kind, cause, .. } = classify(error);
        let has_recovered = error.starts_with("API error (attempt");
        let was_dropped = kind == Kind::Network && !has_recovered;
        answer.incomplete = !is_whole || self.timed_out || was_dropped || kind == Kind::Timeout;
        if answer.incomplete && !cause.is_empty() {
            answer.notes.push(format!("agy reported: {cause}"));
        }
        answer.unsourced = self.has_stepped && self.searches.is_empty();
        Ok(answer)
    }

    /// agy's errors, the most telling first. Never the answer's text, which the web can steer.
    pub fn errors(&self) -> Vec<&str> {
        let mut lines: Vec<&str> = self.complaints.iter().map(String::as_str).collect();
        lines.sort_by_key(|line| !line.to_lowercase().starts_with("error:"));
        let error = self.result.as_ref().and_then(|result| result["error"].as_str());
        let lines = lines.into_iter().map(|line| line.strip_prefix("error: ").unwrap_or(line));
        error.into_iter().chain(lines).filter(|line| !line.trim().is_empty()).collect()
    }

    fn failure(&self, silence: Failure) -> Failure {
        let mut errors = self.errors();
        errors.extend(self.tool_error.as_deref());
        let mut failures = errors.iter().map(|error| classify(error));
        let is_cause =
            |f: &Failure| !matches!(f.kind, Kind::Unknown | Kind::Timeout | Kind::Denied);
        if let Some(failure) = failures.clone().find(is_cause) {
            return failure;
        }
        let denied = self.result.as_ref().map(|result| &result["denied_actions"][0]);
        // agy's own words here advise switching its permissions off.
        if denied.is_some_and(|denied| !denied.is_null())
            || failures.clone().any(|f| f.kind == Kind::Denied)
        {
            let action = denied.and_then(|denied| denied["action"].as_str()).unwrap_or("a tool");
            return Failure::new(
                Kind::Denied,
                format!("agy gave up after it was denied {action}."),
            );
        }
        match failures.next() {
            Some(failure) if self.timed_out => Failure { kind: Kind::Timeout, ..failure },
            Some(failure) if silence.kind != Kind::Timeout => failure,
            _ => silence,
        }
    }

    fn step(&mut self, step: &Value) -> Option<Event> {
        self.has_stepped = true;
        let (index, info) = (step["step_index"].as_u64(), &step["tool_info"]);
        let is_done = step["state"] == "DONE";
        if step["step_type"] == "agent_response" {
            self.said.push(index, step["text_delta"].as_str().unwrap_or_default(), is_done);
        }
        let mut names = [&step["tool_name"], &info["name"]].into_iter().filter_map(Value::as_str);
        let tool = names.find(|name| !name.is_empty())?;
        if !HARMLESS_TOOLS.contains(&tool) {
            let cause = format!("agy was stopped because it began to use the tool {tool}.");
            return Some(Event::Abort(Failure::new(Kind::ForbiddenTool, cause)));
        }
        if let Some(error) = info["error"]["message"].as_str() {
            self.tool_error = Some(clip(error, MAX_COMPLAINT_CHARS));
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
            "search_web" if step["state"] == "ACTIVE" => {
                Some(Event::Searching(info["parameters"]["query"].as_str()?.into()))
            }
            _ => None,
        }
    }

    fn complain(&mut self, line: &str) {
        if self.complaints.len() == MAX_COMPLAINTS {
            // The first line names a rejected flag, and the last ones a late failure.
            self.complaints.remove(1);
        }
        self.complaints.push_back(clip(line.trim(), MAX_COMPLAINT_CHARS));
    }

    /// The JSON object that ends on this line, whatever banner came before it.
    fn object(&mut self, line: &str) -> Option<Value> {
        if line.trim_end() == "{" {
            self.unfinished = line.into();
        } else if !self.unfinished.is_empty() && line.starts_with([' ', '\t', '}']) {
            if self.unfinished.len() < MAX_OBJECT_BYTES {
                self.unfinished += line;
            }
            let whole = line.starts_with('}').then(|| std::mem::take(&mut self.unfinished));
            return serde_json::from_str(&whole?).ok();
        }
        let json = &line[line.find("{\"").or(line.find('{'))?..];
        serde_json::Deserializer::from_str(json).into_iter().next()?.ok()
    }
}
