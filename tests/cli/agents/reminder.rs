//! Tests the reminder to publish a handover.

use serde_json::{Value, json};

use super::{assert_contains, run_hook};
use crate::support::{Machine, TestEnvironment};

fn run_stop_hook(machine: &Machine, agent: &str, is_active: bool) -> Value {
    let name = if agent == "gemini" { "AfterAgent" } else { "Stop" };
    run_hook(
        machine,
        agent,
        &json!({"cwd": machine.working_directory, "hook_event_name": name, "stop_hook_active": is_active}),
    )
}

fn create_machine_at_time(machine: &Machine, time: &str) -> Machine {
    machine.with_time(&format!("2027-01-01T{time}:00Z"))
}

#[test]
fn reminder_is_sent_once_per_interval_and_never_loops() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    machine.write_file("new.txt", "work");
    assert!(run_stop_hook(&create_machine_at_time(&machine, "09:00"), "claude", true).is_null());
    let first_response = run_stop_hook(&create_machine_at_time(&machine, "09:00"), "claude", false);
    assert_eq!(first_response, json!({"decision": "block", "reason": first_response["reason"]}));
    assert_contains(first_response["reason"].to_string(), "changes to 1 file that no handover covers");
    assert!(run_stop_hook(&create_machine_at_time(&machine, "09:29"), "codex", false).is_null());
    assert_eq!(run_stop_hook(&create_machine_at_time(&machine, "09:30"), "gemini", false)["decision"], "deny");
}

fn is_reminder_due(machine: &Machine) -> bool {
    machine.run_shell("rm -f .git/majordomus/reminded.json");
    !run_stop_hook(machine, "claude", false).is_null()
}

#[test]
fn reminder_is_sent_only_for_work_without_handover() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    machine.run_shell("git switch -qc lexer");
    assert!(!is_reminder_due(&machine));
    machine.commit_file("lexer.rs", "one");
    assert!(is_reminder_due(&machine));
    machine.write_file("lexer.rs", "two");
    machine.write_file("handover.md", "# Next Action\nTest it");
    machine.run_cli("continuity publish handover.md").assert_exit_code(0);
    assert!(!is_reminder_due(&machine));
    machine.write_file("lexer.rs", "three");
    assert!(is_reminder_due(&machine));
    machine.run_shell("git checkout -q lexer.rs && rm handover.md README.md");
    assert!(is_reminder_due(&machine));
    machine.run_shell("git commit -qam Remove");
    assert!(is_reminder_due(&machine));
    machine.publish_handover("Merge it", "");
    machine.run_cli("continuity close").assert_exit_code(0);
    assert!(!is_reminder_due(&machine));
}
