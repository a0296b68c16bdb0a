//! A per-minute rate limiter.

use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const MINUTE: Duration = Duration::from_secs(60);

/// A rate limiter that allows a burst of one minute's permits and refills at a constant rate.
pub struct RateLimiter {
    permit_interval: Duration,
    /// The time at which all consumed permits will have been refilled.
    fully_refilled_at: Mutex<Instant>,
}

impl RateLimiter {
    pub fn per_minute(permit_count: NonZeroU32) -> Self {
        Self { permit_interval: MINUTE / permit_count.get(), fully_refilled_at: Mutex::new(Instant::now()) }
    }

    /// Consumes one permit, or returns the number of seconds until one is available.
    pub fn try_acquire(&self, now: Instant) -> Result<(), u64> {
        let mut fully_refilled_at = self.fully_refilled_at.lock().unwrap_or_else(PoisonError::into_inner);
        let next_refilled_at = now.max(*fully_refilled_at) + self.permit_interval;
        let retry_after = next_refilled_at.saturating_duration_since(now + MINUTE);
        if !retry_after.is_zero() {
            return Err(retry_after.as_secs_f64().ceil() as u64);
        }
        *fully_refilled_at = next_refilled_at;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Acquires permits at `seconds` after `start` until none is left, and returns their number.
    fn drain_permits(limiter: &RateLimiter, start: Instant, seconds: u64) -> usize {
        (0..100).filter(|_| limiter.try_acquire(start + Duration::from_secs(seconds)).is_ok()).count()
    }

    #[test]
    fn rejections_consume_no_permit_and_burst_is_capped_at_one_minute() {
        let limiter = RateLimiter::per_minute(NonZeroU32::new(6).unwrap());
        let start = Instant::now();

        assert_eq!(drain_permits(&limiter, start, 0), 6);
        assert_eq!(limiter.try_acquire(start + Duration::from_millis(2500)), Err(8));
        assert_eq!([9, 10, 35, 3600].map(|seconds| drain_permits(&limiter, start, seconds)), [0, 1, 2, 6]);
    }
}
