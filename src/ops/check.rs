//! Checks whether a command line would block on interactive input.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use crate::leak::mask_secrets;
use crate::ops::resolve::ProjectResolver;
use crate::ops::scan::Finding;
use crate::shell::{self, AnalysisOptions, AnalysisProblem};
use crate::util::diagnostic::{Diagnose, Diagnostic, DiagnosticCode, Failure, Outcome, Report};
use crate::util::text::format_byte_size;

/// The maximum command line length: several times the kernel's limit for a single argument.
pub const MAX_COMMAND_BYTES: usize = 1 << 20;

pub const LINE_TOO_LARGE: DiagnosticCode = DiagnosticCode::new("line_too_large");
pub const PARSE_INCOMPLETE: DiagnosticCode = DiagnosticCode::new("parse_incomplete");

#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    #[error("the command line is larger than the limit of {}", format_byte_size(MAX_COMMAND_BYTES))]
    CommandTooLarge,
}

impl Diagnose for CheckError {
    fn to_failure(&self) -> Failure {
        match self {
            Self::CommandTooLarge => {
                Failure::from_coded_error(LINE_TOO_LARGE, self).with_hint("save it as a script and scan that")
            }
        }
    }
}

pub struct CheckRequest<'a> {
    pub command: &'a str,
    /// The working directory of the command, in which package scripts and git aliases are resolved.
    pub directory: &'a Path,
    /// The execution environment of the command. Its `resolver` field is ignored.
    pub options: AnalysisOptions<'a>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CheckReport {
    pub findings: Vec<Finding>,
    /// False if part of the command line could not be analyzed. The diagnostics give the reason.
    pub complete: bool,
}

/// Analyzes `command`. The outcome is `Refused` if there are findings, and `Failed` if there are none but the analysis
/// was incomplete.
pub fn check_command(
    CheckRequest { command, directory, options }: CheckRequest,
) -> Result<Report<CheckReport>, CheckError> {
    if command.len() > MAX_COMMAND_BYTES {
        return Err(CheckError::CommandTooLarge);
    }
    let project = ProjectResolver::new(directory);
    let analysis = shell::analyze_source(command, &AnalysisOptions { resolver: Some(&project), ..options });
    let mut diagnostics = Vec::new();
    if let Some(AnalysisProblem { span, message, .. }) = analysis.problems.first() {
        let line = command[..span.start].matches('\n').count() + 1;
        let message = format!("the command was analyzed only in part: line {line}: {:.200}", mask_secrets(message));
        diagnostics.push(Diagnostic::error(PARSE_INCOMPLETE, message));
    }
    diagnostics.extend(project.collect_diagnostics());
    let report =
        CheckReport { findings: Finding::from_hits(command, analysis.findings), complete: diagnostics.is_empty() };
    let outcome = if report.findings.is_empty() && !report.complete {
        Outcome::Failed
    } else {
        Outcome::refused_if(!report.findings.is_empty())
    };
    Ok(Report::new(report, diagnostics).with_outcome(outcome))
}
