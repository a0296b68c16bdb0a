//! Simulates an ntfy mobile app that is subscribed to a topic.

use serde_json::Value;

use super::fixture::InboxProcess;
use crate::support::{NtfyTestServer, send_http_request, wait_until};

impl NtfyTestServer {
    /// Returns the `--ntfy` argument that selects this server.
    pub fn format_inbox_flag(&self) -> String {
        format!("--ntfy {}", self.get_url())
    }
}

/// A simulated phone that is subscribed to the topic of an inbox.
pub struct FakePhone {
    topic_url: String,
    /// The `Authorization` header for reading and for text replies. Button presses never send it.
    pub authorization: Option<String>,
}

impl FakePhone {
    pub fn from_inbox(inbox: &InboxProcess) -> Self {
        Self { topic_url: inbox.get_topic_url().to_owned(), authorization: None }
    }

    pub fn fetch_events(&self) -> Vec<Value> {
        let response_body = self.send_request(&format!("{}/json?poll=1", self.topic_url), None);
        response_body.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Returns the notifications whose title or message contains `text`, oldest first.
    pub fn find_notifications(&self, text: &str) -> Vec<PhoneNotification> {
        self.fetch_events().into_iter().filter(|event| has_text(event, text)).map(PhoneNotification).collect()
    }

    /// Waits for a notification whose title or message contains `text`, and returns the oldest.
    #[track_caller]
    pub fn wait_for_notification(&self, text: &str) -> PhoneNotification {
        wait_until(text, || self.find_notifications(text).into_iter().next())
    }

    #[track_caller]
    pub fn wait_for_dismissal(&self, notification: &PhoneNotification) {
        let sequence_id = &notification.0["sequence_id"];
        wait_until("its dismissal", || self.fetch_events().into_iter().find(|event| is_dismissal(event, sequence_id)));
    }

    pub fn send_reply(&self, text: &str) {
        self.send_request(&self.topic_url, Some(text));
    }

    /// Sends a reply that the server delivers without caching it, which simulates a cache failure.
    pub fn send_uncached_reply(&self, text: &str) {
        assert_eq!(send_http_request(&self.topic_url, &[("Cache", "no")], Some(text)).status(), 200);
    }

    fn send_request(&self, url: &str, body: Option<&str>) -> String {
        let headers: Vec<_> = self.authorization.iter().map(|value| ("Authorization", value.as_str())).collect();
        let response = send_http_request(url, &headers, body);
        assert_eq!(response.status(), 200, "{}", response.body());
        response.into_body()
    }
}

fn is_dismissal(event: &Value, sequence_id: &Value) -> bool {
    event["event"] == "message_clear" && event["sequence_id"] == *sequence_id
}

fn has_text(event: &Value, text: &str) -> bool {
    ["title", "message"].iter().any(|key| event[key].as_str().is_some_and(|value| value.contains(text)))
}

pub struct PhoneNotification(pub Value);

impl PhoneNotification {
    pub fn get_text(&self) -> &str {
        self.0["message"].as_str().unwrap()
    }

    pub fn get_button_labels(&self) -> Vec<&str> {
        self.0["actions"].as_array().unwrap().iter().map(|action| action["label"].as_str().unwrap()).collect()
    }

    /// Returns the code that a text reply must start with.
    pub fn get_reply_code(&self) -> &str {
        &self.get_text().rsplit_once("send: ").unwrap().1[..6]
    }

    #[track_caller]
    pub fn get_button_token(&self, label: &str) -> &str {
        let index = self.get_button_labels().iter().position(|candidate| *candidate == label).expect("such a button");
        self.0["actions"][index]["body"].as_str().unwrap()
    }

    #[track_caller]
    pub fn press_button(&self, label: &str) {
        assert_eq!(self.post_to_button_topic(self.get_button_token(label)), 200);
    }

    /// Posts `body` to the URL of the buttons, and returns the HTTP status.
    pub fn post_to_button_topic(&self, body: &str) -> u16 {
        let action = &self.0["actions"][0];
        assert!(action["action"] == "http" && action["method"] == "POST" && action["headers"].is_null(), "{action}");
        send_http_request(action["url"].as_str().unwrap(), &[], Some(body)).status().as_u16()
    }
}
