//! The source of the current time.

use std::sync::LazyLock;

use super::EnvVariable;
use crate::record::Timestamp;
use crate::util::log::log_dropped_error;

/// The system clock, or the fixed time in `MAJORDOMUS_NOW` if that is a valid RFC 3339 time.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    fixed_time: Option<Timestamp>,
}

impl Clock {
    /// Returns the clock of this process. The environment is read only by the first call.
    pub fn get_global() -> Self {
        static CLOCK: LazyLock<Clock> = LazyLock::new(|| Clock::from_setting(EnvVariable::Now.get_text().as_deref()));
        *CLOCK
    }

    pub fn now(self) -> Timestamp {
        self.fixed_time.unwrap_or_else(Timestamp::from_system_clock)
    }

    fn from_setting(text: Option<&str>) -> Self {
        let fixed_time =
            text.and_then(|text| log_dropped_error(text.parse::<jiff::Timestamp>(), "parse the fixed time"));
        Self { fixed_time: fixed_time.map(Timestamp::from) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_valid_setting_fixes_the_time() {
        assert_eq!(
            Clock::from_setting(Some("2027-01-02T18:00:00+01:00")).now().to_string(),
            "2027-01-02T17:00:00.000Z"
        );
        for setting in [None, Some(""), Some("tomorrow")] {
            assert_eq!(Clock::from_setting(setting).fixed_time, None, "{setting:?}");
        }
    }
}
