//! Key material for tokens and topic names. It implements neither `Debug` nor `Display`, so that it cannot be logged by
//! accident.

use anyhow::Context;
use hkdf::Hkdf;
use sha2::Sha256;
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use crate::frontend::result::Result;

/// A uniformly random 256-bit key, which is overwritten when it is dropped.
#[derive(Clone)]
pub struct SecretBytes(Zeroizing<[u8; 32]>);

impl SecretBytes {
    pub fn generate_random() -> Result<Self> {
        let mut bytes = Zeroizing::new([0; 32]);
        getrandom::fill(bytes.as_mut_slice()).context("cannot generate random bytes")?;
        Ok(Self(bytes))
    }

    /// Derives a key with HKDF-SHA-256 (RFC 5869). The key is secret only if `salt` or `key_material` is.
    pub fn from_key_material(salt: &[u8], key_material: &[u8]) -> Self {
        Self::expand_key(&Hkdf::new(Some(salt), key_material), &[])
    }

    /// Derives an independent key for `labels` with HKDF-Expand.
    pub fn derive_subkey(&self, labels: &[&str]) -> Self {
        let hkdf = Hkdf::from_prk(self.0.as_slice()).expect("the key is as long as a SHA-256 digest");
        Self::expand_key(&hkdf, &encode_labels(labels))
    }

    fn expand_key(hkdf: &Hkdf<Sha256>, info: &[u8]) -> Self {
        let mut bytes = Zeroizing::new([0; 32]);
        hkdf.expand(info, bytes.as_mut_slice()).expect("32 bytes are within the output limit of HKDF");
        Self(bytes)
    }

    /// Returns the first 128 bits in hexadecimal.
    pub fn to_hex(&self) -> String {
        faster_hex::hex_string(&self.0[..16])
    }

    /// Returns a six-digit code. Phone keyboards do not autocorrect digits.
    pub fn to_six_digits(&self) -> String {
        let number = self.0[..8].iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
        format!("{:06}", number % 1_000_000)
    }
}

/// Concatenates `labels`, each prefixed with its length, so that different lists never have the same encoding.
pub fn encode_labels(labels: &[&str]) -> Vec<u8> {
    labels.iter().flat_map(|label| (label.len() as u64).to_be_bytes().into_iter().chain(label.bytes())).collect()
}

/// Compares `actual` with `expected` in constant time.
pub fn is_equal_constant_time(actual: &str, expected: &str) -> bool {
    actual.as_bytes().ct_eq(expected.as_bytes()).into()
}

/// Prevents core dumps and other processes of this user from reading this process's memory and environment. Has an
/// effect only on Linux.
pub fn disable_memory_dumps() {
    #[cfg(target_os = "linux")]
    crate::util::log::log_dropped_error(
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable),
        "disable memory dumps",
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn key_derivation_matches_rfc_5869_test_case_3() {
        assert_eq!(SecretBytes::from_key_material(&[], &[0x0b; 22]).to_hex(), "8da4e775a563c18f715f802a063c5a31");
    }

    #[test]
    fn subkey_depends_on_key_and_label_boundaries() {
        let key = SecretBytes::from_key_material(b"salt", b"first");
        let other_key = SecretBytes::from_key_material(b"salt", b"second");
        let subkey = key.derive_subkey(&["ab", "c"]).to_hex();
        assert_eq!(key.derive_subkey(&["ab", "c"]).to_hex(), subkey);
        assert_ne!(key.derive_subkey(&["a", "bc"]).to_hex(), subkey);
        assert_ne!(other_key.derive_subkey(&["ab", "c"]).to_hex(), subkey);
    }
}
