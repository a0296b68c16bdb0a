//! Tests of the web page in Chromium. The scenarios are in `browser.mjs`.

use super::fixture::InboxFixture;
use crate::support::{CliOutput, get_external_tool_path};

fn run_browser_scenario(scenario: &str) {
    let fixture = InboxFixture::new();
    let inbox = fixture.start_inbox("");
    let mut node_command =
        fixture.agent.with_env("NODE_PATH", get_external_tool_path("npm/node_modules")).build_command("node");
    node_command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/inbox/browser.mjs"));
    node_command.args([scenario, inbox.startup_report["url"].as_str().unwrap()]);
    CliOutput::from_command(node_command, "").assert_exit_code(0).assert_output_contains(&format!("played {scenario}"));
}

#[test]
#[ignore = "needs Chromium"]
fn requests_arrive_live_and_are_answered_by_mouse() {
    run_browser_scenario("mouse");
}

#[test]
#[ignore = "needs Chromium"]
fn requests_are_answered_by_keyboard() {
    run_browser_scenario("keyboard");
}

#[test]
#[ignore = "needs Chromium"]
fn html_is_escaped_and_fits_mobile_viewport() {
    run_browser_scenario("text");
}

#[test]
#[ignore = "needs Chromium"]
fn click_never_answers_another_request() {
    run_browser_scenario("steady");
}

#[test]
#[ignore = "needs Chromium"]
fn rejects_missing_token_wrong_host_and_cross_origin_requests() {
    run_browser_scenario("strangers");
}

#[test]
#[ignore = "needs Chromium"]
fn lost_connection_is_reported_and_stores_no_answer() {
    run_browser_scenario("offline");
}
