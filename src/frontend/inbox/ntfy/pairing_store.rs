//! Persists the ntfy pairing across restarts. The file reveals neither the topic nor any token without the approver
//! key.

use std::collections::BTreeMap;
use std::fs::DirBuilder;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha512_256};
use zeroize::Zeroizing;

use crate::frontend::inbox::error::InboxError;
use crate::frontend::inbox::secret::{SecretBytes, encode_labels};
use crate::frontend::result::Result;
use crate::record::{PublicKey, RecordId, Signer};
use crate::util::files::{FileLock, write_atomically};
use crate::util::text::InputSource;

const MAX_PAIRING_FILE_BYTES: usize = 4 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Pairing {
    salt: String,
    /// A digest of the derived secret, used to detect that the secret has changed.
    #[serde(rename = "check")]
    secret_digest: String,
    /// The id of the last message received on the button topic.
    #[serde(rename = "last_press")]
    pub last_press_id: Option<String>,
    /// The id of the last message received on the reply topic.
    #[serde(rename = "last_reply")]
    pub last_reply_id: Option<String>,
    /// The time of the latest reply, in Unix seconds by the server's clock.
    #[serde(default)]
    pub latest_reply_time: i64,
    /// The ticket of each request that can be answered from the phone, keyed by request id.
    tickets: BTreeMap<RecordId, RequestTicket>,
}

/// The state from which a request's tokens are derived. Removing the ticket invalidates all of them.
#[derive(Clone, Serialize, Deserialize)]
pub struct RequestTicket {
    pub nonce: String,
    /// The number of notifications to dismiss when the ticket is revoked.
    #[serde(rename = "parts")]
    pub part_count: usize,
}

/// How [`PairingStore::open`] obtained its pairing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PairingOrigin {
    /// The stored pairing is valid, and its topic is unchanged.
    Loaded,
    /// No pairing was stored, or the user requested a new topic.
    Created,
    /// The stored pairing has a different secret, as after a change to the key derivation. Its topic is abandoned.
    Replaced,
}

pub struct PairingStore {
    pub pairing: Pairing,
    pub secret: SecretBytes,
    pub origin: PairingOrigin,
    path: PathBuf,
    _lock: FileLock,
}

impl PairingStore {
    /// Opens and locks the pairing of `key` with `server_url` in `directory`. If `should_regenerate` is true, a new
    /// topic is generated.
    pub fn open(directory: &Path, server_url: &str, key: &dyn Signer, should_regenerate: bool) -> Result<Self> {
        create_private_directory(directory)?;
        let path = directory.join(format_file_name(server_url, key.public_key()));
        let lock = FileLock::acquire_with_deadline(&path.with_extension("lock"), Instant::now())?
            .ok_or(InboxError::PairingLocked)?;

        let stored_pairing = if should_regenerate { None } else { read_pairing(&path)? };
        let salt = match &stored_pairing {
            Some(pairing) => pairing.salt.clone(),
            None => SecretBytes::generate_random()?.to_hex(),
        };
        let secret = derive_secret(&salt, server_url, key)?;
        let new_pairing =
            Pairing { salt, secret_digest: secret.derive_subkey(&["check"]).to_hex(), ..Pairing::default() };
        let (pairing, origin) = match stored_pairing {
            Some(pairing) if pairing.secret_digest == new_pairing.secret_digest => (pairing, PairingOrigin::Loaded),
            Some(_) => (new_pairing, PairingOrigin::Replaced),
            None => (new_pairing, PairingOrigin::Created),
        };
        let pairing_store = Self { pairing, secret, origin, path, _lock: lock };
        pairing_store.save_pairing()?;
        Ok(pairing_store)
    }

    pub fn save_pairing(&self) -> Result<()> {
        let json = serde_json::to_vec(&self.pairing).context("cannot serialize the pairing")?;
        Ok(write_atomically(&self.path, json)?)
    }

    pub fn get_ticket(&self, request_id: RecordId) -> Option<&RequestTicket> {
        self.pairing.tickets.get(&request_id)
    }

    pub fn list_ticket_ids(&self) -> Vec<RecordId> {
        self.pairing.tickets.keys().copied().collect()
    }

    /// Adds and saves `ticket`. If saving fails, the ticket is not added.
    pub fn insert_ticket(&mut self, request_id: RecordId, ticket: RequestTicket) -> Result<()> {
        self.pairing.tickets.insert(request_id, ticket);
        let save_result = self.save_pairing();
        if save_result.is_err() {
            self.pairing.tickets.remove(&request_id);
        }
        save_result
    }

    /// Removes the ticket of `request_id` from memory. [`Self::save_pairing`] persists the removal.
    pub fn remove_ticket(&mut self, request_id: RecordId) -> Option<RequestTicket> {
        self.pairing.tickets.remove(&request_id)
    }
}

fn create_private_directory(directory: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    let create_result = builder.recursive(true).create(directory);
    Ok(create_result.with_context(|| format!("cannot create directory {}", directory.display()))?)
}

/// Returns the name of the pairing file, which is not secret. It is the same in every release, so that each finds and
/// locks the pairing of the others.
fn format_file_name(server_url: &str, key: &PublicKey) -> String {
    let labels = encode_labels(&[server_url, &key.to_string()]);
    let digest = Sha512_256::new_with_prefix([0; 32]).chain_update(labels).finalize();
    format!("{}.json", faster_hex::hex_string(&digest[..16]))
}

/// Returns the pairing at `path`, or `None` if the file does not exist.
fn read_pairing(path: &Path) -> Result<Option<Pairing>, InboxError> {
    match InputSource::File(path.to_owned()).read_text(MAX_PAIRING_FILE_BYTES) {
        Ok(text) => serde_json::from_str(&text)
            .map(Some)
            .map_err(|source| InboxError::ParsePairing { path: path.to_owned(), source }),
        Err(error) if error.is_not_found() => Ok(None),
        Err(source) => Err(InboxError::ReadPairing { path: path.to_owned(), source }),
    }
}

/// Derives the pairing secret by signing the salt. Ed25519 signatures are deterministic, so the secret is as well
/// protected as `key`. Hardware key signatures include a counter, so for those only the salt is used; each answer
/// requires the hardware token anyway.
fn derive_secret(salt: &str, server_url: &str, key: &dyn Signer) -> Result<SecretBytes> {
    let public_seed = SecretBytes::from_key_material(salt.as_bytes(), server_url.as_bytes());
    if key.public_key().is_hardware() {
        return Ok(public_seed);
    }
    // Only a hex digest of the file's content is signed, so editing the file cannot produce a signature over a record.
    let message = format!("majordomus inbox topic {}", public_seed.to_hex());
    let mut signature = Zeroizing::new(key.sign_message(message.as_bytes())?.into_bytes());
    // `ssh-keygen` and the in-process signer may wrap the lines of the same signature differently.
    signature.retain(|byte| !byte.is_ascii_whitespace());
    Ok(SecretBytes::from_key_material(salt.as_bytes(), &signature))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::tempdir;

    use super::*;
    use crate::frontend::inbox::test_support::{PUBLIC_KEY, build_record_id};

    const SERVER_URL: &str = "https://ntfy.example.com";

    /// A signer whose signature is the message followed by `signature_suffix`.
    struct StubSigner {
        public_key: PublicKey,
        signature_suffix: &'static str,
    }

    impl Signer for StubSigner {
        fn public_key(&self) -> &PublicKey {
            &self.public_key
        }

        fn sign_message(&self, message: &[u8]) -> Result<String, crate::record::SigningError> {
            Ok(format!("{}{}", String::from_utf8_lossy(message), self.signature_suffix))
        }
    }

    fn build_signer(signature_suffix: &'static str) -> StubSigner {
        StubSigner { public_key: PublicKey::parse(PUBLIC_KEY).unwrap(), signature_suffix }
    }

    fn open_store(directory: &Path) -> PairingStore {
        PairingStore::open(directory, SERVER_URL, &build_signer("signature"), false).unwrap()
    }

    fn build_ticket() -> RequestTicket {
        RequestTicket { nonce: "nonce".to_owned(), part_count: 2 }
    }

    #[test]
    fn reopening_preserves_secret_and_tickets() {
        let directory = tempdir().unwrap();
        let mut store = open_store(directory.path());
        assert_eq!(store.origin, PairingOrigin::Created);
        store.insert_ticket(build_record_id(1), build_ticket()).unwrap();
        let secret = store.secret.to_hex();
        assert!(!fs::read_to_string(&store.path).unwrap().contains(&secret));
        drop(store);

        let store = open_store(directory.path());
        assert_eq!(store.origin, PairingOrigin::Loaded);
        assert_eq!(store.secret.to_hex(), secret);
        assert_eq!(store.get_ticket(build_record_id(1)).unwrap().part_count, 2);
    }

    #[test]
    fn regenerating_discards_secret_and_tickets() {
        let directory = tempdir().unwrap();
        let mut store = open_store(directory.path());
        store.insert_ticket(build_record_id(1), build_ticket()).unwrap();
        let old_secret = store.secret.to_hex();
        drop(store);

        let store = PairingStore::open(directory.path(), SERVER_URL, &build_signer("signature"), true).unwrap();
        assert_eq!(store.origin, PairingOrigin::Created);
        assert_ne!(store.secret.to_hex(), old_secret);
        assert_eq!(store.list_ticket_ids(), []);
    }

    #[test]
    fn pairing_of_release_0_1_0_is_replaced_once() {
        let directory = tempdir().unwrap();
        let stored_pairing = serde_json::json!({
            "salt": "0".repeat(32),
            "check": "1".repeat(32),
            "last_press": "message-id",
            "last_reply": null,
            "tickets": {build_record_id(1).to_string(): {"nonce": "nonce", "parts": 1}},
        });
        fs::write(directory.path().join("c7a9f3c1a80b514cbec4a3906ac737ba.json"), stored_pairing.to_string()).unwrap();

        let store = open_store(directory.path());
        assert_eq!(store.origin, PairingOrigin::Replaced);
        assert_eq!(store.list_ticket_ids(), []);
        assert_eq!(store.pairing.last_press_id, None);
        drop(store);
        assert_eq!(open_store(directory.path()).origin, PairingOrigin::Loaded);
    }

    #[test]
    fn open_pairing_is_locked() {
        let directory = tempdir().unwrap();
        let _store = open_store(directory.path());
        let failure = PairingStore::open(directory.path(), SERVER_URL, &build_signer(""), false).err().unwrap();
        assert_eq!(failure.diagnostics[0].code.as_str(), "inbox_running");
    }

    #[test]
    fn unsaved_ticket_is_not_added() {
        let directory = tempdir().unwrap();
        let mut store = open_store(directory.path());
        fs::remove_file(&store.path).unwrap();
        fs::create_dir(&store.path).unwrap();
        assert!(store.insert_ticket(build_record_id(1), build_ticket()).is_err());
        assert_eq!(store.list_ticket_ids(), []);
    }

    #[test]
    fn secret_depends_on_signature_but_not_on_its_line_breaks() {
        let [unwrapped_secret, wrapped_secret, other_secret] = ["abcd", "ab\r\ncd\n", "abce"]
            .map(|suffix| derive_secret("salt", SERVER_URL, &build_signer(suffix)).unwrap().to_hex());
        assert_eq!(unwrapped_secret, wrapped_secret);
        assert_ne!(unwrapped_secret, other_secret);
    }
}
