//! `agy-search doctor`: one line for each thing that a search depends on.
//!
//! Each engine diagnoses itself. `machine` checks the proxy and the logs, `claude` checks Claude Code,
//! and `live` runs a real search. All of them return `Check`s, which `report` prints.

mod claude;
mod live;
mod machine;
mod report;

use std::{sync::Arc, time::Duration};

use self::report::Report;
use crate::{
    config::Config,
    diagnosis::{Check, all_pass},
    engines,
    error::Reader,
    search::SearchTool,
};

/// For each check. agy's start-up alone can take 9 s.
const CHECK_LIMIT: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct Arguments {
    /// Also run one real search, which spends quota
    #[arg(long)]
    live: bool,
}

pub async fn run(arguments: Arguments, config: &Arc<Config>) -> anyhow::Result<()> {
    let report = Report::new(config.home.as_deref());
    let tool = SearchTool::new(config, Reader::DoctorUser);
    let limit = CHECK_LIMIT.min(config.timeout);
    report.print(&[machine::version()]);

    let mut can_search = false;
    for engine in tool.engines() {
        let checks = engine.diagnose(limit).await;
        can_search |= all_pass(&checks);
        report.print(&checks);
    }
    if !can_search && let Some(offer) = engines::alternatives(config) {
        report.print(&[Check::warn(
            "engines",
            "none of those chosen can search",
            offer,
        )]);
    }
    report.print(&machine::proxies(&config.proxy).await);
    report.print(&[machine::logs(config)]);
    report.print(&claude::check(config).await);
    if arguments.live {
        let checks = live::check(&tool, config).await;
        can_search = all_pass(&checks);
        report.print(&checks);
    }
    anyhow::ensure!(
        can_search,
        "A search cannot work until the lines marked FAIL are fixed."
    );
    Ok(())
}
