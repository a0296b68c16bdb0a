//! Shell text in which some parts may be known only at run time.
//!
//! An unknown part is stored inline as one control character, so a [`Word`] is a plain string slice and needs no
//! allocation. The encoding is private to this file: the types implement neither `Display` nor `Deref`, and text leaves
//! them only through [`Word::as_known`] or a method that replaces the unknown parts. The same control characters in
//! literal text are treated as unknown parts.

use std::borrow::Cow;
use std::convert::identity;
use std::fmt;
use std::iter;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use bumpalo::Bump;

use crate::util::text::quote_shell_word;

const UNKNOWN_MARKERS: [char; 3] = ['\u{1}', '\u{2}', '\u{4}'];
/// An unknown name, followed by the path that it is computed to be.
const COMPUTED_PATH_PREFIX: &str = "\u{4}\u{5}";
const FIELD_SEPARATOR: &str = "\u{3}";
const BLANKS: [char; 3] = [' ', '\t', '\n'];
/// The text that represents each kind of unknown part in a file system path.
const PATH_PLACEHOLDERS: [(Unknown, &str); 3] =
    [(Unknown::Text, "${VALUE}"), (Unknown::Words, "${ARGS}"), (Unknown::Name, "${NAME}")];

/// The kind of a part that is known only at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unknown {
    /// Any text within one word.
    Text,
    /// Any number of words, including options.
    Words,
    /// A name, such as a branch or directory name, and never an option.
    Name,
}

impl Unknown {
    const fn get_marker(self) -> &'static str {
        match self {
            Self::Text => "\u{1}",
            Self::Words => "\u{2}",
            Self::Name => "\u{4}",
        }
    }
}

/// A sequence of known characters and [`Unknown`] parts. An unknown part has a length of one byte and equals no
/// character, so `starts_with('-')` is false for a word that starts with one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ShellText<S>(S);

pub type Word<'a> = ShellText<&'a str>;
pub type WordBuf = ShellText<String>;
pub type WordBuilder<'a> = ShellText<bumpalo::collections::String<'a>>;

impl<S: AsRef<str>> ShellText<S> {
    pub fn as_word(&self) -> Word<'_> {
        ShellText(self.0.as_ref())
    }

    pub fn to_word_buf(&self) -> WordBuf {
        ShellText(self.0.as_ref().to_owned())
    }

    pub fn copy_to<'a>(&self, arena: &'a Bump) -> Word<'a> {
        ShellText(arena.alloc_str(self.0.as_ref()))
    }

    pub fn is_known(&self) -> bool {
        !self.0.as_ref().bytes().any(|byte| matches!(byte, 1 | 2 | 4))
    }

    pub fn len(&self) -> usize {
        self.0.as_ref().len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.as_ref().is_empty()
    }

    pub fn starts_with(&self, needle: impl Needle) -> bool {
        needle.strip_start(self.0.as_ref()).is_some()
    }

    pub fn ends_with(&self, needle: impl Needle) -> bool {
        needle.strip_end(self.0.as_ref()).is_some()
    }

    pub fn contains(&self, needle: impl Needle) -> bool {
        needle.split_first(self.0.as_ref()).is_some()
    }

    /// Returns whether the text starts with an unknown part of any kind.
    pub fn starts_with_unknown(&self) -> bool {
        self.starts_with(UNKNOWN_MARKERS)
    }

    /// Returns whether the text contains a path from [`WordBuf::from_computed_path`].
    pub fn has_computed_path(&self) -> bool {
        self.contains(COMPUTED_PATH_PREFIX)
    }

    /// Returns `None` if the text is not a known, valid `T`.
    pub fn parse<T: FromStr>(&self) -> Option<T> {
        self.as_word().as_known()?.parse().ok()
    }

    /// Returns whether the text may equal `literal` at run time.
    pub fn may_equal(&self, literal: &str) -> bool {
        matches_with_wildcards(self.0.as_ref(), &UNKNOWN_MARKERS, literal)
    }

    pub fn to_ascii_lowercase(&self) -> WordBuf {
        ShellText(self.0.as_ref().to_ascii_lowercase())
    }

    pub fn replace(&self, literal: &str, replacement: Word) -> WordBuf {
        ShellText(self.0.as_ref().replace(literal, replacement.0))
    }

    /// Returns the text with `placeholder` for each unknown part.
    pub fn replace_unknown(&self, placeholder: &str) -> String {
        self.0.as_ref().replace(COMPUTED_PATH_PREFIX, placeholder).replace(UNKNOWN_MARKERS, placeholder)
    }

    /// Returns the text with `?` for each byte that is not known, so that offsets are valid for [`Word::slice`].
    pub fn mask_unknown(&self) -> String {
        self.0.as_ref().replace(COMPUTED_PATH_PREFIX, "??").replace(UNKNOWN_MARKERS, "?")
    }

    /// Returns the text, unquoted, with a variable reference for each unknown part.
    pub fn to_source(&self) -> Cow<'_, str> {
        let text = self.0.as_ref();
        if self.is_known() {
            return Cow::Borrowed(text);
        }
        let text = text.replace(COMPUTED_PATH_PREFIX, "").replace(Unknown::Words.get_marker(), "${ARGS}");
        Cow::Owned(text.replace(UNKNOWN_MARKERS, "${VALUE}"))
    }

    /// Returns quoted shell source that expands to the text, with a variable reference for each unknown part.
    pub fn to_quoted_source(&self) -> String {
        let word = self.replace(COMPUTED_PATH_PREFIX, Word::EMPTY);
        if let Some(text) = word.as_known() {
            return quote_shell_word(text).into_owned();
        }
        let mut source = String::new();
        for segment in word.0.split_inclusive(UNKNOWN_MARKERS) {
            let text = segment.trim_end_matches(UNKNOWN_MARKERS);
            if !text.is_empty() {
                source.push_str(&quote_shell_word(text));
            }
            if segment.ends_with(Unknown::Words.get_marker()) {
                source.push_str("${ARGS}");
            } else if text.len() < segment.len() {
                source.push_str("\"${VALUE}\"");
            }
        }
        source
    }

    /// Quotes the text as one shell word. Unknown parts stay unknown.
    pub fn quote(&self) -> WordBuf {
        ShellText(quote_shell_word(self.0.as_ref()).into_owned())
    }

    /// Splits the text into words and removes their quotes, without expansion. Returns `None` for an unclosed quote.
    pub fn split_quoted_words(&self) -> Option<Vec<WordBuf>> {
        Some(shlex::split(self.0.as_ref())?.into_iter().map(ShellText).collect())
    }

    /// Returns the path that the text names, from its last computed path on. Unknown parts become placeholders such as
    /// `${VALUE}`, which [`WordBuf::from_path`] converts back.
    pub fn to_path(&self) -> PathBuf {
        let text = self.0.as_ref();
        let mut path = text.rsplit(COMPUTED_PATH_PREFIX).next().unwrap_or(text).to_owned();
        if !self.is_known() {
            for (kind, placeholder) in PATH_PLACEHOLDERS {
                path = path.replace(kind.get_marker(), placeholder);
            }
        }
        path.into()
    }
}

impl<'a> Word<'a> {
    pub const EMPTY: Self = Self("");
    pub const UNKNOWN_TEXT: Self = Self(Unknown::Text.get_marker());
    pub const UNKNOWN_WORDS: Self = Self(Unknown::Words.get_marker());
    pub const UNKNOWN_NAME: Self = Self(Unknown::Name.get_marker());
    /// Terminates an array element, and separates the fields of a value during field splitting.
    pub const FIELD_SEPARATOR: Self = Self(FIELD_SEPARATOR);
    /// An array with one unknown element.
    pub const UNKNOWN_ELEMENT: Self = Self("\u{1}\u{3}");
    /// What `mktemp` prints without a template. The directory and the random suffix are unknown names.
    pub const TEMPORARY_PATH: Self = Self("\u{4}/tmp.\u{4}");

    pub const fn new(literal: &'a str) -> Self {
        Self(literal)
    }

    /// Returns the text, or `None` if any part of it is unknown.
    pub fn as_known(self) -> Option<&'a str> {
        self.is_known().then_some(self.0)
    }

    /// Yields the known text before, between and after the unknown parts. It may be empty.
    pub fn iter_known_parts(self) -> impl DoubleEndedIterator<Item = &'a str> {
        self.0.split(UNKNOWN_MARKERS).map(|part| part.trim_start_matches('\u{5}'))
    }

    /// Removes the attribute that [`WordBuf::from_computed_path`] adds, so that the path can be used to locate a file.
    pub fn assume_computed_path(self) -> Self {
        self.strip_prefix(COMPUTED_PATH_PREFIX).unwrap_or(self)
    }

    /// Returns the last path component, without the `.exe` extension and npx's `@version` suffix.
    pub fn get_program_name(self) -> Self {
        let name = self.rsplit_once('/').map_or(self, |(_, name)| name);
        let name = name.rsplit_once('@').filter(|(name, _)| !name.is_empty()).map_or(name, |(name, _)| name);
        name.strip_suffix(".exe").unwrap_or(name)
    }

    pub fn slice(self, range: Range<usize>) -> Self {
        Self(&self.0[range])
    }

    pub fn strip_prefix(self, needle: impl Needle) -> Option<Self> {
        needle.strip_start(self.0).map(Self)
    }

    pub fn strip_suffix(self, needle: impl Needle) -> Option<Self> {
        needle.strip_end(self.0).map(Self)
    }

    pub fn trim_end_matches(self, character: char) -> Self {
        Self(self.0.trim_end_matches(character))
    }

    pub fn split_once(self, needle: impl Needle) -> Option<(Self, Self)> {
        needle.split_first(self.0).map(|(prefix, suffix)| (Self(prefix), Self(suffix)))
    }

    pub fn rsplit_once(self, needle: impl Needle) -> Option<(Self, Self)> {
        needle.split_last(self.0).map(|(prefix, suffix)| (Self(prefix), Self(suffix)))
    }

    /// Returns the first character or unknown part, and the remaining text.
    pub fn split_first_character(self) -> Option<(Self, Self)> {
        let (first_character, remainder) = self.0.split_at(self.0.chars().next()?.len_utf8());
        Some((Self(first_character), Self(remainder)))
    }

    pub fn split(self, separator: char) -> impl Iterator<Item = Self> {
        self.0.split(separator).map(Self)
    }

    pub fn split_whitespace(self) -> impl Iterator<Item = Self> {
        self.0.split_ascii_whitespace().map(Self)
    }

    pub fn has_blanks(self) -> bool {
        self.contains(BLANKS)
    }

    /// Replaces each blank with [`Self::FIELD_SEPARATOR`].
    pub fn separate_fields(self) -> WordBuf {
        ShellText(self.0.replace(BLANKS, FIELD_SEPARATOR))
    }

    /// Yields the non-empty fields. Returns `None` if the text contains no [`Self::FIELD_SEPARATOR`].
    pub fn split_fields(self) -> Option<impl Iterator<Item = Self> + Clone> {
        self.contains('\u{3}').then(|| self.0.split('\u{3}').filter(|field| !field.is_empty()).map(Self))
    }
}

impl WordBuf {
    pub fn concat<const N: usize>(words: [Word; N]) -> Self {
        Self(words.map(|word| word.0).concat())
    }

    pub fn join<'w>(words: impl IntoIterator<Item = Word<'w>>, separator: Word) -> Self {
        let separators = iter::once("").chain(iter::repeat(separator.0));
        Self(separators.zip(words).flat_map(|(separator, word)| [separator, word.0]).collect())
    }

    /// Marks `path` as an absolute path that a script computes, such as its own directory. It can be used to locate
    /// files, but pattern matching treats it as an [`Unknown::Name`].
    pub fn from_computed_path(path: Word) -> Self {
        Self([COMPUTED_PATH_PREFIX, path.0].concat())
    }

    /// The inverse of [`ShellText::to_path`].
    pub fn from_path(path: &Path) -> Self {
        let mut text = path.to_string_lossy().into_owned();
        if text.contains('$') {
            for (kind, placeholder) in PATH_PLACEHOLDERS {
                text = text.replace(placeholder, kind.get_marker());
            }
        }
        Self(text)
    }

    /// Returns the text, or `None` if any part of it is unknown.
    pub fn as_known(&self) -> Option<&str> {
        self.as_word().as_known()
    }

    pub fn push(&mut self, word: Word) {
        self.0.push_str(word.0);
    }
}

impl<'a> WordBuilder<'a> {
    pub fn new_in(arena: &'a Bump) -> Self {
        Self(bumpalo::collections::String::new_in(arena))
    }

    pub fn push(&mut self, word: Word) {
        self.0.push_str(word.0);
    }

    pub fn into_word(self) -> Word<'a> {
        ShellText(self.0.into_bump_str())
    }
}

impl<S: AsRef<str>> fmt::Debug for ShellText<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_source().fmt(f)
    }
}

impl<S: AsRef<str>> PartialEq<&str> for ShellText<S> {
    fn eq(&self, literal: &&str) -> bool {
        self.0.as_ref() == *literal
    }
}

impl<S: AsRef<str>> PartialEq<str> for ShellText<S> {
    fn eq(&self, literal: &str) -> bool {
        self.0.as_ref() == literal
    }
}

impl<'a, T: AsRef<str> + ?Sized> From<&'a T> for Word<'a> {
    fn from(literal: &'a T) -> Self {
        Self(literal.as_ref())
    }
}

impl<'a, S: AsRef<str>> From<&'a ShellText<S>> for Word<'a> {
    fn from(text: &'a ShellText<S>) -> Self {
        text.as_word()
    }
}

impl From<String> for WordBuf {
    fn from(literal: String) -> Self {
        Self(literal)
    }
}

/// What can be searched for in a [`ShellText`]: a string, a character, any of several characters, or an [`Unknown`].
pub trait Needle: sealed::Search {}

impl<T: sealed::Search> Needle for T {}

/// The search methods receive the encoded text, so no other module may implement them.
mod sealed {
    pub trait Search {
        fn strip_start(self, text: &str) -> Option<&str>;
        fn strip_end(self, text: &str) -> Option<&str>;
        fn split_first(self, text: &str) -> Option<(&str, &str)>;
        fn split_last(self, text: &str) -> Option<(&str, &str)>;
    }
}

macro_rules! implement_search {
    ($($needle:ty => $to_pattern:expr),*) => {$(
        impl sealed::Search for $needle {
            fn strip_start(self, text: &str) -> Option<&str> {
                text.strip_prefix($to_pattern(self))
            }

            fn strip_end(self, text: &str) -> Option<&str> {
                text.strip_suffix($to_pattern(self))
            }

            fn split_first(self, text: &str) -> Option<(&str, &str)> {
                text.split_once($to_pattern(self))
            }

            fn split_last(self, text: &str) -> Option<(&str, &str)> {
                text.rsplit_once($to_pattern(self))
            }
        }
    )*};
}

implement_search!(&str => identity, char => identity, [char; 2] => identity, [char; 3] => identity, Unknown => Unknown::get_marker);

fn matches_with_wildcards(pattern: &str, wildcards: &[char], text: &str) -> bool {
    let Some((prefix, remaining_pattern)) = pattern.split_once(wildcards) else { return pattern == text };
    let (middle_pattern, suffix) = remaining_pattern.rsplit_once(wildcards).unwrap_or(("", remaining_pattern));
    let inner_text = text.strip_prefix(prefix).and_then(|text| text.strip_suffix(suffix));
    inner_text.is_some_and(|inner_text| {
        middle_pattern
            .split(wildcards)
            .try_fold(inner_text, |remaining_text, segment| Some(remaining_text.split_once(segment)?.1))
            .is_some()
    })
}

/// Returns quoted shell source for `words`, separated by spaces.
pub fn format_quoted_words<S: AsRef<str>>(words: &[ShellText<S>]) -> String {
    words.iter().map(ShellText::to_quoted_source).collect::<Vec<_>>().join(" ")
}

/// Returns whether `text` matches `pattern`, in which `*` matches any text.
pub fn matches_glob<'a>(pattern: &str, text: impl Into<Word<'a>>) -> bool {
    matches_with_wildcards(pattern, &['*'], text.into().0)
}

/// Returns whether `text` matches any of the space-separated glob `patterns`.
pub fn matches_any_glob<'a>(patterns: &str, text: impl Into<Word<'a>>) -> bool {
    let text = text.into();
    patterns.split_ascii_whitespace().any(|pattern| matches_glob(pattern, text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_conversion_to_text_exposes_a_marker() {
        let computed_path = WordBuf::from_computed_path("/srv".into());
        for part in [Word::UNKNOWN_TEXT, Word::UNKNOWN_WORDS, Word::UNKNOWN_NAME, computed_path.as_word()] {
            let word = WordBuf::concat(["a b".into(), part, "/c".into()]);
            assert_eq!(word.as_known(), None);
            assert_eq!(word.mask_unknown().len(), word.len());
            let texts = [
                word.to_source().into_owned(),
                word.to_quoted_source(),
                word.replace_unknown("…"),
                word.mask_unknown(),
                word.to_path().display().to_string(),
                word.as_word().iter_known_parts().collect(),
                format!("{word:?}"),
            ];
            assert!(texts.iter().all(|text| text.contains("/c") && !text.contains(char::is_control)), "{texts:?}");
        }
    }

    #[test]
    fn path_conversion_preserves_the_kind_of_unknown_parts() {
        let word = WordBuf::join([Word::UNKNOWN_TEXT, Word::UNKNOWN_WORDS, Word::TEMPORARY_PATH], "/".into());
        assert_eq!(WordBuf::from_path(&word.to_path()), word);
    }
}
