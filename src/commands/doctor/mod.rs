//! `agy-search doctor`: one line for each link of the chain, at no cost in quota.

mod agy;
mod claude;
mod live;
mod report;

use std::{sync::Arc, time::Duration};

use self::report::Report;
use crate::{config::Engine, search::Tool, system::logging, system::secrets::PROXY_VARIABLES};

/// For each check. agy's start-up alone can take 9 s.
const CHECK_LIMIT: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct Arguments {
    /// Also run one real search, which spends quota
    #[arg(long)]
    live: bool,
}

pub async fn run(arguments: Arguments, tool: Arc<Tool>) -> anyhow::Result<()> {
    let (searcher, config) = (&tool.searcher, &*tool.searcher.config);
    let (report, limit) = (
        &Report::new(config.home.as_deref()),
        CHECK_LIMIT.min(config.timeout),
    );
    let (os, arch) = (std::env::consts::OS, std::env::consts::ARCH);
    report.ok(
        "agy-search",
        format!("{} on {os} {arch}", env!("CARGO_PKG_VERSION")),
    );

    let mut can_search = false;
    for engine in &config.engines {
        can_search |= match engine {
            Engine::Agy => agy::check(report, &searcher.agy, config, limit).await,
            Engine::Gemini => match searcher.gemini.check_key(limit).await {
                Ok(()) => report.ok(
                    "API key",
                    "accepted; only --live shows whether it has search quota",
                ),
                Err(failure) => {
                    report.fail("API key", &failure.cause, &failure.kind.hint_for_person())
                }
            },
        };
    }
    let mut proxies = PROXY_VARIABLES
        .iter()
        .filter_map(|name| Some((name, std::env::var(name).ok()?)));
    match proxies.find(|(_, address)| !address.is_empty()) {
        Some((name, address)) => report.ok("proxy", format!("{name}={address}")),
        None => report.ok("proxy", "no proxy variable is set"),
    };
    match (logging::open(config.log_dir.as_deref()), &config.log_dir) {
        (Err(error), _) => report.warn(
            "logs",
            format!("going to stderr: {error:#}"),
            "Set --log-dir to a writable folder.",
        ),
        (Ok(_), folder) => report.ok("logs", folder.clone().unwrap_or_default().display()),
    };
    if let Err(error) = claude::check(report, config) {
        report.warn(
            "Claude Code",
            format!("{error:#}"),
            "Mend that, then run `agy-search setup`.",
        );
    }
    if arguments.live {
        can_search = live::check(report, &tool).await;
    }
    anyhow::ensure!(
        can_search,
        "A search cannot work until the lines marked FAIL are fixed."
    );
    Ok(())
}
