//! Resolves the working directory of each call, since an agent can switch worktrees while its server keeps running.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Context;
use rmcp::model::JsonObject;
use serde_json::json;

use super::idle_requests::IdleRequests;
use super::schema::add_property;
use super::server::{ToolCall, ToolHost};
use super::tool::{McpTool, ToolResponse, parse_arguments};
use crate::frontend::result::Result;
use crate::git::Repo;
use crate::policy::SyncMode;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Failure};
use crate::util::log::log_dropped_error;

const OUTSIDE_REPOSITORY: DiagnosticCode = DiagnosticCode::new("outside_repository");

/// The timeout of one sync. Clients time out after 60 seconds, and an operation may contact the remote twice.
pub const MCP_SYNC_TIMEOUT: Duration = Duration::from_secs(20);

/// Opens a workspace for each call, relative to the directory in which the server started.
pub struct WorkspaceHost {
    directory: PathBuf,
    /// The git common directory, cached because `directory` may be a worktree that is removed later.
    common_dir: OnceLock<PathBuf>,
    idle_requests: IdleRequests,
}

/// The directory and repository of one call. The repository is reopened per call, so branch and configuration changes
/// apply immediately.
pub struct ToolWorkspace {
    pub directory: PathBuf,
    pub client_name: Option<String>,
    pub idle_requests: IdleRequests,
    repo: Result<Repo>,
}

impl WorkspaceHost {
    pub fn new(directory: PathBuf) -> Self {
        let host = Self { directory, common_dir: OnceLock::new(), idle_requests: IdleRequests::default() };
        host.get_common_dir();
        host
    }

    fn get_common_dir(&self) -> Option<&PathBuf> {
        self.common_dir.get().or_else(|| {
            let repo = log_dropped_error(Repo::discover_from(&self.directory), "open the server's repository")?;
            let common_dir = resolve_common_dir(&repo)?;
            Some(self.common_dir.get_or_init(|| common_dir))
        })
    }

    fn open_workspace(&self, call: &mut ToolCall) -> Result<ToolWorkspace> {
        if let (Err(_), Some(common_dir)) = (env::current_dir(), self.common_dir.get()) {
            // gix cannot open a repository if the working directory of the process has been removed.
            env::set_current_dir(common_dir)
                .with_context(|| format!("cannot change directory to {}", common_dir.display()))?;
        }
        let cwd: Option<PathBuf> = parse_arguments(call.arguments.remove("cwd").unwrap_or_default())?;
        let directory = self.directory.join(cwd.unwrap_or_default());
        let Some(directory) = directory.canonicalize().ok().filter(|directory| directory.is_dir()) else {
            return Err(Failure::new_usage_error(format!("cwd: {} is not a directory", directory.display())));
        };
        let repo = Repo::discover_from(&directory).map_err(Failure::from);
        let common_dir = repo.as_ref().ok().and_then(resolve_common_dir);
        if directory != self.directory && (common_dir.is_none() || common_dir.as_ref() != self.get_common_dir()) {
            return Err(make_outside_repository_error(&directory));
        }
        Ok(ToolWorkspace {
            directory,
            client_name: call.client_name.take(),
            idle_requests: self.idle_requests.clone(),
            repo,
        })
    }
}

impl ToolHost for WorkspaceHost {
    type Context = ToolWorkspace;

    fn call_tool(&self, tool: &McpTool<ToolWorkspace>, mut call: ToolCall) -> ToolResponse {
        self.open_workspace(&mut call).map_or_else(ToolResponse::from, |workspace| {
            let branch =
                workspace.repo.as_ref().ok().and_then(|repo| log_dropped_error(repo.read_head(), "read HEAD")?.branch);
            let mut response = tool.run_handler(&workspace, call.arguments);
            response.body["branch"] = json!(branch);
            response
        })
    }

    fn extend_schemas([input_schema, output_schema]: &mut [JsonObject; 2]) {
        let cwd_description = "Your working directory, if it is another directory or worktree of this repository.";
        add_property(input_schema, "cwd", json!({"type": "string", "description": cwd_description}));
        let branch_description = "The branch that is checked out where the call ran; null on a detached HEAD.";
        add_property(output_schema, "branch", json!({"type": ["string", "null"], "description": branch_description}));
    }
}

impl ToolWorkspace {
    pub fn get_repo(&self) -> Result<&Repo> {
        self.repo.as_ref().map_err(Failure::clone)
    }

    /// Returns the sync mode of a writing tool. It syncs if the call or auto-sync asks for it.
    pub fn get_sync_mode(&self, is_requested: bool) -> Result<SyncMode> {
        let sync_mode = SyncMode::from_flag(is_requested, MCP_SYNC_TIMEOUT).apply_auto_sync(self.get_repo()?)?;
        Ok(sync_mode.map_timeout(|_| MCP_SYNC_TIMEOUT))
    }

    /// Rejects a `path` that resolves outside this worktree, since the server may have wider access than the agent's
    /// sandbox.
    pub fn ensure_inside_worktree(&self, path: &Path) -> Result<()> {
        let worktree_root = self.repo.as_ref().ok().and_then(Repo::work_dir).unwrap_or(&self.directory);
        let worktree_root =
            worktree_root.canonicalize().with_context(|| format!("cannot resolve {}", worktree_root.display()))?;
        match self.directory.join(path).canonicalize() {
            Ok(canonical_path) if !canonical_path.starts_with(worktree_root) => {
                Err(make_outside_repository_error(path))
            }
            _ => Ok(()),
        }
    }
}

fn resolve_common_dir(repo: &Repo) -> Option<PathBuf> {
    log_dropped_error(repo.common_dir().canonicalize(), "resolve the git common directory")
}

fn make_outside_repository_error(path: &Path) -> Failure {
    let message = format!("{} is not in this server's repository", path.display());
    Failure::new_refusal(vec![Diagnostic::error(OUTSIDE_REPOSITORY, message)])
        .with_hint("start a server there, with `git -C DIR majordomus mcp`")
}
