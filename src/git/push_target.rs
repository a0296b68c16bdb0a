//! Directs a push of records to the repository that they are fetched from, and to no other.

use gix::remote::Direction;
use gix::url::{Scheme, Url};

use super::agent_environment::has_gemini_overrides;
use super::{ByteSlice, GitCommand, Repo};

/// A remote that exists only on the command line of one push.
const TEMPORARY_REMOTE: &str = "majordomus-records";
/// The settings of a remote, besides its URLs, that select or reach the receiving program.
const TRANSPORT_KEYS: [&str; 4] = ["receivepack", "proxy", "proxyAuthMethod", "vcs"];

impl Repo {
    /// Returns whether `git push REMOTE` could use a different URL than `git fetch REMOTE`.
    pub fn has_separate_push_url(&self, remote: &str) -> bool {
        let config = self.gix.config_snapshot();
        let mut rewrites = config.plumbing().sections_by_name("url").into_iter().flatten();
        self.get_config_values(&format!("remote.{remote}.url")).len() > 1
            || !self.get_config_values(&format!("remote.{remote}.pushurl")).is_empty()
            || rewrites.any(|section| section.value("pushInsteadOf").is_some())
            // The transport then reads a system config that this process has not read.
            || has_gemini_overrides()
    }

    /// Adds to `git` the global options for a push to `remote`, and returns it with the remote name to push to.
    pub(super) fn configure_push_target<'a>(&self, git: GitCommand, remote: &'a str) -> (GitCommand, &'a str) {
        let push_url = if self.has_separate_push_url(remote) { self.select_push_url(remote) } else { None };
        let Some(url) = push_url else {
            return (git.with_args(["-c", &format!("remote.{remote}.mirror=false")]), remote);
        };
        let inherited_settings =
            TRANSPORT_KEYS.map(|key| Some((key, self.get_config(&format!("remote.{remote}.{key}"))?)));
        // An explicit `pushurl` turns `pushInsteadOf` off. Variables keep a URL's password out of the process list.
        let settings =
            [("url", url.clone()), ("pushurl", url)].into_iter().chain(inherited_settings.into_iter().flatten());
        let git = settings.fold(git, |git, (key, value)| {
            let variable = format!("RECORDS_PUSH_{}", key.to_uppercase());
            git.with_args([format!("--config-env=remote.{TEMPORARY_REMOTE}.{key}={variable}")])
                .with_env(&variable, value)
        });
        (git, TEMPORARY_REMOTE)
    }

    /// Returns a configured push URL for the fetched repository, as with https fetch and ssh push, or else the fetch
    /// URL.
    fn select_push_url(&self, remote: &str) -> Option<String> {
        self.find_equivalent_push_url(remote).or_else(|| self.get_fetch_url(remote))
    }

    fn find_equivalent_push_url(&self, remote: &str) -> Option<String> {
        let configured_remote = self.gix.find_remote(remote).ok()?;
        let fetch_url = configured_remote.url(Direction::Fetch)?;
        let push_url = configured_remote.urls(Direction::Push).find(|url| is_same_repository(url, fetch_url))?;
        let push_url = push_url.to_bstring().to_string();
        // git applies `insteadOf` to it once more.
        let rewritten_remote = self.gix.remote_at(push_url.as_str()).ok()?;
        is_same_repository(rewritten_remote.url(Direction::Fetch)?, fetch_url).then_some(push_url)
    }
}

/// Returns whether two network URLs refer to the same repository. Ports must match if the schemes are equal.
fn is_same_repository(left: &Url, right: &Url) -> bool {
    get_location(left).is_some_and(|location| Some(location) == get_location(right))
        && (left.scheme != right.scheme || left.port_or_default() == right.port_or_default())
}

/// Returns the host and repository path of `url`, or `None` unless it is a network URL.
fn get_location(url: &Url) -> Option<(String, String)> {
    let path = url.path.to_str_lossy().trim_matches('/').trim_end_matches(".git").to_owned();
    let is_network_url = matches!(url.scheme, Scheme::Ssh | Scheme::Git | Scheme::Http | Scheme::Https);
    if is_network_url { Some((url.host()?.to_lowercase(), path)) } else { None }
}
