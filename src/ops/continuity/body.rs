//! Reads, normalizes and validates the body of a handover.

use super::error::{ContinuityError, Result};
use super::{HandoverSections, Section};
use crate::record::MAX_BODY_BYTES;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode};
use crate::util::text::{InputSource, TextError};

const NEXT_ACTION_MISSING: DiagnosticCode = DiagnosticCode::new("next_action_missing");

/// Reads a handover body in UTF-8 or UTF-16. The input limit is four times the body limit, since UTF-16 with CRLF takes
/// up to four bytes for each normalized byte.
pub fn read_body(input: &InputSource) -> Result<String> {
    input.read_text(4 * MAX_BODY_BYTES + 2).map_err(|error| match error {
        TextError::TooLarge { .. } => ContinuityError::BodyTooLarge,
        TextError::InvalidEncoding { .. } => {
            ContinuityError::InvalidBodyEncoding { input_name: input.to_string(), source: error }
        }
        TextError::Io(_) => ContinuityError::ReadBody { input_name: input.to_string(), source: error },
    })
}

/// Normalizes the line endings of `text` and validates the result.
pub(super) fn prepare_body(text: &str, diagnostics: &mut Vec<Diagnostic>) -> Result<String> {
    let body = text.replace("\r\n", "\n");
    if body.trim().is_empty() {
        return Err(ContinuityError::BlankBody);
    }
    if body.len() > MAX_BODY_BYTES {
        return Err(ContinuityError::BodyTooLarge);
    }
    if HandoverSections::parse(&body).get_text(Section::NextAction).is_none() {
        let warning = Diagnostic::warning(NEXT_ACTION_MISSING, "the handover has no Next Action");
        diagnostics.push(warning.with_hint("under `# Next Action`, say what your successor should do first"));
    }
    Ok(body)
}
