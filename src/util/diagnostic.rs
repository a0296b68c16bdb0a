//! The result types shared by all operations: diagnostics, reports and exit statuses.

use std::{error, fmt};

use schemars::JsonSchema;
use serde::Serialize;

use super::storage::{StorageFailure, get_storage_error_hint};

/// A stable name for a kind of diagnostic. Each module declares the codes that it raises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct DiagnosticCode(&'static str);

impl DiagnosticCode {
    /// The arguments are invalid.
    pub const USAGE: Self = Self("usage");
    /// An error without a more specific code.
    pub const FAILED: Self = Self("failed");

    pub const fn new(name: &'static str) -> Self {
        Self(name)
    }

    pub const fn as_str(self) -> &'static str {
        self.0
    }
}

impl fmt::Display for DiagnosticCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Info,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Diagnostic {
    pub code: DiagnosticCode,
    pub severity: Severity,
    pub message: String,
    /// The id of the affected record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<String>,
    /// A JSON pointer to the affected field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// A suggested fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Diagnostic {
    pub fn new(severity: Severity, code: DiagnosticCode, message: impl Into<String>) -> Self {
        Self { code, severity, message: message.into(), record: None, field: None, hint: None }
    }

    pub fn error(code: DiagnosticCode, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message)
    }

    pub fn warning(code: DiagnosticCode, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, message)
    }

    pub fn info(code: DiagnosticCode, message: impl Into<String>) -> Self {
        Self::new(Severity::Info, code, message)
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn with_field(self, pointer: impl Into<String>) -> Self {
        Self { field: Some(pointer.into()), ..self }
    }

    pub fn with_record(self, id: impl fmt::Display) -> Self {
        Self { record: Some(id.to_string()), ..self }
    }

    pub fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// How an operation ended. Each frontend maps it to its own protocol, such as an exit status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    #[default]
    Success,
    Failed,
    InvalidUsage,
    /// The operation was rejected or blocked, a scan has findings, or the remote is unreachable.
    Refused,
    /// A decision is still pending.
    Pending,
    /// The exit status that the `run` command passes on. Only the command line constructs it.
    CustomStatus(u8),
}

impl Outcome {
    pub fn refused_if(is_refused: bool) -> Self {
        if is_refused { Self::Refused } else { Self::Success }
    }
}

/// The result of an operation. It serializes to the keys of `body` plus `diagnostics`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Report<T> {
    #[serde(flatten)]
    pub body: T,
    pub diagnostics: Vec<Diagnostic>,
    #[serde(skip)]
    pub outcome: Outcome,
}

impl<T> Report<T> {
    pub fn new(body: T, diagnostics: Vec<Diagnostic>) -> Self {
        Self { body, diagnostics, outcome: Outcome::Success }
    }

    pub fn with_outcome(self, outcome: Outcome) -> Self {
        Self { outcome, ..self }
    }
}

/// An error in the form that frontends render: its diagnostics and its outcome.
#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    pub diagnostics: Vec<Diagnostic>,
    #[serde(skip)]
    pub outcome: Outcome,
}

impl Failure {
    pub fn new_refusal(diagnostics: Vec<Diagnostic>) -> Self {
        Self { outcome: Outcome::Refused, diagnostics }
    }

    pub fn new_usage_error(message: impl Into<String>) -> Self {
        Self { outcome: Outcome::InvalidUsage, diagnostics: vec![Diagnostic::error(DiagnosticCode::USAGE, message)] }
    }
}

/// The conversion of a typed error to diagnostics.
pub trait Diagnose: error::Error {
    fn to_failure(&self) -> Failure;
}

impl Failure {
    /// Returns an [`Outcome::Refused`] failure whose message is that of `error` and its sources.
    pub fn from_refusal(code: DiagnosticCode, error: &dyn error::Error) -> Self {
        Self::new_refusal(vec![Diagnostic::error(code, format_error_chain(error))])
    }

    /// Returns an [`Outcome::InvalidUsage`] failure whose message is that of `error` and its sources.
    pub fn from_usage_error(error: &dyn error::Error) -> Self {
        Self::new_usage_error(format_error_chain(error))
    }

    /// Returns an [`Outcome::Failed`] failure for an `error` that has no diagnostic code of its own.
    pub fn from_error(error: &(dyn error::Error + 'static)) -> Self {
        Self::from_coded_error(DiagnosticCode::FAILED, error)
    }

    /// Returns an [`Outcome::Failed`] failure whose message is that of `error` and its sources.
    pub fn from_coded_error(code: DiagnosticCode, error: &(dyn error::Error + 'static)) -> Self {
        let diagnostic = Diagnostic::error(code, format_error_chain(error));
        let hint = get_storage_error_hint(error).map(str::to_owned);
        Self { outcome: Outcome::Failed, diagnostics: vec![Diagnostic { hint, ..diagnostic }] }
    }

    /// Sets the hint of the last diagnostic.
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        if let Some(diagnostic) = self.diagnostics.last_mut() {
            diagnostic.hint = Some(hint.into());
        }
        self
    }
}

/// Joins the messages of `error` and its sources with colons.
pub fn format_error_chain(error: &dyn error::Error) -> String {
    let mut message = error.to_string();
    for source in std::iter::successors(error.source(), |source| source.source()) {
        if !source.is::<StorageFailure>() {
            message += &format!(": {source}");
        }
    }
    message
}

impl<E: Diagnose> From<E> for Failure {
    fn from(error: E) -> Self {
        error.to_failure()
    }
}

/// For a frontend's own plumbing. A typed error must not pass through `anyhow`, which erases its code and hint.
impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::from_error(error.as_ref())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let messages: Vec<_> = self.diagnostics.iter().map(|diagnostic| diagnostic.message.as_str()).collect();
        f.write_str(&messages.join("; "))
    }
}

impl error::Error for Failure {}
