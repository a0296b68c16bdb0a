//! Exposes the operations as MCP tools over stdio. No tool answers a request or changes trust.

mod commands;
mod decisions;
mod environment;
mod handovers;
mod idle_requests;
mod schema;
mod server;
mod stdio;
mod tool;
mod workspace;

pub use decisions::{GetToolArguments, ListToolArguments, NotifyToolArguments};
pub use environment::remove_empty_variables;
pub use server::{ToolCall, ToolHost, ToolServer};
pub use stdio::serve_client;
pub use tool::{McpTool, ToolAccess, ToolEffect, ToolResponse};
