//! Tests system failures: each produces a clear error with a hint, and loses no data.

use serde_json::json;

use crate::support::{CliOutput, Machine, TestEnvironment, get_codes};

/// Runs `script` in a separate mount namespace in which `.git` is on a 2 MiB tmpfs.
fn run_on_small_tmpfs(machine: &Machine, script: &str) -> CliOutput {
    machine.write_file(
        "../script",
        format!("cp -a .git ../saved; mount -t tmpfs -o size=2m none .git; cp -a ../saved/. .git; cd .\n{script}"),
    );
    machine.try_run_shell("unshare --map-root-user --mount sh -e ../script")
}

#[test]
#[ignore = "needs Linux user namespaces"]
fn full_disk_reports_error_and_loses_no_record() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.publish_handover("First", "");
    // Free one more block per iteration, so that each write fails in turn.
    let script = r#"
        cat /dev/zero >.git/filler 2>/dev/null || true
        git majordomus continuity status | grep -q First
        until git majordomus continuity publish -m Second >/dev/null 2>../error; do
            grep -q 'free some disk space' ../error || { cat ../error; exit 1; }
            echo refused
            [ -z "$(ls .git/objects/pack | grep tmp)" ]
            git prune; truncate -s -4096 .git/filler; [ $((tries += 1)) -lt 40 ]
        done
        rm .git/filler; git fsck --no-dangling; git majordomus continuity publish -m Third >/dev/null
        git majordomus continuity log --all | cut -c1-4 | tr -d '\n'"#;
    run_on_small_tmpfs(&laptop, script)
        .assert_exit_code(0)
        .assert_output_contains("refused\nrefused")
        .assert_output_contains("refused\n● ● ● ")
        .assert_output_excludes("● ● ● ●");
}

#[test]
#[ignore = "needs Linux user namespaces"]
fn read_only_git_directory_allows_reads_and_rejects_writes() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.publish_handover("First", "");
    let script = "rm -r .git/majordomus/cache; mount -o remount,ro .git
        for reader in status plan log show verify; do git majordomus continuity $reader >/dev/null; done
        for writer in 'publish -m Second' resume sync close; do
            git majordomus continuity $writer 2>&1 | grep -q 'give this account access'
        done";
    run_on_small_tmpfs(&laptop, script).assert_exit_code(0);
}

#[test]
fn recovers_from_lost_device_key() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let first_id = laptop.publish_handover("First", "");
    laptop.run_shell("rm ~/.local/state/majordomus/device");
    let plan = laptop.run_json("continuity plan", 10);
    assert_eq!(get_codes(&plan["blockers"]), ["origin_untrusted"]);
    laptop.run_blocker_commands(&plan);
    assert_eq!(laptop.run_json("continuity publish -m Second --sync", 0)["record"]["parents"], json!([first_id]));
}

#[test]
fn reports_clock_skew_and_keeps_lineage_linear() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.publish_handover("First", "");
    laptop
        .with_time("2001-01-01T00:00:00Z")
        .run_cli("continuity publish -m Past")
        .assert_exit_code(0)
        .assert_output_contains("before its parent");
    laptop.with_time("2099-01-01T00:00:00Z").publish_handover("Future", "");
    laptop
        .run_cli("continuity resume")
        .assert_exit_code(0)
        .assert_output_contains("ahead of this machine's clock")
        .assert_output_contains("Future");
    laptop
        .with_time("1969-01-01T00:00:00Z")
        .run_cli("continuity publish -m Older")
        .assert_exit_code(10)
        .assert_output_contains("set the clock");
    assert_eq!(laptop.get_status()["lines"][0]["state"], "linear");
}

#[test]
fn sync_recovers_from_dropped_connection() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    laptop.publish_handover("First", "");
    for (machine, program, key) in [(&laptop, "receive-pack", "receivepack"), (&desktop, "upload-pack", "uploadpack")] {
        machine.run_shell(&format!("git config remote.origin.{key} 'dd bs=1 count=250 2>/dev/null | git {program}'"));
        assert_eq!(
            get_codes(&machine.run_json("continuity sync --timeout 5s", 10)["diagnostics"]),
            ["remote_unreachable"]
        );
        machine.run_shell(&format!("git config --unset remote.origin.{key}"));
        machine.sync_handovers();
    }
    desktop.run_cli("continuity resume").assert_exit_code(0).assert_output_contains("First");
}

#[test]
fn sync_restores_missing_local_objects() {
    for is_blob in [true, false] {
        let test_env = TestEnvironment::new();
        let laptop = test_env.create_clone("laptop");
        let id = laptop.publish_handover("First", "--sync");
        let path_suffix = if is_blob { format!(":{id}.json") } else { String::new() };
        let hex = laptop.run_shell(&format!("git rev-parse refs/majordomus/continuity/{id}{path_suffix}"));
        laptop.run_shell(&format!("rm -f .git/objects/{}/{}", &hex[..2], &hex[2..]));
        laptop.run_cli("continuity show").assert_exit_code(10).assert_output_contains("object_missing");
        laptop.sync_handovers();
        laptop.run_cli("continuity show").assert_exit_code(0).assert_output_contains("First");
    }
}
