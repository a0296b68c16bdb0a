//! Detects ref changes by polling with a few `stat` calls.

use std::hash::{BuildHasher, Hash, Hasher};
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, thread};

use foldhash::fast::FixedState;

use super::Repo;

const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// The coarsest modification time resolution of any file system. A directory modified more recently can change again
/// with the same time.
pub(super) const COARSE_MTIME_RESOLUTION: Duration = Duration::from_secs(2);

/// A poller that detects every ref change made after its creation. It may also report changes to unrelated refs.
pub struct RefWatcher {
    paths: Vec<PathBuf>,
    last_fingerprint: u64,
}

impl Repo {
    /// Watches the refs directly under `prefixes`, for both the files and the reftable backend.
    pub fn watch_refs(&self, prefixes: &[String]) -> RefWatcher {
        let names = prefixes.iter().map(String::as_str).chain(["packed-refs", "reftable"]);
        let ref_directory = self.get_ref_directory();
        let mut watcher =
            RefWatcher { paths: names.map(|name| ref_directory.join(name)).collect(), last_fingerprint: 0 };
        watcher.last_fingerprint = watcher.compute_fingerprint();
        watcher
    }
}

impl RefWatcher {
    /// Returns whether the refs changed since the last call, or since the watcher was created. Does not block.
    pub fn has_changed(&mut self) -> bool {
        let current_fingerprint = self.compute_fingerprint();
        std::mem::replace(&mut self.last_fingerprint, current_fingerprint) != current_fingerprint
    }

    /// Blocks until the refs change or `deadline` passes. Returns whether they changed.
    pub fn wait_for_change(&mut self, deadline: Instant) -> bool {
        while !self.has_changed() {
            match deadline.checked_duration_since(Instant::now()) {
                Some(remaining_time) => thread::sleep(remaining_time.min(POLL_INTERVAL)),
                None => return false,
            }
        }
        true
    }

    fn compute_fingerprint(&self) -> u64 {
        let mut hasher = FixedState::default().build_hasher();
        for path in &self.paths {
            let Ok(metadata) = fs::metadata(path) else { continue };
            let modified_time = metadata.modified().ok();
            (path, modified_time, metadata.len()).hash(&mut hasher);
            let age = modified_time.and_then(|time| time.elapsed().ok());
            if metadata.is_dir() && age.is_none_or(|age| age <= COARSE_MTIME_RESOLUTION) {
                // git updates a ref by renaming a lock file, so every update changes the directory entries.
                for entry in fs::read_dir(path).into_iter().flatten().flatten() {
                    entry.file_name().hash(&mut hasher);
                }
            }
        }
        hasher.finish()
    }
}
