//! The ref updates of a push, and their categories.

use crate::git::{BString, ByteSlice, ObjectId};
use crate::leak::mask_secrets;
use crate::record::{RecordId, RecordNamespace};
use crate::store::RefName;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PushedRefUpdate {
    /// The full name of the updated ref.
    pub name: BString,
    /// The symbolic ref through which `name` is updated, if any.
    pub alias: Option<BString>,
    pub old: Option<ObjectId>,
    pub new: Option<ObjectId>,
}

/// The category of a ref, determined by its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RefCategory {
    Branch,
    Tag,
    Record(RecordNamespace, RefName),
    /// A ref under a reserved prefix, but outside the record namespaces of this release.
    Unrecognized {
        has_record_id_name: bool,
    },
    Other,
}

impl PushedRefUpdate {
    pub fn get_category(&self) -> RefCategory {
        let mut parts = self.name.splitn_str(4, "/").skip(1);
        let first_component = parts.next().unwrap_or_default();
        let second_component = parts.next();
        let remainder = parts.next();
        let namespace =
            RecordNamespace::ALL.into_iter().find(|namespace| second_component == Some(namespace.as_str().as_bytes()));
        match (first_component, namespace, remainder) {
            (b"heads", ..) => RefCategory::Branch,
            (b"tags", ..) => RefCategory::Tag,
            (b"majordomus", Some(namespace), Some(name)) => RefCategory::Record(namespace, name.as_bstr().into()),
            _ if fold_case(first_component) == "majordomus" => RefCategory::Unrecognized {
                has_record_id_name: remainder.is_some_and(|name| RecordId::parse(name).is_some()),
            },
            _ if fold_case(first_component) == "majordomus-remotes" => {
                RefCategory::Unrecognized { has_record_id_name: false }
            }
            _ => RefCategory::Other,
        }
    }

    /// Returns whether the ref is outside the reserved prefixes. Approval rules apply only to such refs.
    pub fn is_project_ref(&self) -> bool {
        matches!(self.get_category(), RefCategory::Branch | RefCategory::Tag | RefCategory::Other)
    }

    /// Returns the ref name with secrets masked, for use in messages.
    pub fn get_display_name(&self) -> String {
        mask_secrets(&self.name.to_str_lossy()).into_owned()
    }
}

/// Returns `name` case-folded, as a case-insensitive file system compares it.
pub fn fold_case(name: &[u8]) -> String {
    name.to_str_lossy().to_uppercase().to_lowercase()
}
