//! Opens the inbox and starts its threads.

use std::sync::Arc;
use std::thread;

use schemars::JsonSchema;
use serde::Serialize;

use super::options::InboxOptions;
use crate::frontend::result::Result;
use crate::policy::trust::ApproverKey;
use crate::record::Signer;
use crate::util::diagnostic::Report;

use super::key::UnlockedApproverKey;
use super::ntfy::NtfyFrontend;

use super::repository::WatchedRepository;
use super::secret;
use super::service::InboxService;
use super::web::InboxWebServer;

#[derive(Serialize, JsonSchema)]
pub struct InboxStartupReport {
    pub approver: String,
    pub repositories: Vec<String>,
    /// The URL of the web page, including its token. Must be kept secret.
    pub url: Option<String>,
    /// The URL of the ntfy topic that the phone subscribes to. Must be kept secret.
    pub topic: Option<String>,
}

/// An inbox that has unlocked its key and bound its port, but is not serving yet.
pub struct Inbox {
    service: Arc<InboxService>,
    web_server: InboxWebServer,
    ntfy: Option<NtfyFrontend>,
}

impl Inbox {
    pub fn open(options: &InboxOptions) -> Result<Self> {
        secret::disable_memory_dumps();
        let web_server = InboxWebServer::bind_loopback(options.listen_address)?;
        let repositories = WatchedRepository::open_all(&options.repositories)?;
        let key = ApproverKey::open_or_configured(&repositories[0].get_repo()?, options.key_path.as_deref())?;
        let mut approver = String::new();
        for repository in &repositories {
            approver = repository.resolve_approver_name(key.public_key(), options.sync)?;
        }
        let key = UnlockedApproverKey::unlock_key(key, options.passphrase_prompt)?;
        let ntfy = options.ntfy.as_ref().map(|ntfy| NtfyFrontend::open(ntfy, &key)).transpose()?;
        let service = InboxService::new(repositories, key, approver, options.sync, options.log_diagnostics)?;
        Ok(Self { service: Arc::new(service), web_server, ntfy })
    }

    pub fn build_startup_report(&self) -> Report<InboxStartupReport> {
        let startup_report = InboxStartupReport {
            approver: self.service.approver_name.clone(),
            repositories: self.service.repositories.iter().map(|repository| repository.name.clone()).collect(),
            url: Some(self.web_server.get_url()),
            topic: self.ntfy.as_ref().map(NtfyFrontend::get_topic_url),
        };
        Report::new(startup_report, self.ntfy.iter().filter_map(NtfyFrontend::get_new_topic_diagnostic).collect())
    }

    /// Starts the background threads and serves until the process is terminated. No state needs to be saved on exit.
    pub fn run_server(self) -> Result<()> {
        for index in 0..self.service.repositories.len() {
            let service = Arc::clone(&self.service);
            thread::spawn(move || service.watch_repository(index));
            if let Some(sync_options) = self.service.sync_options {
                let service = Arc::clone(&self.service);
                thread::spawn(move || service.run_sync_loop(index, sync_options));
            }
        }
        let topic_url = self.ntfy.as_ref().map(NtfyFrontend::get_topic_url);
        if let Some(ntfy) = self.ntfy {
            let service = Arc::clone(&self.service);
            thread::spawn(move || ntfy.run_event_loop(&service));
        }
        self.web_server.serve_requests(self.service, topic_url)
    }
}
