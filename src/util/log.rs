//! Debug logging. The frontend installs the subscriber, which masks secrets in every event.

use std::error::Error;

use super::diagnostic::format_error_chain;

/// Logs the error of an `operation` whose failure does not affect the caller, and returns its value otherwise.
pub fn log_dropped_error<'a, T>(result: Result<T, impl Into<Box<dyn Error + 'a>>>, operation: &str) -> Option<T> {
    result
        .map_err(|error| tracing::debug!("failed to {operation} (ignored): {}", format_error_chain(&*error.into())))
        .ok()
}
