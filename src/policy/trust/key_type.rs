//! Identifies the type of an unsupported key, so that the error can explain how to replace it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::git::ByteSlice;

pub(crate) const KEYGEN_HINT: &str = "create an Ed25519 key with `ssh-keygen -t ed25519 -f ~/.ssh/majordomus_approver` \
                                      (for a hardware token, -t ed25519-sk)";

const MAX_TYPE_NAME_BYTES: usize = 64;
const OPENSSH_MAGIC: &[u8] = b"openssh-key-v1\0";
/// The DER encodings of the algorithm identifiers in a PKCS #8 key.
const RSA_OID: &[u8] = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01";
const EC_OID: &[u8] = b"\x06\x07\x2a\x86\x48\xce\x3d\x02\x01";

/// Returns whether `word` has the form of an SSH key type, such as `ssh-rsa`.
pub(super) fn is_key_type(word: &str) -> bool {
    ["ssh-", "sk-", "ecdsa-", "rsa-"].iter().any(|prefix| word.starts_with(prefix))
}

/// Returns an error message that names the type of the public or private key in `text`. Returns `None` if `text` is an
/// Ed25519 key or not a key.
pub(crate) fn describe_unsupported_key(text: &str) -> Option<String> {
    let type_name = find_type_name(text.trim())?;
    let is_printable = type_name.len() <= MAX_TYPE_NAME_BYTES && type_name.bytes().all(|byte| byte.is_ascii_graphic());
    let family = match type_name.as_str() {
        "ssh-ed25519" | "sk-ssh-ed25519@openssh.com" => return None,
        _ if !is_printable => return None,
        name if name.contains("-cert-") => " (a certificate)",
        name if name.contains("ecdsa") => " (ECDSA)",
        name if name.contains("rsa") => " (RSA)",
        "ssh-dss" => " (DSA)",
        _ => "",
    };
    Some(format!("key type {type_name}{family} is not supported; expected ssh-ed25519 or sk-ssh-ed25519@openssh.com"))
}

fn find_type_name(text: &str) -> Option<String> {
    let Some(armored_text) = text.strip_prefix("-----BEGIN ") else {
        let (type_name, _) = text.split_once(char::is_whitespace)?;
        return is_key_type(type_name).then(|| type_name.to_owned());
    };
    let (label, body) = armored_text.split_once("-----")?;
    let type_name = match label.split(' ').next()? {
        "OPENSSH" => return read_openssh_type_name(&decode_pem_body(body)?),
        "RSA" => "ssh-rsa",
        "EC" => "ecdsa",
        "DSA" => "ssh-dss",
        _ => match decode_pem_body(body)? {
            der if der.contains_str(RSA_OID) => "ssh-rsa",
            der if der.contains_str(EC_OID) => "ecdsa",
            _ => return None,
        },
    };
    Some(type_name.to_owned())
}

/// Reads the key type from a private key in the format of OpenSSH's PROTOCOL.key. The public key is never encrypted.
fn read_openssh_type_name(bytes: &[u8]) -> Option<String> {
    let mut remaining_bytes = bytes.strip_prefix(OPENSSH_MAGIC)?;
    // Skip the cipher name, the KDF name and the KDF options.
    for _ in 0..3 {
        remaining_bytes = split_string(remaining_bytes)?.1;
    }
    let (_key_count, remaining_bytes) = remaining_bytes.split_first_chunk::<4>()?;
    let (public_key, _) = split_string(remaining_bytes)?;
    String::from_utf8(split_string(public_key)?.0.to_vec()).ok()
}

/// Splits a length-prefixed string from the bytes after it.
fn split_string(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, remaining_bytes) = bytes.split_first_chunk()?;
    remaining_bytes.split_at_checked(u32::from_be_bytes(*length) as usize)
}

fn decode_pem_body(body: &str) -> Option<Vec<u8>> {
    STANDARD.decode(body.split("-----").next()?.split_whitespace().collect::<String>()).ok()
}
