//! Finds the commands in a project's files that block on interactive input.
//!
//! [`scan_project`] implements the `scan` command. A [`ScanPolicy`] scans individual files and blobs that the caller
//! selects.

mod baseline;
mod batch;
mod cache;
mod error;
mod extract;
mod file;
mod finding;
mod fix;
mod globs;
mod interpreter;
mod kind;
mod library_detection;
mod operation;
mod policy;
mod project;
mod rules;
mod selection;
mod self_test;
#[cfg(test)]
mod test_support;
mod waiver;

pub use baseline::StaleBaselineEntry;
pub use error::ScanError;
pub use extract::{
    ComposeService, FileReader, JustCall, MakeCall, RecipeCommand, Recipes, SourceFile, find_package_script_offset,
    list_just_commands, list_make_commands, read_compose_services,
};
pub use file::{FILE_TOO_LARGE, FileScan};
pub use finding::{Finding, SourceExcerpt};
pub use interpreter::get_shell_dialect;
pub use operation::{BaselineEdit, ScanReport, ScanRequest, scan_project};
pub use policy::{ScanPolicy, ScanPolicyError};
pub use project::ScanTarget;
pub use rules::{RuleExplanation, RuleId};
pub use self_test::{SelfTestReport, run_self_test};
pub use waiver::Waiver;
