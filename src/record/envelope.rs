//! The record envelope: the seven top-level keys of every record.

use serde_json::json;

use super::error::Result;
use super::json::{JsonField, are_distinct};
use super::{Payload, PublicKey, RecordDocument, RecordError, RecordId, RecordKind, Timestamp};

/// The maximum combined size of a record's JSON and signature.
pub const MAX_RECORD_BYTES: usize = 256 << 10;

const SCHEMA: &str = "majordomus/1";
const ENVELOPE_KEY_COUNT: usize = 7;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub repository: String,
    pub key: PublicKey,
    pub created_at: Timestamp,
    pub parents: Vec<RecordId>,
    pub payload: Payload,
}

impl Record {
    pub fn from_document(document: &RecordDocument) -> Result<Self> {
        let root = document.get_root();
        let key_count = root.read_object()?.len();
        let kind = read_kind(&root)?;
        let record = Self {
            repository: root.get("repository").read_non_blank_string()?,
            key: root.get("key").parse_string("be an Ed25519 key in OpenSSH's form, without a comment", |text| {
                PublicKey::parse(text).filter(|key| key.to_string() == text)
            })?,
            created_at: root.get("created_at").read_timestamp()?,
            parents: root.get("parents").read_record_ids()?,
            payload: Payload::from_json(kind, &root.get("payload"))?,
        };
        if !kind.get_parent_count_range().contains(&record.parents.len()) || !are_distinct(&record.parents) {
            let (min_count, max_count) = kind.get_parent_count_range().into_inner();
            return Err(root
                .get("parents")
                .create_error(&format!("hold {min_count} to {max_count} distinct ids in a {kind}")));
        }
        if key_count != ENVELOPE_KEY_COUNT {
            return Err(root.create_error("have only the seven top-level keys of the format"));
        }
        Ok(record)
    }

    pub fn to_document(&self) -> RecordDocument {
        RecordDocument(json!({
            "schema": SCHEMA,
            "kind": self.payload.get_kind(),
            "repository": self.repository,
            "key": self.key,
            "created_at": self.created_at,
            "parents": self.parents,
            "payload": self.payload,
        }))
    }
}

fn read_kind(root: &JsonField<'_>) -> Result<RecordKind> {
    let schema =
        root.get("schema").parse_string(&format!("be {SCHEMA}"), |text| is_schema_name(text).then_some(text))?;
    if schema != SCHEMA {
        return Err(RecordError::SchemaTooNew { pointer: "/schema" });
    }
    root.get("kind").read_string()?.parse().map_err(|_| RecordError::SchemaTooNew { pointer: "/kind" })
}

/// Returns whether `text` names any version of the format.
fn is_schema_name(text: &str) -> bool {
    text.strip_prefix("majordomus/").is_some_and(|version| version.starts_with(|digit| matches!(digit, '1'..='9')))
}
