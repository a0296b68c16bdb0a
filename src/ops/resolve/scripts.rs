//! Script files that a command executes, passes to a shell or sources.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::files::{ScriptFileError, expand_glob, find_other_interpreter, is_device_path, join_path, normalize_path};
use super::project_resolver::find_directories_with;
use super::resolution::{CommandLocation, ResolvedCommand};
use super::traversal::{LineMapping, QueuedSource, SourceTraversal};
use crate::ops::scan::SourceFile;
use crate::shell::{ScriptCall, ScriptKind, Word, WordBuf, matches_any_glob};

/// Programs that write the file named by their last operand.
const COPY_PROGRAMS: &str = "cp mv ln install scp rsync";
const DOWNLOAD_PROGRAMS: &str = "curl wget";
const ARCHIVE_PROGRAMS: &str = "tar unzip gunzip gh patch";
const CHECKOUT_SUBCOMMANDS: &str =
    "clone checkout switch pull merge rebase restore reset stash apply worktree submodule";

impl SourceTraversal<'_> {
    pub(super) fn follow_script(&mut self, command: &ResolvedCommand, source: &QueuedSource) {
        let Some(script) = command.invocation.find_script().filter(|_| !command.invocation.is_followed) else { return };
        let mut errors = Vec::new();
        let paths = self.list_candidate_paths(command, source, script.path);
        let is_found = paths.iter().any(|candidate| {
            let results: Vec<_> = expand_glob(candidate).iter().flat_map(|path| self.read_versions(path)).collect();
            let is_found = results.iter().any(|result| !matches!(result, Err(ScriptFileError::Missing)));
            for result in results {
                match result {
                    Ok(file) => self.queue_script(command, &script, &file),
                    Err(ScriptFileError::Missing | ScriptFileError::NotScript) => {}
                    Err(error) => errors.push(error.to_string()),
                }
            }
            is_found
        });
        // The line does not give the directory, so it may be any script of that name in the working tree.
        let should_search = !is_found
            && !command.origin.is_in_file
            && !command.origin.is_speculative
            && is_shell_script(&script)
            && (!script.path.is_known() || !command.invocation.directory.is_known());
        if let Some(suffix) = get_known_suffix(script.path).filter(|_| should_search) {
            for directory in find_directories_with(&self.resolution.directory, &suffix).unwrap_or_default() {
                for file in self.read_versions(&directory.join(&suffix)).into_iter().flatten() {
                    self.queue_script(command, &script, &file);
                }
            }
        }
        let reason = errors.pop().or_else(|| self.explain_unread_script(command, &script, &paths, is_found));
        if let Some(reason) = reason.filter(|_| !command.origin.is_speculative) {
            let name =
                script.path.as_known().filter(|_| !is_device_path(script.path)).unwrap_or(command.get_source_text());
            self.add_unresolved(format!("the script `{name}` {reason}"), None);
        }
    }

    /// Returns why the text that runs as `script` may not be the text that was read.
    fn explain_unread_script(
        &self,
        command: &ResolvedCommand,
        script: &ScriptCall,
        paths: &[PathBuf],
        is_found: bool,
    ) -> Option<String> {
        if command.origin.is_in_file || command.invocation.is_remote {
            return None;
        }
        let is_shell = is_shell_script(script);
        let is_written = paths.first().is_some_and(|path| self.list_written_texts(path).contains(&None));
        let is_relative = !script.path.starts_with(['/', '~'])
            && script.path.as_known().is_some_and(|path| path.get(1..2) != Some(":"))
            && command.invocation.directory.is_known();
        let reason = if is_device_path(script.path) && script.path != "/dev/null" {
            "is read from a pipe"
        } else if is_written || (is_shell && self.may_write_file(script.path.get_program_name(), is_found)) {
            "is written by an earlier part of the command"
        } else if is_found || !is_shell {
            // `source` activates virtual environments, often in the same command line that creates them.
            return None;
        } else if get_known_suffix(script.path).is_none() {
            "has a name that is known only at run time"
        } else if script.kind == ScriptKind::ShellOperand && is_relative && self.get_directory(command).is_dir() {
            "was not found"
        } else {
            return None;
        };
        Some(reason.to_owned())
    }

    /// Returns whether an earlier command replaces the file `name`, or may create it if it does not exist.
    fn may_write_file(&self, name: Word, exists: bool) -> bool {
        self.resolution.commands.iter().filter(|command| !command.origin.is_speculative).any(|command| {
            let words = command.invocation.words();
            let program = words[0].as_word();
            if matches_any_glob(COPY_PROGRAMS, program) {
                !exists || words.last().is_some_and(|word| names_file(word, name))
            } else if matches_any_glob(DOWNLOAD_PROGRAMS, program) {
                words.iter().any(|word| names_file(word, name))
            } else if program == "git" {
                !exists && words.get(1).is_some_and(|word| matches_any_glob(CHECKOUT_SUBCOMMANDS, word))
            } else {
                !exists && matches_any_glob(ARCHIVE_PROGRAMS, program)
            }
        })
    }

    /// Returns the candidate locations of `path`, most likely first. If its prefix or the working directory is unknown,
    /// tries the directories that scripts commonly compute: the initial directory, the script's directory and the
    /// worktree root.
    fn list_candidate_paths(&self, command: &ResolvedCommand, source: &QueuedSource, path: Word) -> Vec<PathBuf> {
        let path = path.assume_computed_path();
        let directory = self.get_directory(command);
        if is_device_path(path) {
            return Vec::new();
        }
        if path.is_known() && (command.invocation.directory.is_known() || path.starts_with(['/', '~'])) {
            return vec![join_path(&directory, path)];
        }
        let full_path = if path.is_known() {
            WordBuf::concat([command.invocation.directory.as_word(), "/".into(), path])
        } else {
            path.to_word_buf()
        };
        let Some(suffix) = get_known_suffix(full_path.as_word()) else { return Vec::new() };
        let mut base_directories = vec![directory.clone()];
        base_directories.extend(source.directory.is_known().then(|| join_path(&directory, &source.directory)));
        let script_path = command.origin.location.as_ref().map(|location| location.file.path.as_path());
        base_directories
            .extend(script_path.into_iter().flat_map(|path| path.ancestors().skip(1).take(2)).map(Path::to_owned));
        base_directories
            .extend(directory.ancestors().find(|ancestor| ancestor.join(".git").exists()).map(Path::to_owned));
        base_directories.into_iter().map(|base| base.join(&suffix)).collect()
    }

    /// Returns the file at `path`, and each text that the command line writes to it. A write may append or overwrite,
    /// so all versions are included.
    pub(super) fn read_versions(&self, path: &Path) -> Vec<Result<Rc<SourceFile>, ScriptFileError>> {
        let written_texts = self.list_written_texts(path).into_iter().flatten();
        let written_texts = written_texts.map(|text| Ok(Rc::new(SourceFile { path: normalize_path(path), text })));
        [self.project.files.read_file(path)].into_iter().chain(written_texts).collect()
    }

    /// Returns the texts that redirections and `tee` write to `path`, with `None` for a text that is not in the source.
    fn list_written_texts(&self, path: &Path) -> Vec<Option<String>> {
        let redirect_targets = self.resolution.written_files.iter().filter(|written_file| {
            let other_path = written_file.path.to_path();
            let other_text = other_path.to_string_lossy();
            let other_text = other_text.rfind("/~/").map_or(&*other_text, |offset| &other_text[offset + 1..]);
            // If the directory is unknown, compare only the file names.
            is_same_file(path, &join_path(&self.resolution.directory, other_text))
                || (!written_file.path.is_known() && other_path.file_name() == path.file_name())
        });
        let mut texts: Vec<_> = redirect_targets.map(|written_file| written_file.text.clone()).collect();
        for command in self.resolution.commands.iter().filter(|command| command.invocation.words()[0] == "tee") {
            let directory = self.get_directory(command);
            if command
                .invocation
                .iter_known_words()
                .skip(1)
                .flatten()
                .any(|word| is_same_file(path, &join_path(&directory, word)))
            {
                texts.push(command.invocation.stdin_text.as_ref().map(|text| text.to_source().into_owned()));
            }
        }
        texts
    }

    fn queue_script(&mut self, command: &ResolvedCommand, script: &ScriptCall, file: &Rc<SourceFile>) {
        if let Some(shebang) = find_other_interpreter(&file.text).filter(|_| script.kind == ScriptKind::Executed) {
            return self.follow_code_file(command, shebang, &file.text, CommandLocation::new(file, 0));
        }
        // The caller of a sourced file may call any of its functions, so it is not analyzed as one call.
        let is_call = script.kind != ScriptKind::Sourced;
        self.queue_source(QueuedSource {
            text: file.text.as_str().into(),
            directory: command.invocation.directory.clone(),
            arguments: is_call.then(|| script.arguments.to_vec()),
            environment: command.invocation.environment.clone(),
            origin: command.derive_file_origin(CommandLocation::new(file, 0), script.arguments),
            mapping: LineMapping::Offsets,
        });
    }
}

fn is_shell_script(script: &ScriptCall) -> bool {
    script.kind == ScriptKind::ShellOperand || (script.kind == ScriptKind::Executed && script.path.ends_with(".sh"))
}

/// Returns the components of `path` after its last unknown part, or `None` if the file name is not known.
fn get_known_suffix(path: Word) -> Option<String> {
    let suffix = match path.as_known() {
        Some(path) => path,
        None => path.iter_known_parts().next_back()?.split_once('/')?.1,
    };
    (!suffix.is_empty()).then(|| suffix.to_owned())
}

fn names_file(word: &WordBuf, name: Word) -> bool {
    word.as_word().rsplit_once(['/', '=']).map_or(word.as_word(), |(_, suffix)| suffix) == name
}

fn is_same_file(path: &Path, other_path: &Path) -> bool {
    other_path.file_name() == path.file_name() && normalize_path(other_path) == normalize_path(path)
}
