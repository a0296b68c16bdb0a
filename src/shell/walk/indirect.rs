//! Expands the names that a project defines: git aliases and package scripts.

use super::analysis::WalkAnalysis;
use super::walker::ScriptWalker;
use crate::shell::arguments::{OptionGrammar, ParsedArguments};
use crate::shell::catalog::{self, PackageScriptName, ProgramSpec};
use crate::shell::context::ExecutionContext;
use crate::shell::environment::DIRECTORY_VARIABLE;
use crate::shell::expanded_word::{ExpandedWord, format_words, get_command_span};
use crate::shell::options::NameResolver;
use crate::shell::rule::ShellRule;
use crate::shell::span::SourceLocation;
use crate::shell::word::{Unknown, Word};

/// The maximum number of `GIT_CONFIG_KEY_n` variables that are read.
const MAX_CONFIG_VARIABLE_COUNT: usize = 64;

impl<'a, A: WalkAnalysis<'a>> ScriptWalker<'a, '_, A> {
    /// Applies git's global options to the environment, as git does, and then analyzes the subcommand or expands its
    /// alias.
    pub(super) fn walk_git_command(
        &mut self,
        git_spec: &'static ProgramSpec,
        words: &'a [ExpandedWord<'a>],
        context: ExecutionContext<'a>,
    ) {
        let checkpoint = self.environment.create_checkpoint();
        let global_arguments = ParsedArguments::parse(words, 1, &OptionGrammar { stop_operand: 1, ..git_spec.grammar });
        self.apply_git_config_overrides(words[0], &global_arguments, &context);
        let (index, name) = global_arguments.operands.first().copied().unwrap_or((words.len(), Word::EMPTY));
        if global_arguments.has_unknown_words {
            A::record_invocation(self, &[words[0], ExpandedWord::from_text(Word::UNKNOWN_WORDS, words[0].location)]);
        }
        if name.is_empty() || catalog::is_git_command(name) || !self.walk_git_alias(name, words, index, context) {
            A::record_git_invocation(self, words, index, &context);
            self.analyze_call(git_spec, words, 1, context);
        }
        self.environment.roll_back(checkpoint);
        if name == "config"
            && let [_, .., key, value] = &words[index..]
            && key.text.contains('.')
        {
            self.environment.export_variable(self.alloc_lowercase(key.text), value.text);
        }
    }

    fn apply_git_config_overrides(
        &mut self,
        git_word: ExpandedWord<'a>,
        global_arguments: &ParsedArguments<'a>,
        context: &ExecutionContext<'a>,
    ) {
        let count =
            self.environment.get_exported("GIT_CONFIG_COUNT", context.min_generation).and_then(|count| count.parse());
        for number in 0..count.unwrap_or(0).min(MAX_CONFIG_VARIABLE_COUNT) {
            let [key, value] =
                ["KEY", "VALUE"].map(|part| self.environment.get_value(&format!("GIT_CONFIG_{part}_{number}")));
            if let (Some(key), Some(value)) = (key, value) {
                self.set_git_config(git_word, key, value);
            }
        }
        let parameters = self
            .environment
            .get_exported("GIT_CONFIG_PARAMETERS", context.min_generation)
            .and_then(|text| text.split_quoted_words());
        for (key, value) in parameters.iter().flatten().filter_map(|parameter| parameter.as_word().split_once('=')) {
            self.set_git_config(git_word, key, value.copy_to(self.arena));
        }
        for flag in &global_arguments.flags {
            match (flag.name.as_known().unwrap_or_default(), flag.value.map(|value| value.split_once('=').ok_or(value)))
            {
                ("c", Some(Ok((key, value)))) => self.set_git_config(git_word, key, value),
                ("c", Some(Err(key))) => self.set_git_config(git_word, key, "true".into()),
                ("config-env", Some(Ok((key, _)))) => self.set_git_config(git_word, key, Word::UNKNOWN_TEXT),
                ("C", _) => self.change_directory(flag.value.unwrap_or(Word::UNKNOWN_TEXT)),
                ("P" | "no-pager", _) => self.environment.export_variable("GIT_PAGER", "cat".into()),
                ("p" | "paginate", _) => self.environment.export_variable(catalog::PAGINATE_CONFIG_KEY, "true".into()),
                _ => {}
            }
        }
    }

    /// Sets the config `key`. A `majordomus.*` key or a fetch refspec is also recorded as a `git config` invocation,
    /// even if it applies to a single command.
    fn set_git_config(&mut self, git_word: ExpandedWord<'a>, key: Word, value: Word<'a>) {
        let key = key.to_ascii_lowercase().copy_to(self.arena);
        self.environment.export_variable(self.convert_to_source(key), value);
        if key.starts_with("majordomus.") || (key.starts_with("remote.") && key.ends_with(".fetch")) {
            A::record_invocation(
                self,
                &["git".into(), "config".into(), key, value]
                    .map(|text| ExpandedWord::from_text(text, git_word.location)),
            );
        }
    }

    fn alloc_lowercase(&self, text: Word) -> &'a str {
        self.arena.alloc_str(&text.to_ascii_lowercase().to_source())
    }

    /// Walks the expansion of the git alias `name` at `words[index]`. Returns false if `name` is not an alias.
    fn walk_git_alias(
        &mut self,
        name: Word<'a>,
        words: &'a [ExpandedWord<'a>],
        index: usize,
        context: ExecutionContext<'a>,
    ) -> bool {
        let name = self.convert_to_source(name);
        let key = self.alloc_lowercase(Word::new(&format!("alias.{name}")));
        let inline_alias = self.environment.get_value(key).map(|alias| self.convert_to_source(alias));
        let Some(alias) = inline_alias
            .or_else(|| self.query_resolver(&context, |resolver, directory| resolver.find_git_alias(directory, name)))
        else {
            return false;
        };
        let arguments = format_words(&words[index + 1..]);
        let text = match alias.strip_prefix('!') {
            Some(command) => format!("{command} {arguments}"),
            // Git splits an alias into words as a shell does, but performs no expansion.
            None => {
                let alias_words = shlex::split(alias).unwrap_or_default();
                let quoted_words: Vec<_> =
                    alias_words.iter().map(|word| crate::util::text::quote_shell_word(word)).collect();
                format!("command git {} {arguments}", quoted_words.join(" "))
            }
        };
        self.walk_expansion(key, &text, words, context);
        true
    }

    pub(super) fn walk_package_script(
        &mut self,
        words: &'a [ExpandedWord<'a>],
        arguments: &ParsedArguments<'a>,
        name: PackageScriptName,
        path_length: usize,
        context: ExecutionContext<'a>,
    ) {
        let (index, script) = match (name, arguments.operands.get(path_length)) {
            (PackageScriptName::Fixed(script), _) => (arguments.operands[0].0, script.into()),
            (_, Some(&operand)) => operand,
            (_, None) => return,
        };
        if let Some(directory) = arguments.get_flag_value("--prefix -C --dir --cwd") {
            self.change_directory(directory);
        }
        // A directory such as `$(git rev-parse --show-toplevel)` is inside the project. Other unknown directories may
        // not be.
        let is_unknown_project_directory = self.environment.get_value(DIRECTORY_VARIABLE).is_some_and(|directory| {
            !directory.is_known() && !directory.contains(Unknown::Text) && !directory.contains(Unknown::Words)
        });
        let is_workspace = is_unknown_project_directory
            || arguments.has_flag("-w --workspace --workspaces -F --filter -r --recursive")
            || path_length > 1;
        let mut packages = if is_workspace {
            A::list_workspace_packages(self, &context).unwrap_or_else(|| vec![Word::UNKNOWN_TEXT])
        } else {
            vec![".".into()]
        };
        self.select_packages(&mut packages, words[0].text, arguments, path_length);
        // npm consumes the options before `--`. Other package managers forward all arguments.
        let is_npm = words[0].text.get_program_name() == "npm";
        let forwarded_words =
            arguments.operands.iter().filter(|&&(word_index, text)| word_index > index && (is_npm || text != "--"));
        let mut forwarded_words: Vec<_> = forwarded_words.map(|&(word_index, _)| words[word_index]).collect();
        A::adjust_forwarded_words(self, &mut forwarded_words, &words[index..], arguments);
        let stages = if arguments.has_flag("--ignore-scripts") { &[""][..] } else { &["pre", "", "post"] };

        let mut is_defined = false;
        for package in packages {
            if is_workspace {
                self.change_directory(package);
            }
            for stage in stages {
                let event = &*self.arena.alloc_str(&format!("{stage}{}", script.to_source()));
                if let Some(text) =
                    self.query_resolver(&context, |resolver, directory| resolver.find_package_script(directory, event))
                {
                    is_defined |= stage.is_empty();
                    self.environment.export_variable("npm_lifecycle_event", event.into());
                    let forwarded_words = if stage.is_empty() { format_words(&forwarded_words) } else { String::new() };
                    self.walk_expansion(event, &format!("{text} {forwarded_words}"), words, context);
                }
            }
        }
        // A definition in one package does not rule out others in packages that were not read.
        if is_defined && self.environment.get_directory().is_known() {
            return;
        }
        if is_unknown_project_directory || !self.environment.get_directory().is_known() || !script.is_known() {
            A::record_invocation(
                self,
                &[ExpandedWord::from_text(
                    Word::UNKNOWN_TEXT,
                    SourceLocation::from_enclosing_span(get_command_span(words)),
                )],
            );
        }
        let context = ExecutionContext { launcher: Some(words), ..context };
        if name == PackageScriptName::OperandOrProgram && catalog::find_program(script, false).is_some() {
            self.walk_program(&words[index..], context);
        } else if self.options.rules.contains(ShellRule::NeverExits) {
            let script_words = self.concat_words(&words[..=index], &forwarded_words);
            self.environment.export_variable("npm_lifecycle_event", script);
            self.analyze_call(&catalog::UNRESOLVED_SCRIPT, script_words, index + 1, context);
        }
    }

    /// Retains the `packages` selected by the workspace options, provided that each selector matches at least one
    /// package by name or path.
    fn select_packages(
        &self,
        packages: &mut Vec<Word<'a>>,
        program: Word,
        arguments: &ParsedArguments,
        path_length: usize,
    ) {
        let options = if program.get_program_name() == "npm" { "-w --workspace" } else { "-F --filter" };
        let values = arguments.iter_flag_values(options);
        let operand = arguments.operands.get(1).filter(|_| path_length > 1).map(|(_, name)| *name);
        let selectors: Vec<_> = values.chain(operand).collect();
        let Some(resolver) = self.options.resolver.filter(|_| !selectors.is_empty()) else { return };
        if selectors.iter().all(|selector| {
            packages.iter().any(|package| resolver.is_package_selected(&package.to_source(), &selector.to_source()))
        }) {
            packages.retain(|package| {
                selectors
                    .iter()
                    .any(|selector| resolver.is_package_selected(&package.to_source(), &selector.to_source()))
            });
        }
    }

    fn query_resolver(
        &self,
        context: &ExecutionContext,
        query: impl FnOnce(&dyn NameResolver, &str) -> Option<String>,
    ) -> Option<&'a str> {
        let directory = self.environment.get_directory().as_known().or(A::FALLBACK_DIRECTORY)?;
        let resolver = self.options.resolver.filter(|_| !context.is_remote)?;
        Some(self.arena.alloc_str(&query(resolver, directory)?))
    }

    /// Walks `text`, the expansion of the command `words`. A recursive `name` is expanded only once.
    fn walk_expansion(
        &mut self,
        name: &'a str,
        text: &str,
        words: &'a [ExpandedWord<'a>],
        context: ExecutionContext<'a>,
    ) {
        let directory = self.environment.get_directory();
        if !self.expansion_stack.contains(&(directory, name)) {
            self.expansion_stack.push((directory, name));
            let expanded_command = context.expanded_command.unwrap_or(words);
            self.walk_child_shell(
                Word::new(text).copy_to(self.arena),
                expanded_command,
                None,
                ExecutionContext { expanded_command: Some(expanded_command), ..context },
            );
            self.expansion_stack.pop();
        }
    }
}
