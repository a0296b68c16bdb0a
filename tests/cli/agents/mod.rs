//! Tests the agents' hooks and settings with synthetic events, and with the real agents in `real`.

mod approvals;
mod briefing;
mod failures;
mod guard;
mod indirect_commands;
mod install;
mod mcp_input;
mod path_forms;
mod real;
mod reminder;
mod requests;
mod user_level;

use std::thread;

use serde_json::{Value, json};

use crate::support::{CliOutput, Machine, TestEnvironment, TestKey, wait_until};

const AGENTS: [&str; 3] = ["claude", "codex", "gemini"];
/// The hook settings of each agent, relative to the project for `--shared` hooks and to the home directory for
/// user-level hooks.
const HOOK_FILES: [&str; 3] = [".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json"];
const APPROVAL_RULES: &str =
    "[[approval]]\ncommands = [\"terraform apply\", \"git push --force\", \"npm publish\", \"kubectl delete\"]\n";

fn build_shell_event(machine: &Machine, agent: &str, input: Value) -> Value {
    let (event, tool) = if agent == "gemini" { ("BeforeTool", "run_shell_command") } else { ("PreToolUse", "Bash") };
    json!({"session_id": "s", "cwd": machine.working_directory, "hook_event_name": event, "tool_name": tool, "tool_input": input})
}

/// Runs the hook for `event`, and returns its JSON output, or null if there is none.
#[track_caller]
fn run_hook(machine: &Machine, agent: &str, event: &Value) -> Value {
    parse_reply(machine.run_with_stdin(&format!("hook {agent} --host-timeout 200"), event.to_string()))
}

#[track_caller]
fn parse_reply(output: CliOutput) -> Value {
    let output = output.assert_exit_code(0);
    if output.stdout.is_empty() { Value::Null } else { output.parse_json() }
}

/// Returns the denial reason in `reply`, which must be null or a denial in exactly the format of `agent`.
#[track_caller]
fn parse_denial(agent: &str, reply: Value) -> Option<String> {
    if reply.is_null() {
        return None;
    }
    let (reason, expected);
    if agent == "gemini" {
        reason = &reply["reason"];
        expected = json!({"decision": "deny", "reason": reason});
    } else {
        reason = &reply["hookSpecificOutput"]["permissionDecisionReason"];
        expected = json!({"hookSpecificOutput":
            {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}});
    }
    assert_eq!(reply, expected);
    Some(reason.as_str().unwrap().to_owned())
}

#[track_caller]
fn evaluate_command(machine: &Machine, agent: &str, command: &str) -> Option<String> {
    parse_denial(agent, run_hook(machine, agent, &build_shell_event(machine, agent, json!({"command": command}))))
}

#[track_caller]
fn assert_contains(text: impl Into<Option<String>>, phrase: &str) {
    let text = text.into().unwrap_or_default();
    assert!(text.contains(phrase), "expected {phrase:?} in {text:?}");
}

/// Creates a clone whose trunk has `APPROVAL_RULES` and no approver, so that the guard denies a matching command
/// without waiting.
fn clone_with_rules(test_env: &TestEnvironment) -> Machine {
    let machine = test_env.create_clone("laptop");
    machine.commit_file(".majordomus/config.toml", APPROVAL_RULES);
    machine.run_shell("git push -q");
    machine
}

/// An approver's key, and the clone in which it answers requests.
struct TestApprover {
    machine: Machine,
    key: TestKey,
}

impl TestApprover {
    /// Adds the approver `ada` to the trunk's signer list.
    fn register(machine: &Machine) -> Self {
        let key = machine.generate_key("ada");
        machine.run_cli(&format!("trust add ada '{}' --approver", key.public_key)).assert_exit_code(0);
        machine.run_shell("git add .majordomus && git commit -qm 'Add an approver' && git push -q");
        Self { machine: machine.clone(), key }
    }

    /// Answers successive pending requests with `answers` while `action` runs. Returns its result and those requests.
    fn answer_during<T: Send>(&self, answers: &[&str], action: impl FnOnce() -> T + Send) -> (T, Vec<Value>) {
        thread::scope(|scope| {
            let action_thread = scope.spawn(action);
            let answer_pending_request = |answer| {
                let request = wait_until("a request", || {
                    let first_request = self.machine.run_json("decision list", 0)["requests"].get(0).cloned();
                    first_request.or_else(|| action_thread.is_finished().then_some(Value::Null))
                });
                let (id, key) = (request["id"].as_str()?, self.key.path.display());
                self.machine.run_cli(&format!("decision answer {id} {answer} --key '{key}'")).assert_exit_code(0);
                Some(request)
            };
            let requests = answers.iter().map_while(answer_pending_request).collect();
            (action_thread.join().unwrap(), requests)
        })
    }

    fn list_request_states(&self) -> Vec<String> {
        let report = self.machine.run_json("decision list --all", 0);
        report["requests"]
            .as_array()
            .unwrap()
            .iter()
            .rev()
            .map(|request| request["state"].as_str().unwrap().into())
            .collect()
    }
}
