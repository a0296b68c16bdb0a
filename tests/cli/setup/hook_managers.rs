//! Tests hook managers that own the pre-push hook. The oldest git has no config-based hooks as an alternative.

use std::fs;

use super::{THIRD_PARTY_HOOK, extract_hook_snippet, find_diagnostic, get_project_path};
use crate::support::{Machine, TestEnvironment, get_external_tool_path};

const PRE_COMMIT_CONFIG: &str = "repos:
  - repo: local
    hooks:
      - {id: theirs, name: theirs, language: system, always_run: true, stages: [pre-push], entry: \"sh -c 'touch ~/theirs'\"}
";

fn clone_with_manager(test_env: &TestEnvironment, manager: &str) -> Machine {
    test_env
        .create_clone("laptop")
        .with_git(get_external_tool_path(manager).parent().unwrap())
        .with_git(&get_external_tool_path("oldest/bin"))
}

#[test]
#[ignore = "needs husky"]
fn snippet_chains_gate_with_husky() {
    let test_env = TestEnvironment::new();
    let laptop = clone_with_manager(&test_env, "npm/node_modules/.bin/husky");
    laptop.run_shell("husky");
    laptop.commit_file(".husky/pre-push", THIRD_PARTY_HOOK);
    laptop.run_shell("git push -q --no-verify");
    let initial_files = laptop.snapshot_directory(".husky");
    let report = laptop.init_and_commit("");
    assert_eq!(laptop.snapshot_directory(".husky"), initial_files);
    assert!(find_diagnostic(&report, "hook_not_live")["hint"].as_str().unwrap().contains(" .husky/pre-push:"));

    let combined_hook = extract_hook_snippet(&report) + THIRD_PARTY_HOOK;
    laptop.write_file(".husky/pre-push", combined_hook.replace('\n', "\r\n"));
    laptop.get_doctor_diagnostic("hook_garbled", 10);
    laptop.commit_file(".husky/pre-push", combined_hook);
    laptop.run_shell("husky");
    laptop.assert_doctor_passes();
    laptop.assert_pre_push_gate_active();
    assert!(laptop.read_file("../theirs").contains("refs/heads/valid"));

    laptop.run_shell("git worktree add -q ../linked");
    laptop.with_directory("../linked").run_cli("doctor").assert_exit_code(10).assert_output_contains("npx husky");

    laptop.run_shell("rm ~/theirs");
    laptop.publish_handover("No test suite runs for this.", "--sync");
    assert!(!laptop.home.join("theirs").exists());
    find_diagnostic(&laptop.run_json("uninstall", 0), "hook_kept");
}

#[test]
#[ignore = "needs husky and the newest git"]
fn config_hook_stays_active_after_husky_install() {
    let test_env = TestEnvironment::new();
    let laptop =
        clone_with_manager(&test_env, "npm/node_modules/.bin/husky").with_git(&get_external_tool_path("conda/bin"));
    laptop.init_and_commit("");
    laptop.run_shell("husky");
    laptop.assert_doctor_passes();
    laptop.assert_pre_push_gate_active();
    assert_eq!(laptop.run_shell("git status --porcelain"), "");
}

#[test]
#[ignore = "needs pre-commit"]
fn gate_runs_with_pre_commit_in_either_install_order() {
    let install_command = "pre-commit install --hook-type pre-push";
    for commands in
        [[install_command, "git majordomus init --personal"], ["git majordomus init --personal", install_command]]
    {
        let test_env = TestEnvironment::new();
        let laptop = clone_with_manager(&test_env, "python/bin/pre-commit");
        laptop.commit_file(".pre-commit-config.yaml", PRE_COMMIT_CONFIG);
        laptop.run_shell(&commands.join("\n"));
        laptop.run_cli("doctor").assert_exit_code(0).assert_output_contains("pre-push.legacy");
        laptop.assert_pre_push_gate_active();
        laptop.run_shell("rm ~/theirs && git majordomus uninstall");
        laptop.assert_pre_push_gate_inactive();
        assert!(laptop.home.join("theirs").exists());
    }
}

#[test]
#[ignore = "needs pre-commit"]
fn keeps_existing_pre_commit_legacy_hook() {
    let test_env = TestEnvironment::new();
    let laptop = clone_with_manager(&test_env, "python/bin/pre-commit");
    laptop.write_executable(".git/hooks/pre-push", THIRD_PARTY_HOOK);
    laptop.commit_file(".pre-commit-config.yaml", "repos: []\n");
    laptop.run_shell("git push -q --no-verify");
    laptop.run_shell("pre-commit install --hook-type pre-push");
    laptop.commit_file(".pre-commit-config.yaml", extract_hook_snippet(&laptop.init_and_commit("")));
    assert_eq!(laptop.read_file(".git/hooks/pre-push.legacy"), THIRD_PARTY_HOOK);
    laptop.assert_doctor_passes();
    laptop.assert_pre_push_gate_active();
}

#[test]
#[ignore = "needs lefthook"]
fn snippet_chains_gate_with_lefthook() {
    let test_env = TestEnvironment::new();
    let laptop = clone_with_manager(&test_env, "hook-tools/bin/lefthook");
    let existing_command = "    theirs:\n      run: touch ~/theirs\n";
    laptop.commit_file("lefthook.yml", format!("pre-push:\n  commands:\n{existing_command}"));
    laptop.run_shell("git push -q --no-verify");
    laptop.run_shell("lefthook install");
    let snippet = extract_hook_snippet(&laptop.init_and_commit(""));
    assert_eq!(snippet, fs::read_to_string(get_project_path("hooks/snippets/lefthook.yml")).unwrap());
    laptop.commit_file("lefthook.yml", snippet);
    laptop.assert_doctor_passes();
    laptop.assert_pre_push_gate_active();

    // lefthook skips a command when the current branch has nothing to push, whatever is being pushed.
    laptop.run_shell("git push -q && git switch -qc topic");
    laptop.commit_file("waits.sh", super::BLOCKING_SCRIPT);
    laptop
        .try_run_shell("git switch -q main && git push origin topic")
        .assert_exit_code(1)
        .assert_output_contains("waits.sh");
    laptop
        .try_run_shell("git worktree add -q ../linked && cd ../linked && git push origin topic")
        .assert_exit_code(1)
        .assert_output_contains("waits.sh");
}

#[test]
#[ignore = "needs git-lfs"]
fn git_lfs_installed_after_init_still_uploads() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.init_and_commit("");
    laptop.run_shell("git lfs install --skip-repo && git lfs track '*.bin'");
    laptop.commit_file("large.bin", "content");
    laptop.run_shell("git push -q");
    assert_eq!(test_env.get_server().run_shell("find lfs/objects -type f -exec cat {} +"), "content");
    laptop.assert_pre_push_gate_active();

    laptop.commit_file("larger.bin", "more");
    laptop.run_cli("uninstall").assert_exit_code(0).assert_output_contains("Git LFS");
    laptop.run_shell("git push -q");
    assert_eq!(test_env.get_server().run_shell("find lfs/objects -type f").lines().count(), 2);
}
