//! What each real service must give. The subjects are years old, and are closed or tagged.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::support::run;

/// A model that can answer from memory may skip its search.
const QUERY: &str = "What is the weather in Lisbon today?";
pub const HTTP2_PAGE: &str = "https://www.rfc-editor.org/rfc/rfc9113.txt";
pub const ISSUE: &str = "/rust-lang/rust/issues/23416";
pub const PULL_REQUEST: &str = "/rust-lang/rfcs/pull/2394";
pub const DISCUSSION: &str = "/vercel/next.js/discussions/37136";
pub const DIRECTORY: &str = "/rust-lang/rust/tree/1.0.0/src/libcore";
pub const FILE: &str = "/rust-lang/rust/blob/1.0.0/src/libcore/option.rs";
pub const COMMIT: &str = "/git/git/commit/v2.0.0";
/// An issue's page holds this many events. Only the API has the later comments.
pub const EVENTS_ON_A_PAGE: usize = 15;
/// A page's subject must be named within this many characters of its start.
const OPENING_CHARS: usize = 500;

pub type Check = fn(&Program) -> Result<()>;

/// agy-search, in the real world or among stand-ins.
pub struct Program<'a> {
    command: &'a dyn Fn() -> Command,
    log_directory: TempDir,
}

#[derive(Debug, Deserialize)]
struct Answer {
    answer: String,
    sources: Vec<Source>,
    labels: Vec<String>,
    notes: Vec<String>,
    origin: String,
}

#[derive(Debug, Deserialize)]
struct Source {
    url: String,
}

#[derive(Deserialize)]
struct Page {
    url: String,
    text: String,
    notes: Vec<String>,
}

impl<'a> Program<'a> {
    pub fn new(command: &'a dyn Fn() -> Command) -> Self {
        Self {
            command,
            log_directory: TempDir::new().unwrap(),
        }
    }

    fn run<T: DeserializeOwned>(&self, arguments: &[&str]) -> Result<T> {
        let mut command = (self.command)();
        command.args(arguments);
        command.args(["--json", "--max-chars=2000000", "--agy-mode=confined"]);
        command.args(["--log-level=debug", "--log-dir"]);
        command.arg(self.log_directory.path());
        let output = run(&mut command, "");
        ensure!(output.code == 0, "{}{}", output.stdout, output.stderr);
        Ok(serde_json::from_str(&output.stdout)?)
    }

    /// Runs a search that must have text and sources, and no label that doubts them.
    fn search(&self, engine: &str) -> Result<Answer> {
        let answer: Answer = self.run(&["search", "--engine", engine, QUERY])?;
        ensure!(!answer.sources.is_empty(), "no source: {answer:#?}");
        ensure!(answer.labels.is_empty(), "a label: {answer:#?}");
        ensure!(answer.answer.contains("Lisbon"), "no text: {answer:#?}");
        Ok(answer)
    }

    fn fetch(&self, url: &str) -> Result<Page> {
        self.run(&["fetch", "--fetch=public", url])
    }

    fn github(&self, path: &str) -> Result<Page> {
        self.fetch(&format!("https://github.com{path}"))
    }

    fn log(&self) -> Result<String> {
        let mut log = String::new();
        for entry in fs::read_dir(&self.log_directory)? {
            log += &fs::read_to_string(entry?.path())?;
        }
        Ok(log)
    }

    /// Fails if the service refused a part of our request, and answered only without it.
    fn ensure_no_fallback(&self) -> Result<()> {
        let log = self.log()?;
        let is_first_choice = !log.contains("going on without");
        ensure!(is_first_choice, "a plainer request served:\n{log}");
        Ok(())
    }
}

impl Page {
    fn opening(&self) -> String {
        self.text.chars().take(OPENING_CHARS).collect()
    }

    fn ensure_has(&self, part: &str) -> Result<()> {
        let opening = self.opening();
        ensure!(self.text.contains(part), "no {part:?} in:\n{opening}…");
        Ok(())
    }

    /// Fails unless the page begins with its subject, in place of GitHub's header.
    fn ensure_begins_with(&self, subject: &str) -> Result<()> {
        let opening = self.opening();
        let is_subject = opening.to_lowercase().contains(subject);
        ensure!(is_subject, "no {subject:?} at the start:\n{opening}…");
        let has_header = opening.contains("You must be signed in");
        ensure!(!has_header, "GitHub's header is content:\n{opening}…");
        Ok(())
    }

    fn has_note(&self, part: &str) -> bool {
        self.notes.iter().any(|note| note.contains(part))
    }

    fn ensure_no_note(&self, part: &str) -> Result<()> {
        ensure!(!self.has_note(part), "{:#?}", self.notes);
        Ok(())
    }
}

/// Holds only if every inference is right: our first command searched, and its stored result was read.
pub fn agy(program: &Program) -> Result<()> {
    let answer = program.search("agy")?;
    program.ensure_no_fallback()?;
    let lacks_layer = answer.notes.iter().any(|note| note.contains("confine"));
    ensure!(!lacks_layer, "a layer is missing: {answer:#?}");
    ensure!(answer.origin == "search", "the reply served: {answer:#?}");
    let is_resolved = |source: &Source| !source.url.contains("grounding-api-redirect");
    let has_publisher = answer.sources.iter().any(is_resolved);
    ensure!(has_publisher, "no link was resolved: {answer:#?}");
    Ok(())
}

pub fn gemini(program: &Program) -> Result<()> {
    let answer = program.search("gemini")?;
    ensure!(answer.answer.contains("[1]"), "no citation: {answer:#?}");
    program.ensure_no_fallback()
}

pub fn keenable(program: &Program) -> Result<()> {
    excerpts(program, "keenable")
}

pub fn parallel(program: &Program) -> Result<()> {
    excerpts(program, "parallel")
}

fn excerpts(program: &Program, engine: &str) -> Result<()> {
    let answer = program.search(engine)?;
    ensure!(answer.answer.contains("> "), "no excerpt: {answer:#?}");
    Ok(())
}

pub fn http2(program: &Program) -> Result<()> {
    program.fetch(HTTP2_PAGE)?.ensure_has("Stream States")?;
    let log = program.log()?;
    let is_http2 = log.contains("version=HTTP/2.0 status=200");
    ensure!(is_http2, "HTTP/2 did not serve:\n{log}");
    Ok(())
}

pub fn issue(program: &Program) -> Result<()> {
    let page = program.github(ISSUE)?;
    page.ensure_begins_with("type ascription")?;
    page.ensure_no_note("not known")?;
    // Shared runners often have no anonymous API requests left.
    let log = program.log()?;
    if log.contains("status=403") || log.contains("status=429") {
        let is_noted = page.has_note("comments are missing");
        ensure!(
            is_noted,
            "the API refused, and no note says so: {:#?}",
            page.notes
        );
        return Ok(());
    }
    page.ensure_no_note("comments are missing")?;
    let comments = page.text.matches("\n## Comment by ").count();
    ensure!(comments > EVENTS_ON_A_PAGE, "only {comments} comments");
    Ok(())
}

pub fn pull_request(program: &Program) -> Result<()> {
    let page = program.github(PULL_REQUEST)?;
    page.ensure_begins_with("async")?;
    page.ensure_has("Merged")
}

pub fn discussion(program: &Program) -> Result<()> {
    program.github(DISCUSSION)?.ensure_begins_with("layouts")
}

pub fn directory(program: &Program) -> Result<()> {
    let page = program.github(DIRECTORY)?;
    page.ensure_no_note("not known")?;
    page.ensure_has("- `fmt/`")?;
    page.ensure_has("- `option.rs`")
}

pub fn file(program: &Program) -> Result<()> {
    let page = program.github(FILE)?;
    let is_raw = page.url.starts_with("https://raw.githubusercontent.com/");
    ensure!(is_raw, "the raw file did not serve: {}", page.url);
    page.ensure_has("\npub enum Option<T> {\n")
}

pub fn commit(program: &Program) -> Result<()> {
    let page = program.github(COMMIT)?;
    page.ensure_has("Subject: [PATCH] Git 2.0")?;
    page.ensure_has("\n+DEF_VER=v2.0.0\n")
}
