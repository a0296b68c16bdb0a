//! Compares the per-file finding counts of a pushed tree with those of its base trees.

use std::collections::BTreeMap;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use super::error::Result;
use super::renames;
use crate::git::{BString, ByteSlice, ObjectId, Repo, TreeChange, TreeFile};
use crate::ops::scan::{FileScan, Finding, RuleId, ScanPolicy, Waiver};
use crate::util::log::log_dropped_error;

/// The changed files of one tree that have findings, waivers or diagnostics not present in the bases compared so far.
pub struct TreeFindingDiff<'a> {
    repo: &'a Repo,
    policy: &'a ScanPolicy,
    tree: ObjectId,
    pub files: Vec<FileFindingDiff>,
}

pub struct FileFindingDiff {
    path: BString,
    file: TreeFile,
    pub scan: FileScan,
    /// The finding count per rule in the first base, plus the findings added by merged branches.
    inherited_counts: BTreeMap<RuleId, usize>,
    /// The maximum finding count per rule that the baseline or any single previous version allows.
    allowed_counts: BTreeMap<RuleId, usize>,
    /// The findings of the file's version in the first base.
    base_findings: Vec<Finding>,
}

/// A file's version in another tree. The default value represents a missing file or one without shell code.
#[derive(Clone, Default)]
struct PreviousFileVersion {
    file: Option<TreeFile>,
    scan: FileScan,
}

impl<'a> TreeFindingDiff<'a> {
    /// Compares `tree` with `base`. Reads only the blobs that differ.
    pub fn compute_from_base(
        repo: &'a Repo,
        policy: &'a ScanPolicy,
        base: Option<ObjectId>,
        tree: ObjectId,
    ) -> Result<Self> {
        let mut tree_diff = Self { repo, policy, tree, files: Vec::new() };
        let changes = repo.diff_trees(base, tree)?;
        let changed_files = tree_diff
            .filter_scannable_files(changes.iter().filter_map(|change| Some((&change.path, change.new_file?))));
        let scans = tree_diff.scan_files(&changed_files)?;
        tree_diff.files = changed_files
            .into_iter()
            .zip(scans)
            .map(|((path, file), scan)| FileFindingDiff::new(path, file, scan))
            .collect();
        tree_diff.files.retain(FileFindingDiff::has_reportable_items);
        tree_diff.files.sort_by(|left, right| left.path.cmp(&right.path));

        let versions = tree_diff.load_previous_versions(&changes)?;
        for (file_diff, previous_version) in tree_diff.files.iter_mut().zip(versions) {
            file_diff.raise_allowed_counts(&previous_version, policy);
            file_diff.add_inherited_counts(&previous_version, &PreviousFileVersion::default());
            file_diff.base_findings = previous_version.scan.findings;
        }
        tree_diff.files.retain(FileFindingDiff::has_reportable_items);
        Ok(tree_diff)
    }

    /// Allows the findings in files that `parent_tree` changed since `merge_base_tree`. Unchanged files are excluded,
    /// or merging an old branch could reintroduce fixed findings. If `is_rebase` is true, all files are included.
    pub fn apply_merge_parent(
        &mut self,
        parent_tree: ObjectId,
        merge_base_tree: Option<ObjectId>,
        is_rebase: bool,
    ) -> Result<()> {
        let parent_versions = self.load_previous_versions(&self.repo.diff_trees(Some(parent_tree), self.tree)?)?;
        let merge_base_versions = self.load_previous_versions(&self.repo.diff_trees(merge_base_tree, self.tree)?)?;
        for ((file_diff, parent_version), merge_base_version) in
            self.files.iter_mut().zip(parent_versions).zip(merge_base_versions)
        {
            if is_rebase
                || parent_version.file != merge_base_version.file
                || parent_version.scan.path != merge_base_version.scan.path
            {
                file_diff.raise_allowed_counts(&parent_version, self.policy);
                file_diff.add_inherited_counts(&parent_version, &merge_base_version);
            }
        }
        self.files.retain(FileFindingDiff::has_reportable_items);
        Ok(())
    }

    /// Returns the version of each file before `changes`, following renames.
    fn load_previous_versions(&self, changes: &[TreeChange]) -> Result<Vec<PreviousFileVersion>> {
        if self.files.is_empty() {
            return Ok(Vec::new());
        }
        let old_file_by_path: HashMap<_, _> = changes.iter().map(|change| (&change.path, change.old_file)).collect();
        let mut versions = Vec::new();
        for file_diff in &self.files {
            let old_file = old_file_by_path.get(&file_diff.path).copied().unwrap_or(Some(file_diff.file));
            versions.push(old_file.map(|old_file| (file_diff.path.clone(), old_file)));
        }

        let deletions = changes.iter().filter(|change| change.new_file.is_none());
        let deleted_files =
            self.filter_scannable_files(deletions.filter_map(|change| Some((&change.path, change.old_file?))));
        // A rename over an existing file is detected only if the content is identical, as in git.
        let deleted_blobs: HashSet<_> = deleted_files.iter().map(|(_, file)| file.id).collect();
        let mut rename_candidates = Vec::new();
        for (index, (file_diff, version)) in self.files.iter().zip(&versions).enumerate() {
            let blob = file_diff.file.id;
            if version.as_ref().is_none_or(|(_, old)| old.id != blob && deleted_blobs.contains(&blob)) {
                rename_candidates.push(index);
            }
        }
        if !rename_candidates.is_empty() && !deleted_files.is_empty() {
            self.repo.fetch_missing_objects(deleted_files.iter().map(|(_, file)| file.id))?;
            let added_files: Vec<_> = rename_candidates
                .iter()
                .map(|&index| (self.files[index].path.as_bstr(), self.files[index].file.id))
                .collect();
            for (index, source_index) in
                rename_candidates.into_iter().zip(renames::detect_renames(self.repo, &added_files, &deleted_files)?)
            {
                if let Some(source_index) = source_index {
                    versions[index] = Some(deleted_files[source_index].clone());
                }
            }
        }

        let mut scans = self.scan_files(&versions.iter().flatten().cloned().collect::<Vec<_>>())?.into_iter();
        let previous_versions = versions.into_iter().map(|version| match version {
            Some((_, file)) => PreviousFileVersion { file: Some(file), scan: scans.next().unwrap_or_default() },
            None => PreviousFileVersion::default(),
        });
        Ok(previous_versions.collect())
    }

    fn filter_scannable_files<'c>(
        &self,
        files: impl Iterator<Item = (&'c BString, TreeFile)>,
    ) -> Vec<(BString, TreeFile)> {
        let files = files.filter(|(path, file)| self.policy.is_scan_candidate(path.as_bstr(), file.mode));
        files.map(|(path, file)| (path.clone(), file)).collect()
    }

    fn scan_files(&self, files: &[(BString, TreeFile)]) -> Result<Vec<FileScan>> {
        self.repo.fetch_missing_objects(files.iter().filter(|(_, file)| file.is_regular()).map(|(_, file)| file.id))?;
        Ok(self.policy.scan_blobs(self.repo, files).into_iter().map(Option::unwrap_or_default).collect())
    }
}

impl FileFindingDiff {
    fn new(path: BString, file: TreeFile, scan: FileScan) -> Self {
        Self {
            path,
            file,
            scan,
            inherited_counts: BTreeMap::new(),
            allowed_counts: BTreeMap::new(),
            base_findings: Vec::new(),
        }
    }

    /// Iterates over the rules whose finding count exceeds the limit, as `(rule, count, limit)`.
    pub fn iter_exceeded_rules(&self) -> impl Iterator<Item = (RuleId, usize, usize)> {
        let counts = count_findings_by_rule(&self.scan)
            .into_iter()
            .map(move |(rule, finding_count)| (rule, finding_count, self.get_finding_limit(rule)));
        counts.filter(|(_, finding_count, limit)| finding_count > limit)
    }

    fn get_finding_limit(&self, rule: RuleId) -> usize {
        self.inherited_counts.get(&rule).max(self.allowed_counts.get(&rule)).copied().unwrap_or(0)
    }

    /// Returns the findings of exceeded rules, excluding those whose source text matches a finding in the base.
    pub fn get_new_findings(&self) -> Vec<Finding> {
        let rules: Vec<_> = self.iter_exceeded_rules().map(|(rule, ..)| rule).collect();
        let mut findings = self.scan.findings.clone();
        findings.retain(|finding| rules.contains(&finding.rule));
        subtract_multiset(&mut findings, &self.base_findings, |finding| {
            (finding.rule, finding.excerpt.matched_text.clone())
        });
        findings
    }

    pub fn is_identical_in_tree(&self, repo: &Repo, tree: ObjectId) -> bool {
        log_dropped_error(repo.find_tree_file(tree, &self.path), "look up a file in a tree").flatten()
            == Some(self.file)
    }

    fn has_reportable_items(&self) -> bool {
        !self.scan.waivers.is_empty()
            || !self.scan.diagnostics.is_empty()
            || self.iter_exceeded_rules().next().is_some()
    }

    fn raise_allowed_counts(&mut self, previous_version: &PreviousFileVersion, policy: &ScanPolicy) {
        let previous_counts = count_findings_by_rule(&previous_version.scan);
        for rule in count_findings_by_rule(&self.scan).into_keys() {
            let baseline_count = policy
                .get_allowed_count(&self.scan.path, rule)
                .max(policy.get_allowed_count(&previous_version.scan.path, rule));
            let allowed_count = self.allowed_counts.entry(rule).or_default();
            *allowed_count = baseline_count.max(*allowed_count).max(previous_counts.get(&rule).copied().unwrap_or(0));
        }
        subtract_multiset(&mut self.scan.waivers, &previous_version.scan.waivers, |waiver: &Waiver| {
            (waiver.rule, waiver.reason.clone())
        });
        let previous_codes: Vec<_> =
            previous_version.scan.diagnostics.iter().map(|diagnostic| diagnostic.code).collect();
        self.scan.diagnostics.retain(|diagnostic| diagnostic.is_error() || !previous_codes.contains(&diagnostic.code));
    }

    /// Adds the per-rule increase from `base_version` to `version` to the inherited counts.
    fn add_inherited_counts(&mut self, version: &PreviousFileVersion, base_version: &PreviousFileVersion) {
        let previous_counts = count_findings_by_rule(&base_version.scan);
        for (rule, finding_count) in count_findings_by_rule(&version.scan) {
            *self.inherited_counts.entry(rule).or_default() +=
                finding_count.saturating_sub(previous_counts.get(&rule).copied().unwrap_or(0));
        }
    }
}

fn count_findings_by_rule(scan: &FileScan) -> BTreeMap<RuleId, usize> {
    let mut counts = BTreeMap::new();
    scan.findings.iter().for_each(|finding| *counts.entry(finding.rule).or_default() += 1);
    counts
}

/// Removes one element of `items` for each element of `items_to_remove` with the same key.
fn subtract_multiset<T, K: Eq + Hash>(items: &mut Vec<T>, items_to_remove: &[T], get_key: impl Fn(&T) -> K) {
    let mut remaining_counts = HashMap::<K, usize>::default();
    items_to_remove.iter().for_each(|item| *remaining_counts.entry(get_key(item)).or_default() += 1);
    items.retain(|item| match remaining_counts.get_mut(&get_key(item)) {
        Some(remaining_count) if *remaining_count > 0 => {
            *remaining_count -= 1;
            false
        }
        _ => true,
    });
}
