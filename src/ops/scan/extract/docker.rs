//! Extracts shell code from the `RUN` instructions of a Dockerfile.

use std::ops::Range;

use foldhash::HashMap;
use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};

use super::analyzer::{EnvironmentEntries, SnippetAnalyzer};
use super::lines::iter_line_ranges;
use super::snippet::{Snippet, StringQuoting};
use crate::ops::scan::interpreter::get_shell_dialect;
use crate::ops::scan::kind::parse_shebang;
use crate::shell::{AnalysisOptions, Dialect};
use crate::util::text::quote_shell_word;

/// The state of a build stage, set by its `FROM` and the following instructions.
#[derive(Clone)]
struct DockerStage {
    environment: EnvironmentEntries,
    /// The dialect of the stage's shell. `None` for PowerShell and cmd.
    dialect: Option<Dialect>,
}

impl DockerStage {
    fn new(image: &str, is_posix: bool) -> Self {
        let is_windows = ["servercore", "nanoserver", "/windows"].iter().any(|name| image.contains(name));
        Self { environment: EnvironmentEntries::new(), dialect: (is_posix && !is_windows).then_some(Dialect::Bash) }
    }
}

struct DockerfileReader<'a, Lines> {
    text: &'a str,
    lines: Lines,
    escape_character: char,
}

pub fn extract_scripts(text: &str, analyzer: &mut SnippetAnalyzer<'_>) {
    let mut reader =
        DockerfileReader { text, lines: iter_line_ranges(text), escape_character: detect_escape_character(text) };
    let is_posix = reader.escape_character == '\\';

    let mut stage = DockerStage::new("", is_posix);
    let mut name = None;
    let mut named_stages: HashMap<String, DockerStage> = HashMap::default();
    while let Some(mut instruction) = reader.read_instruction(analyzer) {
        let (keyword, start) = parse_keyword(instruction.text());
        let arguments = &instruction.text()[start..];
        match keyword.as_str() {
            "FROM" => {
                let words: Vec<_> = arguments.split_whitespace().map(str::to_lowercase).collect();
                let environment_bytes =
                    stage.environment.iter().map(|(name, value)| name.len() + value.len() + 1).sum();
                if !analyzer.consume_budget(environment_bytes, instruction.locate_range(0..0).start) {
                    return;
                }
                named_stages.extend(name.map(|name| (name, stage)));
                let image = words.first().map_or("", String::as_str);
                stage = named_stages.get(image).cloned().unwrap_or_else(|| DockerStage::new(image, is_posix));
                name = words.get(2).cloned();
            }
            "ENV" | "ARG" => stage.environment.extend(parse_variables(arguments)),
            "SHELL" => stage.dialect = arguments.split('"').find_map(get_shell_dialect),
            "COPY" | "ADD" => {
                let delimiters = find_here_document_delimiters(arguments);
                reader.read_here_documents(&delimiters, &mut instruction, analyzer);
            }
            "RUN" => {
                if let Some((snippet, dialect)) = reader.read_run_script(instruction, start, stage.dialect, analyzer) {
                    analyzer.analyze_snippet(
                        &snippet,
                        AnalysisOptions {
                            environment: stage.environment.clone(),
                            ..AnalysisOptions::for_dockerfile(dialect)
                        },
                    );
                }
                if !analyzer.consume_budget(stage.environment.len(), 0) {
                    return;
                }
            }
            _ => {}
        }
    }
}

impl<Lines: Iterator<Item = Range<usize>>> DockerfileReader<'_, Lines> {
    /// Reads the next instruction, joining continuation lines. Like Docker, drops comments and blank lines within an
    /// instruction.
    fn read_instruction(&mut self, analyzer: &mut SnippetAnalyzer<'_>) -> Option<Snippet> {
        let mut instruction = Snippet::default();
        for range in &mut self.lines {
            let line = self.text[range.clone()].trim_end();
            let content = line.trim_start();
            if content.starts_with('#') {
                analyzer.add_comment(range.start + line.len() - content.len()..range.end);
            } else if let Some(continued_line) = line.strip_suffix(self.escape_character) {
                instruction.append_verbatim(self.text, range.start..range.start + continued_line.len());
            } else if !content.is_empty() {
                instruction.append_verbatim(self.text, range);
                break;
            }
        }
        (!instruction.text().is_empty()).then_some(instruction)
    }

    /// Appends the here-documents to `instruction` and returns the range of the last body.
    fn read_here_documents(
        &mut self,
        delimiters: &[String],
        instruction: &mut Snippet,
        analyzer: &mut SnippetAnalyzer<'_>,
    ) -> Range<usize> {
        let mut body = 0..0;
        for delimiter in delimiters {
            let start = instruction.text().len() + 1;
            let is_closed = self.lines.any(|line| {
                body = start..instruction.text().len().max(start);
                instruction.append_verbatim(self.text, line.start - 1..line.end);
                self.text[line].trim_start_matches('\t') == delimiter
            });
            if !is_closed {
                analyzer.add_problem(
                    instruction.locate_range(0..0).start,
                    format!("no line `{delimiter}` ends this here-document"),
                );
                body = start.min(instruction.text().len())..instruction.text().len();
            }
        }
        body
    }

    /// Returns the shell code and dialect of a `RUN` instruction whose arguments begin at offset `start`. Returns
    /// `None` for another language.
    fn read_run_script(
        &mut self,
        mut instruction: Snippet,
        start: usize,
        mut dialect: Option<Dialect>,
        analyzer: &mut SnippetAnalyzer<'_>,
    ) -> Option<(Snippet, Dialect)> {
        let arguments = &instruction.text()[start..];
        if serde_json::from_str::<Vec<String>>(arguments).is_ok() {
            return Some((
                instruction.derive_snippet(|text, words| convert_exec_form(text, start, words)),
                Dialect::Bash,
            ));
        }
        let delimiters = find_here_document_delimiters(arguments);
        let is_script =
            delimiters.len() == 1 && arguments.starts_with("<<") && arguments.split_whitespace().count() == 1;
        let body = self.read_here_documents(&delimiters, &mut instruction, analyzer);
        let range = if is_script { body } else { start..instruction.text().len() };
        if is_script && let Some(program) = parse_shebang(instruction.text()[range.clone()].as_bytes()) {
            dialect = get_shell_dialect(program);
        }
        let snippet = instruction.derive_snippet(|text, script| {
            script.mark_construct_start(0);
            script.append_verbatim(text, range);
        });
        Some((snippet, dialect?))
    }
}

/// Returns the line continuation character, which an `escape` parser directive at the start of the file can change.
fn detect_escape_character(text: &str) -> char {
    let mut directives = text.lines().take(4).map_while(|line| line.trim().strip_prefix('#')?.split_once('='));
    let is_backtick = directives.any(|(name, value)| name.trim().eq_ignore_ascii_case("escape") && value.trim() == "`");
    if is_backtick { '`' } else { '\\' }
}

/// Returns the keyword of `instruction` in uppercase and the offset of its arguments, skipping `ONBUILD` and options
/// such as `--mount`.
fn parse_keyword(instruction: &str) -> (String, usize) {
    let mut remainder = instruction.trim_start();
    let mut keyword = String::new();
    while !remainder.is_empty() && (keyword.is_empty() || keyword == "ONBUILD" || remainder.starts_with("--")) {
        let (word, suffix) = remainder.split_once(char::is_whitespace).unwrap_or((remainder, ""));
        if !word.starts_with("--") {
            keyword = word.to_ascii_uppercase();
        }
        remainder = suffix.trim_start();
    }
    (keyword, instruction.len() - remainder.len())
}

/// Parses `ENV` or `ARG` arguments of the form `A=1 B=2`, or the legacy form `A 1`.
fn parse_variables(arguments: &str) -> EnvironmentEntries {
    let words = shlex::split(arguments).unwrap_or_default();
    match words.split_first() {
        Some((name, value)) if !name.contains('=') && !value.is_empty() => vec![(name.clone(), value.join(" "))],
        _ => words
            .iter()
            .filter_map(|word| word.split_once('='))
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
    }
}

/// Returns the delimiters of the here-documents in `arguments`.
fn find_here_document_delimiters(arguments: &str) -> Vec<String> {
    let mut delimiters = Vec::new();
    let mut open_quote = None;
    let mut previous_character = ' ';
    let mut parenthesis_depth = 0;
    for (offset, character) in arguments.char_indices() {
        match (open_quote, character) {
            _ if previous_character == '\\' => {}
            (Some(quote_character), _) => open_quote = open_quote.filter(|_| character != quote_character),
            (None, '"' | '\'') => open_quote = Some(character),
            (None, '(') => parenthesis_depth += 1,
            (None, ')') => parenthesis_depth -= 1,
            // Inside `$(( ))`, `<<` is the shift operator.
            (None, '<') if previous_character != '<' && parenthesis_depth < 2 => {
                let name = arguments[offset..].strip_prefix("<<").unwrap_or_default().trim_start_matches(['-', ' ']);
                let name = name
                    .split(|next_character: char| next_character.is_whitespace() || "<>|&;)".contains(next_character))
                    .next();
                let name = name.unwrap_or_default().trim_matches(['"', '\'', '\\']);
                if !name.is_empty() {
                    delimiters.push(name.to_owned());
                }
            }
            _ => {}
        }
        previous_character = character;
    }
    delimiters
}

/// Converts the exec form `["program", "argument"]` to shell words and appends them to `snippet`.
fn convert_exec_form(text: &str, start: usize, snippet: &mut Snippet) {
    snippet.is_read_only = true;
    snippet.mark_construct_start(0);
    let mut scanner = Scanner::new(&text[start..], &ScannerOptions::default());
    while let Ok(Some(token)) = scanner.scan() {
        let Token::String(word) = token else { continue };
        let content_range = start + scanner.token_start() + 1..start + scanner.token_end() - 1;
        let quoted_word = quote_shell_word(&word);
        if word.contains('\'') {
            snippet.append_substitute(&quoted_word, content_range.clone());
        } else {
            let quote_mark = if quoted_word == word { "" } else { "'" };
            snippet.append_substitute(quote_mark, content_range.start..content_range.start);
            snippet.append_decoded(&word, text, content_range.clone(), StringQuoting::Double);
            snippet.append_substitute(quote_mark, content_range.end..content_range.end);
        }
        snippet.append_substitute(" ", content_range.end..content_range.end);
    }
}
