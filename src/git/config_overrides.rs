//! Builds the `KEY=VALUE` settings that override the config files in gix.

use gix::config::KeyRef;

/// Disables replace refs, which could substitute other content for the objects that are pushed and signed.
pub(super) const NO_REPLACE_REFS: &str = "core.useReplaceRefs=false";

/// Returns the settings of `git -c KEY=VALUE`, which git passes in an environment variable that gix does not read.
pub(super) fn read_command_line_settings() -> Vec<String> {
    // Each is `'key'='value'` in shell quotes, or `'key'=` for a key with no value, which means true.
    let quoted_settings =
        format!("{} ", std::env::var("GIT_CONFIG_PARAMETERS").unwrap_or_default()).replace("'= ", "'=true ");
    let settings = shlex::split(&quoted_settings).unwrap_or_default();
    settings.iter().filter_map(|setting| parse_setting(setting)).collect()
}

fn parse_setting(setting: &str) -> Option<String> {
    let (key, value) = setting.split_once('=').unwrap_or((setting, "true"));
    // git reads the repository's format and layout from its config file only.
    let lowercase_key = key.to_ascii_lowercase();
    let is_layout = lowercase_key.starts_with("extensions.")
        || ["core.bare", "core.worktree", "core.repositoryformatversion"].contains(&lowercase_key.as_str());
    if is_layout { None } else { format_setting(key, value) }
}

/// Returns `KEY=VALUE`, or `None` if gix would reject `key` or split it at an `=` in its subsection.
pub(super) fn format_setting(key: &str, value: &str) -> Option<String> {
    let parsed_key = KeyRef::parse_unvalidated(key.into())?;
    let is_valid = !key.contains('=')
        && !parsed_key.section_name.is_empty()
        && is_valid_name(parsed_key.section_name)
        && is_valid_name(parsed_key.value_name)
        && parsed_key.value_name.starts_with(|character: char| character.is_ascii_alphabetic());
    is_valid.then(|| format!("{key}={value}"))
}

fn is_valid_name(name: &str) -> bool {
    name.chars().all(|character| character.is_ascii_alphanumeric() || character == '-')
}
