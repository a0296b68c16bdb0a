//! Tests of the web server's access control and input validation.

use std::io::Read;
use std::net::TcpStream;
use std::time::Duration;

use serde_json::json;

use super::fixture::{InboxFixture, build_allow_answer};
use crate::support::{create_fake_token, send_http_request};

fn format_bearer(token: &str) -> String {
    format!("Bearer {token}")
}

#[test]
fn api_requires_token_and_same_origin() {
    let fixture = InboxFixture::new();
    let id = fixture.create_request("'Drop the staging database?'");
    let (inbox, other_inbox) = (fixture.start_inbox(""), fixture.start_inbox(""));
    let submission = json!({"key": inbox.wait_for_card(&id)["key"], "answer": build_allow_answer()}).to_string();
    let port = inbox.origin.rsplit(':').next().unwrap();
    let (valid_bearer, foreign_bearer, truncated_bearer) =
        (format_bearer(&inbox.token), format_bearer(&other_inbox.token), format_bearer(&inbox.token[..31]));
    let auth_header = ("Authorization", valid_bearer.as_str());
    let (rebinding_host, rebinding_origin) = (format!("evil.example:{port}"), format!("http://evil.example:{port}"));
    let spoofed_host = format!("localhost.evil.example:{port}");

    let rejected_cases: [(&[(&str, &str)], u16); 11] = [
        (&[], 401),
        (&[("Authorization", "Bearer ")], 401),
        (&[("Authorization", &foreign_bearer)], 401),
        (&[("Authorization", &truncated_bearer)], 401),
        (&[auth_header, ("Host", &rebinding_host)], 403),
        (&[auth_header, ("Host", &rebinding_host), ("Origin", &rebinding_origin)], 403),
        (&[auth_header, ("Host", &spoofed_host)], 403),
        (&[auth_header, ("Host", "127.0.0.1")], 403),
        (&[auth_header, ("Origin", "https://evil.example")], 403),
        (&[auth_header, ("Origin", &other_inbox.origin)], 403),
        (&[auth_header, ("Origin", "null")], 403),
    ];
    for (headers, expected_status) in rejected_cases {
        for (path, body) in [("/api/state", None), ("/api/answer", Some(submission.as_str()))] {
            let response = send_http_request(&format!("{}{path}", inbox.origin), headers, body);
            assert_eq!(response.status(), expected_status, "{path} {headers:?}");
            assert!(!response.body().contains("staging"));
        }
    }
    assert_eq!(send_http_request(&inbox.origin, &[("Host", &rebinding_host)], None).status(), 403);
    fixture.assert_pending(&id);

    let (host, origin) = (format!("LocalHost:{port}"), format!("http://localhost:{port}"));
    let headers = [auth_header, ("Host", &host), ("Origin", &origin)];
    assert_eq!(send_http_request(&format!("{}/api/answer", inbox.origin), &headers, Some(&submission)).status(), 200);
    fixture.wait_for_decision(&id, 0);
    assert!(!inbox.read_log().contains(&inbox.token));
}

#[test]
fn responses_have_security_headers_and_assets_leak_no_data() {
    let fixture = InboxFixture::new();
    fixture.create_request("'Drop the staging database?'");
    let inbox = fixture.start_inbox("");
    for (path, expected_status) in
        [("/", 200), ("/inbox.js", 200), ("/inbox.css", 200), ("/icon.svg", 200), ("/api/state", 401), ("/x", 401)]
    {
        let response = send_http_request(&format!("{}{path}", inbox.origin), &[], None);
        assert_eq!(response.status(), expected_status, "{path}");
        let policy = response.headers()["content-security-policy"].to_str().unwrap();
        assert!(policy.starts_with("default-src 'none';") && policy.contains("frame-ancestors 'none'"), "{policy}");
        assert!(!policy.contains("unsafe") && !policy.contains('*'), "{policy}");
        assert_eq!(response.headers()["cache-control"], "no-store");
        assert!(!response.body().contains("staging") && !response.body().contains(&inbox.token));
    }
}

#[test]
fn malformed_or_mismatched_answer_stores_nothing() {
    let fixture = InboxFixture::new();
    let ids = ["Deploy?", "Which? --option allow --option b", "Name? --refine"]
        .map(|request_arguments| fixture.create_request(request_arguments));
    let inbox = fixture.start_inbox("");
    let [approval_card, choice_card, question_card] = ids.each_ref().map(|id| inbox.wait_for_card(id));
    for (card, answer, expected_status) in [
        (&approval_card, json!("allow"), 400),
        (&approval_card, json!(true), 400),
        (&approval_card, json!({}), 400),
        (&approval_card, json!({"value": "yes"}), 400),
        (&approval_card, json!({"value": "allow", "text": "no"}), 400),
        (&approval_card, json!({"option": 0}), 409),
        (&approval_card, json!({"text": " \n"}), 409),
        (&choice_card, build_allow_answer(), 409),
        (&choice_card, json!({"option": 2}), 409),
        (&choice_card, json!({"option": -1}), 400),
        (&question_card, build_allow_answer(), 409),
        (&question_card, json!({"text": format!("Use {}", create_fake_token())}), 409),
        (&json!({"key": ids[0]}), build_allow_answer(), 404),
    ] {
        // The JSON extractor decides whether a malformed body gets status 400 or 422.
        let actual_status = inbox.post_answer(card, answer.clone());
        assert_eq!(if actual_status == 422 { 400 } else { actual_status }, expected_status, "{answer}");
    }
    ids.iter().for_each(|id| fixture.assert_pending(id));
    assert!(!inbox.read_log().contains(&create_fake_token()));
}

#[test]
fn closes_idle_connection() {
    let fixture = InboxFixture::new();
    let inbox = fixture.start_inbox("");
    let mut idle_stream = TcpStream::connect(inbox.origin.trim_start_matches("http://")).unwrap();
    idle_stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    idle_stream.read_to_end(&mut Vec::new()).expect("the inbox hangs up");
}
