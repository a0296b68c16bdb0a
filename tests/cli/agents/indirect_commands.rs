//! Approval rules apply to what a command line starts indirectly, and not to harmless forms.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::{TestApprover, assert_contains, evaluate_command};
use crate::support::{Machine, TestEnvironment, create_fake_token};

const RULES: &str = "[[approval]]\ncommands = ['terraform apply', 'git push --force', 'rm -rf /*', 'kubectl delete']\n";

/// Model-labelled commands, and the files of the project in which they run.
#[derive(Deserialize)]
struct CaseGroup {
    files: BTreeMap<String, String>,
    asks: Vec<String>,
    passes: Vec<String>,
}

fn clone_with_config(test_env: &TestEnvironment, config: &str) -> Machine {
    let machine = test_env.create_clone("laptop");
    machine.commit_file(".majordomus/config.toml", config);
    machine.run_shell("git push -q");
    machine
}

#[test]
fn labelled_commands_ask_or_pass() {
    let groups: Vec<CaseGroup> =
        serde_json::from_str(include_str!("../../../fixtures/approval-commands.json")).unwrap();
    let mut failures = Vec::new();
    for CaseGroup { files, asks, passes } in groups {
        let test_env = TestEnvironment::new();
        let machine = clone_with_config(&test_env, RULES);
        for (path, text) in files {
            machine.write_file(&path, text);
        }
        for command in asks.iter().chain(&passes) {
            let denial = evaluate_command(&machine, "codex", command);
            let is_expected = denial.as_ref().map_or(passes.contains(command), |reason| {
                asks.contains(command) && reason.contains("approval rule `")
            });
            failures.extend((!is_expected).then(|| format!("{command:?}: {denial:?}")));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn request_shows_the_inner_command_and_its_location() {
    let test_env = TestEnvironment::new();
    let machine = clone_with_config(&test_env, RULES);
    let approver = TestApprover::register(&machine);
    machine.write_file("package.json", "{\n \"scripts\": {\n  \"lint\": \"eslint . && kubectl delete --all\"\n }\n}\n");
    machine.write_file(".env", "NAMESPACE=value-from-env-file\n");
    machine.write_file("down.sh", format!(". ./.env\nkubectl delete -n $NAMESPACE --token {}\n", create_fake_token()));
    machine.write_file("Makefile", "all: up\n\nup:\n\techo start\n\tterraform apply\n");
    let cases = [
        ("npm run lint", json!({"text": "kubectl delete --all", "file": "package.json", "line": 3})),
        ("sh down.sh", json!({"text": "kubectl delete -n … --token [masked]", "file": "down.sh", "line": 2})),
        ("make", json!({"text": "terraform apply", "file": "Makefile", "line": 5})),
        ("terraform apply", json!(null)),
    ];
    for (command, expected) in cases {
        let (_, requests) = approver.answer_during(&["--deny"], || evaluate_command(&machine, "codex", command));
        assert_eq!(requests[0]["matched_command"], expected, "{command}");
        if command == "npm run lint" {
            let show_output = machine.run_cli(&format!("decision show {}", requests[0]["id"].as_str().unwrap()));
            assert_contains(show_output.stdout.clone(), "kubectl delete --all");
            assert_contains(show_output.stdout, "package.json:3");
            machine
                .run_cli("decision list --all")
                .assert_output_contains("npm run lint, which runs kubectl delete --all");
        }
    }
}

#[test]
fn denial_names_the_part_that_was_not_followed() {
    let test_env = TestEnvironment::new();
    let machine = clone_with_config(&test_env, RULES);
    machine.write_file("large.sh", "# padding\n".repeat(120_000));
    machine.write_file("growing.sh", "sh growing.sh \"$@\" x\n");
    machine.write_file("Makefile", "A = $(A)$(A)\nall:\n\tterraform $(A) apply\n");
    for (command, expected) in [
        ("ls && git push $flags", "Not followed: `git push $flags` depends on a value"),
        ("ls; bash absent.sh", "Not followed: the script `absent.sh` was not found"),
        ("sh large.sh", "the script `large.sh` is larger than the limit of 1 MiB"),
        ("sh growing.sh", "growing.sh is past the limit of 32 levels"),
        ("make", "Makefile"),
        ("ls\necho 'unclosed", "line 2 of the command was parsed only in part"),
    ] {
        assert_contains(evaluate_command(&machine, "codex", command), expected);
    }
}

#[test]
fn configured_refspec_forces_a_plain_push() {
    let test_env = TestEnvironment::new();
    let machine = clone_with_config(&test_env, RULES);
    machine.run_shell("git config remote.origin.push +main:main");
    assert_contains(evaluate_command(&machine, "codex", "git push"), "git push --force");
    assert_eq!(evaluate_command(&machine, "codex", "git push origin topic"), None);
}

#[test]
fn error_under_scan_leaves_the_rules_in_force() {
    let test_env = TestEnvironment::new();
    let machine = test_env.create_clone("laptop");
    for scan in ["[scan]\nexlude = ['commands/**']\n", "[scan] # commands\nexclude = 'a'\n", "[scan]\nexclude = ['a]\n"]
    {
        for config in [format!("{scan}{RULES}"), format!("{RULES}{scan}"), scan.to_owned()] {
            machine.commit_file(".majordomus/config.toml", &config);
            machine.run_shell("git push -q");
            assert_eq!(evaluate_command(&machine, "codex", "ls"), None, "{config}");
            assert_eq!(
                evaluate_command(&machine, "codex", "terraform apply").is_some(),
                config.contains(RULES),
                "{config}"
            );
        }
    }
    for config in [
        "[scan]\ncommands = ['ls']\n",
        "[scan]\nx = 1\n[[approval]]\ncomands = ['x']\n",
        "[scan]\napproval]]\ncommands = ['x']\n",
    ] {
        machine.commit_file(".majordomus/config.toml", config);
        machine.run_shell("git push -q");
        assert_contains(evaluate_command(&machine, "codex", "ls"), "config.toml");
    }
}

#[test]
fn init_is_reserved_while_it_would_add_the_records_remote() {
    let test_env = TestEnvironment::new();
    let machine = clone_with_config(&test_env, "[sync]\nauto = true\nremote = 'private'\nurl = '../private.git'\n");
    for command in ["git majordomus init", "git-majordomus --format json init --personal"] {
        assert_contains(evaluate_command(&machine, "codex", command), "belongs to the person");
    }
    machine.run_cli("brief").assert_exit_code(0).assert_output_contains("Hint for the user: run `git majordomus init`");
    assert_eq!(evaluate_command(&machine, "codex", "git majordomus init --help"), None);
    machine.run_shell("git remote add private ../private.git");
    assert_eq!(evaluate_command(&machine, "codex", "git majordomus init"), None);
}

#[test]
fn moving_the_trunk_is_reserved() {
    let test_env = TestEnvironment::new();
    let machine = clone_with_config(&test_env, RULES);
    for command in [
        "git remote set-head origin topic",
        "git -C . remote -v set-head origin --delete",
        "git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/topic",
        "git update-ref -m note refs/remotes/origin/main HEAD",
        "git update-ref --stdin <<< 'delete refs/remotes/origin/main'",
        "git branch -dr origin/main",
        "git fetch origin +topic:refs/remotes/origin/main",
        "git fetch . '+refs/heads/*:refs/remotes/origin/*'",
        "git push . HEAD:refs/remotes/origin/main",
        "git config remote.origin.fetch +topic:refs/remotes/origin/main",
        "git remote remove origin",
        "echo 'ref: refs/remotes/origin/topic' > .git/refs/remotes/origin/HEAD",
        "git majordomus continuity sync --repair",
    ] {
        assert!(
            evaluate_command(&machine, "codex", command).is_some_and(|reason| reason.contains("belongs to the person")),
            "{command}"
        );
    }
    for command in [
        "git remote -v; git remote show origin; git remote add upstream ../other; git remote remove upstream",
        "git remote set-head -h",
        "git symbolic-ref --short refs/remotes/origin/HEAD",
        "git fetch origin '+refs/heads/*:refs/remotes/origin/*' main:refs/remotes/origin/main",
        "git fetch origin pull/1/head:refs/remotes/origin/pr/1",
        "git branch -dr origin/topic; git update-ref refs/heads/topic HEAD",
    ] {
        assert_eq!(evaluate_command(&machine, "codex", command), None, "{command}");
    }
}
