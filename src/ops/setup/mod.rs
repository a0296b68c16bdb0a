//! The `init`, `doctor` and `uninstall` commands. All are idempotent and preserve existing hooks and settings.

mod doctor;
mod error;
mod hooks;
mod init;
mod log;
mod mirror;
mod preconditions;
mod project;
mod records_remote;
mod server;
mod uninstall;

pub use doctor::{CheckStatus, DoctorCheck, DoctorReport, run_doctor};
pub use error::SetupError;
pub use hooks::is_checked_by_hook_file;
pub use init::{InitReport, InitRequest, init_clone};
pub use log::{SetupComponent, SetupStep};
pub use server::{ServerInitReport, init_server};
pub use uninstall::{UninstallReport, run_uninstall};
