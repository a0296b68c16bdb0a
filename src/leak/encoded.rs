//! Finds secrets in base64: private keys without PEM armor, and encoded text that contains a credential.

use std::ops::Range;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};

use super::literal::find_runs;
use super::report::{LeakKind, LeakMatch};

/// The minimum length of a base64 run. Shorter runs are mostly identifiers.
const MIN_RUN_BYTES: usize = 32;
/// Encoders wrap lines at 60, 64, 70 or 76 columns.
const WRAPPED_LINE_BYTES: [usize; 4] = [60, 64, 70, 76];
/// A decoder that also accepts truncated input.
const DECODER: GeneralPurpose = GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));

/// Returns the base64 blocks in `text` that are private keys, or whose decoded text satisfies `has_secret`.
pub fn find_secrets(text: &str, has_secret: impl Fn(&str) -> bool) -> Vec<LeakMatch> {
    find_blocks(text).into_iter().filter_map(|span| classify_block(text, span, &has_secret)).collect()
}

/// Returns the runs of base64 digits, with wrapped lines joined.
fn find_blocks(text: &str) -> Vec<Range<usize>> {
    let mut blocks = Vec::<Range<usize>>::new();
    let mut is_wrapped = false;
    for run in find_runs(text, |byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte)) {
        match blocks.last_mut().filter(|_| is_wrapped).filter(|block| is_next_line(text, block, &run)) {
            Some(block) => block.end = run.end,
            None if run.len() >= MIN_RUN_BYTES => blocks.push(run.clone()),
            None => {}
        }
        is_wrapped = WRAPPED_LINE_BYTES.contains(&run.len());
    }
    blocks
}

fn is_next_line(text: &str, block: &Range<usize>, run: &Range<usize>) -> bool {
    matches!(text[block.end..run.start].trim_matches([' ', '\t']), "\n" | "\r\n") && is_line_end(text, run.end)
}

fn is_line_end(text: &str, offset: usize) -> bool {
    text[offset..].chars().next().is_none_or(|next_char| "=\r\n\"'`".contains(next_char))
}

/// Returns whether `bytes` begin an OpenSSH key, or a DER sequence with the version field of a private key.
fn is_private_key(bytes: &[u8]) -> bool {
    let content = match bytes {
        [0x30, 0x82, _, _, content @ ..] | [0x30, 0x81, _, content @ ..] | [0x30, 0..=0x7f, content @ ..] => content,
        _ => return bytes.starts_with(b"openssh-key-v1\0") && bytes.len() > 48,
    };
    // PKCS #8 and PKCS #12, then PKCS #1, then SEC 1.
    matches!(content, [2, 1, 0 | 1 | 3, 0x30, ..] | [2, 1, 0, 2, ..] | [2, 1, 1, 4, ..])
}

fn classify_block(text: &str, span: Range<usize>, has_secret: impl Fn(&str) -> bool) -> Option<LeakMatch> {
    let mut digits: Vec<_> = text[span.clone()].bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    digits.truncate(digits.len() - usize::from(digits.len() % 4 == 1));
    let bytes = DECODER.decode(digits).ok()?;
    if is_private_key(&bytes) {
        return Some(LeakMatch { span, kind: LeakKind::PrivateKey });
    }
    let decoded_text = bytes.utf8_chunks().next()?.valid();
    let kind = if decoded_text.contains("PRIVATE KEY") { LeakKind::PrivateKey } else { LeakKind::Encoded };
    (decoded_text.len() >= 20 && has_secret(decoded_text)).then_some(LeakMatch { span, kind })
}
