//! Which sites a search may cite.
//!
//! `DomainFilter::parse` reads the allowed and blocked lists. The filter then judges either a
//! page's URL, or just the site that Google names for a link that was not resolved.

use derive_more::Display;
use url::{Position, Url};

use super::{MAX_QUOTED_CHARS, ignored_note, is_placeholder};
use crate::text::clip;

/// The most entries in one list. More would crowd the query out of the prompt.
const MAX_ENTRIES: usize = 20;
const MAX_DOMAIN_LEN: usize = 253;
const ALLOWED: &str = "allowed_domains";
const BLOCKED: &str = "blocked_domains";
/// The marks that open and close a phrase.
const QUOTES: [(char, char); 5] = [
    ('"', '"'),
    ('\'', '\''),
    ('`', '`'),
    ('“', '”'),
    ('「', '」'),
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DomainFilter {
    /// If any are given, only these domains and their subdomains pass.
    pub allowed: Vec<String>,
    /// The allowed entries that have a path. Only the query's words can ask an engine for those.
    pub wanted_paths: Vec<Scope>,
    pub blocked: Vec<Scope>,
}

/// A domain with its subdomains, or one path on them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display)]
#[display("{domain}{path}")]
pub struct Scope {
    pub domain: String,
    /// The path in lower case, with any query string. It is empty for the whole site.
    pub path: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Keep,
    Drop,
    /// The URL is an unresolved redirect link, so the filter cannot be applied.
    Unsure,
}

impl DomainFilter {
    /// Reads both lists, and adds a note for everything that is not done as it was written.
    pub fn parse(allowed: &[String], blocked: &[String], notes: &mut Vec<String>) -> Self {
        let (negated, allowed): (Vec<_>, Vec<_>) = split_entries(allowed)
            .into_iter()
            .partition(|entry| entry.starts_with('-'));
        if !negated.is_empty() {
            notes.push(format!(
                "Entries of {ALLOWED} that begin with a minus were blocked."
            ));
        }
        let blocked = [split_entries(blocked), negated].concat();
        let allowed = parse_list(ALLOWED, &allowed, notes);
        let mut filter = Self {
            blocked: parse_list(BLOCKED, &blocked, notes),
            ..Self::default()
        };

        for scope in allowed {
            if filter.blocked.contains(&scope) {
                filter.blocked.retain(|blocked| *blocked != scope);
                notes.push(ignored_note(
                    "the domain",
                    &scope.to_string(),
                    "it is in both lists",
                ));
                continue;
            }
            if !scope.path.is_empty() {
                let path = clip(&scope.path, MAX_QUOTED_CHARS);
                notes.push(format!(
                    "The path \"{path}\" was asked for in words, and all of {} was allowed.",
                    scope.domain
                ));
                filter.wanted_paths.push(scope.clone());
            }
            filter.allowed.push(scope.domain);
        }
        filter.allowed.dedup();
        filter
    }

    pub fn is_empty(&self) -> bool {
        self.allowed.is_empty() && self.blocked.is_empty()
    }

    /// The allowed domains in a search engine's syntax: `site:a.test OR site:b.test`.
    pub fn allow_operators(&self) -> String {
        let operators: Vec<_> = self
            .allowed
            .iter()
            .map(|domain| format!("site:{domain}"))
            .collect();
        operators.join(" OR ")
    }

    /// The blocked entries in a search engine's syntax: `-site:a.test -site:b.test/old`.
    pub fn block_operators(&self) -> String {
        let operators: Vec<_> = self
            .blocked
            .iter()
            .map(|scope| format!("-site:{scope}"))
            .collect();
        operators.join(" ")
    }

    pub fn judge_page(&self, url: &Url) -> Verdict {
        let host = url.host_str().unwrap_or_default();
        let path = url[Position::BeforePath..Position::AfterQuery].to_lowercase();
        let is_blocked = self.blocked.iter().any(|scope| scope.covers(host, &path));
        if self.allows(host) && !is_blocked {
            Verdict::Keep
        } else {
            Verdict::Drop
        }
    }

    /// Judges a link by the site that Google names, which is `python.org` for any page on
    /// `docs.python.org` too.
    pub fn judge_site(&self, site: Option<&str>) -> Verdict {
        let Some(site) = site else {
            if !self.allowed.is_empty() {
                return Verdict::Drop; // It cannot be shown to be allowed.
            }
            return if self.blocked.is_empty() {
                Verdict::Keep
            } else {
                Verdict::Unsure
            };
        };
        if self.blocked.iter().any(|scope| scope.covers(site, "")) {
            return Verdict::Drop;
        }
        if !self.allows(site) {
            let may_be_allowed = self.allowed.iter().any(|domain| is_within(domain, site));
            return if may_be_allowed {
                Verdict::Unsure
            } else {
                Verdict::Drop
            };
        }
        let overlaps =
            |scope: &Scope| is_within(&scope.domain, site) || is_within(site, &scope.domain);
        if self.blocked.iter().any(overlaps) {
            Verdict::Unsure
        } else {
            Verdict::Keep
        }
    }

    fn allows(&self, host: &str) -> bool {
        self.allowed.is_empty() || self.allowed.iter().any(|domain| is_within(host, domain))
    }
}

impl Scope {
    /// Reads `example.com`, `https://example.com/x`, `*.example.com` or `-site:example.com`.
    fn parse(entry: &str) -> Option<Self> {
        let entry = entry.to_lowercase();
        let entry = entry.trim_start_matches('-').trim_start_matches("site:");
        let raw_url = entry.split_once("://").map_or(entry, |(_, rest)| rest);
        let has_wildcard = raw_url.starts_with(['*', '.']);
        let raw_url = raw_url.trim_start_matches(['*', '.']);
        let url = Url::parse(&format!("https://{raw_url}")).ok()?;
        let host = url.domain()?.trim_end_matches('.');
        // A lone word is more often a site's name than a top-level domain, unless written `.gov`.
        let is_lone_word = !host.contains('.') && !has_wildcard;
        if is_lone_word || host.len() > MAX_DOMAIN_LEN || !host.split('.').all(is_label) {
            return None;
        }
        let path = url[Position::BeforePath..Position::AfterQuery].to_lowercase();
        Some(Self {
            domain: host.strip_prefix("www.").unwrap_or(host).into(),
            path: path.trim_end_matches(['/', '*']).into(),
        })
    }

    fn covers(&self, host: &str, path: &str) -> bool {
        let Some(below) = path.strip_prefix(&self.path) else {
            return false;
        };
        let ends_at_segment = below.is_empty() || below.starts_with(['/', '?', '&']);
        ends_at_segment && is_within(host, &self.domain)
    }
}

/// A query's text, parted from its `site:` and `-site:` operators.
#[derive(Default)]
pub struct SiteOperators {
    pub text: String,
    pub allowed: Vec<String>,
    pub blocked: Vec<String>,
}

impl SiteOperators {
    /// `None` if the query has none.
    pub fn take_from(query: &str) -> Option<Self> {
        let mut operators = Self::default();
        let mut words = Vec::new();
        let mut follows_operator = false;
        for word in words_and_phrases(query) {
            let entry = word.trim_matches(['(', ')', ',']).to_lowercase();
            let has_prefix = entry.starts_with("site:") || entry.starts_with("-site:");
            let is_operator = has_prefix && Scope::parse(&entry).is_some();
            if is_operator && entry.starts_with('-') {
                operators.blocked.push(entry);
            } else if is_operator {
                operators.allowed.push(entry);
            } else if !follows_operator || word != "OR" {
                words.push(word);
            }
            follows_operator = is_operator;
        }
        if operators.allowed.is_empty() && operators.blocked.is_empty() {
            return None;
        }
        operators.text = if words.is_empty() {
            query.into()
        } else {
            words.join(" ")
        };
        Some(operators)
    }
}

/// Splits a query at white space, except within a quoted phrase.
fn words_and_phrases(query: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut start = 0;
    let mut phrase_end = 0;
    for (offset, c) in query.char_indices() {
        if offset < phrase_end {
            continue;
        }
        let next = offset + c.len_utf8();
        // The marks in `don't` and `27"` open nothing.
        let follows_word = query[..offset].ends_with(|c: char| c.is_ascii_alphanumeric());
        if c.is_whitespace() {
            words.push(&query[start..offset]);
            start = next;
        } else if let Some((_, closing)) = QUOTES.iter().find(|(opening, _)| *opening == c)
            && !follows_word
            && let Some(length) = query[next..].find(*closing)
        {
            phrase_end = next + length + closing.len_utf8();
        }
    }
    words.push(&query[start..]);
    words.retain(|word| !word.is_empty());
    words
}

/// The domain that `text` names, if it names one.
pub fn parse_domain(text: &str) -> Option<String> {
    Some(Scope::parse(text)?.domain)
}

/// Whether `host` is `domain` or one of its subdomains.
fn is_within(host: &str, domain: &str) -> bool {
    let subdomain = host.trim_end_matches('.').strip_suffix(domain);
    subdomain.is_some_and(|subdomain| subdomain.is_empty() || subdomain.ends_with('.'))
}

fn is_label(label: &str) -> bool {
    let is_label_char = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    !label.is_empty() && label.chars().all(is_label_char)
}

/// The entries of a list, whether they came one by one, with commas, or as JSON in a string.
fn split_entries(values: &[String]) -> Vec<String> {
    // Without this, `-site: a.test` would split into two entries, and lose its minus.
    let text = values.join(",").to_lowercase().replace("site: ", "site:");
    text.split(|c: char| c.is_whitespace() || ",，、;[]\"'".contains(c))
        .filter(|entry| !is_placeholder(entry))
        .map(String::from)
        .collect()
}

/// Reads one list. It is sorted, so that the order of a list does not change the cache's key.
fn parse_list(name: &str, entries: &[String], notes: &mut Vec<String>) -> Vec<Scope> {
    let mut scopes = Vec::new();
    let mut unusable = Vec::new();
    for entry in entries {
        let Some(scope) = Scope::parse(entry) else {
            unusable.push(entry.as_str());
            continue;
        };
        if scopes.contains(&scope) {
            continue;
        }
        if scopes.len() == MAX_ENTRIES {
            notes.push(format!("Ignored {name} after the first {MAX_ENTRIES}."));
            break;
        }
        scopes.push(scope);
    }
    if !unusable.is_empty() {
        notes.push(ignored_note(name, &unusable.join(" "), "not a domain"));
    }
    scopes.sort();
    scopes
}

#[cfg(test)]
mod tests {
    use super::Verdict::*;
    use super::*;

    fn parse(allowed: &str, blocked: &str) -> (DomainFilter, String) {
        let mut notes = Vec::new();
        let filter = DomainFilter::parse(&[allowed.into()], &[blocked.into()], &mut notes);
        (filter, notes.join(" "))
    }

    #[test]
    fn lists() {
        for (allowed, blocked, operators, note) in [
            (
                "B.test，a.test a.test",
                "",
                "site:a.test OR site:b.test",
                "",
            ),
            ("['https://www.a.test:8443/']", "", "site:a.test", ""),
            ("*.a.test", "site:.gov", "site:a.test -site:gov", ""),
            ("", "a.test/Old/*", "-site:a.test/old", ""),
            (
                "a.test/forum",
                "",
                "site:a.test",
                "The path \"/forum\" was asked for",
            ),
            ("-site:a.test", "", "-site:a.test", "minus"),
            ("-site: a.test", "", "-site:a.test", "minus"),
            ("", "-site:a.test", "-site:a.test", ""),
            ("a.test b.test", "www.a.test", "site:b.test", "both lists"),
            ("a.test", "a.test/old", "site:a.test -site:a.test/old", ""),
            ("wikipedia", "null", "", "not a domain"),
        ] {
            let (filter, notes) = parse(allowed, blocked);
            let actual = format!("{} {}", filter.allow_operators(), filter.block_operators());
            assert_eq!(actual.trim(), operators, "{allowed} | {blocked}");
            assert!(notes.contains(note), "{allowed} | {blocked}: {notes}");
            assert_eq!(notes.is_empty(), note.is_empty(), "{notes}");
        }
    }

    #[test]
    fn operators_in_a_query() {
        for (query, expected) in [
            ("Site:a.test ferry", Some("ferry | site:a.test | ")),
            (
                "(site:a.test OR site:.gov) day OR night",
                Some("day OR night | site:a.test site:.gov | "),
            ),
            (
                "ferry -site:a.test/old",
                Some("ferry |  | -site:a.test/old"),
            ),
            (
                "site:a.test/boats oars",
                Some("oars | site:a.test/boats | "),
            ),
            ("site:a.test", Some("site:a.test | site:a.test | ")),
            ("\"use site:a.test to restrict\" help", None),
            ("intitle:“use site:a.test here” or 'a -site:b.test b'", None),
            (
                "\"a site:a.test b\" site:b.test \"c\"",
                Some("\"a site:a.test b\" \"c\" | site:b.test | "),
            ),
            (
                "27\" isn't site:a.test 32\" it's",
                Some("27\" isn't 32\" it's | site:a.test | "),
            ),
            (
                "what does site: or \"site:a.test\" do at a website:a.test",
                None,
            ),
        ] {
            let found = SiteOperators::take_from(query).map(|found| {
                [found.text, found.allowed.join(" "), found.blocked.join(" ")].join(" | ")
            });
            assert_eq!(found.as_deref(), expected, "{query}");
        }
    }

    #[test]
    fn pages() {
        for (allowed, blocked, raw_url, verdict) in [
            ("a.test", "", "https://docs.a.test./", Keep),
            ("a.test", "", "https://nota.test/", Drop),
            ("a.test", "", "https://a.test.evil.test/", Drop),
            ("a.test", "old.a.test", "https://old.a.test/x", Drop),
            ("", "a.test/old", "https://a.test/Old/1", Drop),
            ("", "a.test/old", "https://a.test/old?page=2", Drop),
            ("", "a.test/old", "https://a.test/older", Keep),
            ("", "a.test/watch?v=1", "https://a.test/watch?v=1&t=5", Drop),
            ("", "a.test/watch?v=1", "https://a.test/watch?v=12", Keep),
        ] {
            let (filter, _) = parse(allowed, blocked);
            assert_eq!(
                filter.judge_page(&raw_url.parse().unwrap()),
                verdict,
                "{raw_url}"
            );
        }
    }

    #[test]
    fn sites_of_unresolved_links() {
        for (allowed, blocked, site, verdict) in [
            ("a.test", "", Some("a.test"), Keep),
            ("docs.a.test", "", Some("a.test"), Unsure),
            ("b.test", "", Some("a.test"), Drop),
            ("", "a.test", Some("a.test"), Drop),
            ("", "old.a.test", Some("a.test"), Unsure),
            ("", "a.test/old", Some("a.test"), Unsure),
            ("a.test", "", None, Drop),
            ("", "a.test", None, Unsure),
            ("", "", None, Keep),
        ] {
            let (filter, _) = parse(allowed, blocked);
            assert_eq!(
                filter.judge_site(site),
                verdict,
                "{allowed} | {blocked} | {site:?}"
            );
        }
    }
}
