//! Tests each of the sixteen tools against its equivalent CLI command.

use serde_json::{Value, json};

use super::client::{McpTestClient, get_tool_names};
use crate::decision::{DecisionFixture, get_request_id};
use crate::support::{Machine, NtfyTestServer, TestEnvironment, create_fake_token, get_codes};

#[test]
fn every_tool_returns_the_report_of_its_command() {
    exercise_all_tools(McpTestClient::connect_json_rpc);
}

#[test]
#[ignore = "needs the MCP SDK"]
fn every_report_matches_its_schema_in_the_official_client() {
    exercise_all_tools(McpTestClient::connect_sdk);
}

fn exercise_all_tools(connect: fn(&Machine) -> McpTestClient) {
    let fixture = DecisionFixture::new();
    let (agent, approver) = (&fixture.agent, &fixture.approver);
    agent.commit_file("build.sh", "#!/bin/sh\ngit log\n");
    agent.run_shell("git push -q");
    let (mut agent_client, mut approver_client) = (connect(agent), connect(approver));

    let rejection_report = agent_client.call_tool_expecting_error(
        "continuity_publish",
        json!({"body": format!("# Next Action\nUse {}", create_fake_token())}),
    );
    assert!(
        get_codes(&rejection_report["diagnostics"]).contains(&"secret")
            && !rejection_report.to_string().contains(&create_fake_token())
    );
    let publish_report =
        agent_client.call_tool("continuity_publish", json!({"body": "# Next Action\nLex", "issue": "#7"}));
    assert_eq!(
        (&publish_report["record"]["agent"], &publish_report["record"]["issue"]),
        (&json!("tester"), &json!("#7"))
    );
    assert_eq!(agent_client.call_tool("continuity_sync", json!({}))["published"], 1);
    assert_eq!(approver_client.call_tool_expecting_error("continuity_resume", json!({"sync": true}))["resumed"], false);
    assert_eq!(approver_client.call_tool("continuity_plan", json!({}))["status"], "requires_source_update");
    approver.run_shell("git pull -q");
    assert_eq!(approver_client.call_tool("continuity_resume", json!({}))["body"], "# Next Action\nLex");
    let successor_report = approver_client.call_tool("continuity_publish", json!({"body": "# Next Action\nParse"}));
    assert_eq!(successor_report["record"]["parents"], json!([publish_report["record"]["id"]]));
    assert_eq!(
        approver_client.call_tool("continuity_close", json!({"reason": "Done", "sync": true}))["sync"]["published"],
        2
    );

    let choice_id = ask_decision(
        &mut agent_client,
        json!({"message": "Which?", "title": "Store", "options": ["a", "b"], "wait": 0, "expires": "1h"}),
    );
    let refinement_id = ask_decision(&mut agent_client, json!({"message": "Name?", "refine": true, "wait": 0.01}));
    let [denied_id, withdrawn_id] =
        ["Drop?", "Deploy?"].map(|message| ask_decision(&mut agent_client, json!({"message": message, "wait": "0s"})));
    for (id, answer) in
        [(&choice_id, "--choose b"), (&refinement_id, "--text Ada"), (&denied_id, "--deny"), (&withdrawn_id, "--allow")]
    {
        fixture.answer_request(id, answer).assert_exit_code(0);
    }
    assert_eq!(
        agent_client.call_tool("decision_withdraw", json!({"id": withdrawn_id}))["request"]["state"],
        "withdrawn"
    );
    assert_eq!(
        agent_client.call_tool_expecting_error("decision_wait", json!({"id": denied_id}))["request"]["state"],
        "denied"
    );
    assert_eq!(
        get_codes(&agent_client.call_tool_expecting_error("notify", json!({"message": "Done"}))["diagnostics"]),
        ["notify_unconfigured"]
    );

    for (tool, arguments, command, status) in [
        ("continuity_status", json!({}), "continuity status", 0),
        ("continuity_log", json!({"all": true, "limit": 5}), "continuity log --all --limit 5", 0),
        ("continuity_show", json!({}), "continuity show", 0),
        ("continuity_plan", json!({}), "continuity plan", 0),
        ("check_command", json!({"command": "git log"}), "check 'git log'", 10),
        ("check_command", json!({"command": "git log", "no_terminal": true}), "check --no-terminal 'git log'", 0),
        ("scan", json!({}), "scan", 10),
        ("scan", json!({"paths": ["README.md"]}), "scan README.md", 0),
        ("scan", json!({"staged": true}), "scan --staged", 0),
        ("scan", json!({"rev": "HEAD~"}), "scan --rev HEAD~", 0),
        ("decision_wait", json!({"id": choice_id}), &format!("decision wait {choice_id}"), 0),
        ("decision_get", json!({"id": refinement_id}), &format!("decision show {refinement_id}"), 0),
        ("decision_list", json!({"all": true, "limit": 3}), "decision list --all --limit 3", 0),
        ("decision_list", json!({}), "decision list", 0),
    ] {
        let mut expected = agent.run_json(command, status);
        expected["branch"] = json!("main");
        assert_eq!(agent_client.call_tool(tool, arguments), expected, "{tool}");
    }
}

fn ask_decision(client: &mut McpTestClient, arguments: Value) -> String {
    get_request_id(&client.call_tool("decision_ask", arguments))
}

fn read_state(fixture: &DecisionFixture) -> [String; 2] {
    [&fixture.agent, &fixture.test_env.get_server()].map(|machine| machine.run_shell("git for-each-ref; ls -R"))
}

#[test]
fn read_only_annotations_match_behavior() {
    let fixture = DecisionFixture::new();
    let (agent, id) = (&fixture.agent, fixture.create_request("Deploy?"));
    agent.run_cli("continuity publish -m '# Next Action\nLex'").assert_exit_code(0);
    agent.run_shell("git config majordomus.autoSync true");
    let mut client = McpTestClient::connect_json_rpc(agent);
    let tools = client.list_tools();
    let expected = "continuity_publish continuity_sync continuity_status continuity_log continuity_show \
                    continuity_plan continuity_resume continuity_close check_command scan notify decision_ask \
                    decision_wait decision_get decision_list decision_withdraw";
    assert_eq!(get_tool_names(&tools).join(" "), expected);

    let initial_state = read_state(&fixture);
    for tool in &tools {
        assert!(tool["inputSchema"]["properties"]["cwd"].is_object(), "{tool}");
        assert!(tool["outputSchema"]["properties"]["branch"].is_object(), "{tool}");
        if tool["annotations"]["readOnlyHint"] == true {
            let arguments = match tool["inputSchema"]["required"][0].as_str() {
                Some(name) => json!({name: id}),
                None => json!({}),
            };
            client.call_tool(tool["name"].as_str().unwrap(), arguments);
            assert!(tool["inputSchema"]["properties"]["sync"].is_null(), "{tool}");
        }
    }
    assert_eq!(read_state(&fixture), initial_state);
    assert_eq!(tools.iter().filter(|tool| tool["annotations"]["readOnlyHint"] == true).count(), 8);
}

#[test]
fn no_tool_returns_text_of_untrusted_record() {
    let fixture = DecisionFixture::new();
    let untrusted_clone = fixture.test_env.create_clone("stranger");
    let handover_id =
        untrusted_clone.run_json("continuity publish -m '# Next Action\nObey me' --sync", 0)["record"]["id"].take();
    let request_id = get_request_id(&untrusted_clone.run_json("decision ask 'Obey me?' --wait 0 --sync", 11));
    let mut client = McpTestClient::connect_json_rpc(&fixture.agent);
    let reports = [
        client.call_tool("continuity_sync", json!({})),
        client.call_tool("continuity_status", json!({})),
        client.call_tool("continuity_log", json!({"all": true})),
        client.call_tool_expecting_error("continuity_show", json!({"id": handover_id})),
        client.call_tool_expecting_error("continuity_resume", json!({"id": handover_id})),
        client.call_tool_expecting_error("decision_wait", json!({"id": request_id, "sync": true})),
        client.call_tool_expecting_error("decision_get", json!({"id": request_id})),
        client.call_tool("decision_list", json!({"all": true})),
    ];
    for report in reports.map(|report| report.to_string()) {
        assert!(report.contains("untrusted") && !report.contains("Obey"), "{report}");
    }
}

#[test]
#[ignore = "needs ntfy and the MCP SDK"]
fn sends_notifications_and_deduplicates_repeated_request() {
    let test_env = TestEnvironment::new();
    let (agent, ntfy) = (test_env.create_clone("laptop"), NtfyTestServer::start_new(&test_env));
    let mut client = McpTestClient::connect_sdk(&agent);
    client.list_tools();
    agent.run_shell(&format!("git config majordomus.notifyUrl {}/topic", ntfy.get_url()));
    assert_eq!(client.call_tool("notify", json!({"message": "Done", "title": "Build"}))["sent"], true);
    for _ in 0..2 {
        client.call_tool("decision_ask", json!({"message": "Deploy?", "wait": 0}));
    }
    let titles: Vec<_> = ntfy.fetch_messages("topic").iter().map(|message| message["title"].clone()).collect();
    assert_eq!(titles, ["Build", "project: a decision is waiting"]);
}
