//! The words of a command after expansion, with their source text and location.

use super::span::{SourceLocation, Span};
use super::word::Word;

#[derive(Clone, Copy, Debug)]
pub struct ExpandedWord<'a> {
    /// The text after expansion and quote removal.
    pub text: Word<'a>,
    /// The shell source that produces the word.
    pub source_text: &'a str,
    pub location: SourceLocation,
}

impl<'a> ExpandedWord<'a> {
    /// Creates a word that does not appear in the source.
    pub fn from_text(text: Word<'a>, location: SourceLocation) -> Self {
        let source_text = text.as_known().unwrap_or("\"${VALUE}\"");
        Self { text, source_text, location: SourceLocation { is_verbatim: false, ..location } }
    }
}

impl<'a> From<ExpandedWord<'a>> for Word<'a> {
    fn from(word: ExpandedWord<'a>) -> Self {
        word.text
    }
}

/// Returns the span from the first of `words` to the end of the command that contains it.
pub fn get_command_span(words: &[ExpandedWord]) -> Span {
    let Some(first_word) = words.first() else { return Span::default() };
    Span {
        start: first_word.location.word_span.start,
        end: first_word.location.command_end.max(first_word.location.word_span.end),
    }
}

pub fn format_words(words: &[ExpandedWord]) -> String {
    words.iter().map(|word| word.source_text).collect::<Vec<_>>().join(" ")
}
