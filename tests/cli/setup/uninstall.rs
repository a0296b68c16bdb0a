//! Tests that `uninstall` removes exactly what `init` added.

use super::{THIRD_PARTY_HOOK, find_diagnostic};
use crate::support::{Machine, TestEnvironment};

fn snapshot_records_and_keys(laptop: &Machine) -> String {
    laptop.run_shell("git for-each-ref; git status --porcelain") + &laptop.snapshot_directory("../.local")
}

#[test]
fn restores_the_configuration_and_keeps_records_and_keys() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.run_shell("git config --add remote.origin.fetch '+refs/notes/*:refs/notes/*'");
    laptop.write_executable(".git/hooks/pre-commit", "#!/bin/sh\n");
    let initial_state = laptop.snapshot_hook_setup();
    laptop.init_and_commit("--auto-sync --remote origin");
    laptop.publish_handover("Keep this.", "");
    let records_and_keys = snapshot_records_and_keys(&laptop);

    assert_eq!(laptop.run_json("uninstall", 0)["changed"], true);
    assert_eq!(laptop.snapshot_hook_setup(), initial_state);
    assert_eq!(snapshot_records_and_keys(&laptop), records_and_keys);
    laptop.run_cli("uninstall").assert_exit_code(0).assert_output_contains("There was nothing to remove.");
    laptop.run_cli("continuity show").assert_exit_code(0).assert_output_contains("Keep this.");
    laptop.assert_pre_push_gate_inactive();

    laptop.run_cli("init").assert_exit_code(0);
    laptop.assert_doctor_passes();
}

#[test]
fn keeps_edited_shim() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.init_and_commit("");
    let edited_shim = laptop.read_file(".git/hooks/pre-push").replacen('\n', "\ntrue theirs\n", 1);
    laptop.write_file(".git/hooks/pre-push", &edited_shim);
    assert_eq!(laptop.run_json("init", 0)["changed"], false);
    find_diagnostic(&laptop.run_json("uninstall", 0), "hook_kept");
    assert_eq!(laptop.read_file(".git/hooks/pre-push"), edited_shim);
}

#[test]
fn keeps_committed_shim_and_removes_inactive_shim() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.init_and_commit("");
    laptop.run_shell(
        "git config core.hooksPath .githooks && git majordomus init && git add . && git commit -qm 'Share it'",
    );
    find_diagnostic(&laptop.run_json("uninstall", 0), "hook_kept");
    assert_eq!(laptop.run_shell("git status --porcelain") + &laptop.snapshot_directory(".git/hooks"), "");
}

#[test]
fn private_records_are_not_pushed_to_origin_after_uninstall() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.run_shell("git init -q --bare ../private.git && git remote add private ../private.git");
    laptop.init_and_commit("--remote private");
    laptop.publish_handover("Private.", "--sync");
    find_diagnostic(&laptop.run_json("uninstall", 0), "remote_kept");
    laptop.sync_handovers();
    assert_eq!(laptop.run_shell("git ls-remote origin 'refs/majordomus/*'"), "");
}

#[test]
fn reverts_any_sequence_of_init_commands() {
    let commands = ["init", "init --personal", "init --remote second", "init --remote origin --auto-sync", "uninstall"];
    let mut rng = fastrand::Rng::with_seed(4);
    for has_existing_hook in [false, true] {
        let test_env = TestEnvironment::new();
        let laptop = test_env.create_clone("laptop");
        laptop.run_shell("git remote add second \"$(git remote get-url origin)\"");
        laptop.write_executable(
            if has_existing_hook { ".git/hooks/pre-push" } else { ".git/hooks/pre-push.sample" },
            THIRD_PARTY_HOOK,
        );
        let initial_state = laptop.snapshot_hook_setup();
        for _ in 0..4 {
            let sequence: Vec<_> = (0..4).map(|_| rng.choice(commands).unwrap()).collect();
            sequence.iter().for_each(|command| _ = laptop.run_cli(command).assert_exit_code(0));
            assert!(laptop.read_file(".git/config").matches("majordomus-remotes").count() <= 2, "{sequence:?}");
            laptop.run_cli("uninstall").assert_exit_code(0);
            assert_eq!(laptop.snapshot_hook_setup(), initial_state, "{sequence:?}");
        }
    }
}
