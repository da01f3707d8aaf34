//! `agy-search hook`: replaces the text that a local model made up for the built-in WebSearch.

use std::{sync::Arc, time::Instant};

use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use super::say;
use crate::{claude::settings::BUILT_IN_TOOL, search::Tool};

const MAX_INPUT_BYTES: u64 = 16 << 20;

/// Never fails: whatever it does not understand, it leaves to Claude Code.
pub async fn run(tool: Arc<Tool>) {
    let mut input = Vec::new();
    _ = tokio::io::stdin()
        .take(MAX_INPUT_BYTES)
        .read_to_end(&mut input)
        .await;
    let Ok(event) = serde_json::from_str::<Value>(&String::from_utf8_lossy(&input)) else {
        return tracing::warn!("the hook's input is not JSON");
    };
    let (name, arguments) = (&event["hook_event_name"], &event["tool_input"]);
    let was_refused = name == "PostToolUseFailure" && event["is_interrupt"] != true;
    let was_made_up = name == "PostToolUse" && !has_searched(&event["tool_response"]);
    let is_search = event
        .get("tool_name")
        .is_none_or(|tool| tool == BUILT_IN_TOOL);
    if !(is_search && arguments.is_object() && (was_refused || was_made_up)) {
        return;
    }

    let began = Instant::now();
    // A failure is sent as a result too, or the made-up text would go through.
    let (text, sources) = match tool.call(arguments, |_| async {}).await {
        Ok(outcome) => (outcome.page.text, outcome.page.sources),
        Err(failure) => (failure.to_string(), Vec::new()),
    };
    let output = if was_refused {
        let context = format!("The built-in search failed, so agy-search ran instead:\n{text}");
        json!({"hookEventName": name, "additionalContext": context})
    } else {
        let links = sources
            .iter()
            .map(|s| json!({"title": s.host().unwrap_or("source"), "url": s.url.as_str()}));
        let links = json!({"tool_use_id": "agy", "content": links.collect::<Value>()});
        json!({"hookEventName": name, "updatedToolOutput": {
            "query": arguments["query"].as_str().unwrap_or_default(),
            "results": if sources.is_empty() { json!([text]) } else { json!([links, text]) },
            "durationSeconds": began.elapsed().as_secs_f64(),
            "searchCount": 1,
        }})
    };
    say(json!({"hookSpecificOutput": output}));
}

fn has_searched(response: &Value) -> bool {
    // Without a count, only a real search has results that are not bare text.
    let has_links = || {
        response["results"]
            .as_array()
            .is_some_and(|all| all.iter().any(Value::is_object))
    };
    response["searchCount"]
        .as_u64()
        .map_or_else(has_links, |count| count > 0)
}
