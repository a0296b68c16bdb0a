//! Locates the repository or directory to scan, and the requested paths within it.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use super::error::{Result, ScanError};
use crate::git::{BStr, BString, ByteSlice, Repo};
use crate::policy::CONFIG_DIRECTORY;

/// The version of the files to scan.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ScanTarget {
    /// The on-disk content of tracked files; outside a repository, of all files.
    #[default]
    WorkingTree,
    /// The index content of the files that a commit would add or modify.
    Staged,
    Revision(String),
}

pub struct ScanProject {
    pub repo: Option<Repo>,
    /// The base directory of the paths in findings, globs and the baseline.
    pub root: PathBuf,
    pub scope: ScanScope,
}

/// The requested files and directories, relative to the project root. The empty path denotes the root.
pub struct ScanScope(BTreeSet<BString>);

impl ScanScope {
    pub fn iter_paths(&self) -> impl Iterator<Item = &BStr> {
        self.0.iter().map(|path| path.as_bstr())
    }

    pub fn contains(&self, path: &BStr) -> bool {
        self.iter_covering_paths(path).next().is_some()
    }

    /// Returns the scope entries that equal `path` or are its ancestors.
    pub fn iter_covering_paths<'a>(&'a self, path: &'a BStr) -> impl Iterator<Item = &'a BStr> {
        let prefix_ends = [0].into_iter().chain(memchr::memchr_iter(b'/', path)).chain([path.len()]);
        prefix_ends.filter_map(|end| self.0.get(&path[..end])).map(|path| path.as_bstr())
    }
}

impl ScanProject {
    /// Finds the project that contains `paths`, which are relative to `directory`. If `paths` is empty, selects the
    /// whole project that contains `directory`.
    pub fn discover_from(directory: &Path, paths: &[PathBuf], target: &ScanTarget) -> Result<Self> {
        let directory = canonicalize_directory(directory)?;
        let is_on_disk = *target == ScanTarget::WorkingTree;
        let paths = paths.iter().map(|path| resolve_path(&directory, path, is_on_disk)).collect::<Result<Vec<_>>>()?;
        let discovery_directory = find_common_directory(&paths).filter(|_| is_on_disk).unwrap_or(&directory);
        let repo = match Repo::discover_from(discovery_directory) {
            Ok(repo) => Some(repo),
            // A repository that fails to open must not be treated as a plain directory.
            Err(error) if !is_on_disk || discovery_directory.join(".git/HEAD").exists() => return Err(error.into()),
            Err(error) => {
                tracing::debug!("scanning without a repository: {error}");
                None
            }
        };
        let root = match repo.as_ref().map(Repo::work_dir) {
            Some(Some(worktree_root)) => canonicalize_directory(worktree_root)?,
            Some(None) if matches!(target, ScanTarget::Revision(_)) => directory.clone(),
            Some(None) => return Err(ScanError::NoWorkingTree),
            None => find_root_without_repo(&directory, discovery_directory).to_owned(),
        };
        let mut scope = BTreeSet::new();
        for path in &paths {
            let relative_path =
                path.strip_prefix(&root).map_err(|_| ScanError::PathOutsideRepository { path: path.clone() })?;
            scope.insert(to_git_path(relative_path));
        }
        if paths.is_empty() {
            scope.insert(BString::default());
        }
        Ok(Self { repo, root, scope: ScanScope(scope) })
    }
}

fn canonicalize_directory(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(|source| ScanError::DirectoryUnreadable { path: path.to_owned(), source })
}

/// Converts a relative `path` to git's slash-separated form.
pub fn to_git_path(path: &Path) -> BString {
    let names: Vec<_> = path.iter().map(|name| name.as_encoded_bytes()).collect();
    names.join(&b'/').into()
}

/// Returns `path` as an absolute path without `..`. Symlinks are resolved, except for a final component that is not a
/// directory.
fn resolve_path(directory: &Path, path: &Path, must_exist: bool) -> Result<PathBuf> {
    let joined_path = directory.join(path);
    let canonical_path = match joined_path.parent().zip(joined_path.file_name()).filter(|_| !joined_path.is_dir()) {
        Some((parent, name)) => {
            joined_path.symlink_metadata().and_then(|_| parent.canonicalize()).map(|parent| parent.join(name))
        }
        None => joined_path.canonicalize(),
    };
    match canonical_path {
        Ok(canonical_path) => Ok(canonical_path),
        Err(source) if must_exist => Err(ScanError::PathNotFound { path: path.to_owned(), source }),
        Err(_) => Ok(joined_path.components().fold(PathBuf::new(), |mut path, component| {
            if component != Component::ParentDir || !path.pop() {
                path.push(component);
            }
            path
        })),
    }
}

fn find_common_directory(paths: &[PathBuf]) -> Option<&Path> {
    paths
        .first()?
        .ancestors()
        .find(|directory| paths.iter().all(|path| path.starts_with(directory)) && directory.is_dir())
}

/// Returns the project root outside a repository: the nearest ancestor with a configuration directory, else
/// `directory`, else `discovery_directory`.
fn find_root_without_repo<'a>(directory: &'a Path, discovery_directory: &'a Path) -> &'a Path {
    let fallback_root = if discovery_directory.starts_with(directory) { directory } else { discovery_directory };

    let configured_root = discovery_directory.ancestors().find(|ancestor| ancestor.join(CONFIG_DIRECTORY).is_dir());
    configured_root
        .or_else(|| fallback_root.ancestors().find(|ancestor| is_tool_directory(ancestor))?.parent())
        .unwrap_or(fallback_root)
}

/// Returns whether the name of `directory` determines the kind of its files, and so must remain in their paths.
fn is_tool_directory(directory: &Path) -> bool {
    [".github", ".gitlab", ".husky"].iter().any(|name| directory.ends_with(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scope_contains_only_requested_paths_and_descendants() {
        let scope = ScanScope(["bin".into(), "src/a.sh".into()].into());
        assert_eq!(
            ["bin", "bin/a/b.sh", "src/a.sh", "binary", "src", "a/bin"].map(|path| scope.contains(path.into())),
            [true, true, true, false, false, false]
        );
        assert!(ScanScope([BString::default()].into()).contains("a/b.sh".into()));
    }
}
