//! Expands the variable references in a recipe whose values the Makefile determines statically.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::analyzer::{EnvironmentEntries, SnippetAnalyzer};
use super::lines::iter_logical_lines;
use super::snippet::Snippet;

const MAX_EXPANSION_DEPTH: usize = 8;

pub struct MakeVariables<'a> {
    text: &'a str,
    values: HashMap<&'a str, MakeVariable>,
    exported_names: HashSet<&'a str>,
    exports_all: bool,
}

struct MakeVariable {
    /// The source range of the last assigned value.
    range: Range<usize>,
    /// Whether no conditional, `+=` or second assignment can change the value.
    is_constant: bool,
    /// Whether the value is the body of a `define` directive.
    is_define_block: bool,
    /// Whether any assigned value starts with `@`, as in `Q = @`.
    can_suppress_echo: bool,
}

struct RecipeExpander<'a, 'j> {
    variables: &'a MakeVariables<'a>,
    analyzer: &'a mut SnippetAnalyzer<'j>,
    snippet: Snippet,
    /// Whether no text of the current command has been appended, so that `@`, `-` and `+` are still Make prefixes.
    is_at_command_start: bool,
    /// The range of the reference being expanded. Findings in its value are reported at this range.
    active_reference: Option<Range<usize>>,
    depth: usize,
}

impl<'a> MakeVariables<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, values: HashMap::default(), exported_names: HashSet::default(), exports_all: false }
    }

    pub fn assign_variable(&mut self, name: &'a str, range: Range<usize>, is_complete_value: bool) {
        let previous_value = self.values.get(name);
        let can_suppress_echo =
            self.text[range.clone()].starts_with('@') || previous_value.is_some_and(|value| value.can_suppress_echo);
        // An empty default is meant to be overridden on the command line.
        let is_constant = is_complete_value && previous_value.is_none() && !range.is_empty();
        self.values.insert(name, MakeVariable { range, is_constant, is_define_block: false, can_suppress_echo });
    }

    pub fn define_block(&mut self, name: &'a str, range: Range<usize>) {
        self.values
            .insert(name, MakeVariable { range, is_constant: true, is_define_block: true, can_suppress_echo: false });
    }

    /// Marks the whitespace-separated `names` as exported. An empty `names` exports all variables.
    pub fn export_variables(&mut self, names: &'a str) {
        self.exports_all |= names.trim().is_empty();
        self.exported_names.extend(names.split_whitespace());
    }

    pub fn get_value(&self, name: &str) -> Option<&'a str> {
        self.values.get(name).map(|value| self.text[value.range.clone()].trim_end())
    }

    pub fn get_exported_environment(&self) -> EnvironmentEntries {
        let names = self.values.keys().filter(|name| self.exports_all || self.exported_names.contains(*name));
        names.filter_map(|&name| Some((name.to_owned(), self.get_value(name)?.to_owned()))).collect()
    }

    /// Expands recipe `lines` that run in one shell process.
    pub fn expand_recipe(&self, lines: &[Range<usize>], prefix: char, analyzer: &mut SnippetAnalyzer<'_>) -> Snippet {
        let mut expander = RecipeExpander::new(self, analyzer);
        for line in lines {
            expander.expand_command(line.clone(), prefix);
        }
        expander.snippet
    }

    /// Expands the argument of `$(shell …)`, whose output Make captures.
    pub fn expand_shell_call(&self, command: Range<usize>, analyzer: &mut SnippetAnalyzer<'_>) -> Snippet {
        let mut expander = RecipeExpander::new(self, analyzer);
        expander.snippet.append_substitute("{ ", command.start..command.start);
        expander.expand_range(command.clone(), '\t');
        expander.snippet.append_substitute("\n} | :", command.end..command.end);
        expander.snippet
    }
}

impl<'a, 'j> RecipeExpander<'a, 'j> {
    fn new(variables: &'a MakeVariables<'a>, analyzer: &'a mut SnippetAnalyzer<'j>) -> Self {
        let mut snippet = Snippet::default();
        snippet.has_doubled_dollars = true;
        Self { variables, analyzer, snippet, is_at_command_start: false, active_reference: None, depth: 0 }
    }

    fn expand_command(&mut self, line: Range<usize>, prefix: char) {
        self.is_at_command_start = true;
        self.expand_range(line.clone(), prefix);
        self.snippet.append_substitute("\n", line.end..line.end);
    }

    fn expand_range(&mut self, Range { mut start, end }: Range<usize>, prefix: char) {
        let text = self.variables.text;
        while start < end {
            if self.is_at_command_start {
                start = end - text[start..end].trim_start_matches([' ', '\t', '@', '-', '+']).len();
            }
            let remainder = &text[start..end];
            let length = match remainder.as_bytes() {
                [] => break,
                [b'\\', b'\n', ..] => 2 + if remainder[2..].starts_with(prefix) { prefix.len_utf8() } else { 0 },
                [b'$', ..] => get_reference_length(remainder).unwrap_or(remainder.len()),
                [_, remaining_bytes @ ..] => {
                    1 + memchr::memchr2(b'$', b'\\', remaining_bytes).unwrap_or(remaining_bytes.len())
                }
            };
            let range = start..start + length;
            match remainder.as_bytes() {
                // In a variable's value, a line continuation becomes one space.
                [b'\\', b'\n', ..] if self.active_reference.is_some() => self.append_text(" ", range),
                [b'\\', b'\n', ..] => self.snippet.append_verbatim(text, start..start + 2),
                [b'\\', b'#', ..] if self.active_reference.is_some() => self.append_text(&remainder[1..length], range),
                [b'$', b'$', ..] => self.append_text("$", range),
                [b'$', _, ..] => self.expand_reference(range),
                _ => self.append_text(&remainder[..length], range),
            }
            start += length;
        }
    }

    fn append_text(&mut self, shell_text: &str, range: Range<usize>) {
        self.is_at_command_start = false;
        match &self.active_reference {
            None if *shell_text == self.variables.text[range.clone()] => {
                self.snippet.append_verbatim(self.variables.text, range)
            }
            reference => self.snippet.append_substitute(shell_text, reference.clone().unwrap_or(range)),
        }
    }

    fn expand_reference(&mut self, range: Range<usize>) {
        let text = self.variables.text;
        let source_text = &text[range.clone()];
        let name = source_text[1..].trim_start_matches(['(', '{']).trim_end_matches([')', '}']);
        let called_name = name.strip_prefix("call ").and_then(|call| call.split(',').next()).map(str::trim);
        let value = self.variables.values.get(called_name.unwrap_or(name));
        let origin = self.active_reference.clone().unwrap_or(range.clone());

        let constant_value = value.filter(|value| value.is_constant && self.depth < MAX_EXPANSION_DEPTH);
        if let Some(value) = constant_value.filter(|value| !value.is_define_block || self.is_at_command_position())
            && self.analyzer.consume_budget(value.range.len() + 64, origin.start)
        {
            self.depth += 1;
            if value.is_define_block {
                self.expand_define_block(value.range.clone());
            } else {
                let outer_reference = self.active_reference.replace(origin);
                self.expand_range(value.range.clone(), '\t');
                self.active_reference = outer_reference;
            }
            self.depth -= 1;
        } else if let Some(body) =
            find_foreach_body(source_text).filter(|_| self.depth < MAX_EXPANSION_DEPTH && self.is_at_command_position())
        {
            self.depth += 1;
            self.expand_range(range.start + body.start..range.start + body.end, '\t');
            self.depth -= 1;
        } else if self.is_at_command_start
            && (value.is_some_and(|value| value.can_suppress_echo) || is_command_prefix(name, &text[range.end..]))
        {
            // The variable only controls Make's echo; the command follows it.
        } else if name.ends_with("EDITOR") || name.ends_with("PAGER") || name == "VISUAL" {
            // These variables come from the environment, and the shell analysis recognizes them by name.
            self.append_text(&format!("${{{name}}}"), range);
        } else {
            self.is_at_command_start = false;
            self.snippet.append_placeholder(source_text, origin);
        }
    }

    /// Returns whether a command can start at the current position. Elsewhere, a `define` block is more likely text
    /// than commands.
    fn is_at_command_position(&self) -> bool {
        let preceding_text = self.snippet.text().trim_end_matches([' ', '\t', '\\', '\n']);
        self.active_reference.is_none()
            && (self.is_at_command_start || preceding_text.ends_with(';') || preceding_text.ends_with("&&"))
    }

    /// Expands a canned recipe. Its findings are reported at its definition.
    fn expand_define_block(&mut self, body: Range<usize>) {
        for (index, line) in iter_logical_lines(&self.variables.text[body.clone()]).enumerate() {
            if index > 0 {
                self.snippet.append_substitute("\n", body.start + line.start - 1..body.start + line.start - 1);
            }
            self.is_at_command_start = true;
            self.expand_range(body.start + line.start..body.start + line.end, '\t');
        }
    }
}

/// Returns the range of the last argument of `$(foreach …)`, if it ends with `;` or `&&`.
fn find_foreach_body(reference: &str) -> Option<Range<usize>> {
    let call_text = reference.strip_suffix([')', '}']).filter(|call| call.get(2..10) == Some("foreach "))?;
    let mut start = "$(".len();
    // Skip the variable name and the word list.
    for _ in 0..2 {
        start += find_outside_references(&call_text[start..], b",")? + 1;
    }
    let body = call_text[start..].trim_end_matches([' ', '\t', '\\', '\n']);
    (body.ends_with(';') || body.ends_with("&&")).then_some(start..call_text.len())
}

/// Returns whether the unresolved variable `name` at the start of a recipe line cannot be the program name.
fn is_command_prefix(name: &str, following_text: &str) -> bool {
    let following_text = following_text.trim_start_matches([' ', '\t']);
    let following_text = following_text.strip_prefix("\\\n").map_or(following_text, str::trim_start);
    let is_compound_command =
        ["if ", "for ", "while ", "case ", "{ ", "("].iter().any(|keyword| following_text.starts_with(keyword));
    is_compound_command || matches!(name, "Q" | "AT") || name.starts_with("QUIET") || name.starts_with("AM_V_")
}

/// Returns the length in bytes of the `$x`, `$(…)` or `${…}` at the start of `text`, or `None` if it is unterminated.
pub fn get_reference_length(text: &str) -> Option<usize> {
    let (open_delimiter, close_delimiter) = match text[1..].chars().next()? {
        '(' => (b'(', b')'),
        '{' => (b'{', b'}'),
        name => return Some(1 + name.len_utf8()),
    };
    let mut depth = 0;
    let close_offset = text.bytes().position(|byte| {
        depth += i32::from(byte == open_delimiter) - i32::from(byte == close_delimiter);
        byte == close_delimiter && depth == 0
    });
    Some(close_offset? + 1)
}

/// Returns the offset of the first byte in `delimiters` that is neither escaped nor inside a reference.
pub fn find_outside_references(text: &str, delimiters: &[u8]) -> Option<usize> {
    let mut offset = 0;
    loop {
        offset += match text.as_bytes().get(offset)? {
            b'$' => get_reference_length(&text[offset..])?,
            b'\\' => 2,
            byte if delimiters.contains(byte) => return Some(offset),
            _ => 1,
        };
    }
}
