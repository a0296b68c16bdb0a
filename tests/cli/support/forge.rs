//! An independent writer of valid and invalid records. It uses only `ssh-keygen` and git plumbing commands.

use std::path::PathBuf;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{CliOutput, Machine};

/// An Ed25519 key without a passphrase.
pub struct TestKey {
    pub path: PathBuf,
    pub public_key: String,
}

/// A record in a repository's object database. It has no ref yet.
#[derive(Clone)]
pub struct ForgedRecord {
    pub id: String,
    pub commit: String,
}

impl Machine {
    /// Generates a key in this machine's home directory.
    pub fn generate_key(&self, name: &str) -> TestKey {
        let path = self.home.join(name);
        let public_key = self.run_shell(&format!(
            "ssh-keygen -q -t ed25519 -N '' -f '{0}' && cut -d' ' -f1,2 '{0}.pub'",
            path.display()
        ));
        TestKey { path, public_key }
    }

    /// Returns this machine's device key, creating it if necessary.
    pub fn get_device_key(&self) -> TestKey {
        let public_key = self.run_json("device", 0)["public_key"].as_str().unwrap().to_owned();
        TestKey { path: self.home.join(".local/state/majordomus/device"), public_key }
    }

    /// Builds a record's JSON, with the root commit as the repository identity.
    pub fn build_record_json(&self, key: &TestKey, kind: &str, parents: &[&ForgedRecord], payload: Value) -> Value {
        json!({
            "schema": "majordomus/1",
            "kind": kind,
            "repository": self.run_shell("git rev-list --first-parent --max-parents=0 HEAD"),
            "key": key.public_key,
            "created_at": format!("{:.3}", jiff::Timestamp::now()),
            "parents": parents.iter().map(|parent| &parent.id).collect::<Vec<_>>(),
            "payload": payload,
        })
    }

    /// Builds the payload of a handover created at HEAD on `main`.
    pub fn build_handover_payload(&self, body: &str) -> Value {
        let head = self.run_shell("git rev-parse HEAD");
        json!({"body": body, "source": {"branch": "main", "head": head, "dirty": false, "changed": [], "changed_total": 0}})
    }

    /// Signs `text` with `key`. `role` is `device` or `approver`.
    pub fn sign_text(&self, key: &TestKey, role: &str, text: &str) -> String {
        let mut command = self.build_command("ssh-keygen");
        command.args(["-Y", "sign", "-n", &format!("majordomus-{role}"), "-f"]).arg(&key.path);
        CliOutput::from_command(command, text).assert_exit_code(0).stdout
    }

    /// Signs `record_json` in the default role for its kind, and writes its objects.
    pub fn forge_record(&self, key: &TestKey, record_json: &Value, parents: &[&ForgedRecord]) -> ForgedRecord {
        let json = record_json.to_string();
        let signature = self.sign_text(key, if record_json["kind"] == "answer" { "approver" } else { "device" }, &json);
        self.write_record_objects(record_json, &compute_record_id(&json, &signature), [&json, &signature], parents)
    }

    /// Writes two arbitrary blobs named after `id`, in a commit derived from the kind and time in `record_json`.
    pub fn write_record_objects(
        &self,
        record_json: &Value,
        id: &str,
        [json, signature]: [&str; 2],
        parents: &[&ForgedRecord],
    ) -> ForgedRecord {
        let entries = format!(
            "100644 blob {}\t{id}.json\n100644 blob {}\t{id}.sig\n",
            self.run_git_with_stdin("hash-object -w --stdin", json),
            self.run_git_with_stdin("hash-object -w --stdin", signature)
        );
        let time =
            record_json["created_at"].as_str().and_then(|time| time.parse().ok()).map_or(0, jiff::Timestamp::as_second);
        let identity = format!("majordomus <majordomus@invalid> {time} +0000");
        let commit = format!(
            "tree {}\n{}author {identity}\ncommitter {identity}\n\nmajordomus: {} {id}\n",
            self.run_git_with_stdin("mktree", &entries),
            parents.iter().map(|parent| format!("parent {}\n", parent.commit)).collect::<String>(),
            record_json["kind"].as_str().unwrap_or("handover"),
        );
        ForgedRecord { id: id.to_owned(), commit: self.run_git_with_stdin("hash-object -w -t commit --stdin", &commit) }
    }

    /// Returns the record `id`, which must have a local ref, for use as the parent of a forged record.
    pub fn find_local_record(&self, id: &str) -> ForgedRecord {
        ForgedRecord {
            id: id.to_owned(),
            commit: self.run_shell(&format!("git for-each-ref --format='%(objectname)' 'refs/majordomus/*/{id}'")),
        }
    }

    /// Creates the local ref of `record`. `namespace` is `continuity` or `decisions`.
    pub fn create_record_ref(&self, namespace: &str, record: &ForgedRecord) {
        self.run_shell(&format!("git update-ref refs/majordomus/{namespace}/{} {}", record.id, record.commit));
    }

    /// Pushes `record` with plain git, bypassing the pre-push hook.
    pub fn push_record(&self, namespace: &str, record: &ForgedRecord) -> CliOutput {
        self.try_run_shell(&format!(
            "git push -q --no-verify origin +{}:refs/majordomus/{namespace}/{}",
            record.commit, record.id
        ))
    }

    fn run_git_with_stdin(&self, arguments: &str, input: &str) -> String {
        let mut command = self.build_command("git");
        command.args(arguments.split(' '));
        CliOutput::from_command(command, input).assert_exit_code(0).stdout.trim().to_owned()
    }
}

pub fn compute_record_id(json: &str, signature: &str) -> String {
    Sha256::digest([json, signature].concat()).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Returns a string in the format of a GitHub token, built at run time so that secret scanners do not flag the source.
pub fn create_fake_token() -> String {
    format!("{}_{}", "ghp", "Zq7Lm2Xc9Vb4".repeat(3))
}
