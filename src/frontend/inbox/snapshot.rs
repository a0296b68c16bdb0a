//! A snapshot of the inbox state, from which both the web page and the ntfy notifications are rendered.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::ops::continuity::LogReport;
use crate::ops::decision::{RequestContent, RequestView};
use crate::ops::gate::RefChange;
use crate::record::{RecordId, Timestamp};
use crate::store::LineageView;
use crate::util::diagnostic::Diagnostic;

#[derive(Clone, Default)]
pub struct InboxSnapshot {
    /// A counter that is incremented on every change.
    pub version: u64,
    /// The snapshot of each watched repository, by repository index.
    pub repositories: Vec<Arc<RepositorySnapshot>>,
    pub diagnostics: BTreeMap<InboxActivity, Vec<Diagnostic>>,
}

/// An operation that diagnostics are attached to until it next succeeds. A `usize` field is a repository index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum InboxActivity {
    ReadRepository(usize),
    SyncRepository(usize),
    SendNotifications,
    SavePairing,
    ProbeButtonTopic,
    ReceiveButtonPresses,
    ReceiveReplies,
}

/// The requests and handovers of one repository.
pub struct RepositorySnapshot {
    pub pending_items: Vec<InboxItem>,
    /// The number of older pending requests that are not in `pending_items`.
    pub omitted_count: usize,
    pub decided_items: Vec<InboxItem>,
    pub handovers: LogReport,
    /// The state of each lineage that has a trusted record, keyed by the id of its first record.
    pub lineages: BTreeMap<RecordId, LineageView>,
    /// The diagnostics that explain why records are ignored.
    pub diagnostics: Vec<Diagnostic>,
}

/// A request from a trusted device.
#[derive(Clone)]
pub struct InboxItem {
    /// The index of the repository that contains the request.
    pub repository_index: usize,
    /// The request view. Its content is moved to `content`.
    pub view: RequestView,
    pub content: RequestContent,
    /// The creation time of a pending request, or the time at which the request stopped being pending.
    pub changed_at: Timestamp,
    /// The kind of ref update, or `None` if the subject is not a ref update.
    pub ref_change: Option<RefChange>,
    /// Whether an answer is stored in this clone but missing from the remote, where the requester or the gate reads it.
    pub has_unpushed_answer: bool,
}

impl InboxItem {
    pub fn get_id(&self) -> RecordId {
        self.view.metadata.id
    }
}

impl InboxSnapshot {
    pub fn list_pending_items(&self) -> Vec<&InboxItem> {
        sort_newest_first(self.repositories.iter().flat_map(|repository| &repository.pending_items))
    }

    pub fn list_decided_items(&self) -> Vec<&InboxItem> {
        sort_newest_first(self.repositories.iter().flat_map(|repository| &repository.decided_items))
    }

    /// Returns the diagnostics of all activities, without duplicates.
    pub fn list_diagnostics(&self) -> Vec<&Diagnostic> {
        let mut diagnostics = Vec::new();
        for diagnostic in self.diagnostics.values().flatten() {
            if !diagnostics.contains(&diagnostic) {
                diagnostics.push(diagnostic);
            }
        }
        diagnostics
    }

    /// Returns the request `id` of the repository at `repository_index`, if it is among the most recently decided.
    pub fn find_decided_item(&self, repository_index: usize, id: RecordId) -> Option<&InboxItem> {
        self.repositories[repository_index].decided_items.iter().find(|item| item.get_id() == id)
    }
}

fn sort_newest_first<'b>(items: impl Iterator<Item = &'b InboxItem>) -> Vec<&'b InboxItem> {
    let mut items: Vec<_> = items.collect();
    items.sort_by_key(|item| (Reverse(item.changed_at), item.get_id()));
    items
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frontend::inbox::test_support::{build_item, build_record_id};
    use crate::util::diagnostic::DiagnosticCode;

    fn build_repository(pending_items: Vec<InboxItem>, decided_items: Vec<InboxItem>) -> Arc<RepositorySnapshot> {
        Arc::new(RepositorySnapshot {
            pending_items,
            omitted_count: 0,
            decided_items,
            handovers: LogReport { records: Vec::new(), omitted: 0 },
            lineages: BTreeMap::new(),
            diagnostics: Vec::new(),
        })
    }

    fn build_snapshot() -> InboxSnapshot {
        let repositories = vec![
            build_repository(vec![build_item(1, 10), build_item(3, 20)], vec![build_item(5, 10)]),
            build_repository(vec![build_item(2, 20), build_item(4, 30)], vec![build_item(6, 20)]),
        ];
        InboxSnapshot { repositories, ..InboxSnapshot::default() }
    }

    fn list_ids(items: Vec<&InboxItem>) -> Vec<RecordId> {
        items.into_iter().map(InboxItem::get_id).collect()
    }

    #[test]
    fn items_of_all_repositories_are_sorted_newest_first_then_by_id() {
        let snapshot = build_snapshot();
        assert_eq!(list_ids(snapshot.list_pending_items()), [4, 2, 3, 1].map(build_record_id));
        assert_eq!(list_ids(snapshot.list_decided_items()), [6, 5].map(build_record_id));
    }

    #[test]
    fn decided_item_is_found_only_in_its_repository() {
        let snapshot = build_snapshot();
        assert!(snapshot.find_decided_item(1, build_record_id(6)).is_some());
        assert!(snapshot.find_decided_item(0, build_record_id(6)).is_none());
        assert!(snapshot.find_decided_item(0, build_record_id(1)).is_none());
    }

    #[test]
    fn diagnostic_of_two_activities_is_listed_once() {
        let [shared_diagnostic, other_diagnostic] =
            ["shared", "other"].map(|message| Diagnostic::warning(DiagnosticCode::FAILED, message));
        let diagnostics = BTreeMap::from([
            (InboxActivity::ReceiveButtonPresses, vec![shared_diagnostic.clone(), other_diagnostic.clone()]),
            (InboxActivity::ReceiveReplies, vec![shared_diagnostic.clone()]),
        ]);
        let snapshot = InboxSnapshot { diagnostics, ..InboxSnapshot::default() };
        assert_eq!(snapshot.list_diagnostics(), [&shared_diagnostic, &other_diagnostic]);
    }
}
