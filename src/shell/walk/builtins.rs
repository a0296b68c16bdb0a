//! Walks simple commands: assignments, and the builtins that modify the shell's state.

use super::analysis::{JobEvent, WalkAnalysis};
use super::walker::ScriptWalker;
use crate::shell::context::ExecutionContext;
use crate::shell::environment::DIRECTORY_VARIABLE;
use crate::shell::expanded_word::{ExpandedWord, get_command_span};
use crate::shell::span::Span;
use crate::shell::syntax::{Assignment, UnexpandedWord};
use crate::shell::word::{Word, WordBuf};

/// The maximum length of a tracked value. A longer value is unknown, so repeated doubling cannot exhaust memory.
const MAX_VALUE_BYTES: usize = 16 << 10;

impl<'a, A: WalkAnalysis<'a>> ScriptWalker<'a, '_, A> {
    pub(super) fn walk_command(
        &mut self,
        assignments: &'a [Assignment<'a>],
        unexpanded_words: &'a [UnexpandedWord<'a>],
        context: &mut ExecutionContext<'a>,
    ) {
        let words = self.expand_words(unexpanded_words, context);
        let is_prefix = !words.is_empty();
        let names = assignments.iter().filter(|_| is_prefix).map(|assignment| assignment.name);
        let saved_variables: Vec<_> = names.map(|name| self.environment.save_variable(name)).collect();
        for assignment in assignments {
            self.apply_assignment(assignment, is_prefix, context);
        }
        A::visit_simple_command(self, words);
        if let [name, arguments @ ..] = words {
            self.current_span = get_command_span(words);
            match name.text.as_known().and_then(|name| self.functions.get(name)) {
                Some(function) => {
                    A::walk_shadowed_program(self, words, *context);
                    A::walk_function_call(self, function, Some(arguments), context);
                }
                None => self.walk_builtin(words, context),
            }
        }
        saved_variables.into_iter().for_each(|variable| self.environment.restore_variable(variable));
    }

    pub(super) fn walk_declaration(
        &mut self,
        assignments: &'a [Assignment<'a>],
        export: Option<bool>,
        is_local: bool,
        context: &ExecutionContext<'a>,
    ) {
        let should_unexport = export == Some(false);
        let export = export == Some(true);
        for assignment in assignments {
            if is_local && self.functions.is_in_function() {
                self.functions.shadowed_variables.push(self.environment.save_variable(assignment.name));
            }
            if assignment.value.is_some() {
                self.apply_assignment(assignment, export, context);
            } else if is_local && !export {
                self.environment.set_variable(assignment.name, Some(Word::UNKNOWN_TEXT), false);
            } else if let Some(value) = self.environment.get_value(assignment.name) {
                self.environment.set_variable(assignment.name, Some(value), export);
            }
            if should_unexport {
                self.environment.unexport_variable(assignment.name);
            }
        }
    }

    fn apply_assignment(&mut self, assignment: &'a Assignment<'a>, export: bool, context: &ExecutionContext<'a>) {
        let text = self.expand_to_string(assignment.value.unwrap_or_default(), context);
        let (name, mut value) = match assignment.name {
            "" => text.split_once('=').map_or(("", text), |(name, value)| (self.convert_to_source(name), value)),
            name => (name, text),
        };
        if assignment.is_append {
            let previous_value = self.environment.get_value(name).unwrap_or(Word::UNKNOWN_ELEMENT);
            self.consume_budget(previous_value.len() / 16);
            value = WordBuf::concat([previous_value, value]).copy_to(self.arena);
        }
        let value = if value.len() > MAX_VALUE_BYTES { Word::UNKNOWN_WORDS } else { value };
        self.environment.set_variable(name, Some(value), export || self.exports_all);
    }

    fn walk_builtin(&mut self, words: &'a [ExpandedWord<'a>], context: &mut ExecutionContext<'a>) {
        let [name, arguments @ ..] = words else { return };
        let mut operands = arguments.iter().filter(|word| !word.text.starts_with('-'));
        match name.text.as_known().unwrap_or_default() {
            "cd" | "pushd" => self.change_directory(operands.next().map_or(Word::UNKNOWN_TEXT, |word| word.text)),
            "popd" => self.change_directory(Word::UNKNOWN_TEXT),
            "unset" if has_flag(arguments, "-f") => {
                operands.for_each(|word| self.functions.remove(&word.text.to_source()))
            }
            "unset" => {
                operands.for_each(|word| self.environment.set_variable(self.convert_to_source(word.text), None, false))
            }
            "shift" => {
                let count = operands.next().map_or(Some(1), |word| word.text.parse());
                context.parameters = context.parameters.zip(count).and_then(|(words, count)| words.get(count..));
            }
            "set" => match arguments {
                [dashes, parameters @ ..] if dashes.text == "--" => context.parameters = Some(parameters),
                [flags, ..] if flags.text.starts_with(['-', '+']) => {
                    if flags.text.contains('a') || has_flag(arguments, "allexport") {
                        self.exports_all = flags.text.starts_with('-');
                    }
                }
                _ => context.parameters = None,
            },
            "eval" if !arguments.is_empty() => {
                let text = self.join_texts(arguments.iter().map(|word| word.text));
                self.walk_source_string(text, get_command_span(arguments), self.options.dialect, context);
            }
            "trap" => {
                if let (Some(action), Some(_)) = (operands.next(), operands.next()) {
                    self.walk_trap(action.text, action.location.word_span, *context);
                }
            }
            "wait" if has_flag(arguments, "-n") => self.analysis.handle_job_event(JobEvent::WaitForAny),
            "wait" if arguments.is_empty() => self.analysis.handle_job_event(JobEvent::WaitForAll),
            "wait" => self.analysis.handle_job_event(JobEvent::WaitForId),
            "kill" | "pkill" | "killall" => {
                self.analysis.handle_job_event(JobEvent::Kill);
                A::record_invocation(self, words);
            }
            "printf" if has_flag(arguments, "-v") => operands.take(1).for_each(|word| {
                self.environment.set_variable(self.convert_to_source(word.text), Some(Word::UNKNOWN_TEXT), false)
            }),
            "read" | "mapfile" | "readarray" | "getopts" => {
                self.walk_program(words, *context);
                let is_one_line =
                    name.text == "read" && operands.clone().filter(|word| !word.text.is_empty()).count() == 1;
                let value = context.stdin_path_pattern.filter(|_| is_one_line).unwrap_or(Word::UNKNOWN_TEXT);
                operands.for_each(|word| {
                    self.environment.set_variable(self.convert_to_source(word.text), Some(value), false)
                });
            }
            "source" | "." => A::walk_source_command(self, words, context),
            "builtin" => self.walk_builtin(arguments, context),
            _ => self.walk_program(words, *context),
        }
    }

    fn walk_trap(&mut self, action: Word<'a>, span: Span, mut context: ExecutionContext<'a>) {
        if action.contains("kill") || action.contains("wait") {
            self.analysis.handle_job_event(JobEvent::Trap);
        }
        self.walk_in_subshell(|walker| walker.walk_source_string(action, span, walker.options.dialect, &mut context));
    }

    pub(super) fn change_directory(&mut self, directory: Word<'a>) {
        if self.options.resolver.is_some() {
            let directory = A::predict_directory(directory.assume_computed_path());
            let path = match self.environment.get_value(DIRECTORY_VARIABLE) {
                Some(current_directory)
                    if !directory.starts_with(['/', '~']) && current_directory.len() < MAX_VALUE_BYTES =>
                {
                    WordBuf::concat([current_directory, "/".into(), directory]).copy_to(self.arena)
                }
                _ => directory,
            };
            self.environment.set_variable(DIRECTORY_VARIABLE, Some(path), false);
        }
    }
}

fn has_flag(arguments: &[ExpandedWord], flag: &str) -> bool {
    arguments.iter().any(|word| word.text == flag)
}
