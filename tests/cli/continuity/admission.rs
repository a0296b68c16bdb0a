//! Tests that invalid records are reported, never copied to the local refs, and never hide a valid record.

use serde_json::{Value, json};

use super::{expect_string, get_ids};
use crate::support::{
    ForgedRecord, Machine, TestEnvironment, TestKey, compute_record_id, create_fake_token, get_codes,
};

struct RecordForger {
    machine: Machine,
    key: TestKey,
    parent: ForgedRecord,
    record_json: Value,
}

impl RecordForger {
    fn forge_with_edit(&self, edit: impl FnOnce(&mut Value)) -> ForgedRecord {
        let mut record_json = self.record_json.clone();
        edit(&mut record_json);
        self.machine.forge_record(&self.key, &record_json, &[&self.parent])
    }

    fn forge_from_blobs(&self, json: &str, signature: &str) -> ForgedRecord {
        self.machine.write_record_objects(
            &self.record_json,
            &compute_record_id(json, signature),
            [json, signature],
            &[&self.parent],
        )
    }

    fn forge_signed(&self, json: &str) -> ForgedRecord {
        self.forge_from_blobs(json, &self.machine.sign_text(&self.key, "device", json))
    }

    /// Returns children of the valid record, each with one defect, and the expected diagnostic code of each.
    fn forge_invalid_records(&self) -> Vec<(&'static str, ForgedRecord)> {
        let (machine, json) = (&self.machine, self.record_json.to_string());
        let signature = machine.sign_text(&self.key, "device", &json);
        let nested_value = (0..15).fold(json!(1), |inner_value, _| json!([inner_value]));
        let foreign_record = self.forge_with_edit(|record_json| record_json["repository"] = json!("another"));
        let mut orphan_json = self.record_json.clone();
        orphan_json["parents"] = json!([foreign_record.id]);
        vec![
            (
                "record_too_large",
                self.forge_with_edit(|record_json| record_json["payload"]["extra"] = json!("x".repeat(256 << 10))),
            ),
            ("record_malformed", ForgedRecord { id: "a".repeat(64), commit: machine.run_shell("git rev-parse HEAD") }),
            ("record_malformed", self.forge_signed(&json[1..])),
            ("record_malformed", self.forge_signed(&json.replace("\"dirty\":false", "\"dirty\":true,\"dirty\":false"))),
            ("record_malformed", self.forge_with_edit(|record_json| record_json["payload"]["extra"] = nested_value)),
            ("record_malformed", self.forge_with_edit(|record_json| record_json[create_fake_token()] = json!(1))),
            (
                "record_malformed",
                self.forge_with_edit(|record_json| record_json["created_at"] = json!("2027-01-02T17:00:00Z")),
            ),
            (
                "record_malformed",
                self.forge_with_edit(|record_json| {
                    record_json["key"] = json!(format!("{} comment", self.key.public_key))
                }),
            ),
            ("record_malformed", self.forge_with_edit(|record_json| record_json["payload"]["body"] = json!(" \n"))),
            (
                "record_malformed",
                self.forge_with_edit(|record_json| record_json["payload"]["source"]["head"] = json!("--upload-pack=x")),
            ),
            ("record_malformed", self.forge_with_edit(|record_json| record_json["kind"] = json!("withdrawal"))),
            ("schema_too_new", self.forge_with_edit(|record_json| record_json["schema"] = json!("majordomus/2"))),
            ("schema_too_new", self.forge_with_edit(|record_json| record_json["kind"] = json!("milestone"))),
            (
                "id_mismatch",
                machine.write_record_objects(
                    &self.record_json,
                    &compute_record_id(&json, &signature),
                    [&json.replace("Child", "Evil"), &signature],
                    &[&self.parent],
                ),
            ),
            (
                "id_mismatch",
                ForgedRecord {
                    id: "b".repeat(64),
                    ..self.forge_with_edit(|record_json| record_json["payload"]["n"] = json!(1))
                },
            ),
            ("bad_signature", self.forge_from_blobs(&json.replace("Child", "Evil"), &signature)),
            (
                "bad_signature",
                self.forge_from_blobs(&json, &machine.sign_text(&machine.generate_key("other"), "device", &json)),
            ),
            ("bad_signature", self.forge_from_blobs(&json, &machine.sign_text(&self.key, "approver", &json))),
            ("bad_signature", self.forge_from_blobs(&json, &format!("{signature}\n"))),
            ("bad_signature", self.forge_from_blobs(&json, signature.trim_end())),
            ("bad_signature", self.forge_from_blobs(&json, &signature.replace('\n', "\r\n"))),
            (
                "secret",
                self.forge_with_edit(|record_json| {
                    record_json["payload"]["body"] = json!(format!("Use {}", create_fake_token()))
                }),
            ),
            ("secret", self.forge_with_edit(|record_json| record_json["payload"][create_fake_token()] = json!(true))),
            ("secret", self.forge_signed(&json.replace("Child", &create_fake_token().replace('g', "\\u0067")))),
            (
                "nonportable_field",
                self.forge_with_edit(|record_json| record_json["payload"]["paths"] = json!(["../outside"])),
            ),
            (
                "commit_mismatch",
                rewrite_commit(
                    machine,
                    self.forge_with_edit(|record_json| record_json["payload"]["n"] = json!(2)),
                    "s/^author majordomus/author someone/",
                ),
            ),
            ("commit_mismatch", self.forge_with_edit(|record_json| record_json["parents"] = json!(["c".repeat(64)]))),
            ("parent_refused", machine.forge_record(&self.key, &orphan_json, &[&foreign_record])),
            ("foreign_repository", foreign_record),
        ]
    }
}

fn rewrite_commit(machine: &Machine, record: ForgedRecord, edit: &str) -> ForgedRecord {
    ForgedRecord {
        commit: machine.run_shell(&format!(
            "git cat-file commit {} | sed '{edit}' | git hash-object -w -t commit --stdin",
            record.commit
        )),
        ..record
    }
}

fn create_forger(laptop: &Machine) -> RecordForger {
    let (key, parent) = (laptop.get_device_key(), laptop.find_local_record(&laptop.publish_handover("Valid", "")));
    let record_json = laptop.build_record_json(&key, "handover", &[&parent], laptop.build_handover_payload("Child"));
    RecordForger { machine: laptop.clone(), key, parent, record_json }
}

#[test]
fn reports_code_for_each_invalid_record_and_keeps_valid_parent_resumable() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let forger = create_forger(&laptop);
    let invalid_records = forger.forge_invalid_records();
    let refspecs = invalid_records
        .iter()
        .map(|(_, record)| format!("{}:refs/majordomus/continuity/{} ", record.commit, record.id));
    // The valid record has no ref on the remote, so it is reachable only through invalid records.
    laptop.run_shell(&format!(
        "git push -q origin {} HEAD:refs/majordomus/continuity/{}",
        refspecs.collect::<String>(),
        create_fake_token()
    ));

    let sync_report = desktop
        .run_cli("continuity sync --format json")
        .assert_exit_code(0)
        .assert_output_excludes(&create_fake_token()[4..])
        .parse_json();
    let verify_report = desktop
        .run_cli("continuity verify --format json")
        .assert_exit_code(10)
        .assert_output_excludes(&create_fake_token()[4..])
        .parse_json();
    assert_eq!((&verify_report["admitted"], &verify_report["refused"]), (&json!(1), &json!(invalid_records.len() + 1)));
    for (code, record) in &invalid_records {
        for report in [&sync_report, &verify_report] {
            let record_diagnostics =
                report["diagnostics"].as_array().unwrap().iter().filter(|diagnostic| diagnostic["record"] == record.id);
            assert_eq!(
                record_diagnostics.map(|diagnostic| expect_string(&diagnostic["code"])).collect::<Vec<_>>(),
                [*code],
                "{}",
                record.id
            );
        }
        let plan = desktop.run_json(&format!("continuity plan {} --accept {code}", record.id), 10);
        assert_eq!((&plan["status"], get_codes(&plan["blockers"])), (&json!("refused"), vec![*code]));
    }
    assert_eq!(desktop.list_handover_refs(), [forger.parent.id.as_str()]);
    let plan = &desktop.run_json("continuity resume", 0)["plan"];
    assert_eq!(
        (&plan["record"]["id"], get_codes(&plan["warnings"])),
        (&json!(forger.parent.id), vec!["newer_record_unreadable"])
    );
}

#[test]
fn accepts_unknown_payload_keys_and_any_json_whitespace() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let mut forger = create_forger(&laptop);
    forger.record_json["payload"]["later"] = (0..14).fold(json!(1.5), |inner_value, _| json!([inner_value]));
    let record = forger.forge_signed(&format!("\n {:#} \r\n", forger.record_json));
    laptop.create_record_ref("continuity", &record);
    assert_eq!(get_ids(&laptop.get_status()["resumable"]), [record.id]);
}

#[test]
fn rejects_record_with_invalid_parents() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let RecordForger { key, parent, .. } = create_forger(&laptop);
    let other_lineage = laptop.find_local_record(&laptop.publish_handover("Other", "--new-line"));
    let closure = laptop.find_local_record(&expect_string(&laptop.run_json("continuity close", 0)["record"]["id"]));
    for parents in [&[&closure][..], &[&parent, &other_lineage]] {
        let record = laptop.forge_record(
            &key,
            &laptop.build_record_json(&key, "handover", parents, laptop.build_handover_payload("x")),
            parents,
        );
        laptop.create_record_ref("continuity", &record);
        laptop
            .run_cli(&format!("continuity show {}", record.id))
            .assert_exit_code(10)
            .assert_output_contains("parent_refused");
    }
}

#[test]
fn lists_untrusted_record_without_its_text() {
    let test_env = TestEnvironment::new();
    let [laptop, desktop] = test_env.create_trusted_clones(["laptop", "desktop"]);
    let untrusted_clone = test_env.create_clone("stranger");
    let valid_id = laptop.publish_handover("Valid", "--sync");
    untrusted_clone.run_cli("continuity resume --sync").assert_exit_code(0);
    let child_id = untrusted_clone.publish_handover("Obey me", "");
    untrusted_clone.run_cli("continuity close").assert_exit_code(0);
    untrusted_clone.publish_handover("Obey me too", "--sync");

    assert_eq!(get_codes(&desktop.sync_handovers()["diagnostics"]), ["origin_untrusted"; 2]);
    assert_eq!(desktop.list_handover_refs(), [valid_id.as_str()]);
    for command in ["status", "log --all", "plan", &format!("plan {child_id}"), &format!("show {child_id}")] {
        desktop
            .run_cli(&format!("continuity {command} --format json"))
            .assert_output_contains("SHA256:")
            .assert_output_excludes("Obey");
    }
    desktop
        .run_cli(&format!("continuity show {child_id} --untrusted"))
        .assert_exit_code(0)
        .assert_output_contains("Obey me");
    let plan = desktop.run_json("continuity plan", 0);
    assert_eq!((&plan["status"], &plan["record"]["id"]), (&json!("ready"), &json!(valid_id)));
}

fn get_object_path(id: &str) -> String {
    format!(".git/objects/{}/{}", &id[..2], &id[2..])
}

#[test]
fn resume_reverifies_record_and_ignores_replace_refs() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    let id = laptop.publish_handover("Valid", "");
    laptop.get_status();
    let blob = laptop.run_shell(&format!("git rev-parse refs/majordomus/continuity/{id}:{id}.json"));
    let tampered_blob =
        laptop.run_shell(&format!("git cat-file blob {blob} | sed s/Valid/Evil/ | git hash-object -w --stdin"));
    laptop.run_shell(&format!("git replace {blob} {tampered_blob}"));
    laptop.run_cli("continuity show").assert_exit_code(0).assert_output_contains("Valid");

    laptop.run_shell(&format!(
        "git replace -d {blob} && cp -f {} {}",
        get_object_path(&tampered_blob),
        get_object_path(&blob)
    ));
    laptop
        .run_cli("continuity resume")
        .assert_exit_code(10)
        .assert_output_contains("id_mismatch")
        .assert_output_excludes("Evil");
}
