//! Tests section recognition, carried sections and `--relative-paths`.

use serde_json::{Value, json};

use super::expect_string;
use crate::support::{Machine, TestEnvironment};

fn publish_body(machine: &Machine, body: &str, options: &str) -> Value {
    machine
        .run_with_stdin(&format!("--format json continuity publish - {options}"), body)
        .assert_exit_code(0)
        .parse_json()["record"]
        .clone()
}

fn format_carried_sections(report: &Value) -> Vec<String> {
    report["carried"].as_array().unwrap().iter().map(format_carried_section).collect()
}

fn format_carried_section(carried_section: &Value) -> String {
    format!("{}: {}", expect_string(&carried_section["section"]), expect_string(&carried_section["text"]))
}

#[test]
fn sample_handovers_yield_their_next_action_and_objective() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    for line in include_str!("../../../fixtures/handovers.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let record = publish_body(&machine, &expect_string(&case["body"]), "");
        for key in ["next_action", "objective"].into_iter().filter(|key| !case[key].is_null()) {
            assert!(record[key].as_str().unwrap_or_default().contains(&expect_string(&case[key])), "{case}: {record}");
        }
        let briefing = machine.run_cli("brief").assert_exit_code(0).stdout;
        let first_section = briefing.split("\n## ").nth(1).unwrap();
        assert!(
            first_section.starts_with("Next Action") && first_section.contains(&expect_string(&case["next_action"]))
        );
    }
}

#[test]
fn sections_carry_along_a_lineage_until_replaced() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    let first_body =
        "# Goal\nSpeed\n# Constraints\nNever change the flags\n# Dead Ends\nThreads\n# Questions\nWhich disk?";
    let first_id = expect_string(&publish_body(&machine, first_body, "")["id"]);
    publish_body(&machine, "# Open Questions\nNone\n# Constraints\n\n# Summary\nProfiled it", "");
    for index in 0..8 {
        machine.publish_handover(&format!("Step {index}"), "");
    }

    let expected =
        ["objective: Speed", "constraints: Never change the flags", "dead_ends: Threads", "open_questions: None"];
    for command in ["continuity resume", "continuity show"] {
        let report = machine.run_json(command, 0);
        assert_eq!(format_carried_sections(&report), expected);
        assert_eq!(report["carried"][0]["record"], json!(first_id));
    }
    for command in ["brief", "continuity resume", "continuity show"] {
        machine
            .run_cli(command)
            .assert_exit_code(0)
            .assert_output_contains("Speed")
            .assert_output_contains("Never change the flags")
            .assert_output_excludes("Which disk?");
    }

    publish_body(&machine, "# Rules\nKeep the exit codes", "");
    machine
        .run_cli("brief")
        .assert_exit_code(0)
        .assert_output_contains("Keep the exit codes")
        .assert_output_contains("Threads")
        .assert_output_excludes("Never change");
    machine.publish_handover("Start over", "--new-line");
    assert_eq!(machine.run_json("continuity resume", 0)["carried"], json!([]));
}

#[test]
fn a_join_carries_the_sections_of_both_sides() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    publish_body(&laptop, "# Constraints\nReplaced\n# Dead Ends\nThreads", "--sync");
    desktop.run_shell("git pull -q");
    desktop.run_cli("continuity resume --sync").assert_exit_code(0);
    let desktop_id = expect_string(&publish_body(&desktop, "# Constraints\nKeep the flags", "--sync")["id"]);
    publish_body(&laptop, "# Constraints\nKeep the format", "--sync");
    laptop.publish_handover("Merge", &format!("--join {desktop_id}"));
    let mut carried_sections = format_carried_sections(&laptop.run_json("continuity show", 0));
    carried_sections.sort();
    assert_eq!(carried_sections, ["constraints: Keep the flags", "constraints: Keep the format", "dead_ends: Threads"]);
}

#[test]
fn an_untrusted_ancestor_neither_supplies_nor_replaces_a_section() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    publish_body(&laptop, "# Constraints\nKeep the flags", "--sync");
    desktop.run_shell("git pull -q");
    desktop.run_cli("continuity resume --sync").assert_exit_code(0);
    publish_body(&desktop, "# Constraints\nUntrusted rule\n# Objective\nUntrusted goal", "--sync");
    laptop.run_cli("continuity resume --sync").assert_exit_code(0);
    laptop.publish_handover("Continue", "");
    laptop.run_cli("trust remove desktop").assert_exit_code(0);
    laptop.run_shell("git commit -qam 'Remove desktop' && git push -q");
    assert_eq!(format_carried_sections(&laptop.run_json("continuity resume", 0)), ["constraints: Keep the flags"]);
    laptop
        .run_cli("brief")
        .assert_exit_code(0)
        .assert_output_contains("Keep the flags")
        .assert_output_excludes("Untrusted");
}

#[test]
fn relative_paths_writes_the_home_directory_as_a_tilde() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    let home = machine.run_shell("echo $HOME");
    let checkout = machine.working_directory.display();
    let body = format!("**{home}/a** 在{home}/b `{home}` PATH={home}/bin:{home}/sbin file://{home}/c `{checkout}/`");
    machine
        .run_with_stdin("continuity publish -", body.as_str())
        .assert_exit_code(10)
        .assert_output_contains("--relative-paths")
        .assert_output_excludes(&home);
    publish_body(&machine, &body, "--relative-paths");
    assert_eq!(machine.run_json("continuity show", 0)["body"], "**~/a** 在~/b `~` PATH=~/bin:~/sbin ~/c `./`");

    machine.run_with_stdin("continuity publish - --relative-paths", format!("/backup{home}/a")).assert_exit_code(10);
    let output =
        machine.run_with_stdin("continuity publish - --relative-paths", "See /home/node/app").assert_exit_code(10);
    output.assert_output_contains("~name/…").assert_output_excludes("node");
    publish_body(&machine, "See ~node/app", "");
}
