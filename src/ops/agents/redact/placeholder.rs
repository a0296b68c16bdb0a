//! The text that replaces redacted content.

use sha2::{Digest, Sha256};

/// The prefixes of the lines that name a file in an `apply_patch` patch or a unified diff.
const PATCH_HEADERS: [&str; 5] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ", "diff --git "];

/// Returns the placeholder for `content`. For a patch, it also names the files.
pub fn describe_content(content: &str) -> String {
    let is_patch = content.trim_start().starts_with("*** Begin Patch") || content.starts_with("diff --git ");
    let headers = content.lines().filter(|line| is_patch && PATCH_HEADERS.iter().any(|start| line.starts_with(start)));
    let files: String = headers.map(|header| format!("; {}", header.trim_start_matches("*** "))).collect();
    format!("[{} bytes, sha256 {}{files}]", content.len(), faster_hex::hex_string(&Sha256::digest(content)))
}
