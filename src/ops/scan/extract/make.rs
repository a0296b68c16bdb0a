//! Extracts shell code from the recipes and `$(shell …)` calls of a Makefile.

use std::ops::Range;

use foldhash::HashMap;

use super::analyzer::{EnvironmentEntries, SnippetAnalyzer};
use super::lines::iter_logical_lines;
use super::make_variables::{MakeVariables, find_outside_references, get_reference_length};
use crate::ops::scan::interpreter::get_shell_dialect;
use crate::shell::{AnalysisOptions, Dialect};

/// The conditional directives of GNU make, automake and BSD make. They may appear within a recipe.
const CONDITIONAL_DIRECTIVES: [&str; 12] =
    ["ifeq", "ifneq", "ifdef", "ifndef", "else", "endif", "if", ".if", ".ifdef", ".ifndef", ".else", ".endif"];

struct Makefile<'a> {
    text: &'a str,
    variables: MakeVariables<'a>,
    rules: Vec<MakeRule<'a>>,
    /// Whether subsequent recipe lines belong to the last rule.
    is_in_rule: bool,
    recipe_prefix: char,
    is_one_shell: bool,
    /// The variables set by `target: export NAME = value`, keyed by target.
    target_environments: HashMap<&'a str, EnvironmentEntries>,
    shell_calls: Vec<Range<usize>>,
    /// The statements in file order, each with its byte offset.
    statements: Vec<(usize, MakeStatement<'a>)>,
}

/// One logical line of a Makefile, not yet expanded.
pub(super) enum MakeStatement<'a> {
    /// A conditional directive such as `ifeq`, `else` or `endif`, with its arguments.
    Conditional(&'a str),
    /// `NAME = value` with any operator. With `targets`, it applies only to those targets.
    Assignment {
        targets: Option<&'a str>,
        text: &'a str,
        is_exported: bool,
    },
    Define {
        name: &'a str,
        body: &'a str,
    },
    Export(&'a str),
    Rule {
        targets: &'a str,
        prerequisites: &'a str,
    },
    RecipeLine(&'a str),
    /// `include`, or a line that only calls functions.
    Directive(&'a str),
}

/// Returns the statements of the Makefile `text` in file order, each with its offset.
pub(super) fn read_statements(text: &str) -> Vec<(usize, MakeStatement<'_>)> {
    Makefile::parse(text, &mut SnippetAnalyzer::new("", &|rules| rules)).statements
}

struct MakeRule<'a> {
    targets: &'a str,
    recipe: Vec<Range<usize>>,
}

pub fn extract_scripts(text: &str, analyzer: &mut SnippetAnalyzer<'_>) {
    let makefile = Makefile::parse(text, analyzer);
    let variables = &makefile.variables;
    let Some(dialect) = makefile.detect_dialect() else { return };
    let options =
        AnalysisOptions { environment: variables.get_exported_environment(), ..AnalysisOptions::for_script(dialect) };
    for rule in &makefile.rules {
        let target_variables =
            rule.targets.split_whitespace().filter_map(|target| makefile.target_environments.get(target)).flatten();
        for lines in rule.recipe.chunks(if makefile.is_one_shell { usize::MAX } else { 1 }) {
            let mut options = options.clone();
            options.environment.extend(target_variables.clone().cloned());
            if !analyzer.consume_budget(options.environment.len() + rule.targets.len(), lines[0].start) {
                return;
            }
            let snippet = variables.expand_recipe(lines, makefile.recipe_prefix, analyzer);
            analyzer.analyze_snippet(&snippet, options);
        }
    }
    for call in &makefile.shell_calls {
        let snippet = variables.expand_shell_call(call.clone(), analyzer);
        analyzer.analyze_snippet(&snippet, AnalysisOptions::for_script(dialect));
    }
}

impl<'a> Makefile<'a> {
    fn parse(text: &'a str, analyzer: &mut SnippetAnalyzer<'_>) -> Self {
        let mut makefile = Self {
            text,
            variables: MakeVariables::new(text),
            rules: Vec::new(),
            is_in_rule: false,
            recipe_prefix: '\t',
            is_one_shell: false,
            target_environments: HashMap::default(),
            shell_calls: Vec::new(),
            statements: Vec::new(),
        };
        let mut lines = iter_logical_lines(text);
        while let Some(line) = lines.next() {
            let content = &text[line.clone()];
            if let Some(command) = content.strip_prefix(makefile.recipe_prefix)
                && let Some(rule) = makefile.rules.last_mut().filter(|_| makefile.is_in_rule)
            {
                rule.recipe.push(line.end - command.len()..line.end);
                makefile.statements.push((line.start, MakeStatement::RecipeLine(command)));
                makefile.find_shell_calls(line);
                continue;
            }
            let end = find_outside_references(content, b"#").map_or(line.end, |hash_offset| line.start + hash_offset);
            if end < line.end {
                analyzer.add_comment(end..line.end);
            }
            makefile.find_shell_calls(line.start..end);
            let (statement, is_exported) = strip_modifiers(&text[line.start..end]);
            match get_first_word(statement) {
                "" if !is_exported => {}
                word if CONDITIONAL_DIRECTIVES.contains(&word) => {
                    makefile.statements.push((line.start, MakeStatement::Conditional(statement)))
                }
                "define" => makefile.parse_define_block(statement, line, &mut lines, analyzer),
                _ => makefile.parse_statement(statement, is_exported, end..line.end),
            }
        }
        makefile
    }

    fn parse_define_block(
        &mut self,
        statement: &'a str,
        line: Range<usize>,
        lines: &mut impl Iterator<Item = Range<usize>>,
        analyzer: &mut SnippetAnalyzer<'_>,
    ) {
        self.is_in_rule = false;
        let mut depth = 1;
        let end = lines.find(|line| {
            match get_first_word(strip_modifiers(&self.text[line.clone()]).0) {
                "define" => depth += 1,
                "endef" => depth -= 1,
                _ => {}
            }
            depth == 0
        });
        let name = get_first_word(statement["define".len()..].trim_start()).trim_end_matches([':', '=']);
        match end {
            Some(end) => {
                let body = line.end + 1..(end.start - 1).max(line.end + 1);
                self.statements.push((line.start, MakeStatement::Define { name, body: &self.text[body.clone()] }));
                self.variables.define_block(name, body);
            }
            None => analyzer.add_problem(line.start, "no `endef` ends this `define`"),
        }
    }

    /// Parses an assignment, a rule or a directive. `statement` ends at `comment.start`.
    fn parse_statement(&mut self, statement: &'a str, is_exported: bool, comment: Range<usize>) {
        self.is_in_rule = false;

        let offset = get_suffix_range(statement, comment.start).start;
        if let Some((name, value, is_complete_value)) = parse_assignment(statement) {
            self.statements.push((offset, MakeStatement::Assignment { targets: None, text: statement, is_exported }));
            if name == ".RECIPEPREFIX" {
                self.recipe_prefix = value.chars().next().filter(|&prefix| prefix != '$').unwrap_or('\t');
            }
            self.variables.assign_variable(name, get_suffix_range(value, comment.start), is_complete_value);
            if is_exported {
                self.variables.export_variables(name);
            }
        } else if is_exported {
            self.statements.push((offset, MakeStatement::Export(statement)));
            self.variables.export_variables(statement);
        } else if let Some(colon_offset) = find_outside_references(statement, b":") {
            let targets = statement[..colon_offset].trim();
            let remainder = statement[colon_offset..].trim_start_matches(':');
            let (target_assignment, is_exported) = strip_modifiers(remainder);
            if let Some((name, value, _)) = parse_assignment(target_assignment) {
                self.statements.push((
                    offset,
                    MakeStatement::Assignment { targets: Some(targets), text: target_assignment, is_exported },
                ));
                self.variables.assign_variable(name, get_suffix_range(value, comment.start), false);
                for target in targets.split_whitespace().filter(|_| is_exported) {
                    self.target_environments
                        .entry(target)
                        .or_default()
                        .push((name.into(), format!("{:.256}", value.trim())));
                }
                return;
            }
            self.is_one_shell |= targets == ".ONESHELL";
            if targets == ".EXPORT_ALL_VARIABLES" {
                self.variables.export_variables("");
            }
            let inline_recipe = find_outside_references(remainder, b";").map(|semicolon_offset| {
                get_suffix_range(&remainder[semicolon_offset + 1..], comment.start).start..comment.end
            });
            let prerequisites = &remainder[..find_outside_references(remainder, b";").unwrap_or(remainder.len())];
            self.statements.push((offset, MakeStatement::Rule { targets, prerequisites }));
            self.statements
                .extend(inline_recipe.clone().map(|line| (offset, MakeStatement::RecipeLine(&self.text[line]))));
            self.rules.push(MakeRule { targets, recipe: inline_recipe.into_iter().collect() });
            self.is_in_rule = true;
        } else {
            self.statements.push((offset, MakeStatement::Directive(statement)));
        }
    }

    fn find_shell_calls(&mut self, mut range: Range<usize>) {
        const SHELL_CALL_PREFIX: &str = "$(shell ";
        while let Some(start) = self.text[range.clone()].find(SHELL_CALL_PREFIX).map(|offset| range.start + offset)
            && let Some(length) = get_reference_length(&self.text[start..range.end])
        {
            if !self.text[..start].ends_with('$') {
                self.shell_calls.push(start + SHELL_CALL_PREFIX.len()..start + length - 1);
            }
            range.start = start + length;
        }
    }

    /// Returns the dialect of `SHELL`, or `None` if it names an interpreter for another language.
    fn detect_dialect(&self) -> Option<Dialect> {
        let shell = self.variables.get_value("SHELL").unwrap_or_default();
        let is_other_language =
            ["python", "perl", "ruby", "node", "pwsh", "powershell"].iter().any(|name| shell.contains(name));
        (!is_other_language).then(|| shell.split_whitespace().find_map(get_shell_dialect).unwrap_or_default())
    }
}

pub(super) fn get_first_word(text: &str) -> &str {
    text.split([' ', '\t', '(']).next().filter(|word| !word.is_empty()).unwrap_or(text)
}

/// Strips `export`, `override` and `private` from `statement`. Returns the remainder and whether `export` was present.
fn strip_modifiers(statement: &str) -> (&str, bool) {
    let mut statement = statement.trim_start();
    let mut is_exported = false;
    while let word @ ("export" | "override" | "private") = get_first_word(statement)
        && let remainder = statement[word.len()..].trim_start()
        && !remainder.starts_with([':', '='])
    {
        is_exported |= word == "export";
        statement = remainder;
    }
    (statement, is_exported)
}

/// Returns the name and value of an assignment, and whether the value is complete (false for `+=` and `!=`).
pub(super) fn parse_assignment(statement: &str) -> Option<(&str, &str, bool)> {
    let operator_offset = find_outside_references(statement, b":=;")?;
    let value = statement[operator_offset..].trim_start_matches(':').strip_prefix('=')?;
    let name = &statement[..operator_offset];
    Some((name.trim_end_matches(['+', '?', '!']).trim(), value.trim_start(), !name.ends_with(['+', '!'])))
}

/// Returns the range of `suffix` in a text that ends at offset `end`.
fn get_suffix_range(suffix: &str, end: usize) -> Range<usize> {
    end - suffix.len()..end
}
