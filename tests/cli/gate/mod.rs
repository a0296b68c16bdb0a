//! Tests of pre-push and pre-receive with real `git push` commands.

mod approvals;
mod coverage;
mod policy;
mod policy_diff;
mod records;
mod scan;
mod server;

use crate::support::{CliOutput, Machine, TestEnvironment};

const CLEAN_SCRIPT: &str = "#!/bin/sh\necho one\necho two\necho three\necho four\necho five\necho six\necho seven\n";

/// Returns a script that runs a pager on each of `files`.
fn build_pager_script(files: &[&str]) -> String {
    files.iter().fold(CLEAN_SCRIPT.to_owned(), |script, file| format!("{script}less {file}\n"))
}

fn install_gate_hook(machine: &Machine, hook: &str) {
    let hooks_directory = machine.run_shell("git rev-parse --git-path hooks");
    machine.write_file(
        &format!("{hooks_directory}/{hook}"),
        format!("#!/bin/sh\nexec git-majordomus hook {hook} \"$@\"\n"),
    );
    machine.run_shell(&format!("chmod +x '{hooks_directory}/{hook}'"));
}

/// Installs pre-receive on the server and pre-push in each of `clones`.
fn install_gate_hooks(test_env: &TestEnvironment, clones: &[&Machine]) {
    install_gate_hook(&test_env.get_server(), "pre-receive");
    clones.iter().for_each(|clone| install_gate_hook(clone, "pre-push"));
}

impl Machine {
    /// Asserts that both hooks accept the push with no output on stderr.
    #[track_caller]
    fn assert_push_accepted(&self, arguments: &str) {
        let output = self.try_run_shell(&format!("git push -q {arguments}")).assert_exit_code(0);
        assert_eq!(output.stderr, "");
    }

    /// Asserts that each hook independently rejects the push with `expected_reason`. Returns the output of the server's
    /// rejection.
    #[track_caller]
    fn assert_push_rejected(&self, arguments: &str, expected_reason: &str) -> CliOutput {
        self.try_run_shell(&format!("git push -q --dry-run {arguments}"))
            .assert_exit_code(1)
            .assert_output_contains(expected_reason)
            .assert_output_excludes("remote: ");
        self.assert_push_rejected_by_server(arguments, expected_reason)
    }

    #[track_caller]
    fn assert_push_rejected_by_server(&self, arguments: &str, expected_reason: &str) -> CliOutput {
        let output = self.try_run_shell(&format!("git push -q --no-verify {arguments}"));
        output
            .assert_exit_code(1)
            .assert_output_contains(expected_reason)
            .assert_output_contains("pre-receive hook declined")
    }
}
