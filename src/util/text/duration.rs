//! Parses and formats durations.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

use super::format_count;

const SECONDS_PER_DAY: u64 = 24 * 60 * 60;
/// The maximum accepted duration, small enough to add to an `Instant` on every platform.
const MAX_DURATION: Duration = Duration::from_secs(100 * 365 * SECONDS_PER_DAY);

/// Parses a duration such as `45s`, `10m`, `1h30m` or `30d`. A number without a unit is in seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let text = text.trim().to_ascii_lowercase();
    let duration = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => text
            .parse::<Span>()
            .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
            .and_then(Duration::try_from)
            .ok(),
    };
    duration
        .filter(|duration| *duration <= MAX_DURATION)
        .ok_or_else(|| "expected a duration up to 100 years, such as 45s, 10m, 2h or 30d".to_owned())
}

/// Formats `duration` in its largest whole unit, such as `3 minutes`.
pub fn format_duration(duration: Duration) -> String {
    let seconds = duration.as_secs();
    [(365 * SECONDS_PER_DAY, "year"), (SECONDS_PER_DAY, "day"), (3600, "hour"), (60, "minute"), (1, "second")]
        .into_iter()
        .find(|&(unit_seconds, _)| seconds >= 2 * unit_seconds || seconds == unit_seconds)
        .map_or_else(
            || format!("{} ms", duration.as_millis()),
            |(unit_seconds, unit_name)| format_count((seconds / unit_seconds) as usize, unit_name),
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_common_duration_formats() {
        for (text, millis) in
            [("0", 0), ("1.5", 1500), ("200ms", 200), ("1h30m", 5_400_000), ("2D", 172_800_000), ("1w", 604_800_000)]
        {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(millis)), "{text}");
        }
        for text in ["", "-1s", "soon", "inf", "1e30", "999999d"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
