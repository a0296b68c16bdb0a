//! Scans the content of a single file.

use std::borrow::Cow;
use std::fmt::Display;

use memchr::{memchr, memchr_iter};

use super::extract::{SnippetAnalyzer, extract_scripts};
use super::kind::{FILE_HEADER_BYTES, PathClassification, ScannedFileKind};
use super::{Finding, ScanPolicy, Waiver, waiver};
use crate::git::{BStr, ByteSlice};
use crate::leak::mask_secrets;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode};
use crate::util::text::{TextError, escape_line, format_count};

pub const MAX_FILE_BYTES: usize = 8 << 20;

/// The most NUL bytes tolerated in a text file; they are ignored, as a shell ignores them. With more, the first NUL
/// starts binary data.
const MAX_TEXT_NUL_COUNT: usize = 16;

pub const PARSE_INCOMPLETE: DiagnosticCode = DiagnosticCode::new("parse_incomplete");
pub const FILE_TOO_LARGE: DiagnosticCode = DiagnosticCode::new("file_too_large");
pub const FILE_BINARY: DiagnosticCode = DiagnosticCode::new("file_binary");
pub const FILE_UNREADABLE: DiagnosticCode = DiagnosticCode::new("file_unreadable");

/// The scan result for one file, before the baseline is applied.
#[derive(Clone, Debug, Default)]
pub struct FileScan {
    pub path: String,
    /// The findings, sorted by position.
    pub findings: Vec<Finding>,
    pub waivers: Vec<Waiver>,
    /// The reasons why all or part of the file was not analyzed. Only an unreadable file has error severity.
    pub diagnostics: Vec<Diagnostic>,
    /// Whether none of the content was analyzed.
    pub is_skipped: bool,
}

impl FileScan {
    pub(super) fn new_too_large(path: &BStr) -> Self {
        Self::new_skipped(path, Diagnostic::warning, FILE_TOO_LARGE, TextError::TooLarge { max_bytes: MAX_FILE_BYTES })
    }

    pub(super) fn new_unreadable(path: &BStr, cause: impl Display) -> Self {
        Self::new_skipped(path, Diagnostic::error, FILE_UNREADABLE, cause)
    }

    fn new_skipped(
        path: &BStr,
        create_diagnostic: fn(DiagnosticCode, String) -> Diagnostic,
        code: DiagnosticCode,
        cause: impl Display,
    ) -> Self {
        let path = path.to_str_lossy().into_owned();
        let diagnostics = vec![create_diagnostic(code, format!("{} was not scanned: {cause}", escape_line(&path)))];
        Self { path, diagnostics, is_skipped: true, ..Self::default() }
    }
}

impl ScanPolicy {
    /// Scans `bytes` as the file at `path`, relative to the project root. Returns `None` if the file is excluded or
    /// contains no shell code.
    pub fn scan_file(&self, path: &BStr, bytes: &[u8]) -> Option<FileScan> {
        let kind = detect_file_kind(PathClassification::from_path(path), bytes).filter(|_| !self.is_excluded(path))?;
        if bytes.len() > MAX_FILE_BYTES {
            return Some(FileScan::new_too_large(path));
        }
        let (text, binary_start_line) = decode_text(bytes);
        if binary_start_line == Some(1) {
            return Some(FileScan::new_skipped(path, Diagnostic::warning, FILE_BINARY, "it is binary data, not text"));
        }
        let mut file_scan = self.scan_text(path.to_str_lossy().into_owned(), kind, &text);
        if let Some(line) = binary_start_line {
            let message =
                format!("{} was scanned only in part: line {line} starts binary data", escape_line(&file_scan.path));
            file_scan.diagnostics.push(Diagnostic::warning(FILE_BINARY, message));
        }
        Some(file_scan)
    }

    fn scan_text(&self, path: String, kind: ScannedFileKind, text: &str) -> FileScan {
        let is_interactive = self.is_interactive_script(&path);
        let adjust_rules = |rules| self.apply_rule_overrides(rules, is_interactive);
        let mut analyzer = SnippetAnalyzer::new(text, &adjust_rules);
        extract_scripts(kind, text, &mut analyzer);

        let SnippetAnalyzer { mut hits, comments, mut problems, .. } = analyzer;
        // Several jobs or recipes may run the same lines, which yields duplicate hits.
        hits.sort_by_key(|hit| (hit.finding.span.start, hit.finding.rule));
        hits.dedup_by_key(|hit| (hit.finding.span.start, hit.finding.rule));
        problems.sort_by_key(|&(offset, _)| offset);
        problems.dedup_by_key(|&mut (offset, _)| offset);

        let (mut raw_findings, waivers) = waiver::apply_waivers(&path, text, hits, comments);
        raw_findings.retain(|raw_finding| !is_interactive || matches!(raw_finding.rule, super::RuleId::Shell(_)));
        let diagnostics = build_incomplete_warning(&path, text, &problems).into_iter().collect();
        let findings = Finding::from_raw_findings(&path, text, raw_findings);
        FileScan { path, findings, waivers, diagnostics, is_skipped: false }
    }
}

/// Returns a warning that describes the first of `problems` and counts the others, or `None` if there are none.
fn build_incomplete_warning(path: &str, text: &str, problems: &[(usize, String)]) -> Option<Diagnostic> {
    let ((offset, cause), other_problems) = problems.split_first()?;
    let line = get_line_number(text, *offset);
    let mut message =
        format!("{} was scanned only in part: line {line}: {:.200}", escape_line(path), mask_secrets(cause));
    if !other_problems.is_empty() {
        message += &format!(" (and {})", format_count(other_problems.len(), "other location"));
    }
    Some(Diagnostic::warning(PARSE_INCOMPLETE, message))
}

/// Returns the kind of the file that starts with `bytes`, or `None` if it contains no shell code.
pub fn detect_file_kind(classification: PathClassification, bytes: &[u8]) -> Option<ScannedFileKind> {
    classification.resolve_kind(encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(FILE_HEADER_BYTES)]).0.as_bytes())
}

/// Decodes `bytes` to text with LF line endings and no byte-order mark. If binary data follows, truncates the text and
/// also returns the line number at which the data starts.
fn decode_text(bytes: &[u8]) -> (Cow<'_, str>, Option<usize>) {
    let mut text = encoding_rs::UTF_8.decode(bytes).0;
    if memchr(b'\r', text.as_bytes()).is_some() {
        // A lone CR is a line terminator only in a file that contains no LF.
        text = text.replace(if text.contains('\n') { "\r\n" } else { "\r" }, "\n").into();
    }
    let Some(first_nul_offset) = memchr(0, text.as_bytes()) else { return (text, None) };
    let line = get_line_number(&text, first_nul_offset);
    if line > 1 && memchr_iter(0, text.as_bytes()).nth(MAX_TEXT_NUL_COUNT).is_none() {
        return (text.replace('\0', " ").into(), None);
    }
    (text[..text[..first_nul_offset].rfind('\n').unwrap_or(0)].to_owned().into(), Some(line))
}

fn get_line_number(text: &str, offset: usize) -> usize {
    memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.trim_end().len())]).count() + 1
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::ops::scan::test_support::{create_proptest_config, list_findings, scan_content};

    #[test]
    fn text_before_binary_data_is_scanned() {
        let file_scan = scan_content("a.sh", format!("less a\n{}\nless b\n", "\0".repeat(MAX_TEXT_NUL_COUNT + 1)));
        assert_eq!(list_findings(&file_scan), [(1, "pager")]);
        assert_eq!(file_scan.diagnostics[0].code, FILE_BINARY);

        let file_scan = scan_content("a.sh", format!("less a\n{}\nless b\n", "\0".repeat(MAX_TEXT_NUL_COUNT)));
        assert_eq!(list_findings(&file_scan), [(1, "pager"), (3, "pager")]);
        assert!(scan_content("a.sh", "\0less a\n").is_skipped);
    }

    proptest! {
        #![proptest_config(create_proptest_config())]

        #[test]
        fn findings_do_not_depend_on_line_endings_or_bom(
            lines in prop::collection::vec(prop::sample::select(&["", "# é", "true", "echo é; less a", "vim \\\n a"][..]), 1..6),
            line_ending in "\r\n|\r",
            bom in "\u{feff}?",
        ) {
            let text = lines.join("\n");
            let converted_text = bom + &text.replace('\n', &line_ending);
            prop_assert_eq!(scan_content("a.sh", converted_text).findings, scan_content("a.sh", text).findings);
        }
    }
}
