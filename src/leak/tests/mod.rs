mod commands;
mod frozen;
mod publish;
mod samples;

use std::path::Path;

use super::{Leak, LeakKind, LeakScanner};

/// Creates a scanner with `variables` and fixed home and checkout paths.
fn create_scanner(variables: &[(&str, &str)]) -> LeakScanner {
    let variables = variables.iter().map(|(name, value)| (name.into(), value.into()));
    LeakScanner::from_parts(
        variables,
        &["TOOL_DEVICE_KEY"],
        Some(Path::new("/home/ada")),
        Some(Path::new("/home/ada/src/shop")),
    )
}

fn get_kinds(leaks: Vec<Leak>) -> Vec<LeakKind> {
    leaks.into_iter().map(|leak| leak.kind).collect()
}

/// Asserts that all `texts` satisfy `predicate`, and reports every failing text.
#[track_caller]
fn assert_all<'a>(texts: impl IntoIterator<Item = &'a str>, predicate: impl Fn(&str) -> bool) {
    let failing_texts: Vec<_> = texts.into_iter().filter(|text| !predicate(text)).collect();
    assert!(failing_texts.is_empty(), "{failing_texts:#?}");
}
