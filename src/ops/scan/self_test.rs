//! Verifies that this binary reports every positive example in every file kind, and no negative example.

use schemars::JsonSchema;
use serde::Serialize;

use super::{RuleId, ScanPolicy};
use crate::shell::ShellRule;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Outcome, Report};

const SELF_TEST_FAILED: DiagnosticCode = DiagnosticCode::new("self_test_failed");

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct SelfTestReport {
    pub planted: usize,
    /// The number of positive examples reported at the expected line and rule.
    pub found: usize,
    pub twins: usize,
    pub false_alarms: usize,
    pub files: usize,
}

/// A template that embeds commands in one kind of file.
struct FileTemplate {
    path: &'static str,
    header: &'static str,
    format_line: fn(&str) -> String,
    footer: &'static str,
    /// The rules that are disabled in this file kind.
    exempt_rules: &'static [ShellRule],
}

const CI_EXEMPT_RULES: &[ShellRule] = &[ShellRule::PagerBlocks];

const FILE_TEMPLATES: [FileTemplate; 7] = [
    FileTemplate {
        path: "example.sh",
        header: "#!/bin/bash\n",
        format_line: str::to_owned,
        footer: "",
        exempt_rules: &[],
    },
    FileTemplate { path: ".husky/pre-commit", header: "", format_line: str::to_owned, footer: "", exempt_rules: &[] },
    FileTemplate {
        path: ".github/workflows/example.yml",
        header: "jobs:\n  test:\n    runs-on: self-hosted\n    steps:\n",
        format_line: |command| format!("      - run: {}", serde_json::Value::from(command)),
        footer: "",
        exempt_rules: CI_EXEMPT_RULES,
    },
    FileTemplate {
        path: ".gitlab-ci.yml",
        header: "test:\n  script:\n    - |\n",
        format_line: |command| format!("      {command}"),
        footer: "",
        exempt_rules: CI_EXEMPT_RULES,
    },
    FileTemplate {
        path: "Makefile",
        header: "test:\n",
        format_line: |command| format!("\t@{}", command.replace('$', "$$")),
        footer: "",
        exempt_rules: &[],
    },
    FileTemplate {
        path: "Dockerfile",
        header: "FROM debian\n",
        format_line: |command| format!("RUN {command}"),
        footer: "",
        exempt_rules: &[ShellRule::PagerBlocks, ShellRule::SudoMayPrompt],
    },
    FileTemplate {
        path: "package.json",
        header: "{\"scripts\": {\n",
        format_line: |command| format!("\"test\": {},", serde_json::Value::from(command)),
        footer: "\"last\": \"\"}}\n",
        exempt_rules: &[],
    },
];

pub fn run_self_test() -> Report<SelfTestReport> {
    let policy = ScanPolicy::with_all_rules();
    let mut report = SelfTestReport::default();
    let mut error_messages = Vec::new();
    for (template, rule) in
        FILE_TEMPLATES.iter().flat_map(|template| RuleId::iter_all().map(move |rule| (template, rule)))
    {
        let explanation = rule.get_explanation();
        let is_exempt = template.exempt_rules.iter().any(|&exempt_rule| rule == RuleId::Shell(exempt_rule));
        let positive_examples = explanation.finds.iter().map(|command| (command, !is_exempt));
        let lines: Vec<_> =
            positive_examples.chain(explanation.passes.iter().map(|command| (command, false))).collect();
        let body: String = lines.iter().map(|(command, _)| (template.format_line)(command) + "\n").collect();
        let file_scan = policy
            .scan_file(template.path.into(), [template.header, &body, template.footer].concat().as_bytes())
            .unwrap_or_default();
        error_messages.extend(file_scan.diagnostics.into_iter().map(|diagnostic| diagnostic.message));
        report.files += 1;

        let mut unexpected_findings = file_scan.findings;
        for (line, (command, is_finding_expected)) in (template.header.lines().count() + 1..).zip(lines) {
            report.planted += usize::from(is_finding_expected);
            report.twins += usize::from(!is_finding_expected);
            match unexpected_findings.iter().position(|finding| (finding.line, finding.rule) == (line, rule)) {
                _ if !is_finding_expected => {}
                Some(index) => {
                    unexpected_findings.remove(index);
                    report.found += 1;
                }
                None => error_messages.push(format!("{rule} missed `{command}` in {}", template.path)),
            }
        }
        report.false_alarms += unexpected_findings.len();
        error_messages.extend(unexpected_findings.iter().map(|finding| {
            format!(
                "{} reported the false positive `{}` in {}",
                finding.rule, finding.excerpt.matched_text, template.path
            )
        }));
    }
    let outcome = if error_messages.is_empty() { Outcome::Success } else { Outcome::Failed };
    Report::new(
        report,
        error_messages.into_iter().map(|error_message| Diagnostic::error(SELF_TEST_FAILED, error_message)).collect(),
    )
    .with_outcome(outcome)
}
