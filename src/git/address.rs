//! Determines whether two remote names or URLs refer to the same repository.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use gix::remote::Direction;
use gix::url::{Scheme, Url};

use super::askpass::disable_prompts;
use super::{ByteSlice, Repo};
use crate::util::log::log_dropped_error;
use crate::util::process::Process;
use crate::util::text::quote_shell_word;

const SSH_CONFIG_TIMEOUT: Duration = Duration::from_secs(5);
/// Forges serve one repository under these subdomains too, as in `ssh.github.com` and `altssh.gitlab.com`.
const FORGE_SUBDOMAINS: [&str; 3] = ["ssh.", "altssh.", "www."];

/// A URL without its user, port and `.git` suffix, which vary between the transports of one forge.
#[derive(PartialEq)]
enum RemoteAddress {
    Directory(PathBuf),
    Host { host: String, path: String, is_ssh: bool },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RemoteComparison {
    Different,
    /// The paths are equal, and ssh could not resolve a host that may be an alias.
    Unknown,
    Same,
}

impl Repo {
    /// Returns whether both arguments refer to the same repository. Each is a remote name or a URL.
    pub fn is_same_remote(&self, first_remote: &str, second_remote: &str) -> bool {
        self.compare_remotes(first_remote, second_remote) == RemoteComparison::Same
    }

    /// Like [`Self::is_same_remote`], but also true where an ssh host alias cannot be resolved.
    pub fn may_be_same_remote(&self, first_remote: &str, second_remote: &str) -> bool {
        self.compare_remotes(first_remote, second_remote) != RemoteComparison::Different
    }

    fn compare_remotes(&self, first_remote: &str, second_remote: &str) -> RemoteComparison {
        if first_remote == second_remote {
            return RemoteComparison::Same;
        }
        let left = self.list_addresses(first_remote);
        let right = self.list_addresses(second_remote);
        let pairs = left.iter().flat_map(|left| right.iter().map(move |right| (left, right)));
        pairs.map(|(left, right)| self.compare_addresses(left, right)).max().unwrap_or(RemoteComparison::Different)
    }

    /// Compares two addresses. Runs ssh only if the paths are equal and the host names differ.
    fn compare_addresses(&self, left: &RemoteAddress, right: &RemoteAddress) -> RemoteComparison {
        match (left, right) {
            (
                RemoteAddress::Host { host, path, is_ssh },
                RemoteAddress::Host { host: other_host, path: other_path, is_ssh: is_other_ssh },
            ) if path == other_path => {
                if host.eq_ignore_ascii_case(other_host) {
                    return RemoteComparison::Same;
                }
                match self.resolve_host(host, *is_ssh).zip(self.resolve_host(other_host, *is_other_ssh)) {
                    Some((left, right)) if left == right => RemoteComparison::Same,
                    Some(_) => RemoteComparison::Different,
                    None => RemoteComparison::Unknown,
                }
            }
            _ if left == right => RemoteComparison::Same,
            _ => RemoteComparison::Different,
        }
    }

    fn resolve_host(&self, host: &str, is_ssh: bool) -> Option<String> {
        let host = if is_ssh { self.query_ssh_hostname(host)? } else { host.to_owned() }.to_lowercase();
        Some(FORGE_SUBDOMAINS.iter().find_map(|prefix| host.strip_prefix(prefix)).unwrap_or(&host).to_owned())
    }

    /// Returns the `HostName` of `alias`, using the ssh command that git would run. `-G` prints it without connecting.
    fn query_ssh_hostname(&self, alias: &str) -> Option<String> {
        let program = env::var("GIT_SSH").ok().map(|program| quote_shell_word(&program).into_owned());
        let commands = [env::var("GIT_SSH_COMMAND").ok(), self.get_config("core.sshCommand"), program];
        let command = commands.into_iter().flatten().find(|command| !command.trim().is_empty());
        let script = format!("{} \"$@\"", command.as_deref().unwrap_or("ssh"));
        let ssh = Process::new("sh")
            .with_args(["-c", &script, "ssh", "-G", "--", alias])
            .with_current_dir(self.work_dir().unwrap_or(self.git_dir()));
        let settings = log_dropped_error(
            disable_prompts(ssh).with_timeout(SSH_CONFIG_TIMEOUT).capture_stdout(),
            "resolve an ssh host alias",
        )?;
        settings.to_str_lossy().lines().find_map(|line| line.strip_prefix("hostname ")).map(str::to_owned)
    }

    fn list_addresses(&self, target: &str) -> Vec<RemoteAddress> {
        let remote = self.gix.find_remote(target).ok().or_else(|| self.gix.remote_at(target).ok());
        let urls = remote
            .iter()
            .flat_map(|remote| [Direction::Fetch, Direction::Push].map(|direction| remote.urls(direction)));
        let mut addresses: Vec<_> = urls.flatten().filter_map(|url| self.normalize_url(url)).collect();
        addresses.dedup();
        addresses
    }

    fn normalize_url(&self, url: &Url) -> Option<RemoteAddress> {
        let path = url.path.to_str_lossy();
        if url.scheme != Scheme::File {
            let path = path.trim_matches('/').trim_end_matches(".git").to_lowercase();
            return Some(RemoteAddress::Host { host: url.host()?.to_owned(), path, is_ssh: url.scheme == Scheme::Ssh });
        }
        // The suffixes that git tries, in the same order.
        let base_directory = self.work_dir().unwrap_or(self.git_dir());
        let path = path.trim_end_matches('/');
        let candidates =
            ["/.git", "", ".git/.git", ".git"].map(|suffix| base_directory.join(format!("{path}{suffix}")));
        candidates.iter().find_map(|candidate| candidate.canonicalize().ok()).map(RemoteAddress::Directory)
    }
}
