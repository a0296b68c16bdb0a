//! Expands words as far as their values are statically known.

use bumpalo::collections::Vec as List;

use super::analysis::{JobEvent, WalkAnalysis};
use super::walker::ScriptWalker;
use crate::shell::context::{ExecutionContext, Stream};
use crate::shell::expanded_word::ExpandedWord;
use crate::shell::span::SourceLocation;
use crate::shell::syntax::{UnexpandedWord, WordSegment};
use crate::shell::word::{Word, WordBuf, WordBuilder};
use crate::util::text::quote_shell_word;

/// The number of expanded bytes charged as one budget step.
const BYTES_PER_STEP: usize = 16;
impl<'a, A: WalkAnalysis<'a>> ScriptWalker<'a, '_, A> {
    pub(super) fn expand_words(
        &mut self,
        unexpanded_words: &'a [UnexpandedWord<'a>],
        context: &ExecutionContext<'a>,
    ) -> &'a [ExpandedWord<'a>] {
        let mut words = List::with_capacity_in(unexpanded_words.len(), self.arena);
        for &UnexpandedWord { parts, source_text, location } in unexpanded_words {
            match (parts, context.parameters) {
                ([WordSegment::Text(text)], _) => words.push(ExpandedWord { text: *text, source_text, location }),
                ([WordSegment::Variable { name: "@", .. }], Some(parameters))
                    if self.consume_budget(parameters.len()) =>
                {
                    // A script's arguments have no location in its source.
                    words.extend(parameters.iter().map(|word: &ExpandedWord<'a>| {
                        if word.location.command_end == 0 { ExpandedWord { location, ..*word } } else { *word }
                    }));
                }
                _ => {
                    let text = self.expand_segments(parts, true, context);
                    if let Some(fields) = text.split_fields() {
                        if A::keeps_source_text(fields.clone()) {
                            // Attach the original source text to the first field only.
                            let source_texts = [source_text].into_iter().chain(std::iter::repeat(""));
                            words.extend(fields.zip(source_texts).map(|(text, source_text)| ExpandedWord {
                                text,
                                source_text,
                                location,
                            }));
                        } else {
                            words.extend(fields.map(|field| self.synthesize_word(field, location)));
                        }
                    } else if !text.is_empty() || !parts.iter().all(is_removed_if_empty) {
                        words.push(ExpandedWord { text, source_text, location });
                    }
                }
            }
        }
        self.consume_budget(words.len() / 4);
        words.into_bump_slice()
    }

    /// Creates a word with generated source text, for a `text` that is not a separate word in the source.
    pub(super) fn synthesize_word(&self, text: Word<'a>, location: SourceLocation) -> ExpandedWord<'a> {
        let source_text = match text.as_known() {
            Some(text) => quote_shell_word(text),
            None => format!("\"{}\"", text.to_source()).into(),
        };
        ExpandedWord { source_text: self.arena.alloc_str(&source_text), ..ExpandedWord::from_text(text, location) }
    }

    /// Expands `parts` to one string, without field splitting.
    pub(super) fn expand_to_string(
        &mut self,
        parts: &'a [WordSegment<'a>],
        context: &ExecutionContext<'a>,
    ) -> Word<'a> {
        self.expand_segments(parts, false, context)
    }

    pub(super) fn walk_substitutions(&mut self, parts: &'a [WordSegment<'a>], context: &ExecutionContext<'a>) {
        for part in parts {
            self.expand_segment(part, false, context);
        }
    }

    fn expand_segments(
        &mut self,
        parts: &'a [WordSegment<'a>],
        should_split: bool,
        context: &ExecutionContext<'a>,
    ) -> Word<'a> {
        if let [part] = parts {
            return self.expand_segment(part, should_split, context);
        }
        let mut text = WordBuilder::new_in(self.arena);
        for part in parts {
            let segment_text = self.expand_segment(part, should_split, context);
            if self.consume_budget(segment_text.len() / BYTES_PER_STEP) {
                text.push(segment_text);
            }
        }
        text.into_word()
    }

    fn expand_segment(
        &mut self,
        part: &'a WordSegment<'a>,
        should_split: bool,
        context: &ExecutionContext<'a>,
    ) -> Word<'a> {
        match *part {
            WordSegment::Text(text) => text,
            WordSegment::Variable { name: "@", is_all_elements: true, .. }
                if let Some(elements) = A::expand_parameter_array(self, context) =>
            {
                elements
            }
            WordSegment::Variable { name, default, is_quoted, is_all_elements } => {
                let splits_fields = should_split && !is_quoted;
                let value = self.expand_variable(name, default, splits_fields || is_all_elements, context);
                if splits_fields && value.has_blanks() && self.consume_budget(value.len()) {
                    value.separate_fields().copy_to(self.arena)
                } else {
                    value
                }
            }
            WordSegment::CommandSubstitution { body, splits_fields } => {
                self.walk_in_subshell(|walker| walker.walk_nodes(body, &mut context.with_stdout(Stream::Data)));
                A::predict_substitution_output(self, body, should_split && splits_fields)
            }
            WordSegment::OutputSubstitution(body) => {
                self.walk_in_subshell(|walker| walker.walk_nodes(body, &mut context.with_stdin(Stream::Data, None)));
                Word::UNKNOWN_TEXT
            }
        }
    }

    fn expand_variable(
        &mut self,
        name: &str,
        default: Option<&'a [WordSegment<'a>]>,
        may_be_multiple_words: bool,
        context: &ExecutionContext<'a>,
    ) -> Word<'a> {
        if name == "!" {
            self.analysis.handle_job_event(JobEvent::IdRead);
        }
        let known_value = match (name.parse::<usize>(), context.parameters) {
            (Ok(number @ 1..), Some(parameters)) => {
                Some(parameters.get(number - 1).map_or(Word::EMPTY, |word| word.text))
            }
            (_, Some(parameters)) if matches!(name, "@" | "*") && self.consume_budget(parameters.len()) => {
                Some(self.join_texts(parameters.iter().map(|word| word.text)))
            }
            _ => self.environment.get(name).map(|variable| variable.value.unwrap_or_default()),
        };
        let default = default.map(|default| self.expand_to_string(default, context));
        A::resolve_variable(self, name, known_value, default, may_be_multiple_words)
    }

    pub(super) fn join_texts(&self, texts: impl Iterator<Item = Word<'a>>) -> Word<'a> {
        WordBuf::join(texts, " ".into()).copy_to(self.arena)
    }
}

fn is_removed_if_empty(part: &WordSegment) -> bool {
    matches!(part, WordSegment::Variable { is_quoted: false, .. } | WordSegment::Variable { is_all_elements: true, .. })
}
