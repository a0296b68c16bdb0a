//! Tests of one-way notifications against a real ntfy server.

use serde_json::json;

use super::{DecisionFixture, get_request_id};
use crate::support::{Machine, NtfyTestServer, TestEnvironment, create_fake_token, get_codes};

fn clone_with_notify_url(test_env: &TestEnvironment, ntfy: &NtfyTestServer) -> Machine {
    let agent = test_env.create_clone("laptop");
    agent.run_shell(&format!("git config majordomus.notifyUrl {}/quiet-topic", ntfy.get_url()));
    agent
}

#[test]
fn notify_requires_configured_server() {
    let test_env = TestEnvironment::new();
    let agent = test_env.create_clone("laptop");
    agent
        .run_cli("notify Done")
        .assert_exit_code(10)
        .assert_output_contains("notify_unconfigured")
        .assert_output_contains("git config majordomus.notifyUrl");
    agent.run_shell("git config majordomus.notifyUrl quiet-topic");
    agent
        .run_cli("notify Done")
        .assert_exit_code(1)
        .assert_output_contains("notify_misconfigured")
        .assert_output_excludes("quiet-topic");
    agent.run_cli("decision ask Deploy? --wait 0").assert_exit_code(11).assert_output_contains("notify_misconfigured");
}

#[test]
fn an_unreachable_ntfy_fails_a_notification_and_leaves_a_request_pending() {
    let test_env = TestEnvironment::new();
    let agent = clone_with_notify_url(&test_env, &NtfyTestServer::new(&test_env));
    let report = agent
        .run_cli("--format json notify Done")
        .assert_exit_code(10)
        .assert_output_excludes("quiet-topic")
        .parse_json();
    assert_eq!((&report["sent"], get_codes(&report["diagnostics"])), (&json!(false), vec!["notify_failed"]));
    agent.run_cli("decision ask Deploy? --wait 0").assert_exit_code(11).assert_output_contains("notify_failed");
    agent.run_cli("decision list").assert_exit_code(0).assert_output_contains("Deploy?");
}

#[test]
#[ignore = "needs ntfy"]
fn delivers_arbitrary_text_and_rejects_secrets() {
    let test_env = TestEnvironment::new();
    let ntfy = NtfyTestServer::start_new(&test_env);
    let agent = clone_with_notify_url(&test_env, &ntfy);
    agent.run_cli("notify 'The migration has finished'").assert_exit_code(0).assert_output_contains("Sent");
    agent
        .run_with_stdin("notify - --title 'Žluťoučký\r\nX-Actions: view, Open, x'", "{\"topic\": \"other\"}\n🦀\n")
        .assert_exit_code(0);
    agent.run_cli("notify Words --title =?UTF-8?B?eA==?=").assert_exit_code(0);
    agent.run_with_stdin("notify -", "é".repeat(5000)).assert_exit_code(0).assert_output_contains("notification_cut");
    agent
        .run_cli(&format!("notify 'Use {}'", create_fake_token()))
        .assert_exit_code(10)
        .assert_output_contains("secret")
        .assert_output_excludes(&create_fake_token());
    agent.run_cli("notify ' '").assert_exit_code(2);

    let [plain_message, injection_message, encoded_message, truncated_message] =
        &ntfy.fetch_messages("quiet-topic")[..]
    else {
        panic!("not four messages")
    };
    assert_eq!(
        (&plain_message["title"], &plain_message["message"]),
        (&json!("project"), &json!("The migration has finished"))
    );
    assert_eq!(
        (&injection_message["message"], injection_message.get("actions")),
        (&json!("{\"topic\": \"other\"}\n🦀"), None)
    );
    assert!(injection_message["title"].as_str().unwrap().starts_with("Žluťoučký\\"), "{injection_message}");
    assert_eq!(encoded_message["title"], "=?UTF-8?B?eA==?=");
    assert!(
        truncated_message["message"].as_str().unwrap().ends_with("éé…")
            && truncated_message.get("attachment").is_none()
    );
}

#[test]
#[ignore = "needs ntfy"]
fn request_notification_has_no_actions_and_topic_cannot_answer() {
    let fixture = DecisionFixture::new();
    let ntfy = NtfyTestServer::start_new(&fixture.test_env);
    fixture.agent.run_shell(&format!("git config majordomus.notifyUrl {}/quiet-topic", ntfy.get_url()));
    let id = fixture.create_request("'Deploy 1.4?'");
    let [notification] = &ntfy.fetch_messages("quiet-topic")[..] else { panic!("not one message") };
    let text = notification["message"].as_str().unwrap();
    assert!(text.starts_with("Deploy 1.4?") && notification.get("actions").is_none(), "{notification}");
    assert!(fixture.agent.run_shell(text.lines().last().unwrap()).contains("is pending"));
    fixture.agent.run_cli(&format!("notify 'allow {id}'")).assert_exit_code(0);
    fixture.poll_request(&id, 11);
}

#[test]
#[ignore = "needs ntfy"]
fn a_rate_limiting_ntfy_leaves_a_request_pending() {
    let test_env = TestEnvironment::new();
    let mut ntfy = NtfyTestServer::new(&test_env);
    ntfy.start_server(&["--visitor-request-limit-burst", "1", "--visitor-request-limit-replenish", "1h"]);
    let agent = clone_with_notify_url(&test_env, &ntfy);
    agent.run_cli("notify First").assert_exit_code(0);
    agent.run_cli("notify Second").assert_exit_code(10).assert_output_contains("429");
    let id = get_request_id(
        &agent
            .run_cli("--format json decision ask Deploy? --wait 100ms")
            .assert_exit_code(11)
            .assert_output_contains("rate limit")
            .parse_json(),
    );
    ntfy.kill_server();
    agent.run_cli(&format!("decision wait {id} --wait 0")).assert_exit_code(11);
}

#[test]
#[ignore = "needs ntfy"]
fn protected_topic_accepts_token_or_basic_auth() {
    let test_env = TestEnvironment::new();
    let (mut ntfy, admin) = (NtfyTestServer::new(&test_env), test_env.create_machine("admin"));
    let auth_file = admin.home.join("users.db");
    ntfy.start_server(&["--auth-file", auth_file.to_str().unwrap(), "--auth-default-access", "deny-all"]);
    let admin = admin
        .with_env("NTFY", crate::support::get_external_tool_path("conda/bin/ntfy"))
        .with_env("NTFY_AUTH_FILE", &auth_file);
    let output = admin.run_shell("NTFY_PASSWORD=p@ss $NTFY user add --role admin ada 2>&1 && $NTFY token add ada 2>&1");
    let token = output.split_whitespace().find(|word| word.starts_with("tk_")).unwrap();

    let agent = clone_with_notify_url(&test_env, &ntfy);
    agent.run_cli("notify Done").assert_exit_code(10).assert_output_contains("check the access token");
    agent.with_env("MAJORDOMUS_NTFY_TOKEN", token).run_cli("notify Done").assert_exit_code(0);
    agent
        .with_env("MAJORDOMUS_NTFY_TOKEN", token)
        .run_cli(&format!("notify 'It is {token}'"))
        .assert_exit_code(10)
        .assert_output_excludes(token);
    agent.run_shell(&format!(
        "git config majordomus.notifyUrl {}/quiet-topic",
        ntfy.get_url().replace("//", "//ada:p%40ss@")
    ));
    agent.run_cli("notify Done").assert_exit_code(0);
}
