//! Expands Make's variables and functions for one invocation of `make`. Nothing is executed.

use foldhash::HashMap;

use super::make::parse_assignment;
use super::make_variables::{find_outside_references, get_reference_length};
use super::recipe::UNKNOWN_VALUE;

const MAX_EXPANSION_DEPTH: usize = 32;
const MAX_EXPANDED_BYTES: usize = 4 << 20;

#[derive(Clone)]
struct VariableValue {
    value: String,
    /// Whether the value was expanded on assignment, as with `:=`.
    is_simple: bool,
}

#[derive(Default)]
pub struct MakeExpander {
    variables: HashMap<String, VariableValue>,
    /// Command-line variables, which assignments do not change.
    overrides: HashMap<String, String>,
    /// The previous values, for [`Self::restore_checkpoint`].
    undo_log: Vec<(String, Option<VariableValue>)>,
    depth: usize,
    expanded_bytes: usize,
    /// The arguments of the `$(shell …)` calls that were expanded.
    pub shell_calls: Vec<String>,
    /// The arguments of the `$(eval …)` calls that were expanded.
    pub evaluated_texts: Vec<String>,
}

impl MakeExpander {
    pub fn is_over_limit(&self) -> bool {
        self.expanded_bytes > MAX_EXPANDED_BYTES
    }

    pub fn set_override(&mut self, name: &str, value: &str) {
        self.overrides.insert(name.to_owned(), value.to_owned());
    }

    /// Sets `name` to `value`, which is not expanded again.
    pub fn set_literal(&mut self, name: &str, value: &str) {
        self.set_variable(name, VariableValue { value: value.to_owned(), is_simple: true });
    }

    /// Sets `name` to `value`, which is expanded at each use.
    pub fn set_recursive(&mut self, name: &str, value: &str) {
        self.set_variable(name, VariableValue { value: value.to_owned(), is_simple: false });
    }

    fn set_variable(&mut self, name: &str, variable: VariableValue) {
        self.expanded_bytes += variable.value.len();
        let previous_value = self.variables.insert(name.to_owned(), variable);
        self.undo_log.push((name.to_owned(), previous_value));
    }

    pub fn get_checkpoint(&self) -> usize {
        self.undo_log.len()
    }

    /// Undoes the assignments since `checkpoint`.
    pub fn restore_checkpoint(&mut self, checkpoint: usize) {
        for (name, previous_value) in self.undo_log.drain(checkpoint..).rev() {
            match previous_value {
                Some(variable) => self.variables.insert(name, variable),
                None => self.variables.remove(&name),
            };
        }
    }

    /// Applies `statement`, an assignment with any operator. Returns the variable's name.
    pub fn apply_assignment(&mut self, statement: &str) -> Option<String> {
        let (name, value, _) = parse_assignment(statement)?;
        let operator = statement[..statement.len() - value.len()].trim_end().trim_end_matches('=').chars().last();
        let name = self.expand_text(name);
        let value = value.replace("\\\n", " ").replace("\\#", "#");
        match (operator, self.variables.get(&name).cloned()) {
            (Some('?'), Some(_)) => {}
            (Some('+'), Some(VariableValue { value: previous_value, is_simple })) => {
                let addition = if is_simple { self.expand_text(&value) } else { value };
                self.set_variable(&name, VariableValue { value: format!("{previous_value} {addition}"), is_simple });
            }
            (Some(':'), _) => {
                let value = self.expand_text(&value);
                self.set_literal(&name, &value);
            }
            (Some('!'), _) => {
                let value = self.call_function("shell", &value);
                self.set_literal(&name, &value);
            }
            _ => self.set_recursive(&name, &value),
        }
        Some(name)
    }

    /// Returns the expanded value of `name`, which is empty if it is not defined.
    pub fn get_value(&mut self, name: &str) -> String {
        match (self.overrides.get(name), self.variables.get(name).cloned()) {
            (Some(value), _) => value.clone(),
            (None, Some(VariableValue { value, is_simple: true })) => value,
            (None, Some(VariableValue { value, .. })) => self.expand_text(&value),
            (None, None) => String::new(),
        }
    }

    /// Returns `text` as shell source, in which an unknown value contains `$`.
    pub fn expand_text(&mut self, mut text: &str) -> String {
        if self.depth >= MAX_EXPANSION_DEPTH || self.is_over_limit() {
            return UNKNOWN_VALUE.to_owned();
        }
        self.depth += 1;
        let mut expanded_text = String::new();
        while let Some(start) = text.find('$')
            && let Some(length) = get_reference_length(&text[start..])
        {
            let reference = &text[start + 1..start + length];
            let value = match reference {
                "$" => "$".to_owned(),
                _ if reference.starts_with(['(', '{']) => self.expand_reference(&reference[1..reference.len() - 1]),
                name => self.get_value(name),
            };
            self.expanded_bytes += value.len() + 16;
            expanded_text.extend([&text[..start], if self.is_over_limit() { "" } else { &value }]);
            text = &text[start + length..];
        }
        self.depth -= 1;
        expanded_text + text
    }

    fn expand_reference(&mut self, reference: &str) -> String {
        if let Some((function, arguments)) =
            reference.split_once([' ', '\t']).filter(|(name, _)| !name.contains(['$', ':']))
        {
            return self.call_function(function, arguments.trim_start());
        }
        let reference = self.expand_text(reference);
        match reference.split_once(':').and_then(|(name, change)| Some((name, change.split_once('=')?))) {
            Some((name, (from, to))) if from.contains('%') => substitute_pattern(from, to, &self.get_value(name)),
            Some((name, (from, to))) => {
                substitute_pattern(&format!("%{from}"), &format!("%{to}"), &self.get_value(name))
            }
            None if reference.contains('$') => UNKNOWN_VALUE.to_owned(),
            None => self.get_value(&reference),
        }
    }

    fn call_function(&mut self, function: &str, text: &str) -> String {
        let arguments = split_arguments(text);
        match (function, &arguments[..]) {
            ("shell", _) => {
                let command = self.expand_text(text);
                self.shell_calls.push(command.clone());
                format!("$({command})")
            }
            ("eval", _) => {
                let expanded_text = self.expand_text(text);
                self.evaluated_texts.push(expanded_text);
                String::new()
            }
            ("info" | "warning" | "error", _) => String::new(),
            ("if", [condition, branches @ ..]) => {
                let condition = self.expand_text(condition);
                let [then_branch, else_branch] = [0, 1].map(|index| branches.get(index).copied().unwrap_or_default());
                match condition.trim() {
                    "" => self.expand_text(else_branch),
                    value if value.contains('$') => {
                        format!("{} {}", self.expand_text(then_branch), self.expand_text(else_branch))
                    }
                    _ => self.expand_text(then_branch),
                }
            }
            ("foreach", [name, items, body @ ..]) => {
                let checkpoint = self.get_checkpoint();
                let items = self.expand_text(items);
                let body = body.join(",");
                let items = if items.contains('$') { UNKNOWN_VALUE } else { &items };
                let mut results = Vec::new();
                for item in items.split_whitespace() {
                    self.set_literal(name.trim(), item);
                    results.push(self.expand_text(&body));
                }
                self.restore_checkpoint(checkpoint);
                results.join(" ")
            }
            _ => {
                let values: Vec<_> = arguments.iter().map(|argument| self.expand_text(argument)).collect();
                if function != "call" {
                    return self.apply_text_function(function, &values).unwrap_or_else(|| UNKNOWN_VALUE.to_owned());
                }
                let checkpoint = self.get_checkpoint();
                for number in 1..values.len().max(10) {
                    self.set_literal(&number.to_string(), values.get(number).map_or("", String::as_str));
                }
                let result = self.get_value(values[0].trim());
                self.restore_checkpoint(checkpoint);
                result
            }
        }
    }

    /// Returns `None` if `function` is not implemented, or its result depends on an unknown value.
    fn apply_text_function(&self, function: &str, values: &[String]) -> Option<String> {
        let values: Vec<_> = values.iter().map(String::as_str).collect();
        let size_bound = values.iter().fold(1_usize, |product, value| product.saturating_mul(value.len().max(1)));

        Some(match (function, &values[..]) {
            ("strip" | "abspath" | "realpath", [text]) => text.trim().to_owned(),
            ("or", _) => {
                values.iter().map(|value| value.trim()).find(|value| !value.is_empty()).unwrap_or("").to_owned()
            }
            _ if values.iter().any(|value| value.contains('$')) || size_bound > MAX_EXPANDED_BYTES * 16 => return None,
            ("subst", [from, to, text]) if !from.is_empty() => text.replace(from, to),
            ("patsubst", [from, to, text]) => substitute_pattern(from.trim(), to.trim(), text),
            ("addprefix", [prefix, text]) => map_words(text, |word| Some(format!("{prefix}{word}"))),
            ("addsuffix", [suffix, text]) => map_words(text, |word| Some(format!("{word}{suffix}"))),
            ("findstring", [needle, text]) => if text.contains(needle) { *needle } else { "" }.to_owned(),
            ("filter" | "filter-out", [patterns, text]) => map_words(text, |word| {
                let is_match = patterns.split_whitespace().any(|pattern| match_pattern(pattern, word).is_some());
                (is_match == (function == "filter")).then(|| word.to_owned())
            }),
            ("firstword", [text]) => text.split_whitespace().next().unwrap_or("").to_owned(),
            ("lastword", [text]) => text.split_whitespace().last().unwrap_or("").to_owned(),
            ("dir", [text]) => {
                map_words(text, |word| Some(word.rfind('/').map_or("./", |end| &word[..=end]).to_owned()))
            }
            ("notdir", [text]) => map_words(text, |word| word.rsplit('/').next().map(str::to_owned)),
            _ => return None,
        })
    }
}

/// Splits `text` at the commas that are outside references.
pub fn split_arguments(mut text: &str) -> Vec<&str> {
    let mut arguments = Vec::new();
    while let Some(comma) = find_outside_references(text, b",") {
        arguments.push(&text[..comma]);
        text = &text[comma + 1..];
    }
    arguments.push(text);
    arguments
}

/// Returns the text that the `%` of `pattern` matches in `word`. It is empty for an equal pattern without `%`.
pub fn match_pattern<'w>(pattern: &str, word: &'w str) -> Option<&'w str> {
    match pattern.split_once('%') {
        Some((prefix, suffix)) => word.strip_prefix(prefix)?.strip_suffix(suffix),
        None => (pattern == word).then_some(""),
    }
}

fn substitute_pattern(from: &str, to: &str, text: &str) -> String {
    text.split_whitespace()
        .take(MAX_EXPANDED_BYTES / to.len().max(1))
        .map(|word| match_pattern(from, word).map_or_else(|| word.to_owned(), |stem| to.replacen('%', stem, 1)))
        .collect::<Vec<_>>()
        .join(" ")
}

fn map_words(text: &str, map_word: impl Fn(&str) -> Option<String>) -> String {
    text.split_whitespace().filter_map(map_word).collect::<Vec<_>>().join(" ")
}
