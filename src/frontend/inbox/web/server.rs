//! Binds the listener, and routes requests to the handlers and the static assets.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use anyhow::Context;
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};

use super::state::WebServerState;
use super::{access_control, api};
use crate::frontend::inbox::error::InboxError;
use crate::frontend::inbox::secret::SecretBytes;
use crate::frontend::inbox::service::InboxService;
use crate::frontend::result::Result;
use crate::record::MAX_RECORD_BYTES;
use crate::util::http::{BearerToken, serve_http};

/// The static assets, as (path, media type, content). They contain no repository data and require no token.
const ASSETS: [(&str, &str, &str); 4] = [
    ("/", "text/html; charset=utf-8", include_str!("assets/index.html")),
    ("/inbox.css", "text/css; charset=utf-8", include_str!("assets/inbox.css")),
    ("/inbox.js", "text/javascript; charset=utf-8", include_str!("assets/inbox.js")),
    ("/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

pub struct InboxWebServer {
    listener: TcpListener,
    address: SocketAddr,
    token: SecretBytes,
}

impl InboxWebServer {
    pub fn bind_loopback(address: SocketAddr) -> Result<Self> {
        if !address.ip().is_loopback() {
            return Err(InboxError::NotLoopback { address }.into());
        }
        let (listener, address) = bind_nonblocking(address).map_err(|source| InboxError::Listen { address, source })?;
        Ok(Self { address, listener, token: SecretBytes::generate_random()? })
    }

    /// Returns the page URL. The token is in the fragment, which browsers omit from the request line and from
    /// `Referer`.
    pub fn get_url(&self) -> String {
        format!("http://{}/#{}", self.address, self.token.to_hex())
    }

    pub fn serve_requests(self, service: Arc<InboxService>, topic_url: Option<String>) -> Result<()> {
        let server_state = Arc::new(WebServerState {
            service,
            address: self.address,
            token: BearerToken::new(&self.token.to_hex()),
            topic_url,
        });
        let mut router = Router::new()
            .route("/api/state", get(api::get_state))
            .route("/api/answer", post(api::post_answer))
            .layer(DefaultBodyLimit::max(MAX_RECORD_BYTES))
            .layer(from_fn_with_state(Arc::clone(&server_state), access_control::require_token));
        for (path, media_type, content) in ASSETS {
            router = router.route(path, get(move || async move { ([(CONTENT_TYPE, media_type)], content) }));
        }
        let router = router
            .layer(from_fn_with_state(Arc::clone(&server_state), access_control::enforce_same_origin))
            .with_state(server_state);
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .context("cannot start the async runtime")?
            .block_on(async {
                let listener = tokio::net::TcpListener::from_std(self.listener)
                    .map_err(|source| InboxError::Listen { address: self.address, source })?;
                serve_http(listener, router).await
            })
    }
}

/// Returns the listener and its address, in which port 0 is replaced by the assigned port.
fn bind_nonblocking(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    let local_address = listener.local_addr()?;
    Ok((listener, local_address))
}
