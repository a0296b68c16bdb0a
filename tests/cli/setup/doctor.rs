//! Tests each problem that `doctor` detects, and that its hint fixes the problem.

use super::find_diagnostic;
use crate::support::{Daemon, Machine, TestEnvironment, get_codes, wait_until};

fn create_healthy_clone() -> (TestEnvironment, Machine) {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.init_and_commit("--name laptop");
    (test_env, laptop)
}

fn snapshot_state(laptop: &Machine) -> String {
    laptop.snapshot_directory(".git/hooks") + &laptop.run_shell("git config --list; git for-each-ref; git status -s")
}

#[test]
fn healthy_clone_passes_and_is_not_modified() {
    let (test_env, laptop) = create_healthy_clone();
    std::fs::remove_dir_all(test_env.get_remote_path()).unwrap();
    let initial_state = snapshot_state(&laptop);
    laptop
        .run_cli("doctor")
        .assert_exit_code(0)
        .assert_output_contains("others trust this device as laptop")
        .assert_output_contains("All is well.");
    assert_eq!(laptop.run_json("doctor", 0)["healthy"], true);
    assert_eq!(snapshot_state(&laptop), initial_state);
}

#[test]
fn reports_all_diagnostics_of_fresh_clone() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let report = laptop.run_json("doctor", 10);
    for code in ["device_key_missing", "identity_undeclared", "refspec_missing", "hook_not_live"] {
        assert!(find_diagnostic(&report, code)["hint"].as_str().unwrap().contains("`git majordomus init`"));
    }
    assert!(!laptop.home.join(".local").exists(), "doctor makes no key");
    laptop.run_cli("doctor").assert_exit_code(10).assert_output_contains("3 parts to repair.");
}

#[test]
fn each_hint_resolves_its_diagnostic() {
    let cases = [
        ("chmod 644 ~/.local/state/majordomus/device", "device_key_exposed", 10),
        ("rm .git/hooks/pre-push", "hook_not_live", 10),
        ("git config --unset-all remote.origin.fetch decisions", "refspec_missing", 10),
        ("git config --add remote.origin.fetch '+refs/majordomus/*:refs/majordomus/*'", "refspec_hazard", 0),
        ("git config majordomus.scan off", "scan_not_enforced", 0),
        ("git config majordomus.gate warn", "gate_not_enforced", 0),
        ("git config majordomus.gate false", "config_invalid", 10),
        ("git config majordomus.scan bogus", "config_invalid", 10),
        ("git config majordomus.gateTimeout never", "config_invalid", 10),
        ("git majordomus continuity publish -m 'Not sent.'", "records_pending", 0),
    ];
    let (_test_env, laptop) = create_healthy_clone();
    for (breaking_command, code, status) in cases {
        laptop.run_shell(breaking_command);
        let report = laptop.run_json("doctor", status);
        assert_eq!(get_codes(&report["diagnostics"]), [code]);
        laptop.run_hint_command(&report["diagnostics"][0]);
        laptop.assert_doctor_passes();
    }
}

#[test]
fn reports_invalid_scan_settings() {
    let (_test_env, laptop) = create_healthy_clone();
    laptop.write_file(".majordomus/baseline.txt", "a.sh:pager:many\n");
    laptop.get_doctor_diagnostic("baseline_invalid", 10);
    laptop
        .run_shell("rm .majordomus/baseline.txt; printf '[scan]\\nenable = [\"pagers\"]\\n' >>.majordomus/config.toml");
    laptop.get_doctor_diagnostic("config_invalid", 10);
}

#[test]
fn unpushed_request_passes_and_hint_pushes_it() {
    let (_test_env, laptop) = create_healthy_clone();
    laptop.run_cli("decision ask 'Deploy?' --wait 0").assert_exit_code(11);
    laptop.assert_doctor_passes();
    let id = laptop.run_shell("git for-each-ref --format='%(refname:lstrip=3)' refs/majordomus/decisions");
    let hint = laptop.get_doctor_diagnostic("records_pending", 0)["hint"].as_str().unwrap().replace("ID", &id);
    laptop.try_run_shell(hint.split('`').nth(1).unwrap());
    assert!(laptop.run_shell("git ls-remote origin").contains(&id));
}

#[test]
fn reports_orphaned_mirror_after_remote_rename() {
    let (_test_env, laptop) = create_healthy_clone();
    laptop.publish_handover("Before.", "--sync");
    laptop.run_shell("git remote rename origin home 2>&1");
    laptop.run_hint_command(&laptop.get_doctor_diagnostic("refspec_missing", 10));
    laptop.run_shell("git pull -q");
    laptop.run_hint_command(&laptop.get_doctor_diagnostic("mirror_orphaned", 0));
    laptop.run_shell("git pull -q");
    laptop.assert_doctor_passes();
}

#[test]
fn reports_missing_records_remote() {
    let (_test_env, laptop) = create_healthy_clone();
    laptop.run_shell("git config majordomus.remote private");
    laptop.get_doctor_diagnostic("remote_unknown", 10);
}

#[test]
fn unreadable_key_does_not_abort_other_checks() {
    let (_test_env, laptop) = create_healthy_clone();
    laptop.write_file("../.local/state/majordomus/device", "rubbish");
    laptop.run_shell("rm .git/hooks/pre-push");
    let report = laptop.run_json("doctor", 10);
    assert!(find_diagnostic(&report, "device_key_unusable")["hint"].is_string());
    find_diagnostic(&report, "hook_not_live");
}

#[test]
fn reports_unknown_trunk() {
    let test_env = TestEnvironment::new();
    test_env.get_server().run_shell("git branch -m main stable");
    let laptop = test_env.create_clone("laptop");
    laptop.init_and_commit("");
    laptop.run_shell("git remote set-head origin --delete");
    assert!(laptop.get_doctor_diagnostic("trunk_unknown", 10)["hint"].as_str().unwrap().contains("continuity sync"));
    laptop.sync_handovers();
    laptop.assert_doctor_passes();
}

#[test]
fn reports_unknown_identity_in_shallow_clone() {
    let test_env = TestEnvironment::new();
    test_env.create_clone("laptop").run_shell("git commit -q --allow-empty -m More && git push -q");
    assert!(test_env.create_clone_with_options("shallow", "--depth 1").get_doctor_diagnostic("identity_unknown", 10)["hint"].is_string());
}

#[test]
fn reports_invalid_config_and_signers() {
    let (_test_env, laptop) = create_healthy_clone();
    laptop.write_file(".majordomus/config.toml", "[scan]\nexlude = []\n");
    laptop
        .run_cli("doctor")
        .assert_exit_code(10)
        .assert_output_contains("exlude")
        .assert_output_contains("correct it in the working tree");
    laptop.run_shell("git checkout -q .");
    laptop.commit_file(".majordomus/signers", "rubbish\n");
    laptop.run_shell("git push -q --no-verify");
    assert!(laptop.get_doctor_diagnostic("signers_unreadable", 10)["hint"].is_string());
}

#[test]
fn reports_unlisted_device() {
    let (test_env, laptop) = create_healthy_clone();
    let desktop = test_env.create_clone("desktop");
    desktop.run_cli("init --personal").assert_exit_code(0);
    let unlisted_diagnostic = desktop.get_doctor_diagnostic("device_not_listed", 0);
    desktop.publish_handover("From a stranger.", "--sync");
    laptop.run_shell("git pull -q");
    laptop
        .run_cli("doctor")
        .assert_exit_code(0)
        .assert_output_contains("records_untrusted")
        .assert_output_excludes("From a stranger.");
    laptop.run_hint_command(&unlisted_diagnostic);
    laptop.assert_doctor_passes();

    desktop.run_cli("init").assert_exit_code(0);
    desktop.run_cli("doctor").assert_exit_code(0).assert_output_contains("commit that, and get it onto the trunk");
    desktop.init_and_commit("");
    desktop.assert_doctor_passes();
}

#[test]
fn reports_refused_record() {
    let (_test_env, laptop) = create_healthy_clone();
    laptop.push_record("continuity", &laptop.create_foreign_record()).assert_exit_code(0);
    laptop.run_shell("git pull -q");
    laptop
        .run_cli("doctor")
        .assert_exit_code(10)
        .assert_output_contains("records_refused")
        .assert_output_contains("foreign_repository")
        .assert_output_contains("continuity verify");
}

fn push_policy(laptop: &Machine) -> String {
    laptop.run_shell("git commit -qam 'Change the policy' && git push -q --no-verify")
}

#[test]
fn reports_missing_sole_and_exposed_approvers() {
    let (_test_env, laptop) = create_healthy_clone();
    let rule = "[[approval]]\nrefs = [\"refs/tags/*\"]\non = [\"delete\"]\n";
    laptop.write_file(".majordomus/config.toml", laptop.read_file(".majordomus/config.toml") + rule);
    push_policy(&laptop);
    laptop.get_doctor_diagnostic("no_approver", 10);

    laptop.run_shell("mkdir ~/.ssh");
    laptop
        .run_cli(&format!("trust add ada '{}' --approver", laptop.generate_key(".ssh/ada").public_key))
        .assert_exit_code(0);
    push_policy(&laptop);
    assert_eq!(get_codes(&laptop.run_json("doctor", 0)["diagnostics"]), ["sole_approver", "approver_key_exposed"]);

    let backup_key = laptop.generate_key("spare");
    laptop.run_cli(&format!("trust add spare '{}' --approver", backup_key.public_key)).assert_exit_code(0);
    push_policy(&laptop);
    laptop.run_shell("ssh-keygen -q -p -a 1 -N 'long enough' -f ~/.ssh/ada");
    laptop.assert_doctor_passes();

    laptop.run_shell("git config majordomus.approverKey '~/spare'");
    laptop
        .run_cli("doctor")
        .assert_exit_code(0)
        .assert_output_contains("spare's key")
        .assert_output_contains("ssh-keygen -p");
    laptop.run_shell("git config --unset majordomus.approverKey");

    let socket = laptop.home.join("agent");
    let _agent = Daemon::spawn_command(
        laptop.build_command("ssh-agent").args(["-D", "-a"]).arg(&socket).stdout(std::process::Stdio::null()),
    );
    let laptop = laptop.with_env("SSH_AUTH_SOCK", socket);
    wait_until("ssh-agent", || (laptop.try_run_shell("ssh-add ~/spare").status == 0).then_some(()));
    laptop
        .run_cli("doctor")
        .assert_exit_code(0)
        .assert_output_contains("ssh-agent holds spare's key")
        .assert_output_contains("ssh-add -c");
}
