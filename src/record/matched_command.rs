//! The optional payload key `matched_command` of a request.

use schemars::JsonSchema;
use serde::Serialize;

use super::json::JsonField;
use crate::leak::LeakScanner;

/// The command that matches an approval rule, when the requested command line only starts it indirectly.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct MatchedCommand {
    pub text: String,
    /// The file that contains the command, relative to the request's directory if it is inside that directory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The 1-based line number in `file`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

impl MatchedCommand {
    /// Returns `None` for a malformed value: release 0.1.0 ignores the key, so it must not affect record validation.
    pub(super) fn from_json(field: &JsonField<'_>) -> Option<Self> {
        Some(Self {
            text: field.get("text").read_non_blank_string().ok()?,
            file: field.get("file").read_non_blank_string().ok(),
            line: field.get("line").read_u64().ok().and_then(|number| number.try_into().ok()),
        })
    }

    /// Returns a copy with secrets and home paths masked.
    pub fn mask_leaks(&self, leak_scanner: &LeakScanner) -> Self {
        let file = self.file.as_ref().map(|file| leak_scanner.mask_command(file));
        Self { text: leak_scanner.mask_command(&self.text), file, line: self.line }
    }

    /// Returns `FILE:LINE`, or `FILE` if the line number is absent.
    pub fn format_location(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}")))
    }
}
