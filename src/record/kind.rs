//! Record kinds, with the namespace, parent kinds and signer role that each permits.

use std::ops::RangeInclusive;

use super::SignerRole;
use super::text::serialize_as_text;

pub const MAX_PARENT_COUNT: usize = 8;

/// A ref prefix below `refs/majordomus/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum RecordNamespace {
    Continuity,
    Decisions,
}

impl RecordNamespace {
    pub const ALL: [Self; 2] = [Self::Continuity, Self::Decisions];

    pub const fn as_str(self) -> &'static str {
        self.into_str()
    }

    /// Returns the prefix of this repository's local record refs.
    pub fn get_ref_prefix(self) -> String {
        format!("refs/majordomus/{}/", self.as_str())
    }

    /// Returns the prefix of the refs that mirror `remote`.
    pub fn get_mirror_prefix(self, remote: &str) -> String {
        format!("refs/majordomus-remotes/{remote}/{}/", self.as_str())
    }

    /// Returns the refspec that fetches the records of `remote` into its mirror refs.
    pub fn get_fetch_refspec(self, remote: &str) -> String {
        format!("+{}*:{}*", self.get_ref_prefix(), self.get_mirror_prefix(remote))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum RecordKind {
    Handover,
    Closure,
    Request,
    Answer,
    Withdrawal,
    Retraction,
}

impl RecordKind {
    pub fn is_allowed_in(self, namespace: RecordNamespace) -> bool {
        match self {
            Self::Handover | Self::Closure => namespace == RecordNamespace::Continuity,
            Self::Request | Self::Answer | Self::Withdrawal => namespace == RecordNamespace::Decisions,
            Self::Retraction => true,
        }
    }

    pub fn get_parent_count_range(self) -> RangeInclusive<usize> {
        match self {
            Self::Handover => 0..=MAX_PARENT_COUNT,
            Self::Closure | Self::Answer | Self::Withdrawal => 1..=1,
            Self::Request | Self::Retraction => 0..=0,
        }
    }

    pub fn can_have_parent(self, parent: Self) -> bool {
        match self {
            Self::Handover | Self::Closure => parent == Self::Handover,
            Self::Answer | Self::Withdrawal => parent == Self::Request,
            Self::Request | Self::Retraction => false,
        }
    }

    pub fn can_be_signed_as(self, role: SignerRole) -> bool {
        match self {
            Self::Handover | Self::Closure | Self::Request | Self::Withdrawal => role == SignerRole::Device,
            Self::Answer => role == SignerRole::Approver,
            Self::Retraction => true,
        }
    }

    /// Returns whether a head of this kind is open, meaning that it expects a child record.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Handover | Self::Request)
    }
}

serialize_as_text!(RecordKind);
