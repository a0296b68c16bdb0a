//! The byte-level record format, version 1. `docs/format.md` is its specification.

mod age;
mod commit;
mod decision;
mod envelope;
mod error;
mod handover;
mod id;
mod json;
mod key;
mod kind;
mod leaks;
mod matched_command;
mod payload;
mod policy;
mod sections;
mod signature;
mod subject;
mod text;
mod time;

pub use commit::{RecordObjects, parse_record_tree};
pub use decision::{Answer, AnswerPayload, ApprovalVerdict, MAX_OPTION_COUNT, RequestPayload, RequestType};
pub use envelope::{MAX_RECORD_BYTES, Record};
pub use error::{RECORD_MALFORMED, RecordError, SCHEMA_TOO_NEW, SigningError};
pub use handover::{HandoverPayload, HandoverSource, MAX_BODY_BYTES, MAX_CHANGED_PATH_COUNT};
pub use id::RecordId;
pub use json::RecordDocument;
pub use key::{PublicKey, Signer, SignerRole};
pub use kind::{MAX_PARENT_COUNT, RecordKind, RecordNamespace};
pub use leaks::find_variable_leaks;
pub use matched_command::MatchedCommand;
pub use payload::Payload;
pub use policy::{PolicyFile, PolicyFiles};
pub use sections::{HandoverSections, Section, SectionSet, render_handover_template};
pub use signature::verify_signature;
pub use subject::ApprovalSubject;
pub use time::Timestamp;
