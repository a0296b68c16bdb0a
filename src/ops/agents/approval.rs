//! Requests approval on behalf of a hook, and waits for the answer to that request. Allows of other requests are never
//! used.

use std::path::Path;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::deduplicate::EventDelivery;
use super::error::Result;
use super::redact::{HereDocuments, RedactedCommand, redact_command};
use super::{Agent, BASE_COMMAND};
use crate::git::Repo;
use crate::ops::decision;
use crate::ops::decision::{AskRequest, Authorization, Question, RequestState, RequestView, WithdrawRequest};
use crate::policy::settings::{self, ConfigKey, create_leak_scanner};
use crate::policy::{AutoSync, CONFIG_PATH, PolicyError, SIGNERS_PATH, StoreContext, SyncMode};
use crate::record::{Answer, ApprovalSubject, MatchedCommand, RecordId};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode};
use crate::util::text::format_duration;

/// The time reserved before the hook's deadline for the final sync and the withdrawal.
const WITHDRAWAL_TIMEOUT: Duration = Duration::from_secs(13);
const REQUESTS_NOT_SYNCED: DiagnosticCode = DiagnosticCode::new("requests_not_synced");

#[derive(Clone, Copy)]
pub struct ApprovalRequester {
    pub agent: Agent,
    /// The time by which the hook must respond.
    pub deadline: Instant,
    pub delivery: EventDelivery,
    /// Whether the command of this event is PowerShell code.
    pub is_powershell: bool,
    /// The here-documents to redact in a request for this event.
    pub here_documents: HereDocuments,
}

/// The outcome of a request. Hooks share it with `A` as the request's id, and each obtains its own [`Authorization`].
#[derive(Serialize, Deserialize)]
pub enum ApprovalOutcome<A = Authorization> {
    Allowed(A),
    Denied {
        approver: String,
        reason: Option<String>,
    },
    Refined {
        approver: String,
        text: String,
    },
    /// The request was not decided. The string is the reason.
    Open(String),
}

impl ApprovalRequester {
    /// Requests approval and waits for the outcome. `command` is a command line and its working directory. Secrets and
    /// home paths are masked in everything that is stored.
    pub fn request_approval(
        self,
        repo: &Repo,
        message: &str,
        command: Option<(&str, &Path)>,
    ) -> Result<ApprovalOutcome> {
        self.request_approval_with_match(repo, message, command, None)
    }

    /// Requests approval for `command`, in which `matched_command` is the nested command that matches an approval rule.
    pub fn request_approval_with_match(
        self,
        repo: &Repo,
        message: &str,
        command: Option<(&str, &Path)>,
        matched_command: Option<&MatchedCommand>,
    ) -> Result<ApprovalOutcome> {
        Ok(
            match self
                .delivery
                .run_once(repo, || self.submit_and_wait(repo, message, command, matched_command))?
                .into_value()
            {
                ApprovalOutcome::Allowed(id) => match decision::authorize_request(repo, id)? {
                    Ok(authorization) => ApprovalOutcome::Allowed(authorization),
                    Err(reason) => {
                        tracing::debug!("request {id} {reason}");
                        ApprovalOutcome::Open(format_unauthorized_reason(id))
                    }
                },
                ApprovalOutcome::Denied { approver, reason } => ApprovalOutcome::Denied { approver, reason },
                ApprovalOutcome::Refined { approver, text } => ApprovalOutcome::Refined { approver, text },
                ApprovalOutcome::Open(reason) => ApprovalOutcome::Open(reason),
            },
        )
    }

    fn submit_and_wait(
        self,
        repo: &Repo,
        message: &str,
        command: Option<(&str, &Path)>,
        matched_command: Option<&MatchedCommand>,
    ) -> Result<ApprovalOutcome<RecordId>> {
        if StoreContext::load_for_clone(repo)?.trust.get_valid_approvers().is_empty() {
            return Ok(ApprovalOutcome::Open(format!(
                "No approver is listed, so nobody could answer; a person adds one with `{BASE_COMMAND} trust add NAME KEY \
                 --approver`"
            )));
        }
        let leak_scanner = create_leak_scanner(repo.work_dir());

        let command = command.map(|(line, directory)| (self.redact_command(line), directory));
        let mut message = message.to_owned();
        if let Some((redacted_command, _)) =
            command.as_ref().filter(|(redacted_command, _)| !redacted_command.hidden_commands.is_empty())
        {
            message += &format!("\nThe omitted text runs: {}", redacted_command.hidden_commands.join("; "));
        }
        let subject = command.map(|(redacted_command, working_directory)| ApprovalSubject::Command {
            text: leak_scanner.mask_command(&redacted_command.text),
            directory: leak_scanner.mask_command(
                &working_directory.canonicalize().as_deref().unwrap_or(working_directory).to_string_lossy(),
            ),
        });
        let timeout = self.get_approval_timeout(repo)?;
        let ask_request = AskRequest {
            message: leak_scanner.mask_command(&message),
            question: match (subject, matched_command) {
                (Some(subject), Some(rule_match)) => {
                    let rule_match =
                        MatchedCommand { text: self.redact_command(&rule_match.text).text, ..rule_match.clone() };
                    Question::IndirectCommand(subject, rule_match.mask_leaks(&leak_scanner))
                }
                (subject, _) => Question::Approval(subject),
            },
            // The approver sees the expiry as a countdown. It also ends the request if the hook is killed.
            expires_in: Some(timeout),
            wait_timeout: timeout,
            ..AskRequest::default()
        };
        let report = decision::request_decision(repo, &ask_request)?;
        let request = report.body.request;
        Ok(match request.metadata.state {
            RequestState::Allowed => ApprovalOutcome::Allowed(request.metadata.id),
            RequestState::Pending | RequestState::Expired => {
                let error_suffix = report.diagnostics.iter().find(|diagnostic| diagnostic.is_error());
                let error_suffix = error_suffix.map(|error| format!(" ({})", error.message)).unwrap_or_default();
                let mut timeout_message = match request.answer {
                    Some(_) => format!("The answer arrived after the timeout of {}", format_duration(timeout)),
                    None => format!("Nobody answered in {}", format_duration(timeout)),
                };
                timeout_message += &format!("{error_suffix}, so the request is withdrawn");
                if let Some(reason) = find_undelivered_reason(repo)? {
                    timeout_message += &format!(". Tell the user that {reason}");
                }
                get_rejection_outcome(self.withdraw_request(repo, &request)?)
                    .unwrap_or(ApprovalOutcome::Open(timeout_message))
            }
            _ => {
                let undecided_message = format_unauthorized_reason(request.metadata.id);
                get_rejection_outcome(request).unwrap_or(ApprovalOutcome::Open(undecided_message))
            }
        })
    }

    fn get_approval_timeout(self, repo: &Repo) -> Result<Duration> {
        let configured_timeout = settings::get_approval_timeout(repo).map_err(PolicyError::from)?;
        let remaining_time = self.get_remaining_time();
        Ok(configured_timeout.min(remaining_time - WITHDRAWAL_TIMEOUT.min(remaining_time / 2)))
    }

    fn withdraw_request(self, repo: &Repo, request: &RequestView) -> Result<RequestView> {
        let sync_mode = SyncMode::Disabled
            .apply_auto_sync(repo)?
            .map_timeout(|_| self.get_remaining_time().min(WITHDRAWAL_TIMEOUT) / 2);
        Ok(decision::withdraw_request(repo, &WithdrawRequest { id: request.metadata.id.to_string(), sync_mode })?
            .body
            .request)
    }

    fn redact_command(self, line: &str) -> RedactedCommand {
        redact_command(line, self.is_powershell, self.here_documents)
    }

    fn get_remaining_time(self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }
}

/// Returns a warning if the clone has a remote to which a hook's requests are not pushed.
pub fn check_auto_sync(repo: &Repo) -> Result<Option<Diagnostic>> {
    let hint = match AutoSync::load(repo)? {
        AutoSync::FetchAndPush => return Ok(None),
        AutoSync::FetchOnly => {
            format!("`[sync] auto` pushes only after `{BASE_COMMAND} init` has been run in this clone")
        }
        AutoSync::Off => format!(
            "to push them, a person sets `[sync] auto = true` in {CONFIG_PATH} on the trunk, or {} in \
             this clone's git config, which overrides it",
            ConfigKey::AutoSync
        ),
    };
    let message = "requests stay in this clone, so an approver on another machine never receives them";
    Ok(StoreContext::load_for_clone(repo)?
        .remote
        .map(|_| Diagnostic::warning(REQUESTS_NOT_SYNCED, message).with_hint(hint)))
}

/// Returns the reason why an approver on another machine could not have answered, if there is one.
fn find_undelivered_reason(repo: &Repo) -> Result<Option<String>> {
    if let Some(warning) = check_auto_sync(repo)? {
        return Ok(Some(format!("{}; {}", warning.message, warning.hint.unwrap_or_default())));
    }
    // Loaded after the request was written, which may have created the device key.
    let StoreContext { trust, remote, .. } = StoreContext::load_for_clone(repo)?;
    let is_unlisted =
        !trust.is_trusting_all_devices() && trust.this_device().is_some_and(|key| !trust.is_in_shared_list(key));
    Ok((remote.is_some() && is_unlisted).then(|| {
        format!(
            "the trunk does not list this device, so other machines do not trust its requests; a person runs \
             `{BASE_COMMAND} init` here and gets {SIGNERS_PATH} onto the trunk"
        )
    }))
}

fn get_rejection_outcome(request: RequestView) -> Option<ApprovalOutcome<RecordId>> {
    let answer = request.answer?;
    match (request.metadata.state, answer.answer) {
        (RequestState::Denied, _) => Some(ApprovalOutcome::Denied { approver: answer.approver, reason: answer.reason }),
        (RequestState::Refined, Answer::Text(text)) => {
            Some(ApprovalOutcome::Refined { approver: answer.approver, text })
        }
        _ => None,
    }
}

fn format_unauthorized_reason(id: RecordId) -> String {
    format!("Request {} ended without a valid Allow", id.to_short_hex())
}
