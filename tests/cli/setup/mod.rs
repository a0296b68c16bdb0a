//! Tests `init`, `doctor`, `uninstall` and the installed files.

mod doctor;
mod first_use;
mod forges;
mod git_config;
mod git_versions;
mod hook_managers;
mod hooks;
mod init;
mod lfs;
mod logging;
mod manual;
mod server;
mod team_sync;
mod trunk_changes;
mod uninstall;

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use crate::support::{CliOutput, ForgedRecord, Machine, get_codes};

const BLOCKING_SCRIPT: &str = "#!/bin/sh\nless notes.txt\n";
/// A third-party hook that writes its arguments and stdin to `~/theirs`.
const THIRD_PARTY_HOOK: &str = "#!/bin/sh\n{ echo \"$@\"; cat; } >\"$HOME/theirs\"\n";

impl Machine {
    /// Returns the contents of `.git/config` and `.git/hooks`.
    fn snapshot_hook_setup(&self) -> String {
        self.read_file(".git/config") + &self.snapshot_directory(".git/hooks")
    }

    /// Runs `init` with `options`, then the commands in its report. Returns the report.
    #[track_caller]
    fn init_and_commit(&self, options: &str) -> Value {
        let report = self.run_json(&format!("init {options}"), 0);
        for command in report["commands"].as_array().unwrap() {
            self.run_shell(command.as_str().unwrap());
        }
        report
    }

    fn write_executable(&self, path: &str, content: impl AsRef<[u8]>) {
        self.write_file(path, content);
        self.run_shell(&format!("chmod +x '{path}'"));
    }

    /// Pushes a commit that adds `BLOCKING_SCRIPT`, then restores the checkout.
    fn push_blocking_script(&self, options: &str) -> CliOutput {
        self.write_file("waits.sh", BLOCKING_SCRIPT);
        self.run_shell("git add waits.sh && git commit -q --no-verify -m 'Add a script that waits' waits.sh");
        let output = self.try_run_shell(&format!("git push {options} origin HEAD:refs/heads/faulty"));
        self.run_shell("git reset -q HEAD~ && rm waits.sh");
        output
    }

    /// Asserts that the pre-push hook rejects a blocking script exactly once and accepts a valid commit.
    #[track_caller]
    fn assert_pre_push_gate_active(&self) {
        let output = self
            .push_blocking_script("--dry-run")
            .assert_exit_code(1)
            .assert_output_contains("waits.sh")
            .assert_output_excludes("remote: ");
        assert_eq!(format!("{output}").matches("refused this push").count(), 1, "{output}");
        self.run_shell("git commit -q --no-verify --allow-empty -m Valid && git push -q origin +HEAD:refs/heads/valid");
    }

    #[track_caller]
    fn assert_pre_push_gate_inactive(&self) {
        self.push_blocking_script("--dry-run").assert_exit_code(0);
    }

    /// Asserts that the server rejects a blocking script pushed from this clone and accepts a valid commit.
    #[track_caller]
    fn assert_server_gate_active(&self) {
        self.push_blocking_script("--no-verify")
            .assert_exit_code(1)
            .assert_output_contains("waits.sh")
            .assert_output_contains("pre-receive hook declined");
        self.run_shell("git commit -q --allow-empty -m Valid && git push -q --no-verify origin +HEAD:refs/heads/valid");
    }

    /// Returns a validly signed record that belongs to another repository.
    fn create_foreign_record(&self) -> ForgedRecord {
        let key = self.get_device_key();
        let mut document = self.build_record_json(&key, "handover", &[], self.build_handover_payload("Elsewhere."));
        document["repository"] = "another".into();
        self.forge_record(&key, &document, &[])
    }

    /// Runs `doctor`, asserts its exit `status`, and returns the diagnostic with `code`.
    #[track_caller]
    fn get_doctor_diagnostic(&self, code: &str, status: i32) -> Value {
        find_diagnostic(&self.run_json("doctor", status), code)
    }

    #[track_caller]
    fn assert_doctor_passes(&self) {
        let report = self.run_json("doctor", 0);
        assert!(report["checks"].as_array().unwrap().iter().all(|check| check["verdict"] == "ok"), "{report:#}");
    }

    /// Runs the commands in the hint of `diagnostic`: all lines after the first, or else each command in backticks.
    #[track_caller]
    fn run_hint_command(&self, diagnostic: &Value) {
        let hint = diagnostic["hint"].as_str().unwrap();
        let script = hint.split_once('\n').map_or_else(|| extract_quoted_commands(hint), |(_, lines)| lines.to_owned());
        assert!(!script.is_empty(), "{hint}");
        self.run_shell(&script);
    }

    /// Returns a listing of every file under `directory`, with its mode and checksum.
    fn snapshot_directory(&self, directory: &str) -> String {
        self.run_shell(&format!(
            "find '{directory}' -type f -exec cksum {{}} + -perm -100 -print -o -type l -print 2>/dev/null | sort"
        ))
    }

    /// Returns this machine with a git wrapper that reports `version`, which controls `init` regardless of the
    /// installed git.
    fn with_fake_git_version(&self, version: &str) -> Self {
        let directory = self.home.join(format!("git-{version}"));
        let real_git_path = self.run_shell("command -v git");
        let script = format!(
            "#!/bin/sh\n[ \"$1\" != version ] || exec echo git version {version}\nexec '{real_git_path}' \"$@\"\n"
        );
        self.write_executable(directory.join("git").to_str().unwrap(), script);
        self.with_git(&directory)
    }

    /// Returns this machine with a git that reports no support for config-based hooks, including in commands started by
    /// `git`.
    fn with_file_hooks_only(&self) -> Self {
        let machine = self.with_fake_git_version("2.39.0");
        let directory = machine.home.join("git-2.39.0");
        let exec_path = PathBuf::from(self.run_shell("git --exec-path"));
        for helper in fs::read_dir(exec_path).unwrap().flatten().filter(|helper| helper.file_name() != "git") {
            symlink(helper.path(), directory.join(helper.file_name())).unwrap();
        }
        machine.with_env("GIT_EXEC_PATH", directory)
    }

    /// Returns this machine with `core.hooksPath` set to empty, as Gemini CLI does for its commands.
    fn with_gemini_environment(&self) -> Self {
        self.with_env("GIT_CONFIG_COUNT", "1")
            .with_env("GIT_CONFIG_KEY_0", "core.hooksPath")
            .with_env("GIT_CONFIG_VALUE_0", "")
    }

    /// Returns this machine with a PATH that does not contain `git-majordomus`.
    fn without_binary_on_path(&self) -> Self {
        let path = env::var_os("PATH").unwrap();
        let directories = env::split_paths(&path).filter(|directory| !directory.join("git-majordomus").exists());
        self.with_env("PATH", env::join_paths(directories).unwrap())
    }
}

fn extract_quoted_commands(hint: &str) -> String {
    hint.split('`').skip(1).step_by(2).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn find_diagnostic(report: &Value, code: &str) -> Value {
    let index = get_codes(&report["diagnostics"]).iter().position(|actual_code| *actual_code == code);
    report["diagnostics"][index.unwrap_or_else(|| panic!("no {code} in {report:#}"))].clone()
}

/// Returns the snippet that the `hook_not_live` hint in `report` suggests adding to a third-party file.
#[track_caller]
fn extract_hook_snippet(report: &Value) -> String {
    let hook_diagnostic = find_diagnostic(report, "hook_not_live");
    format!("{}\n", hook_diagnostic["hint"].as_str().unwrap().split_once('\n').unwrap().1.trim_end())
}

/// Returns the absolute path of `path` in this project's source tree.
fn get_project_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
