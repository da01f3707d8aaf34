//! The search tool's own cited result, which agy leaves on disk but keeps out of its stream.
//! Google does not promise this store, so anything unexpected reads as "not there".

use std::{fs, io::Read, path::Path};

use serde_json::Value;

use crate::answer::{Answer, Draft, Source};

/// Real results have a few kilobytes.
const MAX_FILE_BYTES: u64 = 2 << 20;

/// The result of the search at `step`: one with sources if either file has that.
pub fn read(home: &Path, conversation: &str, step: u64) -> Option<Answer> {
    let is_id_char = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    if conversation.is_empty() || !conversation.chars().all(is_id_char) {
        return None;
    }
    let store = home
        .join(".gemini/antigravity-cli/brain")
        .canonicalize()
        .ok()?;
    let file = |name: &str| {
        read_file(
            &store
                .join(conversation)
                .join(".system_generated")
                .join(name),
        )
    };
    let output = file(&format!("steps/{step}/output.txt")).and_then(|text| parse(&text));
    if output.as_ref().is_some_and(|answer| !answer.unsourced) {
        return output;
    }
    let transcript = file("logs/transcript_full.jsonl").unwrap_or_default();
    let lines = transcript
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let mut of_step = lines.rev().filter(|line| line["step_index"] == step);
    of_step
        .find_map(|line| parse(line["content"].as_str()?))
        .or(output)
}

fn read_file(path: &Path) -> Option<String> {
    // A link could lead out of the conversation, and a pipe would block.
    if path.canonicalize().ok()? != path || !path.is_file() {
        return None;
    }
    let mut bytes = Vec::new();
    let size = fs::File::open(path)
        .ok()?
        .take(MAX_FILE_BYTES)
        .read_to_end(&mut bytes)
        .ok()?;
    ((size as u64) < MAX_FILE_BYTES).then(|| crate::system::secrets::scrub(bytes))
}

pub fn parse(text: &str) -> Option<Answer> {
    let (_, rest) = text.split_once("\" returned the following summary:\n")?;
    // The last heading is the list's: the summary may have one of its own.
    let (summary, list) = rest.rsplit_once("\nSources:\n").unwrap_or((rest, ""));
    let numbered: Vec<_> = list.lines().filter_map(source).collect();
    let unsourced = numbered.is_empty();
    // A list that we cannot read says nothing about whether the search had sources.
    if unsourced && list.contains("://") {
        return None;
    }
    let mut draft = Draft::new(summary);
    draft.lift_marks(numbered, false);
    let mut answer = draft.finish();
    answer.unsourced = unsourced;
    (unsourced || !answer.text.trim().is_empty()).then_some(answer)
}

/// Reads `[1] [example.com](https://…)`.
fn source(line: &str) -> Option<(usize, Source)> {
    let (number, link) = line.trim().strip_prefix('[')?.split_once("] [")?;
    let (title, address) = link.strip_suffix(')')?.rsplit_once("](")?;
    Some((number.parse().ok()?, Source::new(address, title)?))
}
