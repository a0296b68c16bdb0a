//! Shell variables and their scopes.
//!
//! Git config values are also stored here under their dotted keys, because `git -c` has the same scope as a prefix
//! assignment.

use foldhash::HashMap;

use super::word::Word;

/// The pseudo-variable that stores the working directory, relative to the initial one.
pub const DIRECTORY_VARIABLE: &str = ".";

/// The pseudo-variable that stores the value of `${0%/*}`.
pub const SCRIPT_DIRECTORY_VARIABLE: &str = "0%/*";

#[derive(Clone, Copy)]
pub struct ShellVariable<'a> {
    /// The value, or `None` if the variable has been unset.
    pub value: Option<Word<'a>>,
    pub is_exported: bool,
    generation: EnvironmentGeneration,
}

/// A counter that is incremented each time a wrapper clears the environment.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct EnvironmentGeneration(u32);

/// A variable's name and previous state, for restoring it later.
pub type SavedVariable<'a> = (&'a str, Option<ShellVariable<'a>>);

/// A position in the undo log to which the variables can be rolled back.
#[derive(Clone, Copy)]
pub struct EnvironmentCheckpoint(usize);

#[derive(Default)]
pub struct ShellEnvironment<'a> {
    variables: HashMap<&'a str, ShellVariable<'a>>,
    undo_log: Vec<SavedVariable<'a>>,
    generation: EnvironmentGeneration,
}

impl<'a> ShellEnvironment<'a> {
    /// Returns the variable `name`, or `None` if it was never set or unset.
    pub fn get(&self, name: &str) -> Option<ShellVariable<'a>> {
        self.variables.get(name).copied()
    }

    pub fn get_value(&self, name: &str) -> Option<Word<'a>> {
        self.get(name)?.value
    }

    /// Returns the working directory, which is `.` until it changes.
    pub fn get_directory(&self) -> Word<'a> {
        self.get_value(DIRECTORY_VARIABLE).unwrap_or(Word::new("."))
    }

    /// Returns the value of `name` if it is exported and its generation is at least `min_generation`.
    pub fn get_exported(&self, name: &str, min_generation: EnvironmentGeneration) -> Option<Word<'a>> {
        self.get(name).filter(|variable| variable.is_exported && variable.generation >= min_generation)?.value
    }

    /// Returns the exported variables whose generation is at least `min_generation`, sorted by name.
    pub fn list_exported(&self, min_generation: EnvironmentGeneration) -> Vec<(&'a str, Word<'a>)> {
        let names = self
            .variables
            .keys()
            .filter(|name| !matches!(**name, DIRECTORY_VARIABLE | "0" | "BASH_SOURCE" | SCRIPT_DIRECTORY_VARIABLE));
        let mut variables: Vec<_> =
            names.filter_map(|&name| Some((name, self.get_exported(name, min_generation)?))).collect();
        variables.sort_unstable();
        variables
    }

    pub fn get_variable_count(&self) -> usize {
        self.variables.len()
    }

    /// Sets `name`, or unsets it if `value` is `None`. Setting a variable preserves its export attribute.
    pub fn set_variable(&mut self, name: &'a str, value: Option<Word<'a>>, should_export: bool) {
        let is_exported =
            value.is_some() && self.get(name).is_some_and(|variable| variable.is_exported) || should_export;
        self.restore_variable((name, Some(ShellVariable { value, is_exported, generation: self.generation })));
    }

    pub fn export_variable(&mut self, name: &'a str, value: Word<'a>) {
        self.set_variable(name, Some(value), true);
    }

    /// Removes the export attribute from `name`.
    pub fn unexport_variable(&mut self, name: &'a str) {
        self.restore_variable((name, self.get(name).map(|variable| ShellVariable { is_exported: false, ..variable })));
    }

    pub fn save_variable(&self, name: &'a str) -> SavedVariable<'a> {
        (name, self.get(name))
    }

    pub fn restore_variable(&mut self, (name, variable): SavedVariable<'a>) {
        let previous_variable = self.replace_variable(name, variable);
        self.undo_log.push((name, previous_variable));
    }

    fn replace_variable(&mut self, name: &'a str, variable: Option<ShellVariable<'a>>) -> Option<ShellVariable<'a>> {
        match variable {
            Some(variable) => self.variables.insert(name, variable),
            None => self.variables.remove(name),
        }
    }

    pub fn start_generation(&mut self) -> EnvironmentGeneration {
        self.generation.0 += 1;
        self.generation
    }

    pub fn create_checkpoint(&self) -> EnvironmentCheckpoint {
        EnvironmentCheckpoint(self.undo_log.len())
    }

    pub fn roll_back(&mut self, EnvironmentCheckpoint(log_length): EnvironmentCheckpoint) {
        while self.undo_log.len() > log_length
            && let Some((name, variable)) = self.undo_log.pop()
        {
            self.replace_variable(name, variable);
        }
    }

    /// Marks every variable as unknown, except `HOME`, the working directory and git config values. Returns the total
    /// number of variables.
    pub fn mark_all_unknown(&mut self) -> usize {
        for (_, variable) in self.variables.iter_mut().filter(|(name, _)| !name.contains('.') && **name != "HOME") {
            variable.value = Some(Word::UNKNOWN_TEXT);
        }
        self.variables.len()
    }

    /// Marks the variables modified since the checkpoint as unknown. Returns whether any were modified.
    pub fn mark_unknown_since(&mut self, EnvironmentCheckpoint(log_length): EnvironmentCheckpoint) -> bool {
        for (name, _) in &self.undo_log[log_length..] {
            if let Some(variable) = self.variables.get_mut(name) {
                variable.value = Some(Word::UNKNOWN_TEXT);
            }
        }
        self.undo_log.len() > log_length
    }
}
