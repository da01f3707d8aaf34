//! The proxies that `--proxy` or the usual variables name.

use url::{Position, Url};

use super::scrub;
use crate::error::{Failure, Kind};
use crate::text::clip;

const MAX_QUOTED_CHARS: usize = 200;

#[derive(Clone, Default, Hash)]
pub struct ProxySettings {
    pub https: Option<Proxy>,
    pub http: Option<Proxy>,
    /// The value of `NO_PROXY`.
    pub exceptions: String,
}

#[derive(Clone, Hash, PartialEq)]
pub struct Proxy {
    /// The flag or variable that named it.
    pub setting: &'static str,
    /// The proxy's URL as it was typed.
    pub raw_url: String,
}

impl Proxy {
    /// The URL in the form that reqwest needs. One that reqwest would ignore in silence is an error.
    pub fn url(&self) -> Result<Url, Failure> {
        self.parse()
            .ok_or_else(|| self.unusable("is not the URL of a proxy"))
    }

    /// The URL in the form that a Go program such as agy reads.
    pub fn url_for_go(&self) -> Result<String, Failure> {
        let url = self.url()?;
        if url.scheme().starts_with("socks4") {
            return Err(self.unusable("is a SOCKS4 proxy, which agy cannot use"));
        }
        // Go's `socks5` already lets the proxy resolve names, and older versions know no other.
        let raw_url = url.as_str().replacen("socks5h:", "socks5:", 1);
        Ok(raw_url.trim_end_matches('/').into())
    }

    fn unusable(&self, problem: &str) -> Failure {
        let value = clip(&scrub(&self.raw_url), MAX_QUOTED_CHARS);
        let cause = format!("{} {problem}: {value}", self.setting);
        let action = "write it as http://HOST:PORT or socks5://HOST:PORT, in its variable or with \
            `agy-search setup --proxy URL`";
        Failure::fix(Kind::BadOption, cause, action)
    }

    fn parse(&self) -> Option<Url> {
        let (scheme, rest) = self
            .raw_url
            .split_once("://")
            .unwrap_or(("http", &self.raw_url));
        // The proxy must resolve names: where one is needed, the local DNS is often blocked too.
        let scheme = match scheme.to_lowercase().as_str() {
            "http" => "http",
            "https" => "https",
            "socks" | "socks5" | "socks5h" => "socks5h",
            "socks4" => "socks4",
            "socks4a" => "socks4a",
            _ => return None,
        };
        let url = Url::parse(&format!("{scheme}://{rest}")).ok()?;
        let url = Url::parse(&url[..Position::BeforePath]).ok()?;
        // A URL's host may hold more than an HTTP client accepts, as in `${PROXY}`.
        let is_in_host = |c: char| c.is_ascii_alphanumeric() || "-._[]:".contains(c);
        url.host_str()?.chars().all(is_in_host).then_some(url)
    }
}

#[cfg(test)]
mod tests {
    use hyper_util::client::proxy::matcher::Matcher;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn proxy(raw_url: &str) -> Proxy {
        Proxy {
            setting: "--proxy",
            raw_url: raw_url.into(),
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn reqwest_ignores_no_url_that_we_accept(
            raw_url in "(http://|socks://|socks4://)?([ -~é]{0,6}@)?(a.test|\\[::1]|[ -~]{1,3})(:80)?([/?#][ -~]{0,6})?"
        ) {
            let is_used = |url: Url| {
                let matcher = Matcher::builder().all(url.as_str()).build();
                matcher.intercept(&"https://b.test".parse().unwrap()).is_some()
            };
            prop_assert!(proxy(&raw_url).parse().is_none_or(is_used));
        }
    }

    #[test]
    fn urls() {
        for (raw_url, expected) in [
            ("127.0.0.1:7890", Some("http://127.0.0.1:7890/")),
            (
                "HTTP://me:p@ss@proxy.test",
                Some("http://me:p%40ss@proxy.test/"),
            ),
            (
                "socks://proxy.test:1080/",
                Some("socks5h://proxy.test:1080"),
            ),
            ("socks5://proxy.test", Some("socks5h://proxy.test")),
            ("ftp://proxy.test", None),
            ("not a proxy", None),
            ("socks5://", None),
            ("${PROXY}", None),
            ("$PROXY", None),
            ("socks5://{host}:1080", None),
            ("[::1]:7890", Some("http://[::1]:7890/")),
        ] {
            let url = proxy(raw_url).parse();
            assert_eq!(url.as_ref().map(Url::as_str), expected, "{raw_url}");
        }
    }
}
