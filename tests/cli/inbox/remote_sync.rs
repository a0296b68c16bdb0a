//! Tests of an inbox that runs on a different machine from the agent.

use std::fs;

use serde_json::json;

use super::fixture::{InboxFixture, build_allow_answer};
use crate::support::wait_until;

const SYNC_ARGUMENTS: &str = "--sync --interval 100ms";

#[test]
fn syncs_requests_and_answers_through_remote() {
    let fixture = InboxFixture::new();
    let approver_machine = fixture.test_env.create_clone("desk");
    let (syncing_inbox, local_inbox) = (
        fixture.start_inbox_on(&approver_machine, SYNC_ARGUMENTS),
        fixture.start_inbox_on(&fixture.test_env.create_clone("idle"), ""),
    );
    let id = fixture.create_request("Deploy? --sync");
    assert_eq!(syncing_inbox.post_answer(&syncing_inbox.wait_for_card(&id), build_allow_answer()), 200);
    fixture.agent.run_cli(&format!("decision wait {id} --sync --wait 0")).assert_exit_code(0);
    assert_eq!(
        (&local_inbox.fetch_state()["waiting"], &local_inbox.fetch_state()["outcomes"]),
        (&json!([]), &json!([]))
    );
}

#[test]
fn answer_stored_during_outage_is_pushed_after_restart() {
    let fixture = InboxFixture::new();
    let approver_machine = fixture.test_env.create_clone("desk");
    let id = fixture.create_request("Deploy? --sync");
    let inbox = fixture.start_inbox_on(&approver_machine, SYNC_ARGUMENTS);
    let card = inbox.wait_for_card(&id);

    let (remote, moved_remote) = (fixture.test_env.get_remote_path(), fixture.test_env.root().join("away"));
    fs::rename(&remote, &moved_remote).unwrap();
    inbox.wait_for_pane("problems", "origin");
    assert_eq!(inbox.post_answer(&card, build_allow_answer()), 200);
    fixture.agent.run_cli(&format!("decision wait {id} --sync --wait 0")).assert_exit_code(11);
    drop(inbox);

    let inbox = fixture.start_inbox_on(&approver_machine, SYNC_ARGUMENTS);
    inbox.wait_for_pane("problems", "origin");
    fs::rename(&moved_remote, &remote).unwrap();
    fixture.agent.run_cli(&format!("decision wait {id} --sync --wait 90s")).assert_exit_code(0);
    wait_until("the problem to go", || (inbox.fetch_state()["panes"]["problems"] == "").then_some(()));
}

#[test]
fn starts_with_approver_added_since_last_fetch() {
    let fixture = InboxFixture::new();
    let approver_machine = fixture.test_env.create_clone("desk");
    let key = approver_machine.generate_key("bo");
    fixture.add_signer(&format!("bo '{}' --approver", key.public_key));
    approver_machine
        .run_cli("inbox --reveal --key ../bo")
        .assert_exit_code(10)
        .assert_output_contains("not an approver");
    assert_eq!(
        super::fixture::InboxProcess::spawn_on(&approver_machine, "--key ../bo --sync").startup_report["approver"],
        "bo"
    );
}
