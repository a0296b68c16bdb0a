//! Tests for `run` and `env`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::{TestEnvironment, get_codes};

#[test]
fn forwards_output_and_exit_status() {
    let test_env = TestEnvironment::new_empty();
    let machine = test_env.create_machine("laptop");
    let output = machine.run_cli("run -- sh -c 'echo out; echo err >&2; exit 3'").assert_exit_code(3);
    assert_eq!((output.stdout.as_str(), output.stderr.as_str()), ("out\n", "err\n"));
    machine.run_cli("run sh -c 'kill -9 $$'").assert_exit_code(137);
    machine
        .run_cli("run -- no-such-program")
        .assert_exit_code(127)
        .assert_output_contains("cannot start no-such-program");
    assert_eq!(machine.run_cli("run -- echo --format json '$HOME'").stdout, "--format json $HOME\n");
    assert_eq!(
        machine
            .run_cli("run --format json -- echo noise")
            .assert_exit_code(0)
            .assert_output_contains("noise")
            .parse_json()["status"],
        0
    );
}

#[test]
fn stdin_is_empty_without_stdin_flag() {
    let test_env = TestEnvironment::new_empty();
    let machine = test_env.create_machine("laptop");
    assert_eq!(machine.run_with_stdin("run -- cat", "text").assert_exit_code(0).stdout, "");
    assert_eq!(machine.run_with_stdin("run --stdin -- cat", "text").assert_exit_code(0).stdout, "text");
}

#[test]
fn rejects_blocking_command() {
    let test_env = TestEnvironment::new_empty();
    let machine = test_env.create_machine("laptop");
    let report = machine.run_json("run -- sh -c 'touch started; tail -f /dev/null'", 10);
    assert_eq!(report["findings"][0]["rule"], "never-exits");
    machine.run_shell("test ! -e started");
    assert_eq!(
        machine.run_cli("run -- vim notes").assert_exit_code(10).assert_output_contains("is an editor").stdout,
        ""
    );
}

#[test]
fn editor_fails_immediately_without_commit() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop").with_env("GIT_EDITOR", "true");
    let original_head = laptop.run_shell("git rev-parse HEAD");
    laptop
        .run_cli("run -- git commit --amend --allow-empty --date=2001-01-01T00:00:00")
        .assert_exit_code(1)
        .assert_output_contains("no editor can be opened here");
    assert_eq!(laptop.run_shell("git rev-parse HEAD"), original_head);
}

#[test]
fn timeout_kills_and_reports_all_processes() {
    let test_env = TestEnvironment::new_empty();
    let machine = test_env.create_machine("laptop");
    machine.write_file("job", "trap '' TERM; sleep 1001 & echo $! >child; while :; do sleep 1; done");
    let report = machine.run_json("run --timeout 1s -- sh job", 124);
    assert_eq!(get_codes(&report["diagnostics"]), ["timed_out"]);
    assert!(report["still_running"].as_array().unwrap().contains(&"sleep 1001".into()), "{report}");
    // If no process reaps orphans, the child remains as a zombie with an empty command line.
    machine.run_shell(
        "sleep 0.2; ! kill -0 $(cat child) || test -z \"$(tr -d '\\0' </proc/$(cat child)/cmdline)\" -a -d /proc/self",
    );
    machine
        .run_cli("run --timeout 100ms -- sleep infinity")
        .assert_exit_code(124)
        .assert_output_contains("still running: sleep infinity");
    machine.run_cli("run --timeout 0 -- true").assert_exit_code(2);
}

#[test]
fn forwards_signals_to_program() {
    let test_env = TestEnvironment::new_empty();
    let machine = test_env.create_machine("laptop");
    let mut command = machine.build_cli_command(
        "run --timeout 30s -- sh -c 'trap \"exit 42\" TERM; echo ready; while :; do sleep 0.1; done'",
    );
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    machine.run_shell(&format!("kill -TERM {}", child.id()));
    assert_eq!(child.wait().unwrap().code(), Some(42));
}

#[test]
fn env_matches_run_environment_and_auto_confirms_nothing() {
    let test_env = TestEnvironment::new_empty();
    let machine = test_env.create_machine("laptop");
    let run_environment = machine.run_cli("run -- env").assert_exit_code(0).stdout;
    let eval_environment = machine.run_shell("eval \"$(git majordomus env)\"; env");
    let plain_output = machine.run_cli("env --plain").assert_exit_code(0).stdout;
    for line in plain_output.lines() {
        assert!(
            [&run_environment, &eval_environment]
                .iter()
                .all(|environment| environment.lines().any(|assignment| assignment == line)),
            "{line}"
        );
        assert!(!line.to_lowercase().contains("yes"), "{line}");
    }
    let variables = &machine.run_json("env", 0)["variables"];
    assert_eq!(
        ["PAGER", "GIT_PAGER", "CI", "TERM"].map(|name| variables[name].as_str().unwrap()),
        ["cat", "cat", "true", "dumb"]
    );
    assert_eq!(variables.as_object().unwrap().len(), plain_output.lines().count());
}
