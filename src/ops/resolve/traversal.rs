//! The queue of shell sources that a command line leads to.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::files::join_path;
use super::project_resolver::ProjectResolver;
use super::resolution::{CommandLocation, CommandOrigin, CommandResolution, ResolvedCommand, UnresolvedPart};
use crate::ops::scan::SourceFile;
use crate::shell::{
    self, AnalysisOptions, AnalysisProblem, AnalysisProblemKind, DIRECTORY_VARIABLE, DefinitionSite, Dialect,
    InvocationList, ProgramInvocation, SCRIPT_DIRECTORY_VARIABLE, StdinKind, Unknown, WordBuf,
};
use crate::util::log::log_dropped_error;

const MAX_DEPTH: usize = 32;
const MAX_SOURCE_COUNT: usize = 5000;
const MAX_TOTAL_BYTES: usize = 8 << 20;
const MAX_SPECULATIVE_SOURCE_COUNT: usize = 200;
/// The values assumed for these variables unless the source sets them. This process's environment is ignored, because
/// an agent's shell has read startup files that this process has not.
const DEFAULT_VARIABLES: [(&str, &str); 9] = [
    ("CC", "cc"),
    ("CXX", "c++"),
    ("MAKE", "make"),
    ("CARGO", "cargo"),
    ("PYTHON", "python"),
    ("NODE", "node"),
    ("SHELL", "sh"),
    ("HOME", "~"),
    ("npm_execpath", "npm"),
];

/// Shell source to analyze, and how it is called.
#[derive(Clone, Default)]
pub(super) struct QueuedSource {
    pub text: Rc<str>,
    /// The working directory, which may be partially unknown.
    pub directory: WordBuf,
    /// The positional parameters, if it is a script or a recipe.
    pub arguments: Option<Vec<WordBuf>>,
    pub environment: Vec<(String, WordBuf)>,
    pub origin: CommandOrigin,
    pub mapping: LineMapping,
}

/// How positions in a source's text map to its origin's location.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum LineMapping {
    /// The text is derived from the command at that location.
    #[default]
    None,
    /// The text is the whole file.
    Offsets,
    /// The text is an expansion of the lines from that location on.
    Lines,
}

/// The fields of a [`QueuedSource`] that determine the result of its analysis.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SourceKey {
    text: Rc<str>,
    directory: WordBuf,
    arguments: Option<Vec<WordBuf>>,
    environment: Vec<(String, WordBuf)>,
    is_speculative: bool,
    is_in_file: bool,
}

pub(super) struct SourceTraversal<'p> {
    pub project: &'p ProjectResolver,
    pub resolution: CommandResolution,
    dialect: Dialect,
    queue: VecDeque<QueuedSource>,
    queued_keys: BTreeSet<SourceKey>,
    total_bytes: usize,
    speculative_count: usize,
    package_locations: BTreeMap<(WordBuf, String), Option<CommandLocation>>,
}

/// Lists what `line` may run when a shell of `dialect` runs it in `directory`.
pub fn resolve_command_line(line: &str, directory: &Path, dialect: Dialect) -> CommandResolution {
    let directory = directory.canonicalize().unwrap_or_else(|_| directory.to_owned());
    let project = ProjectResolver::new(&directory);
    let source = QueuedSource {
        text: line.into(),
        directory: directory.to_string_lossy().into_owned().into(),
        ..QueuedSource::default()
    };
    let mut traversal = SourceTraversal {
        project: &project,
        resolution: CommandResolution {
            commands: Vec::new(),
            written_files: Vec::new(),
            has_line_problems: false,
            unresolved_parts: Vec::new(),
            line: source.text.clone(),
            directory,
        },
        dialect,
        queue: [source].into(),
        queued_keys: BTreeSet::new(),
        total_bytes: 0,
        speculative_count: 0,
        package_locations: BTreeMap::new(),
    };
    while let Some(source) = traversal.queue.pop_front() {
        traversal.analyze_source(&source);
    }
    for diagnostic in project.collect_diagnostics() {
        traversal.add_unresolved(diagnostic.message, None);
    }
    traversal.resolution
}

impl SourceTraversal<'_> {
    fn analyze_source(&mut self, source: &QueuedSource) {
        let InvocationList { mut invocations, mut written_files, problems } = self.list_invocations(source);
        let mut file =
            source.origin.location.as_ref().map(|location| location.file.clone()).filter(|_| source.origin.is_in_file);
        if let Some(outer_invocations) = self.list_outside_backticks(source, &problems) {
            invocations.extend(outer_invocations.invocations);
            written_files.extend(outer_invocations.written_files);
            file.get_or_insert_with(|| Rc::new(SourceFile { path: PathBuf::new(), text: source.text.to_string() }));
        }
        self.resolution.written_files.extend(written_files);
        for problem in problems.iter().take(1).filter(|_| !source.origin.is_speculative) {
            let line_number = 1 + source.text[..problem.span.start].matches('\n').count();
            let path = source.origin.location.as_ref().map(|location| &location.file.path);
            let name = path.map_or("the command".to_owned(), |path| self.resolution.format_path(path));
            let position = if path.is_none() || source.mapping == LineMapping::Offsets {
                format!("line {line_number} of ")
            } else {
                String::new()
            };
            self.resolution.has_line_problems |= !source.origin.is_in_file;
            self.add_unresolved(format!("{position}{name} was parsed only in part: {}", problem.message), file.clone());
        }
        for invocation in invocations {
            if source.origin.is_speculative && invocation.iter_known_words().next().flatten().is_none() {
                continue;
            }
            let origin = self.locate_invocation(&invocation, source);
            let command = ResolvedCommand { invocation, origin, source: source.text.clone() };
            self.follow_script(&command, source);
            self.follow_task_runner(&command);
            self.follow_package_runner(&command);
            self.follow_container(&command);
            self.follow_interpreter(&command);
            self.follow_push_configuration(&command);
            let speculative_commands = self.follow_unknown_wrapper(&command);
            self.resolution.commands.push(command);
            self.resolution.commands.extend(speculative_commands);
        }
    }

    /// Returns the commands of `source` without its backticks, if all of `problems` are syntax errors between those.
    /// That is usually Markdown in double quotes: the shell fails that substitution, and runs the rest.
    fn list_outside_backticks(&self, source: &QueuedSource, problems: &[AnalysisProblem]) -> Option<InvocationList> {
        if problems.is_empty()
            || !problems.iter().all(|problem: &AnalysisProblem| problem.kind == AnalysisProblemKind::Syntax)
            || !source.text.contains('`')
        {
            return None;
        }
        let invocations =
            self.list_invocations(&QueuedSource { text: source.text.replace('`', " ").into(), ..source.clone() });
        invocations.problems.is_empty().then_some(invocations)
    }

    fn list_invocations(&self, source: &QueuedSource) -> InvocationList {
        let mut environment = source.environment.clone();
        environment.push((DIRECTORY_VARIABLE.to_owned(), source.directory.clone()));
        if let Some(CommandLocation { file, .. }) =
            source.origin.location.as_ref().filter(|_| source.arguments.is_some())
        {
            let parent = file.path.parent().unwrap_or(&file.path);
            for (name, path) in [("0", &*file.path), ("BASH_SOURCE", &file.path), (SCRIPT_DIRECTORY_VARIABLE, parent)] {
                environment.push((name.to_owned(), WordBuf::from_computed_path(WordBuf::from_path(path).as_word())));
            }
        }
        let is_zsh_script =
            source.text.lines().next().is_some_and(|line| line.starts_with("#!") && line.contains("zsh"));
        let mut options = AnalysisOptions {
            dialect: if source.origin.depth == 0 {
                self.dialect
            } else if is_zsh_script {
                Dialect::Zsh
            } else {
                Dialect::Bash
            },
            environment: DEFAULT_VARIABLES.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
            inherited_variables: environment,
            resolver: Some(self.project),
            script_arguments: source.arguments.clone(),
            reads_sourced_files: true,
            ..AnalysisOptions::without_terminal(StdinKind::Null)
        };
        let invocations = shell::list_invocations(&source.text, &options);
        // A sourced library may have exhausted the step budget. Analyze it separately so that the rest of this source
        // is still listed.
        let is_over_limit = invocations.problems.iter().any(|problem| problem.kind == AnalysisProblemKind::Limit);
        if is_over_limit && invocations.invocations.iter().any(|invocation| invocation.is_followed) {
            options.reads_sourced_files = false;
            return shell::list_invocations(&source.text, &options);
        }
        invocations
    }

    fn locate_invocation(&mut self, invocation: &ProgramInvocation, source: &QueuedSource) -> CommandOrigin {
        let mut origin = source.origin.clone();
        match (&invocation.definition, &mut origin.location, source.mapping) {
            (DefinitionSite::PackageScript { directory, name }, location, _) => {
                let cache_entry = self.package_locations.entry((directory.clone(), name.clone()));
                *location = cache_entry
                    .or_insert_with(|| self.project.locate_package_script(directory.as_word(), name))
                    .clone();
            }
            (DefinitionSite::SourcedFile { path, offset }, location, _) => {
                *location = log_dropped_error(self.project.files.read_file(Path::new(path)), "read a sourced file")
                    .map(|file| CommandLocation::new(&file, *offset));
                origin.is_in_file = true;
            }
            (DefinitionSite::Source, Some(location), LineMapping::Offsets) => location.offset = invocation.span.start,
            (DefinitionSite::Source, Some(location), LineMapping::Lines) => {
                location.line_delta =
                    memchr::memchr_iter(b'\n', &source.text.as_bytes()[..invocation.span.start]).count();
            }
            (DefinitionSite::Source, ..) => {}
        }
        origin
    }

    /// Queues `source`, unless it was queued before. If a limit is exceeded, records it as unresolved.
    pub fn queue_source(&mut self, mut source: QueuedSource) {
        let origin = &mut source.origin;
        let key = SourceKey {
            text: source.text.clone(),
            directory: source.directory.clone(),
            arguments: source.arguments.clone(),
            environment: source.environment.clone(),
            is_speculative: origin.is_speculative,
            is_in_file: origin.is_in_file,
        };
        let is_over_limit = origin.depth >= MAX_DEPTH
            || self.queued_keys.len() >= MAX_SOURCE_COUNT
            || self.total_bytes > MAX_TOTAL_BYTES;
        if self.queued_keys.contains(&key)
            || (origin.is_speculative && (is_over_limit || self.speculative_count >= MAX_SPECULATIVE_SOURCE_COUNT))
        {
            return;
        }
        if is_over_limit {
            let name = origin
                .location
                .as_ref()
                .map_or("a command".to_owned(), |location| self.resolution.format_path(&location.file.path));
            let limits = format!("{MAX_DEPTH} levels, {MAX_SOURCE_COUNT} scripts and recipe lines, or 8 MiB");
            return self.add_unresolved(format!("{name} is past the limit of {limits}"), None);
        }
        origin.depth += 1;
        self.speculative_count += usize::from(origin.is_speculative);
        self.total_bytes += source.text.len() + source.environment.iter().map(|(_, value)| value.len()).sum::<usize>();
        self.queued_keys.insert(key);
        self.queue.push_back(source);
    }

    /// Queues `text`, which `command` runs in its own directory.
    pub fn queue_derived(&mut self, command: &ResolvedCommand, text: &str, is_speculative: bool) {
        let origin =
            CommandOrigin { is_speculative: is_speculative || command.origin.is_speculative, ..command.origin.clone() };
        self.queue_source(QueuedSource {
            text: text.into(),
            directory: command.invocation.directory.clone(),
            origin,
            ..QueuedSource::default()
        });
    }

    pub fn add_unresolved(&mut self, description: String, file: Option<Rc<SourceFile>>) {
        self.resolution.unresolved_parts.push(UnresolvedPart { description, file });
    }

    /// Returns the working directory of `command`. An unknown directory is treated as the initial working directory.
    pub fn get_directory(&self, command: &ResolvedCommand) -> PathBuf {
        let directory = &command.invocation.directory;
        join_path(&self.resolution.directory, directory.as_known().unwrap_or("."))
    }
}

impl ResolvedCommand {
    /// Returns the origin of the text at `location`, to which this command passes `arguments`.
    pub(super) fn derive_file_origin(&self, location: CommandLocation, arguments: &[WordBuf]) -> CommandOrigin {
        let passes_unknown = arguments
            .iter()
            .any(|argument| argument.starts_with(Unknown::Text) || argument.starts_with(Unknown::Words));
        CommandOrigin {
            location: Some(location),
            is_in_file: true,
            has_unknown_arguments: passes_unknown && (!self.origin.is_in_file || self.origin.has_unknown_arguments),
            ..self.origin.clone()
        }
    }
}
