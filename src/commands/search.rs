//! `agy-search search`: one search from a shell.

use std::{collections::HashSet, sync::Arc};

use serde::Serialize;
use url::Url;

use super::{fail, print_json, print_line, progress_printer};
use crate::{
    answer::{Answer, Origin},
    config::Config,
    error::Reader,
    query::{Query, Recency},
    search::SearchTool,
    timings::Timings,
};

#[derive(clap::Args)]
pub struct Arguments {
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
    json: bool,
}

/// What `--json` prints. Every field is promised.
#[derive(Serialize)]
struct Report<'a> {
    answer: String,
    sources: Vec<SourceReport<'a>>,
    labels: Vec<&'static str>,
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

pub async fn run(arguments: Arguments, config: &Arc<Config>) -> anyhow::Result<()> {
    let text = arguments.words.join(" ");
    let query = Query::new(&text, &arguments.allow_domain, &arguments.block_domain);
    let query = query.map(|query| Query {
        recency: arguments.recency,
        ..query
    });
    let tool = SearchTool::new(config, Reader::Person);
    match tool.search(query, progress_printer()).await {
        Ok(answer) if arguments.json => print_json(&report(&answer)),
        Ok(answer) => print_line(answer.render()),
        Err(error) => return fail(error, arguments.json),
    }
    Ok(())
}

fn report(answer: &Answer) -> Report<'_> {
    let labels = [
        answer.is_incomplete.then_some("incomplete"),
        answer.is_unsourced.then_some("unsourced"),
        answer.is_truncated.then_some("truncated"),
        answer.has_no_results().then_some("no_results"),
    ];
    Report {
        answer: answer.text(),
        sources: source_reports(answer),
        labels: labels.into_iter().flatten().collect(),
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
