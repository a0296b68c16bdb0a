//! A request and its reply records. Only the `read_*` methods read git objects.

use foldhash::HashMap;

use super::error::{ANSWER_UNFIT, DecisionError, Result};
use super::state::{RequestConstraints, RequestState};
use crate::record::{Answer, ApprovalSubject, Payload, Record, RecordKind, RequestPayload, Timestamp};
use crate::store::{Entry, PayloadSummary, RecordRefusal, Store};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Severity};

const CACHE_WRONG: DiagnosticCode = DiagnosticCode::new("cache_wrong");

/// The maximum number of ignored replies to report. Anyone with push access can add replies.
const MAX_REPORTED_REPLY_COUNT: usize = 10;

#[derive(Clone)]
pub struct DecisionHistory<'s> {
    pub request: Entry<'s>,
    pub(super) constraints: RequestConstraints<'s>,
    /// All answers and withdrawals of the request, including invalid and untrusted ones.
    replies: Vec<Entry<'s>>,
}

/// Returns every request signed by a trusted device, in unspecified order.
pub fn get_trusted_decisions<'s>(store: &'s Store<'s>) -> Vec<DecisionHistory<'s>> {
    collect_decisions(store, |_| true)
}

/// Returns the trusted requests whose subject equals `expected_subject`, newest first. Only ref and policy subjects can
/// match; a command subject never does.
pub fn find_decisions_by_subject<'s>(
    store: &'s Store<'s>,
    expected_subject: &ApprovalSubject,
) -> Vec<DecisionHistory<'s>> {
    let mut matching_decisions = collect_decisions(
        store,
        |summary| matches!(summary, PayloadSummary::Request { subject: Some(subject), .. } if **subject == *expected_subject),
    );
    matching_decisions.sort_by_key(|decision| decision.request.get_recency_key());
    matching_decisions
}

fn collect_decisions<'s>(
    store: &'s Store<'s>,
    predicate: impl Fn(&PayloadSummary) -> bool,
) -> Vec<DecisionHistory<'s>> {
    let mut decisions: Vec<DecisionHistory<'s>> = Vec::new();
    let mut index_by_id = HashMap::default();
    for entry in store.iter_entries() {
        match DecisionHistory::from_request_entry(entry) {
            Some(decision) if entry.is_trusted() && predicate(entry.payload_summary()) => {
                index_by_id.insert(entry.id(), decisions.len());
                decisions.push(decision);
            }
            Some(_) => {}
            None => {
                if let Some(&index) = index_by_id.get(&entry.get_lineage_root().id()) {
                    decisions[index].replies.push(entry);
                }
            }
        }
    }
    decisions
}

impl<'s> DecisionHistory<'s> {
    /// Finds the request whose id starts with `prefix`. Fails if it was signed by an untrusted device.
    pub fn find_trusted(store: &'s Store<'s>, prefix: &str) -> Result<Self> {
        let decision = Self::find_any(store, prefix)?;
        decision.request.require_trusted()?;
        Ok(decision)
    }

    pub(super) fn find_any(store: &'s Store<'s>, prefix: &str) -> Result<Self> {
        let entry = store.find_by_prefix(prefix)?;
        let Some(mut decision) = Self::from_request_entry(entry) else {
            let request_id = entry.parents().last().map(Entry::id);
            return Err(DecisionError::NotARequest { id: entry.id(), kind: entry.kind(), request_id });
        };
        decision.replies.extend(entry.iter_descendants().skip(1));
        Ok(decision)
    }

    fn from_request_entry(request: Entry<'s>) -> Option<Self> {
        let PayloadSummary::Request { r#type, expires_at, options, .. } = request.payload_summary() else {
            return None;
        };
        Some(Self {
            request,
            constraints: RequestConstraints { r#type: *r#type, options, expires_at: *expires_at },
            replies: Vec::new(),
        })
    }

    /// Returns the state at `now`. An Allow must also be unexpired on the system clock, which cannot be overridden.
    pub fn get_state(&self, now: Timestamp) -> RequestState {
        match self.compute_state_at(now) {
            RequestState::Allowed => self.compute_state_at(Timestamp::from_system_clock()),
            state => state,
        }
    }

    fn compute_state_at(&self, now: Timestamp) -> RequestState {
        let answers = self.iter_valid_answers().map(|(_, answer)| answer);
        self.constraints.compute_state(answers, self.find_withdrawal().is_some(), now)
    }

    /// Iterates over the answers that are signed by a trusted approver and satisfy the request's constraints.
    pub fn iter_valid_answers(&self) -> impl Iterator<Item = (Entry<'s>, &'s Answer)> {
        self.replies.iter().filter_map(|&entry| match entry.payload_summary() {
            PayloadSummary::Answer(answer) if entry.is_trusted() && self.constraints.is_valid_answer(answer) => {
                Some((entry, answer))
            }
            _ => None,
        })
    }

    pub fn find_withdrawal(&self) -> Option<Entry<'s>> {
        self.replies.iter().copied().find(|entry| entry.kind() == RecordKind::Withdrawal && entry.is_trusted())
    }

    /// Reads the request payload. Re-verifies the request and its trusted replies without relying on the cache.
    /// Refuses an untrusted request.
    pub fn read_verified_request(&self) -> Result<RequestPayload, RecordRefusal> {
        self.read_request_with(Entry::read_record)
    }

    /// Like [`Self::read_verified_request`], but also returns the payload of an untrusted request.
    pub(super) fn read_untrusted_request(&self) -> Result<RequestPayload, RecordRefusal> {
        self.read_request_with(Entry::read_untrusted_record)
    }

    fn read_request_with(
        &self,
        read_record: fn(Entry<'s>) -> Result<Record, RecordRefusal>,
    ) -> Result<RequestPayload, RecordRefusal> {
        for &reply in self.replies.iter().filter(|reply| reply.is_trusted()) {
            verify_cached_summary(reply, reply.read_record()?)?;
        }
        match verify_cached_summary(self.request, read_record(self.request)?)? {
            Payload::Request(request) => Ok(request),
            _ => Err(discard_inconsistent_cache(self.request)),
        }
    }

    fn describe_ignored_reply(&self, entry: Entry<'s>) -> Option<Diagnostic> {
        match entry.payload_summary() {
            _ if !entry.is_trusted() => Some(entry.build_untrusted_diagnostic()),
            PayloadSummary::Answer(answer) if !self.constraints.is_valid_answer(answer) => Some(
                Diagnostic::error(ANSWER_UNFIT, "this answer is invalid for its request's type or options")
                    .with_record(entry.id()),
            ),
            _ => None,
        }
    }

    /// Returns warnings that explain why replies were ignored.
    pub(super) fn describe_ignored_replies(&self) -> Vec<Diagnostic> {
        let rejection_diagnostics =
            self.request.find_refused_descendant().into_iter().flat_map(|node| node.refusal.diagnostics.clone());

        let diagnostics = self
            .replies
            .iter()
            .filter_map(|&entry| self.describe_ignored_reply(entry))
            .take(MAX_REPORTED_REPLY_COUNT)
            .chain(rejection_diagnostics);
        diagnostics.map(|diagnostic| diagnostic.with_severity(Severity::Warning)).collect()
    }
}

/// Returns the payload of `record`. Fails and discards the cache if it differs from the cached summary in `entry`.
fn verify_cached_summary(entry: Entry<'_>, record: Record) -> Result<Payload, RecordRefusal> {
    let matches_cache = record.key == *entry.key()
        && record.created_at == entry.created_at()
        && record.parents.iter().copied().eq(entry.parents().map(Entry::id))
        && PayloadSummary::from_payload(record.payload.clone()) == *entry.payload_summary();
    if matches_cache { Ok(record.payload) } else { Err(discard_inconsistent_cache(entry)) }
}

fn discard_inconsistent_cache(entry: Entry<'_>) -> RecordRefusal {
    entry.store().discard_cache();
    let message = "the cache did not match this record, and has been discarded";
    Diagnostic::error(CACHE_WRONG, message).with_record(entry.id()).with_hint("run the command again").into()
}
