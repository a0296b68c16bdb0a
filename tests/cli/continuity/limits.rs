//! Tests that oversized input is rejected immediately and with bounded memory.

use crate::support::{CliOutput, Machine, TestEnvironment};

/// Runs the CLI with 1 GB of address space and an infinite stdin.
fn run_with_memory_limit(machine: &Machine, arguments: &str) -> CliOutput {
    machine.try_run_shell(&format!("ulimit -v 1000000; yes | git majordomus {arguments}"))
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a working ulimit -v")]
fn rejects_unbounded_input() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let id = laptop.publish_handover("First", "");
    for (arguments, status, expected_message) in [
        ("continuity publish -", 10, "64 KiB"),
        ("continuity publish /dev/zero", 10, "64 KiB"),
        (&format!("continuity retract {id} --yes --key /dev/zero"), 10, "64 KiB"),
        ("trust add desktop -", 2, "public key"),
        ("decision ask -", 1, "256 KiB"),
        ("check -", 1, "1 MiB"),
    ] {
        run_with_memory_limit(&laptop, arguments).assert_exit_code(status).assert_output_contains(expected_message);
    }
    run_with_memory_limit(&laptop.with_env("MAJORDOMUS_DEVICE_KEY", "/dev/zero"), "device")
        .assert_exit_code(1)
        .assert_output_contains("64 KiB")
        .assert_output_contains("restore");

    laptop.run_shell("git config majordomus.signersFile /dev/zero; ln -sf /dev/zero .git/majordomus/positions.json");
    let status = run_with_memory_limit(&laptop, "continuity status").assert_exit_code(0);
    status
        .assert_output_contains("signers_unreadable")
        .assert_output_contains("positions.json: it is larger than the limit of 16 MiB")
        .assert_output_contains("First");
}

#[test]
fn body_of_maximum_size_is_synced() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let body = "\"\n".repeat(32 << 10);
    laptop.run_with_stdin("continuity publish - --sync", body.replace('\n', "\r\n")).assert_exit_code(0);
    assert_eq!(desktop.run_json("continuity resume --sync", 0)["body"], body);
}
