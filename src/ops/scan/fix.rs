//! Applies automatic fixes, which never confirm a prompt, and preserves all other bytes.

use std::io;
use std::path::Path;

use super::batch::read_if_shell;
use super::kind::PathClassification;
use super::{FileScan, ScanPolicy};
use crate::git::ByteSlice;
use crate::shell::SourceEdit;
use crate::util::FileError;
use crate::util::files::write_atomically;

/// The reason why a file was not modified.
#[derive(Debug, thiserror::Error)]
pub enum FixError {
    #[error("its path contains a symlink")]
    Symlink,
    #[error("it is read-only")]
    ReadOnly,
    #[error("it is UTF-16")]
    Utf16,
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Write(#[from] FileError),
}

/// Fixes the file of `file_scan` and updates `file_scan` to the new content. Returns the number of findings removed.
pub fn fix_file(policy: &ScanPolicy, root: &Path, file_scan: &mut FileScan) -> Result<usize, FixError> {
    let absolute_path = root.join(&file_scan.path);
    if absolute_path.canonicalize()? != absolute_path {
        return Err(FixError::Symlink);
    }
    if absolute_path.metadata()?.permissions().readonly() {
        return Err(FixError::ReadOnly);
    }
    let path = file_scan.path.clone();
    let path = path.as_bytes().as_bstr();
    // Read and scan the file again, so that the edit offsets match its current content.
    let Some(bytes) = read_if_shell(&absolute_path, PathClassification::from_path(path))? else { return Ok(0) };
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(FixError::Utf16);
    }
    let Some(original_scan) = policy.scan_file(path, &bytes) else { return Ok(0) };
    let fixed_bytes =
        apply_edits(&bytes, original_scan.findings.iter().filter_map(|finding| finding.edit.as_ref()).collect());

    let Some(fixed_scan) = policy.scan_file(path, &fixed_bytes) else { return Ok(0) };
    if fixed_scan.findings.len() >= original_scan.findings.len()
        || fixed_scan.diagnostics.len() > original_scan.diagnostics.len()
    {
        return Ok(0);
    }
    write_atomically(&absolute_path, fixed_bytes)?;
    *file_scan = fixed_scan;
    Ok(original_scan.findings.len() - file_scan.findings.len())
}

/// Applies `edits` to the raw `bytes`. Edit offsets refer to the decoded text, which has no byte-order mark, no CR
/// before LF and no invalid bytes.
fn apply_edits(bytes: &[u8], mut edits: Vec<&SourceEdit>) -> Vec<u8> {
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    edits.dedup();
    let mut characters = bytes
        .char_indices()
        .filter(|&(start, _, character)| {
            (start, character) != (0, '\u{feff}') && !(character == '\n' && bytes[..start].ends_with(b"\r"))
        })
        .peekable();
    let mut decoded_offset = 0;
    let mut advance_to_raw_offset = |offset: usize| {
        while let Some((.., character)) = characters.next_if(|_| decoded_offset < offset) {
            decoded_offset += character.len_utf8();
        }
        characters.peek().map_or(bytes.len(), |&(start, ..)| start)
    };

    let mut fixed_bytes = Vec::with_capacity(bytes.len());
    let mut copied_end = 0;
    let mut last_edit_end = 0;
    for edit in edits {
        if edit.range.start >= last_edit_end {
            fixed_bytes.extend_from_slice(&bytes[copied_end..advance_to_raw_offset(edit.range.start)]);
            fixed_bytes.extend_from_slice(edit.text.as_bytes());
            (copied_end, last_edit_end) = (advance_to_raw_offset(edit.range.end), edit.range.end);
        }
    }
    fixed_bytes.extend_from_slice(&bytes[copied_end..]);
    fixed_bytes
}

#[cfg(test)]
mod tests {
    use std::fs;

    use proptest::prelude::*;

    use super::*;
    use crate::ops::scan::test_support::{create_proptest_config, scan_content};

    /// Fixes a script with `content`. Returns the result and the content afterwards.
    fn fix_script(content: &[u8]) -> (Result<usize, FixError>, Vec<u8>) {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        fs::write(root.join("a.sh"), content).unwrap();
        let result = fix_file(&ScanPolicy::default(), &root, &mut scan_content("a.sh", content));
        (result, fs::read(root.join("a.sh")).unwrap())
    }

    #[test]
    fn fix_changes_only_fixable_findings() {
        let (result, content) = fix_script(b"\xef\xbb\xbf# \xff\r\ngit log\r\nvim a\r\n");
        assert_eq!(result.unwrap(), 1);
        assert_eq!(content.as_bstr(), b"\xef\xbb\xbf# \xff\r\ngit --no-pager log\r\nvim a\r\n".as_bstr());
    }

    #[test]
    fn utf16_file_is_not_modified() {
        let original_content: Vec<_> = "\u{feff}git log\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let (result, content) = fix_script(&original_content);
        assert!(matches!(result, Err(FixError::Utf16)));
        assert_eq!(content, original_content);
    }

    #[test]
    fn duplicate_and_overlapping_edits_are_applied_once() {
        let edits = [(4..4, "!"), (0..2, "x"), (1..3, "y"), (4..4, "!")]
            .map(|(range, text)| SourceEdit { range, text: text.into() });
        assert_eq!(apply_edits(b"abcd", edits.iter().collect()), b"xcd!");
    }

    /// Pairs of raw bytes and their decoded text.
    const ENCODED_CHARACTERS: [(&[u8], &str); 5] =
        [(b"a", "a"), (b"\xc3\xa9", "é"), (b"\n", "\n"), (b"\r\n", "\n"), (b"\xff", "\u{fffd}")];

    proptest! {
        #![proptest_config(create_proptest_config())]

        #[test]
        fn edits_at_decoded_offsets_preserve_other_bytes(
            has_bom: bool,
            characters in prop::collection::vec((prop::sample::select(&ENCODED_CHARACTERS[..]), any::<bool>()), 0..12),
        ) {
            let mut original_bytes = Vec::from(if has_bom { "\u{feff}" } else { "" });
            let mut expected_bytes = original_bytes.clone();
            let mut edits = Vec::new();
            let mut offset = 0;
            for ((raw_bytes, decoded_text), is_replaced) in characters {
                original_bytes.extend(raw_bytes);
                expected_bytes.extend(if is_replaced { b"<>" } else { raw_bytes });
                if is_replaced {
                    edits.push(SourceEdit { range: offset..offset + decoded_text.len(), text: "<>".into() });
                }
                offset += decoded_text.len();
            }
            prop_assert_eq!(apply_edits(&original_bytes, edits.iter().rev().collect()), expected_bytes);
        }
    }
}
