//! Renders a finding as text, with its source span underlined.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::text_buffer::{BOLD, ERROR_STYLE, RenderText, SUCCESS_STYLE, TextBuffer};
use crate::ops::scan::Finding;
use crate::util::text::escape_line;

const GUTTER_STYLE: Style = AnsiColor::Blue.on_default().bold();

impl RenderText for Finding {
    fn render_text(&self, buffer: &mut TextBuffer) {
        let Self { rule, path, line, column, excerpt, .. } = self;
        let margin = " ".repeat(line.to_string().len());
        let [prefix, highlighted_text, suffix] = [&excerpt.prefix, &excerpt.matched_text, &excerpt.suffix]
            .map(|text| escape_line(&text.replace('\t', "    ")).into_owned());

        buffer
            .start_paragraph()
            .write_styled(ERROR_STYLE, format_args!("error[{rule}]"))
            .write_styled(BOLD, format_args!(": {}", self.message))
            .end_line();
        if !path.is_empty() {
            buffer
                .write_styled(GUTTER_STYLE, format_args!("{margin}--> "))
                .write_text(format_args!("{path}:{line}:{column}"))
                .end_line();
        }
        buffer.write_styled(GUTTER_STYLE, format_args!("{margin} |")).end_line();
        buffer
            .write_styled(GUTTER_STYLE, format_args!("{line} | "))
            .write_text(format_args!("{prefix}{highlighted_text}{suffix}"))
            .end_line();
        buffer.write_styled(GUTTER_STYLE, format_args!("{margin} | ")).write_text(" ".repeat(prefix.width()));
        buffer.write_styled(ERROR_STYLE, "^".repeat(highlighted_text.width().max(1))).end_line();

        let (first_line, remaining_lines) = self.fix.split_once('\n').unwrap_or((&self.fix, ""));
        buffer
            .write_styled(GUTTER_STYLE, format_args!("{margin} = "))
            .write_styled(SUCCESS_STYLE, "fix")
            .write_text(format_args!(": {first_line}"))
            .end_line();
        buffer.write_block(&format!("{margin}        "), remaining_lines);
    }
}
