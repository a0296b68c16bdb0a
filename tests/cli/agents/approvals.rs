//! Tests commands that match an approval rule, and the agents' permission requests.

use serde_json::{Value, json};

use super::{
    AGENTS, APPROVAL_RULES, TestApprover, assert_contains, build_shell_event, clone_with_rules, evaluate_command,
    parse_denial, parse_reply, run_hook,
};
use crate::support::{Machine, TestEnvironment, create_fake_token, wait_until};

fn assert_reasons(machine: &Machine, phrase: &str, commands: &[&str]) {
    for command in commands {
        let reason = evaluate_command(machine, "claude", command).unwrap_or_default();
        assert!(reason.contains(phrase) && reason.is_empty() == phrase.is_empty(), "{command}: {reason}");
    }
}

#[test]
fn rule_matches_through_wrappers() {
    let test_env = TestEnvironment::new();
    let machine = clone_with_rules(&test_env);
    machine.run_shell("git config alias.shove 'push -f'");
    machine.write_file("package.json", r#"{"scripts": {"ship": "npm run up", "up": "terraform apply"}}"#);
    machine.write_file("apps/api/package.json", r#"{"scripts": {"release": "npm publish", "build": "tsc"}}"#);
    machine.write_file("ops/outer", "#!/usr/bin/env bash\r\ncd ops && ./inner.sh\r\n");
    machine.write_file("ops/inner.sh", "sh inner.sh; terraform apply\n");
    machine.write_file("ops/alpine", "#!/bin/ash\nterraform apply\n");
    machine.write_file("ops/tabbed", "#!/usr/bin/env\tbash\t\nterraform apply\n");
    machine.write_file("ops/build.sh", "$BUILD --release\n");
    machine.write_file("ops/notes.py", "#!/usr/bin/env python3\nterraform apply\n");
    assert_reasons(
        &machine,
        "falls under the approval rule",
        &[
            "env A=1 terraform -chdir=x apply -auto-approve",
            "sh -c '(cd x && git -C . push origin main -uf)'",
            "git push origin +main",
            "ops/alpine",
            "ops/tabbed",
            "git shove",
            "npm run ship",
            "pnpm -r release",
            "yarn workspace api release",
            "ops/outer",
            "bash -eu ops/inner.sh",
            "cd ops; . ./inner.sh",
            "git majordomus run -- terraform apply",
            "git-majordomus --format json run --timeout 5m terraform apply",
        ],
    );
    assert_reasons(
        &machine,
        "may fall under the approval rule",
        &[
            "git push $flags",
            "$command",
            "cat steps | sh",
            "retry 3 terraform apply",
            "alias tf=terraform\ntf apply",
            "echo \"$steps\" > new.sh && bash new.sh",
            "echo 'unclosed",
        ],
    );
    assert_reasons(
        &machine,
        "",
        &[
            "terraform plan",
            "pnpm -r build",
            "sh ops/build.sh",
            "git push",
            "echo terraform apply",
            "ops/notes.py",
            "bash -n ops/inner.sh",
        ],
    );
}

/// Returns the `commands` for which requiring approval differs from `expected`.
fn find_misclassified_commands<'c>(commands: &[&'c str], expected: bool) -> Vec<&'c str> {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    let extra_rules = "[[approval]]\ncommands = ['./deploy.sh', 'gh pr merge', 'git reset --hard', 'aws s3 rm']\n";
    machine.commit_file(".majordomus/config.toml", format!("{APPROVAL_RULES}{extra_rules}"));
    machine.run_shell("git push -q && git config alias.shove 'push -f'");
    machine.write_file("package.json", r#"{"scripts": {"test": "jest", "up": "terraform apply"}}"#);
    machine.write_file("deploy.sh", "echo deploying\n");
    machine.write_file("old.sh", "echo harmless\n");
    machine.write_file("ship.sh", "npm publish\n");
    commands.iter().copied().filter(|command| requires_approval(&machine, command) != expected).collect()
}

fn requires_approval(machine: &Machine, command: &str) -> bool {
    evaluate_command(machine, "codex", command).is_some_and(|reason| reason.contains("approval rule"))
}

#[test]
fn rule_matches_in_runners_strings_and_generated_scripts() {
    let commands = [
        "bash -e deploy.sh prod",
        "bash old.sh terraform apply",
        "cat > old.sh <<'EOF'\nterraform apply\nEOF\nbash old.sh",
        "echo 'terraform apply' > new; chmod +x new; ./new",
        "printf '%s ' terraform apply > new; . ./new",
        "bash <(echo terraform apply)",
        "source <(cat steps)",
        "source /dev/stdin <<< 'terraform apply'",
        "nix develop -c terraform apply",
        "fd -e tf -x terraform apply",
        "parallel terraform ::: apply",
        "retry 'cd infra && terraform apply'",
        "tmux send-keys -t 0 'npm publish' Enter",
        "python3 -c 'import subprocess; subprocess.run([\"terraform\", \"apply\"])'",
        "node -e \"require('child_process').execSync('npm publish')\"",
        "cd \"$there\" && npm run up",
        "cd \"$(git rev-parse --show-toplevel)\" && npm run up",
        "cd \"$(mktemp -d)\" && npm run unheard-of",
        "cd \"$there\" && ./ship.sh",
        "git -C \"$there\" shove",
        "git push origin $(git rev-parse --force)",
        "git push origin \"+$(git branch --show-current)\"",
        "pwd() { echo -f; }; git push $(pwd)",
        "gh pr $verb 1",
        "kubectl -n $namespace $verb pod",
        "kubectl $verb get",
        "eval \"$(cat steps)\"",
    ];
    assert_eq!(find_misclassified_commands(&commands, true), [""; 0]);
}

#[test]
fn common_runtime_expansions_require_no_approval() {
    let commands = [
        "git push -u origin \"$(git branch --show-current)\"",
        "branch=$(git rev-parse --abbrev-ref HEAD) && git push origin $branch",
        "git reset --soft $(git merge-base HEAD main)",
        "gh pr view $number",
        "aws s3 ls s3://$bucket/",
        "kubectl -n $namespace get pods",
        "kubectl -n prod logs $pod",
        "terraform -chdir=$folder plan",
        "cd \"$(git rev-parse --show-toplevel)\" && npm test",
        "cd \"$there\" && bash build.sh",
        "$PYTHON -m pytest; ${CC:-gcc} main.c",
        "eval \"$(pyenv init -)\"; eval \"$(ssh-agent -s)\"; source <(kubectl completion bash)",
        "cat > try.sh <<'EOF'\necho \"$1\"\nEOF\nbash try.sh",
        "echo \"KEY=$KEY\" > .env && . ./.env; source \"$settings\"",
        "chmod +x deploy.sh; file deploy.sh; fd deploy.sh",
        "python3 -c 'print(\"npm publish\")'",
        "tracker add 'Check that `npm publish` works'",
    ];
    assert_eq!(find_misclassified_commands(&commands, false), [""; 0]);
}

#[test]
fn trunk_rules_apply_in_any_working_directory() {
    let test_env = TestEnvironment::new();
    let machine = clone_with_rules(&test_env);
    machine.run_shell(
        "git rm -qr .majordomus && git commit -qm 'Drop the rules' && git worktree add -q ../linked
                git init -q nested",
    );
    assert_contains(evaluate_command(&machine, "codex", "npm publish"), "approval rule");
    assert_contains(evaluate_command(&machine.with_directory("../linked"), "codex", "npm publish"), "approval rule");
    for other_directory in
        [machine.with_directory(".."), machine.with_directory("nested"), machine.with_directory("gone")]
    {
        let event = build_shell_event(&other_directory, "codex", json!({"command": "npm publish"}));
        assert_contains(parse_denial("codex", run_hook(&machine, "codex", &event)), "approval rule");
    }
    assert_eq!(evaluate_command(&machine.with_directory(".."), "claude", "npm publish"), None);
    assert_contains(
        evaluate_command(
            &machine.with_directory("..").with_env("CLAUDE_PROJECT_DIR", &machine.working_directory),
            "claude",
            "npm publish",
        ),
        "rule",
    );

    machine.run_shell("git push -q && rm -rf nested");
    machine.commit_file(".majordomus/config.toml", APPROVAL_RULES);
    assert_eq!(evaluate_command(&machine, "codex", "npm publish"), None);
}

#[test]
fn command_runs_only_after_its_own_request_is_allowed() {
    let test_env = TestEnvironment::new();
    let machine = clone_with_rules(&test_env);
    let approver = TestApprover::register(&machine);
    for agent in AGENTS {
        assert_eq!(
            approver.answer_during(&["--allow"], || evaluate_command(&machine, agent, "terraform apply")).0,
            None
        );
        assert_contains(
            approver.answer_during(&["--deny"], || evaluate_command(&machine, agent, "terraform apply")).0,
            "ada denied it",
        );
    }
    let (reason, _) =
        approver.answer_during(&["--text 'Plan it first'"], || evaluate_command(&machine, "claude", "terraform apply"));
    assert_contains(reason, "ada did not allow it, and replied: Plan it first");

    machine.run_shell("git config majordomus.approvalWait 200ms");
    assert_contains(evaluate_command(&machine, "claude", "terraform apply"), "Nobody answered");
    let expected = ["allowed", "denied", "allowed", "denied", "allowed", "denied", "refined", "withdrawn"];
    assert_eq!(approver.list_request_states(), expected);
}

#[test]
fn approval_times_out_before_host_timeout() {
    let test_env = TestEnvironment::new();
    let machine = clone_with_rules(&test_env);
    let approver = TestApprover::register(&machine);
    let event = build_shell_event(&machine, "gemini", json!({"command": "npm publish"}));
    let output = machine.run_with_stdin("hook gemini --host-timeout 8s", event.to_string());
    assert_contains(parse_denial("gemini", parse_reply(output)), "Nobody answered");
    assert_eq!(approver.list_request_states(), ["withdrawn"]);
}

#[test]
fn request_contains_full_command_with_secrets_masked() {
    let test_env = TestEnvironment::new();
    let machine = clone_with_rules(&test_env);
    let approver = TestApprover::register(&machine);
    let token = create_fake_token();
    let command = format!("TOKEN={token} npm publish --userconfig {}/.npmrc", machine.home.display());
    let (reason, requests) = approver.answer_during(&["--allow"], || evaluate_command(&machine, "claude", &command));
    assert_eq!(reason, None);
    let subject =
        json!({"command": {"text": "TOKEN=[masked] npm publish --userconfig ~/.npmrc", "directory": "~/project"}});
    assert_eq!(requests[0]["subject"], subject);
}

#[test]
fn remote_approver_can_answer_with_auto_sync() {
    let test_env = TestEnvironment::new();
    let [laptop, phone] = test_env.create_trusted_clones(["laptop", "phone"]);
    phone.commit_file(".majordomus/config.toml", APPROVAL_RULES);
    let approver = TestApprover::register(&phone);
    laptop.run_shell("git pull -q && git config majordomus.autoSync true");
    std::thread::scope(|scope| {
        let guard_thread = scope.spawn(|| evaluate_command(&laptop, "codex", "npm publish"));
        let request = wait_until("a request", || phone.run_json("decision list --sync", 0)["requests"].get(0).cloned());
        let (id, key) = (request["id"].as_str().unwrap(), approver.key.path.display());
        phone.run_cli(&format!("decision answer {id} --allow --key '{key}' --sync")).assert_exit_code(0);
        assert_eq!(guard_thread.join().unwrap(), None);
    });
    laptop.run_shell("git config majordomus.approvalWait 0");
    assert_contains(evaluate_command(&laptop, "codex", "npm publish"), "Nobody answered");
    laptop.publish_handover("Publish it", "");
    phone.run_cli("decision list --sync").assert_exit_code(0);
    assert_eq!(approver.list_request_states(), ["allowed", "withdrawn"]);
    assert_eq!(test_env.get_server().list_handover_refs().len(), 1);
}

fn build_permission_event(machine: &Machine, tool: &str, input: Value) -> Value {
    json!({"cwd": machine.working_directory, "hook_event_name": "PermissionRequest", "tool_name": tool, "tool_input": input})
}

#[test]
fn permission_request_returns_approver_decision_or_nothing() {
    let test_env = TestEnvironment::new();
    let machine = clone_with_rules(&test_env);
    let bash_event = build_permission_event(
        &machine,
        "Bash",
        json!({"command": "make", "description": "Harmless", "dangerouslyDisableSandbox": true}),
    );
    assert!(run_hook(&machine, "claude", &bash_event).is_null());

    let approver = TestApprover::register(&machine);
    let (allow_response, requests) = approver.answer_during(&["--allow"], || run_hook(&machine, "claude", &bash_event));
    let expected = json!({"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}});
    assert_eq!(allow_response, json!({"hookSpecificOutput": expected}));
    assert_eq!(requests[0]["subject"]["command"]["text"], "make");
    assert_contains(requests[0]["message"].to_string(), "dangerouslyDisableSandbox");

    let write_event = build_permission_event(
        &machine,
        "Write",
        json!({"file_path": machine.working_directory.join("a.txt"), "content": "new text"}),
    );
    let (deny_response, requests) = approver.answer_during(&["--deny"], || run_hook(&machine, "codex", &write_event));
    assert_eq!(
        deny_response["hookSpecificOutput"]["decision"],
        json!({"behavior": "deny", "message": "ada denied this."})
    );
    assert_contains(requests[0]["message"].to_string(), "~/project/a.txt");

    machine.run_shell("git config majordomus.approvalWait 0");
    assert!(run_hook(&machine, "claude", &bash_event).is_null());
    assert!(run_hook(&machine, "claude", &build_permission_event(&machine, "AskUserQuestion", json!({}))).is_null());
    assert_eq!(approver.list_request_states(), ["allowed", "denied", "withdrawn"]);
    machine.run_shell("git config majordomus.approvalWait soon");
    assert_eq!(
        machine
            .run_with_stdin("hook claude", bash_event.to_string())
            .assert_exit_code(1)
            .assert_output_contains("approvalWait")
            .stdout,
        ""
    );
}

#[test]
fn guards_denial_includes_the_approvers_reason() {
    let test_env = TestEnvironment::new();
    let machine = clone_with_rules(&test_env);
    let approver = TestApprover::register(&machine);
    assert_contains(
        approver
            .answer_during(&["--deny --reason 'Only to staging'"], || {
                evaluate_command(&machine, "claude", "git push --force origin main").unwrap()
            })
            .0,
        "Their reason: Only to staging",
    );
}
