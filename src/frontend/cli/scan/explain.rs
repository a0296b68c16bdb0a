//! The `explain` command.

use serde::Serialize;

use crate::frontend::result::Result;
use crate::frontend::terminal::output::ReportPrinter;
use crate::frontend::terminal::text_buffer::{BOLD, RenderText, TextBuffer};
use crate::ops::scan::{RuleExplanation, RuleId};
use crate::util::diagnostic::{Outcome, Report};

const WRAP_WIDTH: usize = 80;

#[derive(Serialize)]
struct RuleListReport {
    rules: Vec<RuleExplanation>,
}

pub fn run_explain(rule: Option<RuleId>, output: ReportPrinter) -> Result<Outcome> {
    match rule {
        Some(rule) => output.print_report(&Report::new(rule.get_explanation(), Vec::new())),
        None => output.print_report(&Report::new(
            RuleListReport { rules: RuleId::iter_all().map(RuleId::get_explanation).collect() },
            Vec::new(),
        )),
    }
}

impl RenderText for RuleListReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        let width = RuleId::iter_all().map(|rule| rule.as_str().len()).max().unwrap_or(0);
        for RuleExplanation { rule, summary, .. } in &self.rules {
            buffer.write_styled(BOLD, format_args!("{rule:width$}  ")).write_text(summary).end_line();
        }
        buffer
            .start_paragraph()
            .write_text("For one rule's reason and remedy:")
            .end_line()
            .write_command("git majordomus explain RULE");
    }
}

impl RenderText for RuleExplanation {
    fn render_text(&self, buffer: &mut TextBuffer) {
        buffer.write_styled(BOLD, format_args!("{}: {}", self.rule, self.summary)).end_line();
        for paragraph in [self.reason, self.remedy, self.applies] {
            buffer.start_paragraph().write_block("", &wrap_paragraph(paragraph));
        }
        for (title, lines) in [("Finds:", self.finds), ("Passes:", self.passes)] {
            buffer.start_paragraph().write_styled(BOLD, title).end_line().write_block("    ", &lines.join("\n"));
        }
        if let RuleId::Shell(rule) = self.rule {
            buffer
                .start_paragraph()
                .write_text("If the command is meant for a person, say so on its line or the line above:")
                .end_line();
            buffer.write_command(format_args!("# majordomus: allow {rule} -- REASON"));
        }
    }
}

fn wrap_paragraph(paragraph: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in paragraph.split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < WRAP_WIDTH) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.to_owned()),
        }
    }
    lines.join("\n")
}
