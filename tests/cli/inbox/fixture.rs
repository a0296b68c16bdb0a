//! The fixture of the inbox tests: a requesting device, an approver key and an inbox process.

use std::fs::{self, File};

use serde_json::{Value, json};
use tempfile::NamedTempFile;
use ureq::http::Response;

use crate::support::{Daemon, Machine, TestEnvironment, TestKey, send_http_request, wait_until};

pub struct InboxFixture {
    pub test_env: TestEnvironment,
    /// A trusted device named `laptop`. By default the inbox runs on this machine too.
    pub agent: Machine,
    /// The key of the approver `ada`.
    pub approver_key: TestKey,
}

impl InboxFixture {
    pub fn new() -> Self {
        let test_env = TestEnvironment::new();
        let [agent] = test_env.create_trusted_clones(["laptop"]);
        let approver_key = agent.generate_key("ada");
        let fixture = Self { test_env, agent, approver_key };
        fixture.add_signer(&format!("ada '{}' --approver", fixture.approver_key.public_key));
        fixture
    }

    /// Runs `trust add` with `arguments`, and pushes the change to the trunk.
    pub fn add_signer(&self, arguments: &str) {
        self.agent.run_cli(&format!("trust add {arguments}")).assert_exit_code(0);
        self.agent.run_shell("git add .majordomus && git commit -qm 'List a signer' && git push -q");
    }

    pub fn start_inbox(&self, arguments: &str) -> InboxProcess {
        self.start_inbox_on(&self.agent, arguments)
    }

    pub fn start_inbox_on(&self, machine: &Machine, arguments: &str) -> InboxProcess {
        InboxProcess::spawn_on(machine, &format!("--key '{}' {arguments}", self.approver_key.path.display()))
    }

    pub fn create_request(&self, arguments: &str) -> String {
        create_request_on(&self.agent, arguments)
    }

    /// Commits `names` as new approvers, requests approval to push the trunk, and returns the request id.
    pub fn request_adding_approvers(&self, names: &[&str], message: &str) -> String {
        for name in names {
            self.agent
                .run_cli(&format!("trust add {name} '{}' --approver", self.agent.generate_key(name).public_key))
                .assert_exit_code(0);
        }
        self.agent.run_shell("git commit -qam Enrol");
        self.create_request(&format!("'{message}' --push main"))
    }

    pub fn create_request_with_subject(&self, subject: Value, message: &str) -> String {
        self.forge_request(json!({"message": message, "subject": subject}))
    }

    /// Stores an approval request with this `payload`, plus its nonce and type, and returns its id.
    pub fn forge_request(&self, mut payload: Value) -> String {
        payload["nonce"] = json!(format!("{:032x}", fastrand::u128(..)));
        payload["type"] = json!("approval");
        let key = self.agent.get_device_key();
        let record = self.agent.forge_record(&key, &self.agent.build_record_json(&key, "request", &[], payload), &[]);
        self.agent.create_record_ref("decisions", &record);
        record.id
    }

    /// Waits for the decision on request `id`, asserts that the wait exits with `expected_status`, and returns the
    /// request.
    #[track_caller]
    pub fn wait_for_decision(&self, id: &str, expected_status: i32) -> Value {
        self.agent.run_json(&format!("decision wait {id} --wait 90s"), expected_status)["request"].take()
    }

    #[track_caller]
    pub fn assert_pending(&self, id: &str) {
        self.agent.run_cli(&format!("decision wait {id} --wait 0")).assert_exit_code(11);
    }
}

pub fn create_request_on(machine: &Machine, arguments: &str) -> String {
    machine.run_json(&format!("decision ask --wait 0 {arguments}"), 11)["request"]["id"].as_str().unwrap().to_owned()
}

/// A running inbox process, which is killed on drop.
pub struct InboxProcess {
    /// The JSON report that the inbox printed at startup.
    pub startup_report: Value,
    /// The origin of the web page: `http://127.0.0.1:PORT`.
    pub origin: String,
    pub token: String,
    stderr: NamedTempFile,
    process: Daemon,
}

impl InboxProcess {
    pub fn spawn_on(machine: &Machine, arguments: &str) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let mut command = machine.build_cli_command(&format!("inbox --format json --reveal {arguments}"));
        command.stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap());
        let process = Daemon::spawn_command(&mut command);
        let startup_report: Value =
            wait_until("the inbox's report", || serde_json::from_slice(&fs::read(&stdout).ok()?).ok());
        let (origin, token) = startup_report["url"]
            .as_str()
            .and_then(|url| url.split_once("/#"))
            .unwrap_or_else(|| panic!("{startup_report}"));
        Self { origin: origin.to_owned(), token: token.to_owned(), startup_report, stderr, process }
    }

    pub fn get_pid(&self) -> u32 {
        self.process.0.id()
    }

    pub fn get_topic_url(&self) -> &str {
        self.startup_report["topic"].as_str().unwrap()
    }

    pub fn read_log(&self) -> String {
        fs::read_to_string(&self.stderr).unwrap()
    }

    #[track_caller]
    pub fn wait_for_log(&self, expected_text: &str) {
        wait_until(expected_text, || self.read_log().contains(expected_text).then_some(()));
    }

    /// Sends an API request to `path` with the same token and `Origin` header as the page.
    pub fn call_api(&self, path: &str, body: Option<Value>) -> Response<String> {
        let headers = [("Authorization", &*format!("Bearer {}", self.token)), ("Origin", &self.origin)];
        send_http_request(&format!("{}{path}", self.origin), &headers, body.map(|body| body.to_string()).as_deref())
    }

    pub fn fetch_state(&self) -> Value {
        serde_json::from_str(self.call_api("/api/state", None).body()).unwrap()
    }

    /// Waits until request `id` is listed as pending, and returns its card, which has the fields `key` and `html`.
    #[track_caller]
    pub fn wait_for_card(&self, id: &str) -> Value {
        wait_until("the request's card", || {
            self.fetch_state()["waiting"].as_array()?.iter().find(|card| has_request_id(card, id)).cloned()
        })
    }

    #[track_caller]
    pub fn wait_for_card_html(&self, id: &str) -> String {
        self.wait_for_card(id)["html"].as_str().unwrap().to_owned()
    }

    /// Waits until the pane `name` contains `expected_text`, and returns its HTML.
    #[track_caller]
    pub fn wait_for_pane(&self, name: &str, expected_text: &str) -> String {
        wait_until(expected_text, || {
            self.fetch_state()["panes"][name].as_str().filter(|html| html.contains(expected_text)).map(str::to_owned)
        })
    }

    /// Submits `answer` for `card`, and returns the HTTP status.
    pub fn post_answer(&self, card: &Value, answer: Value) -> u16 {
        self.call_api("/api/answer", Some(json!({"key": card["key"], "answer": answer}))).status().as_u16()
    }
}

fn has_request_id(card: &Value, id: &str) -> bool {
    card["key"].as_str().unwrap().ends_with(id)
}

pub fn build_allow_answer() -> Value {
    json!({"value": "allow"})
}
