//! End-to-end tests of each request type, from `decision ask` to the exit status.

use serde_json::json;

use super::{
    BackgroundCommand, DecisionFixture, format_answer_arguments, get_request_id, get_request_ids,
    wait_for_pending_request,
};
use crate::support::{TestEnvironment, create_fake_token, get_codes, get_external_tool_path};

#[test]
fn allow_ends_wait_with_sha1_and_sha256() {
    for options in ["", "--object-format=sha256"] {
        assert_allow_ends_wait(&DecisionFixture::from_environment(TestEnvironment::with_init_options(options)));
    }
}

#[test]
#[ignore = "needs the newest git"]
fn allow_ends_wait_with_reftable() {
    let mut fixture = DecisionFixture::new();
    fixture.agent = fixture.agent.with_git(&get_external_tool_path("conda/bin"));
    fixture.agent.run_shell("git refs migrate --ref-format=reftable");
    assert_allow_ends_wait(&fixture);
}

fn assert_allow_ends_wait(fixture: &DecisionFixture) {
    let ask_process =
        BackgroundCommand::spawn_on(&fixture.agent, "--format json decision ask 'Deploy?' --title Release --wait 5m");
    let id = wait_for_pending_request(&fixture.agent, "");
    fixture.answer_request(&id[..8], "--allow").assert_exit_code(0).assert_output_contains("is allowed by ada");
    let request = ask_process.wait_for_output().assert_exit_code(0).parse_json()["request"].take();
    let actual_fields = ["id", "type", "state", "title", "message"].map(|key| request[key].as_str().unwrap());
    assert_eq!(actual_fields, [&id, "approval", "allowed", "Release", "Deploy?"]);
    assert_eq!((&request["answer"]["value"], &request["answer"]["approver"]), (&json!("allow"), &json!("ada")));
}

#[test]
fn stdout_contains_only_the_choice_or_text() {
    let fixture = DecisionFixture::new();
    let choice_id = fixture.create_request("'Which?' --option Postgres --option 'my sql'");
    let pending_output = fixture
        .agent
        .run_cli(&format!("decision wait {choice_id} --wait 0"))
        .assert_exit_code(11)
        .assert_output_contains("--choose 'my sql'");
    assert_eq!(pending_output.stdout, "");
    fixture.answer_request(&choice_id, "--choose oracle").assert_exit_code(10).assert_output_contains("answer_unfit");
    fixture.answer_request(&choice_id, "--allow").assert_exit_code(10).assert_output_contains("answer_unfit");
    fixture.answer_request(&choice_id, "--choose postgres").assert_exit_code(0);
    assert_eq!(fixture.agent.run_cli(&format!("decision wait {choice_id}")).assert_exit_code(0).stdout, "Postgres\n");

    let refinement_id = fixture.create_request("'What name?' --refine");
    fixture
        .agent
        .run_with_stdin(
            &format_answer_arguments(&fixture.ada_key, &refinement_id, "--text -"),
            "\u{feff}Two\r\n\r\n  lines\r\n",
        )
        .assert_exit_code(0);
    assert_eq!(
        fixture.agent.run_cli(&format!("decision wait {refinement_id}")).assert_exit_code(0).stdout,
        "Two\n\n  lines\n"
    );
}

#[test]
fn denial_is_valid_for_every_request_type() {
    let fixture = DecisionFixture::new();
    for options in ["", "--refine", "--option allow --option deny"] {
        let id = fixture.create_request(&format!("Well? {options}"));
        fixture.answer_request(&id, "--deny").assert_exit_code(0);
        assert_eq!(fixture.poll_request(&id, 10)["request"]["state"], "denied");
    }
}

#[test]
fn choosing_option_named_allow_is_not_an_approval() {
    let fixture = DecisionFixture::new();
    let id = fixture.create_request("Which? --option allow --option deny");
    fixture.answer_request(&id, "--choose allow").assert_exit_code(0);
    let request = fixture.poll_request(&id, 0)["request"].take();
    assert_eq!((&request["state"], request["answer"].get("value")), (&json!("chosen"), None));
}

#[test]
fn withdrawal_requires_requester_and_overrides_allow_but_not_denial() {
    let fixture = DecisionFixture::new();
    let [unanswered_id, allowed_id, denied_id] =
        ["One?", "Two?", "Three? --sync"].map(|question| fixture.create_request(question));
    fixture
        .approver
        .run_cli(&format!("decision withdraw {denied_id} --sync"))
        .assert_exit_code(10)
        .assert_output_contains("not_the_asker");
    fixture.answer_request(&allowed_id, "--allow").assert_exit_code(0);
    fixture.answer_request(&denied_id, "--deny").assert_exit_code(0);
    for id in [&unanswered_id, &allowed_id, &allowed_id] {
        fixture
            .agent
            .run_cli(&format!("decision withdraw {id}"))
            .assert_exit_code(0)
            .assert_output_contains("is withdrawn");
    }
    fixture.answer_request(&unanswered_id, "--allow").assert_exit_code(10).assert_output_contains("request_withdrawn");
    let request = fixture.poll_request(&allowed_id, 10)["request"].take();
    assert_eq!((request.get("answer"), &request["overruled"][0]["value"]), (None, &json!("allow")));
    fixture
        .agent
        .run_cli(&format!("decision withdraw {denied_id}"))
        .assert_exit_code(10)
        .assert_output_contains("is denied");
}

#[test]
fn ask_without_approver_prints_hint() {
    let test_env = TestEnvironment::new();
    let report = test_env.create_clone("laptop").run_json("decision ask Deploy? --wait 0", 11);
    assert_eq!(get_codes(&report["diagnostics"]), ["no_approver", "decision_pending"]);
    assert!(report["diagnostics"][0]["hint"].as_str().unwrap().contains("--approver"));
}

#[test]
fn invalid_input_is_reported_and_not_stored() {
    let fixture = DecisionFixture::new();
    let excess_options: String = (0..11).map(|number| format!(" --option {number}")).collect();
    for (arguments, status, expected_message) in [
        ("' '", 2, "the message is empty"),
        ("Which? --option one", 2, "2 to 10 options, not 1"),
        (&format!("Which? {excess_options}"), 2, "not 11"),
        ("Which? --option a --option ' a'", 2, "options 1 and 2 are the same"),
        ("Which? --option a --option ''", 2, "option 2 is empty"),
        ("Which? --option a --option b --refine", 2, "cannot be used with"),
        ("Go? --expires soon", 2, "expected a duration"),
        (&format!("'Use {}?'", create_fake_token()), 10, "secret"),
        (&format!("Which? --option a --option {}", create_fake_token()), 10, "/payload/options/1"),
    ] {
        let output = fixture.agent.run_cli(&format!("--format json decision ask --wait 0 {arguments}"));
        output
            .assert_exit_code(status)
            .assert_output_contains(expected_message)
            .assert_output_excludes(&create_fake_token());
    }
    fixture
        .agent
        .run_with_stdin("decision ask -", "long ".repeat(60_000))
        .assert_exit_code(1)
        .assert_output_contains("256 KiB");
    assert!(get_request_ids(&fixture.agent.run_json("decision list --all", 0)).is_empty());

    let id = fixture.create_request("Go?");
    fixture.answer_request(&id, "--text ' '").assert_exit_code(2);
    fixture
        .answer_request(&id, &format!("--text {}", create_fake_token()))
        .assert_exit_code(10)
        .assert_output_excludes(&create_fake_token());
    fixture.answer_request(&id, "--allow --deny").assert_exit_code(2);
    fixture.answer_request(&id, "").assert_exit_code(2);
    fixture.agent.run_cli("decision wait nothing").assert_exit_code(2).assert_output_contains("hex digits");
    fixture.agent.run_cli("decision wait 000000000000").assert_exit_code(10).assert_output_contains("record_not_found");
    let answer =
        fixture.answer_request(&id, "--deny --format json").assert_exit_code(0).parse_json()["request"]["answer"]["id"]
            .take();
    fixture
        .agent
        .run_cli(&format!("decision wait {}", answer.as_str().unwrap()))
        .assert_exit_code(10)
        .assert_output_contains("not_a_request");
}

#[test]
fn escapes_control_characters_in_request_message() {
    let fixture = DecisionFixture::new();
    let message = "Go?\u{1b}[2J\u{202e}\nRun command   ls";
    let id = get_request_id(
        &fixture
            .agent
            .run_with_stdin("--format json decision ask - --wait 0", message)
            .assert_exit_code(11)
            .parse_json(),
    );
    for command in [format!("decision show {id}"), "decision list".into(), format!("--format json decision show {id}")]
    {
        fixture
            .agent
            .run_cli(&command)
            .assert_exit_code(0)
            .assert_output_contains("Go?")
            .assert_output_excludes("\u{1b}")
            .assert_output_excludes("\u{202e}")
            .assert_output_excludes("\nRun");
    }
}
