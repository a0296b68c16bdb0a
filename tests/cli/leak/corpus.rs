//! Measures the false positive rate on real commit messages.

use std::env;
use std::process::Command;

use git_majordomus::leak::{self, LeakScanner};

use crate::support::CliOutput;

/// Prints each refused line for manual review. The command to run it is in docs/leaks.md.
#[test]
#[ignore = "needs clones of public repositories, listed in LEAK_CORPUS"]
fn few_commit_messages_are_refused() {
    let leak_scanner = LeakScanner::new(None, &[]);
    let (mut message_count, mut secret_count) = (0, 0);
    for repository in env::split_paths(&env::var_os("LEAK_CORPUS").expect("LEAK_CORPUS lists repositories")) {
        let mut git = Command::new("git");
        git.arg("-C").arg(&repository).args(["log", "-z", "--no-merges", "--format=%B"]);
        let log = CliOutput::from_command(git, "").assert_exit_code(0).stdout;
        let (mut total_count, mut refused_count, mut repository_secret_count, mut frozen_rule_count) = (0, 0, 0, 0);
        for message in log.split_terminator('\0') {
            let leaks = leak_scanner.find_leaks(message);
            for leak in &leaks {
                println!("  {}: {}", leak.kind, message.lines().nth(leak.line_number - 1).unwrap().trim());
            }
            total_count += 1;
            refused_count += usize::from(!leaks.is_empty());
            repository_secret_count += usize::from(leaks.iter().any(|leak| leak.kind.get_code() == leak::SECRET));
            frozen_rule_count += usize::from(!leak::find_leaks(message).is_empty());
        }
        println!(
            "{}: {total_count} messages, {refused_count} refused, {repository_secret_count} for a secret, {frozen_rule_count} by the frozen rules",
            repository.display()
        );
        assert!(refused_count * 200 < total_count);
        (message_count, secret_count) = (message_count + total_count, secret_count + repository_secret_count);
    }
    assert!(secret_count * 5000 < message_count, "{secret_count} of {message_count} is 0.02% or more");
}
