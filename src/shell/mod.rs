//! Static analysis of shell source: whether a command blocks on user input, and which programs it runs.
//!
//! `syntax` parses the source, `walk` tracks streams, variables, functions and wrappers, `catalog` describes the
//! programs, and `fix` builds the non-interactive replacement.

mod analysis;
mod analyze;
mod arguments;
mod catalog;
mod context;
mod dry_run;
mod environment;
mod expanded_word;
mod fix;
mod invocation;
mod options;
mod pattern;
mod replacement;
mod rule;
mod span;
mod subcommand_aliases;
mod syntax;
mod walk;
mod word;

pub use analysis::{AnalysisProblem, AnalysisProblemKind, ShellAnalysis, ShellFinding, SourceEdit};
pub use analyze::{analyze_source, list_invocations};
pub use arguments::ParsedArguments;
pub use catalog::TIMEOUT_VARIABLE;
pub use environment::{DIRECTORY_VARIABLE, SCRIPT_DIRECTORY_VARIABLE};
pub use invocation::{DefinitionSite, InvocationList, ProgramInvocation, ScriptCall, ScriptKind, WrittenFile};
pub use options::{AnalysisOptions, Dialect, IoConfig, NameResolver, StdinKind};
pub use pattern::{CommandPattern, MatchResult, PatternError};
pub use rule::{DEFAULT_RULES, ShellRule, ShellRuleSet, UnknownShellRuleError};

pub use word::{Needle, ShellText, Unknown, Word, WordBuf, format_quoted_words, matches_any_glob, matches_glob};
