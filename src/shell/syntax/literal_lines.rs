//! A fast path for lines between chunks that need no parser: blank lines, comments, and commands without expansions.
//!
//! Most of the text of a test suite is in the quoted arguments of such commands, and the parser scans each byte of a
//! string several times.

use memchr::memchr;
use shuck_parser::ShellDialect;

use super::{LoweringContext, ShellNode, UnexpandedWord, WordSegment};
use crate::shell::span::Span;

impl<'a> LoweringContext<'a> {
    /// Returns the command on the first line, if any, and the line's length in bytes. Returns `None` if the line
    /// requires the parser.
    pub(super) fn parse_literal_line(&self) -> Option<(Option<ShellNode<'a>>, usize)> {
        let bytes = self.text.as_bytes();
        let line_end = memchr(b'\n', bytes)?;
        let line = self.text[..line_end].trim_start_matches([' ', '\t']);
        if line.is_empty() || (line.starts_with('#') && !line.contains("majordomus")) {
            return Some((None, line_end + 1));
        }
        let name = line.split([' ', '\t']).next()?;
        let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte));
        if self.grammar != ShellDialect::Bash || !is_name || is_reserved_word(name) {
            return None;
        }

        let mut offset = 0;
        let mut words = Vec::new();
        loop {
            match bytes.get(offset..)? {
                [b'\n', ..] => break,
                [b' ' | b'\t', b'\\', b'\n', ..] => offset += 3,
                [b' ' | b'\t', ..] => offset += 1,
                _ => words.push(self.parse_literal_word(&mut offset)?),
            }
        }
        let command_span = Span { start: words.first()?.0.start, end: words.last()?.0.end };
        let words =
            self.arena.alloc_slice_fill_iter(words.into_iter().map(|(span, parts): (Span, _)| UnexpandedWord {
                parts,
                source_text: &self.text[span.to_range()],
                location: self.build_location(span, command_span.end, command_span),
            }));
        Some((Some(ShellNode::Command { assignments: &[], words }), offset + 1))
    }

    fn parse_literal_word(&self, offset: &mut usize) -> Option<(Span, &'a [WordSegment<'a>])> {
        let start = *offset;
        let mut parts = self.new_vec();
        loop {
            let remaining_text = &self.text[*offset..];
            let (text, length) = match remaining_text.as_bytes() {
                [b' ' | b'\t' | b'\n', ..] => return Some((Span { start, end: *offset }, parts.into_bump_slice())),
                [b'\\', b'\'', ..] => ("'", 2),
                [quote @ (b'\'' | b'"'), quoted_bytes @ ..] => {
                    let text = &remaining_text[1..][..memchr(*quote, quoted_bytes)?];
                    (*quote == b'\'' || !text.contains(['$', '`', '\\'])).then_some((text, text.len() + 2))?
                }
                bytes => {
                    let length = bytes.iter().take_while(|byte| is_literal_byte(byte)).count();
                    (length > 0).then_some((&remaining_text[..length], length))?
                }
            };
            parts.push(WordSegment::from_literal(text));
            *offset += length;
        }
    }
}

/// Returns whether the parser treats a line that starts with `name` as anything other than a simple command.
#[rustfmt::skip]
fn is_reserved_word(name: &str) -> bool {
    matches!(name,
        "if" | "then" | "elif" | "else" | "fi" | "for" | "foreach" | "select" | "repeat" | "while" | "until" | "do"
        | "done" | "case" | "in" | "esac" | "always" | "function" | "time" | "coproc" | "break" | "continue" | "return"
        | "exit" | "declare" | "typeset" | "local" | "export" | "readonly" | "integer")
}

fn is_literal_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-./:,=+@%".contains(byte)
}
