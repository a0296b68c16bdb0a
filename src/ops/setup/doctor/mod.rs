//! The `doctor` command: checks the active setup and gives a hint for each problem. It repairs nothing and does not use
//! the network.

mod check_result;
mod hook_checks;
mod keys;
mod operation;
mod policy;
mod records;

pub use operation::{CheckStatus, DoctorCheck, DoctorReport, run_doctor};
