//! The Keenable engine: a hosted search that needs no account.

use std::sync::Arc;
use std::time::Duration;

use reqwest::{Method, StatusCode};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use url::Host;

use super::{Profile, Request, hosted_failure};
use crate::answer::{Answer, Hit, MAX_RESULTS};
use crate::config::KeenableSettings;
use crate::error::{Failure, Kind};
use crate::json::{List, lenient};
use crate::query::Scope;
use crate::system::http::{self, Http, Reply};
use crate::text::one_line;
use crate::web_url::web_url;

pub const PROFILE: Profile = Profile::of_excerpts(
    "keenable",
    "With keenable, Keenable receives your queries. It logs them with your IP\n\
     address, and may keep them and train on them.",
);

const EXCERPT_CHARS: usize = 800;
/// How many results are asked for when part of the domain filter cannot be sent, and so is applied
/// to the results.
const RESULTS_TO_FILTER: usize = 30;

#[derive(Default, Serialize)]
struct SearchRequest<'a> {
    query: String,
    max_results: usize,
    snippet_max_length: usize,
    #[serde(flatten)]
    options: Option<Options<'a>>,
}

/// The fields that a search can do without, should Keenable stop taking one of them.
#[derive(Serialize)]
struct Options<'a> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    include_domains: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    exclude_domains: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    published_after: Option<String>,
    /// Cards are results that Keenable writes itself, whose URLs expire after a day.
    disable_cards: bool,
}

/// A reply without `results` is an error, whatever its status.
#[derive(Deserialize)]
struct SearchReply {
    results: List<Hit>,
}

lenient! {
    struct ErrorReply {
        error: String,
        message: String,
        code: String,
        retry_after_seconds: Option<u64>,
    }
}

pub struct Keenable {
    pub settings: KeenableSettings,
    pub http: Arc<Http>,
}

impl Keenable {
    pub async fn search(&self, request: &Request<'_>) -> Result<Answer, Failure> {
        let deadline = request.begin_lookup(&PROFILE);
        let mut body = search_request(request);
        let mut reply = self.post(&body, deadline).await?;
        if matches!(reply.status.as_u16(), 400 | 422) {
            body.options = None;
            if !request.query.domains.is_empty() {
                body.max_results = RESULTS_TO_FILTER;
            }
            reply = self.post(&body, deadline).await?;
        }
        let results = match reply.json::<SearchReply>() {
            Ok(body) if reply.status == StatusCode::OK => body.results,
            _ => return Err(self.classify(&reply)),
        };
        let mut answer = Answer::from_hits(results.0, &request.query.domains);
        let note = match body.options.and_then(|options| options.published_after) {
            Some(date) => Some(format!(
                "Recency: only pages published since {date} were asked for."
            )),
            None => (request.query.recency).map(|_| {
                "Recency: Keenable refused the date, so pages of any age are shown.".into()
            }),
        };
        answer.notes.extend(note);
        Ok(answer)
    }

    /// Sends an empty request, which Keenable refuses without searching.
    pub async fn probe(&self, deadline: Instant) -> Result<String, Failure> {
        let reply = self.post(&SearchRequest::default(), deadline).await?;
        match reply.status.as_u16() {
            200 | 400 | 422 => Ok("reachable".into()),
            _ => Err(self.classify(&reply)),
        }
    }

    async fn post(&self, body: &SearchRequest<'_>, deadline: Instant) -> Result<Reply, Failure> {
        let base = self.settings.base_url.trim_end_matches('/');
        let path = if self.settings.key.is_some() {
            "v1/search"
        } else {
            "v1/search/public"
        };
        let url = web_url(&format!("{base}/{path}")).ok_or_else(|| {
            let cause = "KEENABLE_API_URL is not an http(s) URL.";
            Failure::fix(Kind::BadOption, cause, "correct or unset it")
        })?;
        let mut request = self.http.request(Method::POST, url)?.json(body);
        // Keenable refuses an app that does not name itself.
        request = request.header("x-keenable-title", "agy-search");
        if let Some(key) = &self.settings.key {
            request = request.header("x-api-key", http::key_header("", key)?);
        }
        self.http.exchange(request, deadline).await
    }

    fn classify(&self, reply: &Reply) -> Failure {
        let error = match reply.json::<ErrorReply>() {
            Err(not_json) if reply.status == StatusCode::OK => return not_json,
            error => error.unwrap_or_default(),
        };
        let message = one_line(&format!("{} {}", error.error, error.message));
        let cause = reply.cause("Keenable", &message);
        let wait = error
            .retry_after_seconds
            .map(Duration::from_secs)
            .or(reply.retry_after());
        match (reply.status.as_u16(), error.code.as_str()) {
            (_, "public_rate_limit_hourly") => {
                let action = "wait up to an hour, or set KEENABLE_API_KEY to a free key and list keenable after any other engines in `agy-search setup --engine`";
                Failure::fix(Kind::Quota, cause, action).with_wait(wait)
            }
            (_, "public_rate_limit_per_second" | "search_overloaded") | (429 | 500.., _) => {
                Failure::overloaded("Keenable", cause, wait)
            }
            _ => {
                let action =
                    "check that no proxy blocks or alters the request, and update agy-search";
                hosted_failure("Keenable", reply, cause, self.settings.key.as_ref(), action)
            }
        }
    }
}

fn search_request<'a>(request: &Request<'a>) -> SearchRequest<'a> {
    let domains = &request.query.domains;
    let include_domains =
        Vec::from_iter(domains.allowed.iter().map(|domain| with_suffix_dot(domain)));
    let blocked_hosts = domains.blocked.iter().filter(|scope| is_host(scope));
    let exclude_domains: Vec<_> = blocked_hosts.map(|scope| scope.domain.as_str()).collect();
    let is_all_sent = exclude_domains.len() == domains.blocked.len();
    let recency = request.query.recency;
    SearchRequest {
        query: one_line(&request.query.text),
        max_results: if is_all_sent {
            MAX_RESULTS
        } else {
            RESULTS_TO_FILTER
        },
        snippet_max_length: EXCERPT_CHARS,
        options: Some(Options {
            include_domains,
            exclude_domains,
            published_after: recency.map(|recency| recency.start(request.today).to_string()),
            disable_cards: true,
        }),
    }
}

/// Keenable tells a suffix such as `.gov` from a host by its leading dot.
fn with_suffix_dot(domain: &str) -> String {
    if domain.contains('.') {
        domain.into()
    } else {
        format!(".{domain}")
    }
}

/// Keenable refuses a request that excludes a suffix, a path or an IP address.
fn is_host(scope: &Scope) -> bool {
    let is_name = matches!(Host::parse(&scope.domain), Ok(Host::Domain(_)));
    is_name && scope.domain.contains('.') && scope.path.is_empty()
}
