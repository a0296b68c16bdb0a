//! Concurrent answers: within one clone the first answer takes effect, and across clones a denial takes precedence.

use serde_json::json;

use super::{BackgroundCommand, DecisionFixture, format_answer_arguments};

fn spawn_answer(fixture: &DecisionFixture, id: &str, index: usize) -> BackgroundCommand {
    let key = [&fixture.ada_key, &fixture.bob_key][index % 2];
    BackgroundCommand::spawn_on(&fixture.agent, &format_answer_arguments(key, id, &format!("--text {index}")))
}

#[test]
fn exactly_one_concurrent_answer_succeeds() {
    let fixture = DecisionFixture::new();
    for _ in 0..3 {
        let id = fixture.create_request("'What name?' --refine");
        let outputs =
            [0, 1, 2, 3, 4, 5].map(|index| spawn_answer(&fixture, &id, index)).map(BackgroundCommand::wait_for_output);
        let successful_index = outputs.iter().position(|output| output.status == 0).unwrap();
        for (_, output) in outputs.into_iter().enumerate().filter(|&(index, _)| index != successful_index) {
            output.assert_exit_code(10).assert_output_contains("already_answered");
        }
        let request = fixture.poll_request(&id, 0)["request"].take();
        assert_eq!(
            (&request["answer"]["text"], request.get("overruled")),
            (&json!(successful_index.to_string()), None)
        );
    }
}

#[test]
fn rejects_answer_if_another_is_stored_during_signing() {
    let fixture = DecisionFixture::new();
    let id = fixture.create_request("Deploy?");
    fixture.approver.run_shell("ssh-keygen -q -p -N secret -f ~/bob");
    let concurrent_arguments = format_answer_arguments(&fixture.ada_key, &id, "--deny");
    fixture
        .agent
        .write_file("../askpass", format!("#!/bin/sh\ngit majordomus {concurrent_arguments} >&2\necho secret"));
    fixture.agent.run_shell("chmod +x ~/askpass");
    let delayed_machine = fixture
        .agent
        .with_env("SSH_ASKPASS", fixture.agent.home.join("askpass"))
        .with_env("SSH_ASKPASS_REQUIRE", "force");
    delayed_machine
        .run_cli(&format_answer_arguments(&fixture.bob_key, &id, "--allow"))
        .assert_exit_code(10)
        .assert_output_contains("answered by ada, and is denied");
}

#[test]
fn resolves_concurrent_answers_from_different_clones() {
    let fixture = DecisionFixture::new();
    for (options, local_answer, remote_answer, expected_state, status) in [
        ("", "--allow", "--deny", "denied", 10),
        ("", "--deny", "--allow", "denied", 10),
        ("", "--allow", "--allow", "allowed", 0),
        ("", "--allow", "--text later", "conflicted", 10),
        ("--option a --option b", "--choose a", "--choose b", "conflicted", 10),
    ] {
        let id = fixture.create_request(&format!("Well? --sync {options}"));
        fixture.approver.run_cli("decision list --sync").assert_exit_code(0);
        fixture.answer_request(&id, local_answer).assert_exit_code(0);
        fixture.approver.run_cli(&format_answer_arguments(&fixture.bob_key, &id, remote_answer)).assert_exit_code(0);
        fixture.approver.run_cli(&format!("decision show {id} --sync")).assert_exit_code(0);
        for machine in [&fixture.agent, &fixture.approver] {
            assert_eq!(
                machine.run_json(&format!("decision wait {id} --sync"), status)["request"]["state"],
                expected_state
            );
        }
    }
}

#[test]
fn concurrent_withdrawal_overrides_allow_but_not_denial() {
    let fixture = DecisionFixture::new();
    for (answer, expected_state) in [("--allow", "withdrawn"), ("--deny", "denied")] {
        let id = fixture.create_request("Deploy? --sync");
        fixture
            .approver
            .run_cli(&format_answer_arguments(&fixture.ada_key, &id, &format!("{answer} --sync")))
            .assert_exit_code(0);
        fixture.agent.run_cli(&format!("decision withdraw {id}")).assert_exit_code(0);
        assert_eq!(
            fixture.agent.run_json(&format!("decision wait {id} --sync"), 10)["request"]["state"],
            expected_state
        );
    }
}

#[test]
fn rejects_second_answer_with_sync() {
    let fixture = DecisionFixture::new();
    let id = fixture.create_request("Deploy? --sync");
    fixture.approver.run_cli(&format_answer_arguments(&fixture.bob_key, &id, "--deny --sync")).assert_exit_code(0);
    fixture.answer_request(&id, "--allow --sync").assert_exit_code(10).assert_output_contains("already_answered");
}
