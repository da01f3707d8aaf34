//! MCP on stdio. This directory is the only user of rmcp.
//!
//! `Server` lists the tools and passes calls to them. `transport` carries the messages.

mod transport;

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, MetaObject, PaginatedRequestParams, ProgressNotificationParam,
    ServerCapabilities, ServerConfig, Tool, ToolAnnotations, object,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::sync::Semaphore;

use self::transport::Stdio;
use crate::claude::policy;
use crate::config::Config;
use crate::error::Audience;
use crate::fetch::{self, FetchRequest, FetchTool};
use crate::query::Query;
use crate::search::{self, SearchTool};
use crate::system::shutdown;
use crate::text::clip;

/// After the end of stdin, the time to send replies that are ready. rmcp alone would wait 5 s.
const LAST_REPLIES: Duration = Duration::from_millis(100);
/// The most calls at once. It bounds the memory that a flood of calls can take, since equal calls
/// bypass the engines' queues.
const MAX_CALLS: usize = 1024;

pub async fn run(config: &Arc<Config>) -> anyhow::Result<()> {
    if std::io::stdin().is_terminal() {
        eprintln!("agy-search is serving MCP on stdio; Ctrl-C ends it. See `agy-search --help`.");
    }
    let server = Server {
        config: config.clone(),
        search: SearchTool::new(config, Audience::Model),
        fetch: FetchTool::new(config, policy::deny_rules),
        calls: Semaphore::new(MAX_CALLS),
    };
    let transport = Stdio::new();
    let input_ended = transport.input_ended();
    let client_left = async {
        input_ended.cancelled().await;
        tokio::time::sleep(LAST_REPLIES).await;
    };
    let serve = async {
        match server.serve_with_ct(transport, shutdown::token()).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            service => _ = service?.waiting().await?,
        }
        Ok(())
    };
    tokio::select! {
        result = serve => result,
        () = client_left => Ok(()),
    }
}

struct Server {
    config: Arc<Config>,
    search: Arc<SearchTool>,
    /// `None` if page reading is turned off.
    fetch: Option<Arc<FetchTool>>,
    calls: Semaphore,
}

impl Server {
    async fn call(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResult, ErrorData> {
        let Ok(_permit) = self.calls.try_acquire() else {
            return Ok(self.error("Too many calls are waiting. Let them finish, then try again."));
        };
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let mut count = 0.0;
        let show = |message| {
            count += 1.0;
            notify_progress(context, count, message)
        };
        let outcome = match (request.name.as_ref(), &self.fetch) {
            (search::NAME, _) => {
                let answer = self
                    .search
                    .search(Query::from_arguments(arguments), show)
                    .await;
                answer.map(|answer| answer.render())
            }
            (fetch::NAME, Some(tool)) => {
                let piece = tool
                    .fetch(FetchRequest::from_arguments(arguments), show)
                    .await;
                piece.map(|piece| piece.render())
            }
            _ => return Err(ErrorData::invalid_params("there is no such tool", None)),
        };
        Ok(match outcome {
            // The result is text only, because Claude Code drops the text of one that has
            // structured content.
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => self.error(&error.describe(Audience::Model)),
        })
    }

    fn error(&self, text: &str) -> CallToolResult {
        CallToolResult::error(vec![ContentBlock::text(clip(text, self.config.max_chars))])
    }
}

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
        let description = search::description(self.search.engines());
        let mut tools = vec![web_tool(search::NAME, description, search::input_schema())];
        if self.fetch.is_some() {
            tools.push(web_tool(
                fetch::NAME,
                fetch::DESCRIPTION.into(),
                fetch::input_schema(),
            ));
        }
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // rmcp's cancel only fires the token. Dropping the call is what stops the work.
        match context
            .ct
            .run_until_cancelled(self.call(request, &context))
            .await
        {
            Some(result) => Ok(result?.into()),
            None => Err(ErrorData::internal_error("cancelled", None)),
        }
    }
}

/// Claude Code runs read-only tools side by side, and hides a tool's schema unless it is marked as
/// always loaded.
fn web_tool(name: &'static str, description: String, input_schema: Value) -> Tool {
    let meta = JsonObject::from_iter([("anthropic/alwaysLoad".into(), true.into())]);
    Tool::new(name, description, object(input_schema))
        .with_annotations(ToolAnnotations::new().read_only(true).open_world(true))
        .with_meta(MetaObject(meta))
}

async fn notify_progress(context: &RequestContext<RoleServer>, count: f64, message: String) {
    if let Some(token) = context.meta.get_progress_token() {
        let notification = ProgressNotificationParam::new(token, count).with_message(message);
        _ = context.peer.notify_progress(notification).await;
    }
}
