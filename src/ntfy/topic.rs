//! HTTP requests to one ntfy topic.

use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use serde::Deserialize;
use ureq::http::{Method, Request, request};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, BodyReader};

use super::{CallError, NtfyMessage, NtfyServer, NtfyUrlError};
use crate::util::log::log_dropped_error;

const DEFAULT_REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// The read timeout of a stream. ntfy sends a keepalive every 45 s, so a stream that is idle for this long is
/// disconnected.
const STREAM_IDLE_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_EVENT_BYTES: u64 = 64 << 10;

/// A topic on an ntfy server. Its name is a credential, so no diagnostic includes it.
#[derive(Clone)]
pub struct NtfyTopic {
    server: NtfyServer,
    name: String,
    timeout: Duration,
}

impl NtfyTopic {
    pub fn new(server: NtfyServer, name: String) -> Self {
        Self { server, name, timeout: DEFAULT_REQUEST_TIMEOUT }
    }

    /// Parses the `url` of a topic, with an optional access `token`.
    pub fn parse(url: &str, token: Option<&str>) -> Result<Self, NtfyUrlError> {
        let (server, name) = NtfyServer::parse(url, token)?.split_topic()?;
        Ok(Self::new(server, name))
    }

    /// Sets the request timeout. The default is 10 s.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Returns this topic with anonymous access, or `None` if it has no credentials to remove.
    pub fn without_credentials(&self) -> Option<Self> {
        Some(Self { server: self.server.without_credentials()?, ..self.clone() })
    }

    /// Returns the topic URL without credentials.
    pub fn get_url(&self) -> String {
        format!("{}/{}", self.server.base_url(), self.name)
    }

    pub fn publish_message(&self, message: &NtfyMessage) -> Result<(), CallError> {
        let request = self.build_request(Method::POST, "").header("Content-Type", "text/plain; charset=utf-8");
        let request = message.build_headers().fold(request, |request, (name, value)| request.header(name, value));
        self.send_request(request, message.build_body(), Some(self.timeout)).map(drop)
    }

    /// Dismisses the notification that was published with this [`NtfyMessage::sequence_id`].
    pub fn dismiss_notification(&self, sequence_id: &str) -> Result<(), CallError> {
        self.send_request(
            self.build_request(Method::PUT, &format!("/{sequence_id}/clear")),
            String::new(),
            Some(self.timeout),
        )
        .map(drop)
    }

    /// Streams the cached messages after `last_message_id`, then new messages as they arrive. If the id is `None` or no
    /// longer cached, the stream starts with all cached messages.
    pub fn open_subscription(&self, last_message_id: Option<&str>) -> Result<NtfySubscription, CallError> {
        let request = self.build_request(Method::GET, "/json").header("X-Since", last_message_id.unwrap_or("all"));
        Ok(NtfySubscription(BufReader::new(self.send_request(request, (), None)?)))
    }

    /// Returns the messages in the server's cache, without waiting for new ones.
    pub fn fetch_cached_messages(&self) -> Result<NtfySubscription, CallError> {
        let request = self.build_request(Method::GET, "/json").header("X-Poll", "1");
        Ok(NtfySubscription(BufReader::new(self.send_request(request, (), Some(self.timeout))?)))
    }

    fn build_request(&self, method: Method, path: &str) -> request::Builder {
        let request =
            Request::builder().method(method).uri(self.server.build_endpoint_url(&format!("{}{path}", self.name)));
        self.server.authorization.iter().fold(request, |request, value| request.header("Authorization", value))
    }

    fn send_request(
        &self,
        request: request::Builder,
        body: impl ureq::AsSendBody,
        total_timeout: Option<Duration>,
    ) -> Result<BodyReader<'static>, CallError> {
        let phase_timeout = Some(self.timeout);
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .timeout_global(total_timeout)
            .timeout_resolve(phase_timeout)
            .timeout_connect(phase_timeout)
            .timeout_per_write(phase_timeout)
            .timeout_per_read(Some(STREAM_IDLE_TIMEOUT))
            // Following a redirect would turn the POST into a GET that succeeds without publishing.
            .max_redirects(0)
            .http_status_as_error(false)
            .accept_encoding("identity")
            .user_agent(concat!("git-majordomus/", env!("CARGO_PKG_VERSION")));
        let response = request
            .body(body)
            .map_err(ureq::Error::from)
            .and_then(|http_request| config.build().new_agent().run(http_request));
        match response {
            Ok(response) if response.status().is_success() => Ok(response.into_body().into_reader()),
            Ok(response) => Err(CallError::Status { host: self.server.to_string(), status: response.status() }),
            Err(error) => {
                Err(CallError::Unreachable { host: self.server.to_string(), reason: describe_transport_error(&error) })
            }
        }
    }
}

fn describe_transport_error(error: &ureq::Error) -> String {
    match error {
        ureq::Error::Timeout(_) => "the request timed out".to_owned(),
        // The messages of these errors contain the URL.
        ureq::Error::BadUri(_) | ureq::Error::RequireHttpsOnly(_) => "its URL is not valid".to_owned(),
        ureq::Error::Io(error) => error.to_string(),
        other_error => other_error.to_string(),
    }
}

/// An iterator over a topic's messages. It ends when the connection closes.
pub struct NtfySubscription(BufReader<BodyReader<'static>>);

#[derive(Debug, Deserialize)]
pub struct ReceivedMessage {
    pub id: String,
    /// The publication time, in Unix seconds.
    pub time: i64,
    event: String,
    #[serde(default)]
    pub message: String,
    #[serde(default)]
    pub tags: Vec<String>,
    #[serde(default)]
    pub actions: Vec<ReceivedAction>,
}

#[derive(Debug, Deserialize)]
pub struct ReceivedAction {
    pub body: Option<String>,
}

impl Iterator for NtfySubscription {
    type Item = ReceivedMessage;

    fn next(&mut self) -> Option<ReceivedMessage> {
        loop {
            let mut line = Vec::new();
            let read_result = self.0.by_ref().take(MAX_EVENT_BYTES).read_until(b'\n', &mut line);
            if log_dropped_error(read_result, "read from the ntfy subscription")? == 0 {
                return None;
            }
            // Skip keepalive events and the fragments of a line longer than `MAX_EVENT_BYTES`.
            match serde_json::from_slice::<ReceivedMessage>(&line) {
                Ok(message) if message.event == "message" => return Some(message),
                _ => {}
            }
        }
    }
}
