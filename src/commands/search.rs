//! `agy-search search`: one search from a shell.

use std::{io::IsTerminal, sync::Arc};

use serde_json::{Value, json};

use super::say;
use crate::{
    query::RECENCIES,
    search::{Outcome, Tool},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The query. Put -- before one that begins with a dash
    #[arg(required = true, allow_negative_numbers = true)]
    words: Vec<String>,
    /// Keep only sources on this site; repeatable
    #[arg(long, value_name = "DOMAIN")]
    allow_domain: Vec<String>,
    /// Drop sources on this site; repeatable
    #[arg(long, value_name = "DOMAIN")]
    block_domain: Vec<String>,
    /// Ask for pages this recent
    #[arg(long, value_name = "PERIOD", value_parser = RECENCIES)]
    recency: Option<String>,
    /// Print the answer, sources, labels, engine and timings as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(arguments: Arguments, tool: Arc<Tool>) -> anyhow::Result<()> {
    let call = json!({
        "query": arguments.words.join(" "),
        "allowed_domains": arguments.allow_domain,
        "blocked_domains": arguments.block_domain,
        "recency": arguments.recency,
    });
    let mut last = String::new();
    let show = |message: String| {
        if message != last && std::io::stderr().is_terminal() {
            eprintln!("{message}…");
        }
        last = message;
        async {}
    };
    match (tool.call(&call, show).await, arguments.json) {
        (Ok(outcome), true) => say(report(outcome)),
        (Ok(outcome), false) => say(outcome.page.text),
        (Err(failure), wants_json) => {
            let (kind, cause) = (failure.kind, &failure.cause);
            if wants_json {
                say(json!({"error": {"kind": kind, "cause": cause, "hint": kind.hint()}}));
            }
            return Err(failure.into());
        }
    }
    Ok(())
}

fn report(
    Outcome {
        found,
        page,
        date,
        timings,
    }: Outcome,
) -> Value {
    let answer = found.answer;
    let sources = (page.sources.iter().zip(1..)).map(
        |(source, n)| json!({"number": n, "url": source.url.as_str(), "domain": source.host()}),
    );
    let labels = [
        ("incomplete", answer.incomplete),
        ("unsourced", answer.unsourced),
        ("truncated", page.truncated),
    ];
    json!({
        "answer": page.body,
        "sources": sources.collect::<Value>(),
        "labels": labels.iter().filter(|label| label.1).map(|label| label.0).collect::<Value>(),
        "notes": answer.notes,
        "searches": answer.searches,
        "engine": found.engine.to_string(),
        "origin": answer.origin,
        "date": date.to_string(),
        "timings": timings,
    })
}
