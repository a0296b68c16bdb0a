//! Loads a [`Model`] into a store in memory. Signatures and git objects are skipped, so one store can hold the record
//! kinds of both namespaces.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use ssh_key::public::{Ed25519PublicKey, KeyData};
use tempfile::TempDir;

use super::model::{Model, Node, SIGNERS, TestSigner};
use crate::git::{ObjectId, Repo};
use crate::policy::trust::TrustStore;
use crate::policy::{Config, RepositoryIdentity, StoreContext};
use crate::record::{PublicKey, Record, RecordDocument, RecordId, RecordKind, RecordNamespace, RecordObjects};
use crate::store::admission::VerifiedRecord;
use crate::store::codes::BAD_SIGNATURE;
use crate::store::graph::NodeIndex;
use crate::store::refusal::build_refusal;
use crate::store::{CacheMode, Entry, RefName, RefTip, RootRefs, Store};

/// An empty repository whose signers file lists the trusted [`SIGNERS`].
pub struct StoreFixture {
    repo: Repo,
    context: StoreContext,
    _directory: TempDir,
}

impl StoreFixture {
    pub fn new() -> Self {
        let directory = TempDir::new().unwrap();
        let signers_path = directory.path().join("signers");
        let trusted_signers = SIGNERS.into_iter().filter(|signer| signer.is_trusted);
        fs::write(&signers_path, trusted_signers.map(format_signer_line).collect::<String>()).unwrap();
        for arguments in [&["init", "-q"][..], &["config", "majordomus.signersFile", signers_path.to_str().unwrap()]] {
            // A git hook that runs the tests exports `GIT_DIR`, which would select the enclosing repository.
            let mut command = Command::new("git");
            assert!(command.current_dir(&directory).env_remove("GIT_DIR").args(arguments).status().unwrap().success());
        }
        let repo = Repo::discover_from(directory.path()).unwrap();
        let context = StoreContext {
            trunk: None,
            config: Config::default(),
            identity: RepositoryIdentity::default(),
            trust: TrustStore::load_for_server(&repo, None),
            remote: None,
        };
        Self { repo, context, _directory: directory }
    }

    pub fn load_model(&self, model: &Model) -> Store<'_> {
        let roots = RootRefs { prefixes: Vec::new(), extra_tips: Vec::new() };
        let context = self.context.clone();
        let mut store =
            Store::from_roots(&self.repo, RecordNamespace::Continuity, context, roots, CacheMode::Disabled).unwrap();
        for (index, node) in model.nodes.iter().enumerate() {
            let commit = derive_commit_id(index);
            let parents: Vec<_> = node.parents.iter().copied().map(derive_commit_id).collect();
            let candidate = match node.kind {
                Some(kind) => Ok(build_verified_record(index, kind, node).into()),
                None => Err(build_refusal(BAD_SIGNATURE, "invalid signature")),
            };
            let node_index = store.graph.add_commit(commit, &parents, candidate);
            assert_eq!(matches!(node_index, NodeIndex::Admitted(_)), node.kind.is_some(), "admission of node {index}");
            for &location in &node.ref_locations {
                match node_index {
                    NodeIndex::Admitted(record_index) => store.graph.ref_locations[record_index].insert(location),
                    NodeIndex::Refused(refusal_index) => {
                        let tip = RefTip { location, name: RefName::Id(derive_record_id(index)), commit };
                        store.graph.refused_commits[refusal_index].tips.push(tip);
                    }
                }
            }
        }
        store.recompute_record_status();
        store
    }
}

/// Returns the index in the model of the node that `commit` was derived from.
pub fn get_commit_node_index(commit: ObjectId) -> usize {
    usize::from(commit.as_bytes()[0])
}

pub fn get_node_index(entry: Entry<'_>) -> usize {
    get_commit_node_index(entry.commit())
}

fn derive_commit_id(node_index: usize) -> ObjectId {
    ObjectId::from_bytes_or_panic(&[u8::try_from(node_index).unwrap(); 20])
}

fn derive_record_id(node_index: usize) -> RecordId {
    RecordId::from_content(&node_index.to_le_bytes(), &[])
}

fn derive_public_key(signer: TestSigner) -> PublicKey {
    PublicKey::from_key_data(&KeyData::Ed25519(Ed25519PublicKey([signer.key_byte; 32]))).unwrap()
}

fn format_signer_line(signer: TestSigner) -> String {
    let namespace = signer.role.get_signature_namespace();
    format!("signer{} namespaces=\"{namespace}\" {}\n", signer.key_byte, derive_public_key(signer))
}

fn build_verified_record(node_index: usize, kind: RecordKind, node: &Node) -> VerifiedRecord {
    let document = json!({
        "schema": "majordomus/1",
        "kind": kind,
        "repository": "test",
        "key": derive_public_key(node.signer),
        "created_at": "2027-01-02T17:00:00.000Z",
        "parents": node.parents.iter().copied().map(derive_record_id).collect::<Vec<_>>(),
        "payload": build_payload(kind, &node.targets),
    });
    VerifiedRecord {
        id: derive_record_id(node_index),
        role: node.signer.role,
        record: Record::from_document(&RecordDocument::parse(document.to_string().as_bytes()).unwrap()).unwrap(),
        objects: RecordObjects { tree: Vec::new(), commit: String::new(), commit_id: derive_commit_id(node_index) },
    }
}

fn build_payload(kind: RecordKind, targets: &[usize]) -> Value {
    match kind {
        RecordKind::Handover => json!({
            "body": "text",
            "source": { "head": "1".repeat(40), "dirty": false, "changed": [], "changed_total": 0 },
        }),
        RecordKind::Request => json!({ "nonce": "0".repeat(32), "type": "approval", "message": "text" }),
        RecordKind::Answer => json!({ "value": "deny" }),
        RecordKind::Closure | RecordKind::Withdrawal => json!({}),
        RecordKind::Retraction => {
            json!({ "records": targets.iter().copied().map(derive_record_id).collect::<Vec<_>>() })
        }
    }
}
