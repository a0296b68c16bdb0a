//! The interface between the walker and an analysis.

use super::walker::ScriptWalker;
use crate::shell::arguments::ParsedArguments;
use crate::shell::catalog::{CommandSource, ProgramCall};
use crate::shell::context::ExecutionContext;
use crate::shell::environment::EnvironmentCheckpoint;
use crate::shell::expanded_word::ExpandedWord;
use crate::shell::span::Span;
use crate::shell::syntax::{ShellFunction, ShellNode};
use crate::shell::word::Word;

/// A command that affects the shell's background jobs.
#[derive(Clone, Copy)]
pub enum JobEvent {
    /// `$!` is expanded. A script that reads it is assumed to supervise the job.
    IdRead,
    WaitForAll,
    WaitForId,
    /// `wait -n`
    WaitForAny,
    Kill,
    /// A trap that kills or waits is set.
    Trap,
}

/// Decides how the walker approximates what is known only at run time, and collects results during the walk.
///
/// By default, a method predicts nothing and records nothing.
pub trait WalkAnalysis<'a>: Sized {
    /// Whether a path such as `./scripts/watch` matches the catalog's program of that name.
    const MATCHES_PROGRAMS_IN_ANY_DIRECTORY: bool;
    /// Whether a syntax error is reported in a string that does not appear verbatim in the source.
    const REPORTS_DERIVED_SYNTAX_ERRORS: bool;
    /// The directory in which package scripts and aliases are looked up if the working directory is unknown.
    const FALLBACK_DIRECTORY: Option<&'static str>;
    /// The word that represents the arguments that `xargs` appends.
    const XARGS_ARGUMENTS: Word<'static>;

    /// Returns the value of the variable `name`. `known_value` is `None` if the source has not set it.
    fn resolve_variable(
        walker: &ScriptWalker<'a, '_, Self>,
        name: &str,
        known_value: Option<Word<'a>>,
        default: Option<Word<'a>>,
        may_be_multiple_words: bool,
    ) -> Word<'a>;

    /// Returns the elements that `("$@")` assigns, or `None` to expand it like any other variable.
    fn expand_parameter_array(
        _walker: &mut ScriptWalker<'a, '_, Self>,
        _context: &ExecutionContext<'a>,
    ) -> Option<Word<'a>> {
        None
    }

    /// Returns whether a word that splits into `fields` is shown by its own source text, rather than by each field's.
    fn keeps_source_text(_fields: impl Iterator<Item = Word<'a>>) -> bool {
        false
    }

    /// Returns the output of the command substitution `body`, which has just been walked.
    fn predict_substitution_output(
        _walker: &mut ScriptWalker<'a, '_, Self>,
        _body: &'a [ShellNode<'a>],
        _splits_fields: bool,
    ) -> Word<'a> {
        Word::UNKNOWN_TEXT
    }

    /// Adds to `context` what is known about the output of `previous_stages` of a pipeline.
    fn predict_stage_input(
        _walker: &mut ScriptWalker<'a, '_, Self>,
        _previous_stages: &'a [ShellNode<'a>],
        _outer_context: &ExecutionContext<'a>,
        _context: &mut ExecutionContext<'a>,
    ) {
    }

    /// Returns a word that represents each path that the `find` command `words` passes to `-exec`.
    fn predict_found_paths(_walker: &ScriptWalker<'a, '_, Self>, _words: &'a [ExpandedWord<'a>]) -> Option<Word<'a>> {
        None
    }

    /// Returns the directory that `cd` enters for `operand`.
    fn predict_directory(operand: Word<'a>) -> Word<'a> {
        operand
    }

    /// Returns the directories in which a package script may run when options or an unknown directory select the package,
    /// or `None` if they are unknown.
    fn list_workspace_packages(
        _walker: &ScriptWalker<'a, '_, Self>,
        _context: &ExecutionContext<'a>,
    ) -> Option<Vec<Word<'a>>> {
        None
    }

    /// Adjusts the words that are appended to a package script. `words` start at the script's name.
    fn adjust_forwarded_words(
        _walker: &ScriptWalker<'a, '_, Self>,
        _forwarded_words: &mut Vec<ExpandedWord<'a>>,
        _words: &'a [ExpandedWord<'a>],
        _arguments: &ParsedArguments<'a>,
    ) {
    }

    /// Returns whether the source is a script that a command calls with `AnalysisOptions::script_arguments`.
    fn is_called_script(_walker: &ScriptWalker<'a, '_, Self>) -> bool {
        false
    }

    /// Merges the state after a branch that may not run with the `checkpoint` and `parameters` from before it. Returns
    /// whether that made a value unknown.
    fn merge_branch(
        _walker: &mut ScriptWalker<'a, '_, Self>,
        _checkpoint: EnvironmentCheckpoint,
        _parameters: Option<&'a [ExpandedWord<'a>]>,
        _context: &mut ExecutionContext<'a>,
    ) -> bool {
        false
    }

    /// Walks `body` once for each of `items`, assigned to `name`. Returns false if it did not.
    fn unroll_loop(
        _walker: &mut ScriptWalker<'a, '_, Self>,
        _name: &'a str,
        _items: &'a [ExpandedWord<'a>],
        _body: &'a [ShellNode<'a>],
        _context: &mut ExecutionContext<'a>,
    ) -> bool {
        false
    }

    /// Walks a call of `function`, unless it adds nothing to an earlier call. `arguments` is `None` if they are unknown.
    fn walk_function_call(
        walker: &mut ScriptWalker<'a, '_, Self>,
        function: &'a ShellFunction<'a>,
        arguments: Option<&'a [ExpandedWord<'a>]>,
        context: &mut ExecutionContext<'a>,
    );

    /// Walks the command `words`, whose name is that of a function, as a program.
    fn walk_shadowed_program(
        _walker: &mut ScriptWalker<'a, '_, Self>,
        _words: &'a [ExpandedWord<'a>],
        _context: ExecutionContext<'a>,
    ) {
    }

    /// Walks the functions that were never called, because another file may call them with the same streams.
    fn walk_uncalled_functions(walker: &mut ScriptWalker<'a, '_, Self>, context: ExecutionContext<'a>);

    /// Walks the `source` command `words`.
    fn walk_source_command(
        _walker: &mut ScriptWalker<'a, '_, Self>,
        _words: &'a [ExpandedWord<'a>],
        _context: &mut ExecutionContext<'a>,
    ) {
    }

    /// Walks the alternative interpretation of a wrapper whose own arguments include unknown words.
    fn walk_wrapper_with_unknown_words(
        _walker: &mut ScriptWalker<'a, '_, Self>,
        _words: &'a [ExpandedWord<'a>],
        _operands: &[(usize, Word<'a>)],
        _source: CommandSource,
        _context: ExecutionContext<'a>,
    ) {
    }

    /// Calls `walk_command` for a command that `wrapper_words` run elsewhere. `shell_suffix` makes them take a shell string.
    fn walk_remote_command<'o>(
        walker: &mut ScriptWalker<'a, 'o, Self>,
        _wrapper_words: &'a [ExpandedWord<'a>],
        _shell_suffix: &str,
        walk_command: impl FnOnce(&mut ScriptWalker<'a, 'o, Self>),
    ) {
        walk_command(walker);
    }

    /// Calls `walk_body` for a shell or subshell, which has its own background jobs.
    fn walk_job_scope<'o>(
        walker: &mut ScriptWalker<'a, 'o, Self>,
        walk_body: impl FnOnce(&mut ScriptWalker<'a, 'o, Self>),
    ) {
        walk_body(walker);
    }

    /// Walks the background job `body` at `span`.
    fn walk_background_job(
        walker: &mut ScriptWalker<'a, '_, Self>,
        body: &'a ShellNode<'a>,
        _span: Span,
        context: ExecutionContext<'a>,
    ) {
        walker.walk_in_subshell(|walker| walker.walk_node(body, &mut { context }));
    }

    fn handle_job_event(&mut self, _event: JobEvent) {}

    /// Observes each simple command after its expansion. `words` is empty for an assignment.
    fn visit_simple_command(_walker: &mut ScriptWalker<'a, '_, Self>, _words: &'a [ExpandedWord<'a>]) {}

    /// Observes each call of a program in the catalog.
    fn inspect_call(&mut self, _call: &mut ProgramCall) {}

    /// Observes that `words` may run.
    fn record_invocation(_walker: &mut ScriptWalker<'a, '_, Self>, _words: &[ExpandedWord<'a>]) {}

    /// Like `record_invocation`, with the stdin text and the environment that `words` receive from `context`.
    fn record_with_context(
        _walker: &mut ScriptWalker<'a, '_, Self>,
        _words: &[ExpandedWord<'a>],
        _context: &ExecutionContext<'a>,
    ) {
    }

    /// Like `record_with_context`, for a git command whose subcommand is at `subcommand_index`.
    fn record_git_invocation(
        _walker: &mut ScriptWalker<'a, '_, Self>,
        _words: &'a [ExpandedWord<'a>],
        _subcommand_index: usize,
        _context: &ExecutionContext<'a>,
    ) {
    }

    /// Observes that the output of `body`, which reads `stdin_text`, is redirected to `path`.
    fn record_written_file(
        _walker: &mut ScriptWalker<'a, '_, Self>,
        _path: Word<'a>,
        _body: &'a ShellNode<'a>,
        _stdin_text: Option<Word<'a>>,
        _context: &ExecutionContext<'a>,
    ) {
    }
}
