//! Declares the arguments of `decision` and `notify`, and calls their operations.

use std::path::PathBuf;

use super::ask::{AskOptions, WaitCommandOptions};
use super::input::read_argument_or_stdin;
use super::render::RequestStateReport;
use crate::frontend::cli::options::{RetractOptions, SyncOptions};
use crate::frontend::result::Result;
use crate::frontend::terminal::output::{ReportPrinter, print_to_stderr};
use crate::frontend::terminal::progress::run_with_spinner;
use crate::frontend::terminal::text_buffer::TextBuffer;
use crate::git::Repo;
use crate::ops::decision;
use crate::ops::decision::{
    AnswerRequest, DEFAULT_LIST_LIMIT, ListDecisionsRequest, NotifyRequest, ShowDecisionRequest, WithdrawRequest,
};
use crate::ops::retraction::retract_record;
use crate::policy::trust::ApproverKey;
use crate::record::{Answer, ApprovalVerdict, RecordNamespace, Signer};
use crate::util::diagnostic::Outcome;

#[derive(clap::Subcommand)]
pub enum DecisionCommand {
    /// Ask a person, and act only on their signed answer
    #[command(
        subcommand,
        after_help = "Example:\n  git majordomus decision ask 'Deploy 1.4 to production?' && ./deploy"
    )]
    Decision(DecisionSubcommand),
    /// Send a person a one-way notification, to the ntfy topic in majordomus.notifyUrl
    #[command(after_help = "Example:\n  git majordomus notify 'The migration has finished' --title Staging")]
    Notify {
        /// The notification text; `-` is stdin
        message: String,
        /// A heading [default: the name of the repository's directory]
        #[arg(long, allow_hyphen_values = true)]
        title: Option<String>,
    },
}

#[derive(clap::Subcommand)]
pub enum DecisionSubcommand {
    /// Ask for an approval, a choice or some text, and wait for the answer
    #[command(after_help = "Exits 0 on an Allow, a choice or the text asked for; 11 while pending; otherwise 10.\n\n\
                            Examples:\n  git majordomus decision ask 'Deploy 1.4 to production?' --wait 10m && ./deploy\n  \
                            git majordomus decision ask 'Which database?' --option postgres --option sqlite\n  \
                            git majordomus decision ask --push main --sync && git push --force origin main")]
    Ask(AskOptions),
    /// Wait once more for the answer to a request
    #[command(after_help = "Exits as `ask` does.\n\nExample:\n  git majordomus decision wait 3fa9c1 --wait 10m --sync")]
    Wait(WaitCommandOptions),
    /// List the pending requests, newest first
    #[command(after_help = "Example:\n  git majordomus decision list --all --limit 50")]
    List {
        /// Show at most this many
        #[arg(long, short = 'n', value_name = "N", default_value_t = DEFAULT_LIST_LIMIT)]
        limit: usize,
        /// Include those that are no longer pending
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        sync: SyncOptions,
    },
    /// Print one request in full
    #[command(after_help = "Example:\n  git majordomus decision show 3fa9c1")]
    Show {
        /// The request, by id or a unique prefix
        id: String,
        /// Print its text even if the device that asks is not trusted
        #[arg(long)]
        untrusted: bool,
        #[command(flatten)]
        sync: SyncOptions,
    },
    /// Answer a request, signing with your SSH key
    #[command(after_help = "Example:\n  git majordomus decision answer 3fa9c1 --allow --key ~/.ssh/id_ed25519 --sync")]
    Answer {
        /// The request, by id or a unique prefix
        id: String,
        #[command(flatten)]
        answer: AnswerOptions,
        /// With --deny: the reason, for the requester. `-` is stdin
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = ["allow", "choose", "text"])]
        reason: Option<String>,
        /// Your private key, or the public half of one in ssh-agent [default: majordomus.approverKey]
        #[arg(long, value_name = "FILE")]
        key: Option<PathBuf>,
        #[command(flatten)]
        sync: SyncOptions,
    },
    /// Withdraw a request that this device made
    #[command(after_help = "Example:\n  git majordomus decision withdraw 3fa9c1")]
    Withdraw {
        /// The request, by id or a unique prefix
        id: String,
        #[command(flatten)]
        sync: SyncOptions,
    },
    /// Unpublish a request and its answers, in every clone
    #[command(after_help = "Example:\n  git majordomus decision retract 3fa9c1 --yes --sync")]
    Retract(RetractOptions),
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct AnswerOptions {
    /// Approve it
    #[arg(long)]
    allow: bool,
    /// Deny it; valid for every request type
    #[arg(long)]
    deny: bool,
    /// Choose this option
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    choose: Option<String>,
    /// Reply with text; to an approval or a choice, that asks for changes. `-` is stdin
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
}

impl DecisionCommand {
    pub fn run_command(self, output: ReportPrinter) -> Result<Outcome> {
        let repo = &Repo::discover_from_current_dir()?;
        match self {
            Self::Decision(command) => command.run_subcommand(repo, output),
            Self::Notify { message, title } => {
                let request = NotifyRequest { message: read_argument_or_stdin(message)?, title };
                output.print_report(&run_with_spinner("Notifying", || decision::send_notification(repo, &request))?)
            }
        }
    }
}

impl DecisionSubcommand {
    fn run_subcommand(self, repo: &Repo, output: ReportPrinter) -> Result<Outcome> {
        match self {
            Self::Ask(options) => options.run_ask(repo, output),
            Self::Wait(options) => options.run_wait(repo, output),
            Self::List { limit, all, sync } => {
                let request = ListDecisionsRequest { include_all_states: all, limit, sync_mode: sync.get_sync_mode() };
                output.print_report(&run_with_spinner("Reading requests", || decision::list_decisions(repo, &request))?)
            }
            Self::Show { id, untrusted, sync } => {
                let request = ShowDecisionRequest { id, include_untrusted: untrusted, sync_mode: sync.get_sync_mode() };
                output.print_report(&run_with_spinner("Reading requests", || decision::show_decision(repo, &request))?)
            }
            Self::Withdraw { id, sync } => {
                let request = WithdrawRequest { id, sync_mode: sync.get_sync_mode() };
                output.print_report(&RequestStateReport::from_report(run_with_spinner("Withdrawing", || {
                    decision::withdraw_request(repo, &request)
                })?))
            }
            // No spinner for `answer` and `retract`, because `ssh-keygen` may prompt for a passphrase.
            Self::Answer { id, answer, reason, key, sync } => {
                let reason = reason.map(read_argument_or_stdin).transpose()?;
                let request =
                    AnswerRequest { id, answer: answer.into_answer()?, reason, sync_mode: sync.get_sync_mode() };
                let key = ApproverKey::open_or_configured(repo, key.as_deref())?;
                if key.public_key().is_hardware() {
                    let mut buffer = TextBuffer::default();
                    buffer.write_text("Touch your key when it blinks.").end_line();
                    print_to_stderr(&buffer);
                }
                output.print_report(&RequestStateReport::from_report(decision::submit_answer(repo, &request, &key)?))
            }
            Self::Retract(options) => {
                output.print_report(&retract_record(repo, RecordNamespace::Decisions, &options.into())?)
            }
        }
    }
}

impl AnswerOptions {
    fn into_answer(self) -> Result<Answer> {
        Ok(match (self.choose, self.text) {
            (Some(option), _) => Answer::Choice(option),
            (_, Some(text)) => Answer::Text(read_argument_or_stdin(text)?),
            _ => Answer::Value(if self.allow { ApprovalVerdict::Allow } else { ApprovalVerdict::Deny }),
        })
    }
}
