//! The errors of decision operations, and their diagnostics.

use super::state::RequestState;
use crate::git::GitError;
use crate::policy::PolicyError;
use crate::policy::settings::ConfigKey;
use crate::record::{MAX_OPTION_COUNT, MAX_RECORD_BYTES, RecordId, RecordKind, RequestType};
use crate::store::{RecordRefusal, StoreError};
use crate::sync::SyncError;
use crate::util::diagnostic::{Diagnose, Diagnostic, DiagnosticCode, Failure};
use crate::util::text::{format_byte_size, quote_shell_word};

pub const NOT_AN_APPROVER: DiagnosticCode = DiagnosticCode::new("not_an_approver");
pub(super) const ANSWER_UNFIT: DiagnosticCode = DiagnosticCode::new("answer_unfit");
const ALREADY_ANSWERED: DiagnosticCode = DiagnosticCode::new("already_answered");
const REQUEST_WITHDRAWN: DiagnosticCode = DiagnosticCode::new("request_withdrawn");
const REQUEST_EXPIRED: DiagnosticCode = DiagnosticCode::new("request_expired");
const NOT_A_REQUEST: DiagnosticCode = DiagnosticCode::new("not_a_request");
const NOT_THE_ASKER: DiagnosticCode = DiagnosticCode::new("not_the_asker");
const NOTIFY_UNCONFIGURED: DiagnosticCode = DiagnosticCode::new("notify_unconfigured");

pub type Result<T, E = DecisionError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum DecisionError {
    #[error("the message is empty; describe the decision to be made")]
    EmptyRequestMessage,
    #[error("a choice takes 2 to {MAX_OPTION_COUNT} options, not {count}")]
    InvalidOptionCount { count: usize },
    #[error("option {} is empty", index + 1)]
    EmptyOption { index: usize },
    #[error("options {} and {} are the same", first_index + 1, second_index + 1)]
    DuplicateOption { first_index: usize, second_index: usize },
    #[error("cannot generate the request's nonce")]
    GenerateNonce(#[source] getrandom::Error),
    #[error("the answer's text is empty")]
    EmptyAnswerText,
    #[error("{fingerprint} is not an approver here")]
    NotAnApprover { fingerprint: String },
    #[error("this request has been answered by {}, and is {state}", approver_names.join(" and "))]
    AlreadyAnswered { id: RecordId, approver_names: Vec<String>, state: RequestState },
    #[error("this request has been withdrawn")]
    RequestWithdrawn { id: RecordId },
    #[error("this request has expired")]
    RequestExpired { id: RecordId },
    #[error("this request asks for {}", describe_expected_answer(*request_type))]
    InvalidAnswer { id: RecordId, request_type: RequestType, options: Vec<String> },
    /// `request_id` is the request to which the record `id` replies.
    #[error("this {kind} is not a request")]
    NotARequest { id: RecordId, kind: RecordKind, request_id: Option<RecordId> },
    #[error("only {requester_name}, which asked, can withdraw this request")]
    NotTheRequester { id: RecordId, requester_name: String },
    #[error("the message is empty")]
    EmptyNotification,
    #[error("the message is larger than {}", format_byte_size(MAX_RECORD_BYTES))]
    NotificationTooLarge,
    #[error("the notification contains a secret or a machine-specific path")]
    NotificationLeaks(Vec<Diagnostic>),
    #[error("no ntfy topic is set, and there is no default server")]
    NoNotificationTopic,
    #[error(transparent)]
    RecordRefused(#[from] RecordRefusal),
    /// An error with the log of the preceding sync, whose failure may have caused it.
    #[error("{error}")]
    AfterSync { error: Box<Self>, sync_diagnostics: Vec<Diagnostic> },
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Policy(#[from] PolicyError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Sync(#[from] SyncError),
}

impl Diagnose for DecisionError {
    fn to_failure(&self) -> Failure {
        match self {
            Self::EmptyRequestMessage
            | Self::InvalidOptionCount { .. }
            | Self::EmptyOption { .. }
            | Self::DuplicateOption { .. }
            | Self::EmptyAnswerText
            | Self::EmptyNotification
            | Self::NotificationTooLarge => Failure::from_usage_error(self),
            Self::GenerateNonce(_) => Failure::from_error(self),
            Self::NotAnApprover { .. } => Failure::from_refusal(NOT_AN_APPROVER, self)
                .with_hint("`git majordomus trust list` shows who is; a device's key never is"),
            Self::AlreadyAnswered { id, .. } => self.to_record_failure(ALREADY_ANSWERED, *id),
            Self::RequestWithdrawn { id } => self.to_record_failure(REQUEST_WITHDRAWN, *id),
            Self::RequestExpired { id } => self.to_record_failure(REQUEST_EXPIRED, *id),
            Self::InvalidAnswer { id, request_type, options } => {
                self.to_record_failure(ANSWER_UNFIT, *id).with_hint(format_answer_hint(*request_type, options))
            }
            Self::NotARequest { id, request_id: None, .. } => self.to_record_failure(NOT_A_REQUEST, *id),
            Self::NotARequest { id, request_id: Some(request_id), .. } => self
                .to_record_failure(NOT_A_REQUEST, *id)
                .with_hint(format!("its request is {}", request_id.to_short_hex())),
            Self::NotTheRequester { id, .. } => {
                self.to_record_failure(NOT_THE_ASKER, *id).with_hint("an approver can deny it")
            }
            Self::NotificationLeaks(diagnostics) => Failure::new_refusal(diagnostics.clone()),
            Self::RecordRefused(refusal) => refusal.to_failure(),
            Self::NoNotificationTopic => Failure::from_refusal(NOTIFY_UNCONFIGURED, self)
                .with_hint(format!("git config {} https://SERVER/TOPIC", ConfigKey::NotifyUrl)),
            Self::AfterSync { error, sync_diagnostics } => {
                let mut failure = error.to_failure();
                failure.diagnostics.extend_from_slice(sync_diagnostics);
                failure
            }
            Self::Git(error) => error.to_failure(),
            Self::Policy(error) => error.to_failure(),
            Self::Store(error) => error.to_failure(),
            Self::Sync(error) => error.to_failure(),
        }
    }
}

impl DecisionError {
    fn to_record_failure(&self, code: DiagnosticCode, id: RecordId) -> Failure {
        Failure::new_refusal(vec![Diagnostic::error(code, self.to_string()).with_record(id)])
    }
}

fn describe_expected_answer(request_type: RequestType) -> &'static str {
    match request_type {
        RequestType::Approval => "an approval",
        RequestType::Refinement => "text",
        RequestType::Choice => "one of its options",
    }
}

fn format_answer_hint(request_type: RequestType, options: &[String]) -> String {
    match request_type {
        RequestType::Approval => "give --allow, --deny or --text".to_owned(),
        RequestType::Refinement => "give --text or --deny".to_owned(),
        RequestType::Choice => {
            let options: Vec<_> = options.iter().map(|option| quote_shell_word(option)).collect();
            format!("give --choose with one of: {}", options.join(", "))
        }
    }
}
