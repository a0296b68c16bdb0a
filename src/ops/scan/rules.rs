//! The rule identifiers of findings: the shell analysis rules and two waiver rules.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Serialize, Serializer};

use crate::shell::{AnalysisOptions, DEFAULT_RULES, ShellRule, ShellRuleSet, UnknownShellRuleError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize)]
pub enum RuleId {
    Shell(ShellRule),
    WaiverWithoutReason,
    UnusedWaiver,
}

/// The documentation of a rule, as printed by `explain`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RuleExplanation {
    pub rule: RuleId,
    pub summary: &'static str,
    pub reason: &'static str,
    pub remedy: &'static str,
    /// The contexts in which the rule is enabled by default.
    pub applies: &'static str,
    /// Example lines that the rule reports.
    pub finds: &'static [&'static str],
    /// Similar lines that the rule does not report.
    pub passes: &'static [&'static str],
}

impl RuleId {
    pub fn iter_all() -> impl Iterator<Item = Self> {
        ShellRuleSet::all().iter().map(Self::Shell).chain([Self::WaiverWithoutReason, Self::UnusedWaiver])
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Shell(rule) => rule.id(),
            Self::WaiverWithoutReason => "waiver-without-reason",
            Self::UnusedWaiver => "unused-waiver",
        }
    }

    pub fn get_explanation(self) -> RuleExplanation {
        const VALID_WAIVER_EXAMPLES: &[&str] =
            &["less notes.txt # majordomus: allow pager -- a person reads the notes"];
        match self {
            Self::Shell(rule) => RuleExplanation {
                rule: self,
                summary: rule.get_summary(),
                reason: rule.get_reason(),
                remedy: rule.get_remedy(),
                applies: describe_default_scope(rule),
                finds: rule.get_positive_examples(),
                passes: rule.get_negative_examples(),
            },
            Self::WaiverWithoutReason => RuleExplanation {
                rule: self,
                summary: "A waiver gives no reason",
                reason: "Without a reason, a reviewer cannot tell a command that is meant for a person from one \
                         that was only in the way. Such a waiver waives nothing.",
                remedy: "After the rule's name, write -- and why the command may wait.",
                applies: "Always on in scan.",
                finds: &["./release # majordomus: allow prompt"],
                passes: VALID_WAIVER_EXAMPLES,
            },
            Self::UnusedWaiver => RuleExplanation {
                rule: self,
                summary: "A waiver waives nothing",
                reason: "A waiver that has outlived its command would excuse the next one written there.",
                remedy: "Remove it, correct the rule's name, or move it to the command's line or the line above.",
                applies: "Always on in scan.",
                finds: &["cat notes.txt # majordomus: allow pager -- a person reads the notes"],
                passes: VALID_WAIVER_EXAMPLES,
            },
        }
    }
}

fn describe_default_scope(rule: ShellRule) -> &'static str {
    let is_enabled_in_ci = AnalysisOptions::for_ci(Default::default(), true).rules.contains(rule);
    match (DEFAULT_RULES.contains(rule), is_enabled_in_ci) {
        (true, true) => "On by default.",
        (true, false) => "On by default, except in CI definitions and Dockerfiles, which have no terminal.",
        (false, true) => "On in check and in CI definitions; elsewhere, off until [scan] enable names it.",
        (false, false) => "Off until [scan] enable names it.",
    }
}

impl fmt::Display for RuleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for RuleId {
    type Err = UnknownShellRuleError;

    fn from_str(id: &str) -> Result<Self, Self::Err> {
        match Self::iter_all().find(|rule| rule.as_str().eq_ignore_ascii_case(id)) {
            Some(rule) => Ok(rule),
            None => id.parse().map(Self::Shell),
        }
    }
}

impl Serialize for RuleId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl JsonSchema for RuleId {
    fn schema_name() -> Cow<'static, str> {
        "RuleId".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "enum": Self::iter_all().map(Self::as_str).collect::<Vec<_>>() })
    }
}
