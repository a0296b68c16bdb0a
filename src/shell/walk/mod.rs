//! An abstract interpreter that walks all branches of a script.
//!
//! `walker` holds the shell's state, and `analysis` declares what an analysis decides and observes. `hang_detection` and
//! `invocation_listing` implement it. The other modules each walk one kind of construct.

mod analysis;
mod builtins;
mod control;
mod expand;
mod files;
mod function_table;
mod functions;
mod hang_detection;
mod indirect;
mod invocation_listing;
mod nodes;
mod programs;
mod walker;

pub use hang_detection::{BlockingFinding, detect_hangs};
pub use invocation_listing::{InvocationRecord, record_invocations};
pub use walker::{SourcedFile, WalkResult, find_sourced_file};
