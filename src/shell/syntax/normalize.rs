//! Normalizes line endings and rewrites syntax that the parser does not support.

use std::borrow::Cow;
use std::ops::Range;

use bumpalo::Bump;
use memchr::memmem;

use crate::shell::analysis::AnalysisProblem;
use crate::shell::options::Dialect;
use crate::shell::span::Span;

/// The maximum distance searched backwards for the start of a line.
const MAX_LINE_BYTES: usize = 1000;

/// Source text without its byte-order mark and carriage returns, with a mapping to the original offsets.
pub struct NormalizedSource<'s> {
    text: Cow<'s, str>,
    bom_length: usize,
    /// The offsets in `text` before which a carriage return was removed.
    removed_cr_offsets: Vec<usize>,
}

impl<'s> NormalizedSource<'s> {
    pub fn new(source: &'s str) -> Self {
        let text = source.strip_prefix('\u{feff}').unwrap_or(source);
        let bom_length = source.len() - text.len();
        if memchr::memchr(b'\r', text.as_bytes()).is_none() {
            return Self { text: Cow::Borrowed(text), bom_length, removed_cr_offsets: Vec::new() };
        }
        let removed_cr_offsets =
            text.match_indices("\r\n").enumerate().map(|(removed_count, (offset, _))| offset - removed_count).collect();
        Self { text: Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n")), bom_length, removed_cr_offsets }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn to_original_range(&self, span: Span) -> Range<usize> {
        self.to_original_offset(span.start)..self.to_original_offset(span.end)
    }

    fn to_original_offset(&self, offset: usize) -> usize {
        offset + self.bom_length + self.removed_cr_offsets.partition_point(|&cr_offset| cr_offset < offset)
    }

    pub fn remap_problems(&self, mut problems: Vec<AnalysisProblem>) -> Vec<AnalysisProblem> {
        for problem in &mut problems {
            problem.span = self.to_original_range(Span { start: problem.span.start, end: problem.span.end });
        }
        problems
    }
}

/// Replaces syntax that the parser does not support with supported syntax of the same byte length.
pub fn rewrite_for_parser<'a>(arena: &'a Bump, text: &'a str, dialect: Dialect) -> &'a str {
    let mut text = Cow::Borrowed(text);
    if text.contains(r"\{}") {
        text = Cow::Owned(text.replace(r"\{}", "_{}"));
    }
    for space_offset in find_spaces_before_case(&text) {
        text.to_mut().replace_range(space_offset..=space_offset, "\n");
    }
    for start in find_unsupported_process_substitutions(&text) {
        text.to_mut().replace_range(start..=start, "$");
    }
    if dialect == Dialect::Bats {
        text = Cow::Owned(text.split_inclusive('\n').map(rewrite_bats_test_header).collect());
    }
    match text {
        Cow::Borrowed(text) => text,
        Cow::Owned(text) => arena.alloc_str(&text),
    }
}

/// Returns the offset of the space in each `do case` and similar pair. Inside a substitution, the parser does not
/// recognize `case` after a reserved word.
fn find_spaces_before_case(text: &str) -> Vec<usize> {
    memmem::find_iter(text.as_bytes(), " case ").filter(|&offset| follows_reserved_word(text, offset)).collect()
}

/// Returns the offset of each `<(` and `>(` that contains a `case` or a here-document. The parser finds the end of
/// these by counting parentheses, which it does not do for `$(`.
fn find_unsupported_process_substitutions(text: &str) -> Vec<usize> {
    let mut open_parentheses = Vec::new();
    let mut offsets = Vec::new();
    if !text.contains("<(") && !text.contains(">(") {
        return offsets;
    }
    for offset in 0..text.len() {
        match text.as_bytes()[offset..] {
            [b'(', ..] => open_parentheses.push(text[..offset].ends_with(['<', '>']).then(|| offset - 1)),
            [b')', ..] => drop(open_parentheses.pop()),
            [b'<', b'<', b'<', ..] => {}
            [b'<', b'<', ..] if !text[..offset].ends_with('<') => offsets.extend(open_parentheses.drain(..).flatten()),
            [b'c', b'a', b's', b'e', b' ', ..] if starts_command(&text[..offset]) => {
                offsets.extend(open_parentheses.drain(..).flatten())
            }
            _ => {}
        }
    }
    offsets
}

/// Rewrites the Bats header `@test "name" {` as the function header `_t()         {`. Other lines are unchanged.
fn rewrite_bats_test_header(line: &str) -> Cow<'_, str> {
    let header = line.trim_start();
    let is_test = header.strip_prefix("@test").is_some_and(|suffix| suffix.starts_with([' ', '\t']));
    if !is_test {
        return line.into();
    }
    match header.match_indices([' ', '\t']).find(|&(offset, _)| opens_body(header, offset)) {
        Some((header_width, _)) => {
            format!("{}{:header_width$}{}", &line[..line.len() - header.len()], "_t()", &header[header_width..]).into()
        }
        None => line.into(),
    }
}

fn follows_reserved_word(text: &str, space_offset: usize) -> bool {
    let preceding_text = &text[text.ceil_char_boundary(space_offset.saturating_sub(MAX_LINE_BYTES))..space_offset];
    let line = preceding_text.rsplit('\n').next().unwrap_or(preceding_text);
    let command = line.rsplit([';', '(', '|', '&']).next().unwrap_or(line);
    let may_be_comment = line.starts_with('#') || line.contains(" #") || line.contains("\t#");
    matches!(command.trim(), "do" | "then" | "else" | "{") && !may_be_comment && line.len() < MAX_LINE_BYTES
}

fn starts_command(preceding_text: &str) -> bool {
    preceding_text.trim_end_matches([' ', '\t']).ends_with(['\n', '(', ';', '&', '|'])
}

fn opens_body(header: &str, space_offset: usize) -> bool {
    let body = header[space_offset + 1..].strip_prefix('{');
    body.is_some_and(|body| body.chars().next().is_none_or(char::is_whitespace))
        && shlex::split(&header[..space_offset]).is_some()
}
