//! Tests that approval rules apply regardless of how a push addresses the protected repository.

use super::approvals::{APPROVAL_REQUIRED, APPROVAL_RULE, ApprovalFixture, CONFIG_PATH};
use crate::support::TestEnvironment;

#[test]
fn force_push_rule_applies_to_deletion() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(
        &test_env,
        "[[approval]]\nrefs = ['refs/heads/release', 'refs/tags/*']\non = ['force-push']\n",
    );
    fixture.agent.assert_push_accepted("origin main:refs/heads/release main:refs/tags/v1");
    for name in ["refs/heads/release", "refs/tags/v1"] {
        fixture.agent.assert_push_rejected(&format!("origin :{name}"), &format!("deleting {name}"));
        fixture.approve_push(&format!(":{name}"));
        fixture.agent.assert_push_accepted(&format!("origin :{name}"));
    }
}

#[test]
fn pre_push_resolves_ssh_host_aliases() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    let (old, new) = (fixture.agent.run_shell("git rev-parse HEAD"), fixture.amend_commit("Rewritten"));
    // No transport is allowed, and `ssh -G` does not connect.
    let agent = fixture.agent.with_env("GIT_ALLOW_PROTOCOL", "file");
    let hosts = [("Work", "forge.invalid"), ("firewalled", "ssh.forge.invalid"), ("mirror", "other.invalid")];
    agent.write_file("../ssh_config", hosts.map(|(alias, host)| format!("Host {alias}\nHostName {host}\n")).concat());
    agent.run_shell("git config core.sshCommand 'ssh -F \"$HOME/ssh_config\"'");
    let input = format!("HEAD {new} refs/heads/main {old}\n");
    for origin in ["https://forge.invalid/team/shop.git", "git@firewalled:team/shop"] {
        agent.run_shell(&format!("git remote set-url origin {origin}"));
        for (url, status) in [
            ("git@Work:team/shop.git", 10),
            ("ssh://git@forge.invalid/team/shop", 10),
            ("git@Work:agent/shop.git", 0),
            ("git@mirror:team/shop.git", 0),
        ] {
            agent.run_with_stdin(&format!("hook pre-push {url} {url}"), input.clone()).assert_exit_code(status);
        }
    }
    agent
        .with_env("GIT_SSH_COMMAND", "false")
        .run_with_stdin("hook pre-push mirror:team/shop", input)
        .assert_exit_code(10)
        .assert_output_contains(APPROVAL_REQUIRED);
}

#[test]
fn pre_push_applies_the_rules_of_upstream() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    test_env.get_server().run_shell("rm hooks/pre-receive");
    let agent = &fixture.agent;
    agent.run_shell(
        "git clone -q --bare . ../fork.git && git remote add upstream \"$(git remote get-url origin)\"
              git remote set-url origin ../fork.git",
    );
    fixture.amend_commit("Rewritten");
    agent.try_run_shell("git push -f upstream main").assert_exit_code(1).assert_output_contains(APPROVAL_REQUIRED);

    // The fork removes the rule, so its trunk has a different commit.
    agent.run_shell("git fetch -q upstream && git switch -qc relaxed");
    agent.commit_file(CONFIG_PATH, "");
    agent.run_shell("git push -qf --no-verify origin relaxed:main && git switch -q main");
    agent
        .try_run_shell("git push upstream main:refs/tags/v1 && git push upstream :refs/tags/v1")
        .assert_exit_code(1)
        .assert_output_contains(APPROVAL_REQUIRED);
    agent
        .try_run_shell("git push -f \"$(git remote get-url upstream)\" main")
        .assert_exit_code(1)
        .assert_output_contains("--remote upstream");
    let report = agent.run_json("decision ask --push main --remote upstream --wait 0", 11);
    let id = report["request"]["id"].as_str().unwrap();
    agent
        .run_cli(&format!("decision answer {id} --allow --key '{}'", fixture.approver_key.path.display()))
        .assert_exit_code(0);
    agent.run_shell("git push -qf upstream main");
}

#[test]
fn unreadable_policy_rejects_force_push() {
    for (config, expected_code) in [
        (format!("{APPROVAL_RULE}[scan]\nenable = ['typo']\n"), APPROVAL_REQUIRED),
        (format!("{APPROVAL_RULE}[scan"), "approval rules are unreadable"),
    ] {
        let test_env = TestEnvironment::new();
        let fixture = ApprovalFixture::new(&test_env, APPROVAL_RULE);
        test_env.get_server().run_shell("rm hooks/pre-receive");
        fixture.agent.commit_file(CONFIG_PATH, config);
        fixture.agent.run_shell("git push -q --no-verify && git push -q origin main:refs/tags/v1");
        fixture
            .agent
            .try_run_shell("git push origin :refs/tags/v1")
            .assert_exit_code(1)
            .assert_output_contains(expected_code);
        fixture
            .agent
            .try_run_shell("git push -f origin main~2:main")
            .assert_exit_code(1)
            .assert_output_contains(expected_code);
    }
}
