//! Tests settings that gix and git interpret differently. git's interpretation takes precedence.

use super::get_project_path;
use crate::support::{Machine, TestEnvironment, get_external_tool_path};

fn add_private_remote(machine: &Machine) -> Machine {
    machine.run_shell("git init -q --bare ../private.git && git remote add private ../private.git");
    machine.write_file("../included", "[majordomus]\nremote = private\n");
    machine.with_directory("../private.git")
}

#[test]
fn reads_include_from_command_line() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let private_remote = add_private_remote(&laptop);
    laptop.run_shell(
        "git -c include.path=$HOME/included -c 'url.a=b.insteadOf=c' majordomus continuity publish -m One --sync",
    );
    assert_eq!((test_env.get_server().list_handover_refs().len(), private_remote.list_handover_refs().len()), (0, 1));
}

#[test]
#[ignore = "needs the oldest and the newest git"]
fn conditional_includes_apply_exactly_where_git_applies_them() {
    for (git, condition, options) in [
        ("conda/bin", "worktree:**/project", ""),
        ("oldest/bin", "worktree:**/project", ""),
        ("conda/bin", "hostname:*", ""),
        ("conda/bin", "hasconfig:remote.*.url:../private.git", ""),
        ("conda/bin", "onbranch:main", "--ref-format=reftable"),
    ] {
        let test_env = TestEnvironment::new();
        let laptop = test_env.create_machine("laptop").with_git(&get_external_tool_path(git));
        laptop.run_shell(&format!("git clone -q {options} '{}' .", test_env.get_remote_path().display()));
        add_private_remote(&laptop);
        laptop.run_shell(&format!("git config --global 'includeIf.{condition}.path' ~/included"));
        let expected = laptop.run_shell("git config majordomus.remote || echo origin");
        assert_eq!(laptop.sync_handovers()["remote"], expected, "{git} {condition}");
    }
}

#[test]
#[ignore = "needs the newest git"]
fn refs_in_another_directory_are_read_or_refused() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop").with_git(&get_external_tool_path("conda/bin"));
    laptop.run_shell("mkdir ~/refs && cp -r .git/HEAD .git/refs .git/packed-refs ~/refs");
    let backend_machine = laptop.with_env("GIT_REFERENCE_BACKEND", format!("files://{}/refs", laptop.home.display()));
    backend_machine.run_shell("git switch -qc feature");
    let commit = backend_machine.commit_file("a", "a");
    let id = backend_machine.publish_handover("One", "");
    backend_machine
        .run_cli(&format!("--format json continuity show {id}"))
        .assert_exit_code(0)
        .assert_output_contains("feature")
        .assert_output_contains(&commit);

    laptop
        .run_shell("git config core.repositoryFormatVersion 1 && git config extensions.refStorage files://$HOME/refs");
    laptop
        .run_cli("continuity publish -m Two")
        .assert_exit_code(1)
        .assert_output_contains("`extensions.refStorage` must be");
}

#[test]
#[ignore = "needs root, to give a clone to another account"]
fn safe_directory_from_the_environment_keeps_the_trunk() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.init_and_commit("");
    if laptop.try_run_shell("chown -R 65534 .").status != 0 {
        return eprintln!("skipped: only root can change the owner of a directory");
    }
    let configured_machine = laptop
        .with_env("GIT_CONFIG_COUNT", "1")
        .with_env("GIT_CONFIG_KEY_0", "safe.directory")
        .with_env("GIT_CONFIG_VALUE_0", "*");
    for output in [
        configured_machine.run_cli("doctor"),
        laptop.try_run_shell("git -c safe.directory=\"$PWD\" majordomus doctor"),
        // An agent's hook may lack the variables that its shell has.
        laptop.run_cli("doctor"),
    ] {
        output.assert_output_contains("refs/remotes/origin/main");
    }
    assert_eq!(configured_machine.sync_handovers()["remote"], "origin");
}

#[test]
fn server_init_works_with_explicit_safe_bare_repository() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.init_and_commit("");
    let server = test_env.get_server();
    server.run_shell(
        "mkdir -p ~/root/ada && cp -r . ~/root/ada/work.git && git config --global safe.bareRepository explicit",
    );
    server.run_shell("git majordomus init --server && git majordomus doctor");
    laptop.run_shell("git config --global safe.bareRepository explicit");
    laptop.assert_server_gate_active();
    server.run_shell("git majordomus uninstall && test ! -e hooks/pre-receive");

    let script = format!("sh '{}' ~/root", get_project_path("hooks/snippets/gitea.sh").display());
    server
        .try_run_shell(&script)
        .assert_exit_code(0)
        .assert_output_contains("ada/work.git")
        .assert_output_contains("Every push is now checked");
}
