//! Tests of how an answer is reported to the requester.

use serde_json::json;

use super::{DecisionFixture, get_request_id};
use crate::support::create_fake_token;

#[test]
fn a_denial_reports_its_reason() {
    let fixture = DecisionFixture::new();
    for options in ["", "--refine", "--option a --option b"] {
        let id = fixture.create_request(&format!("Deploy? {options}"));
        fixture.answer_request(&id, "--deny --reason 'Only to staging'").assert_exit_code(0);
        let request = fixture.poll_request(&id, 10)["request"].take();
        assert_eq!([&request["state"], &request["answer"]["value"]], ["denied", "deny"]);
        assert_eq!((&request["answer"]["reason"], request["answer"].get("text")), (&json!("Only to staging"), None));
        let output = fixture
            .agent
            .run_cli(&format!("decision wait {id}"))
            .assert_exit_code(10)
            .assert_output_contains("Only to staging");
        assert_eq!(output.stdout.is_empty(), !options.is_empty(), "a reason must not be read as a choice or a text");
        assert_eq!(fixture.agent.run_cli(&format!("decision show {id}")).stdout.matches("Only to staging").count(), 1);
    }
}

#[test]
fn a_reason_requires_a_denial_and_passes_the_leak_check() {
    let fixture = DecisionFixture::new();
    let id = fixture.create_request("Deploy?");
    for arguments in ["--allow --reason x", "--text y --reason x", "--choose y --reason x", "--reason x"] {
        fixture.answer_request(&id, arguments).assert_exit_code(2);
    }
    let secret = create_fake_token();
    fixture
        .answer_request(&id, &format!("--deny --reason {secret} --format json"))
        .assert_exit_code(10)
        .assert_output_contains("/payload/reason")
        .assert_output_excludes(&secret);
    fixture.answer_request(&id, "--deny --reason ' '").assert_exit_code(0);
    assert_eq!(fixture.poll_request(&id, 10)["request"]["answer"].get("reason"), None);
}

#[test]
fn a_malformed_reason_does_not_invalidate_an_answer() {
    let fixture = DecisionFixture::new();
    for (payload, status) in
        [(json!({"value": "deny", "reason": 7}), 10), (json!({"value": "allow", "reason": "x"}), 0)]
    {
        let id = fixture.create_request("Deploy?");
        fixture.inject_answer(&fixture.ada_key, &id, payload.clone());
        let answer = fixture.poll_request(&id, status)["request"]["answer"].take();
        assert_eq!((&answer["value"], answer.get("reason")), (&payload["value"], None));
    }
}

#[test]
fn expired_allow_is_reported_but_does_not_authorize() {
    let mut fixture = DecisionFixture::new();
    fixture.agent = fixture.agent.with_time("2026-05-01T10:00:00Z");
    let id = get_request_id(&fixture.agent.run_json("decision ask Deploy? --wait 0 --expires 1h", 11));
    fixture.agent = fixture.agent.with_time("2026-05-01T10:05:00Z");
    fixture.answer_request(&id, "--allow");
    fixture.agent = fixture.agent.with_time("2026-05-01T12:00:00Z");
    let request = fixture.poll_request(&id, 10)["request"].take();
    assert_eq!(
        [&request["state"], &request["answer"]["value"], &request["answer"]["approver"]],
        ["expired", "allow", "ada"]
    );
    assert_eq!(request.get("overruled"), None);
    for (command, status) in [(format!("wait {id}"), 10), (format!("show {id}"), 0), ("list --all".into(), 0)] {
        let output = fixture
            .agent
            .run_cli(&format!("decision {command}"))
            .assert_exit_code(status)
            .assert_output_excludes("void");
        output.assert_output_contains("allowed by ada at 2026-05-01T10:05:00.000Z, until 2026-05-01T11:00:00.000Z");
    }
}

#[test]
fn a_pipe_receives_the_answer_byte_for_byte() {
    let fixture = DecisionFixture::new();
    for text in ["👩\u{200d}💻 می\u{200c}خواهم", "  indented\r\n\ttab \u{1b}[1m\u{202e}\n\n"] {
        for (question, flag) in
            [("--refine".to_owned(), "--text"), (format!("--option '{text}' --option b"), "--choose")]
        {
            let id = fixture.create_request(&format!("Which? {question}"));
            fixture.answer_request(&id, &format!("{flag} '{text}'")).assert_exit_code(0);
            assert_eq!(
                fixture.agent.run_cli(&format!("decision wait {id}")).assert_exit_code(0).stdout,
                format!("{text}\n")
            );
        }
    }
}

#[test]
fn emoji_and_scripts_are_displayed_unescaped() {
    let fixture = DecisionFixture::new();
    let text = "👩\u{200d}💻 می\u{200c}خواهم";
    let id = fixture.create_request(&format!("'{text} ma\u{200d}in'"));
    fixture
        .agent
        .run_cli(&format!("decision show {id}"))
        .assert_exit_code(0)
        .assert_output_contains(text)
        .assert_output_contains(r"ma\u{200d}in");
}
