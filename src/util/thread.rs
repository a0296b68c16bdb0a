//! Runs work on other threads: one task with a timeout, or a map in parallel.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{io, thread};

use rayon::prelude::*;

use super::text::format_duration;

/// The stack size of a task's thread. It equals the main thread's, which the shell nesting limits assume.
pub const STACK_SIZE_BYTES: usize = 8 << 20;

/// The reason why [`run_with_timeout`] has no result.
#[derive(Debug, thiserror::Error)]
pub enum TaskError {
    #[error("cannot start a thread")]
    Spawn(#[source] io::Error),
    #[error("timed out after {}", format_duration(*.0))]
    TimedOut(Duration),
    #[error("git-majordomus has a bug, and panicked")]
    Panicked,
}

/// Runs `task` on a new thread. After `timeout`, the thread is detached and ends with the process.
pub fn run_with_timeout<T: Send + 'static>(
    timeout: Duration,
    task: impl FnOnce() -> T + Send + 'static,
) -> Result<T, TaskError> {
    let (sender, receiver) = mpsc::channel();
    // Sending fails only after the timeout, which the caller has then reported.
    let builder = thread::Builder::new().stack_size(STACK_SIZE_BYTES);
    builder.spawn(move || sender.send(task()).is_ok()).map_err(TaskError::Spawn)?;
    receiver.recv_timeout(timeout).map_err(|error| match error {
        RecvTimeoutError::Timeout => TaskError::TimedOut(timeout),
        RecvTimeoutError::Disconnected => TaskError::Panicked,
    })
}

/// Applies `operation` to each of `items` on rayon's current pool, and returns the results in order.
///
/// Each batch has at least `min_batch_length` items, and its own state from `create_state`. A single batch runs on the
/// calling thread and starts no pool.
pub fn map_in_parallel<T: Sync, S, R: Send>(
    items: &[T],
    min_batch_length: usize,
    create_state: impl Fn() -> S + Sync + Send,
    operation: impl Fn(&mut S, &T) -> R + Sync + Send,
) -> Vec<R> {
    if items.len() < 2 * min_batch_length {
        let mut state = create_state();
        return items.iter().map(|item| operation(&mut state, item)).collect();
    }
    items.par_iter().with_min_len(min_batch_length).map_init(create_state, operation).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn task_returns_its_result_or_the_reason_for_none() {
        let timeout = Duration::from_secs(60);
        assert_eq!(run_with_timeout(timeout, || 7).unwrap(), 7);
        assert!(matches!(run_with_timeout::<()>(timeout, || panic!("expected panic")), Err(TaskError::Panicked)));

        let (_sender, receiver) = mpsc::channel::<()>();
        let result = run_with_timeout(Duration::from_millis(1), move || receiver.recv());
        assert!(matches!(result, Err(TaskError::TimedOut(_))));
    }

    #[test]
    fn parallel_map_preserves_order() {
        for item_count in [0, 15, 16, 1000] {
            let items: Vec<usize> = (0..item_count).collect();
            assert_eq!(map_in_parallel(&items, 8, || (), |(), &item| item), items);
        }
    }
}
