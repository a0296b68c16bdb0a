//! Kills a command at a fixed point of a ref transaction, from git's `reference-transaction` hook.

use crate::support::Machine;

const HOOK_PATH: &str = ".git/hooks/reference-transaction";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransactionState {
    /// git holds the ref locks, and has not changed any ref.
    Prepared,
    /// git has changed the refs, and the command has not seen the result.
    Committed,
}

/// Runs the CLI with `arguments`, and kills it when the first transaction with an update that matches the regular
/// expression `pattern` reaches `state`. Panics if there is no such transaction.
///
/// On Linux, git is killed too and leaves its lock files. Only there can the next command remove them.
#[track_caller]
pub fn kill_during_transaction(machine: &Machine, arguments: &str, state: TransactionState, pattern: &str) {
    let state_argument = match state {
        TransactionState::Prepared => "prepared",
        TransactionState::Committed => "committed",
    };
    let git_pid = if cfg!(target_os = "linux") { "$PPID" } else { "" };
    // The command is stopped first, so that it cannot react to the exit of git.
    let hook = format!(
        "#!/bin/sh\n[ \"$1\" = {state_argument} ] && grep -q '{pattern}' || exit 0\nrm \"$0\"\n\
         kill -STOP $CLI_PID\nkill -KILL {git_pid} $CLI_PID\nexit 1\n"
    );
    machine.write_file(HOOK_PATH, hook);
    let output =
        machine.try_run_shell(&format!("chmod +x {HOOK_PATH}; export CLI_PID=$$; exec git-majordomus {arguments}"));
    assert!(
        !machine.working_directory.join(HOOK_PATH).exists(),
        "`{arguments}` updated no ref like {pattern}: {output}"
    );
    output.assert_killed();
}
