//! The representation of a record in reports. The view of an untrusted record contains none of its text.

use schemars::JsonSchema;
use serde::Serialize;

use super::{HandoverSections, Section};
use crate::record::{HandoverPayload, HandoverSource, Payload};
use crate::store::{Entry, EntryView, RecordRefusal, Store};
use crate::util::diagnostic::{Diagnostic, Severity};

#[derive(Clone, Serialize, JsonSchema)]
pub struct RecordView {
    #[serde(flatten)]
    pub entry: EntryView,
    #[serde(flatten)]
    pub handover: Option<HandoverView>,
    /// The reason given for a closure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Whether the commits of the handover's branch are on the trunk. Absent if this was not checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landed: Option<bool>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct HandoverView {
    pub branch: Option<String>,
    pub objective: Option<String>,
    pub next_action: Option<String>,
    pub issue: Option<String>,
    pub paths: Vec<String>,
    pub agent: Option<String>,
    pub source: HandoverSource,
    /// The first line of the body. Lists show it if the handover has neither an objective nor a next action.
    #[serde(skip)]
    pub first_line: String,
}

impl RecordView {
    /// Returns the text for a list entry: a handover's next action, objective or first line, or a closure's reason.
    pub fn get_summary(&self) -> Option<&str> {
        let Some(handover) = &self.handover else { return self.reason.as_deref() };
        Some(handover.next_action.as_ref().or(handover.objective.as_ref()).unwrap_or(&handover.first_line))
    }

    /// Loads the view of `entry`. Returns `None` if the record fails verification.
    pub fn load(entry: Entry<'_>) -> Option<Self> {
        build_record_views(entry.store(), &[entry], &mut Vec::new()).pop()
    }

    pub(super) fn from_entry(entry: Entry<'_>) -> Self {
        Self { entry: entry.to_view(), handover: None, reason: None, landed: None }
    }

    pub(super) fn from_payload(entry: Entry<'_>, payload: &Payload) -> Self {
        match payload {
            Payload::Handover(handover) => Self::from_handover(entry, handover),
            Payload::Closure { reason } => Self { reason: reason.clone(), ..Self::from_entry(entry) },
            _ => Self::from_entry(entry),
        }
    }

    pub(super) fn from_handover(entry: Entry<'_>, handover: &HandoverPayload) -> Self {
        let sections = HandoverSections::parse(&handover.body);
        let view = HandoverView {
            branch: handover.source.branch.clone(),
            objective: sections.get_text(Section::Objective),
            next_action: sections.get_text(Section::NextAction),
            issue: handover.issue.clone(),
            paths: handover.paths.clone(),
            agent: handover.agent.clone(),
            source: handover.source.clone(),
            first_line: handover.body.trim_start().lines().next().unwrap_or_default().to_owned(),
        };
        Self { handover: Some(view), ..Self::from_entry(entry) }
    }
}

/// Builds the views of `entries` after uncached verification. A record that fails is omitted, with a warning in
/// `diagnostics`.
pub(super) fn build_record_views(
    store: &Store<'_>,
    entries: &[Entry<'_>],
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<RecordView> {
    let mut views = Vec::with_capacity(entries.len());
    // Read in batches, so that a long log does not keep every body in memory.
    for entries in entries.chunks(1024) {
        for (&entry, record) in entries.iter().zip(store.read_untrusted_records(entries)) {
            match record {
                Ok(record) if entry.is_trusted() => views.push(RecordView::from_payload(entry, &record.payload)),
                Ok(_) => views.push(RecordView::from_entry(entry)),
                Err(refusal) => diagnostics.extend(
                    refusal.diagnostics.into_iter().map(|diagnostic| diagnostic.with_severity(Severity::Warning)),
                ),
            }
        }
    }
    views
}

/// Reads and verifies the handover payload of `entry`. Returns `None` for a record of another kind.
pub(super) fn read_handover(entry: Entry<'_>) -> Result<Option<HandoverPayload>, RecordRefusal> {
    Ok(match entry.read_record()?.payload {
        Payload::Handover(handover) => Some(handover),
        _ => None,
    })
}
