//! Queries for an incoming push: the receiver's current refs and the commits that the push adds.

use foldhash::{HashMap, HashSet};
use gix::refs::Target;

use super::error::Result;
use super::refs::MAX_SYMBOLIC_DEPTH;
use super::{BStr, BString, ByteSlice, ObjectId, RefTarget, Repo};
use crate::util::log::log_dropped_error;

/// The maximum number of refs to look up individually with reftable, where each lookup spawns two processes.
const MAX_SINGLE_LOOKUP_COUNT: usize = 2;
/// The chain length above which spawning `git rev-list`, which reads every ref, is faster than an in-process traversal.
const MAX_QUARANTINE_WALK_DEPTH: usize = 256;

/// The ref that an update writes after following symbolic refs, and its current target.
pub struct DestinationRef {
    pub name: BString,
    pub current_target: Option<ObjectId>,
}

/// A commit id and the ids of its parents.
pub type CommitWithParents = (ObjectId, Vec<ObjectId>);

impl Repo {
    /// Returns one destination for each of `names`, which need not be UTF-8.
    pub fn resolve_destinations(&self, names: &[&BStr]) -> Result<Vec<DestinationRef>> {
        if self.uses_external_refs()
            && (names.len() > MAX_SINGLE_LOOKUP_COUNT || !names.iter().all(|name| name.is_utf8()))
        {
            return self.resolve_destinations_in_bulk(names);
        }
        names.iter().map(|name| self.resolve_destination(name)).collect()
    }

    /// Returns the commits that are reachable from `tips` but not from `excluded_tips`, children first.
    pub fn list_new_commits(
        &self,
        tips: &[ObjectId],
        excluded_tips: &HashSet<ObjectId>,
    ) -> Result<Vec<CommitWithParents>> {
        let exclusions = excluded_tips.iter().map(|tip| format!("^{tip}\n"));
        let revisions: String = tips.iter().map(|tip| format!("{tip}\n")).chain(exclusions).collect();
        let rev_list = self.build_git_command(["rev-list", "--topo-order", "--parents", "--ignore-missing", "--stdin"]);
        rev_list.with_stdin(revisions).capture_stdout()?.lines().map(parse_commit_line).collect()
    }

    /// Handles the common push, a short linear chain of quarantined commits. Returns the chain and its non-quarantined
    /// base commit, or `None` for any other shape.
    pub fn walk_quarantine(&self, mut commit: ObjectId) -> Option<(Vec<CommitWithParents>, ObjectId)> {
        let mut chain = Vec::new();
        while !self.has_object_outside_quarantine(commit) {
            let parents = log_dropped_error(self.read_commit(commit), "read a quarantined commit")?.parents;
            let &[parent] = &parents[..] else { return None };
            if chain.len() >= MAX_QUARANTINE_WALK_DEPTH {
                return None;
            }
            chain.push((commit, parents));
            commit = parent;
        }
        Some((chain, commit))
    }

    /// Returns those `commits` that are not an ancestor of any other, newest first.
    pub fn find_independent_commits(&self, commits: Vec<ObjectId>) -> Result<Vec<ObjectId>> {
        if commits.len() < 2 {
            return Ok(commits);
        }
        let revisions: String = commits.iter().map(|commit| format!("{commit}^!\n")).collect();
        let listing = self.build_git_command(["rev-list", "--stdin"]).with_stdin(revisions).capture_stdout()?;
        listing.lines().map(|id| Ok(ObjectId::from_hex(id)?)).collect()
    }

    /// Returns a merge base of the two commits. Unlike [`CommitHistory`](super::CommitHistory), this handles the
    /// boundary of a shallow clone.
    pub fn find_common_ancestor(&self, first_commit: ObjectId, second_commit: ObjectId) -> Result<Option<ObjectId>> {
        if !self.is_shallow() {
            return self.with_history(|history| history.find_merge_base(first_commit, second_commit));
        }
        let output = self
            .build_git_command(["merge-base", &first_commit.to_string(), &second_commit.to_string()])
            .capture_output()?;
        Ok(ObjectId::from_hex(output.stdout.trim()).ok())
    }

    pub fn is_fast_forward(&self, old: ObjectId, new: ObjectId) -> Result<bool> {
        if self.is_shallow() {
            return Ok(self.find_common_ancestor(old, new)? == Some(old));
        }
        self.with_history(|history| history.is_ancestor(old, new))
    }

    fn resolve_destination(&self, name: &BStr) -> Result<DestinationRef> {
        let mut name = name.to_owned();
        for _ in 0..MAX_SYMBOLIC_DEPTH {
            let target = match name.to_str() {
                Ok(name) => self.read_ref_target(name)?,
                Err(_) => {
                    self.gix.refs.try_find(name.as_bstr())?.filter(|reference| reference.name.as_bstr() == name).map(
                        |reference| match reference.target {
                            Target::Object(id) => RefTarget::Object(id),
                            Target::Symbolic(target_name) => RefTarget::Symbolic(target_name.as_bstr().to_string()),
                        },
                    )
                }
            };
            match target {
                Some(RefTarget::Symbolic(target_name)) => name = target_name.into(),
                Some(RefTarget::Object(id)) => return Ok(DestinationRef { name, current_target: Some(id) }),
                None => break,
            }
        }
        Ok(DestinationRef { name, current_target: None })
    }

    fn resolve_destinations_in_bulk(&self, names: &[&BStr]) -> Result<Vec<DestinationRef>> {
        let listing =
            self.build_git_command(["for-each-ref", "--format=%(objectname) %(refname) %(symref)"]).capture_stdout()?;
        let mut refs = HashMap::default();
        for line in listing.lines() {
            if let [id, name, symbolic_target] = line.splitn_str(3, " ").collect::<Vec<_>>()[..] {
                refs.insert(
                    name,
                    (if symbolic_target.is_empty() { name } else { symbolic_target }, ObjectId::from_hex(id)?),
                );
            }
        }
        let destinations = names.iter().map(|name| match refs.get(name.as_bytes()) {
            Some(&(name, id)) => DestinationRef { name: name.into(), current_target: Some(id) },
            None => DestinationRef { name: (*name).to_owned(), current_target: None },
        });
        Ok(destinations.collect())
    }
}

/// Parses a line of `git rev-list --parents`.
fn parse_commit_line(line: &[u8]) -> Result<CommitWithParents> {
    let mut ids = line.fields().map(ObjectId::from_hex).collect::<Result<Vec<_>, _>>()?;
    Ok((ids.remove(0), ids))
}
