//! Tests that no outcome other than an approver's valid Allow exits with status 0. Each test requires the
//! documented status, so that a panic does not pass.

use std::net::TcpListener;
use std::thread;

use serde_json::json;

use super::{
    BackgroundCommand, DecisionFixture, create_allow_payload, format_answer_arguments, get_request_id,
    wait_for_pending_request,
};
use crate::support::{ForgedRecord, Machine, compute_record_id, get_codes};

#[test]
fn pending_request_exits_with_status_11() {
    let fixture = DecisionFixture::new();
    fixture
        .agent
        .run_cli("decision ask Deploy? --wait 0")
        .assert_exit_code(11)
        .assert_output_contains("pending is not approval");
    let output = fixture.agent.try_run_shell("git majordomus decision ask Deploy? --wait 0 >&2 && echo deployed");
    assert_eq!(output.assert_exit_code(11).stdout, "");
}

#[test]
fn timeout_leaves_request_pending() {
    let fixture = DecisionFixture::new();
    let id = get_request_id(&fixture.agent.run_json("decision ask Deploy? --wait 200ms", 11));
    assert_eq!(fixture.agent.run_json(&format!("decision wait {id} --wait 100ms"), 11)["request"]["state"], "pending");
    fixture.answer_request(&id, "--allow").assert_exit_code(0);
    fixture.poll_request(&id, 0);
    assert_ne!(
        fixture.create_request("Deploy?"),
        id,
        "an identical message must create a new request, to which no earlier answer applies"
    );
}

fn create_agent_at_time(fixture: &DecisionFixture, time: &str) -> Machine {
    fixture.agent.with_time(&format!("2130-01-01T{time}Z"))
}

#[test]
fn expiry_ends_a_wait_and_an_allow() {
    let fixture = DecisionFixture::new();
    let expired_report = fixture.agent.run_json("decision ask Deploy? --expires 300ms --wait 10m", 10);
    assert_eq!(expired_report["request"]["state"], "expired");
    fixture
        .answer_request(&get_request_id(&expired_report), "--allow")
        .assert_exit_code(10)
        .assert_output_contains("request_expired");

    let id = get_request_id(
        &create_agent_at_time(&fixture, "10:00:00").run_json("decision ask Deploy? --expires 1h --wait 0", 11),
    );
    create_agent_at_time(&fixture, "10:30:00")
        .run_cli(&format_answer_arguments(&fixture.ada_key, &id, "--allow"))
        .assert_exit_code(0);
    create_agent_at_time(&fixture, "10:59:59.999").run_cli(&format!("decision wait {id}")).assert_exit_code(0);
    create_agent_at_time(&fixture, "11:00:00")
        .run_cli(&format!("decision wait {id}"))
        .assert_exit_code(10)
        .assert_output_contains("is expired");
}

#[test]
fn ignores_malformed_answer() {
    let fixture = DecisionFixture::new();
    let id = fixture.create_request("Deploy?");
    for payload in [
        json!({}),
        json!({"value": "ALLOW"}),
        json!({"value": true}),
        json!({"value": ["allow"]}),
        json!({"value": "allow", "text": "but not today"}),
        json!({"choice": "allow"}),
    ] {
        fixture.inject_answer(&fixture.ada_key, &id, payload);
        assert!(get_codes(&fixture.poll_request(&id, 11)["diagnostics"]).contains(&"record_malformed"));
    }
    fixture.inject_answer(&fixture.ada_key, &id, create_allow_payload());
    fixture.poll_request(&id, 0);
}

#[test]
fn ignores_answer_signed_by_device_or_unlisted_key() {
    let fixture = DecisionFixture::new();
    let id = fixture.create_request("Deploy?");
    for key in
        [fixture.agent.get_device_key(), fixture.approver.get_device_key(), fixture.agent.generate_key("stranger")]
    {
        fixture
            .agent
            .run_cli(&format_answer_arguments(&key, &id, "--allow"))
            .assert_exit_code(10)
            .assert_output_contains("not_an_approver");
        fixture.inject_answer(&key, &id, create_allow_payload());
        assert!(get_codes(&fixture.poll_request(&id, 11)["diagnostics"]).contains(&"origin_untrusted"));
    }
    // The untrusted answers do not block a valid answer.
    fixture.answer_request(&id, "--allow").assert_exit_code(0);
    fixture.poll_request(&id, 0);
}

#[test]
fn ignores_approver_added_locally_by_agent() {
    let fixture = DecisionFixture::new();
    let (id, agent_key) = (fixture.create_request("Deploy?"), fixture.agent.generate_key("own"));
    fixture.inject_answer(&agent_key, &id, create_allow_payload());
    for scope_flag in ["", "--personal"] {
        fixture
            .agent
            .run_cli(&format!("trust add own '{}' --approver {scope_flag}", agent_key.public_key))
            .assert_exit_code(0);
    }
    fixture.agent.run_shell("git commit -qam 'List myself'");
    fixture.poll_request(&id, 11);
}

#[test]
fn ignores_answer_replayed_from_another_request() {
    let fixture = DecisionFixture::new();
    let (low_risk_id, high_risk_id) =
        (fixture.create_request("'Run the tests?'"), fixture.create_request("'Drop the database?'"));
    let agent = &fixture.agent;
    let mut record_json = agent.build_record_json(
        &fixture.ada_key,
        "answer",
        &[&agent.find_local_record(&low_risk_id)],
        create_allow_payload(),
    );
    let (signed_json, target_request) = (record_json.to_string(), agent.find_local_record(&high_risk_id));
    let signature = agent.sign_text(&fixture.ada_key, "approver", &signed_json);
    fixture.answer_request(&low_risk_id, "--allow").assert_exit_code(0);

    // First change only the commit's parent, then also the record's `parents` field.
    record_json["parents"] = json!([high_risk_id]);
    for json in [signed_json, record_json.to_string()] {
        agent.create_record_ref(
            "decisions",
            &agent.write_record_objects(
                &record_json,
                &compute_record_id(&json, &signature),
                [&json, &signature],
                &[&target_request],
            ),
        );
        fixture.poll_request(&high_risk_id, 11);
    }
    let answer = fixture.poll_request(&low_risk_id, 0)["request"]["answer"]["id"].as_str().unwrap().to_owned();
    agent.create_record_ref(
        "decisions",
        &ForgedRecord { id: high_risk_id.clone(), commit: agent.find_local_record(&answer).commit },
    );
    fixture.poll_request(&high_risk_id, 11);
}

#[test]
fn text_answer_does_not_satisfy_approval_or_choice() {
    let fixture = DecisionFixture::new();
    for options in ["", "--option allow --option b"] {
        let id = fixture.create_request(&format!("Deploy? {options}"));
        fixture.answer_request(&id, "--text allow").assert_exit_code(0);
        assert_eq!(fixture.poll_request(&id, 10)["request"]["state"], "refined");
        fixture
            .agent
            .run_cli(&format!("decision wait {id}"))
            .assert_exit_code(10)
            .assert_output_contains("is not a yes");
    }
}

fn edit_signers(fixture: &DecisionFixture, script: &str) -> String {
    fixture
        .agent
        .run_shell(&format!("sed -i.old '{script}' .majordomus/signers && git commit -qam Edit && git push -q"))
}

#[test]
fn rejects_allow_signed_by_retired_or_removed_key() {
    let fixture = DecisionFixture::new();
    let id = fixture.create_request("Deploy?");
    fixture.answer_request(&id, "--allow").assert_exit_code(0);
    edit_signers(&fixture, r#"/^ada/s/approver"/approver",valid-before="21000101Z"/"#);
    fixture.poll_request(&id, 0);
    fixture
        .agent
        .with_time("2100-02-01T00:00:00Z")
        .run_cli(&format!("decision wait {id}"))
        .assert_exit_code(10)
        .assert_output_contains("approver_retired");
    edit_signers(&fixture, "/^ada/d");
    fixture.poll_request(&id, 11);
}

#[test]
fn unreachable_remote_leaves_request_pending() {
    let fixture = DecisionFixture::new();
    fixture.agent.run_shell("git remote set-url origin ../nowhere.git");
    let report = fixture.agent.run_json("decision ask Deploy? --sync --wait 300ms", 11);
    assert_eq!(get_codes(&report["diagnostics"]), ["remote_unreachable", "decision_pending"]);
    assert_eq!(report["sync"]["pending"], 1);
    fixture
        .agent
        .run_cli("decision wait 0123abcd --sync --wait 0")
        .assert_exit_code(10)
        .assert_output_contains("remote_unreachable");
    fixture.agent.run_cli("decision list --sync").assert_exit_code(10).assert_output_contains("Deploy?");
}

#[test]
fn dropped_connections_leave_request_pending() {
    let fixture = DecisionFixture::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || listener.incoming().for_each(drop));
    fixture.agent.run_shell(&format!(
        "git remote set-url origin git://{address}/project && git config majordomus.notifyUrl http://{address}/topic"
    ));
    let report = fixture.agent.run_json("decision ask Deploy? --sync --wait 300ms", 11);
    assert_eq!(get_codes(&report["diagnostics"]), ["notify_failed", "remote_unreachable", "decision_pending"]);
}

#[test]
fn unresponsive_remote_leaves_request_pending() {
    let fixture = DecisionFixture::new();
    let unresponsive_listener = TcpListener::bind("127.0.0.1:0").unwrap();
    fixture
        .agent
        .run_shell(&format!("git remote set-url origin git://{}/project", unresponsive_listener.local_addr().unwrap()));
    fixture
        .agent
        .run_cli("decision ask Deploy? --sync --timeout 300ms --wait 500ms")
        .assert_exit_code(11)
        .assert_output_contains("remote_unreachable");
}

#[test]
fn request_persists_after_ask_process_is_killed() {
    let fixture = DecisionFixture::new();
    let mut ask_process = BackgroundCommand::spawn_on(&fixture.agent, "decision ask Deploy? --wait 5m");
    let id = wait_for_pending_request(&fixture.agent, "");
    ask_process.0.kill().unwrap();
    ask_process.wait_for_output().assert_killed();
    fixture.poll_request(&id, 11);
    fixture.answer_request(&id, "--allow").assert_exit_code(0);
    fixture.poll_request(&id, 0);
}

#[test]
fn clock_override_does_not_revalidate_allow() {
    let fixture = DecisionFixture::new();
    let backdated_agent = fixture.agent.with_time("2020-01-01T10:00:00Z");
    let [expiring_id, non_expiring_id] = [("--expires 1h", 10), ("", 0)].map(|(expiry_option, status)| {
        let id =
            get_request_id(&backdated_agent.run_json(&format!("decision ask Deploy? {expiry_option} --wait 0"), 11));
        backdated_agent.run_cli(&format_answer_arguments(&fixture.ada_key, &id, "--allow")).assert_exit_code(status);
        id
    });
    backdated_agent
        .run_cli(&format!("decision wait {expiring_id}"))
        .assert_exit_code(10)
        .assert_output_contains("is expired");
    backdated_agent.run_cli(&format!("decision wait {non_expiring_id}")).assert_exit_code(0);
    fixture.agent.with_time("2021-01-01T00:00:00Z").run_cli("trust retire ada").assert_exit_code(0);
    fixture.agent.run_shell("git commit -qam Retire && git push -q");
    backdated_agent
        .run_cli(&format!("decision wait {non_expiring_id}"))
        .assert_exit_code(10)
        .assert_output_contains("approver_retired");
}
