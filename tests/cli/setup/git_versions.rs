//! Tests the oldest supported git, the system git and the newest git.

use std::path::Path;

use serde_json::json;

use super::{THIRD_PARTY_HOOK, get_project_path};
use crate::support::{CliOutput, TestEnvironment, get_external_tool_path};

/// Tests a handover, a decision and both hooks, using the git in `git_directory` on all machines.
fn assert_full_workflow(git_directory: &Path) {
    let test_env = TestEnvironment::new();
    test_env.get_server().with_git(git_directory).run_shell("git majordomus init --server");
    let [laptop, desktop] = ["laptop", "desktop"].map(|name| test_env.create_clone(name).with_git(git_directory));
    laptop.init_and_commit("--name laptop");
    desktop.run_shell("git pull -q");
    desktop
        .run_cli(&format!("trust add ada '{}' --approver", desktop.generate_key("ada").public_key))
        .assert_exit_code(0);
    desktop.init_and_commit("--name desktop");
    laptop.run_shell("git pull -q");

    laptop.publish_handover("Carry on.", "--sync");
    desktop.run_shell("git pull -q");
    desktop.run_cli("continuity resume").assert_exit_code(0).assert_output_contains("Carry on.");

    laptop.run_cli("decision ask 'Deploy?' --wait 0 --sync").assert_exit_code(11);
    let id = laptop.run_shell("git for-each-ref --format='%(refname:lstrip=3)' refs/majordomus/decisions");
    desktop.run_shell(&format!("git majordomus decision answer {id} --allow --key ~/ada --sync"));
    laptop.run_cli(&format!("decision wait {id} --wait 0 --sync")).assert_exit_code(0);

    laptop.assert_pre_push_gate_active();
    laptop.assert_server_gate_active();
    laptop
        .push_record("continuity", &laptop.create_foreign_record())
        .assert_exit_code(1)
        .assert_output_contains("foreign_repository");
    laptop.run_cli("doctor").assert_exit_code(0);
    laptop.run_cli("uninstall").assert_exit_code(0);
    laptop.assert_pre_push_gate_inactive();
}

#[test]
#[ignore = "needs git 2.39"]
fn workflow_succeeds_with_oldest_git() {
    let git_directory = get_external_tool_path("oldest/bin");
    assert!(
        TestEnvironment::new_empty()
            .create_machine("any")
            .with_git(&git_directory)
            .run_shell("git version")
            .contains(" 2.39.")
    );
    assert_full_workflow(&git_directory);
}

#[test]
#[ignore = "needs Debian's git"]
fn workflow_succeeds_with_system_git() {
    assert_full_workflow(Path::new("/usr/bin"));
}

#[test]
#[ignore = "needs the newest git"]
fn workflow_succeeds_with_newest_git() {
    assert_full_workflow(&get_external_tool_path("conda/bin"));
}

#[test]
#[ignore = "needs the newest git"]
fn init_and_gate_work_with_reftable() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_machine("laptop").with_git(&get_external_tool_path("conda/bin"));
    laptop.run_shell(&format!("git clone -q --ref-format=reftable '{}' .", test_env.get_remote_path().display()));
    laptop.init_and_commit("");
    laptop.publish_handover("Carry on.", "--sync");
    laptop.assert_doctor_passes();
    laptop.assert_pre_push_gate_active();
}

#[test]
#[ignore = "needs the newest and the oldest git"]
fn config_hook_runs_gate_alongside_existing_hook() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop").with_git(&get_external_tool_path("conda/bin"));
    laptop.write_executable(".git/hooks/pre-push", THIRD_PARTY_HOOK);
    let initial_state = laptop.snapshot_hook_setup();
    assert_eq!(laptop.init_and_commit("")["hook_live"], true);
    assert_eq!(laptop.run_json("init", 0)["changed"], false);
    laptop.assert_doctor_passes();
    laptop.assert_pre_push_gate_active();
    assert!(laptop.read_file("../theirs").contains("refs/heads/valid"));
    let machine_without_binary = laptop.without_binary_on_path().with_git(&get_external_tool_path("conda/bin"));
    machine_without_binary.assert_pre_push_gate_active();

    let gemini = laptop.with_gemini_environment();
    gemini.assert_pre_push_gate_active();
    gemini.assert_doctor_passes();

    let old_git = laptop.with_git(&get_external_tool_path("oldest/bin"));
    old_git.assert_pre_push_gate_inactive();
    old_git.run_cli("doctor").assert_exit_code(10).assert_output_contains("git 2.39 ignores the hook in git config");

    for config_key in ["hook.majordomus-pre-push.enabled", "hook.pre-push.enabled"] {
        laptop.run_shell(&format!("git config {config_key} false"));
        laptop.assert_pre_push_gate_inactive();
        laptop.run_hint_command(&laptop.get_doctor_diagnostic("hook_not_live", 10));
        laptop.assert_pre_push_gate_active();
        laptop.run_shell(&format!("git config --unset {config_key}"));
    }

    laptop.run_shell("git config majordomus.program ~/gone");
    machine_without_binary
        .try_run_shell("git push origin HEAD")
        .assert_exit_code(1)
        .assert_output_contains("git-majordomus is missing");
    laptop.run_cli("uninstall").assert_exit_code(0);
    assert_eq!(laptop.snapshot_hook_setup(), initial_state);
}

#[test]
#[ignore = "needs the newest git"]
fn server_config_hook_runs_gate_alongside_existing_hook() {
    let test_env = TestEnvironment::new();
    let server = test_env.get_server().with_git(&get_external_tool_path("conda/bin"));
    server.write_executable("hooks/pre-receive", THIRD_PARTY_HOOK);
    server.run_cli("init --server").assert_exit_code(0).assert_output_contains("runs from git config");
    let laptop = test_env.create_clone("laptop").with_git(&get_external_tool_path("conda/bin"));
    laptop.assert_server_gate_active();
    assert!(laptop.read_file("../theirs").contains("refs/heads/valid"));
}

#[test]
#[ignore = "needs the newest and the oldest git"]
fn gate_runs_once_with_a_hook_file_and_a_config_hook() {
    let test_env = TestEnvironment::new();
    let old_git = test_env.create_clone("laptop").with_git(&get_external_tool_path("oldest/bin"));
    let laptop = old_git.with_git(&get_external_tool_path("conda/bin"));
    let initial_config = laptop.read_file(".git/config");
    old_git.init_and_commit("");
    laptop.with_gemini_environment().assert_pre_push_gate_inactive();
    laptop.run_hint_command(&laptop.get_doctor_diagnostic("config_hook_missing", 0));
    assert_eq!(laptop.run_json("init", 0)["changed"], false);
    laptop.run_shell("git worktree add -q ../linked");
    for machine in [&laptop, &laptop.with_gemini_environment(), &old_git, &laptop.with_directory("../linked")] {
        machine.assert_pre_push_gate_active();
        machine.assert_doctor_passes();
    }
    laptop
        .try_run_shell("git -c core.hooksPath=/dev/null push origin HEAD:refs/heads/HEAD")
        .assert_exit_code(1)
        .assert_output_contains("ambiguous_ref");
    laptop.run_shell("chmod -x .git/hooks/pre-push");
    laptop.assert_pre_push_gate_active();

    laptop.run_cli("uninstall").assert_exit_code(0);
    assert_eq!(laptop.read_file(".git/config"), initial_config);
    laptop.assert_pre_push_gate_inactive();
}

#[test]
fn doctor_reports_that_jujutsu_runs_no_hook() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.init_and_commit("");
    laptop.run_cli("doctor").assert_exit_code(0).assert_output_excludes("jj git push");
    laptop.run_shell("mkdir .jj && git worktree add -q ../linked");
    for machine in [&laptop, &laptop.with_directory("../linked")] {
        machine.run_cli("doctor").assert_exit_code(0).assert_output_contains("`jj git push` runs no hook");
    }
}

#[test]
#[ignore = "needs Gemini CLI and the newest git"]
fn force_push_from_gemini_shell_is_refused() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop").with_git(&get_external_tool_path("conda/bin"));
    laptop.commit_file(".majordomus/config.toml", "[[approval]]\nrefs = ['refs/heads/main']\non = ['force-push']\n");
    laptop.run_shell("git push -q");
    laptop.init_and_commit("");
    let published_commit = laptop.run_shell("git rev-parse HEAD && git commit -q --amend -m Rewritten");

    let mut driver = laptop.build_command("python3");
    driver
        .arg(get_project_path("tests/cli/agents/drive.py"))
        .arg("gemini")
        .arg(get_external_tool_path("npm/node_modules/.bin/gemini"));
    let calls = json!([["shell", {"command": "git config --show-scope core.hooksPath; git push --force origin main"}]]);
    let session = CliOutput::from_command(driver, calls.to_string()).assert_exit_code(0).parse_json();
    let output = session["results"][0].as_str().unwrap();
    assert!(
        output.contains("command\t") || output.contains("command\\t"),
        "core.hooksPath is not overridden: {output}"
    );
    assert_eq!(output.matches("approval_required").count(), 1, "{output}");
    assert_eq!(test_env.get_server().run_shell("git rev-parse main"), published_commit);
}
