//! Computes the diff of a policy change, using only file contents that hash to the request's subject.
//!
//! The diff is semantic. A line diff would not show that a line moved to another TOML table, or into a quoted string.

use std::collections::{BTreeSet, HashSet};

use schemars::JsonSchema;
use serde::Serialize;
use toml::Value;

use crate::policy::Config;
use crate::policy::trust::{Grant, parse_signers};
use crate::record::{ApprovalSubject, PolicyFile, PolicyFiles, PublicKey, RequestPayload, SignerRole};
use crate::util::text::quote_shell_word;

/// The warning that every frontend shows instead of a policy diff that cannot be verified.
pub const UNVERIFIED_CHANGE_WARNING: &str = "What this changes cannot be verified. Do not go by the asker's words.";

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PolicyDiff {
    /// Whether the request contains parsable file contents that hash to the subject's digests.
    pub verified: bool,
    /// One line for each removed (`-`) or added (`+`) signer, rule or setting. Approvers are listed first.
    pub lines: Vec<String>,
}

/// The parsed entries of a policy file, one per line. `None` if the file cannot be parsed.
/// A parse error is not logged, because it may quote the text of a record.
type NormalizedEntries = Option<BTreeSet<String>>;

impl PolicyDiff {
    /// Computes the diff for `request`. Returns `None` unless its subject is a policy.
    pub(super) fn from_request(request: &RequestPayload) -> Option<Self> {
        let subject = request.subject.as_ref().filter(|subject| matches!(subject, ApprovalSubject::Policy { .. }))?;
        let lines =
            request.policy_files.as_ref().filter(|files| files.to_subject() == *subject).and_then(diff_policy_files);
        Some(Self { verified: lines.is_some(), lines: lines.unwrap_or_default() })
    }
}

fn diff_policy_files(files: &PolicyFiles) -> Option<Vec<String>> {
    Some(
        [
            diff_policy_file("signers", &files.signers, normalize_signers)?,
            diff_policy_file("config.toml", &files.config, normalize_config)?,
        ]
        .concat(),
    )
}

fn diff_policy_file(
    file_name: &str,
    file: &PolicyFile,
    normalize: fn(&str) -> NormalizedEntries,
) -> Option<Vec<String>> {
    let PolicyFile::Changed { before: old_text, after: new_text } = file else { return Some(Vec::new()) };
    let old_lines = normalize(old_text)?;
    let new_lines = normalize(new_text)?;
    if old_lines == new_lines {
        return Some(vec![format!("In {file_name}, only comments, order or layout change.")]);
    }

    let mut changed_lines: Vec<_> = old_lines.symmetric_difference(&new_lines).collect();
    // Sort removed entries before their replacements.
    changed_lines.sort_by_key(|&line| (line.split(' ').next(), new_lines.contains(line)));
    Some(
        changed_lines
            .into_iter()
            .map(|line| format!("{} {line}", if new_lines.contains(line) { '+' } else { '-' }))
            .collect(),
    )
}

fn normalize_signers(text: &str) -> NormalizedEntries {
    let grants = parse_signers(text).ok()?;
    let device_keys: HashSet<_> =
        grants.iter().filter(|grant| grant.role == SignerRole::Device).map(|grant| &grant.public_key).collect();

    let unrelated_signers =
        text.lines().map(str::trim).filter(|line| is_unrelated_signer(line)).map(|line| format!("other signer {line}"));
    Some(grants.iter().map(|grant| format_grant(grant, &device_keys)).chain(unrelated_signers).collect())
}

/// Flattens a config to one entry per value or array item, since no array in a valid config is ordered. An approval
/// rule is a single item and is not split.
fn normalize_config(text: &str) -> NormalizedEntries {
    Config::parse(text).ok()?;
    let mut stack: Vec<_> = text.parse::<toml::Table>().ok()?.into_iter().collect();
    let mut lines = BTreeSet::new();
    while let Some((key, value)) = stack.pop() {
        match value {
            Value::Table(table) => {
                stack.extend(table.into_iter().map(|(name, value)| (format!("{key}.{name}"), value)))
            }
            Value::Array(items) => lines.extend(items.iter().map(|item| format!("{key} {item}"))),
            value => _ = lines.insert(format!("{key} {value}")),
        }
    }
    Some(lines)
}

fn format_grant(grant: &Grant, device_keys: &HashSet<&PublicKey>) -> String {
    let mut line =
        format!("{} {} {}", grant.role, quote_shell_word(&grant.name), grant.public_key.compute_fingerprint());
    line.extend(grant.valid_after.map(|start| format!(", from {start}")));
    line.extend(grant.valid_before.map(|end| format!(", until {end}")));
    let is_ineffective = grant.role == SignerRole::Approver && device_keys.contains(&grant.public_key);
    line + if is_ineffective { ", void since that key is a device" } else { "" }
}

/// Returns whether `line` lists a signer for another tool. git may read the same file to verify signed commits.
fn is_unrelated_signer(line: &str) -> bool {
    !line.is_empty() && !line.starts_with('#') && parse_signers(line).is_ok_and(|grants| grants.is_empty())
}
