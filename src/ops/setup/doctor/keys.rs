//! Checks the device key, and whether an agent could use an approver's key without human confirmation.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use ssh_key::PrivateKey;

use super::check_result::CheckResult;
use crate::git::{ByteSlice, Repo};
use crate::ops::setup::error::Result;
use crate::policy::settings;
use crate::policy::trust::{ApproverKey, DeviceKey, Grant};
use crate::policy::{PolicyError, StoreContext};
use crate::record::{PublicKey, Signer};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode};
use crate::util::log::log_dropped_error;
use crate::util::process::Process;
use crate::util::text::{InputSource, quote_shell_word};

const DEVICE_KEY_MISSING: DiagnosticCode = DiagnosticCode::new("device_key_missing");
const NO_APPROVER: DiagnosticCode = DiagnosticCode::new("no_approver");
const SOLE_APPROVER: DiagnosticCode = DiagnosticCode::new("sole_approver");
const APPROVER_KEY_EXPOSED: DiagnosticCode = DiagnosticCode::new("approver_key_exposed");

const MAX_KEY_FILE_BYTES: usize = 64 << 10;
const SSH_AGENT_TIMEOUT: Duration = Duration::from_secs(3);
const ADD_APPROVER_COMMAND: &str = "git majordomus trust add NAME KEY.pub --approver";

pub fn check_device_key() -> Result<CheckResult> {
    let (Some(key), Some(path)) = (DeviceKey::load().map_err(PolicyError::from)?, DeviceKey::get_path()) else {
        let diagnostic = Diagnostic::error(DEVICE_KEY_MISSING, "this machine has no device key");
        return Ok(CheckResult::from_diagnostic(diagnostic.with_hint("run `git majordomus init`")));
    };
    Ok(CheckResult::from_summary(key.public_key().compute_fingerprint())
        .with_diagnostics(check_key_permissions(&path)?))
}

#[cfg(unix)]
fn check_key_permissions(path: &Path) -> Result<Option<Diagnostic>> {
    const DEVICE_KEY_EXPOSED: DiagnosticCode = DiagnosticCode::new("device_key_exposed");
    let metadata = fs::metadata(path)
        .map_err(|source| crate::ops::setup::SetupError::ReadPermissions { path: path.to_owned(), source })?;
    let mode = std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o777;
    Ok((mode & 0o077 != 0).then(|| {
        Diagnostic::error(DEVICE_KEY_EXPOSED, format!("the device key has mode {mode:04o}, open to other accounts"))
            .with_hint(format!("run `chmod 600 {}`", quote_shell_word(&path.to_string_lossy())))
    }))
}

#[cfg(not(unix))]
fn check_key_permissions(_: &Path) -> Result<Option<Diagnostic>> {
    Ok(None)
}

pub fn check_approvers(repo: &Repo, context: &StoreContext) -> CheckResult {
    let approvers = context.trust.get_valid_approvers();
    let result = match approvers[..] {
        [] if context.config.approvals.is_empty() => return CheckResult::from_summary("none"),
        [] => CheckResult::from_diagnostic(
            Diagnostic::error(NO_APPROVER, "the trunk has approval rules, and nobody who could approve")
                .with_hint(format!("list one with `{ADD_APPROVER_COMMAND}`")),
        ),
        [sole_approver] => CheckResult::from_diagnostic(
            Diagnostic::warning(
                SOLE_APPROVER,
                format!("{} is the only approver; if that key is lost, nobody is", sole_approver.name),
            )
            .with_hint(format!("list a second person or a spare key with `{ADD_APPROVER_COMMAND}`")),
        ),
        _ => {
            CheckResult::from_summary(approvers.iter().map(|grant| grant.name.as_str()).collect::<Vec<_>>().join(", "))
        }
    };
    // A hardware key requires a physical touch for every signature.
    let software_key_approvers: Vec<_> =
        approvers.into_iter().filter(|grant| !grant.public_key.is_hardware()).collect();
    if software_key_approvers.is_empty() || repo.is_bare() {
        return result;
    }
    result
        .with_diagnostics(find_unencrypted_keys(repo, &software_key_approvers))
        .with_diagnostics(find_keys_in_ssh_agent(&software_key_approvers))
}

fn find_unencrypted_keys(repo: &Repo, approvers: &[&Grant]) -> Vec<Diagnostic> {
    list_approver_key_files(repo, approvers).iter().filter_map(|path| check_key_encryption(path, approvers)).collect()
}

/// Returns a warning if `path` is the unencrypted private key of one of `approvers`.
fn check_key_encryption(path: &Path, approvers: &[&Grant]) -> Option<Diagnostic> {
    let text = log_dropped_error(InputSource::File(path.to_owned()).read_text(MAX_KEY_FILE_BYTES), "read a key file")?;
    let key = log_dropped_error(PrivateKey::from_openssh(text.trim()), "parse a key file")?;
    let public_key = PublicKey::from_key_data(key.public_key().key_data()).filter(|_| !key.is_encrypted())?;
    let name = &approvers.iter().find(|grant| grant.public_key == public_key)?.name;
    let path = path.to_string_lossy();
    let message = format!("{name}'s key in {path} has no passphrase, so any agent on this account can approve");
    let hint = format!("run `ssh-keygen -p -f {}`, or keep the key where no agent runs", quote_shell_word(&path));
    Some(Diagnostic::warning(APPROVER_KEY_EXPOSED, message).with_hint(hint))
}

/// Returns the configured approver key, and the keys in `~/.ssh` whose public key belongs to one of `approvers`. No
/// other private key is opened.
fn list_approver_key_files(repo: &Repo, approvers: &[&Grant]) -> Vec<PathBuf> {
    let ssh_directory_entries =
        env::home_dir().and_then(|home| fs::read_dir(home.join(".ssh")).ok()).into_iter().flatten().flatten();
    let public_key_paths =
        ssh_directory_entries.map(|file| file.path()).filter(|path| is_public_key_file(path) && path.is_file());
    let candidate_paths = public_key_paths
        .filter(|path| is_approver_key(path, approvers))
        .chain(log_dropped_error(settings::get_approver_key_path(repo), "read the approver key setting").flatten());
    let mut files: Vec<_> =
        candidate_paths.map(|path| if is_public_key_file(&path) { path.with_extension("") } else { path }).collect();
    files.sort();
    files.dedup();
    files
}

/// Returns a warning for each of `approvers` whose key is in ssh-agent. The agent does not report whether a key
/// requires confirmation, and a test signature would prompt.
fn find_keys_in_ssh_agent(approvers: &[&Grant]) -> Vec<Diagnostic> {
    let listing = Process::new("ssh-add").with_args(["-L"]).with_timeout(SSH_AGENT_TIMEOUT).capture_stdout();
    let listing = log_dropped_error(listing, "list the keys in ssh-agent").unwrap_or_default();
    let agent_keys: Vec<_> = listing.to_str_lossy().lines().filter_map(PublicKey::parse).collect();

    approvers
        .iter()
        .filter(|grant| agent_keys.contains(&grant.public_key))
        .map(|grant| build_ssh_agent_warning(grant))
        .collect()
}

fn build_ssh_agent_warning(grant: &Grant) -> Diagnostic {
    let message = format!("ssh-agent holds {}'s key; unless it asks first, any agent here can approve", grant.name);
    Diagnostic::warning(APPROVER_KEY_EXPOSED, message)
        .with_hint("add the key with `ssh-add -c`, which confirms each use")
}

fn is_public_key_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "pub")
}

fn is_approver_key(path: &Path, approvers: &[&Grant]) -> bool {
    ApproverKey::open(path).is_ok_and(|key| approvers.iter().any(|grant| grant.public_key == *key.public_key()))
}
