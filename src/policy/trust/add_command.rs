//! Formats the `trust add` commands that hints suggest.

use crate::record::PublicKey;
use crate::util::text::quote_shell_word;

/// Returns the `trust add` command for `key`, with a device name derived from its fingerprint.
pub fn format_add_command(key: &PublicKey) -> String {
    let fingerprint_prefix = key
        .compute_fingerprint()
        .chars()
        .skip("SHA256:".len())
        .filter(char::is_ascii_alphanumeric)
        .take(8)
        .collect::<String>();
    format_named_add_command(&format!("device-{fingerprint_prefix}"), key)
}

/// Like [`format_add_command`], but the command edits the personal list of the machine that runs it.
pub fn format_personal_add_command(key: &PublicKey) -> String {
    format!("{} --personal", format_add_command(key))
}

pub fn format_named_add_command(name: &str, key: &PublicKey) -> String {
    format!("git majordomus trust add {} {}", quote_shell_word(name), quote_shell_word(&key.to_string()))
}
