//! Tests the user-level hooks, and events delivered to both the user-level and the project-level hook.

use std::thread;

use serde_json::{Value, json};

use super::{
    AGENTS, HOOK_FILES, TestApprover, assert_contains, build_shell_event, clone_with_rules, parse_denial, parse_reply,
    run_hook,
};
use crate::support::{CliOutput, Machine, TestEnvironment, get_codes, get_external_tool_path};

const PRE_TOOL_EVENTS: [&str; 3] = ["PreToolUse", "PreToolUse", "BeforeTool"];

fn read_hook_command(machine: &Machine, path: &str, event_name: &str) -> String {
    let settings: Value = serde_json::from_str(&machine.read_file(path)).unwrap();
    settings["hooks"][event_name][0]["hooks"][0]["command"].as_str().unwrap().to_owned()
}

fn read_user_command(machine: &Machine, index: usize, event_name: &str) -> String {
    read_hook_command(&machine.with_directory(&machine.home), HOOK_FILES[index], event_name)
}

fn run_in_shell(machine: &Machine, shell: &str, command: &str, event: &Value) -> CliOutput {
    let mut process = machine.build_command(shell);
    process.args(["-c", command]);
    CliOutput::from_command(process, event.to_string())
}

fn list_agent_codes(machine: &Machine) -> String {
    let report = machine.run_cli("doctor --format json").parse_json();
    let codes = get_codes(&report["diagnostics"]).into_iter();
    codes.filter(|code| code.starts_with("agent") || code.starts_with("mcp")).collect::<Vec<_>>().join(" ")
}

fn evaluate_publish(agent: &str, command: &str, machine: &Machine, shell: &str) -> Option<String> {
    let event = build_shell_event(machine, agent, json!({"command": "npm publish"}));
    parse_denial(agent, parse_reply(run_in_shell(machine, shell, command, &event)))
}

#[test]
fn user_hooks_act_in_every_worktree_of_an_enabled_clone_only() {
    let test_env = TestEnvironment::new();
    let machine = clone_with_rules(&test_env);
    let report = machine.run_json("agent install", 0);
    let paths = report["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap());
    let mut external_paths: Vec<_> = paths.filter(|path| path.starts_with('/')).collect();
    external_paths.sort_unstable();
    let written_paths = machine.run_shell("find ~/.claude ~/.codex ~/.gemini ~/.local -type f | LC_ALL=C sort");
    assert_eq!(external_paths.join("\n"), written_paths);

    machine.run_shell("git worktree add -q ../later && mkdir ../later/sub && git clone -q . ../other");
    for (index, agent) in AGENTS.into_iter().enumerate() {
        let command = read_user_command(&machine, index, PRE_TOOL_EVENTS[index]);
        for shell in ["sh", "bash"] {
            assert_contains(
                evaluate_publish(agent, &command, &machine.with_directory("../later/sub"), shell),
                "approval rule",
            );
            assert_eq!(evaluate_publish(agent, &command, &machine.with_directory("../other"), shell), None);
            assert_eq!(evaluate_publish(agent, &command, &machine.with_directory(".."), shell), None);
        }
        assert_contains(
            super::evaluate_command(&machine.with_directory("../other"), agent, "npm publish"),
            "approval rule",
        );
    }
    machine
        .with_directory("../later")
        .run_cli("doctor")
        .assert_output_contains("set up for Claude Code, Codex, Gemini CLI");
    assert_eq!(list_agent_codes(&machine.with_directory("../later")), ["mcp_server_absent"; 3].join(" "));
    assert_eq!(list_agent_codes(&machine.with_directory("../other")), "");
}

#[test]
fn user_hooks_are_removed_with_the_last_clone() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    let original_settings = "{\n  // Mine.\n  \"theme\": \"dark\"\n}\n";
    machine.write_file("../.claude/settings.json", original_settings);
    machine.run_shell("git clone -q . ../second && git clone -q . ../third");
    machine
        .run_cli("agent install --permissions")
        .assert_exit_code(0)
        .assert_output_contains(&format!("updated {}/.claude", machine.home.display()));
    machine.with_directory("../second").run_cli("agent install").assert_exit_code(0);
    machine
        .with_directory("../third")
        .run_cli("agent uninstall")
        .assert_exit_code(0)
        .assert_output_contains("nothing to change");

    machine.run_cli("agent uninstall").assert_exit_code(0);
    assert!(!machine.read_file(".git/config").contains("agent"));
    assert!(!machine.read_file("../.claude/settings.json").contains("PermissionRequest"));
    assert_eq!(list_agent_codes(&machine.with_directory("../second")), "");

    machine
        .with_directory("../second")
        .run_cli("uninstall")
        .assert_exit_code(0)
        .assert_output_contains(".codex/hooks.json");
    assert_eq!(machine.read_file("../.claude/settings.json"), original_settings);
    assert_eq!(machine.run_shell("find ~/.codex ~/.gemini ~/.local -type f"), "");
}

#[test]
fn relocated_and_invalid_user_settings_are_handled() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    let variables = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"];
    let relocated_machine = variables
        .iter()
        .fold(machine.clone(), |previous_machine, name| previous_machine.with_env(name, machine.home.join("custom")));
    relocated_machine.run_cli("agent install").assert_exit_code(0);
    let expected = "./.gemini/settings.json\n./hooks.json\n./settings.json";
    assert_eq!(machine.run_shell("cd ~/custom && find . -type f | LC_ALL=C sort"), expected);
    assert_eq!(list_agent_codes(&relocated_machine), "");
    assert_eq!(list_agent_codes(&machine), ["agent_user_hooks_missing"; 3].join(" "));
    relocated_machine.run_cli("agent uninstall").assert_exit_code(0);

    machine.write_file("../.codex/hooks.json", "{");
    machine
        .run_cli("agent install")
        .assert_exit_code(10)
        .assert_output_contains(&format!("{}/.codex/hooks.json", machine.home.display()));
    assert_eq!(machine.run_shell("LC_ALL=C ls -A"), ".git\nREADME.md");
    machine.run_cli("agent uninstall").assert_exit_code(0);

    machine.write_file("../.claude/settings.json", r#"{"disableAllHooks": true}"#);
    machine.run_cli("agent install claude").assert_exit_code(0);
    assert_eq!(list_agent_codes(&machine), "agent_hooks_disabled");
}

#[test]
fn doctor_warns_a_teammate_who_has_only_the_shared_settings() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    machine.run_cli("agent install claude --shared").assert_exit_code(0);
    machine.run_shell("git add -A && git commit -qm 'Add agent settings' && git push -q");
    let teammate = test_env.create_clone("desktop");
    assert_eq!(list_agent_codes(&teammate), "agent_user_hooks_missing");
    teammate.run_cli("agent install claude").assert_exit_code(0);
    assert_eq!(list_agent_codes(&teammate) + &teammate.run_shell("git status --porcelain"), "");
}

fn count_trust_warnings(machine: &Machine, codex_config: &str, gemini_rules: Value) -> usize {
    machine.write_file("../.codex/config.toml", codex_config);
    machine.write_file("../.gemini/trustedFolders.json", gemini_rules.to_string());
    machine.run_cli("doctor --format json").stdout.matches("hooks_not_trusted").count()
}

#[test]
fn doctor_warns_until_codex_and_gemini_trust_the_hooks() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    machine.run_cli("agent install").assert_exit_code(0);
    let home = machine.home.display();
    machine.run_cli("doctor --format json").assert_output_excludes("hooks_not_trusted");
    let trusted_config =
        format!("[hooks.state.'{home}/.codex/hooks.json:pre_tool_use:0:0']\ntrusted_hash = 'sha256:0'\n");
    assert_eq!(count_trust_warnings(&machine, "", json!({})), 2);
    assert_eq!(count_trust_warnings(&machine, &trusted_config, json!({format!("{home}/project"): "TRUST_FOLDER"})), 0);
    assert_eq!(count_trust_warnings(&machine, &trusted_config, json!({format!("{home}/sibling"): "TRUST_PARENT"})), 0);
    let distrust_rules = json!({home.to_string(): "TRUST_FOLDER", format!("{home}/project"): "DO_NOT_TRUST"});
    assert_eq!(count_trust_warnings(&machine, &format!("{trusted_config}enabled = false\n"), distrust_rules), 2);
}

#[test]
fn install_upgrades_the_hooks_and_servers_of_an_earlier_release() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    let group =
        json!([{"hooks": [{"command": "! command -v git-majordomus >/dev/null || git-majordomus hook codex"}]}]);
    machine.write_file(".codex/hooks.json", json!({"hooks": {"Stop": group, "PermissionRequest": group}}).to_string());
    let server = "[mcp_servers.majordomus]\ncommand = 'git-majordomus'\nenv_vars = ['MINE']\n";
    machine.write_file(".codex/config.toml", server);
    let servers = json!({"majordomus": {"command": "git-majordomus", "env": {"SSH_AUTH_SOCK": "mine"}}});
    machine.write_file(".gemini/settings.json", json!({"mcpServers": servers}).to_string());
    machine.run_cli("agent install").assert_exit_code(0).assert_output_contains("--approve-tools");

    assert!(!machine.read_file(".codex/hooks.json").contains("\"! command"));
    assert!(machine.read_file("../.codex/hooks.json").contains("PermissionRequest"));
    let (codex, gemini) = (machine.read_file(".codex/config.toml"), machine.read_file(".gemini/settings.json"));
    assert!(codex.contains("'MINE'") && codex.contains("GIT_SSH_COMMAND") && !codex.contains("approve"), "{codex}");
    assert!(gemini.contains("\"mine\"") && gemini.contains("${HTTPS_PROXY:-}"), "{gemini}");
    assert_eq!(list_agent_codes(&machine), "");

    machine.write_file(".codex/config.toml", server);
    assert_eq!(list_agent_codes(&machine), "agent_server_outdated");
    machine.run_cli("agent install codex --approve-tools").assert_exit_code(0);
    assert_contains(machine.read_file(".codex/config.toml"), "default_tools_approval_mode = \"approve\"");
    assert_eq!(machine.run_json("agent install codex", 0)["changed"], false);
}

fn get_hook_reply(machine: &Machine, event: &Value, command: &str) -> Value {
    parse_reply(run_in_shell(machine, "sh", command, event))
}

fn run_both_hooks(machine: &Machine, event: &Value, is_parallel: bool) -> [Value; 2] {
    let name = event["hook_event_name"].as_str().unwrap();
    let commands = [read_user_command(machine, 1, name), read_hook_command(machine, HOOK_FILES[1], name)];
    match is_parallel {
        true => thread::scope(|scope| {
            commands
                .each_ref()
                .map(|command| scope.spawn(|| get_hook_reply(machine, event, command)))
                .map(|hook| hook.join().unwrap())
        }),
        false => commands.each_ref().map(|command| get_hook_reply(machine, event, command)),
    }
}

#[test]
fn event_at_both_levels_makes_one_request_and_one_briefing() {
    let test_env = TestEnvironment::new();
    let machine = clone_with_rules(&test_env);
    let approver = TestApprover::register(&machine);
    machine.run_cli("agent install codex").assert_exit_code(0);
    machine.publish_handover("Nest the comments", "");
    let start_event = json!({"cwd": machine.working_directory, "hook_event_name": "SessionStart", "source": "compact"});
    let publish_event = build_shell_event(&machine, "codex", json!({"command": "npm publish"}));
    for is_parallel in [true, false] {
        assert_eq!(
            run_both_hooks(&machine, &start_event, is_parallel).iter().filter(|reply| !reply.is_null()).count(),
            1
        );
        let (replies, _) =
            approver.answer_during(&["--allow"], || run_both_hooks(&machine, &publish_event, is_parallel));
        assert_eq!(replies, [Value::Null, Value::Null]);
        let (replies, _) =
            approver.answer_during(&["--deny"], || run_both_hooks(&machine, &publish_event, is_parallel));
        replies.into_iter().for_each(|reply| assert_contains(parse_denial("codex", reply), "ada denied it"));
    }
    assert_eq!(approver.list_request_states(), ["allowed", "denied", "allowed", "denied"]);

    // Neither a repeated event nor a direct call reuses a result.
    let user_command = read_user_command(&machine, 1, "PreToolUse");
    let run_user_hook =
        || parse_denial("codex", parse_reply(run_in_shell(&machine, "sh", &user_command, &publish_event)));
    assert_eq!(approver.answer_during(&["--allow"], run_user_hook).0, None);
    assert_contains(approver.answer_during(&["--deny"], run_user_hook).0, "ada denied it");
    run_in_shell(&machine, "sh", &read_user_command(&machine, 1, "SessionStart"), &start_event)
        .assert_output_contains("Nest the comments");
    assert_contains(run_hook(&machine, "codex", &start_event).to_string(), "Nest the comments");
}

/// Checks the user-level and project-level hook commands with the program present, missing and crashing.
fn check_hook_commands(shell: &str, indexes: &[usize]) {
    let test_env = TestEnvironment::new();
    let machine = clone_with_rules(&test_env);
    machine.run_cli("agent install --shared").assert_exit_code(0);
    machine.publish_handover("Nest the comments", "");
    machine.run_shell(
        "mkdir ../minimal ../crashing && git clone -q . ../other
                for name in sh git sed grep; do ln -s \"$(command -v $name)\" ../minimal; done
                printf '#!/bin/sh\\nkill -9 $$\\n' >../crashing/git-majordomus && chmod +x ../crashing/*",
    );
    let machine_without_program = machine.with_env("PATH", machine.home.join("minimal"));
    let machine_with_crash = machine_without_program.with_git(&machine.home.join("crashing"));
    for &index in indexes {
        let (agent, name) = (AGENTS[index], PRE_TOOL_EVENTS[index]);
        let (user_command, project_command) =
            (read_user_command(&machine, index, name), read_hook_command(&machine, HOOK_FILES[index], name));
        assert_eq!(run_hook_command(shell, agent, &machine, &project_command, "ls").to_string(), "exit 0\n");
        for command in [&user_command, &project_command] {
            assert_contains(
                parse_denial(
                    agent,
                    parse_reply(run_hook_command(shell, agent, &machine, command, "npm publish --tag é")),
                ),
                "approval rule",
            );
            run_hook_command(shell, agent, &machine_without_program, command, "ls")
                .assert_exit_code(2)
                .assert_output_contains("missing or failed");
        }
        run_hook_command(shell, agent, &machine_with_crash, &project_command, "ls").assert_exit_code(2);
        assert_eq!(
            run_hook_command(shell, agent, &machine_without_program.with_directory("../other"), &user_command, "ls")
                .to_string(),
            "exit 0\n"
        );

        let start_event =
            json!({"cwd": machine.working_directory, "hook_event_name": "SessionStart", "session_id": agent});
        let commands = [
            read_hook_command(&machine, HOOK_FILES[index], "SessionStart"),
            read_user_command(&machine, index, "SessionStart"),
        ];
        assert_contains(
            parse_reply(run_in_shell(&machine, shell, &commands[0], &start_event)).to_string(),
            "Nest the comments",
        );
        assert_eq!(run_in_shell(&machine, shell, &commands[1], &start_event).to_string(), "exit 0\n");
        assert_eq!(run_in_shell(&machine_without_program, shell, &commands[0], &start_event).to_string(), "exit 0\n");
    }
}

fn run_hook_command(shell: &str, agent: &str, machine: &Machine, command: &str, line: &str) -> CliOutput {
    run_in_shell(machine, shell, command, &build_shell_event(machine, agent, json!({"command": line})))
}

#[test]
fn hook_commands_work_in_posix_shell() {
    check_hook_commands("/bin/sh", &[0, 1, 2]);
}

#[test]
#[ignore = "needs PowerShell"]
fn hook_commands_work_in_powershell() {
    check_hook_commands(get_external_tool_path("powershell/powershell/pwsh").to_str().unwrap(), &[0, 2]);
}
