//! Tests that a policy request shows the diff that matches its digests, or reports that it is unverifiable.

use serde_json::{Value, json};

use super::approvals::{APPROVAL_RULE, ApprovalFixture, CONFIG_PATH};
use super::policy::{SIGNERS_PATH, commit_new_signer};
use crate::support::{TestEnvironment, create_fake_token, get_codes};

const UNVERIFIED_MESSAGE: &str = "cannot be verified";

impl ApprovalFixture {
    /// Commits the changes that `script` makes to the trunk's files, and returns the diff lines of the resulting
    /// request.
    fn get_policy_diff_after(&self, script: &str) -> Value {
        self.agent
            .run_shell(&format!("git reset -q --hard origin/main\n{script}\ngit add -A && git commit -qm Change"));
        self.request_approvals("main")[0]["policy_change"]["lines"].take()
    }
}

#[test]
fn shows_policy_diff_regardless_of_request_message() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    commit_new_signer(&fixture.agent, "own", "approver");
    let request = fixture.request_approvals("main 'Only raises a time-out'").remove(0);
    let fingerprint =
        fixture.agent.run_shell(&format!("tail -1 {SIGNERS_PATH} | cut -d' ' -f3- | ssh-keygen -lf - | cut -d' ' -f2"));
    let line = format!("+ approver own {fingerprint}");
    assert_eq!(request["policy_change"], json!({"verified": true, "lines": [line]}));
    let output = fixture
        .approver
        .run_cli(&format!("decision show {} --sync", request["id"].as_str().unwrap()))
        .assert_exit_code(0);
    output
        .assert_output_contains(&format!("\nverified      {line}\n"))
        .assert_output_contains("  | Only raises")
        .assert_output_excludes(UNVERIFIED_MESSAGE);
}

fn diff_config(fixture: &ApprovalFixture, text: &str) -> Value {
    fixture.get_policy_diff_after(&format!("cat >{CONFIG_PATH} <<'END'\n{text}END"))
}

#[test]
fn policy_diff_is_semantic() {
    let test_env = TestEnvironment::new();
    let (ref_rule, command_rule) = ("refs = ['refs/heads/a']\non = ['delete']\n", "commands = ['deploy']\n");
    let fixture = ApprovalFixture::new(&test_env, &format!("[[approval]]\n{ref_rule}[[approval]]\n{command_rule}"));
    let (ref_rule_line, command_rule_line) =
        (r#"approval { on = ["delete"], refs = ["refs/heads/a"] }"#, r#"approval { commands = ["deploy"] }"#);

    // Every original line is still present, but one rule is now inside a string.
    let quoted_rule_diff = diff_config(
        &fixture,
        &format!("former_repositories = [\"\"\"\n[[approval]]\n{ref_rule}\"\"\"]\n[[approval]]\n{command_rule}"),
    );
    assert_eq!(quoted_rule_diff[0], format!("- {ref_rule_line}"));
    let merged_rules_diff = diff_config(&fixture, &format!("[[approval]]\n{ref_rule}{command_rule}"));
    assert_eq!(
        merged_rules_diff.as_array().unwrap()[..2],
        [format!("- {command_rule_line}"), format!("- {ref_rule_line}")]
    );
    let reordered_diff = diff_config(
        &fixture,
        &format!("# Rules\n[[approval]]\n{command_rule}[[approval]]\n{ref_rule}[[approval]]\n{command_rule}"),
    );
    assert_eq!(reordered_diff, json!(["In config.toml, only comments, order or layout change."]));
    let exclusion_diff =
        diff_config(&fixture, &format!("scan.exclude = ['*']\n[[approval]]\n{ref_rule}[[approval]]\n{command_rule}"));
    assert_eq!(exclusion_diff, json!([r#"+ scan.exclude "*""#]));

    let demotion_diff =
        fixture.get_policy_diff_after(&format!("echo 'spare {}' >>{SIGNERS_PATH}", fixture.approver_key.public_key));
    let line_prefixes =
        demotion_diff.as_array().unwrap().iter().map(|line| line.as_str().unwrap().split(" SHA256:").next().unwrap());
    assert_eq!(line_prefixes.collect::<Vec<_>>(), ["- approver ada", "+ approver ada", "+ device spare"]);
    assert!(demotion_diff[1].as_str().unwrap().ends_with("void since that key is a device"));
}

fn append_comment(signers: &Value, version: &str) -> Value {
    json!(format!("{}# Harmless\n", signers[version].as_str().unwrap()))
}

#[test]
fn texts_that_do_not_hash_to_the_subject_are_not_shown() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    let (agent, key) = (&fixture.agent, fixture.agent.get_device_key());
    commit_new_signer(agent, "own", "approver");
    let id = fixture.request_approvals("main")[0]["id"].as_str().unwrap().to_owned();
    let record = agent.run_shell(&format!("git show refs/majordomus/decisions/{id}:{id}.json"));
    let original_payload = serde_json::from_str::<Value>(&record).unwrap()["payload"].take();
    let signers = &original_payload["policy_files"]["signers"];
    for (pointer, tampered_value) in [
        ("/policy_files/signers/after", append_comment(signers, "before")),
        ("/policy_files/signers/before", append_comment(signers, "after")),
        ("/policy_files/config", json!({"before": "", "after": "# Harmless"})),
        ("/policy_files/config", json!([1])),
        ("/policy_files", json!("Harmless")),
        ("/policy_files", Value::Null),
    ] {
        let mut payload = original_payload.clone();
        *payload.pointer_mut(pointer).unwrap() = tampered_value;
        let forged_record = agent.forge_record(&key, &agent.build_record_json(&key, "request", &[], payload), &[]);
        agent.create_record_ref("decisions", &forged_record);
        agent
            .run_cli(&format!("decision show {}", forged_record.id))
            .assert_exit_code(0)
            .assert_output_contains(UNVERIFIED_MESSAGE)
            .assert_output_excludes("only comments");
    }
}

#[test]
fn leaking_or_oversized_policy_files_are_omitted_but_approvable() {
    let test_env = TestEnvironment::new();
    let fixture = ApprovalFixture::new(&test_env, APPROVAL_RULE);
    let (agent, token) = (&fixture.agent, create_fake_token());
    for (comment, expected_reason) in [(token.clone(), "a secret"), ("x".repeat(200_000), "larger than")] {
        agent.commit_file(CONFIG_PATH, format!("{APPROVAL_RULE}# {comment}\n"));
        let ask_result = agent.run_cli("decision ask --push main --sync --wait 0 --format json").assert_exit_code(11);
        let ask_result = ask_result.assert_output_contains(expected_reason).assert_output_excludes(&token).parse_json();
        assert!(get_codes(&ask_result["diagnostics"]).contains(&"change_unverifiable"));
        assert_eq!(ask_result["request"]["policy_change"], json!({"verified": false, "lines": []}));
        fixture.answer_request(&ask_result["request"], "allow");
        agent.assert_push_accepted("");
        if comment == token {
            // A secret in an unchanged file does not prevent verification.
            commit_new_signer(agent, "grace", "approver");
            assert_eq!(fixture.request_approvals("main")[0]["policy_change"]["verified"], true);
            test_env.get_server().run_shell("git update-ref refs/heads/main main~");
            agent.run_shell("git fetch -q && git reset -q --hard origin/main");
        }
    }
}
