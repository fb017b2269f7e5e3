//! An MCP server on standard input and output.

mod tools;

use std::io;
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use super::Project;
use tools::{Definition, TOOLS};

/// Serves `slice`, `map`, `recall`, `todo` and `memory` for `project`, until standard input ends.
/// This blocks, on a Tokio runtime of its own.
pub fn serve_mcp(project: Project) -> io::Result<()> {
    // The project is dropped outside the runtime, since an archive may block as it closes.
    let project = Arc::new(project);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let served = runtime.block_on(async {
        match Server(project.clone()).serve(rmcp::transport::stdio()).await {
            Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error.to_string())),
        }
    });
    // A read of standard input cannot be interrupted.
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    served
}

struct Server(Arc<Project>);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("ctxfold", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |tool: &Definition| {
            let schema: JsonObject = serde_json::from_str(tool.schema).unwrap_or_default();
            let hints = ToolAnnotations::new().open_world(false);
            let hints = if tool.writes { hints.destructive(false) } else { hints.read_only(true) };
            Tool::new(tool.name, tool.description, schema).with_annotations(hints)
        };
        Ok(ListToolsResult::with_all_items(TOOLS.iter().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let unknown = || ErrorData::invalid_params(format!("unknown tool `{}`", call.name), None);
        let run = TOOLS.iter().find(|tool| tool.name == call.name).ok_or_else(unknown)?.run;
        let (project, arguments) = (self.0.clone(), call.arguments.unwrap_or_default().into());
        let result = match tokio::task::spawn_blocking(move || run(&project, arguments)).await {
            Ok(Ok(text)) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Ok(Err(error)) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
            Err(error) => return Err(ErrorData::internal_error(error.to_string(), None)),
        };
        Ok(result.into())
    }
}
