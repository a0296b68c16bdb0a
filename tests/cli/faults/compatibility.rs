//! Tests that data stored by a release is fully readable by every later release. `fixtures/store-1` is never
//! regenerated.

use serde_json::{Value, json};

use crate::support::{Machine, TestEnvironment};

const STORE_FIXTURE_PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/store-1");
const POST_RELEASE_TIME: &str = "2027-02-01T00:00:00Z";

/// Pushes the fixture store through the server's gate, and returns a clone that has pulled it.
fn clone_released_store(test_env: &TestEnvironment) -> Machine {
    let remote = test_env.get_remote_path().display().to_string();
    test_env.create_machine("archive").with_time(POST_RELEASE_TIME).run_shell(&format!(
        "git clone -q --mirror '{STORE_FIXTURE_PATH}/store.bundle' . && git init -q --bare '{remote}'
         (cd '{remote}' && git majordomus init --server) && git push -q '{remote}' 'refs/*:refs/*'"
    ));
    let reader = test_env.create_clone("reader").with_time(POST_RELEASE_TIME);
    reader.run_shell("git majordomus init --personal && git pull -q && git switch -q feature/lexer");
    reader
}

fn extract_column(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[test]
fn reads_released_handovers_and_position() {
    let test_env = TestEnvironment::new_empty();
    let reader = clone_released_store(&test_env);
    let verify_report = reader.run_json("continuity verify", 0);
    assert_eq!(verify_report, json!({"admitted": 7, "refused": 0, "untrusted": 0, "diagnostics": []}));
    let log = &reader.run_json("continuity log --all", 0)["records"];
    let kinds = ["closure", "handover", "retraction", "handover", "handover", "handover", "handover"];
    assert_eq!(extract_column(log, "/kind"), json!(kinds));
    assert_eq!(
        extract_column(log, "/signer"),
        json!(["desktop", "desktop", "laptop", "laptop", "laptop", "desktop", "laptop"])
    );

    let first_handover = reader.run_json("continuity show c7d1a91d7279", 0);
    assert_eq!(first_handover["record"]["objective"], "Parse nested comments: /* /* ü */ */.");
    assert_eq!(
        ["issue", "agent", "paths"].map(|key| &first_handover["record"][key]),
        [&json!("#1"), &json!("claude"), &json!(["lexer.rs"])]
    );
    assert_eq!(reader.run_json("continuity show 8fbc0cf8ed43", 0)["record"]["source"]["changed"], json!(["notes.txt"]));
    reader.run_cli("continuity show 1f010a672b19").assert_exit_code(10).assert_output_contains("record_retracted");
    assert_eq!(reader.run_json("continuity plan", 0)["status"], "ready");

    reader.run_shell(&format!("cp '{STORE_FIXTURE_PATH}/positions.json' .git/majordomus/"));
    assert_eq!(reader.run_json("continuity publish -m Next", 0)["record"]["parents"], json!([log[3]["id"]]));
}

#[test]
fn reads_released_decisions_and_settings() {
    let test_env = TestEnvironment::new_empty();
    let reader = clone_released_store(&test_env);
    let list = reader.run_json("decision list --all", 0);
    assert_eq!(list["diagnostics"], json!([]));
    let requests = &list["requests"];
    let expected_states =
        ["expired", "pending", "pending", "expired", "pending", "withdrawn", "refined", "chosen", "denied", "allowed"];
    assert_eq!(extract_column(requests, "/state"), json!(expected_states));
    assert_eq!(requests[0]["subject"]["command"]["text"], "terraform apply -auto-approve");
    assert!(requests[1]["subject"]["policy"]["after"].as_str().unwrap().starts_with("002e3c637d40"));
    assert_eq!(requests[2]["subject"]["ref"]["name"], "refs/heads/main");
    assert_eq!((&requests[6]["answer"]["text"], &requests[7]["answer"]["choice"]), (&json!("lexer"), &json!("sqlite")));
    reader.run_cli("decision show b848b46cc54c").assert_exit_code(10).assert_output_contains("record_retracted");

    reader.run_cli("scan").assert_exit_code(0).assert_output_contains("1 in the baseline");
    reader
        .try_run_shell("git push -q --no-verify -f origin HEAD~2:main")
        .assert_exit_code(1)
        .assert_output_contains("decision ask --push");
}
