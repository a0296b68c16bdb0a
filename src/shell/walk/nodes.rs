//! Walks a script and its compound statements: subshells, pipelines and redirections.

use super::analysis::WalkAnalysis;
use super::walker::{ScriptWalker, WalkResult};
use crate::shell::analysis::AnalysisProblemKind;
use crate::shell::context::{ExecutionContext, Stream};
use crate::shell::options::Dialect;
use crate::shell::span::{SourceLocation, Span};
use crate::shell::syntax::{self, ParsedScript, Redirect, RedirectKind, ShellNode, TextOrigin, WordSegment};
use crate::shell::word::Word;

impl<'a, A: WalkAnalysis<'a>> ScriptWalker<'a, '_, A> {
    /// Parses and walks the whole source.
    pub(super) fn walk_script(mut self) -> WalkResult<'a, A> {
        let ParsedScript { body, mut comments, problems } =
            syntax::parse_script(self.arena, self.source, self.options.dialect, TextOrigin::Offset(0));
        self.problems = problems;
        let mut context = ExecutionContext::new(self.options.io_config);
        if let Some(arguments) = &self.options.script_arguments {
            let words =
                arguments.iter().map(|text| self.synthesize_word(text.copy_to(self.arena), SourceLocation::default()));
            context.parameters = Some(self.arena.alloc_slice_fill_iter(words.collect::<Vec<_>>()));
        }
        A::walk_job_scope(&mut self, |walker| {
            walker.walk_nodes(body, &mut context);
            walker.control.has_exited = false;
            walker.control.conditional_depth += 1;
            A::walk_uncalled_functions(walker, context);
        });
        comments.sort();
        comments.dedup();
        self.problems.sort_by_key(|problem| problem.span.start);
        self.problems.dedup();
        WalkResult { output: self.analysis, sourced_files: self.sourced_files, comments, problems: self.problems }
    }

    pub(super) fn walk_nodes(&mut self, nodes: &'a [ShellNode<'a>], context: &mut ExecutionContext<'a>) {
        for node in nodes {
            self.walk_node(node, context);
        }
    }

    pub(super) fn walk_node(&mut self, node: &'a ShellNode<'a>, context: &mut ExecutionContext<'a>) {
        if !self.consume_budget(1) || self.control.has_exited {
            return;
        }
        match *node {
            ShellNode::Command { assignments, words } => self.walk_command(assignments, words, context),
            ShellNode::Declare { assignments, export, is_local } => {
                self.walk_declaration(assignments, export, is_local, context)
            }
            ShellNode::Expand(parts) => self.walk_substitutions(parts, context),
            ShellNode::Sequence(nodes) => self.walk_nodes(nodes, context),
            ShellNode::Branch(nodes) => _ = self.walk_branch(nodes, context),
            ShellNode::Loop(nodes) => self.walk_loop(nodes, context),
            ShellNode::For { name, items, body } => self.walk_for(name, items, body, context),
            ShellNode::Conditional(arms) => self.walk_conditional(arms, context),
            ShellNode::Exit => self.walk_exit(),
            ShellNode::Return => self.control.has_returned = true,
            ShellNode::Pipeline(stages) => self.walk_pipeline(stages, context),
            ShellNode::Subshell(nodes) => self.walk_in_subshell(|walker| walker.walk_nodes(nodes, &mut { *context })),
            ShellNode::Background { body, span } => {
                A::walk_background_job(self, body, span, context.with_stdin(Stream::Null, None))
            }
            ShellNode::Redirected { body, redirects } => self.walk_redirected(body, redirects, context),
            ShellNode::Function(function) => {
                let is_in_file = A::is_called_script(self) || !self.active_sourced_files.is_empty();
                self.functions.define_function(function, is_in_file);
            }
        }
    }

    pub(super) fn walk_in_subshell(&mut self, body: impl FnOnce(&mut Self)) {
        let checkpoint = self.environment.create_checkpoint();
        let local_count = self.functions.shadowed_variables.len();
        self.control.conditional_depth += 1;
        A::walk_job_scope(self, body);
        self.control.conditional_depth -= 1;
        self.functions.shadowed_variables.truncate(local_count);
        self.environment.roll_back(checkpoint);
    }

    fn walk_pipeline(&mut self, stages: &'a [ShellNode<'a>], outer_context: &ExecutionContext<'a>) {
        let last_early_exit_index = stages.iter().rposition(exits_before_eof).unwrap_or(0);
        for (index, stage) in stages.iter().enumerate() {
            let mut context = *outer_context;
            if index > 0 {
                context = context.with_stdin(Stream::Data, get_echo_output(&stages[index - 1]));
                A::predict_stage_input(self, &stages[..index], outer_context, &mut context);
            }
            if index + 1 < stages.len() {
                context = context.with_stdout(Stream::Data);
                context.io_state.is_piped = true;
                context.io_state.reader_exits_early |= index < last_early_exit_index;
            }
            self.walk_in_subshell(|walker| walker.walk_node(stage, &mut context));
        }
    }

    fn walk_redirected(
        &mut self,
        body: &'a ShellNode<'a>,
        redirects: &'a [Redirect<'a>],
        outer_context: &mut ExecutionContext<'a>,
    ) {
        let mut context = *outer_context;
        let mut output_path = None;
        for redirect in redirects {
            let target = self.expand_to_string(redirect.target, outer_context);
            if redirect.descriptor == 1 && redirect.kind == RedirectKind::File {
                output_path = Some(target);
            }
            let io_state = &context.io_state;
            let stream = match (redirect.kind, target.as_known().unwrap_or_default()) {
                (RedirectKind::HereDocument, _) => Stream::Data,
                (RedirectKind::Duplicate, "-") | (_, "/dev/null") => Stream::Null,
                (RedirectKind::Duplicate, _) => io_state.get_stream(target).unwrap_or(Stream::Data),
                (_, "/dev/tty") if io_state.has_terminal => Stream::Terminal,
                (_, "/dev/stdin") => io_state.streams[0],
                (_, "/dev/stdout") => io_state.streams[1],
                (_, "/dev/stderr") => io_state.streams[2],
                _ => target
                    .strip_prefix("/dev/fd/")
                    .and_then(|number| io_state.get_stream(number))
                    .unwrap_or(Stream::Data),
            };
            if redirect.descriptor == 0 {
                context = context.with_stdin(stream, (redirect.kind == RedirectKind::HereDocument).then_some(target));
            } else if let Some(slot) = context.io_state.streams.get_mut(redirect.descriptor) {
                *slot = stream;
            }
        }
        if let Some(path) = output_path {
            A::record_written_file(self, path, body, context.stdin_text, outer_context);
        }
        if body.is_bare_command("exec") {
            *outer_context = context;
        } else {
            self.walk_node(body, &mut context);
        }
    }

    /// Parses and walks `text`, which is shell source from a string within `span`.
    pub(super) fn walk_source_string(
        &mut self,
        text: Word<'a>,
        span: Span,
        dialect: Dialect,
        context: &mut ExecutionContext<'a>,
    ) {
        if !self.consume_budget(100 + text.len()) {
            return;
        }
        let text = self.convert_to_source(text);
        let offset = self.get_source_text(span).find(text).filter(|_| context.expanded_command.is_none());
        let origin = offset.map_or(TextOrigin::DerivedFrom(span), |offset| TextOrigin::Offset(span.start + offset));
        let parse_result = syntax::parse_script(self.arena, text, dialect, origin);
        // A string that is built at run time may be valid then, even if it does not parse now.
        let reports_syntax_errors =
            A::REPORTS_DERIVED_SYNTAX_ERRORS || offset.is_some() || context.expanded_command.is_some();
        let problems = parse_result.problems.into_iter();
        self.problems
            .extend(problems.filter(|problem| reports_syntax_errors || problem.kind == AnalysisProblemKind::Limit));
        self.walk_nodes(parse_result.body, context);
    }
}

/// Returns whether the pipeline stage `stage` stops reading before EOF.
fn exits_before_eof(stage: &ShellNode) -> bool {
    match stage {
        ShellNode::Redirected { body, .. } => exits_before_eof(body),
        ShellNode::Command { words: [name, arguments @ ..], .. } => {
            let mut arguments = arguments.iter().map(|word| word.source_text);
            match Word::new(name.source_text).get_program_name().as_known().unwrap_or_default() {
                "head" | "read" | "timeout" => true,
                "grep" | "rg" => arguments.any(|word| {
                    word.starts_with("--max-count")
                        || word == "--quiet"
                        || (word.starts_with('-') && !word.starts_with("--") && word.contains(['m', 'q']))
                }),
                "sed" => arguments.any(|word| word.trim_end_matches(['\'', '"', '}', ';', ' ']).ends_with('q')),
                "awk" => arguments.any(|word| word.contains("exit")),
                _ => false,
            }
        }
        _ => false,
    }
}

/// Returns the output of `stage`, if it is an `echo` of one literal word.
fn get_echo_output<'a>(stage: &ShellNode<'a>) -> Option<Word<'a>> {
    match stage {
        ShellNode::Command { words: [echo, word], .. } if echo.source_text == "echo" => match word.parts {
            [WordSegment::Text(text)] => Some(*text),
            _ => None,
        },
        _ => None,
    }
}
