//! The `scan` operation: selects files, analyzes them and compares the findings with the baseline.

use std::collections::BTreeSet;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::baseline::FindingCounts;
use super::error::{Result, ScanError};
use super::fix::fix_file;
use super::project::{ScanProject, ScanTarget};
use super::selection::FileSelection;
use super::{FileScan, Finding, StaleBaselineEntry, Waiver};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Outcome, Report, format_error_chain};
use crate::util::files::write_atomically;
use crate::util::text::escape_line;

const FIX_FAILED: DiagnosticCode = DiagnosticCode::new("fix_failed");

#[derive(Clone, Debug, Default)]
pub struct ScanRequest {
    /// The base directory for `paths` and for project discovery.
    pub directory: PathBuf,
    /// The paths to scan. An empty list selects the whole project.
    pub paths: Vec<PathBuf>,
    pub target: ScanTarget,
    pub fix: bool,
    pub baseline_edit: Option<BaselineEdit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BaselineEdit {
    /// Record the current findings.
    Write,
    /// Lower the counts of stale entries; never raise a count.
    Tighten,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct ScanReport {
    /// The findings not allowed by a waiver or the baseline, sorted by path and position.
    pub findings: Vec<Finding>,
    /// The number of files scanned.
    pub files: usize,
    /// The number of files skipped or partially scanned. Each has a diagnostic.
    pub incomplete: usize,
    pub stale: Vec<StaleBaselineEntry>,
    /// The number of findings that the baseline allows.
    pub baselined: usize,
    pub waivers: Vec<Waiver>,
    /// The number of findings that `--fix` removed.
    pub fixed: usize,
    /// The path of the baseline file.
    pub baseline: String,
    pub baseline_written: bool,
    /// The number of `findings` whose path and rule have a baseline entry with a lower count.
    #[serde(skip)]
    pub over_baseline_count: usize,
}

pub fn scan_project(request: &ScanRequest) -> Result<Report<ScanReport>> {
    let is_writing = request.fix || request.baseline_edit.is_some();
    if is_writing && request.target != ScanTarget::WorkingTree {
        return Err(ScanError::ReadOnlyTarget);
    }
    let project = ScanProject::discover_from(&request.directory, &request.paths, &request.target)?;
    let mut selection = FileSelection::new(&project, &request.target)?;
    let file_scans = selection.scan_files(&project);
    let FileSelection { mut policy, changed_paths, mut diagnostics, .. } = selection;

    // A directory that could not be listed may contain any file in the baseline.
    let is_listing_complete = !diagnostics.iter().any(Diagnostic::is_error);
    let mut report = ScanReport { baseline: policy.baseline_path().to_owned(), ..ScanReport::default() };
    let mut skipped_paths = BTreeSet::new();
    for mut file_scan in file_scans {
        if request.fix && file_scan.findings.iter().any(|finding| finding.edit.is_some()) {
            match fix_file(&policy, &project.root, &mut file_scan) {
                Ok(fixed_count) => report.fixed += fixed_count,
                Err(error) => diagnostics.push(Diagnostic::warning(
                    FIX_FAILED,
                    format!("{} was not changed: {}", escape_line(&file_scan.path), format_error_chain(&error)),
                )),
            }
        }
        let FileScan { path, findings, waivers, diagnostics: file_diagnostics, is_skipped } = file_scan;
        if is_skipped {
            skipped_paths.insert(escape_line(&path).into_owned());
        }
        report.files += usize::from(!is_skipped);
        report.incomplete += usize::from(!file_diagnostics.is_empty());
        report.findings.extend(findings);
        report.waivers.extend(waivers);
        diagnostics.extend(file_diagnostics);
    }

    let finding_counts = FindingCounts::from_findings(&report.findings);
    let is_path_scanned = |path: &str| {
        is_listing_complete
            && project.scope.contains(path.into())
            && !skipped_paths.contains(path)
            && changed_paths.as_ref().is_none_or(|changed_paths| changed_paths.contains(path))
    };
    report.stale = policy.baseline.find_stale_entries(&finding_counts, is_path_scanned);
    if let Some(edit) = request.baseline_edit.filter(|&edit| edit == BaselineEdit::Write || !report.stale.is_empty()) {
        policy.baseline.lower_stale_counts(&std::mem::take(&mut report.stale));
        if edit == BaselineEdit::Write {
            policy.baseline.record_counts(&finding_counts);
        }
        write_baseline(&project, &report.baseline, &policy.baseline.to_text())?;
        report.baseline_written = true;
    }

    let total_finding_count = report.findings.len();
    report.findings.retain(|finding| {
        let allowed_count = policy.get_allowed_count(&finding.path, finding.rule);
        let exceeds_baseline = allowed_count == 0 || finding_counts.get(&finding.path, finding.rule) > allowed_count;
        report.over_baseline_count += usize::from(exceeds_baseline && allowed_count > 0);
        exceeds_baseline
    });
    report.baselined = total_finding_count - report.findings.len();

    let is_refused = !report.findings.is_empty() || !report.stale.is_empty();
    let outcome = if !is_refused && diagnostics.iter().any(Diagnostic::is_error) {
        Outcome::Failed
    } else {
        Outcome::refused_if(is_refused)
    };
    Ok(Report::new(report, diagnostics).with_outcome(outcome))
}

fn write_baseline(project: &ScanProject, path: &str, text: &str) -> Result<()> {
    let absolute_path = project.root.join(path);
    let canonical_path = absolute_path.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
    if !canonical_path.is_some_and(|canonical_path| canonical_path.starts_with(&project.root)) {
        return Err(ScanError::BaselineOutsideProject { path: path.to_owned() });
    }
    Ok(write_atomically(&absolute_path, text)?)
}
