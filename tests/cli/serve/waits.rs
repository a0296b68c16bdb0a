//! Tests the `decision_ask` and `decision_wait` tools.

use serde_json::{Value, json};

use super::client::{McpTestClient, extract_report};
use crate::decision::{
    DecisionFixture, format_answer_arguments, get_request_id, get_request_ids, wait_for_pending_request,
};
use crate::support::{get_codes, wait_until};

#[test]
fn wait_does_not_block_other_calls() {
    let fixture = DecisionFixture::new();
    let mut client = McpTestClient::connect_json_rpc(&fixture.agent);
    let id = fixture.create_request("Deploy?");
    let call_ids = [0; 4].map(|_| client.start_tool_call("decision_wait", json!({"id": id, "wait": 3600})));
    assert_eq!(client.call_tool("continuity_publish", json!({"body": "# Next Action\nWait"}))["written"], true);
    assert_eq!(client.call_tool("decision_list", json!({}))["total"], 1);
    assert!(!call_ids.iter().any(|&call_id| client.has_response(call_id)));
    fixture.answer_request(&id, "--allow").assert_exit_code(0);
    for call_id in call_ids {
        assert_eq!(extract_report(&client.wait_for_response(call_id), false)["request"]["answer"]["value"], "allow");
    }
}

fn ask_decision(client: &mut McpTestClient, arguments: Value) -> Value {
    client.call_tool("decision_ask", arguments)
}

#[test]
fn a_repeated_ask_returns_the_pending_request_and_never_an_old_answer() {
    let fixture = DecisionFixture::new();
    let mut client = McpTestClient::connect_json_rpc(&fixture.agent);
    let question = json!({"message": "Deploy?", "wait": 0});
    let (first_id, repeated_report) =
        (get_request_id(&ask_decision(&mut client, question.clone())), ask_decision(&mut client, question.clone()));
    assert_eq!(
        (get_request_id(&repeated_report), get_codes(&repeated_report["diagnostics"])),
        (first_id.clone(), vec!["already_asked", "decision_pending"])
    );
    assert!(repeated_report.to_string().contains("pending is not approval"));
    assert_ne!(
        get_request_id(&ask_decision(&mut client, json!({"message": "Deploy?", "wait": 0, "refine": true}))),
        first_id
    );

    fixture.answer_request(&first_id, "--allow").assert_exit_code(0);
    let report_after_answer = ask_decision(&mut client, question);
    assert!(get_request_id(&report_after_answer) != first_id && report_after_answer["request"]["state"] == "pending");
}

#[test]
fn two_agents_with_the_same_message_get_separate_requests() {
    let fixture = DecisionFixture::new();
    fixture.agent.run_shell("git worktree add -q ../linked");
    let (mut first_client, mut second_client) =
        (McpTestClient::connect_json_rpc(&fixture.agent), McpTestClient::connect_json_rpc(&fixture.agent));
    let question = json!({"message": "Deploy?", "wait": 0});
    let allowed_id = get_request_id(&first_client.call_tool("decision_ask", question.clone()));
    let other_ids = [
        get_request_id(&second_client.call_tool("decision_ask", question)),
        get_request_id(
            &first_client.call_tool("decision_ask", json!({"message": "Deploy?", "wait": 0, "cwd": "../linked"})),
        ),
    ];
    fixture.answer_request(&allowed_id, "--allow").assert_exit_code(0);
    for id in other_ids {
        assert_eq!(second_client.call_tool("decision_get", json!({"id": id}))["request"]["state"], "pending");
    }
}

#[test]
fn concurrent_asks_on_one_connection_get_separate_requests() {
    let fixture = DecisionFixture::new();
    let mut client = McpTestClient::connect_json_rpc(&fixture.agent);
    let call_ids = [0; 2].map(|_| client.start_tool_call("decision_ask", json!({"message": "Deploy?", "wait": 50})));
    let list = wait_until("two requests", || {
        Some(fixture.agent.run_json("decision list", 0)).filter(|listing| listing["total"] == 2)
    });
    for id in get_request_ids(&list) {
        fixture.answer_request(id, &format!("--deny --reason 'Not {id:.6}'")).assert_exit_code(0);
    }
    for call_id in call_ids {
        let denial = extract_report(&client.wait_for_response(call_id), true);
        assert_eq!(denial["request"]["answer"]["reason"], format!("Not {:.6}", get_request_id(&denial)));
    }
}

#[test]
fn null_argument_is_treated_as_omitted() {
    let fixture = DecisionFixture::new();
    let mut client = McpTestClient::connect_json_rpc(&fixture.agent);
    let arguments = json!({"message": "Deploy?", "wait": 0, "options": null, "refine": null, "sync": null});
    assert_eq!(client.call_tool("decision_ask", arguments)["request"]["type"], "approval");
    assert_eq!(client.call_tool("decision_list", json!({"all": null, "limit": null}))["total"], 1);
}

#[test]
fn repeated_ask_never_reuses_request_with_later_expiry() {
    let fixture = DecisionFixture::new();
    let mut client = McpTestClient::connect_json_rpc(&fixture.agent);
    let [no_expiry_id, day_id, hour_id, repeated_hour_id] =
        [None, Some("1d"), Some("1h"), Some("1h")].map(|lifetime| {
            get_request_id(
                &client.call_tool("decision_ask", json!({"message": "Deploy?", "wait": 0, "expires": lifetime})),
            )
        });
    assert!(no_expiry_id != day_id && day_id != hour_id && hour_id == repeated_hour_id);
}

#[test]
fn auto_sync_pushes_after_every_writing_tool() {
    let fixture = DecisionFixture::new();
    let mut client = McpTestClient::connect_json_rpc(&fixture.agent);
    fixture.agent.run_shell("git config majordomus.autoSync true");
    assert_eq!(client.call_tool("continuity_publish", json!({"body": "# Next Action\nLex"}))["sync"]["published"], 1);
    let id = get_request_id(&client.call_tool("decision_ask", json!({"message": "Deploy?", "wait": 0})));
    fixture.approver.run_cli(&format_answer_arguments(&fixture.ada_key, &id, "--allow --sync")).assert_exit_code(0);
    assert_eq!(client.call_tool("decision_wait", json!({"id": id}))["request"]["state"], "allowed");
    assert_eq!(client.call_tool("decision_withdraw", json!({"id": id}))["sync"]["published"], 1);
}

#[test]
fn request_stays_pending_after_cancellation_or_disconnect() {
    let fixture = DecisionFixture::new();
    let mut client = McpTestClient::connect_json_rpc(&fixture.agent);
    let call_id = client.start_tool_call("decision_ask", json!({"message": "Deploy?"}));
    let id = wait_for_pending_request(&fixture.agent, "");
    client.write_line(
        &json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": call_id}}).to_string(),
    );
    assert_eq!(client.call_tool("decision_get", json!({"id": id}))["request"]["state"], "pending");
    assert_eq!(client.close_and_wait(), Some(0));
    fixture.agent.run_cli(&format!("decision wait {id} --wait 0")).assert_exit_code(11);
}
