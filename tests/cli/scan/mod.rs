//! Tests of the `scan` and `explain` commands.

mod baseline;
mod cache;
mod extraction;
mod fix;
mod invalid_input;
mod library;
mod mutation;
mod output;
mod selection;
mod waivers;

use serde_json::Value;

use crate::support::{Machine, TestEnvironment};

/// Creates a directory that contains `files` and is not a repository.
fn create_directory(files: &[(&str, &str)]) -> (TestEnvironment, Machine) {
    let test_env = TestEnvironment::new_empty();
    let machine = test_env.create_machine("laptop").with_env("GIT_CEILING_DIRECTORIES", test_env.root());
    files.iter().for_each(|(path, content)| machine.write_file(path, content));
    (test_env, machine)
}

/// Creates a repository with `files` committed.
fn create_repository(files: &[(&str, &str)]) -> (TestEnvironment, Machine) {
    let (test_env, machine) = create_directory(files);
    machine.run_shell("git init -q && git add -A && git commit -q --allow-empty -m Start");
    (test_env, machine)
}

fn get_findings(report: &Value) -> &[Value] {
    report["findings"].as_array().unwrap()
}

/// Runs `scan`, asserts that it has no diagnostics, and returns each finding as `path:line rule`.
#[track_caller]
fn scan_findings(machine: &Machine, arguments: &str) -> Vec<String> {
    let output = machine.run_cli(&format!("scan --format json {arguments}"));
    let report = output.parse_json();
    assert_eq!(report["diagnostics"], serde_json::json!([]), "{output}");
    output.assert_exit_code(if get_findings(&report).is_empty() { 0 } else { 10 });
    get_findings(&report).iter().map(|finding| format_location(finding).replace('"', "")).collect()
}

fn format_location(finding: &Value) -> String {
    format!("{}:{} {}", finding["path"], finding["line"], finding["rule"])
}

const NO_FINDINGS: [&str; 0] = [];
