//! The proxies that `--proxy` or the usual variables name.

use url::Url;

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

impl ProxySettings {
    /// The proxy that agy must be told of. It reads the variables itself, but neither our flag nor
    /// the `system` proxy of macOS.
    pub fn for_agy(&self, system: impl FnOnce() -> Option<Url>) -> Option<Proxy> {
        match (&self.https, &self.http) {
            (None, None) => system().map(|url| Proxy {
                setting: "the system's proxy",
                raw_url: url.into(),
            }),
            (https, _) => https.clone().filter(|proxy| proxy.setting == Proxy::FLAG),
        }
    }
}

impl Proxy {
    /// The `setting` of a proxy that agy cannot learn of from the usual variables.
    pub const FLAG: &str = "--proxy";

    /// The URL in the form that reqwest needs, or `None` if it is not a proxy's.
    pub fn url(&self) -> Option<Url> {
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
        // A URL's host may hold more than an HTTP client accepts, as in `${PROXY}`. Such a proxy
        // would be ignored in silence.
        let is_in_host = |c: char| c.is_ascii_alphanumeric() || "-._[]:".contains(c);
        url.host_str()?.chars().all(is_in_host).then_some(url)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agy_is_told_of_a_flag_or_else_of_the_systems_proxy() {
        let system = "http://system.test/".parse().ok();
        for (setting, system, expected) in [
            (Some(Proxy::FLAG), system.clone(), Some("named.test")),
            (Some("HTTPS_PROXY"), system.clone(), None),
            (None, system, Some("http://system.test/")),
            (None, None, None),
        ] {
            let raw_url = "named.test".into();
            let settings = ProxySettings {
                https: setting.map(|setting| Proxy { setting, raw_url }),
                ..ProxySettings::default()
            };
            let raw_url = settings.for_agy(|| system).map(|proxy| proxy.raw_url);
            assert_eq!(raw_url.as_deref(), expected, "{setting:?}");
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
                Some("socks5h://proxy.test:1080/"),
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
            let proxy = Proxy {
                setting: Proxy::FLAG,
                raw_url: raw_url.into(),
            };
            assert_eq!(proxy.url().as_ref().map(Url::as_str), expected, "{raw_url}");
        }
    }
}
