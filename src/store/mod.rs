//! The record store of one namespace: admission, ancestry and retraction.
//!
//! Opening a [`Store`] lists the refs, validates the commits reachable from them, and evaluates trust and retractions.
//! Readers get an [`Entry`] for each admitted record, which is the only way to access a record's content.
//! Writers use a [`Transaction`].

mod admission;
mod column;
mod diagnostics;
mod entry;
mod error;
mod graph;
mod index;
mod lineage;
mod loading;
mod lookup;
mod packed_refs;
mod payload_summary;
mod reading;
mod record_status;
mod record_store;
mod record_table;
mod ref_maintenance;
mod refs;
mod refusal;
mod staging;
mod superseded;
#[cfg(test)]
mod tests;
mod transaction;
mod view;

pub use diagnostics::ORIGIN_UNTRUSTED;
pub use entry::Entry;
pub use error::{RECORD_NOT_FOUND, RECORD_RETRACTED, StoreError};
pub use graph::RefusedCommit;
pub use lineage::{Lineage, LineageState, LineageView, collect_ancestor_ids};
pub use loading::CacheMode;
pub use lookup::RecordLookup;
pub use payload_summary::PayloadSummary;
pub use record_store::Store;
pub use refs::{RefLocation, RefName, RefTip, RootRefs, watch_records};
pub use refusal::{RecordRefusal, codes};
pub use staging::StagedRecord;
pub use transaction::Transaction;
pub use view::EntryView;
