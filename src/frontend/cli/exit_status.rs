//! The exit statuses of the command line.

use std::process::ExitCode;

use crate::ops::run::ChildTermination;
use crate::util::diagnostic::Outcome;

pub fn to_exit_code(outcome: Outcome) -> ExitCode {
    ExitCode::from(match outcome {
        Outcome::Success => 0,
        Outcome::Failed => 1,
        Outcome::InvalidUsage => 2,
        Outcome::Refused => 10,
        Outcome::Pending => 11,
        Outcome::CustomStatus(status) => status,
    })
}

/// Returns the outcome of `run`: the program's own exit status, or the one that timeout(1) and shells use.
pub fn to_child_outcome(termination: ChildTermination) -> Outcome {
    Outcome::CustomStatus(match termination {
        ChildTermination::Exited(status) => status,
        ChildTermination::TimedOut => 124,
        ChildTermination::NotExecutable => 126,
        ChildTermination::NotFound => 127,
    })
}
