//! Formats a scan report as a SARIF 2.1.0 log, for code scanning services and editors.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::text::{TIGHTEN_COMMAND, describe_stale_entry};
use crate::ops::scan::{Finding, RuleExplanation, RuleId, ScanReport};
use crate::util::diagnostic::{Diagnostic, Outcome, Report, Severity};

const SARIF_SCHEMA_URL: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const PATH_ENCODE_SET: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(Serialize)]
struct SarifLog<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [SarifRun<'a>; 1],
}

#[derive(Serialize)]
struct SarifRun<'a> {
    #[serde(flatten)]
    description: Value,
    #[serde(serialize_with = "serialize_results")]
    results: &'a [Finding],
}

/// Serializes `findings` one at a time. Converting all of them to `Value` first would use kilobytes of memory per
/// finding.
fn serialize_results<S: Serializer>(findings: &&[Finding], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(findings.iter().map(build_result))
}

pub fn build_sarif_log(report: &Report<ScanReport>) -> impl Serialize {
    let scan = &report.body;
    // A stale baseline entry fails the scan but is not a defect in the code, so it is reported as a notification.
    let stale_notifications = scan.stale.iter().map(|stale_entry| {
        json!({ "level": "error", "descriptor": { "id": "stale" }, "message": build_message(&format!("{}; run {TIGHTEN_COMMAND}", describe_stale_entry(stale_entry))) })
    });
    let description = json!({
        "tool": { "driver": {
            "name": env!("CARGO_PKG_NAME"),
            "version": env!("CARGO_PKG_VERSION"),
            "rules": RuleId::iter_all().map(RuleId::get_explanation).map(build_rule_descriptor).collect::<Value>(),
        } },
        "invocations": [{
            "executionSuccessful": report.outcome != Outcome::Failed,
            "toolExecutionNotifications": report.diagnostics.iter().map(build_notification).chain(stale_notifications).collect::<Value>(),
        }],
        "columnKind": "unicodeCodePoints",
    });
    SarifLog { schema: SARIF_SCHEMA_URL, version: "2.1.0", runs: [SarifRun { description, results: &scan.findings }] }
}

fn build_rule_descriptor(RuleExplanation { rule, summary, reason, remedy, .. }: RuleExplanation) -> Value {
    json!({
        "id": rule,
        "shortDescription": { "text": summary },
        "fullDescription": { "text": reason },
        "help": { "text": remedy },
        "defaultConfiguration": { "level": "error" },
    })
}

fn build_result(finding: &Finding) -> Value {
    json!({
        "ruleId": finding.rule,
        "ruleIndex": RuleId::iter_all().position(|rule| rule == finding.rule),
        "level": "error",
        "message": build_message(&format!("{}\nfix: {}", finding.message, finding.fix)),
        "locations": [{ "physicalLocation": {
            "artifactLocation": {
                "uri": utf8_percent_encode(&finding.path, PATH_ENCODE_SET).to_string(),
                "uriBaseId": "%SRCROOT%",
            },
            "region": {
                "startLine": finding.line,
                "startColumn": finding.column,
                "endLine": finding.end_line,
                "endColumn": finding.end_column,
            },
        } }],
    })
}

fn build_notification(diagnostic: &Diagnostic) -> Value {
    let level = match diagnostic.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    };
    json!({ "level": level, "descriptor": { "id": diagnostic.code }, "message": build_message(&diagnostic.message) })
}

/// Builds a SARIF message object from `text`, escaping SARIF's link syntax `[text](target)` and placeholder syntax
/// `{0}`.
fn build_message(text: &str) -> Value {
    let text = if text.contains("](") { text.replace('[', "\\[").replace(']', "\\]") } else { text.to_owned() };
    json!({ "text": text.replace('{', "{{").replace('}', "}}") })
}
