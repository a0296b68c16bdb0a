//! A project's scan policy: the `[scan]` table of its configuration, and its baseline.

use std::path::{Component, Path};

use super::RuleId;
use super::baseline::{Baseline, BaselineError};
use super::globs::{GlobError, PathGlobs};
use super::kind::PathClassification;
use crate::git::{BStr, ByteSlice, FileMode};
use crate::policy::{BASELINE_PATH, CONFIG_INVALID, CONFIG_PATH, Config, ConfigError, ConfigSource, ReadError};
use crate::shell::{DEFAULT_RULES, ShellRule, ShellRuleSet, UnknownShellRuleError};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, format_error_chain};

const BASELINE_INVALID: DiagnosticCode = DiagnosticCode::new("baseline_invalid");

#[derive(Debug, thiserror::Error)]
pub enum ScanPolicyError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("{CONFIG_PATH}: [scan] {key}")]
    InvalidGlob { key: &'static str, source: GlobError },
    #[error("{CONFIG_PATH}: [scan] {key}")]
    UnknownRule { key: &'static str, source: UnknownShellRuleError },
    #[error("{CONFIG_PATH}: [scan] enable: `{rule}` is in disable too")]
    ConflictingRule { rule: ShellRule },
    #[error("{CONFIG_PATH}: [scan] baseline: `{path}` is not a path inside the project")]
    InvalidBaselinePath { path: String },
    #[error(transparent)]
    BaselineUnreadable(ReadError),
    #[error(transparent)]
    InvalidBaseline(#[from] BaselineError),
}

impl ScanPolicyError {
    pub fn to_diagnostic(&self) -> Diagnostic {
        let message = format_error_chain(self);
        match self {
            Self::Config(error) => error.to_diagnostic(),
            Self::InvalidGlob { .. }
            | Self::UnknownRule { .. }
            | Self::ConflictingRule { .. }
            | Self::InvalidBaselinePath { .. } => Diagnostic::error(CONFIG_INVALID, message),
            Self::BaselineUnreadable(_) => Diagnostic::error(BASELINE_INVALID, message),
            Self::InvalidBaseline(_) => Diagnostic::error(BASELINE_INVALID, message)
                .with_hint("correct the line, or delete the file and run `git majordomus scan --write-baseline`"),
        }
    }
}

/// The scan settings and baseline of a project. The default value corresponds to a project without configuration.
#[derive(Clone, Debug, Default)]
pub struct ScanPolicy {
    exclude_globs: PathGlobs,
    interactive_globs: PathGlobs,
    enabled_rules: Vec<ShellRule>,
    disabled_rules: Vec<ShellRule>,
    baseline_path: Option<String>,
    pub(super) baseline: Baseline,
}

impl ScanPolicy {
    pub fn load(source: ConfigSource<'_>) -> Result<Self, ScanPolicyError> {
        let config = Config::load(source)?.scan;
        let mut policy = Self {
            exclude_globs: compile_globs("exclude", &config.exclude)?,
            interactive_globs: compile_globs("interactive", &config.interactive)?,
            enabled_rules: parse_rules("enable", &config.enable)?,
            disabled_rules: parse_rules("disable", &config.disable)?,
            ..Self::default()
        };
        if let Some(path) = config.baseline {
            policy.baseline_path =
                Some(normalize_project_path(&path).ok_or(ScanPolicyError::InvalidBaselinePath { path })?);
        }
        if let Some(&rule) = policy.enabled_rules.iter().find(|rule| policy.disabled_rules.contains(rule)) {
            return Err(ScanPolicyError::ConflictingRule { rule });
        }
        let baseline_text = source.read_file(policy.baseline_path()).map_err(ScanPolicyError::BaselineUnreadable)?;
        policy.baseline = Baseline::parse(policy.baseline_path(), &baseline_text.unwrap_or_default())?;
        Ok(policy)
    }

    pub(super) fn with_all_rules() -> Self {
        Self { enabled_rules: ShellRuleSet::all().iter().collect(), ..Self::default() }
    }

    /// Returns the path of the baseline file, relative to the project root.
    pub fn baseline_path(&self) -> &str {
        self.baseline_path.as_deref().unwrap_or(BASELINE_PATH)
    }

    /// Returns the number of findings of `rule` that the baseline allows in `path`; `usize::MAX` means unlimited.
    pub fn get_allowed_count(&self, path: &str, rule: RuleId) -> usize {
        self.baseline.get_allowed_count(path, rule)
    }

    /// Returns whether a file with `path` and `mode` must be read. Performs no I/O.
    pub fn is_scan_candidate(&self, path: &BStr, mode: FileMode) -> bool {
        PathClassification::from_path(path).is_scan_candidate(mode) && !self.is_excluded(path)
    }

    pub(super) fn is_excluded(&self, path: &BStr) -> bool {
        self.exclude_globs.is_match(&path.to_path_lossy())
    }

    pub(super) fn is_interactive_script(&self, path: &str) -> bool {
        self.interactive_globs.is_match(Path::new(path))
    }

    /// Returns the explicitly enabled rules and the explicitly disabled rules.
    pub(super) fn get_rule_overrides(&self) -> [&[ShellRule]; 2] {
        [&self.enabled_rules, &self.disabled_rules]
    }

    /// Applies the project's enabled and disabled rules to `defaults`, the default rules of a snippet's context.
    pub(super) fn apply_rule_overrides(&self, defaults: ShellRuleSet, is_interactive: bool) -> ShellRuleSet {
        // Enabling a rule that is enabled by default does not remove its exemption in CI.
        let opt_in_rules = ShellRuleSet::from_iter(self.enabled_rules.iter().copied()) - DEFAULT_RULES;
        let rules = (defaults | opt_in_rules) - ShellRuleSet::from_iter(self.disabled_rules.iter().copied());
        // An interactive script may wait for user input, but a user cannot unblock an unresponsive server.
        if is_interactive {
            rules & enumset::enum_set!(ShellRule::UnboundedNetwork | ShellRule::UnsupervisedSpawn)
        } else {
            rules
        }
    }
}

fn compile_globs(key: &'static str, patterns: &[String]) -> Result<PathGlobs, ScanPolicyError> {
    PathGlobs::compile_patterns(patterns).map_err(|source| ScanPolicyError::InvalidGlob { key, source })
}

fn parse_rules(key: &'static str, names: &[String]) -> Result<Vec<ShellRule>, ScanPolicyError> {
    names
        .iter()
        .map(|name| name.trim().parse().map_err(|source| ScanPolicyError::UnknownRule { key, source }))
        .collect()
}

/// Normalizes `path` and returns `None` if it leaves the project or enters `.git`. The baseline file is written, so a
/// cloned project must not be able to point it at an arbitrary file.
fn normalize_project_path(path: &str) -> Option<String> {
    let mut names = Vec::new();
    for component in Path::new(path).components() {
        match component {
            Component::CurDir => {}
            Component::Normal(name) if !name.eq_ignore_ascii_case(".git") => names.push(name.to_str()?),
            _ => return None,
        }
    }
    (!names.is_empty()).then(|| names.join("/"))
}
