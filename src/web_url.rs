//! URLs that a browser could open. Whatever else a page or a service names is never followed.

use url::Url;

/// The endings of the names that only a local network knows.
#[rustfmt::skip]
const PRIVATE_ENDINGS: [&str; 6] = [
    ".localhost", ".localdomain", ".local", ".lan", ".internal", ".home.arpa",
];

/// Parses an http or https URL.
pub fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(is_web)
}

/// Resolves a link against `base`, if it leads to an http or https URL.
pub fn join_web_url(base: &Url, link: &str) -> Option<Url> {
    base.join(link).ok().filter(is_web)
}

/// Whether a host name could be in the public DNS.
pub fn is_public_name(name: &str) -> bool {
    let name = name.trim_end_matches('.');
    name.contains('.') && !PRIVATE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}
