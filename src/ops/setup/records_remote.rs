//! The `init` steps that publish the records remote through the trunk and add it to other clones.

use std::path::{Path, PathBuf};

use super::error::{REMOTE_UNKNOWN, Result};
use super::log::{SetupComponent, SetupLog};
use super::project::ProjectFiles;
use crate::git::{Repo, is_remote_name, to_shared_url};
use crate::policy::settings::ConfigKey;
use crate::policy::trunk::find_primary_remote;
use crate::policy::{CONFIG_PATH, RECORDS_REMOTE_MISSING, RecordsRemote, RemoteSource, StoreContext};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Severity};
use crate::util::text::quote_shell_word;

const REMOTE_NOT_SHARED: DiagnosticCode = DiagnosticCode::new("remote_not_shared");
const UPGRADE_REQUIRED: DiagnosticCode = DiagnosticCode::new("upgrade_required");

/// The reason why `init` does not add the remote that the trunk names.
#[derive(Debug, thiserror::Error)]
enum UnsafeRemoteError {
    #[error("a remote named origin would become the source of the trunk")]
    NamedOrigin,
    #[error("{} does not exist", quote_shell_word(url))]
    PathNotFound { url: String },
    #[error("{} is inside a working tree, where a push would run tracked hooks", quote_shell_word(url))]
    InsideWorktree { url: String },
}

/// Writes `remote` into `[sync]`. If `project` is `None`, warns that the setting does not apply to other clones.
pub(super) fn share_remote(
    repo: &Repo,
    context: &StoreContext,
    project: Option<&ProjectFiles<'_>>,
    remote: &str,
    log: &mut SetupLog,
) -> Result<()> {
    let is_primary = find_primary_remote(repo).as_deref() == Some(remote);
    let team_remote = context.config.sync.remote.clone().or_else(|| ConfigKey::TeamRemote.get_text(repo));
    if is_primary && team_remote.is_none() && project.is_none_or(|project| !project.has_sync_remote()) {
        return Ok(());
    }
    let Some(project) = project.filter(|_| is_remote_name(remote)) else {
        if context.config.sync.remote.as_deref() != Some(remote) {
            let message = format!("only this clone sends records to {remote}; other clones are not covered");
            let hint = format!("to cover every clone, set `remote` under [sync] in {CONFIG_PATH}, on the trunk");
            log.add_diagnostic(Diagnostic::warning(REMOTE_NOT_SHARED, message).with_hint(hint));
        }
        return Ok(());
    };
    // Every clone has a primary remote, and in a fork its URL differs.
    let url = repo.get_fetch_url(remote).filter(|_| !is_primary).as_deref().and_then(to_shared_url);
    let url = url.map(|url| match repo.resolve_local_url(&url) {
        Some(path) if Path::new(&url).is_relative() && !url.starts_with("file://") => path.display().to_string(),
        _ => url,
    });
    let is_changed = project.set_sync_remote(remote, url.as_deref())?;
    log.add_step(SetupComponent::Remote, is_changed, format!("{CONFIG_PATH} names {remote} for every clone"));
    if is_changed {
        let message = format!("release 0.1.0 refuses a {CONFIG_PATH} that has [sync]");
        log.add_diagnostic(
            Diagnostic::info(UPGRADE_REQUIRED, message).with_hint("upgrade the server and the other clones first"),
        );
    }
    Ok(())
}

/// Adds the trunk's records remote if the clone lacks it. Returns the name of the records remote, or `None` if it is
/// unusable.
pub(super) fn install_remote(repo: &Repo, context: &StoreContext, log: &mut SetupLog) -> Result<Option<String>> {
    let config = &context.config.sync;
    let Some(remote) = RecordsRemote::from_config(repo, config) else {
        log.add_diagnostic(build_no_remote_warning().with_severity(Severity::Info));
        return Ok(None);
    };
    remote.persist_team_choice(repo)?;
    let is_missing = remote.source == RemoteSource::Trunk && !repo.list_remotes().contains(&remote.name);
    if let Some(url) = config.url.as_deref().filter(|_| is_missing) {
        match select_safe_url(repo, &remote.name, url) {
            Ok(url) => {
                repo.build_git_command(["remote", "add", "--", &remote.name, &url]).capture_stdout()?;
                log.add_step(
                    SetupComponent::Remote,
                    true,
                    format!("added {} at {url}, where the trunk keeps records", remote.name),
                );
                return Ok(Some(remote.name));
            }
            Err(reason) => {
                let message = format!("the remote for records in {CONFIG_PATH} was not added: {reason}");
                let hint = format!("add it with\ngit remote add records URL\ngit config {} records", ConfigKey::Remote);
                log.add_diagnostic(Diagnostic::warning(RECORDS_REMOTE_MISSING, message).with_hint(hint));
                return Ok(None);
            }
        }
    }
    // A contributor without access to that remote still gets the key and the hook.
    if let Err(error) = remote.validate_in_clone(repo) {
        log.add_diagnostic(error.to_diagnostic().with_severity(Severity::Warning));
        return Ok(None);
    }
    log.diagnostics.extend(remote.find_override(repo, config));
    Ok(Some(remote.name))
}

/// Returns the URL to add for the trunk's `url`. Rejects a remote through which the trunk could replace itself or
/// supply executable hooks.
fn select_safe_url(repo: &Repo, name: &str, url: &str) -> Result<String, UnsafeRemoteError> {
    if name == "origin" {
        return Err(UnsafeRemoteError::NamedOrigin);
    }
    if !Repo::is_local_url(url) {
        return Ok(url.to_owned());
    }
    let path = repo.resolve_local_url(url).ok_or_else(|| UnsafeRemoteError::PathNotFound { url: url.to_owned() })?;
    if list_worktree_roots(repo).any(|root| path.starts_with(root)) {
        return Err(UnsafeRemoteError::InsideWorktree { url: url.to_owned() });
    }
    let is_canonical = Path::new(url.strip_prefix("file://").unwrap_or(url)) == path;
    Ok(if is_canonical { url.to_owned() } else { path.display().to_string() })
}

/// Returns the canonical roots of this worktree and of the main worktree.
fn list_worktree_roots(repo: &Repo) -> impl Iterator<Item = PathBuf> {
    let common_directory = repo.common_dir().canonicalize().ok().filter(|path| path.ends_with(".git"));
    let main_root = common_directory.and_then(|path| Some(path.parent()?.to_owned()));
    repo.work_dir().and_then(|root| root.canonicalize().ok()).into_iter().chain(main_root)
}

pub(super) fn build_no_remote_warning() -> Diagnostic {
    Diagnostic::warning(REMOTE_UNKNOWN, "there is no remote for records, so they stay in this clone")
        .with_hint("add or choose one, then run `git majordomus init --remote NAME`")
}
