//! Tests `MAJORDOMUS_LOG`.

use std::net::TcpListener;
use std::thread;

use regex::Regex;

use crate::support::{CliOutput, TestEnvironment, create_fake_token};

/// Returns a password that no leak rule recognizes by its format.
fn create_fake_password() -> String {
    ["plum", "pudding"].join("")
}

/// Starts a server that closes every connection, and returns its URL with `user_info`.
fn start_closing_server(user_info: &str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{user_info}@{}/work.git", listener.local_addr().unwrap());
    thread::spawn(move || listener.incoming().for_each(drop));
    url
}

fn assert_log_matches(output: &CliOutput, pattern: &str) {
    assert!(
        Regex::new(&format!(r"(?m)^debug: \S+: {pattern}")).unwrap().is_match(&output.stderr),
        "{pattern}\n{output}"
    );
}

#[test]
fn log_shows_trunk_policy_and_git_calls_without_credentials() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let password = create_fake_password();
    laptop.run_shell(&format!("git remote set-url origin {}", start_closing_server(&format!("ada:{password}"))));

    let output = laptop.with_env("MAJORDOMUS_LOG", "debug").run_cli("continuity sync --format json");
    let output = output.assert_exit_code(10).assert_output_excludes(&password);
    assert_log_matches(&output, "trunk: .*main");
    assert_log_matches(&output, "policy: ");
    assert_log_matches(&output, r"`git fetch` took [\d.]+.?s \(exit status: 128\)");
    assert_eq!(output.parse_json()["diagnostics"][0]["code"], "remote_unreachable");
}

#[test]
fn dropped_error_is_logged_with_secrets_masked_and_control_characters_escaped() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let password = create_fake_password();
    let token = create_fake_token();
    let variable_value = "Kx4Tn8".repeat(4);
    let url = start_closing_server(&password);
    // `init` names the device after the host, and ignores a failure of `hostname`.
    let script = format!("#!/bin/sh\nprintf 'begin {url} {token} {variable_value} \\033[2J\\nend' >&2\nexit 1\n");
    laptop.write_file("../stubs/hostname", script);

    let machine = laptop.with_env("MAJORDOMUS_LOG", "debug").with_env("DEPLOY_TOKEN", &variable_value);
    let output = machine.try_run_shell("chmod +x ~/stubs/hostname && PATH=~/stubs:$PATH git majordomus init");
    assert_log_matches(&output, r"failed to .* \(ignored\): .*begin( \[masked\]){3} \\\S+\[2J\\nend$");
    for text in [&password, &token, &variable_value, "\x1b"] {
        assert!(!output.stderr.contains(text), "{output}");
    }
}

#[test]
fn logging_is_off_unless_the_level_is_debug() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.run_cli("continuity sync").assert_exit_code(0).assert_output_excludes("debug:");
    for (level, is_enabled) in [("", false), ("off", false), ("DEBUG", true)] {
        let output = laptop.with_env("MAJORDOMUS_LOG", level).run_cli("continuity sync").assert_exit_code(0);
        assert_eq!(output.stderr.contains("debug:"), is_enabled, "{output}");
    }
}
