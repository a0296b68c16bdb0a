//! Maps the path of an interpreter to its shell dialect.

use crate::shell::Dialect;

/// Returns the dialect of the shell `program`, or `None` if it is not a supported shell.
pub fn get_shell_dialect(program: &str) -> Option<Dialect> {
    match get_file_name(program).trim_end_matches(".exe") {
        "sh" | "dash" | "ash" => Some(Dialect::Sh),
        "bash" | "ksh" | "mksh" | "bashio" => Some(Dialect::Bash),
        "zsh" => Some(Dialect::Zsh),
        "bats" => Some(Dialect::Bats),
        _ => None,
    }
}

pub fn get_file_name(program: &str) -> &str {
    program.rsplit(['/', '\\']).next().unwrap_or(program)
}
