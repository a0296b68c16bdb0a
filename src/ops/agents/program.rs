//! The names under which agents and users run this program.

/// The file name of the executable, without a platform suffix.
pub const PROGRAM_NAME: &str = "git-majordomus";
/// The prefix of suggested commands.
pub const BASE_COMMAND: &str = "git majordomus";
