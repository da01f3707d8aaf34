//! The Gemini API engine: the grounded call that agy's search tool makes, made directly.

mod errors;
pub mod reply;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use reqwest::{Method, Url, header::HeaderValue};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use crate::{
    answer::Answer,
    config::Config,
    engines::request::Attempt,
    error::{Failure, Kind},
    system::http,
    system::progress::Phase,
    system::secrets::scrub,
    system::single_flight::lock,
};

const ATTEMPT_LIMIT: Duration = Duration::from_secs(90);
/// Real replies reach a few hundred kilobytes.
const MAX_BODY_BYTES: usize = 4 << 20;
/// Fields that some models reject, each with the word that names it in the error.
const OPTIONAL_FIELDS: [(&str, &str); 2] = [("generationConfig", "thinking"), ("store", "store")];
const INSTRUCTION: &str = "Always use Google Search. Answer in short prose, with no preamble. Do \
                           not write links, citation marks or a list of sources.";

pub struct Gemini {
    config: Arc<Config>,
    rejected: Mutex<Vec<&'static str>>,
}

impl Gemini {
    pub fn new(config: Arc<Config>) -> Self {
        Self {
            config,
            rejected: Mutex::default(),
        }
    }

    pub async fn search(&self, attempt: &Attempt<'_>) -> Result<Answer, Failure> {
        let deadline = attempt.deadline.min(Instant::now() + ATTEMPT_LIMIT);
        let method = format!(
            "{}:generateContent",
            self.config.gemini_model.trim_start_matches("models/")
        );
        let mut url = self.models_url()?;
        _ = url
            .path_segments_mut()
            .map(|mut path| _ = path.push(&method));
        attempt
            .progress
            .enter(Phase::Search, "Searching through the Gemini API");
        loop {
            let mut body = json!({
                "systemInstruction": {"parts": [{"text": INSTRUCTION}]},
                "contents": [{"role": "user", "parts": [{"text": attempt.prompt}]}],
                "tools": [{"google_search": {}}],
                "generationConfig": {"thinkingConfig": {"thinkingLevel": "low"}},
                "store": false,
            });
            if let Some(fields) = body.as_object_mut() {
                fields.retain(|field, _| !lock(&self.rejected).contains(&&**field));
            }
            let (status, reply) = self.call(url.clone(), Some(&body), deadline).await?;
            if status == 200 {
                return reply::parse(&reply);
            }
            let failure = errors::classify(status, &reply);
            let complaint = failure.cause.to_lowercase();
            let mut sent = OPTIONAL_FIELDS
                .into_iter()
                .filter(|(field, _)| body.get(field).is_some());
            match sent.find(|(_, word)| status == 400 && complaint.contains(word)) {
                Some((field, _)) => {
                    tracing::warn!(field, "the Gemini API rejected a field; going on without");
                    lock(&self.rejected).push(field);
                }
                None => return Err(failure),
            }
        }
    }

    /// Free, but says nothing of the key's search quota.
    pub async fn check_key(&self, limit: Duration) -> Result<(), Failure> {
        let mut url = self.models_url()?;
        url.set_query(Some("pageSize=1"));
        match self.call(url, None, Instant::now() + limit).await? {
            (200, _) => Ok(()),
            (status, reply) => Err(errors::classify(status, &reply)),
        }
    }

    fn models_url(&self) -> Result<Url, Failure> {
        let url = Url::parse(&format!(
            "{}/v1beta/models",
            self.config.gemini_base.trim_end_matches('/')
        ));
        url.ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| {
                Failure::new(
                    Kind::ApiRejected,
                    "GOOGLE_GEMINI_BASE_URL is not an http(s) address.",
                )
            })
    }

    async fn call(
        &self,
        url: Url,
        body: Option<&Value>,
        deadline: Instant,
    ) -> Result<(u16, String), Failure> {
        let bad_key = |problem| Failure::new(Kind::BadKey, format!("GEMINI_API_KEY {problem}."));
        let key = self
            .config
            .gemini_key
            .as_ref()
            .ok_or_else(|| bad_key("is not set"))?;
        let mut key =
            HeaderValue::from_str(key).map_err(|_| bad_key("holds a control character"))?;
        key.set_sensitive(true);
        let method = if body.is_some() {
            Method::POST
        } else {
            Method::GET
        };
        let mut request = http::client()?
            .request(method, url)
            .header("x-goog-api-key", key);
        if let Some(body) = body {
            request = request
                .header("content-type", "application/json")
                .body(body.to_string());
        }
        let exchange = async {
            let mut response = request.send().await.map_err(http::failure)?;
            let mut bytes = Vec::new();
            while let Some(chunk) = response.chunk().await.map_err(http::failure)? {
                bytes.extend(chunk);
                if bytes.len() > MAX_BODY_BYTES {
                    return Err(Failure::new(
                        Kind::Unknown,
                        "the Gemini API's reply was too large.",
                    ));
                }
            }
            Ok((response.status().as_u16(), scrub(bytes)))
        };
        let late = |_| Failure::new(Kind::Timeout, "the Gemini API timed out.");
        timeout_at(deadline, exchange).await.map_err(late)?
    }
}
