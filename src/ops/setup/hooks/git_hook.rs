//! The git hooks that run the gate, with their shims and git config keys.

use crate::policy::settings::ConfigKey;

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum GitHook {
    PrePush,
    PreReceive,
}

impl GitHook {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub fn get_init_command(self) -> &'static str {
        match self {
            Self::PrePush => "git majordomus init",
            Self::PreReceive => "git majordomus init --server",
        }
    }

    pub(super) fn get_shim(self) -> &'static str {
        match self {
            Self::PrePush => include_str!("../../../../hooks/pre-push"),
            Self::PreReceive => include_str!("../../../../hooks/pre-receive"),
        }
    }

    /// Returns the lines to add to a third-party shell hook.
    pub(super) fn get_snippet(self) -> &'static str {
        match self {
            Self::PrePush => include_str!("../../../../hooks/snippets/pre-push.sh"),
            Self::PreReceive => include_str!("../../../../hooks/snippets/pre-receive.sh"),
        }
    }

    /// Returns the git config key of `variable` for this hook's config-based definition.
    pub(super) fn format_config_key(self, variable: &str) -> String {
        format!("hook.majordomus-{}.{variable}", self.as_str())
    }

    /// Returns the command of the config-based hook. git runs it through the shell and appends the hook's arguments.
    pub(super) fn format_config_command(self) -> String {
        let find_program_script = format!("program=$(command -v git-majordomus || git config {})", ConfigKey::Program);
        let refusal_script = "echo 'error: git-majordomus is missing, so this push is refused.' >&2; exit 1";
        let option = if self == Self::PrePush { " --from-config" } else { "" };
        format!(
            "{find_program_script}; [ -x \"$program\" ] || {{ {refusal_script}; }}; exec \"$program\" hook {}{option}",
            self.as_str()
        )
    }
}
