//! Writes history through `git fast-import`.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Stdio};

use anyhow::{Context, Result, ensure};
use git_majordomus::policy::SIGNERS_PATH;

use crate::fixture::BenchFixture;

/// The `repository` setting of the generated projects.
pub const REPOSITORY_IDENTITY: &str = "benchmark";

/// The fast-import mark of a written commit.
#[derive(Clone, Copy)]
pub struct CommitMark(usize);

pub struct FastImporter {
    child: Child,
    stream: BufWriter<ChildStdin>,
    commit_count: usize,
}

impl FastImporter {
    pub fn new(fixture: &BenchFixture, repository: &Path) -> Result<Self> {
        let mut child =
            fixture.build_git_command(repository, "fast-import --quiet").to_command().stdin(Stdio::piped()).spawn()?;
        Ok(Self { stream: BufWriter::new(child.stdin.take().context("no stdin")?), child, commit_count: 0 })
    }

    /// Creates `remote.git` and its `clone` in `directory`. The trunk contains the policy files and the commits that
    /// `populate` writes.
    pub fn create_project(
        fixture: &BenchFixture,
        directory: &Path,
        populate: impl FnOnce(&mut Self, CommitMark) -> Result<()>,
    ) -> Result<()> {
        fixture.build_git_command(directory, "init -q --bare remote.git").run_checked()?;
        let mut importer = Self::new(fixture, &directory.join("remote.git"))?;
        let policy_files = [
            (".majordomus/config.toml".to_owned(), format!("repository = \"{REPOSITORY_IDENTITY}\"\n")),
            (SIGNERS_PATH.to_owned(), fixture.device_key.to_signers_line() + &fixture.approver_key.to_signers_line()),
        ];
        let root_commit = importer.write_commit("main", None, policy_files)?;
        populate(&mut importer, root_commit)?;
        importer.finish_import()?;
        fixture.build_git_command(&directory.join("remote.git"), "pack-refs --all").run_checked()?;
        fixture.build_git_command(directory, "clone -q --no-hardlinks remote.git clone").run_checked()?;
        // Use a relative URL, so that a copy of the directory refers to the copied remote.
        fixture.build_git_command(&directory.join("clone"), "remote set-url origin ../remote.git").run_checked()?;
        Ok(fs::create_dir_all(directory.join("remote.git/hooks"))?)
    }

    /// Writes a commit on `branch` that adds `files`, given as pairs of path and content.
    pub fn write_commit(
        &mut self,
        branch: &str,
        parent: Option<CommitMark>,
        files: impl IntoIterator<Item = (String, String)>,
    ) -> Result<CommitMark> {
        let author = format!("Bench <bench@example.invalid> {}", 1_700_000_000 + self.commit_count);
        let mark = self.begin_commit(&format!("refs/heads/{branch}"), &author, "Work\n", parent)?;
        files.into_iter().try_for_each(|(path, content)| self.write_file(&path, &content))?;
        Ok(mark)
    }

    /// Starts a commit on `ref_name` with the files of `parent`. `author` must end with a Unix timestamp.
    pub fn begin_commit(
        &mut self,
        ref_name: &str,
        author: &str,
        message: &str,
        parent: Option<CommitMark>,
    ) -> Result<CommitMark> {
        self.commit_count += 1;
        if parent.is_none() {
            writeln!(self.stream, "reset {ref_name}")?;
        }
        writeln!(self.stream, "commit {ref_name}\nmark :{}\ncommitter {author} +0000", self.commit_count)?;
        self.write_data(message)?;
        if let Some(CommitMark(parent)) = parent {
            writeln!(self.stream, "from :{parent}")?;
        }
        Ok(CommitMark(self.commit_count))
    }

    pub fn delete_all_files(&mut self) -> Result<()> {
        Ok(writeln!(self.stream, "deleteall")?)
    }

    pub fn write_file(&mut self, path: &str, content: &str) -> Result<()> {
        writeln!(self.stream, "M 100644 inline {path}")?;
        self.write_data(content)
    }

    pub fn finish_import(mut self) -> Result<()> {
        drop(self.stream.into_inner()?);
        ensure!(self.child.wait()?.success(), "git fast-import failed");
        Ok(())
    }

    fn write_data(&mut self, text: &str) -> Result<()> {
        Ok(writeln!(self.stream, "data {}\n{text}", text.len())?)
    }
}
