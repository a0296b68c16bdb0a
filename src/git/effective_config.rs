//! Makes gix's view of the configuration agree with git's. git is run only where the two are known to differ.

use gix::config::file::Metadata;
use gix::config::{File, Source};

use super::config_overrides::{NO_REPLACE_REFS, format_setting};
use super::error::Result;
use super::{ByteSlice, GitError, Repo};

/// The `includeIf` conditions that gix and every supported git evaluate alike.
const COMMON_CONDITIONS: [&str; 3] = ["gitdir:", "gitdir/i:", "hasconfig:remote.*.url:"];

impl Repo {
    /// Returns whether the configuration has an `includeIf` that gix may evaluate differently from the installed git.
    pub(super) fn has_divergent_include(&self) -> bool {
        let config = self.gix.config_snapshot();
        let mut sections = config.plumbing().sections_by_name("includeIf").into_iter().flatten();
        sections.any(|section| {
            let condition = section.header().subsection_name().unwrap_or_default();
            let is_common = COMMON_CONDITIONS.iter().any(|prefix| condition.starts_with_str(prefix))
                || (condition.starts_with_str("onbranch:") && !self.uses_external_refs());
            !is_common
        })
    }

    /// Replaces the configuration that gix read with what `git config --list` prints.
    pub(super) fn load_config_from_git(&mut self) -> Result<()> {
        let entries = self.query_config(&["--list"])?;
        let settings = entries.iter().filter_map(|entry| match entry.split_once('\n') {
            Some((key, value)) => format_setting(key, value),
            None => format_setting(entry, "true"),
        });
        let settings: Vec<_> = settings.chain([NO_REPLACE_REFS.to_owned()]).collect();
        let mut config = self.gix.config_snapshot_mut();
        *config = File::new(Metadata::api());
        config.append_config(settings.iter().map(String::as_str), Source::Api)?;
        config.commit().map(drop).map_err(|error| GitError::ApplyConfig(error.into()))
    }
}
