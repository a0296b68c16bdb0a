//! An MCP tool: its metadata, schemas and handler.

use std::sync::Arc;

use anyhow::Context;
use rmcp::model::{self, CallToolResult, ContentBlock, JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::schema;
use crate::frontend::result::Result;
use crate::util::diagnostic::{Diagnostic, Failure, Outcome, Report};
use crate::util::text::escape_json;

/// The side effects of a tool call, on the repository or on external systems.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ToolEffect {
    ReadOnly,
    /// Read-only; a refusal is a result, not an error.
    Validation,
    /// Each call creates a record or a notification.
    Additive,
    /// Repeating a call has no additional effect.
    Idempotent,
    /// Idempotent, but permanently invalidates existing data.
    Destructive,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ToolAccess {
    Local,
    /// The tool may connect to the git remote or ntfy.
    Network,
}

type ToolHandler<C> = dyn Fn(&C, JsonObject) -> Result<ToolResponse> + Send + Sync;

/// An MCP tool whose handler receives only a context of type `C` and the call arguments.
pub struct McpTool<C> {
    pub(super) name: &'static str,
    description: String,
    effect: ToolEffect,
    access: ToolAccess,
    /// Builds the input and output schemas. Called only when a client lists the tools.
    build_schemas: fn() -> [JsonObject; 2],
    handler: Box<ToolHandler<C>>,
}

impl<C: 'static> McpTool<C> {
    pub fn new<A: DeserializeOwned + JsonSchema + 'static, T: Serialize + JsonSchema + 'static>(
        name: &'static str,
        (effect, access): (ToolEffect, ToolAccess),
        description: impl Into<String>,
        operation: fn(&C, A) -> Result<Report<T>>,
    ) -> Self {
        Self {
            name,
            description: description.into(),
            effect,
            access,
            build_schemas: || [schema::build_input_schema::<A>(), schema::build_output_schema::<T>()],
            handler: Box::new(move |context, arguments| {
                ToolResponse::from_report(operation(context, parse_arguments(arguments.into())?)?, effect)
            }),
        }
    }

    pub fn run_handler(&self, context: &C, arguments: JsonObject) -> ToolResponse {
        (self.handler)(context, arguments).unwrap_or_else(ToolResponse::from)
    }

    pub(super) fn build_definition(&self, extend: fn(&mut [JsonObject; 2])) -> model::Tool {
        let mut schemas = (self.build_schemas)();
        extend(&mut schemas);
        let [input_schema, output_schema] = schemas;
        let annotations = ToolAnnotations::new()
            .read_only(matches!(self.effect, ToolEffect::ReadOnly | ToolEffect::Validation))
            .destructive(self.effect == ToolEffect::Destructive)
            .idempotent(self.effect != ToolEffect::Additive)
            .open_world(self.access == ToolAccess::Network);
        model::Tool::new(self.name, self.description.clone(), input_schema)
            .with_raw_output_schema(Arc::new(output_schema))
            .with_annotations(annotations)
    }
}

/// Deserializes `arguments`. A mismatch is a tool error, not a protocol error, so that the model receives the reason.
pub(super) fn parse_arguments<A: DeserializeOwned>(arguments: Value) -> Result<A> {
    serde_json::from_value(arguments).map_err(|error| {
        Failure::new_usage_error(format!("the arguments do not match the tool's schema: {:.400}", error.to_string()))
    })
}

/// The result of a tool call: the report that `--format json` prints.
pub struct ToolResponse {
    /// The report body. Always a JSON object.
    pub body: Value,
    pub diagnostics: Vec<Diagnostic>,
    is_error: bool,
}

impl ToolResponse {
    fn from_report<T: Serialize>(Report { body, diagnostics, outcome }: Report<T>, effect: ToolEffect) -> Result<Self> {
        let is_error = match outcome {
            Outcome::Success | Outcome::Pending => false,
            Outcome::Refused => effect != ToolEffect::Validation,
            _ => true,
        };
        Ok(Self { body: serde_json::to_value(body).context("cannot serialize the report")?, diagnostics, is_error })
    }
}

impl From<Failure> for ToolResponse {
    fn from(failure: Failure) -> Self {
        Self { body: json!({}), diagnostics: failure.diagnostics, is_error: true }
    }
}

impl From<ToolResponse> for CallToolResult {
    fn from(ToolResponse { mut body, diagnostics, is_error }: ToolResponse) -> Self {
        body["diagnostics"] = json!(diagnostics);
        let text = vec![ContentBlock::text(escape_json(&body.to_string()))];
        let mut result = if is_error { Self::error(text) } else { Self::success(text) };
        result.structured_content = Some(body);
        result
    }
}
