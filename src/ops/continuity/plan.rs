//! Determines whether a handover can be resumed in this checkout, and which commands resolve its blockers.

use std::time::Instant;

use schemars::JsonSchema;
use serde::Serialize;

use super::checkout::{CheckoutComparison, RemoteBranchState};
use super::constants::CONTINUITY_COMMAND;
use super::error::{ContinuityError, Result};
use super::fetch::FetchedStore;
use super::issue::PlanStatus;
use super::select::{CheckoutState, HeadSelection, get_handover_branch};
use super::view::{build_record_views, read_handover};
use super::{ContinuityIssue, FetchRequest, IssueCode, RecordView};
use crate::git::{Head, Repo};
use crate::record::{HandoverPayload, RecordKind};
use crate::store::{Entry, ORIGIN_UNTRUSTED, RecordLookup, RecordRefusal, Store, StoreError};
use crate::sync::fetch_branch;
use crate::util::diagnostic::{Diagnose, Diagnostic, DiagnosticCode, Failure, Outcome, Report};

const NOT_ACCEPTABLE: DiagnosticCode = DiagnosticCode::new("not_acceptable");

#[derive(Default)]
pub struct PlanRequest {
    pub id: Option<String>,
    /// The blocker codes to treat as warnings.
    pub accepted_codes: Vec<String>,
    /// The options for fetching the records and the selected record's branch.
    pub fetch: FetchRequest,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct ResumePlan {
    pub status: PlanStatus,
    pub record: Option<RecordView>,
    /// The candidate heads.
    pub candidates: Vec<RecordView>,
    pub blockers: Vec<ContinuityIssue>,
    pub warnings: Vec<ContinuityIssue>,
}

impl ResumePlan {
    /// Builds a plan whose status is that of the most severe issue not in `accepted_codes`.
    fn from_issues(
        record: Option<RecordView>,
        candidates: Vec<RecordView>,
        issues: Vec<ContinuityIssue>,
        accepted_codes: &[IssueCode],
    ) -> Self {
        let (warnings, blockers): (Vec<_>, Vec<_>) = issues
            .into_iter()
            .partition(|issue| issue.code.to_plan_status().is_ready() || accepted_codes.contains(&issue.code));
        let status_without_blockers = match (&record, warnings.is_empty()) {
            (None, _) => PlanStatus::NothingToResume,
            (Some(_), true) => PlanStatus::Ready,
            (Some(_), false) => PlanStatus::ReadyWithWarnings,
        };
        let status = blockers.iter().map(|issue| issue.code.to_plan_status()).max().unwrap_or(status_without_blockers);
        Self { status, record, candidates, blockers, warnings }
    }

    fn from_refusal(record: Option<RecordView>, refusal: &RecordRefusal) -> Self {
        let issues = refusal
            .diagnostics
            .iter()
            .map(|diagnostic| IssueCode::Refused(diagnostic.code).with_message(&diagnostic.message));
        Self::from_issues(record, Vec::new(), issues.collect(), &[])
    }
}

/// A plan, with the exact record and HEAD that it was computed from.
pub struct PlanEvaluation<'s> {
    pub plan: ResumePlan,
    /// The selected handover, if it is trusted and passed uncached verification.
    pub handover: Option<(Entry<'s>, HandoverPayload)>,
    pub head: Head,
    /// The parent of this checkout's next handover, if any.
    pub position: Option<Entry<'s>>,
    pub diagnostics: Vec<Diagnostic>,
}

pub fn plan_resume(repo: &Repo, request: &PlanRequest) -> Result<Report<ResumePlan>> {
    with_plan(repo, request, |_, evaluation| {
        let is_blocked = evaluation.plan.status > PlanStatus::NothingToResume
            || evaluation.diagnostics.iter().any(Diagnostic::is_error);
        Ok(Report::new(evaluation.plan, evaluation.diagnostics).with_outcome(Outcome::refused_if(is_blocked)))
    })
}

/// Fetches according to `request.fetch` and auto-sync, computes the plan, and calls `callback`. An error diagnostic in
/// the evaluation means that a fetch failed.
pub(super) fn with_plan<T>(
    repo: &Repo,
    request: &PlanRequest,
    callback: impl FnOnce(&Store<'_>, PlanEvaluation<'_>) -> Result<T>,
) -> Result<T> {
    let FetchedStore { store, deadline, mut diagnostics } = request.fetch.open_store(repo)?;
    let mut evaluation = plan_resume_in_store(&store, request, deadline)?;
    diagnostics.append(&mut evaluation.diagnostics);
    callback(&store, PlanEvaluation { diagnostics, ..evaluation })
}

/// Computes a plan from the records in `store`. If `fetch_deadline` is set, first fetches the selected record's branch.
pub fn plan_resume_in_store<'s>(
    store: &'s Store<'s>,
    request: &PlanRequest,
    fetch_deadline: Option<Instant>,
) -> Result<PlanEvaluation<'s>> {
    let mut diagnostics = store.collect_diagnostics();
    let accepted_codes = parse_accepted_codes(&request.accepted_codes, &mut diagnostics);
    let checkout_state = CheckoutState::load(store, &mut diagnostics)?;
    let selection = match request.id.as_deref().map(|id| store.resolve_id_prefix(id)) {
        None => Ok(checkout_state.select_head()?),
        // A retracted, unknown or ambiguous id still produces a plan, so that every report has a status.
        Some(Err(
            error @ (StoreError::RecordNotFound { .. }
            | StoreError::RecordRetracted { .. }
            | StoreError::AmbiguousId { .. }),
        )) => {
            let failure = error.to_failure();
            diagnostics.extend(failure.diagnostics.iter().cloned());
            Err(RecordRefusal { claimed_id: None, diagnostics: failure.diagnostics })
        }
        Some(Err(error)) => return Err(error.into()),
        Some(Ok(RecordLookup::Refused(refused_record))) => Err(refused_record.refusal.clone()),
        Some(Ok(RecordLookup::Admitted(entry))) if !entry.is_trusted() => Ok(HeadSelection::Untrusted(vec![entry])),
        Some(Ok(RecordLookup::Admitted(entry))) if entry.kind() == RecordKind::Closure => {
            Ok(match entry.parents().next() {
                Some(closed_entry) if closed_entry.is_trusted() => HeadSelection::Single(closed_entry),
                closed_entry => HeadSelection::Untrusted(closed_entry.into_iter().collect()),
            })
        }
        Some(Ok(RecordLookup::Admitted(entry))) => Ok(HeadSelection::Single(entry)),
    };

    let mut planner = ResumePlanner {
        store,
        checkout_state: &checkout_state,
        accepted_codes,
        fetch: request.fetch,
        fetch_deadline,
        diagnostics,
        handover: None,
    };
    let plan = match selection {
        Ok(HeadSelection::Single(entry)) => planner.evaluate_handover(entry)?,
        Ok(HeadSelection::Ambiguous(heads)) => planner.build_ambiguous_plan(&heads),
        Ok(HeadSelection::Untrusted(entries)) => build_untrusted_plan(&entries),
        Ok(HeadSelection::Empty) => ResumePlan::from_issues(None, Vec::new(), Vec::new(), &[]),
        Err(refusal) => ResumePlan::from_refusal(None, &refusal),
    };
    let ResumePlanner { handover, diagnostics, .. } = planner;
    Ok(PlanEvaluation { plan, handover, head: checkout_state.head, position: checkout_state.position, diagnostics })
}

struct ResumePlanner<'a, 's> {
    store: &'s Store<'s>,
    checkout_state: &'a CheckoutState<'s>,
    accepted_codes: Vec<IssueCode>,
    fetch: FetchRequest,
    fetch_deadline: Option<Instant>,
    diagnostics: Vec<Diagnostic>,
    handover: Option<(Entry<'s>, HandoverPayload)>,
}

impl<'s> ResumePlanner<'_, 's> {
    fn evaluate_handover(&mut self, entry: Entry<'s>) -> Result<ResumePlan> {
        let handover = match read_handover(entry) {
            Ok(Some(handover)) => handover,
            Ok(None) => {
                return Err(ContinuityError::NotAHandover { id: entry.id(), kind: entry.kind() });
            }
            Err(refusal) => return Ok(ResumePlan::from_refusal(Some(RecordView::from_entry(entry)), &refusal)),
        };
        let repo = self.store.repo();
        let context = self.store.context();
        let mut remote_branch = RemoteBranchState::NotFetched;
        if let (Some(deadline), Some(branch)) = (self.fetch_deadline, &handover.source.branch) {
            match fetch_branch(repo, context, branch, deadline) {
                Ok(true) => remote_branch = RemoteBranchState::Fetched,
                Ok(false) => remote_branch = RemoteBranchState::Deleted,
                Err(error) => self.diagnostics.extend(self.fetch.adjust_severity(Failure::from(error).diagnostics)),
            }
        }

        let heads: Vec<_> = self
            .checkout_state
            .open_heads
            .iter()
            .copied()
            .filter(|head| head.get_lineage_root() == entry.get_lineage_root())
            .collect();
        let mut issues = find_lineage_issues(entry, &heads, &self.checkout_state.open_heads);
        let checkout =
            CheckoutComparison::load(repo, context, &self.checkout_state.head, &handover.source, remote_branch)?;
        issues.extend(checkout.list_issues(self.accepted_codes.contains(&IssueCode::BranchDiffers)));

        let record = RecordView::from_handover(entry, &handover);
        let candidates = if heads == [entry] {
            vec![record.clone()]
        } else {
            build_record_views(self.store, &heads, &mut self.diagnostics)
        };
        self.handover = Some((entry, handover));
        Ok(ResumePlan::from_issues(Some(record), candidates, issues, &self.accepted_codes))
    }

    fn build_ambiguous_plan(&mut self, heads: &[Entry<'_>]) -> ResumePlan {
        let message = format!("{} open handovers match; resume one of them by its id", heads.len());
        let issue = IssueCode::SeveralResumable
            .with_message(message)
            .with_commands(heads.iter().copied().map(format_resume_command));
        ResumePlan::from_issues(None, build_record_views(self.store, heads, &mut self.diagnostics), vec![issue], &[])
    }
}

/// Returns the issues that the lineage of `entry` causes. `heads` are the open heads of that lineage.
fn find_lineage_issues(entry: Entry<'_>, heads: &[Entry<'_>], all_heads: &[Entry<'_>]) -> Vec<ContinuityIssue> {
    let mut issues = Vec::new();
    let id = entry.id().to_short_hex();
    let other_head_ids: Vec<_> =
        heads.iter().filter(|head| **head != entry).map(|head| head.id().to_short_hex()).collect();
    if !entry.is_head() {
        let successor = entry.find_open_heads().first().copied();
        let (reason, command) = match successor {
            Some(head) => (format!("{} has followed it", head.id().to_short_hex()), format_resume_command(head)),
            None => {
                ("it has been closed".to_owned(), format!("{} --accept would_diverge", format_resume_command(entry)))
            }
        };
        issues.push(
            IssueCode::WouldDiverge.with_message(format!("{id} is not a head: {reason}")).with_commands([command]),
        );
    } else if !other_head_ids.is_empty() {
        let message = format!(
            "its line has {} open heads. To keep the work of all, resume with --accept line_diverged and publish with \
             --join {}. To go on from this one alone, close the rest",
            heads.len(),
            other_head_ids.join(" --join ")
        );
        let close_commands = other_head_ids
            .iter()
            .map(|other_head| format!("{CONTINUITY_COMMAND} close {other_head} --reason 'Superseded by {id}'"));
        issues.push(IssueCode::LineDiverged.with_message(message).with_commands(close_commands));
    }

    if let Some(other_head) = find_newer_head_on_branch(entry, all_heads) {
        let message =
            format!("{} is a newer handover on the same branch, from another line", other_head.id().to_short_hex());
        issues.push(
            IssueCode::OtherHeadOnBranch.with_message(message).with_commands([format_resume_command(other_head)]),
        );
    }
    if let Some(refused_record) = entry.find_refused_descendant() {
        let message = format!("a record that follows it cannot be read ({})", refused_record.refusal.code());
        issues.push(IssueCode::NewerRecordUnreadable.with_message(message));
    }
    issues
}

/// Returns the first of `heads` that is newer than `entry`, on the same branch, and in another lineage.
fn find_newer_head_on_branch<'s>(entry: Entry<'_>, heads: &[Entry<'s>]) -> Option<Entry<'s>> {
    let branch = get_handover_branch(entry)?;
    heads.iter().copied().find(|&head| {
        head.get_lineage_root() != entry.get_lineage_root()
            && head.created_at() > entry.created_at()
            && get_handover_branch(head) == Some(branch)
    })
}

fn build_untrusted_plan(entries: &[Entry<'_>]) -> ResumePlan {
    let newest_entry = entries[0];
    let message = format!(
        "{}. Trust that key only if `git majordomus device` shows the same fingerprint on a machine of yours",
        newest_entry.build_untrusted_diagnostic().message
    );
    let issue =
        IssueCode::Refused(ORIGIN_UNTRUSTED).with_message(message).with_commands([newest_entry.format_trust_command()]);
    let candidates = entries.iter().copied().map(RecordView::from_entry).collect();
    ResumePlan::from_issues(Some(RecordView::from_entry(newest_entry)), candidates, vec![issue], &[])
}

fn parse_accepted_codes(codes: &[String], diagnostics: &mut Vec<Diagnostic>) -> Vec<IssueCode> {
    let mut accepted_codes = Vec::new();
    for code in codes {
        let name = code.to_ascii_lowercase().replace('-', "_");
        match IssueCode::ACCEPTABLE.into_iter().find(|issue_code| issue_code.to_string() == name) {
            Some(issue_code) => accepted_codes.push(issue_code),
            None => diagnostics.push(
                Diagnostic::warning(NOT_ACCEPTABLE, format!("{code} is not a blocker that can be accepted")).with_hint(
                    format!("these are: {}", IssueCode::ACCEPTABLE.map(|issue_code| issue_code.to_string()).join(", ")),
                ),
            ),
        }
    }
    accepted_codes
}

fn format_resume_command(entry: Entry<'_>) -> String {
    format!("{CONTINUITY_COMMAND} resume {}", entry.id().to_short_hex())
}
