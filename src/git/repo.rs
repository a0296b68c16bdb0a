//! Repository discovery and read access to git config.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gix::bstr::ByteSlice;
use gix::sec::Trust;

use super::config_overrides::{NO_REPLACE_REFS, read_command_line_settings};
use super::error::Result;
use super::{GitCommand, GitError, HashKind};
use crate::util::diagnostic::format_error_chain;
use crate::util::log::log_dropped_error;

/// A repository handle for a single thread. Use [`Repo::to_shared`] to access it from multiple threads.
#[derive(Clone)]
pub struct Repo {
    pub(super) gix: gix::Repository,
    /// Object stores outside the repository, such as the quarantine of a push, which gix does not discover.
    pub(super) quarantine_stores: Vec<gix::odb::Handle>,
    /// The directory in which the command was started. Child processes also start there, so relative `GIT_*` paths stay
    /// valid.
    start_dir: PathBuf,
    bare_policy: BarePolicy,
}

/// Controls whether git may use a bare repository found through discovery.
#[derive(Clone, Copy, PartialEq, Eq)]
enum BarePolicy {
    /// Follows `safe.bareRepository`.
    Configured,
    Allowed,
}

impl Repo {
    /// Opens the repository that git would use in the current directory.
    pub fn discover_from_current_dir() -> Result<Self> {
        Self::discover_from(&std::env::current_dir().map_err(GitError::CurrentDirectory)?)
    }

    /// Opens the repository that git would use in `directory`.
    pub fn discover_from(directory: &Path) -> Result<Self> {
        Self::open(directory, BarePolicy::Configured)
    }

    /// Lets git use this repository, if it is bare, under `safe.bareRepository=explicit`. Ownership is still checked.
    ///
    /// Only for commands whose subject is the repository itself, and that run no program from its configuration.
    pub fn allow_implicit_bare(self) -> Result<Self> {
        if self.is_bare() { Self::open(&self.start_dir, BarePolicy::Allowed) } else { Ok(self) }
    }

    /// Reopens the repository to reload its configuration.
    pub fn reopen(&self) -> Result<Self> {
        Self::open(&self.start_dir, self.bare_policy)
    }

    fn open(directory: &Path, bare_policy: BarePolicy) -> Result<Self> {
        let start_dir = std::path::absolute(directory).map_err(GitError::CurrentDirectory)?;
        let mut repo = Self { gix: open_gix(&start_dir, None)?, quarantine_stores: Vec::new(), start_dir, bare_policy };
        // gix evaluates `safe.*` itself, and ignores parts of the configuration where it distrusts a repository.
        if repo.gix.git_dir_trust() == Trust::Reduced {
            let git_result = repo.build_git_command(["rev-parse", "--git-dir"]).capture_stdout();
            if log_dropped_error(git_result, "open the repository with git").is_none() {
                // The rules can still be read. Every git command fails with git's own error message.
                return Ok(repo);
            }
            repo.gix = open_gix(&repo.start_dir, Some(Trust::Full))?;
        }
        if repo.has_divergent_include() {
            repo.load_config_from_git()?;
            configure_object_store(&mut repo.gix);
        }
        Ok(repo)
    }

    /// Adds `directory` as an additional object store.
    pub fn add_object_directory(&mut self, directory: &Path) -> Result<()> {
        let objects = gix::odb::at(directory, self.hash_kind())
            .map_err(|error| GitError::OpenObjectDirectory { directory: directory.to_owned(), source: error.into() })?;
        self.quarantine_stores.push(objects);
        Ok(())
    }

    /// Returns a thread-safe handle from which each thread can create its own [`Repo`].
    pub fn to_shared(&self) -> SharedRepo {
        SharedRepo {
            gix: self.gix.clone().into_sync(),
            quarantine_stores: self.quarantine_stores.iter().map(|objects| objects.store()).collect(),
            start_dir: self.start_dir.clone(),
            bare_policy: self.bare_policy,
        }
    }

    /// Returns a `git` process with `arguments` that runs in this repository.
    pub fn build_git_command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> GitCommand {
        let allow_bare_args = (self.bare_policy == BarePolicy::Allowed).then_some(["-c", "safe.bareRepository=all"]);
        GitCommand::new(allow_bare_args.into_iter().flatten()).with_args(arguments).with_current_dir(&self.start_dir)
    }

    /// Returns the directory in which repository discovery started.
    pub fn start_dir(&self) -> &Path {
        &self.start_dir
    }

    /// Returns the worktree root, or `None` for a bare repository.
    pub fn work_dir(&self) -> Option<&Path> {
        self.gix.workdir()
    }

    /// Returns the git directory of this worktree.
    pub fn git_dir(&self) -> &Path {
        self.gix.git_dir()
    }

    /// Returns the git directory shared by all worktrees.
    pub fn common_dir(&self) -> &Path {
        self.gix.common_dir()
    }

    /// Returns the directory for this clone's state outside refs: caches, positions and locks.
    pub fn state_dir(&self) -> PathBuf {
        self.common_dir().join("majordomus")
    }

    pub fn hash_kind(&self) -> HashKind {
        self.gix.object_hash()
    }

    /// Returns whether the repository has no working tree, as on a server.
    pub fn is_bare(&self) -> bool {
        self.work_dir().is_none()
    }

    /// Returns whether the effective user owns the git directory. Under `sudo`, the invoking user may own it instead.
    pub fn is_owned_by_current_user(&self) -> bool {
        #[cfg(unix)]
        return rustix::fs::stat(self.common_dir())
            .is_ok_and(|stat| stat.st_uid == rustix::process::geteuid().as_raw());
        #[cfg(not(unix))]
        true
    }

    pub fn is_shallow(&self) -> bool {
        self.gix.is_shallow().unwrap_or(false)
    }

    /// Returns whether this is a partial clone, in which a filter may have omitted objects.
    pub fn is_partial(&self) -> bool {
        self.get_config("extensions.partialClone").is_some()
            || self.list_remotes().iter().any(|remote| self.is_promisor(remote))
    }

    pub fn is_promisor(&self, remote: &str) -> bool {
        self.get_config_bool(&format!("remote.{remote}.promisor")).is_ok_and(|flag| flag == Some(true))
    }

    /// Returns the git config value of `key`, or `None` if it is unset or empty.
    pub fn get_config(&self, key: &str) -> Option<String> {
        let value = self.gix.config_snapshot().string(key)?;
        (!value.is_empty()).then(|| value.to_str_lossy().into_owned())
    }

    /// Returns all values of the multi-valued git config `key`.
    pub fn get_config_values(&self, key: &str) -> Vec<String> {
        let values = self.gix.config_snapshot().plumbing().strings(key).unwrap_or_default();
        values.iter().map(|value| value.to_str_lossy().into_owned()).collect()
    }

    pub fn get_config_bool(&self, key: &str) -> Result<Option<bool>> {
        self.gix
            .config_snapshot()
            .try_boolean(key)
            .map_err(|error| GitError::InvalidConfigBoolean { key: key.to_owned(), source: error.into() })
    }

    /// Returns the git config path of `key` with `~` expanded. A relative path is resolved against the repository root.
    pub fn get_config_path(&self, key: &str) -> Result<Option<PathBuf>> {
        if self.get_config(key).is_none() {
            return Ok(None);
        }
        let config = self.gix.config_snapshot();
        let path = config
            .trusted_path(key)
            .map_err(|error| GitError::InvalidConfigPath { key: key.to_owned(), source: error.into() })?;
        Ok(path.map(|path| self.work_dir().unwrap_or(self.common_dir()).join(path.as_path())))
    }

    /// Returns the names of the configured remotes, sorted.
    pub fn list_remotes(&self) -> Vec<String> {
        // `remote_names` omits those of a repository that gix distrusts, which would make a local branch the trunk.
        let config = self.gix.config_snapshot();
        let sections = config.plumbing().sections_by_name("remote").into_iter().flatten();
        let names: BTreeSet<_> =
            sections.filter_map(|section| Some(section.header().subsection_name()?.to_string())).collect();
        names.into_iter().filter(|name| self.get_config(&format!("remote.{name}.url")).is_some()).collect()
    }
}

fn open_gix(start_dir: &Path, enforced_trust: Option<Trust>) -> Result<gix::Repository> {
    let options = gix::open::Options::default().config_overrides([NO_REPLACE_REFS]);
    let options = options.cli_overrides(read_command_line_settings()).with_enforced_trust(enforced_trust);
    // Server-side hooks run with `GIT_DIR=.`. In a `.git` directory, gix would treat `.` as the working tree.
    let open_result = if std::env::var_os("GIT_DIR").is_some_and(|git_dir| git_dir == ".") {
        options.open_path_as_is(true).open(start_dir)
    } else {
        options.discover_with_environment_overrides(start_dir)
    };
    let mut gix = open_result.map_err(|error| {
        let message = format_error_chain(&error);
        GitError::NotARepository { is_ref_storage_unsupported: message.contains("refStorage"), message }
    })?;
    configure_object_store(&mut gix);
    Ok(gix)
}

/// A [`Repo`] that can be shared between threads.
#[derive(Clone)]
pub struct SharedRepo {
    gix: gix::ThreadSafeRepository,
    quarantine_stores: Vec<Arc<gix::odb::Store>>,
    start_dir: PathBuf,
    bare_policy: BarePolicy,
}

impl SharedRepo {
    pub fn to_thread_local(&self) -> Repo {
        let mut gix = self.gix.to_thread_local();
        configure_object_store(&mut gix);
        Repo {
            gix,
            quarantine_stores: self.quarantine_stores.iter().map(|store| store.to_cache()).collect(),
            start_dir: self.start_dir.clone(),
            bare_policy: self.bare_policy,
        }
    }
}

fn configure_object_store(gix: &mut gix::Repository) {
    gix.objects.ignore_replacements = true;
    // By default gix throttles its rescans, and would miss a pack that a child `git fetch` has just written.
    gix.objects.refresh = gix::odb::store::RefreshMode::AfterAllIndicesLoaded;
}
