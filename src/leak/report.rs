//! The kind and location of leaks, reported without any of the matched text.

use std::cmp::Reverse;
use std::fmt;
use std::ops::Range;

use crate::util::diagnostic::{Diagnostic, DiagnosticCode};
use crate::util::text::escape_line;

/// The code for a credential or a likely credential.
pub const SECRET: DiagnosticCode = DiagnosticCode::new("secret");
/// The code for a machine-specific path.
pub const NONPORTABLE_FIELD: DiagnosticCode = DiagnosticCode::new("nonportable_field");

/// The maximum number of leaks reported for one string.
pub(super) const MAX_LEAK_COUNT: usize = 100;

/// The kind of a leak. If several rules match the same span, the variant declared first is reported.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeakKind {
    /// The value of the variable with this name.
    Variable(String),
    /// A credential in a known format, such as "a GitHub token".
    Credential(&'static str),
    PrivateKey,
    UrlPassword,
    Authorization,
    Cookie,
    /// A password where the syntax allows nothing else, such as "in an SQL statement".
    Password(&'static str),
    Assignment,
    /// A password next to a user name or a label, in a position that also allows other words.
    Login,
    /// Base64 whose decoded text contains a secret.
    Encoded,
    Checkout,
    LocalHome,
    Home,
    AbsolutePath,
    EscapingPath,
}

impl LeakKind {
    pub fn get_code(&self) -> DiagnosticCode {
        match self {
            Self::Checkout | Self::LocalHome | Self::Home | Self::AbsolutePath | Self::EscapingPath => {
                NONPORTABLE_FIELD
            }
            _ => SECRET,
        }
    }

    fn get_hint(&self) -> &'static str {
        match self {
            Self::Variable(_) => "write the variable's name in place of its value",
            Self::Checkout => "write it relative to the repository; `continuity publish --relative-paths` does that",
            Self::LocalHome => "begin the path with ~; `continuity publish --relative-paths` does that",
            Self::Home => "write another account's home directory as ~name/…, or the path relative to the repository",
            Self::AbsolutePath | Self::EscapingPath => "name a path inside the repository, relative to its root",
            _ => "say where the secret is kept, or write a placeholder such as $NAME or <redacted>",
        }
    }
}

impl fmt::Display for LeakKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Variable(name) => return write!(f, "a secret from the variable {}", escape_line(name)),
            Self::Credential(name) => name,
            Self::PrivateKey => "a private key",
            Self::UrlPassword => "a password in a URL",
            Self::Authorization => "an Authorization value",
            Self::Cookie => "a session cookie",
            Self::Password(location) => return write!(f, "a password {location}"),
            Self::Login => "a login's password",
            Self::Encoded => "a base64-encoded secret",
            Self::Assignment => "an opaque value under a secret's name",
            Self::Checkout => "the absolute path of this checkout",
            Self::LocalHome => "this machine's home directory",
            Self::Home => "a home directory",
            Self::AbsolutePath => "an absolute path",
            Self::EscapingPath => "a path that leaves the repository",
        })
    }
}

/// One leak in a string. It contains no part of the string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leak {
    /// The 1-based line number.
    pub line_number: usize,
    pub kind: LeakKind,
    /// The number of omitted leaks, if this is the last leak of a truncated list. Otherwise 0.
    omitted_count: usize,
}

impl Leak {
    pub(super) fn new(line_number: usize, kind: LeakKind) -> Self {
        Self { line_number, kind, omitted_count: 0 }
    }

    /// Returns the error for the field at the JSON pointer `pointer`.
    pub fn to_diagnostic(&self, pointer: &str) -> Diagnostic {
        let mut message = format!("{}, line {}, holds {}", escape_line(pointer), self.line_number, self.kind);
        if self.omitted_count > 0 {
            message += &format!(" (and {} more after it)", self.omitted_count);
        }
        Diagnostic::error(self.kind.get_code(), message).with_field(pointer).with_hint(self.kind.get_hint())
    }
}

/// The byte range that a rule matched, and the kind of leak.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct LeakMatch {
    pub span: Range<usize>,
    pub kind: LeakKind,
}

/// Sorts `matches` by offset and merges those that overlap.
pub(super) fn merge_matches(mut leak_matches: Vec<LeakMatch>) -> Vec<LeakMatch> {
    leak_matches.sort_by_key(|leak_match| (leak_match.span.start, Reverse(leak_match.span.end)));
    leak_matches.dedup_by(|next_match, previous_match| {
        let has_overlap = next_match.span.start < previous_match.span.end;
        if has_overlap {
            previous_match.span.end = previous_match.span.end.max(next_match.span.end);
            // A token nested in another, such as a JWT in a GitHub token, keeps the kind of the outer token.
            let is_nested =
                matches!((&previous_match.kind, &next_match.kind), (LeakKind::Credential(_), LeakKind::Credential(_)));
            if next_match.kind < previous_match.kind && !is_nested {
                previous_match.kind = next_match.kind.clone();
            }
        }
        has_overlap
    });
    leak_matches
}

pub(super) fn build_leaks(text: &str, matches: Vec<LeakMatch>) -> Vec<Leak> {
    let (mut line_number, mut counted_offset) = (1, 0);
    let mut leaks = Vec::new();
    for LeakMatch { span, kind } in merge_matches(matches) {
        line_number += memchr::memchr_iter(b'\n', &text.as_bytes()[counted_offset..span.start]).count();
        counted_offset = span.start;
        leaks.push(Leak::new(line_number, kind));
    }
    leaks.dedup();
    if leaks.len() > MAX_LEAK_COUNT {
        leaks[MAX_LEAK_COUNT - 1].omitted_count = leaks.len() - MAX_LEAK_COUNT;
        leaks.truncate(MAX_LEAK_COUNT);
    }
    leaks
}
