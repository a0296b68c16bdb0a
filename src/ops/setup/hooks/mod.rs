//! Installs and removes the git hooks that run the gate, preserving existing hooks.

mod git_hook;
mod installation;
mod operation;
mod owner;
mod script;

pub use git_hook::GitHook;
pub use installation::HookInstallation;
pub use operation::{find_program, install_hook, is_checked_by_hook_file, remove_hook};
