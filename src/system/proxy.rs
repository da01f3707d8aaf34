//! Which proxy a request goes through, and which one agy is given.

use hyper_util::client::proxy::matcher::Matcher;
use url::Url;

use crate::config::{Proxy, ProxySettings};
use crate::error::Failure;

/// A proxy on another machine cannot reach this one's loopback.
const NEVER_PROXIED: &str = "localhost,127.0.0.0/8,::1";
/// Stands for any public host, where a matcher needs one.
const ANY_HOST: &str = "antigravity.google";

/// The proxy that the user named for `scheme`, or else the one in the settings of macOS.
pub fn for_scheme(settings: &ProxySettings, scheme: &str) -> Option<Proxy> {
    let named = match scheme {
        "https" => &settings.https,
        _ => &settings.http,
    };
    named.clone().or_else(|| {
        let origin = format!("{scheme}://{ANY_HOST}").parse().ok()?;
        Some(Proxy {
            setting: "the system's proxy",
            raw_url: Matcher::from_system().intercept(&origin)?.uri().to_string(),
        })
    })
}

/// The proxy that a request to `url` goes through, with its login.
pub fn for_url(settings: &ProxySettings, url: &Url) -> Result<Option<Url>, Failure> {
    let Some(proxy) = for_scheme(settings, url.scheme()) else {
        return Ok(None);
    };
    let proxy = proxy.url()?;
    Ok((!is_exception(&settings.exceptions, url)).then_some(proxy))
}

/// Whether `url` is reached directly, given the value of `NO_PROXY`.
fn is_exception(no_proxy: &str, url: &Url) -> bool {
    let matcher = Matcher::builder()
        .all(ANY_HOST)
        .no(format!("{NEVER_PROXIED},{no_proxy}"))
        .build();
    let origin = url.origin().ascii_serialization().parse();
    origin.is_ok_and(|origin| matcher.intercept(&origin).is_none())
}
