//! Infers from records which devices another machine trusts, since its personal signer list is not visible locally.

use foldhash::HashSet;
use sha2::{Digest, Sha256};

use super::view::read_handover;
use crate::policy::settings::Clock;
use crate::policy::trust::{SignerSource, TrustLevel, TrustStore};
use crate::record::{PublicKey, RecordKind, SignerRole};
use crate::store::Store;
use crate::util::log::log_dropped_error;

const MAX_DIGEST_COUNT: usize = 64;
const DIGEST_BYTES: usize = 8;

/// Returns a handover's `trusted_devices`: a digest for each other device that only the personal list of `signer`
/// trusts.
pub(super) fn list_trust_digests(trust: &TrustStore, signer: &PublicKey) -> Vec<String> {
    let now = Clock::get_global().now();
    let personal_signers =
        trust.get_signer_entries().into_iter().filter(|signer_entry| signer_entry.source == SignerSource::Personal);
    let keys = personal_signers.map(|signer_entry| signer_entry.grant.public_key);
    let keys = keys.filter(|key| {
        trust.evaluate_trust(key, SignerRole::Device, now) == TrustLevel::Trusted && !trust.is_in_shared_list(key)
    });
    let mut digests: Vec<_> = keys.map(|key| compute_trust_digest(signer, &key)).take(MAX_DIGEST_COUNT).collect();
    digests.sort();
    digests.dedup();
    digests
}

/// Returns whether another trusted device trusts `key`: its latest handover lists the digest of `key`, or it has
/// continued or closed a record signed by `key`.
pub(super) fn is_trusted_by_peer(store: &Store<'_>, key: &PublicKey) -> bool {
    let mut records: Vec<_> = store
        .iter_entries()
        .filter(|entry| entry.is_trusted() && entry.role() == SignerRole::Device && entry.key() != key)
        .collect();
    if records.iter().any(|record| record.parents().any(|parent| parent.key() == key)) {
        return true;
    }
    records.sort_by_key(|record| record.get_recency_key());
    let mut signers = HashSet::default();
    records.into_iter().filter(|record| record.kind() == RecordKind::Handover && signers.insert(record.key())).any(
        |record| {
            let digest = compute_trust_digest(record.key(), key);
            log_dropped_error(read_handover(record), "read a peer's handover")
                .flatten()
                .is_some_and(|handover| handover.trusted_devices.contains(&digest))
        },
    )
}

/// Computes the digest of both keys. It includes `signer`, and identifies `trusted_key` only to a reader who already
/// has that key.
fn compute_trust_digest(signer: &PublicKey, trusted_key: &PublicKey) -> String {
    faster_hex::hex_string(&Sha256::digest(format!("{signer}\n{trusted_key}"))[..DIGEST_BYTES])
}
