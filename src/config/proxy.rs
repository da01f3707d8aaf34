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
    /// As it was typed.
    pub address: String,
}

impl Proxy {
    /// The `setting` of a proxy that agy cannot learn of from the usual variables.
    pub const FLAG: &str = "--proxy";

    /// The address in the form that reqwest needs, or `None` if it is not a proxy's.
    pub fn url(&self) -> Option<Url> {
        let (scheme, rest) = self
            .address
            .split_once("://")
            .unwrap_or(("http", &self.address));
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
        url.has_host().then_some(url)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses() {
        for (address, expected) in [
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
        ] {
            let proxy = Proxy {
                setting: Proxy::FLAG,
                address: address.into(),
            };
            assert_eq!(proxy.url().as_ref().map(Url::as_str), expected, "{address}");
        }
    }
}
