//! The entry points, which walk a source and map the results back to its original offsets.

use bumpalo::Bump;

use super::analysis::{AnalysisProblem, ShellAnalysis, ShellFinding, SourceEdit};
use super::fix;
use super::invocation::{InvocationList, ProgramInvocation, WrittenFile};
use super::options::AnalysisOptions;
use super::span::Span;
use super::syntax::NormalizedSource;
use super::walk::{self, BlockingFinding, InvocationRecord, SourcedFile, WalkResult};

/// Finds the commands in `source` that block on user input. Offsets are byte offsets in the unmodified `source`, which
/// may have CRLF line endings and a byte-order mark. Requires 2 MiB of stack, the default for a thread.
pub fn analyze_source(source: &str, options: &AnalysisOptions) -> ShellAnalysis {
    let source = NormalizedSource::new(source);
    let WalkResult { output: findings, comments, problems, .. } =
        walk::detect_hangs(&Bump::new(), source.text(), options);
    ShellAnalysis {
        findings: findings.into_iter().map(|finding| build_finding(finding, &source, options)).collect(),
        comments: comments.into_iter().map(|comment| source.to_original_range(comment)).collect(),
        problems: source.remap_problems(problems),
    }
}

/// Lists every program that `source` may run on any branch, including wrappers.
pub fn list_invocations(source: &str, options: &AnalysisOptions) -> InvocationList {
    let source = NormalizedSource::new(source);
    let arena = Bump::new();
    let walk_result = walk::record_invocations(&arena, source.text(), options);
    InvocationList {
        invocations: walk_result
            .output
            .invocations
            .iter()
            .map(|record: &InvocationRecord| {
                let file = walk::find_sourced_file(&walk_result.sourced_files, record.span);
                ProgramInvocation::from_record(
                    record,
                    source.to_original_range(file.map_or(record.span, |file| file.call_span)),
                    file,
                )
            })
            .collect(),
        written_files: walk_result
            .output
            .written_files
            .iter()
            .map(|&(directory, path, text)| WrittenFile::new(directory, path, text))
            .collect(),
        problems: source.remap_problems(
            walk_result
                .problems
                .iter()
                .cloned()
                .map(|problem| locate_problem(problem, &walk_result.sourced_files))
                .collect(),
        ),
    }
}

fn build_finding(finding: BlockingFinding, source: &NormalizedSource, options: &AnalysisOptions) -> ShellFinding {
    ShellFinding {
        rule: finding.rule,
        span: source.to_original_range(finding.span),
        fix: fix::build_fix(&finding, source.text(), options),
        edit: finding
            .insertion
            .map(|(span, text)| SourceEdit { range: source.to_original_range(span), text: format!(" {text}") }),
        message: finding.message,
    }
}

fn locate_problem(problem: AnalysisProblem, sourced_files: &[SourcedFile]) -> AnalysisProblem {
    let span = Span { start: problem.span.start, end: problem.span.end };
    let file = walk::find_sourced_file(sourced_files, span);
    AnalysisProblem { span: file.map_or(span, |file| file.call_span).to_range(), ..problem }
}
