//! Reads and updates refs, for both the files and the reftable backend.

use std::path::PathBuf;

use gix::refs::Target;

use super::error::Result;
use super::lock_journal::LockScope;
use super::{ByteSlice, GitError, ObjectId, Repo};

/// The maximum length of a symbolic ref chain, which is the same as in git.
pub(super) const MAX_SYMBOLIC_DEPTH: usize = 5;

/// Enables fsync for refs and a 2 s lock timeout. By default, git does not fsync refs and waits 100 ms for a lock.
#[rustfmt::skip]
pub(super) const FSYNC_AND_LOCK_TIMEOUT_ARGS: [&str; 6] = [
    "-c", "core.fsync=objects,reference",
    "-c", "core.filesRefLockTimeout=2000",
    "-c", "reftable.lockTimeout=2000",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RefTarget {
    Object(ObjectId),
    Symbolic(String),
}

/// The checked-out branch and commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    /// The short branch name. `None` if HEAD is detached.
    pub branch: Option<String>,
    /// The checked-out commit. `None` on an unborn branch.
    pub commit: Option<ObjectId>,
}

#[derive(Clone, Debug)]
pub enum RefEdit {
    Set { name: String, target: ObjectId },
    Delete { name: String },
}

/// Returns whether git accepts `name` as a branch name and cannot parse it as an option.
pub fn is_branch_name(name: &str) -> bool {
    !name.starts_with('-') && name != "HEAD" && gix::refs::FullName::try_from(format!("refs/heads/{name}")).is_ok()
}

impl Repo {
    pub fn read_head(&self) -> Result<Head> {
        Ok(match self.read_ref_target("HEAD")?.ok_or(GitError::HeadNotFound)? {
            RefTarget::Object(id) => Head { branch: None, commit: Some(id) },
            RefTarget::Symbolic(name) => {
                Head { commit: self.resolve_ref(&name)?, branch: name.strip_prefix("refs/heads/").map(str::to_owned) }
            }
        })
    }

    /// Returns the object that the full ref `name` points at, following symbolic refs.
    pub fn resolve_ref(&self, name: &str) -> Result<Option<ObjectId>> {
        let mut name = name.to_owned();
        for _ in 0..MAX_SYMBOLIC_DEPTH {
            match self.read_ref_target(&name)? {
                Some(RefTarget::Symbolic(target_name)) => name = target_name,
                Some(RefTarget::Object(id)) => return Ok(Some(id)),
                None => break,
            }
        }
        Ok(None)
    }

    /// Returns the target of the ref with exactly the full `name`, without following symbolic refs.
    pub fn read_ref_target(&self, name: &str) -> Result<Option<RefTarget>> {
        if <&gix::refs::FullNameRef>::try_from(name).is_err() {
            return Ok(None);
        }
        if self.uses_external_refs() {
            return self.query_ref_target(name);
        }
        // gix also tries the name below `refs/heads/` and `refs/tags/`, where anyone can push.
        let reference = self.gix.refs.try_find(name)?.filter(|reference| reference.name.as_bstr() == name);
        Ok(reference.map(|reference| match reference.target {
            Target::Object(id) => RefTarget::Object(id),
            Target::Symbolic(name) => RefTarget::Symbolic(name.as_bstr().to_string()),
        }))
    }

    /// Applies `edits` atomically and durably.
    pub fn edit_refs(&self, edits: &[RefEdit]) -> Result<()> {
        if edits.is_empty() {
            return Ok(());
        }
        // git aborts the transaction without the final `commit`, so a truncated script has no effect.
        let mut script = String::from("start\n");
        for edit in edits {
            script += &match edit {
                RefEdit::Set { name, target } => format!("update {name} {target}\n"),
                RefEdit::Delete { name } => format!("delete {name}\n"),
            };
        }
        script.push_str("commit\n");
        let names = edits.iter().map(|(RefEdit::Set { name, .. } | RefEdit::Delete { name })| name.clone());
        let has_deletion = edits.iter().any(|edit| matches!(edit, RefEdit::Delete { .. }));
        let _journal = self.begin_ref_update(&LockScope::for_local_command(names.collect(), has_deletion));
        self.build_git_command(FSYNC_AND_LOCK_TIMEOUT_ARGS)
            .with_args(["update-ref", "--no-deref", "--stdin"])
            .with_stdin(script)
            .capture_stdout()
            .map(drop)
    }

    /// Packs loose refs into one file, which is many times faster to list.
    pub fn pack_refs(&self) -> Result<()> {
        let prefixes = ["refs/majordomus/", "refs/majordomus-remotes/", "refs/remotes/"].map(str::to_owned);
        let _journal = self.begin_ref_update(&LockScope::for_local_command(prefixes.into(), true));
        self.build_git_command(FSYNC_AND_LOCK_TIMEOUT_ARGS).with_args(["pack-refs", "--all"]).capture_stdout().map(drop)
    }

    /// Returns whether refs must be read through git, because gix supports neither reftable nor a backend in another
    /// directory.
    pub(super) fn uses_external_refs(&self) -> bool {
        self.get_ref_backend().is_some_and(|backend| backend != "files")
    }

    /// Returns the directory that contains `packed-refs`, `refs/` or `reftable/`. A backend of the form `NAME://PATH`
    /// relocates it.
    pub(super) fn get_ref_directory(&self) -> PathBuf {
        let backend = self.get_ref_backend().unwrap_or_default();
        self.common_dir().join(backend.split_once("://").map_or("", |(_, path)| path))
    }

    fn get_ref_backend(&self) -> Option<String> {
        std::env::var("GIT_REFERENCE_BACKEND").ok().or_else(|| self.get_config("extensions.refStorage"))
    }

    fn query_ref_target(&self, name: &str) -> Result<Option<RefTarget>> {
        let symbolic_ref_output =
            self.build_git_command(["symbolic-ref", "--quiet", "--no-recurse", name]).capture_output()?;
        if symbolic_ref_output.status.success() {
            return Ok(Some(RefTarget::Symbolic(symbolic_ref_output.stdout.trim().to_str_lossy().into_owned())));
        }
        let show_ref_output = self.build_git_command(["show-ref", "--verify", "--hash", name]).capture_output()?;
        Ok(ObjectId::from_hex(show_ref_output.stdout.trim()).ok().map(RefTarget::Object))
    }
}
