//! A progress spinner for slow operations.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::ProgressBar;

/// Runs `operation`. If it takes more than 1 s and stderr is a terminal, shows a spinner with `label` until it returns.
pub fn run_with_spinner<T>(label: &'static str, operation: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return operation();
    }
    let (done_sender, done_receiver) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            if done_receiver.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                let spinner = ProgressBar::new_spinner().with_message(label);
                while done_receiver.recv_timeout(Duration::from_millis(80)) == Err(RecvTimeoutError::Timeout) {
                    spinner.tick();
                }
                spinner.finish_and_clear();
            }
        });
        let _done_sender = done_sender;
        operation()
    })
}
