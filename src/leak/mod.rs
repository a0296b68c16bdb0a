//! Detects credentials and machine-specific paths in text that is about to be shared.
//!
//! [`find_leaks`] and [`find_path_leaks`] validate every admitted record, so their rules are part of the stored format
//! and never change. A [`LeakScanner`] adds the rules for text that this machine publishes, which may change between
//! releases.

mod assignments;
mod checks;
mod clients;
mod context;
mod encoded;
mod frozen;
mod heuristics;
mod literal;
mod local_paths;
mod masking;
mod report;
mod role;
mod rules;
mod scanner;
#[cfg(test)]
mod tests;
mod variables;
mod vendors;

pub use checks::{find_leaks, find_path_leaks, mask_secrets};
pub use report::{Leak, LeakKind, NONPORTABLE_FIELD, SECRET};
pub use scanner::LeakScanner;
