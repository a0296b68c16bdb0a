//! The constants that all continuity operations share.

use crate::record::RecordNamespace;

pub(super) const NAMESPACE: RecordNamespace = RecordNamespace::Continuity;
/// The prefix of suggested continuity commands.
pub const CONTINUITY_COMMAND: &str = "git majordomus continuity";
