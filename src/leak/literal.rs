//! Finds the end of a value in text that mixes prose, shell commands and source code.

use std::ops::Range;

use super::heuristics;

pub const QUOTES: [char; 3] = ['"', '\'', '`'];
/// The lookahead for a closing quote or for the end of a password with punctuation. It keeps the search linear.
const MAX_LOOKAHEAD_BYTES: usize = 256;

/// A value without its quotes.
pub struct ValueLiteral {
    /// The span up to the first whitespace, backslash or closing quote. Without quotes, it also ends at punctuation.
    pub word_span: Range<usize>,
    /// The span up to the closing quote or, without quotes, the first whitespace.
    pub full_span: Range<usize>,
    pub quote: Option<char>,
}

impl ValueLiteral {
    /// Parses the value that starts at `offset`, which is the offset of its opening quote if it has one.
    pub fn parse(text: &str, offset: usize) -> Self {
        let suffix = text[offset..].trim_start_matches(['\\', '"', '\'', '`']);
        let start = text.len() - suffix.len();
        let quote = text[offset..start].chars().next_back().filter(|&character| character != '\\');
        let word = &suffix[..suffix.find(|character| is_word_end(character, quote)).unwrap_or(suffix.len())];
        let line = get_line_prefix(suffix);
        let (word, full_value) = match quote {
            // An empty string has only quotes, which were all skipped.
            Some(_) if suffix.starts_with(char::is_whitespace) || is_empty_string(&text[offset..start], suffix) => {
                ("", "")
            }
            Some(quote) => {
                (word, line.split_once(quote).map_or(word, |(full_value, _)| full_value.trim_end_matches('\\')))
            }
            None => {
                let full_value = line
                    .split(|character: char| !character.is_ascii_graphic() || QUOTES.contains(&character))
                    .next()
                    .unwrap_or_default();
                (word.trim_end_matches(['.', ':', '*', '?']), full_value.trim_end_matches(['.', ',', ';', '\\']))
            }
        };
        Self { word_span: start..start + word.len(), full_span: start..start + full_value.len().max(word.len()), quote }
    }

    /// Returns the span of a shell argument: a quoted string, a generated password with punctuation, or else one word.
    pub fn get_argument_span(&self, text: &str) -> Range<usize> {
        if self.quote.is_some() || is_split_password(self, text) {
            self.full_span.clone()
        } else {
            self.word_span.clone()
        }
    }
}

fn is_split_password(literal: &ValueLiteral, text: &str) -> bool {
    !heuristics::is_generated(&text[literal.word_span.clone()])
        && heuristics::is_generated(&text[literal.full_span.clone()])
}

fn is_word_end(character: char, quote: Option<char>) -> bool {
    match quote {
        Some(quote) => character == quote || character == '\\' || character.is_whitespace(),
        None => character.is_whitespace() || !character.is_ascii() || "\"'`\\,;&|()<>[]{}".contains(character),
    }
}

fn is_empty_string(quotes: &str, suffix: &str) -> bool {
    matches!(quotes.as_bytes(), [first, second] if first == second) && !suffix.starts_with(char::is_alphanumeric)
}

/// Returns the start of `text`, up to [`MAX_LOOKAHEAD_BYTES`].
pub fn get_prefix(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_LOOKAHEAD_BYTES)]
}

fn get_line_prefix(text: &str) -> &str {
    get_prefix(text).lines().next().unwrap_or_default()
}

/// Returns the maximal runs of ASCII bytes that satisfy `predicate`.
pub fn find_runs(text: &str, predicate: impl Fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(|&byte| byte.is_ascii() && predicate(byte))?;
        end = start + bytes[start..].iter().take_while(|&&byte| byte.is_ascii() && predicate(byte)).count();
        Some(start..end)
    })
}
