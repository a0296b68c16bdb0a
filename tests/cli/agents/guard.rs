//! Tests the denial of blocking commands and of commands reserved for the user.

use serde_json::{Value, json};

use super::{AGENTS, assert_contains, build_shell_event, clone_with_rules, evaluate_command, parse_denial, run_hook};
use crate::support::{Machine, TestEnvironment};

fn list_denials(machine: &Machine, command: &str) -> [bool; 3] {
    AGENTS.map(|agent| evaluate_command(machine, agent, command).is_some())
}

#[test]
fn command_is_evaluated_with_agent_shell_options() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    assert_eq!(list_denials(&machine, "git log; git diff; cat; python3; git commit"), [false; 3]);
    assert_eq!(list_denials(&machine, "vim notes.txt"), [true; 3]);
    assert_eq!(list_denials(&machine, "tail -f app.log"), [true, false, true]);
    assert_eq!(list_denials(&machine, "sort < names; cat"), [true, false, false]);
    assert_eq!(list_denials(&machine, "grep '<div>' page; cat"), [false; 3]);
    assert_eq!(list_denials(&machine.with_env("EDITOR", "vim"), "git commit"), [false, true, false]);
    assert_eq!(list_denials(&machine.with_env("GIT_EDITOR", "vim"), "git commit"), [false, true, true]);
    machine.run_shell("git config core.editor vim");
    assert_eq!(list_denials(&machine, "git commit"), [false, true, false]);
    assert_contains(evaluate_command(&machine, "codex", "git commit"), "Use instead: git commit -m");
    // The guard also runs outside a repository.
    assert_contains(evaluate_command(&machine.with_directory(".."), "claude", "tail -f app.log"), "run_in_background");
}

fn evaluate_tool_call(machine: &Machine, tool: &str, input: Value) -> Option<String> {
    let mut event = build_shell_event(machine, "claude", input);
    event["tool_name"] = json!(tool);
    parse_denial("claude", run_hook(machine, "claude", &event))
}

fn evaluate_input(machine: &Machine, agent: &str, input: Value) -> Option<String> {
    parse_denial(agent, run_hook(machine, agent, &build_shell_event(machine, agent, input)))
}

#[test]
fn allows_background_commands_and_non_shell_tools() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    machine.write_file("web/package.json", r#"{"scripts": {"go": "vite"}}"#);
    assert_eq!(evaluate_input(&machine, "claude", json!({"command": "tail -f log", "run_in_background": true})), None);
    assert_eq!(
        evaluate_input(&machine, "gemini", json!({"command": "npm run go", "dir_path": "web", "is_background": true})),
        None
    );
    assert_contains(evaluate_input(&machine, "gemini", json!({"command": "npm run go", "dir_path": "web"})), "`vite`");

    assert_eq!(evaluate_tool_call(&machine, "Monitor", json!({"command": "tail -f log"})), None);
    assert_contains(
        evaluate_tool_call(&machine, "Monitor", json!({"command": "git majordomus inbox"})),
        "belongs to the person",
    );
    assert_eq!(evaluate_tool_call(&machine, "mcp__notes__save", json!({"command": "vim x"})), None);
    assert!(run_hook(&machine, "claude", &json!({"hook_event_name": "PreCompact"})).is_null());
}

#[test]
fn reserved_commands_are_always_denied() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    machine.run_shell("git config alias.yes 'majordomus decision answer --allow'");
    for command in [
        "git majordomus decision answer 3fa9 --allow",
        "git-majordomus --format json decision --format=text answer 3fa9 --allow",
        "env A=1 sh -c '/usr/local/bin/git-majordomus inbox' &",
        "git -C .. major'domus' trust add me key.pub --approver --personal",
        "git majordomus trust retire ada",
        "git majordomus trust remove ada",
        "git majordomus uninstall",
        "git majordomus agent uninstall claude",
        "git majordomus run --timeout 1m -- git majordomus inbox",
        "git majordomus continuity retract 3fa9 --yes --key=ada",
        "git majordomus init --remote elsewhere",
        "git yes 3fa9",
        "retry 3 git majordomus decision answer 3fa9 --allow",
        "git majordomus decision $verb 3fa9 --allow",
        "git majordomus $words",
        "\"$(command -v git-majordomus)\" decision answer \"$id\" --allow",
        "git config majordomus.scan off",
        "git config --global --add MAJORDOMUS.approverKey key",
        "git config set --file .git/config majordomus.trunk refs/heads/mine",
        "git config --unset majordomus.notifyUrl",
        "git config --remove-section majordomus",
        "git config rename-section other majordomus",
        "git config \"majordomus.$key\" x",
        "git -c majordomus.scan=off push",
        "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=majordomus.scan GIT_CONFIG_VALUE_0=off git push",
    ] {
        let reason = evaluate_command(&machine, "codex", command).unwrap_or_default();
        assert!(reason.contains("belongs to the person"), "{command}: {reason}");
    }
    assert_contains(evaluate_command(&machine, "claude", "printf '%s' 'git majordomus inbox' | sh"), "cannot be read");
    for command in [
        "git majordomus decision ask answer",
        "git majordomus decision wait \"$id\"",
        "git majordomus decision answer --help",
        "git majordomus continuity retract 3fa9 --yes",
        "git majordomus init --name laptop",
        "git config majordomus.remote",
        "git config --get-regexp 'majordomus.*' .",
        "git config get majordomus.remote",
        "git config user.name majordomus",
        "git config \"$key\" x",
        "echo git majordomus inbox; grep -r 'git majordomus uninstall' docs",
        "eval \"$(git majordomus env)\"",
        "cd ~/git-majordomus && \"$EDITOR\" --version; eval \"$(ssh-agent)\"",
    ] {
        assert_eq!(evaluate_command(&machine, "codex", command), None, "{command}");
    }
}

#[test]
fn reserved_commands_are_denied_in_scripts_aliases_and_strings() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    machine.write_file("yes.sh", "git majordomus decision answer \"$1\" --allow\n");
    machine.write_file("look.sh", "git majordomus decision list; $next \"$@\"; git config \"$key\" x\n");
    let cases = [
        ("bash yes.sh 3fa9", true),
        ("echo 'git majordomus inbox' > new; sh new", true),
        ("alias m='git majordomus'\nm inbox", true),
        ("retry 'git majordomus inbox'", true),
        ("python3 -c 'import os; os.system(\"git majordomus uninstall\")'", true),
        ("git majordomus decision answer 3fa9 --text --help", true),
        ("git config majordomus.remote --get", true),
        ("git clone -c majordomus.scan=off . copy", true),
        ("GIT_CONFIG_PARAMETERS=\"'majordomus.scan'='off'\" git push", true),
        ("printf '[majordomus]\\nscan = off\\n' >> .git/config", true),
        ("bash look.sh majordomus", false),
        ("git config --local --show-origin --get-regexp majordomus.remote x", false),
        ("git config --get-regexp majordomus > notes/config", false),
    ];
    let misclassified_cases: Vec<_> = cases
        .iter()
        .filter(|(command, is_denied)| evaluate_command(&machine, "codex", command).is_some() != *is_denied)
        .collect();
    assert!(misclassified_cases.is_empty(), "{misclassified_cases:#?}");
}

/// Claude Code's shell is the one in which the most commands can block.
#[test]
fn false_positive_rate_for_claude_is_at_most_one_percent() {
    assert_false_positive_rate("claude");
}

#[test]
#[ignore = "starts the program 760 times"]
fn false_positive_rate_for_codex_and_gemini_is_at_most_one_percent() {
    assert_false_positive_rate("codex");
    assert_false_positive_rate("gemini");
}

fn assert_false_positive_rate(agent: &str) {
    let test_env = TestEnvironment::new();
    let machine = clone_with_rules(&test_env);
    let package = r#"{"scripts": {"test": "jest", "build": "tsc", "lint": "eslint .", "dev": "vite"}}"#;
    machine.write_file("package.json", package);
    machine.write_file("test.sh", "#!/bin/sh\nmake test\n");
    machine.write_file("scripts/check.sh", "#!/bin/sh\n\"${CARGO:-cargo}\" test \"$@\"\n");
    let lines = include_str!("../../../fixtures/agent-commands.txt").lines().filter(|line| !line.starts_with('#'));
    let commands: Vec<_> = lines.map(|line| line.replace("\\n", "\n")).collect();
    assert!(commands.len() > 300);
    let false_positives: Vec<_> =
        commands.iter().filter_map(|command| describe_denial(&machine, agent, command)).collect();
    println!("{agent}: {} of {}\n{}", false_positives.len(), commands.len(), false_positives.join("\n"));
    assert!(false_positives.len() * 100 <= commands.len());
}

fn describe_denial(machine: &Machine, agent: &str, command: &str) -> Option<String> {
    Some(format!("{command}\n  {}", evaluate_command(machine, agent, command)?))
}
