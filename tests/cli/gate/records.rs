//! Tests of which record refs a push may create or delete.

use serde_json::json;

use super::{install_gate_hook, install_gate_hooks};
use crate::support::{ForgedRecord, Machine, TestEnvironment, TestKey, create_fake_token};

const DELETION_REFUSED: &str = "deletion_refused";

fn format_ref_name(id: &str) -> String {
    format!("refs/majordomus/continuity/{id}")
}

fn format_refspec(record: &ForgedRecord) -> String {
    format!("+{}:{}", record.commit, format_ref_name(&record.id))
}

fn forge_handover(machine: &Machine, key: &TestKey, body: &str, parents: &[&ForgedRecord]) -> ForgedRecord {
    machine.forge_record(
        key,
        &machine.build_record_json(key, "handover", parents, machine.build_handover_payload(body)),
        parents,
    )
}

fn forge_retraction(machine: &Machine, key: &TestKey, record: &ForgedRecord) -> ForgedRecord {
    machine.forge_record(key, &machine.build_record_json(key, "retraction", &[], json!({"records": [record.id]})), &[])
}

/// Creates a trusted clone with both hooks installed, and returns it with its device key.
fn create_clone_with_hooks(test_env: &TestEnvironment) -> (Machine, TestKey) {
    let [laptop] = test_env.create_trusted_clones(["laptop"]);
    install_gate_hooks(test_env, &[&laptop]);
    let key = laptop.get_device_key();
    (laptop, key)
}

impl Machine {
    /// Pushes `records` through both hooks, and updates the mirror refs.
    #[track_caller]
    fn push_and_mirror_records(&self, records: &[&ForgedRecord]) {
        self.assert_push_accepted(
            &records
                .iter()
                .fold("origin".to_owned(), |arguments, record| format!("{arguments} {}", format_refspec(record))),
        );
        self.fetch_record_mirror();
    }

    fn fetch_record_mirror(&self) {
        self.run_shell("git fetch -q --prune origin '+refs/majordomus/*:refs/majordomus-remotes/origin/*'");
    }
}

#[test]
fn reports_every_invalid_record_without_printing_secrets() {
    let test_env = TestEnvironment::new();
    let (laptop, key) = create_clone_with_hooks(&test_env);
    let record_json = laptop.build_record_json(&key, "handover", &[], laptop.build_handover_payload("Valid"));
    let forge_with_field = |field: &str, value: &str| {
        let mut record_json = record_json.clone();
        record_json[field] = value.into();
        laptop.forge_record(&key, &record_json, &[])
    };
    let untrusted_key = laptop.generate_key("stranger");
    let record_with_secret = forge_handover(&laptop, &key, &format!("Use {}", create_fake_token()), &[]);
    let valid_record = laptop.forge_record(&key, &record_json, &[]);
    let invalid_records = [
        ("bad_signature", laptop.forge_record(&untrusted_key, &record_json, &[])),
        ("foreign_repository", forge_with_field("repository", "another")),
        ("schema_too_new", forge_with_field("schema", "majordomus/2")),
        ("origin_untrusted", forge_handover(&laptop, &untrusted_key, "Hello", &[])),
        ("parent_refused", forge_handover(&laptop, &key, "Child", &[&record_with_secret])),
        ("id_mismatch", ForgedRecord { id: "a".repeat(64), ..valid_record.clone() }),
        ("record_malformed", ForgedRecord { id: "b".repeat(64), commit: laptop.run_shell("git rev-parse HEAD") }),
    ];
    let refspecs: Vec<_> =
        invalid_records.iter().map(|(_, record)| record).chain([&valid_record]).map(format_refspec).collect();
    let mut output = laptop
        .assert_push_rejected(&format!("origin {}", refspecs.join(" ")), "error[secret]")
        .assert_output_excludes(&create_fake_token());
    for (code, _) in &invalid_records {
        output = output.assert_output_contains(&format!("error[{code}]"));
    }
    assert!(test_env.get_server().list_handover_refs().is_empty());
    laptop.push_and_mirror_records(&[&valid_record]);
}

#[test]
fn server_without_signers_accepts_any_valid_record() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    install_gate_hooks(&test_env, &[&laptop]);
    let id = laptop.publish_handover("Anyone", "--sync");
    assert_eq!(test_env.get_server().list_handover_refs(), [id]);
}

#[test]
fn a_push_cannot_list_the_device_that_signed_its_records() {
    let test_env = TestEnvironment::new();
    let (laptop, _) = create_clone_with_hooks(&test_env);
    let untrusted_key = laptop.generate_key("stranger");
    let record = forge_handover(&laptop, &untrusted_key, "Hello", &[]);
    laptop.run_cli(&format!("trust add stranger '{}'", untrusted_key.public_key)).assert_exit_code(0);
    laptop.run_shell("git commit -qam 'List a stranger'");
    laptop.assert_push_rejected(&format!("origin main {}", format_refspec(&record)), "origin_untrusted");
    laptop.assert_push_accepted("origin main");
    laptop.push_and_mirror_records(&[&record]);
}

#[test]
fn record_of_retired_key_is_accepted_only_as_ancestor() {
    let test_env = TestEnvironment::new();
    let [laptop, retired_device] = test_env.create_trusted_clones(["laptop", "old"]);
    install_gate_hooks(&test_env, &[&laptop]);
    let mut record_json = laptop.build_record_json(
        &retired_device.get_device_key(),
        "handover",
        &[],
        laptop.build_handover_payload("Backdated"),
    );
    record_json["created_at"] = "2020-01-01T00:00:00.000Z".into();
    let backdated_record = laptop.forge_record(&retired_device.get_device_key(), &record_json, &[]);
    laptop.with_time("2021-01-01T00:00:00Z").run_cli("trust retire old").assert_exit_code(0);
    laptop.run_shell("git commit -qam Retire && git push -q");

    for pusher in [&laptop, &laptop.with_time("2020-06-01T00:00:00Z")] {
        pusher.assert_push_rejected(&format!("origin {}", format_refspec(&backdated_record)), "origin_untrusted");
    }
    laptop.push_and_mirror_records(&[&forge_handover(
        &laptop,
        &laptop.get_device_key(),
        "Carry on",
        &[&backdated_record],
    )]);
    laptop.push_and_mirror_records(&[&backdated_record]);
}

#[test]
fn ref_deletion_requires_existing_retained_trusted_descendant() {
    let test_env = TestEnvironment::new();
    let [laptop] = test_env.create_trusted_clones(["laptop"]);
    let key = laptop.get_device_key();
    let parent = forge_handover(&laptop, &key, "Parent", &[]);
    let child = forge_handover(&laptop, &key, "Child", &[&parent]);
    let untrusted_record = forge_handover(&laptop, &laptop.generate_key("stranger"), "Untrusted", &[&parent]);
    laptop.push_and_mirror_records(&[&parent, &untrusted_record]);
    install_gate_hooks(&test_env, &[&laptop]);

    let delete_parent_arguments = format!("origin :{}", format_ref_name(&parent.id));
    laptop.assert_push_rejected(&delete_parent_arguments, DELETION_REFUSED);
    laptop.assert_push_rejected(&format!("{delete_parent_arguments} {}", format_refspec(&child)), DELETION_REFUSED);
    laptop.push_and_mirror_records(&[&child]);
    laptop
        .assert_push_rejected(&format!("{delete_parent_arguments} :{}", format_ref_name(&child.id)), DELETION_REFUSED);
    laptop.assert_push_accepted(&delete_parent_arguments);
    laptop
        .try_run_shell(&format!("git push -q {delete_parent_arguments}"))
        .assert_exit_code(0)
        .assert_output_excludes("error");
}

#[test]
fn record_ref_is_immutable_unless_it_points_to_forgery() {
    let test_env = TestEnvironment::new();
    let [laptop] = test_env.create_trusted_clones(["laptop"]);
    let key = laptop.get_device_key();
    let [first_record, second_record] = ["First", "Second"].map(|body| forge_handover(&laptop, &key, body, &[]));
    let forgery = ForgedRecord { commit: first_record.commit.clone(), ..second_record.clone() };
    let record_with_secret = forge_handover(&laptop, &key, &create_fake_token(), &[]);
    let mut record_json = laptop.build_record_json(&key, "handover", &[], json!({}));
    record_json["schema"] = "majordomus/2".into();
    let future_schema_record = laptop.forge_record(&key, &record_json, &[]);
    laptop.push_and_mirror_records(&[&first_record, &forgery, &record_with_secret, &future_schema_record]);
    install_gate_hooks(&test_env, &[&laptop]);

    laptop.assert_push_rejected(
        &format!("origin +{}:{}", second_record.commit, format_ref_name(&first_record.id)),
        "ref_moved",
    );
    laptop.assert_push_rejected(&format!("origin :{}", format_ref_name(&future_schema_record.id)), DELETION_REFUSED);
    laptop.assert_push_accepted(&format!(
        "origin :{} {}",
        format_ref_name(&record_with_secret.id),
        format_refspec(&second_record)
    ));
}

#[test]
fn mirror_push_neither_deletes_records_nor_copies_mirror_refs() {
    let test_env = TestEnvironment::new();
    let (laptop, _) = create_clone_with_hooks(&test_env);
    let id = laptop.publish_handover("Stays", "--sync");
    laptop.assert_push_rejected("--mirror origin", "stray_ref");
    let new_clone = test_env.create_clone("fresh");
    install_gate_hook(&new_clone, "pre-push");
    // git does not pass the deletions of `--mirror` to pre-push.
    new_clone.assert_push_rejected_by_server("--mirror origin", DELETION_REFUSED);
    new_clone.assert_push_rejected("--prune origin 'refs/majordomus/*:refs/majordomus/*'", DELETION_REFUSED);
    assert_eq!(test_env.get_server().list_handover_refs(), [id]);
}

#[test]
fn rejects_unrecognized_refs_in_reserved_namespace() {
    let test_env = TestEnvironment::new();
    let (laptop, _) = create_clone_with_hooks(&test_env);
    let token = create_fake_token();
    for ref_suffix in
        ["majordomus/x", "majordomus/continuity", "Majordomus/x/y", &format!("majordomus-remotes/{token}")]
    {
        let stderr = laptop.assert_push_rejected(&format!("origin HEAD:refs/{ref_suffix}"), "stray_ref").stderr;
        assert!(!stderr.lines().any(|line| line.starts_with("remote:") && line.contains(&token)), "{stderr}");
    }
    laptop.assert_push_rejected("origin HEAD:refs/majordomus/decisions/name", "error[");
}

#[test]
fn sync_and_pruning_pass_both_hooks() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    install_gate_hooks(&test_env, &[&laptop, &desktop]);
    for step in 0..20 {
        laptop.publish_handover(&format!("Step {step}"), "--sync");
    }
    assert!(test_env.get_server().list_handover_refs().len() <= 16);
    desktop.run_cli("continuity resume --sync").assert_exit_code(0).assert_output_contains("Step 19");
    desktop.run_cli("continuity close").assert_exit_code(0);
    desktop.sync_handovers();
    desktop.sync_handovers();
    assert_eq!(test_env.get_server().list_handover_refs().len(), 1);
}

#[test]
fn pre_push_reports_pending_handovers_without_pushing_them() {
    let test_env = TestEnvironment::new();
    let (laptop, _) = create_clone_with_hooks(&test_env);
    laptop.publish_handover("Unsent", "");
    laptop.commit_file("notes.md", "text");
    laptop
        .try_run_shell("git push -q --dry-run && git push -q")
        .assert_exit_code(0)
        .assert_output_contains("handovers_pending");
    assert!(test_env.get_server().list_handover_refs().is_empty());
    let head = laptop.publish_handover("Sent by hand, with its parent", "");
    let push = format!("git push -q origin refs/majordomus/continuity/{head}");
    laptop.try_run_shell(&push).assert_exit_code(0).assert_output_excludes("handovers_pending");
    laptop.sync_handovers();
    laptop.commit_file("notes.md", "more");
    laptop.assert_push_accepted("");
}

#[test]
fn retracted_record_is_deleted_and_cannot_be_pushed_again() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    install_gate_hooks(&test_env, &[&laptop, &desktop]);
    let parent = laptop.publish_handover("Parent", "");
    let sensitive_record = laptop.publish_handover("The combination is 31-41-59", "--sync");
    desktop.run_cli("continuity resume --sync").assert_exit_code(0);
    let offline_id = desktop.publish_handover("Offline work", "");
    laptop.run_cli(&format!("continuity retract {sensitive_record} --yes --sync")).assert_exit_code(0);
    assert!(test_env.get_server().list_handover_refs().contains(&parent));

    desktop.assert_push_rejected_by_server(&format!("origin {}", format_ref_name(&offline_id)), "record_retracted");
    desktop.fetch_record_mirror();
    desktop.assert_push_rejected(&format!("origin {}", format_ref_name(&offline_id)), "record_retracted");
    desktop.sync_handovers();
    let new_clone = test_env.create_clone_with_options("fresh", "--mirror");
    new_clone
        .try_run_shell("git cat-file --batch-all-objects --batch")
        .assert_output_contains("Parent")
        .assert_output_excludes("31-41-59");
}

#[test]
fn deleting_retracted_ref_requires_same_signer_and_referenced_parent() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    install_gate_hooks(&test_env, &[&laptop]);
    let key = laptop.get_device_key();
    let parent = forge_handover(&laptop, &key, "Parent", &[]);
    let sensitive_record = forge_handover(&laptop, &key, "Slip", &[&parent]);
    let (other_signer_retraction, same_signer_retraction) = (
        forge_retraction(&laptop, &desktop.get_device_key(), &sensitive_record),
        forge_retraction(&laptop, &key, &sensitive_record),
    );
    let delete_record_arguments = format!("origin :{}", format_ref_name(&sensitive_record.id));

    laptop.push_and_mirror_records(&[&sensitive_record, &other_signer_retraction]);
    laptop.assert_push_rejected(&format!("{delete_record_arguments} {}", format_refspec(&parent)), DELETION_REFUSED);
    laptop.push_and_mirror_records(&[&same_signer_retraction]);
    laptop.assert_push_rejected(&delete_record_arguments, "need their refs back first");
    laptop.push_and_mirror_records(&[&parent]);
    laptop.assert_push_accepted(&delete_record_arguments);
    laptop.assert_push_rejected(&format!("origin :{}", format_ref_name(&same_signer_retraction.id)), DELETION_REFUSED);
    laptop.assert_push_rejected(&format!("origin {}", format_refspec(&sensitive_record)), "record_retracted");
}

#[test]
fn rejected_push_leaves_no_cached_validation_result() {
    let test_env = TestEnvironment::new();
    let (laptop, key) = create_clone_with_hooks(&test_env);
    let record = forge_handover(&laptop, &key, "Valid", &[]);
    laptop.assert_push_rejected_by_server(
        &format!("origin {} HEAD:refs/majordomus/x", format_refspec(&record)),
        "stray_ref",
    );
    let line = format!("{} {} {}\n", "0".repeat(40), record.commit, format_ref_name(&record.id));
    test_env
        .get_server()
        .run_with_stdin("hook pre-receive", line)
        .assert_exit_code(10)
        .assert_output_contains("object_missing");
}

#[test]
fn records_only_server_uses_git_config_and_rejects_branches() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let records_server = test_env.create_machine("vault");
    records_server.run_shell("git init -q --bare");
    install_gate_hook(&records_server, "pre-receive");
    for machine in [&laptop, &desktop] {
        machine.run_shell(&format!(
            "git remote add vault '{}' && git config majordomus.remote vault",
            records_server.working_directory.display()
        ));
    }
    let id = laptop.publish_handover("Private", "");
    laptop.run_cli("continuity sync").assert_exit_code(10).assert_output_contains("majordomus.repository");

    records_server.write_file(
        "signers",
        format!("laptop namespaces=\"majordomus-device\" {}\n", laptop.get_device_key().public_key),
    );
    let identity = laptop.run_shell("git rev-list --max-parents=0 HEAD");
    records_server.run_shell(&format!(
        "git config majordomus.repository {identity} && git config majordomus.signersFile signers"
    ));
    laptop.sync_handovers();
    desktop.publish_handover("Not listed there", "--new-line");
    desktop.run_cli("continuity sync").assert_exit_code(10).assert_output_contains("origin_untrusted");
    for branch in ["main", "feature"] {
        desktop.assert_push_rejected_by_server(&format!("vault HEAD:refs/heads/{branch}"), "records_only");
    }
    assert_eq!(records_server.list_handover_refs(), [id]);

    records_server.run_shell("rm signers");
    laptop.publish_handover("More", "");
    laptop.run_cli("continuity sync").assert_exit_code(10).assert_output_contains("policy_unreadable");
}

#[test]
fn pre_push_restricts_handovers_to_records_remote() {
    let test_env = TestEnvironment::new();
    let (laptop, _) = create_clone_with_hooks(&test_env);
    laptop.run_shell(
        "git init -q --bare ../vault.git && git remote add vault ../vault.git && git config majordomus.remote vault",
    );
    let id = laptop.publish_handover("Private", "");
    let refspecs = "'refs/majordomus/*:refs/majordomus/*'";
    laptop.run_shell("git init -q --bare ../other.git");
    for target in ["origin", "\"$(git remote get-url origin)\"", "../other.git"] {
        laptop
            .try_run_shell(&format!("git push -q {target} {refspecs}"))
            .assert_exit_code(1)
            .assert_output_contains("wrong_remote");
    }
    assert!(test_env.get_server().list_handover_refs().is_empty());
    laptop.assert_push_accepted(&format!("--dry-run ../vault.git {refspecs}"));
    laptop.assert_push_accepted(&format!("vault {refspecs}"));
    assert_eq!(laptop.with_directory("../vault.git").list_handover_refs(), [id]);
}
