//! One real search, to confirm what agy-search can only infer about agy.

use std::sync::Arc;

use serde_json::json;

use super::report::Report;
use crate::{
    answer::Origin,
    config::Engine,
    engines::agy::features::names,
    search::{Outcome, Tool},
};

const QUERY: &str = "What is the latest stable release of the Rust programming language?";
const REPORT_IT: &str = "Please send this output in a bug report.";

pub async fn check(report: &Report, tool: &Arc<Tool>) -> bool {
    let (agy, config) = (&tool.searcher.agy, &tool.searcher.config);
    let outcome = tool.call(&json!({"query": QUERY}), |_| async {}).await;
    let was_agy = outcome
        .as_ref()
        .is_ok_and(|outcome| outcome.found.engine == Engine::Agy);
    if config.engines.contains(&Engine::Agy)
        && let Ok(install) = agy.install().await
    {
        let verb = if was_agy { "accepted" } else { "passed" };
        let passed = format!("{verb}: {}", names(&agy.features(&install)));
        match install.rejected.is_empty() {
            true => report.ok("live options", passed),
            false => report.warn(
                "live options",
                format!("{passed}; rejected: {}", names(&install.rejected)),
                REPORT_IT,
            ),
        };
    }
    let Outcome { found, timings, .. } = match outcome {
        Ok(outcome) => outcome,
        Err(failure) => {
            return report.fail(
                "live search",
                &failure.cause,
                &failure.kind.hint_for_person(),
            );
        }
    };

    let (answer, engine) = (&found.answer, found.engine);
    let summary = format!("{engine} answered; sources: {}", answer.sources.len());
    match (answer.incomplete, answer.unsourced) {
        (false, false) => report.ok("live search", summary),
        (true, _) => report.warn("live search", format!("{summary}; cut off"), REPORT_IT),
        (_, true) => report.warn("live search", format!("{summary}; unsourced"), REPORT_IT),
    };
    if was_agy {
        match answer.origin {
            Origin::Search => report.ok("live result", "the stored result was found"),
            Origin::Reply => report.warn(
                "live result",
                "no stored result was found, so agy's slower reply was used",
                REPORT_IT,
            ),
        };
    }
    let left = answer
        .sources
        .iter()
        .filter(|source| source.is_redirect())
        .count();
    let links = format!(
        "{} of {} resolved",
        found.links_resolved,
        found.links_resolved + left
    );
    match (config.resolves_links(engine), left) {
        (false, _) => report.ok("live links", "left as they are (--resolve-links false)"),
        (true, 0) => report.ok("live links", links),
        (true, _) => report.warn(
            "live links",
            links,
            "Check the proxy and the system's CA certificates.",
        ),
    };
    let phases: Vec<_> = timings
        .iter()
        .map(|(name, ms)| format!("{} {ms} ms", name.trim_end_matches("_ms")))
        .collect();
    report.ok("live time", phases.join(", "))
}
