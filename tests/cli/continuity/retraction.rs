//! Tests that a retracted record is removed from every clone and the remote, and cannot be restored.

use serde_json::json;

use super::{expect_string, get_ids, sort_ids};
use crate::support::{TestEnvironment, compute_record_id, get_codes};

#[test]
fn retraction_purges_content_and_restores_parent_as_head() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let parent = laptop.publish_handover("Parent", "");
    let sensitive_record = laptop.publish_handover("The combination is 31-41-59", "--sync");
    desktop.run_cli("continuity resume --sync").assert_exit_code(0);
    let child = desktop.publish_handover("Child", "--sync");

    let preview_report = laptop.run_json(&format!("continuity retract {sensitive_record} --sync"), 10);
    assert_eq!(
        (get_ids(&preview_report["records"]), &preview_report["retracted"]),
        (vec![sensitive_record.clone(), child.clone()], &json!([]))
    );
    let retract_report = laptop.run_json(&format!("continuity retract {sensitive_record} --yes --sync"), 0);
    assert_eq!(
        (&retract_report["retracted"], get_codes(&retract_report["diagnostics"])),
        (&json!([sensitive_record, child]), vec!["rotate_secret"])
    );

    let mirror_clone = test_env.create_clone_with_options("fresh", "--mirror");
    mirror_clone
        .try_run_shell("git cat-file --batch-all-objects --batch")
        .assert_output_contains("Parent")
        .assert_output_excludes("31-41-59");
    desktop.sync_handovers();
    for machine in [&laptop, &desktop] {
        assert_eq!(get_ids(&machine.get_status()["resumable"]), [parent.as_str()]);
        machine.try_run_shell("git log --all -p").assert_output_contains("Parent").assert_output_excludes("31-41-59");
        machine
            .run_cli(&format!("continuity show {sensitive_record}"))
            .assert_exit_code(10)
            .assert_output_contains("retracted");
    }
    let publish_report = laptop.run_json("continuity publish -m '# Next Action\nAnew'", 0);
    assert_eq!(
        (&publish_report["record"]["parents"], get_codes(&publish_report["diagnostics"])),
        (&json!([]), vec!["position_ended", "new_line"])
    );
}

#[test]
fn offline_child_does_not_restore_retracted_record_and_is_backed_up() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let sensitive_record = laptop.publish_handover("Slip", "--sync");
    desktop.run_cli("continuity resume --sync").assert_exit_code(0);
    desktop.publish_handover("Offline work", "");
    let retraction = expect_string(
        &laptop.run_json(&format!("continuity retract {sensitive_record} --yes --sync"), 0)["retraction"],
    );

    // Push with plain git, which bypasses all validation.
    desktop.run_shell("git push -q origin 'refs/majordomus/*:refs/majordomus/*'");
    let report = desktop.sync_handovers();
    assert_eq!(get_codes(&report["diagnostics"]), ["handover_kept"]);
    assert_eq!(
        (desktop.list_handover_refs(), test_env.get_server().list_handover_refs()),
        (vec![retraction.clone()], vec![retraction])
    );
    let hint = expect_string(&report["diagnostics"][0]["hint"]);
    desktop.run_shell(hint.split('`').nth(1).unwrap());
    assert_eq!(desktop.get_status()["position"]["next_action"], "Offline work");
}

#[test]
fn only_signer_or_approver_can_retract() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let id = laptop.publish_handover("Stays", "--sync");
    let (approver_key, untrusted_key) = (desktop.generate_key("ada"), desktop.generate_key("stranger"));
    desktop.run_cli(&format!("trust add ada '{}' --approver", approver_key.public_key)).assert_exit_code(0);
    desktop.run_shell("git commit -qam 'Add an approver' && git push -q");

    desktop
        .run_cli(&format!("continuity retract {id} --yes --sync"))
        .assert_exit_code(10)
        .assert_output_contains("not_retractable");
    desktop
        .run_cli(&format!("continuity retract {id} --yes --key '{}'", untrusted_key.path.display()))
        .assert_exit_code(10)
        .assert_output_contains("not an approver");
    for key in [&desktop.get_device_key(), &untrusted_key, &approver_key] {
        let device_retraction = desktop.forge_record(
            key,
            &desktop.build_record_json(key, "retraction", &[], json!({"records": [id]})),
            &[],
        );
        desktop.push_record("continuity", &device_retraction).assert_exit_code(0);
    }
    let record_json = desktop.build_record_json(&untrusted_key, "retraction", &[], json!({"records": [id]}));
    let (json, signature) =
        (record_json.to_string(), desktop.sign_text(&untrusted_key, "approver", &record_json.to_string()));
    let approver_retraction =
        desktop.write_record_objects(&record_json, &compute_record_id(&json, &signature), [&json, &signature], &[]);
    desktop.push_record("continuity", &approver_retraction).assert_exit_code(0);
    laptop.sync_handovers();
    assert_eq!(get_ids(&laptop.get_status()["resumable"]), [id.as_str()]);

    desktop
        .run_cli(&format!("continuity retract {id} --yes --sync --key '{}'", approver_key.path.display()))
        .assert_exit_code(0);
    laptop.sync_handovers();
    assert!(!laptop.list_handover_refs().contains(&id) && !test_env.get_server().list_handover_refs().contains(&id));
}

#[test]
fn sync_fails_if_remote_rejects_ref_deletion() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let id = laptop.publish_handover("Slip", "--sync");
    test_env.get_server().write_file("hooks/update", "#!/bin/sh\ncase $3 in 00000000*) exit 1;; esac");
    test_env.get_server().run_shell("chmod +x hooks/update");
    laptop
        .run_cli(&format!("continuity retract {id} --yes --sync"))
        .assert_exit_code(10)
        .assert_output_contains("push_refused");
    laptop.run_cli("continuity log --all").assert_exit_code(0).assert_output_excludes("Slip");
    test_env.get_server().run_shell("rm hooks/update");
    laptop.sync_handovers();
    assert!(!test_env.get_server().list_handover_refs().contains(&id));
}

#[test]
fn retry_completes_retraction_after_failed_push() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let id = laptop.publish_handover("Slip", "--sync");
    let retract_arguments = format!("continuity retract {id} --yes --sync");
    laptop.run_shell("git config remote.origin.receivepack false");
    let retraction = expect_string(&laptop.run_json(&retract_arguments, 10)["retraction"]);
    laptop.run_cli(&retract_arguments).assert_exit_code(10).assert_output_contains("remote_unreachable");
    laptop.run_shell("git config --unset remote.origin.receivepack");
    assert_eq!(laptop.run_json(&retract_arguments, 0)["retracted"], json!([]));
    assert_eq!(test_env.get_server().list_handover_refs(), [retraction]);

    let plan = &laptop.run_json(&format!("continuity resume {id}"), 10)["plan"];
    assert_eq!((&plan["status"], get_codes(&plan["blockers"])), (&json!("refused"), vec!["record_retracted"]));
}

#[test]
fn remote_ref_is_kept_if_remote_rejects_retraction() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let id = laptop.publish_handover("Slip", "--sync");
    test_env.get_server().write_file("hooks/update", "#!/bin/sh\ncase $2 in 00000000*) exit 1;; esac");
    test_env.get_server().run_shell("chmod +x hooks/update");
    laptop
        .run_cli(&format!("continuity retract {id} --yes --sync"))
        .assert_exit_code(10)
        .assert_output_contains("push_refused");
    assert_eq!(test_env.get_server().list_handover_refs(), [id]);
}

#[test]
fn untrusted_parent_of_retracted_record_stays_on_remote() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let (key, untrusted_key) = (laptop.get_device_key(), laptop.generate_key("stranger"));
    let payload = laptop.build_handover_payload("Text");
    let parent = laptop.forge_record(
        &untrusted_key,
        &laptop.build_record_json(&untrusted_key, "handover", &[], payload.clone()),
        &[],
    );
    let sensitive_record =
        laptop.forge_record(&key, &laptop.build_record_json(&key, "handover", &[&parent], payload), &[&parent]);
    laptop.push_record("continuity", &sensitive_record).assert_exit_code(0);
    let retract_report = laptop.run_json(&format!("continuity retract {} --yes --sync", sensitive_record.id), 0);
    assert_eq!(
        test_env.get_server().list_handover_refs(),
        sort_ids([&parent.id, &expect_string(&retract_report["retraction"])])
    );
}
