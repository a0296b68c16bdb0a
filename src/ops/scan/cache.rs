//! Caches the results of working tree scans, so that only changed files are parsed again.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use borsh::{BorshDeserialize, BorshSerialize};
use foldhash::HashMap;
use sha2::{Digest, Sha256};

use super::project::ScanScope;
use super::{FileScan, Finding, ScanPolicy, Waiver};
use crate::git::{BStr, ByteSlice, CacheFile, Repo};

/// Below this file count, scanning is faster than reading the cache of a large project.
const MIN_FILE_COUNT: usize = 8;
/// A file with more findings and waivers than this is not cached, which bounds the cache size.
const MAX_CACHED_FINDING_COUNT: usize = 1000;

pub struct ScanCache<'p> {
    policy: &'p ScanPolicy,
    cache: CacheFile,
    /// The entries loaded from the cache file, keyed by path.
    cached_entries: HashMap<String, ScanCacheEntry>,
    new_entries: Mutex<Vec<(String, ScanCacheEntry)>>,
}

/// The cached result for a file that was scanned completely.
#[derive(BorshSerialize, BorshDeserialize)]
struct ScanCacheEntry {
    /// The SHA-256 digest of the content. Unlike timestamps and sizes, it detects every edit.
    digest: [u8; 32],
    findings: Vec<Finding>,
    waivers: Vec<Waiver>,
    /// Whether the current scan found the file unchanged.
    #[borsh(skip)]
    is_confirmed: AtomicBool,
}

impl<'p> ScanCache<'p> {
    /// Loads the cache. Returns `None` if `file_count` is below `MIN_FILE_COUNT`, or if another user owns `repo`, since
    /// that user could not write to a directory created by this process.
    pub fn open(repo: &Repo, policy: &'p ScanPolicy, file_count: usize) -> Option<Self> {
        (file_count >= MIN_FILE_COUNT && repo.is_owned_by_current_user()).then(|| {
            let cache = repo.open_cache("scan", policy.get_rule_overrides()).with_private_permissions();
            Self {
                policy,
                cached_entries: cache.read_value().unwrap_or_default(),
                cache,
                new_entries: Mutex::default(),
            }
        })
    }

    /// Returns the result of [`ScanPolicy::scan_file`], from the cache if the content is unchanged.
    pub fn scan_file(&self, path: &BStr, bytes: &[u8]) -> Option<FileScan> {
        let path_text = path.to_str_lossy();
        let digest =
            Sha256::new().chain_update([u8::from(self.policy.is_interactive_script(&path_text))]).chain_update(bytes);
        let digest = digest.finalize().into();
        let entry = self
            .cached_entries
            .get(&*path_text)
            .filter(|entry| entry.digest == digest && !self.policy.is_excluded(path));
        if let Some(ScanCacheEntry { findings, waivers, is_confirmed, .. }) = entry {
            is_confirmed.store(true, Ordering::Relaxed);
            let findings = findings.clone();
            let waivers = waivers.clone();
            return Some(FileScan { path: path_text.into_owned(), findings, waivers, ..FileScan::default() });
        }
        let file_scan = self.policy.scan_file(path, bytes)?;
        if file_scan.diagnostics.is_empty()
            && file_scan.findings.len() + file_scan.waivers.len() <= MAX_CACHED_FINDING_COUNT
        {
            let findings = file_scan.findings.clone();
            let waivers = file_scan.waivers.clone();
            let entry = ScanCacheEntry { digest, findings, waivers, is_confirmed: true.into() };
            self.new_entries.lock().unwrap_or_else(PoisonError::into_inner).push((file_scan.path.clone(), entry));
        }
        Some(file_scan)
    }

    /// Evicts the entries in `scope` that this scan did not confirm, and writes the cache if it changed.
    pub fn prune_and_save(mut self, scope: &ScanScope) {
        let new_entries = self.new_entries.into_inner().unwrap_or_default();
        let previous_count = self.cached_entries.len();
        self.cached_entries
            .retain(|path, entry| *entry.is_confirmed.get_mut() || !scope.contains(path.as_str().into()));
        if !new_entries.is_empty() || self.cached_entries.len() < previous_count {
            self.cached_entries.extend(new_entries);
            self.cache.write_value(&self.cached_entries);
        }
    }
}
