//! Tests the round trip of a handover between two machines.

use serde_json::json;

use super::get_ids;
use crate::support::{TestEnvironment, get_codes};

#[test]
fn round_trip_stays_in_one_lineage() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    laptop.write_file(
        "handover.md",
        "# Objective\nFix the parser\n\n## next action\nWrite the lexer\n\n# Decisions\nNo regex\n",
    );
    let publish_result = laptop.run_json("continuity publish handover.md --issue '#184' --path src/parser --sync", 0);
    assert_eq!((&publish_result["written"], &publish_result["resumable_elsewhere"]), (&json!(true), &json!(true)));
    let first_id = &publish_result["record"]["id"];

    let resume_report = desktop.run_json("continuity resume --sync", 0);
    assert_eq!((&resume_report["resumed"], &resume_report["plan"]["status"]), (&json!(true), &json!("ready")));
    assert_eq!(resume_report["body"], laptop.read_file("handover.md"));
    let view = &resume_report["plan"]["record"];
    for (key, value) in
        [("trust", "trusted"), ("signer", "laptop"), ("branch", "main"), ("next_action", "Write the lexer")]
    {
        assert_eq!(view[key], value, "{key}");
    }
    assert_eq!(desktop.run_json("continuity resume", 0)["plan"]["record"]["id"], *first_id);

    desktop.commit_file("lexer.rs", "fn lex() {}");
    desktop.run_shell("git push -q");
    let second_id = desktop.publish_handover("Test the lexer", "--sync");

    laptop.run_shell("rm handover.md && git pull -q");
    laptop.commit_file("notes.md", "later");
    let second_resume_report = laptop.run_json("continuity resume --sync", 0);
    let view = &second_resume_report["plan"]["record"];
    assert_eq!((&view["id"], &view["line"], &view["parents"]), (&json!(second_id), first_id, &json!([first_id])));
    assert_eq!((&view["issue"], &view["paths"]), (&json!("#184"), &json!(["src/parser"])));
    assert_eq!(laptop.get_status()["position"]["id"], second_id);
    assert_eq!(second_resume_report["decisions"][0]["text"], "No regex");
    assert_eq!(second_resume_report["commits_since"][0]["subject"], "Write notes.md");
    assert_eq!(
        laptop.get_status()["lines"],
        json!([{"id": first_id, "heads": [second_id], "open_heads": [second_id], "state": "linear"}])
    );
}

#[test]
fn records_transfer_with_plain_git_push_and_fetch() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let refs = "origin 'refs/majordomus/continuity/*:refs/majordomus/continuity/*'";
    let first_id = laptop.publish_handover("One", "");
    laptop.run_shell(&format!("git push -q {refs}"));
    desktop.run_shell(&format!("git fetch -q {refs}"));
    desktop.run_cli("continuity resume").assert_exit_code(0).assert_output_contains("One");
    let second_id = desktop.publish_handover("Two", "");
    desktop.run_shell(&format!("git push -q {refs}"));
    laptop.run_shell(&format!("git fetch -q {refs}"));
    laptop.run_cli("continuity resume").assert_exit_code(0).assert_output_contains("Two");
    assert_eq!(get_ids(&laptop.run_json("continuity log", 0)["records"]), [second_id, first_id]);
}

#[test]
fn text_output_matches_snapshot() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let (earlier_laptop, later_desktop) =
        (laptop.with_time("2027-01-02T09:00:00Z"), desktop.with_time("2027-01-02T12:00:00Z"));
    laptop.run_shell("git switch -qc feature && touch scratch.txt");
    let publish_result =
        earlier_laptop.run_cli("continuity publish -m '# Objective\nFix the parser\n# Next Action\nLex'");
    laptop.sync_handovers();
    desktop.sync_handovers();
    let transcript = [
        publish_result,
        later_desktop.run_cli("continuity plan"),
        later_desktop.run_cli("continuity resume --accept branch_differs"),
    ];
    let transcript = transcript.map(|output| output.to_string()).join("\n");
    insta::assert_snapshot!(regex::Regex::new("[0-9a-f]{12,}").unwrap().replace_all(&transcript, "<id>"), @r"
    exit 0
    --- stdout
    Published <id>, starting a new line.
    Before another machine can carry on:
      source_incomplete: uncommitted changes stay on this machine: scratch.txt. Add by name the files that belong to the work, commit, and publish again
        git status --short
      record_pending: the handover is only in this clone
        git majordomus continuity sync

    exit 10
    --- stdout
    This checkout needs an update first
      <id> on feature by laptop, 3 hours ago
        Fix the parser
        next: Lex

      branch_differs: it was made on feature, and this is main
        git switch -c feature <id>
      source_incomplete: it was made with uncommitted changes, which stayed on that machine: scratch.txt

    exit 0
    --- stdout
    Resumed <id> on feature by laptop, 3 hours ago
      branch_differs: it was made on feature, and this is main
        git switch -c feature <id>
      source_incomplete: it was made with uncommitted changes, which stayed on that machine: scratch.txt

        # Objective
        Fix the parser
        # Next Action
        Lex
    ");
}

#[test]
fn record_content_is_escaped_and_never_executed() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    laptop.run_shell("git switch -qc 'x;touch${IFS}ran'\\''$(>ran)'");
    laptop.commit_file("a", "a");
    laptop.run_shell("git push -q origin HEAD; touch \"$(printf 'e\\033[31m')\"");
    let body = "# Next Action\n$(touch ran) `touch ran` \x1b]0;title\x07 \u{202e}desrever \u{9b}2J\u{200b}\rover";
    laptop
        .run_with_stdin("continuity publish - --issue '\x1b[2J' --sync", body)
        .assert_exit_code(0)
        .assert_output_excludes("\x1b");

    let state_before = desktop.run_shell("git rev-parse HEAD; git status --porcelain");
    let plan = desktop.run_json("continuity plan --sync", 10);
    for command in ["plan", "resume", "show", "log", "status", "resume --accept branch_differs,local_behind"] {
        for format in ["text", "json"] {
            let output = desktop.run_cli(&format!("continuity {command} --format {format}"));
            assert!(!output.to_string().contains(['\x1b', '\x07', '\u{202e}', '\u{9b}', '\u{200b}', '\r']), "{output}");
        }
    }
    desktop.run_cli("continuity show").assert_output_contains(r"\u{1b}]0;title\u{7} \u{202e}desrever");
    assert_eq!(desktop.run_json("continuity show", 0)["body"], body);
    assert_eq!(desktop.run_shell("git rev-parse HEAD; git status --porcelain"), state_before);

    desktop.run_blocker_commands(&plan);
    assert_eq!(get_codes(&desktop.run_json("continuity plan", 0)["warnings"]), ["source_incomplete"]);
    assert!(!desktop.working_directory.join("ran").exists());
}

#[test]
fn usage_errors_and_closed_stdout_use_conventional_exit_codes() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    assert_eq!(get_codes(&laptop.run_json("continuity publish", 2)["diagnostics"]), ["usage"]);
    assert_eq!(get_codes(&laptop.run_json("continuity show zz", 2)["diagnostics"]), ["usage"]);
    assert_eq!(get_codes(&laptop.run_json("continuity show abc", 10)["diagnostics"]), ["record_not_found"]);
    assert_eq!(
        get_codes(&test_env.create_machine("nowhere").run_json("continuity status", 1)["diagnostics"]),
        ["not_a_repository"]
    );
    assert_eq!(laptop.run_json("continuity plan", 0)["status"], "nothing_to_resume");
    assert_eq!(laptop.run_json("continuity resume", 10)["plan"]["status"], "nothing_to_resume");

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = laptop.build_cli_command("continuity template").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr.as_slice()), (Some(0), &b""[..]));
}
