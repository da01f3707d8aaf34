//! The search tool's own cited result, which agy leaves on disk but keeps out of its stream.
//!
//! Google does not promise these files, so whatever cannot be read counts as not there, and agy's
//! reply serves instead.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::answer::{Part, Source};
use crate::config::scrub;
use crate::json::{self, lenient};
use crate::text::strip_controls;

/// The largest file that is read. Real results have a few kilobytes.
const MAX_FILE_BYTES: u64 = 2 << 20;
const SUMMARY_HEADING: &str = "\" returned the following summary:\n";
const SOURCES_HEADING: &str = "\nSources:\n";
const CLOSING_NOTE: &str = "\nNote: Source URLs are HTTP redirects";

#[derive(Debug)]
pub enum StoredResult {
    /// The search's text, with its sources if it had any.
    Summary(Part),
    /// The step was reported as done, but this is what it left.
    Error(String),
}

impl StoredResult {
    pub fn is_cited(&self) -> bool {
        matches!(self, Self::Summary(part) if !part.sources.is_empty())
    }
}

lenient! {
    /// A line of `transcript_full.jsonl`.
    struct TranscriptLine {
        step_index: Option<u64>,
        status: String,
        content: String,
        error: String,
    }
}

/// The result of the search at `step`, from whichever of its two files says more.
pub fn read(brain_dir: &Path, conversation_id: &str, step: u64) -> Option<StoredResult> {
    let is_id_char = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    if conversation_id.is_empty() || !conversation_id.chars().all(is_id_char) {
        return None;
    }
    let conversation = brain_dir.canonicalize().ok()?.join(conversation_id);
    let directory = conversation.join(".system_generated");
    let output = read_file(&directory.join(format!("steps/{step}/output.txt")));
    let output = output.and_then(|text| parse(&text));
    if output.as_ref().is_some_and(StoredResult::is_cited) {
        return output;
    }
    let transcript = read_file(&directory.join("logs/transcript_full.jsonl"));
    transcript
        .and_then(|text| find_in_transcript(&text, step))
        .or(output)
}

fn read_file(path: &Path) -> Option<String> {
    // A link could lead out of the conversation, and a pipe would block.
    if path.canonicalize().ok()? != path || !path.is_file() {
        return None;
    }
    let mut bytes = Vec::new();
    let mut file = File::open(path).ok()?.take(MAX_FILE_BYTES);
    file.read_to_end(&mut bytes).ok()?;
    let is_whole = file.limit() > 0;
    is_whole.then(|| scrub(bytes))
}

fn find_in_transcript(transcript: &str, step: u64) -> Option<StoredResult> {
    let mut lines = transcript
        .lines()
        .rev()
        .filter_map(|line| json::parse(line).ok());
    let line = lines.find(|line: &TranscriptLine| line.step_index == Some(step))?;
    if !line.error.is_empty() {
        return Some(StoredResult::Error(line.error));
    }
    if line.status == "ERROR" {
        return Some(StoredResult::Error(without_times(&line.content).into()));
    }
    parse(&line.content)
}

pub fn parse(text: &str) -> Option<StoredResult> {
    let text = strip_controls(text);
    let Some((_, body)) = text.split_once(SUMMARY_HEADING) else {
        return parse_other(without_times(&text));
    };
    // The last heading is the list's, since the summary may have one of its own.
    let (summary, list) = body.rsplit_once(SOURCES_HEADING).unwrap_or((body, ""));
    let sources: Vec<_> = list.lines().filter_map(parse_source).collect();
    if !sources.is_empty() {
        let has_text = !summary.trim().is_empty();
        return has_text.then(|| StoredResult::Summary(Part::new(summary, sources)));
    }
    if list.contains("://") {
        return None; // A list in a new form may well have sources.
    }
    let summary = body
        .rsplit_once(CLOSING_NOTE)
        .map_or(body, |(summary, _)| summary);
    Some(StoredResult::Summary(Part::new(summary, Vec::new())))
}

/// Reads a file that holds no summary in the form that we know.
fn parse_other(text: &str) -> Option<StoredResult> {
    let first_line = text.lines().next()?.to_lowercase();
    // A result in a new form would quote the query here, and the query may be about an error.
    let unquoted = first_line.split('"').next()?;
    if unquoted.contains("error") || unquoted.contains("failed") {
        return Some(StoredResult::Error(text.into()));
    }
    // Whatever this is, it gave the model no source unless it holds a URL.
    let may_have_sources = text.contains("://");
    (!may_have_sources).then(|| StoredResult::Summary(Part::default()))
}

fn without_times(mut text: &str) -> &str {
    while text.starts_with("Created At:") || text.starts_with("Completed At:") {
        text = text.split_once('\n').map_or("", |(_, rest)| rest);
    }
    text.trim()
}

/// Reads `[1] [example.com](https://…)`.
fn parse_source(line: &str) -> Option<Source> {
    let (number, link) = line.trim().strip_prefix('[')?.split_once("] [")?;
    let (label, raw_url) = link.strip_suffix(')')?.rsplit_once("](")?;
    Source::new(number.parse().ok()?, raw_url, label)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(text: &str) -> String {
        match parse(text) {
            None => "unknown".into(),
            Some(StoredResult::Error(error)) => format!("error: {error}"),
            Some(StoredResult::Summary(part)) => {
                let numbers: Vec<_> = part.sources.iter().map(|source| source.number).collect();
                format!("{:?} {numbers:?}", part.text)
            }
        }
    }

    #[test]
    fn summaries() {
        let list = "\n\nSources:\n[1] [a.test](https://a.test/)\n[3] [io](https://b.io/(x))";
        for (body, expected) in [
            (format!("  argv[2][1]{list}"), r#""  argv[2][1]" [1, 3]"#),
            (
                format!("A\nSources:\nlore{list}"),
                r#""A\nSources:\nlore" [1, 3]"#,
            ),
            (format!("A{}", list.replace('\n', "\r\n")), r#""A" [1, 3]"#),
            (format!("Nothing.\n{CLOSING_NOTE}."), r#""Nothing." []"#),
            ("A\n\nSources:\n1. https://a.test/".into(), "unknown"),
            (list.into(), "unknown"),
        ] {
            let text = format!("The search for \"q{SUMMARY_HEADING}{body}");
            assert_eq!(describe(&text), expected, "{body}");
        }
    }

    #[test]
    fn other_contents() {
        for (text, expected) in [
            (
                "Created At: now\nEncountered error: 429",
                "error: Encountered error: 429",
            ),
            ("No summary was returned.", r#""" []"#),
            ("Results for \"error 5\": https://a.test/", "unknown"),
            ("Created At: now", "unknown"),
        ] {
            assert_eq!(describe(text), expected, "{text}");
        }
    }
}
