//! Tests that the web page and the notifications reflect the state of the store and the remote.

use std::collections::HashSet;
use std::fs;
use std::net::TcpListener;

use serde_json::json;

use super::fake_phone::FakePhone;
use super::fixture::{InboxFixture, build_allow_answer, create_request_on};
use crate::support::{ForgedRecord, NtfyTestServer, TestKey, wait_until};

const SYNC_ARGUMENTS: &str = "--sync --interval 100ms";

fn forge_handover(fixture: &InboxFixture, key: &TestKey, objective: &str, parents: &[&ForgedRecord]) -> ForgedRecord {
    let agent = &fixture.agent;
    let payload = agent.build_handover_payload(&format!(
        "# Objective\n{objective}\n# Current State\nFine.\n# Next Action\n{objective}\n"
    ));
    let record = agent.forge_record(key, &agent.build_record_json(key, "handover", parents, payload), parents);
    agent.create_record_ref("continuity", &record);
    record
}

#[test]
fn a_tag_moved_forward_is_shown_as_forced() {
    let fixture = InboxFixture::new();
    let old = fixture.agent.run_shell("git rev-parse HEAD~");
    let inbox = fixture.start_inbox("");
    for new in [fixture.agent.run_shell("git rev-parse HEAD"), "f".repeat(40)] {
        let html = inbox.wait_for_card_html(
            &fixture
                .create_request_with_subject(json!({"ref": {"name": "refs/tags/v1", "old": old, "new": new}}), "Tag?"),
        );
        assert!(html.contains("moving a published tag") && html.contains("subject grave"), "{html}");
    }
}

#[test]
fn an_expired_allow_shows_its_approver_and_validity_period() {
    let fixture = InboxFixture::new();
    let backdated_machine = fixture.agent.with_time("2020-01-02T03:04:05Z");
    let id = create_request_on(&backdated_machine, "Deploy? --expires 5m");
    backdated_machine.run_cli(&format!("decision answer {id} --allow --key ../ada"));
    let inbox = fixture.start_inbox("");
    let outcome = &inbox.fetch_state()["outcomes"][0];
    assert_eq!(outcome["state"], "expired");
    let expected = "Allowed by ada at 2020-01-02 03:04:05 UTC, until 2020-01-02 03:09:05 UTC (now expired)";
    assert_eq!(outcome["label"], expected);
    let html = inbox.wait_for_pane("decided", "2020-01-02T03:09:05");
    assert!(html.contains(">Allowed<") && !html.contains("overruled"), "{html}");
}

#[test]
fn joined_emoji_and_persian_are_not_escaped_on_buttons() {
    let fixture = InboxFixture::new();
    let options = ["👩\u{200d}💻", "می\u{200c}خواهم"];
    let id =
        fixture.create_request(&format!("Which? --option {} --option {} --option a\u{200d}b", options[0], options[1]));
    let html = fixture.start_inbox("").wait_for_card_html(&id);
    assert!(options.iter().all(|option| html.contains(option)), "{html}");
    assert_eq!(html.matches("<mark>").count(), 1, "{html}");
}

#[test]
fn a_denial_stores_and_shows_its_reason_and_an_allow_rejects_one() {
    let fixture = InboxFixture::new();
    let id = fixture.create_request("Deploy?");
    let inbox = fixture.start_inbox("");
    let card = inbox.wait_for_card(&id);
    assert_eq!(inbox.post_answer(&card, json!({"value": "allow", "reason": "Only to staging"})), 422);
    fixture.assert_pending(&id);
    assert_eq!(inbox.post_answer(&card, json!({"value": "deny", "reason": "Only to <staging>"})), 200);
    assert_eq!(fixture.wait_for_decision(&id, 10)["answer"]["reason"], "Only to <staging>");
    inbox.wait_for_pane("decided", "Only to &lt;staging&gt;");
}

#[test]
fn an_untrusted_record_does_not_change_the_state_of_a_lineage() {
    let fixture = InboxFixture::new();
    let (trusted_key, untrusted_key) = (fixture.agent.get_device_key(), fixture.agent.generate_key("stranger"));
    let root_record = forge_handover(&fixture, &trusted_key, "Start", &[]);
    forge_handover(&fixture, &trusted_key, "Continue", &[&root_record]);
    forge_handover(&fixture, &untrusted_key, "Fork", &[&root_record]);
    forge_handover(&fixture, &untrusted_key, "Unrelated", &[]);
    let html = fixture.start_inbox("").wait_for_pane("handovers", "Continue");
    assert!(html.contains(">open<") && html.contains(">untrusted<") && !html.contains(">diverged<"), "{html}");
    assert_eq!(html.matches("node head").count(), 1);
}

#[test]
fn lineage_is_diverged_even_if_one_head_exceeds_record_limit() {
    let fixture = InboxFixture::new();
    let key = fixture.agent.get_device_key();
    let root_record = forge_handover(&fixture, &key, "Start", &[]);
    forge_handover(&fixture, &key, "Old fork", &[&root_record]);
    (0..101).fold(root_record, |parent, index| forge_handover(&fixture, &key, &format!("Step {index}"), &[&parent]));
    let html = fixture.start_inbox("").wait_for_pane("handovers", "Step 100");
    assert!(html.contains(">diverged<") && !html.contains("Old fork"), "{html}");
}

#[test]
fn an_unpushed_answer_and_a_failing_remote_are_shown_until_the_push_succeeds() {
    let fixture = InboxFixture::new();
    let clone = fixture.test_env.create_clone("approver");
    let id = fixture.create_request("Deploy? --sync");
    let inbox = fixture.start_inbox_on(&clone, SYNC_ARGUMENTS);
    let card = inbox.wait_for_card(&id);
    inbox.wait_for_pane("setup", ">synced<");

    let (remote, moved_remote) = (fixture.test_env.get_remote_path(), fixture.test_env.root().join("moved.git"));
    fs::rename(&remote, &moved_remote).unwrap();
    inbox.wait_for_pane("problems", "origin");
    assert_eq!(inbox.post_answer(&card, build_allow_answer()), 200);
    let state = inbox.fetch_state();
    for text in [&state["outcomes"][0]["label"], &state["panes"]["decided"], &state["panes"]["setup"]] {
        let text = text.as_str().unwrap();
        assert!(text.contains("not pushed yet") && !text.contains("synced"), "{text}");
    }

    fs::rename(&moved_remote, &remote).unwrap();
    inbox.wait_for_pane("setup", ">synced<");
    assert_eq!(inbox.fetch_state()["outcomes"][0]["label"], "Allowed by ada");
}

#[test]
fn a_moved_clone_is_reported_and_its_directory_is_not_recreated() {
    let fixture = InboxFixture::new();
    let clone = fixture.test_env.create_clone("approver");
    let id = fixture.create_request("Deploy? --sync");
    let inbox = fixture.start_inbox_on(&clone.with_directory(".."), &format!("{SYNC_ARGUMENTS} project"));
    let card = inbox.wait_for_card(&id);
    let moved_directory = clone.home.join("moved");
    fs::rename(&clone.working_directory, &moved_directory).unwrap();
    inbox.wait_for_pane("problems", "repository not found");
    // The sync that was in progress during the move has ended.
    inbox.wait_for_pane("setup", "sync failed");
    assert_eq!(inbox.post_answer(&card, build_allow_answer()), 409);
    assert!(!clone.working_directory.exists());

    fs::rename(&moved_directory, &clone.working_directory).unwrap();
    assert_eq!(inbox.post_answer(&card, build_allow_answer()), 200, "{}", inbox.read_log());
    fixture.agent.run_cli(&format!("decision wait {id} --sync --wait 90s")).assert_exit_code(0);
}

#[test]
#[ignore = "needs ntfy"]
fn receipt_reports_unpushed_answer_and_is_replaced_after_push() {
    let fixture = InboxFixture::new();
    let ntfy = NtfyTestServer::start_new(&fixture.test_env);
    let inbox = fixture.start_inbox_on(
        &fixture.test_env.create_clone("approver"),
        &format!("{SYNC_ARGUMENTS} {}", ntfy.format_inbox_flag()),
    );
    let phone = FakePhone::from_inbox(&inbox);
    fixture.create_request("Deploy? --sync --expires 1h");
    let notification = phone.wait_for_notification("Deploy?");
    let (remote, moved_remote) = (fixture.test_env.get_remote_path(), fixture.test_env.root().join("moved.git"));
    fs::rename(&remote, &moved_remote).unwrap();
    notification.press_button("Allow");
    let first_receipt = phone.wait_for_notification("Allowed");
    assert_eq!(first_receipt.0["title"], "Stored, not pushed yet");

    fs::rename(&moved_remote, &remote).unwrap();
    let receipt = wait_until("the second receipt", || phone.find_notifications("Allowed").into_iter().nth(1));
    assert_eq!((&receipt.0["title"], &receipt.0["sequence_id"]), (&json!("Allowed"), &first_receipt.0["sequence_id"]));
    assert!(
        receipt.get_text().contains("Allowed by ada at ") && receipt.get_text().contains(", until "),
        "{}",
        receipt.get_text()
    );
}

#[test]
#[ignore = "needs ntfy"]
fn a_hanging_remote_does_not_delay_the_answers_of_another_repository() {
    let (hanging_fixture, healthy_fixture) = (InboxFixture::new(), InboxFixture::new());
    healthy_fixture.add_signer(&format!("ada-too '{}' --approver", hanging_fixture.approver_key.public_key));
    // The listener accepts connections into its backlog and never responds.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    hanging_fixture
        .agent
        .run_shell(&format!("git remote set-url origin git://{}/project", listener.local_addr().unwrap()));
    let ntfy = NtfyTestServer::start_new(&hanging_fixture.test_env);
    let inbox = hanging_fixture.start_inbox(&format!(
        "--sync --timeout 10m {} . '{}'",
        ntfy.format_inbox_flag(),
        healthy_fixture.agent.working_directory.display()
    ));
    let phone = FakePhone::from_inbox(&inbox);
    let messages = ["First?", "Second?", "Third?", "Fourth?"];
    let delayed_ids = messages.map(|message| hanging_fixture.create_request(message));
    let healthy_id = healthy_fixture.create_request("Healthy?");
    for message in messages.into_iter().chain(["Healthy?"]) {
        phone.wait_for_notification(message).press_button("Allow");
    }
    // The last button press is processed before those queued for the hanging remote.
    healthy_fixture.wait_for_decision(&healthy_id, 0);
    hanging_fixture.assert_pending(&delayed_ids[3]);
    hanging_fixture.wait_for_decision(&delayed_ids[0], 0);
    phone.wait_for_notification("not pushed yet");
    inbox.wait_for_pane("setup", "not responding");
}

/// ntfy for iOS shows the newest notification's buttons on every notification, and looks the pressed button's `id` up
/// among the actions of the notification that was pressed.
#[test]
#[ignore = "needs ntfy"]
fn a_button_shared_by_ios_matches_no_action_of_another_notification() {
    let fixture = InboxFixture::new();
    let ntfy = NtfyTestServer::start_new(&fixture.test_env);
    let inbox = fixture.start_inbox(&ntfy.format_inbox_flag());
    let phone = FakePhone::from_inbox(&inbox);
    let (older_id, newer_id) = (fixture.create_request("Older?"), fixture.create_request("Newer?"));
    fixture.create_request("Which? --option Allow --option b --option c --option d");
    let [_, newer_notification, ..] =
        ["Older?", "Newer?", "(1/2)", "(2/2)"].map(|text| phone.wait_for_notification(text));
    let events = phone.fetch_events();
    let actions: Vec<_> = events.iter().flat_map(|event| event["actions"].as_array().unwrap()).collect();
    let action_ids: HashSet<_> = actions.iter().map(|action| action["id"].as_str().unwrap()).collect();
    assert_eq!((actions.len(), action_ids.len()), (12, 12));
    newer_notification.press_button("Allow");
    fixture.wait_for_decision(&newer_id, 0);
    fixture.assert_pending(&older_id);
}

#[test]
#[ignore = "needs ntfy"]
fn ntfy_preserves_joined_emoji_and_reply_indentation() {
    let fixture = InboxFixture::new();
    let ntfy = NtfyTestServer::start_new(&fixture.test_env);
    let inbox = fixture.start_inbox(&ntfy.format_inbox_flag());
    let phone = FakePhone::from_inbox(&inbox);
    let id = fixture.create_request("Which? --option 👩\u{200d}💻 --option می\u{200c}خواهم");
    let notification = phone.wait_for_notification("(1/2)");
    assert_eq!(notification.get_button_labels(), ["1. 👩\u{200d}💻", "2. می\u{200c}خواهم", "Reply"]);
    phone.send_reply(&format!("{}\n  first\n  second", notification.get_reply_code()));
    assert_eq!(fixture.wait_for_decision(&id, 10)["answer"]["text"], "  first\n  second");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs ntfy"]
fn ntfy_behind_a_private_ca_is_reached_only_if_the_platform_trusts_it() {
    let fixture = InboxFixture::new();
    let ca_machine = fixture.test_env.create_machine("authority");
    ca_machine.run_shell(
        "generate() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \"$@\"; }
         generate -subj /CN=ca -keyout ca.key -out ca.pem
         generate -subj /CN=ntfy -keyout ntfy.key -out ntfy.pem -CA ca.pem -CAkey ca.key \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    );
    let address = format!("127.0.0.1:{}", crate::support::find_free_port());
    let [certificate, key] =
        ["ntfy.pem", "ntfy.key"].map(|name| ca_machine.working_directory.join(name).display().to_string());
    let mut ntfy = NtfyTestServer::new(&fixture.test_env);
    ntfy.start_server(&["--listen-https", &address, "--cert-file", &certificate, "--key-file", &key]);
    fixture.create_request("Deploy?");
    let arguments = format!("--ntfy https://{address}");
    fixture.start_inbox(&arguments).wait_for_log("certificate");

    let inbox = fixture.start_inbox_on(
        &fixture.agent.with_env("SSL_CERT_FILE", ca_machine.working_directory.join("ca.pem")),
        &arguments,
    );
    let (_, topic) = inbox.get_topic_url().rsplit_once('/').unwrap();
    assert_eq!(
        wait_until("the notification", || ntfy.fetch_messages(topic).pop())["title"],
        "Approval for laptop in project"
    );
}

#[test]
#[ignore = "needs ntfy"]
fn the_matched_command_and_its_location_are_shown_on_the_page_and_the_phone() {
    let fixture = InboxFixture::new();
    let ntfy = NtfyTestServer::start_new(&fixture.test_env);
    let inbox = fixture.start_inbox(&ntfy.format_inbox_flag());
    let id = fixture.forge_request(json!({
        "message": "Run it?",
        "subject": {"command": {"text": "npm run lint", "directory": "."}},
        "matched_command": {"text": "kubectl delete --all", "file": "package.json", "line": 4},
    }));
    let html = inbox.wait_for_card_html(&id);
    let (subject_html, _) = html.split_once("The asker says").unwrap();
    assert!(
        ["npm run lint", "kubectl delete", "package.json:4"]
            .iter()
            .all(|expected_text| subject_html.contains(expected_text)),
        "{html}"
    );
    let notification = FakePhone::from_inbox(&inbox).wait_for_notification("npm run lint");
    assert!(
        notification.get_text().contains("which runs kubectl delete --all\nat package.json:4"),
        "{}",
        notification.get_text()
    );
}
