//! The SearXNG engine: the user's own instance of that metasearch server.

use std::sync::Arc;

use reqwest::header::LOCATION;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use tokio::time::Instant;
use url::Url;

use super::{Profile, Request};
use crate::answer::{Answer, Hit};
use crate::error::{Failure, Hint, Kind};
use crate::json::{List, lenient};
use crate::query::Query;
use crate::system::http::{Http, Reply, host_and_port};
use crate::text::one_line;
use crate::web_url::{is_public_name, web_url};

const SET_OWN_URL: &str = "run `agy-search setup --searxng-url URL` with the instance's own URL";

pub const PROFILE: Profile = Profile::of_excerpts(
    "searxng",
    "With searxng, your instance receives your queries, and passes them on to the\n\
     search services that it is set up to ask.",
);

/// The most redirects that are followed: enough for an upgrade to https and a moved path.
const MAX_REDIRECTS: usize = 3;
/// The most direct answers, and the most infoboxes, so that they leave room for results.
const MAX_EXTRAS: usize = 2;
/// A word that begins with one of these picks an engine, a language or a timeout, or leaves the
/// instance for another site.
const COMMAND_PREFIXES: [char; 4] = ['!', ':', '<', '?'];

#[derive(Deserialize)]
struct SearchReply {
    results: List<Hit>,
    /// The services that failed. Each is a name and a reason, in the instance's language.
    #[serde(default)]
    unresponsive_engines: List<Vec<String>>,
    #[serde(default)]
    answers: List<DirectAnswer>,
    /// Wikipedia's hit comes only as one of these.
    #[serde(default)]
    infoboxes: List<Infobox>,
}

lenient! {
    struct DirectAnswer {
        answer: String,
        url: Option<String>,
    }

    struct Infobox {
        /// The infobox's title.
        infobox: String,
        /// The infobox's id, which is usually its URL.
        id: String,
        content: String,
        urls: List<InfoboxLink>,
    }

    struct InfoboxLink {
        url: String,
    }
}

pub struct Searxng {
    /// The instance's URL as the user typed it.
    pub raw_url: Option<String>,
    pub http: Arc<Http>,
}

impl Searxng {
    pub async fn search(&self, request: &Request<'_>) -> Result<Answer, Failure> {
        let query = request.query;
        let mut answer = self.answer(query, request.begin_lookup(&PROFILE)).await?;
        if let Some(recency) = query.recency {
            answer.notes.push(format!(
                "Recency ({recency}) was applied, by asking only services that know dates."
            ));
        }
        Ok(answer)
    }

    /// Runs a search, because `/healthz` says OK even when searches are refused.
    pub async fn probe(&self, deadline: Instant) -> Result<String, Failure> {
        let answer = self
            .answer(&Query::new("searxng", &[], &[])?, deadline)
            .await?;
        Ok(format!(
            "a test search gave {} results",
            answer.sources().count()
        ))
    }

    pub fn endpoint(&self) -> Result<Url, Failure> {
        let cause = match self.raw_url.as_deref().map(search_endpoint) {
            Some(Some(url)) => return Ok(url),
            Some(None) => "the SearXNG URL is not http or https.",
            None => "no SearXNG URL is set.",
        };
        let action = "name the instance, as in `agy-search setup --searxng-url http://localhost:8080`, or set SEARXNG_URL";
        Err(Failure::fix(Kind::BadOption, cause, action))
    }

    async fn answer(&self, query: &Query, deadline: Instant) -> Result<Answer, Failure> {
        let mut url = self.endpoint()?;
        let mut parameters = vec![("q", search_terms(query)), ("format", "json".into())];
        parameters.extend(
            query
                .recency
                .map(|recency| ("time_range", recency.to_string())),
        );
        // The parameters in the user's URL, such as `language`, are kept.
        let mut own: Vec<_> = url.query_pairs().into_owned().collect();
        own.retain(|(name, _)| parameters.iter().all(|(ours, _)| ours != name));
        url.query_pairs_mut()
            .clear()
            .extend_pairs(parameters)
            .extend_pairs(own);
        let reply = self.get(url, deadline).await?;
        if reply.status != StatusCode::OK {
            return Err(classify(&reply));
        }
        let body: SearchReply = reply.json().map_err(|failure| Failure {
            hint: Hint::retry_or_fix(SET_OWN_URL),
            ..failure
        })?;
        let mut hits = Vec::new();
        let mut own_answers = Vec::new();
        for DirectAnswer { answer, url } in body.answers.iter().take(MAX_EXTRAS) {
            match url.as_deref().and_then(web_url) {
                Some(url) => hits.push(Hit::new(url.as_str(), "", answer)),
                None => own_answers.push(answer.as_str()),
            }
        }
        hits.extend(body.infoboxes.iter().take(MAX_EXTRAS).map(Infobox::to_hit));
        hits.extend(body.results.0);
        let own_answers = own_answers.join("\n");
        if hits.is_empty() && own_answers.is_empty() && !body.unresponsive_engines.is_empty() {
            return Err(all_unresponsive(&body.unresponsive_engines));
        }
        let mut answer = Answer::from_hits(hits, &query.domains);
        // An answer without a URL cannot be checked against the allowed domains.
        if query.domains.allowed.is_empty() {
            answer.set_direct_answer(&own_answers);
        }
        Ok(answer)
    }

    async fn get(&self, mut url: Url, deadline: Instant) -> Result<Reply, Failure> {
        for _ in 0..=MAX_REDIRECTS {
            let request = self.http.request(Method::GET, url.clone())?;
            let reply = self.http.exchange(request, deadline).await?;
            let Some(mut target) = redirect_target(&url, &reply) else {
                return Ok(reply);
            };
            if !is_same_instance(&url, &target) {
                let host = host_and_port(&target);
                return Err(misdirected(&format!(
                    "SearXNG redirected to {host}, which was not followed."
                )));
            }
            _ = target.set_username(url.username());
            _ = target.set_password(url.password());
            url = target;
        }
        Err(misdirected("SearXNG redirected too many times."))
    }
}

impl Infobox {
    fn to_hit(&self) -> Hit {
        let links = self.urls.iter().map(|link| &link.url);
        let raw_url = [&self.id]
            .into_iter()
            .chain(links)
            .find(|raw_url| web_url(raw_url).is_some());
        Hit::new(raw_url.unwrap_or(&self.id), &self.infobox, &self.content)
    }
}

/// The URL of `/search` on an instance that is given with or without a scheme, a path or a query.
fn search_endpoint(raw_url: &str) -> Option<Url> {
    let mut url = if raw_url.contains("://") {
        web_url(raw_url)?
    } else {
        with_scheme(raw_url)?
    };
    let directory = url.path().trim_end_matches('/').trim_end_matches("/search");
    url.set_path(&format!("{directory}/search"));
    url.set_fragment(None);
    Some(url)
}

/// A public name on the usual port gets https. Anything else is most likely a local instance.
fn with_scheme(raw_url: &str) -> Option<Url> {
    let secure = web_url(&format!("https://{raw_url}"))?;
    if secure.port().is_none() && secure.domain().is_some_and(can_have_certificate) {
        return Some(secure);
    }
    web_url(&format!("http://{raw_url}"))
}

fn search_terms(query: &Query) -> String {
    let text = one_line(&query.text);
    let mut terms: Vec<_> = text.split(' ').map(quote_command).collect();
    terms.push(query.domains.allow_operators());
    terms.push(query.domains.block_operators());
    one_line(&terms.join(" "))
}

fn redirect_target(url: &Url, reply: &Reply) -> Option<Url> {
    if !reply.status.is_redirection() {
        return None;
    }
    url.join(reply.headers.get(LOCATION)?.to_str().ok()?).ok()
}

fn is_same_instance(url: &Url, target: &Url) -> bool {
    let is_upgrade = target.scheme() == "https" && host_and_port(target) == host_and_port(url);
    target.origin() == url.origin() || is_upgrade
}

fn misdirected(cause: &str) -> Failure {
    Failure::fix(Kind::ApiRejected, cause, SET_OWN_URL)
}

fn classify(reply: &Reply) -> Failure {
    // The bodies are generic pages that say no more than the status.
    let cause = format!(
        "SearXNG answered HTTP {}{}.",
        reply.status,
        reply.proxy_note()
    );
    match reply.status.as_u16() {
        401 => Failure::fix(
            Kind::BadKey,
            cause,
            "put a valid login in SEARXNG_URL, as https://USER:PASSWORD@HOST",
        ),
        403 => Failure::fix(
            Kind::ApiRejected,
            cause,
            "add json to search.formats in the instance's settings.yml",
        ),
        429 => {
            let action = "set server.limiter to false in the instance's settings.yml, or add this machine to its pass_ip";
            Failure::fix(Kind::ApiRejected, cause, action)
        }
        _ if reply.suspected_proxy.is_some() => Failure::new(
            Kind::Overloaded,
            cause,
            Hint::retry_or_fix("add the instance to NO_PROXY, if the proxy cannot reach it"),
        ),
        500.. => Failure::new(
            Kind::Overloaded,
            cause,
            Hint::retry_or_fix("read the instance's log"),
        ),
        status if super::refuses_query(status) => {
            Failure::advise(Kind::Refused, cause, super::QUERY_NOT_ACCEPTED)
        }
        _ => misdirected(&cause),
    }
}

fn all_unresponsive(engines: &[Vec<String>]) -> Failure {
    let reasons: Vec<_> = engines.iter().map(|engine| engine.join(": ")).collect();
    let cause = format!(
        "SearXNG found nothing, and these services failed: {}.",
        reasons.join("; ")
    );
    let advice = "Try other words. If that keeps failing, enable other services in the instance, or check its network.";
    // The instance suspends a service that has failed, so it would give the same reply.
    Failure::advise(Kind::Overloaded, cause, advice).without_retry()
}

fn quote_command(word: &str) -> String {
    if word.starts_with(COMMAND_PREFIXES) {
        format!("\"{word}\"")
    } else {
        word.into()
    }
}

fn can_have_certificate(name: &str) -> bool {
    is_public_name(name) && !name.ends_with(".test")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls() {
        for (raw_url, expected) in [
            (
                "http://localhost:8080",
                Some("http://localhost:8080/search"),
            ),
            ("localhost:8080/", Some("http://localhost:8080/search")),
            (
                "searx.example.org",
                Some("https://searx.example.org/search"),
            ),
            ("nas.lan/searx/", Some("http://nas.lan/searx/search")),
            (
                "HTTPS://a.test/x/search/?q=%s#top",
                Some("https://a.test/x/search?q=%s"),
            ),
            (
                "https://me:p@ss@a.test/research",
                Some("https://me:p%40ss@a.test/research/search"),
            ),
            ("ftp://a.test", None),
            ("not a URL", None),
        ] {
            assert_eq!(
                search_endpoint(raw_url).as_ref().map(Url::as_str),
                expected,
                "{raw_url}"
            );
        }
    }

    #[test]
    fn no_word_is_a_command() {
        for (text, expected) in [
            ("!!g a\n<50\u{1c}:de", r#""!!g" a "<50" ":de""#),
            ("a != b, x:y", r#"a "!=" b, x:y"#),
        ] {
            assert_eq!(search_terms(&Query::new(text, &[], &[]).unwrap()), expected);
        }
    }
}
