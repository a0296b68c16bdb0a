//! Lets a sync in Gemini CLI's shell authenticate as the user's own git does.
//!
//! That shell blanks `credential.helper` and `core.sshCommand` through `GIT_CONFIG_COUNT`, and turns the system config
//! off. Only those settings are restored, and only for the fetches and pushes that this program starts.

use std::env;

use crate::util::process::Process;

const CREDENTIAL_HELPER_KEY: &str = "credential.helper";
const SSH_COMMAND_KEY: &str = "core.sshCommand";
/// Replaces a blanked key, so that the indexes of the other overrides stay valid. git ignores it.
const UNUSED_KEY: &str = "unused.placeholder";

/// Returns whether Gemini CLI's config overrides are set. An empty `core.sshCommand` breaks every ssh transport, so no
/// user sets it. An empty credential helper alone is respected.
pub(super) fn has_gemini_overrides() -> bool {
    find_blank_overrides(SSH_COMMAND_KEY).next().is_some()
        || (env::var_os("GEMINI_CLI").is_some() && find_blank_overrides(CREDENTIAL_HELPER_KEY).next().is_some())
}

pub(super) fn restore_transport_settings(git: Process) -> Process {
    if !has_gemini_overrides() {
        return git;
    }
    let blank_overrides = [CREDENTIAL_HELPER_KEY, SSH_COMMAND_KEY].into_iter().flat_map(find_blank_overrides);
    let mut git = blank_overrides.fold(git, |git, variable| git.with_env(&variable, UNUSED_KEY));
    // Git for Windows and Homebrew configure their credential helpers in the system config.
    if env::var("GIT_CONFIG_SYSTEM").is_ok_and(|path| matches!(path.as_str(), "/dev/null" | "NUL")) {
        git = git.without_env("GIT_CONFIG_SYSTEM").without_env("GIT_CONFIG_NOSYSTEM");
    }
    // The libsecret helper finds the session bus by itself where this is unset, but not where it is empty.
    if env::var_os("DBUS_SESSION_BUS_ADDRESS").is_some_and(|address| address.is_empty()) {
        git = git.without_env("DBUS_SESSION_BUS_ADDRESS");
    }
    git
}

/// Returns the names of the `GIT_CONFIG_KEY_<index>` variables that set `key` to the empty string.
fn find_blank_overrides(key: &str) -> impl Iterator<Item = String> {
    let override_count = env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0_usize);
    let overrides =
        (0..override_count).map_while(|index| Some((index, env::var(format!("GIT_CONFIG_KEY_{index}")).ok()?)));
    overrides
        .filter(move |(index, name)| {
            name.eq_ignore_ascii_case(key)
                && env::var_os(format!("GIT_CONFIG_VALUE_{index}")).is_none_or(|value| value.is_empty())
        })
        .map(|(index, _)| format!("GIT_CONFIG_KEY_{index}"))
}
