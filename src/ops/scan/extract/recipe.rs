//! The commands that one invocation of a task runner executes.

use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Shell source for a value that only the task runner can compute.
pub(super) const UNKNOWN_VALUE: &str = "${_unknown}";

/// A file's absolute path, and its text with `\n` line endings.
#[derive(Debug)]
pub struct SourceFile {
    pub path: PathBuf,
    pub text: String,
}

impl SourceFile {
    /// Returns the 1-based number of the line that contains byte `offset`.
    pub fn get_line_number(&self, offset: usize) -> usize {
        1 + memchr::memchr_iter(b'\n', &self.text.as_bytes()[..offset.min(self.text.len())]).count()
    }
}

/// Returns the readable files that a path names. Its last component may contain `*`.
pub type FileReader<'a> = &'a dyn Fn(&Path) -> Vec<Rc<SourceFile>>;

/// A recipe's text after expansion, which one process runs.
pub struct RecipeCommand {
    pub text: String,
    pub file: Rc<SourceFile>,
    /// The byte offset of the text in `file`.
    pub offset: usize,
    pub directory: PathBuf,
    /// The variables that the runner exports.
    pub environment: Vec<(String, String)>,
    /// The positional parameters.
    pub arguments: Vec<String>,
}

#[derive(Default)]
pub struct Recipes {
    pub commands: Vec<RecipeCommand>,
    /// The reasons why `commands` may be incomplete.
    pub problems: Vec<String>,
}
