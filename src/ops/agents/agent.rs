//! The supported agents, and the shell environment in which each runs commands.

use std::env;

use schemars::JsonSchema;
use serde::Serialize;

use crate::git::Repo;
use crate::shell::{AnalysisOptions, Dialect, ShellRule, StdinKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
}

impl Agent {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];

    pub fn get_display_name(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        }
    }

    pub(crate) fn get_shell_tool_names(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &["Bash", "Monitor", "PowerShell"],
            Self::Codex => &["Bash"],
            Self::Gemini => &["run_shell_command"],
        }
    }

    /// Returns whether the shell tool `tool_name` takes PowerShell code.
    pub(crate) fn uses_powershell(self, tool_name: &str) -> bool {
        match self {
            Self::Claude => tool_name == "PowerShell",
            Self::Codex | Self::Gemini => cfg!(windows),
        }
    }

    /// Returns the environment variable that names the session's project, if hooks may start in another directory.
    pub(crate) fn get_project_variable(self) -> Option<&'static str> {
        (self == Self::Claude).then_some("CLAUDE_PROJECT_DIR")
    }

    /// Returns the field of the shell tool's input that runs a command in the background, if there is one.
    pub(crate) fn get_background_field(self) -> Option<&'static str> {
        match self {
            Self::Claude => Some("run_in_background"),
            Self::Codex => None,
            Self::Gemini => Some("is_background"),
        }
    }

    pub(crate) fn get_shell_dialect(self) -> Dialect {
        let is_zsh = self != Self::Gemini && env::var("SHELL").is_ok_and(|shell| shell.ends_with("zsh"));
        if is_zsh { Dialect::Zsh } else { Dialect::Bash }
    }

    /// Returns the options of the shell in which `line` would run. They assume no terminal: a hook cannot detect one,
    /// and an unattended agent has none.
    pub(crate) fn build_shell_options(
        self,
        line: &str,
        is_background: bool,
        repo: Option<&Repo>,
    ) -> AnalysisOptions<'static> {
        let stdin = if self == Self::Claude && has_stdin_redirect_pattern(line) {
            StdinKind::OpenPipe
        } else {
            StdinKind::Null
        };
        let mut options =
            AnalysisOptions { dialect: self.get_shell_dialect(), ..AnalysisOptions::without_terminal(stdin) };
        // Codex regains control after ten seconds, and leaves the command running.
        if is_background || self == Self::Codex {
            options.rules.remove(ShellRule::NeverExits);
        }
        let inherited_variables =
            env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let editor_settings =
            ["core.editor", "sequence.editor"].map(|key| Some((key.to_owned(), repo?.get_config(key)?)));
        options.environment.extend(inherited_variables.chain(editor_settings.into_iter().flatten()));
        let agent_variables: &[_] = match self {
            Self::Claude => &[("GIT_EDITOR", "true")],
            Self::Codex => &[("PAGER", "cat"), ("GIT_PAGER", "cat"), ("TERM", "dumb")],
            Self::Gemini => &[("PAGER", "cat"), ("GIT_PAGER", "cat"), ("core.editor", ""), ("sequence.editor", "")],
        };
        agent_variables.iter().fold(options, |options, &(name, value)| options.with_variable(name, value))
    }
}

/// Returns whether Claude Code treats `line` as redirecting stdin, in which case it leaves stdin open. It matches the
/// raw text and ignores quoting.
fn has_stdin_redirect_pattern(line: &str) -> bool {
    line.match_indices('<').any(|(offset, _)| {
        let preceding_text = &line[..offset];
        let following_text = &line[offset + 1..];
        match following_text.strip_prefix('<') {
            Some(suffix) => {
                let delimiter = suffix.trim_start_matches('-').trim_start().trim_start_matches(['\'', '"', '\\']);
                delimiter.starts_with(|first_char: char| first_char.is_ascii_alphabetic() || first_char == '_')
            }
            None => {
                !following_text.starts_with('(')
                    && preceding_text.chars().last().is_none_or(|last_char| " \t\n;&|".contains(last_char))
            }
        }
    })
}
