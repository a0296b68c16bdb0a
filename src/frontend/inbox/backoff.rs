//! The retry delay of the sync, subscription and notification loops.

use std::time::Duration;

/// The retry delay after consecutive failures. It starts at 1 s and doubles up to 60 s.
#[derive(Default)]
pub struct ExponentialBackoff(Duration);

impl ExponentialBackoff {
    pub fn next_delay(&mut self) -> Duration {
        self.0 = (self.0 * 2).clamp(Duration::from_secs(1), Duration::from_secs(60));
        self.0
    }
}
