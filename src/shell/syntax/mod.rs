//! The only adapter for the shell parser. The parser's types are not visible outside this module.

mod chunks;
mod commands;
mod conditionals;
mod literal_lines;
mod normalize;
mod tree;
mod words;

use bumpalo::Bump;
use shuck_parser::parser::{ParseDiagnostic, ParseResult, Parser};
use shuck_parser::{ShellDialect, ShellProfile};

pub use normalize::NormalizedSource;
pub use tree::{
    Assignment, Comparison, ConditionalArm, Redirect, RedirectKind, ShellFunction, ShellNode, UnexpandedWord,
    WordSegment,
};

use super::analysis::{AnalysisProblem, AnalysisProblemKind};
use super::options::Dialect;
use super::span::{SourceLocation, Span};

/// The maximum number of reported parse errors. Later errors are usually caused by the first ones.
const MAX_PROBLEM_COUNT: usize = 3;
/// The maximum nesting depth that the parser supports.
const MAX_NESTING_DEPTH: usize = 100;
/// The parser's step budget. Its default of one step per byte is too low for a script of short commands.
const BASE_FUEL: usize = 100_000;
const FUEL_PER_BYTE: usize = 16;
/// The nesting depth charged for reparsing a substitution, which bounds the number of nested reparses.
const REPARSE_DEPTH_COST: usize = 10;

/// Maps offsets in a parsed text to the source in which findings are reported.
#[derive(Clone, Copy)]
pub enum TextOrigin {
    /// The text appears verbatim in the source at this byte offset.
    Offset(usize),
    /// The text is derived from the word or command at this span.
    DerivedFrom(Span),
}

impl TextOrigin {
    /// Returns the origin of the substring that starts at `offset`.
    fn advance_by(self, offset: usize) -> Self {
        match self {
            Self::Offset(start) => Self::Offset(start + offset),
            Self::DerivedFrom(_) => self,
        }
    }
}

pub struct ParsedScript<'a> {
    pub body: &'a [ShellNode<'a>],
    pub comments: Vec<Span>,
    pub problems: Vec<AnalysisProblem>,
}

pub fn parse_script<'a>(arena: &'a Bump, text: &'a str, dialect: Dialect, origin: TextOrigin) -> ParsedScript<'a> {
    // Many scripts that declare sh use bash syntax, and the bash grammar is a superset of sh.
    let grammar = if dialect == Dialect::Zsh { ShellDialect::Zsh } else { ShellDialect::Bash };
    let parser_input = normalize::rewrite_for_parser(arena, text, dialect);
    LoweringContext::new(arena, parser_input, text, grammar, origin)
        .parse_chunked()
        .unwrap_or_else(|| LoweringContext::new(arena, parser_input, text, grammar, origin).parse_unchunked())
}

fn is_limit_error(message: &str) -> bool {
    ["too deep", "too long", "exhausted", "exceed"].iter().any(|keyword| message.contains(keyword))
}

/// Discards the statements and parse errors after `exec wish "$0"` or a final `exit`. That text is another language or
/// a payload, which the shell never reads. Returns whether anything was discarded.
fn strip_trailing_payload(result: &mut ParseResult, source: &str) -> bool {
    let statements = &mut result.file.body.stmts;
    if let Some(error_offset) = result.diagnostics.first().map(|diagnostic| diagnostic.span.start.offset())
        && let Some(terminator_index) = statements.iter().position(|statement| terminates_shell(statement, source))
        && source
            .get(statements[terminator_index].span.start.offset()..error_offset)
            .is_some_and(|intervening_text| intervening_text.contains('\n'))
    {
        statements.truncate(terminator_index + 1);
        result.diagnostics.clear();
        return true;
    }
    false
}

fn terminates_shell(statement: &shuck_ast::Stmt, source: &str) -> bool {
    let is_exit_or_exec = match &statement.command {
        shuck_ast::Command::Builtin(shuck_ast::BuiltinCommand::Exit(_)) => true,
        shuck_ast::Command::Simple(simple_command) => {
            !simple_command.args.is_empty() && simple_command.name.span.slice(source) == "exec"
        }
        _ => false,
    };
    is_exit_or_exec && !matches!(statement.terminator, Some(shuck_ast::StmtTerminator::Background(_)))
}

/// Converts the parser's AST into [`ShellNode`]s.
struct LoweringContext<'a> {
    arena: &'a Bump,
    /// The text passed to the parser. It differs from `text` only in bytes that the parser does not support.
    parser_input: &'a str,
    text: &'a str,
    grammar: ShellDialect,
    origin: TextOrigin,
    /// The number of enclosing statement lists.
    depth: usize,
    comments: Vec<Span>,
    problems: Vec<AnalysisProblem>,
    /// The span of the enclosing pipeline, if the next statement is one of its stages.
    pipeline_span: Option<Span>,
    /// Whether the current loop contains a `break`, `return` or `exit`.
    has_loop_exit: bool,
    /// See [`ShellFunction::forwards_arguments`].
    forwards_arguments: bool,
    /// The first word of each command lowered so far.
    called_names: Vec<&'a str>,
}

impl<'a> LoweringContext<'a> {
    fn new(arena: &'a Bump, parser_input: &'a str, text: &'a str, grammar: ShellDialect, origin: TextOrigin) -> Self {
        Self {
            arena,
            parser_input,
            text,
            grammar,
            origin,
            depth: 0,
            comments: Vec::new(),
            problems: Vec::new(),
            pipeline_span: None,
            has_loop_exit: false,
            forwards_arguments: false,
            called_names: Vec::new(),
        }
    }

    fn run_parser(&self, source: &str, grammar: ShellDialect) -> ParseResult {
        let fuel = BASE_FUEL + FUEL_PER_BYTE * source.len();
        Parser::with_limits_and_profile(source, MAX_NESTING_DEPTH - self.depth, fuel, ShellProfile::native(grammar))
            .parse()
    }

    fn parse_unchunked(mut self) -> ParsedScript<'a> {
        let source = self.parser_input;
        let mut result = self.run_parser(source, self.grammar);
        strip_trailing_payload(&mut result, source);
        // A `.sh` file, or an agent's command line on macOS, may be zsh.
        if self.grammar == ShellDialect::Bash
            && result.diagnostics.first().is_some_and(|diagnostic| !is_limit_error(&diagnostic.message))
            && let zsh_result = self.run_parser(source, ShellDialect::Zsh)
            && zsh_result.diagnostics.is_empty()
        {
            result = zsh_result;
        }
        for ParseDiagnostic { message, span } in result.diagnostics.into_iter().take(MAX_PROBLEM_COUNT) {
            self.add_problem(self.convert_span(span), message);
        }
        let body = self.lower_sequence(&result.file.body);
        self.into_parsed_script(body)
    }

    fn into_parsed_script(mut self, body: &'a [ShellNode<'a>]) -> ParsedScript<'a> {
        self.problems.truncate(MAX_PROBLEM_COUNT);
        ParsedScript { body, comments: self.comments, problems: self.problems }
    }

    /// Parses the `text` of a substitution separately, for use when the parser produced no commands for it.
    fn reparse_substitution(
        &mut self,
        text: &'a str,
        origin: TextOrigin,
        substitution_span: Span,
    ) -> &'a [ShellNode<'a>] {
        let depth = self.depth + REPARSE_DEPTH_COST;
        // The parser has already exceeded a limit, and reparsing would exceed it again.
        if self.problems.first().is_some_and(|problem| problem.kind == AnalysisProblemKind::Limit) {
            return &[];
        }
        if depth >= MAX_NESTING_DEPTH {
            self.add_problem(substitution_span, "substitutions are nested too deeply".to_owned());
            return &[];
        }
        let parser_input = normalize::rewrite_for_parser(self.arena, text, Dialect::Bash);
        let parse_result =
            Self { depth, ..Self::new(self.arena, parser_input, text, self.grammar, origin) }.parse_unchunked();
        self.problems.extend(parse_result.problems);
        parse_result.body
    }

    fn add_problem(&mut self, span: Span, message: String) {
        let kind = if is_limit_error(&message) { AnalysisProblemKind::Limit } else { AnalysisProblemKind::Syntax };
        self.problems.push(AnalysisProblem { kind, span: self.to_source_span(span).to_range(), message });
    }

    /// Converts a parser span to a valid byte range of `text`. Parser spans can be inaccurate inside escaped backticks.
    fn convert_span(&self, span: shuck_ast::Span) -> Span {
        let start = self.text.floor_char_boundary(span.start.offset());
        Span { start, end: self.text.floor_char_boundary(span.end.offset()).max(start) }
    }

    fn to_source_span(&self, span: Span) -> Span {
        match self.origin {
            TextOrigin::Offset(offset) => Span { start: span.start + offset, end: span.end + offset },
            TextOrigin::DerivedFrom(outer_span) => outer_span,
        }
    }

    fn build_location(&self, word_span: Span, command_end: usize, statement_span: Span) -> SourceLocation {
        match self.origin {
            TextOrigin::Offset(offset) => SourceLocation {
                word_span: self.to_source_span(word_span),
                command_end: command_end + offset,
                statement_span: self.to_source_span(statement_span),
                is_verbatim: true,
            },
            TextOrigin::DerivedFrom(outer_span) => SourceLocation::from_enclosing_span(outer_span),
        }
    }

    fn collect_comments<'c>(&mut self, comments: impl IntoIterator<Item = &'c shuck_ast::Comment>) {
        for comment in comments {
            let start = comment.range.start().into();
            let end = comment.range.end().into();
            if self.text.get(start..end).is_some_and(|comment| comment.contains("majordomus")) {
                self.comments.push(self.to_source_span(Span { start, end }));
            }
        }
    }

    fn new_vec<T>(&self) -> bumpalo::collections::Vec<'a, T> {
        bumpalo::collections::Vec::new_in(self.arena)
    }

    fn alloc_slice<T: Copy>(&self, items: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(items)
    }
}
