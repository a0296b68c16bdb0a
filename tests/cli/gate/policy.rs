//! Tests that adding an approver or removing a rule requires an Allow.

use super::approvals::{APPROVAL_REQUIRED, APPROVAL_RULE, ApprovalFixture, CONFIG_PATH, extract_ask_command};
use crate::support::{Machine, TestEnvironment, wait_until};

pub const SIGNERS_PATH: &str = ".majordomus/signers";

fn create_signer_line(machine: &Machine, name: &str, role: &str) -> String {
    format!("{name} namespaces=\"majordomus-{role}\" {}\n", machine.generate_key(name).public_key)
}

pub fn commit_new_signer(machine: &Machine, name: &str, role: &str) {
    machine.commit_file(SIGNERS_PATH, machine.read_file(SIGNERS_PATH) + &create_signer_line(machine, name, role));
}

#[test]
fn changing_approvers_or_config_requires_allow() {
    let test_env = TestEnvironment::new();
    let ApprovalFixture { agent, approver_key: key, .. } = ApprovalFixture::new(&test_env, "# No rule.\n");
    let (agent_signer_line, approver_public_key) = (create_signer_line(&agent, "own", "approver"), &key.public_key);
    for (change, reason) in [
        (format!("echo '{agent_signer_line}' >>{SIGNERS_PATH}"), APPROVAL_REQUIRED),
        (format!("grep -v ^ada {SIGNERS_PATH} >rest && mv rest {SIGNERS_PATH}"), APPROVAL_REQUIRED),
        (
            format!("echo 'demoted namespaces=\"majordomus-device\" {approver_public_key}' >>{SIGNERS_PATH}"),
            APPROVAL_REQUIRED,
        ),
        ("git majordomus trust retire ada".to_owned(), APPROVAL_REQUIRED),
        (format!("echo 'repository = \"other\"' >>{CONFIG_PATH}"), APPROVAL_REQUIRED),
        (format!("rm {CONFIG_PATH}"), APPROVAL_REQUIRED),
        ("rm -r .majordomus".to_owned(), APPROVAL_REQUIRED),
        ("mv .majordomus .elsewhere && ln -s .elsewhere .majordomus".to_owned(), "policy_unreadable"),
        (format!("mv {SIGNERS_PATH} list && ln -s ../list {SIGNERS_PATH}"), "policy_unreadable"),
        (format!("echo 'not a signer' >>{SIGNERS_PATH}"), "policy_unreadable"),
    ] {
        agent.run_shell(&format!("git reset -q --hard origin/main && {change}\ngit add -A && git commit -qm Change"));
        agent.assert_push_rejected("origin main", reason);
    }
    agent.assert_push_rejected("-f origin origin/main~2:refs/heads/main", APPROVAL_REQUIRED);
    test_env.get_server().run_shell("git config receive.denyDeleteCurrent ignore");
    agent.assert_push_rejected("origin :main", "removing the policy");
}

#[test]
fn policy_change_on_branch_is_accepted_but_has_no_effect() {
    let test_env = TestEnvironment::new();
    let ApprovalFixture { agent, .. } = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    commit_new_signer(&agent, "own", "approver");
    agent.assert_push_accepted("origin main:side main:master main:refs/tags/main main:refs/tags/HEAD");
    agent.assert_push_rejected("origin origin/side:refs/heads/main", APPROVAL_REQUIRED);

    test_env.get_server().run_shell("git update-ref -d refs/heads/master && git symbolic-ref HEAD refs/heads/gone");
    agent.assert_push_rejected_by_server("origin main", "changing the approvers");
    for conflicting_branch in ["master", "gone"] {
        agent.assert_push_rejected_by_server(&format!("origin HEAD:refs/heads/{conflicting_branch}"), "trunk_unknown");
    }
}

#[test]
fn changing_devices_requires_allow_only_with_approval_rule() {
    for (config, is_protected) in [("", false), (APPROVAL_RULE, true), ("[[approval]]\ncommands = ['deploy']\n", true)]
    {
        let test_env = TestEnvironment::new();
        let ApprovalFixture { agent, .. } = ApprovalFixture::new(&test_env, config);
        agent.commit_file(SIGNERS_PATH, format!("# Who may sign.\r\n\r\n{}", agent.read_file(SIGNERS_PATH)));
        agent.assert_push_accepted("");
        commit_new_signer(&agent, "desktop", "device");
        if is_protected {
            agent.assert_push_rejected("", "changing the devices");
        } else {
            agent.assert_push_accepted("");
        }
    }
}

#[test]
fn unlisted_device_gets_hint_to_ask_from_listed_device() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    let desktop = test_env.create_clone("desktop");
    desktop.run_shell("git majordomus init --name desktop && git commit -qam 'List the desktop'");
    let stderr = desktop
        .try_run_shell("git push -q")
        .assert_exit_code(1)
        .assert_output_contains("does not list this device")
        .stderr;

    desktop.assert_push_accepted("origin HEAD:refs/heads/enrol");
    let command = extract_ask_command(&stderr);
    let ask_report = fixture
        .agent
        .try_run_shell(&format!("git fetch -q && {command} --wait 0 --format json"))
        .assert_exit_code(11)
        .parse_json();
    fixture.answer_request(&ask_report["request"], "allow");
    desktop.assert_push_accepted("");
}

#[test]
fn policy_allow_uses_documented_digest_and_remains_valid_after_rebase() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    let agent = &fixture.agent;
    commit_new_signer(agent, "grace", "approver");
    let request = fixture.request_approvals("main").remove(0);
    let digest_script =
        include_str!("../../../docs/gate.md").split("```sh\n").find(|block| block.starts_with("digest()"));
    let digest_script = digest_script.unwrap().split("\n}\n").next().unwrap();
    for (version, commit) in [("before", "origin/main"), ("after", "main")] {
        assert_eq!(
            request["subject"]["policy"][version],
            agent.run_shell(&format!("{digest_script}\n}}\ndigest {commit}"))
        );
    }
    fixture.answer_request(&request, "allow");

    commit_new_signer(agent, "own", "approver");
    agent.assert_push_rejected("", APPROVAL_REQUIRED);
    fixture.approver.run_shell("git pull -q && echo more >>notes.md && git commit -qam More && git push -q");
    agent.run_shell("git reset -q --hard HEAD~ && git pull -q --rebase");
    agent.assert_push_accepted("");
}

#[test]
fn approver_cannot_allow_its_own_addition() {
    let test_env = TestEnvironment::new();
    let ApprovalFixture { agent, .. } = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    let agent_key = agent.generate_key("own");
    for scope_flag in ["", "--personal"] {
        agent.run_cli(&format!("trust add own '{}' --approver {scope_flag}", agent_key.public_key)).assert_exit_code(0);
    }
    agent.run_shell("git commit -qam Enrol");
    let ask_report = agent.run_json("decision ask --push main --sync --wait 0", 11);
    let request = agent.find_local_record(ask_report["request"]["id"].as_str().unwrap());
    let record_json = agent.build_record_json(&agent_key, "answer", &[&request], serde_json::json!({"value": "allow"}));
    agent.create_record_ref("decisions", &agent.forge_record(&agent_key, &record_json, &[&request]));
    agent.assert_push_rejected("origin main 'refs/majordomus/*:refs/majordomus/*'", APPROVAL_REQUIRED);
}

#[test]
fn trunk_cannot_override_server_approver_without_allow() {
    let test_env = TestEnvironment::new();
    let [agent] = test_env.create_trusted_clones(["agent"]);
    let server = test_env.get_server();
    super::install_gate_hooks(&test_env, &[]);
    server.write_file("company", create_signer_line(&server, "ada", "approver"));
    server.run_shell("git config majordomus.signersFile company");
    commit_new_signer(&agent, "own", "approver");
    agent.assert_push_rejected_by_server("", "changing the approvers");
    server.run_shell("git config --unset majordomus.signersFile");
    agent.assert_push_accepted("");
}

#[test]
fn single_ask_waits_for_ref_and_policy_approvals() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    let agent = &fixture.agent;
    agent.run_shell(&format!("rm {CONFIG_PATH} && git commit -qa --amend -m 'Drop the rule'"));
    agent
        .assert_push_rejected("-f origin main", "force-pushing")
        .assert_output_contains("changing .majordomus/config.toml");
    let requests = fixture.request_approvals("main");
    fixture.answer_request(&requests[0], "allow");
    agent.assert_push_rejected("-f origin main", "config.toml").assert_output_excludes("force-pushing");
    let partial_report = agent.run_json("decision ask --push main --sync --wait 1s", 11);
    assert_eq!(
        (&partial_report["requests"][0]["state"], &partial_report["request"]["id"]),
        (&"allowed".into(), &requests[1]["id"])
    );
    fixture.answer_request(&requests[1], "deny");
    agent.run_cli("decision list --sync").assert_exit_code(0);

    std::thread::scope(|scope| {
        let ask_thread = scope.spawn(|| agent.run_cli("decision ask 'Once more' --push main --sync --wait 4m"));
        fixture.answer_request(
            &wait_until("a new request", || {
                fixture.approver.run_json("decision list --sync", 0)["requests"].get(0).cloned()
            }),
            "allow",
        );
        ask_thread.join().unwrap().assert_exit_code(0).assert_output_contains("waiting up to 4 minutes");
    });
    agent.assert_push_accepted("-f origin main");
}
