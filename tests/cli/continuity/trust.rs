//! Tests which signers' records are trusted.

use serde_json::json;

use super::{expect_string, get_ids};
use crate::support::{Machine, TestEnvironment, get_codes};

#[test]
fn device_key_is_private_stable_and_configurable() {
    let test_env = TestEnvironment::new_empty();
    let laptop = test_env.create_machine("laptop");
    let device = laptop.run_json("device", 0);
    assert_eq!(laptop.run_json("device", 0), device);
    let key = "~/.local/state/majordomus/device";
    assert!(laptop.run_shell(&format!("ls -l {key}")).starts_with("-rw-------"));
    assert!(laptop.run_shell(&format!("ssh-keygen -lf {key}")).contains(&expect_string(&device["fingerprint"])));

    let other_key = laptop.generate_key("ci");
    assert_eq!(
        laptop.with_env("MAJORDOMUS_DEVICE_KEY", &other_key.path).run_json("device", 0)["public_key"],
        other_key.public_key
    );
    let content = laptop.read_file("../ci");
    laptop
        .with_env("MAJORDOMUS_DEVICE_KEY", &content)
        .run_cli("device")
        .assert_exit_code(1)
        .assert_output_excludes(content.lines().nth(1).unwrap());
    laptop.run_shell(&format!("echo damaged >{key}"));
    laptop.run_cli("device").assert_exit_code(1).assert_output_contains("device_key_unusable");
    assert_eq!(laptop.run_shell(&format!("cat {key}")), "damaged");
}

#[test]
fn rejects_unknown_device_and_suggests_trust_command() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = ["laptop", "desktop"].map(|name| test_env.create_clone(name));
    laptop.publish_handover("Go on", "--sync");
    let plan = desktop.run_json("continuity plan --sync --accept origin_untrusted", 10);
    assert_eq!((&plan["status"], get_codes(&plan["blockers"])), (&json!("refused"), vec!["origin_untrusted"]));
    assert!(
        expect_string(&plan["blockers"][0]["message"])
            .contains(&expect_string(&laptop.run_json("device", 0)["fingerprint"]))
    );
    desktop.run_blocker_commands(&plan);
    assert_eq!(desktop.run_json("continuity resume", 0)["plan"]["status"], "ready");
}

#[test]
fn signer_list_applies_only_from_remote_trunk() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = ["laptop", "desktop"].map(|name| test_env.create_clone(name));
    let id = laptop.publish_handover("Go on", "--sync");
    desktop.run_cli(&format!("trust add laptop '{}'", laptop.get_device_key().public_key)).assert_exit_code(0);
    for step in [
        "true",
        "git add . && git commit -qm Trust",
        "git push -q origin HEAD:refs/heads/origin/main HEAD:refs/tags/main",
    ] {
        desktop.run_shell(step);
        desktop.sync_handovers();
        assert_eq!(desktop.get_status()["resumable"], json!([]), "{step}");
    }
    desktop.run_shell("git push -q origin HEAD:refs/heads/main");
    assert_eq!(get_ids(&desktop.get_status()["resumable"]), [id]);
}

#[test]
fn earlier_records_stay_trusted_for_retired_key_but_not_removed_key() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let earlier_id = laptop.publish_handover("Before", "--sync");
    desktop.run_cli("trust retire laptop").assert_exit_code(0);
    laptop.publish_handover("After", "--sync");
    desktop.run_shell("git commit -qam Retire && git push -q");
    desktop.sync_handovers();
    assert_eq!(get_ids(&desktop.get_status()["resumable"]), [earlier_id]);

    desktop.run_cli("trust remove laptop").assert_exit_code(0);
    desktop.run_shell("git commit -qam Remove && git push -q");
    assert_eq!(desktop.get_status()["resumable"], json!([]));
    desktop.run_cli("trust remove laptop").assert_exit_code(10).assert_output_contains("signer_unknown");
}

fn list_approvers(laptop: &Machine) -> Vec<String> {
    let signers = laptop.run_json("trust list", 0)["signers"].as_array().unwrap().clone();
    signers
        .iter()
        .filter(|signer| signer["role"] == "approver")
        .map(|signer| expect_string(&signer["name"]))
        .collect::<Vec<_>>()
}

fn format_signer_line(role: &str, key: &str) -> String {
    format!("sly namespaces=\"majordomus-{role}\" {key}\n")
}

#[test]
fn device_cannot_be_approver_and_trunk_approvers_take_precedence() {
    let test_env = TestEnvironment::new();
    let [laptop] = test_env.create_trusted_clones(["laptop"]);
    let (approver_key, personal_key) = (laptop.generate_key("ada"), laptop.generate_key("extra"));
    laptop
        .run_cli(&format!("trust add me '{}' --approver --personal", laptop.get_device_key().public_key))
        .assert_exit_code(10)
        .assert_output_contains("role_conflict");
    laptop
        .run_cli(&format!("trust add extra '{}.pub' --approver --personal", personal_key.path.display()))
        .assert_exit_code(0);
    let (list, dual_role_key) = ("../.config/majordomus/signers", laptop.generate_key("both").public_key);
    let manual_lines = [
        format_signer_line("approver", &laptop.get_device_key().public_key),
        format_signer_line("approver", &dual_role_key),
        format_signer_line("device", &dual_role_key),
    ];
    laptop.write_file(list, laptop.read_file(list) + &manual_lines.concat());
    assert_eq!(list_approvers(&laptop), ["extra"]);
    laptop.run_cli(&format!("trust add ada {} --approver", approver_key.public_key)).assert_exit_code(0);
    laptop.run_shell("git commit -qam Approver && git push -q");
    assert_eq!(list_approvers(&laptop), ["ada"]);
}

#[test]
fn signer_list_accepts_bom_and_crlf_and_fails_closed_if_invalid() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = ["laptop", "desktop"].map(|name| test_env.create_clone(name));
    laptop.publish_handover("Go on", "--sync");
    desktop.sync_handovers();
    desktop.run_shell("git config majordomus.signersFile '~/company'");
    desktop.run_cli("continuity plan").assert_exit_code(10).assert_output_contains("no such file");
    let list = format!(
        "\u{feff}# Ours\r\n\r\n  laptop\tNamespaces=\"git,majordomus-device\" {} a comment\r\n",
        laptop.get_device_key().public_key
    );
    desktop.write_file("../company", &list);
    desktop.run_cli("continuity plan").assert_exit_code(0);
    desktop.write_file("../company", format!("{list}desktop ssh-ed25519 AAAA\r\n"));
    desktop
        .run_cli("continuity plan")
        .assert_exit_code(10)
        .assert_output_contains("signers_unreadable")
        .assert_output_contains("line 4");
    desktop.write_file("../company", list.replace('\n', ""));
    desktop.run_cli("continuity plan").assert_exit_code(10).assert_output_contains("carriage return");
}

fn get_warning_codes(machine: &Machine, arguments: &str) -> String {
    get_codes(&machine.run_json(arguments, 0)["diagnostics"]).join(" ")
}

#[test]
fn removing_key_warns_if_another_list_contains_it() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    desktop.run_cli(&format!("trust add mine '{}' --personal", laptop.get_device_key().public_key)).assert_exit_code(0);
    assert_eq!(get_warning_codes(&desktop, "trust remove mine --personal"), "signer_still_listed");
    assert_eq!(get_warning_codes(&desktop, "trust retire laptop"), "");
    desktop.run_shell("git show HEAD:.majordomus/signers >../company && git config majordomus.signersFile ../company");
    assert_eq!(get_warning_codes(&desktop, "trust remove laptop"), "signer_still_listed");
}

#[test]
fn unreadable_device_key_fails_write_commands_without_data_loss() {
    let test_env = TestEnvironment::new();
    let [laptop] = test_env.create_trusted_clones(["laptop"]);
    let first_id = laptop.publish_handover("First", "");
    let key = laptop.get_device_key().path.display().to_string();
    laptop.run_shell(&format!("mv '{key}' ../saved && mkdir '{key}'"));
    for write_command in ["publish -m Second", "close", &format!("retract {first_id} --yes")] {
        laptop
            .run_cli(&format!("continuity {write_command}"))
            .assert_exit_code(1)
            .assert_output_contains("device_key_unusable")
            .assert_output_contains("restore that file");
    }
    laptop
        .run_cli("continuity show")
        .assert_exit_code(0)
        .assert_output_contains("First")
        .assert_output_contains("device_key_unusable");
    laptop.run_shell(&format!("rmdir '{key}' && mv ../saved '{key}'"));
    assert_eq!(laptop.run_json("continuity publish -m Second", 0)["record"]["parents"], json!([first_id]));
}

#[test]
fn reports_unknown_config_key() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.commit_file(".majordomus/config.toml", "\u{feff}# Ours\r\nformer_repositorys = []\r\n");
    laptop.run_shell("git push -q");
    laptop
        .run_cli("continuity status")
        .assert_exit_code(10)
        .assert_output_contains("line 2")
        .assert_output_contains("former_repositorys");
}
