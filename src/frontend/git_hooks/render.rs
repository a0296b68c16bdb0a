//! Renders the gate's report as text.

use crate::frontend::terminal::text_buffer::{BOLD, ERROR_STYLE, RenderText, TextBuffer};
use crate::ops::gate::GateReport;
use crate::util::diagnostic::Report;

/// The maximum number of items printed per list. An initial push can have thousands of findings, which would obscure
/// the other output.
const MAX_RENDERED_ITEM_COUNT: usize = 100;

/// Renders a report about `subject`, which is "push" or "pull request".
pub fn render_gate_report(
    Report { body: gate_report, diagnostics, .. }: &Report<GateReport>,
    subject: &str,
) -> TextBuffer {
    let mut buffer = TextBuffer::default();
    render_truncated_list(&mut buffer, gate_report.findings.iter(), "findings", |buffer, finding| {
        finding.render_text(buffer)
    });
    buffer.start_paragraph();
    for waiver in &gate_report.waivers {
        buffer.write_styled(BOLD, "new waiver");
        buffer
            .write_text(format_args!(": {}:{} allows {} -- {}", waiver.path, waiver.line, waiver.rule, waiver.reason))
            .end_line();
    }
    // The limit applies per diagnostic code, so that every code appears in the output.
    let mut codes = Vec::new();
    for code in diagnostics.iter().map(|diagnostic| diagnostic.code) {
        if !codes.contains(&code) {
            codes.push(code);
            let matching_diagnostics = diagnostics.iter().filter(|diagnostic| diagnostic.code == code);
            render_truncated_list(&mut buffer, matching_diagnostics, code.as_str(), |buffer, diagnostic| {
                buffer.write_diagnostic(diagnostic);
            });
        }
    }
    if !gate_report.accepted {
        buffer.write_styled(ERROR_STYLE, format_args!("git majordomus refused this {subject}.")).end_line();
    }
    buffer
}

fn render_truncated_list<T>(
    buffer: &mut TextBuffer,
    mut items: impl Iterator<Item = T>,
    item_label: &str,
    render_item: impl Fn(&mut TextBuffer, T),
) {
    items.by_ref().take(MAX_RENDERED_ITEM_COUNT).for_each(|item| render_item(buffer, item));
    if let omitted_count @ 1.. = items.count() {
        buffer.write_text(format_args!("... and {omitted_count} more ({item_label})")).end_line();
    }
}
