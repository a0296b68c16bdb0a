//! Redacts a tool's input. Any tool may take content under any key, so only the values that identify a target are kept.

use serde_json::{Map, Value};

use super::placeholder::describe_content;

/// The last word of a key whose value is a path, which may contain spaces.
const PATH_KEYS: [&str; 7] = ["path", "paths", "filepath", "filename", "directory", "dir", "cwd"];
/// The last word of a key whose value is one token.
const IDENTIFIER_KEYS: [&str; 13] =
    ["url", "uri", "id", "name", "owner", "repo", "branch", "ref", "mode", "type", "action", "method", "skill"];
const MAX_KEY_BYTES: usize = 64;
const MAX_VALUE_BYTES: usize = 1024;

/// Returns `input` with every string except paths and identifiers replaced by its size and digest.
pub fn redact_input(input: &Value) -> Value {
    redact_value("", input)
}

fn redact_value(key: &str, value: &Value) -> Value {
    match value {
        Value::String(text) if text.is_empty() || is_target(key, text) => value.clone(),
        Value::String(text) => describe_content(text).into(),
        // A list of numbers may be the bytes of a file.
        Value::Array(items) if !items.iter().any(Value::is_number) => {
            items.iter().map(|item| redact_value(key, item)).collect()
        }
        Value::Object(fields) if !is_content_key(key) && fields.keys().all(|key| is_field_name(key)) => {
            fields.iter().map(|(key, value)| (key.clone(), redact_value(key, value))).collect::<Map<_, _>>().into()
        }
        Value::Array(_) | Value::Object(_) => describe_content(&value.to_string()).into(),
        Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
    }
}

/// Returns whether an object under `key` is a JSON document to write, whose keys are content and not tool parameters.
fn is_content_key(key: &str) -> bool {
    ["content", "contents", "data", "body", "value", "json", "document"].contains(&get_last_word(key).as_str())
}

fn is_field_name(key: &str) -> bool {
    key.len() <= MAX_KEY_BYTES && !key.contains(char::is_whitespace)
}

fn is_target(key: &str, text: &str) -> bool {
    let last_word = get_last_word(key);
    let is_identifier = IDENTIFIER_KEYS.contains(&last_word.as_str()) && !text.contains(' ');
    (PATH_KEYS.contains(&last_word.as_str()) || is_identifier)
        && text.len() <= MAX_VALUE_BYTES
        && !text.contains(char::is_control)
        && !text.starts_with("data:")
}

/// Returns the last word of `key` in lowercase: `path` for `file_path`, `file-path`, `filePath` and `PATH`.
fn get_last_word(key: &str) -> String {
    let word = key.rsplit(['_', '-']).next().unwrap_or(key);
    let boundary =
        word.as_bytes().windows(2).rposition(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    word[boundary.map_or(0, |index| index + 1)..].to_ascii_lowercase()
}
