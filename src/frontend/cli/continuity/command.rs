//! Declares the arguments of the `continuity` subcommands, and calls their operations.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use crate::frontend::cli::options::{RetractOptions, SyncOptions, TimeoutOptions};
use crate::frontend::result::Result;
use crate::frontend::terminal::output::ReportPrinter;
use crate::frontend::terminal::progress::run_with_spinner;
use crate::frontend::terminal::text_buffer::{RenderText, TextBuffer};
use crate::git::Repo;
use crate::ops::continuity;
use crate::ops::continuity::{CloseRequest, FetchRequest, LogRequest, PlanRequest, PublishRequest};
use crate::ops::retraction::retract_record;
use crate::record::RecordNamespace;
use crate::sync::SyncSummary;
use crate::util::diagnostic::{Failure, Outcome, Report};
use crate::util::text::{InputSource, parse_duration};

#[derive(clap::Subcommand)]
pub enum ContinuityCommand {
    /// Check, sign and store a handover
    #[command(after_help = "Example:\n  git majordomus continuity publish handover.md --sync")]
    Publish(PublishOptions),
    /// Print the sections of a handover, to fill in
    #[command(after_help = "Example:\n  git majordomus continuity template >handover.md")]
    Template,
    /// Exchange handovers with the remote
    #[command(after_help = "Example:\n  git majordomus continuity sync --timeout 10s")]
    Sync {
        /// Replace the remote's altered copies of records with this clone's originals, even if a secret was purged
        #[arg(long)]
        repair: bool,
        #[command(flatten)]
        timeout_options: TimeoutOptions,
    },
    /// Show this checkout's handover state and the resumable handovers
    #[command(after_help = "Example:\n  git majordomus continuity status")]
    Status(FetchOptions),
    /// Draw the lineage
    #[command(after_help = "Example:\n  git majordomus continuity log --all --limit 20")]
    Log {
        /// Any record of the line to draw [default: this checkout's line]
        id: Option<String>,
        /// Show at most this many records [default: 50, or no limit with --all]
        #[arg(long, short = 'n', value_name = "N")]
        limit: Option<usize>,
        /// Draw every line
        #[arg(long)]
        all: bool,
    },
    /// Print one handover in full
    #[command(after_help = "Example:\n  git majordomus continuity show 3fa9c1")]
    Show {
        /// The record, by id or a unique prefix [default: the one that `plan` would take]
        id: Option<String>,
        /// Print its text even if its signer is not trusted
        #[arg(long)]
        untrusted: bool,
    },
    /// Report whether a handover can be resumed here, and change nothing
    #[command(after_help = "Example:\n  git majordomus continuity plan --sync")]
    Plan(PlanOptions),
    /// Resume a handover, if its plan is ready
    #[command(after_help = "Example:\n  git majordomus continuity resume --sync")]
    Resume(PlanOptions),
    /// Close a head, or all heads that have landed or are old
    #[command(after_help = "Example:\n  git majordomus continuity close --landed --sync")]
    Close(CloseOptions),
    /// Check every record again, with no cache
    #[command(after_help = "Example:\n  git majordomus continuity verify")]
    Verify,
    /// Unpublish a handover and all that follow it, in every clone
    #[command(after_help = "Example:\n  git majordomus continuity retract 3fa9c1 --yes --sync")]
    Retract(RetractOptions),
}

#[derive(clap::Args)]
pub struct PublishOptions {
    /// The handover, in Markdown; `-` is stdin
    #[arg(required_unless_present = "message", conflicts_with = "message")]
    file: Option<PathBuf>,
    /// The handover itself, instead of a file
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// The issue that the work is for [default: the previous handover's]
    #[arg(long)]
    issue: Option<String>,
    /// A path that the work concerns, relative to the repository root [default: the previous handover's]
    #[arg(long = "path", value_name = "PATH")]
    paths: Vec<String>,
    /// The agent that is handing over
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Also follow this head, ending a divergence
    #[arg(long, value_name = "ID")]
    join: Vec<String>,
    /// Start a new line instead of following this branch's last handover
    #[arg(long, conflicts_with = "join")]
    new_line: bool,
    /// Write paths in this checkout as relative ones, and this machine's home directory as ~
    #[arg(long)]
    relative_paths: bool,
    /// Check it, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    sync: SyncOptions,
}

#[derive(clap::Args)]
pub struct PlanOptions {
    /// The handover, by id or a unique prefix [default: this branch's, else the only open one]
    id: Option<String>,
    /// Proceed despite the source or conflict blocker with this code
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    accept: Vec<String>,
    #[command(flatten)]
    fetch: FetchOptions,
}

#[derive(clap::Args)]
pub struct FetchOptions {
    /// Fetch from the remote first, and fail if that fails; nothing is pushed
    #[arg(long)]
    sync: bool,
    /// The timeout for contacting the remote [default: 60s with --sync, 10s under auto-sync]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<Duration>,
}

#[derive(clap::Args)]
pub struct CloseOptions {
    /// The head, by id or a unique prefix [default: this branch's]
    #[arg(conflicts_with_all = ["landed", "older_than"])]
    id: Option<String>,
    /// The reason for closing
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    /// Close every head whose commits are on the trunk
    #[arg(long)]
    landed: bool,
    /// Close every head of this device that is older than this; with --landed, only those that are both
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    older_than: Option<Duration>,
    /// With --older-than, also close the heads that other devices signed
    #[arg(long, requires = "older_than")]
    all_devices: bool,
    /// List what would be closed, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    sync: SyncOptions,
}

impl ContinuityCommand {
    pub fn run_command(self, output: ReportPrinter) -> Result<Outcome> {
        match self {
            Self::Template => output.print_report(&Report::new(
                TemplateReport { template: continuity::render_handover_template() },
                Vec::new(),
            )),
            Self::Publish(options) => {
                let request = options.into_request()?;
                run_in_current_repo(output, "Publishing", |repo| continuity::publish_handover(repo, &request))
            }
            Self::Sync { repair, timeout_options: TimeoutOptions { timeout } } => {
                run_in_current_repo(output, "Syncing", |repo| {
                    let sync_result = if repair {
                        continuity::repair_remote(repo, timeout)
                    } else {
                        continuity::sync_with_remote(repo, timeout)
                    };
                    sync_result.map(|report| {
                        Report::new(LineageSyncReport(report.body), report.diagnostics).with_outcome(report.outcome)
                    })
                })
            }
            Self::Status(fetch) => {
                run_in_current_repo(output, "Reading records", |repo| continuity::get_status(repo, fetch.into()))
            }
            Self::Log { id, limit, all } => run_in_current_repo(output, "Reading records", |repo| {
                continuity::get_log(repo, &LogRequest { id, include_all_lineages: all, limit })
            }),
            Self::Show { id, untrusted } => run_in_current_repo(output, "Reading records", |repo| {
                continuity::show_record(repo, id.as_deref(), untrusted)
            }),
            Self::Plan(options) => {
                run_in_current_repo(output, "Planning", |repo| continuity::plan_resume(repo, &options.into()))
            }
            Self::Resume(options) => {
                run_in_current_repo(output, "Planning", |repo| continuity::resume_handover(repo, &options.into()))
            }
            Self::Close(CloseOptions { id, reason, landed, older_than, all_devices, dry_run, sync }) => {
                let request = CloseRequest {
                    id,
                    reason,
                    only_landed: landed,
                    older_than,
                    all_devices,
                    dry_run,
                    sync_mode: sync.get_sync_mode(),
                };
                run_in_current_repo(output, "Closing", |repo| continuity::close_handovers(repo, &request))
            }
            Self::Verify => run_in_current_repo(output, "Verifying", continuity::verify_records),
            // No spinner, because `ssh-keygen` may prompt for a passphrase.
            Self::Retract(options) => output.print_report(&retract_record(
                &Repo::discover_from_current_dir()?,
                RecordNamespace::Continuity,
                &options.into(),
            )?),
        }
    }
}

fn run_in_current_repo<T: Serialize + RenderText, E: Into<Failure>>(
    output: ReportPrinter,
    progress_label: &'static str,
    operation: impl FnOnce(&Repo) -> Result<Report<T>, E>,
) -> Result<Outcome> {
    let repo = Repo::discover_from_current_dir()?;
    output.print_report(&run_with_spinner(progress_label, || operation(&repo)).map_err(Into::into)?)
}

impl PublishOptions {
    fn into_request(self) -> Result<PublishRequest> {
        let Self { file, message, issue, paths, agent, join, new_line, relative_paths, dry_run, sync } = self;
        let body = match message {
            Some(message) => message,
            None => continuity::read_body(&InputSource::from(file.as_deref().unwrap_or(Path::new("-"))))?,
        };
        Ok(PublishRequest {
            body,
            file,
            issue,
            paths,
            agent,
            join_ids: join,
            new_lineage: new_line,
            relative_paths,
            dry_run,
            sync_mode: sync.get_sync_mode(),
        })
    }
}

impl From<PlanOptions> for PlanRequest {
    fn from(PlanOptions { id, accept, fetch }: PlanOptions) -> Self {
        Self { id, accepted_codes: accept, fetch: fetch.into() }
    }
}

impl From<FetchOptions> for FetchRequest {
    fn from(FetchOptions { sync, timeout }: FetchOptions) -> Self {
        Self { is_required: sync, timeout }
    }
}

#[derive(Serialize)]
struct TemplateReport {
    template: String,
}

impl RenderText for TemplateReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        buffer.write_block("", &self.template);
    }
}

/// The report of `continuity sync`, which also lists the changes to each lineage.
#[derive(Serialize)]
struct LineageSyncReport(SyncSummary);

impl RenderText for LineageSyncReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        self.0.render_text(buffer);
        buffer.write_lineage_changes(&self.0);
    }
}
