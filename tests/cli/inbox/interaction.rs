//! Tests of keyboard input, drafts and outage notices in Chromium. The scenarios are in `interaction.mjs`.

use super::fixture::InboxFixture;
use crate::support::{CliOutput, find_free_port, get_external_tool_path};

fn run_scenario(fixture: &InboxFixture, inbox_arguments: &str, scenario: &str) {
    let inbox = fixture.start_inbox(inbox_arguments);
    let mut node_command =
        fixture.agent.with_env("NODE_PATH", get_external_tool_path("npm/node_modules")).build_command("node");
    node_command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/inbox/interaction.mjs"));
    node_command.args([scenario, inbox.startup_report["url"].as_str().unwrap(), &inbox.get_pid().to_string()]);
    CliOutput::from_command(node_command, "").assert_exit_code(0).assert_output_contains(&format!("passed {scenario}"));
}

#[test]
#[ignore = "needs Chromium"]
fn random_text_answers_no_request_while_cards_change() {
    run_scenario(&InboxFixture::new(), "", "typeRandomText");
}

#[test]
#[ignore = "needs Chromium"]
fn draft_persists_disables_allow_and_becomes_denial_reason() {
    run_scenario(&InboxFixture::new(), "", "editDrafts");
}

#[test]
#[ignore = "needs Chromium"]
fn draft_persists_while_its_card_is_unlisted() {
    run_scenario(&InboxFixture::new(), "", "dropCardFromList");
}

#[test]
#[ignore = "needs Chromium"]
fn unresponsive_inbox_is_shown_as_offline() {
    run_scenario(&InboxFixture::new(), "", "freezeInbox");
}

#[test]
#[ignore = "needs Chromium"]
fn outage_notices_cover_no_button_at_phone_width() {
    let fixture = InboxFixture::new();
    fixture.agent.run_shell("git remote set-url origin ../missing.git");
    run_scenario(&fixture, &format!("--sync --ntfy http://127.0.0.1:{}", find_free_port()), "showOutagesAtPhoneWidth");
}
