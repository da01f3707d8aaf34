//! `agy-search search` and `agy-search fetch`: one call of a tool, from a shell.

use std::collections::{BTreeSet, HashSet};
use std::future::{Ready, ready};
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use serde::Serialize;
use url::Url;

use super::{print_json, print_line};
use crate::answer::{Answer, Label, Origin, Timings};
use crate::claude::policy;
use crate::config::Config;
use crate::error::{Audience, CallError, Failure, Kind};
use crate::fetch::{FetchRequest, FetchTool, Piece};
use crate::query::{Query, Recency};
use crate::search::SearchTool;

#[derive(clap::Args)]
pub struct SearchArguments {
    /// The query. Put -- before one that begins with a dash
    #[arg(required = true, allow_negative_numbers = true)]
    words: Vec<String>,
    /// Keep only sources on this site; repeatable
    #[arg(long, value_name = "DOMAIN")]
    allow_domain: Vec<String>,
    /// Drop sources on this site, or under this path; repeatable
    #[arg(long, value_name = "DOMAIN")]
    block_domain: Vec<String>,
    /// Ask for pages from the past day, week, month or year
    #[arg(long, value_name = "PERIOD")]
    recency: Option<Recency>,
    /// Print the answer, sources, labels, engine and timings as JSON
    #[arg(long)]
    pub json: bool,
}

/// What `--json` prints. Every field is promised.
#[derive(Serialize)]
struct SearchReport<'a> {
    answer: String,
    sources: Vec<SourceReport<'a>>,
    labels: &'a BTreeSet<Label>,
    notes: &'a [String],
    searches: &'a [String],
    engine: &'a str,
    origin: Origin,
    date: &'a str,
    timings: Timings,
}

#[derive(Serialize)]
struct SourceReport<'a> {
    number: usize,
    url: &'a Url,
    domain: Option<&'a str>,
    title: Option<&'a str>,
    /// Which of several searches it belongs to, from 1.
    part: usize,
}

pub async fn search(arguments: SearchArguments, config: &Arc<Config>) -> anyhow::Result<()> {
    let text = arguments.words.join(" ");
    let query = Query::new(&text, &arguments.allow_domain, &arguments.block_domain);
    let query = query.map(|query| Query {
        recency: arguments.recency,
        ..query
    });
    let tool = SearchTool::new(config, Audience::Person);
    match tool.search(query, progress_printer()).await {
        Ok(answer) if arguments.json => print_json(&report(&answer)),
        Ok(answer) => print_line(answer.render()),
        Err(error) => return fail(error, arguments.json),
    }
    Ok(())
}

fn report(answer: &Answer) -> SearchReport<'_> {
    SearchReport {
        answer: answer.text(),
        sources: source_reports(answer),
        labels: &answer.labels,
        notes: &answer.notes,
        searches: &answer.searches,
        engine: &answer.engine,
        origin: answer.origin,
        date: &answer.date,
        timings: answer.timings,
    }
}

fn source_reports(answer: &Answer) -> Vec<SourceReport<'_>> {
    let mut reports = Vec::new();
    for (index, part) in answer.parts.iter().enumerate() {
        // A reply can spell out one source several times.
        let mut seen = HashSet::new();
        for source in &part.sources {
            if source.is_removed() || !seen.insert((source.number, &source.url)) {
                continue;
            }
            reports.push(SourceReport {
                number: source.number,
                url: &source.url,
                domain: source.host(),
                title: source.title.as_deref(),
                part: index + 1,
            });
        }
    }
    reports
}

#[derive(clap::Args)]
pub struct FetchArguments {
    /// The page's URL. A #fragment gives that section
    url: String,
    /// Print only the entry of this name, or the passages that match these words best
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    query: Option<String>,
    /// Read on from this character, as the last piece says
    #[arg(long, value_name = "N")]
    offset: Option<String>,
    /// Print the URL, title, text and offsets as JSON
    #[arg(long)]
    json: bool,
}

pub async fn fetch(arguments: FetchArguments, config: &Arc<Config>) -> anyhow::Result<()> {
    match read(&arguments, config).await {
        Ok(piece) if arguments.json => print_json(&piece),
        Ok(piece) => print_line(piece.render()),
        Err(error) => return fail(error, arguments.json),
    }
    Ok(())
}

async fn read(arguments: &FetchArguments, config: &Arc<Config>) -> Result<Piece, CallError> {
    let Some(tool) = FetchTool::new(config, policy::deny_rules) else {
        let cause = "page reading is turned off by --fetch off.";
        return Err(CallError::of_fetch(Failure::fix(
            Kind::BadOption,
            cause,
            "use --fetch public",
        )));
    };
    let query = arguments.query.as_deref().unwrap_or_default();
    let offset = arguments.offset.as_deref().unwrap_or_default();
    tool.fetch(
        FetchRequest::new(&arguments.url, query, offset),
        progress_printer(),
    )
    .await
}

/// What `--json` prints for a failure.
#[derive(Serialize)]
struct ErrorReport {
    error: ErrorDetails,
}

#[derive(Serialize)]
struct ErrorDetails {
    kind: Kind,
    cause: String,
    hint: String,
}

/// Ends a command with the failure of its call.
pub fn fail(error: CallError, as_json: bool) -> anyhow::Result<()> {
    if as_json {
        let details = ErrorDetails {
            kind: error.kind(),
            cause: error.cause(),
            hint: error.hint(Audience::Model),
        };
        print_json(&ErrorReport { error: details });
    }
    Err(error.into())
}

/// Shows each new message of a call's progress, if a person is watching.
fn progress_printer() -> impl FnMut(String) -> Ready<()> {
    let mut last = String::new();
    move |message| {
        if message != last && io::stderr().is_terminal() {
            _ = writeln!(io::stderr(), "{}…", message.trim_end_matches(['.', '…']));
        }
        last = message;
        ready(())
    }
}
