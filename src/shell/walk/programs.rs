//! Looks up programs in the catalog, and walks the commands that wrappers run.

use super::analysis::WalkAnalysis;
use super::walker::ScriptWalker;
use crate::shell::arguments::ParsedArguments;
use crate::shell::catalog::{self, CommandSource, EvaluationContext, ProgramCall, ProgramSpec, WrapperEffect};
use crate::shell::context::{ExecutionContext, Stream};
use crate::shell::expanded_word::{ExpandedWord, get_command_span};
use crate::shell::options::Dialect;
use crate::shell::word::{Word, matches_any_glob};

/// A call of a program that runs another command.
struct WrapperCall<'a> {
    words: &'a [ExpandedWord<'a>],
    arguments: ParsedArguments<'a>,
    /// The number of operands that name the subcommand.
    path_length: usize,
    source: CommandSource,
    effect: WrapperEffect,
}

impl<'a> WrapperCall<'a> {
    fn get_operands(&self) -> &[(usize, Word<'a>)] {
        &self.arguments.operands[self.path_length..]
    }

    /// Returns the original words, starting at the operand after the first `skip_count`.
    fn get_words_from(&self, skip_count: usize) -> &'a [ExpandedWord<'a>] {
        match self.get_operands().get(skip_count) {
            None => &[],
            Some(&(index, operand)) if operand == "--" => &self.words[index + 1..],
            Some(&(index, _)) => &self.words[index..],
        }
    }

    fn get_words_after_dashes(&self) -> &'a [ExpandedWord<'a>] {
        let operand = self.arguments.operand_count_before_dashes.and_then(|count| self.arguments.operands.get(count));
        operand.map_or(&[], |&(index, _)| &self.words[index..])
    }

    /// Returns the wrapper's own words, and the text that must follow them to run a shell string, if a fix has to repeat
    /// them.
    fn split_remote_wrapper(&self) -> Option<(&'a [ExpandedWord<'a>], &'static str)> {
        let is_remote = matches!(self.effect, WrapperEffect::Remote | WrapperEffect::RemoteNullStdin);
        let (command, shell_suffix) = match self.source {
            CommandSource::JoinedOperands(skip_count) => (self.get_words_from(skip_count), ""),
            CommandSource::Operands(skip_count) if is_remote => (self.get_words_from(skip_count), " sh -c"),
            CommandSource::AfterDashes if is_remote => (self.get_words_after_dashes(), " sh -c"),
            _ => return None,
        };
        Some((&self.words[..self.words.len() - command.len()], shell_suffix))
    }
}

impl<'a, A: WalkAnalysis<'a>> ScriptWalker<'a, '_, A> {
    pub(super) fn walk_program(&mut self, words: &'a [ExpandedWord<'a>], context: ExecutionContext<'a>) {
        let Some(name) = words.first() else { return };
        let Some(program) = catalog::find_program(name.text, A::MATCHES_PROGRAMS_IN_ANY_DIRECTORY) else {
            A::record_with_context(self, words, &context);
            if !name.text.is_known()
                && self.is_command_prefix(name, &words[1..], &context)
                && self.consume_budget(words.len())
            {
                self.walk_program(&words[1..], context);
            }
            return;
        };
        if !self.consume_budget(words.len()) {
            return;
        }
        if name.text.get_program_name() == "git" {
            return self.walk_git_command(program, words, context);
        }
        let checkpoint = self.environment.create_checkpoint();
        A::record_with_context(self, words, &context);
        self.analyze_call(program, words, 1, context);
        self.environment.roll_back(checkpoint);
    }

    /// Returns whether the unknown `first_word` is empty or a wrapper, so that `remaining_words` run as a command.
    ///
    /// `$SUDO make` is recognized by the variable name. `$STD apt install` is recognized because a program is followed
    /// by one of its subcommands, unlike in `$DOCKER top` or `$INSTALL vim git`.
    fn is_command_prefix(
        &self,
        first_word: &ExpandedWord,
        remaining_words: &[ExpandedWord<'a>],
        context: &ExecutionContext<'a>,
    ) -> bool {
        let next_program = remaining_words.first().and_then(|name| catalog::find_program(name.text, false));
        first_word.source_text.to_ascii_lowercase().contains("sudo")
            || (first_word.source_text.starts_with('$')
                && first_word.text.len() == 1
                && next_program.is_some_and(|program| {
                    let evaluation =
                        EvaluationContext { context, environment: &self.environment, options: self.options };
                    ProgramCall::new(program, remaining_words, 1, evaluation)
                        .is_some_and(|mut call| call.find_blocking_case().is_some() && call.has_subcommand())
                }))
    }

    /// Analyzes a call of `program` whose arguments are `words[start..]`.
    pub(super) fn analyze_call(
        &mut self,
        program: &'static ProgramSpec,
        words: &'a [ExpandedWord<'a>],
        start: usize,
        context: ExecutionContext<'a>,
    ) {
        let evaluation = EvaluationContext { context: &context, environment: &self.environment, options: self.options };
        let Some(mut call) = ProgramCall::new(program, words, start, evaluation) else { return };
        self.analysis.inspect_call(&mut call);
        if let Some((source, effect)) = call.find_wrapped_command() {
            let ProgramCall { arguments, path_length, .. } = call;
            self.walk_wrapper(&WrapperCall { words, arguments, path_length, source, effect }, context);
        }
    }

    fn walk_wrapper(&mut self, call: &WrapperCall<'a>, outer_context: ExecutionContext<'a>) {
        let WrapperCall { words, ref arguments, source, effect, .. } = *call;
        let mut context = self.apply_wrapper_effect(effect, outer_context);
        context.launcher = (effect == WrapperEffect::Launcher).then(|| outer_context.launcher.unwrap_or(words));
        if matches!(effect, WrapperEffect::SetEnvironment | WrapperEffect::Elevated) {
            if arguments.has_flag("-E --preserve-env") {
                context.min_generation = outer_context.min_generation;
            } else if effect == WrapperEffect::SetEnvironment && arguments.has_flag("-i --ignore-environment") {
                context.min_generation = self.environment.start_generation();
            }
        }
        for flag in arguments.flags.iter().filter(|_| effect == WrapperEffect::SetEnvironment) {
            match flag.value {
                Some(name) if flag.matches_any("-u --unset") => {
                    self.environment.set_variable(self.convert_to_source(name), None, false)
                }
                Some(directory) if flag.matches_any("-C --chdir") => self.change_directory(directory),
                _ => {}
            }
        }
        if arguments.has_unknown_words {
            A::walk_wrapper_with_unknown_words(self, words, call.get_operands(), source, outer_context);
        }
        match call.split_remote_wrapper().filter(|_| outer_context.expanded_command.is_none()) {
            Some((wrapper_words, shell_suffix)) => {
                A::walk_remote_command(self, wrapper_words, shell_suffix, |walker| {
                    walker.walk_wrapped_command(call, &outer_context, context)
                })
            }
            None => self.walk_wrapped_command(call, &outer_context, context),
        }
    }

    /// Walks the command that `call` runs in `context`. The wrapper itself runs in `outer_context`.
    fn walk_wrapped_command(
        &mut self,
        call: &WrapperCall<'a>,
        outer_context: &ExecutionContext<'a>,
        context: ExecutionContext<'a>,
    ) {
        let WrapperCall { words, ref arguments, path_length, source, effect } = *call;
        let operands = call.get_operands();
        match source {
            CommandSource::Operands(skip_count) => match (operands.get(skip_count), call.get_words_from(skip_count)) {
                // `python -mpdb`
                (Some(&(_, name)), [first_word, remaining_words @ ..]) if first_word.text != name && name != "--" => {
                    self.walk_program(
                        self.concat_words(&[ExpandedWord::from_text(name, first_word.location)], remaining_words),
                        context,
                    );
                }
                (_, command) => self.walk_with_assignments(command, effect, context),
            },
            CommandSource::AfterDashes => self.walk_with_assignments(call.get_words_after_dashes(), effect, context),
            CommandSource::JoinedOperands(skip_count) => {
                let command = call.get_words_from(skip_count);
                self.walk_child_shell(self.join_texts(command.iter().map(|word| word.text)), command, None, context);
            }
            CommandSource::Script => {
                if let ([(_, text), ..], [script, remaining_words @ ..]) = (operands, call.get_words_from(0)) {
                    self.walk_child_shell(
                        *text,
                        &[*script],
                        Some(remaining_words.get(1..).unwrap_or_default()),
                        context,
                    );
                }
            }
            CommandSource::OptionValue(options) => {
                for flag in arguments.flags.iter().filter(|flag| flag.matches_any(options)) {
                    let value_word = &words[flag.word_index + usize::from(flag.has_separate_value)..][..1];
                    self.walk_child_shell(flag.value.unwrap_or_default(), value_word, None, context);
                }
            }
            CommandSource::EachOperand => {
                for &(index, text) in operands {
                    self.walk_child_shell(text, &words[index..=index], None, context);
                }
            }
            CommandSource::Stdin => match outer_context.stdin_text {
                Some(text) => self.walk_child_shell(text, words, None, context.with_stdin(Stream::Data, None)),
                None if outer_context.io_state.get_stdin() == Stream::Data => {
                    A::record_invocation(self, &[ExpandedWord::from_text(Word::UNKNOWN_TEXT, words[0].location)])
                }
                None => {}
            },
            CommandSource::Xargs => self.walk_xargs_command(
                call.get_words_from(0),
                arguments.get_flag_value("-I -i --replace"),
                outer_context.stdin_path_pattern,
                context,
            ),
            CommandSource::Find => {
                let mut remaining_words = words;
                let path = A::predict_found_paths(self, words);
                while let Some(action_index) =
                    remaining_words.iter().position(|word| matches_any_glob("-exec -execdir -ok -okdir", word.text))
                {
                    remaining_words = &remaining_words[action_index + 1..];
                    let length = remaining_words
                        .iter()
                        .position(|word| word.text == ";" || word.text == "+")
                        .unwrap_or(remaining_words.len());
                    self.walk_xargs_command(&remaining_words[..length], Some("{}".into()), path, context);
                    remaining_words = &remaining_words[length..];
                }
            }
            CommandSource::PackageScript(name) => {
                self.walk_package_script(words, arguments, name, path_length, context)
            }
        }
    }

    fn apply_wrapper_effect(
        &mut self,
        effect: WrapperEffect,
        mut context: ExecutionContext<'a>,
    ) -> ExecutionContext<'a> {
        let io_state = &mut context.io_state;
        match effect {
            WrapperEffect::Transparent | WrapperEffect::Launcher | WrapperEffect::SetEnvironment => {}
            WrapperEffect::Timeout => io_state.has_timeout = true,
            WrapperEffect::NullStdin => io_state.streams[0] = Stream::Null,
            WrapperEffect::TerminalStdin => {
                io_state.streams[0] = if io_state.has_terminal { Stream::Terminal } else { Stream::Null }
            }
            WrapperEffect::Elevated => io_state.sudo_may_prompt = false,
            WrapperEffect::RedirectTerminal => {
                for (descriptor, stream) in
                    io_state.streams.iter_mut().enumerate().filter(|(_, stream)| stream.is_terminal())
                {
                    *stream = if descriptor == 0 { Stream::Null } else { Stream::Data };
                }
            }
            WrapperEffect::AllocateTerminal => {
                io_state.has_terminal = true;
                io_state.streams[1..=2].fill(Stream::Terminal);
                if !io_state.get_stdin().is_terminal() && io_state.get_stdin().may_never_end() {
                    io_state.streams[0] = Stream::Terminal;
                }
            }
            WrapperEffect::Remote => io_state.detach_terminal(),
            WrapperEffect::RemoteNullStdin => {
                io_state.detach_terminal();
                io_state.streams[0] = Stream::Null;
            }
            WrapperEffect::Detached => {
                io_state.detach_terminal();
                io_state.streams[0] = Stream::Null;
                io_state.is_detached = true;
            }
        }
        context.is_remote |= matches!(effect, WrapperEffect::Remote | WrapperEffect::RemoteNullStdin);
        if matches!(effect, WrapperEffect::Elevated | WrapperEffect::Remote | WrapperEffect::RemoteNullStdin) {
            context.min_generation = self.environment.start_generation();
        }
        context
    }

    /// Walks a wrapped `command`. If `effect` allows it, leading `NAME=value` words are exported first, as by `env`.
    fn walk_with_assignments(
        &mut self,
        mut command: &'a [ExpandedWord<'a>],
        effect: WrapperEffect,
        context: ExecutionContext<'a>,
    ) {
        while matches!(effect, WrapperEffect::SetEnvironment | WrapperEffect::Elevated)
            && let [first_word, remaining_words @ ..] = command
            && let Some((name, value)) = first_word.text.split_once('=')
        {
            self.environment.export_variable(self.convert_to_source(name), value);
            command = remaining_words;
        }
        self.walk_program(command, context);
    }

    /// Walks `text` as the source of a child shell. `source_words` are the words that contain it.
    pub(super) fn walk_child_shell(
        &mut self,
        text: Word<'a>,
        source_words: &[ExpandedWord<'a>],
        parameters: Option<&'a [ExpandedWord<'a>]>,
        context: ExecutionContext<'a>,
    ) {
        let dialect = if self.options.dialect == Dialect::Zsh { Dialect::Zsh } else { Dialect::Bash };
        if !source_words.is_empty() {
            self.walk_in_subshell(|walker| {
                walker.walk_source_string(
                    text,
                    get_command_span(source_words),
                    dialect,
                    &mut ExecutionContext { parameters, ..context },
                )
            });
        }
    }

    /// Walks `command` with unknown words substituted for `placeholder`, or appended if there is none. `path`
    /// represents those words if their prefix is known.
    fn walk_xargs_command(
        &mut self,
        command: &'a [ExpandedWord<'a>],
        placeholder: Option<Word>,
        path: Option<Word<'a>>,
        context: ExecutionContext<'a>,
    ) {
        let Some(last_word) = command.last() else { return };
        let command = match placeholder.filter(|placeholder| !placeholder.is_empty()) {
            Some(placeholder) => {
                let placeholder = placeholder.as_known();
                self.arena.alloc_slice_fill_iter(command.iter().map(|word| match placeholder {
                    Some(placeholder) if word.text.contains(placeholder) => ExpandedWord {
                        text: word.text.replace(placeholder, path.unwrap_or(Word::UNKNOWN_TEXT)).copy_to(self.arena),
                        ..*word
                    },
                    _ => *word,
                }))
            }
            None => {
                let text = path.unwrap_or(A::XARGS_ARGUMENTS);
                self.concat_words(command, &[ExpandedWord { text, source_text: "", location: last_word.location }])
            }
        };
        self.walk_program(command, context);
    }

    pub(super) fn concat_words(
        &self,
        first_words: &[ExpandedWord<'a>],
        second_words: &[ExpandedWord<'a>],
    ) -> &'a [ExpandedWord<'a>] {
        self.arena.alloc_slice_copy(&[first_words, second_words].concat())
    }
}
