//! The state of a walk, and its limits.

use bumpalo::Bump;

use super::function_table::FunctionTable;
use crate::shell::analysis::{AnalysisProblem, AnalysisProblemKind};
use crate::shell::environment::ShellEnvironment;
use crate::shell::options::{AnalysisOptions, StdinKind};
use crate::shell::span::Span;
use crate::shell::word::Word;

/// The maximum stack usage of the walker. The parser may use another 1.5 MiB of the thread's 2 MiB.
const MAX_STACK_BYTES: usize = 400 << 10;
/// The step budget is `BASE_BUDGET` plus `BUDGET_PER_BYTE` for each byte of source.
const BASE_BUDGET: usize = 200_000;
pub const BUDGET_PER_BYTE: usize = 16;
#[derive(Default)]
pub struct ControlFlow {
    /// The number of enclosing branches, loops and subshells.
    pub conditional_depth: usize,
    /// The number of enclosing loops that are not unrolled.
    pub loop_depth: usize,
    /// Whether a `return` was encountered. The walk continues after it, so later assignments and `exit` may not run.
    pub has_returned: bool,
    /// Whether an unconditional `exit` was encountered.
    pub has_exited: bool,
}

/// A file read by `source`. Its spans begin at the offset `start`, after the end of the analyzed source.
pub struct SourcedFile<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub start: usize,
    /// The span of the command in the analyzed source that leads to this file.
    pub call_span: Span,
}

/// Returns the sourced file that contains `span`, or `None` if `span` is in the analyzed source.
pub fn find_sourced_file<'f, 'a>(files: &'f [SourcedFile<'a>], span: Span) -> Option<&'f SourcedFile<'a>> {
    files.iter().rfind(|file| file.start <= span.start)
}

pub struct WalkResult<'a, T> {
    pub output: T,
    pub sourced_files: Vec<SourcedFile<'a>>,
    pub comments: Vec<Span>,
    pub problems: Vec<AnalysisProblem>,
}

impl<'a, T> WalkResult<'a, T> {
    pub(super) fn map_output<U>(self, convert: impl FnOnce(T) -> U) -> WalkResult<'a, U> {
        let Self { output, sourced_files, comments, problems } = self;
        WalkResult { output: convert(output), sourced_files, comments, problems }
    }
}

pub struct ScriptWalker<'a, 'o, A> {
    pub arena: &'a Bump,
    pub source: &'a str,
    pub options: &'o AnalysisOptions<'o>,
    pub analysis: A,
    pub environment: ShellEnvironment<'a>,
    pub functions: FunctionTable<'a>,
    /// Whether `set -a` is in effect.
    pub exports_all: bool,
    /// The package scripts and aliases being expanded, each as its directory and name.
    pub expansion_stack: Vec<(Word<'a>, &'a str)>,
    pub sourced_files: Vec<SourcedFile<'a>>,
    /// The paths of the sourced files being walked.
    pub active_sourced_files: Vec<&'a str>,
    pub control: ControlFlow,
    /// The number of remaining steps.
    pub budget: usize,
    stack_base: usize,
    /// The span of the most recent command, at which an exceeded limit is reported.
    pub current_span: Span,
    pub problems: Vec<AnalysisProblem>,
}

impl<'a, 'o, A> ScriptWalker<'a, 'o, A> {
    pub fn new(arena: &'a Bump, source: &'a str, options: &'o AnalysisOptions<'o>, analysis: A) -> Self {
        let mut environment = ShellEnvironment::default();
        let literal_variables = options.environment.iter().map(|(name, value)| (name, Word::new(value)));
        let inherited_variables = options.inherited_variables.iter().map(|(name, value)| (name, value.as_word()));
        for (name, value) in literal_variables.chain(inherited_variables) {
            environment.export_variable(arena.alloc_str(name), value.copy_to(arena));
        }
        Self {
            arena,
            source,
            options,
            analysis,
            environment,
            functions: FunctionTable::default(),
            exports_all: false,
            expansion_stack: Vec::new(),
            sourced_files: Vec::new(),
            active_sourced_files: Vec::new(),
            control: ControlFlow::default(),
            budget: BASE_BUDGET + BUDGET_PER_BYTE * source.len(),
            stack_base: get_stack_address(),
            current_span: Span::default(),
            problems: Vec::new(),
        }
    }

    pub fn is_script(&self) -> bool {
        self.options.io_config.stdin == StdinKind::ScriptInput
    }

    /// Deducts `step_count` from the budget and checks the stack usage. Returns whether the walk may continue.
    pub fn consume_budget(&mut self, step_count: usize) -> bool {
        let is_stack_exhausted = self.stack_base.abs_diff(get_stack_address()) > MAX_STACK_BYTES;
        if self.budget > 0 && (is_stack_exhausted || step_count >= self.budget) {
            let cause = if is_stack_exhausted { "nest too deeply" } else { "expand to too many commands" };
            let message = format!("functions, wrappers or evaluated strings {cause}");
            self.problems.push(AnalysisProblem {
                kind: AnalysisProblemKind::Limit,
                span: self.current_span.to_range(),
                message,
            });
            self.budget = 0;
        }
        self.budget = self.budget.saturating_sub(step_count);
        self.budget > 0
    }

    /// Returns `word` with a variable reference for each unknown part. This is also how an unknown variable name is stored.
    pub fn convert_to_source(&self, word: Word<'a>) -> &'a str {
        word.as_known().unwrap_or_else(|| self.arena.alloc_str(&word.to_source()))
    }

    pub fn get_source_text(&self, span: Span) -> &'a str {
        let file = find_sourced_file(&self.sourced_files, span);
        let (text, start) = file.map_or((self.source, 0), |file| (file.text, file.start));
        text.get(span.start - start..span.end.saturating_sub(start)).unwrap_or("")
    }
}

fn get_stack_address() -> usize {
    let stack_marker = 0_u8;
    (&raw const stack_marker).addr()
}
