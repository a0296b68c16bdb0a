//! Tests against the labelled command lines in `fixtures/`.

use std::collections::BTreeSet;

use git_majordomus::shell::{AnalysisOptions, StdinKind, analyze_source};
use serde_json::Value;

const SAMPLE_FIXTURE: &str = include_str!("../../../fixtures/commands.jsonl");
const ROUNDS_FIXTURE: &str = include_str!("../../../fixtures/commands-rounds.jsonl");

fn load_cases() -> impl Iterator<Item = Value> {
    SAMPLE_FIXTURE.lines().chain(ROUNDS_FIXTURE.lines()).map(|line| serde_json::from_str(line).unwrap())
}

/// Returns each configuration's name, its options, and the JSON pointer to its label in a test case.
fn list_configurations() -> [(&'static str, AnalysisOptions<'static>, &'static str); 3] {
    [
        ("terminal", AnalysisOptions::for_terminal(), "/expect"),
        ("stdin_pipe", AnalysisOptions::without_terminal(StdinKind::OpenPipe), "/without_terminal/stdin_pipe"),
        ("stdin_null", AnalysisOptions::without_terminal(StdinKind::Null), "/without_terminal/stdin_null"),
    ]
}

#[test]
fn results_match_labels_except_for_documented_differences() {
    let mut failures = Vec::new();
    for case in load_cases() {
        for (configuration, options, pointer) in list_configurations() {
            let Some(label) = case.pointer(pointer) else { continue };
            let analysis = analyze_source(case["command"].as_str().unwrap(), &options);
            let matches_label = analysis.findings.is_empty() == (label == "ok");
            let should_match =
                case["differs"]["in"].as_array().is_none_or(|exceptions| !exceptions.contains(&configuration.into()));
            if matches_label != should_match || !analysis.problems.is_empty() {
                failures.push(format!("{configuration}: {} is labelled {label}", case["command"]));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// `rules` lists the rules that a blocking command violates on a terminal. Without a terminal it violates some of them,
/// or of `without_terminal.rules` if that is present. The rule labels are model-labelled.
#[test]
fn findings_have_the_labelled_rules() {
    let mut checked_count = 0;
    let mut failures = Vec::new();
    for case in load_cases() {
        for (configuration, options, pointer) in list_configurations() {
            let findings = analyze_source(case["command"].as_str().unwrap(), &options).findings;
            // `results_match_labels_except_for_documented_differences` checks whether there are findings.
            if findings.is_empty() || case.pointer(pointer).is_none_or(|label| label == "ok") {
                continue;
            }
            let has_terminal = options.io_config.has_terminal;
            let labels = case.pointer("/without_terminal/rules").filter(|_| !has_terminal).unwrap_or(&case["rules"]);
            let expected: BTreeSet<_> = labels.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
            let actual: BTreeSet<_> = findings.iter().map(|finding| finding.rule.id()).collect();
            let matches_labels = if has_terminal { actual == expected } else { actual.is_subset(&expected) };
            if !matches_labels {
                failures
                    .push(format!("{configuration}: {} violates {actual:?}, expected {expected:?}", case["command"]));
            }
            checked_count += 1;
        }
    }
    assert!(checked_count > 1000 && failures.is_empty(), "of {checked_count}:\n{}", failures.join("\n"));
}

#[test]
fn suggested_fixes_produce_no_findings() {
    let mut fix_count = 0;
    let mut failures = Vec::new();
    for case in load_cases() {
        for (configuration, options, _) in list_configurations() {
            for finding in analyze_source(case["command"].as_str().unwrap(), &options).findings {
                fix_count += 1;
                let fix_analysis = analyze_source(&finding.fix, &options);
                if finding.fix.is_empty() || !fix_analysis.findings.is_empty() || !fix_analysis.problems.is_empty() {
                    failures.push(format!("{configuration}: {} gives {:?}", case["command"], finding.fix));
                }
            }
        }
    }
    assert!(fix_count > 1000 && failures.is_empty(), "of {fix_count}:\n{}", failures.join("\n"));
}

#[test]
fn safe_edit_removes_finding_and_only_disables_pager() {
    let mut edit_count = 0;
    for case in load_cases() {
        let line = case["command"].as_str().unwrap();
        let findings = analyze_source(line, &AnalysisOptions::for_terminal()).findings;
        for edit in findings.iter().filter_map(|finding| finding.edit.as_ref()) {
            edit_count += 1;
            assert!(edit.range.is_empty() && edit.text.contains("pag"), "{line}: {edit:?}");
            let edited_line = [&line[..edit.range.start], &edit.text, &line[edit.range.end..]].concat();
            assert!(
                analyze_source(&edited_line, &AnalysisOptions::for_terminal()).findings.len() < findings.len(),
                "{line} became {edited_line}"
            );
        }
    }
    assert!(edit_count > 50);
}
