//! Adapters that know nothing of git or of records: text, diagnostics, files, locks, processes, threads and HTTP.

pub mod diagnostic;
mod error;
pub(crate) mod files;
pub(crate) mod http;
pub(crate) mod log;
pub(crate) mod process;
pub mod storage;
pub mod text;
pub(crate) mod thread;

pub use error::{FileError, ProcessError};
