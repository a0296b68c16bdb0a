//! Property tests of random action sequences in real clones, whose remote runs the pre-receive hook.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::Value;

use super::{expect_string, get_ids};
use crate::support::{Machine, TestEnvironment, get_codes};

const TRUSTED_CLONE_COUNT: usize = 3;
/// The index of the clone whose device key is not listed on the trunk.
const UNTRUSTED_CLONE_INDEX: usize = TRUSTED_CLONE_COUNT;
/// The number of synced handovers in one lineage after which sync prunes the oldest refs from the remote.
const PRUNED_LINEAGE_LENGTH: usize = 17;

/// Runs the gate, and appends `STATUS OLD NEW REF` to a log for each ref update.
const PRE_RECEIVE_HOOK: &str = r#"#!/bin/sh
updates=$(cat)
echo "$updates" | git-majordomus hook pre-receive
status=$?
echo "$updates" | sed "s/^/$status /" >>gate.log
exit $status
"#;

#[derive(Clone, Copy, Debug)]
enum Action {
    Publish,
    Resume(Index),
    Close(Index),
    Retract(Index),
    Sync,
    /// Copies the clone's refs to the remote without running the hook. This stores untrusted records there, and
    /// restores retracted and superseded refs.
    CopyRefs,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    clone_index: usize,
    action: Action,
    /// Whether the clone syncs after `action`.
    should_sync: bool,
}

fn generate_steps(step_count: Range<usize>, sync_probability: f64) -> impl Strategy<Value = Vec<Step>> {
    let action = prop_oneof![
        6 => Just(Action::Publish),
        3 => any::<Index>().prop_map(Action::Resume),
        2 => any::<Index>().prop_map(Action::Close),
        2 => any::<Index>().prop_map(Action::Retract),
        2 => Just(Action::Sync),
        1 => Just(Action::CopyRefs),
    ];
    let step = (0..=UNTRUSTED_CLONE_INDEX, action, prop::bool::weighted(sync_probability))
        .prop_map(|(clone_index, action, should_sync)| Step { clone_index, action, should_sync });
    prop::collection::vec(step, step_count)
}

fn create_runner(seed: u64, case_count: u32) -> TestRunner {
    TestRunner::new(ProptestConfig {
        cases: case_count,
        rng_seed: RngSeed::Fixed(seed),
        max_shrink_iters: 8,
        failure_persistence: None,
        ..ProptestConfig::default()
    })
}

/// A deletion of a record's ref that a sync sent to the remote.
#[derive(Debug)]
struct ProposedDeletion {
    id: String,
    is_accepted: bool,
    /// Whether the untrusted clone sent it while records that only it trusts could be on the remote.
    may_depend_on_untrusted_record: bool,
}

/// The clones and their remote, with a model of the records that the trusted clones wrote.
struct Simulation {
    test_env: TestEnvironment,
    server: Machine,
    clones: Vec<Machine>,
    /// The id and the parent ids of each trusted record, in order of creation.
    trusted_records: Vec<(String, Vec<String>)>,
    retraction_targets: BTreeSet<String>,
    deletions: Vec<ProposedDeletion>,
    has_copied_untrusted_refs: bool,
    handover_count: usize,
}

impl Simulation {
    fn new() -> Self {
        let test_env = TestEnvironment::new();
        let mut clones = Vec::from(test_env.create_trusted_clones::<TRUSTED_CLONE_COUNT>(["a", "b", "c"]));
        clones.push(test_env.create_clone("untrusted"));
        let server = test_env.get_server();
        server.write_file("hooks/pre-receive", PRE_RECEIVE_HOOK);
        server.run_shell("chmod +x hooks/pre-receive && touch gate.log");
        Self {
            test_env,
            server,
            clones,
            trusted_records: Vec::new(),
            retraction_targets: BTreeSet::new(),
            deletions: Vec::new(),
            has_copied_untrusted_refs: false,
            handover_count: 0,
        }
    }

    fn run_step(&mut self, Step { clone_index, action, should_sync }: Step) {
        let clone = self.clones[clone_index].clone();
        match action {
            Action::Publish => {
                self.handover_count += 1;
                let report = clone.run_json(&format!("continuity publish -m 'Step {}'", self.handover_count), 0);
                self.add_to_model(clone_index, &report["record"]["id"], &report["record"]["parents"]);
            }
            Action::Resume(index) => {
                if let Some(head_id) = select_id(index, get_ids(&clone.get_status()["resumable"])) {
                    clone.run_json(&format!("continuity resume {head_id} --accept line_diverged"), 0);
                }
            }
            Action::Close(index) => {
                if let Some(head_id) = select_id(index, get_ids(&clone.get_status()["resumable"])) {
                    let report = clone.run_json(&format!("continuity close {head_id}"), 0);
                    self.add_to_model(clone_index, &report["record"]["id"], &report["record"]["parents"]);
                }
            }
            Action::Retract(index) => {
                let retractable_ids = list_record_ids(&clone, |record| {
                    record["trust"] == "this_device" && record["kind"] != "retraction"
                });
                if let Some(target_id) = select_id(index, retractable_ids) {
                    let report = clone.run_json(&format!("continuity retract {target_id} --yes"), 0);
                    self.add_to_model(clone_index, &report["retraction"], &Value::Array(Vec::new()));
                    self.retraction_targets.insert(target_id);
                }
            }
            Action::Sync => return self.sync_clone(clone_index),
            Action::CopyRefs => {
                let source = clone.working_directory.display();
                self.server.run_shell(&format!("git fetch -q '{source}' 'refs/majordomus/*:refs/majordomus/*'"));
                self.has_copied_untrusted_refs |= clone_index == UNTRUSTED_CLONE_INDEX;
            }
        }
        if should_sync {
            self.sync_clone(clone_index);
        }
    }

    fn add_to_model(&mut self, clone_index: usize, id: &Value, parent_ids: &Value) {
        if clone_index != UNTRUSTED_CLONE_INDEX {
            let parent_ids = parent_ids.as_array().unwrap().iter().map(expect_string).collect();
            self.trusted_records.push((expect_string(id), parent_ids));
        }
    }

    /// Syncs one clone, and collects the deletions that the gate received. Only the untrusted clone's sync may fail.
    fn sync_clone(&mut self, clone_index: usize) {
        let is_untrusted = clone_index == UNTRUSTED_CLONE_INDEX;
        let output = self.clones[clone_index].run_cli("--format json continuity sync");
        if is_untrusted && output.status == 10 {
            assert!(get_codes(&output.parse_json()["diagnostics"]).contains(&"push_refused"), "{output}");
        } else {
            output.assert_exit_code(0);
        }

        for line in self.server.read_file("gate.log").lines() {
            let [status, _, new_target, ref_name] = line.split(' ').collect::<Vec<_>>()[..] else {
                panic!("invalid gate log line {line:?}");
            };
            if new_target.bytes().all(|digit| digit == b'0') {
                self.deletions.push(ProposedDeletion {
                    id: ref_name.rsplit('/').next().unwrap().to_owned(),
                    is_accepted: status == "0",
                    may_depend_on_untrusted_record: is_untrusted && self.has_copied_untrusted_refs,
                });
            }
        }
        fs::write(self.server.working_directory.join("gate.log"), "").unwrap();
    }

    /// Syncs every clone twice, so that each receives the records that the others send in the first round.
    fn sync_all_clones(&mut self) {
        for clone_index in (0..self.clones.len()).cycle().take(2 * self.clones.len()) {
            self.sync_clone(clone_index);
        }
    }

    /// Returns the ids of the trusted records that a retraction names, and of their trusted descendants.
    fn compute_retracted_ids(&self) -> BTreeSet<String> {
        let mut retracted_ids = BTreeSet::new();
        for (id, parent_ids) in &self.trusted_records {
            if self.retraction_targets.contains(id) || parent_ids.iter().any(|parent| retracted_ids.contains(parent)) {
                retracted_ids.insert(id.clone());
            }
        }
        retracted_ids
    }
}

fn select_id(index: Index, ids: Vec<String>) -> Option<String> {
    (!ids.is_empty()).then(|| index.get(&ids).clone())
}

/// Returns the ids of the records in the log of `clone` that match `predicate`, newest first.
fn list_record_ids(clone: &Machine, predicate: impl Fn(&Value) -> bool) -> Vec<String> {
    let log = clone.run_json("continuity log --all", 0);
    let records = log["records"].as_array().unwrap().iter();
    records.filter(|record| predicate(record)).map(|record| expect_string(&record["id"])).collect()
}

#[test]
fn clones_converge_on_trusted_records_that_are_not_retracted() {
    let retracted_count = Cell::new(0);
    let result = create_runner(1, 3).run(&generate_steps(20..35, 0.3), |steps| {
        let mut simulation = Simulation::new();
        for step in steps {
            simulation.run_step(step);
        }
        simulation.sync_all_clones();
        let new_clone = simulation.test_env.create_clone("new");
        new_clone.sync_handovers();

        let retracted_ids = simulation.compute_retracted_ids();
        let written_ids: BTreeSet<_> = simulation.trusted_records.iter().map(|(id, _)| id.clone()).collect();
        let expected_ids = &written_ids - &retracted_ids;
        let expected_lineages = &new_clone.get_status()["lines"];
        for clone in simulation.clones[..TRUSTED_CLONE_COUNT].iter().chain([&new_clone]) {
            let status = clone.get_status();
            prop_assert_eq!(&status["lines"], expected_lineages);
            prop_assert_eq!(status["pending"].as_u64(), Some(0));
            let trusted_ids = list_record_ids(clone, |record| record["trust"] != "untrusted");
            prop_assert_eq!(&BTreeSet::from_iter(trusted_ids), &expected_ids);
        }
        let untrusted_clone = &simulation.clones[UNTRUSTED_CLONE_INDEX];
        let trusted_ids = list_record_ids(untrusted_clone, |record| record["trust"] == "trusted");
        prop_assert_eq!(&BTreeSet::from_iter(trusted_ids), &expected_ids);
        for machine in simulation.clones.iter().chain([&simulation.server]) {
            let commit_subjects = machine.run_shell("git log --all --format=%s");
            prop_assert_eq!(retracted_ids.iter().find(|id| commit_subjects.contains(*id)), None);
        }
        retracted_count.update(|count| count + retracted_ids.len());
        Ok(())
    });
    result.unwrap();
    assert!(retracted_count.get() > 0, "no generated case retracts a trusted record");
}

#[test]
fn gate_accepts_every_deletion_that_sync_proposes() {
    let retracted_count = Cell::new(0);
    let superseded_count = Cell::new(0);
    for (seed, case_count, initial_lineage_length) in [(2, 2, 2), (3, 1, PRUNED_LINEAGE_LENGTH)] {
        let result = create_runner(seed, case_count).run(&generate_steps(15..22, 0.7), |steps| {
            let mut simulation = Simulation::new();
            let publish_step = Step { clone_index: 0, action: Action::Publish, should_sync: true };
            for step in std::iter::repeat_n(publish_step, initial_lineage_length).chain(steps) {
                simulation.run_step(step);
            }
            simulation.sync_all_clones();

            let retracted_ids = simulation.compute_retracted_ids();
            for deletion in simulation.deletions.iter().filter(|deletion| !deletion.may_depend_on_untrusted_record) {
                prop_assert!(deletion.is_accepted, "the gate rejected {:?}", deletion);
                let counter = if retracted_ids.contains(&deletion.id) { &retracted_count } else { &superseded_count };
                counter.update(|count| count + 1);
            }
            Ok(())
        });
        result.unwrap();
    }
    assert!(retracted_count.get() > 0, "no generated case deletes the ref of a retracted record");
    assert!(superseded_count.get() > 0, "no generated case deletes a superseded ref");
}
