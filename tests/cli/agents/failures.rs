//! Tests that the guard fails closed in a repository with approval rules, and fails open otherwise.

use std::process::Stdio;

use serde_json::{Value, json};

use super::{
    AGENTS, TestApprover, assert_contains, build_shell_event, clone_with_rules, evaluate_command, parse_denial,
    parse_reply,
};
use crate::support::{Machine, TestEnvironment};

fn format_command_event(machine: &Machine, agent: &str, command: Value) -> String {
    build_shell_event(machine, agent, json!({"command": command})).to_string()
}

fn build_invalid_events(agent: &str, machine: &Machine) -> [(String, &'static str); 5] {
    [
        (String::new(), "not the JSON"),
        ("[".repeat(100_000), "not the JSON"),
        (format_command_event(machine, agent, json!(["ls"])), "not a string"),
        (format_command_event(machine, agent, json!("x".repeat((1 << 20) + 1))), "limit of 1 MiB"),
        (format_command_event(machine, agent, json!("x".repeat(8 << 20))), "limit of 8 MiB"),
    ]
}

#[test]
fn invalid_event_is_denied_only_with_approval_rules() {
    let (test_env, unguarded_env) = (TestEnvironment::new(), TestEnvironment::new());
    let (guarded_clone, unguarded_clone) = (clone_with_rules(&test_env), unguarded_env.create_clone("laptop"));
    for agent in AGENTS {
        for (event, cause) in build_invalid_events(agent, &guarded_clone) {
            assert_contains(
                parse_denial(agent, parse_reply(guarded_clone.run_with_stdin(&format!("hook {agent}"), event))),
                cause,
            );
        }
        for (event, cause) in build_invalid_events(agent, &unguarded_clone) {
            assert_eq!(
                unguarded_clone
                    .run_with_stdin(&format!("hook {agent}"), event)
                    .assert_exit_code(1)
                    .assert_output_contains(cause)
                    .stdout,
                ""
            );
        }
    }
    // Gemini treats a denial of this event as an instruction to continue, which would loop forever.
    let stop_event = json!({"hook_event_name": "AfterAgent", "prompt_response": "x".repeat(8 << 20)});
    assert_eq!(guarded_clone.run_with_stdin("hook gemini", stop_event.to_string()).assert_exit_code(1).stdout, "");

    let event = build_shell_event(&guarded_clone, "claude", json!({"command": "ls"}));
    let windows_event = format!("\u{feff}{event:#}\n").replace('\n', "\r\n");
    assert_eq!(guarded_clone.run_with_stdin("hook claude", windows_event).assert_exit_code(0).stdout, "");
}

#[test]
fn invalid_event_is_classified_by_its_top_level_fields() {
    let test_env = TestEnvironment::new();
    let clone = clone_with_rules(&test_env);
    // The unpaired surrogate makes the event invalid. The nested fields precede the event's own.
    let event = r#"{"tool_input": {"hook_event_name": "Stop", "cwd": "/", "command": "\ud800"},
                    "hook_event_name": "PreToolUse", "tool_name": "Bash", "cwd": "."}"#;
    let truncated_stop_event = r#"{"hook_event_name": "Stop", "cwd": "#;
    for denied_event in [event, truncated_stop_event] {
        let reply = parse_reply(clone.run_with_stdin("hook claude", denied_event));
        assert_contains(parse_denial("claude", reply), "not the JSON");
    }
    let stop_event = event.replace("PreToolUse", "Stop");
    assert_eq!(clone.run_with_stdin("hook claude", stop_event).assert_exit_code(1).stdout, "");
}

#[test]
fn blocked_hook_denies_at_its_deadline() {
    let test_env = TestEnvironment::new();
    let mut hook = clone_with_rules(&test_env).build_cli_command("hook gemini --host-timeout 400ms");
    let mut child = hook.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let _open_stdin = child.stdin.take();
    let reply = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_contains(parse_denial("gemini", reply), "did not finish in 300 ms");
}

#[test]
fn unreadable_rules_fail_closed() {
    let test_env = TestEnvironment::new();
    let machine = clone_with_rules(&test_env);
    TestApprover::register(&machine);
    machine.run_shell("git config majordomus.trunk refs/heads/gone");
    assert_eq!(evaluate_command(&machine, "claude", "ls"), None);
    assert_contains(evaluate_command(&machine, "claude", "npm publish"), "majordomus.trunk");

    machine
        .run_shell("git config --unset majordomus.trunk && cp .git/config ../config && echo '[broken' >>.git/config");
    assert_eq!(evaluate_command(&machine, "claude", "ls"), None);
    assert_contains(evaluate_command(&machine, "claude", "npm publish"), "no person's decision");
    machine.run_shell("cp ../config .git/config");

    for (config, is_denied) in [
        ("[[approval]\n", true),
        ("[[aproval]]\ncommands = ['x']\n", true),
        ("[[approval]]\ncommands = ['-f']\n", true),
        ("[scan]\nnew = 1\n", false),
    ] {
        machine.commit_file(".majordomus/config.toml", config);
        machine.run_shell("git push -q");
        assert_eq!(evaluate_command(&machine, "claude", "ls").is_some(), is_denied, "{config}");
    }
}

#[test]
fn partial_clone_fetches_missing_rules() {
    let test_env = TestEnvironment::new();
    test_env.get_server().run_shell("git config uploadpack.allowFilter true");
    let partial_clone = test_env.create_clone_with_options("desktop", "--filter=blob:none");
    clone_with_rules(&test_env);
    partial_clone.run_shell("git fetch -q");
    assert_eq!(evaluate_command(&partial_clone, "claude", "ls"), None);
    assert_contains(evaluate_command(&partial_clone, "claude", "npm publish"), "approval rule `npm publish`");
}
