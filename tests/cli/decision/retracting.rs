//! Tests that a request and its replies are retracted atomically.

use serde_json::json;

use super::{BackgroundCommand, DecisionFixture, format_answer_arguments, get_request_ids, wait_for_pending_request};

#[test]
fn retraction_removes_unanswered_request_from_clones_and_remote() {
    let fixture = DecisionFixture::new();
    let (sensitive_id, other_id) =
        (fixture.create_request("'Is 31-41-59 right?' --sync"), fixture.create_request("Other? --sync"));
    fixture.agent.run_cli(&format!("decision withdraw {sensitive_id} --sync")).assert_exit_code(0);
    fixture
        .approver
        .run_cli(&format!("decision retract {sensitive_id} --yes --sync"))
        .assert_exit_code(10)
        .assert_output_contains("not_retractable");
    fixture
        .agent
        .run_cli(&format!("decision retract {sensitive_id} --sync"))
        .assert_exit_code(10)
        .assert_output_contains("Would retract 2 records");
    fixture.agent.run_cli(&format!("decision show {sensitive_id}")).assert_exit_code(0);

    fixture
        .agent
        .run_cli(&format!("decision retract {sensitive_id} --yes --sync"))
        .assert_exit_code(0)
        .assert_output_contains("rotate any secret");
    let mirror_clone = fixture.test_env.create_clone_with_options("fresh", "--mirror");
    mirror_clone
        .try_run_shell("git cat-file --batch-all-objects --batch")
        .assert_output_contains("Other?")
        .assert_output_excludes("31-41-59");
    for machine in [&fixture.agent, &fixture.approver] {
        assert_eq!(get_request_ids(&machine.run_json("decision list --all --sync", 0)), [&other_id]);
        machine.try_run_shell("git log --all -p").assert_output_contains("Other?").assert_output_excludes("31-41-59");
        machine
            .run_cli(&format_answer_arguments(&fixture.ada_key, &sensitive_id, "--allow"))
            .assert_exit_code(10)
            .assert_output_contains("record_retracted");
    }
}

#[test]
fn retracting_answered_request_requires_approver_and_removes_answer() {
    let fixture = DecisionFixture::new();
    let id = fixture.create_request("Deploy? --sync");
    let denial_report = fixture.approver.run_json(&format_answer_arguments(&fixture.ada_key, &id, "--deny --sync"), 0);
    let answer_id = denial_report["request"]["answer"]["id"].as_str().unwrap();
    for target_id in [&id, answer_id] {
        fixture
            .agent
            .run_cli(&format!("decision retract {target_id} --yes --sync"))
            .assert_exit_code(10)
            .assert_output_contains("only by an approver");
    }
    // A retraction forged by the agent does not remove the denial either.
    let key = fixture.agent.get_device_key();
    let record_json = fixture.agent.build_record_json(&key, "retraction", &[], json!({"records": [id, answer_id]}));
    fixture.agent.create_record_ref("decisions", &fixture.agent.forge_record(&key, &record_json, &[]));
    assert_eq!(fixture.poll_request(&id, 10)["request"]["state"], "denied");

    let retract_arguments =
        format!("decision retract {answer_id} --yes --sync --key '{}'", fixture.bob_key.path.display());
    assert_eq!(fixture.approver.run_json(&retract_arguments, 0)["retracted"], json!([id, answer_id]));
    fixture
        .agent
        .run_cli(&format!("decision wait {id} --sync"))
        .assert_exit_code(10)
        .assert_output_contains("record_retracted");
}

#[test]
fn offline_allow_does_not_restore_request_retracted_by_approver() {
    let fixture = DecisionFixture::new();
    let id = fixture.create_request("'Is 31-41-59 right?' --sync");
    fixture.answer_request(&id, "--allow").assert_exit_code(0);
    fixture
        .approver
        .run_cli(&format!("decision retract {id} --yes --sync --key '{}'", fixture.bob_key.path.display()))
        .assert_exit_code(0);
    fixture
        .agent
        .run_cli(&format!("decision wait {id} --sync"))
        .assert_exit_code(10)
        .assert_output_contains("record_retracted");
    fixture
        .test_env
        .get_server()
        .try_run_shell("git log --all -p")
        .assert_output_contains("retraction")
        .assert_output_excludes("31-41-59");
}

#[test]
fn offline_denial_overrides_retraction_by_requester() {
    let fixture = DecisionFixture::new();
    let id = fixture.create_request("Deploy? --sync");
    fixture.approver.run_cli("decision list --sync").assert_exit_code(0);
    fixture.approver.run_cli(&format_answer_arguments(&fixture.ada_key, &id, "--deny")).assert_exit_code(0);
    fixture.agent.run_cli(&format!("decision retract {id} --yes --sync")).assert_exit_code(0);
    fixture.approver.run_cli(&format!("decision show {id} --sync")).assert_exit_code(0);
    assert_eq!(fixture.agent.run_json(&format!("decision wait {id} --sync"), 10)["request"]["state"], "denied");
}

#[test]
fn retraction_ends_wait_without_approval() {
    let fixture = DecisionFixture::new();
    let ask_process = BackgroundCommand::spawn_on(&fixture.agent, "decision ask Deploy? --wait 5m");
    fixture
        .agent
        .run_cli(&format!("decision retract {} --yes", wait_for_pending_request(&fixture.agent, "")))
        .assert_exit_code(0);
    ask_process.wait_for_output().assert_exit_code(10).assert_output_contains("record_retracted");
}
