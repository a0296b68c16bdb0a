//! Determines which updates in a push require an approver's Allow.

use super::error::{GateError, Result};
use super::policy::{GatePolicy, PolicyChangeKind, has_listed_approver};
use super::push::PushContext;
use super::ref_change::RefChange;
use super::update::{PushedRefUpdate, fold_case};
use crate::policy::RefAction;
use crate::policy::trust::TrustStore;
use crate::record::{ApprovalSubject, PolicyFiles};

/// A ref update or policy change that requires an Allow.
#[derive(Clone, Debug)]
pub struct RequiredApproval {
    pub subject: ApprovalSubject,
    /// A description for messages, such as `deleting refs/heads/main`.
    pub action: String,
    /// The update in the syntax of `git push` and `decision ask --push`.
    pub refspec: String,
    /// The file contents behind the subject's digests. `None` unless the subject is a policy change.
    pub policy_files: Option<PolicyFiles>,
}

/// An update of the trunk, and the policy that applies after it.
pub struct PolicyUpdate<'p> {
    pub update: &'p PushedRefUpdate,
    pub policy: GatePolicy,
}

/// Returns the approvals that `push` requires. Policy changes require one only if `trust` lists an approver.
pub fn find_required_approvals(
    push: &PushContext<'_>,
    policy: &GatePolicy,
    trust: &TrustStore,
    policy_updates: &[PolicyUpdate<'_>],
) -> Result<Vec<RequiredApproval>> {
    let mut required_approvals = if push.is_to_trunk_repository() && push.trunk.is_some() {
        find_required_ref_approvals(push, policy)?
    } else {
        Vec::new()
    };
    for PolicyUpdate { update, policy: new_policy } in policy_updates.iter().filter(|_| has_listed_approver(trust)) {
        let description = match policy.find_protected_change(new_policy) {
            None => continue,
            Some(_) if update.new.is_none() => "removing the policy",
            Some(PolicyChangeKind::Approvers) => "changing the approvers in .majordomus/signers",
            Some(PolicyChangeKind::Config) => "changing .majordomus/config.toml",
            Some(PolicyChangeKind::Signers) => "changing the devices in .majordomus/signers",
        };
        let policy_files = policy.compare_files(new_policy);
        let action = format!("{description} on {}", update.get_display_name());
        required_approvals.push(RequiredApproval {
            subject: policy_files.to_subject(),
            action,
            refspec: format_refspec(update),
            policy_files: Some(policy_files),
        });
    }
    Ok(required_approvals)
}

fn find_required_ref_approvals(push: &PushContext<'_>, policy: &GatePolicy) -> Result<Vec<RequiredApproval>> {
    // Record refs are exempt; otherwise requests could not be pushed.
    let updates: Vec<_> = push.updates.iter().filter(|update| update.is_project_ref()).collect();
    let rules = policy.config.approvals.iter().filter(|rule| !rule.refs.is_empty() && !updates.is_empty());
    let rules = rules
        .map(|rule| Ok((rule.compile_ref_patterns().map_err(GateError::InvalidRefPattern)?, &rule.on)))
        .collect::<Result<Vec<_>>>()?;
    let mut required_approvals = Vec::new();
    for update in updates {
        let ref_names: Vec<_> = update.alias.iter().chain([&update.name]).map(|name| fold_case(name)).collect();

        let protected_actions: Vec<_> = rules
            .iter()
            .filter(|(patterns, _)| ref_names.iter().any(|name| patterns.is_match(name)))
            .flat_map(|(_, rule_actions)| *rule_actions)
            .collect();
        if protected_actions.is_empty() {
            continue;
        }
        let (verb, actions): (_, &[_]) =
            match RefChange::classify_update(push.repo, &update.name, update.old, update.new)? {
                // Deleting a ref and creating it again has the effect of a force-push.
                RefChange::Delete => ("deleting", &[RefAction::Delete, RefAction::ForcePush]),
                RefChange::Create => ("creating", &[]),
                change if change.is_forced() => ("force-pushing", &[RefAction::ForcePush]),
                _ => ("updating", &[]),
            };
        if protected_actions.iter().any(|action| **action == RefAction::Update || actions.contains(action)) {
            let null_id = push.repo.hash_kind().null();
            let subject = ApprovalSubject::Ref {
                name: update.name.to_string(),
                old: update.old.unwrap_or(null_id).into(),
                new: update.new.unwrap_or(null_id).into(),
            };
            let action = format!("{verb} {}", update.get_display_name());
            required_approvals.push(RequiredApproval {
                subject,
                action,
                refspec: format_refspec(update),
                policy_files: None,
            });
        }
    }
    Ok(required_approvals)
}

fn format_refspec(update: &PushedRefUpdate) -> String {
    format!("{}:{}", update.new.map(|new| new.to_string()).unwrap_or_default(), update.get_display_name())
}
