//! The report of the gate, and how `majordomus.gate` affects it.

use schemars::JsonSchema;
use serde::Serialize;

use crate::ops::scan::{Finding, Waiver};
use crate::policy::settings::{ConfigKey, EnforcementMode};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Outcome, Report, Severity};

pub const GATE_NOT_ENFORCED: DiagnosticCode = DiagnosticCode::new("gate_not_enforced");

#[derive(Default, Serialize, JsonSchema)]
pub struct GateReport {
    pub accepted: bool,
    /// The findings that the push adds.
    pub findings: Vec<Finding>,
    /// The waivers that the push adds.
    pub waivers: Vec<Waiver>,
}

/// Sets `accepted` and the outcome. In the mode `warn`, first downgrades errors to warnings.
pub fn finalize_report(mut report: Report<GateReport>, mode: EnforcementMode) -> Report<GateReport> {
    if mode == EnforcementMode::Warn && report.diagnostics.iter().any(Diagnostic::is_error) {
        report
            .diagnostics
            .iter_mut()
            .for_each(|diagnostic| diagnostic.severity = diagnostic.severity.min(Severity::Warning));
        let message = format!("this push is accepted only because {} is warn", ConfigKey::Gate);
        report.diagnostics.push(Diagnostic::warning(GATE_NOT_ENFORCED, message));
    }
    report.body.accepted = !report.diagnostics.iter().any(Diagnostic::is_error);
    let outcome = Outcome::refused_if(!report.body.accepted);
    report.with_outcome(outcome)
}
