//! Tests which heads `close --landed` and `close --older-than` select.

use serde_json::json;

use super::get_ids;
use crate::support::{Machine, TestEnvironment, get_codes};

/// Returns the source of three functions. Each `(index, statement)` adds a statement to the function with that index.
fn format_functions(statements: &[(usize, &str)]) -> String {
    (0..3).map(|index| format_function(statements, index)).collect()
}

fn format_function(statements: &[(usize, &str)], index: usize) -> String {
    let added_statements = statements.iter().filter(|(target, _)| *target == index);
    let added_statements: String = added_statements.map(|(_, statement)| format!("    {statement};\n")).collect();
    format!("fn f{index}() {{\n    start();\n{added_statements}    finish();\n}}\n\n")
}

/// Publishes a handover on `feature`, which adds `check()` to the first function and a new file, then checks out
/// `main`.
fn publish_feature(test_env: &TestEnvironment) -> Machine {
    let laptop = test_env.create_clone("laptop");
    laptop.commit_file("lib.rs", format_functions(&[]));
    laptop.run_shell("git push -q && git switch -qc feature");
    laptop.commit_file("lib.rs", format_functions(&[(0, "check()")]));
    laptop.commit_file("notes", "notes\n");
    laptop.publish_handover("Continue", "");
    laptop.run_shell("git switch -q main");
    laptop
}

fn is_landed(machine: &Machine) -> bool {
    machine.run_shell("git push -q origin main");
    machine.get_status()["resumable"][0]["landed"].as_bool().unwrap()
}

#[test]
fn same_line_in_another_function_has_not_landed() {
    let test_env = TestEnvironment::new();
    let laptop = publish_feature(&test_env);
    laptop.commit_file("notes", "notes\n");
    laptop.commit_file("lib.rs", format_functions(&[(1, "check()")]));
    assert!(!is_landed(&laptop));
    assert_eq!(laptop.run_json("continuity close --landed", 0)["records"], json!([]));
    let plan = laptop.run_json("continuity plan --accept branch_differs", 10);
    assert_eq!(get_codes(&plan["blockers"]), ["source_diverged"]);
}

#[test]
fn merged_rebased_and_squashed_work_stays_landed_after_later_edits() {
    let merge_commands = [
        "git merge -q --no-edit feature",
        "git cherry-pick main..feature",
        "git merge -q --squash feature && git commit -qm Squash",
    ];
    for merge_command in merge_commands {
        let test_env = TestEnvironment::new();
        let laptop = publish_feature(&test_env);
        laptop.commit_file("lib.rs", format_functions(&[(1, "check()")]));
        laptop.run_shell(merge_command);
        assert!(is_landed(&laptop), "{merge_command}");
        laptop.commit_file("lib.rs", format_functions(&[(0, "check_all()"), (2, "log()")]));
        laptop.run_shell("git rm -q notes && git commit -qm 'Remove the notes'");
        assert!(is_landed(&laptop), "{merge_command}, then edited");
    }
}

#[test]
fn reverted_squash_has_not_landed() {
    let test_env = TestEnvironment::new();
    let laptop = publish_feature(&test_env);
    laptop.commit_file("lib.rs", format_functions(&[(2, "log()")]));
    laptop.run_shell("git merge -q --squash feature && git commit -qm Squash && git revert --no-edit HEAD");
    assert!(!is_landed(&laptop));
}

#[test]
fn older_than_selects_this_device_unless_all_devices_is_given() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let desktop_id = desktop.with_time("2020-01-01T00:00:00Z").publish_handover("Theirs", "--sync");
    let laptop_id = laptop.with_time("2020-01-02T00:00:00Z").publish_handover("Own", "--sync");
    laptop.run_shell("git config majordomus.autoSync true");
    let ids_before = (laptop.list_handover_refs(), test_env.get_server().list_handover_refs());

    let dry_run_report = laptop.run_json("continuity close --older-than 30d --all-devices --dry-run", 0);
    assert_eq!((get_ids(&dry_run_report["heads"]).len(), &dry_run_report["written"]), (2, &json!(false)));
    assert_eq!((get_ids(&dry_run_report["records"]).len(), get_codes(&dry_run_report["diagnostics"])), (2, vec![]));
    let dry_run_report = laptop.run_json("continuity close --dry-run --reason Done", 0);
    assert_eq!(
        (&dry_run_report["record"]["reason"], get_codes(&dry_run_report["diagnostics"])),
        (&json!("Done"), vec![])
    );
    laptop
        .run_cli("continuity close --older-than 30d --dry-run")
        .assert_exit_code(0)
        .assert_output_contains("Would close")
        .assert_output_contains("Own")
        .assert_output_excludes("Theirs");
    assert_eq!((laptop.list_handover_refs(), test_env.get_server().list_handover_refs()), ids_before);

    let close_report = laptop.run_json("continuity close --older-than 30d", 0);
    assert_eq!(
        (get_ids(&close_report["heads"]), get_codes(&close_report["diagnostics"])),
        (vec![laptop_id], vec!["other_devices_skipped"])
    );
    assert_eq!(get_ids(&laptop.run_json("continuity close --older-than 30d --all-devices", 0)["heads"]), [desktop_id]);
    assert_eq!(laptop.get_status()["resumable"], json!([]));
}
