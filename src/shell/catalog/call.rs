//! Matches one call of a program against its [`ProgramSpec`].

use super::model::{
    BlockingBehavior, BlockingCondition, CaseAction, CaseCondition, CatalogCase, CommandSource, EvaluationContext,
    FixAction, ProgramCall, ProgramSpec, WrapperEffect,
};
use crate::shell::arguments::{OptionGrammar, ParsedArguments, ParsedFlag};
use crate::shell::context::{IoState, Stream};
use crate::shell::expanded_word::ExpandedWord;
use crate::shell::rule::ShellRule;
use crate::shell::word::{Word, matches_any_glob, matches_glob};

pub struct BlockingMatch {
    pub behavior: &'static BlockingBehavior,
    pub fix: FixAction,
    conditions: &'static [CaseCondition],
}

impl ProgramSpec {
    /// Returns the innermost subcommand named by `words[start..]`, and the indices of the words that name it.
    pub fn resolve_subcommand<'a>(
        &'static self,
        words: &[impl Copy + Into<Word<'a>>],
        mut start: usize,
    ) -> (&'static Self, Vec<usize>) {
        let mut program = self;
        let mut path = Vec::new();
        while !program.subcommands.is_empty()
            && let parent_arguments =
                ParsedArguments::parse(words, start, &OptionGrammar { stop_operand: 1, ..program.grammar })
            && let Some(&(index, name)) = parent_arguments.operands.first()
            && let Some(subcommand) =
                program.subcommands.iter().find(|subcommand| matches_any_glob(subcommand.names, name))
        {
            (program, start) = (subcommand, index + 1);
            path.push(index);
        }
        (program, path)
    }
}

impl BlockingCondition {
    fn is_satisfied(self, io_state: &IoState) -> bool {
        let stdin = io_state.get_stdin();
        let is_stdout_terminal = io_state.get_stdout().is_terminal();
        match self {
            Self::StdoutTty => is_stdout_terminal,
            Self::ControllingTty => io_state.has_terminal,
            Self::StdinTty => stdin.is_terminal(),
            Self::InteractiveStdin => stdin.is_terminal() && !io_state.is_headless,
            Self::InteractiveStdio => stdin.is_terminal() && is_stdout_terminal && !io_state.is_headless,
            Self::StdinResponse => stdin.may_never_end(),
            Self::StdinData => matches!(stdin, Stream::Terminal | Stream::OpenPipe),
            Self::StdinPipe => stdin == Stream::OpenPipe,
            Self::TtyOrStdin => io_state.has_terminal || stdin.may_never_end(),
            Self::KeystrokeInput => stdin != Stream::Data || (io_state.is_loop_stdin && io_state.has_terminal),
            Self::Always => true,
        }
    }
}

impl EvaluationContext<'_, '_> {
    /// Returns whether `behavior` is reported in this context.
    fn is_wait_reported(&self, behavior: &BlockingBehavior) -> bool {
        let io_state = &self.context.io_state;
        let is_exempt = match behavior.rule {
            ShellRule::NeverExits | ShellRule::UnboundedNetwork => io_state.has_timeout,
            ShellRule::SudoMayPrompt => !io_state.sudo_may_prompt,
            _ => false,
        };
        self.options.rules.contains(behavior.rule)
            && behavior.condition.is_satisfied(io_state)
            && !is_exempt
            && !io_state.is_detached
    }
}

impl<'s, 'a> ProgramCall<'s, 'a> {
    /// Parses the call. Returns `None` if no case of `program` can apply in this context.
    pub fn new(
        program: &'static ProgramSpec,
        words: &'s [ExpandedWord<'a>],
        start: usize,
        evaluation: EvaluationContext<'s, 'a>,
    ) -> Option<Self> {
        let (program, subcommand_indices) = program.resolve_subcommand(words, start);
        let start = subcommand_indices.last().map_or(start, |index| index + 1);
        program
            .cases
            .iter()
            .any(|case: &CatalogCase| match case.action {
                CaseAction::Blocks(behavior, _) => evaluation.is_wait_reported(behavior),
                CaseAction::Runs(..) => true,
                CaseAction::Exempt => false,
            })
            .then(|| {
                let arguments = ParsedArguments::parse(words, start, &program.grammar);
                Self {
                    words,
                    arguments,
                    path_length: 0,
                    evaluation,
                    program,
                    subcommand_indices,
                    arguments_start: start,
                }
            })
    }

    pub fn find_blocking_case(&mut self) -> Option<BlockingMatch> {
        let evaluation = self.evaluation;
        let asks_for_help = self.build_help_predicate();
        let case = self.find_matching_case(|case| match case.action {
            // With a help flag, only a case for `--help` itself applies. In filters, `-h` usually has another meaning.
            CaseAction::Blocks(behavior, _) => {
                let is_help_case = matches!(case.conditions, [CaseCondition::HasFlag("--help"), ..]);
                evaluation.is_wait_reported(behavior) && (is_help_case || !asks_for_help(behavior.condition))
            }
            CaseAction::Runs(..) => false,
            CaseAction::Exempt => true,
        })?;
        let CaseAction::Blocks(behavior, fix) = case.action else { return None };
        Some(BlockingMatch { behavior, fix, conditions: case.conditions })
    }

    pub fn find_wrapped_command(&mut self) -> Option<(CommandSource, WrapperEffect)> {
        match self.find_matching_case(|case| !matches!(case.action, CaseAction::Blocks(..)))?.action {
            CaseAction::Runs(source, effect) if !self.arguments.has_flag("--help --version") => Some((source, effect)),
            _ => None,
        }
    }

    fn build_help_predicate(&self) -> impl Fn(BlockingCondition) -> bool + use<> {
        let is_definite_help = self.has_valueless_flag(&["help", "version"]);
        let last_word = self.words.last().map_or(Word::EMPTY, |word| word.text);
        let is_probable_help =
            (last_word == "-h" && self.has_valueless_flag(&["h"])) || (last_word == "-V" && self.words.len() == 2);
        move |condition| is_definite_help || (is_probable_help && condition != BlockingCondition::StdinData)
    }

    fn has_valueless_flag(&self, names: &[&str]) -> bool {
        self.arguments.flags.iter().any(|flag| flag.value.is_none() && names.iter().any(|&name| flag.name == name))
    }

    fn has_matching_operand(&self, patterns: &str) -> bool {
        self.get_operands().iter().any(|(_, operand)| matches_any_glob(patterns, operand))
    }

    fn find_matching_case(&mut self, predicate: impl Fn(&CatalogCase) -> bool) -> Option<&'static CatalogCase> {
        self.program.cases.iter().filter(|case| predicate(case)).find(|case| {
            let Some(length) = case.path.split('|').find_map(|path| self.match_subcommand_path(path)) else {
                return false;
            };
            self.path_length = length;
            case.conditions.iter().all(|condition| self.evaluate_condition(condition))
        })
    }

    fn match_subcommand_path(&self, path: &str) -> Option<usize> {
        path.split_ascii_whitespace().try_fold(0, |length, alternatives| {
            let &(_, operand) = self.arguments.operands.get(length)?;
            alternatives.split(',').any(|alternative| matches_glob(alternative, operand)).then_some(length + 1)
        })
    }

    pub fn evaluate_condition(&self, condition: &CaseCondition) -> bool {
        let arguments = &self.arguments;
        let operands = self.get_operands();
        match *condition {
            CaseCondition::HasFlag(options) => arguments.has_flag(options),
            CaseCondition::LacksFlag(options) => !arguments.has_unknown_words && !arguments.has_flag(options),
            CaseCondition::NoKnownFlag(options) => !arguments.has_flag(options),
            CaseCondition::MaxOperands(count) => !arguments.has_unknown_words && operands.len() <= count.into(),
            CaseCondition::MinOperands(count) => operands.len() >= count.into(),
            CaseCondition::HasOperand(patterns) => self.has_matching_operand(patterns),
            CaseCondition::NoOperand(patterns) => !self.has_matching_operand(patterns),
            CaseCondition::NoFile(count) => {
                self.evaluate_condition(&CaseCondition::MaxOperands(count)) || self.has_matching_operand("- /dev/stdin")
            }
            CaseCondition::EnvUnset(names) => {
                !names.split(' ').any(|name| self.get_variable(name).is_some_and(is_truthy))
            }
            CaseCondition::BlockingPager(names) => {
                self.find_first_variable(names).is_none_or(|pager| self.would_block(pager, &[]))
            }
            CaseCondition::BlockingEditor(names) => {
                self.would_block(self.find_first_variable(names).unwrap_or("vi".into()), &["FILE"])
            }
            CaseCondition::ReaderStaysOpen => !self.evaluation.context.io_state.reader_exits_early,
            CaseCondition::AnyOf(conditions) => conditions.iter().any(|condition| self.evaluate_condition(condition)),
            CaseCondition::Predicate(predicate) => predicate(self),
        }
    }

    /// Returns the operands after the case's path, each with its word index.
    pub fn get_operands(&self) -> &[(usize, Word<'a>)] {
        &self.arguments.operands[self.path_length..]
    }

    /// Returns the index of the first word after the subcommand path.
    pub fn get_path_end(&self) -> usize {
        self.arguments.operands[..self.path_length].last().map_or(self.arguments_start, |(index, _)| index + 1)
    }

    pub fn has_subcommand(&self) -> bool {
        self.get_path_end() > 1
    }

    /// Returns the name of the innermost subcommand that has its own grammar, or the program name.
    pub fn get_name(&self) -> Word<'a> {
        self.words[self.arguments_start - 1].text
    }

    pub fn get_variable(&self, name: &str) -> Option<Word<'a>> {
        self.evaluation.environment.get_exported(name, self.evaluation.context.min_generation)
    }

    /// Returns whether the file at `path` is known to exist.
    pub fn file_exists(&self, path: Word) -> bool {
        let directory = self.evaluation.environment.get_directory();
        let resolver = self.evaluation.options.resolver.filter(|_| !self.evaluation.context.is_remote);
        resolver.is_some_and(|resolver| resolver.file_exists(&directory.to_source(), &path.to_source()))
    }

    pub fn find_first_variable(&self, names: &str) -> Option<Word<'a>> {
        names.split(' ').find_map(|name| self.get_variable(name))
    }

    fn format_flag(&self, flag: &ParsedFlag) -> Option<String> {
        let dashes = if self.words[flag.word_index].text.starts_with("--") { "--" } else { "-" };
        Some(format!("{dashes}{}", flag.name.as_known()?))
    }

    /// Formats the words that cause the call to block, such as `git rebase -i`.
    pub fn format_blocking_command(&self, blocking_match: &BlockingMatch) -> String {
        let path = self.arguments.operands[..self.path_length].iter().map(|&(index, _)| index);
        let mut indices: Vec<_> = [0].into_iter().chain(self.subcommand_indices.iter().copied()).chain(path).collect();
        if self.subcommand_indices.is_empty() {
            indices.extend(1..self.arguments_start);
        }
        let flags = blocking_match.conditions.iter().filter_map(|condition| match condition {
            CaseCondition::HasFlag(options) => self.arguments.find_flag(options),
            _ => None,
        });
        let words = indices.into_iter().map(|index| self.words[index].source_text.to_owned());
        let flags = flags.filter_map(|flag| self.format_flag(flag));
        words.chain(flags).collect::<Vec<_>>().join(" ")
    }
}

/// Returns whether `value` enables a setting. An unknown value is assumed to do so.
pub fn is_truthy(value: Word) -> bool {
    let Some(value) = value.as_known() else { return true };
    !["", "0", "false", "no", "off"].iter().any(|falsy_value| value.eq_ignore_ascii_case(falsy_value))
}
