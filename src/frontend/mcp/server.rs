//! A transport-independent MCP server for a list of tools.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, JsonObject, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::tool::{McpTool, ToolResponse};

/// Provides the context for tool calls and post-processes their responses.
pub trait ToolHost: Send + Sync + 'static {
    type Context;

    /// Runs `tool` for `call`. Invoked on a dedicated thread, so it may block.
    fn call_tool(&self, tool: &McpTool<Self::Context>, call: ToolCall) -> ToolResponse;

    /// Adds to a tool's schemas the arguments that [`ToolHost::call_tool`] consumes and the keys that it adds to the
    /// report.
    fn extend_schemas(_schemas: &mut [JsonObject; 2]) {}
}

pub struct ToolCall {
    pub arguments: JsonObject,
    /// The name that the client reports for itself, if any.
    pub client_name: Option<String>,
}

pub struct ToolServer<H: ToolHost> {
    name: &'static str,
    instructions: &'static str,
    host: Arc<H>,
    tools: Arc<[McpTool<H::Context>]>,
}

impl<H: ToolHost> ToolServer<H> {
    pub fn new(name: &'static str, instructions: &'static str, host: H, tools: Vec<McpTool<H::Context>>) -> Self {
        Self { name, instructions, host: Arc::new(host), tools: tools.into() }
    }
}

impl<H: ToolHost> ServerHandler for ToolServer<H> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(self.name, env!("CARGO_PKG_VERSION")))
            .with_instructions(self.instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            self.tools.iter().map(|tool| tool.build_definition(H::extend_schemas)).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool_index = self.tools.iter().position(|tool| tool.name == request.name);
        let tool_index =
            tool_index.ok_or_else(|| ErrorData::invalid_params(format!("unknown tool {:.64}", request.name), None))?;
        let client_name = context.client_info().map(|client| client.name);
        let mut call = ToolCall { arguments: request.arguments.unwrap_or_default(), client_name };
        // Models pass null for arguments that they intend to omit.
        call.arguments.retain(|_, value| !value.is_null());
        let host = Arc::clone(&self.host);
        let tools = Arc::clone(&self.tools);
        let response = tokio::task::spawn_blocking(move || host.call_tool(&tools[tool_index], call)).await;
        Ok(CallToolResult::from(response.map_err(|_| ErrorData::internal_error("the tool crashed", None))?).into())
    }
}
