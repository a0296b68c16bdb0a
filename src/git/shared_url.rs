//! Remote names and URLs that are tracked in a repository, and so are both public and untrusted.

use std::path::PathBuf;

use gix::url::{Scheme, Url};

use super::{ByteSlice, Repo, is_branch_name};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SharedUrlError {
    #[error("must not contain a password, a token or a query string; use a credential helper")]
    Credentials,
    #[error("must be an https, http, ssh, git or file URL, an scp-style address or a path")]
    Unsupported,
}

/// Returns whether git can only interpret `name` as a remote name, never as an option, a path or a URL.
pub fn is_remote_name(name: &str) -> bool {
    name.starts_with(|character: char| character.is_alphanumeric() || character == '_')
        && name.chars().all(|character| character.is_alphanumeric() || "-_./".contains(character))
        && is_branch_name(name)
}

/// Rejects credentials, and every URL that makes git run a remote helper or pass an option to ssh.
pub fn validate_shared_url(text: &str) -> Result<(), SharedUrlError> {
    let url = parse_url(text)?;
    let has_user_token = !matches!(url.scheme, Scheme::Ssh) && url.user().is_some();
    let has_query = url.scheme != Scheme::File && text.contains(['?', '#']);
    // git reads `user:password@host:path` as the host `user`.
    let has_scp_password = url.scheme == Scheme::Ssh
        && !text.contains("://")
        && text.split_once(':').is_some_and(|(_, path)| path.split('/').next().unwrap_or(path).contains('@'));
    if url.password().is_some() || has_user_token || has_query || has_scp_password {
        return Err(SharedUrlError::Credentials);
    }
    Ok(())
}

/// Returns `text` without its credentials, or `None` if the result would fail [`validate_shared_url`].
pub fn to_shared_url(text: &str) -> Option<String> {
    let sanitized_url = match text.split_once("://") {
        Some((scheme, remainder)) if scheme != "file" => {
            let (authority, path) = remainder.split_at(remainder.find('/')?);
            let (user_info, host) = authority.rsplit_once('@').unwrap_or(("", authority));
            let user = user_info.split(':').next().filter(|user| scheme.contains("ssh") && !user.is_empty());
            let user = user.map(|user| format!("{user}@")).unwrap_or_default();
            format!("{scheme}://{user}{host}{}", path.split(['?', '#']).next()?)
        }
        _ => text.to_owned(),
    };
    validate_shared_url(&sanitized_url).is_ok().then_some(sanitized_url)
}

impl Repo {
    /// Returns the configured fetch URL of `remote`, before any `insteadOf` rewrite.
    pub fn get_fetch_url(&self, remote: &str) -> Option<String> {
        // An empty value resets the list, and git fetches from the first that remains.
        self.get_config_values(&format!("remote.{remote}.url")).rsplit(String::is_empty).next()?.first().cloned()
    }

    pub fn is_local_url(url: &str) -> bool {
        parse_url(url).is_ok_and(|url| url.scheme == Scheme::File)
    }

    /// Returns the canonical directory of a path or `file://` URL, or `None` if it does not exist.
    pub fn resolve_local_url(&self, url: &str) -> Option<PathBuf> {
        let url = parse_url(url).ok().filter(|url| url.scheme == Scheme::File)?;
        let path = self.work_dir().unwrap_or(self.git_dir()).join(url.path.to_path().ok()?);
        path.canonicalize().ok().filter(|path| path.is_dir())
    }
}

fn parse_url(text: &str) -> Result<Url, SharedUrlError> {
    let is_remote_helper = text.split_once("::").is_some_and(|(prefix, _)| !prefix.contains(['/', '[']));
    let is_known_scheme =
        text.split_once("://").is_none_or(|(scheme, _)| ["https", "http", "ssh", "git", "file"].contains(&scheme));
    if is_remote_helper || !is_known_scheme || text.trim() != text || text.contains(char::is_control) {
        return Err(SharedUrlError::Unsupported);
    }
    let url = Url::try_from(text).map_err(|_| SharedUrlError::Unsupported)?;
    let is_option = [Some(text), url.user(), url.host()].into_iter().flatten().any(|part| part.starts_with('-'));
    if is_option || url.path.starts_with(b"-") { Err(SharedUrlError::Unsupported) } else { Ok(url) }
}
