//! The result of resolving a command line, and whether it matches a pattern.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::ops::scan::SourceFile;
use crate::shell::{CommandPattern, MatchResult, ProgramInvocation, WrittenFile};
use crate::util::text::quote_shell_word;

/// The maximum length of a formatted command, which is truncated at a word boundary.
const MAX_FORMATTED_BYTES: usize = 1000;

/// The file position at which a command is defined.
#[derive(Clone)]
pub struct CommandLocation {
    pub file: Rc<SourceFile>,
    pub(super) offset: usize,
    /// The number of lines between `offset` and the command.
    pub(super) line_delta: usize,
}

impl CommandLocation {
    pub(super) fn new(file: &Rc<SourceFile>, offset: usize) -> Self {
        Self { file: file.clone(), offset, line_delta: 0 }
    }

    /// Returns the 1-based line number.
    pub fn get_line_number(&self) -> usize {
        self.file.get_line_number(self.offset) + self.line_delta
    }
}

/// Describes how a command was reached, which determines whether its unknown words can produce a match.
#[derive(Clone, Default)]
pub(super) struct CommandOrigin {
    pub location: Option<CommandLocation>,
    /// Whether the command is in a script, a recipe or program code. Nearly all of those contain unknown words.
    pub is_in_file: bool,
    /// Whether the text may not be a command at all, such as the arguments of an unknown wrapper.
    pub is_speculative: bool,
    /// Whether the command line passed unknown words to the command's file.
    pub has_unknown_arguments: bool,
    /// The number of sources between the command line and the command.
    pub depth: usize,
}

#[derive(Clone)]
pub struct ResolvedCommand {
    pub invocation: ProgramInvocation,
    pub(super) origin: CommandOrigin,
    /// The shell source that the invocation's span refers to.
    pub(super) source: Rc<str>,
}

/// A part of the command line that could not be resolved.
pub(super) struct UnresolvedPart {
    pub description: String,
    /// If set, this part is relevant only to a pattern whose words all occur in the file or the command line.
    pub file: Option<Rc<SourceFile>>,
}

/// Everything that a command line may run.
pub struct CommandResolution {
    pub commands: Vec<ResolvedCommand>,
    /// The files to which output is redirected.
    pub written_files: Vec<WrittenFile>,
    /// Whether the command line itself has a syntax error or exceeds a limit.
    pub has_line_problems: bool,
    pub(super) unresolved_parts: Vec<UnresolvedPart>,
    pub(super) line: Rc<str>,
    pub(super) directory: PathBuf,
}

pub struct RuleMatch<'r> {
    /// The match result, which is never [`MatchResult::No`].
    pub result: MatchResult,
    pub command: Option<&'r ResolvedCommand>,
    /// Describes the part that could not be resolved, if `command` is `None`. It may quote the source.
    pub unresolved_description: Option<&'r str>,
}

impl CommandResolution {
    /// Returns the most certain match of `pattern`, if anything may match it.
    pub fn find_match(&self, pattern: &CommandPattern) -> Option<RuleMatch<'_>> {
        let home = std::env::home_dir().unwrap_or_else(|| "/home/user".into());
        let expanded_pattern = pattern.expand_tildes(&home);
        let mut best_match = None;
        for command in &self.commands {
            let result = expanded_pattern.match_invocation(&command.invocation.expand_tildes(&home));
            let origin = &command.origin;
            if result == MatchResult::Yes && !origin.is_speculative {
                return Some(RuleMatch { result, command: Some(command), unresolved_description: None });
            }
            if best_match.is_none()
                && result != MatchResult::No
                && (result == MatchResult::Yes || self.counts_unknown_words(command, pattern))
            {
                best_match = Some(RuleMatch {
                    result: MatchResult::Unknown,
                    command: Some(command),
                    unresolved_description: None,
                });
            }
        }
        let unresolved_description = self
            .unresolved_parts
            .iter()
            .find(|part: &&UnresolvedPart| {
                part.file.as_ref().is_none_or(|file| pattern.is_mentioned_in(&[&file.text, &self.line]))
            })
            .map(|part| part.description.as_str());
        if unresolved_description.is_some() {
            return Some(RuleMatch { result: MatchResult::Unknown, command: None, unresolved_description });
        }
        best_match
    }

    /// Returns whether the unknown words of `command` can produce a match. In a file, that requires a known word of
    /// `command` to be in `pattern`, and the other words to be obtainable from that file or the command line.
    fn counts_unknown_words(&self, command: &ResolvedCommand, pattern: &CommandPattern) -> bool {
        let origin = &command.origin;
        let file_text = origin.location.as_ref().map_or("", |location| &location.file.text);
        !origin.is_in_file
            || (command.invocation.iter_known_words().flatten().any(|word| pattern.has_word(word))
                && ((origin.has_unknown_arguments && !pattern.has_wildcard())
                    || pattern.is_mentioned_in(&[file_text, &self.line])))
    }

    /// Formats the words of `command`, with `…` for unknown parts. A word that does not occur in the command's file,
    /// the command line or `rule` is also redacted, because it may be a secret from a file such as `.env`.
    pub fn format_command(&self, command: &ResolvedCommand, rule: &str) -> String {
        let file_text = command.origin.location.as_ref().map_or("", |location| &location.file.text);
        let mut text = String::new();
        for word in command.invocation.words() {
            let is_shown = !word.has_computed_path()
                && word
                    .as_word()
                    .iter_known_parts()
                    .flat_map(|segment| segment.split(['=', '/', '~']))
                    .all(|segment: &str| [file_text, &self.line, rule].iter().any(|text| text.contains(segment)));
            let word = match word.as_known() {
                _ if !is_shown => "…".to_owned(),
                Some(word) => quote_shell_word(word).into_owned(),
                None => word.replace_unknown("…"),
            };
            if text.len() + word.len() > MAX_FORMATTED_BYTES {
                return text + "…";
            }
            text.extend([word.as_str(), " "]);
        }
        text.trim_end().to_owned()
    }

    /// Formats `path` relative to the initial working directory, if it is inside that directory.
    pub fn format_path(&self, path: &Path) -> String {
        path.strip_prefix(&self.directory).unwrap_or(path).display().to_string()
    }
}

impl ResolvedCommand {
    /// Returns the location of the command's definition, or `None` if it is in the command line itself.
    pub fn get_location(&self) -> Option<&CommandLocation> {
        self.origin.location.as_ref()
    }

    /// Returns the unexpanded source text of the command, or of the command that leads to it in the same source.
    pub fn get_source_text(&self) -> &str {
        self.source.get(self.invocation.span.clone()).unwrap_or("")
    }

    pub fn is_in_file(&self) -> bool {
        self.origin.is_in_file
    }

    pub fn is_speculative(&self) -> bool {
        self.origin.is_speculative
    }
}
