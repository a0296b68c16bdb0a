//! For listing invocations: the paths and names that a script computes, and the files that it reads with `source`.

use std::path::Path;

use super::invocation_listing::InvocationListing;
use super::walker::{BUDGET_PER_BYTE, ScriptWalker, SourcedFile, find_sourced_file};
use crate::shell::context::ExecutionContext;
use crate::shell::environment::{DIRECTORY_VARIABLE, SCRIPT_DIRECTORY_VARIABLE};
use crate::shell::expanded_word::{ExpandedWord, get_command_span};
use crate::shell::syntax::{self, ShellNode, TextOrigin, WordSegment};
use crate::shell::word::{Word, WordBuf, matches_any_glob, matches_glob};

const MAX_SOURCED_FILE_COUNT: usize = 32;

const NAME_PRINTING_COMMANDS: &str = "git branch --show-current, git rev-parse --abbrev-ref HEAD, git symbolic-ref --short HEAD, \
                            git rev-parse HEAD, git rev-parse --short HEAD, git rev-parse --show-toplevel, \
                            git merge-base *, git describe*, pwd, nproc, whoami, id -u, id -g";
/// Commands whose output is passed to `eval` or `source` and only initializes the shell.
const SHELL_INIT_COMMANDS: &str = "ssh-agent*, pyenv *init*, rbenv init*, nodenv init*, fnm env*, opam env*, direnv export *, \
                              direnv hook *, mise activate *, mise env*, conda shell.*, micromamba shell hook*, \
                              brew shellenv*, minikube docker-env*, kubectl completion *, git majordomus env*";

impl<'a> ScriptWalker<'a, '_, InvocationListing<'a>> {
    /// Walks the file that `words` pass to `source`, in this shell. Returns false if it was not read.
    pub(super) fn walk_sourced_file(
        &mut self,
        words: &'a [ExpandedWord<'a>],
        context: &mut ExecutionContext<'a>,
    ) -> bool {
        let [_, operand, arguments @ ..] = words else { return false };
        let path = operand.text.assume_computed_path();
        let directory = self.environment.get_directory().as_known().unwrap_or(".");
        let is_rewritten = self
            .analysis
            .written_files
            .iter()
            .any(|(_, written_path, _)| written_path.get_program_name() == path.get_program_name());
        let files = &self.sourced_files;
        if !self.options.reads_sourced_files || context.is_remote || is_rewritten {
            return false;
        }
        let Some(path) = path.as_known() else { return false };
        let resolver = self.options.resolver.filter(|_| files.len() < MAX_SOURCED_FILE_COUNT);
        let Some((path, text)) = resolver.and_then(|resolver| resolver.read_sourced_file(directory, path)) else {
            return false;
        };
        let path = &*self.arena.alloc_str(&path);
        let text = &*self.arena.alloc_str(&text);
        let start = 1 + files.last().map_or(self.source.len(), |file| file.start + file.text.len());
        let call_span =
            find_sourced_file(files, get_command_span(words)).map_or(get_command_span(words), |file| file.call_span);
        let parse_result = syntax::parse_script(self.arena, text, self.options.dialect, TextOrigin::Offset(start));
        if !parse_result.problems.is_empty() {
            return false;
        }
        if let Some(record) = self.analysis.invocations.last_mut() {
            record.is_followed = true;
        }
        if self.active_sourced_files.contains(&path) {
            return true;
        }
        self.sourced_files.push(SourcedFile { path, text, start, call_span });
        self.budget += BUDGET_PER_BYTE * text.len();

        let saved_variables =
            ["BASH_SOURCE", SCRIPT_DIRECTORY_VARIABLE].map(|name| self.environment.save_variable(name));
        self.environment.set_variable("BASH_SOURCE", Some(self.mark_as_computed(path)), false);
        self.environment.set_variable(SCRIPT_DIRECTORY_VARIABLE, Some(self.mark_as_computed(get_parent(path))), false);
        let parameters = context.parameters;
        context.parameters = if arguments.is_empty() { parameters } else { Some(arguments) };
        self.active_sourced_files.push(path);
        self.walk_nodes(parse_result.body, context);
        self.active_sourced_files.pop();
        if !arguments.is_empty() {
            context.parameters = parameters;
        }
        saved_variables.into_iter().for_each(|variable| self.environment.restore_variable(variable));
        true
    }

    /// Returns what `words` print, if they are `pwd`, `dirname`, `realpath` or `readlink -f` of a known path.
    pub(super) fn predict_path_output(&self, words: &[ExpandedWord<'a>]) -> Option<Word<'a>> {
        let (program, arguments) = words.split_first()?;
        let program = program.text.as_known()?;
        if !matches!(program, "pwd" | "dirname" | "realpath" | "readlink") {
            return None;
        }
        let operand = arguments.iter().rfind(|word| !word.text.starts_with('-')).map_or(".".into(), |word| word.text);
        let path = operand.assume_computed_path().as_known()?;
        match program {
            "dirname" if operand == path => Some(get_parent(path).into()),
            "dirname" => Some(self.mark_as_computed(get_parent(path))),
            "pwd" => self.get_working_directory(),
            _ if path.starts_with(['/', '~']) => Some(self.mark_as_computed(path)),
            _ => Some(WordBuf::concat([self.get_working_directory()?, "/".into(), path.into()]).copy_to(self.arena)),
        }
    }

    /// Returns the output of the command substitution `body`, which has just been walked, if it is predictable.
    pub(super) fn predict_output(&mut self, body: &[ShellNode<'a>]) -> Option<Word<'a>> {
        self.analysis.path_output.take().filter(|_| is_path_query(body)).or_else(|| self.predict_command_output(body))
    }

    /// Returns a substitute for the output of a well-known command, precise enough to determine which programs run.
    fn predict_command_output(&self, body: &[ShellNode<'_>]) -> Option<Word<'static>> {
        match body {
            [ShellNode::Sequence(body) | ShellNode::Pipeline(body)] => self.predict_command_output(body),
            [ShellNode::Redirected { body, .. }] => self.predict_command_output(std::slice::from_ref(body)),
            [ShellNode::Command { words, .. }] if self.functions.get(words.first()?.source_text).is_none() => {
                let command = words.iter().map(|word| word.source_text).collect::<Vec<_>>().join(" ");
                if matches_any_command("mktemp, mktemp -d", &command) {
                    return Some(Word::TEMPORARY_PATH);
                }
                if matches_any_command(NAME_PRINTING_COMMANDS, &command) {
                    return Some(Word::UNKNOWN_NAME);
                }
                matches_any_command(SHELL_INIT_COMMANDS, &command).then_some(":".into())
            }
            _ => None,
        }
    }

    /// Returns the value of `$PWD`, if it is a known absolute path.
    pub(super) fn get_working_directory(&self) -> Option<Word<'a>> {
        let directory = self.environment.get_value(DIRECTORY_VARIABLE)?.as_known()?;
        directory.starts_with(['/', '~']).then(|| self.mark_as_computed(directory))
    }

    /// Returns the common prefix of the paths that the pipeline `stages` print, if they only list and filter paths.
    pub(super) fn find_listed_path_prefix(&self, stages: &[ShellNode<'a>]) -> Option<Word<'a>> {
        let (first_stage, filters) = stages.split_first()?;
        if !filters.iter().all(is_line_filter) {
            return None;
        }
        match &get_literal_words(first_stage)?[..] {
            [program, start, remaining_words @ ..]
                if program == "find"
                    && !start.starts_with('-')
                    && remaining_words.first().is_none_or(|next_word| next_word.starts_with(['-', '!', '(']))
                    && !remaining_words.iter().any(|word| matches_any_glob("-printf -exec*", word)) =>
            {
                Some(WordBuf::concat([*start, Word::UNKNOWN_NAME]).copy_to(self.arena))
            }
            [program, subcommand, ..] if program == "git" && subcommand == "ls-files" => {
                Some(WordBuf::concat(["./".into(), Word::UNKNOWN_NAME]).copy_to(self.arena))
            }
            [program, operands @ ..]
                if program == "ls" && operands.iter().all(|word| !word.starts_with(['/', '~'])) =>
            {
                Some(WordBuf::concat(["./".into(), Word::UNKNOWN_NAME]).copy_to(self.arena))
            }
            _ => None,
        }
    }

    fn mark_as_computed(&self, path: &str) -> Word<'a> {
        WordBuf::from_computed_path(path.into()).copy_to(self.arena)
    }
}

/// Returns whether `nodes` only change directory and print a path, so that their output is that of the last command.
fn is_path_query(nodes: &[ShellNode]) -> bool {
    nodes.iter().all(|node| match node {
        ShellNode::Sequence(nodes) | ShellNode::Branch(nodes) => is_path_query(nodes),
        ShellNode::Redirected { body, .. } => is_path_query(std::slice::from_ref(body)),
        ShellNode::Command { words: [program, ..], .. } => {
            matches_any_glob("cd pwd dirname realpath readlink", program.source_text)
        }
        _ => false,
    })
}

fn get_parent(path: &str) -> &str {
    let parent = Path::new(path).parent().and_then(Path::to_str).unwrap_or(path);
    if parent.is_empty() { "." } else { parent }
}

/// Returns the words of a simple command in which nothing is expanded.
fn get_literal_words<'a>(node: &ShellNode<'a>) -> Option<Vec<Word<'a>>> {
    match node {
        ShellNode::Redirected { body, .. } => get_literal_words(body),
        ShellNode::Command { words: words @ [_, ..], .. } => words
            .iter()
            .map(|word| if let [WordSegment::Text(text)] = word.parts { Some(*text) } else { None })
            .collect(),
        _ => None,
    }
}

fn matches_any_command(patterns: &str, command: &str) -> bool {
    patterns.split(", ").any(|pattern| matches_glob(pattern, command))
}

fn is_line_filter(stage: &ShellNode) -> bool {
    get_literal_words(stage).is_some_and(|words| {
        matches_any_glob("grep egrep sort uniq head tail", words[0])
            && !words.iter().any(|word| matches_any_glob("-*o* --only*", word))
    })
}
