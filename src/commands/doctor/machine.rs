//! The checks of this machine: our version, the proxy and the log folder.

use std::env::consts::{ARCH, OS};

use tokio::{net::TcpStream, time::timeout};

use crate::{
    config::{Config, Proxy, ProxySettings},
    diagnosis::{Check, Status},
    system::{http, logging},
};

const SOCKS_PORT: u16 = 1080;

pub fn version() -> Check {
    Check::ok(
        "agy-search",
        format!("{} on {OS} {ARCH}", env!("CARGO_PKG_VERSION")),
    )
}

pub async fn proxies(settings: &ProxySettings) -> Vec<Check> {
    let mut proxies: Vec<_> = settings.https.iter().chain(&settings.http).collect();
    proxies.dedup_by_key(|proxy| &proxy.address);
    if proxies.is_empty() {
        return vec![Check::ok("proxy", "none is set")];
    }
    let mut checks = Vec::new();
    for proxy in proxies {
        let mut check = try_proxy(proxy).await;
        // Whether a search can work is for the engines' own checks to say.
        if check.status == Status::Fail {
            check.status = Status::Warn;
        }
        checks.push(check);
    }
    checks
}

/// Only connects, so that no other host is asked.
async fn try_proxy(proxy: &Proxy) -> Check {
    let url = match http::proxy_url(proxy) {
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
    let setting = format!("{}={}", proxy.setting, proxy.address);
    let problem = match connection {
        Ok(Ok(_)) => return Check::ok("proxy", setting),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "timed out".into(),
    };
    let detail = format!("{setting} cannot be connected to: {problem}");
    Check::fail("proxy", detail, "Start the proxy, or correct its address.")
}

pub fn logs(config: &Config) -> Check {
    match logging::open(config.log_dir.as_deref()) {
        Ok(_) => Check::ok(
            "logs",
            config.log_dir.clone().unwrap_or_default().to_string_lossy(),
        ),
        Err(error) => Check::warn(
            "logs",
            format!("going to stderr: {error:#}"),
            "Set --log-dir to a writable folder.",
        ),
    }
}
