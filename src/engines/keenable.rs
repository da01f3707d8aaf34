//! The Keenable engine: a hosted search that needs no account.

use std::{sync::Arc, time::Duration};

use reqwest::{StatusCode, header::HeaderName};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::{Profile, Request};
use crate::{
    answer::{Answer, Hit, MAX_RESULTS, web_url},
    config::KeenableSettings,
    diagnosis::Check,
    error::{Failure, Hint, Kind},
    json::{each_or_default, or_default},
    system::http::{self, Http, Reply},
    text::one_line,
};

pub const PROFILE: Profile = Profile::of_excerpts(
    "keenable",
    "With keenable, Keenable receives your queries. It logs them with your IP\n\
     address, and may keep them and train on them.",
);

/// Keenable refuses an app that does not name itself.
const APP_HEADER: HeaderName = HeaderName::from_static("x-keenable-title");
const KEY_HEADER: HeaderName = HeaderName::from_static("x-api-key");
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
    #[serde(deserialize_with = "each_or_default")]
    results: Vec<SearchResult>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SearchResult {
    #[serde(deserialize_with = "or_default")]
    url: String,
    #[serde(deserialize_with = "or_default")]
    title: String,
    #[serde(deserialize_with = "or_default")]
    snippet: String,
    #[serde(deserialize_with = "or_default")]
    published_at: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ErrorReply {
    #[serde(deserialize_with = "or_default")]
    error: String,
    #[serde(deserialize_with = "or_default")]
    message: String,
    #[serde(deserialize_with = "or_default")]
    code: String,
    #[serde(deserialize_with = "or_default")]
    retry_after_seconds: Option<u64>,
}

pub struct Keenable {
    pub settings: KeenableSettings,
    http: Arc<Http>,
}

impl Keenable {
    pub fn new(settings: KeenableSettings, http: &Arc<Http>) -> Self {
        Self {
            settings,
            http: http.clone(),
        }
    }

    pub async fn search(&self, request: &Request<'_>) -> Result<Answer, Failure> {
        let body = search_request(request);
        let reply = self.post(&body, request.begin_lookup(&PROFILE)).await?;
        let results = match reply.json::<SearchReply>() {
            Ok(body) if reply.status == StatusCode::OK => body.results,
            _ => return Err(self.classify(&reply)),
        };
        let hits = results.into_iter().map(|result| Hit {
            url: result.url,
            title: result.title,
            published: result.published_at,
            excerpt: result.snippet,
        });
        let mut answer = Answer::from_hits(hits, &request.query.domains);
        if let Some(date) = body.published_after {
            answer.notes.push(format!(
                "Recency: only pages published since {date} were asked for."
            ));
        }
        Ok(answer)
    }

    /// Sends an empty request, which Keenable refuses without searching.
    pub async fn diagnose(&self, limit: Duration) -> Check {
        let failure = match self
            .post(&SearchRequest::default(), Instant::now() + limit)
            .await
        {
            Ok(reply) if matches!(reply.status.as_u16(), 200 | 400 | 422) => {
                return Check::ok(PROFILE.name, "reachable");
            }
            Ok(reply) => self.classify(&reply),
            Err(failure) => failure,
        };
        Check::from_failure(PROFILE.name, &failure)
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
            Failure::new(Kind::BadOption, cause, Hint::fix("correct or unset it"))
        })?;
        let mut request = http::post_json(url, body)?;
        http::set_header(&mut request, APP_HEADER, "agy-search");
        if let Some(key) = &self.settings.key {
            http::set_key(&mut request, KEY_HEADER, "", key)?;
        }
        self.http.exchange(request, deadline).await
    }

    fn classify(&self, reply: &Reply) -> Failure {
        let error = match reply.json::<ErrorReply>() {
            Err(not_json) if reply.status == StatusCode::OK => return not_json,
            error => error.unwrap_or_default(),
        };
        let status = reply.status.as_u16();
        let message = one_line(&format!("{} {}", error.error, error.message));
        let message = if message.is_empty() {
            reply.quote()
        } else {
            message
        };
        let cause = format!("Keenable, HTTP {status}: {message}");
        let wait = error
            .retry_after_seconds
            .map(Duration::from_secs)
            .or(reply.retry_after());
        match (status, error.code.as_str()) {
            (_, "public_rate_limit_hourly") => {
                let action = "wait up to an hour, or set KEENABLE_API_KEY to a free key and use --engine keenable";
                Failure::new(Kind::Quota, cause, Hint::fix(action)).with_wait(wait)
            }
            (_, "public_rate_limit_per_second" | "search_overloaded") | (429 | 500.., _) => {
                Failure::overloaded("Keenable", cause).with_wait(wait)
            }
            (401, _) if self.settings.key.is_some() => Failure::new(
                Kind::BadKey,
                cause,
                Hint::fix("set KEENABLE_API_KEY to a valid key, or unset it"),
            ),
            (402, _) => Failure::new(
                Kind::Credits,
                cause,
                Hint::fix("add credit at Keenable, or use --engine free"),
            ),
            (_, "invalid_parameter") => {
                let hint = Hint::text(
                    "Keenable did not accept this search. Try a shorter query, without filters.",
                );
                Failure::new(Kind::Refused, cause, hint)
            }
            (300.., _) => {
                let action =
                    "check that no proxy blocks or alters the request, and update agy-search";
                Failure::new(Kind::ApiRejected, cause, Hint::fix(action))
            }
            _ => Failure::new(Kind::Unknown, cause, Hint::Retry),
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
