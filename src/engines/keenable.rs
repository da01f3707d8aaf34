//! The Keenable engine: a hosted search that needs no account.

use std::sync::Arc;
use std::time::Duration;

use reqwest::{Method, StatusCode};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::{Profile, Request, hosted_failure};
use crate::answer::{Answer, Hit, MAX_RESULTS, web_url};
use crate::config::KeenableSettings;
use crate::error::{Failure, Kind};
use crate::json::{List, lenient};
use crate::system::http::{self, Http, Reply};
use crate::text::one_line;

pub const PROFILE: Profile = Profile::of_excerpts(
    "keenable",
    "With keenable, Keenable receives your queries. It logs them with your IP\n\
     address, and may keep them and train on them.",
);

const EXCERPT_CHARS: usize = 800;
/// Asked for when part of the domain filter cannot be sent, and so is applied to the results.
const RESULTS_TO_FILTER: usize = 30;

#[derive(Default, Serialize)]
struct SearchRequest<'a> {
    query: String,
    max_results: usize,
    snippet_max_length: usize,
    /// Only one can be given.
    #[serde(skip_serializing_if = "Option::is_none")]
    site: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    exclude_domains: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    published_after: Option<String>,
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
        let body = search_request(request);
        let reply = self.post(&body, request.begin_lookup(&PROFILE)).await?;
        let results = match reply.json::<SearchReply>() {
            Ok(body) if reply.status == StatusCode::OK => body.results,
            _ => return Err(self.classify(&reply)),
        };
        let mut answer = Answer::from_hits(results.0, &request.query.domains);
        if let Some(date) = body.published_after {
            answer.notes.push(format!(
                "Recency: only pages published since {date} were asked for."
            ));
        }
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
            let cause = "KEENABLE_API_URL is not an http(s) address.";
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
                let action = "wait up to an hour, or set KEENABLE_API_KEY to a free key and use --engine keenable";
                Failure::fix(Kind::Quota, cause, action).with_wait(wait)
            }
            (_, "public_rate_limit_per_second" | "search_overloaded") | (429 | 500.., _) => {
                Failure::overloaded("Keenable", cause, wait)
            }
            (_, "invalid_parameter") => {
                let advice =
                    "Keenable did not accept this search. Try a shorter query, without filters.";
                Failure::advise(Kind::Refused, cause, advice)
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
    let site = match domains.allowed.as_slice() {
        [only] => Some(only.as_str()),
        _ => None,
    };
    let whole_sites = domains.blocked.iter().filter(|scope| scope.path.is_empty());
    let exclude_domains: Vec<_> = whole_sites.map(|scope| scope.domain.as_str()).collect();
    let is_all_sent = domains.allowed.len() <= 1 && exclude_domains.len() == domains.blocked.len();
    SearchRequest {
        query: one_line(&request.query.text),
        max_results: if is_all_sent {
            MAX_RESULTS
        } else {
            RESULTS_TO_FILTER
        },
        snippet_max_length: EXCERPT_CHARS,
        site,
        exclude_domains,
        published_after: request
            .query
            .recency
            .map(|recency| recency.start(request.today).to_string()),
    }
}
