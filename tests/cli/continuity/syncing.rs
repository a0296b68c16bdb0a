//! Tests what `sync` transfers, what it preserves, and how it fails.

use serde_json::json;

use super::{expect_string, get_ids, sort_ids};
use crate::support::{ForgedRecord, TestEnvironment, get_codes};

fn get_sync_counts(report: serde_json::Value) -> [u64; 3] {
    ["fetched", "published", "pending"].map(|key| report[key].as_u64().unwrap())
}

#[test]
fn offline_handover_stays_pending_until_synced() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    laptop.run_shell(&format!("mv '{}' ../away", test_env.get_remote_path().display()));
    let publish_report = laptop.run_json("continuity publish -m '# Next Action\nOne' --sync", 10);
    assert_eq!(
        (&publish_report["written"], get_codes(&publish_report["diagnostics"])),
        (&json!(true), vec!["remote_unreachable"])
    );
    let second_id = laptop.publish_handover("Two", "");
    assert_eq!(laptop.run_json("continuity sync", 10)["pending"], 2);
    assert_eq!(laptop.run_json("continuity resume --sync", 10)["resumed"], false);

    laptop.run_shell(&format!("mv ../away '{}'", test_env.get_remote_path().display()));
    assert_eq!(get_sync_counts(laptop.sync_handovers()), [0, 2, 0]);
    assert_eq!(get_sync_counts(laptop.sync_handovers()), [0, 0, 0]);
    assert_eq!(get_sync_counts(desktop.sync_handovers()), [2, 0, 0]);
    assert_eq!(get_ids(&desktop.get_status()["resumable"]), [second_id]);
}

#[test]
fn unresponsive_remote_times_out_and_leaves_no_process() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.publish_handover("One", "");
    for program in ["uploadpack", "receivepack"] {
        laptop.run_shell(&format!("git config remote.origin.{program} 'echo $$ >../pid; exec sleep 1000 #'"));
        let report = laptop.run_json("continuity sync --timeout 3s", 10);
        assert_eq!((get_codes(&report["diagnostics"]), &report["pending"]), (vec!["remote_unreachable"], &json!(1)));
        assert!(expect_string(&report["diagnostics"][0]["message"]).contains("timed out"));
        assert!(expect_string(&report["diagnostics"][0]["hint"]).contains("--timeout"));
        laptop.run_shell(&format!(
            "! ps -o stat= -p $(cat ../pid) | grep -qv Z && git config --unset remote.origin.{program}"
        ));
    }
    // A slow remote that would eventually respond also times out.
    laptop.run_shell("git config remote.origin.receivepack 'sleep 4; git receive-pack'");
    laptop.run_cli("continuity sync --timeout 1s").assert_exit_code(10).assert_output_contains("timed out");
}

#[test]
fn both_syncs_of_retraction_share_one_timeout() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let id = laptop.publish_handover("One", "--sync");
    laptop.run_shell("git config remote.origin.uploadpack 'sleep 2; git upload-pack'");
    laptop
        .run_cli(&format!("continuity retract {id} --yes --sync --timeout 3500ms"))
        .assert_exit_code(10)
        .assert_output_contains("timed out");
    laptop.run_shell("git config --unset remote.origin.uploadpack");
    laptop.run_cli(&format!("continuity retract {id} --yes --sync")).assert_exit_code(0);
    assert!(!test_env.get_server().list_handover_refs().contains(&id));
}

#[test]
fn a_mirrored_ref_that_a_crash_left_empty_is_fetched_again() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    laptop.publish_handover("One", "--sync");
    desktop.sync_handovers();
    desktop.run_shell("grep -q majordomus-remotes .git/packed-refs");
    for content in ["", "\0\0\0\0"] {
        let id = laptop.publish_handover(&format!("{} bytes", content.len()), "--sync");
        desktop.write_file(&format!(".git/refs/majordomus-remotes/origin/continuity/{id}"), content);
        assert_eq!(desktop.sync_handovers()["fetched"], json!(1));
        desktop.run_shell("git fetch -q && git fsck --no-dangling");
    }
}

#[test]
fn sync_preserves_user_refs_config_and_fetch_head() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    laptop.commit_file("a", "a");
    laptop.run_shell("git tag theirs && git push -q origin main theirs main:other");
    laptop.publish_handover("One", "--sync");
    desktop.run_shell(
        "git tag -am mine mine; echo before >.git/FETCH_HEAD; mkdir .git/hooks; printf '#!/bin/sh\\nexit 1' >.git/hooks/pre-push
         chmod +x .git/hooks/pre-push
         for key in fetch.prune fetch.pruneTags push.followTags remote.origin.mirror; do git config $key true; done",
    );
    let state_script =
        "git for-each-ref refs/heads refs/tags refs/remotes/origin/other; cat .git/FETCH_HEAD .git/config";
    let state_before = desktop.run_shell(state_script);
    desktop.publish_handover("Two", "--sync");
    assert_eq!(desktop.run_shell(state_script), state_before);
    assert_eq!(desktop.run_shell("git rev-parse origin/main"), laptop.run_shell("git rev-parse HEAD"));
    assert_eq!(test_env.get_server().run_shell("git tag"), "theirs");
}

#[test]
fn sync_restores_missing_ref_and_replaces_forgery_only_with_repair() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let (deleted_id, forged_id) =
        (laptop.publish_handover("One", ""), laptop.publish_handover("Two", "--new-line --sync"));
    desktop.run_shell("git fetch -q origin 'refs/majordomus/*:refs/majordomus-remotes/origin/*'");
    test_env.get_server().run_shell(&format!("git update-ref -d refs/majordomus/continuity/{deleted_id}"));
    laptop
        .push_record("continuity", &ForgedRecord { id: forged_id.clone(), commit: "HEAD".into() })
        .assert_exit_code(0);

    let report = desktop.run_json("continuity sync", 10);
    assert_eq!(report["published"], 1);
    assert_eq!(get_codes(&report["diagnostics"]), ["record_mismatch", "record_malformed"]);
    assert_eq!(desktop.run_json("continuity sync --repair", 0)["published"], 1);
    assert_eq!(desktop.sync_handovers()["diagnostics"], json!([]));
    let list_refs_command = "git for-each-ref refs/majordomus";
    assert_eq!(test_env.get_server().run_shell(list_refs_command), laptop.run_shell(list_refs_command));
}

#[test]
fn repair_replaces_forgery_of_non_head_record() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let parent = laptop.publish_handover("One", "");
    laptop.publish_handover("Two", "--sync");
    laptop.push_record("continuity", &ForgedRecord { id: parent.clone(), commit: "HEAD".into() }).assert_exit_code(0);
    assert!(get_codes(&laptop.sync_handovers()["diagnostics"]).contains(&"record_mismatch"));
    laptop.run_json("continuity sync --repair", 0);
    assert_eq!(test_env.get_server().find_local_record(&parent).commit, laptop.find_local_record(&parent).commit);
}

#[test]
fn untrusted_and_invalid_records_are_not_pushed() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let valid_id = laptop.publish_handover("One", "");
    for (key, body) in
        [(laptop.generate_key("stranger"), "Untrusted"), (laptop.get_device_key(), "/home/zygmunt/notes")]
    {
        let record_json = laptop.build_record_json(&key, "handover", &[], laptop.build_handover_payload(body));
        laptop.create_record_ref("continuity", &laptop.forge_record(&key, &record_json, &[]));
    }
    assert_eq!(get_codes(&laptop.sync_handovers()["diagnostics"]), ["nonportable_field", "origin_untrusted"]);
    assert_eq!(test_env.get_server().list_handover_refs(), [valid_id]);
}

#[test]
fn rejected_ref_does_not_block_other_refs() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let [first_id, rejected_id, third_id] =
        ["One", "Two", "Three"].map(|next_action| laptop.publish_handover(next_action, "--new-line"));
    test_env.get_server().write_file(
        "hooks/pre-receive",
        format!("#!/bin/sh\nif grep -q {rejected_id}; then echo not that one; exit 1; fi"),
    );
    test_env.get_server().run_shell("chmod +x hooks/pre-receive");
    let report = laptop.run_json("continuity sync", 10);
    assert_eq!(
        (get_codes(&report["diagnostics"]), &report["published"], &report["pending"]),
        (vec!["push_refused"], &json!(2), &json!(1))
    );
    assert!(expect_string(&report["diagnostics"][0]["message"]).contains("not that one"));
    assert_eq!(test_env.get_server().list_handover_refs(), sort_ids([&first_id, &third_id]));
}

#[test]
fn lineage_keeps_at_most_sixteen_refs_and_one_after_close() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let mut previous_id = laptop.publish_handover("Step 0", "--sync");
    desktop.sync_handovers();
    for step in 1..20 {
        let id = laptop.publish_handover(&format!("Step {step}"), "--sync");
        for ref_ids in [laptop.list_handover_refs(), test_env.get_server().list_handover_refs()] {
            assert!(
                ref_ids.len() <= 16 && ref_ids.contains(&id) && ref_ids.contains(&previous_id),
                "step {step}: {}",
                ref_ids.len()
            );
        }
        previous_id = id;
    }
    let closure = expect_string(&laptop.run_json("continuity close --sync", 0)["record"]["id"]);
    assert!(test_env.get_server().list_handover_refs().contains(&previous_id));
    for machine in [&laptop, &desktop, &desktop, &laptop] {
        assert_eq!(machine.sync_handovers()["published"], 0);
    }
    for machine in [&laptop, &desktop, &test_env.get_server()] {
        assert_eq!(machine.list_handover_refs(), [closure.as_str()]);
    }
    assert_eq!(desktop.run_json("continuity verify", 0)["admitted"], 21);
}

#[test]
fn records_use_configured_remote_and_trust_uses_trunk_remote() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = ["laptop", "desktop"].map(|name| test_env.create_clone(name));
    let private_remote = test_env.root().join("private.git");
    for machine in [&laptop, &desktop] {
        machine.run_shell(&format!(
            "git init -q --bare '{0}'; git remote add private '{0}'; git config majordomus.remote private",
            private_remote.display()
        ));
    }
    laptop.run_cli(&format!("trust add laptop '{}'", laptop.get_device_key().public_key)).assert_exit_code(0);
    laptop.run_shell("git add . && git commit -qm Trust && git push -q");
    let id = laptop.publish_handover("One", "--sync");
    assert_eq!(desktop.run_json("continuity plan --sync", 10)["record"]["trust"], "trusted");
    assert_eq!(
        (test_env.get_server().list_handover_refs(), laptop.with_directory(&private_remote).list_handover_refs()),
        (vec![], vec![id])
    );
    laptop.run_shell(&format!("git config majordomus.remote '{}'", private_remote.display()));
    laptop.run_cli("continuity sync").assert_exit_code(10).assert_output_contains("git remote add");
    desktop.run_shell("git remote set-url private ../gone.git");
    desktop.run_cli("continuity sync").assert_exit_code(10).assert_output_contains("Nothing was exchanged.");
}

#[test]
fn auto_sync_pushes_without_sync_option() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.run_shell("git config majordomus.autoSync true");
    let id = laptop.publish_handover("One", "");
    assert_eq!(test_env.get_server().list_handover_refs(), [id.as_str()]);
    let retraction = expect_string(&laptop.run_json(&format!("continuity retract {id} --yes"), 0)["retraction"]);
    assert_eq!(test_env.get_server().list_handover_refs(), [retraction]);
}

#[test]
fn honors_config_from_git_command_line() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.run_shell("git init -q --bare ../private.git && git remote add \"ada's\" ../private.git");
    laptop.run_shell("git -c majordomus.autoSync -c user.name='A = B' -c \"Majordomus.Remote=ada's\" majordomus continuity publish -m One");
    assert_eq!(
        (
            test_env.get_server().list_handover_refs(),
            laptop.with_directory("../private.git").list_handover_refs().len()
        ),
        (vec![], 1)
    );
    laptop.run_shell(
        "git config majordomus.autoSync true; git -c majordomus.autoSync= majordomus continuity publish -m Two",
    );
    assert!(test_env.get_server().list_handover_refs().is_empty());
}

fn count_remote_refs(test_env: &TestEnvironment) -> String {
    test_env.get_server().run_shell("git for-each-ref refs/majordomus | wc -l")
}

#[test]
fn sync_succeeds_if_remote_rejects_pruning() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    test_env.get_server().write_file("hooks/update", "#!/bin/sh\ncase $3 in *[!0]*) exit 0; esac; exit 1");
    test_env.get_server().run_shell("chmod +x hooks/update");
    laptop.publish_handover("First", "--sync");
    laptop.run_json("continuity close --sync", 0);
    for _ in 0..2 {
        let sync_report = laptop.sync_handovers();
        assert_eq!([&sync_report["fetched"], &sync_report["published"], &sync_report["pending"]], [0, 0, 0]);
    }
    assert_eq!(count_remote_refs(&test_env), "2");
    test_env.get_server().run_shell("rm hooks/update");
    laptop.sync_handovers();
    assert_eq!(count_remote_refs(&test_env), "1");
}
