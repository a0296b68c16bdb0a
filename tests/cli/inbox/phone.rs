//! Tests of answering from a phone, against a real ntfy server.

use serde_json::{Value, json};

use super::fake_phone::FakePhone;
use super::fixture::{InboxFixture, build_allow_answer};
use crate::support::{NtfyTestServer, create_fake_token, wait_until};

#[test]
#[ignore = "needs ntfy"]
fn button_press_produces_signed_answer_and_receipt() {
    let fixture = InboxFixture::new();
    let ntfy = NtfyTestServer::start_new(&fixture.test_env);
    let inbox = fixture.start_inbox(&ntfy.format_inbox_flag());
    let phone = FakePhone::from_inbox(&inbox);
    for (request_arguments, label, expected_status, expected_receipt) in
        [("Déployer?", "Allow", 0, "Allowed"), ("Drop?", "Deny", 10, "Denied")]
    {
        let id = fixture.create_request(request_arguments);
        let notification = phone.wait_for_notification(request_arguments);
        assert_eq!(notification.0["title"], "Approval for laptop in project");
        assert_eq!(notification.get_button_labels(), ["Allow", "Deny", "Reply"]);
        notification.press_button(label);
        assert_eq!(fixture.wait_for_decision(&id, expected_status)["answer"]["approver"], "ada");
        assert_eq!(phone.wait_for_notification(expected_receipt).0["sequence_id"], notification.0["sequence_id"]);
    }

    let id = fixture.create_request("Elsewhere?");
    let notification = phone.wait_for_notification("Elsewhere?");
    assert_eq!(inbox.post_answer(&inbox.wait_for_card(&id), build_allow_answer()), 200);
    phone.wait_for_dismissal(&notification);
}

#[test]
#[ignore = "needs ntfy"]
fn ignores_replayed_guessed_and_foreign_tokens() {
    let (fixture, other_fixture) = (InboxFixture::new(), InboxFixture::new());
    let ntfy = NtfyTestServer::start_new(&fixture.test_env);
    let (inbox, other_inbox) =
        (fixture.start_inbox(&ntfy.format_inbox_flag()), other_fixture.start_inbox(&ntfy.format_inbox_flag()));
    let phone = FakePhone::from_inbox(&inbox);
    let (first_id, foreign_id) = (fixture.create_request("Deploy?"), other_fixture.create_request("Deploy?"));
    let answered_notification = phone.wait_for_notification("Deploy?");
    answered_notification.press_button("Deny");
    fixture.wait_for_decision(&first_id, 10);

    let second_id = fixture.create_request("Deploy?");
    let pending_notification =
        wait_until("the second one", || phone.find_notifications("Approval for").into_iter().nth(1));
    let (foreign_notification, token) = (
        FakePhone::from_inbox(&other_inbox).wait_for_notification("Deploy?"),
        pending_notification.get_button_token("Allow"),
    );
    let (extended_token, reply_with_code, zero_token) =
        (format!("{token}0"), format!("{} allow", pending_notification.get_reply_code()), "0".repeat(32));
    let (replayed_tokens, guessed_tokens) = (
        [answered_notification.get_button_token("Allow"), answered_notification.get_button_token("Deny")],
        ["allow", &zero_token, &token[..31], &extended_token],
    );
    for body in replayed_tokens.into_iter().chain(guessed_tokens).chain([
        foreign_notification.get_button_token("Allow"),
        &second_id,
        &reply_with_code,
        &inbox.token,
    ]) {
        assert_eq!(pending_notification.post_to_button_topic(body), 200);
    }
    phone.send_reply(token);
    phone.wait_for_notification("Nothing was answered");

    // Button presses are processed in order, so this answer proves that the earlier posts were processed.
    let last_id = fixture.create_request("Last?");
    phone.wait_for_notification("Last?").press_button("Allow");
    fixture.wait_for_decision(&last_id, 0);
    assert_eq!(fixture.wait_for_decision(&first_id, 10)["state"], "denied");
    fixture.assert_pending(&second_id);
    other_fixture.assert_pending(&foreign_id);
}

#[test]
#[ignore = "needs ntfy"]
fn option_buttons_are_followed_by_deny_and_reply() {
    let fixture = InboxFixture::new();
    let ntfy = NtfyTestServer::start_new(&fixture.test_env);
    let inbox = fixture.start_inbox(&ntfy.format_inbox_flag());
    let phone = FakePhone::from_inbox(&inbox);
    let options = ["allow", "b,c", "d;e", "\"f\"", "=?g?=", "ħ", "i", "j", "k", "l"];
    let id =
        fixture.create_request(&format!("Which? {}", options.map(|option| format!("--option '{option}'")).join(" ")));
    let parts = [1, 2, 3, 4].map(|part| phone.wait_for_notification(&format!("({part}/4)")));
    let option_labels = (1..).zip(options).map(|(number, option)| format!("{number}. {option}"));
    let expected: Vec<_> = option_labels.chain(["Deny", "Reply"].map(String::from)).collect();
    assert_eq!(parts.iter().flat_map(|part| part.get_button_labels()).collect::<Vec<_>>(), expected);
    parts[1].press_button("6. ħ");
    parts[0].press_button("1. allow");
    assert_eq!(fixture.wait_for_decision(&id, 0)["answer"]["choice"], "ħ");

    for (request_arguments, last_part) in
        [("Two? --option a --option b", "Two?\nNone"), ("Three? --option a --option b --option c", "Three?\nNone")]
    {
        let id = fixture.create_request(request_arguments);
        let last_part = phone.wait_for_notification(last_part);
        assert_eq!(last_part.get_button_labels(), ["Deny", "Reply"]);
        last_part.press_button("Deny");
        assert_eq!(fixture.wait_for_decision(&id, 10)["state"], "denied");
    }
}

#[test]
#[ignore = "needs ntfy"]
fn text_reply_is_routed_by_code_and_never_allows() {
    let fixture = InboxFixture::new();
    let ntfy = NtfyTestServer::start_new(&fixture.test_env);
    let inbox = fixture.start_inbox(&ntfy.format_inbox_flag());
    let phone = FakePhone::from_inbox(&inbox);
    let (question_id, approval_id) = (fixture.create_request("Name? --refine"), fixture.create_request("Deploy?"));
    let question_notification = phone.wait_for_notification("Name?");
    assert_eq!(question_notification.get_button_labels(), ["Deny", "Reply"]);
    assert_eq!(
        (&question_notification.0["actions"][1]["action"], &question_notification.0["actions"][1]["url"]),
        (&json!("view"), &json!(inbox.get_topic_url()))
    );

    // The requester's text is published to the same topic, and must not be parsed as a reply.
    fixture.create_request(&format!("'{} planted'", question_notification.get_reply_code()));
    phone.wait_for_notification("planted");
    phone.send_reply("yes");
    phone.wait_for_notification("Nothing was answered");
    phone.send_reply(&format!("{} allow", phone.wait_for_notification("Deploy?").get_reply_code()));
    assert_eq!(fixture.wait_for_decision(&approval_id, 10)["state"], "refined");

    phone.send_reply(&format!("{} {}", question_notification.get_reply_code(), create_fake_token()));
    phone.wait_for_notification("Not answered");
    let reissued_notification =
        wait_until("a new code", || phone.find_notifications("Question for").into_iter().nth(1));
    phone.send_reply(&format!(" {}: Ünï,\nplease ", reissued_notification.get_reply_code()));
    assert_eq!(fixture.wait_for_decision(&question_id, 0)["answer"]["text"], "Ünï,\nplease");
    assert!(
        phone.fetch_events().iter().all(|event| event["event"] != "message_clear"),
        "it was dismissed while pending"
    );
}

fn build_command_subject(text: String) -> Value {
    json!({"command": {"text": text, "directory": "infra"}})
}

fn build_long_option(letter: &str) -> String {
    format!("--option {}", letter.repeat(500))
}

#[test]
#[ignore = "needs ntfy"]
fn truncated_request_has_no_allow_button() {
    let fixture = InboxFixture::new();
    let ntfy = NtfyTestServer::start_new(&fixture.test_env);
    let inbox = fixture.start_inbox(&ntfy.format_inbox_flag());
    let phone = FakePhone::from_inbox(&inbox);

    fixture.create_request_with_subject(build_command_subject("make\nrm -r data".into()), &"Harmless.\n".repeat(900));
    let full_notification = phone.wait_for_notification("make");
    assert!(
        full_notification.get_text().starts_with("Run a command:\nmake\\nrm -r data\nin infra\n> Harmless.\n>"),
        "{}",
        full_notification.get_text()
    );
    assert_eq!(full_notification.get_button_labels()[0], "Allow");

    fixture
        .create_request_with_subject(build_command_subject(format!("ls{}; rm -r data", " ".repeat(500))), "Harmless.");
    fixture.create_request(&format!("'Wide {}'", "🦀".repeat(2000)));
    fixture.create_request(&format!("'Tall{}end'", "\n".repeat(9)));
    for text in ["ls  ", "Wide", "Tall"] {
        let truncated_notification = phone.wait_for_notification(text);
        assert_eq!(truncated_notification.get_button_labels(), ["Deny", "Reply"]);
        assert!(
            truncated_notification.get_text().starts_with("Too long to allow here"),
            "{}",
            truncated_notification.get_text()
        );
    }

    let id = fixture.create_request(&format!(
        "Which? {} --option b --option c {}",
        build_long_option("a"),
        build_long_option("d")
    ));
    let parts = ["(1/2)", "(2/2)"].map(|part_suffix| phone.wait_for_notification(part_suffix));
    assert!(parts.iter().all(|part| part.get_button_labels() == ["Deny", "Reply"]));
    parts[1].press_button("Deny");
    assert_eq!(fixture.wait_for_decision(&id, 10)["state"], "denied");
}

#[test]
#[ignore = "needs ntfy"]
fn backlog_notifies_newest_ten_requests_first() {
    let fixture = InboxFixture::new();
    fixture.create_request("Oldest?");
    (0..10).for_each(|number| _ = fixture.create_request(&format!("Newer-{number}?")));
    let ntfy = NtfyTestServer::start_new(&fixture.test_env);
    let inbox = fixture.start_inbox(&ntfy.format_inbox_flag());
    let phone = FakePhone::from_inbox(&inbox);
    let newest_notification = phone.wait_for_notification("Newer-9?");
    assert_eq!((phone.find_notifications("Newer").len(), phone.find_notifications("Oldest?").len()), (10, 0));
    newest_notification.press_button("Deny");
    phone.wait_for_notification("Oldest?");
}

#[test]
#[ignore = "needs ntfy"]
fn authenticated_server_needs_anonymous_write_only_on_button_topic() {
    let fixture = InboxFixture::new();
    let token = format!("tk_{}", (0..29).map(|_| fastrand::lowercase()).collect::<String>());
    // A placeholder in bcrypt format. The test does not use password authentication.
    let (user, token_entry) = (format!("ada:$2a$10${}:user", "a".repeat(53)), format!("ada:{token}"));
    let auth_arguments = ["--auth-file=users.db", "--auth-default-access=deny-all", "--auth-users", &user];
    let auth_arguments =
        [&auth_arguments[..], &["--auth-tokens", &token_entry, "--auth-access=ada:majordomus-*:rw"]].concat();
    let mut ntfy = NtfyTestServer::new(&fixture.test_env);
    ntfy.start_server(&auth_arguments);
    fixture.start_inbox(&ntfy.format_inbox_flag()).wait_for_log("403");

    let inbox = fixture
        .start_inbox_on(&fixture.agent.with_env("MAJORDOMUS_INBOX_NTFY_TOKEN", &token), &ntfy.format_inbox_flag());
    inbox.wait_for_log("ntfy access everyone 'majordomus-press-*' write-only");
    ntfy.kill_server();
    ntfy.start_server(&[&auth_arguments[..], &["--auth-access=everyone:majordomus-press-*:write-only"]].concat());

    let mut phone = FakePhone::from_inbox(&inbox);
    phone.authorization = Some(format!("Bearer {token}"));
    let id = fixture.create_request("Deploy?");
    let notification = phone.wait_for_notification("Deploy?");
    notification.press_button("Allow");
    fixture.wait_for_decision(&id, 0);
    wait_until("the warning to go", || (inbox.fetch_state()["panes"]["problems"] == "").then_some(()));
    assert!(!notification.0.to_string().contains(&token) && !inbox.read_log().contains(&token));
}

#[test]
#[ignore = "needs ntfy"]
fn policy_diff_has_allow_button_only_if_verified_and_untruncated() {
    let fixture = InboxFixture::new();
    let ntfy = NtfyTestServer::start_new(&fixture.test_env);
    let inbox = fixture.start_inbox(&ntfy.format_inbox_flag());
    let phone = FakePhone::from_inbox(&inbox);
    fixture.create_request_with_subject(
        json!({"policy": {"before": "a".repeat(64), "after": "b".repeat(64)}}),
        "Only a time-out",
    );
    assert_eq!(phone.wait_for_notification("cannot be verified").get_button_labels(), ["Deny", "Reply"]);

    let id = fixture.request_adding_approvers(&["own"], "Only a time-out");
    let notification = phone.wait_for_notification("Change the config or the signers:\n+ approver own SHA256:");
    notification.press_button("Allow");
    fixture.wait_for_decision(&id, 0);

    fixture.request_adding_approvers(&["a", "b", "c", "d", "e", "f", "g"], "Only a time-out");
    assert_eq!(phone.wait_for_notification("Too long to allow here").get_button_labels(), ["Deny", "Reply"]);
}
