//! Revalidates every record without using the cache.

use schemars::JsonSchema;
use serde::Serialize;

use super::constants::NAMESPACE;
use super::error::Result;
use crate::git::Repo;
use crate::policy::StoreContext;
use crate::store::{CacheMode, Store};
use crate::util::diagnostic::{Outcome, Report};

#[derive(Serialize, JsonSchema)]
pub struct VerifyReport {
    pub admitted: usize,
    pub refused: usize,
    /// The number of admitted records whose signing key is not trusted locally.
    pub untrusted: usize,
}

pub fn verify_records(repo: &Repo) -> Result<Report<VerifyReport>> {
    let store = Store::open_with_context(repo, NAMESPACE, StoreContext::load_for_clone(repo)?, CacheMode::Disabled)?;
    let refusals = store.list_reported_refusals();
    let mut diagnostics: Vec<_> = refusals.iter().flat_map(|node| node.refusal.diagnostics.clone()).collect();
    diagnostics.extend(store.collect_trust_diagnostics());
    if !refusals.is_empty() {
        store.discard_cache();
    }
    let report = VerifyReport {
        admitted: store.iter_entries().count(),
        refused: refusals.len(),
        untrusted: store.iter_entries().filter(|entry| !entry.is_trusted()).count(),
    };
    Ok(Report::new(report, diagnostics).with_outcome(Outcome::refused_if(!refusals.is_empty())))
}
