//! Implements `trust add`, `trust retire` and `trust remove`.

use std::path::Path;
use std::thread;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::error::{Result, TrustError};
use super::list::create_ineffective_approver_warning;
use super::signer_file::SignerListFile;
use crate::git::{GitError, Repo};
use crate::policy::settings::{Clock, ConfigKey};
use crate::policy::trunk::resolve_trunk;
use crate::policy::trust::{
    DeviceKey, Grant, MAX_KEY_FILE_BYTES, SignerEntry, SignerSource, TrustStore, describe_unsupported_key,
    extract_public_key, set_valid_before,
};
use crate::record::{PublicKey, Signer, SignerRole};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Report};
use crate::util::log::log_dropped_error;
use crate::util::text::{InputSource, find_hidden};

const SIGNER_STILL_LISTED: DiagnosticCode = DiagnosticCode::new("signer_still_listed");

pub struct AddSignerRequest {
    pub name: String,
    /// A public key, or the path of a file that contains one.
    pub key: String,
    pub role: SignerRole,
    pub is_personal: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct EditSignersReport {
    pub changed: bool,
    #[serde(skip)]
    pub revocation_mode: Option<RevocationMode>,
    /// The affected entries.
    pub signers: Vec<SignerEntry>,
}

pub fn validate_signer_name(name: &str) -> Result<&str> {
    let name = name.trim();
    if name.is_empty() || name.starts_with('#') || name.contains('"') || find_hidden(name).next().is_some() {
        return Err(TrustError::InvalidSignerName);
    }
    Ok(name)
}

/// Adds a signer to the personal or the project list. `repo` is required only for the project list.
pub fn add_signer(repo: Result<Repo, GitError>, request: &AddSignerRequest) -> Result<Report<EditSignersReport>> {
    let name = validate_signer_name(&request.name)?;
    let public_key = read_public_key(&request.key)?;
    if public_key.is_hardware() && request.role == SignerRole::Device {
        return Err(TrustError::HardwareDeviceKey);
    }
    let trust = load_trust_store(&repo)?;
    let file =
        if request.is_personal { SignerListFile::open_personal()? } else { SignerListFile::open_project(&repo?)? };
    let grant = Grant { name: name.to_owned(), role: request.role, public_key, valid_after: None, valid_before: None };

    let signer_entries = trust.get_signer_entries();
    let mut known_grants = file.grants.iter().chain(signer_entries.iter().map(|entry| &entry.grant));
    let is_this_device = log_dropped_error(DeviceKey::load(), "load the device key")
        .flatten()
        .is_some_and(|key| *key.public_key() == grant.public_key);
    if known_grants.any(|other_grant| other_grant.public_key == grant.public_key && other_grant.role != grant.role)
        || (is_this_device && grant.role == SignerRole::Approver)
    {
        return Err(TrustError::RoleConflict);
    }

    let existing_grant = file.grants.iter().find(|other_grant| {
        other_grant.public_key == grant.public_key && other_grant.is_valid_at(Clock::get_global().now())
    });
    if existing_grant.is_none() {
        file.write_lines(file.text.lines().map(str::to_owned).chain([grant.to_string()]))?;
    }
    let is_ineffective = request.is_personal
        && grant.role == SignerRole::Approver
        && signer_entries
            .iter()
            .any(|entry| entry.source == SignerSource::Trunk && entry.grant.role == SignerRole::Approver);
    let diagnostics = is_ineffective.then(|| create_ineffective_approver_warning(&grant)).into_iter().collect();
    let signers = vec![SignerEntry::new(existing_grant.cloned().unwrap_or(grant), file.source)];
    Ok(Report::new(
        EditSignersReport { changed: existing_grant.is_none(), revocation_mode: None, signers },
        diagnostics,
    ))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RevocationMode {
    /// Sets an expiry time. Existing signatures remain valid.
    Retire,
    /// Deletes the entry. All signatures of the key become untrusted.
    Remove,
}

/// Revokes the keys whose name, fingerprint or text equals `signer` in the personal list and, unless `is_personal`, in
/// the project list.
pub fn revoke_signer(
    repo: Result<Repo, GitError>,
    signer: &str,
    mode: RevocationMode,
    is_personal: bool,
) -> Result<Report<EditSignersReport>> {
    let trust = load_trust_store(&repo)?;
    let mut files = if is_personal { Vec::new() } else { vec![SignerListFile::open_project(&repo?)?] };
    files.push(SignerListFile::open_personal()?);

    // Match by key, so that an entry with another name does not keep the key trusted.
    let keys: Vec<_> = files
        .iter()
        .flat_map(|file| &file.grants)
        .filter(|grant| matches_signer(grant, signer))
        .map(|grant| &grant.public_key)
        .collect();
    if keys.is_empty() {
        return Err(TrustError::SignerNotFound);
    }

    let now = Clock::get_global().now();
    let mut report = EditSignersReport { changed: false, revocation_mode: Some(mode), signers: Vec::new() };
    for file in &files {
        let mut lines = Vec::new();
        for line in file.text.lines() {
            let Some(mut grant) = Grant::parse(line).ok().flatten().filter(|grant| keys.contains(&&grant.public_key))
            else {
                lines.push(line.to_owned());
                continue;
            };
            if mode == RevocationMode::Retire {
                let valid_before = grant.valid_before.map_or(now, |valid_before| valid_before.min(now));
                lines.push(set_valid_before(line, *grant.valid_before.insert(valid_before)));
            }
            report.signers.push(SignerEntry::new(grant, file.source));
        }
        if !file.text.lines().eq(&lines) {
            file.write_lines(lines)?;
            report.changed = true;
        }
    }
    if mode == RevocationMode::Retire {
        // `valid-before` has a resolution of one second. Wait for the next second, so that no later signature is valid.
        thread::sleep(Duration::from_millis(1000 - now.to_jiff().subsec_millisecond().unsigned_abs() as u64));
    }
    let mut diagnostics = Vec::new();
    for entry in trust.get_signer_entries() {
        let edited_source = if entry.source == SignerSource::Trunk { SignerSource::WorkingTree } else { entry.source };
        let is_edited = report
            .signers
            .iter()
            .any(|edited_entry| edited_entry.source == edited_source && edited_entry.fingerprint == entry.fingerprint);
        if keys.contains(&&entry.grant.public_key)
            && !is_edited
            && (mode == RevocationMode::Remove || entry.grant.is_valid_at(now))
        {
            diagnostics.push(create_still_listed_warning(&entry));
        }
    }
    Ok(Report::new(report, diagnostics))
}

/// Returns whether `signer` is the name, the fingerprint or the public key of `grant`.
fn matches_signer(grant: &Grant, signer: &str) -> bool {
    grant.name == signer
        || grant.public_key.compute_fingerprint() == signer
        || PublicKey::parse(signer).as_ref() == Some(&grant.public_key)
}

fn load_trust_store(repo: &Result<Repo, GitError>) -> Result<TrustStore> {
    let Ok(repo) = repo else { return Ok(TrustStore::default()) };
    Ok(TrustStore::load_for_clone(repo, &resolve_trunk(repo)?))
}

fn create_still_listed_warning(entry: &SignerEntry) -> Diagnostic {
    let list_name = if entry.source == SignerSource::Trunk {
        "the trunk".to_owned()
    } else {
        format!("the file that {} names", ConfigKey::SignersFile)
    };
    Diagnostic::warning(
        SIGNER_STILL_LISTED,
        format!("{} is still trusted: {list_name} lists that key", entry.grant.name),
    )
}

fn read_public_key(argument: &str) -> Result<PublicKey> {
    // The read error is not logged: it contains `argument`, which may be a private key.
    let file_text = InputSource::from(Path::new(argument)).read_text(MAX_KEY_FILE_BYTES).ok();
    let text = file_text.as_deref().unwrap_or(argument);
    let public_key = if file_text.is_some() { extract_public_key(text) } else { PublicKey::parse(text) };
    public_key.ok_or_else(|| match describe_unsupported_key(text) {
        Some(reason) => TrustError::UnsupportedKeyType { reason: reason.to_string() },
        None => TrustError::InvalidPublicKey,
    })
}
