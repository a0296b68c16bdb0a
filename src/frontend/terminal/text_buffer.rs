//! A buffer for human-readable output. All appended text is escaped, so that a report cannot inject terminal control
//! sequences.

use std::fmt::{Display, Write};

use anstyle::{AnsiColor, Style};

use crate::util::diagnostic::{Diagnostic, Severity};
use crate::util::text::{escape_block, escape_line};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const SUCCESS_STYLE: Style = AnsiColor::Green.on_default().bold();
pub const WARNING_STYLE: Style = AnsiColor::Yellow.on_default().bold();
pub const ERROR_STYLE: Style = AnsiColor::Red.on_default().bold();
const ID_STYLE: Style = AnsiColor::Yellow.on_default();
const COMMAND_STYLE: Style = AnsiColor::Cyan.on_default();

const SHORT_ID_LENGTH: usize = 12;

/// Renders a report as human-readable text.
pub trait RenderText {
    fn render_text(&self, buffer: &mut TextBuffer);
}

#[derive(Default)]
pub struct TextBuffer(String);

impl TextBuffer {
    pub fn write_text(&mut self, text: impl Display) -> &mut Self {
        self.write_styled(Style::new(), text)
    }

    pub fn write_styled(&mut self, style: Style, text: impl Display) -> &mut Self {
        let _ = write!(self.0, "{style}{}{style:#}", escape_line(&text.to_string()));
        self
    }

    /// Writes an abbreviated record id or commit id.
    pub fn write_id(&mut self, id: impl Display) -> &mut Self {
        self.write_styled(ID_STYLE, format_args!("{:.SHORT_ID_LENGTH$}", id.to_string()))
    }

    /// Writes a newline.
    pub fn end_line(&mut self) -> &mut Self {
        self.0.push('\n');
        self
    }

    /// Writes a blank line, unless the buffer is empty or already ends with one.
    pub fn start_paragraph(&mut self) -> &mut Self {
        if self.0.is_empty() || self.0.ends_with("\n\n") { self } else { self.end_line() }
    }

    /// Writes each line of `text`, prefixing the non-empty ones with `indent`.
    pub fn write_block(&mut self, indent: &str, text: &str) -> &mut Self {
        for line in escape_block(text).lines() {
            let _ = writeln!(self.0, "{}{line}", if line.is_empty() { "" } else { indent });
        }
        self
    }

    /// Writes a suggested shell `command`, indented on its own line.
    pub fn write_command(&mut self, command: impl Display) -> &mut Self {
        self.write_text("    ").write_styled(COMMAND_STYLE, command).end_line()
    }

    pub fn write_diagnostic(&mut self, diagnostic: &Diagnostic) -> &mut Self {
        let (style, label) = match diagnostic.severity {
            Severity::Error => (ERROR_STYLE, "error"),
            Severity::Warning => (WARNING_STYLE, "warning"),
            Severity::Info => (BOLD, "note"),
        };
        self.write_styled(style, label).write_styled(DIM, format_args!("[{}]", diagnostic.code)).write_text(": ");
        if let Some(record) = &diagnostic.record {
            self.write_text("record ").write_id(record).write_text(": ");
        }
        let (first_line, remaining_lines) = diagnostic.message.split_once('\n').unwrap_or((&diagnostic.message, ""));
        self.write_text(first_line).end_line().write_block("  ", remaining_lines);
        if let Some(hint) = &diagnostic.hint {
            let (first_line, remaining_lines) = hint.split_once('\n').unwrap_or((hint, ""));
            self.write_styled(COMMAND_STYLE, "  hint: ")
                .write_text(first_line)
                .end_line()
                .write_block("        ", remaining_lines);
        }
        self
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
