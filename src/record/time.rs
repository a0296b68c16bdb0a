//! Record timestamps. They are used for sorting, and never determine lineage.

use std::fmt;
use std::time::Duration;

use borsh::{BorshDeserialize, BorshSerialize};
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Deserializer, de};

use super::text::serialize_as_text;

/// Milliseconds since the Unix epoch, formatted as `2027-01-02T17:00:00.000Z`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize, Pod, Zeroable)]
#[repr(transparent)]
pub struct Timestamp(i64);

impl Timestamp {
    /// Returns the system time, even if the process has a fixed clock. An authorization must also be valid at this time.
    pub fn from_system_clock() -> Self {
        jiff::Timestamp::now().into()
    }

    /// Parses the canonical format only. Returns `None` for any other format, or a time before 1970.
    pub fn parse(text: &str) -> Option<Self> {
        let time = Self::from(text.parse::<jiff::Timestamp>().ok()?);
        (time.0 >= 0 && time.to_string() == text).then_some(time)
    }

    pub fn to_unix_seconds(self) -> i64 {
        self.0.div_euclid(1000)
    }

    /// Returns the time elapsed since `earlier`, or zero if `earlier` is after `self`.
    pub fn duration_since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).max(0) as u64)
    }

    pub fn saturating_add(self, duration: Duration) -> Self {
        Self::from(self.to_jiff().checked_add(duration).unwrap_or(jiff::Timestamp::MAX))
    }

    pub fn to_jiff(self) -> jiff::Timestamp {
        jiff::Timestamp::from_millisecond(self.0).unwrap_or(jiff::Timestamp::MAX)
    }
}

impl From<jiff::Timestamp> for Timestamp {
    fn from(time: jiff::Timestamp) -> Self {
        Self(time.as_millisecond())
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.to_jiff())
    }
}

serialize_as_text!(Timestamp);

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&<String as Deserialize>::deserialize(deserializer)?).ok_or_else(|| de::Error::custom("not a time"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_only_canonical_format() {
        assert_eq!(Timestamp::parse("1970-01-01T00:00:01.250Z"), Some(Timestamp(1250)));
        for invalid_text in [
            "2027-01-02T17:00:00Z",
            "2027-01-02t17:00:00.000z",
            "2027-01-02T17:00:00.000+00:00",
            "2027-01-02T17:00:00.0001Z",
            "2016-12-31T23:59:60.000Z",
            "1969-12-31T23:59:59.000Z",
        ] {
            assert_eq!(Timestamp::parse(invalid_text), None, "{invalid_text}");
        }
    }
}
