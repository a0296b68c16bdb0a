//! The constants that all decision operations share.

use crate::record::RecordNamespace;

pub(super) const NAMESPACE: RecordNamespace = RecordNamespace::Decisions;
/// The prefix of the commands suggested in hints.
pub const DECISION_COMMAND: &str = "git majordomus decision";
