//! Tests the plan status for each checkout state, and that the suggested commands clear the blocker.

use crate::support::{Machine, TestEnvironment, get_codes};

/// Publishes a handover of two pushed commits on `feature` from the laptop. The desktop has the first commit checked
/// out.
fn create_feature_handover(test_env: &TestEnvironment) -> [Machine; 2] {
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    laptop.commit_file("list", (1..=30).map(|number| format!("{number}\n")).collect::<String>());
    laptop.run_shell(
        "git push -q && git switch -qc feature && sed -i.bak s/^2$/two/ list && rm list.bak && git commit -qam Two",
    );
    laptop.run_shell("git push -qu origin feature");
    desktop.run_shell("git pull -q && git switch -q feature");
    laptop.commit_file("new", "new");
    laptop.run_shell("git push -q");
    laptop.publish_handover("Go on", "--sync");
    desktop.sync_handovers();
    [laptop, desktop]
}

#[track_caller]
fn assert_blocked_until_commands_run(
    machine: &Machine,
    expected_status: &str,
    expected_blockers: &[&str],
    expected_warnings: &[&str],
) {
    let plan = machine.run_json("continuity plan", 10);
    assert_eq!(
        (plan["status"].as_str().unwrap(), get_codes(&plan["blockers"]).as_slice()),
        (expected_status, expected_blockers)
    );
    assert_eq!(machine.run_json("continuity resume", 10)["resumed"], false);
    assert!(machine.get_status()["position"].is_null());
    machine.run_blocker_commands(&plan);
    assert_plan_warnings(machine, expected_warnings);
}

#[track_caller]
fn assert_plan_warnings(machine: &Machine, expected_warnings: &[&str]) {
    let plan = machine.run_json("continuity plan", 0);
    assert_eq!(get_codes(&plan["warnings"]), expected_warnings);
    assert_eq!(plan["status"], if expected_warnings.is_empty() { "ready" } else { "ready_with_warnings" });
}

/// Pushes a trunk commit that edits the same file as `feature`.
fn advance_trunk(machine: &Machine) {
    machine.run_shell(
        "git pull -q && git switch -q main && sed -i.bak s/^29$/end/ list && rm list.bak && git commit -qam End",
    );
    machine.run_shell("git push -q && git switch -q feature");
}

#[test]
fn dirty_source_gives_warning_and_its_content_is_not_pushed() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    laptop.run_shell(
        "echo unfinished-a >>README.md; echo unfinished-b >staged; git add staged; echo unfinished-c >untracked",
    );
    laptop.publish_handover("Finish", "--sync");
    let plan = &desktop.run_json("continuity resume --sync", 0)["plan"];
    assert_eq!(
        (plan["status"].as_str(), get_codes(&plan["warnings"])),
        (Some("ready_with_warnings"), vec!["source_incomplete"])
    );
    assert!(plan["warnings"][0]["message"].as_str().unwrap().ends_with("README.md, staged, untracked"));
    test_env
        .get_server()
        .try_run_shell("git cat-file --batch-all-objects --batch")
        .assert_output_contains("Finish")
        .assert_output_excludes("unfinished");
}

#[test]
fn reports_missing_commit_then_ahead_and_dirty_checkout() {
    let test_env = TestEnvironment::new();
    let [_, desktop] = create_feature_handover(&test_env);
    assert_blocked_until_commands_run(&desktop, "requires_source_update", &["head_missing"], &[]);
    desktop.commit_file("more", "more");
    desktop.write_file("scratch", "");
    assert_plan_warnings(&desktop, &["local_ahead", "local_dirty"]);
}

#[test]
fn reports_local_behind_after_branch_is_fetched() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = create_feature_handover(&test_env);
    desktop.run_cli("continuity plan --sync").assert_exit_code(10);
    assert_eq!(desktop.run_shell("git rev-parse origin/feature"), laptop.run_shell("git rev-parse HEAD"));
    assert_eq!(get_codes(&desktop.run_json("continuity plan --accept local_behind", 0)["warnings"]), ["local_behind"]);
    assert_blocked_until_commands_run(&desktop, "requires_source_update", &["local_behind"], &[]);
}

#[test]
fn reports_branch_differs_with_or_without_local_branch() {
    let test_env = TestEnvironment::new();
    let [_, desktop] = create_feature_handover(&test_env);
    let [new_clone, single_branch_clone] =
        ["", "--single-branch"].map(|options| test_env.create_clone_with_options(&format!("clone{options}"), options));
    desktop.run_shell("git switch -q main");
    desktop.commit_file("unrelated", "");
    assert_blocked_until_commands_run(&desktop, "requires_source_update", &["head_missing", "branch_differs"], &[]);
    new_clone.sync_handovers();
    assert_blocked_until_commands_run(&new_clone, "requires_source_update", &["branch_differs"], &[]);
    assert_eq!(new_clone.run_shell("git rev-parse --abbrev-ref @{u}"), "origin/feature");
    single_branch_clone.sync_handovers();
    assert_blocked_until_commands_run(
        &single_branch_clone,
        "requires_source_update",
        &["head_missing", "branch_differs"],
        &[],
    );
}

#[test]
fn reports_source_diverged() {
    let test_env = TestEnvironment::new();
    let [_, desktop] = create_feature_handover(&test_env);
    desktop.commit_file("new-here", "other");
    desktop.run_shell("git fetch -q");
    assert_blocked_until_commands_run(&desktop, "conflict", &["source_diverged"], &["local_ahead"]);
}

#[test]
fn distinguishes_rebase_and_squash_from_changed_content() {
    let test_env = TestEnvironment::new();
    let [_, desktop] = create_feature_handover(&test_env);
    advance_trunk(&desktop);
    desktop.run_shell("git rebase -q main");
    assert_plan_warnings(&desktop, &["source_rewritten"]);
    desktop
        .run_shell("git reset -q --soft main && git commit -qm Squashed && echo edited >>new && git commit -qam Later");
    assert_plan_warnings(&desktop, &["source_rewritten"]);
    desktop.run_shell("git reset -q --soft main && git commit -qm Different");
    assert_eq!(get_codes(&desktop.run_json("continuity plan", 10)["blockers"]), ["source_diverged"]);
}

#[test]
fn reports_history_incomplete_in_shallow_clone() {
    let test_env = TestEnvironment::new();
    let [laptop, _] = create_feature_handover(&test_env);
    let identity = laptop.run_shell("git rev-list --max-parents=0 HEAD");
    laptop.commit_file("later", "");
    laptop.run_shell("git push -q && git switch -q main");
    laptop.commit_file(".majordomus/config.toml", format!("repository = \"{identity}\"\n"));
    laptop.run_shell("git push -q");

    let [clone_without_commit, truncated_clone] = ["blind", "cut"]
        .map(|name| test_env.create_clone_with_options(name, "--depth 1 --no-single-branch -b feature"));
    clone_without_commit.sync_handovers();
    assert_blocked_until_commands_run(
        &clone_without_commit,
        "requires_source_update",
        &["head_missing", "history_incomplete"],
        &["local_ahead"],
    );
    laptop.run_shell("git switch -q feature");
    laptop.commit_file("latest", "");
    laptop.run_shell("git push -q");
    laptop.publish_handover("Later", "--sync");
    laptop.commit_file("between", "");
    laptop.commit_file("tip", "");
    laptop.run_shell("git push -q");
    truncated_clone.run_shell(&format!(
        "git fetch -q --depth 1 origin {} feature && git reset -q --hard origin/feature",
        laptop.run_shell("git rev-parse HEAD~2")
    ));
    truncated_clone.sync_handovers();
    assert_blocked_until_commands_run(
        &truncated_clone,
        "requires_source_update",
        &["history_incomplete"],
        &["local_ahead"],
    );
}

#[test]
fn landed_handover_is_not_selected_and_can_be_closed() {
    for merge_command in ["git merge -q --no-edit feature", "git merge -q --squash feature && git commit -qm Squash"] {
        let test_env = TestEnvironment::new();
        let [_, desktop] = create_feature_handover(&test_env);
        advance_trunk(&desktop);
        desktop.run_shell("git switch -q main");
        assert_eq!(desktop.run_json("continuity close --landed", 0)["records"], serde_json::json!([]));
        desktop.run_shell(&format!("{merge_command} && git push -q"));
        assert_eq!(desktop.run_json("continuity plan", 0)["status"], "nothing_to_resume", "{merge_command}");
        assert_eq!(desktop.run_json("continuity close --landed", 0)["records"][0]["kind"], "closure");
        assert_eq!(desktop.get_status()["lines"][0]["state"], "closed");
    }
}

#[test]
fn a_missing_commit_is_fetched_though_its_branch_was_rewritten_or_deleted() {
    for (change, expected_warnings) in [
        ("git commit -q --amend -m Reworded && git push -qf", &["source_rewritten"][..]),
        ("git push -q origin :feature", &[]),
    ] {
        let test_env = TestEnvironment::new();
        let [laptop, _] = create_feature_handover(&test_env);
        laptop.run_shell(change);
        let new_clone = test_env.create_clone("fresh");
        new_clone.sync_handovers();
        assert_blocked_until_commands_run(
            &new_clone,
            "requires_source_update",
            &["head_missing", "branch_differs"],
            expected_warnings,
        );
    }
}

#[test]
fn no_fast_forward_is_suggested_past_unpushed_commits() {
    let test_env = TestEnvironment::new();
    let [_, desktop] = create_feature_handover(&test_env);
    desktop.commit_file("new-here", "other");
    desktop.run_blocker_commands(&desktop.run_json("continuity plan", 10));
    assert_blocked_until_commands_run(&desktop, "conflict", &["source_diverged"], &["local_ahead"]);
}
