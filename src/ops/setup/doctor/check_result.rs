//! The result of one check.

use crate::util::diagnostic::Diagnostic;

/// The summary and diagnostics produced by one check.
#[derive(Default)]
pub struct CheckResult {
    pub summary: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
}

impl CheckResult {
    pub fn from_summary(summary: impl Into<String>) -> Self {
        Self { summary: Some(summary.into()), diagnostics: Vec::new() }
    }

    pub fn from_diagnostic(diagnostic: Diagnostic) -> Self {
        Self::default().with_diagnostics([diagnostic])
    }

    pub fn with_diagnostics(mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) -> Self {
        self.diagnostics.extend(diagnostics);
        self
    }
}
