//! Tests `init --server`, `doctor` and `uninstall` in a bare repository.

use super::{THIRD_PARTY_HOOK, extract_hook_snippet, find_diagnostic, get_project_path};
use crate::support::{CliOutput, TestEnvironment};

#[test]
fn checks_every_push_until_uninstalled() {
    let test_env = TestEnvironment::new();
    let (server, laptop) = (test_env.get_server(), test_env.create_clone("laptop"));
    let config = server.read_file("config");
    server.run_hint_command(&server.get_doctor_diagnostic("hook_not_live", 10));
    assert_eq!(server.run_json("init --server", 0)["changed"], false);
    assert!(!server.home.join(".local").exists(), "a server needs no key");
    server.assert_doctor_passes();
    laptop.without_binary_on_path().assert_server_gate_active();

    server.run_cli("uninstall").assert_exit_code(0).assert_output_contains("removed hooks/pre-receive");
    assert_eq!(server.read_file("config"), config);
    laptop.push_blocking_script("").assert_exit_code(0);
}

#[test]
fn accepts_first_push_into_empty_repository() {
    let test_env = TestEnvironment::new_empty();
    let laptop = test_env.create_machine("laptop");
    laptop.run_shell("git init -q --bare ../../remote.git && git clone -q ../../remote.git . 2>&1");
    test_env.get_server().run_cli("init --server").assert_exit_code(0).assert_output_contains("none yet");
    laptop.commit_file("README.md", "# Project");
    laptop.init_and_commit("");
    laptop.publish_handover("Begin.", "--sync");
    test_env
        .get_server()
        .run_cli("doctor")
        .assert_exit_code(0)
        .assert_output_contains("1 admitted")
        .assert_output_contains("1 device listed");
}

#[test]
fn refuses_every_push_when_binary_is_missing() {
    let test_env = TestEnvironment::new();
    test_env.get_server().run_shell("git majordomus init --server && git config majordomus.program ~/gone");
    let output =
        test_env.create_clone("laptop").without_binary_on_path().try_run_shell("git push origin HEAD:refs/heads/topic");
    output
        .assert_exit_code(1)
        .assert_output_contains("git-majordomus is missing")
        .assert_output_contains("administrator");
}

#[test]
fn installs_into_dispatcher_directory() {
    let test_env = TestEnvironment::new();
    let server = test_env.get_server();
    let dispatcher = "#!/bin/sh\nlist=$(cat)\nfor hook in \"$0\".d/*; do echo \"$list\" | \"$hook\" || exit; done\n";
    server.write_executable("hooks/pre-receive", dispatcher);
    server.write_executable("hooks/pre-receive.d/theirs", THIRD_PARTY_HOOK);
    let initial_files = server.snapshot_directory("hooks");
    server.run_cli("init --server").assert_exit_code(0).assert_output_contains("hooks/pre-receive.d/majordomus");
    let laptop = test_env.create_clone("laptop");
    laptop.assert_server_gate_active();
    assert!(laptop.read_file("../theirs").contains("refs/heads/valid"));

    server.run_cli("uninstall").assert_exit_code(0);
    assert_eq!(server.snapshot_directory("hooks"), initial_files);
}

#[test]
fn installs_hook_when_hook_directory_has_no_dispatcher() {
    let test_env = TestEnvironment::new();
    test_env.get_server().run_shell("mkdir -p hooks/pre-receive.d && git majordomus init --server");
    assert!(test_env.get_remote_path().join("hooks/pre-receive.d/majordomus").is_file());
    test_env.create_clone("laptop").assert_server_gate_active();
}

#[test]
fn keeps_existing_hook_and_snippet_chains_both() {
    let test_env = TestEnvironment::new();
    let server = test_env.get_server().with_file_hooks_only();
    server.write_executable("hooks/pre-receive", THIRD_PARTY_HOOK);
    server.run_cli("init --server").assert_exit_code(0).assert_output_contains("Pushes are not checked yet.");
    assert_eq!(server.read_file("hooks/pre-receive"), THIRD_PARTY_HOOK);

    let snippet = extract_hook_snippet(&server.run_json("doctor", 10));
    server.write_file("hooks/pre-receive", THIRD_PARTY_HOOK.replacen('\n', &format!("\n{snippet}"), 1));
    server.assert_doctor_passes();
    let laptop = test_env.create_clone("laptop");
    laptop.assert_server_gate_active();
    assert!(laptop.read_file("../theirs").contains("refs/heads/valid"));
}

#[test]
fn reports_dangling_head() {
    let test_env = TestEnvironment::new();
    let server = test_env.get_server();
    server.run_shell("git branch -m main stable && git symbolic-ref HEAD refs/heads/gone");
    find_diagnostic(&server.run_json("init --server", 0), "trunk_unknown");
    server.run_cli("doctor").assert_exit_code(10).assert_output_contains("git symbolic-ref");
}

#[test]
fn gitlab_snippet_prefixes_error_lines() {
    let test_env = TestEnvironment::new();
    let snippet = std::fs::read_to_string(get_project_path("hooks/snippets/gitlab.sh")).unwrap();
    test_env.get_server().write_executable("hooks/pre-receive", snippet.replace("/usr/local/bin/", ""));
    let laptop = test_env.create_clone("laptop");
    laptop
        .push_blocking_script("")
        .assert_exit_code(1)
        .assert_output_contains("remote: GL-HOOK-ERR: git majordomus refused this push.");
    laptop
        .try_run_shell("git push origin HEAD:refs/heads/topic")
        .assert_exit_code(0)
        .assert_output_excludes("GL-HOOK-ERR");
}

fn run_workflow(test_env: &TestEnvironment, steps: &[&str], name: &str) -> CliOutput {
    let runner = test_env.create_clone(name).with_env("TRUNK", "main");
    runner.try_run_shell(&format!("git remote set-head origin --delete\n{}", steps.join("\n")))
}

#[test]
fn github_workflow_rejects_blocking_script_and_foreign_record() {
    let workflow = std::fs::read_to_string(get_project_path("hooks/snippets/github-workflow.yml")).unwrap();
    let steps: Vec<_> = workflow.lines().filter_map(|line| line.trim().strip_prefix("- run: ")).collect();
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.init_and_commit("");
    laptop.publish_handover("Valid.", "--sync");
    run_workflow(&test_env, &steps, "first").assert_exit_code(0);

    laptop.push_record("continuity", &laptop.create_foreign_record()).assert_exit_code(0);
    run_workflow(&test_env, &steps, "second").assert_exit_code(10).assert_output_contains("foreign_repository");

    laptop.commit_file("waits.sh", super::BLOCKING_SCRIPT);
    laptop.run_shell("git push -q --no-verify");
    run_workflow(&test_env, &steps, "third").assert_exit_code(10).assert_output_contains("::error file=waits.sh");
}

fn format_config_script(setting: &str) -> String {
    format!("cp old.sh new.sh && echo \"scan.{setting}\" >.majordomus/config.toml")
}

#[test]
fn pull_request_cannot_exclude_itself_from_workflow_scan() {
    let workflow = std::fs::read_to_string(get_project_path("hooks/snippets/github-workflow.yml")).unwrap();
    let steps: Vec<_> = workflow.lines().filter_map(|line| line.trim().strip_prefix("- run: ")).collect();
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.write_file("old.sh", super::BLOCKING_SCRIPT);
    laptop.run_shell(
        "git add . && git majordomus scan --write-baseline && git add . && git commit -qm Baseline && git push -q",
    );
    let runner = test_env.create_clone("runner").with_env("TRUNK", "main").with_env("GITHUB_BASE_REF", "main");
    for (change, status) in [
        (format_config_script("exclude = ['new.sh']"), 10),
        (format_config_script("interactive = ['new.sh']"), 10),
        ("cp old.sh new.sh && git add . && git majordomus scan --write-baseline".to_owned(), 10),
        ("git mv old.sh moved.sh && git majordomus scan --write-baseline".to_owned(), 0),
        ("git rm -q old.sh && git majordomus scan --tighten".to_owned(), 0),
    ] {
        laptop.run_shell(&format!(
            "git switch -qC topic main\n{change}\ngit add -A && git commit -qm Change && git push -qf origin topic"
        ));
        runner.run_shell(
            "git fetch -q && git switch -q --detach origin/main && git merge -q --no-ff --no-edit origin/topic",
        );
        let output = runner.try_run_shell(&steps.join("\n")).assert_exit_code(status);
        assert_eq!(output.stderr.contains("HEAD: new.sh would have"), status != 0, "{output}");
    }
}
