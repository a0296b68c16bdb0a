//! Extracts shell code from the `scripts` object of a `package.json`.

use std::ops::Range;

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};
use serde::de::IgnoredAny;

use super::analyzer::SnippetAnalyzer;
use super::lines::iter_line_ranges;
use super::snippet::{Snippet, StringQuoting};
use crate::shell::{AnalysisOptions, Dialect};
use crate::util::log::log_dropped_error;

pub fn extract_scripts(text: &str, analyzer: &mut SnippetAnalyzer<'_>) {
    if let Err(error) = serde_json::from_str::<IgnoredAny>(text)
        && !text.trim().is_empty()
    {
        let line = iter_line_ranges(text).nth(error.line().saturating_sub(1)).unwrap_or_default();
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or_default();
        analyzer.add_problem(line.start + error.column().saturating_sub(1), format!("this is not valid JSON: {cause}"));
    }
    visit_scripts(text, |_, script, range| {
        let mut snippet = Snippet::default();
        snippet.append_decoded(script, text, range, StringQuoting::Double);
        analyzer.analyze_snippet(&snippet, AnalysisOptions::for_script(Dialect::Bash));
    });
}

/// Returns the offset of the script `name` in the `package.json` `text`.
pub fn find_package_script_offset(text: &str, name: &str) -> Option<usize> {
    let mut offset = None;
    visit_scripts(text, |script_name, _, range| {
        if script_name == name {
            offset = Some(range.start);
        }
    });
    offset
}

/// Calls `visit` with each script's name, its decoded text, and its range in `text` without the quotes.
fn visit_scripts(text: &str, mut visit: impl FnMut(&str, &str, Range<usize>)) {
    let mut name = String::new();
    // Unlike a tree parser, a tokenizer continues past a missing comma and needs no recursion.
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let mut depth = 0_usize;
    let mut is_in_scripts = false;
    let mut is_value = false;
    while let Ok(Some(token)) = scanner.scan() {
        match &token {
            Token::OpenBrace | Token::OpenBracket => depth += 1,
            Token::CloseBrace | Token::CloseBracket => depth = depth.saturating_sub(1),
            Token::String(key) if depth == 1 => is_in_scripts = key == "scripts",
            // By convention, keys such as "//" contain comments.
            Token::String(key) if depth == 2 && !is_value && key.starts_with(['/', '#']) => {
                log_dropped_error(scanner.scan(), "skip the colon after a comment key");
            }
            Token::String(script) if depth == 2 && is_in_scripts && is_value => {
                visit(&name, script, scanner.token_start() + 1..scanner.token_end() - 1);
            }
            Token::String(key) if depth == 2 && is_in_scripts => name = key.to_string(),
            _ => {}
        }
        is_value = token == Token::Colon;
    }
}
