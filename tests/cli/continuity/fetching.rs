//! Tests that `plan`, `resume` and `status` fetch, never push, and report an outdated handover.

use serde_json::json;

use super::{expect_string, get_ids};
use crate::support::{TestEnvironment, get_codes};

#[test]
fn sync_option_of_read_commands_pushes_nothing() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let shared_id = laptop.publish_handover("Shared", "--sync");
    desktop.run_shell("git switch -qc private");
    desktop.publish_handover("Private", "");
    desktop.run_shell("git switch -q main");
    for command in [format!("plan {shared_id}"), format!("resume {shared_id}"), "status".to_owned()] {
        desktop.run_cli(&format!("continuity {command} --sync")).assert_exit_code(0);
        assert_eq!(test_env.get_server().list_handover_refs(), std::slice::from_ref(&shared_id), "{command}");
    }
}

#[test]
fn auto_sync_fetches_before_read_commands_and_tolerates_unreachable_remote() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let first_id = laptop.publish_handover("First", "--sync");
    assert_eq!(desktop.get_status()["resumable"], json!([]));
    desktop.run_shell("git config majordomus.autoSync true");
    assert_eq!(get_ids(&desktop.get_status()["resumable"]), [first_id]);
    let second_id = laptop.publish_handover("Second", "--sync");
    assert_eq!(desktop.run_json("continuity plan", 0)["record"]["id"], second_id);
    let third_id = laptop.publish_handover("Third", "--sync");
    assert_eq!(desktop.run_json("continuity resume", 0)["plan"]["record"]["id"], third_id);

    desktop.run_shell("git remote set-url origin ../missing.git");
    for command in ["status", "plan", "resume"] {
        let diagnostic = &desktop.run_json(&format!("continuity {command}"), 0)["diagnostics"][0];
        assert_eq!((&diagnostic["code"], &diagnostic["severity"]), (&json!("remote_unreachable"), &json!("warning")));
        desktop
            .run_cli(&format!("continuity {command} --sync"))
            .assert_exit_code(10)
            .assert_output_contains("remote_unreachable");
    }
}

#[test]
fn last_fetched_counts_only_the_remote_for_records() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.sync_handovers();
    assert!(laptop.get_status()["last_fetched"].is_string());
    laptop.run_shell("git init -q --bare ../private.git && git remote add private ../private.git");
    laptop.run_cli("init --personal --remote private").assert_exit_code(0);
    laptop.run_shell("git fetch -q origin");
    assert_eq!(laptop.get_status()["last_fetched"], json!(null));
    laptop.sync_handovers();
    assert!(laptop.get_status()["last_fetched"].is_string());
}

#[test]
fn remote_ahead_is_reported_until_the_checkout_has_the_remote_commits() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    laptop.run_shell("git switch -qc feature");
    laptop.commit_file("first", "1");
    laptop.run_shell("git push -qu origin feature");
    laptop.publish_handover("Continue", "--sync");
    desktop.run_shell("git fetch -q && git switch -q feature");
    laptop.run_shell("git commit -q --amend -m Reworded && git push -qf");
    assert_eq!(desktop.run_json("continuity plan --sync", 0)["status"], "ready");
    laptop.commit_file("second", "2");
    laptop.run_shell("git push -q");
    assert_eq!(get_codes(&desktop.run_json("continuity plan --sync", 0)["warnings"]), ["remote_ahead"]);

    laptop.run_shell(&format!("git reset -q --hard {}", desktop.run_shell("git rev-parse HEAD")));
    laptop.commit_file("third", "3");
    laptop.run_shell("git push -qf");
    let plan = desktop.run_json("continuity plan --sync", 0);
    assert_eq!((&plan["status"], get_codes(&plan["warnings"])), (&json!("ready_with_warnings"), vec!["remote_ahead"]));
    for command in plan["warnings"][0]["commands"].as_array().unwrap() {
        desktop.run_shell(&expect_string(command));
    }
    assert_eq!(get_codes(&desktop.run_json("continuity plan", 0)["warnings"]), ["local_ahead"]);
}

fn find_command<'a>(manual: &'a str, prefix: &str) -> &'a str {
    manual.lines().find(|line| line.starts_with(prefix)).expect("a documented command")
}

#[test]
fn documented_plain_fetch_keeps_unpushed_records_under_fetch_prune() {
    let manual = include_str!("../../../docs/continuity.md");
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let unpushed_id = desktop.publish_handover("Unpushed", "");
    let pushed_id = laptop.publish_handover("Pushed", "");
    laptop.run_shell(find_command(manual, "git push origin"));
    desktop.run_shell(&format!("git config fetch.prune true\n{}", find_command(manual, "git fetch origin")));
    assert_eq!(get_ids(&desktop.get_status()["resumable"]), [pushed_id, unpushed_id]);
}

#[test]
fn usage_error_is_json_in_any_letter_case() {
    let test_env = TestEnvironment::new_empty();
    for option in ["--format JSON", "--format=Json", "--format json"] {
        let report = test_env
            .create_machine("laptop")
            .run_cli(&format!("continuity plan --unknown {option}"))
            .assert_exit_code(2)
            .parse_json();
        assert_eq!(get_codes(&report["diagnostics"]), ["usage"]);
    }
}
