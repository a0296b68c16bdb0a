//! The `decision ask` and `decision wait` commands. Scripts depend on their exit status and stdout.

use std::io::{self, IsTerminal};
use std::time::Duration;

use super::input::read_argument_or_stdin;
use crate::frontend::cli::options::SyncOptions;
use crate::frontend::result::Result;
use crate::frontend::terminal::output::{
    OutputFormat, ReportPrinter, print_diagnostics, print_json, print_raw, print_to_stderr, print_to_stdout,
};
use crate::frontend::terminal::progress::run_with_spinner;
use crate::frontend::terminal::text_buffer::TextBuffer;
use crate::git::Repo;
use crate::ops::decision::{AskRequest, DecisionReport, Question, ReusePolicy, WaitRequest};
use crate::ops::gate::{PushApprovalReport, PushApprovalRequest};
use crate::ops::{decision, gate};
use crate::record::{Answer, RequestType};
use crate::util::diagnostic::{Outcome, Report};
use crate::util::text::{format_duration, parse_duration};

const WAIT_PROGRESS_LABEL: &str = "Waiting for an answer";

#[derive(clap::Args)]
pub struct AskOptions {
    /// What the person is to decide; `-` is stdin
    #[arg(required_unless_present = "push")]
    message: Option<String>,
    /// Ask for every Allow that this push needs: REF, SOURCE:REF or :REF, as for `git push`
    #[arg(long, value_name = "REF", conflicts_with_all = ["options", "refine"])]
    push: Option<String>,
    /// With --push: the remote that receives the push, such as upstream [default: the trunk's]
    #[arg(long, value_name = "NAME", requires = "push")]
    remote: Option<String>,
    /// A short heading for lists and notifications
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    /// Ask for a choice, with this among its 2 to 10 options
    #[arg(long = "option", value_name = "OPTION", allow_hyphen_values = true)]
    options: Vec<String>,
    /// Ask for text
    #[arg(long, conflicts_with = "options")]
    refine: bool,
    /// After this long the request can no longer be answered, and an Allow expires
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    expires: Option<Duration>,
    #[command(flatten)]
    wait_options: WaitOptions,
}

#[derive(clap::Args)]
pub struct WaitCommandOptions {
    /// The request, by id or a unique prefix
    id: String,
    #[command(flatten)]
    wait_options: WaitOptions,
}

#[derive(clap::Args)]
struct WaitOptions {
    /// Wait this long for the answer; 0 does not wait
    #[arg(long, value_name = "DURATION", default_value = "45s", value_parser = parse_duration)]
    wait: Duration,
    #[command(flatten)]
    sync: SyncOptions,
}

impl AskOptions {
    pub fn run_ask(self, repo: &Repo, output: ReportPrinter) -> Result<Outcome> {
        let Self {
            message,
            push,
            remote,
            title,
            options,
            refine,
            expires,
            wait_options: WaitOptions { wait: wait_timeout, sync },
        } = self;
        let question = match (refine, options.is_empty()) {
            (true, _) => Question::Refinement,
            (false, true) => Question::Approval(None),
            (false, false) => Question::Choice(options),
        };
        let message = message.map(read_argument_or_stdin).transpose()?.unwrap_or_default();
        let request = AskRequest {
            message,
            title,
            question,
            expires_in: expires,
            wait_timeout,
            sync_mode: sync.get_sync_mode(),
            reuse_policy: ReusePolicy::Never,
        };

        match push {
            None => print_decision_report(
                output,
                &run_with_spinner(WAIT_PROGRESS_LABEL, || {
                    decision::request_decision_with_callback(repo, &request, |initial_report| {
                        print_wait_notice(output, wait_timeout, initial_report)
                    })
                })?,
            ),
            Some(refspec) => {
                let request = PushApprovalRequest {
                    refspec,
                    remote,
                    timeout: sync.timeout_options.timeout,
                    request_template: request,
                };
                print_push_approval_report(
                    output,
                    &run_with_spinner(WAIT_PROGRESS_LABEL, || {
                        gate::request_push_approvals(repo, &request, |initial_report| {
                            print_wait_notice(output, wait_timeout, initial_report)
                        })
                    })?,
                )
            }
        }
    }
}

impl WaitCommandOptions {
    pub fn run_wait(self, repo: &Repo, output: ReportPrinter) -> Result<Outcome> {
        let request = WaitRequest {
            id: self.id,
            wait_timeout: self.wait_options.wait,
            sync_mode: self.wait_options.sync.get_sync_mode(),
        };
        print_decision_report(
            output,
            &run_with_spinner(WAIT_PROGRESS_LABEL, || decision::wait_for_decision(repo, &request))?,
        )
    }
}

/// Prints the request id to stderr before waiting, so that it is known even if the process is killed.
fn print_wait_notice(output: ReportPrinter, wait_timeout: Duration, initial_report: &mut Report<DecisionReport>) {
    if output.format != OutputFormat::Json {
        print_diagnostics(&std::mem::take(&mut initial_report.diagnostics));
        let mut buffer = TextBuffer::default();
        buffer.write_text("Asked ").write_id(initial_report.body.request.metadata.id);
        buffer.write_text(format_args!("; waiting up to {} for an answer.", format_duration(wait_timeout))).end_line();
        print_to_stderr(&buffer);
    }
}

fn print_push_approval_report(output: ReportPrinter, report: &Report<PushApprovalReport>) -> Result<Outcome> {
    if output.format == OutputFormat::Json {
        return print_json(report).map(|()| report.outcome);
    }
    let mut buffer = TextBuffer::default();
    for request in &report.body.requests {
        let decision_report = DecisionReport { request: request.clone(), sync: report.body.sync.clone() };
        buffer
            .write_request_state(request)
            .write_denial_reason(request.answer.as_ref())
            .write_answer_commands(&decision_report);
    }
    if report.body.requests.is_empty() {
        buffer.write_text("This push needs no Allow.").end_line();
    }
    print_to_stdout(&buffer)?;
    print_diagnostics(&report.diagnostics);
    Ok(report.outcome)
}

/// Prints `report`. For a choice or text request, stdout contains only the answer or nothing, for use in `$(…)`. The
/// answer is escaped only if stdout is a terminal.
fn print_decision_report(output: ReportPrinter, report: &Report<DecisionReport>) -> Result<Outcome> {
    if output.format == OutputFormat::Json {
        return print_json(report).map(|()| report.outcome);
    }
    let request = &report.body.request;
    let mut status_buffer = TextBuffer::default();
    status_buffer
        .write_request_state(request)
        .write_denial_reason(request.answer.as_ref())
        .write_answer_commands(&report.body);
    match request.answer.as_ref().map(|view| &view.answer) {
        Some(Answer::Choice(answer_text) | Answer::Text(answer_text)) => {
            print_to_stderr(&status_buffer);
            if io::stdout().is_terminal() {
                print_to_stdout(TextBuffer::default().write_block("", answer_text))?;
            } else {
                print_raw(&format!("{answer_text}\n"))?;
            }
        }
        _ if request.metadata.r#type == RequestType::Approval => print_to_stdout(&status_buffer)?,
        _ => print_to_stderr(&status_buffer),
    }
    print_diagnostics(&report.diagnostics);
    Ok(report.outcome)
}
