//! Builds the non-interactive form of a command, and verifies that it produces no findings.

use bumpalo::Bump;

use super::environment::DIRECTORY_VARIABLE;
use super::options::{AnalysisOptions, StdinKind};
use super::rule::ShellRule;
use super::walk::{self, BlockingFinding};
use crate::util::text::quote_shell_word;

/// The maximum length of the pipeline text before or after the replaced command. Longer text is omitted from the fix.
const MAX_STATEMENT_BYTES: usize = 240;
/// The maximum number of fixes applied to one line. `sudo npx vitest | less` requires four.
const MAX_FIX_ITERATION_COUNT: usize = 6;
/// The maximum number of remote wrappers in a fix. Each one quotes the line again, which multiplies its length.
const MAX_REMOTE_WRAPPER_DEPTH: usize = 4;

/// Returns the suggested fix for `finding`: its pipeline with this command and any other blocking commands replaced.
pub fn build_fix(finding: &BlockingFinding, source: &str, options: &AnalysisOptions) -> String {
    // The fix is verified as a standalone command line.
    let mut options = options.clone();
    if options.io_config.stdin == StdinKind::ScriptInput {
        options.io_config.stdin = StdinKind::Terminal;
    }
    options.rules.remove(ShellRule::UnsupervisedSpawn);
    let surrounding_text = finding.statement_span.map(|statement| {
        (&source[statement.start..finding.replacement_span.start], &source[finding.replacement_span.end..statement.end])
    });
    let surrounding_text =
        surrounding_text.filter(|(prefix, suffix)| is_short_context(prefix) && is_short_context(suffix));
    options
        .inherited_variables
        .extend(finding.directory.clone().map(|directory| (DIRECTORY_VARIABLE.to_owned(), directory)));
    // `surrounding_text` can cause the finding, as in `cat </dev/tty`. If the fix fails with it, retry without it.
    let (start, line) = if let Some((prefix, suffix)) = surrounding_text
        && let Ok(line) = fix_until_clean(apply_best_replacement(finding, prefix, suffix, &options), &options)
    {
        (finding.replacement_span.start - prefix.len(), line)
    } else {
        let line = fix_until_clean(apply_best_replacement(finding, "", "", &options), &options);
        (finding.replacement_span.start, line.unwrap_or_else(|line| line))
    };
    // Restore omitted wrappers such as `ssh host`. Without them, the line would run on the local host.
    let omitted_wrappers =
        finding.remote_wrappers.iter().filter(|(offset, _)| *offset < start || finding.statement_span.is_none());
    omitted_wrappers.take(MAX_REMOTE_WRAPPER_DEPTH).fold(line, |line, (_, wrapper)| {
        fix_until_clean(format!("{wrapper} {}", quote_shell_word(&line)), &options).unwrap_or(line)
    })
}

/// Returns the line with the first replacement that produces no findings, falling back to the last replacement.
fn apply_best_replacement(finding: &BlockingFinding, prefix: &str, suffix: &str, options: &AnalysisOptions) -> String {
    let mut lines = finding.replacements.iter().map(|command| [prefix, command, suffix].concat());
    let fallback_line = lines.next_back().unwrap_or_default();
    lines.find(|line| find_first_finding(line, options).is_none()).unwrap_or(fallback_line)
}

/// Applies fixes until the line produces no findings. Returns `original_line` as the error if that does not converge.
fn fix_until_clean(original_line: String, options: &AnalysisOptions) -> Result<String, String> {
    let mut line = original_line.clone();
    for _ in 0..MAX_FIX_ITERATION_COUNT {
        let Some(finding) = find_first_finding(&line, options) else { return Ok(line) };
        line = apply_best_replacement(
            &finding,
            &line[..finding.replacement_span.start],
            &line[finding.replacement_span.end..],
            options,
        );
    }
    Err(original_line)
}

fn find_first_finding(line: &str, options: &AnalysisOptions) -> Option<BlockingFinding> {
    walk::detect_hangs(&Bump::new(), line, options).output.into_iter().next()
}

fn is_short_context(text: &str) -> bool {
    text.len() <= MAX_STATEMENT_BYTES && !text.contains('\n') && !text.replace("<<<", "").contains("<<")
}
