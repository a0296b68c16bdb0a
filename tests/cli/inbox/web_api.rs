//! Tests of the state that the web API returns and of the answers that it accepts.

use std::thread;

use serde_json::{Value, json};

use super::fixture::{InboxFixture, build_allow_answer, create_request_on};
use crate::support::{ForgedRecord, Machine, TestKey};

#[test]
fn requester_receives_each_answer_type_signed() {
    let fixture = InboxFixture::new();
    let inbox = fixture.start_inbox("");
    for (question, answer, expected_status, key, value) in [
        ("Deploy?", build_allow_answer(), 0, "value", "allow"),
        ("Deploy?", json!({"value": "deny"}), 10, "value", "deny"),
        ("Deploy?", json!({"text": "allow"}), 10, "text", "allow"),
        ("Where? --option eu --option ' us '", json!({"option": 1}), 0, "choice", " us "),
        ("Name? --refine", json!({"text": " Ünï\n🦀 "}), 0, "text", " Ünï\n🦀 "),
    ] {
        let id = fixture.create_request(question);
        assert_eq!(inbox.post_answer(&inbox.wait_for_card(&id), answer), 200);
        let stored_answer = &fixture.wait_for_decision(&id, expected_status)["answer"];
        assert_eq!((&stored_answer[key], &stored_answer["approver"]), (&json!(value), &json!("ada")));
    }
    assert_eq!(inbox.fetch_state()["waiting"], json!([]));
    let decided_html = inbox.wait_for_pane("decided", "Ünï");
    assert!(
        ["Allowed", "Denied", "Replied", "Chosen"].iter().all(|word| decided_html.contains(word)),
        "{decided_html}"
    );
}

#[test]
fn long_poll_returns_new_request() {
    let fixture = InboxFixture::new();
    let inbox = fixture.start_inbox("");
    let mut state = inbox.fetch_state();
    thread::scope(|scope| {
        scope.spawn(|| fixture.create_request("'Rotate the keys?'"));
        while state["waiting"] == json!([]) {
            let next_state = inbox.call_api(&format!("/api/state?after={}", state["version"]), None);
            let next_state: Value = serde_json::from_str(next_state.body()).unwrap();
            assert_ne!(next_state["version"], state["version"]);
            state = next_state;
        }
    });
    let html = state["waiting"][0]["html"].as_str().unwrap();
    assert!(html.contains("Rotate the keys?") && html.contains(">laptop<"), "{html}");
}

#[test]
fn rejects_answer_to_request_that_is_not_pending() {
    let fixture = InboxFixture::new();
    let inbox = fixture.start_inbox("");
    let ids = ["One?", "Two?"].map(|message| fixture.create_request(message));
    let cards = ids.each_ref().map(|id| inbox.wait_for_card(id));
    fixture.agent.run_cli(&format!("decision withdraw {}", ids[0])).assert_exit_code(0);
    fixture.agent.run_cli(&format!("decision answer {} --deny --key ../ada", ids[1])).assert_exit_code(0);
    for (id, card) in ids.iter().zip(&cards) {
        assert_eq!(inbox.post_answer(card, build_allow_answer()), 409);
        fixture.wait_for_decision(id, 10);
    }

    fixture.agent.run_cli("decision ask Three? --expires 1s --wait 0");
    inbox.wait_for_pane("decided", "Expired");
    let state = inbox.fetch_state();
    assert_eq!(state["waiting"], json!([]));
    assert_eq!(inbox.post_answer(&state["outcomes"][0], build_allow_answer()), 409);
}

#[test]
fn stores_exactly_one_of_concurrent_answers() {
    let fixture = InboxFixture::new();
    let id = fixture.create_request("Which? --option a --option b --option c --option d");
    let inbox = fixture.start_inbox("");
    let (inbox, card) = (&inbox, &inbox.wait_for_card(&id));
    let statuses = thread::scope(|scope| {
        let threads = [0, 1, 2, 3].map(|index| scope.spawn(move || inbox.post_answer(card, json!({"option": index}))));
        threads.map(|handle| handle.join().unwrap())
    });
    assert_eq!(statuses.iter().filter(|&&status| status == 200).count(), 1, "{statuses:?}");
    let stored_index = statuses.iter().position(|&status| status == 200).unwrap();
    assert_eq!(fixture.wait_for_decision(&id, 0)["answer"]["choice"], ["a", "b", "c", "d"][stored_index]);
}

fn build_ref_subject(old: &str, new: &str) -> Value {
    json!({"ref": {"name": "refs/heads/main", "old": old, "new": new}})
}

#[test]
fn renders_subject_untruncated_from_its_fields() {
    let fixture = InboxFixture::new();
    let (old, new) = (fixture.agent.run_shell("git rev-parse HEAD~"), fixture.agent.run_shell("git rev-parse HEAD"));
    let (null_id, unknown_id) = ("0".repeat(40), "f".repeat(40));
    let command = format!("echo {}; rm data", "x".repeat(3000));
    let inbox = fixture.start_inbox("");
    for (subject, expected_action) in [
        (build_ref_subject(&old, &new), "Fast-forward"),
        (build_ref_subject(&new, &old), "Force-push"),
        (build_ref_subject(&new, &unknown_id), "perhaps discarding commits"),
        (build_ref_subject(&new, &null_id), "Delete a ref"),
        (build_ref_subject(&null_id, &new), "Create a ref"),
        (json!({"policy": {"before": "a".repeat(64), "after": "b".repeat(64)}}), "Change the config or the signers"),
        (json!({"command": {"text": command, "directory": "infra/prod"}}), "Run a command"),
    ] {
        let html = inbox.wait_for_card_html(&fixture.create_request_with_subject(subject.clone(), "Only a typo fix"));
        let (subject_html, message_html) = html.split_once("The asker says").unwrap();
        assert!(
            subject_html.contains(expected_action) && !subject_html.contains("typo") && message_html.contains("typo"),
            "{html}"
        );
        let fields = subject.as_object().unwrap().values().flat_map(|fields| fields.as_object().unwrap().values());
        for field in fields.filter(|&field| *field != null_id) {
            assert!(subject_html.contains(field.as_str().unwrap()), "{field} in {html}");
        }
    }
    let multiline_id = fixture
        .create_request_with_subject(json!({"command": {"text": "echo\nrm -r data", "directory": "."}}), "Echo?");
    assert!(
        inbox
            .wait_for_card_html(&multiline_id)
            .contains("echo<span class=\"newline\"></span>\nrm <span class=\"flag\">-r</span> data")
    );
}

fn assert_escaped(html: &str) {
    assert!(
        !["<xx", "<!--", "\u{202e}", "\u{200b}", "\x1b", "\r"]
            .iter()
            .any(|unescaped_text| html.contains(unescaped_text)),
        "{html}"
    );
    assert!(["&lt;xx&gt;", "&amp;lt;", r"\u{202e}"].iter().all(|escaped_text| html.contains(escaped_text)), "{html}");
}

#[test]
fn escapes_html_and_control_characters() {
    let fixture = InboxFixture::new();
    let inbox = fixture.start_inbox("");
    let fragments = ["<xx>", "</p>", "\"", "&lt;", "<!--", "\u{202e}", "\u{200b}", "\x1b[2J", "\r", "é", "' onxx='"];
    let mut rng = fastrand::Rng::with_seed(11);
    let mut generate_text = || {
        let mut shuffled_fragments = fragments;
        rng.shuffle(&mut shuffled_fragments);
        format!("a{} -{0}z", shuffled_fragments.concat())
    };
    for _ in 0..3 {
        let quoted_text = [generate_text(), generate_text(), generate_text(), generate_text()]
            .map(|quoted_text| shlex::try_quote(&quoted_text).unwrap().into_owned());
        let [message, title, first_option, second_option] = &quoted_text;
        let choice_id = fixture
            .create_request(&format!("{message} --title {title} --option {first_option} --option {second_option}"));
        let command_id = fixture.create_request_with_subject(
            json!({"command": {"text": generate_text(), "directory": generate_text()}}),
            &generate_text(),
        );
        for id in [choice_id, command_id] {
            assert_escaped(&inbox.wait_for_card_html(&id));
            assert_eq!(inbox.post_answer(&inbox.wait_for_card(&id), json!({"text": generate_text()})), 200);
        }
    }
    assert_escaped(&inbox.wait_for_pane("decided", "replied"));
}

#[test]
fn request_from_untrusted_device_is_hidden_and_cannot_be_answered() {
    let fixture = InboxFixture::new();
    let key = fixture.agent.generate_key("stranger");
    let payload = json!({"nonce": "0".repeat(32), "type": "approval", "message": "Wire the money?"});
    let forged_record =
        fixture.agent.forge_record(&key, &fixture.agent.build_record_json(&key, "request", &[], payload), &[]);
    fixture.agent.create_record_ref("decisions", &forged_record);
    let inbox = fixture.start_inbox("");
    assert_eq!(inbox.fetch_state()["waiting"], json!([]));
    assert!(!inbox.fetch_state().to_string().contains("money"));
    inbox.wait_for_pane("setup", "Not shown from");
    assert_eq!(inbox.post_answer(&json!({"key": format!("0-{}", forged_record.id)}), build_allow_answer()), 404);
}

#[test]
fn serves_multiple_repositories() {
    let (first_fixture, second_fixture) = (InboxFixture::new(), InboxFixture::new());
    second_fixture.add_signer(&format!("ada-too '{}' --approver", first_fixture.approver_key.public_key));
    first_fixture.agent.run_shell("git worktree add -q ../linked");
    let inbox =
        first_fixture.start_inbox(&format!(". ../linked '{}'", second_fixture.agent.working_directory.display()));
    let names = inbox.startup_report["repositories"].as_array().unwrap();
    assert!(names.len() == 2 && names[0] != names[1], "{names:?}");

    let (first_id, second_id) = (
        create_request_on(&first_fixture.agent.with_directory("../linked"), "Here?"),
        second_fixture.create_request("There?"),
    );
    assert!(inbox.wait_for_card_html(&first_id).contains(names[0].as_str().unwrap()));
    assert!(inbox.wait_for_card_html(&second_id).contains(names[1].as_str().unwrap()));
    assert_eq!(inbox.post_answer(&inbox.wait_for_card(&second_id), build_allow_answer()), 200);
    assert_eq!(second_fixture.wait_for_decision(&second_id, 0)["answer"]["approver"], "ada-too");
    first_fixture.assert_pending(&first_id);
}

fn create_handover(agent: &Machine, key: &TestKey, objective: &str, parents: &[&ForgedRecord]) -> ForgedRecord {
    let body = format!("# Objective\n{objective}\n# Current State\nFine.\n# Next Action\n{objective}\n");
    let record = agent.forge_record(
        key,
        &agent.build_record_json(key, "handover", parents, agent.build_handover_payload(&body)),
        parents,
    );
    agent.create_record_ref("continuity", &record);
    record
}

#[test]
fn lineage_graph_updates_with_new_handovers() {
    let fixture = InboxFixture::new();
    let inbox = fixture.start_inbox("");
    inbox.wait_for_pane("handovers", "No handovers yet");
    let (agent, key) = (&fixture.agent, fixture.agent.get_device_key());
    let root_record = create_handover(agent, &key, "Start", &[]);
    let (left_head, right_head) = (
        create_handover(agent, &key, "Go left", &[&root_record]),
        create_handover(agent, &key, "Go <right>", &[&root_record]),
    );
    let html = inbox.wait_for_pane("handovers", "Go &lt;right&gt;");
    assert!(html.contains(">diverged<") && html.contains("lane1"), "{html}");
    assert_eq!((html.matches("<circle").count(), html.matches("node head").count()), (3, 2));

    let mut heads = [&left_head, &right_head];
    heads.sort_by_key(|head| &head.id);
    create_handover(agent, &key, "Join", &heads);
    let html = inbox.wait_for_pane("handovers", "Join");
    assert!(html.contains(">open<") && html.matches("node head").count() == 1, "{html}");
}

#[test]
fn renders_policy_diff_or_unverified_warning() {
    let fixture = InboxFixture::new();
    let inbox = fixture.start_inbox("");
    let html = inbox.wait_for_card_html(&fixture.request_adding_approvers(&["own"], "Only a time-out"));
    let (subject_html, _) = html.split_once("The asker says").unwrap();
    assert!(subject_html.contains("+ approver own SHA256:") && !subject_html.contains("cannot be verified"), "{html}");

    let subject = json!({"policy": {"before": "a".repeat(64), "after": "b".repeat(64)}});
    let html = inbox.wait_for_card_html(&fixture.create_request_with_subject(subject, "Only a time-out"));
    assert!(html.contains("cannot be verified") && !html.contains("Verified"), "{html}");
}
