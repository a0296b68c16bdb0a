//! Parses a long script in chunks of a few statements.
//!
//! The parser's AST uses over 100 times the memory of its source. The AST of a small chunk fits in the CPU cache and is
//! freed before the next chunk is parsed. Chunk boundaries are chosen heuristically and verified by the parser.

use shuck_ast::{Command, Stmt, StmtSeq};
use shuck_parser::ShellDialect;

use super::{LoweringContext, ParsedScript, ShellNode, strip_trailing_payload};

/// A shorter script is parsed without chunking.
const MIN_CHUNKED_SCRIPT_BYTES: usize = 512;
/// The distance searched for the end of a block. Beyond it, any unindented line is accepted as a chunk boundary.
const MAX_BLOCK_SEARCH_BYTES: usize = 16 << 10;
/// The factor by which a chunk grows after an invalid boundary, which limits the amount of text parsed twice.
const CHUNK_GROWTH_FACTOR: usize = 4;
/// Appended to each chunk. It parses as a separate statement only if the boundary is outside any string or compound
/// command.
const SENTINEL_STATEMENT: &str = ":\n";

impl<'a> LoweringContext<'a> {
    /// Parses the text in chunks. Returns `None` if it must be parsed as a unit: it is short, has a syntax error, or
    /// sets options that affect the parsing of later statements.
    pub(super) fn parse_chunked(mut self) -> Option<ParsedScript<'a>> {
        if self.parser_input.len() < MIN_CHUNKED_SCRIPT_BYTES || self.may_change_grammar() {
            return None;
        }
        let mut nodes = Vec::new();
        while !self.parser_input.is_empty() {
            let (node, length) = self.parse_literal_line().or_else(|| self.parse_chunk())?;
            nodes.extend(node);
            (self.parser_input, self.text) = (&self.parser_input[length..], &self.text[length..]);
            self.origin = self.origin.advance_by(length);
        }
        let body = self.alloc_slice(&nodes);
        Some(self.into_parsed_script(body))
    }

    /// Parses the next chunk, and returns its statements and its length in bytes.
    fn parse_chunk(&mut self) -> Option<(Option<ShellNode<'a>>, usize)> {
        let mut min_length = 0;
        loop {
            let chunk_end = find_chunk_end(self.parser_input, min_length);
            let mut result = match chunk_end {
                Some(chunk_end) => {
                    self.run_parser(&[&self.parser_input[..chunk_end], SENTINEL_STATEMENT].concat(), self.grammar)
                }
                None => self.run_parser(self.parser_input, self.grammar),
            };
            if result.diagnostics.is_empty()
                && chunk_end.is_none_or(|chunk_end| pop_sentinel(&mut result.file.body, chunk_end))
            {
                return Some((
                    Some(ShellNode::Sequence(self.lower_sequence(&result.file.body))),
                    chunk_end.unwrap_or(self.parser_input.len()),
                ));
            }
            // Distinguishing a trailing payload from an invalid boundary requires the entire text.
            min_length =
                chunk_end.filter(|_| !strip_trailing_payload(&mut result, self.parser_input))? * CHUNK_GROWTH_FACTOR;
        }
    }

    fn may_change_grammar(&self) -> bool {
        self.parser_input.contains("expand_aliases")
            || (self.grammar == ShellDialect::Zsh
                && ["setopt", "emulate", "set -o", "set +o"].iter().any(|word| self.parser_input.contains(word)))
    }
}

/// Returns the offset of the first line after `min_length` bytes that is likely to start a top-level statement.
fn find_chunk_end(source: &str, min_length: usize) -> Option<usize> {
    let bytes = source.as_bytes();
    // Here-documents and strings also contain unindented lines, but rarely after the end of a block.
    memchr::memchr_iter(b'\n', bytes.get(min_length..)?).map(|offset| min_length + offset + 1).find(|&start| {
        starts_statement(&bytes[start..])
            && (start > min_length + MAX_BLOCK_SEARCH_BYTES || ends_block(&source[..start]))
    })
}

fn pop_sentinel(body: &mut StmtSeq, offset: usize) -> bool {
    body.stmts
        .pop_if(|last_statement: &mut Stmt| {
            matches!(last_statement.command, Command::Simple(_)) && last_statement.span.start.offset() == offset
        })
        .map(|sentinel| body.trailing_comments.extend(sentinel.leading_comments))
        .is_some()
}

fn starts_statement(remaining_bytes: &[u8]) -> bool {
    let length =
        remaining_bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"_#$".contains(byte)).count();
    !matches!(&remaining_bytes[..length], b"" | b"then" | b"elif" | b"else" | b"fi" | b"do" | b"done" | b"esac")
}

fn ends_block(preceding_text: &str) -> bool {
    let preceding_text = preceding_text.trim_end_matches('\n');
    ["\n}", "\nfi", "\ndone", "\nesac", "\n'"].iter().any(|end| preceding_text.ends_with(end))
}
