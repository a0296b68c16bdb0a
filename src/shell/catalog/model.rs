//! The types and constructors used in the program tables.

use crate::shell::arguments::{OptionGrammar, OptionStyle, ParsedArguments};
use crate::shell::context::ExecutionContext;
use crate::shell::environment::ShellEnvironment;
use crate::shell::expanded_word::ExpandedWord;
use crate::shell::options::AnalysisOptions;
use crate::shell::rule::ShellRule;

#[derive(Clone, Copy)]
pub struct EvaluationContext<'s, 'a> {
    pub context: &'s ExecutionContext<'a>,
    pub environment: &'s ShellEnvironment<'a>,
    pub options: &'s AnalysisOptions<'s>,
}

pub struct ProgramCall<'s, 'a> {
    /// All words of the command, starting with the program name.
    pub words: &'s [ExpandedWord<'a>],
    /// The arguments of the innermost subcommand that has its own grammar.
    pub arguments: ParsedArguments<'a>,
    /// The number of operands matched by the current case's path.
    pub path_length: usize,
    pub evaluation: EvaluationContext<'s, 'a>,
    pub(super) program: &'static ProgramSpec,
    /// The indices in `words` of the subcommands that have their own grammar.
    pub(super) subcommand_indices: Vec<usize>,
    pub(super) arguments_start: usize,
}

pub struct ProgramSpec {
    /// The program's names, separated by spaces.
    pub names: &'static str,
    pub grammar: OptionGrammar,
    /// The cases in priority order. The first matching blocking case and the first matching wrapper case apply.
    pub cases: &'static [CatalogCase],
    /// The subcommands that have their own grammar. Other subcommands are selected by [`CatalogCase::path`].
    pub subcommands: &'static [ProgramSpec],
}

pub const fn define_program(names: &'static str) -> ProgramSpec {
    ProgramSpec { names, grammar: OptionGrammar::DEFAULT, cases: &[], subcommands: &[] }
}

impl ProgramSpec {
    pub const fn with_value_flags(mut self, options: &'static str) -> Self {
        self.grammar.value_flags = options;
        self
    }

    pub const fn with_switches(mut self, options: &'static str) -> Self {
        self.grammar.switches = options;
        self
    }

    pub const fn with_attached_flags(mut self, options: &'static str) -> Self {
        self.grammar.attached_flags = options;
        self
    }

    pub const fn with_final_flags(mut self, options: &'static str) -> Self {
        self.grammar.final_flags = options;
        self
    }

    pub const fn with_stop_operand(mut self, operand_number: u8) -> Self {
        self.grammar.stop_operand = operand_number;
        self
    }

    pub const fn with_single_dash(mut self) -> Self {
        self.grammar.style = OptionStyle::SingleDash;
        self
    }

    pub const fn with_plus_flags(mut self) -> Self {
        self.grammar.style = OptionStyle::PlusPrefixed;
        self
    }

    pub const fn with_abbreviations(mut self) -> Self {
        self.grammar.style = OptionStyle::Abbreviated;
        self
    }

    pub const fn with_cases(self, cases: &'static [CatalogCase]) -> Self {
        Self { cases, ..self }
    }

    pub const fn with_subcommands(self, subcommands: &'static [Self]) -> Self {
        Self { subcommands, ..self }
    }
}

pub struct CatalogCase {
    /// A pattern for the leading operands. `|` separates alternative paths, `,` separates alternatives for one word,
    /// and `*` matches any text: `"prune|image,volume prune"`. An empty path matches every call.
    pub path: &'static str,
    /// The conditions, all of which must be true.
    pub conditions: &'static [CaseCondition],
    pub action: CaseAction,
}

pub enum CaseAction {
    Blocks(&'static BlockingBehavior, FixAction),
    Runs(CommandSource, WrapperEffect),
    /// Stops matching: no later case applies.
    Exempt,
}

pub const fn blocks_if(
    path: &'static str,
    conditions: &'static [CaseCondition],
    behavior: &'static BlockingBehavior,
    fix: FixAction,
) -> CatalogCase {
    CatalogCase { path, conditions, action: CaseAction::Blocks(behavior, fix) }
}

pub const fn runs_if(
    path: &'static str,
    conditions: &'static [CaseCondition],
    source: CommandSource,
    effect: WrapperEffect,
) -> CatalogCase {
    CatalogCase { path, conditions, action: CaseAction::Runs(source, effect) }
}

pub const fn exempt_if(path: &'static str, conditions: &'static [CaseCondition]) -> CatalogCase {
    CatalogCase { path, conditions, action: CaseAction::Exempt }
}

/// A condition on a call. Operands are counted after the case's path, and lists are separated by spaces.
pub enum CaseCondition {
    /// At least one of these options is present.
    HasFlag(&'static str),
    /// None of these options is present, and no unknown word could expand to one.
    LacksFlag(&'static str),
    /// None of these options is among the known words.
    NoKnownFlag(&'static str),
    MaxOperands(u8),
    MinOperands(u8),
    /// An operand matches one of these glob patterns.
    HasOperand(&'static str),
    NoOperand(&'static str),
    /// No file operand follows this number of operands, or an operand is `-`.
    NoFile(u8),
    /// None of these variables is exported with a truthy value.
    EnvUnset(&'static str),
    /// The first of these variables that is set names a blocking pager, or none is set.
    BlockingPager(&'static str),
    /// The first of these variables that is set names a blocking editor, or none is set.
    BlockingEditor(&'static str),
    /// No later pipeline stage exits before EOF, as `head` does.
    ReaderStaysOpen,
    AnyOf(&'static [CaseCondition]),
    Predicate(fn(&ProgramCall) -> bool),
}

/// Matches a call without operands.
pub const NO_OPERANDS: CaseCondition = CaseCondition::MaxOperands(0);

/// The stream configuration under which a program blocks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlockingCondition {
    /// Stdout is a terminal.
    StdoutTty,
    /// The program opens `/dev/tty`, and fails if there is no controlling terminal.
    ControllingTty,
    /// Stdin is a terminal.
    StdinTty,
    /// The program prompts only if it detects a terminal on stdin.
    InteractiveStdin,
    /// The program prompts only if it detects a terminal on both stdin and stdout.
    InteractiveStdio,
    /// The program reads a response from stdin, whatever its type.
    StdinResponse,
    /// The program reads data from stdin, which the caller of a script may supply.
    StdinData,
    /// Like `StdinData`, but the program does not read from a terminal.
    StdinPipe,
    /// The program opens `/dev/tty`, and falls back to stdin.
    TtyOrStdin,
    /// The program blocks unless stdin supplies keystrokes.
    KeystrokeInput,
    Always,
}

pub struct BlockingBehavior {
    pub rule: ShellRule,
    pub condition: BlockingCondition,
    /// The text of the finding's message, which follows the command name.
    pub description: &'static str,
}

/// A transformation that makes a call non-interactive.
#[derive(Clone, Copy)]
pub enum FixAction {
    /// Inserts an option after the program name. It only disables the pager, so it is safe to apply automatically.
    DisablePager(&'static str),
    /// Inserts options after the program name.
    AddGlobal(&'static str),
    /// Inserts options after the subcommand.
    Add(&'static str),
    Append(&'static str),
    /// Prepends a variable assignment or a wrapper command.
    Prepend(&'static str),
    Remove(&'static str),
    /// Removes the options in the first list and adds those in the second.
    Replace(&'static str, &'static str),
    /// Replaces the command with this template. `{}` expands to the operands, `{file}` to the operands or `FILE`,
    /// `{source}` to the operands as shell source, and `{name}` to the program name.
    Rewrite(&'static str),
}

impl FixAction {
    pub fn get_safe_option(self) -> Option<&'static str> {
        if let Self::DisablePager(option) = self { Some(option) } else { None }
    }
}

/// The location of the command that a wrapper runs.
#[derive(Clone, Copy)]
pub enum CommandSource {
    /// The words after this number of operands.
    Operands(usize),
    AfterDashes,
    /// Like `Operands`, but the words are joined and interpreted by a shell.
    JoinedOperands(usize),
    /// The first operand is shell source, and the remaining operands are the parameters from `$0`.
    Script,
    /// The value of these options is shell source.
    OptionValue(&'static str),
    EachOperand,
    /// Stdin is shell source.
    Stdin,
    Xargs,
    Find,
    PackageScript(PackageScriptName),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PackageScriptName {
    Fixed(&'static str),
    Operand,
    /// The operand names a script, or an installed program if no such script exists.
    OperandOrProgram,
}

/// The effect of a wrapper on the context of the command that it runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WrapperEffect {
    Transparent,
    /// Like `Transparent`, but the operand names a package, module or script, so a fix cannot substitute another
    /// program.
    Launcher,
    /// Leading `NAME=value` words set environment variables.
    SetEnvironment,
    /// Like `SetEnvironment`, but the command runs as root with a cleared environment.
    Elevated,
    Timeout,
    NullStdin,
    /// Stdin is reopened from the terminal.
    TerminalStdin,
    /// Streams connected to the terminal are redirected away from it.
    RedirectTerminal,
    /// The command runs in a new pseudo-terminal.
    AllocateTerminal,
    /// The command runs on another host or in a container, with its streams connected through pipes.
    Remote,
    RemoteNullStdin,
    /// The caller does not wait for the command.
    Detached,
}
