//! Manages the fetch refspecs that make a plain `git pull` fetch records.

use std::collections::BTreeSet;

use super::error::Result;
use super::log::{SetupComponent, SetupLog};
use crate::git::{ByteSlice, Repo};
use crate::policy::trunk::find_primary_remote;
use crate::policy::{find_records_remote, get_mirrored_remote};
use crate::record::RecordNamespace;

pub const MIRROR_REF_PREFIX: &str = "refs/majordomus-remotes/";

/// Returns the reason not to install the refspecs, if any: the depth or filter of a plain fetch would truncate records.
pub fn find_skip_reason(repo: &Repo) -> Option<String> {
    let kind = if repo.is_shallow() { Some("shallow") } else { repo.is_partial().then_some("partial") };
    kind.map(|kind| format!("this clone is {kind}, so records come only with `--sync` and `continuity sync`"))
}

pub fn format_summary(repo: &Repo, remote: &str) -> String {
    if find_primary_remote(repo).as_deref() == Some(remote) {
        format!("`git pull` brings the records on {remote}")
    } else {
        format!("`git fetch {remote}` brings the records")
    }
}

pub fn has_refspecs(repo: &Repo, remote: &str) -> bool {
    let refspecs = repo.get_config_values(&format_fetch_key(remote));
    RecordNamespace::ALL.iter().all(|namespace| refspecs.contains(&namespace.get_fetch_refspec(remote)))
}

pub fn install_refspecs(repo: &Repo, remote: &str, log: &mut SetupLog) -> Result<()> {
    if let Some(skip_reason) = find_skip_reason(repo) {
        log.add_step(SetupComponent::Fetch, remove_refspecs_except(repo, None)?, skip_reason);
        return Ok(());
    }
    let mut is_changed = remove_refspecs_except(repo, Some(remote))?;
    for namespace in RecordNamespace::ALL {
        is_changed |= repo.add_config(&format_fetch_key(remote), &namespace.get_fetch_refspec(remote))?;
    }
    log.add_step(SetupComponent::Fetch, is_changed, format_summary(repo, remote));
    Ok(())
}

/// Removes this tool's refspecs except those of `retained_remote`, including stale ones from a former records remote or
/// `git remote rename`.
pub fn remove_refspecs_except(repo: &Repo, retained_remote: Option<&str>) -> Result<bool> {
    let mut is_changed = false;
    for remote in repo.list_remotes() {
        for refspec in repo.get_config_values(&format_fetch_key(&remote)) {
            if parse_mirror_remote(&refspec).is_some_and(|mirror| retained_remote != Some(mirror) || mirror != remote) {
                is_changed |= repo.unset_config(&format_fetch_key(&remote), Some(&refspec))?;
            }
        }
    }
    Ok(is_changed)
}

/// Returns the config key and value of each refspec that fetches directly into the local record refs. With `--prune`,
/// these delete unpushed records.
pub fn find_unsafe_refspecs(repo: &Repo) -> Vec<(String, String)> {
    let mut unsafe_refspecs = Vec::new();
    for remote in repo.list_remotes() {
        let key = format_fetch_key(&remote);
        for refspec in repo.get_config_values(&key) {
            if let Some((_, destination)) = refspec.split_once(':')
                && (destination == "refs/*" || destination.starts_with("refs/majordomus/"))
            {
                unsafe_refspecs.push((key.clone(), refspec));
            }
        }
    }
    unsafe_refspecs
}

/// Returns the remote names of the mirrors that are no longer read.
pub fn find_orphaned_mirrors(repo: &Repo) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    repo.for_each_ref(MIRROR_REF_PREFIX, |name, _| {
        names.extend(name.rsplitn_str(3, "/").nth(2).map(|remote| remote.to_str_lossy().into_owned()));
    })?;
    names.remove(get_mirrored_remote(find_records_remote(repo).as_deref()));
    Ok(names)
}

/// Returns the remote whose mirror `refspec` updates, or `None` unless it exactly matches a refspec that this tool
/// writes.
fn parse_mirror_remote(refspec: &str) -> Option<&str> {
    let remote = refspec.split_once(MIRROR_REF_PREFIX)?.1.rsplitn(3, '/').nth(2)?;
    RecordNamespace::ALL.iter().any(|namespace| namespace.get_fetch_refspec(remote) == refspec).then_some(remote)
}

fn format_fetch_key(remote: &str) -> String {
    format!("remote.{remote}.fetch")
}
