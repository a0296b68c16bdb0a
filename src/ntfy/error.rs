//! The errors of this module, and their diagnostics.

use ureq::http::StatusCode;

use crate::util::diagnostic::{Diagnose, Diagnostic, DiagnosticCode, Failure, Outcome};

/// The diagnostic code for an invalid ntfy URL or token.
pub const NOTIFY_MISCONFIGURED: DiagnosticCode = DiagnosticCode::new("notify_misconfigured");
/// The diagnostic code for an ntfy server that is unreachable or rejects a request.
const NOTIFY_FAILED: DiagnosticCode = DiagnosticCode::new("notify_failed");

/// An invalid ntfy URL or token. Both may be secret, so the caller names their setting and no variant contains them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NtfyUrlError {
    #[error("it is not an http:// or https:// URL")]
    InvalidUrl,
    #[error("a `/`, `?` or `#` in its password must be percent-encoded")]
    UnescapedPassword,
    #[error("its port is not a number up to 65535")]
    InvalidPort,
    #[error("its access token has a control character")]
    InvalidToken,
    #[error("it names a server, but no topic")]
    MissingTopic,
    #[error("a topic's name has at most 64 letters, digits, `-` and `_`")]
    InvalidTopic,
    #[error("it names a topic or a path")]
    UnexpectedPath,
}

/// A failed ntfy request.
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    /// `reason` is text, because the HTTP client's errors can contain the URL.
    #[error("cannot reach ntfy at {host}: {reason}")]
    Unreachable { host: String, reason: String },
    /// Omits the response body, because a proxy's error page may quote the request.
    #[error("ntfy at {host} answered {status}")]
    Status { host: String, status: StatusCode },
}

impl CallError {
    /// Returns whether the server is unreachable, overloaded or rate limiting, so that a retry can succeed.
    pub fn is_retryable(&self) -> bool {
        match self {
            Self::Unreachable { .. } => true,
            // ntfy's default in-memory cache returns 500 when a write conflicts with a read. Proxies return 408 and 502
            // to 504.
            Self::Status { status, .. } => matches!(status.as_u16(), 408 | 429 | 500 | 502..=504),
        }
    }

    pub fn to_diagnostic(&self) -> Diagnostic {
        let diagnostic = Diagnostic::error(NOTIFY_FAILED, self.to_string());
        let Self::Status { status, .. } = self else { return diagnostic };
        match status.as_u16() {
            300..=399 => diagnostic.with_hint("configure the URL that it redirects to"),
            401 | 403 => diagnostic.with_hint("check the access token, and that it may use this topic"),
            429 => diagnostic.with_hint("its rate limit is exceeded; try again later"),
            _ => diagnostic,
        }
    }
}

impl Diagnose for CallError {
    fn to_failure(&self) -> Failure {
        Failure { diagnostics: vec![self.to_diagnostic()], outcome: Outcome::Failed }
    }
}
