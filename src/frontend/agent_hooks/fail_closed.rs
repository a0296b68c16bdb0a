//! Converts an error, a panic or a timeout of a hook to a denial. Agents run the command if their hook fails.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::anyhow;

use super::reply::HookResponse;
use crate::frontend::result::Result;
use crate::leak::mask_secrets;
use crate::ops::agents::BASE_COMMAND;
use crate::util::diagnostic::Failure;
use crate::util::text::format_duration;
use crate::util::thread::{TaskError, run_with_timeout};

/// Whether a failure may be returned as an error instead of a denial. It is unset until the event is known not to
/// require approval.
#[derive(Default)]
pub struct FailOpenFlag(AtomicBool);

impl FailOpenFlag {
    pub fn enable_if(&self, condition: bool) {
        self.0.fetch_or(condition, Ordering::SeqCst);
    }

    fn is_enabled(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

/// Runs `handler` for at most `timeout`. A failure becomes a denial unless `handler` has enabled its flag.
pub fn run_fail_closed(
    timeout: Duration,
    handler: impl FnOnce(&FailOpenFlag) -> Result<Option<HookResponse>> + Send + 'static,
) -> Result<Option<HookResponse>> {
    let fail_open = Arc::new(FailOpenFlag::default());
    let shared_flag = Arc::clone(&fail_open);
    let result = match run_with_timeout(timeout, move || handler(&shared_flag)) {
        Ok(result) => result,
        Err(TaskError::TimedOut(_)) => Err(anyhow!("the hook did not finish in {}", format_duration(timeout)).into()),
        Err(error) => Err(anyhow::Error::new(error).context("the hook crashed").into()),
    };
    match result {
        Err(failure) if !fail_open.is_enabled() => Ok(Some(HookResponse::Deny(format_failure_reason(&failure)))),
        result => result,
    }
}

fn format_failure_reason(failure: &Failure) -> String {
    let hints = failure.diagnostics.iter().filter_map(|diagnostic| diagnostic.hint.as_ref());
    let hints: String = hints.map(|hint| format!("\nHint: {hint}")).collect();
    format!(
        "{BASE_COMMAND} could not check this command against the repository's approval rules, so it was not run. This \
         is an error, and no person's decision; tell the user.\nCause: {:.2000}",
        mask_secrets(&format!("{failure}{hints}"))
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run_panicking_handler(is_fail_open: bool) -> Result<Option<HookResponse>> {
        run_fail_closed(Duration::from_secs(60), move |fail_open| {
            fail_open.enable_if(is_fail_open);
            panic!("expected panic")
        })
    }

    #[test]
    fn panic_denies_unless_fail_open_is_enabled() {
        let result = run_panicking_handler(false);
        assert!(matches!(result, Ok(Some(HookResponse::Deny(reason))) if reason.contains("the hook crashed")));
        assert!(run_panicking_handler(true).is_err());
    }
}
