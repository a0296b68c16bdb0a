//! The git object ids that records mention.

use std::{fmt, io};

use borsh::{BorshDeserialize, BorshSerialize};

use super::text::{is_lower_hex, serialize_as_text};
use crate::git::{HashKind, ObjectId};

/// A full object id in a record, stored as lower-case hex. The object need not exist in this repository, which may even
/// use another hash function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecordedObjectId(ObjectId);

impl RecordedObjectId {
    /// Parses exactly 40 or 64 lower-case hex digits.
    pub fn parse(hex: &str) -> Option<Self> {
        if !matches!(hex.len(), 40 | 64) || !is_lower_hex(hex.as_bytes()) {
            return None;
        }
        ObjectId::from_hex(hex.as_bytes()).ok().map(Self)
    }

    pub fn to_object_id(self) -> ObjectId {
        self.0
    }

    /// Returns the id, or `None` if it cannot name an object in a repository that uses `hash_kind`.
    pub fn to_local_id(self, hash_kind: HashKind) -> Option<ObjectId> {
        (self.0.kind() == hash_kind).then_some(self.0)
    }
}

impl From<ObjectId> for RecordedObjectId {
    fn from(id: ObjectId) -> Self {
        Self(id)
    }
}

/// Supports a precision, as in `{id:.12}`, which abbreviates the id.
impl fmt::Display for RecordedObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.to_string())
    }
}

serialize_as_text!(RecordedObjectId);

impl BorshSerialize for RecordedObjectId {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        self.0.to_string().serialize(writer)
    }
}

impl BorshDeserialize for RecordedObjectId {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        Self::parse(&String::deserialize_reader(reader)?).ok_or_else(|| io::ErrorKind::InvalidData.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn serializes_like_its_hex_string() {
        for hex in ["0a".repeat(20), "f1".repeat(32)] {
            let id = RecordedObjectId::parse(&hex).unwrap();
            assert_eq!(serde_json::to_value(id).unwrap(), hex);
            assert_eq!(format!("{id:.12}"), hex[..12]);
            let bytes = borsh::to_vec(&hex).unwrap();
            assert_eq!(borsh::to_vec(&id).unwrap(), bytes);
            assert_eq!(borsh::from_slice::<RecordedObjectId>(&bytes).unwrap(), id);
        }
    }

    #[test]
    fn rejects_abbreviated_and_upper_case_ids() {
        for text in [String::new(), "0a".repeat(6), "0A".repeat(20), "0g".repeat(20), "0a".repeat(21)] {
            assert_eq!(RecordedObjectId::parse(&text), None, "{text}");
        }
    }
}
