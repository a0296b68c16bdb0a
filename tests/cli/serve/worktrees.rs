//! Tests that the `cwd` argument accepts only directories of the server's repository.

use serde_json::json;

use super::client::McpTestClient;
use crate::support::{TestEnvironment, get_codes};

#[test]
fn a_call_from_a_worktree_records_its_branch() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let mut client = McpTestClient::connect_json_rpc(&laptop);
    laptop.run_shell("git worktree add -q ../side -b side && mkdir ../side/src");
    for cwd in [json!(laptop.home.join("side")), json!("../side/src")] {
        let publish_report = client.call_tool("continuity_publish", json!({"body": "# Next Action\nGo", "cwd": cwd}));
        assert_eq!(publish_report["branch"], "side");
        assert_eq!(
            laptop.with_directory("../side").run_json("continuity status", 0)["position"]["id"],
            publish_report["record"]["id"]
        );
    }
    assert_eq!(client.call_tool("continuity_status", json!({"cwd": null}))["position"], json!(null));
    laptop.run_shell("git switch -q --detach");
    assert_eq!(client.call_tool("decision_list", json!({}))["branch"], json!(null));
}

#[test]
fn keeps_serving_after_start_worktree_is_removed() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.run_shell("git worktree add -q ../side -b side");
    let mut client = McpTestClient::connect_json_rpc(&laptop.with_directory("../side"));
    laptop.run_shell("git worktree remove ../side");
    client.call_tool_expecting_error("continuity_status", json!({}));
    assert_eq!(
        client.call_tool("continuity_publish", json!({"body": "# Next Action\nGo", "cwd": laptop.working_directory}))["branch"],
        "main"
    );
}

#[test]
fn rejects_paths_outside_the_repository() {
    let test_env = TestEnvironment::new();
    let (laptop, other_clone) = (test_env.create_clone("laptop"), test_env.create_clone("other"));
    other_clone.commit_file("private.sh", "#!/bin/sh\ngit log\n");
    laptop.run_shell(&format!("ln -s '{}' link && git init -q nested", other_clone.working_directory.display()));
    let mut client = McpTestClient::connect_json_rpc(&laptop);
    for (arguments, code) in [
        (json!({"cwd": other_clone.working_directory}), "outside_repository"),
        (json!({"cwd": "link"}), "outside_repository"),
        (json!({"cwd": "nested"}), "outside_repository"),
        (json!({"cwd": ".."}), "outside_repository"),
        (json!({"cwd": "missing"}), "usage"),
        (json!({"cwd": "README.md"}), "usage"),
        (json!({"paths": [other_clone.working_directory.join("private.sh")]}), "outside_repository"),
        (json!({"paths": ["link/private.sh"]}), "outside_repository"),
    ] {
        assert_eq!(get_codes(&client.call_tool_expecting_error("scan", arguments)["diagnostics"]), [code]);
    }
}

#[test]
fn checks_commands_outside_a_repository() {
    let test_env = TestEnvironment::new_empty();
    let laptop = test_env.create_machine("laptop");
    let mut client = McpTestClient::connect_json_rpc(&laptop);
    assert_eq!(client.call_tool("check_command", json!({"command": "vim x"}))["findings"].as_array().unwrap().len(), 1);
    assert_eq!(
        get_codes(&client.call_tool_expecting_error("decision_list", json!({}))["diagnostics"]),
        ["not_a_repository"]
    );
    laptop.run_shell("git init -q && git commit -q --allow-empty -m Start && mkdir src");
    assert_eq!(client.call_tool("decision_list", json!({"cwd": "src"}))["branch"], "main");
}

#[test]
fn readers_fetch_under_auto_sync_and_close_has_a_dry_run() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    desktop.run_shell("git config majordomus.autoSync true");
    let mut client = McpTestClient::connect_json_rpc(&desktop);
    for (tool, pointer) in [
        ("continuity_status", "/resumable/0/id"),
        ("continuity_plan", "/record/id"),
        ("continuity_resume", "/plan/record/id"),
    ] {
        let id = laptop.publish_handover(tool, "--sync");
        assert_eq!(client.call_tool(tool, json!({})).pointer(pointer), Some(&json!(id)));
    }
    assert_eq!(client.call_tool("continuity_close", json!({"dry_run": true}))["written"], false);
    assert_eq!(desktop.get_status()["lines"][0]["state"], "linear");
}
