//! Separates the model's answer from the narration of its earlier steps.

/// Far more than any result shows, and little enough to keep during a flood.
const MAX_TEXT_BYTES: usize = 512 << 10;

#[derive(Default)]
pub struct Said {
    earlier: String,
    /// The last step that had text.
    step: Option<u64>,
    text: String,
    is_done: bool,
    is_narration: bool,
}

impl Said {
    pub fn push(&mut self, step: Option<u64>, delta: &str, is_done: bool) {
        if step != self.step {
            if delta.trim().is_empty() {
                return;
            }
            append(&mut self.earlier, &std::mem::take(&mut self.text));
            (self.step, self.is_narration) = (step, false);
        }
        append(&mut self.text, delta);
        self.is_done = is_done;
    }

    /// Text that comes before a search only announced it.
    pub fn was_narration(&mut self, tool_step: Option<u64>) {
        self.is_narration |= tool_step > self.step;
    }

    /// The answer, and whether it ran to its end. `response` joins the text of all steps.
    pub fn answer<'a>(&'a self, response: &'a str) -> (&'a str, bool) {
        let response = response.trim();
        let after = |front: &str| response.strip_prefix(front.trim());
        if self.text.is_empty() {
            (response, true)
        } else if self.is_narration {
            match after(&self.earlier).and_then(|rest| rest.trim().strip_prefix(self.text.trim())) {
                Some(rest) if !rest.is_empty() => (rest, true),
                _ => (response, false),
            }
        } else if self.text.contains('\u{FFFD}') && !response.is_empty() {
            // Before 1.1.15 deltas could corrupt text, narration too, but not its line breaks.
            let lines = self.earlier.matches('\n').count();
            let rest = after(&self.earlier).or(response.splitn(lines + 1, '\n').last());
            (rest.unwrap_or(response), self.is_done)
        } else {
            (&self.text, self.is_done)
        }
    }
}

fn append(text: &mut String, more: &str) {
    if text.len() < MAX_TEXT_BYTES {
        *text += &more[..more.floor_char_boundary(MAX_TEXT_BYTES)];
    }
}
