//! Findings: a rule violation, its source location and the suggested replacement.

use std::borrow::Cow;
use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};
use memchr::{memchr, memchr_iter, memrchr};
use schemars::JsonSchema;
use serde::Serialize;

use super::RuleId;
use crate::leak::mask_secrets;
use crate::shell::{ShellFinding, SourceEdit};

/// The excerpt of a long line includes this many bytes on each side of the finding; the next constant limits the
/// finding itself.
const MAX_EXCERPT_CONTEXT_BYTES: usize = 80;
const MAX_EXCERPT_MATCH_BYTES: usize = 160;

/// A command that violates a rule. Credentials in its strings are masked; control characters are not escaped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema, BorshSerialize, BorshDeserialize)]
pub struct Finding {
    pub rule: RuleId,
    /// The file path, relative to the project root. Absent for a command line.
    #[serde(skip_serializing_if = "String::is_empty", default)]
    pub path: String,
    /// The 1-based line number.
    pub line: usize,
    /// The 1-based column, in characters.
    pub column: usize,
    pub end_line: usize,
    /// The column after the last character.
    pub end_column: usize,
    pub message: String,
    /// The non-interactive form of the command.
    pub fix: String,
    #[serde(skip)]
    pub excerpt: SourceExcerpt,
    /// The edit that `--fix` applies, in byte offsets of the decoded text. `None` if there is no automatic fix.
    #[serde(skip)]
    pub edit: Option<SourceEdit>,
}

/// The first source line of a finding, split at the start and end of the finding.
#[derive(Clone, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct SourceExcerpt {
    pub prefix: String,
    pub matched_text: String,
    pub suffix: String,
}

/// A finding located by byte range, before conversion to lines and columns.
#[derive(Clone, Debug)]
pub(super) struct RawFinding {
    pub rule: RuleId,
    pub span: Range<usize>,
    pub message: String,
    pub fix: String,
    pub edit: Option<SourceEdit>,
}

impl From<ShellFinding> for RawFinding {
    fn from(ShellFinding { rule, span, message, fix, edit }: ShellFinding) -> Self {
        Self { rule: RuleId::Shell(rule), span, message, fix, edit }
    }
}

impl Finding {
    /// Converts the `hits` in the command line `source` to findings.
    pub fn from_hits(source: &str, hits: impl IntoIterator<Item = ShellFinding>) -> Vec<Self> {
        Self::from_raw_findings("", source, hits.into_iter().map(RawFinding::from).collect())
    }

    /// Converts byte ranges to lines and columns in one pass over `text`, however many findings share a line.
    pub(super) fn from_raw_findings(path: &str, text: &str, mut raw_findings: Vec<RawFinding>) -> Vec<Self> {
        raw_findings.sort_by_key(|raw_finding| (raw_finding.span.start, raw_finding.rule));
        let mut start = TextPosition::from_text_start(text);
        let mut line: Option<MaskedLine<'_>> = None;
        let findings = raw_findings.into_iter().map(|raw_finding| {
            start = start.advance_to(text, raw_finding.span.start);
            let end = start.advance_to(text, raw_finding.span.end);
            line.take_if(|line| line.start != start.line_start);
            let line = line.get_or_insert_with(|| MaskedLine::new(text, start.line_start));
            Self {
                rule: raw_finding.rule,
                path: path.to_owned(),
                line: start.line,
                column: start.column,
                end_line: end.line,
                end_column: end.column,
                message: mask_secrets(&raw_finding.message).into_owned(),
                fix: mask_secrets(&raw_finding.fix).into_owned(),
                excerpt: line.build_excerpt(start.offset..end.offset),
                edit: raw_finding.edit,
            }
        });
        findings.collect()
    }
}

#[derive(Clone, Copy)]
struct TextPosition {
    offset: usize,
    line: usize,
    line_start: usize,
    column: usize,
}

impl TextPosition {
    fn from_text_start(text: &str) -> Self {
        let offset = text.len() - text.trim_start_matches('\u{feff}').len();
        Self { offset, line: 1, line_start: offset, column: 1 }
    }

    fn advance_to(mut self, text: &str, offset: usize) -> Self {
        let offset = text.floor_char_boundary(offset).max(self.offset);
        let skipped_bytes = &text.as_bytes()[self.offset..offset];
        if let Some(last_newline) = memrchr(b'\n', skipped_bytes) {
            let line_start = self.offset + last_newline + 1;
            self = Self {
                offset: line_start,
                line: self.line + memchr_iter(b'\n', skipped_bytes).count(),
                line_start,
                column: 1,
            };
        }
        Self { offset, column: self.column + text[self.offset..offset].chars().count(), ..self }
    }
}

/// A source line that is masked before truncation, because a truncated credential would not be detected.
struct MaskedLine<'a> {
    start: usize,
    length: usize,
    masked_text: Cow<'a, str>,
    /// The number of leading bytes that masking did not change; the next field counts the trailing bytes.
    unchanged_prefix_bytes: usize,
    unchanged_suffix_bytes: usize,
}

impl<'a> MaskedLine<'a> {
    fn new(text: &'a str, start: usize) -> Self {
        let remainder = &text[start..];
        let line = remainder[..memchr(b'\n', remainder.as_bytes()).unwrap_or(remainder.len())].trim_end();
        let masked_text = mask_secrets(line);
        let unchanged_prefix_bytes = line
            .bytes()
            .zip(masked_text.bytes())
            .take_while(|(original_byte, masked_byte)| original_byte == masked_byte)
            .count();
        let reversed_pairs =
            line.bytes().skip(unchanged_prefix_bytes).rev().zip(masked_text.bytes().skip(unchanged_prefix_bytes).rev());
        let unchanged_suffix_bytes =
            reversed_pairs.take_while(|(original_byte, masked_byte)| original_byte == masked_byte).count();
        Self { start, length: line.len(), masked_text, unchanged_prefix_bytes, unchanged_suffix_bytes }
    }

    fn build_excerpt(&self, span: Range<usize>) -> SourceExcerpt {
        let text = &*self.masked_text;
        let start = self.to_masked_offset(span.start).unwrap_or(self.unchanged_prefix_bytes);
        let end = self.to_masked_offset(span.end).unwrap_or(text.len() - self.unchanged_suffix_bytes);
        let (start, end) = (text.floor_char_boundary(start), text.ceil_char_boundary(end.max(start)));
        let end = end.min(text.floor_char_boundary(start + MAX_EXCERPT_MATCH_BYTES));
        let context_start = text.ceil_char_boundary(start.saturating_sub(MAX_EXCERPT_CONTEXT_BYTES));
        let context_end = text.floor_char_boundary(end + MAX_EXCERPT_CONTEXT_BYTES);

        SourceExcerpt {
            prefix: [get_ellipsis(context_start > 0), &text[context_start..start]].concat(),
            matched_text: text[start..end].to_owned(),
            suffix: [&text[end..context_end], get_ellipsis(context_end < text.len())].concat(),
        }
    }

    /// Maps a file `offset` to an offset in the masked line. Returns `None` between the start of the first credential
    /// and the end of the last.
    fn to_masked_offset(&self, offset: usize) -> Option<usize> {
        let offset = (offset - self.start).min(self.length);
        let distance_from_end = self.length - offset;
        if offset <= self.unchanged_prefix_bytes {
            Some(offset)
        } else if distance_from_end <= self.unchanged_suffix_bytes {
            Some(self.masked_text.len() - distance_from_end)
        } else {
            None
        }
    }
}

fn get_ellipsis(is_truncated: bool) -> &'static str {
    if is_truncated { "..." } else { "" }
}
