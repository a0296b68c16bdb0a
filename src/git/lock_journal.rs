//! Removes the lock files of the git processes that this program started, after they were killed, and no others.
//!
//! A git lock file does not name its owner. So each ref update first journals the locks that it can take, and holds
//! an `flock` on that journal: a journal that can be locked belongs to an update that did not finish.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::Repo;
use super::process_table::is_lock_unused;
use crate::util::files::ensure_directory;
use crate::util::log::log_dropped_error;

const JOURNAL_DIRECTORY: &str = "ref-updates";
/// The minimum age of a stale lock. An orphaned child finishes its update within this time, so recovery waits for a
/// newer lock.
const MIN_LOCK_AGE: Duration = Duration::from_secs(2);
/// The time within which a local command takes its locks.
const LOCAL_LOCK_WINDOW: Duration = Duration::from_secs(10);

/// The locks that one git command can take.
#[derive(Serialize, Deserialize)]
pub(super) struct LockScope {
    /// Full ref names, or ref prefixes that end in `/`.
    pub refs: Vec<String>,
    pub rewrites_packed_refs: bool,
    /// How long after its start the command can take a lock.
    pub window: Duration,
}

impl LockScope {
    pub fn for_local_command(refs: Vec<String>, rewrites_packed_refs: bool) -> Self {
        Self { refs, rewrites_packed_refs, window: LOCAL_LOCK_WINDOW }
    }

    /// Returns the scope of a fetch or push. Its window is long, so it excludes the `packed-refs` lock that all git
    /// commands share.
    pub fn for_transport(refs: Vec<String>, timeout: Duration) -> Self {
        Self { refs, rewrites_packed_refs: false, window: timeout }
    }

    fn list_lock_paths(&self, common_dir: &Path) -> Vec<PathBuf> {
        let names = self.refs.iter().map(String::as_str).filter(|name| name.starts_with("refs/")).chain(["reftable/"]);
        let roots = names.map(|name| if name.ends_with('/') { name.to_owned() } else { format!("{name}.lock") });
        let roots = roots.chain(self.rewrites_packed_refs.then(|| "packed-refs.lock".to_owned()));
        let entries = roots.flat_map(|root| walkdir::WalkDir::new(common_dir.join(root))).flatten();
        let paths = entries.map(walkdir::DirEntry::into_path);
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "lock")).collect()
    }
}

/// Deletes the journal when dropped.
#[must_use]
pub(super) struct LockJournal {
    _file: Option<NamedTempFile>,
}

impl Repo {
    /// Recovers from killed updates, then journals `scope`. The update proceeds even if the journal cannot be written.
    pub(super) fn begin_ref_update(&self, scope: &LockScope) -> LockJournal {
        let directory = self.state_dir().join(JOURNAL_DIRECTORY);
        for entry in fs::read_dir(&directory).into_iter().flatten().flatten() {
            log_dropped_error(self.recover_journal(&entry.path()), "recover a lock journal");
        }
        LockJournal { _file: log_dropped_error(self.write_journal(&directory, scope), "write the lock journal") }
    }

    fn write_journal(&self, directory: &Path, scope: &LockScope) -> io::Result<NamedTempFile> {
        // Not `create_dir_all`: the clone may have been moved since it was opened.
        ensure_directory(&self.state_dir())?;
        ensure_directory(directory)?;
        let mut file = NamedTempFile::new_in(directory)?;
        file.as_file().lock()?;
        file.write_all(&serde_json::to_vec(scope)?)?;
        Ok(file)
    }

    /// Removes the stale locks of a journal, then the journal itself unless a lock in its scope may be in use. Skips
    /// an active journal.
    fn recover_journal(&self, journal_path: &Path) -> io::Result<()> {
        let mut journal = File::open(journal_path)?;
        match journal.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(()),
            result => result?,
        }
        // A finished update unlinks its journal before it releases the `flock`.
        let Some(start_time) = get_modified_time(journal_path) else { return Ok(()) };
        let mut content = Vec::new();
        journal.read_to_end(&mut content)?;
        let mut is_recovered = true;
        match serde_json::from_slice::<LockScope>(&content) {
            Ok(scope) => {
                for path in scope.list_lock_paths(self.common_dir()) {
                    if let Some(creation_time) = get_modified_time(&path)
                        && creation_time.duration_since(start_time).is_ok_and(|delay| delay <= scope.window)
                    {
                        is_recovered &= self.remove_stale_lock(&path, creation_time);
                    }
                }
            }
            // The process that created the journal may be about to lock it.
            Err(_) => is_recovered = start_time.elapsed().is_ok_and(|age| age > LOCAL_LOCK_WINDOW),
        }
        if is_recovered { fs::remove_file(journal_path) } else { Ok(()) }
    }

    /// Removes the lock at `path` if it is unused. Returns whether the lock created at `creation_time` no longer
    /// exists.
    fn remove_stale_lock(&self, path: &Path, creation_time: SystemTime) -> bool {
        while is_modified_at(path, creation_time) && creation_time.elapsed().is_ok_and(|age| age < MIN_LOCK_AGE) {
            thread::sleep(Duration::from_millis(5));
        }
        if is_modified_at(path, creation_time)
            && is_lock_unused(path, self.common_dir())
            && is_modified_at(path, creation_time)
        {
            if path.ends_with("packed-refs.lock") {
                // Only the holder of the lock writes this file.
                log_dropped_error(fs::remove_file(path.with_extension("new")), "remove packed-refs.new");
            }
            log_dropped_error(fs::remove_file(path), "remove a stale lock");
        }
        !is_modified_at(path, creation_time)
    }
}

fn get_modified_time(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.modified()).ok()
}

fn is_modified_at(path: &Path, time: SystemTime) -> bool {
    get_modified_time(path) == Some(time)
}
