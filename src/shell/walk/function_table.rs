//! The shell functions that are defined, and the calls that are in progress.

use std::ptr;

use foldhash::{HashMap, HashSet};

use crate::shell::environment::SavedVariable;
use crate::shell::syntax::ShellFunction;

pub type FunctionId = *const ();

#[derive(Default)]
pub struct FunctionTable<'a> {
    by_name: HashMap<&'a str, &'a ShellFunction<'a>>,
    pub definitions: Vec<&'a ShellFunction<'a>>,
    pub called_ids: HashSet<FunctionId>,
    /// The functions defined in a called script or a sourced file, all of whose callers are part of the walk.
    pub file_function_ids: HashSet<FunctionId>,
    pub call_stack: Vec<FunctionId>,
    /// The variables shadowed by `local` in the functions on the call stack.
    pub shadowed_variables: Vec<SavedVariable<'a>>,
}

pub fn get_function_id(function: &ShellFunction) -> FunctionId {
    ptr::from_ref(function).cast()
}

impl<'a> FunctionTable<'a> {
    pub fn define_function(&mut self, function: &'a ShellFunction<'a>, is_in_file: bool) {
        self.file_function_ids.extend(is_in_file.then(|| get_function_id(function)));
        self.by_name.insert(function.name, function);
        self.definitions.push(function);
    }

    pub fn remove(&mut self, name: &str) {
        self.by_name.remove(name);
    }

    pub fn get(&self, name: &str) -> Option<&'a ShellFunction<'a>> {
        self.by_name.get(name).copied()
    }

    /// Returns the number of calls of `function` on the call stack.
    pub fn count_active_calls(&self, function: &ShellFunction) -> usize {
        self.call_stack.iter().filter(|&&id| id == get_function_id(function)).count()
    }

    pub fn is_in_function(&self) -> bool {
        !self.call_stack.is_empty()
    }
}
