//! Finds the values of this process's secret environment variables in a text, in plain or encoded form.

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use memchr::memmem;
use percent_encoding::percent_decode_str;

use super::report::{LeakKind, LeakMatch};
use super::{context, heuristics};

/// The minimum length of a secret value. Shorter values occur in ordinary text by chance.
const MIN_SECRET_BYTES: usize = 8;

pub struct SecretVariables(Vec<SecretValue>);

struct SecretValue {
    variable_name: String,
    encodings: Vec<Vec<u8>>,
}

impl SecretVariables {
    pub fn new(variables: impl IntoIterator<Item = (OsString, OsString)>, path_variables: &[&str]) -> Self {
        let mut secrets = Vec::new();
        for (name, value) in variables {
            let name = name.to_string_lossy();
            let value = value.to_string_lossy();
            let values =
                extract_secrets(&name, value.trim(), path_variables).into_iter().filter(|value| is_distinctive(value));
            secrets.extend(
                values.map(|value| SecretValue { variable_name: name.to_string(), encodings: list_encodings(&value) }),
            );
        }
        Self(secrets)
    }

    pub fn find_matches(&self, text: &str) -> Vec<LeakMatch> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let normalized_text = NormalizedText::new(text);
        let mut matches = Vec::new();
        for SecretValue { variable_name: variable, encodings } in &self.0 {
            for encoding in encodings {
                let raw_spans = find_occurrences(text.as_bytes(), encoding);
                let normalized_spans = find_occurrences(&normalized_text.bytes, encoding)
                    .map(|span| normalized_text.get_source_span(span));
                matches.extend(raw_spans.chain(normalized_spans).map(|span| LeakMatch {
                    span: text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end),
                    kind: LeakKind::Variable(variable.clone()),
                }));
            }
        }
        matches
    }
}

fn is_distinctive(value: &str) -> bool {
    value.len() >= MIN_SECRET_BYTES && value.contains(char::is_alphanumeric)
}

fn find_occurrences(text: &[u8], needle: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memmem::find_iter(text, needle).map(|offset| offset..offset + needle.len())
}

fn extract_secrets(name: &str, value: &str, path_variables: &[&str]) -> Vec<String> {
    let mut secrets = Vec::new();
    for span in context::find_url_passwords(value) {
        let password = &value[span.clone()];
        let is_default = password == "password" || context::is_url_default(value, &span);
        if !is_default && !password.starts_with("${") {
            secrets.extend([password.to_owned(), percent_decode_str(password).decode_utf8_lossy().into_owned()]);
        }
    }
    let has_secret_name = heuristics::classify_name(name).is_some() || ["KEY", "PASS", "PAT"].contains(&name);
    if has_secret_name
        && !repeats_name(name, value)
        && (!heuristics::is_location(value) || is_secret_url(value))
        && !is_file_path(name, value, path_variables)
    {
        secrets.push(value.to_owned());
        // A header's value is also used without its scheme.
        secrets.extend(["Bearer ", "Basic "].iter().find_map(|scheme| value.strip_prefix(scheme)).map(str::to_owned));
    }
    secrets.dedup();
    secrets
}

fn is_token(value: &str) -> bool {
    heuristics::is_opaque(value, heuristics::SecretKind::Token)
}

fn list_encodings(value: &str) -> Vec<Vec<u8>> {
    let json = serde_json::Value::from(value).to_string();
    let mut encodings = vec![
        value.to_owned(),
        value.replace(['\r', '\n'], ""),
        value.replace(' ', "+"),
        json[1..json.len() - 1].to_owned(),
    ];
    // Within longer base64, the value can start at any of three offsets. Digits that depend on adjacent bytes are
    // excluded.
    for offset in 0..3 {
        let padded_bytes = [&[0; 2][..offset], value.as_bytes()].concat();
        let stable_range = (offset * 4).div_ceil(3)..padded_bytes.len() * 4 / 3;
        encodings.extend(
            [STANDARD_NO_PAD, URL_SAFE_NO_PAD]
                .map(|engine| engine.encode(&padded_bytes)[stable_range.clone()].to_owned()),
        );
    }
    encodings.retain(|encoding| is_distinctive(encoding));
    encodings.sort_unstable();
    encodings.dedup();
    encodings.into_iter().map(String::into_bytes).collect()
}

/// A text with line breaks removed and percent-encoding decoded, since encoders differ in what they encode and where
/// they wrap.
struct NormalizedText {
    bytes: Vec<u8>,
    /// The span in the original text of each byte in `bytes`.
    source_spans: Vec<Range<usize>>,
}

impl NormalizedText {
    fn new(text: &str) -> Self {
        let mut bytes = Vec::new();
        let mut source_spans = Vec::new();
        let mut offset = 0;
        while let Some(&byte) = text.as_bytes().get(offset) {
            let escape = text.get(offset..offset + 3).filter(|_| byte == b'%').and_then(|escape| {
                let mut decoded_bytes = percent_decode_str(escape);
                decoded_bytes.next().filter(|_| decoded_bytes.next().is_none())
            });
            let (byte, end) = escape.map_or((byte, offset + 1), |byte| (byte, offset + 3));
            if !matches!(byte, b'\r' | b'\n') {
                bytes.push(byte);
                source_spans.push(offset..end);
            }
            offset = end;
        }
        Self { bytes, source_spans }
    }

    fn get_source_span(&self, span: Range<usize>) -> Range<usize> {
        self.source_spans[span.start].start..self.source_spans[span.end - 1].end
    }
}

/// Returns whether `value` is a URL that contains a token, as that of a webhook does.
fn is_secret_url(value: &str) -> bool {
    value.starts_with("http") && value.split(['/', '=']).any(is_token)
}

fn repeats_name(name: &str, value: &str) -> bool {
    name.split('_').any(|word| word.eq_ignore_ascii_case(value))
}

fn is_file_path(name: &str, value: &str, path_variables: &[&str]) -> bool {
    path_variables.contains(&name) || (value.contains('/') && Path::new(value).exists())
}
