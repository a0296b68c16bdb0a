//! Tests for `check`, `run`, `env` and the underlying shell analysis.

mod check;
mod chunked_parsing;
mod invalid_input;
mod invocations;
mod labelled;
#[cfg(unix)]
mod resolve;
mod run;
#[cfg(unix)]
mod scoping;
mod scripts;

use git_majordomus::shell::{AnalysisOptions, ShellRule, analyze_source};

/// Returns the rules that `source` violates, in source order. Panics if the analysis is incomplete.
#[track_caller]
fn find_violated_rules(source: &str, options: &AnalysisOptions) -> Vec<ShellRule> {
    let analysis = analyze_source(source, options);
    assert_eq!(analysis.problems, [], "{source}");
    analysis.findings.iter().map(|finding| finding.rule).collect()
}
