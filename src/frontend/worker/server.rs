//! Routes the worker's HTTP requests.

use std::num::NonZeroU32;
use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

use super::auth::{self, AuthState, BearerKey};
use super::tools;
use crate::frontend::result::Result;
use crate::ops::decision::DecisionObserver;
use crate::util::diagnostic::Diagnostic;
use crate::util::http::serve_http;

const MAX_BODY_BYTES: usize = 64 << 10;

pub struct WorkerServer {
    pub observer: DecisionObserver,
    pub key: BearerKey,
    /// The rate limit, in HTTP requests per minute.
    pub requests_per_minute: NonZeroU32,
    /// Whether to fetch from the remote before each query of the requests.
    pub should_fetch: bool,
    /// Receives the full diagnostics, of which callers receive only the code.
    pub log_diagnostics: fn(&[Diagnostic]),
}

impl WorkerServer {
    /// Serves connections on `listener` until the process exits.
    pub async fn serve_requests(self, listener: TcpListener) -> Result<()> {
        let tool_server = Arc::new(tools::build_tool_server(self.observer, self.should_fetch, self.log_diagnostics));
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(MAX_BODY_BYTES)
            // A proxy forwards its own `Host` header. The bearer key and `Origin` validation reject requests from web
            // pages.
            .disable_allowed_hosts()
            .enforce_origin_validation();
        let session_manager = Arc::new(NeverSessionManager::default());
        let router = Router::new()
            .route_service("/mcp", StreamableHttpService::new(move || Ok(tool_server.clone()), session_manager, config))
            .route_layer(from_fn_with_state(
                Arc::new(AuthState::new(self.key, self.requests_per_minute)),
                auth::authorize_request,
            ))
            .route("/healthz", get(async || "ok\n"));
        serve_http(listener, router).await
    }
}
