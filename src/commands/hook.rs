//! `agy-search hook`: replaces the text that a local model made up for the built-in WebSearch.
//!
//! Claude Code lets that text through unless the hook exits with 0 and prints exactly this shape, so
//! a failure is printed as a result too.

use std::{
    io::{self, Read},
    sync::Arc,
    time::Instant,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::print_json;
use crate::{
    claude::BUILT_IN_SEARCH,
    config::Config,
    error::{Failure, Kind, Reader},
    json::{self, List, lenient},
    search::{Reuse, SearchError, SearchTool, arguments},
    text::{clip, strip_controls},
};

const MAX_INPUT_BYTES: u64 = 16 << 20;

lenient! {
    struct Input {
        hook_event_name: Option<HookEvent>,
        tool_name: Option<String>,
        /// The model's arguments.
        tool_input: Value,
        tool_response: ToolResponse,
        is_interrupt: bool,
    }
}

#[derive(Clone, Copy, Deserialize)]
enum HookEvent {
    PostToolUse,
    /// The model server refused the built-in search's request.
    PostToolUseFailure,
}

lenient! {
    struct ToolResponse {
        /// Bare text among them reads as a block without links.
        results: List<ResultBlock>,
    }

    struct ResultBlock {
        content: List<Link>,
    }

    struct Link {
        url: String,
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Output {
    hook_specific_output: Replacement,
}

#[derive(Serialize)]
#[serde(tag = "hookEventName", rename_all_fields = "camelCase")]
enum Replacement {
    PostToolUse { updated_tool_output: SearchOutput },
    PostToolUseFailure { additional_context: String },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SearchOutput {
    query: String,
    /// Only our text. It lists the sources, so a block of links would give each address twice.
    results: [String; 1],
    duration_seconds: f64,
    search_count: u32,
}

/// A call of the built-in search that needs our answer.
struct Call {
    event: HookEvent,
    arguments: Value,
    started: Instant,
}

pub async fn run(config: &Arc<Config>) {
    let Ok(Some(call)) = tokio::task::spawn_blocking(read_call).await else {
        return;
    };
    let text = match search(&call.arguments, config).await {
        Ok(text) => text,
        Err(error) => clip(&error.describe(Reader::Model), config.max_chars),
    };
    call.reply(text);
}

/// Replies with the wrong option or variable that keeps the hook from searching.
pub fn report_bad_option(cause: &str) {
    let action = "correct that in the hook, in the server's entry or in the environment";
    let error = SearchError::from(Failure::fix(Kind::BadOption, cause, action));
    if let Some(call) = read_call() {
        call.reply(error.describe(Reader::Model));
    }
}

async fn search(arguments: &Value, config: &Arc<Config>) -> Result<String, SearchError> {
    let query = arguments::parse(arguments)?;
    let tool = SearchTool::new(config, Reuse::Allowed);
    Ok(tool.search(&query, |_| async {}).await?.render())
}

/// `None` if there is no made-up text to replace.
fn read_call() -> Option<Call> {
    let mut bytes = Vec::new();
    io::stdin()
        .take(MAX_INPUT_BYTES)
        .read_to_end(&mut bytes)
        .ok()?;
    let Ok(input) = json::parse::<Input>(&String::from_utf8_lossy(&bytes)) else {
        tracing::warn!("the hook's input is not JSON");
        return None;
    };
    let is_other_tool = input.tool_name.is_some_and(|name| name != BUILT_IN_SEARCH);
    // Some model servers count a search that failed, so only a link shows a real one.
    let mut links = input
        .tool_response
        .results
        .iter()
        .flat_map(|block| block.content.iter());
    let has_link = links.any(|link| !link.url.is_empty());
    if is_other_tool || has_link || input.is_interrupt {
        return None;
    }
    Some(Call {
        event: input.hook_event_name?,
        arguments: input.tool_input,
        started: Instant::now(),
    })
}

impl Call {
    fn reply(self, text: String) {
        let query = self.arguments["query"].as_str().unwrap_or_default();
        let replacement = match self.event {
            HookEvent::PostToolUse => Replacement::PostToolUse {
                updated_tool_output: SearchOutput {
                    query: strip_controls(query),
                    results: [text],
                    duration_seconds: self.started.elapsed().as_secs_f64(),
                    search_count: 1,
                },
            },
            HookEvent::PostToolUseFailure => Replacement::PostToolUseFailure {
                additional_context: format!(
                    "The built-in search failed, so agy-search ran instead:\n{text}"
                ),
            },
        };
        print_json(&Output {
            hook_specific_output: replacement,
        });
    }
}
