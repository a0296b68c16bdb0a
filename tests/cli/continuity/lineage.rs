//! Tests that divergence depends only on parent links.

use serde_json::json;

use super::{expect_string, get_ids, sort_ids};
use crate::support::{Machine, TestEnvironment, get_codes};

/// Publishes a child of the first handover on each of two machines, concurrently and with clocks that differ by years.
fn create_diverged_lineage(test_env: &TestEnvironment) -> ([Machine; 2], [String; 3]) {
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let first_id = laptop.publish_handover("First", "--sync");
    desktop.run_cli("continuity resume --sync").assert_exit_code(0);
    let past_id = desktop.with_time("2001-01-01T00:00:00Z").publish_handover("Past", "--sync");
    let future_id = laptop.with_time("2090-01-01T00:00:00Z").publish_handover("Future", "--sync");
    desktop.sync_handovers();
    ([laptop, desktop], [first_id, past_id, future_id])
}

#[test]
fn join_resolves_divergence() {
    let test_env = TestEnvironment::new();
    let ([laptop, desktop], [first_id, past_id, future_id]) = create_diverged_lineage(&test_env);
    assert_eq!(desktop.get_status()["lines"][0]["state"], "diverged");
    let plan = desktop.run_json("continuity plan", 10);
    assert_eq!((&plan["status"], get_codes(&plan["blockers"])), (&json!("conflict"), vec!["line_diverged"]));
    assert_eq!(get_ids(&plan["candidates"]), [future_id.clone(), past_id.clone()]);

    desktop.run_shell("git switch -qc elsewhere");
    let combined_plan = desktop.run_json("continuity plan", 10);
    assert_eq!(
        (&combined_plan["status"], get_codes(&combined_plan["blockers"])),
        (&json!("conflict"), vec!["line_diverged", "branch_differs"])
    );
    desktop.run_shell("git switch -q main");

    desktop.run_cli("continuity resume --accept line_diverged").assert_exit_code(0);
    let join_id = desktop
        .with_time("2000-01-01T00:00:00Z")
        .publish_handover("Both", &format!("--join {} --join {first_id} --sync", &future_id[..8]));
    let resume_report = laptop.run_json("continuity resume --sync", 0);
    assert_eq!(resume_report["plan"]["record"]["parents"], json!([past_id, future_id]));
    assert_eq!(laptop.get_status()["lines"][0]["heads"], json!([join_id]));
    assert_eq!(get_ids(&laptop.run_json("continuity log", 0)["records"]), [join_id, future_id, past_id, first_id]);
    let graph_rows = laptop
        .run_cli("continuity log")
        .stdout
        .lines()
        .map(|row| row.chars().take(3).collect::<String>())
        .collect::<Vec<_>>();
    assert_eq!(graph_rows[..], ["●─╮", "│ ●", "● │", "●─╯"]);
}

#[test]
fn closing_other_head_resolves_divergence() {
    let test_env = TestEnvironment::new();
    let ([_, desktop], [_, desktop_id, _]) = create_diverged_lineage(&test_env);
    desktop.run_blocker_commands(&desktop.run_json("continuity plan", 10));
    desktop.run_cli("continuity sync").assert_exit_code(0).assert_output_contains(&format!("now at {desktop_id:.12}"));
    assert_eq!(desktop.run_json("continuity plan", 0)["record"]["id"], desktop_id);
    assert_eq!(desktop.get_status()["lines"][0]["state"], "linear");
}

#[test]
fn plan_for_non_head_reports_would_diverge() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let first_id = laptop.publish_handover("First", "");
    let second_id = laptop.with_time("1999-01-01T00:00:00Z").publish_handover("Second", "");
    let plan = laptop.run_json(&format!("continuity plan {first_id}"), 10);
    assert_eq!((&plan["status"], get_codes(&plan["blockers"])), (&json!("conflict"), vec!["would_diverge"]));
    laptop.run_blocker_commands(&plan);
    assert_eq!(laptop.get_status()["position"]["id"], second_id);
    laptop.run_cli(&format!("continuity close {first_id}")).assert_exit_code(10).assert_output_contains("not_a_head");
}

#[test]
fn separate_lineages_on_same_branch_do_not_conflict() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    laptop.run_shell("git switch -qc feature");
    desktop.run_shell("git switch -qc feature");
    let older_id = laptop.publish_handover("Mine", "--sync");
    let newer_id = desktop.publish_handover("Theirs", "--sync");
    let plan = laptop.run_json("continuity plan --sync", 0);
    assert_eq!((&plan["record"]["id"], get_codes(&plan["warnings"])), (&json!(older_id), vec!["other_head_on_branch"]));
    assert_eq!(desktop.run_json("continuity plan", 0)["status"], "ready");
    let lineages = laptop.get_status()["lines"].clone();
    assert_eq!(
        (get_ids(&lineages), &lineages[0]["state"], &lineages[1]["state"]),
        (vec![newer_id.clone(), older_id], &json!("linear"), &json!("linear"))
    );
    laptop
        .run_cli(&format!("continuity publish -m Both --join {newer_id}"))
        .assert_exit_code(10)
        .assert_output_contains("another line");
}

#[test]
fn publish_after_close_reports_position_ended() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let first_id = laptop.publish_handover("First", "");
    let closure = laptop.run_json("continuity close --reason Done", 0)["record"].clone();
    assert_eq!((&closure["parents"], &closure["reason"]), (&json!([first_id]), &json!("Done")));
    assert_eq!(laptop.run_json(&format!("continuity close {first_id}"), 0)["record"]["id"], closure["id"]);

    let publish_report = laptop.run_json("continuity publish -m '# Next Action\nAnew'", 0);
    assert_eq!(
        (&publish_report["record"]["parents"], get_codes(&publish_report["diagnostics"])),
        (&json!([]), vec!["position_ended"])
    );
    assert_eq!(
        laptop.list_handover_refs(),
        sort_ids([&expect_string(&closure["id"]), &expect_string(&publish_report["record"]["id"])])
    );
}

#[test]
fn close_older_than_closes_old_heads() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let old_id = laptop.with_time("2020-01-01T00:00:00Z").publish_handover("Old", "");
    let new_id = laptop.publish_handover("New", "--new-line");
    assert_eq!(laptop.run_json("continuity close --older-than 30d", 0)["records"][0]["parents"], json!([old_id]));
    assert_eq!(get_ids(&laptop.get_status()["resumable"]), [new_id]);
}
