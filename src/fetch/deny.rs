//! The sites that the user has denied to Claude Code's own WebFetch, and so to us.

use url::{Host, Url};
use wildmatch::WildMatchPattern;

use crate::error::{Failure, Kind};

/// A pattern in which `*` is the only wildcard.
type Glob = WildMatchPattern<'*', '\0'>;

/// Claude Code's deny rules, of which only those like `WebFetch(domain:a.test)` count. A bare
/// `WebFetch` is how a user removes the built-in tool in favour of ours.
#[derive(Clone)]
pub struct DenyRules(pub Vec<String>);

impl DenyRules {
    pub fn check(&self, url: &Url) -> Result<(), Failure> {
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        let Some(rule) = self.0.iter().find(|rule| denies(rule, host)) else {
            return Ok(());
        };
        let cause = format!("the rule {rule} in Claude Code's settings denies {host}.");
        let advice = "The user has forbidden this site, so do not try to read it in any other way.";
        Err(Failure::advise(Kind::Denied, cause, advice))
    }
}

/// Matches as Claude Code does. A leading `*.` is any subdomain, a lone `*` is any host, and any other
/// `*` stays within one label.
fn denies(rule: &str, host: &str) -> bool {
    let domain = rule.strip_prefix("WebFetch(domain:");
    let Some(domain) = domain.and_then(|domain| domain.strip_suffix(')')) else {
        return false;
    };
    let pattern = match Host::parse(domain) {
        Ok(punycode) if !domain.is_ascii() => punycode.to_string(),
        _ => domain.to_lowercase(),
    };
    let patterns = Vec::from_iter(pattern.trim_end_matches('.').rsplit('.'));
    let labels = Vec::from_iter(host.rsplit('.'));
    let has_depth = match patterns.last() {
        Some(&"*") => labels.len() >= patterns.len(),
        _ => labels.len() == patterns.len(),
    };
    has_depth
        && patterns
            .iter()
            .zip(labels)
            .all(|(pattern, label)| Glob::new(pattern).matches(label))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn domains() {
        for (domain, host, expected) in [
            ("A.test", "a.TEST.:8443", true),
            ("a.test.", "a.test", true),
            ("a.test", "www.a.test", false),
            ("test", "a.test", false),
            ("*.a.test", "x.y.a.test", true),
            ("*.a.test", "a.test", false),
            ("*", "x.a.test", true),
            ("a.*", "a.test", true),
            ("a.*", "a.b.test", false),
            ("x.*.test", "x.a.test", true),
            ("*a.test", "x.a.test", false),
            ("c*n*e.test", "cdn-edge.test", true),
            ("ab*ba.test", "aba.test", false),
            ("Bücher.test", "xn--bcher-kva.test", true),
            ("*.bücher.test", "x.bücher.test", true),
            ("xn--bcher-kva.test", "bücher.test", true),
            ("*.0.0.1", "11.0.0.1", true),
            ("[2600::1]", "[2600::1]", true),
            ("a.tes?", "a.test", false),
            ("a.test:443", "a.test", false),
            ("a.test/x", "a.test/x", false),
            ("https://a.test", "a.test", false),
            (" a.test", "a.test", false),
            ("", "a.test", false),
        ] {
            let rules = DenyRules(vec![
                "WebFetch".into(),
                format!("WebFetch(domain:{domain})"),
            ]);
            let url = format!("https://{host}").parse().unwrap();
            assert_eq!(rules.check(&url).is_err(), expected, "{domain} on {host}");
        }
    }
}
