//! Crash recovery removes the lock files of our own killed git, and no others.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::transaction_kill::{TransactionState, kill_during_transaction};
use crate::support::{Machine, TestEnvironment};

fn list_locks(machine: &Machine) -> String {
    machine.run_shell("find .git -name '*.lock' -not -path '.git/majordomus/*' -o -name packed-refs.new | sort")
}

#[test]
fn locks_outside_the_killed_update_are_kept() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    kill_during_transaction(&laptop, "continuity publish -m One", TransactionState::Prepared, "refs/majordomus/");
    assert!(list_locks(&laptop).contains("refs/majordomus/continuity/"));
    let foreign_locks =
        ".git/packed-refs.lock\n.git/packed-refs.new\n.git/refs/remotes/origin/main.lock\n.git/shallow.lock";
    foreign_locks.lines().for_each(|path| laptop.write_file(path, ""));
    laptop.publish_handover("Two", "");
    assert_eq!(list_locks(&laptop), foreign_locks);
}

#[test]
fn packed_refs_lock_of_a_killed_deletion_is_removed() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let retract_command = format!("continuity retract {} --yes", laptop.publish_handover("One", ""));
    kill_during_transaction(&laptop, &retract_command, TransactionState::Prepared, " 0\\{40\\} refs/majordomus/");
    assert!(list_locks(&laptop).contains("packed-refs.lock"));
    laptop.run_cli(&retract_command).assert_exit_code(0);
    laptop.sync_handovers();
    assert_eq!(list_locks(&laptop), "");
}

#[test]
fn lock_of_running_git_is_kept_within_killed_update_scope() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.run_shell("git branch deleted && git pack-refs --all && git worktree add -q --detach ../linked");
    let retract_command = format!("continuity retract {} --yes", laptop.publish_handover("One", ""));
    kill_during_transaction(&laptop, &retract_command, TransactionState::Prepared, " 0\\{40\\} refs/majordomus/");
    laptop.run_shell("find .git -name '*.lock' -not -path '.git/majordomus/*' -delete; rm -f .git/packed-refs.new");

    let mut command = laptop.with_directory("../linked").build_command("git");
    let mut git = command.args(["update-ref", "--stdin"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdin = git.stdin.take().unwrap();
    let mut replies = BufReader::new(git.stdout.take().unwrap()).lines();
    stdin.write_all(b"start\ndelete refs/heads/deleted\nprepare\n").unwrap();
    assert!(replies.any(|reply| reply.unwrap() == "prepare: ok"));

    laptop.publish_handover("Two", "");
    assert!(list_locks(&laptop).contains("packed-refs.lock"));
    stdin.write_all(b"commit\n").unwrap();
    drop(stdin);
    assert!(git.wait().unwrap().success());
}
