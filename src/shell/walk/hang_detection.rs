//! The analysis that finds blocking commands. A variable is assumed to have its last assigned value, which is true on
//! some path.

use std::hash::BuildHasher;
use std::mem;

use bumpalo::Bump;
use foldhash::HashSet;

use super::analysis::{JobEvent, WalkAnalysis};
use super::function_table::get_function_id;
use super::walker::{ScriptWalker, WalkResult};
use crate::shell::catalog::{BlockingMatch, ProgramCall};
use crate::shell::context::ExecutionContext;
use crate::shell::environment::DIRECTORY_VARIABLE;
use crate::shell::expanded_word::{ExpandedWord, format_words, get_command_span};
use crate::shell::options::AnalysisOptions;
use crate::shell::replacement::build_replacement;
use crate::shell::rule::ShellRule;
use crate::shell::span::Span;
use crate::shell::syntax::{self, ShellFunction, ShellNode};
use crate::shell::word::{Word, WordBuf};

/// The maximum length of a wrapper such as `ssh …` that is repeated in the fix of each command that it runs.
const MAX_REMOTE_WRAPPER_BYTES: usize = 500;
/// Variables in the memoization key of a function call. A script's function is walked again if one of them changes.
const CACHE_KEY_VARIABLES: [&str; 6] = ["GIT_PAGER", "PAGER", "GIT_EDITOR", "EDITOR", "CI", "DEBIAN_FRONTEND"];
/// The maximum distance between a command name and its redirection in [`find_captured_words`].
const MAX_CALL_BYTES: usize = 200;

/// A blocking command, before its fix is built.
pub struct BlockingFinding {
    pub rule: ShellRule,
    pub span: Span,
    pub message: String,
    /// The candidate commands for `replacement_span`, in order of preference.
    pub replacements: Vec<String>,
    pub replacement_span: Span,
    /// The enclosing remote wrappers, innermost first, each as its start offset and its words before the shell string.
    pub remote_wrappers: Vec<(usize, String)>,
    /// The pipeline that encloses `span`, if a replacement can be substituted into it.
    pub statement_span: Option<Span>,
    /// The working directory, if the source has changed it.
    pub directory: Option<WordBuf>,
    /// The position and text of an option that is safe to insert automatically.
    pub insertion: Option<(Span, &'static str)>,
}

/// A background job. Its blocking commands block the shell only if the shell waits for the job.
struct BackgroundJob {
    span: Span,
    findings: Vec<BlockingFinding>,
    is_supervised: bool,
    /// Whether the job writes to a pipe, whose reader waits for it even if the shell does not.
    writes_to_pipe: bool,
}

#[derive(Default)]
struct HangDetection<'a> {
    findings: Vec<BlockingFinding>,
    jobs: Vec<BackgroundJob>,
    /// Whether a trap kills or waits for the background jobs.
    has_job_trap: bool,
    /// The hashes of the function calls that have been walked.
    visited_call_hashes: HashSet<u64>,
    /// The cached result of [`find_captured_words`].
    captured_names: Option<HashSet<&'a str>>,
}

/// Returns the blocking commands of `source`, in source order.
pub fn detect_hangs<'a>(
    arena: &'a Bump,
    source: &'a str,
    options: &AnalysisOptions,
) -> WalkResult<'a, Vec<BlockingFinding>> {
    let mut result = ScriptWalker::new(arena, source, options, HangDetection::default())
        .walk_script()
        .map_output(|analysis| analysis.findings);
    result.output.sort_by_key(|finding| (finding.span.start, finding.rule));
    result.output.dedup_by_key(|finding| (finding.span.start, finding.rule));
    result
}

impl<'a> WalkAnalysis<'a> for HangDetection<'a> {
    const MATCHES_PROGRAMS_IN_ANY_DIRECTORY: bool = false;
    const REPORTS_DERIVED_SYNTAX_ERRORS: bool = false;
    const FALLBACK_DIRECTORY: Option<&'static str> = None;
    const XARGS_ARGUMENTS: Word<'static> = Word::UNKNOWN_TEXT;

    fn resolve_variable(
        walker: &ScriptWalker<'a, '_, Self>,
        name: &str,
        known_value: Option<Word<'a>>,
        default: Option<Word<'a>>,
        may_be_multiple_words: bool,
    ) -> Word<'a> {
        match (known_value, default.filter(|default| !default.is_empty())) {
            (None | Some(Word::EMPTY), Some(default)) => default,
            // In a script, an empty variable is usually assigned elsewhere.
            (Some(Word::EMPTY), None) if !walker.is_script() => Word::EMPTY,
            (None | Some(Word::EMPTY | Word::UNKNOWN_TEXT), _) => infer_value_from_name(name, may_be_multiple_words),
            (Some(value), _) => value,
        }
    }

    fn keeps_source_text(mut fields: impl Iterator<Item = Word<'a>>) -> bool {
        fields.all(|field| matches!(field, Word::UNKNOWN_TEXT | Word::UNKNOWN_WORDS))
    }

    fn walk_function_call(
        walker: &mut ScriptWalker<'a, '_, Self>,
        function: &'a ShellFunction<'a>,
        arguments: Option<&'a [ExpandedWord<'a>]>,
        context: &mut ExecutionContext<'a>,
    ) {
        if walker.functions.count_active_calls(function) > 0 {
            return;
        }
        let arguments = arguments.filter(|_| !walker.is_script() || function.forwards_arguments);
        if walker.is_script() {
            let variables =
                CACHE_KEY_VARIABLES.map(|name| walker.environment.get_exported(name, context.min_generation));
            let call_site = arguments.and_then(<[_]>::first).map(|word| word.location.word_span);
            let call_hashes = &mut walker.analysis.visited_call_hashes;
            let call_hash =
                call_hashes.hasher().hash_one((get_function_id(function), context.io_state, variables, call_site));
            if !call_hashes.insert(call_hash) {
                return;
            }
        }
        walker.walk_function_body(function, arguments, context);
    }

    fn walk_uncalled_functions(walker: &mut ScriptWalker<'a, '_, Self>, context: ExecutionContext<'a>) {
        if !walker.is_script() {
            return;
        }
        walker.visit_uncalled_functions(|walker, function| {
            let initial_finding_count = walker.analysis.findings.len();
            walker.walk_in_subshell(|walker| Self::walk_function_call(walker, function, None, &mut { context }));
            let Self { findings, captured_names, .. } = &mut walker.analysis;
            // This detects calls in code that test suites keep in strings.
            if findings[initial_finding_count..].iter().any(is_pager_finding)
                && captured_names.get_or_insert_with(|| find_captured_words(walker.source)).contains(function.name)
            {
                findings.extract_if(initial_finding_count.., |finding| is_pager_finding(finding)).for_each(drop);
            }
        });
    }

    fn walk_remote_command<'o>(
        walker: &mut ScriptWalker<'a, 'o, Self>,
        wrapper_words: &'a [ExpandedWord<'a>],
        shell_suffix: &str,
        walk_command: impl FnOnce(&mut ScriptWalker<'a, 'o, Self>),
    ) {
        let initial_finding_count = walker.analysis.findings.len();
        walk_command(walker);
        let is_long = wrapper_words.iter().map(|word| word.source_text.len()).sum::<usize>() > MAX_REMOTE_WRAPPER_BYTES;
        for finding in &mut walker.analysis.findings[initial_finding_count..] {
            let wrapper_text = if is_long {
                format!("{} ARGUMENTS", wrapper_words[0].text.get_program_name().to_source())
            } else {
                format_words(wrapper_words)
            };
            finding.remote_wrappers.push((get_command_span(wrapper_words).start, wrapper_text + shell_suffix));
        }
    }

    fn walk_job_scope<'o>(
        walker: &mut ScriptWalker<'a, 'o, Self>,
        walk_body: impl FnOnce(&mut ScriptWalker<'a, 'o, Self>),
    ) {
        let outer_jobs = mem::take(&mut walker.analysis.jobs);
        walk_body(walker);
        walker.report_unsupervised_jobs();
        walker.analysis.jobs = outer_jobs;
    }

    fn walk_background_job(
        walker: &mut ScriptWalker<'a, '_, Self>,
        body: &'a ShellNode<'a>,
        span: Span,
        context: ExecutionContext<'a>,
    ) {
        let mut context = context;
        let initial_finding_count = walker.analysis.findings.len();
        walker.walk_in_subshell(|walker| walker.walk_node(body, &mut context));
        // In a script, a background job can still use the terminal, so only `NeverExits` findings are deferred.
        let is_script = walker.is_script();
        let findings = walker
            .analysis
            .findings
            .extract_if(initial_finding_count.., |finding: &mut BlockingFinding| {
                !is_script || finding.rule == ShellRule::NeverExits
            })
            .collect();
        let writes_to_pipe = context.io_state.is_piped && !redirects_stdout(body);
        walker.analysis.jobs.push(BackgroundJob { span, findings, is_supervised: false, writes_to_pipe });
    }

    fn handle_job_event(&mut self, event: JobEvent) {
        match event {
            JobEvent::IdRead => {
                if let Some(job) = self.jobs.last_mut() {
                    job.is_supervised = true;
                }
            }
            JobEvent::Trap => self.has_job_trap = true,
            // With several jobs, the one that an id refers to is unknown.
            JobEvent::WaitForId if self.jobs.len() > 1 => self.jobs.clear(),
            JobEvent::WaitForAll | JobEvent::WaitForId => {
                self.findings.extend(self.jobs.drain(..).flat_map(|job| job.findings))
            }
            JobEvent::WaitForAny | JobEvent::Kill => self.jobs.clear(),
        }
    }

    fn inspect_call(&mut self, call: &mut ProgramCall) {
        if let Some(blocking_match) = call.find_blocking_case() {
            self.report_finding(build_finding(call, &blocking_match), call.evaluation.context);
        }
    }
}

impl HangDetection<'_> {
    fn report_finding(&mut self, mut finding: BlockingFinding, context: &ExecutionContext) {
        if let Some(outer_command) = context.expanded_command {
            let command = format_words(outer_command);
            finding.message = format!("{}, and `{command}` runs it", finding.message);
            let prefixes = ["CI=true", "GIT_PAGER=cat", "GIT_EDITOR=true", "timeout 60"];
            let prefixed_commands = prefixes.iter().map(|prefix| format!("{prefix} {command}"));
            finding.replacements.splice(0..0, prefixed_commands);
            finding = BlockingFinding {
                span: get_command_span(outer_command),
                replacement_span: get_command_span(outer_command),
                statement_span: None,
                insertion: None,
                ..finding
            };
        }
        self.findings.push(finding);
    }
}

impl<'a> ScriptWalker<'a, '_, HangDetection<'a>> {
    fn report_unsupervised_jobs(&mut self) {
        for BackgroundJob { span, is_supervised, findings, writes_to_pipe } in mem::take(&mut self.analysis.jobs) {
            if is_supervised || self.analysis.has_job_trap {
                continue;
            }
            self.analysis
                .findings
                .extend(findings.into_iter().filter(|finding| writes_to_pipe && finding.rule == ShellRule::NeverExits));
            if self.options.rules.contains(ShellRule::UnsupervisedSpawn) {
                self.analysis.findings.push(BlockingFinding {
                    rule: ShellRule::UnsupervisedSpawn,
                    span,
                    message: "nothing waits for this background job or terminates it".to_owned(),
                    replacements: vec![format!("{} & wait $!", self.get_source_text(span))],
                    replacement_span: span,
                    remote_wrappers: Vec::new(),
                    statement_span: None,
                    directory: None,
                    insertion: None,
                });
            }
        }
    }
}

fn build_finding(call: &ProgramCall, blocking_match: &BlockingMatch) -> BlockingFinding {
    let words = call.words;
    let span = get_command_span(call.words);
    let first_location = words[0].location;
    let is_verbatim = words.iter().all(|word| {
        word.source_text.is_empty() || (word.location.is_verbatim && span.contains(word.location.word_span))
    });
    let statement = Some(first_location.statement_span).filter(|statement| is_verbatim && statement.contains(span));
    let insertion_span = Span { start: first_location.word_span.end, end: first_location.word_span.end };
    let (replacement_span, replacement) = build_replacement(call, blocking_match.fix);
    BlockingFinding {
        rule: blocking_match.behavior.rule,
        span,
        message: format!("`{}` {}", call.format_blocking_command(blocking_match), blocking_match.behavior.description),
        replacements: vec![replacement],
        replacement_span,
        remote_wrappers: Vec::new(),
        statement_span: statement.filter(|statement| statement.contains(replacement_span)),
        directory: call.evaluation.environment.get_value(DIRECTORY_VARIABLE).map(|directory| directory.to_word_buf()),
        insertion: blocking_match
            .fix
            .get_safe_option()
            .filter(|_| first_location.is_verbatim && !words[0].source_text.contains('$'))
            .map(|option| (insertion_span, option)),
    }
}

fn is_pager_finding(finding: &BlockingFinding) -> bool {
    matches!(finding.rule, ShellRule::Pager | ShellRule::PagerBlocks)
}

/// Infers a likely value from the `name` of a variable whose value is unknown.
fn infer_value_from_name(name: &str, may_be_multiple_words: bool) -> Word<'static> {
    match name {
        "EDITOR" | "VISUAL" | "GIT_EDITOR" => Word::new("editor"),
        "PAGER" | "GIT_PAGER" | "MANPAGER" => Word::new("pager"),
        "SHELL" => Word::new("sh"),
        "@" | "*" => Word::UNKNOWN_WORDS,
        _ if may_be_multiple_words
            && ["opt", "flag", "arg", "param", "yes", "force", "quiet"]
                .into_iter()
                .any(|keyword| contains_ignoring_case(name, keyword)) =>
        {
            Word::UNKNOWN_WORDS
        }
        _ => Word::UNKNOWN_TEXT,
    }
}

/// Returns the words that start a command substitution, or are followed by a redirection on the same line.
fn find_captured_words(source: &str) -> HashSet<&str> {
    let mut captured_names = HashSet::default();
    let mut start = 0;
    for (end, _) in source.match_indices(is_word_delimiter) {
        let preceding_text = &source[..start];
        let word = &source[start..end];
        let following_text = &source[end..];
        let mut line_remainder = following_text.bytes().take_while(|&byte| byte != b'\n').take(MAX_CALL_BYTES);
        let is_call =
            !word.is_empty() && following_text.starts_with([' ', ')', '`']) && !following_text.starts_with(" (");
        if is_call
            && (preceding_text.ends_with("$(")
                || preceding_text.ends_with('`')
                || line_remainder.any(|byte| byte == b'>'))
        {
            captured_names.insert(word);
        }
        start = end + 1;
    }
    captured_names
}

fn redirects_stdout(node: &ShellNode) -> bool {
    match node {
        ShellNode::Redirected { redirects, .. } => redirects.iter().any(|redirect| redirect.descriptor == 1),
        ShellNode::Pipeline([.., last_node])
        | ShellNode::Sequence([.., last_node])
        | ShellNode::Branch([.., last_node])
        | ShellNode::Conditional([.., syntax::ConditionalArm { body: [.., last_node], .. }])
        | ShellNode::Subshell([.., last_node]) => redirects_stdout(last_node),
        _ => false,
    }
}

fn is_word_delimiter(character: char) -> bool {
    character.is_ascii_whitespace() || "()`;&|'\"".contains(character)
}

fn contains_ignoring_case(name: &str, keyword: &str) -> bool {
    name.as_bytes().windows(keyword.len()).any(|part| part.eq_ignore_ascii_case(keyword.as_bytes()))
}
