//! Runs a program with a timeout, without a terminal and with prompts disabled.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;

use super::error::{Result, RunError};
use super::process_group::SignalForwarder;
use super::{get_non_interactive_environment, process_group};
use crate::git::disable_prompts;
use crate::leak::mask_secrets;
use crate::ops::check::{CheckRequest, check_command};
use crate::ops::scan::Finding;
use crate::shell::{AnalysisOptions, StdinKind, TIMEOUT_VARIABLE};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Outcome, Report, Severity};
use crate::util::process::{Process, wait_with_deadline};
use crate::util::text::{format_duration, quote_shell_word};

pub const DEFAULT_RUN_TIMEOUT: &str = "10m";

pub const TIMED_OUT: DiagnosticCode = DiagnosticCode::new("timed_out");
pub const CANNOT_START: DiagnosticCode = DiagnosticCode::new("cannot_start");

/// The timeout for draining output, since a background process can keep the pipes open indefinitely.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
/// The maximum number of running processes listed in the timeout message.
const MAX_LISTED_PROCESS_COUNT: usize = 20;

/// The destination of one output stream of the program.
pub enum OutputSink {
    Direct(Stdio),
    /// Output is copied through a pipe, so that the program does not detect a terminal.
    Piped(Box<dyn Write + Send>),
}

pub struct RunRequest {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub timeout: Duration,
    pub stdin: Stdio,
    pub stdout: OutputSink,
    pub stderr: OutputSink,
}

/// How the supervised program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChildTermination {
    /// The program's own exit status, or 128 plus the number of the signal that terminated it.
    Exited(u8),
    TimedOut,
    NotFound,
    NotExecutable,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct RunReport {
    /// The findings that prevented the program from starting.
    pub findings: Vec<Finding>,
    /// The exit status, by shell convention. Null if the program did not start or timed out.
    pub status: Option<u8>,
    pub timed_out: bool,
    /// The command lines of the processes still running at the timeout.
    pub still_running: Vec<String>,
    /// `None` if `findings` prevented the program from starting.
    #[serde(skip)]
    pub termination: Option<ChildTermination>,
}

/// Checks the command line of `request`, and runs it unless the check has findings.
pub fn run_supervised(request: RunRequest) -> Result<Report<RunReport>> {
    let RunRequest { program, arguments, timeout, stdin, stdout, stderr } = request;
    let mut environment: Vec<_> = get_non_interactive_environment()
        .variables
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect();
    environment.push((TIMEOUT_VARIABLE.to_owned(), timeout.as_secs_f64().to_string()));

    let words: Vec<_> = [&program]
        .into_iter()
        .chain(&arguments)
        .map(|word| quote_shell_word(&word.to_string_lossy()).into_owned())
        .collect();
    let options =
        AnalysisOptions { environment: environment.clone(), ..AnalysisOptions::without_terminal(StdinKind::Null) };
    let check_report = check_command(CheckRequest { command: &words.join(" "), directory: Path::new("."), options })?;
    // An incomplete analysis is only a warning, since the timeout still applies.
    let mut diagnostics: Vec<_> =
        check_report.diagnostics.into_iter().map(|diagnostic| diagnostic.with_severity(Severity::Warning)).collect();
    if !check_report.body.findings.is_empty() {
        return Ok(Report::new(
            RunReport { findings: check_report.body.findings, ..RunReport::default() },
            diagnostics,
        )
        .with_outcome(Outcome::Refused));
    }

    let signal_forwarder = SignalForwarder::install_handlers().map_err(RunError::InstallSignalHandlers)?;
    let (drain_sender, drain_receiver) = mpsc::channel();
    let process = disable_prompts(Process::new(&program).with_args(&arguments));
    let process = environment.iter().fold(process, |process, (name, value)| process.with_env(name, value));
    let stdout = connect_sink(stdout, drain_sender.clone())?;
    let stderr = connect_sink(stderr, drain_sender)?;
    let program_name = mask_secrets(&words[0]);
    let mut child = match process.spawn_child(stdin, stdout, stderr) {
        Ok(child) => child,
        Err(error) => {
            let termination = if error.kind() == ErrorKind::NotFound {
                ChildTermination::NotFound
            } else {
                ChildTermination::NotExecutable
            };
            diagnostics.push(Diagnostic::error(CANNOT_START, format!("cannot start {program_name}: {error}")));
            return Ok(build_report(termination, Vec::new(), diagnostics));
        }
    };
    signal_forwarder.forward_to(&child);

    let mut still_running = Vec::new();
    let termination = match wait_with_deadline(&mut child, Instant::now() + timeout).map_err(RunError::Wait)? {
        Some(status) => ChildTermination::Exited(process_group::to_shell_status(status)),
        None => {
            let command_lines = process_group::terminate_session(&mut child);
            still_running.extend(command_lines.iter().map(|line| format!("{:.200}", mask_secrets(line))));
            diagnostics.push(build_timeout_diagnostic(&program_name, timeout, &still_running));
            ChildTermination::TimedOut
        }
    };
    // The channel disconnects once both streams are drained.
    if drain_receiver.recv_timeout(DRAIN_TIMEOUT) == Err(RecvTimeoutError::Timeout) {
        tracing::debug!("timed out after {} draining the program's output", format_duration(DRAIN_TIMEOUT));
    }
    Ok(build_report(termination, still_running, diagnostics))
}

fn build_report(
    termination: ChildTermination,
    still_running: Vec<String>,
    diagnostics: Vec<Diagnostic>,
) -> Report<RunReport> {
    let status = match termination {
        ChildTermination::Exited(status) => Some(status),
        ChildTermination::TimedOut | ChildTermination::NotFound | ChildTermination::NotExecutable => None,
    };
    let body = RunReport {
        findings: Vec::new(),
        status,
        timed_out: termination == ChildTermination::TimedOut,
        still_running,
        termination: Some(termination),
    };
    Report::new(body, diagnostics).with_outcome(if status == Some(0) { Outcome::Success } else { Outcome::Failed })
}

fn build_timeout_diagnostic(program_name: &str, timeout: Duration, still_running: &[String]) -> Diagnostic {
    let mut message = format!("{program_name} was terminated after the timeout of {}", format_duration(timeout));
    for command_line in still_running.iter().take(MAX_LISTED_PROCESS_COUNT) {
        message.extend(["\nstill running: ", command_line]);
    }
    Diagnostic::error(TIMED_OUT, message).with_hint("if it needs more time, increase --timeout")
}

/// Returns the child's handle for `sink`. `drain_sender` is dropped once all output has been forwarded.
fn connect_sink(sink: OutputSink, drain_sender: Sender<()>) -> Result<Stdio> {
    let mut destination = match sink {
        OutputSink::Direct(stdio) => return Ok(stdio),
        OutputSink::Piped(destination) => destination,
    };
    let (mut reader, writer) = io::pipe().map_err(RunError::CreatePipe)?;
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = reader.read(&mut buffer)
            && destination.write_all(&buffer[..length]).and_then(|()| destination.flush()).is_ok()
        {}
        drop(drain_sender);
    });
    Ok(writer.into())
}
