//! Page URLs as small models write them, and the URLs that are better read in their place.

use url::Url;

use crate::error::{Failure, Hint, Kind};
use crate::web_url::web_url;

/// The longest URL. Servers refuse longer ones too.
const MAX_URL_BYTES: usize = 8000;

pub fn parse(text: &str) -> Result<Url, Failure> {
    if text.len() > MAX_URL_BYTES {
        return Err(bad_url(&format!("the url is over {MAX_URL_BYTES} bytes.")));
    }
    let raw_url = without_doubled_scheme(unwrap(text));
    let not_web = || bad_url("the url is not http or https.");
    // Small models slip after the scheme, as in `https:/a.test` and `https:// a.test`.
    if let Some((scheme, rest)) = raw_url
        .split_once(":/")
        .filter(|(scheme, _)| !scheme.contains('/'))
    {
        let rest = rest.trim_start_matches(['/', ' ']);
        return web_url(&format!("{scheme}://{rest}")).ok_or_else(not_web);
    }
    let raw_url = raw_url.trim_start_matches("//");
    let mut url = web_url(&format!("https://{raw_url}")).ok_or_else(not_web)?;
    // Without a scheme, a path, a lone word or `mailto:a@b.test` would parse as a host too.
    let typed_host = raw_url.split(['/', '?', '#']).next().unwrap_or_default();
    let is_host = typed_host.contains(['.', ':']) || typed_host == "localhost";
    if !is_host || typed_host.starts_with('.') || typed_host.contains('@') {
        return Err(not_web());
    }
    if url.port().is_some() {
        // A port other than 443 is most often a development server's.
        _ = url.set_scheme("http");
    }
    Ok(url)
}

/// Repairs `https://https://a.test` and `httpshttps://a.test`.
fn without_doubled_scheme(raw_url: &str) -> &str {
    let rests = ["https://", "http://", "https", "http"].map(|first| raw_url.strip_prefix(first));
    let has_scheme = |rest: &&str| rest.starts_with("https://") || rest.starts_with("http://");
    rests
        .into_iter()
        .flatten()
        .find(has_scheme)
        .unwrap_or(raw_url)
}

/// Removes the brackets, quotes or Markdown link around a URL.
fn unwrap(text: &str) -> &str {
    let text = text.trim();
    if let Some(link) = text
        .strip_prefix('[')
        .and_then(|link| link.strip_suffix(')'))
        && let Some((_, target)) = link.rsplit_once("](")
    {
        return target;
    }
    let text = text
        .strip_prefix("[\"")
        .and_then(|list| list.strip_suffix("\"]"))
        .unwrap_or(text);
    text.trim_matches(['<', '>', '"', '\'', '`']).trim()
}

pub fn bad_url(cause: &str) -> Failure {
    let hint = Hint::Text {
        model:
            "Call again with one full URL that begins with https://. To find one, use web_search."
                .into(),
        person: "Give one full URL that begins with https://.".into(),
    };
    Failure::new(Kind::BadQuery, cause, hint)
}

/// The URL to request for `url`. It has no login, since we send no credentials.
pub fn to_request(url: Url) -> Url {
    let mut url = google_target(&url).unwrap_or(url);
    _ = url.set_username("");
    _ = url.set_password(None);
    url
}

/// Whether two URLs have the same host and path, but for `www` and a final slash.
pub fn is_same_page(a: &Url, b: &Url) -> bool {
    let place = |url: &Url| {
        let host = url
            .host_str()
            .unwrap_or_default()
            .trim_start_matches("www.");
        format!("{host}{}", url.path().trim_end_matches('/'))
    };
    place(a) == place(b)
}

/// A link from Google's result pages answers a program with a notice, and no redirect.
fn google_target(url: &Url) -> Option<Url> {
    if !matches!(url.host_str()?, "google.com" | "www.google.com") || url.path() != "/url" {
        return None;
    }
    let mut targets = url
        .query_pairs()
        .filter(|(name, _)| name == "q" || name == "url");
    targets.find_map(|(_, target)| web_url(&target))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls() {
        for (text, expected) in [
            ("a.test/x#y", Some("https://a.test/x#y")),
            (" <HTTP://a.test/x_(y)> ", Some("http://a.test/x_(y)")),
            ("[Docs](https://a.test/)", Some("https://a.test/")),
            (r#"["https://a.test/"]"#, Some("https://a.test/")),
            (
                "//a.test/?to=https://b.test",
                Some("https://a.test/?to=https://b.test"),
            ),
            ("https:// a.test/x", Some("https://a.test/x")),
            ("http:/a.test", Some("http://a.test/")),
            ("https://https://a.test", Some("https://a.test/")),
            ("httpshttps://a.test", Some("https://a.test/")),
            ("localhost:3000", Some("http://localhost:3000/")),
            ("", None),
            ("tides", None),
            ("what is node.js", None),
            ("/etc/os.conf", None),
            ("./notes.md", None),
            ("file:///etc/hostname", None),
            ("mailto:me@a.test", None),
            ("javascript:void(0)", None),
        ] {
            assert_eq!(
                parse(text).ok().as_ref().map(Url::as_str),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn requests() {
        for (raw_url, expected) in [
            (
                "https://www.google.com/url?q=&url=https%3A%2F%2Fa.test%2Fx",
                "https://a.test/x",
            ),
            (
                "https://www.google.com/url?q=file:///x",
                "https://www.google.com/url?q=file:///x",
            ),
            ("https://me:secret@a.test/", "https://a.test/"),
        ] {
            let url = to_request(raw_url.parse().unwrap());
            assert_eq!(url.as_str(), expected);
        }
    }
}
