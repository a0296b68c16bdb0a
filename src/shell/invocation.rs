//! The programs that a command line runs and the files that it writes.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use super::analysis::AnalysisProblem;
use super::arguments::{OptionGrammar, ParsedArguments};
use super::catalog;
use super::walk::{InvocationRecord, SourcedFile};
use super::word::{Unknown, Word, WordBuf, matches_any_glob};

const SHELL_PROGRAMS: &str = "sh bash dash ash ksh mksh zsh source .";
/// Programs that run their arguments as a command in ways that the catalog does not model.
const RUNNER_PROGRAMS: &str = "screen tmux nix op fish csh tcsh nu pwsh powershell sg hyperfine parallel entr watchexec nodemon onchange \
     chokidar dotenv dotenvx env-cmd aws-vault doppler infisical mise nvm volta vagrant multipass limactl lxc incus \
     retry";
/// Programs that are not in the catalog but are known not to run their arguments.
const NON_WRAPPER_PROGRAMS: &str = "echo printf which whereis type hash help tldr test [ ls mkdir rmdir touch stat du kill pkill \
                           pgrep killall fd fdfind tree basename dirname realpath readlink chmod chown chgrp file ag ack";

#[derive(Clone, Debug, Default)]
pub struct InvocationList {
    pub invocations: Vec<ProgramInvocation>,
    pub written_files: Vec<WrittenFile>,
    /// The analysis problems. If there are any, `invocations` may be incomplete.
    pub problems: Vec<AnalysisProblem>,
}

/// A file to which output is redirected.
#[derive(Clone, Debug)]
pub struct WrittenFile {
    /// The path, relative to the initial working directory.
    pub path: WordBuf,
    /// The written text, or `None` if not even its prefix is known.
    pub text: Option<String>,
}

impl WrittenFile {
    pub(super) fn new(directory: Word, path: Word, text: Option<Word>) -> Self {
        let is_rooted = path.starts_with('/') || directory.is_empty();
        Self {
            path: if is_rooted {
                path.to_word_buf()
            } else {
                WordBuf::join([directory.trim_end_matches('/'), path], "/".into())
            },
            text: text.filter(|text| !text.starts_with_unknown()).map(|text| text.to_source().into_owned()),
        }
    }
}

/// One program with its arguments. For git, global options are removed and aliases are expanded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProgramInvocation {
    /// The byte range of the command in the analyzed source that leads to this invocation.
    pub span: Range<usize>,
    pub(super) words: Vec<WordBuf>,
    /// The program name or path as written in the command.
    pub(super) path: WordBuf,
    /// The working directory. It may be partially unknown, or relative to the initial working directory.
    pub directory: WordBuf,
    pub definition: DefinitionSite,
    /// The text on stdin, if the source contains it.
    pub stdin_text: Option<WordBuf>,
    /// The exported variables, if the program is a shell, `make`, `just` or specified by a path. Otherwise empty.
    pub environment: Vec<(String, WordBuf)>,
    /// Whether the program runs on another host or in a container.
    pub is_remote: bool,
    /// Whether this is a `source` command whose file's invocations are included in the same list.
    pub is_followed: bool,
}

/// The location in which a command is defined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DefinitionSite {
    /// In the analyzed source, at [`ProgramInvocation::span`].
    Source,
    PackageScript {
        directory: WordBuf,
        name: String,
    },
    /// In the file at `path`, which the source reads with `source`.
    SourcedFile {
        path: String,
        offset: usize,
    },
}

/// A script file that a command runs, with its arguments.
pub struct ScriptCall<'a> {
    /// The path as given in the command, which may be partially unknown.
    pub path: Word<'a>,
    pub arguments: &'a [WordBuf],
    pub kind: ScriptKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScriptKind {
    /// The file is executed directly, so its shebang selects the interpreter.
    Executed,
    /// The file is passed as an operand to a new shell.
    ShellOperand,
    Sourced,
}

impl ProgramInvocation {
    pub(super) fn from_record(record: &InvocationRecord, span: Range<usize>, file: Option<&SourcedFile>) -> Self {
        let definition = match (record.package_script, file) {
            (Some((directory, name)), _) => {
                DefinitionSite::PackageScript { directory: directory.to_word_buf(), name: name.into() }
            }
            (None, Some(file)) => {
                DefinitionSite::SourcedFile { path: file.path.into(), offset: record.span.start - file.start }
            }
            (None, None) => DefinitionSite::Source,
        };
        Self {
            definition,
            stdin_text: record.stdin_text.map(|text| text.to_word_buf()),
            environment: record.environment.iter().map(|&(name, value)| (name.into(), value.to_word_buf())).collect(),
            is_remote: record.is_remote,
            is_followed: record.is_followed,
            ..Self::new(span, &record.words, record.directory)
        }
    }

    pub(super) fn new(span: Range<usize>, words: &[Word], directory: Word) -> Self {
        let path = words[0].to_word_buf();
        let name = words[0].get_program_name();
        // `git-majordomus inbox` is what `git majordomus inbox` runs.
        let program_words = match name.strip_prefix("git-") {
            Some(subcommand) => &["git".into(), subcommand][..],
            None => &[name],
        };
        let words = program_words.iter().chain(&words[1..]).map(Word::to_word_buf).collect();
        Self {
            span,
            words,
            path,
            directory: directory.to_word_buf(),
            definition: DefinitionSite::Source,
            stdin_text: None,
            environment: Vec::new(),
            is_remote: false,
            is_followed: false,
        }
    }

    /// Returns the program name and its arguments.
    pub fn words(&self) -> &[WordBuf] {
        &self.words
    }

    /// Returns the program name, without its directory.
    pub fn get_program(&self) -> Word<'_> {
        self.words[0].as_word()
    }

    /// Parses the words from index `start`. The options in `value_options` take a value. Option parsing ends at the
    /// 1-based `stop_operand`, or never if that is 0.
    pub fn parse_arguments(&self, start: usize, value_options: &'static str, stop_operand: u8) -> ParsedArguments<'_> {
        ParsedArguments::parse(
            &self.list_words(),
            start,
            &OptionGrammar { value_flags: value_options, stop_operand, ..OptionGrammar::DEFAULT },
        )
    }

    /// Returns the subcommands that have their own grammar in the catalog, and the arguments after them.
    pub fn parse_with_catalog(&self) -> Option<(Vec<Word<'_>>, ParsedArguments<'_>)> {
        let words = self.list_words();
        let (program, path) = catalog::find_program(self.get_program(), true)?.resolve_subcommand(&words, 1);
        let arguments = ParsedArguments::parse(&words, path.last().map_or(1, |index| index + 1), &program.grammar);
        Some((path.iter().map(|&index| words[index]).collect(), arguments))
    }

    /// Returns a copy in which a leading `~` or `~USER` of each argument is expanded, with `home` for `~`.
    pub fn expand_tildes(&self, home: &Path) -> Cow<'_, Self> {
        let mut expanded_invocation = Cow::Borrowed(self);
        for (index, word) in self.words.iter().enumerate().skip(1) {
            let Some(suffix) = word.as_word().strip_prefix('~') else { continue };
            let is_current_user = suffix.is_empty() || suffix.starts_with('/') || suffix.starts_with_unknown();
            let prefix = if is_current_user { home.to_owned() } else { home.with_file_name("") };
            expanded_invocation.to_mut().words[index] = WordBuf::concat([Word::new(&prefix.to_string_lossy()), suffix]);
        }
        expanded_invocation
    }

    /// Returns an invocation of `words` with the same source location and working directory.
    pub fn with_words(&self, words: &[Word]) -> Self {
        Self {
            definition: self.definition.clone(),
            is_remote: self.is_remote,
            ..Self::new(self.span.clone(), words, self.directory.as_word())
        }
    }

    /// Returns shell source for the words from index `start`, with variables for the unknown parts.
    pub fn format_source(&self, start: usize) -> String {
        let words = [&self.path].into_iter().chain(&self.words[1..]).skip(start);
        words.map(WordBuf::to_quoted_source).collect::<Vec<_>>().join(" ")
    }

    /// Yields the program name, without its directory, and then the arguments. A word that is known only at run time is
    /// `None`.
    pub fn iter_known_words(&self) -> impl Iterator<Item = Option<&str>> {
        self.words.iter().map(WordBuf::as_known)
    }

    /// If this is a shell that reads a script file, returns the equivalent direct invocation of that script.
    pub fn to_script_invocation(&self) -> Option<Self> {
        Some(self.skip_words(self.find_shell_operand()?))
    }

    /// Returns the index of the word that names the file that a shell reads.
    fn find_shell_operand(&self) -> Option<usize> {
        let grammar = catalog::find_program("sh".into(), true)
            .filter(|_| matches_any_glob(SHELL_PROGRAMS, &self.words[0]))?
            .grammar;
        let arguments = ParsedArguments::parse(&self.list_words(), 1, &grammar);
        let unknown_words_index = self.words.iter().position(|word| word.starts_with(Unknown::Words));
        let operand = arguments.operands.first().map(|&(index, _)| index).or(unknown_words_index);
        operand.filter(|&index| {
            !arguments.has_flag("-c -n -s --help --version") && !matches_any_glob("- /dev/stdin", &self.words[index])
                || matches_any_glob("source .", &self.words[0])
        })
    }

    /// Returns the script file that the invocation runs, if it is specified by a path.
    pub fn find_script(&self) -> Option<ScriptCall<'_>> {
        let Some(index) = self.find_shell_operand() else {
            let script =
                ScriptCall { path: self.path.as_word(), arguments: &self.words[1..], kind: ScriptKind::Executed };
            return self.path.contains('/').then_some(script);
        };
        let kind =
            if matches_any_glob("source .", &self.words[0]) { ScriptKind::Sourced } else { ScriptKind::ShellOperand };
        Some(ScriptCall { path: self.words[index].as_word(), arguments: &self.words[index + 1..], kind })
    }

    /// Returns whether the program is known to run its arguments in a way that the catalog does not model.
    pub fn is_runner(&self) -> bool {
        matches_any_glob(RUNNER_PROGRAMS, &self.words[0])
    }

    /// Returns whether the arguments may be a command that the catalog does not model, as in `retry 3 COMMAND`.
    pub fn may_be_wrapper(&self) -> bool {
        let name = self.get_program();
        (catalog::find_program(name, true).is_none() && !matches_any_glob(NON_WRAPPER_PROGRAMS, name))
            || matches_any_glob(RUNNER_PROGRAMS, name)
            || (matches_any_glob("fd fdfind", name)
                && self.words.iter().any(|word| matches_any_glob("-x -X --exec*", word)))
    }

    /// Yields each argument suffix that may be the wrapped command. Yields nothing unless `may_be_wrapper` is true.
    pub fn iter_wrapped_candidates(&self) -> impl Iterator<Item = Self> {
        const MAX_WRAPPER_WORD_COUNT: usize = 12;
        let end = if self.may_be_wrapper() { self.words.len().min(MAX_WRAPPER_WORD_COUNT) } else { 0 };
        (1..end).map(|start| self.skip_words(start))
    }

    /// Returns the invocation that begins at word `start`, without the `:::` separator of `parallel`.
    fn skip_words(&self, start: usize) -> Self {
        let arguments = self.words[start + 1..].iter().filter(|word| *word != ":::");
        let words: Vec<_> = [&self.words[start]].into_iter().chain(arguments).map(WordBuf::as_word).collect();
        self.with_words(&words)
    }

    pub fn list_words(&self) -> Vec<Word<'_>> {
        self.words.iter().map(WordBuf::as_word).collect()
    }
}
