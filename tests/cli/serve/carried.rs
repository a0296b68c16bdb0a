//! Handover text over MCP.

use serde_json::json;

use super::client::McpTestClient;
use crate::support::TestEnvironment;

#[test]
fn publish_rewrites_paths_by_default_and_resume_returns_carried_sections() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    let body = format!("# Constraints\nNever edit {}/.netrc", machine.run_shell("echo $HOME"));
    let mut client = McpTestClient::connect_json_rpc(&machine);
    client.call_tool_expecting_error("continuity_publish", json!({"body": body, "relative_paths": false}));
    client.call_tool("continuity_publish", json!({"body": body}));
    client.call_tool("continuity_publish", json!({"body": "# Next steps\nRebase"}));
    assert_eq!(client.call_tool("continuity_resume", json!({}))["carried"][0]["text"], "Never edit ~/.netrc");
}
