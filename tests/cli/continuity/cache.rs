//! Tests that cached and uncached reads agree after any change to the refs or the cache.

use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::support::{Machine, TestEnvironment, corrupt_random_file};

const CACHE_DIRECTORY: &str = ".git/majordomus/cache";
/// The delay after which a new `packed-refs` file is old enough to be cached.
const MIN_PACKED_REFS_AGE: Duration = Duration::from_millis(60);

fn read_reports(machine: &Machine) -> [Value; 2] {
    ["status", "log --all"].map(|command| machine.run_json(&format!("continuity {command}"), 0))
}

fn read_reports_without_cache(machine: &Machine) -> [Value; 2] {
    machine.run_shell(&format!("mv {CACHE_DIRECTORY} ../aside"));
    let reports = read_reports(machine);
    machine.run_shell(&format!("rm -rf {CACHE_DIRECTORY} && mv ../aside {CACHE_DIRECTORY}"));
    reports
}

fn has_cached_refs(machine: &Machine) -> bool {
    machine.run_shell(&format!("ls {CACHE_DIRECTORY}")).contains("continuity.refs")
}

fn assert_cache_consistent_under_random_changes(laptop: &Machine, seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut ids = vec![laptop.publish_handover("First", ""), laptop.publish_handover("Other", "--new-line")];
    let mut commits: Vec<_> = ids.iter().map(|id| laptop.find_local_record(id).commit).collect();
    for step in 0..24 {
        let (id, commit) = (&ids[rng.usize(..ids.len())], &commits[rng.usize(..commits.len())]);
        let ref_prefix = ["majordomus", "majordomus-remotes/origin"][rng.usize(..2)];
        let name = format!("refs/{ref_prefix}/continuity/{id}");
        match rng.u8(..10) {
            0 | 1 => {
                ids.push(laptop.publish_handover(&format!("Step {step}"), ["", "--new-line"][rng.usize(..2)]));
                commits.push(laptop.find_local_record(&ids[ids.len() - 1]).commit);
            }
            2 => drop(laptop.run_shell(&format!("git update-ref --no-deref {name} {commit}"))),
            3 => drop(laptop.run_shell(&format!("git update-ref --no-deref -d {name}"))),
            4 => drop(laptop.run_shell(&format!("git symbolic-ref {name} refs/heads/main"))),
            5 => drop(laptop.run_cli(&format!("continuity retract {id} --yes"))),
            6 => drop(laptop.run_cli("continuity sync")),
            7 => corrupt_random_file(&laptop.working_directory.join(CACHE_DIRECTORY), &mut rng),
            _ => drop(laptop.run_shell(&format!("git pack-refs --all {}", ["", "--no-prune"][rng.usize(..2)]))),
        }
        thread::sleep(MIN_PACKED_REFS_AGE);
        assert_eq!(read_reports(laptop), read_reports_without_cache(laptop), "seed {seed}, step {step}");
    }
    assert!(has_cached_refs(laptop));
}

#[test]
fn warm_cold_and_corrupt_cache_give_same_reports() {
    for (seed, options) in [(1, ""), (2, "--object-format=sha256")] {
        let test_env = TestEnvironment::with_init_options(options);
        assert_cache_consistent_under_random_changes(&test_env.create_clone("laptop"), seed);
    }
}

#[test]
#[ignore = "needs the newest git"]
fn cache_gives_same_reports_with_reftable() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop").with_git(&crate::support::get_external_tool_path("conda/bin"));
    laptop.run_shell("git refs migrate --ref-format=reftable");
    assert_cache_consistent_under_random_changes(&laptop, 3);
}

/// Returns a clone with two records whose packed refs are cached, and the id of one record.
fn create_clone_with_cached_refs(test_env: &TestEnvironment) -> (Machine, String) {
    let laptop = test_env.create_clone("laptop");
    laptop.publish_handover("Other", "");
    let id = laptop.publish_handover("Packed", "--new-line");
    laptop.run_shell("git pack-refs --all");
    thread::sleep(MIN_PACKED_REFS_AGE);
    assert_eq!(laptop.get_status()["pending"], json!(2));
    assert!(has_cached_refs(&laptop));
    (laptop, id)
}

#[test]
fn loose_ref_overrides_cached_packed_ref() {
    for (command, target) in [("update-ref", "HEAD"), ("symbolic-ref", "refs/heads/main")] {
        let test_env = TestEnvironment::new();
        let (laptop, id) = create_clone_with_cached_refs(&test_env);
        let name = format!("refs/majordomus/continuity/{id}");
        laptop.run_shell(&format!("git {command} {name} {target}"));
        assert_eq!(laptop.get_status()["pending"], json!(1));
        laptop.run_shell(&format!("rm .git/{name}"));
        assert_eq!(laptop.get_status()["pending"], json!(2));
    }
}

#[test]
fn rereads_packed_refs_with_same_size_and_mtime() {
    let test_env = TestEnvironment::new();
    let (laptop, id) = create_clone_with_cached_refs(&test_env);
    let (commit, head) = (laptop.find_local_record(&id).commit, laptop.run_shell("git rev-parse HEAD"));
    laptop.run_shell(&format!(
        "cd .git && sed s/{commit}/{head}/ packed-refs >next && touch -r packed-refs next && mv next packed-refs"
    ));
    assert_eq!(laptop.get_status()["pending"], json!(1));
}

#[test]
fn ref_cache_is_invalidated_with_record_cache() {
    let test_env = TestEnvironment::new();
    let (laptop, _) = create_clone_with_cached_refs(&test_env);
    let (cache, expected) = (laptop.working_directory.join(CACHE_DIRECTORY), read_reports(&laptop));
    // Save an older record cache, in which the records have different indexes.
    laptop.run_shell(&format!("cp -r {CACHE_DIRECTORY} ../before"));
    let newer_id = laptop.publish_handover("Newer", "--new-line");
    laptop.run_shell(&format!("rm {CACHE_DIRECTORY}/continuity"));
    thread::sleep(MIN_PACKED_REFS_AGE);
    laptop.get_status();
    laptop.run_shell(&format!("rm .git/refs/majordomus/continuity/{newer_id}"));
    fs::copy(laptop.working_directory.join("../before/continuity"), cache.join("continuity")).unwrap();
    assert_eq!(read_reports(&laptop)[1], expected[1]);
}

#[test]
fn corrupt_record_cache_does_not_change_status() {
    let test_env = TestEnvironment::new();
    let (laptop, _) = create_clone_with_cached_refs(&test_env);
    let (path, expected) = (laptop.working_directory.join(CACHE_DIRECTORY).join("continuity"), laptop.get_status());
    let cache = fs::read(&path).unwrap();
    for offset in (3..cache.len()).step_by(4) {
        let mut corrupt_cache = cache.clone();
        corrupt_cache[offset] ^= 0xff;
        fs::write(&path, corrupt_cache).unwrap();
        assert_eq!(laptop.get_status(), expected, "byte {offset}");
    }
}

fn is_record_cached(laptop: &Machine) -> bool {
    laptop.try_run_shell(&format!("grep -rq merger {CACHE_DIRECTORY}")).status == 0
}

#[test]
fn retraction_purges_record_from_cache() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.run_shell("git switch -qc merger");
    let id = laptop.publish_handover("Secret", "");
    laptop.get_status();
    assert!(is_record_cached(&laptop));
    laptop.run_cli(&format!("continuity retract {id} --yes")).assert_exit_code(0);
    laptop.get_status();
    assert!(!is_record_cached(&laptop));
}
