//! Tests of the inbox's startup checks.

use std::fs::{self, File};
use std::net::TcpListener;

use super::fixture::{InboxFixture, InboxProcess, build_allow_answer};
use crate::support::{CliOutput, Daemon, find_free_port, get_codes, get_external_tool_path, wait_until};

#[test]
fn rejects_invalid_options_at_startup() {
    let fixture = InboxFixture::new();
    let existing_listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port_in_use_arguments = format!("--key ../ada --listen {}", existing_listener.local_addr().unwrap());
    let device_key_argument = format!("--key '{}'", fixture.agent.get_device_key().path.display());
    for (arguments, expected_status, expected_message) in [
        ("", 2, "majordomus.approverKey"),
        ("--key ../missing", 10, "cannot sign with"),
        (&device_key_argument, 10, "is not an approver"),
        ("--key ../ada nowhere", 2, "nowhere is not a directory"),
        ("--key ../ada --listen 0.0.0.0:0", 2, "loopback only"),
        ("--key ../ada --listen soon", 2, "expected a port"),
        (&port_in_use_arguments, 1, "cannot listen"),
        ("--key ../ada --ntfy ntfy.invalid", 1, "not an http"),
        ("--key ../ada --ntfy http://127.0.0.1:1/builds", 1, "makes its own topic"),
        ("--key ../ada --new-topic", 2, "--ntfy"),
    ] {
        fixture
            .agent
            .run_cli(&format!("inbox --reveal {arguments}"))
            .assert_exit_code(expected_status)
            .assert_output_contains(expected_message);
    }
}

#[test]
fn prints_secrets_only_to_terminal() {
    let fixture = InboxFixture::new();
    assert_eq!(get_codes(&fixture.agent.run_json("inbox --key ../ada", 10)["diagnostics"]), ["no_terminal"]);

    // With `--ntfy`, the inbox starts without a terminal but prints no secret.
    let path = fixture.test_env.root().join("output");
    let output = File::create(&path).unwrap();
    let mut command =
        fixture.agent.build_cli_command(&format!("inbox --key ../ada --ntfy http://127.0.0.1:{}", find_free_port()));
    let _service = Daemon::spawn_command(command.stdout(output.try_clone().unwrap()).stderr(output));
    let output_text =
        wait_until("its output", || fs::read_to_string(&path).ok().filter(|text| text.contains("Signing as")));
    assert!(!output_text.contains("http://") && !output_text.contains('█'), "{output_text}");
}

#[test]
fn topic_is_stable_across_restarts_and_not_stored_on_disk() {
    let fixture = InboxFixture::new();
    let ntfy_flag = format!("--ntfy http://127.0.0.1:{}", find_free_port());
    let inbox = fixture.start_inbox(&ntfy_flag);
    let (topic, token) = (inbox.get_topic_url().to_owned(), inbox.token.clone());
    assert_eq!(get_codes(&inbox.startup_report["diagnostics"]), ["topic_new"]);
    assert_eq!(inbox.wait_for_pane("setup", &topic).matches("<svg").count(), 2);
    fixture
        .agent
        .run_cli(&format!("inbox --key ../ada {ntfy_flag}"))
        .assert_exit_code(10)
        .assert_output_contains("another inbox");
    inbox.wait_for_log("cannot reach ntfy");
    let topic_suffix = topic.rsplit('-').next().unwrap();
    assert!(topic_suffix.len() == 32 && !inbox.read_log().contains(topic_suffix));
    fixture.agent.try_run_shell(&format!("grep -r -e {topic_suffix} -e {token} \"$HOME\"")).assert_exit_code(1);
    drop(inbox);

    let inbox = fixture.start_inbox(&ntfy_flag);
    assert!(inbox.get_topic_url() == topic && inbox.token != token);
    drop(inbox);
    assert_ne!(fixture.start_inbox(&format!("{ntfy_flag} --new-topic")).get_topic_url(), topic);

    fixture.agent.run_shell("for file in ../.local/state/majordomus/inbox/*.json; do echo '{' >$file; done");
    fixture
        .agent
        .run_cli(&format!("inbox --key ../ada {ntfy_flag}"))
        .assert_exit_code(1)
        .assert_output_contains("--new-topic");
}

#[test]
fn encrypted_key_requires_terminal_or_askpass() {
    let fixture = InboxFixture::new();
    fixture.agent.run_shell(
        "ssh-keygen -q -p -a 1 -P '' -N 'open sesame' -f ../ada
         git config majordomus.approverKey \"$HOME/ada\"
         printf '#!/bin/sh\\necho open sesame\\n' >../askpass && chmod +x ../askpass",
    );
    assert_eq!(get_codes(&fixture.agent.run_json("inbox --reveal", 10)["diagnostics"]), ["approver_key_locked"]);

    let askpass_machine = fixture
        .agent
        .with_env("SSH_ASKPASS", fixture.agent.home.join("askpass"))
        .with_env("SSH_ASKPASS_REQUIRE", "force");
    let (inbox, id) = (InboxProcess::spawn_on(&askpass_machine, ""), fixture.create_request("Deploy?"));
    assert_eq!(inbox.post_answer(&inbox.wait_for_card(&id), build_allow_answer()), 200);
    fixture.wait_for_decision(&id, 0);
}

#[test]
#[ignore = "needs Python, for a terminal"]
fn terminal_session_prompts_once_for_passphrase_and_prints_urls() {
    let fixture = InboxFixture::new();
    let ntfy_flag = format!("--ntfy http://127.0.0.1:{}", find_free_port());
    let topic = fixture.start_inbox(&ntfy_flag).get_topic_url().to_owned();
    fixture.agent.run_shell("ssh-keygen -q -p -a 1 -P '' -N 'open sesame' -f ../ada");
    let id = fixture.create_request("Deploy?");

    let mut python_command = fixture.agent.build_command(get_external_tool_path("python/bin/python").to_str().unwrap());
    python_command
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/inbox/terminal.py"))
        .arg(&id)
        .args(ntfy_flag.split(' '));
    CliOutput::from_command(python_command, "")
        .assert_exit_code(0)
        .assert_output_contains("Incorrect passphrase")
        .assert_output_contains("█")
        .assert_output_contains(&topic)
        .assert_output_excludes("sesame");
    fixture.wait_for_decision(&id, 0);
}
