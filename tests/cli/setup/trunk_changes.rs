//! Tests that a clone follows changes to the project's trunk.

use super::find_diagnostic;
use crate::support::{TestEnvironment, get_codes};

#[test]
fn init_and_sync_follow_a_new_default_branch() {
    let test_env = TestEnvironment::new();
    let [maintainer, removed_device] = test_env.create_trusted_clones(["maintainer", "removed"]);
    removed_device.publish_handover("One", "--sync");
    let commands = ["continuity sync", "init --personal", "decision list --sync"];
    let clones = [0, 1, 2].map(|index| test_env.create_clone(&format!("clone-{index}")));
    let [private_remote_clone, pinned_trunk_clone] = ["private", "pinned"].map(|name| test_env.create_clone(name));
    private_remote_clone.run_shell(
        "git init -q --bare ../p.git && git remote add private ../p.git && git config majordomus.remote private",
    );
    pinned_trunk_clone.run_shell("git config majordomus.trunk refs/remotes/origin/main");

    maintainer.run_cli("trust remove removed").assert_exit_code(0);
    maintainer.run_shell("git commit -qam 'Remove a device' && git push -q origin HEAD:refs/heads/next");
    test_env.get_server().run_shell("git symbolic-ref HEAD refs/heads/next");

    for (machine, command) in clones.iter().zip(commands).chain([(&private_remote_clone, "continuity sync")]) {
        machine.run_cli(command).assert_exit_code(0);
        assert_eq!(
            machine.run_shell("git symbolic-ref refs/remotes/origin/HEAD"),
            "refs/remotes/origin/next",
            "{command}"
        );
    }
    assert!(get_codes(&clones[0].get_status()["diagnostics"]).contains(&"origin_untrusted"));
    pinned_trunk_clone.sync_handovers();
    assert_eq!(pinned_trunk_clone.run_json("init --personal", 0)["trunk"], "refs/remotes/origin/main");
}

#[test]
fn doctor_reports_an_upstream_with_another_policy() {
    let test_env = TestEnvironment::new();
    let maintainer = test_env.create_clone("maintainer");
    maintainer.init_and_commit("");
    let fork = test_env.create_machine("fork");
    fork.run_shell(&format!(
        "git clone -q --bare '{0}' ../fork.git && git clone -q ../fork.git . && git remote add -f upstream '{0}'",
        test_env.get_remote_path().display()
    ));
    fork.run_json("init --personal", 0);
    let config = maintainer.read_file(".majordomus/config.toml");
    let push_config = |addition: &str| {
        maintainer.commit_file(".majordomus/config.toml", format!("{config}{addition}"));
        maintainer.run_shell("git push -q --no-verify");
        fork.run_shell("git fetch -q upstream");
    };
    push_config("# A comment\n");
    fork.run_cli("doctor").assert_output_excludes("upstream_policy_differs");
    push_config("[[approval]]\ncommands = [\"terraform apply\"]\n");
    fork.run_hint_command(&find_diagnostic(&fork.run_json("doctor", 0), "upstream_policy_differs"));
    fork.run_cli("doctor")
        .assert_output_contains("refs/remotes/upstream/main")
        .assert_output_excludes("upstream_policy_differs");
}
