//! Writes debug events to stderr if `MAJORDOMUS_LOG` is `debug`.

use std::{env, fmt, io};

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;

use crate::leak::LeakScanner;
use crate::policy::settings::{EnvVariable, create_leak_scanner};
use crate::util::text::escape_line;

const LOG_VARIABLE: &str = EnvVariable::Log.as_str();
const CRATE_NAME: &str = env!("CARGO_CRATE_NAME");

/// Installs the subscriber if logging is enabled. Without one, no event is formatted.
pub fn install_subscriber() {
    if !env::var(LOG_VARIABLE).is_ok_and(|level| level.trim().eq_ignore_ascii_case("debug")) {
        return;
    }
    let subscriber = build_subscriber(create_leak_scanner(None), io::stderr);
    tracing::subscriber::set_global_default(subscriber).expect("the subscriber is installed once");
}

fn build_subscriber<W: io::Write + 'static>(
    leak_scanner: LeakScanner,
    open_writer: impl Fn() -> W + Send + Sync + 'static,
) -> impl Subscriber + Send + Sync {
    // Reporting a failed write would panic if stderr is closed.
    let layer = tracing_subscriber::fmt::layer().log_internal_errors(false).with_writer(open_writer);
    // The events of other crates can contain request headers and record text.
    let filter = Targets::new().with_target(CRATE_NAME, Level::DEBUG);
    tracing_subscriber::registry().with(layer.event_format(MaskingFormatter { leak_scanner })).with(filter)
}

/// Formats an event as one line, with secrets masked and control characters escaped.
struct MaskingFormatter {
    leak_scanner: LeakScanner,
}

impl<S, N> FormatEvent<S, N> for MaskingFormatter
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, context: &FmtContext<'_, S, N>, mut writer: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        let mut message = String::new();
        context.format_fields(Writer::new(&mut message), event)?;
        let message = mask_urls(&self.leak_scanner.mask_secrets(&message));
        let module = event.metadata().target().trim_start_matches(CRATE_NAME).trim_start_matches(':');
        writeln!(writer, "debug: {module}: {}", escape_line(&message))
    }
}

/// Masks every word of `text` that may be a URL or a `user@host` address. Any part of one can be a credential: the
/// user, the password, the query, or the path of an ntfy topic.
fn mask_urls(text: &str) -> String {
    let mut masked_text = String::new();
    for segment in text.split_inclusive(char::is_whitespace) {
        let word = segment.trim_end();
        masked_text += if word.contains("://") || word.contains('@') { "[masked]" } else { word };
        masked_text += &segment[word.len()..];
    }
    masked_text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_and_addresses_are_masked_whole() {
        assert_eq!(
            mask_urls("cannot access 'https://host/topic?auth=a':\nb@host: denied in refs/heads/main"),
            "cannot access [masked]\n[masked] denied in refs/heads/main"
        );
    }

    #[test]
    fn events_of_other_crates_are_omitted() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let writer = file.reopen().unwrap();
        let subscriber = build_subscriber(create_leak_scanner(None), move || writer.try_clone().unwrap());
        tracing::subscriber::with_default(subscriber, || {
            tracing::error!(target: "rmcp::service", "foreign event");
            tracing::debug!("first\nsecond");
        });
        let log = std::fs::read_to_string(file.path()).unwrap();
        assert_eq!(log, "debug: frontend::cli::logging::tests: first\\nsecond\n");
    }
}
