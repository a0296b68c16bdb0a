//! Formats a timestamp as an age.

use std::time::Duration;

use super::time::Timestamp;
use crate::util::text::format_duration;

/// The minimum age that is formatted as a duration.
const MIN_REPORTED_AGE: Duration = Duration::from_secs(10);
/// The minimum offset into the future that is reported as clock skew.
const MIN_REPORTED_CLOCK_SKEW: Duration = Duration::from_secs(60);

impl Timestamp {
    /// Formats this time relative to `now`, such as `3 minutes ago`.
    pub fn format_age(self, now: Self) -> String {
        let age = now.duration_since(self);
        let clock_skew = self.duration_since(now);
        if age >= MIN_REPORTED_AGE {
            format!("{} ago", format_duration(age))
        } else if clock_skew >= MIN_REPORTED_CLOCK_SKEW {
            format!("{} ahead of this clock", format_duration(clock_skew))
        } else {
            "just now".to_owned()
        }
    }
}
