//! Which proxy a request goes through, and which one agy is given.

use std::net::Ipv6Addr;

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

/// Whether `url` is reached directly, given the value of `NO_PROXY`. As for Go, an entry may have a
/// port.
fn is_exception(no_proxy: &str, url: &Url) -> bool {
    let port = format!(":{}", url.port_or_known_default().unwrap_or_default());
    let mut entries = vec![NEVER_PROXIED];
    for entry in no_proxy.split(',').map(str::trim) {
        // An entry with another port stays as it is, and so matches no host.
        let host = entry
            .strip_suffix(&port)
            .filter(|_| entry.parse::<Ipv6Addr>().is_err());
        entries.push(host.unwrap_or(entry).trim_matches(['[', ']']));
    }
    let matcher = Matcher::builder()
        .all(ANY_HOST)
        .no(entries.join(","))
        .build();
    let origin = url.origin().ascii_serialization().parse();
    origin.is_ok_and(|origin| matcher.intercept(&origin).is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exceptions() {
        for (no_proxy, url, expected) in [
            ("", "http://localhost:8080", true),
            ("", "http://a.test", false),
            ("a.test", "http://x.a.test:8888", true),
            ("b.test, a.test:8888", "http://a.test:8888", true),
            ("a.test:8888", "http://a.test", false),
            ("a.test:80", "http://a.test:8080", false),
            (".a.test:443", "https://x.a.test", true),
            ("11.0.0.1:81", "http://11.0.0.1:81", true),
            ("11.0.0.1:81", "http://11.0.0.1", false),
            ("[2600::1]:81", "http://[2600::1]:81", true),
            ("2600::1:80", "http://[2600::1]", false),
            ("11.0.0.0/8", "http://11.0.0.1", true),
            ("*", "http://a.test", true),
        ] {
            let is_direct = is_exception(no_proxy, &url.parse().unwrap());
            assert_eq!(is_direct, expected, "{no_proxy} for {url}");
        }
    }
}
