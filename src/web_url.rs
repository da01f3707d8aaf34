//! URLs that a browser could open. Whatever else a page or a service names is never followed.

use url::Url;

/// Parses an http or https URL.
pub fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(is_web)
}

/// Resolves a link against `base`, if it leads to an http or https URL.
pub fn join_web_url(base: &Url, link: &str) -> Option<Url> {
    base.join(link).ok().filter(is_web)
}

fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}
