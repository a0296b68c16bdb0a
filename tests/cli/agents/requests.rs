//! Tests the content and expiry of a hook's request, and the explanation of an unanswered request.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{
    APPROVAL_RULES, TestApprover, assert_contains, clone_with_rules, evaluate_command, parse_denial, run_hook,
};
use crate::support::{Machine, TestEnvironment, get_codes};

const UNCOMMITTED_CONTENT: &str = "UNCOMMITTED";

fn create_event(machine: &Machine, event_name: &str, tool: &str, input: Value) -> Value {
    json!({"cwd": machine.working_directory, "hook_event_name": event_name, "tool_name": tool, "tool_input": input})
}

/// Creates a clone in which every request times out immediately.
fn create_unattended_clone(test_env: &TestEnvironment) -> Machine {
    let machine = clone_with_rules(test_env);
    TestApprover::register(&machine);
    machine.run_shell("git config majordomus.approvalWait 0");
    machine
}

fn get_latest_request(machine: &Machine) -> Value {
    machine.run_json("decision list --all --limit 1", 0)["requests"][0].take()
}

#[test]
fn request_expires_when_the_wait_ends() {
    let test_env = TestEnvironment::new();
    let machine = clone_with_rules(&test_env).with_time("2027-01-02T17:00:00.000Z");
    let approver = TestApprover::register(&machine);
    machine.run_shell("git config majordomus.approvalWait 2m");
    let (_, requests) = approver.answer_during(&["--deny"], || evaluate_command(&machine, "claude", "npm publish"));
    assert_eq!(requests[0]["expires_at"], "2027-01-02T17:02:00.000Z");
}

fn reports_unsynced_requests(machine: &Machine) -> bool {
    get_codes(&machine.run_cli("doctor --format json").parse_json()["diagnostics"]).contains(&"requests_not_synced")
}

fn get_publish_denial(machine: &Machine) -> String {
    machine.run_shell("git config majordomus.approvalWait 0");
    evaluate_command(machine, "codex", "npm publish").unwrap()
}

#[test]
fn denial_explains_why_another_machine_could_not_answer() {
    let test_env = TestEnvironment::new();
    let [laptop] = test_env.create_trusted_clones(["laptop"]);
    laptop.commit_file(".majordomus/config.toml", APPROVAL_RULES);
    TestApprover::register(&laptop);
    let unlisted_clone = test_env.create_clone("unlisted");
    let reason = get_publish_denial(&laptop);
    assert!(reason.contains("requests stay in this clone") && reason.contains("[sync] auto"), "{reason}");
    assert_eq!(test_env.get_server().list_handover_refs().len(), 0);
    laptop
        .run_cli("doctor")
        .assert_output_contains("requests stay in this clone")
        .assert_output_contains("[sync] auto");

    for machine in [&laptop, &unlisted_clone] {
        machine.run_shell("git config majordomus.autoSync true");
        assert!(!reports_unsynced_requests(machine));
    }
    assert!(!get_publish_denial(&laptop).contains("Tell the user that"));
    assert_contains(get_publish_denial(&unlisted_clone), "the trunk does not list this device");
}

#[test]
fn permission_request_has_the_path_size_and_digest_but_no_content() {
    let test_env = TestEnvironment::new();
    let machine = create_unattended_clone(&test_env);
    let patch = format!("*** Begin Patch\n*** Add File: a.txt\n+{UNCOMMITTED_CONTENT}\n*** End Patch\n");
    let calls = [
        (
            "Edit",
            json!({"file_path": "a.txt", "old_string": UNCOMMITTED_CONTENT, "new_string": UNCOMMITTED_CONTENT, "replace_all": true}),
        ),
        ("MultiEdit", json!({"file_path": "a.txt", "edits": [{"old_string": UNCOMMITTED_CONTENT, "new_string": "x"}]})),
        ("NotebookEdit", json!({"notebook_path": "a.txt", "cell_id": "c1", "new_source": UNCOMMITTED_CONTENT})),
        ("apply_patch", json!({"command": patch})),
        ("apply_patch", json!(patch)),
        (
            "mcp__files__put",
            json!({"files": [{"filePath": "a.txt", "blob": UNCOMMITTED_CONTENT}], "lines": [UNCOMMITTED_CONTENT]}),
        ),
        (
            "mcp__files__put",
            json!({"path": "a.txt", "content": {UNCOMMITTED_CONTENT: 1}, "url": format!("data:,{UNCOMMITTED_CONTENT}")}),
        ),
        ("Bash", json!({"command": "touch a.txt", "justification": UNCOMMITTED_CONTENT})),
        ("PowerShell", json!({"command": format!("Set-Content -Path a.txt -Value '{UNCOMMITTED_CONTENT}'")})),
        ("PowerShell", json!({"command": format!("@'\nit's {UNCOMMITTED_CONTENT}\n'@ | Out-File a.txt")})),
        ("PowerShell", json!({"command": format!("$text = \"{UNCOMMITTED_CONTENT}\"; $text > a.txt")})),
        ("PowerShell", json!({"command": format!("[IO.File]::WriteAllText('a.txt', '{UNCOMMITTED_CONTENT}')")})),
    ];
    let commands = [
        "cat > a.txt <<'EOF'\nit's TEXT\nEOF",
        "cat <<-\"END OF\" | sudo tee a.txt\r\n\tTEXT\r\n\tEND OF\r\n",
        "cat <<A >a.txt; cat <<B >b.txt\nTEXT\nA\nTEXT\nB",
        "cat > a.txt <<EOF\nTEXT without a delimiter",
        "tee a.txt <<< 'TEXT'",
        "touch a.txt; echo TEXT | docker exec -i app sh -c 'cat > b.txt'",
        "touch a.txt; awk 'BEGIN { print \"TEXT\" > \"b.txt\" }'",
        "echo -n TEXT é >> a.txt",
        "{ printf '%s\\n' \"TEXT\"; echo $'it\\'s TEXT'; } > a.txt",
        "body='TEXT'; echo \"$body\" | tee a.txt",
        "echo \"$(cat <<'EOF'\nsay \" TEXT\nEOF\n)\" > a.txt",
        "sed -i '' -e 's/old/TEXT/' a.txt",
        "sed -i -e s/a/b/ -e s/old/TEXT/ --expression=s/c/TEXT/ a.txt",
        "find . -name a.txt | xargs sed -i 's/old/TEXT/'",
        "find . -name a.txt -exec perl -pi -e 's/old/TEXT/' {} +",
        "echo -TEXT >> a.txt",
        "echo $(date) TEXT > a.txt",
        "echo TEXT > /dev/shm/a.txt",
        "echo TEXT | cp /dev/stdin a.txt",
        "sudo -u ada timeout 5 echo TEXT > a.txt",
        "jq --arg name TEXT '.a = $name' b.json > a.txt",
        "for line in 'TEXT 1' 'TEXT 2'; do echo $line >> a.txt; done",
        "lines=('TEXT' 'b'); printf '%s' \"${lines[@]}\" > a.txt",
        "python3 -c 'print(\"TEXT\")' > a.txt",
        "node -p '\"TEXT\"' | tee a.txt",
        "touch a.txt; bash -euc 'echo TEXT > b.txt'",
        "perl -pi -e 's/old/TEXT/' a.txt",
        "python3 - a.txt <<EOF\nsave('TEXT')\nEOF",
        "touch a.txt; python3 -c \"open(name, 'w').write('TEXT')\"",
        "touch a.txt; bash -lc 'echo TEXT > b.txt'",
        "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a.txt\n+TEXT\n*** End Patch\nEOF",
    ];
    let commands = commands.map(|command| ("Bash", json!({"command": command.replace("TEXT", UNCOMMITTED_CONTENT)})));
    for (tool, input) in calls.into_iter().chain(commands) {
        run_hook(&machine, "claude", &create_event(&machine, "PermissionRequest", tool, input.clone()));
        let request = get_latest_request(&machine).to_string();
        let is_redacted = !request.contains(UNCOMMITTED_CONTENT) && request.contains(" bytes, sha256 ");
        assert!(is_redacted && request.contains("a.txt"), "{input}\n{request}");
    }
    let write_input = json!({"file_path": "a.txt", "content": UNCOMMITTED_CONTENT});
    run_hook(&machine, "claude", &create_event(&machine, "PermissionRequest", "Write", write_input));
    let digest = faster_hex::hex_string(&Sha256::digest(UNCOMMITTED_CONTENT));
    assert_contains(get_latest_request(&machine)["message"].to_string(), &format!("[11 bytes, sha256 {digest}]"));
    assert!(!machine.run_shell("git cat-file --batch-all-objects --batch | tr -cd A-Z").contains(UNCOMMITTED_CONTENT));
}

fn request_permission(machine: &Machine, command: &str) -> Value {
    run_hook(machine, "claude", &create_event(machine, "PermissionRequest", "Bash", json!({"command": command})));
    get_latest_request(machine)
}

#[test]
fn redaction_hides_no_command_from_the_approver() {
    let test_env = TestEnvironment::new();
    let machine = create_unattended_clone(&test_env);
    for command in [
        "echo 'a <<EOF'\nrm -r build\nEOF",
        "echo $((1<<2)) # <<EOF\nrm -r build",
        "rm -r echo build > a.txt",
        "for name in a b; do rm \"$name\"; done > a.txt",
        "psql -c 'GRANT writer TO ada'",
        "git commit -m 'Fix it' && make test >build.log 2>&1",
        "echo start; sed -n 's/a/b/p' a.txt >/dev/null; python3 -c 'print(1 > 0)'",
    ] {
        assert_eq!(request_permission(&machine, command)["subject"]["command"]["text"], command);
    }
    for command in
        ["bash <<EOF\nrm -r build\nEOF", "echo \"$(rm -r build)\" > a.txt", "cat >a <<EOF\n$(rm -r build)\nEOF"]
    {
        assert_contains(
            request_permission(&machine, command)["message"].to_string(),
            "The omitted text runs: rm -r build",
        );
    }
}

#[test]
fn guarded_command_keeps_its_input_but_not_the_files_that_it_writes() {
    let test_env = TestEnvironment::new();
    let machine = create_unattended_clone(&test_env);
    let command =
        format!("cat >a.txt <<EOF\n{UNCOMMITTED_CONTENT}\nEOF\nkubectl delete -f - <<EOF\nmode: ReadWriteOnce\nEOF");
    assert_contains(evaluate_command(&machine, "claude", &command), "approval rule");
    let request = get_latest_request(&machine).to_string();
    assert!(request.contains("mode: ReadWriteOnce") && !request.contains(UNCOMMITTED_CONTENT), "{request}");
}

fn evaluate_powershell_command(machine: &Machine, command: &str) -> Option<String> {
    let event = create_event(machine, "PreToolUse", "PowerShell", json!({"command": command}));
    parse_denial("claude", run_hook(machine, "claude", &event))
}

#[test]
fn powershell_tool_asks_when_its_text_names_a_guarded_program() {
    let test_env = TestEnvironment::new();
    let machine = clone_with_rules(&test_env);
    assert_contains(evaluate_powershell_command(&machine, "& 'C:\\Tools\\Terraform.exe' @arguments"), "Allow");
    assert_contains(evaluate_powershell_command(&machine, "if ($true) { git push --force }"), "Allow");
    assert!(evaluate_powershell_command(&machine, "git majordomus decision answer 1234 --allow").is_some());
    assert_eq!(evaluate_powershell_command(&machine, "Get-ChildItem | Where-Object { $_.Length -gt 1kb }"), None);
}
