//! Shell code extracted from another file, with a source map for every byte.

use std::ops::Range;

use crate::shell::SourceEdit;

/// The prefix of the placeholder variable for an expression of the enclosing file. An index and `}` follow.
const PLACEHOLDER_PREFIX: &str = "${_outer_";

#[derive(Default)]
pub struct Snippet {
    text: String,
    segments: Vec<SnippetSegment>,
    /// The snippet from which this one was derived. `None` if the source is the file itself.
    parent: Option<Box<Snippet>>,
    /// Pairs of the text offset at which a construct of the file, such as `run:`, starts and the source offset of that
    /// construct.
    construct_starts: Vec<(usize, usize)>,
    /// The original expressions, by placeholder index.
    replaced_expressions: Vec<String>,
    /// Whether the file escapes `$` as `$$`.
    pub has_doubled_dollars: bool,
    /// Whether the file's syntax differs from shell syntax, so that no edit can be mapped to the file.
    pub is_read_only: bool,
}

struct SnippetSegment {
    text_offset: usize,
    source_range: Range<usize>,
    is_verbatim: bool,
}

impl SnippetSegment {
    /// Maps `offset` in the snippet text to the source. The segment must be verbatim.
    fn map_offset(&self, offset: usize) -> usize {
        (self.source_range.start + offset - self.text_offset).min(self.source_range.end)
    }

    fn contains_verbatim(&self, range: Range<usize>) -> bool {
        self.is_verbatim && self.text_offset <= range.start && range.end <= self.text_offset + self.source_range.len()
    }
}

/// The quoting style of a string in its source file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StringQuoting {
    /// Unquoted: source and value differ only in whitespace.
    None,
    /// Single-quoted: `''` encodes `'`.
    Single,
    /// Backslash escapes, as in JSON and YAML.
    Double,
}

impl Snippet {
    pub fn from_range(source: &str, range: Range<usize>) -> Self {
        let mut snippet = Self::default();
        snippet.append_verbatim(source, range);
        snippet
    }

    /// Returns a child snippet that `populate` fills from this snippet's text.
    pub fn derive_snippet(self, populate: impl FnOnce(&str, &mut Self)) -> Self {
        let mut derived_snippet = Self::default();
        populate(&self.text, &mut derived_snippet);
        Self { parent: Some(Box::new(self)), ..derived_snippet }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn append_verbatim(&mut self, source: &str, range: Range<usize>) {
        match self.segments.last_mut() {
            _ if range.is_empty() => return,
            Some(last_segment) if last_segment.is_verbatim && last_segment.source_range.end == range.start => {
                last_segment.source_range.end = range.end
            }
            _ => self.segments.push(SnippetSegment {
                text_offset: self.text.len(),
                source_range: range.clone(),
                is_verbatim: true,
            }),
        }
        self.text.push_str(&source[range]);
    }

    /// Appends `text`, which the source represents differently at `source_range`.
    pub fn append_substitute(&mut self, text: &str, source_range: Range<usize>) {
        if !text.is_empty() {
            self.segments.push(SnippetSegment { text_offset: self.text.len(), source_range, is_verbatim: false });
            self.text.push_str(text);
        }
    }

    /// Appends a variable of unknown value in place of `expression`, which is substituted before the shell starts.
    pub fn append_placeholder(&mut self, expression: &str, source_range: Range<usize>) {
        self.append_substitute(&format!("{PLACEHOLDER_PREFIX}{}}}", self.replaced_expressions.len()), source_range);
        self.replaced_expressions.push(expression.to_owned());
    }

    /// Records that the next command belongs to a construct that starts at source `offset`.
    pub fn mark_construct_start(&mut self, offset: usize) {
        self.construct_starts.push((self.text.len(), offset));
    }

    /// Appends `value`, which is encoded at `range` of `source`. `range` excludes any enclosing quotes.
    pub fn append_decoded(&mut self, value: &str, source: &str, range: Range<usize>, quoting: StringQuoting) {
        let mut source_offset = range.start;
        for character in value.chars() {
            // Skip indentation and folded or escaped line breaks, which are not part of the value.
            loop {
                let remainder = &source[source_offset..range.end];
                if quoting == StringQuoting::Double && remainder.starts_with("\\\n") {
                    source_offset = range.end - remainder[2..].trim_start_matches([' ', '\t']).len();
                } else if !character.is_ascii_whitespace() && remainder.starts_with([' ', '\t', '\n', '\r']) {
                    source_offset += 1;
                } else {
                    break;
                }
            }
            let remainder = &source[source_offset..range.end];
            let length = match (quoting, remainder.as_bytes()) {
                (StringQuoting::Double, [b'\\', b'x', ..]) => 4,
                (StringQuoting::Double, [b'\\', b'u', ..]) => 6 * character.len_utf16(),
                (StringQuoting::Double, [b'\\', b'U', ..]) => 10,
                (StringQuoting::Double, [b'\\', ..]) | (StringQuoting::Single, [b'\'', b'\'', ..]) => 2,
                _ if remainder.starts_with(character) => {
                    self.append_verbatim(source, source_offset..source_offset + character.len_utf8());
                    source_offset += character.len_utf8();
                    continue;
                }
                _ => usize::from(remainder.starts_with([' ', '\t', '\n'])),
            };
            let end = source_offset + remainder.floor_char_boundary(length);
            self.append_substitute(character.encode_utf8(&mut [0; 4]), source_offset..end);
            source_offset = end;
        }
    }

    /// Replaces each expression between `open_delimiter` and `close_delimiter` with a placeholder.
    pub fn replace_expressions(self, open_delimiter: &str, close_delimiter: &str) -> Self {
        if !self.text.contains(open_delimiter) {
            return self;
        }
        self.derive_snippet(|text, derived_snippet| {
            let mut copied_end = 0;
            while let Some(start) = text[copied_end..].find(open_delimiter).map(|offset| copied_end + offset)
                && let Some(end) = get_expression_length(&text[start..], close_delimiter).map(|length| start + length)
            {
                derived_snippet.append_verbatim(text, copied_end..start);
                derived_snippet.append_placeholder(&text[start..end], start..end);
                copied_end = end;
            }
            derived_snippet.append_verbatim(text, copied_end..text.len());
        })
    }

    /// Maps a `range` of the snippet text to a range of the file.
    pub fn locate_range(&self, range: Range<usize>) -> Range<usize> {
        let source_range = self.map_to_source(range);
        self.parent.as_ref().map_or(source_range.clone(), |parent| parent.locate_range(source_range))
    }

    /// Returns the file offset of the command at text `offset`, or that of the construct that starts with the command.
    pub fn locate_construct_start(&self, offset: usize) -> usize {
        let source_offset = match self.construct_starts.binary_search_by_key(&offset, |&(text_offset, _)| text_offset) {
            Ok(index) => self.construct_starts[index].1,
            Err(_) => self.map_to_source(offset..offset).start,
        };
        self.parent.as_ref().map_or(source_offset, |parent| parent.locate_construct_start(source_offset))
    }

    /// Maps `edit` to the file. Returns `None` unless the edited range is verbatim in the file.
    pub fn locate_edit(&self, edit: SourceEdit) -> Option<SourceEdit> {
        let Range { start, end } = edit.range;
        // An insertion at a segment boundary may use the segment on either side.
        let segments = [self.find_segment(start)?, self.find_segment(end.saturating_sub(1))?];
        if self.is_read_only {
            return None;
        }
        let segment = segments.into_iter().rev().find(|segment| segment.contains_verbatim(start..end))?;
        let edit = SourceEdit {
            range: segment.source_range.start + start - segment.text_offset
                ..segment.source_range.start + end - segment.text_offset,
            ..edit
        };
        self.parent.as_ref().map_or(Some(edit.clone()), |parent| parent.locate_edit(edit))
    }

    /// Converts `shell_text`, which quotes this snippet, back to the file's syntax by restoring expressions and `$$`.
    pub fn restore_source_syntax(&self, shell_text: &str) -> String {
        let mut parts = shell_text.split(PLACEHOLDER_PREFIX);
        let mut restored_text = self.escape_dollars(parts.next().unwrap_or_default());
        for part in parts {
            if let Some((index, remainder)) = part.split_once('}')
                && let Ok(index) = index.parse::<usize>()
                && let Some(expression) = self.replaced_expressions.get(index)
            {
                restored_text.extend([expression.as_str(), &self.escape_dollars(remainder)]);
            } else {
                restored_text.extend([PLACEHOLDER_PREFIX, part]);
            }
        }
        restored_text
    }

    fn escape_dollars(&self, text: &str) -> String {
        if self.has_doubled_dollars { text.replace('$', "$$") } else { text.to_owned() }
    }

    fn map_to_source(&self, range: Range<usize>) -> Range<usize> {
        let Some(first_segment) = self.find_segment(range.start) else { return 0..0 };

        let start = if first_segment.is_verbatim {
            first_segment.map_offset(range.start)
        } else {
            first_segment.source_range.start
        };
        let last_segment = range.clone().next_back().and_then(|last_offset| self.find_segment(last_offset));
        let end = last_segment.map_or(start, |last_segment| {
            if last_segment.is_verbatim { last_segment.map_offset(range.end) } else { last_segment.source_range.end }
        });
        start..end.max(start)
    }

    fn find_segment(&self, offset: usize) -> Option<&SnippetSegment> {
        self.segments[..self.segments.partition_point(|segment| segment.text_offset <= offset)].last()
    }
}

/// Returns the length of `text` up to and including the first `close_delimiter` outside a single-quoted string.
fn get_expression_length(text: &str, close_delimiter: &str) -> Option<usize> {
    let mut is_quoted = false;
    let end = text.bytes().enumerate().position(|(offset, byte)| {
        is_quoted ^= byte == b'\'';
        !is_quoted && text.as_bytes()[offset..].starts_with(close_delimiter.as_bytes())
    });
    Some(end? + close_delimiter.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::ops::scan::test_support::create_proptest_config;

    #[test]
    fn edit_is_mapped_only_within_verbatim_text() {
        let source = "run: a ${{ x }} b";
        let snippet = Snippet::from_range(source, 5..source.len()).replace_expressions("${{", "}}");
        assert_eq!(snippet.restore_source_syntax(snippet.text()), "a ${{ x }} b");
        let length = snippet.text().len();
        let located_ranges = [0..1, length - 1..length, 0..length, 3..4]
            .map(|range| snippet.locate_edit(SourceEdit { range, text: "c".into() }).map(|edit| edit.range));
        assert_eq!(located_ranges, [Some(5..6), Some(16..17), None, None]);
    }

    proptest! {
        #![proptest_config(create_proptest_config())]

        #[test]
        fn decoded_character_maps_to_its_json_encoding(value in "[aé \n\t\"\\\\\u{1}]{1,12}") {
            let source = serde_json::to_string(&value).unwrap();
            let mut snippet = Snippet::default();
            snippet.append_decoded(&value, &source, 1..source.len() - 1, StringQuoting::Double);
            prop_assert_eq!(snippet.text(), &value);
            for (offset, character) in value.char_indices() {
                let encoded_text = &source[snippet.locate_range(offset..offset + character.len_utf8())];
                prop_assert_eq!(serde_json::from_str::<char>(&format!("\"{encoded_text}\"")).ok(), Some(character));
            }
        }
    }
}
