//! Separates the model's answer from its narration, the text with which it announces a tool.

use super::events::{Step, StepState};

/// Far more than any result shows, and little enough to keep during a flood.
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
        self.last.is_done = step.state == StepState::Done;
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
        // Before 1.1.15, deltas could corrupt non-ASCII text.
        let is_corrupt = self.last.text.contains(char::REPLACEMENT_CHARACTER);
        let text = if is_corrupt && !response.is_empty() {
            self.last_step_in_response()
        } else {
            &self.last.text
        };
        FinalText {
            text,
            is_whole: self.last.is_done,
        }
    }

    fn response_after_earlier_steps(&self) -> Option<&str> {
        self.response.trim().strip_prefix(self.earlier.trim())
    }

    fn response_after_narration(&self) -> Option<&str> {
        let rest = self.response_after_earlier_steps()?.trim();
        let rest = rest.strip_prefix(self.last.text.trim())?;
        (!rest.is_empty()).then_some(rest)
    }

    fn last_step_in_response(&self) -> &str {
        if let Some(rest) = self.response_after_earlier_steps() {
            return rest;
        }
        // The earlier steps are corrupt too, but their line breaks are not.
        let earlier_lines = self.earlier.matches('\n').count();
        let rest = self.response.trim().splitn(earlier_lines + 1, '\n').last();
        rest.unwrap_or_default()
    }
}

fn append(text: &mut String, more: &str) {
    if text.len() < MAX_TEXT_BYTES {
        *text += &more[..more.floor_char_boundary(MAX_TEXT_BYTES)];
    }
}
