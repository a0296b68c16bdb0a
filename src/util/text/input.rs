//! Reads user-supplied files with a size limit.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::format_byte_size;

/// A file argument, where `-` means stdin.
#[derive(Clone, Debug)]
pub enum InputSource {
    Stdin,
    File(PathBuf),
}

impl From<&Path> for InputSource {
    fn from(path: &Path) -> Self {
        if path == Path::new("-") { Self::Stdin } else { Self::File(path.to_owned()) }
    }
}

impl fmt::Display for InputSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdin => f.write_str("standard input"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

impl InputSource {
    /// Reads all bytes. Fails if there are more than `max_bytes`.
    pub fn read_bytes(&self, max_bytes: usize) -> Result<Vec<u8>, TextError> {
        match self {
            Self::Stdin => read_limited(io::stdin().lock(), max_bytes),
            Self::File(path) => read_limited(File::open(path).map_err(TextError::Io)?, max_bytes),
        }
    }

    /// Reads at most `max_bytes` and decodes them with [`decode_text`].
    pub fn read_text(&self, max_bytes: usize) -> Result<String, TextError> {
        decode_text(&self.read_bytes(max_bytes)?)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum TextError {
    #[error(transparent)]
    Io(io::Error),
    #[error("it is larger than the limit of {}", format_byte_size(*max_bytes))]
    TooLarge { max_bytes: usize },
    #[error("line {line_number} is not UTF-8 text; save it as UTF-8")]
    InvalidEncoding { line_number: usize },
}

impl TextError {
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Io(error) if error.kind() == io::ErrorKind::NotFound)
    }
}

/// Reads `reader` to the end. Fails as soon as more than `max_bytes` have been read.
pub fn read_limited(reader: impl Read, max_bytes: usize) -> Result<Vec<u8>, TextError> {
    let mut bytes = Vec::new();
    reader.take(max_bytes as u64 + 1).read_to_end(&mut bytes).map_err(TextError::Io)?;
    if bytes.len() > max_bytes { Err(TextError::TooLarge { max_bytes }) } else { Ok(bytes) }
}

/// Decodes UTF-8, or UTF-16 with a byte-order mark. Strips the mark and converts CRLF to LF.
pub fn decode_text(bytes: &[u8]) -> Result<String, TextError> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    match text.find(|character| character == '\0' || (is_malformed && character == char::REPLACEMENT_CHARACTER)) {
        Some(offset) => Err(TextError::InvalidEncoding { line_number: text[..offset].matches('\n').count() + 1 }),
        None => Ok(text.replace("\r\n", "\n")),
    }
}
