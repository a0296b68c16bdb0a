//! Detects renamed files as git does: by a content similarity of at least 50%.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use super::error::Result;
use crate::git::{BStr, BString, ByteSlice, ObjectId, ObjectKind, Repo, TreeFile};

/// The square of git's `diff.renameLimit`. Above this count, only files with the same name are compared.
const MAX_COMPARISON_COUNT: usize = 1000 * 1000;
/// The maximum size of a compared file. Larger files are not scanned.
const MAX_COMPARED_FILE_BYTES: u64 = 8 << 20;

/// Returns, for each of `added_files`, the index of its rename source in `deleted_files`. Each source is used at most
/// once.
pub fn detect_renames(
    repo: &Repo,
    added_files: &[(&BStr, ObjectId)],
    deleted_files: &[(BString, TreeFile)],
) -> Result<Vec<Option<usize>>> {
    let mut unmatched_sources = HashMap::<_, Vec<_>>::default();
    for (source_index, (_, file)) in deleted_files.iter().enumerate() {
        unmatched_sources.entry(file.id).or_default().push(source_index);
    }
    let mut sources = Vec::new();
    for (path, id) in added_files {
        let identical_sources = unmatched_sources.entry(*id).or_default();
        let best_index = identical_sources
            .iter()
            .position(|&source_index| get_file_name(&deleted_files[source_index].0) == get_file_name(path))
            .unwrap_or(0);
        sources.push((!identical_sources.is_empty()).then(|| identical_sources.swap_remove(best_index)));
    }

    let targets: Vec<_> = (0..added_files.len()).filter(|&target_index| sources[target_index].is_none()).collect();
    let mut unmatched_sources: HashSet<_> = unmatched_sources.into_values().flatten().collect();
    if targets.is_empty() || unmatched_sources.is_empty() {
        return Ok(sources);
    }
    let is_exhaustive = targets.len() * unmatched_sources.len() <= MAX_COMPARISON_COUNT;
    let mut candidates = HashMap::<_, Vec<_>>::default();
    for &source_index in &unmatched_sources {
        let (path, file) = &deleted_files[source_index];
        candidates
            .entry((!is_exhaustive).then(|| get_file_name(path)))
            .or_default()
            .push((source_index, LineHashes::from_blob(repo, file.id)?));
    }
    let mut scored_pairs = Vec::new();
    for target_index in targets {
        let (path, id) = added_files[target_index];
        let lines = LineHashes::from_blob(repo, id)?;
        for (source_index, source_lines) in
            candidates.get(&(!is_exhaustive).then(|| get_file_name(path))).into_iter().flatten()
        {
            let has_same_name = get_file_name(&deleted_files[*source_index].0) == get_file_name(path);
            scored_pairs.extend(
                lines
                    .compute_similarity(source_lines)
                    .map(|similarity| (similarity, has_same_name, target_index, *source_index)),
            );
        }
    }
    scored_pairs.sort_unstable();
    for (_, _, target_index, source_index) in scored_pairs.into_iter().rev() {
        if sources[target_index].is_none() && unmatched_sources.remove(&source_index) {
            sources[target_index] = Some(source_index);
        }
    }
    Ok(sources)
}

fn get_file_name(path: &[u8]) -> &[u8] {
    path.rsplit_str("/").next().unwrap_or(path)
}

/// The hash and byte length of each line of a file, sorted.
struct LineHashes {
    sorted_lines: Vec<(u64, usize)>,
    total_bytes: usize,
}

impl LineHashes {
    fn from_blob(repo: &Repo, blob: ObjectId) -> Result<Self> {
        let is_within_limit = repo.read_object_header(blob)?.is_some_and(|(_, size)| size <= MAX_COMPARED_FILE_BYTES);
        let content = if is_within_limit { repo.read_object(blob, ObjectKind::Blob)? } else { Vec::new() };
        let mut sorted_lines: Vec<_> =
            content.lines().map(|line| (FixedState::default().hash_one(line), line.len() + 1)).collect();
        sorted_lines.sort_unstable();
        Ok(Self { total_bytes: sorted_lines.iter().map(|(_, length)| length).sum(), sorted_lines })
    }

    /// Returns the common content as a fraction of the larger file, in thousandths. Returns `None` below 50%.
    fn compute_similarity(&self, other: &Self) -> Option<u64> {
        let max_bytes = self.total_bytes.max(other.total_bytes);
        if max_bytes == 0 || self.total_bytes.min(other.total_bytes) * 2 < max_bytes {
            return None;
        }
        let mut other_lines = other.sorted_lines.iter().peekable();
        let mut common_bytes = 0;
        for line in &self.sorted_lines {
            while other_lines.next_if(|other| *other < line).is_some() {}
            common_bytes += other_lines.next_if_eq(&line).map_or(0, |(_, length)| *length);
        }
        (common_bytes * 2 >= max_bytes).then(|| common_bytes as u64 * 1000 / max_bytes as u64)
    }
}
