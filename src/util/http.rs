//! HTTP server support: connection handling and bearer authentication.

use std::time::Duration;

use axum::Router;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;

/// The timeout for receiving the headers of a connection's next request.
const HEADER_READ_TIMEOUT: Duration = Duration::from_secs(10);

/// Serves `router` with an idle timeout, which `axum::serve` lacks.
pub async fn serve_http(mut listener: TcpListener, router: Router) -> ! {
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADER_READ_TIMEOUT);
    loop {
        let (stream, _) = Listener::accept(&mut listener).await;
        tokio::spawn(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone())));
    }
}

/// The SHA-256 digest of an expected bearer token. Comparing digests takes constant time regardless of token length.
pub struct BearerToken([u8; 32]);

impl BearerToken {
    pub fn new(token: &str) -> Self {
        Self(Sha256::digest(token).into())
    }

    /// Returns whether the `Authorization` header contains this token. The scheme is case-insensitive (RFC 9110).
    pub fn matches_headers(&self, headers: &HeaderMap) -> bool {
        let credentials = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        credentials.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && Sha256::digest(token.trim())[..].ct_eq(&self.0).into()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bearer_token_matches_only_its_own_value() {
        let token = BearerToken::new("abc");
        assert!(!token.matches_headers(&HeaderMap::new()));
        for (value, is_match) in [
            ("Bearer abc", true),
            ("bearer  abc", true),
            ("Bearer ab", false),
            ("Bearer ABC", false),
            ("Bearer ", false),
            ("Basic abc", false),
            ("abc", false),
        ] {
            let headers = HeaderMap::from_iter([(AUTHORIZATION, value.parse().unwrap())]);
            assert_eq!(token.matches_headers(&headers), is_match, "{value}");
        }
    }
}
