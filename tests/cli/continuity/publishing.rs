//! Tests the input, stored record and report of `publish`.

use std::thread;

use serde_json::json;

use super::expect_string;
use crate::support::{TestEnvironment, create_fake_token, get_codes};

fn encode_utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

#[test]
fn normalizes_bom_crlf_and_utf16_input() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let (normalized_body, windows_body) =
        ("# Next Action\nWrite the café\n", "\u{feff}# Next Action\r\nWrite the café\r\n");
    laptop.run_with_stdin("continuity publish -", normalized_body).assert_exit_code(0);
    for encoded_body in [
        windows_body.into(),
        encode_utf16(windows_body, u16::to_le_bytes),
        encode_utf16(windows_body, u16::to_be_bytes),
    ] {
        assert_eq!(
            laptop.run_with_stdin("continuity publish - --format json", encoded_body).assert_exit_code(0).parse_json()
                ["written"],
            false
        );
    }
    laptop
        .run_with_stdin("continuity publish -", b"# Next Action\ncaf\xe9".to_vec())
        .assert_exit_code(10)
        .assert_output_contains("line 2 is not UTF-8");
    laptop.run_with_stdin("continuity publish -", " \r\n\n").assert_exit_code(10).assert_output_contains("blank");
    laptop
        .run_with_stdin("continuity publish -", "x".repeat((64 << 10) + 1))
        .assert_exit_code(10)
        .assert_output_contains("64 KiB");
    laptop
        .try_run_shell("yes | git majordomus continuity publish -")
        .assert_exit_code(10)
        .assert_output_contains("record_too_large");
    laptop.run_cli("continuity publish missing.md").assert_exit_code(1).assert_output_contains("missing.md");
    assert_eq!(laptop.list_handover_refs().len(), 1);
}

#[test]
fn dry_run_and_rejected_publish_write_nothing() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let object_counts = laptop.run_shell("git count-objects -v");
    let dry_run_report = laptop.run_json("continuity publish -m notes --dry-run --sync", 0);
    assert_eq!(
        (&dry_run_report["written"], get_codes(&dry_run_report["diagnostics"])),
        (&json!(false), vec!["next_action_missing"])
    );
    let leaking_arguments = format!("continuity publish -m '{}' --path ../up --dry-run", create_fake_token());
    assert_eq!(get_codes(&laptop.run_json(&leaking_arguments, 10)["diagnostics"]), ["secret", "nonportable_field"]);
    assert_eq!(laptop.run_shell("git count-objects -v"), object_counts);
    assert_eq!(laptop.get_status()["position"], json!(null));
}

#[test]
fn relative_paths_strips_worktree_root() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let worktree_root = laptop.working_directory.display();
    let publish_arguments =
        format!("continuity publish -m 'See {worktree_root}/src/a.rs in {worktree_root}.' --path {worktree_root}/src");
    laptop.run_cli(&publish_arguments).assert_exit_code(10).assert_output_contains("nonportable_field");
    assert_eq!(laptop.run_json(&format!("{publish_arguments} --relative-paths"), 0)["record"]["paths"], json!(["src"]));
    assert_eq!(laptop.run_json("continuity show", 0)["body"], "See src/a.rs in ..");
    laptop
        .run_cli(&format!("continuity publish -m '[a](file://{worktree_root}/src/a.rs)' --relative-paths"))
        .assert_exit_code(0);
    assert_eq!(laptop.run_json("continuity show", 0)["body"], "[a](src/a.rs)");
    laptop.run_cli(&format!("continuity publish -m '{worktree_root}-other/a.rs' --relative-paths")).assert_exit_code(0);
    let directory_name = laptop.working_directory.file_name().unwrap().display();
    assert_eq!(laptop.run_json("continuity show", 0)["body"], format!("~/{directory_name}-other/a.rs"));
}

#[test]
fn reports_obstacles_to_resuming_elsewhere() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.commit_file("a", "a");
    laptop.write_file("b", "b");
    let report = laptop.run_json("continuity publish -m notes", 0);
    assert_eq!(report["resumable_elsewhere"], false);
    assert_eq!(
        get_codes(&report["obstacles"]),
        ["source_incomplete", "commits_not_pushed", "record_pending", "device_not_listed"]
    );

    for obstacle in report["obstacles"].as_array().unwrap().iter().rev() {
        laptop.run_shell(&expect_string(&obstacle["commands"][0]));
    }
    laptop.run_shell("git add b .majordomus && git commit -qm Finish && git push -q");
    assert_eq!(laptop.run_json("continuity publish -m notes --sync", 0)["resumable_elsewhere"], true);
}

#[test]
fn counts_nonportable_names_and_fails_if_git_status_fails() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.run_shell(&format!(
        "git config status.showUntrackedFiles no; mkdir d; touch \"$(printf 'a\\377')\" a-{} $(seq -f d/%03g 250)",
        create_fake_token()
    ));
    let source = &laptop.run_json("continuity publish -m notes", 0)["record"]["source"];
    assert_eq!(
        (&source["dirty"], &source["changed_total"], &source["changed"][0]),
        (&json!(true), &json!(252), &json!("d/001"))
    );
    assert_eq!(source["changed"].as_array().unwrap().len(), 200);

    laptop.write_file(".git/index", "damaged");
    laptop
        .run_cli("continuity publish -m again")
        .assert_exit_code(1)
        .assert_output_contains("cannot tell whether the working tree is clean");
    assert_eq!(laptop.list_handover_refs().len(), 1);
}

#[test]
fn concurrent_publishes_create_one_key_and_linear_history() {
    let test_env = TestEnvironment::new();
    let laptop = &test_env.create_clone("laptop");
    thread::scope(|scope| {
        (0..6).for_each(|number| _ = scope.spawn(move || laptop.publish_handover(&format!("Step {number}"), "")))
    });
    let log = laptop.run_json("continuity log --all", 0);
    let records = log["records"].as_array().unwrap();
    assert_eq!(records.len(), 6);
    assert!(records.windows(2).all(|pair| pair[0]["parents"] == json!([pair[1]["id"]])), "{log:#}");
    assert!(records.iter().all(|record| record["trust"] == "this_device"));
}
