//! Classifies a span of a shell command as data, which may be masked, or code, which must stay visible.

use std::ops::Range;

use super::literal::find_runs;

/// The words that are followed by a program name.
const COMMAND_PREFIXES: [&str; 9] = ["sudo", "env", "exec", "xargs", "nohup", "time", "do", "then", "else"];
/// The options that precede a quoted script.
const SCRIPT_OPTIONS: [&str; 5] = [" -c ", " -lc ", " -ec ", " -e ", "eval "];
/// Substrings that are common in a command line and rare in a passphrase.
const SCRIPT_INDICATORS: [&str; 4] = [" -", "; ", " && ", " | "];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SpanRole {
    /// Part of one argument, or of a here-document.
    Data,
    /// A program's name, an option, a script, or more than one word.
    Code,
}

/// Returns whether a shell may treat `character` as syntax instead of part of a word.
pub fn is_shell_syntax(character: char) -> bool {
    character.is_whitespace() || "|&;<>()$`\\\"'".contains(character)
}

/// Returns the offset from which another shell may evaluate the quoted text of `command`.
pub fn find_nested_shell(command: &str) -> Option<usize> {
    find_runs(command, |byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        .filter_map(|span| find_nested_shell_offset(command, span))
        .min()
}

fn find_nested_shell_offset(command: &str, span: Range<usize>) -> Option<usize> {
    match &command[span.clone()] {
        // These also evaluate their standard input.
        "sh" | "bash" | "zsh" | "dash" | "ksh" | "fish" | "xargs" => Some(0),
        "ssh" | "eval" | "su" | "watch" | "parallel" | "-c" | "-S" => Some(span.end),
        _ => None,
    }
}

/// Tracks the quoting state of a command from left to right. Masking preserves all syntax even if this state is wrong.
#[derive(Default)]
pub struct QuoteTracker {
    offset: usize,
    /// The open quote character and its offset.
    open_quote: Option<(u8, usize)>,
    is_escaped: bool,
    in_substitution: bool,
    in_here_document: bool,
}

impl QuoteTracker {
    /// Returns the role of `span` in `text`. Spans must be passed in ascending order.
    pub fn classify_span(&mut self, text: &str, span: Range<usize>) -> SpanRole {
        self.advance_to(text, span.start);
        let open_quote = self.open_quote;
        let is_unquoted = self.open_quote.is_none() && !self.in_here_document;
        let crosses_words = self.advance_to(text, span.end);
        let preceding_text = &text[..span.start];
        let span_text = &text[span];

        let trimmed_prefix = preceding_text.trim_end_matches([' ', '\t']);
        let is_program = trimmed_prefix.is_empty()
            || trimmed_prefix.ends_with(['\n', ';', '|', '&', '(', '`'])
            || COMMAND_PREFIXES.iter().any(|word| ends_with_word(trimmed_prefix, word));
        let is_option = span_text.starts_with('-') && preceding_text.ends_with(' ');
        let is_script =
            open_quote.is_some_and(|(_, offset)| SCRIPT_OPTIONS.iter().any(|option| text[..offset].ends_with(option)));
        let is_code = crosses_words
            || (is_unquoted && (is_program || is_option))
            || (is_script
                && (span_text.contains(is_shell_syntax)
                    || open_quote.is_some_and(|(_, offset)| offset + 1 == preceding_text.len())))
            || SCRIPT_INDICATORS.iter().any(|indicator| span_text.contains(indicator));
        if is_code { SpanRole::Code } else { SpanRole::Data }
    }

    /// Advances to the offset `end`, and returns whether the skipped text contains syntax that the shell interprets.
    fn advance_to(&mut self, text: &str, end: usize) -> bool {
        let mut has_active_syntax = false;
        for (offset, &byte) in text.as_bytes().iter().enumerate().take(end).skip(self.offset) {
            let quote = self.open_quote.map(|(quote, _)| quote);
            match (quote, byte) {
                _ if self.in_here_document => {}
                _ if self.is_escaped => self.is_escaped = false,
                (Some(quote), _) if quote == byte => (self.open_quote, self.in_substitution) = (None, false),
                (Some(b'\''), _) => {}
                (_, b'\\') => self.is_escaped = true,
                (None, b'"' | b'\'') => self.open_quote = Some((byte, offset)),
                (None, b'<') if text[..offset].ends_with('<') => self.in_here_document = true,
                (Some(_), b'`' | b'(') if byte == b'`' || text[..offset].ends_with('$') => {
                    (has_active_syntax, self.in_substitution) = (true, true);
                }
                (Some(_), _) if !self.in_substitution => {}
                _ => has_active_syntax |= byte != b'$' && byte.is_ascii() && is_shell_syntax(byte.into()),
            }
        }
        self.offset = end;
        has_active_syntax
    }
}

/// Returns whether the last shell word of `trimmed_prefix` is `word`.
fn ends_with_word(trimmed_prefix: &str, word: &str) -> bool {
    trimmed_prefix.strip_suffix(word).is_some_and(|prefix| prefix.is_empty() || prefix.ends_with(is_shell_syntax))
}
