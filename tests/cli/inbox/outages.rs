//! Tests that crashes and outages never produce an Allow and never lose a request or an answer.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};

use serde_json::json;

use super::fake_phone::FakePhone;
use super::fixture::{InboxFixture, build_allow_answer};
use crate::support::{NtfyTestServer, find_free_port, wait_until};

#[test]
fn request_remains_pending_after_inbox_is_killed() {
    let fixture = InboxFixture::new();
    let id = fixture.create_request("Deploy?");
    fixture.start_inbox("").wait_for_card(&id);
    fixture.assert_pending(&id);

    let inbox = fixture.start_inbox("");
    assert_eq!(inbox.post_answer(&inbox.wait_for_card(&id), build_allow_answer()), 200);
    fixture.wait_for_decision(&id, 0);
}

#[test]
fn truncated_answer_request_stores_nothing() {
    let fixture = InboxFixture::new();
    let id = fixture.create_request("Deploy?");
    let inbox = fixture.start_inbox("");
    let (host, body) = (
        &inbox.origin["http://".len()..],
        json!({"key": inbox.wait_for_card(&id)["key"], "answer": build_allow_answer()}),
    );
    let mut stream = TcpStream::connect(host).unwrap();
    let headers = format!("Host: {host}\r\nAuthorization: Bearer {}\r\nContent-Type: application/json", inbox.token);
    let content_length = body.to_string().len() + 1;
    write!(stream, "POST /api/answer HTTP/1.1\r\n{headers}\r\nContent-Length: {content_length}\r\n\r\n{body}").unwrap();
    stream.shutdown(Shutdown::Write).unwrap();
    let _ = stream.read_to_end(&mut Vec::new());
    fixture.assert_pending(&id);
}

#[test]
fn unreachable_ntfy_is_reported_and_page_still_works() {
    let fixture = InboxFixture::new();
    let id = fixture.create_request("Deploy?");
    let inbox = fixture.start_inbox(&format!("--ntfy http://127.0.0.1:{}", find_free_port()));
    assert_eq!(inbox.wait_for_pane("problems", "cannot reach ntfy").matches("<p").count(), 1);
    fixture.assert_pending(&id);
    assert_eq!(inbox.post_answer(&inbox.wait_for_card(&id), build_allow_answer()), 200);
}

#[test]
#[ignore = "needs ntfy"]
fn restarted_inbox_receives_missed_messages_without_duplicate_notifications() {
    let fixture = InboxFixture::new();
    let ntfy = NtfyTestServer::start_new(&fixture.test_env);
    let inbox = fixture.start_inbox(&ntfy.format_inbox_flag());
    let phone = FakePhone::from_inbox(&inbox);
    let [button_request_id, reply_request_id, unanswered_id] =
        ["Pressed?", "Typed? --refine", "Left?"].map(|request_arguments| fixture.create_request(request_arguments));
    let notifications =
        ["Pressed?", "Typed?", "Left?"].map(|request_arguments| phone.wait_for_notification(request_arguments));
    phone.send_reply("mistyped");
    phone.wait_for_notification("Nothing was answered");
    drop(inbox);

    notifications[0].press_button("Allow");
    phone.send_reply(&format!("{} later", notifications[1].get_reply_code()));
    fixture.create_request("Meanwhile?");
    fixture.assert_pending(&button_request_id);

    let _inbox = fixture.start_inbox(&ntfy.format_inbox_flag());
    fixture.wait_for_decision(&button_request_id, 0);
    assert_eq!(fixture.wait_for_decision(&reply_request_id, 0)["answer"]["text"], "later");
    phone.wait_for_notification("Meanwhile?");
    assert_eq!(
        (phone.find_notifications("Left?").len(), phone.find_notifications("Nothing was answered").len()),
        (1, 1)
    );
    notifications[2].press_button("Deny");
    fixture.wait_for_decision(&unanswered_id, 10);
}

#[test]
#[ignore = "needs ntfy"]
fn redelivered_replies_produce_no_warning() {
    let fixture = InboxFixture::new();
    let ntfy = NtfyTestServer::start_new(&fixture.test_env);
    let inbox = fixture.start_inbox(&ntfy.format_inbox_flag());
    let phone = FakePhone::from_inbox(&inbox);
    let [first_id, second_id] =
        ["First? --refine", "Second? --refine"].map(|request_arguments| fixture.create_request(request_arguments));
    phone.send_reply(&format!("{} one", phone.wait_for_notification("First?").get_reply_code()));
    fixture.wait_for_decision(&first_id, 0);
    // ntfy timestamps have a resolution of one second.
    std::thread::sleep(std::time::Duration::from_secs(1));
    phone.send_uncached_reply(&format!("{} two", phone.wait_for_notification("Second?").get_reply_code()));
    fixture.wait_for_decision(&second_id, 0);
    wait_until("the second receipt", || phone.find_notifications("Second?").into_iter().nth(1));
    drop(inbox);

    let _inbox = fixture.start_inbox(&ntfy.format_inbox_flag());
    let last_id = fixture.create_request("Last? --refine");
    phone.send_reply(&format!("{} three", phone.wait_for_notification("Last?").get_reply_code()));
    fixture.wait_for_decision(&last_id, 0);
    // Receipts and warnings are published in order.
    wait_until("the last receipt", || phone.find_notifications("Last?").into_iter().nth(1));
    assert!(phone.find_notifications("Nothing was answered").is_empty());
}

#[test]
#[ignore = "needs ntfy"]
fn republishes_after_server_starts_late_or_loses_its_cache() {
    let fixture = InboxFixture::new();
    let mut ntfy = NtfyTestServer::new(&fixture.test_env);
    let inbox = fixture.start_inbox(&ntfy.format_inbox_flag());
    let (phone, id) = (FakePhone::from_inbox(&inbox), fixture.create_request("Deploy?"));
    inbox.wait_for_log("cannot reach ntfy");
    ntfy.start_server(&[]);
    let original_notification = phone.wait_for_notification("Deploy?");

    ntfy.kill_server();
    fixture.assert_pending(&id);
    ntfy.start_server(&[]);
    assert_ne!(phone.wait_for_notification("Deploy?").0["id"], original_notification.0["id"]);
    original_notification.press_button("Allow");
    fixture.wait_for_decision(&id, 0);
}

#[test]
#[ignore = "needs ntfy"]
fn rate_limit_only_delays_notifications() {
    let fixture = InboxFixture::new();
    let mut ntfy = NtfyTestServer::new(&fixture.test_env);
    // The limit allows the subscriptions, but no publish request.
    ntfy.start_server(&["--visitor-request-limit-burst=3", "--visitor-request-limit-replenish=1h"]);
    let id = fixture.create_request("Deploy?");
    let inbox = fixture.start_inbox(&ntfy.format_inbox_flag());
    inbox.wait_for_pane("problems", "429");
    fixture.assert_pending(&id);

    ntfy.kill_server();
    ntfy.start_server(&[]);
    FakePhone::from_inbox(&inbox).wait_for_notification("Deploy?").press_button("Allow");
    fixture.wait_for_decision(&id, 0);
}

#[test]
#[ignore = "needs ntfy"]
fn receipt_and_dismissal_are_retried_until_accepted() {
    let fixture = InboxFixture::new();
    let mut ntfy = NtfyTestServer::new(&fixture.test_env);
    // The limit allows two notifications and one button press.
    ntfy.start_server(&["--visitor-message-daily-limit=3"]);
    let inbox = fixture.start_inbox(&ntfy.format_inbox_flag());
    let phone = FakePhone::from_inbox(&inbox);
    let [button_request_id, web_request_id] =
        ["Pressed?", "Elsewhere?"].map(|request_arguments| fixture.create_request(request_arguments));
    let notifications =
        ["Pressed?", "Elsewhere?"].map(|request_arguments| phone.wait_for_notification(request_arguments));
    notifications[0].press_button("Deny");
    fixture.wait_for_decision(&button_request_id, 10);
    inbox.wait_for_log("429");
    assert_eq!(inbox.post_answer(&inbox.wait_for_card(&web_request_id), build_allow_answer()), 200);

    ntfy.kill_server();
    ntfy.start_server(&[]);
    phone.wait_for_dismissal(&notifications[1]);
    phone.wait_for_notification("Denied");
}

#[test]
#[ignore = "needs ntfy"]
fn new_topic_invalidates_old_button_tokens() {
    let fixture = InboxFixture::new();
    let ntfy = NtfyTestServer::start_new(&fixture.test_env);
    let id = fixture.create_request("Deploy?");
    let inbox = fixture.start_inbox(&ntfy.format_inbox_flag());
    let old_notification = FakePhone::from_inbox(&inbox).wait_for_notification("Deploy?");
    drop(inbox);

    let inbox = fixture.start_inbox(&format!("{} --new-topic", ntfy.format_inbox_flag()));
    let new_notification = FakePhone::from_inbox(&inbox).wait_for_notification("Deploy?");
    old_notification.press_button("Allow");
    assert_eq!(new_notification.post_to_button_topic(old_notification.get_button_token("Allow")), 200);
    new_notification.press_button("Deny");
    assert_eq!(fixture.wait_for_decision(&id, 10)["state"], "denied");
}
