//! Normalizes the environment variables that an agent forwards to the server.

use std::env;

use crate::ops::agents::FORWARDED_VARIABLES;

/// Unsets each forwarded variable that is empty.
///
/// Gemini CLI forwards an unset variable as an empty one. In git, an empty `https_proxy` overrides `HTTPS_PROXY`, and
/// an empty `GIT_SSL_CERT` overrides `http.sslCert`.
///
/// # Safety
///
/// The process must have no other thread.
#[expect(unsafe_code, reason = "child processes and the HTTP client all read the process's own environment")]
pub unsafe fn remove_empty_variables() {
    for name in FORWARDED_VARIABLES {
        if env::var_os(name).is_some_and(|value| value.is_empty()) {
            // SAFETY: the caller guarantees that no other thread accesses the environment.
            unsafe { env::remove_var(name) };
        }
    }
}
