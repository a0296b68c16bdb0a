//! The path patterns of `[scan] exclude` and `[scan] interactive`.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

#[derive(Debug, thiserror::Error)]
pub enum GlobError {
    #[error("`{pattern}` is not a pattern: it may neither be empty nor start with `!`")]
    EmptyOrNegated { pattern: String },
    #[error("`{pattern}` is not a pattern: {reason}")]
    Syntax { pattern: String, reason: String },
    #[error(transparent)]
    Build(#[from] ignore::Error),
}

/// Patterns that match as in `.gitignore`: a pattern without a leading or inner slash matches at any depth, and a
/// directory matches its descendants. There are no negations or comments, and a trailing slash is ignored.
#[derive(Clone, Debug, Default)]
pub struct PathGlobs(Option<Gitignore>);

impl PathGlobs {
    pub fn compile_patterns(patterns: &[String]) -> Result<Self, GlobError> {
        if patterns.is_empty() {
            return Ok(Self::default());
        }
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);
        for pattern in patterns {
            builder.add_line(None, &to_gitignore_line(pattern)?).map_err(|error| match error {
                ignore::Error::Glob { err: reason, .. } => GlobError::Syntax { pattern: pattern.clone(), reason },
                error => error.into(),
            })?;
        }
        Ok(Self(Some(builder.build()?)))
    }

    /// Returns whether a pattern matches `path`, relative to the project root, or one of its parent directories.
    pub fn is_match(&self, path: &Path) -> bool {
        let Some(gitignore) = &self.0 else { return false };
        // `matched_path_or_any_parents` panics on an absolute path, which a malformed tree can contain.
        path.ancestors()
            .any(|ancestor| !ancestor.as_os_str().is_empty() && gitignore.matched(ancestor, false).is_ignore())
    }
}

/// Returns `pattern` with an explicit prefix, so that a leading `./` anchors it and a leading `#` starts no comment.
fn to_gitignore_line(pattern: &str) -> Result<String, GlobError> {
    let trimmed_pattern = pattern.trim().trim_end_matches('/');
    if trimmed_pattern.is_empty() || trimmed_pattern.starts_with('!') {
        return Err(GlobError::EmptyOrNegated { pattern: pattern.to_owned() });
    }
    let prefix = if trimmed_pattern.contains('/') { "/" } else { "**/" };
    Ok(format!("{prefix}{}", trimmed_pattern.trim_start_matches("./").trim_start_matches('/')))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::ops::scan::test_support::create_proptest_config;

    fn matches_pattern(pattern: &str, path: &str) -> bool {
        PathGlobs::compile_patterns(&[pattern.to_owned()]).unwrap().is_match(Path::new(path))
    }

    #[test]
    fn patterns_match_documented_paths() {
        for (pattern, matching_path, other_path) in [
            ("vendor", "a/vendor/b/c.sh", "a/vendored/c.sh"),
            (" vendor/ ", "a/vendor", "vendor.sh"),
            ("/vendor", "vendor/c.sh", "a/vendor/c.sh"),
            ("./vendor", "vendor/c.sh", "a/vendor/c.sh"),
            ("vendor/**", "vendor/b/c.sh", "vendor"),
            ("bin/*.sh", "bin/c.sh", "bin/b/c.sh"),
            ("bin/**/c.sh", "bin/a/b/c.sh", "a/bin/c.sh"),
            ("*.{sh,zsh}", "a/b.zsh", "a/b.SH"),
            ("#drafts", "a/#drafts/b.sh", "drafts/b.sh"),
        ] {
            assert!(matches_pattern(pattern, matching_path), "{pattern} must match {matching_path}");
            assert!(!matches_pattern(pattern, other_path), "{pattern} must not match {other_path}");
        }
    }

    #[test]
    fn invalid_pattern_is_named_in_error() {
        for pattern in ["", " / ", "!a.sh", "a[", "{a"] {
            let message = PathGlobs::compile_patterns(&[pattern.to_owned()]).unwrap_err().to_string();
            assert!(message.starts_with(&format!("`{pattern}` is not a pattern: ")), "{message}");
        }
    }

    #[test]
    fn absolute_path_does_not_panic() {
        assert!(matches_pattern("vendor", "/vendor/a.sh"));
    }

    proptest! {
        #![proptest_config(create_proptest_config())]

        #[test]
        fn patterns_match_component_model(
            pattern_components in prop::collection::vec("[ab*]", 1..4),
            path_components in prop::collection::vec("[ab]", 1..5),
            has_leading_slash: bool,
        ) {
            let is_anchored = has_leading_slash || pattern_components.len() > 1;
            let is_expected = path_components
                .windows(pattern_components.len())
                .take(if is_anchored { 1 } else { usize::MAX })
                .any(|names| names.iter().zip(&pattern_components).all(|(name, glob)| glob == "*" || glob == name));
            let pattern = format!("{}{}", if has_leading_slash { "/" } else { "" }, pattern_components.join("/"));
            prop_assert_eq!(matches_pattern(&pattern, &path_components.join("/")), is_expected);
        }
    }
}
