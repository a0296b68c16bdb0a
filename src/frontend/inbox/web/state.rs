//! The state shared by all request handlers.

use std::net::SocketAddr;
use std::sync::Arc;

use crate::frontend::inbox::service::InboxService;
use crate::util::http::BearerToken;

pub struct WebServerState {
    pub service: Arc<InboxService>,
    pub address: SocketAddr,
    pub token: BearerToken,
    pub topic_url: Option<String>,
}
