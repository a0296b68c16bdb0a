//! The payload of a handover.

use schemars::JsonSchema;
use serde::Serialize;

use super::RecordedObjectId;
use super::error::Result;
use super::json::JsonField;
use crate::util::text::format_byte_size;

pub const MAX_BODY_BYTES: usize = 64 << 10;
pub const MAX_CHANGED_PATH_COUNT: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct HandoverPayload {
    /// The handover text, in Markdown.
    pub body: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issue: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// Digests of the devices that only the signer's personal list trusts. They grant nothing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trusted_devices: Vec<String>,
    pub source: HandoverSource,
}

/// The state of the checkout in which a handover was created.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct HandoverSource {
    /// The current branch. Absent on a detached HEAD.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    pub head: RecordedObjectId,
    /// The merge base with the trunk.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<RecordedObjectId>,
    pub dirty: bool,
    /// The paths with uncommitted changes. Their content is never stored.
    pub changed: Vec<String>,
    pub changed_total: u64,
}

impl HandoverPayload {
    pub(super) fn from_json(payload: &JsonField<'_>) -> Result<Self> {
        let body = payload.get("body").read_non_blank_string()?;
        if body.len() > MAX_BODY_BYTES {
            return Err(payload.get("body").create_error(&format!("be at most {}", format_byte_size(MAX_BODY_BYTES))));
        }
        Ok(Self {
            body,
            issue: payload.get("issue").read_optional(JsonField::read_string)?,
            paths: payload
                .get("paths")
                .read_optional(|paths| paths.read_list(JsonField::read_string))?
                .unwrap_or_default(),
            agent: payload.get("agent").read_optional(JsonField::read_string)?,
            // Release 0.1.0 admits any value under this key, so a malformed one is ignored.
            trusted_devices: payload.get("trusted_devices").read_list(JsonField::read_string).unwrap_or_default(),
            source: HandoverSource::from_json(&payload.get("source"))?,
        })
    }
}

impl HandoverSource {
    fn from_json(source: &JsonField<'_>) -> Result<Self> {
        source.read_object()?;
        let changed_paths = source.get("changed").read_list(JsonField::read_string)?;
        if changed_paths.len() > MAX_CHANGED_PATH_COUNT {
            return Err(source.get("changed").create_error(&format!("hold at most {MAX_CHANGED_PATH_COUNT} paths")));
        }
        Ok(Self {
            branch: source.get("branch").read_optional(JsonField::read_string)?,
            head: source.get("head").read_object_id()?,
            base: source.get("base").read_optional(JsonField::read_object_id)?,
            dirty: source.get("dirty").read_bool()?,
            changed: changed_paths,
            changed_total: source.get("changed_total").read_u64()?,
        })
    }

    /// Returns whether any field indicates uncommitted changes.
    pub fn has_uncommitted_changes(&self) -> bool {
        self.dirty || self.changed_total > 0 || !self.changed.is_empty()
    }
}
