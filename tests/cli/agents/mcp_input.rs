//! Tests that the pre-tool hook checks the arguments of the writing MCP tools for the values of secret variables.

use serde_json::{Value, json};

use super::{AGENTS, assert_contains, parse_denial, run_hook};
use crate::support::{Machine, TestEnvironment, get_codes};

const PASSWORD: &str = "violet harbour kettle";

fn format_tool_name(agent: &str, tool: &str) -> String {
    if agent == "gemini" { format!("mcp_majordomus_{tool}") } else { format!("mcp__majordomus__{tool}") }
}

fn get_denial(machine: &Machine, agent: &str, tool_name: &str, arguments: Value) -> Option<String> {
    let name = if agent == "gemini" { "BeforeTool" } else { "PreToolUse" };
    let event = json!({"cwd": machine.working_directory, "hook_event_name": name, "tool_name": tool_name, "tool_input": arguments});
    parse_denial(agent, run_hook(machine, agent, &event))
}

fn list_server_tools(machine: &Machine) -> Vec<Value> {
    let client =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}),
    ];
    let output =
        machine.run_with_stdin("mcp", messages.map(|message| format!("{message}\n")).concat()).assert_exit_code(0);
    let response: Value = serde_json::from_str(output.stdout.lines().last().unwrap()).unwrap();
    response["result"]["tools"].as_array().unwrap().clone()
}

#[test]
fn exactly_the_writing_tools_are_matched_and_checked() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop").with_env("DB_PASSWORD", PASSWORD);
    let tools = list_server_tools(&machine);
    assert!(tools.len() > 10);
    for (agent, path, event) in [
        ("claude", ".claude/settings.json", "PreToolUse"),
        ("codex", ".codex/hooks.json", "PreToolUse"),
        ("gemini", ".gemini/settings.json", "BeforeTool"),
    ] {
        machine.run_cli(&format!("agent install {agent} --shared")).assert_exit_code(0);
        let settings: Value = serde_json::from_str(&machine.read_file(path)).unwrap();
        let matcher = settings["hooks"][event][0]["matcher"].as_str().unwrap();
        for tool in &tools {
            let name = format_tool_name(agent, tool["name"].as_str().unwrap());
            let is_writing = tool["annotations"]["readOnlyHint"] != true;
            assert_eq!(matcher.split('|').any(|matched_name| matched_name == name), is_writing, "{name}");
            let reason = get_denial(&machine, agent, &name, json!({"message": PASSWORD}));
            assert_eq!(reason.is_some(), is_writing, "{name}");
        }
    }
}

#[test]
fn denial_names_the_argument_and_the_variable_but_not_the_value() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop").with_env("DB_PASSWORD", PASSWORD);
    for agent in AGENTS {
        for (tool, arguments, location) in [
            ("continuity_publish", json!({"body": format!("# Next Action\nType {PASSWORD}")}), "/body, line 2"),
            ("continuity_publish", json!({"body": "Rest", "paths": ["a", PASSWORD]}), "/paths/1, line 1"),
            ("continuity_close", json!({"reason": PASSWORD.replace(' ', "%20")}), "/reason, line 1"),
            ("decision_ask", json!({"message": "Which?", "options": [PASSWORD, "b"]}), "/options/0, line 1"),
            ("notify", json!({"message": "Done", PASSWORD: 1}), "/arguments, line 1"),
        ] {
            let reason = get_denial(&machine, agent, &format_tool_name(agent, tool), arguments).unwrap();
            assert!(!reason.contains("harbour"), "{reason}");
            assert_contains(reason, &format!("{location}, holds a secret from the variable DB_PASSWORD"));
        }
        let publish_tool = format_tool_name(agent, "continuity_publish");
        assert_eq!(
            get_denial(&machine, agent, &publish_tool, json!({"body": "Use $DB_PASSWORD", "cwd": PASSWORD})),
            None
        );
        assert_eq!(get_denial(&machine, agent, "mcp__other__notify", json!({"message": PASSWORD})), None);
    }
}

fn reports_incomplete_hooks(machine: &Machine) -> bool {
    let report = machine.run_cli("--format json doctor").parse_json();
    get_codes(&report["diagnostics"]).contains(&"agent_hooks_incomplete")
}

#[test]
fn doctor_reports_a_matcher_without_the_mcp_tools() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    machine.run_cli("agent install codex").assert_exit_code(0);
    let mut settings: Value = serde_json::from_str(&machine.read_file(".codex/hooks.json")).unwrap();
    settings["hooks"]["PreToolUse"][0]["matcher"] = "Bash".into();
    machine.write_file(".codex/hooks.json", settings.to_string());
    assert!(reports_incomplete_hooks(&machine));
    machine.run_cli("agent install codex").assert_exit_code(0);
    assert!(!reports_incomplete_hooks(&machine));
}
