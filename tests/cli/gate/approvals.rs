//! Tests that protected refs and the policy change only with an approver's Allow.

use serde_json::{Value, json};

use super::{install_gate_hook, install_gate_hooks};
use crate::support::{Machine, TestEnvironment, TestKey};

pub const APPROVAL_REQUIRED: &str = "approval_required";
pub const APPROVAL_RULE: &str = "[[approval]]\nrefs = ['refs/heads/main', 'refs/heads/release/*', 'refs/tags/*']\n\
                        on = ['force-push', 'delete']\n";
pub const CONFIG_PATH: &str = ".majordomus/config.toml";

/// An agent clone with both hooks installed, and a separate clone for the approver Ada.
pub struct ApprovalFixture {
    pub agent: Machine,
    pub approver: Machine,
    pub approver_key: TestKey,
}

impl ApprovalFixture {
    pub fn new(test_env: &TestEnvironment, config: &str) -> Self {
        let ([agent], approver) = (test_env.create_trusted_clones(["agent"]), test_env.create_clone("ada"));
        let key = approver.generate_key("id");
        agent.run_cli(&format!("trust add ada '{}' --approver", key.public_key)).assert_exit_code(0);
        agent.commit_file(CONFIG_PATH, config);
        agent.commit_file("notes.md", "text");
        agent.run_shell("git push -q");
        install_gate_hooks(test_env, &[&agent]);
        Self { agent, approver, approver_key: key }
    }

    /// Creates and returns the requests that pushing `refspec` requires.
    #[track_caller]
    pub fn request_approvals(&self, refspec: &str) -> Vec<Value> {
        let report = self.agent.run_json(&format!("decision ask --push {refspec} --sync --wait 0"), 11);
        report["requests"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn answer_request(&self, request: &Value, verdict: &str) {
        let (id, key) = (request["id"].as_str().unwrap(), self.approver_key.path.display());
        self.approver.run_cli(&format!("decision answer {id} --{verdict} --key '{key}' --sync")).assert_exit_code(0);
    }

    #[track_caller]
    pub fn approve_push(&self, refspec: &str) {
        self.request_approvals(refspec).iter().for_each(|request| self.answer_request(request, "allow"));
    }

    pub fn amend_commit(&self, message: &str) -> String {
        self.agent.run_shell(&format!("git commit -q --amend -m {message} && git rev-parse HEAD"))
    }
}

/// Extracts the `decision ask` command suggested in the `stderr` of a rejected push.
pub fn extract_ask_command(stderr: &str) -> &str {
    stderr.lines().find_map(|line| Some(&line[line.find("git majordomus decision ask")?..])).unwrap()
}

#[test]
fn accepts_force_push_after_suggested_request_is_allowed() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    let agent = &fixture.agent;
    let old = agent.commit_file("notes.md", "more");
    agent.assert_push_accepted("");
    let new = fixture.amend_commit("Rewritten");

    let stderr =
        agent.assert_push_rejected("-f origin main", "force-pushing refs/heads/main needs a person's Allow").stderr;
    let command = extract_ask_command(&stderr);
    let request =
        agent.try_run_shell(&format!("{command} --wait 0 --format json")).assert_exit_code(11).parse_json()["request"]
            .clone();
    assert_eq!(request["subject"], json!({"ref": {"name": "refs/heads/main", "old": old, "new": new}}));
    agent.assert_push_rejected("-f origin main", "is pending");
    assert_eq!(fixture.request_approvals("main")[0]["id"], request["id"]);

    fixture.answer_request(&request, "allow");
    agent.assert_push_accepted("-f --dry-run origin main");
    assert_eq!(agent.run_json("decision ask --push main --sync", 0)["request"]["id"], request["id"]);
    agent.assert_push_accepted("-f origin main");
}

#[test]
fn allow_applies_only_to_exact_ref_update() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    let agent = &fixture.agent;
    agent.assert_push_accepted("origin main:refs/heads/release/1/x main:refs/heads/free");
    let allowed_commit = fixture.amend_commit("Allowed");
    fixture.approve_push("main");
    agent.assert_push_rejected("-f origin main:release/1/x", APPROVAL_REQUIRED);
    agent.assert_push_accepted("-f origin main:free");
    fixture.amend_commit("Another");
    agent.assert_push_rejected("-f origin main", APPROVAL_REQUIRED);

    agent.run_shell("git reset -q --hard origin/main");
    agent.commit_file("notes.md", "work that the person never saw");
    agent.assert_push_accepted("");
    agent.assert_push_rejected(&format!("-f origin {allowed_commit}:main"), APPROVAL_REQUIRED);
}

fn format_time_after_hours(hours: i64) -> String {
    (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(hours)).to_string()
}

#[test]
fn allow_expires_after_24_hours_or_with_its_request() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    fixture.amend_commit("Brief");
    fixture.approve_push("main --expires 1h");
    fixture.agent.with_time(&format_time_after_hours(2)).assert_push_rejected("-f origin main", "is expired");

    fixture.amend_commit("Lasting");
    fixture.approve_push("main");
    fixture
        .agent
        .with_time(&format_time_after_hours(25))
        .assert_push_rejected("-f origin main", "more than 24 hours ago");
    fixture.agent.with_time(&format_time_after_hours(-2)).assert_push_rejected("-f origin main", "ahead");
    fixture
        .agent
        .with_time(&format_time_after_hours(25))
        .run_cli("decision ask --push main --wait 0")
        .assert_exit_code(11);
    fixture.agent.with_time(&format_time_after_hours(23)).assert_push_accepted("-f origin main");
}

#[test]
fn rejects_push_after_denial_withdrawal_or_self_approval() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    let agent = &fixture.agent;
    fixture.amend_commit("Rewritten");
    fixture.answer_request(&fixture.request_approvals("main")[0], "deny");
    agent.assert_push_rejected("-f origin main", "is denied");

    let request = fixture.request_approvals("main").remove(0);
    let id = request["id"].as_str().unwrap();
    let parent = agent.find_local_record(id);
    for key in [agent.get_device_key(), agent.generate_key("own")] {
        let allow_record = agent.forge_record(
            &key,
            &agent.build_record_json(&key, "answer", &[&parent], json!({"value": "allow"})),
            &[&parent],
        );
        let push_arguments =
            format!("-f origin main {}:refs/majordomus/decisions/{}", allow_record.commit, allow_record.id);
        agent.assert_push_rejected(&push_arguments, APPROVAL_REQUIRED).assert_output_contains("origin_untrusted");
    }
    fixture.answer_request(&request, "allow");
    agent.run_cli(&format!("decision withdraw {id} --sync")).assert_exit_code(0);
    agent.assert_push_rejected("-f origin main", "is withdrawn");
}

fn inject_allow(agent: &Machine, key: &TestKey, request: &Value) -> String {
    let parent = agent.find_local_record(request["id"].as_str().unwrap());
    let allow_record = agent.forge_record(
        key,
        &agent.build_record_json(key, "answer", &[&parent], json!({"value": "allow"})),
        &[&parent],
    );
    agent.create_record_ref("decisions", &allow_record);
    format!("-f origin main refs/majordomus/decisions/{}", allow_record.id)
}

#[test]
fn denial_on_server_overrides_pushed_allow() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    let (agent, key) = (&fixture.agent, &fixture.approver_key);
    fixture.amend_commit("Denied");
    let request = fixture.request_approvals("main").remove(0);
    fixture.answer_request(&request, "deny");
    let push = inject_allow(agent, key, &request);
    agent.assert_push_rejected_by_server(&push, "is denied");
    agent.assert_push_rejected_by_server(
        &format!("--prune {push} 'refs/majordomus/*:refs/majordomus/*'"),
        "deletion_refused",
    );

    fixture.amend_commit("Allowed");
    let unsynced_report = agent.run_json("decision ask --push main --wait 0", 11);
    agent.assert_push_accepted(&inject_allow(agent, key, &unsynced_report["request"]));
}

#[test]
fn deleting_or_moving_tag_or_branch_requires_allow() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    let agent = &fixture.agent;
    agent.run_shell("git tag v1 HEAD~ && git branch release/1");
    agent.assert_push_accepted("origin v1 release/1");
    agent.run_shell("git tag -fam Moved v1");
    agent
        .assert_push_rejected("-f origin v1 :release/1", "force-pushing refs/tags/v1")
        .assert_output_contains("deleting refs/heads/release/1");
    fixture.approve_push("v1");
    agent.assert_push_rejected("-f origin v1 :release/1", "deleting").assert_output_excludes("force-pushing");
    fixture.approve_push(":release/1");
    agent.assert_push_accepted("-f origin v1 :release/1");
}

#[test]
fn update_rule_applies_to_all_refs_except_records() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(&test_env, "[[approval]]\nrefs = ['refs/*']\non = ['update']\n");
    fixture.agent.commit_file("notes.md", "more");
    fixture
        .agent
        .assert_push_rejected("origin main main:new", "updating refs/heads/main")
        .assert_output_contains("creating refs/heads/new");
    fixture.approve_push("HEAD");
    fixture.agent.assert_push_accepted("");
}

#[test]
fn alias_of_protected_ref_is_protected() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    test_env.get_server().run_shell("git symbolic-ref refs/heads/alias refs/heads/main");
    fixture.amend_commit("Rewritten");
    fixture.agent.assert_push_rejected_by_server("-f origin main:alias", "force-pushing refs/heads/main");
    fixture.agent.assert_push_rejected("origin main:refs/heads/Main", "ambiguous_ref");
    fixture.agent.assert_push_rejected("origin main:refs/heads/HEAD", "ambiguous_ref");

    test_env.get_server().run_shell("git symbolic-ref HEAD refs/heads/master");
    fixture
        .agent
        .assert_push_rejected_by_server("origin main:refs/heads/master", "git symbolic-ref HEAD refs/heads/main");
    test_env.get_server().run_shell("git branch real main && git symbolic-ref refs/heads/main refs/heads/real");
    fixture.agent.commit_file(CONFIG_PATH, "");
    fixture
        .agent
        .assert_push_rejected_by_server("-f origin main:real", "changing .majordomus/config.toml on refs/heads/real");
}

#[test]
fn pre_push_enforces_rules_without_server_hook() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    test_env.get_server().run_shell("rm hooks/pre-receive");
    fixture.amend_commit("Rewritten");
    let url = format!("'file://{}'", test_env.get_remote_path().display());
    fixture.agent.run_shell(&format!("git remote add second {url} && git config url.{url}.insteadOf short:"));
    for remote in ["origin", &url, "second", "short:", "../../remote.git/", "../../remote"] {
        fixture
            .agent
            .try_run_shell(&format!("git push -f {remote} main"))
            .assert_exit_code(1)
            .assert_output_contains(APPROVAL_REQUIRED);
    }
    fixture.approve_push("main");
    fixture.agent.assert_push_accepted("-f origin main");

    let fork = test_env.create_machine("fork");
    fork.run_shell("git init -q --bare");
    fixture.agent.assert_push_accepted(&format!("'{}' main", fork.working_directory.display()));
    fixture.amend_commit("Again");
    fixture.agent.assert_push_accepted(&format!("-f '{}' main", fork.working_directory.display()));
    install_gate_hook(&fork, "pre-receive");
    fixture.amend_commit("Guarded");
    fixture
        .agent
        .assert_push_rejected_by_server(&format!("-f '{}' main", fork.working_directory.display()), APPROVAL_REQUIRED);
}

#[test]
fn pre_push_matches_equivalent_remote_urls() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    let (old, new) = (fixture.agent.run_shell("git rev-parse HEAD"), fixture.amend_commit("Rewritten"));
    // Network transports are disabled, so no connection is attempted.
    let agent = fixture.agent.with_env("GIT_ALLOW_PROTOCOL", "file");
    agent.run_shell("git remote set-url origin https://forge.invalid/Team/shop.git");
    for (url, status) in [
        ("git@forge.invalid:team/shop", 10),
        ("ssh://git@forge.invalid:2222/team/shop.git/", 10),
        ("git@forge.invalid:agent/shop.git", 0),
        ("https://other.invalid/Team/shop.git", 0),
    ] {
        agent
            .run_with_stdin(&format!("hook pre-push {url} {url}"), format!("HEAD {new} refs/heads/main {old}\n"))
            .assert_exit_code(status);
    }
}

#[test]
fn partial_clone_fetches_missing_policy_objects() {
    let test_env = TestEnvironment::new();
    let settings = format!("scan.baseline = 'baseline.txt'\n{APPROVAL_RULE}");
    let ApprovalFixture { agent, .. } = ApprovalFixture::new(&test_env, &settings);
    test_env.get_server().run_shell("git config uploadpack.allowFilter true");
    agent.assert_push_accepted("origin main~3:refs/heads/release/1");
    for filter in ["tree:0", "blob:none"] {
        let clone = test_env.create_clone_with_options(&filter[..4], &format!("--filter={filter} -b release/1"));
        clone.run_cli("init --personal").assert_exit_code(0);
        agent.commit_file("baseline.txt", format!("# {filter}\n"));
        agent.assert_push_accepted("");
        clone.run_shell("git fetch -q && git commit -q --amend -m Rewritten");
        clone.assert_push_rejected("-f", APPROVAL_REQUIRED);
        clone
            .assert_push_accepted(&format!("origin origin/main~:refs/heads/{0}-old HEAD:refs/heads/{0}", &filter[..4]));
    }
}

#[test]
fn ask_push_reports_no_required_approval_or_unknown_ref() {
    let test_env = TestEnvironment::new();
    let ApprovalFixture { agent, .. } = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    agent.commit_file("notes.md", "more");
    agent.run_cli("decision ask --push main").assert_exit_code(0).assert_output_contains("needs no Allow");
    assert_eq!(agent.run_json("decision list --all", 0)["requests"], json!([]));
    for invalid_refspec in ["nothing", "nothing:main", ":nothing", "''"] {
        agent
            .run_cli(&format!("decision ask --push {invalid_refspec}"))
            .assert_exit_code(2)
            .assert_output_contains("no such ref");
    }
    agent.run_cli("decision ask --push main --refine").assert_exit_code(2);
    agent.run_cli("decision ask").assert_exit_code(2);
}

#[test]
fn rejects_approval_rule_that_matches_nothing() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    install_gate_hooks(&test_env, &[&laptop]);
    for (rule, expected_message) in [
        ("", "neither `refs` nor `commands`"),
        ("refs = ['refs/heads/main']", "`refs` needs `on`"),
        ("on = ['delete']\ncommands = ['x']", "`on` needs `refs`"),
        ("refs = ['main']\non = ['delete']", "not a full name"),
        ("refs = ['refs/tags/']\non = ['delete']", "end it with /*"),
        ("refs = ['refs/heads/[']\non = ['delete']", "not a pattern"),
        ("refs = ['refs/heads/main']\non = ['force']", "force-push"),
        ("commands = [' ']", "a command is blank"),
    ] {
        laptop.commit_file(CONFIG_PATH, format!("[[approval]]\n{rule}\n"));
        laptop.assert_push_rejected("", expected_message);
    }
}

#[test]
fn clock_override_does_not_revalidate_allow() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    for (hours, options, reason) in
        [(-2, "--expires 1h", "is expired"), (-25, "", "more than 24 hours ago"), (3, "", "ahead")]
    {
        let override_time = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(hours)).to_string();
        let key =
            TestKey { path: fixture.approver_key.path.clone(), public_key: fixture.approver_key.public_key.clone() };
        let fixture = ApprovalFixture {
            agent: fixture.agent.with_time(&override_time),
            approver: fixture.approver.with_time(&override_time),
            approver_key: key,
        };
        fixture.amend_commit(&format!("At{hours}"));
        let request = &fixture.request_approvals(&format!("main {options}"))[0];
        let (id, key) = (request["id"].as_str().unwrap(), fixture.approver_key.path.display());
        fixture.approver.run_cli(&format!("decision answer {id} --allow --key '{key}' --sync"));
        fixture.agent.assert_push_rejected("-f origin main", reason);
    }
}
