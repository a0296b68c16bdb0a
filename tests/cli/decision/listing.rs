//! Tests that `decision list` sorts before it applies the limit.

use serde_json::json;

use super::{DecisionFixture, get_request_id, get_request_ids};
use crate::support::{Machine, TestEnvironment, get_codes};

fn create_request_at_second(agent: &Machine, second: usize) -> String {
    get_request_id(
        &agent.with_time(&format!("2026-01-01T10:00:{second:02}Z")).run_json("decision ask Go? --wait 0", 11),
    )
}

#[test]
fn lists_newest_first_and_omits_oldest_regardless_of_id() {
    let test_env = TestEnvironment::new();
    let agent = test_env.create_clone("laptop");
    let older_ids: Vec<_> = (0..20).map(|second| create_request_at_second(&agent, second)).collect();
    let mut sorted_ids = older_ids.clone();
    sorted_ids.sort();

    let key = agent.get_device_key();
    let id_predicates: [&dyn Fn(&String) -> bool; 2] = [&|id| *id < sorted_ids[2], &|id| *id > sorted_ids[17]];
    for matches_id in id_predicates {
        let mut candidates = (0_u32..).map(|nonce| {
            let payload = json!({"nonce": format!("{nonce:032x}"), "type": "approval", "message": "Newest?"});
            agent.forge_record(&key, &agent.build_record_json(&key, "request", &[], payload), &[])
        });
        let newest_record = candidates.find(|record| matches_id(&record.id)).unwrap();
        agent.create_record_ref("decisions", &newest_record);
        let expected: Vec<_> = [&newest_record.id].into_iter().chain(older_ids[1..].iter().rev()).collect();
        for options in ["", "--limit 20"] {
            let report = agent.run_json(&format!("decision list {options}"), 0);
            assert_eq!(get_request_ids(&report), expected);
            assert_eq!(report["total"], 21);
        }
        agent.run_cli("decision list").assert_exit_code(0).assert_output_contains("1 older request left out");
        agent.run_cli(&format!("decision withdraw {}", newest_record.id)).assert_exit_code(0);
    }
}

#[test]
fn equal_timestamps_are_ordered_by_id() {
    let test_env = TestEnvironment::new();
    let agent = test_env.create_clone("laptop").with_time("2026-01-01T10:00:00Z");
    let mut ids: Vec<_> = (0..7).map(|_| get_request_id(&agent.run_json("decision ask Go? --wait 0", 11))).collect();
    ids.sort();
    assert_eq!(get_request_ids(&agent.run_json("decision list --limit 5", 0)), ids[..5]);
}

#[test]
fn limit_applies_only_to_pending_requests() {
    let fixture = DecisionFixture::new();
    let [pending_id, denied_id, withdrawn_id] =
        ["One?", "Two?", "Three?"].map(|question| fixture.create_request(question));
    fixture.answer_request(&denied_id, "--deny").assert_exit_code(0);
    fixture.agent.run_cli(&format!("decision withdraw {withdrawn_id}")).assert_exit_code(0);
    assert_eq!(get_request_ids(&fixture.agent.run_json("decision list --limit 1", 0)), [&pending_id]);
    assert_eq!(
        get_request_ids(&fixture.agent.run_json("decision list --all", 0)),
        [&withdrawn_id, &denied_id, &pending_id]
    );
}

#[test]
fn a_request_from_an_unlisted_device_shows_no_text_and_cannot_be_answered() {
    let fixture = DecisionFixture::new();
    let id = get_request_id(
        &fixture.test_env.create_clone("stranger").run_json("decision ask 'Trust me?' --wait 0 --sync", 11),
    );
    let report = fixture.approver.run_json("decision list --sync", 0);
    assert_eq!((get_request_ids(&report), get_codes(&report["diagnostics"])), (vec![], vec!["origin_untrusted"]));
    fixture
        .approver
        .run_cli(&format!("--format json decision show {id}"))
        .assert_exit_code(10)
        .assert_output_excludes("Trust me");
    fixture
        .approver
        .run_cli(&format!("decision show {id} --untrusted"))
        .assert_exit_code(0)
        .assert_output_contains("Trust me")
        .assert_output_excludes("--allow");
    fixture
        .approver
        .run_cli(&super::format_answer_arguments(&fixture.ada_key, &id, "--allow"))
        .assert_exit_code(10)
        .assert_output_contains("origin_untrusted");
}
