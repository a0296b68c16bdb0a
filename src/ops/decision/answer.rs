//! Stores an approver's answer. A request that already has a valid answer rejects further ones.

use super::constants::{DECISION_COMMAND, NAMESPACE};
use super::error::{DecisionError, Result};
use super::synced_store::SyncedStore;
use super::{DecisionHistory, DecisionReport, RequestState};
use crate::git::Repo;
use crate::policy::SyncMode;
use crate::policy::settings::Clock;
use crate::policy::trust::TrustLevel;
use crate::record::{Answer, AnswerPayload, Payload, Signer, SignerRole, Timestamp};
use crate::store::Transaction;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Outcome, Report};

const ANSWER_OVERRULED: DiagnosticCode = DiagnosticCode::new("answer_overruled");
const ANSWER_UNSENT: DiagnosticCode = DiagnosticCode::new("answer_unsent");

pub struct AnswerRequest {
    pub id: String,
    pub answer: Answer,
    /// The reason for a denial. It is discarded if blank or if `answer` is not a denial.
    pub reason: Option<String>,
    /// The syncs before and after the write. Auto-sync also enables them.
    pub sync_mode: SyncMode,
}

/// Signs and stores an answer. On error, nothing was stored. The outcome is `Refused` if the answer could not be
/// pushed or was overridden.
pub fn submit_answer(repo: &Repo, request: &AnswerRequest, approver: &dyn Signer) -> Result<Report<DecisionReport>> {
    if matches!(&request.answer, Answer::Text(text) if text.trim().is_empty()) {
        return Err(DecisionError::EmptyAnswerText);
    }
    let sync_mode = request.sync_mode.apply_auto_sync(repo)?;
    let store_before = SyncedStore::open_for_request(repo, &request.id, sync_mode)?;
    let decision = store_before.find_decision(&request.id)?;
    let id = decision.request.id();
    decision.read_verified_request()?;
    store_before.attach_sync_diagnostics(validate_can_answer(&decision, approver))?;
    let answer = normalize_answer(&decision, &request.answer)?;
    // Signing may wait for user input, so it runs without the lock, and validation is repeated under the lock.
    let payload = AnswerPayload::new(answer.clone(), request.reason.clone());
    let staged_record = store_before.store.stage_record(Payload::Answer(payload), &[id], approver)?;
    let mut transaction = Transaction::begin(repo, NAMESPACE)?;
    validate_can_answer(&DecisionHistory::find_trusted(&transaction, &id.to_string())?, approver)?;
    transaction.append_staged_records(vec![staged_record])?;

    let store_after = SyncedStore::unlock_and_sync(transaction, id, sync_mode)?;
    let mut report =
        store_after.build_report(&store_after.find_decision(&id.to_string())?, Clock::get_global().now())?;
    let state = report.body.request.metadata.state;
    if store_after.has_sync_error() {
        let unsent_warning =
            Diagnostic::warning(ANSWER_UNSENT, "the answer is stored here, but the remote may not have it");
        report.diagnostics.push(
            unsent_warning.with_hint(format!("to send it, run `{DECISION_COMMAND} show {} --sync`", id.to_short_hex())),
        );
    }
    if state != RequestState::from_answer(&answer) {
        let message = format!("the answer is stored, but the request has become {state} meanwhile");
        report.diagnostics.push(Diagnostic::error(ANSWER_OVERRULED, message).with_record(id));
        report.outcome = Outcome::Refused;
    }
    Ok(report)
}

fn validate_can_answer(decision: &DecisionHistory<'_>, approver: &dyn Signer) -> Result<()> {
    let now = Clock::get_global().now();
    let key = approver.public_key();
    if decision.request.store().context().trust.evaluate_trust(key, SignerRole::Approver, now) == TrustLevel::Untrusted
    {
        return Err(DecisionError::NotAnApprover { fingerprint: key.compute_fingerprint() });
    }
    let id = decision.request.id();
    match (decision.get_state(now), decision.iter_valid_answers().next()) {
        (RequestState::Pending, _) => Ok(()),
        (_, Some(_)) => Err(create_already_answered_error(decision, now)),
        (RequestState::Withdrawn, None) => Err(DecisionError::RequestWithdrawn { id }),
        (_, None) => Err(DecisionError::RequestExpired { id }),
    }
}

pub(super) fn create_already_answered_error(decision: &DecisionHistory<'_>, now: Timestamp) -> DecisionError {
    DecisionError::AlreadyAnswered {
        id: decision.request.id(),
        approver_names: decision.iter_valid_answers().map(|(entry, _)| entry.get_signer_name()).collect(),
        state: decision.get_state(now),
    }
}

/// Returns `answer` in its stored form. A choice matches an option case-insensitively if the match is unique.
fn normalize_answer(decision: &DecisionHistory<'_>, answer: &Answer) -> Result<Answer> {
    let constraints = decision.constraints;
    if constraints.is_valid_answer(answer) {
        return Ok(answer.clone());
    }
    if let Answer::Choice(input) = answer {
        let input = input.trim().to_lowercase();
        let matching_options: Vec<_> =
            constraints.options.iter().filter(|option| option.trim().to_lowercase() == input).collect();
        if let [option] = matching_options[..] {
            return Ok(Answer::Choice(option.clone()));
        }
    }
    Err(DecisionError::InvalidAnswer {
        id: decision.request.id(),
        request_type: constraints.r#type,
        options: constraints.options.to_vec(),
    })
}
