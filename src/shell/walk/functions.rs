//! Walks shell functions at their call sites.

use std::mem;

use foldhash::HashSet;

use super::analysis::WalkAnalysis;
use super::function_table::get_function_id;
use super::walker::ScriptWalker;
use crate::shell::context::ExecutionContext;
use crate::shell::expanded_word::ExpandedWord;
use crate::shell::syntax::ShellFunction;

impl<'a, A: WalkAnalysis<'a>> ScriptWalker<'a, '_, A> {
    pub(super) fn walk_function_body(
        &mut self,
        function: &'a ShellFunction<'a>,
        arguments: Option<&'a [ExpandedWord<'a>]>,
        context: &mut ExecutionContext<'a>,
    ) {
        let function_id = get_function_id(function);
        self.functions.called_ids.insert(function_id);
        let parameters = mem::replace(&mut context.parameters, arguments);
        let outer_local_count = self.functions.shadowed_variables.len();
        self.functions.call_stack.push(function_id);
        self.walk_node(&function.body, context);
        self.functions.call_stack.pop();
        for saved_variable in self.functions.shadowed_variables.drain(outer_local_count..).rev() {
            self.environment.restore_variable(saved_variable);
        }
        context.parameters = parameters;
    }

    /// Calls `walk_function` for each function that has not been called.
    pub(super) fn visit_uncalled_functions(&mut self, mut walk_function: impl FnMut(&mut Self, &'a ShellFunction<'a>)) {
        let uncalled_functions = self
            .functions
            .definitions
            .iter()
            .filter(|function| !self.functions.called_ids.contains(&get_function_id(function)));
        let referenced_names: HashSet<_> = uncalled_functions
            .flat_map(|function| function.called_names.iter().copied().filter(|name| *name != function.name))
            .collect();
        // Walk unreferenced functions first, because they may contain the call sites of the others.
        for includes_referenced in [false, true] {
            let mut next_index = 0;
            while let Some(&function) = self.functions.definitions.get(next_index) {
                next_index += 1;
                if (includes_referenced || !referenced_names.contains(function.name))
                    && !self.functions.called_ids.contains(&get_function_id(function))
                {
                    walk_function(self, function);
                }
            }
        }
    }
}
