//! An MCP client that communicates over the stdin and stdout of a child process.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Daemon, Machine, get_external_tool_path, wait_until};

pub struct McpTestClient {
    process: Daemon,
    stdout_lines: Receiver<String>,
    /// The responses received but not yet consumed, keyed by request id.
    buffered_responses: HashMap<u64, Value>,
    last_request_id: u64,
}

impl McpTestClient {
    /// Starts `git majordomus mcp` without performing the handshake.
    pub fn start_uninitialized(machine: &Machine) -> Self {
        Self::from_command(machine.build_cli_command("mcp"))
    }

    pub fn connect_json_rpc(machine: &Machine) -> Self {
        let mut client = Self::start_uninitialized(machine);
        client.initialize_session("2025-11-25");
        client
    }

    pub fn connect_sdk(machine: &Machine) -> Self {
        Self::connect_sdk_with(machine, &[])
    }

    /// Connects through the official SDK. `worker_arguments` is the URL and bearer key of a worker, or empty for the
    /// stdio server.
    pub fn connect_sdk_with(machine: &Machine, worker_arguments: &[&str]) -> Self {
        let mut node = machine.build_command("node");
        node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/serve/sdk.mjs"));
        node.arg(get_external_tool_path("npm/node_modules/@modelcontextprotocol/sdk")).args(worker_arguments);
        Self::from_command(node)
    }

    fn from_command(mut command: Command) -> Self {
        let mut process = Daemon(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        let (stdout, (sender, stdout_lines)) = (BufReader::new(process.0.stdout.take().unwrap()), mpsc::channel());
        thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { process, stdout_lines, buffered_responses: HashMap::new(), last_request_id: 0 }
    }

    pub fn initialize_session(&mut self, version: &str) -> Value {
        let client_info = json!({"name": "tester", "version": "1"});
        let mut response = self.call_method(
            "initialize",
            json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client_info}),
        );
        self.write_line(r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
        response["result"].take()
    }

    pub fn write_line(&mut self, line: &str) {
        self.process.0.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn call_method(&mut self, method: &str, params: Value) -> Value {
        let id = self.send_request(method, params);
        self.wait_for_response(id)
    }

    pub fn list_tools(&mut self) -> Vec<Value> {
        self.call_method("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone()
    }

    /// Sends a tool call and returns its request id without waiting for the response.
    pub fn start_tool_call(&mut self, tool: &str, arguments: Value) -> u64 {
        self.send_request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// Calls `tool`, asserts success and returns the report.
    #[track_caller]
    pub fn call_tool(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.start_tool_call(tool, arguments);
        extract_report(&self.wait_for_response(id), false)
    }

    /// Calls `tool`, asserts a tool error and returns the report.
    #[track_caller]
    pub fn call_tool_expecting_error(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.start_tool_call(tool, arguments);
        extract_report(&self.wait_for_response(id), true)
    }

    pub fn has_response(&self, id: u64) -> bool {
        self.buffered_responses.contains_key(&id)
    }

    /// Waits for the response to request `id`. Panics on a line that is not JSON.
    pub fn wait_for_response(&mut self, id: u64) -> Value {
        while !self.has_response(id) {
            let line = self.stdout_lines.recv_timeout(Duration::from_secs(120)).expect("a reply");
            let response: Value = serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}"));
            self.buffered_responses.insert(response["id"].as_u64().unwrap_or_default(), response);
        }
        self.buffered_responses.remove(&id).unwrap()
    }

    /// Closes the server's stdin, and returns its exit status.
    pub fn close_and_wait(mut self) -> Option<i32> {
        self.process.0.stdin = None;
        wait_until("the server's end", || self.process.0.try_wait().unwrap()).code()
    }

    fn send_request(&mut self, method: &str, params: Value) -> u64 {
        self.last_request_id += 1;
        self.write_line(
            &json!({"jsonrpc": "2.0", "id": self.last_request_id, "method": method, "params": params}).to_string(),
        );
        self.last_request_id
    }
}

/// Returns the report in `response`, after asserting `is_error` and that the text content equals the structured
/// content.
#[track_caller]
pub fn extract_report(response: &Value, is_error: bool) -> Value {
    let result = &response["result"];
    assert_eq!(result["isError"], is_error, "{response:#}");
    let text: Value = serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
    assert_eq!(text, result["structuredContent"]);
    text
}

pub fn get_tool_names(tools: &[Value]) -> Vec<&str> {
    tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}
