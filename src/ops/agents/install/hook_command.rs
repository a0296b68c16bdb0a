//! The command line of a hook. One line serves POSIX shells and PowerShell, since a team commits one settings file.
//!
//! It has the form ``echo `# <#` >/dev/null; POSIX #> | Out-Null; POWERSHELL``. A POSIX shell reads an empty command
//! substitution and, from `#>`, a comment. PowerShell reads an escaped `#` and then the block comment `<# … #>`.
//! Gemini CLI substitutes environment variables in its settings, so its line has no `$NAME`.

use super::feature::HookFeature;
use crate::ops::agents::program::PROGRAM_NAME;
use crate::policy::settings::{ConfigKey, EnvVariable};

use crate::ops::agents::{Agent, HookEventKind, HookScope};
use crate::policy::CONFIG_PATH;

const PREAMBLE: &str = "echo `# <#` >/dev/null; ";
const POSIX_LOOKUP: &str = "command -v git-majordomus >/dev/null";

pub fn format_hook_command(agent: Agent, event_kind: HookEventKind, scope: HookScope, timeout_seconds: u64) -> String {
    let mut command_line = format!("{PROGRAM_NAME} hook {agent} --host-timeout {timeout_seconds}");
    let mut posix_setup = String::new();
    let mut powershell_setup = String::new();
    if scope == HookScope::User {
        command_line.push_str(" --scope user");
    } else {
        posix_setup = format!("{}=project ", EnvVariable::HookScope);
        powershell_setup = format!("Set-Item env:{} project; ", EnvVariable::HookScope);
    }
    let powershell_call =
        format!("if (Get-Command {PROGRAM_NAME} -ErrorAction Ignore) {{ {powershell_setup}{command_line}");
    let (posix, powershell) = if event_kind == HookEventKind::BeforeTool {
        let fallback = format_fallback(agent, scope);
        let (posix_cd, powershell_cd) = agent.get_project_variable().map_or_default(|name| {
            (
                format!("cd \"${{{name}:-.}}\"; "),
                format!("if ($env:{name}) {{ Set-Location -LiteralPath $env:{name} }}; "),
            )
        });
        // Git runs an alias in its own `sh`, on Windows too.
        let alias = format!("git -c 'alias.majordomus-fallback=!{}' majordomus-fallback", fallback.replace('\'', "''"));
        (
            format!("{POSIX_LOOKUP} && {posix_setup}{command_line} || {{ {posix_cd}{fallback}; }}"),
            format!("{powershell_call}; if ($?) {{ exit 0 }} }}; {powershell_cd}{alias}; if ($?) {{ exit 0 }}; exit 2"),
        )
    } else {
        (
            // Status 2, from an older program that rejects a flag, would keep the agent from stopping.
            format!("! {POSIX_LOOKUP} || {posix_setup}{command_line} || exit 1"),
            format!("{powershell_call}; if (-not $?) {{ exit 1 }} }}; exit 0"),
        )
    };
    format!("{PREAMBLE}{posix} #> | Out-Null; {powershell}")
}

/// Returns the POSIX code that runs if the program is missing or has crashed: it denies if a branch that could be the
/// trunk has command rules. The code has no double quote, which Windows PowerShell would drop from an argument.
fn format_fallback(agent: Agent, scope: HookScope) -> String {
    let condition = match scope {
        HookScope::User => {
            format!("git config --get-all {} 2>/dev/null | grep -qx {agent} && ", HookFeature::Hooks.get_key())
        }
        _ => String::new(),
    };
    format!(
        "if {condition}{{ git config {}; echo HEAD; git for-each-ref --format='%(refname)' \
         'refs/remotes/*/HEAD' 'refs/**/main' 'refs/**/master'; }} 2>/dev/null | sed 's|$|:{CONFIG_PATH}|' \
         | git cat-file --batch 2>/dev/null | grep -Eq '^[^#]*commands.?[[:blank:]]*='; then echo '{PROGRAM_NAME} is \
         missing or failed, and this repository has approval rules for commands, so nothing was run. Tell the user.' \
         >&2; exit 2; fi",
        ConfigKey::Trunk
    )
}

/// Returns whether `agent install` of any release wrote `command`. Returns false for a user-written command that calls
/// the program.
pub fn is_managed_hook_command(command: &str) -> bool {
    command.trim_start_matches(PREAMBLE).trim_start_matches("! ").starts_with(POSIX_LOOKUP)
        && command.contains(&format!("{PROGRAM_NAME} hook "))
}
