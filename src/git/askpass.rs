//! A proxy for the user's askpass helper, so that one that prints a token works and one that prompts cannot block.
//!
//! git has no timeout for a helper, so it is given this program as `GIT_ASKPASS`, and this program runs the helper.

use std::env;
use std::ffi::OsString;
use std::time::Duration;

use super::error::Result;
use super::{ByteSlice, GitCommand, GitError};
use crate::util::process::Process;

const GIT_ASKPASS: &str = "GIT_ASKPASS";
/// Holds the user's `GIT_ASKPASS`. Absent where that was unset, so that `core.askPass` applies.
const HELPER_VARIABLE: &str = "PROXIED_GIT_ASKPASS";
const HELPER_TIMEOUT: Duration = Duration::from_secs(3);
/// git and Git LFS do not translate these.
const PROMPT_PREFIXES: [&str; 2] = ["Username for ", "Password for "];

/// Detaches `process` from the terminal and limits askpass helpers, so that git and ssh fail instead of prompting.
pub fn disable_prompts(process: Process) -> Process {
    install_proxy(process.without_terminal()).with_env("GCM_INTERACTIVE", "never")
}

/// Makes `process` call this program in place of an askpass helper.
fn install_proxy(process: Process) -> Process {
    // An empty value keeps git from running any helper.
    let proxy = env::current_exe().unwrap_or_default().into_os_string();
    match env::var_os(GIT_ASKPASS) {
        Some(helper) if helper.is_empty() || helper == proxy => process,
        Some(helper) => process.with_env(HELPER_VARIABLE, helper).with_env(GIT_ASKPASS, proxy),
        None => process.without_env(HELPER_VARIABLE).with_env(GIT_ASKPASS, proxy),
    }
}

/// The prompt, if git started this program as its askpass helper.
pub fn get_askpass_prompt() -> Option<String> {
    let prompt = env::args_os().nth(1)?.into_string().ok()?;
    let is_prompt = PROMPT_PREFIXES.iter().any(|prefix| prompt.starts_with(prefix));
    (is_prompt && env::var_os(GIT_ASKPASS)? == env::current_exe().ok()?).then_some(prompt)
}

/// Runs the user's helper without a terminal or a display, and returns its answer to `prompt`.
pub fn run_askpass_helper(prompt: &str) -> Result<Vec<u8>> {
    let helper = find_helper()?;
    if helper.is_empty() {
        return Err(GitError::AskpassNotConfigured);
    }
    let process = disable_prompts(Process::new(&helper).with_args([prompt])).with_env(GIT_ASKPASS, "");
    // Wayland clients connect to a default socket where the variable is unset.
    let process = process.without_env("DISPLAY").with_env("WAYLAND_DISPLAY", "/dev/null").with_timeout(HELPER_TIMEOUT);
    process.capture_stdout().map_err(|_| GitError::AskpassFailed { helper, timeout: HELPER_TIMEOUT })
}

/// Empty if there is none. git's last fallback, `SSH_ASKPASS`, is a dialog by convention and is not used.
fn find_helper() -> Result<OsString> {
    if let Some(helper) = env::var_os(HELPER_VARIABLE) {
        return Ok(helper);
    }
    let setting = GitCommand::new(["config", "--get", "core.askPass"]).capture_output()?.stdout;
    Ok(setting.trim_end().to_os_str_lossy().into_owned())
}
