//! Retracts published records. Sync computes a set union, so only a signed retraction removes a record from all clones.

use std::path::PathBuf;
use std::time::Instant;

use schemars::JsonSchema;
use serde::Serialize;

use crate::git::{GitError, Repo};
use crate::policy::settings::Clock;
use crate::policy::trust::{ApproverKey, TrustLevel};
use crate::policy::{PolicyError, SyncMode};
use crate::record::{Payload, RecordId, RecordKind, RecordNamespace, Signer, SignerRole};
use crate::store::{Entry, EntryView, Store, StoreError, Transaction};
use crate::sync::{PushScope, SyncError, SyncSummary, sync_records};
use crate::util::diagnostic::{Diagnose, Diagnostic, DiagnosticCode, Failure, Outcome, Report, Severity};
use crate::util::text::format_count;

const CONFIRMATION_REQUIRED: DiagnosticCode = DiagnosticCode::new("confirmation_required");
const NOT_RETRACTABLE: DiagnosticCode = DiagnosticCode::new("not_retractable");
const ROTATE_SECRET: DiagnosticCode = DiagnosticCode::new("rotate_secret");

type Result<T, E = RetractionError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum RetractionError {
    #[error("{reason}")]
    NotRetractable { id: RecordId, reason: RetractionDenial },
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Policy(#[from] PolicyError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Sync(#[from] SyncError),
}

/// The reason why a signer may not retract a record.
#[derive(Debug, thiserror::Error)]
pub enum RetractionDenial {
    #[error("{fingerprint} is not an approver here")]
    UntrustedKey { fingerprint: String },
    #[error("a retraction cannot be retracted")]
    TargetIsRetraction,
    #[error("an answered request can be retracted only by an approver, with --key")]
    RequestAnswered,
    #[error("only the device that signed it can retract it, or an approver with --key")]
    DifferentSigner,
}

impl Diagnose for RetractionError {
    fn to_failure(&self) -> Failure {
        match self {
            Self::NotRetractable { id, reason } => {
                Failure::new_refusal(vec![Diagnostic::error(NOT_RETRACTABLE, reason.to_string()).with_record(id)])
            }
            Self::Git(error) => error.to_failure(),
            Self::Policy(error) => error.to_failure(),
            Self::Store(error) => error.to_failure(),
            Self::Sync(error) => error.to_failure(),
        }
    }
}

pub struct RetractRequest {
    pub id: String,
    pub is_confirmed: bool,
    /// The path of an approver's key, which can retract any record. `None` signs with the device key.
    pub approver_key_path: Option<PathBuf>,
    /// The syncs before and after the retraction, which share the timeout. Auto-sync also enables them.
    pub sync_mode: SyncMode,
}

#[derive(Serialize, JsonSchema)]
pub struct RetractReport {
    /// The ids of the records that were retracted.
    pub retracted: Vec<RecordId>,
    /// The records that were retracted, or that would be once confirmed.
    pub records: Vec<EntryView>,
    pub retraction: Option<RecordId>,
    pub sync: Option<SyncSummary>,
}

/// Retracts a record and all of its descendants. In the decisions namespace, always retracts the entire request.
pub fn retract_record(
    repo: &Repo,
    namespace: RecordNamespace,
    request: &RetractRequest,
) -> Result<Report<RetractReport>> {
    let approver = request.approver_key_path.as_deref().map(ApproverKey::open).transpose()?;
    let sync_mode = request.sync_mode.apply_auto_sync(repo)?;
    let start_time = Instant::now();
    // Fetch only, because the target record may not have been pushed yet. Half of the timeout is reserved for the push.
    let mut diagnostics = match sync_mode {
        SyncMode::Enabled { timeout } => sync_records(repo, namespace, PushScope::FetchOnly, timeout / 2)?.diagnostics,
        SyncMode::Disabled => Vec::new(),
    };
    diagnostics.retain(|diagnostic| !diagnostic.is_error());
    let remaining_sync_mode = sync_mode.map_timeout(|timeout| timeout.saturating_sub(start_time.elapsed()));

    let mut store = Store::open(repo, namespace)?;
    let (signer, role): (Box<dyn Signer>, _) = match approver {
        Some(key) => (Box::new(key), SignerRole::Approver),
        None => (Box::new(store.load_or_create_device_key()?), SignerRole::Device),
    };
    let mut body = RetractReport { retracted: Vec::new(), records: Vec::new(), retraction: None, sync: None };
    let staged_record = match store.find_by_prefix(&request.id) {
        Ok(target_entry) => {
            let target_entry =
                if namespace == RecordNamespace::Decisions { target_entry.get_lineage_root() } else { target_entry };
            authorize_retraction(&store, target_entry, &*signer, role)?;
            body.records = target_entry.iter_descendants().map(Entry::to_view).collect();
            if !request.is_confirmed {
                let records = format_count(body.records.len(), "record");
                let message = format!("this would permanently remove {records} from every clone");
                diagnostics.push(Diagnostic::error(CONFIRMATION_REQUIRED, message).with_hint("to do so, add --yes"));
                return Ok(Report::new(body, diagnostics).with_outcome(Outcome::Refused));
            }
            Some(store.stage_record(Payload::Retraction { records: vec![target_entry.id()] }, &[], &*signer)?)
        }
        // Repeating the command completes a retraction that was interrupted by a crash or an unreachable remote.
        Err(error @ StoreError::RecordRetracted { .. }) if request.is_confirmed => {
            let notices = error.to_failure().diagnostics.into_iter();
            diagnostics.extend(notices.map(|diagnostic| diagnostic.with_severity(Severity::Info)));
            None
        }
        Err(error) => return Err(error.into()),
    };
    let mut transaction = Transaction::begin(repo, namespace)?;
    if let Some(staged_record) = staged_record {
        body.retraction = transaction.append_staged_records(vec![staged_record])?.pop();
    }
    body.retracted = body.records.iter().map(|record| record.id).filter(|id| transaction.get(*id).is_none()).collect();
    diagnostics.extend(transaction.reconcile_local_refs()?);
    drop(transaction);

    let rotation_message =
        "copies may exist in other clones, in backups and in the host's storage: rotate any secret that it held";
    diagnostics.push(Diagnostic::warning(ROTATE_SECRET, rotation_message));
    let mut outcome = Outcome::Success;
    if let SyncMode::Enabled { timeout } = remaining_sync_mode {
        let scope = if namespace == RecordNamespace::Continuity { PushScope::All } else { PushScope::Retractions };
        let sync_report = sync_records(repo, namespace, scope, timeout)?;
        outcome = sync_report.get_outcome();
        diagnostics.extend(sync_report.diagnostics);
        body.sync = Some(sync_report.summary);
    }
    Ok(Report::new(body, diagnostics).with_outcome(outcome))
}

fn authorize_retraction(
    store: &Store<'_>,
    target_entry: Entry<'_>,
    signer: &dyn Signer,
    role: SignerRole,
) -> Result<()> {
    let key = signer.public_key();
    let is_answered =
        target_entry.iter_descendants().any(|entry| entry.kind() == RecordKind::Answer && entry.is_trusted());
    let reason = if store.context().trust.evaluate_trust(key, role, Clock::get_global().now()) == TrustLevel::Untrusted
    {
        RetractionDenial::UntrustedKey { fingerprint: key.compute_fingerprint() }
    } else if target_entry.is_retractable_by(key, role, is_answered) {
        return Ok(());
    } else if target_entry.kind() == RecordKind::Retraction {
        RetractionDenial::TargetIsRetraction
    } else if is_answered {
        RetractionDenial::RequestAnswered
    } else {
        RetractionDenial::DifferentSigner
    };
    Err(RetractionError::NotRetractable { id: target_entry.id(), reason })
}
