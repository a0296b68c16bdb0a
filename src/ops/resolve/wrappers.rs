//! Resolves commands that the catalog does not model: unknown wrappers, shell aliases and configured pushes.

use super::resolution::{CommandOrigin, ResolvedCommand};
use super::traversal::SourceTraversal;
use crate::shell::{Word, WordBuf, matches_any_glob};

/// Programs that are assumed to start a wrapped command when they follow an unknown program.
const LAUNCHER_PROGRAMS: &str = "make gmake just npm npx pnpm yarn bun node sh bash zsh python python3 docker";

impl SourceTraversal<'_> {
    /// Returns the other commands that `command` may be equivalent to, and queues those that require further
    /// resolution.
    pub(super) fn follow_unknown_wrapper(&mut self, command: &ResolvedCommand) -> Vec<ResolvedCommand> {
        let invocation = &command.invocation;
        // A rule for `./deploy.sh` also applies to `bash deploy.sh`.
        let script =
            invocation.to_script_invocation().filter(|script| script.iter_known_words().next().flatten().is_some());
        let script_origin = CommandOrigin { is_in_file: true, ..command.origin.clone() };
        let mut commands = Vec::from_iter(script.clone().map(|invocation| ResolvedCommand {
            invocation,
            origin: script_origin,
            source: command.source.clone(),
        }));
        let wrapper = script.as_ref().unwrap_or(invocation);
        let words = wrapper.words();
        if command.origin.is_speculative && !wrapper.is_runner() {
            return commands;
        }
        if words[0] == "alias" {
            for (_, body) in words[1..]
                .iter()
                .filter_map(|word| word.as_word().split_once('='))
                .filter(|_| !command.origin.is_in_file)
            {
                self.queue_derived(command, &format!("{} $*", body.to_source()), true);
            }
            return commands;
        }
        for (candidate, start) in wrapper.iter_wrapped_candidates().zip(1..) {
            let Some(Some(program)) = candidate.iter_known_words().next() else { continue };
            // To most programs a path is data, as in `shellcheck ./deploy.sh`.
            if matches_any_glob(LAUNCHER_PROGRAMS, program)
                || (words[start].contains('/') && (words[start - 1] == "--" || wrapper.is_runner()))
            {
                self.queue_derived(command, &wrapper.format_source(start), true);
            }
            let origin = CommandOrigin { is_speculative: true, ..command.origin.clone() };
            commands.push(ResolvedCommand { invocation: candidate, origin, source: command.source.clone() });
        }
        // In a script, most strings are messages for a logging function.
        if wrapper.is_runner() || (wrapper.may_be_wrapper() && !command.origin.is_in_file) {
            // Text with backticks is Markdown.
            for word in
                wrapper.iter_known_words().skip(1).flatten().filter(|word| word.contains(' ') && !word.contains('`'))
            {
                let value = word.strip_prefix("--").and_then(|option| option.split_once('='));
                self.queue_derived(command, value.map_or(word, |(_, value)| value), true);
            }
        }
        commands
    }

    /// Adds the effective `git push` for a push without a refspec, based on `remote.NAME.push` or `remote.NAME.mirror`.
    pub(super) fn follow_push_configuration(&mut self, command: &ResolvedCommand) {
        let words = command.invocation.words();
        if words.len() < 2 || words[..2] != ["git", "push"] || command.invocation.is_remote {
            return;
        }
        let Some((_, arguments)) =
            command.invocation.parse_with_catalog().filter(|(_, arguments)| arguments.operands.len() <= 1)
        else {
            return;
        };
        let remote = arguments.operands.first().map(|(_, name)| *name);
        let configured_arguments = self.project.list_push_arguments(&self.get_directory(command), remote);
        if !configured_arguments.is_empty() && !arguments.has_flag("--tags --all --branches") {
            let words: Vec<_> =
                words.iter().map(WordBuf::as_word).chain(configured_arguments.iter().map(Word::from)).collect();
            self.resolution
                .commands
                .push(ResolvedCommand { invocation: command.invocation.with_words(&words), ..command.clone() });
        }
    }
}
