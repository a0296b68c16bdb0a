//! The steps and diagnostics that a setup command reports.

use schemars::JsonSchema;
use serde::Serialize;

use crate::util::diagnostic::Diagnostic;

/// A component of the setup.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case")]
pub enum SetupComponent {
    Git,
    Key,
    Trunk,
    Identity,
    Trust,
    Remote,
    Fetch,
    AutoSync,
    Hook,
    Agents,
    Records,
    Approvers,
}

/// The result of a setup command for one component.
#[derive(Serialize, JsonSchema)]
pub struct SetupStep {
    pub part: SetupComponent,
    pub changed: bool,
    pub summary: String,
}

/// The steps and diagnostics that a setup command has accumulated.
#[derive(Default)]
pub struct SetupLog {
    pub steps: Vec<SetupStep>,
    pub diagnostics: Vec<Diagnostic>,
}

impl SetupLog {
    pub fn add_step(&mut self, component: SetupComponent, is_changed: bool, summary: impl Into<String>) {
        self.steps.push(SetupStep { part: component, changed: is_changed, summary: summary.into() });
    }

    pub fn add_diagnostic(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    pub fn has_changes(&self) -> bool {
        self.steps.iter().any(|step| step.changed)
    }
}
