//! The results of shell analysis. All ranges are byte ranges of the source, on character boundaries.

use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};

use super::rule::ShellRule;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ShellAnalysis {
    /// The findings, in source order.
    pub findings: Vec<ShellFinding>,
    /// Each comment that mentions `majordomus`, from its `#` to the end of its line, in source order.
    pub comments: Vec<Range<usize>>,
    /// The reasons why part of the source was not analyzed. If there are any, empty `findings` do not mean that the
    /// source is clean.
    pub problems: Vec<AnalysisProblem>,
}

/// A command that would block. `message` and `fix` quote the source, so redact and escape them before display.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShellFinding {
    pub rule: ShellRule,
    /// The byte range from the program name to the last argument.
    pub span: Range<usize>,
    pub message: String,
    /// A non-interactive command line that produces no findings. Uppercase words are placeholders for the user.
    pub fix: String,
    /// An automatic edit that does not change the command's result. It never adds a confirmation flag.
    pub edit: Option<SourceEdit>,
}

#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct SourceEdit {
    /// The byte range to replace, which is empty for an insertion.
    pub range: Range<usize>,
    /// The replacement text, which needs no quoting in shell, YAML, JSON or Make.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AnalysisProblem {
    pub kind: AnalysisProblemKind,
    pub span: Range<usize>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnalysisProblemKind {
    /// The source was only partially parsed.
    Syntax,
    /// The source exceeds the nesting or expansion limit.
    Limit,
}
