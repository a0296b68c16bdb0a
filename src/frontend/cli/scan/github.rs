//! Formats a scan report as GitHub Actions workflow commands, which annotate a pull request.

use super::text::{TIGHTEN_COMMAND, describe_stale_entry};
use crate::ops::scan::{Finding, ScanReport};
use crate::util::diagnostic::{Report, Severity};
use crate::util::text::escape_block;

pub fn format_annotations(report: &Report<ScanReport>) -> String {
    let findings = report.body.findings.iter().map(|finding| {
        let Finding { rule, line, column, end_line, end_column, .. } = finding;
        // GitHub accepts a column range only within one line, and its end column is inclusive.
        let end_property = if line == end_line {
            format!("endColumn={}", (end_column - 1).max(*column))
        } else {
            format!("endLine={end_line}")
        };
        let properties =
            format!("file={},line={line},col={column},{end_property},title={rule}", escape_property(&finding.path));
        format_workflow_command("error", &properties, &format!("{}\nfix: {}", finding.message, finding.fix))
    });
    let stale_annotations = report.body.stale.iter().map(|stale_entry| {
        let properties = format!("file={},title=stale", escape_property(&report.body.baseline));
        format_workflow_command(
            "error",
            &properties,
            &format!("{}\nfix: {TIGHTEN_COMMAND}", describe_stale_entry(stale_entry)),
        )
    });
    let diagnostics = report.diagnostics.iter().map(|diagnostic| {
        let name = match diagnostic.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Info => "notice",
        };
        format_workflow_command(name, &format!("title={}", diagnostic.code), &diagnostic.message)
    });
    findings.chain(stale_annotations).chain(diagnostics).collect()
}

fn format_workflow_command(name: &str, properties: &str, message: &str) -> String {
    format!("::{name} {properties}::{}\n", escape_data(message))
}

fn escape_data(text: &str) -> String {
    escape_block(text).replace('%', "%25").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}
