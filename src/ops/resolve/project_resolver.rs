//! Resolves package scripts and git aliases for a directory. Files are read lazily, when a command refers to them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::Deserialize;
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use super::files::{FileCache, is_device_path, join_path};
use super::resolution::CommandLocation;
use crate::git::{GitCommand, Repo};
use crate::ops::scan::{SourceFile, find_package_script_offset};
use crate::policy::trunk::find_primary_remote;
use crate::shell::{NameResolver, Word, matches_glob};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode};
use crate::util::log::log_dropped_error;
use crate::util::text::{InputSource, TextError};

pub const PACKAGE_UNREADABLE: DiagnosticCode = DiagnosticCode::new("package_unreadable");

const MAX_PACKAGE_BYTES: usize = 8 << 20;
/// The maximum size of a sourced file that is analyzed inline. A larger file is analyzed separately.
const MAX_SOURCED_FILE_BYTES: usize = 64 << 10;
/// The maximum number of directories visited in the search for workspace packages.
const MAX_DIRECTORY_COUNT: usize = 20_000;

#[derive(Debug, thiserror::Error)]
enum ManifestError {
    #[error("cannot read the scripts in {}: {cause}", path.display())]
    Read { path: PathBuf, cause: TextError },
    #[error("cannot read the scripts in {}: {cause}", path.display())]
    Parse { path: PathBuf, cause: serde_json::Error },
}

#[derive(Default, Deserialize)]
struct PackageManifest {
    #[serde(default)]
    scripts: Value,
    #[serde(default)]
    name: Value,
    #[serde(skip)]
    file: Option<Rc<SourceFile>>,
}

pub struct ProjectResolver {
    start_directory: PathBuf,
    pub(super) files: FileCache,
    /// The parsed manifests or read errors, keyed by the queried directory.
    packages: RefCell<BTreeMap<String, Result<PackageManifest, ManifestError>>>,
    /// The alias definitions, keyed by directory and alias name.
    aliases: RefCell<BTreeMap<(String, String), Option<String>>>,
}

impl ProjectResolver {
    pub fn new(start_directory: &Path) -> Self {
        Self {
            start_directory: start_directory.to_owned(),
            files: FileCache::default(),
            packages: RefCell::default(),
            aliases: RefCell::default(),
        }
    }

    /// Returns an error for each required manifest that could not be read.
    pub fn collect_diagnostics(&self) -> Vec<Diagnostic> {
        let packages = self.packages.borrow();
        let errors = packages.values().filter_map(|package| package.as_ref().err());
        errors.map(|error| Diagnostic::error(PACKAGE_UNREADABLE, error.to_string())).collect()
    }

    fn resolve_path(&self, directory: &str) -> Option<PathBuf> {
        let path = match Path::new(directory).strip_prefix("~") {
            Ok(relative_path) => std::env::home_dir()?.join(relative_path),
            Err(_) => self.start_directory.join(directory),
        };
        log_dropped_error(path.canonicalize(), "resolve a directory or file that a command names")
    }

    /// Reads the nearest `package.json` in `directory` or its ancestors, as npm does.
    fn read_package(&self, directory: &str) -> Result<PackageManifest, ManifestError> {
        let Some(path) = self.resolve_path(directory).as_deref().and_then(find_nearest_manifest) else {
            return Ok(PackageManifest::default());
        };
        let text = InputSource::File(path.clone())
            .read_text(MAX_PACKAGE_BYTES)
            .map_err(|cause| ManifestError::Read { path: path.clone(), cause })?;
        let manifest: PackageManifest =
            serde_json::from_str(&text).map_err(|cause| ManifestError::Parse { path: path.clone(), cause })?;
        Ok(PackageManifest { file: Some(Rc::new(SourceFile { path, text })), ..manifest })
    }

    /// Calls `read` with the manifest that applies to `directory`. Returns `None` if the manifest is unreadable.
    fn with_package<T>(&self, directory: &str, read: impl FnOnce(&PackageManifest) -> Option<T>) -> Option<T> {
        let mut packages = self.packages.borrow_mut();
        read(packages.entry(directory.to_owned()).or_insert_with(|| self.read_package(directory)).as_ref().ok()?)
    }

    pub(super) fn list_package_scripts(&self, directory: &str) -> Vec<String> {
        self.with_package(directory, |package| Some(package.scripts.as_object()?.keys().cloned().collect()))
            .unwrap_or_default()
    }

    /// Returns the location of the package script `name`. An unknown `directory` is treated as the initial working
    /// directory.
    pub(super) fn locate_package_script(&self, directory: Word, name: &str) -> Option<CommandLocation> {
        self.with_package(directory.as_known().unwrap_or("."), |package| {
            let file = package.file.as_ref()?;
            Some(CommandLocation::new(file, find_package_script_offset(&file.text, name)?))
        })
    }

    /// Returns the arguments that the configuration of `remote`, or of the primary remote, adds to `git push`.
    pub(super) fn list_push_arguments(&self, directory: &Path, remote: Option<Word>) -> Vec<String> {
        let Ok(repo) = Repo::discover_from(directory) else { return Vec::new() };
        let Some(remote) = remote.map(|name| name.to_source().into_owned()).or_else(|| find_primary_remote(&repo))
        else {
            return Vec::new();
        };
        let is_mirror = matches!(repo.get_config_bool(&format!("remote.{remote}.mirror")), Ok(Some(true)));
        repo.get_config_values(&format!("remote.{remote}.push"))
            .into_iter()
            .chain(is_mirror.then(|| "--mirror".to_owned()))
            .collect()
    }

    fn read_alias(&self, directory: &str, name: &str) -> Option<String> {
        let directory = self.resolve_path(directory)?;
        let key = format!("alias.{name}");
        match Repo::discover_from(&directory) {
            Ok(repo) => repo.get_config(&key),
            // User-level aliases also apply outside a repository.
            Err(_) => {
                let value = log_dropped_error(
                    GitCommand::new(["config", "--get", &key]).with_current_dir(&directory).capture_stdout(),
                    "read a git alias",
                )?;
                Some(String::from_utf8_lossy(&value).trim_end().to_owned())
            }
        }
    }
}

impl NameResolver for ProjectResolver {
    fn file_exists(&self, directory: &str, path: &str) -> bool {
        let path = if path.starts_with('~') { Path::new(path).to_owned() } else { Path::new(directory).join(path) };
        path.to_str().and_then(|path| self.resolve_path(path)).is_some()
    }

    fn find_package_script(&self, directory: &str, name: &str) -> Option<String> {
        self.with_package(directory, |package| Some(package.scripts.get(name)?.as_str()?.to_owned()))
    }

    fn is_package_selected(&self, directory: &str, selector: &str) -> bool {
        let name = self.with_package(directory, |package| package.name.as_str().map(str::to_owned)).unwrap_or_default();
        let path = selector.trim_start_matches("./").trim_end_matches('/');
        // pnpm accepts a name without its scope.
        matches_glob(selector, &name)
            || matches_glob(&format!("@*/{selector}"), &name)
            || matches_glob(&format!("*/{path}"), directory)
    }

    fn read_sourced_file(&self, directory: &str, path: &str) -> Option<(String, String)> {
        let path = join_path(&join_path(&self.start_directory, directory), path);
        if is_device_path(path.to_str()?.into()) {
            return None;
        }
        let file = log_dropped_error(self.files.read_file(&path), "read a sourced file")
            .filter(|file| file.text.len() <= MAX_SOURCED_FILE_BYTES)?;
        Some((file.path.to_str()?.to_owned(), file.text.clone()))
    }

    fn list_workspace_packages(&self, start_directory: &str) -> Option<Vec<String>> {
        let directories = find_directories_with(&self.resolve_path(start_directory)?, "package.json")?;
        Some(directories.iter().map(|directory| directory.to_string_lossy().into_owned()).collect())
    }

    fn find_git_alias(&self, directory: &str, name: &str) -> Option<String> {
        let mut aliases = self.aliases.borrow_mut();
        aliases
            .entry((directory.to_owned(), name.to_owned()))
            .or_insert_with(|| self.read_alias(directory, name))
            .clone()
    }
}

/// Returns the directories that contain the file `relative_path`, in the working tree of `start_directory`. Returns
/// `None` outside a working tree, or if it has more than [`MAX_DIRECTORY_COUNT`] directories.
pub(super) fn find_directories_with(start_directory: &Path, relative_path: &str) -> Option<Vec<PathBuf>> {
    let worktree_root = start_directory.ancestors().find(|ancestor| ancestor.join(".git").exists())?;
    let mut entries = WalkDir::new(worktree_root).into_iter().filter_entry(is_searched_directory).flatten();
    let directories = entries.by_ref().take(MAX_DIRECTORY_COUNT).map(DirEntry::into_path);
    let directories = directories.filter(|directory| directory.join(relative_path).is_file()).collect();
    entries.next().is_none().then_some(directories)
}

fn find_nearest_manifest(directory: &Path) -> Option<PathBuf> {
    directory.ancestors().map(|ancestor| ancestor.join("package.json")).find(|path| path.is_file())
}

fn is_searched_directory(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() == 0
        || (entry.file_type().is_dir() && !matches!(&*name, ".git" | ".venv" | "node_modules" | "target"))
}
