//! Computes the approvals that a planned push would require: the subjects for `decision ask --push`.

use std::time::{Duration, Instant};

use super::error::{GateError, Result};
use super::policy::GatePolicy;
use super::push::PushContext;
use super::required_approvals;
use super::required_approvals::RequiredApproval;
use super::update::PushedRefUpdate;
use super::validation::read_policy_updates;
use crate::git::{ObjectId, Repo};
use crate::policy::trunk::{find_primary_remote, resolve_trunk};
use crate::policy::trust::TrustStore;
use crate::sync::fetch_trunk;

/// Returns the approvals required to push `refspec`, which is `REF`, `SOURCE:REF` or `:REF` as for `git push`. Queries
/// `remote` (default: the trunk's remote) for the ref's current value.
pub fn find_approvals_for_refspec(
    repo: &Repo,
    remote: Option<&str>,
    refspec: &str,
    timeout: Duration,
) -> Result<Vec<RequiredApproval>> {
    let deadline = Instant::now() + timeout;
    fetch_trunk(repo, deadline)?;
    let trunk = resolve_trunk(repo)?;
    let remote =
        remote.map(str::to_owned).or_else(|| trunk.as_known()?.remote.clone()).or_else(|| find_primary_remote(repo));
    let remote = remote.ok_or(GateError::NoRemote)?;

    let push = PushContext::from_clone(repo, Some(&remote), vec![resolve_refspec(repo, &remote, refspec, deadline)?])?;
    let policy = GatePolicy::load(repo, push.trunk, false).map_err(GateError::from_invalid_policy)?;
    let policy_updates =
        read_policy_updates(&push, false).collect::<Result<Vec<_>, _>>().map_err(GateError::from_invalid_policy)?;
    required_approvals::find_required_approvals(
        &push,
        &policy,
        &TrustStore::load_for_clone(repo, &trunk),
        &policy_updates,
    )
}

fn resolve_refspec(repo: &Repo, remote: &str, refspec: &str, deadline: Instant) -> Result<PushedRefUpdate> {
    let refspec = refspec.strip_prefix('+').unwrap_or(refspec);
    let (source, destination) = match refspec.rsplit_once(':') {
        Some((source, destination)) => (source, Some(destination)),
        None => (refspec, None),
    };
    let local_revision = if source.is_empty() { None } else { repo.resolve_revision(source)? };
    let local_name = local_revision.as_ref().and_then(|(_, name)| name.as_deref());
    let target_name = destination.or(local_name).unwrap_or(source);

    let candidate_names = if target_name.starts_with("refs/") {
        vec![target_name.to_owned()]
    } else {
        vec![format!("refs/heads/{target_name}"), format!("refs/tags/{target_name}")]
    };
    let remote_refs = repo
        .open_transport(remote, deadline)
        .list_ref_targets(&candidate_names)
        .map_err(|error| GateError::RemoteUnreachable { remote: remote.to_owned(), reason: error.to_string() })?;

    // A name without a source that exists only on the remote can only denote a deletion.
    if local_revision.is_none() && (remote_refs.is_empty() || (destination.is_some() && !source.is_empty())) {
        return Err(GateError::RefNotFound { refspec: refspec.to_owned() });
    }
    let (name, old): (&str, Option<ObjectId>) = match (&remote_refs[..], &candidate_names[..], local_name) {
        ([(name, old)], ..) => (name, Some(*old)),
        ([], [name], _) => (name, None),
        ([], [_, tag], Some(local_name)) if local_name.starts_with("refs/tags/") => (tag, None),
        ([], [branch, _], Some(_)) => (branch, None),
        _ => return Err(GateError::AmbiguousRefspec { refspec: refspec.to_owned() }),
    };
    Ok(PushedRefUpdate { name: name.into(), alias: None, old, new: local_revision.as_ref().map(|(id, _)| *id) })
}
