//! Builds the record graph from the refs and the cache. Data that is unchanged since the last read is not validated
//! again.

use borsh::{BorshDeserialize, BorshSerialize};

use super::admission::AdmissionRules;
use super::error::Result;
use super::graph::{RecordGraph, RecordLocations};
use super::packed_refs::PackedRefIndex;
use super::record_table::RecordTable;
use super::refs::RefLocationSet;
use super::{RefTip, RootRefs};
use crate::git::{CacheFile, FileFingerprint, Repo};
use crate::util::log::log_dropped_error;

/// The approximate cost of admitting one record, divided by the cost of writing one record to the cache.
const ADMISSION_TO_WRITE_COST_RATIO: usize = 1000;
/// The fixed cost of replacing the cache file, as the number of records that take equally long to write.
const WRITE_OVERHEAD_RECORD_COUNT: usize = 8000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CacheMode {
    ReadWrite,
    ReadOnly,
    Disabled,
}

pub(super) struct LoadedGraph {
    pub graph: RecordGraph,
    pub loose_ref_count: usize,
}

/// Identifies one write of the record cache, for the cache files that store indexes into it.
#[derive(Clone, Copy, Debug, BorshSerialize, BorshDeserialize)]
struct CacheGeneration(u64);

/// The packed refs under one ref prefix, with a fingerprint that lets a later read detect that they are unchanged.
struct PackedRefSnapshot<'a> {
    prefix: &'a str,
    fingerprint: FileFingerprint,
    packed_refs: PackedRefIndex,
    is_cached: bool,
}

pub(super) fn open_record_cache(repo: &Repo, rules: AdmissionRules<'_>) -> CacheFile {
    repo.open_history_cache(rules.namespace.as_str(), (&rules.identity.current_id, &rules.identity.former_ids))
}

pub(super) fn load_graph(
    repo: &Repo,
    rules: AdmissionRules<'_>,
    roots: RootRefs,
    cache_mode: CacheMode,
) -> Result<LoadedGraph> {
    let cache = open_record_cache(repo, rules);
    let cached_value = if cache_mode == CacheMode::Disabled { None } else { cache.read_value() };
    let (generation, records) = cached_value.unzip();
    let mut graph = RecordGraph::from_records(records.unwrap_or_default());
    let cached_count = graph.records.len();

    let mut tips = Vec::new();
    let mut snapshots = Vec::new();
    let mut loose_ref_count = 0;
    for &(location, ref prefix) in &roots.prefixes {
        let listing = repo.open_ref_listing(prefix)?;
        tips.extend(listing.iter_loose_refs().map(|(name, commit)| RefTip::new(location, name, commit)));
        loose_ref_count += listing.iter_loose_refs().count();
        let Some(fingerprint) = listing.get_fingerprint().filter(|_| cache_mode != CacheMode::Disabled) else {
            listing.for_each_packed(|name, commit| tips.push(RefTip::new(location, name, commit)))?;
            continue;
        };

        let cached_refs = generation
            .and_then(|generation| open_packed_ref_cache(&cache, generation, prefix, fingerprint).read_value());
        let is_cached = cached_refs.is_some();
        let packed_refs = match cached_refs {
            Some(cached_refs) => cached_refs,
            None => PackedRefIndex::from_listing(&listing, &graph.records)?,
        };
        for &index in packed_refs.record_indexes.iter() {
            graph.ref_locations[index].insert(location);
        }
        tips.extend(packed_refs.iter_unmatched_refs().map(|(name, commit)| RefTip::new(location, name, commit)));
        if !packed_refs.is_empty() {
            snapshots.push(PackedRefSnapshot { prefix, fingerprint, packed_refs, is_cached });
        }
    }
    graph.add_tips(repo, rules, tips);

    if cache_mode == CacheMode::ReadWrite {
        let reachability = graph.compute_reachability(graph.ref_locations.clone(), |_| true);
        let (cached_locations, new_locations) = reachability.as_slice().split_at(cached_count);
        let new_count = count_reachable(new_locations);
        // An unreachable record may have been retracted because of data in its cached summary.
        if count_reachable(cached_locations) < cached_count || should_rewrite_cache(new_count, cached_count) {
            rewrite_cache(&cache, &graph.records, &reachability, &snapshots);
        } else if let Some(generation) = generation {
            for PackedRefSnapshot { prefix, fingerprint, packed_refs, .. } in
                snapshots.iter().filter(|snapshot| !snapshot.is_cached)
            {
                open_packed_ref_cache(&cache, generation, prefix, *fingerprint).write_value(packed_refs);
            }
        }
    }
    // Added after the cache is written: a cached result must not outlive its objects, which a rejected push deletes.
    graph.add_tips(repo, rules, roots.extra_tips);
    Ok(LoadedGraph { graph, loose_ref_count })
}

fn count_reachable(reachability: &[RefLocationSet]) -> usize {
    reachability.iter().filter(|locations| locations.is_non_empty()).count()
}

/// Returns whether rewriting the cache pays off. Every read validates the uncached records again, so their total cost
/// is quadratic in `new_count`.
fn should_rewrite_cache(new_count: usize, cached_count: usize) -> bool {
    let write_cost = if cached_count == 0 { 0 } else { cached_count + WRITE_OVERHEAD_RECORD_COUNT };
    new_count.saturating_pow(2).saturating_mul(ADMISSION_TO_WRITE_COST_RATIO) > write_cost
}

/// Rewrites `cache` with only the records that are reachable from a ref.
fn rewrite_cache(
    cache: &CacheFile,
    records: &RecordTable,
    reachability: &RecordLocations,
    snapshots: &[PackedRefSnapshot<'_>],
) {
    let random_value = getrandom::u64().map_err(|error| error.to_string());
    let Some(generation) = log_dropped_error(random_value, "generate a cache generation").map(CacheGeneration) else {
        return;
    };
    let (records, new_indexes) = records.extract_subset(|index| reachability[index].is_non_empty());
    cache.write_value(&(generation, &records));
    for PackedRefSnapshot { prefix, fingerprint, packed_refs, .. } in snapshots {
        open_packed_ref_cache(cache, generation, prefix, *fingerprint)
            .write_value(&packed_refs.remap_indexes(&new_indexes, &records));
    }
}

fn open_packed_ref_cache(
    cache: &CacheFile,
    generation: CacheGeneration,
    prefix: &str,
    fingerprint: FileFingerprint,
) -> CacheFile {
    cache.open_sibling(&format!("refs-{:08x}", crc32fast::hash(prefix.as_bytes())), (generation, prefix, fingerprint))
}
