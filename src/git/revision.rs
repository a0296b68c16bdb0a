//! Resolves user-supplied revisions, and fetches objects that are missing from a partial clone.

use std::env;

use super::askpass::disable_prompts;
use super::error::Result;
use super::{ByteSlice, GitError, ObjectId, Repo};

impl Repo {
    /// Returns the tree of `revision`, which may use any `git rev-parse` syntax.
    pub fn resolve_tree(&self, revision: &str) -> Result<ObjectId> {
        // In `:/message` and `commit:path`, a suffix would be parsed as part of the name.
        let object = if revision.contains(':') {
            self.resolve_object_name(revision)?.map(|id| id.to_string())
        } else {
            Some(revision.to_owned())
        };
        if let Some(object) = object
            && let Some(tree) = self.resolve_object_name(&format!("{object}^{{tree}}"))?
        {
            return Ok(tree);
        }
        Err(GitError::RevisionNotFound { revision: revision.to_owned() })
    }

    fn resolve_object_name(&self, name: &str) -> Result<Option<ObjectId>> {
        let command = self.build_git_command(["rev-parse", "--verify", "--quiet", "--end-of-options", name]);
        let output = command.map_process(disable_prompts).capture_output()?;
        Ok(ObjectId::from_hex(output.stdout.trim()).ok())
    }

    /// Returns the object that `revision` resolves to, and its full ref name if it is a ref.
    pub fn resolve_revision(&self, revision: &str) -> Result<Option<(ObjectId, Option<String>)>> {
        let id = self.run_rev_parse(&[], revision)?;
        let name = self.run_rev_parse(&["--symbolic-full-name"], revision)?;
        Ok(id.parse().ok().map(|id| (id, name.starts_with("refs/").then_some(name))))
    }

    fn run_rev_parse(&self, options: &[&str], revision: &str) -> Result<String> {
        let command = self.build_git_command(["rev-parse", "--verify", "--quiet"]).with_args(options);
        let output = command.with_args(["--end-of-options", revision]).capture_output()?;
        Ok(output.stdout.trim().to_str_lossy().into_owned())
    }

    fn find_promisor(&self) -> Option<String> {
        self.list_remotes().into_iter().find(|remote| self.is_promisor(remote))
    }

    /// Returns the tree id of `commit`, and fetches the tree in a treeless clone.
    pub fn fetch_commit_tree(&self, commit: ObjectId) -> Result<ObjectId> {
        let tree = self.read_commit(commit)?.tree;
        self.fetch_missing_objects([tree]).map(|()| tree)
    }

    /// In a partial clone, fetches the blob at `path` if `tree` contains it and it is missing.
    pub fn fetch_file(&self, tree: ObjectId, path: &str) -> Result<()> {
        if self.is_partial() {
            self.fetch_missing_objects(self.find_tree_file(tree, path)?.map(|file| file.id))
        } else {
            Ok(())
        }
    }

    /// In a partial clone, fetches the missing `objects` in a single request. Fetching a tree includes its subtrees.
    pub fn fetch_missing_objects(&self, objects: impl IntoIterator<Item = ObjectId>) -> Result<()> {
        let Some(remote) = self.get_config("extensions.partialClone").or_else(|| self.find_promisor()) else {
            return Ok(());
        };
        let missing_ids: String =
            objects.into_iter().filter(|&id| !self.has_object(id)).map(|id| format!("{id}\n")).collect();
        if missing_ids.is_empty() {
            return Ok(());
        }
        if env::var_os("GIT_NO_LAZY_FETCH").is_some_and(|value| !value.is_empty() && value != "0" && value != "false") {
            return Err(GitError::LazyFetchDisabled);
        }
        let command = self.build_git_command([
            "-c",
            "fetch.negotiationAlgorithm=noop",
            "fetch",
            "--quiet",
            "--no-tags",
            "--stdin",
        ]);
        let command = command.with_args([
            "--no-write-fetch-head",
            "--no-auto-gc",
            "--recurse-submodules=no",
            "--filter=blob:none",
        ]);
        command
            .with_args(["--", &remote])
            .with_stdin(missing_ids)
            .map_process(disable_prompts)
            .capture_stdout()
            .map(drop)
    }
}
