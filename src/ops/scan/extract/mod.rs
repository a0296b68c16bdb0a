//! Extracts shell code and its execution environment from each supported file kind.

mod analyzer;
mod compose;
mod dispatch;
mod docker;
mod github;
mod gitlab;
mod just;
mod just_recipes;
mod lines;
mod make;
mod make_expansion;
mod make_goals;
mod make_variables;
mod package;
mod recipe;
mod snippet;
mod yaml;

pub use analyzer::{LocatedFinding, SnippetAnalyzer};
pub use compose::{ComposeService, read_compose_services};
pub use dispatch::extract_scripts;
pub use just_recipes::{JustCall, list_just_commands};
pub use make_goals::{MakeCall, list_make_commands};
pub use package::find_package_script_offset;
pub use recipe::{FileReader, RecipeCommand, Recipes, SourceFile};
