//! Runs the leak check on every string and object key of a record.

use serde_json::Value;

use super::RecordDocument;
use crate::leak::{self, Leak, LeakScanner};
use crate::util::diagnostic::Diagnostic;

/// The only keys that may appear in a reported JSON pointer. Any other key could itself be a secret.
#[rustfmt::skip]
const KNOWN_KEYS: &[&str] = &[
    "schema", "kind", "repository", "key", "created_at", "parents", "payload", "body", "issue", "paths", "agent",
    "source", "branch", "head", "base", "dirty", "changed", "changed_total", "reason", "records", "nonce", "type",
    "message", "title", "expires_at", "options", "subject", "ref", "name", "old", "new", "policy", "before", "after",
    "command", "text", "directory", "value", "choice", "policy_files", "config", "signers", "sha256",
    "matched_command", "file", "line", "trusted_devices",
];
const PATH_LIST_POINTERS: [&str; 2] = ["/payload/paths", "/payload/source/changed"];

impl RecordDocument {
    /// Returns the leaks for which record validation always rejects a record.
    pub fn find_leaks(&self) -> Vec<Diagnostic> {
        LeakVisitor::collect_diagnostics(&self.0, String::new(), leak::find_leaks)
    }

    /// Returns the leaks that block publishing: those of [`Self::find_leaks`], and any others that `leak_scanner`
    /// detects.
    pub fn find_publish_leaks(&self, leak_scanner: &LeakScanner) -> Vec<Diagnostic> {
        LeakVisitor::collect_diagnostics(&self.0["payload"], "/payload".to_owned(), |text| {
            leak_scanner.find_leaks(text)
        })
    }
}

/// Finds values of secret environment variables in the `arguments` of a tool call.
pub fn find_variable_leaks(arguments: &Value, leak_scanner: &LeakScanner) -> Vec<Diagnostic> {
    LeakVisitor::collect_diagnostics(arguments, "/arguments".to_owned(), |text| leak_scanner.find_variable_leaks(text))
}

struct LeakVisitor<F> {
    check_text: F,
    pointer: String,
    diagnostics: Vec<Diagnostic>,
}

impl<F: Fn(&str) -> Vec<Leak>> LeakVisitor<F> {
    fn collect_diagnostics(value: &Value, pointer: String, check_text: F) -> Vec<Diagnostic> {
        let mut visitor = Self { check_text, pointer, diagnostics: Vec::new() };
        visitor.visit_value(value, true);
        visitor.diagnostics.dedup();
        visitor.diagnostics
    }

    /// Checks `value` recursively. `is_exact_pointer` is true if the current pointer refers to `value` itself, and
    /// false if it refers to an enclosing field.
    fn visit_value(&mut self, value: &Value, is_exact_pointer: bool) {
        let pointer_length = self.pointer.len();
        match value {
            Value::String(text) => self.report_leaks((self.check_text)(text)),
            Value::Array(items) => {
                let is_path_list = is_exact_pointer && PATH_LIST_POINTERS.contains(&self.pointer.as_str());
                for (index, item) in items.iter().enumerate() {
                    if is_exact_pointer {
                        self.pointer.extend(["/", &index.to_string()]);
                    }
                    self.visit_value(item, is_exact_pointer);
                    if is_path_list && let Value::String(path) = item {
                        self.report_leaks(leak::find_path_leaks(path));
                    }
                    self.pointer.truncate(pointer_length);
                }
            }
            Value::Object(entries) => {
                for (key, item) in entries {
                    let is_known_key = is_exact_pointer && KNOWN_KEYS.contains(&key.as_str());
                    if is_known_key {
                        self.pointer.extend(["/", key]);
                    } else {
                        self.report_leaks((self.check_text)(key));
                    }
                    self.visit_value(item, is_known_key);
                    self.pointer.truncate(pointer_length);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn report_leaks(&mut self, leaks: Vec<Leak>) {
        self.diagnostics.extend(leaks.iter().map(|leak| leak.to_diagnostic(&self.pointer)));
    }
}
