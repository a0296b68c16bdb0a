//! Prints reports to stdout as text or JSON.

use std::io::{self, Write};

use anyhow::Context;
use serde::Serialize;

use super::text_buffer::{RenderText, TextBuffer};
use crate::frontend::result::Result;
use crate::util::diagnostic::{Diagnostic, Failure, Outcome, Report};
use crate::util::text::escape_json;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum OutputFormat {
    /// Human-readable text
    #[default]
    Text,
    /// One JSON object
    Json,
    /// SARIF 2.1.0 (scan only)
    Sarif,
    /// GitHub Actions annotations (scan only)
    Github,
}

#[derive(Clone, Copy)]
pub struct ReportPrinter {
    pub format: OutputFormat,
}

impl ReportPrinter {
    /// Prints `report` and returns its outcome. In text format, its diagnostics are printed to stderr.
    pub fn print_report<T: Serialize + RenderText>(self, report: &Report<T>) -> Result<Outcome> {
        if self.format == OutputFormat::Json {
            print_json(report)?;
        } else {
            print_diagnostics(&report.diagnostics);
            let mut buffer = TextBuffer::default();
            report.body.render_text(&mut buffer);
            print_to_stdout(&buffer)?;
        }
        Ok(report.outcome)
    }

    pub fn print_failure(self, failure: &Failure) -> Outcome {
        if self.format != OutputFormat::Json || print_json(failure).is_err() {
            print_diagnostics(&failure.diagnostics);
        }
        failure.outcome
    }
}

pub fn print_to_stdout(buffer: &TextBuffer) -> Result<()> {
    match anstream::AutoStream::choice(&io::stdout()) {
        // `anstream` would also strip the styles, but with one system call per line.
        anstream::ColorChoice::Never => print_raw(&anstream::adapter::strip_str(buffer.as_str()).to_string()),
        _ => write_and_flush(anstream::stdout(), buffer.as_str()),
    }
}

/// Prints machine-readable `text` to stdout without escaping or styling.
pub fn print_raw(text: &str) -> Result<()> {
    write_and_flush(io::stdout(), text)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print_raw(&(escape_json(&serde_json::to_string_pretty(value).context("cannot serialize the report")?) + "\n"))
}

pub fn print_diagnostics(diagnostics: &[Diagnostic]) {
    let mut buffer = TextBuffer::default();
    for diagnostic in diagnostics {
        buffer.write_diagnostic(diagnostic);
    }
    print_to_stderr(&buffer);
}

/// Prints `buffer` to stderr. A write error is ignored, because it cannot be reported anywhere.
pub fn print_to_stderr(buffer: &TextBuffer) {
    let _ = write_and_flush(anstream::stderr(), buffer.as_str());
}

fn write_and_flush(mut stream: impl Write, text: &str) -> Result<()> {
    match stream.write_all(text.as_bytes()).and_then(|()| stream.flush()) {
        // The reader closed the pipe early, as `| head` does.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        write_result => Ok(write_result.context("cannot write the output")?),
    }
}
