//! Declares the arguments of `scan` and `explain`, and calls their operations.

use std::env;
use std::path::PathBuf;

use anyhow::Context;

use super::{explain, github, sarif, text};
use crate::frontend::result::Result;
use crate::frontend::terminal::output::{OutputFormat, ReportPrinter, print_diagnostics, print_json, print_raw};
use crate::frontend::terminal::progress::run_with_spinner;
use crate::ops::scan;
use crate::ops::scan::{BaselineEdit, RuleId, ScanRequest, ScanTarget};
use crate::util::diagnostic::Outcome;

#[derive(clap::Subcommand)]
pub enum ScanCommand {
    /// Find commands that wait for a key press in scripts, CI definitions, Makefiles, Dockerfiles and package.json
    #[command(after_help = "Examples:
  git majordomus scan                    every tracked file
  git majordomus scan --staged           in a pre-commit hook
  git majordomus scan --format github    in a workflow
  git majordomus scan --write-baseline   accept today's findings, and refuse new ones

Exits 10 on findings and on stale baseline entries. To keep a command that is meant for a person, write
`# majordomus: allow RULE -- reason` on its line or the line above.")]
    Scan(ScanCommandOptions),
    /// Explain why a rule exists and what to write instead
    #[command(after_help = "Examples:\n  git majordomus explain pager-blocks\n  git majordomus explain")]
    Explain {
        /// Without one, list the rules
        rule: Option<RuleId>,
    },
}

#[derive(clap::Args)]
pub struct ScanCommandOptions {
    /// Scan only these files and directories
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Scan what a commit would add or change, as it is in the index
    #[arg(long, conflicts_with_all = ["rev", "fix", "write_baseline", "tighten"])]
    staged: bool,
    /// Scan the files of a commit, under its own settings
    #[arg(long, conflicts_with_all = ["fix", "write_baseline", "tighten"])]
    rev: Option<String>,
    /// Apply the rewrites that grant nothing, such as git --no-pager; never a yes
    #[arg(long)]
    fix: bool,
    /// Record the current findings in the baseline
    #[arg(long, conflicts_with = "tighten")]
    write_baseline: bool,
    /// Lower the baseline's stale entries, and raise none
    #[arg(long)]
    tighten: bool,
    /// Scan each rule's positive and negative examples, and fail unless exactly the positive ones are found
    #[arg(long, conflicts_with_all = ["paths", "staged", "rev", "fix", "write_baseline", "tighten"])]
    self_test: bool,
}

impl ScanCommand {
    pub fn run_command(self, output: ReportPrinter) -> Result<Outcome> {
        match self {
            Self::Scan(arguments) if arguments.self_test => output.print_report(&scan::run_self_test()),
            Self::Scan(arguments) => arguments.run_scan(output),
            Self::Explain { rule } => explain::run_explain(rule, output),
        }
    }
}

impl ScanCommandOptions {
    fn run_scan(self, output: ReportPrinter) -> Result<Outcome> {
        let target = match self.rev {
            Some(revision) => ScanTarget::Revision(revision),
            None if self.staged => ScanTarget::Staged,
            None => ScanTarget::WorkingTree,
        };
        let baseline_edit = if self.write_baseline {
            Some(BaselineEdit::Write)
        } else if self.tighten {
            Some(BaselineEdit::Tighten)
        } else {
            None
        };
        let request = ScanRequest {
            directory: env::current_dir().context("cannot read the current directory")?,
            paths: self.paths,
            target,
            fix: self.fix,
            baseline_edit,
        };
        let report = run_with_spinner("Scanning", || scan::scan_project(&request))?;
        match output.format {
            OutputFormat::Text => {
                print_diagnostics(&report.diagnostics);
                text::print_scan_report(&report.body)?;
            }
            OutputFormat::Json => print_json(&report)?,
            OutputFormat::Github => print_raw(&github::format_annotations(&report))?,
            OutputFormat::Sarif => {
                print_diagnostics(&report.diagnostics);
                print_json(&sarif::build_sarif_log(&report))?;
            }
        }
        Ok(report.outcome)
    }
}
