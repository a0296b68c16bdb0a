//! The `check`, `run` and `env` commands.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::Context;

use super::exit_status::to_child_outcome;
use crate::frontend::result::Result;
use crate::frontend::terminal::output::{
    OutputFormat, ReportPrinter, print_diagnostics, print_json, print_raw, print_to_stderr,
};
use crate::frontend::terminal::text_buffer::{RenderText, SUCCESS_STYLE, TextBuffer};
use crate::ops::check::{CheckReport, CheckRequest, MAX_COMMAND_BYTES, check_command};
use crate::ops::run;
use crate::ops::run::{OutputSink, RunRequest};
use crate::shell::{AnalysisOptions, ShellRule, ShellRuleSet, StdinKind};
use crate::util::diagnostic::{Outcome, Report};
use crate::util::text::{InputSource, parse_duration, quote_shell_word};

#[derive(clap::Subcommand)]
pub enum CheckCommand {
    /// Report whether a command line would wait for a key press, and what to run instead
    #[command(after_help = "Examples:
  git majordomus check 'git rebase --continue 2>&1 | tail'
  git majordomus check --no-terminal 'npm test'")]
    Check(CheckCommandOptions),
    /// Run a program so that it cannot block indefinitely
    #[command(after_help = "Exits with the program's status, 124 on timeout, or 10 if it refuses to start it.

Example:
  git majordomus run --timeout 5m -- npm test")]
    Run(RunCommandOptions),
    /// Print the variables that turn pagers, editors and prompts off
    #[command(after_help = "Examples:
  eval \"$(git majordomus env)\"
  git majordomus env --plain >> \"$GITHUB_ENV\"")]
    Env(EnvCommandOptions),
}

#[derive(clap::Args)]
pub struct CheckCommandOptions {
    /// The whole command line as one argument, or - to read it from stdin
    #[arg(value_name = "COMMAND LINE")]
    command: String,
    /// Assume no terminal, and a stdin that never closes
    #[arg(long)]
    no_terminal: bool,
    /// Also apply a rule that is off by default
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    enable: Vec<ShellRule>,
    /// Disable a rule
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    disable: Vec<ShellRule>,
}

#[derive(clap::Args)]
pub struct RunCommandOptions {
    /// The timeout, after which the program and its descendants are terminated
    #[arg(long, value_name = "DURATION", default_value = run::DEFAULT_RUN_TIMEOUT, value_parser = parse_nonzero_timeout)]
    timeout: Duration,
    /// Pass stdin to the program; otherwise its stdin is empty
    #[arg(long)]
    stdin: bool,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    words: Vec<OsString>,
}

#[derive(clap::Args)]
pub struct EnvCommandOptions {
    /// NAME=value lines with no quoting, for $GITHUB_ENV or docker's --env-file
    #[arg(long)]
    plain: bool,
}

fn parse_nonzero_timeout(text: &str) -> Result<Duration, String> {
    let timeout = parse_duration(text)?;
    if timeout.is_zero() {
        return Err("the timeout must be greater than zero".to_owned());
    }
    Ok(timeout)
}

impl CheckCommand {
    pub fn run_command(self, output: ReportPrinter) -> Result<Outcome> {
        match self {
            Self::Check(command) => command.run_check(output),
            Self::Run(command) => command.run_program(output),
            Self::Env(command) => command.print_variables(output),
        }
    }
}

impl CheckCommandOptions {
    fn run_check(self, output: ReportPrinter) -> Result<Outcome> {
        let command = match self.command.as_str() {
            "-" => InputSource::Stdin
                .read_text(MAX_COMMAND_BYTES)
                .context("cannot read the command line from standard input")?,
            _ => self.command,
        };
        let mut options = if self.no_terminal {
            AnalysisOptions::without_terminal(StdinKind::OpenPipe)
        } else {
            AnalysisOptions::for_terminal()
        };
        options.rules.extend(self.enable);
        options.rules -= ShellRuleSet::from_iter(self.disable);
        output.print_report(&check_command(CheckRequest { command: &command, directory: Path::new("."), options })?)
    }
}

impl RenderText for CheckReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        for finding in &self.findings {
            finding.render_text(buffer.start_paragraph());
        }
        if self.findings.is_empty() && self.complete {
            buffer.write_styled(SUCCESS_STYLE, "ok").write_text(": nothing in it is known to wait").end_line();
        }
    }
}

impl RunCommandOptions {
    fn run_program(mut self, output: ReportPrinter) -> Result<Outcome> {
        let is_json = output.format == OutputFormat::Json;
        let report = run::run_supervised(RunRequest {
            program: self.words.remove(0),
            arguments: self.words,
            timeout: self.timeout,
            stdin: if self.stdin { Stdio::inherit() } else { Stdio::null() },
            // In JSON format, stdout must contain only the report.
            stdout: if is_json { create_output_sink(io::stderr()) } else { create_output_sink(io::stdout()) },
            stderr: create_output_sink(io::stderr()),
        })?;
        if is_json {
            print_json(&report)?;
        } else {
            // Stdout is reserved for the program's output.
            let mut buffer = TextBuffer::default();
            report.body.findings.iter().for_each(|finding| finding.render_text(buffer.start_paragraph()));
            print_to_stderr(&buffer);
            print_diagnostics(&report.diagnostics);
        }
        Ok(report.body.termination.map_or(report.outcome, to_child_outcome))
    }
}

fn create_output_sink(stream: impl IsTerminal + Write + Into<Stdio> + Send + 'static) -> OutputSink {
    if stream.is_terminal() { OutputSink::Piped(Box::new(stream)) } else { OutputSink::Direct(stream.into()) }
}

impl EnvCommandOptions {
    fn print_variables(self, output: ReportPrinter) -> Result<Outcome> {
        let report = Report::new(run::get_non_interactive_environment(), Vec::new());
        if output.format == OutputFormat::Json {
            print_json(&report)?;
        } else {
            let lines = report.body.variables.iter().map(|(name, value)| {
                if self.plain {
                    format!("{name}={value}\n")
                } else {
                    format!("export {name}={}\n", quote_shell_word(value))
                }
            });
            print_raw(&lines.collect::<String>())?;
        }
        Ok(Outcome::Success)
    }
}
