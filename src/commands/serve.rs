//! MCP on stdio. The only file that knows rmcp.

use std::{io::IsTerminal, sync::Arc, time::Duration};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
        ServerConfig,
    },
    service::{RequestContext, ServerInitializeError},
};
use serde_json::{Value, json};
use tokio::io;

use crate::{query::RECENCIES, search::Tool, text::clip};

const TOOL_NAME: &str = "web_search";
/// After the end of stdin, time to send replies that are ready. rmcp alone would wait 5 s.
const LAST_REPLIES: Duration = Duration::from_millis(100);

pub async fn serve(tool: Arc<Tool>) -> anyhow::Result<()> {
    if std::io::stdin().is_terminal() {
        eprintln!("agy-search is serving MCP on stdio; Ctrl-C ends it. See `agy-search --help`.");
    }
    let (requests, mut inlet) = io::duplex(8192);
    let client_left = async {
        _ = io::copy(&mut io::stdin(), &mut inlet).await;
        drop(inlet);
        tokio::time::sleep(LAST_REPLIES).await;
    };
    let serving = async {
        match Server(tool).serve((requests, io::stdout())).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            service => _ = service?.waiting().await?,
        }
        Ok(())
    };
    tokio::select! { result = serving => result, () = client_left => Ok(()) }
}

/// Written out, not derived: model servers reject whole requests over `anyOf`, `$ref` and the like.
fn definition() -> Value {
    let domains = |description| json!({"type": "array", "items": {"type": "string"}, "description": description});
    json!({
        "name": TOOL_NAME,
        "description": "Search the web with Google. Returns a short answer with numbered source \
            URLs and today's date. Use it for news, prices, versions, documentation, and any fact \
            that may have changed or that you are unsure of. Ask one specific question per call, \
            and cite the URLs. Usually send only query: leave the filters out unless the user \
            names sites or a time period.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "query": {"type": "string", "description": "A question or keywords, in any language"},
                "allowed_domains": domains("Only these sites, such as python.org"),
                "blocked_domains": domains("Not these sites"),
                "recency": {"type": "string", "enum": RECENCIES, "description": "Prefer pages this recent"},
            },
            "required": ["query"],
        },
        "annotations": {"readOnlyHint": true, "openWorldHint": true},
        "_meta": {"anthropic/alwaysLoad": true},
    })
}

struct Server(Arc<Tool>);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("agy-search", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = serde_json::from_value(definition())
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        Ok(ListToolsResult::with_all_items(vec![tool]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if request.name != TOOL_NAME {
            return Err(ErrorData::invalid_params(
                format!("the only tool is {TOOL_NAME}"),
                None,
            ));
        }
        let (token, peer, mut count) = (context.meta.get_progress_token(), &context.peer, 0.0);
        let notify = |message| {
            count += 1.0;
            let notice = token
                .clone()
                .map(|token| ProgressNotificationParam::new(token, count));
            async move {
                peer.notify_progress(notice?.with_message(message))
                    .await
                    .ok()
            }
        };
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        // rmcp's cancel only fires the token; dropping the call is what stops agy.
        let outcome = context
            .ct
            .run_until_cancelled(self.0.call(&arguments, notify))
            .await;
        let result = match outcome.ok_or_else(|| ErrorData::internal_error("cancelled", None))? {
            // Text only: given structured content, Claude Code shows the model just that.
            Ok(outcome) => CallToolResult::success(vec![ContentBlock::text(outcome.page.text)]),
            Err(failure) => {
                let text = clip(&failure.to_string(), self.0.searcher.config.max_chars);
                CallToolResult::error(vec![ContentBlock::text(text)])
            }
        };
        Ok(result.into())
    }
}
