//! Tests SHA-256, reftable, shallow and partial clones, and linked worktrees.

use serde_json::json;

use crate::support::{Machine, TestEnvironment, get_codes};

#[track_caller]
fn assert_round_trip(laptop: &Machine, desktop: &Machine) {
    laptop.publish_handover("One", "");
    let first_id = laptop.publish_handover("Two", "--sync");
    assert_eq!(desktop.run_json("continuity resume --sync", 0)["plan"]["record"]["id"], first_id);
    desktop.publish_handover("Three", "--sync");
    assert_eq!(laptop.run_json("continuity resume --sync", 0)["plan"]["record"]["parents"], json!([first_id]));
    desktop.run_cli("continuity verify").assert_exit_code(0);
}

/// Returns a trusted clone whose trunk declares the repository identity, with a remote that serves partial clones.
fn create_clone_with_declared_identity(test_env: &TestEnvironment) -> Machine {
    let [laptop] = test_env.create_trusted_clones(["laptop"]);
    let identity = laptop.run_shell("git rev-list --max-parents=0 HEAD");
    laptop.commit_file(".majordomus/config.toml", format!("repository = \"{identity}\"\n"));
    laptop.run_shell("git push -q");
    test_env.get_server().run_shell("git config uploadpack.allowFilter true");
    laptop
}

fn add_personal_trust(machine: &Machine, peer: &Machine) {
    machine.run_cli(&format!("trust add other '{}' --personal", peer.get_device_key().public_key)).assert_exit_code(0);
}

#[test]
fn round_trip_works_with_sha256() {
    let test_env = TestEnvironment::with_init_options("--object-format=sha256");
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    assert_round_trip(&laptop, &desktop);
}

#[test]
#[ignore = "needs git 2.45 or newer, from .ci/peers"]
fn round_trip_works_with_reftable() {
    let test_env = TestEnvironment::new();
    let desktop = create_clone_with_declared_identity(&test_env);
    let laptop = test_env.create_machine("other").with_git(&crate::support::get_external_tool_path("conda/bin"));
    laptop.run_shell(&format!(
        "git clone -q --ref-format=reftable '{}' . && git remote set-head origin -d",
        test_env.get_remote_path().display()
    ));
    add_personal_trust(&desktop, &laptop);
    assert_round_trip(&laptop, &desktop);
    laptop.run_shell("git worktree add -q --detach ../linked");
    assert!(
        laptop.with_directory("../linked").run_json("continuity publish -m Detached", 0)["record"]["branch"].is_null()
    );
}

#[test]
fn each_branch_and_each_detached_worktree_has_its_own_position() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.run_shell("git worktree add -qb feature ../linked; git worktree add -q --detach ../one; git worktree add -q --detach ../two; mkdir ../linked/sub");
    let worktrees = [
        laptop.clone(),
        laptop.with_directory("../linked/sub"),
        laptop.with_directory("../one"),
        laptop.with_directory("../two"),
    ];
    let first_ids = worktrees.each_ref().map(|worktree| worktree.publish_handover("First", ""));
    assert_eq!(laptop.get_status()["lines"].as_array().unwrap().len(), worktrees.len());
    for ((worktree, first_id), branch) in
        worktrees.iter().zip(&first_ids).zip([json!("main"), json!("feature"), json!(null), json!(null)])
    {
        let record = &worktree.run_json("continuity publish -m Second", 0)["record"];
        assert_eq!((&record["parents"], &record["branch"]), (&json!([first_id]), &branch));
    }
    let id = super::expect_string(&worktrees[1].get_status()["position"]["id"]);
    laptop
        .run_cli(&format!("continuity plan {id}"))
        .assert_exit_code(10)
        .assert_output_contains("another worktree")
        .assert_output_contains("linked");
}

#[test]
fn shallow_and_partial_clones_work_without_fetching_more_history() {
    for options in ["--depth 1", "--filter=blob:none", "--filter=tree:0", "--depth 1 --filter=blob:none"] {
        let test_env = TestEnvironment::new();
        let laptop = create_clone_with_declared_identity(&test_env);
        let desktop = test_env.create_clone_with_options("desktop", options);
        let count_objects_script =
            "git rev-list --objects --missing=print HEAD | grep -c '^?' || true; git rev-list --count HEAD";
        let counts_before = desktop.run_shell(count_objects_script);
        add_personal_trust(&laptop, &desktop);
        assert_round_trip(&laptop, &desktop);
        assert_eq!(desktop.run_shell(count_objects_script), counts_before, "{options}");

        // A signer list that changes after cloning is in blobs that no checkout has fetched.
        laptop.run_cli("trust remove laptop").assert_exit_code(0);
        laptop.run_shell("git commit -qam 'Trust nobody' && git push -q");
        laptop.publish_handover("Four", "--sync");
        assert_eq!(get_codes(&desktop.sync_handovers()["diagnostics"]), ["origin_untrusted"], "{options}");
    }
}

#[test]
fn sync_repairs_mirror_after_shallow_or_filtered_fetch() {
    for options in ["--depth 1", "--filter=blob:none", "--depth 1 --filter=blob:none"] {
        let test_env = TestEnvironment::new();
        let laptop = create_clone_with_declared_identity(&test_env);
        let desktop = test_env.create_clone_with_options("desktop", options);
        laptop.publish_handover("One", "");
        let head = laptop.publish_handover("Two", "--sync");
        desktop
            .run_shell(&format!("git fetch -q {options} origin 'refs/majordomus/*:refs/majordomus-remotes/origin/*'"));
        assert!(get_codes(&desktop.get_status()["diagnostics"]).contains(&"object_missing"), "{options}");
        assert_eq!(desktop.run_json("continuity resume --sync", 0)["plan"]["record"]["id"], head, "{options}");
    }
}

#[test]
fn rejects_shallow_clone_without_declared_identity_with_hint() {
    let test_env = TestEnvironment::new();
    test_env.create_trusted_clones(["laptop"]);
    let shallow_clone = test_env.create_clone_with_options("shallow", "--depth 1");
    shallow_clone
        .run_cli("continuity publish -m One --sync")
        .assert_exit_code(10)
        .assert_output_contains("git fetch --unshallow");
    shallow_clone.run_shell("git fetch -q --unshallow");
    shallow_clone.publish_handover("One", "");
}

#[test]
fn queries_remote_for_trunk_if_origin_head_is_missing() {
    let test_env = TestEnvironment::new();
    let [laptop] = test_env.create_trusted_clones(["laptop"]);
    laptop.run_shell("git push -q origin main:feature main:develop && git switch -qc feature");
    test_env.get_server().run_shell("git symbolic-ref HEAD refs/heads/develop && git branch -D main");
    let desktop = test_env.create_clone_with_options("desktop", "--single-branch -b feature");
    desktop
        .run_cli("continuity status")
        .assert_exit_code(10)
        .assert_output_contains("trunk_unknown")
        .assert_output_contains("continuity sync");
    add_personal_trust(&laptop, &desktop);
    assert_round_trip(&laptop, &desktop);
    for machine in [laptop, desktop] {
        assert_eq!(machine.run_shell("git symbolic-ref refs/remotes/origin/HEAD"), "refs/remotes/origin/develop");
    }
}

#[test]
fn records_made_before_the_first_push_stay_valid() {
    let test_env = TestEnvironment::new_empty();
    let laptop = test_env.create_machine("laptop");
    laptop.run_shell("git init -q");
    laptop.run_cli("continuity publish -m One").assert_exit_code(10).assert_output_contains("first commit");
    laptop.commit_file("a", "a");
    let id = laptop.publish_handover("One", "");
    laptop.run_cli("continuity sync").assert_exit_code(10).assert_output_contains("no remote");
    laptop.run_shell("git init -q --bare ../remote.git && git remote add upstream ../remote.git");
    assert_eq!(laptop.sync_handovers()["published"], 1);
    laptop.run_shell("git push -q upstream main");
    assert_eq!(laptop.run_json("continuity resume --sync", 0)["plan"]["record"]["id"], id);
}
