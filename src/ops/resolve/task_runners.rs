//! Resolves `make` and `just` invocations to the commands in their recipes.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::files::{ScriptFileError, expand_glob, find_other_interpreter, join_path};
use super::resolution::{CommandLocation, ResolvedCommand};
use super::traversal::{LineMapping, QueuedSource, SourceTraversal};
use crate::ops::scan::{FileReader, JustCall, MakeCall, Recipes, SourceFile, list_just_commands, list_make_commands};
use crate::shell::{Word, WordBuf};

const MAKEFILE_NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const MAKE_VALUE_OPTIONS: &str =
    "-C --directory -f --file --makefile -I --include-dir -o --old-file -W --what-if -E --eval";
/// Like make, the analysis passes command-line variables to a sub-make in this variable.
const MAKE_OVERRIDES_VARIABLE: &str = "MAKEOVERRIDES";
const JUSTFILE_NAMES: [&str; 4] = ["justfile", "Justfile", ".justfile", "JUSTFILE"];
const JUST_VALUE_OPTIONS: &str = "-f --justfile -d --working-directory --color --shell --shell-arg --dotenv-filename -E \
                                  --dotenv-path --chooser --command-color --timestamp-format --tempdir";
const JUST_QUERY_OPTIONS: &str = "-n --dry-run -l --list -s --show --summary --dump --evaluate --variables --groups --fmt \
                                  --init -e --edit -h --help -V --version --completions --man --changelog --usage";

type VariableList = Vec<(String, String)>;

impl SourceTraversal<'_> {
    pub(super) fn follow_task_runner(&mut self, command: &ResolvedCommand) {
        match command.invocation.get_program().as_known() {
            Some("make" | "gmake") => self.follow_make(command),
            Some("just") => self.follow_just(command),
            _ => {}
        }
    }

    fn follow_make(&mut self, command: &ResolvedCommand) {
        let arguments = command.invocation.parse_arguments(1, MAKE_VALUE_OPTIONS, 0);
        if arguments.has_flag("-h --help -v --version -q --question -t --touch") {
            return;
        }
        let known_directories =
            arguments.iter_flag_values("-C --directory").filter(|path| path.assume_computed_path().is_known());
        let directory =
            known_directories.fold(self.get_directory(command), |directory, path| join_path(&directory, path));
        let mut paths: Vec<_> =
            arguments.iter_flag_values("-f --file --makefile").map(|path| join_path(&directory, path)).collect();
        if paths.is_empty() {
            paths.extend(self.find_runner_file(&directory, &MAKEFILE_NAMES));
        }
        let environment = convert_to_source(&command.invocation.environment);
        let inherited_overrides = environment.iter().find(|(name, _)| name == MAKE_OVERRIDES_VARIABLE);
        let inherited_overrides = inherited_overrides.and_then(|(_, text)| shlex::split(text)).unwrap_or_default();
        let operands =
            inherited_overrides.iter().map(Word::from).chain(arguments.operands.iter().map(|(_, text)| *text));
        let (assignments, goals): (Vec<_>, Vec<_>) = operands.partition(|text| text.contains('='));
        // The `4` in `-j 4` is not a goal.
        let mut goals: Vec<_> =
            goals.iter().filter(|goal| goal.parse::<f64>().is_none()).map(|goal| goal.replace_unknown("*")).collect();
        // In `make -j $(nproc)` and `make $flags test`, the unknown words are treated as options.
        let ends_with_jobs = command.invocation.words().iter().rev().nth(1).is_some_and(|word| word == "-j");
        if ends_with_jobs {
            goals.pop_if(|goal| goal == "*");
        } else if goals.is_empty() && arguments.has_unknown_words && !arguments.has_flag("-j --jobs") {
            goals.push("*".to_owned());
        }
        if command.origin.is_in_file && !command.origin.has_unknown_arguments && goals.iter().any(|goal| goal == "*") {
            goals.retain(|goal| goal != "*");
            if goals.is_empty() {
                return;
            }
        }
        let overrides = parse_assignments(&assignments);
        let mut exported_variables: Vec<_> =
            overrides.iter().map(|(name, value)| (name.clone(), convert_to_word(value))).collect();
        if !assignments.is_empty() {
            let quoted_assignments: Vec<_> = assignments.iter().map(Word::quote).collect();
            let value = WordBuf::join(quoted_assignments.iter().map(WordBuf::as_word), " ".into());
            exported_variables.push((MAKE_OVERRIDES_VARIABLE.to_owned(), convert_to_word(&value)));
        }
        let is_dry_run = arguments.has_flag("-n --dry-run --just-print --recon");
        let is_speculative = goals.iter().any(|goal| goal.contains('*'));
        self.queue_recipes(command, &paths, &exported_variables, is_speculative, |makefiles, read_files| {
            list_make_commands(
                &MakeCall {
                    makefiles,
                    directory: &directory,
                    goals: &goals,
                    overrides: &overrides,
                    environment: &environment,
                    is_dry_run,
                },
                read_files,
            )
        });
    }

    fn follow_just(&mut self, command: &ResolvedCommand) {
        // `--set NAME VALUE` takes two values, which the option parser cannot express.
        let mut words = command.invocation.words().to_vec();
        while let Some(index) = words.iter().position(|word| word == "--set").filter(|index| index + 2 < words.len()) {
            let assignment =
                WordBuf::join(["--set".into(), words[index + 1].as_word(), words[index + 2].as_word()], "=".into());
            words.splice(index..index + 3, [assignment]);
        }
        let invocation = command.invocation.with_words(&words.iter().map(WordBuf::as_word).collect::<Vec<_>>());
        let arguments = invocation.parse_arguments(1, JUST_VALUE_OPTIONS, 1);
        if arguments.has_flag(JUST_QUERY_OPTIONS) {
            return;
        }
        let mut operands = arguments.list_operands();
        let mut assignments: Vec<_> =
            arguments.flags.iter().filter(|flag| flag.name == "set").filter_map(|flag| flag.value).collect();
        assignments.extend(operands.drain(..operands.iter().take_while(|text| text.contains('=')).count()));
        operands.extend((operands.is_empty() && arguments.has_unknown_words).then_some(Word::UNKNOWN_TEXT));

        let start_directory = self.get_directory(command);
        let mut search_directory = start_directory.clone();
        if let Some((directory, name)) = operands.first().and_then(|first_operand| first_operand.rsplit_once('/')) {
            search_directory = join_path(&start_directory, directory);
            operands.splice(..1, (!name.is_empty()).then_some(name));
        }
        let path = match arguments.get_flag_value("-f --justfile") {
            Some(path) => Some(join_path(&start_directory, path)),
            None => {
                search_directory.ancestors().find_map(|directory| self.find_runner_file(directory, &JUSTFILE_NAMES))
            }
        };
        let working_directory =
            arguments.get_flag_value("-d --working-directory").map(|path| join_path(&start_directory, path));
        let is_speculative = operands.first().is_some_and(|name| !name.is_known());
        let operands: Vec<_> = operands.into_iter().map(|operand| operand.to_source().into_owned()).collect();
        let overrides = parse_assignments(&assignments);
        let environment = convert_to_source(&command.invocation.environment);
        self.queue_recipes(command, path.as_slice(), &[], is_speculative, |files, read_files| {
            let mut recipes = Recipes::default();
            for justfile in files {
                let working_directory = working_directory.as_deref();
                let call = JustCall {
                    justfile,
                    working_directory,
                    arguments: &operands,
                    overrides: &overrides,
                    environment: &environment,
                };
                let Recipes { commands, problems } = list_just_commands(&call, read_files);
                recipes.commands.extend(commands);
                recipes.problems.extend(problems);
            }
            recipes
        });
    }

    fn find_runner_file(&self, directory: &Path, names: &[&str]) -> Option<PathBuf> {
        let mut paths = names.iter().map(|name| directory.join(name));
        paths.find(|path| {
            self.read_versions(path).iter().any(|version| !matches!(version, Err(ScriptFileError::Missing)))
        })
    }

    /// Queues the commands that `list_commands` finds in the files at `paths`, with `exported_variables` in their
    /// environment.
    fn queue_recipes(
        &mut self,
        command: &ResolvedCommand,
        paths: &[PathBuf],
        exported_variables: &[(String, WordBuf)],
        is_speculative: bool,
        list_commands: impl FnOnce(&[Rc<SourceFile>], FileReader<'_>) -> Recipes,
    ) {
        let errors = RefCell::new(Vec::new());
        let read_files = |pattern: &Path| {
            let mut files = Vec::new();
            for path in expand_glob(pattern) {
                for version in self.read_versions(&path) {
                    match version {
                        Ok(file) => files.push(file),
                        Err(ScriptFileError::Missing | ScriptFileError::NotScript) => {}
                        Err(error) => {
                            errors.borrow_mut().push(format!("{} {error}", self.resolution.format_path(&path)))
                        }
                    }
                }
            }
            files
        };
        let files: Vec<_> = paths.iter().flat_map(|path| read_files(path)).collect();
        let Recipes { commands, problems } = list_commands(&files, &read_files);
        for error in errors.into_inner() {
            self.add_unresolved(error, None);
        }
        for (problem, file) in problems.into_iter().zip(files.first().into_iter().cycle()) {
            self.add_unresolved(
                format!("in {}, {problem}", self.resolution.format_path(&file.path)),
                Some(file.clone()),
            );
        }
        for recipe in commands {
            let location = CommandLocation::new(&recipe.file, recipe.offset);
            if let Some(shebang) = find_other_interpreter(&recipe.text) {
                self.follow_code_file(command, shebang, &recipe.text, location);
                continue;
            }
            let mut origin = command.derive_file_origin(location, command.invocation.words());
            origin.is_speculative |= is_speculative;
            let variables = recipe
                .environment
                .iter()
                .map(|(name, value)| (name.clone(), convert_to_word(value)))
                .chain(exported_variables.iter().cloned());
            self.queue_source(QueuedSource {
                text: recipe.text.as_str().into(),
                directory: WordBuf::from_path(&recipe.directory),
                arguments: Some(recipe.arguments.iter().map(convert_to_word).collect()),
                environment: command.invocation.environment.iter().cloned().chain(variables).collect(),
                origin,
                mapping: LineMapping::Lines,
            });
        }
    }
}

/// Splits each `NAME=value`, and converts the value to shell source.
fn parse_assignments(assignments: &[Word]) -> VariableList {
    let pairs = assignments.iter().filter_map(|assignment| assignment.split_once('='));
    pairs
        .map(|(name, value)| (name.trim_end_matches(':').to_source().into_owned(), value.to_source().into_owned()))
        .collect()
}

fn convert_to_source(variables: &[(String, WordBuf)]) -> VariableList {
    variables.iter().map(|(name, value)| (name.clone(), value.to_source().into_owned())).collect()
}

/// Returns the value of the shell source `text`, which is unknown from its first expansion on.
fn convert_to_word<'a>(text: impl Into<Word<'a>>) -> WordBuf {
    let text = text.into();
    match text.split_once('$') {
        Some((prefix, _)) => WordBuf::concat([prefix, Word::UNKNOWN_TEXT]),
        None => text.to_word_buf(),
    }
}
