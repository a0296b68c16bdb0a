//! An ntfy message and its encoding as HTTP headers and a body.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use crate::util::text::{escape_block, escape_line};

/// The size limit of the message body. ntfy converts a longer message into an attachment or rejects it.
pub const MAX_TEXT_BYTES: usize = 4095;
/// The maximum number of buttons. ntfy rejects a message with more.
pub const MAX_ACTION_COUNT: usize = 3;
const MAX_TITLE_BYTES: usize = 250;
const MAX_LABEL_BYTES: usize = 100;

/// A notification to publish. On sending, invisible characters are escaped and text over ntfy's limits is truncated
/// with an ellipsis.
#[derive(Clone, Debug, Default)]
pub struct NtfyMessage {
    pub title: String,
    pub text: String,
    /// The message tags. The apps display a tag that is an emoji short code as that emoji.
    pub tags: Vec<&'static str>,
    pub priority: NtfyPriority,
    /// The buttons, at most [`MAX_ACTION_COUNT`].
    pub actions: Vec<NtfyAction>,
    /// The sequence id. A later message with the same id replaces this one, and
    /// [`super::NtfyTopic::dismiss_notification`] dismisses it.
    pub sequence_id: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NtfyPriority {
    /// No sound and no vibration.
    Low = 2,
    #[default]
    Normal = 3,
    High = 4,
}

/// A notification button. Both variants work on Android, on iOS and in ntfy's web app.
#[derive(Clone, Debug)]
pub enum NtfyAction {
    /// Opens `url`.
    View { label: String, url: String },
    /// Posts `body` to `url`, and dismisses the notification on success.
    Post { label: String, url: String, body: String },
}

impl NtfyMessage {
    pub fn new(title: impl Into<String>, text: impl Into<String>) -> Self {
        Self { title: title.into(), text: text.into(), ..Self::default() }
    }

    pub(super) fn build_body(&self) -> String {
        truncate_with_ellipsis(&escape_block(&self.text), MAX_TEXT_BYTES).into_owned()
    }

    pub(super) fn build_headers(&self) -> impl Iterator<Item = (&'static str, String)> {
        let actions: serde_json::Value = self.actions.iter().map(NtfyAction::to_json).collect();
        [
            ("X-Title", truncate_with_ellipsis(&escape_line(&self.title), MAX_TITLE_BYTES).into_owned()),
            ("X-Tags", self.tags.join(",")),
            ("X-Priority", (self.priority as u8).to_string()),
            ("X-Actions", if self.actions.is_empty() { String::new() } else { actions.to_string() }),
            ("X-Sequence-ID", self.sequence_id.clone().unwrap_or_default()),
        ]
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| (name, encode_header_value(value)))
    }
}

impl NtfyAction {
    fn to_json(&self) -> serde_json::Value {
        let (Self::View { label, .. } | Self::Post { label, .. }) = self;
        let label = truncate_with_ellipsis(&escape_line(label), MAX_LABEL_BYTES).into_owned();
        match self {
            Self::View { url, .. } => json!({"action": "view", "label": label, "url": url}),
            Self::Post { url, body, .. } => {
                json!({"action": "http", "label": label, "url": url, "method": "POST", "body": body, "clear": true})
            }
        }
    }
}

/// Encodes `value` as an RFC 2047 word if it is not ASCII or contains `=?`. ntfy decodes such words once in every
/// header.
fn encode_header_value(value: String) -> String {
    if value.is_ascii() && !value.contains("=?") {
        value
    } else {
        format!("=?UTF-8?B?{}?=", BASE64_STANDARD.encode(value))
    }
}

/// Truncates `text` to at most `max_bytes` bytes. A truncated result ends in an ellipsis.
pub fn truncate_with_ellipsis(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("{}…", &text[..text.floor_char_boundary(max_bytes.saturating_sub('…'.len_utf8()))]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_text_is_truncated_and_escaped() {
        let mut rng = fastrand::Rng::with_seed(5);
        let fragments = ["a", "é", "🦀", "\r\n", "\u{202e}", "=?", "\"", "\x7f"];
        for _ in 0..50 {
            let text: String = (0..rng.usize(..3000)).map(|_| fragments[rng.usize(..fragments.len())]).collect();
            let message = NtfyMessage::new(&text, &text);
            assert!(message.build_body().len() <= MAX_TEXT_BYTES && !message.build_body().contains(['\r', '\u{202e}']));
            for (_, value) in message.build_headers() {
                assert!(value.len() < 400 && value.bytes().all(|byte| (b' '..=b'~').contains(&byte)), "{value}");
            }
        }
    }
}
