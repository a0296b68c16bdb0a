//! Loads the approval rules that apply to a command, and matches the command against them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error::{AgentError, Result};
use crate::git::Repo;
use crate::ops::resolve::CommandResolution;
use crate::policy::{ApprovalRule, ConfigSource, load_approval_rules, load_trunk_approval_rules};
use crate::shell::{CommandPattern, MatchResult};

/// The approval rules of the repositories that contain a command's directory and the session's project.
pub struct CommandApprovalRules(Vec<RepositoryRules>);

struct RepositoryRules {
    repo: Result<Repo, Arc<AgentError>>,
    /// The rules, or the error from reading them. An error is never treated as an empty list.
    rules: Result<Vec<ApprovalRule>, Arc<AgentError>>,
}

pub struct CommandRuleMatch<'b> {
    pub rule: &'b str,
    pub pattern: CommandPattern,
    match_result: MatchResult,
    repository_rules: &'b RepositoryRules,
}

impl<'b> CommandRuleMatch<'b> {
    /// Returns the repository whose approvers decide on the command.
    pub fn get_repo(&self) -> Result<&'b Repo> {
        self.repository_rules.get_repo()
    }
}

impl CommandApprovalRules {
    pub fn load(directory: &Path, project: Option<&Path>) -> Self {
        let mut worktree_roots: Vec<_> =
            [Some(directory), project].into_iter().flatten().filter_map(find_worktree_root).collect();
        worktree_roots.dedup();
        Self(worktree_roots.iter().map(|worktree_root| RepositoryRules::load(worktree_root)).collect())
    }

    pub fn get_first_repo(&self) -> Option<&Repo> {
        self.0.first()?.repo.as_ref().ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|repository_rules| repository_rules.rules.as_ref().is_ok_and(Vec::is_empty))
    }

    pub fn has_command_rules(&self) -> bool {
        self.0.iter().any(RepositoryRules::has_command_rules)
    }

    /// Returns the first repository that has a `commands` rule.
    pub fn find_guarded_repo(&self) -> Option<Result<&Repo>> {
        self.0.iter().find(|repository_rules| repository_rules.has_command_rules()).map(RepositoryRules::get_repo)
    }

    /// Returns the best-matching rule, or `None` if no rule can match.
    pub fn find_matching_rule(&self, resolution: &CommandResolution) -> Result<Option<CommandRuleMatch<'_>>> {
        self.find_best_match(|pattern| {
            resolution.find_match(pattern).map_or(MatchResult::No, |pattern_match| pattern_match.result)
        })
    }

    /// Returns the first rule whose program is named in `text`, which may be in any language.
    pub fn find_named_program(&self, text: &str) -> Result<Option<CommandRuleMatch<'_>>> {
        self.find_best_match(
            |pattern| if pattern.is_program_named_in(text) { MatchResult::Unknown } else { MatchResult::No },
        )
    }

    fn find_best_match(
        &self,
        test_pattern: impl Fn(&CommandPattern) -> MatchResult,
    ) -> Result<Option<CommandRuleMatch<'_>>> {
        let mut best_match = None::<CommandRuleMatch<'_>>;
        for repository_rules in &self.0 {
            let rules = repository_rules.rules.as_ref().map_err(Arc::clone)?;
            for rule in rules.iter().flat_map(|rule| &rule.commands) {
                let pattern = rule.parse().map_err(|reason| AgentError::InvalidCommandPattern { reason })?;
                let match_result = test_pattern(&pattern);
                if match_result > best_match.as_ref().map_or(MatchResult::No, |best_match| best_match.match_result) {
                    best_match = Some(CommandRuleMatch { rule, pattern, match_result, repository_rules });
                }
            }
        }
        Ok(best_match)
    }
}

/// Returns the worktree root of `directory` without opening the repository, since rules also apply in a repository that
/// git refuses to open.
fn find_worktree_root(directory: &Path) -> Option<PathBuf> {
    let directory = directory.canonicalize().or_else(|_| std::path::absolute(directory)).ok()?;
    directory.ancestors().find(|directory| directory.join(".git").exists()).map(Path::to_owned)
}

impl RepositoryRules {
    fn load(worktree_root: &Path) -> Self {
        let repo = Repo::discover_from(worktree_root).map_err(|error| Arc::new(error.into()));
        let rules = match &repo {
            Ok(repo) => load_trunk_approval_rules(repo),
            Err(_) => load_approval_rules(ConfigSource::Directory(worktree_root)),
        };
        Self { repo, rules: rules.map_err(|error| Arc::new(error.into())) }
    }

    fn has_command_rules(&self) -> bool {
        self.rules.iter().flatten().any(|rule| !rule.commands.is_empty())
    }

    fn get_repo(&self) -> Result<&Repo> {
        Ok(self.repo.as_ref().map_err(Arc::clone)?)
    }
}
