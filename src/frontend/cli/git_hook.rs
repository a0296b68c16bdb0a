//! The arguments of the `hook pre-push`, `hook pre-receive` and `hook pull-request` commands.

use crate::frontend::git_hooks;
use crate::frontend::result::Result;
use crate::frontend::terminal::output::ReportPrinter;
use crate::util::diagnostic::Outcome;

#[derive(clap::Subcommand)]
pub enum GitHookCommand {
    /// Check a push before it leaves this clone; git lists its refs on stdin
    #[command(after_help = "Example, in .git/hooks/pre-push:\n  exec git majordomus hook pre-push \"$@\"")]
    PrePush {
        /// The remote's name, or its URL if it has none [default: origin]
        remote: Option<String>,
        /// The remote's URL
        url: Option<String>,
        /// For the hook in git config: leave the check to the hook file, if git runs one that makes it
        #[arg(long)]
        from_config: bool,
    },
    /// Check a push before this repository accepts it; git lists its refs on stdin
    #[command(after_help = "Example, in hooks/pre-receive:\n  exec git majordomus hook pre-receive")]
    PreReceive,
    /// In CI: refuse the findings that HEAD adds to a branch, under that branch's settings and baseline
    #[command(after_help = "Example:\n  git majordomus hook pull-request origin/main")]
    PullRequest {
        /// The branch that HEAD is to be merged into
        base: String,
    },
}

impl GitHookCommand {
    pub fn run_hook(self, output: ReportPrinter) -> Result<Outcome> {
        match self {
            Self::PrePush { remote, url, from_config } => git_hooks::run_pre_push(remote, url, from_config, output),
            Self::PreReceive => git_hooks::run_pre_receive(output),
            Self::PullRequest { base } => git_hooks::run_pull_request(&base, output),
        }
    }
}
