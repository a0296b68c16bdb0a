//! Renders a scan report as human-readable text.

use std::collections::BTreeSet;

use crate::frontend::result::Result;
use crate::frontend::terminal::output::print_to_stdout;
use crate::frontend::terminal::text_buffer::{BOLD, ERROR_STYLE, RenderText, SUCCESS_STYLE, TextBuffer, WARNING_STYLE};
use crate::ops::scan::{ScanReport, SelfTestReport, StaleBaselineEntry};
use crate::util::text::format_count;

pub const TIGHTEN_COMMAND: &str = "git majordomus scan --tighten";

/// The number of findings rendered per write. Buffering all of them would use more memory than the findings themselves.
const FINDING_BATCH_SIZE: usize = 1000;

pub fn print_scan_report(scan: &ScanReport) -> Result<()> {
    for findings in scan.findings.chunks(FINDING_BATCH_SIZE) {
        let mut buffer = TextBuffer::default();
        findings.iter().for_each(|finding| finding.render_text(&mut buffer));
        print_to_stdout(buffer.start_paragraph())?;
    }
    let mut buffer = TextBuffer::default();
    render_footer(scan, &mut buffer);
    print_to_stdout(&buffer)
}

fn render_footer(scan: &ScanReport, buffer: &mut TextBuffer) {
    for stale_entry in &scan.stale {
        buffer
            .write_styled(ERROR_STYLE, "error[stale]")
            .write_styled(BOLD, format_args!(": {}", describe_stale_entry(stale_entry)))
            .end_line();
    }
    buffer.start_paragraph();
    if scan.fixed > 0 {
        buffer
            .write_styled(SUCCESS_STYLE, "Fixed")
            .write_text(format_args!(" {}.", format_count(scan.fixed, "finding")))
            .end_line();
    }
    if scan.baseline_written {
        buffer
            .write_styled(SUCCESS_STYLE, "Wrote")
            .write_text(format_args!(" {}; commit it.", scan.baseline))
            .end_line();
    }
    render_summary(scan, buffer);
    render_next_steps(scan, buffer);
}

pub fn describe_stale_entry(
    StaleBaselineEntry { path, rule, listed: baseline_count, found: actual_count }: &StaleBaselineEntry,
) -> String {
    let baseline_count =
        baseline_count.map_or_else(|| "any number".to_owned(), |baseline_count| baseline_count.to_string());
    format!(
        "{path} has {}, but the baseline lists {baseline_count}",
        format_count(*actual_count, &format!("{rule} finding"))
    )
}

fn render_summary(scan: &ScanReport, buffer: &mut TextBuffer) {
    let file_count_text = format_count(scan.files, "file");
    if scan.findings.is_empty() {
        let style = if scan.incomplete > 0 || !scan.stale.is_empty() { WARNING_STYLE } else { SUCCESS_STYLE };
        buffer
            .write_styled(style, if scan.baselined > 0 { "No new findings" } else { "No findings" })
            .write_text(format_args!(" in {file_count_text}"));
    } else {
        let affected_file_count =
            scan.findings.chunk_by(|previous_finding, next_finding| previous_finding.path == next_finding.path).count();
        buffer
            .write_styled(ERROR_STYLE, format_count(scan.findings.len(), "finding"))
            .write_text(format_args!(" in {affected_file_count} of {file_count_text}"));
    }
    if scan.baselined > 0 {
        buffer.write_text(format_args!("; {} in the baseline", scan.baselined));
    }
    if !scan.waivers.is_empty() {
        buffer.write_text(format_args!("; {}", format_count(scan.waivers.len(), "waiver")));
    }
    if scan.incomplete > 0 {
        buffer
            .write_text("; ")
            .write_styled(WARNING_STYLE, format_args!("{} not scanned in full", format_count(scan.incomplete, "file")));
    }
    buffer.write_text(".").end_line();
}

fn render_next_steps(scan: &ScanReport, buffer: &mut TextBuffer) {
    if scan.over_baseline_count > 0 {
        buffer
            .write_text("Where a file has more findings of a rule than the baseline lists, the old ones are shown too.")
            .end_line();
    }
    if !scan.stale.is_empty() {
        buffer
            .write_text("Baseline findings have been fixed. Lower the baseline, so that they cannot return:")
            .end_line()
            .write_command(TIGHTEN_COMMAND);
    }
    let fixable_count = scan.findings.iter().filter(|finding| finding.edit.is_some()).count();
    if fixable_count > 0 {
        buffer
            .write_text(format_args!("{fixable_count} can be rewritten safely:"))
            .end_line()
            .write_command("git majordomus scan --fix");
    }
    let rules: BTreeSet<_> = scan.findings.iter().map(|finding| finding.rule).collect();
    if let Some(first_rule) = rules.first() {
        buffer.write_text("For a rule's reason and remedy, and how to waive it:").end_line();
        buffer.write_command(format_args!("git majordomus explain {first_rule}"));
    }
}

impl RenderText for SelfTestReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        let Self {
            planted: positive_count,
            found: detected_count,
            twins: negative_count,
            false_alarms: false_positive_count,
            ..
        } = self;
        let style =
            if detected_count == positive_count && *false_positive_count == 0 { SUCCESS_STYLE } else { ERROR_STYLE };
        buffer
            .write_styled(style, format_args!("Found {detected_count} of {positive_count}"))
            .write_text(" positive examples, with ");
        buffer
            .write_text(format_args!(
                "{} among {negative_count} negative examples.",
                format_count(*false_positive_count, "false positive")
            ))
            .end_line();
    }
}
