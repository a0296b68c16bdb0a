//! Tests the pre-push shim with Git LFS and `lfs.storage`.

use crate::support::{TestEnvironment, get_codes};

const RELEASED_SHIM: &str = include_str!("../../../fixtures/pre-push-0.1.0");

fn count_uploads(test_env: &TestEnvironment) -> usize {
    test_env.get_server().run_shell("find . -path './lfs/objects/*' -type f").lines().count()
}

#[test]
#[ignore = "needs git-lfs"]
fn objects_in_lfs_storage_are_uploaded() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.run_cli("init --personal").assert_exit_code(0);
    laptop.run_shell("git config lfs.storage \"$HOME/lfs\" && git lfs install --skip-repo && git lfs track '*.bin'");
    laptop.commit_file("first.bin", "1");
    laptop.run_shell("git push -q");
    assert_eq!(count_uploads(&test_env), 1);

    laptop.run_shell("git worktree add -q ../linked");
    laptop.with_directory("../linked").commit_file("second.bin", "2");
    // From a linked worktree, git-lfs 3.3 stores nothing in a `file://` remote even with its own hook.
    laptop
        .with_directory("../linked")
        .try_run_shell("GIT_TRACE=1 git push -q origin linked")
        .assert_exit_code(0)
        .assert_output_contains("git-lfs pre-push");
    let upload_count = count_uploads(&test_env);

    laptop.commit_file("third.bin", "3");
    laptop.run_cli("uninstall").assert_exit_code(0).assert_output_contains("Git LFS");
    laptop.run_shell("git push -q");
    assert_eq!(count_uploads(&test_env), upload_count + 1);
}

#[test]
fn outdated_shim_is_reported_by_doctor_and_replaced_by_init() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.run_cli("init --personal").assert_exit_code(0);
    let current_shim = laptop.read_file(".git/hooks/pre-push");
    laptop.write_file(".git/hooks/pre-push", RELEASED_SHIM);
    assert!(get_codes(&laptop.run_json("doctor", 0)["diagnostics"]).contains(&"hook_outdated"));
    laptop.run_shell("git config lfs.storage elsewhere");
    laptop.run_cli("doctor").assert_exit_code(10).assert_output_contains("hook_outdated");
    laptop.run_cli("init --personal").assert_exit_code(0).assert_output_excludes("hook_outdated");
    assert_eq!(laptop.read_file(".git/hooks/pre-push"), current_shim);

    let edited_shim = format!("{RELEASED_SHIM}# Edited\n");
    laptop.write_file(".git/hooks/pre-push", &edited_shim);
    laptop.run_cli("init --personal").assert_exit_code(0).assert_output_contains("hook_outdated");
    assert_eq!(laptop.read_file(".git/hooks/pre-push"), edited_shim);

    laptop.write_file(".git/hooks/pre-push", RELEASED_SHIM);
    laptop.run_cli("uninstall").assert_exit_code(0);
    assert!(!laptop.try_run_shell("cat .git/hooks/pre-push").stdout.contains("majordomus"));
}
