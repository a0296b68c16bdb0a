//! Evaluates a shell command before it runs.

use std::fmt::Write;
use std::path::Path;

use super::approval::{ApprovalOutcome, ApprovalRequester};
use super::error::{AgentError, Result};
use super::reserved_trunk::TrunkContext;
use super::rules::{CommandApprovalRules, CommandRuleMatch};
use super::{Agent, BASE_COMMAND, reserved};
use crate::policy::trunk::resolve_trunk;

use crate::git::Repo;
use crate::leak::mask_secrets;
use crate::ops::check::{CheckRequest, check_command};
use crate::ops::resolve::{CommandResolution, ResolvedCommand, RuleMatch, resolve_command_line};
use crate::ops::scan::{Finding, RuleId};
use crate::record::MatchedCommand;
use crate::shell::{MatchResult, ShellRule};

const MAX_FINDING_COUNT: usize = 5;

/// A call of a shell tool.
pub struct ShellCall<'e> {
    pub command_line: &'e str,
    pub is_background: bool,
}

/// Returns the reason to deny `call`, or `None` if it may run.
pub fn evaluate_command(
    requester: ApprovalRequester,
    call: &ShellCall<'_>,
    directory: &Path,
    approval_rules: &CommandApprovalRules,
) -> Result<Option<String>> {
    let agent = requester.agent;
    let line = call.command_line;
    let options = agent.build_shell_options(line, call.is_background, approval_rules.get_first_repo());
    let findings = check_command(CheckRequest { command: line, directory, options })?.body.findings;

    let resolution = resolve_command_line(line, directory, agent.get_shell_dialect());
    let trunk_context = TrunkContext {
        find_trunk: &|| resolve_trunk(approval_rules.get_first_repo()?).ok()?.as_known().cloned(),
        has_rules: !approval_rules.is_empty(),
    };
    let reserved_reason = reserved::find_reserved_command_reason(line, &resolution, &trunk_context);
    if let Some(reason) =
        reserved_reason.or_else(|| reserved::find_reserved_init_reason(&resolution, approval_rules.get_first_repo()))
    {
        return Ok(Some(reason));
    }
    // Deny a command that would block before requesting approval for it.
    if !findings.is_empty() {
        return Ok(Some(format_blocking_reason(agent, &findings)));
    }
    match approval_rules.find_matching_rule(&resolution)? {
        Some(rule_match) => request_approval_for_rule(requester, &rule_match, &resolution, (line, directory)),
        None => Ok(None),
    }
}

/// Returns the reason to deny `text`, the input of a shell tool whose language has no parser here.
pub fn evaluate_unparsed(
    requester: ApprovalRequester,
    text: &str,
    directory: &Path,
    approval_rules: &CommandApprovalRules,
) -> Result<Option<String>> {
    let reason = if let Some(rule_match) = approval_rules.find_named_program(text)? {
        Some((rule_match.get_repo()?, format!("names the program of the approval rule `{}`", rule_match.rule)))
    } else if let Some(repo) = approval_rules.find_guarded_repo().filter(|_| reserved::has_reserved_program_name(text))
    {
        Some((repo?, "names a program that has commands reserved for the person".to_owned()))
    } else {
        None
    };
    match reason {
        Some((repo, reason)) => {
            let reason = format!("is in a language that {BASE_COMMAND} cannot parse, and {reason}");
            request_approval(requester, repo, &reason, (text, directory), None)
        }
        None => Ok(reserved::find_unparsed_command_reason(text)),
    }
}

fn format_blocking_reason(agent: Agent, findings: &[Finding]) -> String {
    let mut reason = format!("{BASE_COMMAND} did not run this command, because it would not finish in your shell.");
    for Finding { message, fix, .. } in findings.iter().take(MAX_FINDING_COUNT) {
        let _ = write!(reason, "\n- {message:.400}. Use instead: {fix:.1000}");
    }
    let never_exits = findings.iter().any(|finding| finding.rule == RuleId::Shell(ShellRule::NeverExits));
    if let Some(field) = agent.get_background_field().filter(|_| never_exits) {
        let _ = write!(reason, "\nTo leave it running, call the tool again with {field} set to true.");
    }
    reason
}

fn request_approval_for_rule(
    requester: ApprovalRequester,
    approval_rule: &CommandRuleMatch<'_>,
    resolution: &CommandResolution,
    command: (&str, &Path),
) -> Result<Option<String>> {
    let rule_match = resolution
        .find_match(&approval_rule.pattern)
        .ok_or_else(|| AgentError::RuleNoLongerMatches { rule: approval_rule.rule.to_owned() })?;
    let relation = match rule_match.result {
        MatchResult::Yes => "falls under",
        _ => "cannot be followed to its end, and may fall under",
    };
    let reason = format!("{relation} the approval rule `{}`", approval_rule.rule);
    let matched_command = rule_match
        .command
        .and_then(|inner_command| describe_inner_command(inner_command, resolution, approval_rule.rule, command.0));
    let denial = request_approval(requester, approval_rule.get_repo()?, &reason, command, matched_command.as_ref())?;
    let details = format_details(&rule_match, matched_command.as_ref());
    Ok(denial.map(|denial| format!("{denial}{:.2000}", mask_secrets(&details))))
}

/// Describes `command` for the approver. Returns `None` if `line` contains it literally, or if its program is unknown.
fn describe_inner_command(
    command: &ResolvedCommand,
    resolution: &CommandResolution,
    rule: &str,
    line: &str,
) -> Option<MatchedCommand> {
    let text = resolution.format_command(command, rule);
    let location = command.get_location();
    let is_shown = location.is_none()
        && !command.is_speculative()
        && command.invocation.iter_known_words().flatten().all(|word| line.contains(word));
    (!is_shown && text != "…").then(|| MatchedCommand {
        text,
        file: location.map(|location| resolution.format_path(&location.file.path)),
        line: location.and_then(|location| location.get_line_number().try_into().ok()),
    })
}

/// Returns the lines of a denial that name the matched command, and the part that could not be followed.
fn format_details(rule_match: &RuleMatch<'_>, matched_command: Option<&MatchedCommand>) -> String {
    let mut details = String::new();
    if let Some(command_match) = matched_command {
        let verb = if rule_match.result == MatchResult::Yes { "runs" } else { "may run" };
        let location = command_match.format_location().map(|location| format!(", at {location}")).unwrap_or_default();
        let _ = write!(details, "\nIt {verb} `{}`{location}.", command_match.text);
    }
    let reason = match rule_match.command.filter(|_| rule_match.result != MatchResult::Yes) {
        Some(command) if command.invocation.iter_known_words().any(|word| word.is_none()) => Some(format!(
            "`{}` depends on a value or on input that is known only at run time",
            command.get_source_text()
        )),
        Some(command) => Some(format!("whether `{}` is executed is not known", command.get_source_text())),
        None => rule_match.unresolved_description.map(str::to_owned),
    };
    details.extend(reason.map(|reason| format!("\nNot followed: {reason}.")));
    details
}

/// Returns the reason to deny `command`, or `None` after an Allow. `explanation_clause` completes "This command …".
fn request_approval(
    requester: ApprovalRequester,
    repo: &Repo,
    explanation_clause: &str,
    command: (&str, &Path),
    matched_command: Option<&MatchedCommand>,
) -> Result<Option<String>> {
    let message = format!("{} wants to run a command that {explanation_clause}.", requester.agent.get_display_name());
    let outcome = match requester.request_approval_with_match(repo, &message, Some(command), matched_command)? {
        ApprovalOutcome::Allowed(authorization) => {
            tracing::debug!("request {} authorizes the command", authorization.request_id());
            return Ok(None);
        }
        ApprovalOutcome::Denied { approver, reason } => {
            let reason = reason.map(|reason| format!(" Their reason: {reason:.4000}")).unwrap_or_default();
            format!("{approver} denied it. Do not try it again in another form.{reason}")
        }
        ApprovalOutcome::Refined { approver, text } => {
            format!("{approver} did not allow it, and replied: {text:.4000}")
        }
        ApprovalOutcome::Open(explanation) => format!(
            "{explanation}. That is neither an Allow nor a person's denial. Do not work around the rule: go on with other \
             work, or tell the user. Running the command again asks again."
        ),
    };
    Ok(Some(format!("This command {explanation_clause}, so it needs a person's Allow and was not run. {outcome}")))
}
