//! The analysis that lists the programs that may run. A variable is unknown unless it has the same value on every path.

use std::ptr;

use bumpalo::Bump;
use foldhash::HashSet;

use super::analysis::WalkAnalysis;
use super::function_table::{FunctionTable, get_function_id};
use super::walker::{ScriptWalker, WalkResult};
use crate::shell::arguments::ParsedArguments;
use crate::shell::catalog::{self, CommandSource, PackageScriptName};
use crate::shell::context::ExecutionContext;
use crate::shell::environment::EnvironmentCheckpoint;
use crate::shell::expanded_word::{ExpandedWord, get_command_span};
use crate::shell::options::AnalysisOptions;
use crate::shell::span::{SourceLocation, Span};
use crate::shell::syntax::{Redirect, RedirectKind, ShellFunction, ShellNode};
use crate::shell::word::{Unknown, Word, WordBuf, matches_any_glob};

/// A `for` loop with more items is walked with an unknown item.
const MAX_UNROLLED_ITEM_COUNT: usize = 16;
/// Loops that are nested deeper are not unrolled, since the work multiplies.
const MAX_UNROLLED_DEPTH: usize = 2;
/// The maximum number of pipeline stages examined by `find_listed_path_prefix`.
const MAX_LISTING_STAGE_COUNT: usize = 8;
/// Programs that run a file with the exported variables, in addition to any program specified by a path.
const SCRIPT_RUNNERS: &str = "sh bash dash ash ksh mksh zsh make gmake just";

/// A program that the source runs.
#[derive(PartialEq)]
pub struct InvocationRecord<'a> {
    pub span: Span,
    pub words: Vec<Word<'a>>,
    pub directory: Word<'a>,
    /// The directory and name of the package script that contains the command.
    pub package_script: Option<(Word<'a>, &'a str)>,
    pub stdin_text: Option<Word<'a>>,
    /// The exported variables, if the program may run a script.
    pub environment: Vec<(&'a str, Word<'a>)>,
    pub is_remote: bool,
    /// Whether this is a `source` command whose file was walked.
    pub is_followed: bool,
}

#[derive(Default)]
pub struct InvocationListing<'a> {
    pub invocations: Vec<InvocationRecord<'a>>,
    /// The targets of output redirections, each as the working directory, the path and the text, if known.
    pub written_files: Vec<(Word<'a>, Word<'a>, Option<Word<'a>>)>,
    /// The output of the most recent simple command, if it is a known path.
    pub(super) path_output: Option<Word<'a>>,
    /// The number of enclosing loops that are unrolled.
    unrolled_depth: usize,
}

/// Returns the programs that `source` may run and the files that it writes.
pub fn record_invocations<'a>(
    arena: &'a Bump,
    source: &'a str,
    options: &AnalysisOptions,
) -> WalkResult<'a, InvocationListing<'a>> {
    let mut result = ScriptWalker::new(arena, source, options, InvocationListing::default()).walk_script();
    result.output.invocations.dedup();
    result
}

impl<'a> WalkAnalysis<'a> for InvocationListing<'a> {
    const MATCHES_PROGRAMS_IN_ANY_DIRECTORY: bool = true;
    const REPORTS_DERIVED_SYNTAX_ERRORS: bool = true;
    const FALLBACK_DIRECTORY: Option<&'static str> = Some(".");
    const XARGS_ARGUMENTS: Word<'static> = Word::UNKNOWN_WORDS;

    fn resolve_variable(
        walker: &ScriptWalker<'a, '_, Self>,
        name: &str,
        known_value: Option<Word<'a>>,
        default: Option<Word<'a>>,
        may_be_multiple_words: bool,
    ) -> Word<'a> {
        let known_value = if name == "PWD" { walker.get_working_directory() } else { known_value };
        match known_value {
            Some(Word::EMPTY) => default.unwrap_or_default(),
            None if let Some(default) =
                default.filter(|_| Self::is_called_script(walker) && name.parse::<usize>().is_err()) =>
            {
                default
            }
            None | Some(Word::UNKNOWN_TEXT) if may_be_multiple_words || name == "@" => Word::UNKNOWN_WORDS,
            known_value => known_value.unwrap_or(Word::UNKNOWN_TEXT),
        }
    }

    fn expand_parameter_array(
        walker: &mut ScriptWalker<'a, '_, Self>,
        context: &ExecutionContext<'a>,
    ) -> Option<Word<'a>> {
        let parameters = context.parameters?;
        walker.consume_budget(parameters.len());
        Some(WordBuf::join(parameters.iter().map(|word| word.text), Word::FIELD_SEPARATOR).copy_to(walker.arena))
    }

    fn predict_substitution_output(
        walker: &mut ScriptWalker<'a, '_, Self>,
        body: &'a [ShellNode<'a>],
        splits_fields: bool,
    ) -> Word<'a> {
        walker.predict_output(body).unwrap_or(if splits_fields { Word::UNKNOWN_WORDS } else { Word::UNKNOWN_TEXT })
    }

    fn predict_stage_input(
        walker: &mut ScriptWalker<'a, '_, Self>,
        previous_stages: &'a [ShellNode<'a>],
        outer_context: &ExecutionContext<'a>,
        context: &mut ExecutionContext<'a>,
    ) {
        if let [.., ShellNode::Redirected { body, redirects: [redirect] }] = previous_stages
            && let Redirect { descriptor: 0, kind: RedirectKind::HereDocument, target } = *redirect
            && body.is_bare_command("cat")
        {
            context.stdin_text = Some(walker.expand_to_string(target, outer_context));
        }
        if previous_stages.len() <= MAX_LISTING_STAGE_COUNT {
            context.stdin_path_pattern = walker.find_listed_path_prefix(previous_stages);
        }
    }

    fn predict_found_paths(walker: &ScriptWalker<'a, '_, Self>, words: &'a [ExpandedWord<'a>]) -> Option<Word<'a>> {
        let [_, start, next_word, ..] = words else { return None };
        // With a single starting point, every path has it as a prefix.
        let is_single_start =
            start.text.is_known() && !start.text.starts_with('-') && next_word.text.starts_with(['-', '!', '(']);
        is_single_start.then(|| WordBuf::concat([start.text, Word::UNKNOWN_TEXT]).copy_to(walker.arena))
    }

    fn predict_directory(operand: Word<'a>) -> Word<'a> {
        // Treat a glob as an unknown directory inside the project.
        if operand.contains('*') { Word::UNKNOWN_NAME } else { operand }
    }

    fn list_workspace_packages(
        walker: &ScriptWalker<'a, '_, Self>,
        context: &ExecutionContext<'a>,
    ) -> Option<Vec<Word<'a>>> {
        let resolver = walker.options.resolver.filter(|_| !context.is_remote)?;
        let directory = walker.environment.get_directory();
        let directory = if directory.contains(Unknown::Name) { "." } else { directory.as_known()? };
        let packages = resolver.list_workspace_packages(directory)?;
        Some(packages.iter().map(|package| Word::new(package).copy_to(walker.arena)).collect())
    }

    fn adjust_forwarded_words(
        walker: &ScriptWalker<'a, '_, Self>,
        forwarded_words: &mut Vec<ExpandedWord<'a>>,
        words: &'a [ExpandedWord<'a>],
        arguments: &ParsedArguments<'a>,
    ) {
        let unknown_words =
            words.iter().filter(|word| arguments.has_unknown_words && word.text.starts_with(Unknown::Words));
        forwarded_words.extend(unknown_words);
        // The script's shell does not inherit this shell's variables, so pass the expanded words.
        for word in forwarded_words.iter_mut().filter(|word| !word.text.starts_with(Unknown::Words)) {
            *word = walker.synthesize_word(word.text, word.location);
        }
    }

    fn is_called_script(walker: &ScriptWalker<'a, '_, Self>) -> bool {
        walker.options.script_arguments.is_some()
    }

    fn merge_branch(
        walker: &mut ScriptWalker<'a, '_, Self>,
        checkpoint: EnvironmentCheckpoint,
        parameters: Option<&'a [ExpandedWord<'a>]>,
        context: &mut ExecutionContext<'a>,
    ) -> bool {
        let has_shifted = context.parameters.map(ptr::from_ref) != parameters.map(ptr::from_ref);
        if has_shifted {
            context.parameters = None;
        }
        walker.environment.mark_unknown_since(checkpoint) || has_shifted
    }

    fn unroll_loop(
        walker: &mut ScriptWalker<'a, '_, Self>,
        name: &'a str,
        items: &'a [ExpandedWord<'a>],
        body: &'a [ShellNode<'a>],
        context: &mut ExecutionContext<'a>,
    ) -> bool {
        let has_single_word_items = items.iter().all(|item| {
            item.text.is_known() || !(item.text.contains(Unknown::Words) || item.source_text.contains(','))
        });
        if !has_single_word_items
            || !(1..=MAX_UNROLLED_ITEM_COUNT).contains(&items.len())
            || walker.analysis.unrolled_depth >= MAX_UNROLLED_DEPTH
        {
            return false;
        }
        walker.analysis.unrolled_depth += 1;
        for item in items {
            walker.environment.set_variable(name, Some(item.text), walker.exports_all);
            walker.walk_branch(body, context);
        }
        walker.analysis.unrolled_depth -= 1;
        true
    }

    fn walk_function_call(
        walker: &mut ScriptWalker<'a, '_, Self>,
        function: &'a ShellFunction<'a>,
        arguments: Option<&'a [ExpandedWord<'a>]>,
        context: &mut ExecutionContext<'a>,
    ) {
        match walker.functions.count_active_calls(function) {
            0 => walker.walk_function_body(function, arguments, context),
            // A recursive call is walked once, with unknown arguments that represent all deeper calls.
            1 => walker.walk_function_body(function, None, context),
            _ => {}
        }
    }

    fn walk_shadowed_program(
        walker: &mut ScriptWalker<'a, '_, Self>,
        words: &'a [ExpandedWord<'a>],
        context: ExecutionContext<'a>,
    ) {
        // The definition may not have been executed, or only in a subshell.
        walker.walk_program(words, context);
    }

    fn walk_uncalled_functions(walker: &mut ScriptWalker<'a, '_, Self>, context: ExecutionContext<'a>) {
        // A function in a called or sourced file can run only if an unknown command name may equal its name.
        let programs = walker.analysis.invocations.iter().map(|record| record.words[0]);
        let unknown_programs: HashSet<_> = programs.filter(|program| !program.is_known()).collect();
        if walker.consume_budget(unknown_programs.len() * walker.functions.file_function_ids.len()) {
            let FunctionTable { definitions, file_function_ids, .. } = &mut walker.functions;
            definitions.retain(|function| {
                !file_function_ids.contains(&get_function_id(function))
                    || unknown_programs.iter().any(|program| program.may_equal(function.name))
            });
        }
        walker.visit_uncalled_functions(|walker, function| {
            walker.walk_in_subshell(|walker| Self::walk_function_call(walker, function, None, &mut { context }));
        });
    }

    fn walk_source_command(
        walker: &mut ScriptWalker<'a, '_, Self>,
        words: &'a [ExpandedWord<'a>],
        context: &mut ExecutionContext<'a>,
    ) {
        Self::record_with_context(walker, words, context);
        // An unread file may set any variable. A called script is assumed to keep its own variables.
        if !walker.walk_sourced_file(words, context) && !Self::is_called_script(walker) {
            let variable_count = walker.environment.mark_all_unknown();
            walker.consume_budget(variable_count);
        }
    }

    fn walk_wrapper_with_unknown_words(
        walker: &mut ScriptWalker<'a, '_, Self>,
        words: &'a [ExpandedWord<'a>],
        operands: &[(usize, Word<'a>)],
        source: CommandSource,
        context: ExecutionContext<'a>,
    ) {
        let last_unknown_index = words.iter().rposition(|word| word.text.starts_with(Unknown::Words));
        match source {
            CommandSource::Find | CommandSource::PackageScript(PackageScriptName::Fixed(_)) => {}
            CommandSource::PackageScript(_)
                if operands.first().is_some_and(|&(index, _): &(usize, Word)| {
                    last_unknown_index.is_some_and(|unknown_index| index < unknown_index)
                }) => {}
            _ if last_unknown_index.is_none_or(|unknown_index| {
                words[unknown_index + 1..].iter().all(|word| word.text.starts_with('-'))
            }) =>
            {
                Self::record_invocation(
                    walker,
                    &[ExpandedWord::from_text(
                        Word::UNKNOWN_WORDS,
                        SourceLocation::from_enclosing_span(get_command_span(words)),
                    )],
                );
            }
            // The caller treats the unknown words as options. Here each is treated as one operand: a host, a container
            // or the program.
            _ => {
                walker.walk_program(walker.arena.alloc_slice_fill_iter(words.iter().map(to_single_word)), context);
            }
        }
    }

    fn visit_simple_command(walker: &mut ScriptWalker<'a, '_, Self>, words: &'a [ExpandedWord<'a>]) {
        walker.analysis.path_output = walker.predict_path_output(words);
    }

    fn record_invocation(walker: &mut ScriptWalker<'a, '_, Self>, words: &[ExpandedWord<'a>]) {
        let texts = words.iter().map(|word| if is_input_substitution(word) { "/dev/fd/63".into() } else { word.text });
        walker.analysis.invocations.push(InvocationRecord {
            span: get_command_span(words),
            words: texts.collect(),
            directory: walker.environment.get_directory(),
            package_script: walker.expansion_stack.iter().rfind(|(_, name)| !name.starts_with("alias.")).copied(),
            stdin_text: None,
            environment: Vec::new(),
            is_remote: false,
            is_followed: false,
        });
    }

    fn record_with_context(
        walker: &mut ScriptWalker<'a, '_, Self>,
        words: &[ExpandedWord<'a>],
        context: &ExecutionContext<'a>,
    ) {
        Self::record_invocation(walker, words);
        let may_run_script = words[0].text.contains('/') || matches_any_glob(SCRIPT_RUNNERS, words[0].text);
        let environment = if may_run_script && walker.consume_budget(walker.environment.get_variable_count() / 4) {
            walker.environment.list_exported(context.min_generation)
        } else {
            Vec::new()
        };
        let stdin_text = context.stdin_text.filter(|stdin_text| walker.consume_budget(stdin_text.len() / 64));
        if let Some(record) = walker.analysis.invocations.last_mut() {
            record.stdin_text = stdin_text;
            record.environment = environment;
            record.is_remote = context.is_remote;
        }
    }

    fn record_git_invocation(
        walker: &mut ScriptWalker<'a, '_, Self>,
        words: &'a [ExpandedWord<'a>],
        subcommand_index: usize,
        context: &ExecutionContext<'a>,
    ) {
        let mut command = [&words[..1], &words[subcommand_index..]].concat();
        if command.get(1).is_some_and(|subcommand| subcommand.text == "push") {
            command.extend(
                walker.list_push_settings(context).map(|text| ExpandedWord::from_text(text, words[0].location)),
            );
        }
        Self::record_with_context(walker, &command, context);
    }

    fn record_written_file(
        walker: &mut ScriptWalker<'a, '_, Self>,
        path: Word<'a>,
        body: &'a ShellNode<'a>,
        stdin_text: Option<Word<'a>>,
        context: &ExecutionContext<'a>,
    ) {
        let text = match body {
            ShellNode::Command { words: [echo, word], .. } if echo.source_text == "echo" => {
                Some(walker.expand_to_string(word.parts, context))
            }
            _ => stdin_text.filter(|_| body.is_bare_command("cat")),
        };
        walker.analysis.written_files.push((walker.environment.get_directory(), path, text));
    }
}

impl<'a> ScriptWalker<'a, '_, InvocationListing<'a>> {
    /// Returns the `git push` arguments equivalent to the `remote.NAME.push` and `remote.NAME.mirror` values set in the
    /// source.
    fn list_push_settings(&self, context: &ExecutionContext) -> impl Iterator<Item = Word<'a>> + use<'a> {
        self.environment.list_exported(context.min_generation).into_iter().filter_map(|(key, value)| {
            match key.strip_prefix("remote.")?.rsplit_once('.')?.1 {
                "push" => Some(value),
                "mirror" => catalog::is_truthy(value).then_some("--mirror".into()),
                _ => None,
            }
        })
    }
}

fn to_single_word<'a>(word: &ExpandedWord<'a>) -> ExpandedWord<'a> {
    if word.text.starts_with(Unknown::Words) { ExpandedWord { text: Word::UNKNOWN_TEXT, ..*word } } else { *word }
}

fn is_input_substitution(word: &ExpandedWord) -> bool {
    word.source_text.starts_with("<(") && !word.text.is_known()
}
