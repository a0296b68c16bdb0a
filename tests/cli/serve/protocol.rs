//! Tests MCP handshakes, invalid messages and isolation of the standard streams.

use serde_json::json;

use super::client::{McpTestClient, extract_report};
use crate::support::{TestEnvironment, get_codes};

#[test]
fn supports_every_protocol_version_used_by_agents() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    for version in ["2024-11-05", "2025-06-18", "2025-11-25"] {
        let mut client = McpTestClient::start_uninitialized(&laptop);
        let server_info = client.initialize_session(version);
        assert_eq!(server_info["protocolVersion"], version);
        assert!(server_info["instructions"].as_str().unwrap().contains("is not approval"));
        assert_eq!(client.call_tool("continuity_status", json!({}))["branch"], "main");
        assert_eq!(client.close_and_wait(), Some(0));
    }

    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "newer", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let mut client = McpTestClient::start_uninitialized(&laptop);
    let discover_response = client.call_method("server/discover", json!({"_meta": meta}));
    assert!(discover_response["result"]["supportedVersions"].as_array().unwrap().contains(&json!("2026-07-28")));
    let call = json!({"_meta": meta, "name": "continuity_publish", "arguments": {"body": "# Next Action\nGo"}});
    assert_eq!(extract_report(&client.call_method("tools/call", call), false)["record"]["agent"], "newer");
}

#[test]
fn exits_without_output_on_empty_stdin() {
    let output = TestEnvironment::new_empty().create_machine("laptop").run_cli("mcp").assert_exit_code(0);
    assert_eq!(output.stdout + &output.stderr, "");
}

#[test]
fn reports_invalid_calls_and_keeps_serving() {
    let test_env = TestEnvironment::new();
    let mut client = McpTestClient::connect_json_rpc(&test_env.create_clone("laptop"));
    for line in ["", "not json", "[]", &"[".repeat(100_000)] {
        client.write_line(line);
    }
    let unknown_tool_response = client.call_method("tools/call", json!({"name": "decision_answer", "arguments": {}}));
    assert_eq!(unknown_tool_response["error"]["code"], -32602);
    for (tool, arguments, cause) in [
        ("decision_ask", json!({}), "missing field `message`"),
        ("decision_ask", json!({"message": "Which?", "option": ["a", "b"]}), "unknown field `option`"),
        ("decision_ask", json!({"message": "Go?", "wait": -1}), "expected a duration"),
        ("decision_ask", json!({"message": "Go?", "refine": true, "options": ["a", "b"]}), "not both"),
        ("decision_list", json!({"limit": "many"}), "invalid type"),
        ("decision_list", json!({"cwd": 7}), "invalid type"),
        ("continuity_show", json!({"untrusted": true}), "unknown field"),
        ("scan", json!({"staged": true, "rev": "HEAD"}), "not both"),
    ] {
        let diagnostics = client.call_tool_expecting_error(tool, arguments)["diagnostics"].take();
        assert!(get_codes(&diagnostics) == ["usage"] && diagnostics.to_string().contains(cause), "{diagnostics}");
    }
    let nested_call_id = client.start_tool_call("check_command", json!({"command": "$(".repeat(50_000)}));
    assert!(client.wait_for_response(nested_call_id)["result"].is_object());
    assert_eq!(client.call_tool("decision_list", json!({"all": true}))["total"], 0);
}

#[test]
fn child_processes_inherit_neither_stdin_nor_stdout() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.write_file("../noisy", "#!/bin/sh\necho noise; echo noise >&2; cat >/dev/null; echo ran >>~/ran");
    laptop.run_shell("chmod +x ~/noisy && mkdir -p .git/hooks && cp ~/noisy .git/hooks/pre-push");
    laptop.run_shell("cp ~/noisy .git/hooks/reference-transaction && mkdir ~/bin");
    // Wrap git so that it also drains its stdin before exiting.
    let git = laptop.run_shell("command -v git");
    laptop.write_file("../bin/git", format!("#!/bin/sh\n'{git}' \"$@\"; status=$?; cat >/dev/null; exit $status"));
    laptop.run_shell("chmod +x ~/bin/git");

    let mut client = McpTestClient::connect_json_rpc(&laptop.with_git(&laptop.home.join("bin")));
    let call_ids = [1, 2].map(|step| {
        client
            .start_tool_call("continuity_publish", json!({"body": format!("# Next Action\nStep {step}"), "sync": true}))
    });
    for id in call_ids {
        assert_eq!(extract_report(&client.wait_for_response(id), false)["written"], true);
    }
    assert!(laptop.read_file("../ran").contains("ran"));
}

#[test]
fn escapes_invisible_characters_in_text_content() {
    let test_env = TestEnvironment::new();
    let mut client = McpTestClient::connect_json_rpc(&test_env.create_clone("laptop"));
    let id = client.start_tool_call("decision_ask", json!({"message": "Go\u{202e}?", "wait": 0}));
    let response = client.wait_for_response(id);
    assert!(response["result"]["content"][0]["text"].as_str().unwrap().contains(r"Go\u202e?"));
    assert_eq!(extract_report(&response, false)["request"]["message"], "Go\u{202e}?");
}
