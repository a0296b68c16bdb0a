//! The `check_command` and `scan` tools, which find commands that block on interactive input.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::McpTool;
use super::tool::ToolAccess::Local;
use super::tool::ToolEffect::Validation;
use super::workspace::ToolWorkspace;
use crate::frontend::result::Result;
use crate::ops::check::{CheckReport, CheckRequest};
use crate::ops::scan;
use crate::ops::scan::{ScanReport, ScanTarget};
use crate::shell::{AnalysisOptions, StdinKind};
use crate::util::diagnostic::{Failure, Report};

pub fn build_tools() -> Vec<McpTool<ToolWorkspace>> {
    vec![
        McpTool::new(
            "check_command",
            (Validation, Local),
            "Report whether a shell command line would wait for a key press (a pager, an editor, a prompt) or never \
             exit, and what to run instead. It runs nothing. No findings means that nothing in it is known to wait.",
            check_command,
        ),
        McpTool::new(
            "scan",
            (Validation, Local),
            "Find commands that wait for a key press in the repository's scripts, CI definitions, Makefiles, \
             Dockerfiles and package.json. It changes no file.",
            scan_files,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CheckToolArguments {
    /// The whole command line.
    command: String,
    /// Assume no terminal, and a stdin that never closes.
    #[serde(default)]
    no_terminal: bool,
}

fn check_command(workspace: &ToolWorkspace, arguments: CheckToolArguments) -> Result<Report<CheckReport>> {
    let options = if arguments.no_terminal {
        AnalysisOptions::without_terminal(StdinKind::OpenPipe)
    } else {
        AnalysisOptions::for_terminal()
    };
    Ok(crate::ops::check::check_command(CheckRequest {
        command: &arguments.command,
        directory: &workspace.directory,
        options,
    })?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ScanToolArguments {
    /// The files and directories to scan. Default: every tracked file.
    #[serde(default)]
    paths: Vec<PathBuf>,
    /// Scan the index content of the files that a commit would add or modify.
    #[serde(default)]
    staged: bool,
    /// Scan the files of this commit.
    rev: Option<String>,
}

fn scan_files(
    workspace: &ToolWorkspace,
    ScanToolArguments { paths, staged, rev }: ScanToolArguments,
) -> Result<Report<ScanReport>> {
    let target = match (staged, rev) {
        (false, None) => ScanTarget::WorkingTree,
        (true, None) => ScanTarget::Staged,
        (false, Some(rev)) => ScanTarget::Revision(rev),
        (true, Some(_)) => return Err(Failure::new_usage_error("specify staged or rev, not both")),
    };
    paths.iter().try_for_each(|path| workspace.ensure_inside_worktree(path))?;
    Ok(scan::scan_project(&scan::ScanRequest {
        directory: workspace.directory.clone(),
        paths,
        target,
        ..Default::default()
    })?)
}
