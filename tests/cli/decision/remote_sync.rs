//! Tests in which the agent and the approver communicate only through a git remote.

use std::fs;

use super::{BackgroundCommand, DecisionFixture, format_answer_arguments, get_request_ids, wait_for_pending_request};
use crate::support::wait_until;

#[test]
fn waiting_agent_receives_answer_from_another_clone() {
    let fixture = DecisionFixture::new();
    let ask_process =
        BackgroundCommand::spawn_on(&fixture.agent, "decision ask Which? --option a --option b --sync --wait 5m");
    let id = wait_for_pending_request(&fixture.approver, "--sync");
    fixture.approver.run_cli(&format_answer_arguments(&fixture.ada_key, &id, "--choose b --sync")).assert_exit_code(0);
    assert_eq!(ask_process.wait_for_output().assert_exit_code(0).stdout, "b\n");
}

#[test]
fn sync_pushes_only_the_selected_request() {
    let fixture = DecisionFixture::new();
    fixture.agent.run_cli("continuity publish -m '# Next Action\nPrivate'").assert_exit_code(0);
    let (private_id, shared_id) = (fixture.create_request("Private?"), fixture.create_request("Shared? --sync"));
    fixture.answer_request(&private_id, "--allow").assert_exit_code(0);
    for command in ["list".to_owned(), format!("show {shared_id}"), format!("withdraw {shared_id}")] {
        fixture.agent.run_cli(&format!("decision {command} --sync")).assert_exit_code(0);
    }
    fixture
        .test_env
        .get_server()
        .try_run_shell("git cat-file --batch-all-objects --batch")
        .assert_output_contains("withdrawal")
        .assert_output_excludes("Private");
    assert_eq!(get_request_ids(&fixture.approver.run_json("decision list --all --sync", 0)), [&shared_id]);
}

#[test]
fn wait_retries_sync_after_remote_outage() {
    let fixture = DecisionFixture::new();
    let (remote, moved_remote) = (fixture.test_env.get_remote_path(), fixture.test_env.root().join("away"));
    fs::rename(&remote, &moved_remote).unwrap();
    let id = fixture.create_request("Deploy? --sync");
    let trace = fixture.test_env.root().join("trace");
    let wait_process = BackgroundCommand::spawn_on(
        &fixture.agent.with_env("GIT_TRACE2", &trace),
        &format!("decision wait {id} --sync --wait 5m"),
    );
    wait_until("a failed fetch", || fs::read_to_string(&trace).ok().filter(|trace| trace.contains("code:128")));
    fs::rename(&moved_remote, &remote).unwrap();
    assert_eq!(wait_for_pending_request(&fixture.approver, "--sync"), id);
    fixture.approver.run_cli(&format_answer_arguments(&fixture.ada_key, &id, "--allow --sync")).assert_exit_code(0);
    wait_process.wait_for_output().assert_exit_code(0).assert_output_excludes("remote_unreachable");
}

#[test]
fn unsent_answer_reports_retry_command() {
    let fixture = DecisionFixture::new();
    let id = fixture.create_request("Deploy? --sync");
    fixture.approver.run_shell("git majordomus decision list --sync && git config remote.origin.receivepack false");
    let unsent_output = fixture
        .approver
        .run_cli(&format_answer_arguments(&fixture.ada_key, &id, "--allow --sync"))
        .assert_exit_code(10)
        .assert_output_contains("answer_unsent");
    fixture.agent.run_cli(&format!("decision wait {id} --sync --wait 0")).assert_exit_code(11);
    fixture.approver.run_shell("git config --unset remote.origin.receivepack");
    fixture
        .approver
        .run_shell(unsent_output.stderr.split_once("to send it, run `").unwrap().1.split('`').next().unwrap());
    fixture.agent.run_cli(&format!("decision wait {id} --sync --wait 0")).assert_exit_code(0);
}

#[test]
fn auto_sync_needs_no_flag() {
    let fixture = DecisionFixture::new();
    for machine in [&fixture.agent, &fixture.approver] {
        machine.run_shell("git config majordomus.autoSync true");
    }
    let id = fixture.create_request("Deploy?");
    fixture.approver.run_cli(&format_answer_arguments(&fixture.ada_key, &id, "--allow")).assert_exit_code(0);
    fixture.poll_request(&id, 0);
    fixture.agent.run_cli(&format!("decision withdraw {id}")).assert_exit_code(0);
    fixture
        .approver
        .run_cli(&format!("decision wait {id}"))
        .assert_exit_code(10)
        .assert_output_contains("is withdrawn");
}
