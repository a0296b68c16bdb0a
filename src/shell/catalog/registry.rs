//! Looks up a program in all tables.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::model::{EvaluationContext, ProgramCall, ProgramSpec};
use super::{
    cloud, containers, databases, filters, git, javascript, languages, network, packages, secrets, system, terminal,
    wrappers,
};
use crate::shell::context::Stream;
use crate::shell::environment::ShellEnvironment;
use crate::shell::expanded_word::ExpandedWord;
use crate::shell::options::AnalysisOptions;
use crate::shell::rule::ShellRule;
use crate::shell::span::SourceLocation;
use crate::shell::word::{Word, matches_any_glob};

static PROGRAM_TABLES: [&[ProgramSpec]; 13] = [
    cloud::PROGRAMS,
    containers::PROGRAMS,
    databases::PROGRAMS,
    filters::PROGRAMS,
    git::PROGRAMS,
    javascript::PROGRAMS,
    languages::PROGRAMS,
    network::PROGRAMS,
    packages::PROGRAMS,
    secrets::PROGRAMS,
    system::PROGRAMS,
    terminal::PROGRAMS,
    wrappers::PROGRAMS,
];

fn iter_named_programs() -> impl Iterator<Item = (&'static str, &'static ProgramSpec)> {
    let programs = PROGRAM_TABLES.iter().copied().flatten();
    programs.flat_map(|program| program.names.split_ascii_whitespace().map(move |name| (name, program)))
}

static PROGRAMS_BY_NAME: LazyLock<HashMap<&str, &ProgramSpec>> = LazyLock::new(|| {
    let mut by_name = HashMap::with_capacity_and_hasher(1500, Default::default());
    by_name.extend(iter_named_programs());
    by_name
});

/// Looks up the program that `path` names. Unless `allow_any_directory` is set, a project script such as
/// `./scripts/watch` does not match watch(1).
pub fn find_program(path: Word, allow_any_directory: bool) -> Option<&'static ProgramSpec> {
    // Keep the scope of an npx package specifier such as `@angular/cli@17`.
    let mut name = path.get_program_name().as_known()?;
    if path.starts_with('@')
        && let Some((scope, _)) = path.rsplit_once(name)
    {
        name = path.slice(0..scope.len() + name.len()).as_known()?;
    }
    let unversioned_name = name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.');
    let program = PROGRAMS_BY_NAME.get(name).or_else(|| {
        let has_version_suffix = unversioned_name != name
            && matches_any_glob("python pypy ipython pip ruby perl php lua tclsh", unversioned_name);
        PROGRAMS_BY_NAME.get(unversioned_name).filter(|_| has_version_suffix)
    })?;
    let is_installed = path.contains('@')
        || path
            .rsplit_once('/')
            .is_none_or(|(directory, _)| directory.ends_with("bin") || directory.ends_with("/Scripts"));
    (allow_any_directory || is_installed || matches_any_glob("*.py gradlew mvnw artisan", name)).then_some(program)
}

impl<'a> ProgramCall<'_, 'a> {
    /// Returns whether the pager or editor `command` would block. A program that is not in the catalog is assumed to be
    /// an intentional, non-blocking choice.
    pub fn would_block(&self, command: Word<'a>, operands: &[&'a str]) -> bool {
        let tokens = command.split_whitespace().chain(operands.iter().copied().map(Word::new));
        let words: Vec<_> = tokens.map(|text| ExpandedWord::from_text(text, SourceLocation::default())).collect();
        let Some(program) = words.first().and_then(|name| find_program(name.text, false)) else { return false };
        let context = if operands.is_empty() {
            self.evaluation.context.with_stdin(Stream::Data, None)
        } else {
            *self.evaluation.context
        };
        // An empty environment prevents infinite recursion when a pager is configured as its own pager.
        let environment = ShellEnvironment::default();
        let options = AnalysisOptions::for_terminal();
        let evaluation = EvaluationContext { context: &context, environment: &environment, options: &options };
        let blocking_match =
            ProgramCall::new(program, &words, 1, evaluation).and_then(|mut call| call.find_blocking_case());
        blocking_match.is_some_and(|blocking_match| {
            matches!(blocking_match.behavior.rule, ShellRule::Pager | ShellRule::Editor | ShellRule::Monitor)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn program_names_are_unique() {
        let mut seen_names = std::collections::HashSet::new();
        let duplicates: Vec<_> =
            iter_named_programs().map(|(name, _)| name).filter(|name| !seen_names.insert(*name)).collect();
        assert_eq!(duplicates, [""; 0]);
    }
}
