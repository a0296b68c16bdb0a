//! Tests of `decision` and `notify`. Only an answer signed by an approver grants approval.

mod asking;
mod concurrency;
mod fail_closed;
mod keys;
mod listing;
mod notifying;
mod remote_sync;
mod reporting;
mod retracting;

use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::{CliOutput, ForgedRecord, Machine, TestEnvironment, TestKey, wait_until};

/// A trusted agent machine, a trusted approver machine, and the keys of the approvers `ada` and `bob`.
pub struct DecisionFixture {
    pub test_env: TestEnvironment,
    pub agent: Machine,
    pub approver: Machine,
    pub ada_key: TestKey,
    pub bob_key: TestKey,
}

impl DecisionFixture {
    pub fn new() -> Self {
        Self::from_environment(TestEnvironment::new())
    }

    fn from_environment(test_env: TestEnvironment) -> Self {
        let [agent, approver] = test_env.create_trusted_clones(["laptop", "desk"]);
        let (ada_key, bob_key) = (approver.generate_key("ada"), approver.generate_key("bob"));
        let fixture = Self { test_env, agent, approver, ada_key, bob_key };
        fixture.add_approvers(&[("ada", &fixture.ada_key.public_key), ("bob", &fixture.bob_key.public_key)]);
        fixture
    }

    fn add_approvers(&self, approvers: &[(&str, &str)]) {
        for (name, key) in approvers {
            self.approver.run_cli(&format!("trust add {name} '{key}' --approver")).assert_exit_code(0);
        }
        self.approver.run_shell("git commit -qam 'List approvers' && git push -q");
        self.agent.run_shell("git pull -q");
    }

    /// Creates a request without waiting, and returns its id.
    #[track_caller]
    pub fn create_request(&self, arguments: &str) -> String {
        get_request_id(&self.agent.run_json(&format!("decision ask --wait 0 {arguments}"), 11))
    }

    /// Answers request `id` with Ada's key in the agent's clone.
    pub fn answer_request(&self, id: &str, arguments: &str) -> CliOutput {
        self.agent.run_cli(&format_answer_arguments(&self.ada_key, id, arguments))
    }

    /// Polls request `id` once, asserts the exit `status`, and returns the JSON report.
    #[track_caller]
    fn poll_request(&self, id: &str, status: i32) -> Value {
        self.agent.run_json(&format!("decision wait {id} --wait 0"), status)
    }

    /// Writes an answer with an arbitrary `payload` to the agent's clone, bypassing validation.
    fn inject_answer(&self, key: &TestKey, id: &str, payload: Value) -> ForgedRecord {
        let request = self.agent.find_local_record(id);
        let answer = self.agent.forge_record(
            key,
            &self.agent.build_record_json(key, "answer", &[&request], payload),
            &[&request],
        );
        self.agent.create_record_ref("decisions", &answer);
        answer
    }
}

pub fn format_answer_arguments(key: &TestKey, id: &str, arguments: &str) -> String {
    format!("decision answer {id} --key '{}' {arguments}", key.path.display())
}

#[track_caller]
pub fn get_request_id(report: &Value) -> String {
    report["request"]["id"].as_str().unwrap_or_else(|| panic!("no request in {report:#}")).to_owned()
}

pub fn get_request_ids(report: &Value) -> Vec<&str> {
    report["requests"].as_array().unwrap().iter().map(|request| request["id"].as_str().unwrap()).collect()
}

/// Waits for a request to be pending, and returns its id.
pub fn wait_for_pending_request(machine: &Machine, options: &str) -> String {
    wait_until("a request", || {
        get_request_ids(&machine.run_json(&format!("decision list {options}"), 0)).pop().map(str::to_owned)
    })
}

fn create_allow_payload() -> Value {
    json!({"value": "allow"})
}

/// A CLI command that runs in the background during a test.
struct BackgroundCommand(Child);

impl BackgroundCommand {
    fn spawn_on(machine: &Machine, arguments: &str) -> Self {
        let mut command = machine.build_cli_command(arguments);
        Self(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    fn wait_for_output(self) -> CliOutput {
        let output = self.0.wait_with_output().unwrap();
        CliOutput {
            status: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}
