//! Applies a catalog's fix action to the words of one command.

use super::catalog::{FixAction, ProgramCall};
use super::expanded_word::{ExpandedWord, format_words, get_command_span};
use super::span::Span;
use super::word::Unknown;

/// Returns the span to replace and the replacement command for applying `fix` to `call`.
pub fn build_replacement(call: &ProgramCall, fix: FixAction) -> (Span, String) {
    let mut words: Vec<String> = call.words.iter().map(|word| word.source_text.to_owned()).collect();
    let path_end = call.get_path_end();
    // Another program cannot follow a launcher such as `npx` or `python -m`, so it must precede or replace the
    // launcher.
    let full_command = call.evaluation.context.launcher.unwrap_or(call.words);
    match fix {
        FixAction::DisablePager(option) | FixAction::AddGlobal(option) => words.insert(1, option.to_owned()),
        FixAction::Add(options) => words.insert(path_end, options.to_owned()),
        FixAction::Append(text) => words.push(text.to_owned()),
        FixAction::Prepend(prefix) => {
            // After a wrapper, an assignment would be interpreted as the program name.
            let first_location = full_command[0].location;
            let is_wrapped = first_location.is_verbatim
                && first_location.statement_span.start < first_location.word_span.start
                && prefix.contains('=');
            let env_prefix = if is_wrapped { "env " } else { "" };
            return (
                get_replacement_span(full_command),
                format!("{env_prefix}{prefix} {}", format_words(full_command).trim_end()),
            );
        }
        FixAction::Remove(options) => remove_options(call, options, &mut words),
        FixAction::Replace(options, new_options) => {
            remove_options(call, options, &mut words);
            words.insert(path_end, new_options.to_owned());
        }
        FixAction::Rewrite(template) => {
            let program = template.split(' ').next().unwrap_or(template);
            let is_same_program = program == "{name}" || call.words[0].text.get_program_name() == program;
            return (
                get_replacement_span(if is_same_program { call.words } else { full_command }),
                expand_template(template, call),
            );
        }
    }
    (get_replacement_span(call.words), join_words(&words))
}

/// Returns the span of `words`, excluding later words of the same command, such as the `\;` of `find -exec`.
fn get_replacement_span(words: &[ExpandedWord]) -> Span {
    let span = get_command_span(words);
    let last_span = words.last().map(|word| word.location.word_span).filter(|&last_span| span.contains(last_span));
    Span { end: last_span.map_or(span.end, |last_span| last_span.end), ..span }
}

fn expand_template(template: &str, call: &ProgramCall) -> String {
    let operands: Vec<_> = call
        .words
        .iter()
        .enumerate()
        .skip(call.get_path_end())
        .filter(|&(index, word): &(usize, &ExpandedWord)| {
            let is_listed = call.get_operands().binary_search_by_key(&index, |&(index, _)| index).is_ok();
            // Pagers and editors interpret `+G` as a command, not as a file.
            word.text.starts_with(Unknown::Words) || (is_listed && !word.text.starts_with('+'))
        })
        .map(|(_, word)| word)
        .collect();
    let operand_text = join_words(&operands.iter().map(|word| word.source_text.to_owned()).collect::<Vec<_>>());
    let source = match operands[..] {
        [operand] if let Some(text) = operand.text.as_known() => text,
        _ => &operand_text,
    };
    let file = if operand_text.is_empty() { "FILE" } else { &operand_text };
    let placeholders =
        [("{}", &*operand_text), ("{file}", file), ("{source}", source), ("{name}", call.words[0].source_text)];
    let placeholders = placeholders.into_iter().filter(|(placeholder, _)| template.contains(placeholder));
    placeholders
        .fold(template.to_owned(), |text, (placeholder, value)| text.replace(placeholder, value))
        .trim()
        .to_owned()
}

fn join_words(words: &[String]) -> String {
    words.iter().filter(|word| !word.is_empty()).map(String::as_str).collect::<Vec<_>>().join(" ")
}

/// Removes `options` from `words` by clearing their words, or by deleting their letters from a cluster.
fn remove_options(call: &ProgramCall, options: &str, words: &mut [String]) {
    for flag in call.arguments.flags.iter().filter(|flag| flag.matches_any(options)) {
        let Some(name) = flag.name.as_known() else { continue };
        let word = &mut words[flag.word_index];
        match word.find(name).filter(|_| flag.is_clustered) {
            Some(offset) if flag.value.is_some() => word.truncate(offset),
            Some(offset) => word.replace_range(offset..offset + name.len(), ""),
            None => word.clear(),
        }
        if word == "-" {
            word.clear();
        }
        if flag.has_separate_value {
            words[flag.word_index + 1].clear();
        }
    }
}
