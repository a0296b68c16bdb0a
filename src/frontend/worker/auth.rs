//! Bearer authentication and rate limiting, applied before the request body is read.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::rate_limiter::RateLimiter;
use crate::policy::settings::EnvVariable;
use crate::util::diagnostic::Failure;
use crate::util::http::BearerToken;

const MIN_KEY_BYTES: usize = 32;
/// The timeout for receiving the request body and completing the call.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(55);

/// A bearer token that meets the length and character requirements of the worker.
pub struct BearerKey(BearerToken);

impl BearerKey {
    pub fn new(key: &str) -> Result<Self, Failure> {
        let key = key.trim();
        if key.len() < MIN_KEY_BYTES || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Failure::new_usage_error(format!(
                "set {} to a random key of {MIN_KEY_BYTES} or more ASCII characters without spaces, \
                 such as `openssl rand -hex 32` prints",
                EnvVariable::WorkerKey
            )));
        }
        Ok(Self(BearerToken::new(key)))
    }
}

pub struct AuthState {
    key: BearerKey,
    authenticated_limiter: RateLimiter,
    /// A separate limiter, so that unauthenticated callers cannot exhaust the quota of authenticated ones.
    anonymous_limiter: RateLimiter,
}

impl AuthState {
    pub fn new(key: BearerKey, requests_per_minute: NonZeroU32) -> Self {
        Self {
            key,
            authenticated_limiter: RateLimiter::per_minute(requests_per_minute),
            anonymous_limiter: RateLimiter::per_minute(requests_per_minute),
        }
    }
}

pub async fn authorize_request(State(auth_state): State<Arc<AuthState>>, request: Request, next: Next) -> Response {
    let is_authenticated = auth_state.key.0.matches_headers(request.headers());
    let limiter = if is_authenticated { &auth_state.authenticated_limiter } else { &auth_state.anonymous_limiter };
    if let Err(retry_after_seconds) = limiter.try_acquire(Instant::now()) {
        return (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, retry_after_seconds)], "too many requests\n")
            .into_response();
    }
    if !is_authenticated {
        let message = "the bearer key is missing or wrong\n";
        return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], message).into_response();
    }
    let response = tokio::time::timeout(REQUEST_TIMEOUT, next.run(request)).await;
    response.unwrap_or_else(|_| StatusCode::REQUEST_TIMEOUT.into_response())
}
