//! `agy-search doctor`: one line for each thing that a search depends on.
//!
//! Each engine diagnoses itself, and `claude` checks Claude Code. This file checks the proxy and
//! the logs, and runs the real search of `--live`. All of them return `Check`s, which `report`
//! prints.

mod claude;
mod report;

use std::env::consts::{ARCH, OS};
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::time::timeout;

use self::report::Report;
use crate::answer::{Answer, Label};
use crate::config::{Config, Proxy, ProxySettings, Variables};
use crate::engines::diagnosis::{Check, REPORT_IT, Status, all_pass};
use crate::engines::{self, Engine};
use crate::error::Audience;
use crate::query::Query;
use crate::search::SearchTool;
use crate::system::{http, logging};

/// The time limit of each check. agy's start-up alone can take 9 s.
const CHECK_LIMIT: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct Arguments {
    /// Also test agy's commands and run a real search, which spends quota
    #[arg(long)]
    live: bool,
}

pub async fn run(arguments: Arguments, config: &Arc<Config>) -> anyhow::Result<()> {
    let report = Report::new(config.home.as_deref());
    let tool = SearchTool::new(config, Audience::DoctorUser);
    report.print(&[version()]);

    let is_choice_known = claude::is_choice_known(config);
    let mut can_search = true;
    if is_choice_known {
        can_search = check_engines(&tool, config, &report).await;
    } else {
        let detail = "none is checked, since the entry's options cannot be read";
        report.print(&[Check::warn("engines", detail, claude::NAME_THE_ENGINE)]);
    }
    report.print(&unexpanded_variables());
    report.print(&proxies(&config.proxy).await);
    report.print(&[logs(config)]);
    report.print(&claude::check(config).await);
    if arguments.live {
        anyhow::ensure!(
            is_choice_known,
            "No search was run. Name its engine with --engine."
        );
        for engine in tool.engines() {
            report.print(&engine.diagnose_live(config.timeout).await);
        }
        let checks = check_live(&tool, config).await;
        can_search = all_pass(&checks);
        report.print(&checks);
    }
    anyhow::ensure!(
        can_search,
        "A search cannot work until the lines marked FAIL are fixed."
    );
    Ok(())
}

/// Prints each engine's checks as they finish. Returns whether any engine can search.
async fn check_engines(tool: &SearchTool, config: &Config, report: &Report) -> bool {
    let mut can_search = false;
    for engine in tool.engines() {
        let checks = engine.diagnose(CHECK_LIMIT.min(config.timeout)).await;
        can_search |= all_pass(&checks);
        report.print(&checks);
    }
    if !can_search && let Some(offer) = engines::alternatives(config, Audience::Person) {
        report.print(&[Check::warn(
            "engines",
            "none of those chosen can search",
            offer,
        )]);
    }
    can_search
}

const SOCKS_PORT: u16 = 1080;

fn version() -> Check {
    Check::ok(
        "agy-search",
        format!("{} on {OS} {ARCH}", env!("CARGO_PKG_VERSION")),
    )
}

fn unexpanded_variables() -> Vec<Check> {
    let variables = Variables::of_this_process();
    let check = |name: String| {
        let reference = variables.text(&name).unwrap_or_default();
        Check::warn(
            "variables",
            format!("{name} is only the text {reference}, since that variable is not set"),
            "Export it where Claude Code starts, or remove the reference from the server's entry.",
        )
    };
    variables.unexpanded().into_iter().map(check).collect()
}

async fn proxies(settings: &ProxySettings) -> Vec<Check> {
    let mut proxies: Vec<_> = settings.https.iter().chain(&settings.http).collect();
    proxies.dedup_by_key(|proxy| &proxy.raw_url);
    if proxies.is_empty() {
        return vec![Check::ok("proxy", "none is set")];
    }
    let mut checks = Vec::new();
    for proxy in proxies {
        let mut check = try_proxy(proxy).await;
        // This only warns: the engines' own checks decide whether a search can work.
        if check.status == Status::Fail {
            check.status = Status::Warn;
        }
        checks.push(check);
    }
    checks
}

/// Only connects, so that no other host is asked.
async fn try_proxy(proxy: &Proxy) -> Check {
    let url = match proxy.url() {
        Ok(url) => url,
        Err(failure) => return Check::from_failure("proxy", &failure),
    };
    let host = url.host_str().unwrap_or_default();
    let port = url.port_or_known_default().unwrap_or(SOCKS_PORT);
    let connection = timeout(
        http::CONNECT_TIMEOUT,
        TcpStream::connect(format!("{host}:{port}")),
    )
    .await;
    let setting = format!("{}={}", proxy.setting, proxy.raw_url);
    let problem = match connection {
        Ok(Ok(_)) => return Check::ok("proxy", setting),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "timed out".into(),
    };
    let detail = format!("{setting} cannot be connected to: {problem}");
    Check::fail("proxy", detail, "Start the proxy, or correct its URL.")
}

fn logs(config: &Config) -> Check {
    match logging::open(config.log_dir.as_deref()) {
        Ok(_) => Check::ok(
            "logs",
            config.log_dir.clone().unwrap_or_default().to_string_lossy(),
        ),
        Err(error) => Check::warn(
            "logs",
            format!("going to stderr: {error:#}"),
            "Set --log-dir to a writable directory.",
        ),
    }
}

async fn check_live(tool: &Arc<SearchTool>, config: &Config) -> Vec<Check> {
    let answer = match tool.search(Ok(Query::for_test()), |_| async {}).await {
        Ok(answer) => answer,
        Err(error) => {
            let advice = error.hint(Audience::DoctorUser);
            return vec![Check::fail("live search", error.cause(), advice)];
        }
    };
    let mut checks = vec![check_answer(&answer)];
    let mut profiles = tool.engines().map(Engine::profile);
    if profiles.any(|profile| profile.name == answer.engine && profile.resolves_links(config)) {
        checks.push(check_links(&answer));
    }
    checks.push(Check::ok("live time", answer.timings.to_string()));
    checks
}

fn check_answer(answer: &Answer) -> Check {
    let summary = format!(
        "{} answered; sources: {}",
        answer.engine,
        answer.sources().count()
    );
    let flaw = if answer.has(Label::Incomplete) {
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
