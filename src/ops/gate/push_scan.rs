//! Scans pushed branches and tags. A file may keep its existing findings, but its finding count must not increase.

use super::error::Result;
use super::finding_diff::{FileFindingDiff, TreeFindingDiff};
use super::new_commits::NewCommits;
use super::policy::GatePolicy;
use super::push::PushContext;
use super::report::GateReport;
use super::update::{PushedRefUpdate, RefCategory};
use crate::git::{ObjectId, ObjectKind, Repo};
use crate::ops::scan;
use crate::ops::scan::FILE_TOO_LARGE;
use crate::policy::settings::EnforcementMode;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Severity};
use crate::util::log::log_dropped_error;
use crate::util::text::format_count;

const NEW_FINDINGS: DiagnosticCode = DiagnosticCode::new("new_findings");
const NO_BASELINE_YET: DiagnosticCode = DiagnosticCode::new("no_baseline_yet");

/// A pushed branch or tag that peels to a commit.
struct PushedRef<'p> {
    update: &'p PushedRefUpdate,
    /// The ref's previous commit. `None` if there is none or it is missing from this repository.
    old: Option<ObjectId>,
    new: ObjectId,
}

pub fn scan_pushed_refs(
    push: &PushContext<'_>,
    policy: &GatePolicy,
    mode: EnforcementMode,
    gate_report: &mut GateReport,
) -> Result<Vec<Diagnostic>> {
    let mut pushed_refs = Vec::new();
    for update in
        push.updates.iter().filter(|update| matches!(update.get_category(), RefCategory::Branch | RefCategory::Tag))
    {
        if let Some((new, ObjectKind::Commit)) = update.new.map(|new| push.repo.peel_tags(new)).transpose()? {
            let old =
                update.old.and_then(|old| log_dropped_error(push.repo.peel_tags(old), "peel the old value of a ref"));
            let old = old.filter(|(_, kind)| *kind == ObjectKind::Commit).map(|(old, _)| old);
            pushed_refs.push(PushedRef { update, old, new });
        }
    }
    let mut scanner = PushScanner { push, policy, gate_report, diagnostics: Vec::new() };
    let tips: Vec<_> = pushed_refs.iter().map(|pushed_ref| pushed_ref.new).collect();
    match &pushed_refs[..] {
        [] => {}
        // Walk the history only if the old tip does not account for all findings.
        [single_ref] => {
            scanner.scan_ref(single_ref, || Ok(NewCommits::load(push, &tips)?.take_reachable(single_ref.new)))?
        }
        _ => {
            let mut commits = NewCommits::load(push, &tips)?;
            // Order: the trunk, each branch after its base branches, then tags, which usually point into that history.
            pushed_refs.sort_by_cached_key(|pushed_ref| {
                match (pushed_ref.update.get_category(), commits.get_topological_index(pushed_ref.new)) {
                    (RefCategory::Branch, topological_index) => {
                        (false, !push.is_trunk(pushed_ref.update), usize::MAX - topological_index)
                    }
                    (_, topological_index) => (true, true, topological_index),
                }
            });
            for pushed_ref in &pushed_refs {
                let boundary_commits = commits.take_reachable(pushed_ref.new);
                scanner.scan_ref(pushed_ref, || Ok(boundary_commits))?;
            }
        }
    }
    if policy.scan.is_none() || push.trunk.is_none() {
        scanner.diagnostics.extend(suggest_baseline(&scanner.diagnostics));
    }
    let max_severity = if mode == EnforcementMode::Enforce { Severity::Error } else { Severity::Warning };
    scanner.diagnostics.iter_mut().for_each(|diagnostic| diagnostic.severity = diagnostic.severity.min(max_severity));
    Ok(scanner.diagnostics)
}

/// Compares the old and new commits of `update`. Unlike [`scan_pushed_refs`], it uses no other commit as a base.
pub fn scan_commit_diff(
    push: &PushContext<'_>,
    policy: &GatePolicy,
    update: &PushedRefUpdate,
    gate_report: &mut GateReport,
) -> Result<Vec<Diagnostic>> {
    let mut scanner = PushScanner { push, policy, gate_report, diagnostics: Vec::new() };
    if let Some(new) = update.new {
        scanner.scan_ref(&PushedRef { update, old: update.old, new }, || Ok(Vec::new()))?;
    }
    Ok(scanner.diagnostics)
}

/// Suggests a baseline if there are new findings. A pushed baseline applies only while the trunk has no settings.
fn suggest_baseline(diagnostics: &[Diagnostic]) -> Option<Diagnostic> {
    let suggestion =
        Diagnostic::info(NO_BASELINE_YET, "the trunk has no settings yet, so this push may add a baseline");
    let hint = "to accept the existing findings, run `git majordomus scan --write-baseline` and commit the result";
    diagnostics.iter().any(|diagnostic| diagnostic.code == NEW_FINDINGS).then(|| suggestion.with_hint(hint))
}

struct PushScanner<'a> {
    push: &'a PushContext<'a>,
    policy: &'a GatePolicy,
    gate_report: &'a mut GateReport,
    diagnostics: Vec<Diagnostic>,
}

impl PushScanner<'_> {
    /// Reports the new findings of `pushed_ref`. `find_boundary_commits` returns the receiver's commits on which the
    /// ref's new commits are based.
    fn scan_ref(
        &mut self,
        pushed_ref: &PushedRef<'_>,
        find_boundary_commits: impl FnOnce() -> Result<Vec<ObjectId>>,
    ) -> Result<()> {
        let repo = self.push.repo;

        let file_diffs = match pushed_ref.old {
            Some(old) => {
                // Other branches are rebased onto the trunk, so a force-push to the trunk is not treated as a rebase.
                let is_trunk = self.push.is_trunk(pushed_ref.update);
                self.compute_file_diffs(
                    pushed_ref.new,
                    Some(old),
                    || Ok(repo.find_independent_commits(find_boundary_commits()?)?),
                    || Ok(!is_trunk && !repo.is_fast_forward(old, pushed_ref.new)?),
                )?
            }
            None => {
                let bases = repo.find_independent_commits(find_boundary_commits()?)?;
                let first_base = bases.first().copied().or(self.push.trunk);
                let mut file_diffs = self.compute_file_diffs(pushed_ref.new, first_base, || Ok(bases), || Ok(false))?;
                // A backport may copy a file from the trunk without its history.
                if let Some(trunk) = get_commit_tree(repo, self.push.trunk.filter(|_| !file_diffs.is_empty()))? {
                    file_diffs.retain(|file_diff| !file_diff.is_identical_in_tree(repo, trunk));
                }
                file_diffs
            }
        };
        file_diffs.into_iter().for_each(|file_diff| self.report_file_diff(pushed_ref.update, file_diff));
        Ok(())
    }

    /// Returns the files of `new` with findings that neither `first_base` nor a result of `find_bases` accounts for.
    fn compute_file_diffs(
        &mut self,
        new: ObjectId,
        first_base: Option<ObjectId>,
        find_bases: impl FnOnce() -> Result<Vec<ObjectId>>,
        detect_rebase: impl FnOnce() -> Result<bool>,
    ) -> Result<Vec<FileFindingDiff>> {
        let repo = self.push.repo;
        if first_base == Some(new) {
            return Ok(Vec::new());
        }
        let pushed_settings;
        let settings = match &self.policy.scan {
            Some(settings) => settings,
            None => match GatePolicy::load_scan_settings(repo, new) {
                Ok(settings) => {
                    pushed_settings = settings;
                    &pushed_settings
                }
                Err(diagnostic) => {
                    self.diagnostics.push(diagnostic);
                    return Ok(Vec::new());
                }
            },
        };
        let mut tree_diff = TreeFindingDiff::compute_from_base(
            repo,
            settings,
            get_commit_tree(repo, first_base)?,
            repo.fetch_commit_tree(new)?,
        )?;
        if let Some(first_base) = first_base.filter(|_| !tree_diff.files.is_empty()) {
            let is_rebase = detect_rebase()?;
            for other_base in find_bases()?.into_iter().filter(|other_base| *other_base != first_base) {
                if tree_diff.files.is_empty() {
                    break;
                }
                let merge_base = repo.find_common_ancestor(first_base, other_base)?;
                // Resetting to an earlier commit of the same branch is not a rebase.
                let is_new_base = is_rebase && (merge_base != Some(other_base) || self.is_on_trunk(other_base)?);
                tree_diff.apply_merge_parent(
                    repo.fetch_commit_tree(other_base)?,
                    get_commit_tree(repo, merge_base)?,
                    is_new_base,
                )?;
            }
        }
        Ok(tree_diff.files)
    }

    fn is_on_trunk(&self, commit: ObjectId) -> Result<bool> {
        let Some(trunk) = self.push.trunk else { return Ok(false) };
        Ok(self.push.repo.is_fast_forward(commit, trunk)?)
    }

    fn report_file_diff(&mut self, update: &PushedRefUpdate, file_diff: FileFindingDiff) {
        self.gate_report.findings.extend(file_diff.get_new_findings());
        for (rule, finding_count, allowed_count) in file_diff.iter_exceeded_rules() {
            let path = &file_diff.scan.path;
            let finding_count = format_count(finding_count, &format!("{rule} finding"));
            let message = format!(
                "{}: {path} would have {finding_count}, and may have {allowed_count}",
                update.get_display_name()
            );
            let hint = format!("fix it, or waive it on the line above: # majordomus: allow {rule} -- REASON");
            let is_waiver_rule = !matches!(rule, scan::RuleId::Shell(_));
            let diagnostic = Diagnostic::error(NEW_FINDINGS, message);
            self.diagnostics.push(if is_waiver_rule { diagnostic } else { diagnostic.with_hint(hint) });
        }
        self.gate_report.waivers.extend(file_diff.scan.waivers);
        self.diagnostics.extend(file_diff.scan.diagnostics.into_iter().map(escalate_if_too_large));
    }
}

fn get_commit_tree(repo: &Repo, commit: Option<ObjectId>) -> Result<Option<ObjectId>> {
    Ok(commit.map(|commit| repo.fetch_commit_tree(commit)).transpose()?)
}

/// Makes `file_too_large` an error, since padding a script beyond the size limit would otherwise bypass the scan.
fn escalate_if_too_large(diagnostic: Diagnostic) -> Diagnostic {
    match diagnostic.code {
        FILE_TOO_LARGE => {
            diagnostic.with_severity(Severity::Error).with_hint("first list it under [scan] exclude on the trunk")
        }
        _ => diagnostic,
    }
}
