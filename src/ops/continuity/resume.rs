//! Resumes a handover, which makes it the parent of this checkout's next handover.

use foldhash::HashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::error::Result;
use super::landed::ChangeComparer;
use super::plan::with_plan;
use super::position::CheckoutPosition;
use super::{CarriedSection, HandoverSections, PlanEvaluation, PlanRequest, ResumePlan, Section};
use crate::git::{Head, Repo};
use crate::record::{HandoverSource, Payload, RecordId, Timestamp};
use crate::store::{Entry, PayloadSummary, Store, Transaction};
use crate::util::diagnostic::{Diagnostic, Outcome, Report};
use crate::util::log::log_dropped_error;

const MAX_DECISION_COUNT: usize = 100;

#[derive(Serialize, JsonSchema)]
pub struct ResumeReport {
    pub resumed: bool,
    pub plan: ResumePlan,
    pub body: Option<String>,
    /// The Objective, Constraints, Dead Ends and Open Questions of earlier handovers that no later one has replaced.
    pub carried: Vec<CarriedSection>,
    /// The distinct Decisions sections of earlier handovers in the lineage, oldest first.
    pub decisions: Vec<RecordedDecisions>,
    /// The number of earlier handovers whose Decisions sections were omitted.
    pub decisions_omitted: usize,
    /// The newest commits that this checkout has after the handover's.
    pub commits_since: Vec<CommitSummary>,
}

#[derive(Serialize, JsonSchema)]
pub struct RecordedDecisions {
    pub record: RecordId,
    pub created_at: Timestamp,
    pub text: String,
}

#[derive(Serialize, JsonSchema)]
pub struct CommitSummary {
    pub id: String,
    pub subject: String,
}

pub fn resume_handover(repo: &Repo, request: &PlanRequest) -> Result<Report<ResumeReport>> {
    with_plan(repo, request, apply_plan)
}

/// Resumes exactly the record that `evaluation` selected. Writes nothing unless the plan is ready.
pub fn apply_plan(store: &Store<'_>, evaluation: PlanEvaluation<'_>) -> Result<Report<ResumeReport>> {
    let PlanEvaluation { plan, handover, head, diagnostics, .. } = evaluation;
    let is_ready = plan.status.is_ready() && !diagnostics.iter().any(Diagnostic::is_error);
    let mut report = ResumeReport {
        resumed: false,
        plan,
        body: None,
        carried: Vec::new(),
        decisions: Vec::new(),
        decisions_omitted: 0,
        commits_since: Vec::new(),
    };
    let Some((entry, handover)) = handover.filter(|_| is_ready) else {
        return Ok(Report::new(report, diagnostics).with_outcome(Outcome::Refused));
    };
    (report.decisions, report.decisions_omitted) =
        RecordedDecisions::collect_from_ancestors(store, entry, &handover.body, MAX_DECISION_COUNT);
    report.carried = CarriedSection::collect_inherited(entry);
    report.commits_since = CommitSummary::list_since_handover(store.repo(), &handover.source, &head)?;

    let _lock = Transaction::ensure_local_ref(entry)?;
    CheckoutPosition::load(store.repo(), &head).0.move_to(entry.id())?;
    Ok(Report::new(ResumeReport { resumed: true, body: Some(handover.body), ..report }, diagnostics))
}

impl RecordedDecisions {
    /// Returns the Decisions sections of the `max_count` nearest trusted ancestors, excluding any that `body` repeats,
    /// and the number of ancestors that were not read.
    pub fn collect_from_ancestors(
        store: &Store<'_>,
        entry: Entry<'_>,
        body: &str,
        max_count: usize,
    ) -> (Vec<Self>, usize) {
        let mut ancestors: Vec<_> =
            entry.iter_ancestors().skip(1).filter(|entry| entry.is_trusted()).filter(has_decisions).collect();
        let omitted_count = ancestors.split_off(ancestors.len().min(max_count)).len();
        ancestors.reverse();

        let mut seen_texts: HashSet<_> =
            HandoverSections::parse(body).get_text(Section::Decisions).into_iter().collect();
        let decisions = ancestors.iter().zip(store.read_records(&ancestors)).filter_map(|(entry, record)| {
            let Payload::Handover(handover) = log_dropped_error(record, "read an earlier handover")?.payload else {
                return None;
            };
            let text = HandoverSections::parse(&handover.body)
                .get_text(Section::Decisions)
                .filter(|text| seen_texts.insert(text.clone()))?;
            Some(Self { record: entry.id(), created_at: entry.created_at(), text })
        });
        (decisions.collect(), omitted_count)
    }
}

impl CommitSummary {
    pub const MAX_COUNT: usize = 50;

    pub fn list_since_handover(repo: &Repo, source: &HandoverSource, head: &Head) -> Result<Vec<Self>> {
        let source_commit = ChangeComparer::with_history(repo, |comparer| Ok(comparer.find_commit(source.head)))?;
        let Some((source_commit, tip)) =
            source_commit.zip(head.commit).filter(|(source_commit, tip)| source_commit != tip)
        else {
            return Ok(Vec::new());
        };
        Ok(repo
            .list_commits_since(source_commit, tip, Self::MAX_COUNT)?
            .into_iter()
            .map(|(id, subject)| Self { id, subject })
            .collect())
    }
}

fn has_decisions(entry: &Entry<'_>) -> bool {
    match entry.payload_summary() {
        PayloadSummary::Handover { sections, .. } => sections.contains(Section::Decisions),
        _ => false,
    }
}
