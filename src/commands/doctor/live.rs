//! One real search, to confirm what agy-search can otherwise only infer.

use std::sync::Arc;

use crate::{
    answer::Answer,
    config::Config,
    diagnosis::{Check, REPORT_IT},
    error::Reader,
    query::Query,
    search::SearchTool,
};

const QUERY: &str = "What is the latest stable release of the Rust programming language?";

pub async fn check(tool: &Arc<SearchTool>, config: &Config) -> Vec<Check> {
    let outcome = tool.search(Query::new(QUERY, &[], &[]), |_| async {}).await;
    let mut checks = vec![match &outcome {
        Ok(answer) => check_answer(answer),
        Err(error) => Check::fail("live search", error.cause(), error.hint(Reader::DoctorUser)),
    }];
    for engine in tool.engines() {
        let profile = engine.profile();
        let own_answer = outcome
            .as_ref()
            .ok()
            .filter(|answer| answer.engine == profile.name);
        checks.extend(engine.diagnose_search(own_answer).await);
        if profile.resolves_links(config) {
            checks.extend(own_answer.map(check_links));
        }
    }
    if let Ok(answer) = outcome {
        checks.push(Check::ok("live time", answer.timings.to_string()));
    }
    checks
}

fn check_answer(answer: &Answer) -> Check {
    let summary = format!(
        "{} answered; sources: {}",
        answer.engine,
        answer.sources().count()
    );
    let flaw = if answer.is_incomplete {
        "cut off"
    } else if answer.lacks_sources() {
        "unsourced"
    } else {
        return Check::ok("live search", summary);
    };
    Check::warn("live search", format!("{summary}; {flaw}"), REPORT_IT)
}

fn check_links(answer: &Answer) -> Check {
    let resolved = answer
        .sources()
        .filter(|source| source.was_resolved)
        .count();
    let unresolved = answer
        .sources()
        .filter(|source| source.is_redirect())
        .count();
    let detail = format!("{resolved} of {} resolved", resolved + unresolved);
    if unresolved > 0 {
        return Check::warn(
            "live links",
            detail,
            "Check the proxy and the system's CA certificates.",
        );
    }
    Check::ok("live links", detail)
}
