//! Access control for the web server. Agents and other sites in the user's browser can also connect to loopback.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::state::WebServerState;

const SECURITY_HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

/// Rejects cross-origin and DNS rebinding requests, and adds the security headers to every response.
pub async fn enforce_same_origin(
    State(server_state): State<Arc<WebServerState>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match validate_host_and_origin(request.headers(), server_state.address) {
        Ok(()) => next.run(request).await,
        Err(cause) => (StatusCode::FORBIDDEN, cause).into_response(),
    };
    for (name, value) in SECURITY_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub async fn require_token(State(server_state): State<Arc<WebServerState>>, request: Request, next: Next) -> Response {
    if server_state.token.matches_headers(request.headers()) {
        return next.run(request).await;
    }
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], "open the link that the inbox printed").into_response()
}

fn validate_host_and_origin(headers: &HeaderMap, address: SocketAddr) -> Result<(), &'static str> {
    let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default().to_ascii_lowercase();
    let allowed_hosts = [address.to_string(), format!("localhost:{}", address.port())];
    // Browsers omit the default port from the `Host` header.
    if !allowed_hosts
        .iter()
        .any(|allowed_host| *allowed_host == host || allowed_host.strip_suffix(":80") == Some(&host))
    {
        return Err("this is not the inbox's host");
    }
    if headers.get_all(ORIGIN).iter().any(|origin| *origin != format!("http://{host}")) {
        return Err("only the inbox's own page may call it");
    }
    Ok(())
}
