//! Tests that `resumable_elsewhere` matches the result on the other machine, and that suggested commands are safe.

use serde_json::Value;

use super::expect_string;
use crate::support::{Machine, TestEnvironment, get_codes};

fn publish_and_sync(machine: &Machine) -> Value {
    machine.run_json("continuity publish -m '# Next Action\nContinue' --sync", 0)
}

/// Publishes, asserts that the obstacles have `expected_codes`, and runs their commands.
#[track_caller]
fn run_obstacle_commands(machine: &Machine, expected_codes: &[&str]) {
    let report = publish_and_sync(machine);
    assert_eq!(get_codes(&report["obstacles"]), expected_codes);
    for obstacle in report["obstacles"].as_array().unwrap() {
        obstacle["commands"]
            .as_array()
            .unwrap()
            .iter()
            .for_each(|command| _ = machine.run_shell(&expect_string(command)));
    }
}

#[track_caller]
fn assert_resumable(machine: &Machine) {
    let report = publish_and_sync(machine);
    assert_eq!(report["resumable_elsewhere"], true, "{report:#}");
}

#[test]
fn suggested_commands_commit_no_untracked_file_and_preserve_trunk() {
    for setup in ["true", "git config push.default upstream && git switch -qc feature --track origin/main"] {
        let test_env = TestEnvironment::new();
        let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
        let trunk_commit = test_env.get_server().run_shell("git rev-parse main");
        laptop.run_shell(&format!("{setup} && echo unfinished >>README.md && echo private >.env"));
        run_obstacle_commands(&laptop, &["source_incomplete"]);
        assert_eq!(laptop.run_shell("git status --short && rm .env"), "?? .env");
        run_obstacle_commands(&laptop, &["commits_not_pushed"]);
        assert_resumable(&laptop);
        assert_eq!(test_env.get_server().run_shell("git rev-parse main"), trunk_commit, "{setup}");
        desktop.run_blocker_commands(&desktop.run_json("continuity plan --sync", 10));
        desktop.run_cli("continuity resume").assert_exit_code(0);
    }
}

#[test]
fn suggested_commands_do_not_recreate_renamed_trunk() {
    for old_name in ["master", "develop"] {
        let test_env = TestEnvironment::new();
        test_env.get_server().run_shell(&format!("git branch -m main {old_name}"));
        let [laptop, _] = test_env.create_trusted_clones(["laptop", "desktop"]);
        test_env.get_server().run_shell(&format!("git branch -m {old_name} main"));
        laptop.commit_file("unfinished", "1");
        run_obstacle_commands(&laptop, &["commits_not_pushed"]);
        assert_resumable(&laptop);
        assert_eq!(test_env.get_server().run_shell(&format!("git branch --list {old_name}")), "");
        assert_eq!(test_env.get_server().run_shell("git ls-tree main unfinished"), "");
    }
}

#[test]
fn handover_on_a_renamed_trunk_resumes_on_the_new_name() {
    let test_env = TestEnvironment::new();
    test_env.get_server().run_shell("git branch -m main master");
    let [laptop] = test_env.create_trusted_clones(["laptop"]);
    laptop.publish_handover("Continue", "--sync");
    test_env.get_server().run_shell("git branch -m master main");
    let desktop = test_env.create_clone("desktop");
    assert_eq!(desktop.run_json("continuity plan --sync", 0)["status"], "ready");
    desktop.run_shell("git switch -qc other");
    desktop.run_blocker_commands(&desktop.run_json("continuity plan", 10));
    assert_eq!(desktop.run_shell("git branch --show-current && git branch --list master"), "main");
}

#[test]
fn init_suggests_no_push_of_unfinished_commits_to_the_trunk() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.commit_file("unfinished", "1");
    let report = laptop.run_json("init", 0);
    report["commands"].as_array().unwrap().iter().for_each(|command| _ = laptop.run_shell(&expect_string(command)));
    assert_eq!(test_env.get_server().run_shell("git ls-tree main unfinished"), "");
    assert_ne!(test_env.get_server().run_shell("git ls-tree majordomus-setup .majordomus"), "");
}

#[test]
fn commit_on_another_remote_is_not_pushed() {
    let test_env = TestEnvironment::new();
    let [laptop] = test_env.create_trusted_clones(["laptop"]);
    laptop
        .run_shell("git init -q --bare ../backup.git && git remote add backup ../backup.git && git switch -qc feature");
    laptop.commit_file("work", "1");
    laptop.run_shell("git push -q backup feature");
    run_obstacle_commands(&laptop, &["commits_not_pushed"]);
    assert_resumable(&laptop);
}

#[test]
fn suggested_command_works_in_single_branch_clone() {
    let test_env = TestEnvironment::new();
    let [laptop] = test_env.create_trusted_clones(["laptop"]);
    laptop.run_shell("git remote set-branches origin main && git switch -qc feature");
    laptop.commit_file("work", "1");
    run_obstacle_commands(&laptop, &["commits_not_pushed"]);
    assert_resumable(&laptop);
    laptop.commit_file("work", "2");
    laptop.run_shell("git push -q origin feature");
    assert_resumable(&laptop);
}

#[test]
fn unpushed_submodule_commit_is_an_obstacle() {
    let (test_env, library_env) = (TestEnvironment::new(), TestEnvironment::new());
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    laptop.run_shell(&format!(
        "git -c protocol.file.allow=always submodule -q add '{}' 'vendor/a lib'",
        library_env.get_remote_path().display()
    ));
    laptop.run_shell("git commit -qm 'Add the library' && git push -q");
    assert_resumable(&laptop);
    laptop.with_directory("vendor/a lib").commit_file("change", "1");
    laptop.run_shell("git commit -qam 'Update the library' && git push -q");
    run_obstacle_commands(&laptop.with_directory("vendor"), &["commits_not_pushed"]);
    assert_resumable(&laptop);
    desktop.run_shell("git pull -q && git -c protocol.file.allow=always submodule -q update --init");
    assert_eq!(desktop.read_file("vendor/a lib/change"), "1");
}

#[test]
fn personal_setup_is_resumable_after_a_round_trip() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = ["laptop", "desktop"].map(|name| test_env.create_clone(name));
    let [trust_laptop, trust_desktop] = [(&laptop, "laptop"), (&desktop, "desktop")].map(|(machine, name)| {
        expect_string(&machine.run_json(&format!("init --personal --name {name}"), 0)["trust_command"])
    });
    assert_eq!(publish_and_sync(&laptop)["obstacles"][0]["commands"][0], trust_laptop);
    desktop.run_shell(&trust_laptop);
    desktop.run_cli("continuity resume --sync").assert_exit_code(0);
    // The laptop does not trust the desktop yet.
    assert_eq!(get_codes(&publish_and_sync(&desktop)["obstacles"]), ["device_not_listed"]);
    laptop.run_shell(&trust_desktop);
    laptop.run_cli("continuity resume --sync").assert_exit_code(0);
    assert_resumable(&laptop);
    desktop.sync_handovers();
    assert_resumable(&desktop);
}

#[test]
fn first_reply_is_resumable_after_a_mutual_personal_setup() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = ["laptop", "desktop"].map(|name| test_env.create_clone(name));
    for (machine, peer, name) in [(&laptop, &desktop, "laptop"), (&desktop, &laptop, "desktop")] {
        peer.run_shell(&expect_string(
            &machine.run_json(&format!("init --personal --name {name}"), 0)["trust_command"],
        ));
    }
    laptop.publish_handover("There", "--sync");
    desktop.run_cli("continuity resume --sync").assert_exit_code(0);
    assert_resumable(&desktop);
}
