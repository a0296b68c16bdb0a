//! Parses arguments, calls one operation and renders its report.

mod agent;
mod check;
mod continuity;
mod decision;
mod dispatch;
mod exit_status;
mod git_hook;
mod inbox;
mod logging;
mod manual;
mod options;
mod records;
mod scan;
mod serve;
mod setup;
mod trust;

pub use dispatch::{build_cli_definition, main};
