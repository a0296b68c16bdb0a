//! Options that describe the environment in which the analyzed shell source runs.

use super::rule::{DEFAULT_RULES, ShellRule, ShellRuleSet};
use super::word::WordBuf;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    Sh,
    #[default]
    Bash,
    Zsh,
    Bats,
}

/// The type of the analyzed source's stdin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StdinKind {
    /// A terminal that receives no input.
    Terminal,
    /// A pipe whose writer never closes.
    OpenPipe,
    Null,
    /// Either a terminal or data for the script. Only explicit prompts are reported, not a plain `read` or a filter.
    ScriptInput,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IoConfig {
    /// Whether there is a controlling terminal and stdout is connected to it.
    pub has_terminal: bool,
    pub stdin: StdinKind,
    /// Whether this is a CI job or an image build. Programs that prompt only when they detect a terminal are then not
    /// reported.
    pub is_headless: bool,
    /// Whether sudo may prompt for a password. False on hosted runners and in Dockerfiles.
    pub sudo_may_prompt: bool,
}

/// Resolves the names that a project defines, such as package scripts and git aliases. It is queried lazily.
pub trait NameResolver {
    /// Returns the script `name` from the `package.json` that applies to `directory`, which is relative to the initial
    /// working directory.
    fn find_package_script(&self, directory: &str, name: &str) -> Option<String>;

    /// Returns the directories of all packages that may share a workspace with the package in `directory`, or `None` if
    /// unknown.
    fn list_workspace_packages(&self, _directory: &str) -> Option<Vec<String>> {
        None
    }

    /// Returns whether the workspace option value `selector` selects the package in `directory`.
    fn is_package_selected(&self, _directory: &str, _selector: &str) -> bool {
        true
    }

    /// Returns the absolute path and the text of the file at `path`, if it is small enough to be analyzed inline.
    fn read_sourced_file(&self, _directory: &str, _path: &str) -> Option<(String, String)> {
        None
    }

    /// Returns the definition of the git alias `name` in `directory`.
    fn find_git_alias(&self, directory: &str, name: &str) -> Option<String>;

    /// Returns whether a file exists at `path`, in which case a program may prompt before overwriting it.
    fn file_exists(&self, directory: &str, path: &str) -> bool;
}

#[derive(Clone)]
pub struct AnalysisOptions<'a> {
    pub dialect: Dialect,
    pub io_config: IoConfig,
    /// The initially exported variables. For duplicate names, the last entry takes precedence. A dotted name, such as
    /// `core.editor`, is a git config key.
    pub environment: Vec<(String, String)>,
    /// Like `environment`, but the values may be partially unknown. These take precedence.
    pub inherited_variables: Vec<(String, WordBuf)>,
    pub rules: ShellRuleSet,
    pub resolver: Option<&'a dyn NameResolver>,
    /// The positional parameters, if the source is a script file that a command calls. Used only to list invocations.
    /// If set, `environment` is assumed to be complete, and unreachable branches are skipped.
    pub script_arguments: Option<Vec<WordBuf>>,
    /// Whether to read sourced files through `resolver` and analyze them. Used only to list invocations.
    pub reads_sourced_files: bool,
}

impl AnalysisOptions<'_> {
    /// Returns the options for a command line on a terminal that receives no input.
    pub fn for_terminal() -> Self {
        Self {
            dialect: Dialect::Bash,
            io_config: IoConfig {
                has_terminal: true,
                stdin: StdinKind::Terminal,
                is_headless: false,
                sudo_may_prompt: true,
            },
            environment: Vec::new(),
            inherited_variables: Vec::new(),
            rules: DEFAULT_RULES | ShellRule::NeverExits,
            resolver: None,
            script_arguments: None,
            reads_sourced_files: false,
        }
    }

    /// Returns the options for a command line without a terminal. For an agent's shell, add the agent's variables to
    /// `environment`. For a background command, remove [`ShellRule::NeverExits`] from `rules`.
    pub fn without_terminal(stdin: StdinKind) -> Self {
        Self {
            io_config: IoConfig { has_terminal: false, stdin, is_headless: false, sudo_may_prompt: true },
            ..Self::for_terminal()
        }
    }

    /// Returns the options for a script file, a Makefile recipe or a package script.
    pub fn for_script(dialect: Dialect) -> Self {
        let io_config =
            IoConfig { has_terminal: true, stdin: StdinKind::ScriptInput, is_headless: false, sudo_may_prompt: true };
        Self { dialect, io_config, rules: DEFAULT_RULES, ..Self::for_terminal() }
    }

    /// Returns the options for a CI job step. Implicit pagers do not start in CI, but other interactive commands are
    /// reported.
    pub fn for_ci(dialect: Dialect, sudo_may_prompt: bool) -> Self {
        let mut options = Self::for_script(dialect).with_variable("CI", "true");
        options.io_config = IoConfig { is_headless: true, sudo_may_prompt, ..options.io_config };
        options.rules = (DEFAULT_RULES | ShellRule::NeverExits) - ShellRule::PagerBlocks;
        options
    }

    /// Returns the options for a Dockerfile `RUN` instruction.
    pub fn for_dockerfile(dialect: Dialect) -> Self {
        let mut options = Self::for_script(dialect);
        options.io_config = IoConfig { is_headless: true, sudo_may_prompt: false, ..options.io_config };
        options.rules = DEFAULT_RULES - ShellRule::PagerBlocks;
        options
    }

    pub fn with_variable(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }
}
