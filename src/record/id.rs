//! The content-addressed id of a record.

use std::fmt;

use borsh::{BorshDeserialize, BorshSerialize};
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Deserializer, de};
use sha2::{Digest, Sha256};

use super::text::{is_lower_hex, serialize_as_text};

/// The SHA-256 of a record's JSON followed by its signature.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize, Pod, Zeroable)]
#[repr(transparent)]
pub struct RecordId([u8; 32]);

impl RecordId {
    pub fn from_content(json: &[u8], signature: &[u8]) -> Self {
        Self(Sha256::new().chain_update(json).chain_update(signature).finalize().into())
    }

    /// Parses exactly 64 lower-case hex digits.
    pub fn parse(hex: impl AsRef<[u8]>) -> Option<Self> {
        let hex = hex.as_ref();
        let mut bytes = [0; 32];
        (hex.len() == 64 && is_lower_hex(hex) && faster_hex::hex_decode(hex, &mut bytes).is_ok()).then_some(Self(bytes))
    }

    /// Returns whether the id starts with `prefix`, which consists of lower-case hex digits.
    pub fn starts_with(&self, prefix: &str) -> bool {
        self.to_hex_bytes().starts_with(prefix.as_bytes())
    }

    /// Returns the first 12 hex digits, enough to be unique in a store, for messages and suggested commands.
    pub fn to_short_hex(&self) -> String {
        format!("{self:.12}")
    }

    fn to_hex_bytes(self) -> [u8; 64] {
        let mut hex = [0; 64];
        faster_hex::hex_encode(&self.0, &mut hex).expect("the buffer has two digits for each byte");
        hex
    }
}

impl fmt::Display for RecordId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(str::from_utf8(&self.to_hex_bytes()).expect("hex is ASCII"))
    }
}

impl fmt::Debug for RecordId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

serialize_as_text!(RecordId);

impl<'de> Deserialize<'de> for RecordId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(<String as Deserialize>::deserialize(deserializer)?)
            .ok_or_else(|| de::Error::custom("not a record id"))
    }
}
