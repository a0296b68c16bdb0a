//! Checks the trunk and the settings read from it: the repository identity and the trusted signers.

use std::collections::BTreeSet;

use super::check_result::CheckResult;
use crate::git::{ObjectId, Repo};
use crate::ops::scan::ScanPolicy;
use crate::ops::setup::error::Result;
use crate::ops::trust::list_signers;
use crate::policy::settings::ConfigKey;
use crate::policy::trunk::find_default_branch;
use crate::policy::trust::{SIGNERS_UNREADABLE, SignerSource, TrustStore, format_personal_add_command};
use crate::policy::{CONFIG_PATH, Config, ConfigSource, SIGNERS_PATH, StoreContext, Trunk, TrunkState};
use crate::record::SignerRole;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Severity};
use crate::util::log::log_dropped_error;
use crate::util::text::{format_count, quote_shell_word};

const IDENTITY_UNDECLARED: DiagnosticCode = DiagnosticCode::new("identity_undeclared");
const DEVICE_NOT_LISTED: DiagnosticCode = DiagnosticCode::new("device_not_listed");
const UPSTREAM_POLICY_DIFFERS: DiagnosticCode = DiagnosticCode::new("upstream_policy_differs");

/// The conventional name of the remote that a fork was made from.
const UPSTREAM_REMOTE: &str = "upstream";

pub fn check_trunk(repo: &Repo, state: &TrunkState) -> Result<CheckResult> {
    Ok(match state {
        TrunkState::Known(trunk) => {
            CheckResult::from_summary(&trunk.reference).with_diagnostics(compare_upstream_policy(repo, trunk)?)
        }
        TrunkState::Absent => CheckResult::from_summary("none yet"),
        TrunkState::Unknown(reason) => CheckResult::from_diagnostic(reason.to_diagnostic()),
    })
}

/// Returns a warning if `trunk` belongs to a fork, and its config or signers differ from those last fetched from
/// `upstream`.
fn compare_upstream_policy(repo: &Repo, trunk: &Trunk) -> Result<Option<Diagnostic>> {
    if trunk.remote.as_deref() == Some(UPSTREAM_REMOTE) {
        return Ok(None);
    }
    let fallback_ref = format!("refs/remotes/{UPSTREAM_REMOTE}/{}", trunk.branch);
    let upstream = match find_default_branch(repo, UPSTREAM_REMOTE)? {
        Some(upstream) => Some((upstream.reference, upstream.commit)),
        None => repo.resolve_ref(&fallback_ref)?.map(|commit| (fallback_ref, commit)),
    };
    let Some((reference, commit)) = upstream else { return Ok(None) };

    let (config, signers) = load_policy(repo, trunk.commit)?;
    let (upstream_config, upstream_signers) = load_policy(repo, commit)?;
    let paths = match (config == upstream_config, signers == upstream_signers) {
        (true, true) => return Ok(None),
        (false, true) => CONFIG_PATH.to_owned(),
        (true, false) => SIGNERS_PATH.to_owned(),
        (false, false) => format!("{CONFIG_PATH} and {SIGNERS_PATH}"),
    };
    let message =
        format!("rules and trust are read from {}, which differs from {reference} in {paths}", trunk.reference);
    let hint = format!(
        "update the fork's trunk, or use the upstream's:\ngit config {} {}",
        ConfigKey::Trunk,
        quote_shell_word(&reference)
    );
    Ok(Some(Diagnostic::warning(UPSTREAM_POLICY_DIFFERS, message).with_hint(hint)))
}

/// Returns the config at `commit`, or `None` if it is invalid, and the entries of the signer list.
fn load_policy(repo: &Repo, commit: ObjectId) -> Result<(Option<Config>, BTreeSet<String>)> {
    let source = ConfigSource::Tree(repo, repo.read_commit(commit)?.tree);
    let signers =
        log_dropped_error(source.read_file(SIGNERS_PATH), "read the signer list").flatten().unwrap_or_default();
    let lines = signers.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    Ok((log_dropped_error(Config::load(source), "load the config"), lines.map(str::to_owned).collect()))
}

/// Loads the store context. Returns `None` if `trunk` is unknown, which `check_trunk` reports.
pub fn load_context(repo: &Repo, trunk: &TrunkState) -> Result<Option<StoreContext>> {
    if matches!(trunk, TrunkState::Unknown(_)) {
        return Ok(None);
    }
    let mut context = StoreContext::load_for_clone(repo)?;
    if repo.is_bare() {
        context.trust = TrustStore::load_for_server(repo, trunk.as_known().map(|trunk| trunk.commit));
    }
    Ok(Some(context))
}

pub fn check_identity(repo: &Repo, context: &StoreContext) -> CheckResult {
    let Some(identity) = &context.identity.current_id else {
        return CheckResult::from_summary("none before the first commit");
    };
    let undeclared_diagnostic = (context.config.repository.is_none() && !repo.is_bare()).then(|| {
        Diagnostic::info(IDENTITY_UNDECLARED, "the trunk does not declare it, so shallow clones cannot read records")
            .with_hint(format!("`git majordomus init` writes it into {CONFIG_PATH}; get that onto the trunk"))
    });
    let policy_error =
        repo.work_dir().and_then(|worktree_root| ScanPolicy::load(ConfigSource::Directory(worktree_root)).err());
    CheckResult::from_summary(identity)
        .with_diagnostics(undeclared_diagnostic)
        .with_diagnostics(policy_error.map(|error| error.to_diagnostic().with_hint("correct it in the working tree")))
}

pub fn check_trust(repo: &Repo, context: &StoreContext) -> Result<CheckResult> {
    let trust = &context.trust;
    let read_errors = trust.diagnostics().iter().filter(|diagnostic| diagnostic.code == SIGNERS_UNREADABLE);
    let read_errors =
        read_errors.map(|diagnostic| diagnostic.clone().with_severity(Severity::Error).with_hint("correct that list"));
    let result = match trust.this_device() {
        _ if trust.is_trusting_all_devices() => {
            CheckResult::from_summary("no signer is listed, so every intact record is taken")
        }
        Some(key) if trust.is_in_shared_list(key) => CheckResult::from_summary(format!(
            "others trust this device as {}",
            trust.get_signer_name(key).unwrap_or_default()
        )),
        Some(key) => {
            let is_awaiting_trunk =
                list_signers(repo)?.body.awaiting_trunk.iter().any(|signer| signer.grant.public_key == *key);
            let hint = if is_awaiting_trunk {
                format!("{SIGNERS_PATH} has it here: commit that, and get it onto the trunk")
            } else {
                let add_command = format_personal_add_command(key);
                format!(
                    "run `git majordomus init` and get {SIGNERS_PATH} onto the trunk; or, on each machine:\n{add_command}"
                )
            };
            // This is the intended state after `init --personal` in a project that lists no signers.
            let signers = trust.get_signer_entries();
            let is_personal =
                !signers.is_empty() && signers.iter().all(|signer| signer.source == SignerSource::Personal);
            let severity = if is_personal && !is_awaiting_trunk { Severity::Info } else { Severity::Warning };
            CheckResult::from_diagnostic(
                Diagnostic::new(severity, DEVICE_NOT_LISTED, "the trunk does not list this device").with_hint(hint),
            )
        }
        None => {
            let device_count =
                trust.get_signer_entries().iter().filter(|signer| signer.grant.role == SignerRole::Device).count();
            CheckResult::from_summary(format!("{} listed", format_count(device_count, "device")))
        }
    };
    Ok(result.with_diagnostics(read_errors))
}
