//! Strict verification of SSHSIG signatures.

use ed25519_dalek::{Signature, VerifyingKey};
use sha2::{Digest, Sha256};
use ssh_key::{HashAlg, LineEnding, SshSig};

use super::{PublicKey, SignerRole};

/// The flag in a hardware key's signature that indicates that the user touched the key.
const USER_PRESENT_FLAG: u8 = 0x01;

/// Returns the role in which `key` signed `message`. Returns `None` if `armored_signature` is invalid or differs from
/// the encoding that `ssh-keygen -Y sign` writes.
pub fn verify_signature(key: &PublicKey, message: &[u8], armored_signature: &[u8]) -> Option<SignerRole> {
    let parsed_signature = SshSig::from_pem(armored_signature).ok()?;
    let role = [SignerRole::Device, SignerRole::Approver]
        .into_iter()
        .find(|role| role.get_signature_namespace() == parsed_signature.namespace())?;
    // The id covers these bytes, so accepting another encoding would let anyone create a duplicate record with a new
    // id.
    let canonical_signature = SshSig::new(
        key.to_key_data(),
        role.get_signature_namespace(),
        HashAlg::Sha512,
        parsed_signature.signature().clone(),
    )
    .ok()?;
    if canonical_signature.to_pem(LineEnding::LF).ok()?.as_bytes() != armored_signature
        || parsed_signature.algorithm() != key.to_key_data().algorithm()
    {
        return None;
    }

    let signed_data = SshSig::signed_data(role.get_signature_namespace(), HashAlg::Sha512, message).ok()?;
    let (signature, trailer) = parsed_signature.signature_bytes().split_first_chunk()?;
    let signed_data = match (&key.application, trailer) {
        (None, []) => signed_data,
        // PROTOCOL.u2f in OpenSSH: the token signs its flags and counter between two hashes.
        (Some(application), [flags, _, _, _, _]) if role == SignerRole::Approver && flags & USER_PRESENT_FLAG != 0 => {
            [&Sha256::digest(application.as_bytes()), trailer, &Sha256::digest(signed_data)].concat()
        }
        _ => return None,
    };
    let verifying_key = VerifyingKey::from_bytes(&key.point).ok()?;
    verifying_key.verify_strict(&signed_data, &Signature::from_bytes(signature)).is_ok().then_some(role)
}
