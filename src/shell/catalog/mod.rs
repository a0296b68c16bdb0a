//! Declarative descriptions of programs. To add a program, add a row to the table for its category and a test case in
//! `fixtures/`.

mod behaviors;
mod call;
mod cloud;
mod containers;
mod databases;
mod filters;
mod git;
mod javascript;
mod languages;
mod model;
mod network;
mod packages;
mod prelude;
mod registry;
mod secrets;
mod system;
mod terminal;
mod wrappers;

pub use behaviors::TIMEOUT_VARIABLE;
pub use call::{BlockingMatch, is_truthy};
pub use git::{PAGINATE_CONFIG_KEY, is_git_command};
pub use javascript::UNRESOLVED_SCRIPT;
pub use model::{
    CommandSource, EvaluationContext, FixAction, PackageScriptName, ProgramCall, ProgramSpec, WrapperEffect,
};
pub use registry::find_program;
