//! Tests recovery from `kill -9`. Each command is killed in both states of a ref transaction, and then at random times.
//! `MAJORDOMUS_KILLS` sets the number of random kills per command (default 12).

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::transaction_kill::{TransactionState, kill_during_transaction};
use crate::support::{Machine, TestEnvironment};

#[derive(Clone, Copy)]
enum KillPoint {
    /// The first transaction on record refs. Unlike a delay, this interrupts a write on every run.
    Transaction(TransactionState),
    RandomDelay,
}

fn list_kill_points() -> Vec<KillPoint> {
    let random_kill_count = std::env::var("MAJORDOMUS_KILLS").map_or(12, |kill_count| kill_count.parse().unwrap());
    let transaction_points = [TransactionState::Prepared, TransactionState::Committed].map(KillPoint::Transaction);
    transaction_points.into_iter().chain(std::iter::repeat_n(KillPoint::RandomDelay, random_kill_count)).collect()
}

struct CrashInjector {
    rng: fastrand::Rng,
    /// The estimated run time of the command.
    estimated_duration: Duration,
}

impl CrashInjector {
    fn new(seed: u64) -> Self {
        Self { rng: fastrand::Rng::with_seed(seed), estimated_duration: Duration::from_millis(50) }
    }

    /// Runs a command and kills it at `kill_point`. Returns its report if it finished first.
    #[track_caller]
    fn run_and_kill(&mut self, machine: &Machine, arguments: &str, kill_point: KillPoint) -> Option<Value> {
        match kill_point {
            KillPoint::Transaction(state) => {
                kill_during_transaction(machine, arguments, state, "refs/majordomus");
                if state == TransactionState::Prepared && cfg!(target_os = "linux") {
                    let ref_locks = machine.run_shell("find .git/refs -name '*.lock'");
                    assert!(ref_locks.contains("refs/majordomus"), "`{arguments}` was not killed during a ref write");
                }
                None
            }
            KillPoint::RandomDelay => self.kill_after_random_delay(machine, arguments),
        }
    }

    /// Starts a command and kills it after a random delay, with or without its children. Returns its report if it
    /// finished first.
    fn kill_after_random_delay(&mut self, machine: &Machine, arguments: &str) -> Option<Value> {
        let mut child = machine
            .build_cli_command(&format!("--format json {arguments}"))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let start_time = Instant::now();
        let kill_delay = self.estimated_duration.mul_f64(self.rng.f64() * 1.2);
        while start_time.elapsed() < kill_delay && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(200));
        }
        if child.try_wait().unwrap().is_none() {
            let child_pids = if self.rng.bool() { list_child_pids(child.id()) } else { Vec::new() };
            child.kill().unwrap();
            for pid in child_pids.into_iter().filter_map(rustix::process::Pid::from_raw) {
                let _ = rustix::process::kill_process(pid, rustix::process::Signal::KILL);
            }
            self.estimated_duration = self.estimated_duration.mul_f64(1.1);
        } else {
            self.estimated_duration = start_time.elapsed();
        }
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.code().is_none_or(|code| code == 0),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stdout)
        );
        output.status.success().then(|| serde_json::from_slice(&output.stdout).unwrap())
    }
}

/// Returns the direct children of `pid`. Their descendants act as the server and are excluded. Empty without `/proc`.
fn list_child_pids(pid: u32) -> Vec<i32> {
    let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
    children.split_whitespace().map(|pid| pid.parse().unwrap()).collect()
}

/// Asserts that the handovers of `machine` form one chain and that `git fsck` passes, and returns their ids.
fn verify_handover_chain(machine: &Machine) -> Vec<Value> {
    machine.run_shell("git fsck --no-dangling && git pack-refs --all");
    machine.run_cli("continuity verify").assert_exit_code(0);
    let log = machine.run_json("continuity log --all", 0);
    let handovers: Vec<_> =
        log["records"].as_array().unwrap().iter().filter(|record| record["kind"] == "handover").collect();
    assert!(handovers.windows(2).all(|pair| pair[0]["parents"][0] == pair[1]["id"]), "{log:#}");
    handovers.iter().map(|record| record["id"].clone()).collect()
}

#[test]
fn killed_publish_keeps_acknowledged_records() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let mut injector = CrashInjector::new(1);
    let mut acknowledged_ids = Vec::new();
    for (round, kill_point) in list_kill_points().into_iter().enumerate() {
        acknowledged_ids.extend(
            injector
                .run_and_kill(&laptop, &format!("continuity publish -m 'Step {round}'"), kill_point)
                .map(|report| report["record"]["id"].clone()),
        );
    }
    acknowledged_ids.push(laptop.publish_handover("Last", "").into());
    let chain_ids = verify_handover_chain(&laptop);
    assert!(acknowledged_ids.iter().all(|id| chain_ids.contains(id)));
    // The publish that was killed after its transaction committed is stored, although it was never acknowledged.
    assert!(chain_ids.len() > acknowledged_ids.len());
}

#[test]
fn killed_sync_and_resume_succeed_on_retry() {
    let test_env = TestEnvironment::new();
    let machines = test_env.create_trusted_clones(["laptop", "desktop"]);
    let mut sync_injector = CrashInjector::new(2);
    let mut resume_injector = CrashInjector::new(3);
    for (round, kill_point) in list_kill_points().into_iter().enumerate() {
        let sender = &machines[round % 2];
        let receiver = &machines[1 - round % 2];
        let id = sender.publish_handover(&format!("Step {round}"), "");
        if sync_injector.run_and_kill(sender, "continuity sync", kill_point).is_none() {
            sender.sync_handovers();
        }
        let resume_report = resume_injector
            .run_and_kill(receiver, "continuity resume --sync", kill_point)
            .unwrap_or_else(|| receiver.run_json("continuity resume --sync", 0));
        assert_eq!(resume_report["plan"]["record"]["id"], id);
    }
    test_env.get_server().run_shell("git fsck --no-dangling");
    for machine in &machines {
        assert_eq!(verify_handover_chain(machine).len(), list_kill_points().len());
    }
}

#[test]
fn killed_retract_succeeds_on_retry() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let mut injector = CrashInjector::new(4);
    let parent_id = laptop.publish_handover("Parent", "");
    for (round, kill_point) in list_kill_points().into_iter().enumerate() {
        let retracted_id = laptop.publish_handover(&format!("Retracted {round}"), "--sync");
        let retract_command = format!("continuity retract {retracted_id} --yes --sync");
        if injector.run_and_kill(&laptop, &retract_command, kill_point).is_none() {
            laptop.run_cli(&retract_command).assert_exit_code(0);
        }
        test_env
            .get_server()
            .try_run_shell("git log --all -p")
            .assert_output_contains("Parent")
            .assert_output_excludes("Retracted");
        assert_eq!(laptop.run_json("continuity resume", 0)["plan"]["record"]["id"], parent_id);
    }
    assert_eq!(verify_handover_chain(&laptop), [parent_id]);
}

#[test]
fn killed_answer_succeeds_on_retry() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let approver_key = laptop.generate_key("ada");
    laptop.run_cli(&format!("trust add ada {} --approver --personal", approver_key.public_key)).assert_exit_code(0);
    let mut injector = CrashInjector::new(5);
    for kill_point in list_kill_points() {
        let id = laptop.run_json("decision ask Deploy --wait 0", 11)["request"]["id"].as_str().unwrap().to_owned();
        let answer_command = format!("decision answer {id} --deny --key '{}'", approver_key.path.display());
        if injector.run_and_kill(&laptop, &answer_command, kill_point).is_none() {
            let retry_output = laptop.run_cli(&answer_command);
            assert!(retry_output.status == 0 || retry_output.stderr.contains("already_answered"), "{retry_output}");
        }
        assert_eq!(laptop.run_json(&format!("decision wait {id} --wait 0"), 10)["request"]["state"], "denied");
    }
    laptop.run_shell("git fsck --no-dangling");
}
