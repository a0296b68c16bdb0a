//! Runs the shell analysis on the snippets of one file and maps the results to file offsets.

use std::ops::Range;

use super::lines::iter_logical_lines;
use super::snippet::Snippet;
use crate::ops::scan::finding::RawFinding;
use crate::shell::{self, AnalysisOptions, ShellRuleSet};
use crate::util::text::format_byte_size;

/// The expansion budget per file. Anchors, templates and variables can expand a small file without bound.
const MAX_EXPANDED_BYTES: usize = 32 << 20;

/// Environment variables as name-value pairs. A later pair overrides an earlier one.
pub type EnvironmentEntries = Vec<(String, String)>;

pub struct SnippetAnalyzer<'a> {
    /// Applies the project's rule overrides to the default rules.
    adjust_rules: &'a dyn Fn(ShellRuleSet) -> ShellRuleSet,
    may_have_waivers: bool,
    consumed_bytes: usize,
    pub hits: Vec<LocatedFinding>,
    /// The ranges of the comments that may be waivers.
    pub comments: Vec<Range<usize>>,
    pub problems: Vec<(usize, String)>,
}

pub struct LocatedFinding {
    pub finding: RawFinding,
    /// The range of the logical line that contains the finding, including continuation lines.
    pub statement_span: Range<usize>,
}

impl<'a> SnippetAnalyzer<'a> {
    pub fn new(text: &str, adjust_rules: &'a dyn Fn(ShellRuleSet) -> ShellRuleSet) -> Self {
        let may_have_waivers = memchr::memmem::find(text.as_bytes(), b"majordomus").is_some();
        Self {
            adjust_rules,
            may_have_waivers,
            consumed_bytes: 0,
            hits: Vec::new(),
            comments: Vec::new(),
            problems: Vec::new(),
        }
    }

    pub(super) fn analyze_snippet(&mut self, snippet: &Snippet, mut options: AnalysisOptions<'_>) {
        let text = snippet.text();
        let environment_bytes: usize = options.environment.iter().map(|(name, value)| name.len() + value.len()).sum();
        if text.is_empty() || !self.consume_budget(text.len() + environment_bytes, snippet.locate_range(0..0).start) {
            return;
        }
        options.rules = (self.adjust_rules)(options.rules);
        let analysis = shell::analyze_source(text, &options);
        self.comments.extend(analysis.comments.into_iter().map(|comment| snippet.locate_range(comment)));
        for problem in analysis.problems {
            self.add_problem(snippet.locate_range(problem.span).start, snippet.restore_source_syntax(&problem.message));
        }

        let needs_lines = self.may_have_waivers && !analysis.findings.is_empty();
        let lines: Vec<_> = if needs_lines { iter_logical_lines(text).collect() } else { Vec::new() };

        for hit in analysis.findings {
            let start = find_line(&lines, hit.span.start).map_or(hit.span.start, |line| line.start);
            let end = find_line(&lines, hit.span.end).map_or(hit.span.end, |line| line.end);
            let hit = shell::ShellFinding {
                rule: hit.rule,
                span: snippet.locate_range(hit.span),
                message: snippet.restore_source_syntax(&hit.message),
                fix: snippet.restore_source_syntax(&hit.fix),
                edit: hit.edit.and_then(|edit| snippet.locate_edit(edit)),
            };
            let statement_span = snippet.locate_construct_start(start).min(hit.span.start)
                ..snippet.locate_range(start..end).end.max(hit.span.end);
            self.hits.push(LocatedFinding { finding: hit.into(), statement_span });
        }
    }

    /// Records a comment of the enclosing file, if the file may contain waivers.
    pub(super) fn add_comment(&mut self, range: Range<usize>) {
        if self.may_have_waivers {
            self.comments.push(range);
        }
    }

    pub(super) fn add_problem(&mut self, offset: usize, message: impl Into<String>) {
        self.problems.push((offset, message.into()));
    }

    /// Charges `byte_count` to the budget for work that the file size does not bound. Returns `false` on every call
    /// once the budget is exceeded; the first such call reports a problem at `offset`.
    pub(super) fn consume_budget(&mut self, byte_count: usize, offset: usize) -> bool {
        let was_within_budget = self.consumed_bytes <= MAX_EXPANDED_BYTES;
        self.consumed_bytes = self.consumed_bytes.saturating_add(byte_count);
        if was_within_budget && self.consumed_bytes > MAX_EXPANDED_BYTES {
            self.add_problem(
                offset,
                format!("it expands to more than {} of shell", format_byte_size(MAX_EXPANDED_BYTES)),
            );
        }
        self.consumed_bytes <= MAX_EXPANDED_BYTES
    }
}

/// Returns the range in `lines` that contains `offset`.
fn find_line(lines: &[Range<usize>], offset: usize) -> Option<&Range<usize>> {
    lines.get(lines.partition_point(|line| line.end < offset))
}
