//! Walks branches and loops. If a script's arguments are known, branches that they make unreachable are skipped.

use super::analysis::WalkAnalysis;
use super::walker::ScriptWalker;
use crate::shell::context::{ExecutionContext, Stream};
use crate::shell::syntax::{Comparison, ConditionalArm, ShellNode, UnexpandedWord, WordSegment};
use crate::shell::word::{Word, matches_glob};

impl<'a, A: WalkAnalysis<'a>> ScriptWalker<'a, '_, A> {
    /// Walks `nodes`, which may not run. Returns whether that made a value unknown.
    pub(super) fn walk_branch(&mut self, nodes: &'a [ShellNode<'a>], context: &mut ExecutionContext<'a>) -> bool {
        let checkpoint = self.environment.create_checkpoint();
        let parameters = context.parameters;
        self.control.conditional_depth += 1;
        self.walk_nodes(nodes, context);
        self.control.conditional_depth -= 1;
        A::merge_branch(self, checkpoint, parameters, context)
    }

    pub(super) fn walk_loop(&mut self, nodes: &'a [ShellNode<'a>], context: &mut ExecutionContext<'a>) {
        let outer_is_loop_stdin = context.io_state.is_loop_stdin;
        context.io_state.is_loop_stdin |= context.io_state.get_stdin() == Stream::Data;
        self.control.loop_depth += 1;
        // Later iterations see what earlier ones have set.
        if self.walk_branch(nodes, context) {
            self.walk_branch(nodes, context);
        }
        self.control.loop_depth -= 1;
        context.io_state.is_loop_stdin = outer_is_loop_stdin;
    }

    pub(super) fn walk_for(
        &mut self,
        name: &'a str,
        items: &'a [UnexpandedWord<'a>],
        body: &'a [ShellNode<'a>],
        context: &mut ExecutionContext<'a>,
    ) {
        let items = self.expand_words(items, context);
        let is_unrolled = A::unroll_loop(self, name, items, body, context);
        // After a `break`, any item may be the last.
        self.environment.set_variable(name, Some(Word::UNKNOWN_TEXT), self.exports_all);
        if !is_unrolled {
            self.walk_loop(body, context);
        }
    }

    pub(super) fn walk_conditional(&mut self, arms: &'a [ConditionalArm<'a>], context: &mut ExecutionContext<'a>) {
        let mut is_reached = true;
        for (index, arm) in arms.iter().enumerate() {
            if index == 0 {
                self.walk_nodes(arm.condition, context);
            } else {
                self.walk_branch(arm.condition, context);
            }
            match arm.comparison.and_then(|comparison| self.evaluate_comparison(comparison, context)) {
                Some(false) => {}
                Some(true) if is_reached => return self.walk_nodes(arm.body, context),
                outcome => {
                    self.walk_branch(arm.body, context);
                    is_reached = false;
                    if outcome.is_some() {
                        return;
                    }
                }
            }
        }
    }

    pub(super) fn walk_exit(&mut self) {
        let control = &self.control;
        self.control.has_exited = A::is_called_script(self) && control.conditional_depth == 0 && !control.has_returned;
    }

    /// Returns the result of `comparison`, or `None` unless it is the same on every path.
    fn evaluate_comparison(&mut self, comparison: Comparison<'a>, context: &ExecutionContext<'a>) -> Option<bool> {
        if !A::is_called_script(self)
            || self.control.loop_depth > 0
            || !comparison.subject.iter().all(|part| is_path_independent(part, self.control.has_returned))
        {
            return None;
        }
        let value = self.expand_to_string(comparison.subject, context);
        // Arithmetic is not evaluated, so a number may be stale.
        (value.is_known() && value.parse::<i64>().is_none())
            .then(|| comparison.patterns.iter().any(|pattern| matches_glob(pattern, value)) != comparison.is_negated)
    }
}

fn is_path_independent(part: &WordSegment, has_returned: bool) -> bool {
    match part {
        WordSegment::Variable { name, .. } if name.parse::<usize>().is_ok() => true,
        WordSegment::Variable { default, .. } => default.is_none() && !has_returned,
        _ => true,
    }
}
