//! Tests record format 1 against an independent writer and against OpenSSH.

use serde_json::{Value, json};

use super::expect_string;
use crate::support::TestEnvironment;

#[test]
fn accepts_records_of_independent_writer_with_expected_commit_ids() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../../../fixtures/records.json")).unwrap();
    for hash in ["sha1", "sha256"] {
        let test_env = TestEnvironment::with_init_options(&format!("--object-format={hash}"));
        let laptop = test_env.create_clone("laptop");
        let mut written_records = Vec::new();
        for case in &cases {
            let blobs = [expect_string(&case["json"]), expect_string(&case["signature"])];
            let record_json: Value = serde_json::from_str(&blobs[0]).unwrap();
            let record = laptop.write_record_objects(
                &record_json,
                &expect_string(&case["id"]),
                [&blobs[0], &blobs[1]],
                &written_records.iter().collect::<Vec<_>>(),
            );
            assert_eq!(record.commit, case[format!("commit_{hash}")]);
            laptop.create_record_ref("continuity", &record);
            laptop.write_file(
                ".majordomus/config.toml",
                format!("former_repositories = [{}]", record_json["repository"]),
            );
            written_records.push(record);
        }
        assert_eq!(laptop.run_json("continuity verify", 10)["refused"], 2);
        laptop.run_shell("git add . && git commit -qm 'Admit the old identity' && git push -q");
        let verify_report = laptop.run_json("continuity verify", 0);
        assert_eq!((&verify_report["admitted"], &verify_report["refused"]), (&json!(2), &json!(0)));
    }
}

#[test]
fn records_verify_with_git_and_ssh_keygen() {
    let test_env = TestEnvironment::new();
    let [laptop] = test_env.create_trusted_clones(["laptop"]);
    let parent = laptop.publish_handover("One", "");
    let id = laptop.publish_handover("Two", "");
    let [json, signature] = ["json", "sig"]
        .map(|file| laptop.try_run_shell(&format!("git show refs/majordomus/continuity/{id}:{id}.{file}")).stdout);
    assert_eq!(crate::support::compute_record_id(&json, &signature), id);
    assert_eq!(laptop.sign_text(&laptop.get_device_key(), "device", &json), signature);
    laptop.write_file("../record.json", &json);
    laptop.write_file("../record.sig", &signature);
    laptop.run_shell(
        "ssh-keygen -Y verify -f .majordomus/signers -I laptop -n majordomus-device -s ../record.sig <../record.json",
    );

    let rebuilt_record = laptop.write_record_objects(
        &serde_json::from_str(&json).unwrap(),
        &id,
        [&json, &signature],
        &[&laptop.find_local_record(&parent)],
    );
    assert_eq!(rebuilt_record.commit, laptop.find_local_record(&id).commit);
    laptop.run_shell("git fsck --strict --no-dangling");
}
