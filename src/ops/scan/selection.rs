//! Selects the files to scan, their source (disk, index or tree) and the applicable policy.

use std::collections::BTreeSet;
use std::fs;

use walkdir::{DirEntry, WalkDir};

use super::batch::scan_disk_files;
use super::cache::ScanCache;
use super::error::{Result, ScanError};
use super::file::FILE_UNREADABLE;
use super::project::{ScanProject, to_git_path};
use super::{FileScan, ScanPolicy, ScanTarget};
use crate::git::{BStr, BString, ByteSlice, FileMode, GitIndex, Repo, TrackedFile, TreeFile};
use crate::leak::mask_secrets;
use crate::policy::ConfigSource;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, format_error_chain};
use crate::util::text::escape_line;

pub const PATH_NOT_SCANNED: DiagnosticCode = DiagnosticCode::new("path_not_scanned");
const FETCH_FAILED: DiagnosticCode = DiagnosticCode::new("fetch_failed");

/// Version control and dependency directories, which a directory walk skips unless they are given explicitly.
const SKIPPED_DIRECTORIES: [&str; 5] = [".git", ".hg", ".svn", ".jj", "node_modules"];

#[derive(Default)]
pub struct FileSelection {
    pub policy: ScanPolicy,
    disk_paths: Vec<BString>,
    blobs: Vec<(BString, TreeFile)>,
    /// With `--staged`, the paths that the commit would modify or remove. Otherwise `None`.
    pub changed_paths: Option<BTreeSet<String>>,
    /// The path arguments that denote a single file.
    explicit_paths: Vec<BString>,
    pub diagnostics: Vec<Diagnostic>,
}

impl FileSelection {
    pub fn new(project: &ScanProject, target: &ScanTarget) -> Result<Self> {
        match (&project.repo, target) {
            (Some(repo), ScanTarget::Revision(revision)) => Self::from_revision(project, repo, revision),
            (Some(repo), ScanTarget::Staged) => Self::from_staged_files(project, repo),
            (Some(repo), ScanTarget::WorkingTree) => Self::from_tracked_files(project, repo),
            (None, _) => {
                let mut selection = Self::from_policy_source(ConfigSource::Directory(&project.root))?;
                project.scope.iter_paths().for_each(|path| selection.add_files_under(project, path));
                Ok(selection)
            }
        }
    }

    /// Scans the selected files that contain shell code. The results are sorted by path.
    pub fn scan_files(&mut self, project: &ScanProject) -> Vec<FileScan> {
        let mut scans = self.scan_on_disk(project);
        if let Some(repo) = project.repo.as_ref().filter(|_| !self.blobs.is_empty()) {
            if let Err(error) = repo.fetch_missing_objects(self.blobs.iter().map(|(_, file)| file.id)) {
                self.diagnostics.push(Diagnostic::warning(FETCH_FAILED, mask_secrets(&format_error_chain(&error))));
            }
            scans.extend(self.policy.scan_blobs(repo, &self.blobs));
        }
        let mut scans: Vec<_> = scans.into_iter().flatten().collect();
        scans.sort_by(|left_scan, right_scan| left_scan.path.cmp(&right_scan.path));

        for path in self
            .explicit_paths
            .iter()
            .filter(|path| !self.policy.is_excluded(path.as_bstr()))
            .map(|path| path.to_str_lossy())
        {
            if scans.binary_search_by(|scan| scan.path.as_str().cmp(&path)).is_err() {
                let cause = if project.root.join(&*path).is_symlink() {
                    "it is a symlink"
                } else {
                    "it is not a kind of file that holds shell"
                };
                self.diagnostics.push(Diagnostic::info(
                    PATH_NOT_SCANNED,
                    format!("{} was not scanned: {cause}", escape_line(&path)),
                ));
            }
        }
        scans
    }

    fn scan_on_disk(&mut self, project: &ScanProject) -> Vec<Option<FileScan>> {
        self.disk_paths.sort();
        self.disk_paths.dedup();
        let Self { policy, disk_paths, .. } = &*self;
        let Some(cache) = project.repo.as_ref().and_then(|repo| ScanCache::open(repo, policy, disk_paths.len())) else {
            return scan_disk_files(&project.root, disk_paths, |path, bytes| policy.scan_file(path, bytes));
        };
        let scans = scan_disk_files(&project.root, disk_paths, |path, bytes| cache.scan_file(path, bytes));
        cache.prune_and_save(&project.scope);
        scans
    }

    fn from_policy_source(source: ConfigSource<'_>) -> Result<Self> {
        Ok(Self { policy: ScanPolicy::load(source)?, ..Self::default() })
    }

    fn from_revision(project: &ScanProject, repo: &Repo, revision: &str) -> Result<Self> {
        let tree = repo.resolve_tree(revision)?;
        let mut selection = Self::from_policy_source(ConfigSource::Revision(repo, tree))?;
        for path in project.scope.iter_paths().filter(|path| !path.is_empty()) {
            if !repo.has_tree_entry(tree, path)? {
                return Err(ScanError::PathNotInRevision { path: path.to_owned(), revision: revision.to_owned() });
            }
        }
        for change in repo.diff_trees(None, tree)? {
            if let Some(file) = change.new_file {
                selection.add_blob(project, change.path.as_bstr(), file);
            }
        }
        Ok(selection)
    }

    /// Selects the staged files. Policy files are also read from the index, or from disk if they are untracked.
    fn from_staged_files(project: &ScanProject, repo: &Repo) -> Result<Self> {
        let index = repo.read_index()?;
        let mut selection =
            Self::from_policy_source(ConfigSource::Staged { repo, index: &index, worktree_root: &project.root })?;
        let mut changed_paths = BTreeSet::new();
        for (path, file) in index.list_staged_files()? {
            selection.add_blob(project, path.as_bstr(), file);
            changed_paths.insert(escape_line(&path.to_str_lossy()).into_owned());
        }
        changed_paths.extend(find_removed_baseline_paths(&selection.policy, &index)?);
        Ok(Self { changed_paths: Some(changed_paths), ..selection })
    }

    fn from_tracked_files(project: &ScanProject, repo: &Repo) -> Result<Self> {
        let index = repo.read_index()?;
        let mut selection =
            Self::from_policy_source(ConfigSource::Checkout { repo, index: &index, worktree_root: &project.root })?;
        // An argument that denotes a file, or a directory without tracked files, is scanned from disk.
        let mut untracked_paths: BTreeSet<_> =
            project.scope.iter_paths().filter(|path| !path.is_empty()).map(BString::from).collect();
        index.for_each(|path, TrackedFile { file, is_sparse }| {
            if !untracked_paths.is_empty() {
                for directory in project.scope.iter_covering_paths(path).filter(|directory| *directory != path) {
                    untracked_paths.remove(directory);
                }
            }
            if !selection.policy.is_scan_candidate(path, file.mode) || !project.scope.contains(path) {
                return;
            }
            if is_sparse && project.root.join(path.to_path_lossy()).symlink_metadata().is_err() {
                selection.blobs.push((path.to_owned(), file));
            } else {
                selection.disk_paths.push(path.to_owned());
            }
        })?;
        untracked_paths.iter().for_each(|path| selection.add_files_under(project, path.as_bstr()));
        if index.is_empty() && untracked_paths.is_empty() {
            let diagnostic = Diagnostic::info(PATH_NOT_SCANNED, "no file is tracked yet, so none was scanned");
            selection.diagnostics.push(diagnostic.with_hint("add the files with `git add`, or name them"));
        }
        Ok(selection)
    }

    fn add_blob(&mut self, project: &ScanProject, path: &BStr, file: TreeFile) {
        if self.policy.is_scan_candidate(path, file.mode) && project.scope.contains(path) {
            self.blobs.push((path.to_owned(), file));
        }
    }

    fn add_files_under(&mut self, project: &ScanProject, start_path: &BStr) {
        let walk_root = project.root.join(start_path.to_path_lossy());
        if !fs::symlink_metadata(&walk_root).is_ok_and(|metadata| metadata.is_dir()) {
            self.disk_paths.push(start_path.to_owned());
            self.explicit_paths.push(start_path.to_owned());
            return;
        }

        for entry in
            WalkDir::new(&walk_root).into_iter().filter_entry(|entry| should_visit(entry, &self.policy, project))
        {
            match entry {
                Ok(entry) if entry.file_type().is_file() => {
                    // Assume a regular mode: a `stat` call per file would cost more than the rest of the walk.
                    let path = get_relative_path(&entry, project);
                    if self.policy.is_scan_candidate(path.as_bstr(), FileMode::Regular) {
                        self.disk_paths.push(path);
                    }
                }
                Ok(_) => {}
                Err(error) => self.diagnostics.push(Diagnostic::error(FILE_UNREADABLE, format_error_chain(&error))),
            }
        }
    }
}

/// Returns the baseline paths that are no longer in `index`.
fn find_removed_baseline_paths(policy: &ScanPolicy, index: &GitIndex<'_>) -> Result<Vec<String>> {
    let mut removed_paths = Vec::new();
    // An escaped path cannot be looked up in the index.
    for path in policy.baseline.iter_paths().filter(|path| !path.contains(['\\', char::REPLACEMENT_CHARACTER])) {
        if index.get(path)?.is_none() {
            removed_paths.push(path.to_owned());
        }
    }
    Ok(removed_paths)
}

/// Returns false for a skipped or excluded directory, unless the walk starts there.
fn should_visit(entry: &DirEntry, policy: &ScanPolicy, project: &ScanProject) -> bool {
    if entry.depth() == 0 || !entry.file_type().is_dir() {
        return true;
    }
    !SKIPPED_DIRECTORIES.iter().any(|name| entry.file_name() == *name)
        && !policy.is_excluded(get_relative_path(entry, project).as_bstr())
}

fn get_relative_path(entry: &DirEntry, project: &ScanProject) -> BString {
    to_git_path(entry.path().strip_prefix(&project.root).unwrap_or(entry.path()))
}
