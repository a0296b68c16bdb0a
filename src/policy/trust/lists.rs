//! Loads the signer lists of a clone or a server, and evaluates the trust level of a key.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::key_type::KEYGEN_HINT;
use super::signers::find_unsupported_signers;
use super::{DeviceKey, Grant, parse_signers};
use crate::git::{ObjectId, Repo};
use crate::leak::mask_secrets;
use crate::policy::settings::{self, Clock, ConfigKey};
use crate::policy::{ConfigSource, ReadError, SIGNERS_PATH, TrunkState};
use crate::record::{PublicKey, Signer, SignerRole, Timestamp};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Severity, format_error_chain};
use crate::util::files::get_config_home;

pub const SIGNERS_UNREADABLE: DiagnosticCode = DiagnosticCode::new("signers_unreadable");
const SIGNER_KEY_UNSUPPORTED: DiagnosticCode = DiagnosticCode::new("signer_key_unsupported");

/// The maximum number of unsupported-signer warnings per list.
const MAX_UNSUPPORTED_SIGNER_COUNT: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TrustLevel {
    ThisDevice,
    Trusted,
    Untrusted,
}

/// The periods during which a key is trusted in a role.
pub enum KeyValidity<'t> {
    Always(TrustLevel),
    During(Vec<&'t Grant>),
}

impl KeyValidity<'_> {
    pub fn get_trust_level_at(&self, time: Timestamp) -> TrustLevel {
        match self {
            Self::Always(trust_level) => *trust_level,
            Self::During(grants) if grants.iter().any(|grant| grant.is_valid_at(time)) => TrustLevel::Trusted,
            Self::During(_) => TrustLevel::Untrusted,
        }
    }
}

/// The signer list that contains an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SignerSource {
    Trunk,
    /// The file that `majordomus.signersFile` names.
    SignersFile,
    Personal,
    /// The list in the working tree. An entry has no effect until it is on the trunk.
    WorkingTree,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SignerEntry {
    #[serde(flatten)]
    pub grant: Grant,
    pub fingerprint: String,
    pub source: SignerSource,
}

#[derive(Clone, Default)]
pub struct TrustStore {
    this_device: Option<PublicKey>,
    grants: HashMap<PublicKey, Vec<(Grant, SignerSource)>>,
    /// Whether the trunk lists an approver, or its list is unavailable. If true, approvers in other lists are ignored.
    trunk_has_approvers: bool,
    trusts_all_devices: bool,
    diagnostics: Vec<Diagnostic>,
    unsupported_signers: Vec<Diagnostic>,
}

impl TrustStore {
    /// Loads this device's key and the signer lists from the trunk, `majordomus.signersFile` and the personal config.
    pub fn load_for_clone(repo: &Repo, trunk: &TrunkState) -> Self {
        let mut trust = Self::default();
        match trunk {
            TrunkState::Known(trunk) => trust.add_trunk_signers(repo, trunk.commit),
            TrunkState::Absent => {}
            TrunkState::Unknown(_) => trust.trunk_has_approvers = true,
        }
        trust.add_signers_file(repo);
        if let Some(path) = get_personal_signers_path() {
            let text = read_signers_file(&path).map_err(|error| error.format_cause());
            trust.add_signer_list(SignerSource::Personal, &path.to_string_lossy(), text);
        }
        match DeviceKey::load() {
            Ok(key) => trust.this_device = key.map(|key| key.public_key().clone()),
            Err(error) => trust.diagnostics.push(error.to_diagnostic().with_severity(Severity::Warning)),
        }
        trust
    }

    /// Loads the signer lists of a receiver, which has no personal list or device key. If they contain no signer, every
    /// device is trusted.
    pub fn load_for_server(repo: &Repo, trunk: Option<ObjectId>) -> Self {
        let mut trust = Self::default();
        if let Some(commit) = trunk {
            trust.add_trunk_signers(repo, commit);
        }
        trust.add_signers_file(repo);
        trust.trusts_all_devices = trust.grants.is_empty() && trust.diagnostics.is_empty();
        trust
    }

    /// Trusts `key` as this device. Used for a key created after the lists were loaded.
    pub fn set_this_device(&mut self, key: &DeviceKey) {
        self.this_device = Some(key.public_key().clone());
    }

    pub fn this_device(&self) -> Option<&PublicKey> {
        self.this_device.as_ref()
    }

    pub fn evaluate_trust(&self, key: &PublicKey, role: SignerRole, time: Timestamp) -> TrustLevel {
        self.get_key_validity(key, role).get_trust_level_at(time)
    }

    /// Returns the validity of `key` in `role`, for evaluating many records of one signer.
    pub fn get_key_validity(&self, key: &PublicKey, role: SignerRole) -> KeyValidity<'_> {
        match role {
            SignerRole::Device if self.this_device() == Some(key) => KeyValidity::Always(TrustLevel::ThisDevice),
            SignerRole::Device if self.trusts_all_devices => KeyValidity::Always(TrustLevel::Trusted),
            _ => KeyValidity::During(self.iter_effective_grants(key, role).map(|(grant, _)| grant).collect()),
        }
    }

    /// Returns the name under which `key` is listed, regardless of its validity.
    pub fn get_signer_name(&self, key: &PublicKey) -> Option<&str> {
        Some(&self.grants.get(key)?.first()?.0.name)
    }

    /// Returns whether `key` is currently a valid device in a list other than the personal one.
    pub fn is_in_shared_list(&self, key: &PublicKey) -> bool {
        let now = Clock::get_global().now();
        self.iter_effective_grants(key, SignerRole::Device)
            .any(|(grant, source)| *source != SignerSource::Personal && grant.is_valid_at(now))
    }

    /// Returns whether a server trusts every device because its lists contain no signer.
    pub fn is_trusting_all_devices(&self) -> bool {
        self.trusts_all_devices
    }

    /// Returns the currently valid approvers, sorted by name.
    pub fn get_valid_approvers(&self) -> Vec<&Grant> {
        let now = Clock::get_global().now();
        let mut approvers = Vec::new();
        for key in self.grants.keys() {
            let mut grants = self.iter_effective_grants(key, SignerRole::Approver).map(|(grant, _)| grant);
            approvers.extend(grants.find(|grant| grant.is_valid_at(now)));
        }
        approvers.sort_by_key(|grant| &grant.name);
        approvers
    }

    /// Returns the entries of all lists, sorted by name.
    pub fn get_signer_entries(&self) -> Vec<SignerEntry> {
        let mut entries: Vec<_> =
            self.grants.values().flatten().map(|(grant, source)| SignerEntry::new(grant.clone(), *source)).collect();
        entries
            .sort_by(|left, right| (&left.grant.name, &left.fingerprint).cmp(&(&right.grant.name, &right.fingerprint)));
        entries
    }

    /// Returns whether `entry` has any effect. An approver entry has none if its key is also a device, or if it is
    /// outside the trunk's list while the trunk lists approvers.
    pub fn is_effective(&self, entry: &SignerEntry) -> bool {
        self.iter_effective_grants(&entry.grant.public_key, entry.grant.role).any(|(_, source)| *source == entry.source)
    }

    /// Returns the warnings from loading the signer lists and the device key.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Returns a warning for each line ignored because of its key type. The other lines of its list remain effective.
    pub fn get_unsupported_signers(&self) -> &[Diagnostic] {
        &self.unsupported_signers
    }

    fn iter_effective_grants(
        &self,
        key: &PublicKey,
        role: SignerRole,
    ) -> impl Iterator<Item = &(Grant, SignerSource)> + use<'_> {
        let grants = self.grants.get(key).map_or(&[][..], Vec::as_slice);
        let is_device =
            self.this_device() == Some(key) || grants.iter().any(|(grant, _)| grant.role == SignerRole::Device);
        grants.iter().filter(move |(grant, source)| {
            let can_approve = !is_device && (*source == SignerSource::Trunk || !self.trunk_has_approvers);
            grant.role == role && (role == SignerRole::Device || can_approve)
        })
    }

    fn add_trunk_signers(&mut self, repo: &Repo, commit: ObjectId) {
        let text = match repo.read_commit(commit) {
            Ok(commit) => {
                ConfigSource::Tree(repo, commit.tree).read_file(SIGNERS_PATH).map_err(|error| error.format_cause())
            }
            Err(error) => Err(format_error_chain(&error)),
        };
        let is_readable = self.add_signer_list(SignerSource::Trunk, &format!("{SIGNERS_PATH} on the trunk"), text);
        self.trunk_has_approvers =
            !is_readable || self.grants.values().flatten().any(|(grant, _)| grant.role == SignerRole::Approver);
    }

    fn add_signers_file(&mut self, repo: &Repo) {
        let (list_name, text) = match settings::get_signers_file_path(repo) {
            Ok(None) => return,
            Ok(Some(path)) => {
                let text = match read_signers_file(&path) {
                    Ok(None) => Err("no such file".to_owned()),
                    text => text.map_err(|error| error.format_cause()),
                };
                (path.display().to_string(), text)
            }
            Err(error) => (ConfigKey::SignersFile.to_string(), Err(format_error_chain(&error))),
        };
        self.add_signer_list(SignerSource::SignersFile, &list_name, text);
    }

    /// Parses `text` and adds its grants. An `Err` is the reason why the list is unreadable. Returns whether the list
    /// was readable and valid.
    fn add_signer_list(&mut self, source: SignerSource, list_name: &str, text: Result<Option<String>, String>) -> bool {
        match text.map(Option::unwrap_or_default).and_then(|text| Ok((parse_signers(&text)?, text))) {
            Ok((grants, text)) => {
                self.unsupported_signers.extend(report_unsupported_signers(source, list_name, &text));
                for grant in grants {
                    self.grants.entry(grant.public_key.clone()).or_default().push((grant, source));
                }
                true
            }
            Err(cause) => {
                let message = format!("nobody in {list_name} is trusted, because it cannot be read: {cause}");
                self.diagnostics.push(Diagnostic::warning(SIGNERS_UNREADABLE, message));
                false
            }
        }
    }
}

impl SignerEntry {
    pub(crate) fn new(grant: Grant, source: SignerSource) -> Self {
        Self { fingerprint: grant.public_key.compute_fingerprint(), grant, source }
    }
}

pub(crate) fn report_unsupported_signers(source: SignerSource, list_name: &str, text: &str) -> Vec<Diagnostic> {
    // A company-wide list also has the keys of people who do not use this tool, which parse as devices.
    let signers = find_unsupported_signers(text)
        .filter(|(_, signer)| source != SignerSource::SignersFile || signer.role == SignerRole::Approver);
    let warnings = signers.take(MAX_UNSUPPORTED_SIGNER_COUNT).map(|(line_number, signer)| {
        let message = format!(
            "line {line_number} of {list_name}: {} {:.100} is ignored: {}",
            signer.role,
            mask_secrets(&signer.name),
            signer.reason
        );
        let hint = match signer.role {
            SignerRole::Approver => format!("{KEYGEN_HINT}, and list it in place of that line"),
            SignerRole::Device => "list the key that `git majordomus device` prints on that machine".to_owned(),
        };
        Diagnostic::warning(SIGNER_KEY_UNSUPPORTED, message).with_hint(hint)
    });
    warnings.collect()
}

pub(crate) fn get_personal_signers_path() -> Option<PathBuf> {
    Some(get_config_home()?.join("signers"))
}

pub(crate) fn read_signers_file(path: &Path) -> Result<Option<String>, ReadError> {
    ConfigSource::Directory(Path::new("")).read_file(&path.to_string_lossy())
}
