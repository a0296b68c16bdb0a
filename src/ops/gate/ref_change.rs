//! Classifies a ref update, for approval rules and for display to the approver.

use super::error::Result;
use crate::git::{ObjectId, ObjectKind, Repo};
use crate::ops::decision::SubjectDescription;
use crate::record::RecordedObjectId;
use crate::util::log::log_dropped_error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefChange {
    Create,
    Delete,
    FastForward,
    /// As in git-push(1), an existing tag cannot move without force, even to a descendant.
    MoveTag,
    /// The new value does not descend from the old one, or one of them is not a commit.
    NonFastForward,
    /// An object or the history needed for classification is missing from this repository.
    Unknown,
}

impl RefChange {
    /// Classifies an update of the full ref name `name`. `old` or `new` is `None` if the ref does not exist.
    pub(super) fn classify_update(
        repo: &Repo,
        name: &[u8],
        old: Option<ObjectId>,
        new: Option<ObjectId>,
    ) -> Result<Self> {
        let Some(new) = new else { return Ok(Self::Delete) };
        let Some(old) = old else { return Ok(Self::Create) };
        if name.starts_with(b"refs/tags/") {
            return Ok(Self::MoveTag);
        }

        Ok(match (read_object_kind(repo, old), read_object_kind(repo, new)) {
            (Some(ObjectKind::Commit), Some(ObjectKind::Commit)) => {
                if repo.is_fast_forward(old, new)? {
                    Self::FastForward
                } else if repo.is_shallow() {
                    Self::Unknown
                } else {
                    Self::NonFastForward
                }
            }
            (Some(_), Some(_)) => Self::NonFastForward,
            _ => Self::Unknown,
        })
    }

    /// Classifies the fields of a request's `Subject::Ref`: `old` and `new` are hex ids, all zeros for an absent ref.
    pub fn from_subject(repo: &Repo, name: &str, old: RecordedObjectId, new: RecordedObjectId) -> Self {
        let Some((old, new)) = old.to_local_id(repo.hash_kind()).zip(new.to_local_id(repo.hash_kind())) else {
            return Self::Unknown;
        };
        let [old, new] = [old, new].map(|id| (!id.is_null()).then_some(id));
        log_dropped_error(Self::classify_update(repo, name.as_bytes(), old, new), "classify a ref update")
            .unwrap_or(Self::Unknown)
    }

    /// Returns whether the update requires force. An update that is not provably a fast-forward is treated as forced.
    pub fn is_forced(self) -> bool {
        matches!(self, Self::MoveTag | Self::NonFastForward | Self::Unknown)
    }

    /// Returns whether the update can make commits unreachable: it is forced, or it deletes the ref.
    pub fn is_destructive(self) -> bool {
        self.is_forced() || self == Self::Delete
    }

    /// Adds this classification to the `description` of a ref update.
    pub fn annotate_description(self, description: &mut SubjectDescription<'_>) {
        description.is_high_risk = self.is_destructive();
        description.action = match self {
            Self::Create => "Create a ref",
            Self::Delete => "Delete a ref",
            Self::FastForward => "Fast-forward a ref",
            Self::MoveTag => "Force-push, moving a published tag",
            Self::NonFastForward => "Force-push, discarding commits",
            Self::Unknown => "Update a ref, perhaps discarding commits",
        };
        // The null id of an absent ref is omitted.
        if let (Self::Create, [_, (_, id)]) | (Self::Delete, [(_, id), _]) = (self, &description.details[..]) {
            description.details = vec![("at", id.clone())];
        }
    }
}

fn read_object_kind(repo: &Repo, id: ObjectId) -> Option<ObjectKind> {
    let (kind, _) = log_dropped_error(repo.read_object_header(id), "read an object header")??;
    Some(kind)
}
