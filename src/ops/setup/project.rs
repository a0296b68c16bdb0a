//! The files that `init` writes into `.majordomus/` for the user to commit.

use std::path::Path;

use toml_edit::{DocumentMut, value};

use super::error::{Result, SetupError};
use crate::git::{ObjectId, Repo};
use crate::policy::{CONFIG_DIRECTORY, CONFIG_PATH, Config, ConfigSource, SIGNERS_PATH, StoreContext};

use crate::util::files::rewrite_text;

const PROJECT_FILES: [&str; 2] = [CONFIG_PATH, SIGNERS_PATH];

const CONFIG_TEMPLATE: &str = "\
# Settings of git majordomus. They count as they stand on the trunk.

# [scan]
# interactive = [\"scripts/wizard.sh\"]   # meant for people, so they may ask
# exclude = [\"vendor/**\"]
";

pub struct ProjectFiles<'r> {
    repo: &'r Repo,
    worktree_root: &'r Path,
    config_text: Option<String>,
    config: Config,
}

impl<'r> ProjectFiles<'r> {
    /// Loads the project files in `worktree_root`. Fails if they cannot be edited safely.
    pub fn open(repo: &'r Repo, worktree_root: &'r Path) -> Result<Self> {
        if let Some(link) =
            [CONFIG_DIRECTORY].iter().chain(&PROJECT_FILES).find(|path| worktree_root.join(path).is_symlink())
        {
            return Err(SetupError::ProjectFileIsSymlink { path: link });
        }
        let config = Config::load(ConfigSource::Directory(worktree_root))?;
        Ok(Self {
            repo,
            worktree_root,
            config_text: ConfigSource::Directory(worktree_root).read_file(CONFIG_PATH)?,
            config,
        })
    }

    /// Returns whether the trunk has a project file that this checkout lacks. Creating it would conflict with the
    /// trunk's version.
    pub fn is_behind_trunk(&self, context: &StoreContext) -> Result<bool> {
        let Some(trunk) = &context.trunk else { return Ok(false) };
        for path in PROJECT_FILES {
            if !self.worktree_root.join(path).exists() && self.read_file_at_commit(trunk.commit, path)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Writes the repository identity into the config unless it or the trunk's config declares one. Returns whether the
    /// file changed.
    pub fn declare_identity(&self, context: &StoreContext) -> Result<bool> {
        let is_declared = self.config.repository.is_some() || context.config.repository.is_some();
        let text = self.config_text.as_deref().unwrap_or(CONFIG_TEMPLATE);
        let text = match context.identity.current_id.as_ref().filter(|_| !is_declared) {
            // A key that precedes all tables is always a top-level key.
            Some(identity) => {
                let comment = "# The identity that every record carries. Records with another are refused.";
                format!("{comment}\nrepository = \"{identity}\"\n\n{text}")
            }
            None if self.config_text.is_some() => return Ok(false),
            None => text.to_owned(),
        };
        rewrite_text(&self.worktree_root.join(CONFIG_PATH), &text)?;
        Ok(true)
    }

    pub fn has_sync_remote(&self) -> bool {
        self.config.sync.remote.is_some()
    }

    /// Sets `remote` and `url` under `[sync]`, keeping an existing `url` for the same repository. Returns whether the
    /// file changed.
    pub fn set_sync_remote(&self, remote: &str, url: Option<&str>) -> Result<bool> {
        let sync_config = &self.config.sync;
        let is_url_current = sync_config.url.as_ref().is_none_or(|url| self.repo.is_same_remote(remote, url));
        if sync_config.remote.as_deref() == Some(remote) && is_url_current {
            return Ok(false);
        }
        let text = ConfigSource::Directory(self.worktree_root).read_file(CONFIG_PATH)?.unwrap_or_default();
        let mut document: DocumentMut = text.parse()?;
        if !document.contains_key("sync") {
            // Appended as text, so that the table follows the file's trailing comments.
            document = format!("{}\n\n[sync]\n", text.trim_end()).parse()?;
        }
        let table = document["sync"].as_table_like_mut().ok_or(SetupError::SyncNotTable)?;
        table.insert("remote", value(remote));
        match url {
            Some(url) => table.insert("url", value(url)),
            None => table.remove("url"),
        };
        rewrite_text(&self.worktree_root.join(CONFIG_PATH), &document.to_string())?;
        Ok(true)
    }

    /// Returns the project files that differ from HEAD.
    pub fn list_uncommitted_paths(&self) -> Result<Vec<&'static str>> {
        let head = self.repo.read_head()?.commit;
        let mut paths = Vec::new();
        for path in PROJECT_FILES {
            let Some(worktree_text) = ConfigSource::Directory(self.worktree_root).read_file(path)? else { continue };
            let committed_text = head.map(|commit| self.read_file_at_commit(commit, path)).transpose()?.flatten();
            if committed_text.is_none_or(|committed_text| !committed_text.lines().eq(worktree_text.lines())) {
                paths.push(path);
            }
        }
        Ok(paths)
    }

    /// Returns the commands that commit only the project files, valid in the directory in which the command was
    /// started.
    pub fn format_commit_commands(&self) -> Vec<String> {
        let pathspec =
            format!("{}{CONFIG_DIRECTORY}", if self.repo.start_dir() == self.worktree_root { "" } else { ":/" });
        vec![format!("git add {pathspec}"), format!("git commit -m 'Set up git majordomus' {pathspec}")]
    }

    fn read_file_at_commit(&self, commit: ObjectId, path: &str) -> Result<Option<String>> {
        Ok(ConfigSource::Tree(self.repo, self.repo.read_commit(commit)?.tree).read_file(path)?)
    }
}
