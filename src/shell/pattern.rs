//! Matches program invocations against patterns such as `git push --force`.

use std::path::Path;
use std::str::FromStr;

use super::arguments::{OptionGrammar, OptionStyle, ParsedArguments, ParsedFlag};
use super::catalog;
use super::dry_run::{FILE_PROGRAMS, is_dry_run, is_help_request};
use super::invocation::{InvocationList, ProgramInvocation};
use super::word::{Unknown, Word, matches_any_glob, matches_glob};

/// A three-valued match result, ordered so that `max` is logical OR and `min` is logical AND.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MatchResult {
    No,
    /// The result depends on a value that is known only at run time.
    Unknown,
    Yes,
}

/// Groups of equivalent arguments, as rows of a command prefix and its options or operand patterns.
#[rustfmt::skip]
const EQUIVALENT_OPTIONS: &[(&str, &str)] = &[
    ("git push", "-f --force --force-with-lease --mirror +*"),
    ("git push", "-d --delete --prune --mirror :*"),
    ("git push", "-n --dry-run"),
    ("git commit", "-n --no-verify"),
    ("git commit", "-a --all"),
    ("git branch", "-d -D --delete"),
    ("git branch", "-f -D -M -C --force"),
    ("git tag", "-d --delete"),
    ("git rebase", "-i --interactive"),
    ("rm", "-r -R --recursive"),
    ("chmod", "-R --recursive"),
    ("chown", "-R --recursive"),
    ("kubectl", "-A --all-namespaces"),
    ("kubectl", "-n --namespace"),
    ("npm", "-g --global"),
    ("docker", "-a --all"),
    ("docker", "-v --volumes"),
    ("", "-f --force"),
    ("", "-y --yes --assume-yes"),
];

/// A program, its subcommands and operands in order, and options in any order. `*` matches any text.
///
/// A matching invocation may have additional arguments.
#[derive(Clone, Debug)]
pub struct CommandPattern(ProgramInvocation);

#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    #[error("`{pattern}` has an unclosed quote")]
    UnclosedQuote { pattern: String },
    #[error("`{pattern}` does not begin with the name of a program")]
    MissingProgram { pattern: String },
}

impl FromStr for CommandPattern {
    type Err = PatternError;

    fn from_str(text: &str) -> Result<Self, PatternError> {
        let words = shlex::split(text).ok_or_else(|| PatternError::UnclosedQuote { pattern: text.to_owned() })?;
        match words.first() {
            Some(name) if !name.starts_with('-') && Word::new(text).is_known() => {
                Ok(Self(ProgramInvocation::new(0..0, &words.iter().map(Word::from).collect::<Vec<_>>(), ".".into())))
            }
            _ => Err(PatternError::MissingProgram { pattern: text.to_owned() }),
        }
    }
}

/// An invocation parsed with its program's grammar.
struct ParsedInvocation<'a> {
    flags: Vec<ParsedFlag<'a>>,
    /// Each operand, and whether it may instead be the value of an option that the catalog does not list.
    operands: Vec<(Word<'a>, bool)>,
    /// Whether unknown words may expand to additional options and operands.
    has_unknown_words: bool,
    /// The number of operands before the first such unknown word.
    known_operand_count: usize,
}

impl<'a> ParsedInvocation<'a> {
    fn new(invocation: &'a ProgramInvocation) -> Self {
        let words = invocation.list_words();
        let (grammar, path) =
            match catalog::find_program(words[0], true).map(|program| program.resolve_subcommand(&words, 1)) {
                Some((program, path)) => (program.grammar, path),
                None => (OptionGrammar::DEFAULT, Vec::new()),
            };
        let style =
            if grammar.style == OptionStyle::SingleDash { OptionStyle::SingleDash } else { OptionStyle::Abbreviated };
        let start = path.last().map_or(1, |index| index + 1);
        let arguments = ParsedArguments::parse(&words, start, &OptionGrammar { style, ..grammar });
        let mut flags = ParsedArguments::parse(&words[..start], 1, &OptionGrammar::DEFAULT).flags;
        flags.extend(&arguments.flags);
        let operands =
            arguments.operands.iter().map(|&(index, text)| (text, follows_option(&words, &arguments, index)));
        // An unknown part that is a word's suffix or an option's value is assumed not to split into several words.
        let mut unknown_word_indices = (1..words.len()).filter(|&index| words[index].starts_with(Unknown::Words));
        let first_unknown_index = unknown_word_indices.find(|&index| {
            let is_value = flags.iter().any(|flag| flag.has_separate_value && flag.word_index + 1 == index);
            let is_global_option_value = index < start && words[index - 1].starts_with('-');
            !is_value && !is_global_option_value
        });
        let operand_indices = path.iter().copied().chain(arguments.operands.iter().map(|&(index, _)| index));
        Self {
            has_unknown_words: first_unknown_index.is_some(),
            known_operand_count: operand_indices
                .filter(|&index| first_unknown_index.is_none_or(|first_unknown_index| index < first_unknown_index))
                .count(),
            operands: path.iter().map(|&index| (words[index], false)).chain(operands).collect(),
            flags,
        }
    }
}

/// Returns whether `invocation`, parsed as `parsed_invocation`, is a help request or a dry run.
fn has_no_effect(invocation: &ProgramInvocation, parsed_invocation: &ParsedInvocation) -> bool {
    let program = invocation.get_program();
    // A project's script may ignore `--help`.
    let is_script = (invocation.path.contains('/')
        && catalog::find_program(invocation.path.as_word(), false).is_none())
        || program.contains('.');
    let first_operand = parsed_invocation.operands.first().map_or(Word::EMPTY, |(operand, _)| *operand);
    !is_script
        && (is_help_request(
            program,
            &parsed_invocation.flags,
            parsed_invocation.operands.last().map(|(operand, _)| *operand),
        ) || is_dry_run(program, first_operand, &parsed_invocation.flags))
}

/// Returns `build` for `build/` and `build/.`, which name the same directory. The root stays `/`.
fn trim_directory_suffix(path: Word) -> Word {
    let trimmed_path = path.strip_suffix("/.").unwrap_or(path).trim_end_matches('/');
    if trimmed_path.is_empty() && !path.is_empty() { "/".into() } else { trimmed_path }
}

/// Matches `text` against `pattern`, a word of a [`CommandPattern`], which has no unknown parts.
fn match_word(pattern: Word, text: Word) -> MatchResult {
    let Some((pattern, trimmed_pattern)) = pattern.as_known().zip(trim_directory_suffix(pattern).as_known()) else {
        return MatchResult::No;
    };
    if matches_glob(pattern, text) || matches_glob(trimmed_pattern, trim_directory_suffix(text)) {
        return MatchResult::Yes;
    }
    if text.is_known() {
        return MatchResult::No;
    }
    // If the pattern has a wildcard and the text has an unknown part, only their prefixes can exclude a match.
    let known_prefix = text.iter_known_parts().next().unwrap_or("");
    let has_compatible_prefix = pattern
        .split_once('*')
        .is_some_and(|(prefix, _)| prefix.starts_with(known_prefix) || known_prefix.starts_with(prefix));
    if text.may_equal(pattern) || has_compatible_prefix { MatchResult::Unknown } else { MatchResult::No }
}

impl InvocationList {
    /// Returns whether any invocation matches `pattern`.
    pub fn match_pattern(&self, pattern: &CommandPattern) -> MatchResult {
        let default_result = if self.problems.is_empty() { MatchResult::No } else { MatchResult::Unknown };
        self.invocations
            .iter()
            .map(|invocation| pattern.match_invocation(invocation))
            .fold(default_result, MatchResult::max)
    }
}

impl CommandPattern {
    fn iter_words(&self) -> impl Iterator<Item = &str> {
        self.0.iter_known_words().flatten()
    }

    /// Returns whether a word of `text` names this pattern's program, ignoring case and Windows extensions.
    pub fn is_program_named_in(&self, text: &str) -> bool {
        let program = self.iter_words().next().unwrap_or("").to_lowercase();
        // A name may contain PowerShell's escape character or empty quotes.
        let text = text.to_lowercase();
        let unquoted_text = text.replace(['`', '\'', '"'], "");
        text.split(is_program_separator).chain(unquoted_text.split(is_program_separator)).any(|word| {
            let extensions = [".exe", ".cmd", ".bat", ".ps1", "."];
            let name = extensions.iter().find_map(|extension| word.strip_suffix(extension)).unwrap_or(word);
            matches_glob(&program, word)
                || matches_glob(&program, name)
                || (program == "git" && name.starts_with("git-"))
                || (program == "rm" && matches!(name, "remove-item" | "ri" | "del" | "erase" | "rd" | "rmdir"))
        })
    }

    /// Returns a copy in which a leading `~` of each argument is expanded to `home`.
    pub fn expand_tildes(&self, home: &Path) -> Self {
        Self(self.0.expand_tildes(home).into_owned())
    }

    pub fn has_wildcard(&self) -> bool {
        self.iter_words().any(|word| word.contains('*'))
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.iter_words().any(|pattern_word| pattern_word == word)
    }

    /// Returns whether every word of the pattern occurs in one of `texts`, in any order. A word without a letter or
    /// digit, such as `/*`, never matches.
    pub fn is_mentioned_in(&self, texts: &[&str]) -> bool {
        self.iter_words().all(|word| {
            let mut segments = word
                .split(|character| character != '*' && is_token_separator(character))
                .filter(|segment| !segment.is_empty());
            word.contains(char::is_alphanumeric)
                && segments.all(|segment| {
                    // The hyphen of `${NAME:-default}` is not part of the word.
                    let mut tokens = texts.iter().flat_map(|text| text.split(is_token_separator));
                    tokens.any(|token| {
                        matches_glob(segment, token)
                            || token.strip_prefix('-').is_some_and(|suffix| matches_glob(segment, suffix))
                    })
                })
        })
    }

    pub fn match_invocation(&self, invocation: &ProgramInvocation) -> MatchResult {
        if self.0.words[0] != invocation.words[0] {
            return self.match_without_aliases(invocation);
        }
        let patterns: Vec<_> = self.0.list_canonical_forms().into_iter().map(|(words, _)| Self(words)).collect();
        let calls = invocation.list_canonical_forms();
        let mut result = MatchResult::No;
        for (call, certainty) in
            calls.iter().map(|(call, certainty)| (call, *certainty)).chain([(invocation, MatchResult::Yes)])
        {
            for pattern in patterns.iter().chain([self]) {
                result = result.max(pattern.match_without_aliases(call).min(certainty));
            }
        }
        result
    }

    fn match_without_aliases(&self, invocation: &ProgramInvocation) -> MatchResult {
        match match_word(self.0.get_program(), invocation.get_program()) {
            MatchResult::Yes => {}
            MatchResult::No => return MatchResult::No,
            // A variable in the command position may also expand to the arguments.
            MatchResult::Unknown if invocation.words.len() == 1 || invocation.words[0].contains(Unknown::Words) => {
                return MatchResult::Unknown;
            }
            MatchResult::Unknown => {
                let mut assumed_invocation = invocation.clone();
                assumed_invocation.words[0].clone_from(&self.0.words[0]);
                return self.match_invocation(&assumed_invocation).min(MatchResult::Unknown);
            }
        }
        let expected = ParsedInvocation::new(&self.0);
        let actual = ParsedInvocation::new(invocation);
        let flags = expected.flags.iter().map(|flag| self.match_flag(flag, &actual));
        if has_no_effect(invocation, &actual) && !has_no_effect(&self.0, &expected) {
            return MatchResult::No;
        }
        let flags_result = flags.fold(MatchResult::Yes, MatchResult::min);
        let operands_result = match_operands(&expected, &actual);
        // Do not assume that the unknown words of `rm $files` supply both the options and the operands.
        let is_file_program = matches_any_glob(FILE_PROGRAMS, &invocation.words[0]);
        if is_file_program && flags_result.max(operands_result) < MatchResult::Yes {
            return MatchResult::No;
        }
        let result = flags_result.min(operands_result);
        // Unknown words can add any argument, but cannot change a subcommand that precedes them.
        let subcommand_depth = match invocation.get_program().as_known() {
            _ if is_file_program => 0,
            Some("gh" | "glab" | "aws" | "az" | "gcloud") => 2,
            _ => 1,
        };
        let is_another_command =
            (expected.operands.iter().zip(&actual.operands).take(subcommand_depth.min(actual.known_operand_count)))
                .take_while(|((_, may_be_value), (_, actual_may_be_value))| !may_be_value && !actual_may_be_value)
                .any(|((expected, _), (actual, _))| match_word(*expected, *actual) == MatchResult::No);
        if actual.has_unknown_words && !is_another_command { result.max(MatchResult::Unknown) } else { result }
    }

    fn match_flag(&self, expected: &ParsedFlag, actual: &ParsedInvocation) -> MatchResult {
        let Some(expected_name) = expected.name.as_known() else { return MatchResult::No };
        let long_option = format!("--{expected_name}");
        let command = self.iter_words().collect::<Vec<_>>().join(" ");
        let equivalence = EQUIVALENT_OPTIONS.iter().find(|(prefix, equivalent_options)| {
            command.starts_with(prefix) && lists_option(equivalent_options, expected_name)
        });
        // The equivalence is one-directional: `--mirror` implies `--force`, but not the reverse.
        let is_narrower = matches!(expected_name, "mirror" | "prune" | "force-with-lease" | "D" | "M" | "C");
        let equivalent_options = equivalence
            .filter(|_| !is_narrower)
            .map_or(long_option.as_str(), |(_, equivalent_options)| equivalent_options);

        let flag_results = actual.flags.iter().map(|flag| match (expected.value, flag.value) {
            _ if !flag.name.is_known() => MatchResult::Unknown,
            _ if !flag.may_match_any(equivalent_options) => MatchResult::No,
            (Some(expected), Some(actual)) => match_word(expected, actual),
            (Some(_), None) => MatchResult::Unknown,
            (None, Some(value)) if value == "false" && !flag.has_separate_value => MatchResult::No,
            (None, _) => MatchResult::Yes,
        });
        let operand_results = actual.operands.iter().map(|&(operand, _)| {
            if equivalent_options.split(' ').any(|equivalent_option| {
                !equivalent_option.starts_with('-') && matches_glob(equivalent_option, operand)
            }) {
                MatchResult::Yes
            } else if operand.starts_with(Unknown::Text) {
                MatchResult::Unknown
            } else {
                MatchResult::No
            }
        });
        flag_results.chain(operand_results).max().unwrap_or(MatchResult::No)
    }
}

/// Returns whether the `expected` operands are a subsequence of the `actual` operands. A subcommand must be the first
/// operand.
fn match_operands(expected: &ParsedInvocation, actual: &ParsedInvocation) -> MatchResult {
    // Element `n` is the best result so far for matching the first `n` expected operands.
    let mut prefix_results = vec![MatchResult::No; expected.operands.len() + 1];
    prefix_results[0] = MatchResult::Yes;
    let is_anchored =
        expected.operands.first().is_some_and(|(name, _)| name.as_known().is_some_and(is_subcommand_name));
    for &(operand, may_be_value) in &actual.operands {
        for (index, (pattern, _)) in expected.operands.iter().enumerate().rev() {
            prefix_results[index + 1] =
                prefix_results[index + 1].max(prefix_results[index].min(match_word(*pattern, operand)));
        }
        if is_anchored && !may_be_value && !operand.starts_with('+') {
            prefix_results[0] = if operand.starts_with_unknown() {
                prefix_results[0].min(MatchResult::Unknown)
            } else {
                MatchResult::No
            };
        }
    }
    prefix_results[expected.operands.len()]
}

fn follows_option(words: &[Word], arguments: &ParsedArguments, index: usize) -> bool {
    arguments.flags.binary_search_by_key(&(index - 1), |flag| flag.word_index).is_ok()
        && !words[index - 1].contains('=')
}

fn is_program_separator(character: char) -> bool {
    !character.is_alphanumeric() && !"-_.+".contains(character)
}

fn is_token_separator(character: char) -> bool {
    !character.is_alphanumeric() && !"-_.".contains(character)
}

fn lists_option(equivalent_options: &str, expected_name: &str) -> bool {
    equivalent_options
        .split(' ')
        .any(|option| option.starts_with('-') && option.trim_start_matches('-') == expected_name)
}

fn is_subcommand_name(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
}
