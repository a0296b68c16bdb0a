//! Tests 16 concurrent writers across clones and worktrees while `git gc --prune=now` runs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crate::support::{Machine, TestEnvironment};

fn publish_steps(writer: &Machine, step_count: usize) {
    for step in 0..step_count {
        writer.publish_handover(&format!("Step {step}"), "--sync --timeout 5m");
    }
}

#[test]
fn concurrent_writers_converge_and_reader_misses_no_lineage() {
    let step_count: usize = std::env::var("MAJORDOMUS_STEPS").map_or(2, |step_count| step_count.parse().unwrap());
    let test_env = TestEnvironment::new();
    let clones = test_env.create_trusted_clones(["a", "b", "c", "d"]);
    let mut writers = Vec::new();
    for clone in &clones {
        for worktree_index in 0..4 {
            clone.run_shell(&format!("git worktree add -qb work-{0} ../tree-{worktree_index}", writers.len()));
            writers.push(clone.with_directory(format!("../tree-{worktree_index}")));
            writers.last().unwrap().publish_handover("First", "");
        }
    }

    let is_done = &AtomicBool::new(false);
    let observed_clone = &clones[0];
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                // gc may fail to acquire a lock, which is not under test.
                observed_clone.try_run_shell("git gc -q --prune=now");
            }
        });
        scope.spawn(|| {
            let mut previous_count = 4;
            while !is_done.load(Ordering::Relaxed) {
                let status = observed_clone.get_status();
                let lineage_count = status["lines"].as_array().unwrap().len();
                assert!(lineage_count >= previous_count, "{status:#}");
                previous_count = lineage_count;
            }
        });
        let handles: Vec<_> =
            writers.iter().map(|writer| scope.spawn(move || publish_steps(writer, step_count))).collect();
        let failure_count = handles.into_iter().filter_map(|writer| writer.join().err()).count();
        is_done.store(true, Ordering::Relaxed);
        assert_eq!(failure_count, 0);
    });

    for clone in &clones {
        clone.sync_handovers();
        clone.run_shell("git fsck --no-dangling");
        assert_eq!(clone.run_json("continuity verify", 0)["admitted"], 16 * (step_count + 1));
        assert_eq!(clone.get_status()["lines"], clones[0].get_status()["lines"]);
        assert_eq!(clone.get_status()["resumable"].as_array().unwrap().len(), 16);
    }
}

#[test]
fn prune_between_object_and_ref_writes_loses_nothing() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    // git runs this hook just before the ref is created.
    laptop.write_file(".git/hooks/reference-transaction", "#!/bin/sh\n[ $1 != prepared ] || git prune --expire=now");
    laptop.run_shell("chmod +x .git/hooks/reference-transaction");
    laptop.publish_handover("Survives", "");
    laptop.run_shell("git fsck --no-dangling && ! ls .git/objects/pack/*.keep");
    laptop.run_cli("continuity show").assert_exit_code(0).assert_output_contains("Survives");
}
