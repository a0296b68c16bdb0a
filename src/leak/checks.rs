//! The checks whose result does not depend on this machine.

use std::borrow::Cow;

use super::report::{Leak, SECRET, build_leaks};
use super::{context, frozen, masking};

/// Returns the leaks in `text`, a string of a record, that cause admission to reject the record.
pub fn find_leaks(text: &str) -> Vec<Leak> {
    build_leaks(text, frozen::ADMISSION_RULES.find_matches(text))
}

/// Returns the leaks that admission rejects in a path field, in addition to those of [`find_leaks`].
pub fn find_path_leaks(path: &str) -> Vec<Leak> {
    frozen::find_path_violation(path).map(|kind| Leak::new(1, kind)).into_iter().collect()
}

/// Masks the credentials in `text` that is shown to the user, such as a source line or a git error message.
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    let mut matches = frozen::ADMISSION_RULES.find_matches(text);
    matches.retain(|leak_match| leak_match.kind.get_code() == SECRET);
    matches.extend(context::find_secrets(text));
    masking::mask_excerpt(text, matches)
}
