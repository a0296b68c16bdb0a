//! Splits a command line into simple commands, with the byte range of each word and here-document.
//!
//! The shell parser's tree has no ranges for these, and rejects PowerShell and malformed lines, which must be redacted too.

use std::mem;
use std::ops::Range;

const POWERSHELL_ESCAPE: u8 = b'`';
const SEPARATORS: &[u8] = b";&|()\n";

#[derive(Default)]
pub struct SimpleCommand {
    /// The byte ranges of the words, including their quotes.
    pub words: Vec<Range<usize>>,
    /// The targets of output redirections.
    pub outputs: Vec<Range<usize>>,
    /// The bodies of here-documents, and the words of here-strings.
    pub inputs: Vec<Range<usize>>,
}

struct PendingHereDocument {
    command_index: usize,
    delimiter: String,
    strips_tabs: bool,
}

struct CommandLexer<'t> {
    text: &'t str,
    offset: usize,
    escape: u8,
    commands: Vec<SimpleCommand>,
    command_index: usize,
    /// For each open parenthesis, the index of the command that continues after it, if it starts a substitution.
    enclosing_commands: Vec<Option<usize>>,
    pending_here_documents: Vec<PendingHereDocument>,
}

pub fn split_commands(text: &str, is_powershell: bool) -> Vec<SimpleCommand> {
    let escape = if is_powershell { POWERSHELL_ESCAPE } else { b'\\' };
    let mut lexer = CommandLexer {
        text,
        offset: 0,
        escape,
        commands: vec![SimpleCommand::default()],
        command_index: 0,
        enclosing_commands: Vec::new(),
        pending_here_documents: Vec::new(),
    };
    while lexer.offset < text.len() {
        lexer.read_token();
    }
    lexer.commands
}

impl CommandLexer<'_> {
    fn get_remainder(&self) -> &[u8] {
        &self.text.as_bytes()[self.offset..]
    }

    fn is_word_separator(&self, byte: u8) -> bool {
        b" \t\r".contains(&byte) || (byte == b',' && self.escape == POWERSHELL_ESCAPE)
    }

    fn read_token(&mut self) {
        let command_index = self.command_index;
        match *self.get_remainder() {
            [b'#', ..] => self.offset += self.get_remainder().iter().take_while(|byte| **byte != b'\n').count(),
            [b'<', b'<', b'<', ..] => {
                let word = self.read_operand(3);
                self.commands[command_index].inputs.push(word);
            }
            [b'<', b'<', ..] => {
                let strips_tabs = self.get_remainder().starts_with(b"<<-");
                let word = self.read_operand(2 + usize::from(strips_tabs));
                let delimiter = self.text[word].replace(['\'', '"', '\\'], "");
                self.pending_here_documents.push(PendingHereDocument { command_index, delimiter, strips_tabs });
            }
            [b'>', b'&', ..] => _ = self.read_operand(2),
            [b'>', ..] => {
                let word = self.read_operand(if matches!(self.get_remainder(), [_, b'>' | b'|', ..]) { 2 } else { 1 });
                self.commands[command_index].outputs.push(word);
            }
            // An arithmetic shift is not a here-document.
            [b'(', b'(', ..] => self.offset = self.find_end("))", self.offset),
            [byte, b'\n', ..] if byte == self.escape => self.offset += 2,
            [byte, ..] if byte == b'<' || self.is_word_separator(byte) => self.offset += 1,
            [byte, ..] if SEPARATORS.contains(&byte) => {
                if byte == b'(' {
                    let is_substitution = self.text.as_bytes()[..self.offset].ends_with(b"$");
                    self.enclosing_commands.push(is_substitution.then_some(command_index));
                }
                self.offset += 1;
                let enclosing_command = if byte == b')' { self.enclosing_commands.pop().flatten() } else { None };
                self.command_index = enclosing_command.unwrap_or_else(|| {
                    self.commands.push(SimpleCommand::default());
                    self.commands.len() - 1
                });
                if byte == b'\n' {
                    mem::take(&mut self.pending_here_documents)
                        .into_iter()
                        .for_each(|here_document| self.read_here_document(&here_document));
                }
            }
            _ => {
                let word = self.read_word();
                self.commands[command_index].words.push(word);
            }
        }
    }

    fn read_operand(&mut self, operator_length: usize) -> Range<usize> {
        self.offset += operator_length;
        self.offset += self.get_remainder().iter().take_while(|byte| b" \t".contains(byte)).count();
        self.read_word()
    }

    fn read_word(&mut self) -> Range<usize> {
        let start = self.offset;
        loop {
            self.offset = match *self.get_remainder() {
                [] => break,
                [byte, ..] if SEPARATORS.contains(&byte) || b"<>".contains(&byte) || self.is_word_separator(byte) => {
                    break;
                }
                [b'@', b'\'', b'\r' | b'\n', ..] => self.find_end("\n'@", self.offset),
                [b'@', b'"', b'\r' | b'\n', ..] => self.find_end("\n\"@", self.offset),
                [b'$', b'\'', ..] if self.escape == b'\\' => self.find_closing_quote(b'\'', self.offset + 2),
                [b'\'', ..] => self.find_end("'", self.offset + 1),
                [b'"', ..] => self.find_closing_quote(b'"', self.offset + 1),
                [byte, _, ..] if byte == self.escape => self.offset + 2,
                _ => self.offset + 1,
            };
        }
        start..self.offset
    }

    /// Returns the offset after the next `pattern` from `start`, or the end of the text.
    fn find_end(&self, pattern: &str, start: usize) -> usize {
        let match_index = memchr::memmem::find(&self.text.as_bytes()[start..], pattern.as_bytes());
        match_index.map_or(self.text.len(), |index| start + index + pattern.len())
    }

    /// Returns the offset after the closing `quote`. A here-document in a substitution, as in `"$(cat <<EOF`, may
    /// contain quotes.
    fn find_closing_quote(&self, quote: u8, start: usize) -> usize {
        let bytes = self.text.as_bytes();
        let mut offset = start;
        while let Some(&byte) = bytes.get(offset) {
            if byte == quote {
                return offset + 1;
            }
            if bytes[offset..].starts_with(b"$(cat <<") {
                let header = self.text[offset + 8..].lines().next().unwrap_or_default();
                let delimiter = header.trim_matches(['-', ' ', '\'', '"', '\\']);
                offset = self.find_here_document(self.find_end("\n", offset), delimiter, true).1;
            } else {
                offset += if byte == self.escape { 2 } else { 1 };
            }
        }
        bytes.len()
    }

    fn read_here_document(&mut self, here_document: &PendingHereDocument) {
        let (body_end, next_offset) =
            self.find_here_document(self.offset, &here_document.delimiter, here_document.strips_tabs);
        self.commands[here_document.command_index].inputs.push(self.offset..body_end);
        self.offset = next_offset;
    }

    /// Returns the start and end offsets of the line with `delimiter`. Without such a line, the body extends to the end
    /// of the text.
    fn find_here_document(&self, start: usize, delimiter: &str, strips_tabs: bool) -> (usize, usize) {
        let mut offset = start;
        for line in self.text[start..].split_inclusive('\n') {
            let candidate = if strips_tabs { line.trim_start_matches('\t') } else { line };
            if candidate.trim_end_matches(['\r', '\n']) == delimiter {
                return (offset, offset + line.len());
            }
            offset += line.len();
        }
        (offset, offset)
    }
}
