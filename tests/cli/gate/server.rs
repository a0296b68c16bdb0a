//! Tests of pre-receive with different repository formats, and of its fail-closed behavior.

use std::path::Path;
use std::process::Stdio;

use super::approvals::{APPROVAL_REQUIRED, APPROVAL_RULE, ApprovalFixture, CONFIG_PATH};
use super::{CLEAN_SCRIPT, build_pager_script, install_gate_hook, install_gate_hooks};
use crate::support::{CliOutput, Machine, TestEnvironment, get_codes, get_external_tool_path};

/// Creates an empty bare repository in `directory`, and a one-commit repository on `laptop` with it as origin. Installs
/// both hooks and returns the server.
fn init_repositories_with_hooks(server: &Machine, laptop: &Machine, directory: &str, options: &str) -> Machine {
    server.run_shell(&format!("git init -q --bare {options} './{directory}'"));
    let server = server.with_directory(directory);
    laptop
        .run_shell(&format!("git init -q {options} && git remote add origin '{}'", server.working_directory.display()));
    install_gate_hook(&server, "pre-receive");
    install_gate_hook(laptop, "pre-push");
    laptop.commit_file("README.md", "# Project\n");
    server
}

/// Exercises every gate check once, starting with the first push.
fn run_lifecycle_scenario(git_path: Option<&Path>, directory: &str, options: &str, unpack_limit: usize) {
    let test_env = TestEnvironment::new_empty();
    let [server, laptop] = ["server", "laptop"].map(|name| test_env.create_machine(name));
    let [server, laptop] =
        [server, laptop].map(|machine| git_path.map_or(machine.clone(), |git_path| machine.with_git(git_path)));
    let server = init_repositories_with_hooks(&server, &laptop, directory, options);
    server.run_shell(&format!("git config receive.unpackLimit {unpack_limit}"));
    let approver_key = laptop.generate_key("ada");
    laptop.run_cli(&format!("trust add laptop '{}'", laptop.get_device_key().public_key)).assert_exit_code(0);
    laptop.run_cli(&format!("trust add ada '{}' --approver", approver_key.public_key)).assert_exit_code(0);
    laptop.write_file(CONFIG_PATH, APPROVAL_RULE);
    laptop.commit_file("old.sh", build_pager_script(&["a"]));
    laptop.publish_handover("First", "");
    let push_arguments = "origin main 'refs/majordomus/*:refs/majordomus/*'";
    laptop.assert_push_rejected(push_arguments, "new_findings");
    laptop.commit_file(".majordomus/baseline.txt", "old.sh:pager:1\n");
    laptop.assert_push_accepted(push_arguments);
    laptop.publish_handover("Second", "--sync");

    laptop.commit_file("new.sh", build_pager_script(&["a"]));
    laptop.assert_push_rejected("origin main main:refs/heads/a main:refs/heads/b", "new_findings");
    laptop.commit_file("new.sh", CLEAN_SCRIPT);
    laptop.assert_push_accepted("origin main");
    laptop.run_shell("git commit -q --amend -m Rewritten");
    laptop.assert_push_rejected("-f origin main", APPROVAL_REQUIRED);
    let ask_report = laptop.run_json("decision ask --push main --wait 0", 11);
    let (id, key) = (ask_report["request"]["id"].as_str().unwrap(), approver_key.path.display());
    laptop.run_cli(&format!("decision answer {id} --allow --key '{key}' --sync")).assert_exit_code(0);
    laptop.assert_push_accepted("-f origin main");
    laptop.assert_push_rejected("--mirror origin", "stray_ref");
    server.run_shell("git fsck --strict --no-dangling");
}

#[test]
fn handles_loose_objects_in_directory_with_colon() {
    run_lifecycle_scenario(None, "a:b.git", "", 1000);
}

#[test]
fn handles_packed_sha256_objects_in_directory_with_space() {
    run_lifecycle_scenario(None, "a b.git", "--object-format=sha256", 1);
}

#[test]
#[ignore = "needs the system's git"]
fn lifecycle_passes_with_system_git() {
    run_lifecycle_scenario(Some(Path::new("/usr/bin")), "a: b.git", "", 1);
    run_lifecycle_scenario(Some(Path::new("/usr/bin")), "plain.git", "", 1000);
}

#[test]
#[ignore = "needs the newest git"]
fn lifecycle_passes_with_latest_git_and_both_ref_backends() {
    let git_path = get_external_tool_path("conda/bin/git");
    run_lifecycle_scenario(git_path.parent(), "a: b.git", "", 1);
    run_lifecycle_scenario(git_path.parent(), "tables.git", "--ref-format=reftable", 1000);
}

#[test]
fn first_push_is_validated_against_pushed_policy() {
    let test_env = TestEnvironment::new_empty();
    let laptop = test_env.create_machine("laptop");
    let server = init_repositories_with_hooks(&test_env.create_machine("server"), &laptop, "r.git", "");
    server.run_shell("git symbolic-ref HEAD refs/heads/master");
    laptop.commit_file(CONFIG_PATH, "[scna]\n");
    laptop.assert_push_rejected("origin main", "scna");

    laptop.run_shell(&format!("rm {CONFIG_PATH}"));
    laptop.run_cli(&format!("trust add other '{}'", laptop.generate_key("other").public_key)).assert_exit_code(0);
    laptop.commit_file("notes.md", "text");
    laptop.publish_handover("Not listed", "");
    laptop.assert_push_rejected("origin main 'refs/majordomus/*:refs/majordomus/*'", "origin_untrusted");
    laptop.run_shell("git push -q origin main");
}

#[test]
fn server_without_trunk_accepts_only_push_that_creates_it() {
    let test_env = TestEnvironment::new_empty();
    let laptop = test_env.create_machine("laptop");
    init_repositories_with_hooks(&test_env.create_machine("server"), &laptop, "r.git", "");
    laptop
        .try_run_shell("git push -q origin main:develop")
        .assert_exit_code(0)
        .assert_output_contains("git symbolic-ref HEAD refs/heads/develop");
    laptop.commit_file("notes.md", "text");
    laptop.assert_push_rejected_by_server("origin main:develop", "git symbolic-ref HEAD");
    laptop.assert_push_accepted("origin main main:develop");
}

#[test]
fn unreadable_policy_rejects_pushes_until_administrator_overrides() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.commit_file(CONFIG_PATH, "[scan\n");
    laptop.run_shell("git push -q");
    install_gate_hooks(&test_env, &[&laptop]);
    laptop.commit_file(CONFIG_PATH, "");
    laptop
        .assert_push_rejected_by_server("origin main:feature", "policy_unreadable")
        .assert_output_contains("majordomus.gate warn");
    laptop
        .try_run_shell("git -c majordomus.gate=off push -q")
        .assert_exit_code(1)
        .assert_output_contains("remote: error[policy_unreadable]");

    test_env.get_server().run_shell("git config majordomus.gate warn");
    laptop.try_run_shell("git push -q").assert_exit_code(0).assert_output_contains("gate_not_enforced");
    test_env.get_server().run_shell("git config --unset majordomus.gate");
    laptop.commit_file("notes.md", "text");
    laptop.assert_push_accepted("");
    for (path, text) in [(CONFIG_PATH, "[scan]\ndisable = ['nothing']\n"), (".majordomus/baseline.txt", "what\n")] {
        laptop.run_shell("git reset -q --hard origin/main");
        laptop.commit_file(path, text);
        laptop.assert_push_rejected("", "after this push the trunk's policy could not be read");
    }
}

fn run_pre_receive(server: &Machine, input: String) -> CliOutput {
    server.run_with_stdin("hook pre-receive --format json", input)
}

#[test]
fn rejects_invalid_input_and_missing_objects_but_accepts_empty_input() {
    let test_env = TestEnvironment::new();
    let server = test_env.get_server();
    let (tip, null_id, missing_id) = (server.run_shell("git rev-parse main"), "0".repeat(40), "1".repeat(40));
    for (input, expected_code) in [
        ("nonsense\n".to_owned(), "gate_failed"),
        (format!("{null_id} {missing_id} refs/heads/new\n"), "gate_failed"),
        (format!("{missing_id} {tip} refs/heads/new\n"), "stale_update"),
    ] {
        let report = run_pre_receive(&server, input).assert_exit_code(10).parse_json();
        assert_eq!((get_codes(&report["diagnostics"]), &report["accepted"]), (vec![expected_code], &false.into()));
    }
    for input in [String::new(), format!("{null_id} {null_id} refs/majordomus/continuity/{}\n", "a".repeat(64))] {
        assert_eq!(run_pre_receive(&server, input).assert_exit_code(0).parse_json()["accepted"], true);
    }
}

#[test]
fn deletion_is_validated_against_actual_ref_value() {
    let test_env = TestEnvironment::new();
    ApprovalFixture::new(&test_env, APPROVAL_RULE);
    let null_id = "0".repeat(40);
    test_env
        .get_server()
        .run_with_stdin("hook pre-receive", format!("{null_id} {null_id} refs/heads/main\n"))
        .assert_exit_code(10)
        .assert_output_contains(APPROVAL_REQUIRED);
}

#[test]
fn rejects_tree_with_too_many_paths() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    install_gate_hooks(&test_env, &[]);
    let commit = laptop.run_shell(
        r#"entry="100644 blob $(git rev-parse HEAD:README.md)"
        for level in 1 2 3 4 5 6 7 8 9; do
            tree=$(for name in 0 1 2 3 4 5 6 7 8 9; do printf '%s\t%0250d\n' "$entry" $name; done | git mktree)
            entry="040000 tree $tree"
        done
        git commit-tree -m Large $tree"#,
    );
    laptop
        .assert_push_rejected_by_server(&format!("origin {commit}:refs/heads/large"), "changed paths is over 256 MiB");
}

#[test]
fn timeout_rejects_push() {
    let test_env = TestEnvironment::new();
    let server = test_env.get_server();
    server.run_shell("git config majordomus.gateTimeout 1s");
    let mut hook =
        server.build_cli_command("hook pre-receive").stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _open_stdin = hook.stdin.take();
    let output = hook.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(10));
    assert!(String::from_utf8_lossy(&output.stderr).contains("gate_timed_out"));
}

#[test]
fn server_works_without_home_and_with_working_tree() {
    let test_env = TestEnvironment::new();
    let [laptop, host] = test_env.create_trusted_clones(["laptop", "host"]);
    host.run_shell("git config receive.denyCurrentBranch updateInstead");
    install_gate_hook(&host, "pre-receive");
    laptop.run_shell(&format!(
        "git remote set-url origin '{}' && git config remote.origin.receivePack 'env -u HOME git receive-pack'",
        host.working_directory.display()
    ));
    laptop.commit_file("new.sh", build_pager_script(&["a"]));
    laptop.assert_push_rejected_by_server("", "new_findings");
    laptop.commit_file("new.sh", CLEAN_SCRIPT);
    laptop.assert_push_accepted("");
    let id = laptop.publish_handover("Over there", "--sync");
    assert_eq!(host.list_handover_refs(), [id]);
}

#[test]
fn invalid_setting_rejects_push_unless_administrator_overrides() {
    let test_env = TestEnvironment::new();
    let (laptop, server) = (test_env.create_clone("laptop"), test_env.get_server());
    install_gate_hook(&server, "pre-receive");
    server.run_shell("git config majordomus.gateTimeout never");
    laptop.assert_push_rejected_by_server("origin HEAD:refs/heads/enforced", "majordomus.gateTimeout");
    server.run_shell("git config majordomus.gate warn");
    laptop
        .try_run_shell("git push -q origin HEAD:refs/heads/warned")
        .assert_exit_code(0)
        .assert_output_contains("majordomus.gateTimeout");
    server.run_shell("git config majordomus.gate off");
    laptop.assert_push_accepted("origin HEAD:refs/heads/unchecked");
}
