//! The Gemini API engine: the grounded call that agy's search tool makes, made directly.
//!
//! This file sends the request. `reply` reads an answer, and `errors` reads a failure.

mod errors;
mod reply;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::{Method, RequestBuilder, StatusCode};
use serde_json::{Value, json};
use tokio::time::Instant;
use url::Url;

use super::{Profile, Request};
use crate::answer::{Answer, Phase};
use crate::config::{ApiKey, GeminiSettings};

use crate::error::{Failure, Kind};
use crate::system::http::{self, Http};
use crate::system::lock;
use crate::web_url::web_url;

pub const PROFILE: Profile = Profile {
    name: "gemini",
    gives_excerpts: false,
    // The API's terms forbid caching grounded results and changing their links.
    default_cache_ttl: Duration::ZERO,
    resolves_links_by_default: false,
    time_weight: 3,
    notice: "\
With gemini, Google receives your queries and bills your key. Export
GEMINI_API_KEY where Claude Code starts; setup never stores it.",
};

const ATTEMPT_LIMIT: Duration = Duration::from_secs(90);
const INSTRUCTION: &str = "Always use Google Search. Answer in short prose, with no preamble. Do \
                           not write links, citation marks or a list of sources.";

/// A field of the request that some models reject.
#[derive(Clone, Copy, Debug, PartialEq)]
enum OptionalField {
    Thinking,
    Store,
}

pub struct Gemini {
    pub settings: GeminiSettings,
    http: Arc<Http>,
    /// The optional fields that the model has not rejected.
    optional_fields: Mutex<Vec<OptionalField>>,
}

impl Gemini {
    pub fn new(settings: &GeminiSettings, http: &Arc<Http>) -> Self {
        Self {
            settings: settings.clone(),
            http: http.clone(),
            optional_fields: Mutex::new(vec![OptionalField::Thinking, OptionalField::Store]),
        }
    }

    pub async fn search(&self, request: &Request<'_>) -> Result<Answer, Failure> {
        let deadline = request.deadline.min(Instant::now() + ATTEMPT_LIMIT);
        let query = request.query;
        let url = self.generate_url()?;
        request
            .progress
            .enter(Phase::Search, "Searching through the Gemini API");
        let mut fields = lock(&self.optional_fields).clone();
        loop {
            let post = self
                .request(Method::POST, url.clone())?
                .json(&request_body(&request.prompt(), &fields));
            let reply = self.http.exchange(post, deadline).await?;
            if reply.status == StatusCode::OK {
                // Only a success shows that the fields were at fault, and not the query.
                lock(&self.optional_fields).retain(|field| fields.contains(field));
                let mut answer = reply::to_answer(reply.json()?)?;
                answer.notes.extend(query.unenforced_recency_note());
                return Ok(answer);
            }
            let rejected = errors::rejected_fields(&reply, &query.text, &fields);
            if rejected.is_empty() {
                return Err(errors::classify(&reply, &query.text, self.key()?));
            }
            tracing::warn!(
                ?rejected,
                "the Gemini API rejected a field; going on without"
            );
            fields.retain(|field| !rejected.contains(field));
        }
    }

    /// Lists one model. That is free, but says nothing of the key's search quota.
    pub async fn probe(&self, deadline: Instant) -> Result<String, Failure> {
        let request = self
            .request(Method::GET, self.models_url()?)?
            .query(&[("pageSize", 1)]);
        let reply = self.http.exchange(request, deadline).await?;
        if reply.status != StatusCode::OK {
            return Err(errors::classify(&reply, "", self.key()?));
        }
        Ok("the API key is accepted; only --live shows whether it has search quota".into())
    }

    pub fn key(&self) -> Result<&ApiKey, Failure> {
        self.settings.key.as_ref().ok_or_else(|| {
            let hint = errors::key_hint("GEMINI_API_KEY");
            Failure::new(Kind::BadKey, "GEMINI_API_KEY is not set.", hint)
        })
    }

    fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, Failure> {
        let key = http::key_header("", self.key()?)?;
        Ok(self
            .http
            .request(method, url)?
            .header("x-goog-api-key", key))
    }

    fn models_url(&self) -> Result<Url, Failure> {
        let base = self.settings.base_url.trim_end_matches('/');
        web_url(&format!("{base}/v1beta/models")).ok_or_else(|| {
            let cause = "GOOGLE_GEMINI_BASE_URL is not an http(s) URL.";
            Failure::fix(Kind::ApiRejected, cause, "correct or unset it")
        })
    }

    fn generate_url(&self) -> Result<Url, Failure> {
        let model = self.settings.model.trim_start_matches("models/");
        let mut url = self.models_url()?;
        if let Ok(mut path) = url.path_segments_mut() {
            path.push(&format!("{model}:generateContent"));
        }
        Ok(url)
    }
}

fn request_body(prompt: &str, optional_fields: &[OptionalField]) -> Value {
    let mut body = json!({
        "systemInstruction": {"parts": [{"text": INSTRUCTION}]},
        "contents": [{"role": "user", "parts": [{"text": prompt}]}],
        "tools": [{"google_search": {}}],
    });
    if optional_fields.contains(&OptionalField::Thinking) {
        body["generationConfig"] = json!({"thinkingConfig": {"thinkingLevel": "low"}});
    }
    if optional_fields.contains(&OptionalField::Store) {
        body["store"] = json!(false);
    }
    body
}
