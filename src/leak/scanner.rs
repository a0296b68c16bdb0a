//! The checks of text that this machine publishes, which also cover its environment variables and paths.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use super::local_paths::{LocalDirectory, relativize_paths};
use super::report::{Leak, LeakMatch, SECRET, build_leaks};
use super::variables::SecretVariables;
use super::{context, frozen, masking};

/// Scans text that this machine is about to publish, with all rules. It contains secrets, so it does not implement
/// `Debug`.
pub struct LeakScanner {
    variables: SecretVariables,
    directories: Vec<LocalDirectory>,
}

impl LeakScanner {
    /// Creates a scanner for this process. `path_variables` have a name like that of a secret, but hold a file path.
    pub fn new(checkout: Option<&Path>, path_variables: &[&str]) -> Self {
        Self::from_parts(env::vars_os(), path_variables, env::home_dir().as_deref(), checkout)
    }

    pub(super) fn from_parts(
        variables: impl IntoIterator<Item = (OsString, OsString)>,
        path_variables: &[&str],
        home: Option<&Path>,
        checkout: Option<&Path>,
    ) -> Self {
        Self {
            variables: SecretVariables::new(variables, path_variables),
            directories: LocalDirectory::list_variants(home, checkout),
        }
    }

    pub fn find_leaks(&self, text: &str) -> Vec<Leak> {
        build_leaks(text, self.find_matches(text))
    }

    /// Returns only the leaks of this process's secret environment variables, a subset of [`LeakScanner::find_leaks`].
    pub fn find_variable_leaks(&self, text: &str) -> Vec<Leak> {
        build_leaks(text, self.variables.find_matches(text))
    }

    /// Masks the shell command `text` for an approver. The result passes [`LeakScanner::find_leaks`] and still shows
    /// what the command does.
    pub fn mask_command(&self, text: &str) -> String {
        masking::mask_shell_command(text, |text| self.find_matches(text))
    }

    /// Masks the secrets in `text`, including the values of this process's secret environment variables.
    pub fn mask_secrets(&self, text: &str) -> String {
        let mut matches = self.find_matches(text);
        matches.retain(|leak_match| leak_match.kind.get_code() == SECRET);
        masking::mask_excerpt(text, matches).into_owned()
    }

    /// Rewrites the paths of this checkout and this home directory in `text` as portable paths.
    pub fn relativize_paths(&self, text: &str) -> String {
        relativize_paths(&self.directories, text)
    }

    fn find_matches(&self, text: &str) -> Vec<LeakMatch> {
        let mut matches = frozen::ADMISSION_RULES.find_matches(text);
        matches.extend(context::find_secrets(text));
        matches.extend(self.variables.find_matches(text));
        matches.extend(self.directories.iter().flat_map(|directory| directory.find_matches(text)));
        matches
    }
}
