//! Tests `agent install` and `agent uninstall`, and the agent steps of `doctor` and `uninstall`.

use serde_json::{Value, json};

use super::{AGENTS, APPROVAL_RULES, HOOK_FILES, build_shell_event};
use crate::support::{CliOutput, Machine, TestEnvironment, get_codes};

fn read_settings(machine: &Machine, path: &str) -> Value {
    serde_json::from_str(&machine.read_file(path)).unwrap()
}

fn list_hook_events(machine: &Machine, path: &str) -> Vec<String> {
    read_settings(machine, path)["hooks"].as_object().unwrap().keys().cloned().collect()
}

#[test]
fn install_changes_no_tracked_file_and_uninstall_removes_everything() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    machine
        .run_cli("agent install")
        .assert_exit_code(0)
        .assert_output_contains("created .claude/settings.local.json")
        .assert_output_contains("/hooks");
    assert_eq!(machine.run_shell("git status --porcelain"), "");
    assert_eq!(list_hook_events(&machine, ".claude/settings.local.json"), ["SessionStart", "PreToolUse", "Stop"]);
    assert_eq!(list_hook_events(&machine, ".gemini/settings.json"), ["SessionStart", "BeforeTool", "AfterAgent"]);
    assert_eq!(
        read_settings(&machine, ".gemini/settings.json")["hooks"]["BeforeTool"][0]["hooks"][0]["timeout"],
        600_000
    );
    assert_eq!(machine.with_directory(".codex").run_json("agent install", 0)["changed"], false);

    assert_eq!(get_codes(&machine.run_json("agent install --permissions", 0)["diagnostics"]), ["no_permission_event"]);
    machine.run_cli("agent install CODEX").assert_exit_code(0);
    assert!(list_hook_events(&machine, ".codex/hooks.json").contains(&"PermissionRequest".to_owned()));
    machine.run_cli("agent uninstall --permissions").assert_exit_code(0);
    assert_eq!(list_hook_events(&machine, ".codex/hooks.json"), ["SessionStart", "PreToolUse", "Stop"]);

    machine.run_cli("agent uninstall gemini").assert_exit_code(0);
    assert_eq!(machine.run_shell("LC_ALL=C ls -A"), ".claude\n.codex\n.git\n.mcp.json\nREADME.md");
    machine.run_cli("uninstall").assert_exit_code(0).assert_output_contains("removed .codex/hooks.json");
    assert_eq!(machine.run_shell("LC_ALL=C ls -A; cat .git/info/exclude"), ".git\nREADME.md");
    assert_eq!(machine.run_json("agent uninstall", 0)["changed"], false);
}

#[test]
fn install_from_linked_worktree_writes_codex_hooks_to_main_worktree() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    machine.run_shell("git worktree add -q ../linked");
    machine.with_directory("../linked").run_cli("agent install codex").assert_exit_code(0);
    assert_eq!(list_hook_events(&machine, ".codex/hooks.json"), ["SessionStart", "PreToolUse", "Stop"]);
    machine.with_directory("../linked").run_cli("doctor").assert_output_contains("set up for Codex");
    assert_eq!(machine.run_shell("git status --porcelain"), "");
    machine.with_directory("../linked").run_cli("agent uninstall").assert_exit_code(0);
    assert_eq!(machine.run_shell("LC_ALL=C ls -A; cat .git/info/exclude"), ".git\nREADME.md");
}

#[test]
fn shared_settings_replace_personal_settings() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    machine.run_cli("agent install claude --permissions").assert_exit_code(0);
    machine
        .run_cli("agent install claude --shared")
        .assert_exit_code(0)
        .assert_output_contains("git add .claude/settings.json");
    assert_eq!(
        machine.run_shell("git add -A && git diff --cached --name-only"),
        ".claude/commands/handover.md\n.claude/settings.json\n.mcp.json"
    );
    assert_eq!(list_hook_events(&machine, ".claude/settings.local.json"), ["PermissionRequest"]);
    assert_eq!(machine.run_json("agent install claude", 0)["changed"], false);
    assert!(get_codes(&machine.run_json("agent uninstall", 0)["diagnostics"]).contains(&"tracked_file_changed"));
}

fn encode_text(bom: &str, line_end: &str, text: &str) -> String {
    format!("{bom}{}", text.replace('\n', line_end))
}

#[test]
fn uninstall_restores_user_settings_byte_for_byte() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    let json = "// Ours.\n{\n\t\"theme\": \"dark\", // Easy on the eyes.\n\t\"hooks\": {\n\t\t\"SessionStart\": [\n\t\t\t\
                /* First. */ {\"hooks\": [{\"type\": \"command\", \"command\": \"date; git majordomus hook claude\"}]}\n\t\t]\n\t},\n\t\
                \"mcpServers\": {\n\t\t\"other\": {\"command\": \"other\"}\n\t}\n}\n";
    let toml =
        "# Ours.\nmodel   = 'big' # Slow.\n\n[mcp_servers.other]\ncommand = \"other\"\n\n[tui]\nbell = true\n# End.\n";
    let files = [
        (".claude/settings.local.json", json),
        (".mcp.json", json),
        (".codex/hooks.json", json),
        (".gemini/settings.json", json),
        (".codex/config.toml", toml),
    ];
    machine.write_file(".claude/commands/handover.md", "My own.\n");
    for (bom, line_end) in [("", "\n"), ("\u{feff}", "\r\n")] {
        files.iter().for_each(|(path, text)| machine.write_file(path, encode_text(bom, line_end, text)));
        machine
            .run_cli("agent install --permissions")
            .assert_exit_code(0)
            .assert_output_contains("handover.md is not ours");
        for (path, _) in files {
            let text = machine.read_file(path);
            assert!(text.starts_with(bom) && text.contains("git-majordomus") && text.contains("Ours."), "{text}");
            assert_eq!(text.matches(line_end).count(), text.matches('\n').count(), "{path}");
        }
        assert_eq!(machine.run_json("agent install --permissions", 0)["changed"], false);
        machine.run_cli("agent uninstall").assert_exit_code(0);
        files
            .iter()
            .for_each(|(path, text)| assert_eq!(machine.read_file(path), encode_text(bom, line_end, text), "{path}"));
    }
    assert_eq!(machine.read_file(".claude/commands/handover.md"), "My own.\n");
    for toml in ["mcp_servers = { other = { command = 'other' } }\n", "mcp_servers.other.command = 'other'\n"] {
        machine.write_file(".codex/config.toml", toml);
        machine.run_cli("agent install codex").assert_exit_code(0);
        let config: toml::Table = machine.read_file(".codex/config.toml").parse().unwrap();
        assert_eq!(config["mcp_servers"].as_table().unwrap().keys().count(), 2, "{config}");
    }
}

#[test]
fn invalid_settings_abort_install_without_changes() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    let nested_json = "[".repeat(100_000);
    for (content, cause) in [
        (&b"{\n\"a\": }"[..], "line 2"),
        (b"[1]", "not a JSON object"),
        (b"{\"hooks\": []}", "`hooks` is not an object"),
        (b"{\"hooks\": {\"SessionStart\": {}}}", "not a list"),
        (b"{\"hooks\": {}, \"hooks\": {}}", "`hooks` twice"),
        (b"\xff\xfe{\0}\0", "not UTF-8"),
        (nested_json.as_bytes(), "depth"),
    ] {
        machine.write_file(".gemini/settings.json", content);
        machine
            .run_cli("agent install")
            .assert_exit_code(10)
            .assert_output_contains(".gemini/settings.json")
            .assert_output_contains(cause);
        assert_eq!(machine.run_shell("LC_ALL=C ls -A"), ".gemini\n.git\nREADME.md");
        machine.run_cli("uninstall").assert_exit_code(0);
    }
    test_env.get_server().run_cli("agent install").assert_exit_code(10).assert_output_contains("working tree");
}

fn run_hook_command(machine: &Machine, index: usize, event: &str) -> CliOutput {
    let command = &read_settings(machine, HOOK_FILES[index])["hooks"][event][0]["hooks"][0]["command"];
    let mut shell = machine.with_directory("sub").build_command("sh");
    shell.args(["-c", command.as_str().unwrap()]);
    CliOutput::from_command(shell, build_shell_event(machine, AGENTS[index], json!({"command": "ls"})).to_string())
}

fn collect_exit_statuses(machine: &Machine) -> [i32; 3] {
    [0, 1, 2].map(|agent_index| {
        run_hook_command(machine, agent_index, ["PreToolUse", "PreToolUse", "BeforeTool"][agent_index]).status
    })
}

#[test]
fn missing_or_crashing_program_denies_only_with_command_rules() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    machine.run_cli("agent install --shared --permissions").assert_exit_code(0);
    machine.run_shell(
        "mkdir ../bare ../dying sub && for p in sh git sed grep; do ln -s \"$(command -v $p)\" ../bare; done
                printf '#!/bin/sh\\nkill -9 $$\\n' >../dying/git-majordomus && chmod +x ../dying/*",
    );
    let machine_without_program = machine.with_env("PATH", machine.home.join("bare"));
    let machine_with_crash = machine_without_program.with_git(&machine.home.join("dying"));

    let ref_rule = "# commands = ['x']\n[[approval]]\nrefs = ['refs/heads/main']\non = ['delete']\n";
    machine.commit_file(".majordomus/config.toml", ref_rule);
    assert_eq!(
        [collect_exit_statuses(&machine_without_program), collect_exit_statuses(&machine_with_crash)],
        [[0; 3]; 2]
    );
    assert_eq!(run_hook_command(&machine_without_program, 2, "BeforeTool").to_string(), "exit 0\n");

    machine.commit_file(".majordomus/config.toml", APPROVAL_RULES);
    machine.run_shell("git push -q && git reset -q --hard HEAD~");
    assert_eq!(
        [
            collect_exit_statuses(&machine_without_program),
            collect_exit_statuses(&machine_with_crash),
            collect_exit_statuses(&machine)
        ],
        [[2; 3], [2; 3], [0; 3]]
    );
    run_hook_command(&machine_without_program, 1, "PreToolUse").assert_output_contains("git-majordomus is missing");
    for event in ["SessionStart", "Stop", "PermissionRequest"] {
        assert_eq!(run_hook_command(&machine_without_program, 0, event).to_string(), "exit 0\n");
    }
}

fn list_error_codes(machine: &Machine) -> String {
    let report = machine.run_cli("doctor --format json").parse_json();
    let agent_codes =
        get_codes(&report["diagnostics"]).into_iter().filter(|code| code.contains("agent") || code.contains("rules"));
    agent_codes.collect::<Vec<_>>().join(" ")
}

#[test]
fn doctor_reports_incomplete_settings_and_install_repairs_them() {
    let test_env = TestEnvironment::new();
    let machine = super::clone_with_rules(&test_env);
    assert_eq!(list_error_codes(&machine), "command_rules_unenforced");
    machine.run_cli("agent install claude gemini").assert_exit_code(0);
    assert_eq!(list_error_codes(&machine), "");
    machine.run_cli("doctor").assert_output_contains("set up for Claude Code, Gemini CLI");

    machine.write_file(".gemini/settings.json", machine.read_file(".gemini/settings.json").replace("600000", "600"));
    machine.run_shell("rm .mcp.json");
    assert_eq!(list_error_codes(&machine), "agent_hooks_incomplete agent_hooks_incomplete");
    machine.run_cli("agent install claude gemini").assert_exit_code(0);
    machine.write_file(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    assert_eq!(list_error_codes(&machine), "agent_hooks_disabled");
}
