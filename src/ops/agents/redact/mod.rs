//! Replaces file content in a request with its size and digest. A request may be synced, and uncommitted content must
//! not leave the machine.

mod command;
mod input;
mod lexer;
mod placeholder;

pub use command::{HereDocuments, RedactedCommand, redact_command};
pub use input::redact_input;
