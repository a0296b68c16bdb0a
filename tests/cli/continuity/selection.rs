//! Tests which handover a plan selects when no id is given.

use serde_json::json;

use super::get_ids;
use crate::support::{TestEnvironment, get_codes};

#[test]
fn selects_head_of_current_branch_or_reports_ambiguity() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let [first_id, second_id] = ["one", "two"].map(|branch| {
        laptop.run_shell(&format!("git switch -qc {branch}"));
        laptop.publish_handover(branch, "--sync")
    });
    let plan = desktop.run_json("continuity plan --sync --accept several_resumable", 10);
    assert_eq!((&plan["status"], get_codes(&plan["blockers"])), (&json!("choose_record"), vec!["several_resumable"]));
    assert_eq!(get_ids(&plan["candidates"]), [second_id, first_id.clone()]);
    desktop.run_shell("git switch -qc one");
    assert_eq!(desktop.run_json("continuity plan", 0)["record"]["id"], first_id);
}

#[test]
fn plan_on_trunk_lists_newer_heads_until_one_is_resumed() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let trunk_handover_id = desktop.publish_handover("Chores", "--sync");
    laptop.run_shell("git switch -qc feature");
    let feature_handover_id = laptop.publish_handover("Feature", "--sync");
    assert_eq!(
        get_ids(&desktop.run_json("continuity plan --sync", 10)["candidates"]),
        [feature_handover_id, trunk_handover_id.clone()]
    );
    desktop.run_cli(&format!("continuity resume {trunk_handover_id}")).assert_exit_code(0);
    assert_eq!(desktop.run_json("continuity plan", 0)["record"]["id"], trunk_handover_id);
}

#[test]
fn second_clone_on_same_device_resumes_without_signer_list() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.publish_handover("Go on", "--sync");
    laptop.run_shell(&format!("git clone -q '{}' ../again", test_env.get_remote_path().display()));
    assert_eq!(
        laptop.with_directory("../again").run_json("continuity resume --sync", 0)["plan"]["record"]["trust"],
        "this_device"
    );
}

#[test]
fn corrupt_position_file_is_reported_and_blocks_publish() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let first_id = laptop.publish_handover("First", "");
    for corruption_command in ["rm $f; mkdir $f", "rmdir $f; : >$f", "echo '{\"posi' >$f"] {
        laptop.run_shell(&format!("f=.git/majordomus/positions.json; {corruption_command}"));
        laptop
            .run_cli("continuity publish -m Second")
            .assert_exit_code(10)
            .assert_output_contains("position_unreadable")
            .assert_output_contains("resume");
        laptop
            .run_cli("continuity status")
            .assert_exit_code(0)
            .assert_output_contains("position_unreadable")
            .assert_output_contains("First");
    }
    laptop.run_cli("continuity resume").assert_exit_code(0);
    assert_eq!(laptop.run_json("continuity publish -m Second", 0)["record"]["parents"], json!([first_id]));
}

#[test]
fn handover_on_trunk_is_never_landed() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.commit_file("a", "a");
    laptop.publish_handover("Go on", "");
    laptop.run_shell("git push -q");
    assert_eq!(laptop.run_json("continuity close --landed", 0)["records"], json!([]));
}
