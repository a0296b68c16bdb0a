//! Stores a request, notifies the approver, and waits for the answer.

use std::sync::Arc;
use std::time::Duration;

use super::constants::NAMESPACE;
use super::error::{DecisionError, Result};
use super::notification::notify_pending_request;
use super::synced_store::SyncedStore;
use super::wait::DecisionPoller;
use super::{DecisionReport, RequestState, get_trusted_decisions};
use crate::git::Repo;
use crate::leak::LeakScanner;
use crate::policy::settings::{Clock, create_leak_scanner};
use crate::policy::trust::TrustLevel;
use crate::policy::{StoreContext, SyncMode};
use crate::record::{
    ApprovalSubject, MAX_OPTION_COUNT, MatchedCommand, Payload, PolicyFile, PolicyFiles, RecordId, RequestPayload,
    RequestType, Timestamp,
};
use crate::store::{Store, Transaction};
use crate::sync::PushScope;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Report};
use crate::util::log::log_dropped_error;
use crate::util::text::format_byte_size;

const NO_APPROVER: DiagnosticCode = DiagnosticCode::new("no_approver");
const ALREADY_ASKED: DiagnosticCode = DiagnosticCode::new("already_asked");
const CHANGE_UNVERIFIABLE: DiagnosticCode = DiagnosticCode::new("change_unverifiable");

/// The maximum size of the embedded policy files as JSON. The remaining record capacity is reserved for the message.
const MAX_POLICY_FILES_BYTES: usize = 192 << 10;

#[derive(Clone, Debug)]
pub enum Question {
    Approval(Option<ApprovalSubject>),
    /// An approval whose subject is the given policy change.
    Policy(PolicyFiles),
    /// An approval of a command line, with the inner command that matches an approval rule.
    IndirectCommand(ApprovalSubject, MatchedCommand),
    Choice(Vec<String>),
    Refinement,
}

impl Default for Question {
    fn default() -> Self {
        Self::Approval(None)
    }
}

#[derive(Clone, Default)]
pub struct AskRequest {
    pub message: String,
    pub title: Option<String>,
    pub question: Question,
    pub expires_in: Option<Duration>,
    /// The maximum time to wait, measured from the start of the call. Zero does not wait.
    pub wait_timeout: Duration,
    /// The syncs during the wait, each with the full timeout. Auto-sync also enables them.
    pub sync_mode: SyncMode,
    pub reuse_policy: ReusePolicy,
}

/// Whether to wait for an identical pending request of this device instead of storing a new one.
#[derive(Clone, Default)]
pub enum ReusePolicy {
    #[default]
    Never,
    /// For a subject that can take effect only once, such as a ref update.
    Always,
    /// Reuses a request only if the callback claims it for this requester by returning true.
    IfClaimed(Arc<dyn Fn(RecordId) -> bool + Send + Sync>),
}

/// Stores a request and waits for its answer. The outcome is the same as for [`super::wait_for_decision`].
pub fn request_decision(repo: &Repo, ask_request: &AskRequest) -> Result<Report<DecisionReport>> {
    request_decision_with_callback(repo, ask_request, |_| {})
}

/// Like [`request_decision`], but calls `before_wait` before waiting. Diagnostics that the callback removes from its
/// report are omitted from the final report.
pub fn request_decision_with_callback(
    repo: &Repo,
    ask_request: &AskRequest,
    before_wait: impl FnOnce(&mut Report<DecisionReport>),
) -> Result<Report<DecisionReport>> {
    let mut request = ask_request.to_payload()?;
    let omission_warning = request.policy_files.as_ref().and_then(|files| check_policy_files_embeddable(repo, files));
    if omission_warning.is_some() {
        request.policy_files = None;
    }
    let sync_mode = ask_request.sync_mode.apply_auto_sync(repo)?;
    let poller = DecisionPoller::new(repo, ask_request.wait_timeout, sync_mode);
    if sync_mode.is_enabled()
        && !StoreContext::load_for_clone(repo).is_ok_and(|context| context.is_trunk_authoritative())
    {
        // The repository identity is derived from the trunk, so fetch it first.
        SyncedStore::open(repo, PushScope::FetchOnly, poller.get_sync_mode())?;
    }

    let mut transaction = Transaction::begin(repo, NAMESPACE)?;
    let (id, is_new) = store_request(&mut transaction, request, &ask_request.reuse_policy)?;
    let synced_store = SyncedStore::unlock_and_sync(transaction, id, poller.get_sync_mode())?;
    let decision = synced_store.find_decision(&id.to_string())?;
    let request = decision.build_view(Clock::get_global().now())?;
    let mut diagnostics = if is_new {
        notify_pending_request(repo, &request)
    } else {
        vec![Diagnostic::info(ALREADY_ASKED, "the same request is still pending, so no new one was made")]
    };
    diagnostics.extend(omission_warning.into_iter().chain(warn_if_no_approver(&synced_store.store)));
    let mut initial_report = Report::new(DecisionReport { request, sync: None }, diagnostics);
    if !ask_request.wait_timeout.is_zero() {
        before_wait(&mut initial_report);
    }

    let mut report = poller.poll_until_decided(id, synced_store)?;
    report.diagnostics.splice(..0, initial_report.diagnostics);
    Ok(report)
}

impl AskRequest {
    fn to_payload(&self) -> Result<RequestPayload> {
        let (r#type, options, subject, policy_files) = match self.question.clone() {
            Question::Approval(subject) => (RequestType::Approval, Vec::new(), subject, None),
            Question::Policy(files) => (RequestType::Approval, Vec::new(), Some(files.to_subject()), Some(files)),
            Question::IndirectCommand(subject, _) => (RequestType::Approval, Vec::new(), Some(subject), None),
            Question::Choice(options) => (RequestType::Choice, validate_options(options)?, None, None),
            Question::Refinement => (RequestType::Refinement, Vec::new(), None, None),
        };
        if self.message.trim().is_empty() {
            return Err(DecisionError::EmptyRequestMessage);
        }
        let mut nonce = [0; 16];
        getrandom::fill(&mut nonce).map_err(DecisionError::GenerateNonce)?;
        Ok(RequestPayload {
            nonce: format!("{:032x}", u128::from_be_bytes(nonce)),
            r#type,
            message: self.message.clone(),
            title: self.title.clone().filter(|title| !title.trim().is_empty()),
            expires_at: self.expires_in.map(|lifetime| Clock::get_global().now().saturating_add(lifetime)),
            options,
            subject,
            policy_files,
            matched_command: match &self.question {
                Question::IndirectCommand(_, matched_command) => Some(matched_command.clone()),
                _ => None,
            },
        })
    }
}

fn validate_options(options: Vec<String>) -> Result<Vec<String>> {
    if !(2..=MAX_OPTION_COUNT).contains(&options.len()) {
        return Err(DecisionError::InvalidOptionCount { count: options.len() });
    }
    for (index, option) in options.iter().enumerate() {
        if option.trim().is_empty() {
            return Err(DecisionError::EmptyOption { index });
        }
        if let Some(first_index) = options[..index].iter().position(|other| other.trim() == option.trim()) {
            return Err(DecisionError::DuplicateOption { first_index, second_index: index });
        }
    }
    Ok(options)
}

/// Returns a warning if `files` are too large or contain a leak. Masked or truncated text would not match the digests,
/// so the request then omits the files.
fn check_policy_files_embeddable(repo: &Repo, files: &PolicyFiles) -> Option<Diagnostic> {
    let leak_scanner = create_leak_scanner(repo.work_dir());

    let reason = if serde_json::to_vec(files).expect("PolicyFiles has only string keys").len() > MAX_POLICY_FILES_BYTES
    {
        format!("their two versions are larger than {}", format_byte_size(MAX_POLICY_FILES_BYTES))
    } else if has_leaks(&files.config, &leak_scanner) || has_leaks(&files.signers, &leak_scanner) {
        "they contain a secret or a machine-specific path".to_owned()
    } else {
        return None;
    };
    let message = format!("the request cannot show what changes in the policy's files, because {reason}");
    let hint = "push the change to a branch, for the person to read and to compare with the request's digest";
    Some(Diagnostic::warning(CHANGE_UNVERIFIABLE, message).with_hint(hint))
}

/// Stores `request` unless `reuse_policy` selects a pending duplicate. Returns the id and whether the request is new.
fn store_request(
    transaction: &mut Transaction<'_>,
    request: RequestPayload,
    reuse_policy: &ReusePolicy,
) -> Result<(RecordId, bool)> {
    let device_key = transaction.load_or_create_device_key()?;
    let duplicate = match reuse_policy {
        ReusePolicy::Never => None,
        ReusePolicy::Always => find_pending_duplicate(transaction, &request, &|_| true),
        ReusePolicy::IfClaimed(claim_request) => find_pending_duplicate(transaction, &request, claim_request.as_ref()),
    };
    if let Some(id) = duplicate {
        return Ok((id, false));
    }
    Ok((transaction.append_record(Payload::Request(request), &[], &device_key)?, true))
}

fn find_pending_duplicate(
    store: &Store<'_>,
    request: &RequestPayload,
    predicate: &dyn Fn(RecordId) -> bool,
) -> Option<RecordId> {
    let now = Clock::get_global().now();

    let duplicate = get_trusted_decisions(store).into_iter().find(|decision| {
        decision.request.trust_level() == TrustLevel::ThisDevice
            && decision.get_state(now) == RequestState::Pending
            && is_expiry_acceptable(decision.constraints.expires_at, request.expires_at)
            && log_dropped_error(decision.read_verified_request(), "verify a pending request")
                .is_some_and(|other| has_same_content(other, request))
            && predicate(decision.request.id())
    });
    duplicate.map(|decision| decision.request.id())
}

fn warn_if_no_approver(store: &Store<'_>) -> Option<Diagnostic> {
    store.context().trust.get_valid_approvers().is_empty().then(|| {
        Diagnostic::warning(NO_APPROVER, "no approver is listed, so no answer would count").with_hint(
            "a person adds one with this command, and commits .majordomus/signers to the trunk:\n\
             git majordomus trust add NAME ~/.ssh/id_ed25519.pub --approver",
        )
    })
}

fn has_leaks(file: &PolicyFile, leak_scanner: &LeakScanner) -> bool {
    match file {
        PolicyFile::Changed { before, after } => {
            [before, after].iter().any(|text| !leak_scanner.find_leaks(text).is_empty())
        }
        PolicyFile::Unchanged { .. } => false,
    }
}

/// Returns whether the two requests differ only in their nonce and expiry.
fn has_same_content(other: RequestPayload, request: &RequestPayload) -> bool {
    RequestPayload { nonce: request.nonce.clone(), expires_at: request.expires_at, ..other } == *request
}

/// Returns whether `expires_at` is no later than `max_expires_at`. `None` means no expiry.
fn is_expiry_acceptable(expires_at: Option<Timestamp>, max_expires_at: Option<Timestamp>) -> bool {
    max_expires_at.is_none_or(|max_expires_at| expires_at.is_some_and(|expires_at| expires_at <= max_expires_at))
}
