//! The two ntfy topics of a pairing.

use anyhow::Context;

use super::pairing_store::{PairingOrigin, PairingStore};
use crate::frontend::inbox::options::NtfyOptions;
use crate::frontend::inbox::secret::SecretBytes;
use crate::frontend::result::Result;
use crate::ntfy::{NOTIFY_MISCONFIGURED, NtfyMessage, NtfyServer, NtfyTopic};
use crate::policy::settings::EnvVariable;
use crate::record::Signer;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Failure, Outcome};
use crate::util::files::get_state_home;

const TOPIC_NEW: DiagnosticCode = DiagnosticCode::new("topic_new");
const BUTTONS_REFUSED: DiagnosticCode = DiagnosticCode::new("buttons_refused");
const NOTIFICATION_TOPIC_PREFIX: &str = "majordomus-inbox";
const BUTTON_TOPIC_PREFIX: &str = "majordomus-press";
pub struct NtfyFrontend {
    pub(super) pairing_store: PairingStore,
    pub(super) topic: NtfyTopic,
    pub(super) button_topic: NtfyTopic,
}

impl NtfyFrontend {
    pub fn open(options: &NtfyOptions, key: &dyn Signer) -> Result<Self> {
        let server = NtfyServer::parse(&options.server_url, EnvVariable::InboxNtfyToken.get_text().as_deref());
        let server = server.and_then(NtfyServer::require_root_path).map_err(|cause| {
            let diagnostic = Diagnostic::error(NOTIFY_MISCONFIGURED, format!("--ntfy cannot be used: {cause}"))
                .with_hint("name the server alone, as in https://ntfy.example.com; the inbox makes its own topic");
            Failure { diagnostics: vec![diagnostic], outcome: Outcome::Failed }
        })?;
        let state_directory =
            get_state_home().context("cannot store the ntfy pairing: no home directory; set XDG_STATE_HOME")?;
        let pairing_store =
            PairingStore::open(&state_directory.join("inbox"), server.base_url(), key, options.new_topic)?;
        Ok(Self {
            topic: derive_topic(&server, &pairing_store.secret, NOTIFICATION_TOPIC_PREFIX),
            button_topic: derive_topic(&server, &pairing_store.secret, BUTTON_TOPIC_PREFIX),
            pairing_store,
        })
    }

    pub fn get_topic_url(&self) -> String {
        self.topic.get_url()
    }

    pub fn get_new_topic_diagnostic(&self) -> Option<Diagnostic> {
        match self.pairing_store.origin {
            PairingOrigin::Loaded => None,
            PairingOrigin::Created => {
                Some(Diagnostic::info(TOPIC_NEW, "the phone's topic is new; subscribe to it in the ntfy app"))
            }
            PairingOrigin::Replaced => {
                let message = "the stored ntfy pairing is from another release or was modified, so the topic has changed; \
                               the old topic receives no requests, and its buttons no longer work";
                let hint =
                    "subscribe to the new topic in the ntfy app; the inbox prints it on a terminal or with --reveal";
                Some(Diagnostic::warning(TOPIC_NEW, message).with_hint(hint))
            }
        }
    }

    /// Publishes an unauthenticated test message to the button topic, and returns a warning if it is rejected. The ntfy
    /// apps send button presses without credentials, and iOS does not display a failure.
    pub(super) fn probe_button_topic(&self) -> Result<Option<Diagnostic>> {
        let Some(anonymous_topic) = self.button_topic.without_credentials() else { return Ok(None) };
        match anonymous_topic
            .publish_message(&NtfyMessage { tags: vec!["test"], ..NtfyMessage::new("", "Do buttons work?") })
        {
            Ok(()) => Ok(None),
            Err(error) if error.is_retryable() => Err(error.into()),
            Err(error) => Ok(Some(
                Diagnostic::warning(BUTTONS_REFUSED, format!("the phone's buttons will not work: {error}")).with_hint(
                    format!("on the server, run `ntfy access everyone '{BUTTON_TOPIC_PREFIX}-*' write-only`"),
                ),
            )),
        }
    }
}

fn derive_topic(server: &NtfyServer, secret: &SecretBytes, prefix: &str) -> NtfyTopic {
    NtfyTopic::new(server.clone(), format!("{prefix}-{}", secret.derive_subkey(&[prefix]).to_hex()))
}
