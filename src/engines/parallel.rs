//! The Parallel engine: one call to Parallel's hosted MCP server, which needs no account and no
//! handshake.

use std::sync::{Arc, LazyLock};

use reqwest::Method;
use reqwest::header::{ACCEPT, AUTHORIZATION};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;
use url::Url;
use uuid::Uuid;

use super::{Profile, Request, hosted_failure};
use crate::answer::{Answer, Hit};
use crate::config::ApiKey;
use crate::error::{ErrorText, Failure, Kind};
use crate::json::{self, List, lenient};

use crate::system::http::{self, Http, Reply};
use crate::text::{clip, one_line};

pub const PROFILE: Profile = Profile::of_excerpts(
    "parallel",
    "With parallel, Parallel receives your queries. Without a key, it is offered\n\
     for personal agents and hobby projects.",
);

const ENDPOINT: &str = "https://search.parallel.ai/mcp";
/// Parallel's documented limit for each of `search_queries`. The `objective` gets the whole query.
const MAX_SEARCH_QUERY_CHARS: usize = 200;
/// A random id, which is the same for all of a process's searches.
static SESSION_ID: LazyLock<String> = LazyLock::new(|| Uuid::new_v4().to_string());

lenient! {
    struct RpcReply {
        result: Option<ToolResult>,
        error: Option<RpcError>,
        /// The error that a refused key gets instead of JSON-RPC.
        message: String,
    }

    struct RpcError {
        message: String,
    }

    #[serde(rename_all = "camelCase")]
    struct ToolResult {
        is_error: bool,
        structured_content: Option<SearchReply>,
        /// The same results as JSON text, or the tool's error.
        content: List<TextBlock>,
    }

    struct TextBlock {
        text: String,
    }
}

#[derive(Deserialize)]
struct SearchReply {
    results: List<Hit>,
}

pub struct Parallel {
    pub key: Option<ApiKey>,
    pub http: Arc<Http>,
}

impl Parallel {
    pub async fn search(&self, request: &Request<'_>) -> Result<Answer, Failure> {
        let query = request.query;
        let arguments = json!({
            "objective": one_line(&query.text) + &query.filters_in_words(),
            "search_queries": [clip(&one_line(&query.text), MAX_SEARCH_QUERY_CHARS)],
            "session_id": *SESSION_ID,
        });
        let params = json!({"name": "web_search", "arguments": arguments});
        let reply = self
            .call("tools/call", params, request.begin_lookup(&PROFILE))
            .await?;
        let result = self.tool_result(&reply, &query.text)?;
        let as_text = || json::parse(&result.content.first()?.text).ok();
        let Some(SearchReply { results }) = as_text().or(result.structured_content) else {
            let cause = format!("Parallel's reply has no results: {}", reply.quote());
            return Err(Failure::unknown(cause));
        };

        let mut answer = Answer::from_hits(results.0, &query.domains);
        answer.notes.extend(query.unenforced_recency_note());
        Ok(answer)
    }

    /// Lists the tools, which runs no search.
    pub async fn probe(&self, deadline: Instant) -> Result<String, Failure> {
        let reply = self.call("tools/list", json!({}), deadline).await?;
        self.tool_result(&reply, "")?;
        Ok("reachable".into())
    }

    async fn call(&self, method: &str, params: Value, deadline: Instant) -> Result<Reply, Failure> {
        let url = Url::parse(ENDPOINT).expect("the endpoint is a valid URL");
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let mut request = self.http.request(Method::POST, url)?.json(&body);
        request = request.header(ACCEPT, "application/json, text/event-stream");
        if let Some(key) = &self.key {
            request = request.header(AUTHORIZATION, http::key_header("Bearer ", key)?);
        }
        self.http.exchange(request, deadline).await
    }

    /// Reads the tool's result. A failure can come as an HTTP status, as a JSON-RPC error under
    /// 200, or as the tool's own.
    fn tool_result(&self, reply: &Reply, query: &str) -> Result<ToolResult, Failure> {
        let rpc = match reply_in_event_stream(&reply.body) {
            Some(rpc) => rpc,
            None if reply.status.is_success() => reply.json()?,
            None => reply.json().unwrap_or_default(),
        };
        let message = match (rpc.error, rpc.result) {
            (Some(error), _) => error.message,
            (None, Some(result)) if result.is_error => result
                .content
                .0
                .into_iter()
                .map(|block| block.text)
                .collect(),
            (None, Some(result)) if reply.status.is_success() => return Ok(result),
            (None, _) => rpc.message,
        };
        Err(self.classify(reply, reply.cause("Parallel", &message), query))
    }

    fn classify(&self, reply: &Reply, cause: String, query: &str) -> Failure {
        let limit_phrases = ["free-tier rate limit", "rate limit", "too many requests"];
        let is_limit =
            reply.status == 429 || ErrorText::new(&cause, query).mentions(&limit_phrases);
        if !is_limit {
            let action = "check that no proxy blocks the request, or set PARALLEL_API_KEY and list parallel after any other engines in `agy-search setup --engine`";
            return hosted_failure("Parallel", reply, cause, self.key.as_ref(), action);
        }
        if self.key.is_some() {
            return Failure::overloaded("Parallel", cause, reply.retry_after());
        }
        let action = "wait a few minutes, or set PARALLEL_API_KEY and list parallel after any other engines in `agy-search setup --engine`";
        Failure::fix(Kind::Quota, cause, action).with_wait(reply.retry_after())
    }
}

/// MCP lets a server send its reply as one of several events of a stream.
fn reply_in_event_stream(body: &str) -> Option<RpcReply> {
    let body = body.replace("\r\n", "\n");
    body.split("\n\n").find_map(|event| {
        let data: String = event
            .lines()
            .filter_map(|line| line.strip_prefix("data:"))
            .collect();
        let rpc: RpcReply = json::parse(&data).ok()?;
        (rpc.result.is_some() || rpc.error.is_some()).then_some(rpc)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn event_streams() {
        for (body, has_reply) in [
            ("event: message\r\ndata: {\"result\": {}}\r\n\r\n", true),
            (
                "data: {\"method\": \"log\"}\n\ndata:{\"error\":\ndata: {}}",
                true,
            ),
            (": keep-alive\n\ndata: [DONE]\n\n", false),
            ("{\"result\": {}}", false),
        ] {
            assert_eq!(reply_in_event_stream(body).is_some(), has_reply, "{body}");
        }
    }
}
