//! Tests where the pre-push hook is installed, and how existing hooks are handled.

use super::{THIRD_PARTY_HOOK, extract_hook_snippet, find_diagnostic};
use crate::support::{Machine, TestEnvironment};

const HOOK_PATH: &str = ".git/hooks/pre-push";

#[test]
fn keeps_existing_hook_and_snippet_chains_both() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop").with_file_hooks_only();
    laptop.write_executable(HOOK_PATH, THIRD_PARTY_HOOK);
    let initial_state = laptop.snapshot_directory(".git/hooks");
    let report = laptop.run_json("init --personal", 0);
    assert_eq!(report["hook_live"], false);
    assert_eq!(laptop.snapshot_directory(".git/hooks"), initial_state);
    laptop.assert_pre_push_gate_inactive();

    laptop.write_file(HOOK_PATH, THIRD_PARTY_HOOK.replacen('\n', &format!("\n{}", extract_hook_snippet(&report)), 1));
    assert_eq!(laptop.run_json("init --personal", 0)["hook_live"], true);
    laptop.without_binary_on_path().assert_pre_push_gate_active();
    let hook_log = laptop.read_file("../theirs");
    assert!(hook_log.starts_with("origin file://") && hook_log.contains(" refs/heads/valid "), "{hook_log}");
}

fn snapshot_hooks_and_scripts(laptop: &Machine) -> String {
    laptop.snapshot_directory(".git/hooks") + &laptop.snapshot_directory("../script")
}

#[test]
fn keeps_any_existing_file_at_hook_path() {
    let setup_commands = [
        "echo '#!/bin/sh' >$hook",
        "touch $hook",
        "ln -s ../../missing $hook",
        "echo '#!/bin/sh' >../script && chmod +x ../script && ln -s ../../../script $hook",
        "printf '\\177ELF\\0\\0' >$hook && chmod +x $hook",
        "printf '#!/bin/sh\\n# git majordomus hook pre-push\\n' >$hook && chmod +x $hook",
        "mkdir $hook",
    ];
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop").with_file_hooks_only();
    for setup_command in setup_commands {
        laptop.run_shell(&format!("hook={HOOK_PATH}; mkdir -p .git/hooks; rm -rf $hook; {setup_command}"));
        let initial_state = snapshot_hooks_and_scripts(&laptop);
        find_diagnostic(&laptop.run_json("init --personal", 0), "hook_not_live");
        laptop.get_doctor_diagnostic("hook_not_live", 10);
        laptop.run_cli("uninstall").assert_exit_code(0);
        assert_eq!(snapshot_hooks_and_scripts(&laptop), initial_state, "{setup_command}");
    }
}

#[test]
fn omits_shell_snippet_for_non_shell_hook() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop").with_file_hooks_only();
    laptop.write_executable(HOOK_PATH, "#!/usr/bin/env python3\nimport subprocess, sys\n");
    laptop
        .run_cli("init --personal")
        .assert_exit_code(0)
        .assert_output_contains("with its own arguments and input")
        .assert_output_excludes("mktemp");
    let call = "sys.exit(subprocess.call([\"git\", \"majordomus\", \"hook\", \"pre-push\", *sys.argv[1:]]))\n";
    laptop.write_file(HOOK_PATH, laptop.read_file(HOOK_PATH) + call);
    assert_eq!(laptop.run_json("init --personal", 0)["hook_live"], true);
}

#[test]
fn respects_hooks_path_and_never_sets_it() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop").with_file_hooks_only();
    laptop.run_shell("git config core.hooksPath .githooks && mkdir deep");
    assert_eq!(laptop.run_json("init --personal", 0)["hook_live"], false);
    assert_eq!(laptop.run_shell("git status --porcelain"), "");

    find_diagnostic(&laptop.with_directory("deep").run_json("init", 0), "hook_untracked");
    assert_eq!(laptop.run_shell("git config --get-all core.hooksPath"), ".githooks");
    assert_eq!(laptop.snapshot_directory(".git/hooks"), "");
    laptop.assert_pre_push_gate_active();

    laptop.run_shell("git config core.hooksPath '~/my hooks'");
    laptop.run_hint_command(&laptop.get_doctor_diagnostic("hook_not_live", 10));
    assert!(laptop.home.join("my hooks/pre-push").is_file());
    laptop.assert_pre_push_gate_active();
}

#[test]
fn skips_global_hooks_directory() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop").with_file_hooks_only();
    laptop.run_shell("mkdir ~/hooks && git config --global core.hooksPath ~/hooks");
    laptop.run_cli("init").assert_exit_code(0).assert_output_contains("would serve other repositories too");
    assert_eq!(laptop.snapshot_directory("../hooks"), "");
    laptop.get_doctor_diagnostic("hook_not_live", 10);
}

#[test]
fn keeps_disabled_hooks_disabled() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop").with_file_hooks_only();
    for hooks_path in ["/dev/null", ""] {
        laptop.run_shell(&format!("git config core.hooksPath '{hooks_path}'"));
        laptop.run_cli("init --personal").assert_exit_code(0).assert_output_contains("disables git's hooks");
        assert_eq!(laptop.run_shell("git config core.hooksPath"), hooks_path);
        assert_eq!(laptop.run_shell("git status --porcelain"), "");
    }
}

#[test]
fn installs_hook_despite_environment_hooks_path_override() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop").with_file_hooks_only();
    let gemini = laptop.with_gemini_environment();
    find_diagnostic(&gemini.init_and_commit(""), "hooks_overridden");
    gemini.get_doctor_diagnostic("hooks_overridden", 0);
    gemini.assert_pre_push_gate_inactive();
    laptop.assert_doctor_passes();
    laptop.assert_pre_push_gate_active();
}

#[test]
fn shim_finds_binary_without_path_and_refuses_when_missing() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.init_and_commit("");
    let machine_without_binary = laptop.without_binary_on_path();
    machine_without_binary.assert_pre_push_gate_active();

    for breaking_command in ["git config majordomus.program ~/gone", "git config --unset majordomus.program"] {
        laptop.run_shell(breaking_command);
        machine_without_binary
            .try_run_shell("git push origin HEAD")
            .assert_exit_code(1)
            .assert_output_contains("git-majordomus is missing")
            .assert_output_contains(HOOK_PATH);
        machine_without_binary.get_doctor_diagnostic("program_missing", 10);
    }
    machine_without_binary.run_cli("init").assert_exit_code(0);
    machine_without_binary.assert_doctor_passes();
}

#[test]
fn repairs_shim_with_crlf_bom_or_wrong_mode() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.init_and_commit("");
    let shim = laptop.read_file(HOOK_PATH);

    laptop.write_file(HOOK_PATH, shim.replace('\n', "\r\n"));
    laptop.get_doctor_diagnostic("hook_garbled", 10);
    assert_eq!(laptop.run_json("init", 0)["changed"], true);
    assert_eq!(laptop.read_file(HOOK_PATH), shim);

    laptop.write_file(HOOK_PATH, format!("\u{feff}{shim}"));
    laptop.run_cli("init").assert_exit_code(0);
    assert_eq!(laptop.read_file(HOOK_PATH), shim);

    laptop.run_shell(&format!("chmod -x {HOOK_PATH}"));
    laptop.run_hint_command(&laptop.get_doctor_diagnostic("hook_not_live", 10));
    laptop.assert_pre_push_gate_active();
}
