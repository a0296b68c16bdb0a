//! The result type of the frontends.

use crate::util::diagnostic::Failure;

/// A result whose error has been converted to diagnostics. `?` converts any typed error.
pub type Result<T, E = Failure> = std::result::Result<T, E>;
