//! Tests a history rewrite on the remote that purges text from records.

use serde_json::{Value, json};

use super::expect_string;
use crate::support::{Machine, TestEnvironment, get_codes};

const PURGED_TEXT: &str = "zebra-crossing";

/// Replaces [`PURGED_TEXT`] in every blob, as `git filter-repo --replace-text` does.
fn purge_remote(test_env: &TestEnvironment) {
    test_env.get_server().run_shell(&format!(
        "git fast-export --all | sed 's/{PURGED_TEXT}/{}/g' | git fast-import --quiet --force",
        "x".repeat(PURGED_TEXT.len())
    ));
    assert!(!has_purged_text(&test_env.get_server()));
}

fn has_purged_text(machine: &Machine) -> bool {
    machine.run_shell("git log --all -p").contains(PURGED_TEXT)
}

fn find_mismatches(report: &Value) -> Vec<&Value> {
    report["diagnostics"].as_array().unwrap().iter().filter(|item| item["code"] == "record_mismatch").collect()
}

/// Creates a lineage of three records on both machines, and rewrites the second record on the remote.
fn create_rewritten_lineage(test_env: &TestEnvironment) -> ([Machine; 2], [String; 3]) {
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let ids = ["One", PURGED_TEXT, "Three"].map(|next_action| laptop.publish_handover(next_action, ""));
    laptop.sync_handovers();
    desktop.run_cli("continuity resume --sync").assert_exit_code(0);
    purge_remote(test_env);
    ([laptop, desktop], ids)
}

#[test]
fn a_sync_reports_the_mismatch_and_uploads_nothing_that_was_purged() {
    let test_env = TestEnvironment::new();
    let ([_, desktop], [_, purged_id, _]) = create_rewritten_lineage(&test_env);
    // Pushing this successor would upload its ancestors.
    desktop.publish_handover("Four", "");
    let unrelated_id = desktop.publish_handover("Other work", "--new-line");
    for _ in 0..2 {
        let report = desktop.run_json("continuity sync", 10);
        let [mismatch] = find_mismatches(&report)[..] else { panic!("expected one mismatch in {report:#}") };
        let hint = expect_string(&mismatch["hint"]);
        assert!(hint.contains(&format!("retract {purged_id} --yes --sync")) && hint.contains("sync --repair"));
        assert!(!has_purged_text(&test_env.get_server()));
    }
    assert!(test_env.get_server().list_handover_refs().contains(&unrelated_id));
}

#[test]
fn retract_removes_the_original_and_the_altered_copy_everywhere() {
    let test_env = TestEnvironment::new();
    let ([laptop, desktop], [first_id, purged_id, _]) = create_rewritten_lineage(&test_env);
    laptop.run_json(&format!("continuity retract {purged_id} --yes --sync"), 0);
    for machine in [&desktop, &laptop, &test_env.create_clone("fresh")] {
        assert_eq!(machine.sync_handovers()["diagnostics"], json!([]));
        assert_eq!(super::get_ids(&machine.get_status()["resumable"]), [first_id.as_str()]);
        assert!(!has_purged_text(machine));
    }
    assert!(!has_purged_text(&test_env.get_server()));
}

#[test]
fn repair_restores_the_originals() {
    let test_env = TestEnvironment::new();
    let ([_, desktop], [_, _, head_id]) = create_rewritten_lineage(&test_env);
    let report = desktop.run_json("continuity sync --repair", 0);
    assert_eq!((&report["pending"], &report["diagnostics"]), (&json!(0), &json!([])));
    let new_clone = test_env.create_clone("fresh");
    assert_eq!(new_clone.sync_handovers()["diagnostics"], json!([]));
    assert_eq!(super::get_ids(&new_clone.get_status()["resumable"]), [head_id]);
}

fn list_remote_requests(test_env: &TestEnvironment) -> String {
    test_env.get_server().run_shell("git for-each-ref --format='%(refname:lstrip=3)' refs/majordomus/decisions")
}

#[test]
fn repair_pushes_rewritten_request_but_no_local_request() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.run_cli(&format!("decision ask '{PURGED_TEXT}?' --wait 0 --sync")).assert_exit_code(11);
    let id = list_remote_requests(&test_env);
    purge_remote(&test_env);
    let report = laptop.run_cli(&format!("--format json decision show {id} --sync")).parse_json();
    assert!(get_codes(&report["diagnostics"]).contains(&"record_mismatch"));
    assert!(!has_purged_text(&test_env.get_server()));

    laptop.run_cli("decision ask 'Local only?' --wait 0").assert_exit_code(11);
    laptop.run_json("continuity sync --repair", 0);
    assert!(has_purged_text(&test_env.get_server()));
    assert_eq!(list_remote_requests(&test_env), id);
}
