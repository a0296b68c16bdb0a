//! Positions in the analyzed source.

use std::ops::Range;

/// A byte range of the normalized source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn to_range(self) -> Range<usize> {
        self.start..self.end
    }

    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

/// The location of a word in the source.
#[derive(Clone, Copy, Debug, Default)]
pub struct SourceLocation {
    pub word_span: Span,
    /// The end offset of the last word of the enclosing command.
    pub command_end: usize,
    /// The enclosing pipeline, including redirections. Empty unless the pipeline is valid as a standalone command line.
    pub statement_span: Span,
    /// Whether `word_span` contains this word itself, rather than a variable or string from which it was derived.
    pub is_verbatim: bool,
}

impl SourceLocation {
    /// Returns the location for a word derived from the word or command at `span`.
    pub fn from_enclosing_span(span: Span) -> Self {
        Self { word_span: span, command_end: span.end, ..Self::default() }
    }
}
