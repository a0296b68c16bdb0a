//! Lists the recipes that one invocation of `make` may run: those of its goals and of all their prerequisites.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use super::lines::iter_logical_lines;
use super::make::{MakeStatement, get_first_word, read_statements};
use super::make_expansion::{MakeExpander, match_pattern, split_arguments};
use super::recipe::{FileReader, RecipeCommand, Recipes, SourceFile, UNKNOWN_VALUE};
use crate::shell::matches_glob;

const MAX_INCLUDE_DEPTH: usize = 16;
const MAX_PREREQUISITE_DEPTH: usize = 64;
/// The limit on the statements read plus the comparisons of targets with rules.
const MAX_STEP_COUNT: usize = 2_000_000;
const BUILT_IN_VARIABLES: [(&str, &str); 4] = [("MAKE", "make"), ("RM", "rm -f"), ("CC", "cc"), ("CXX", "c++")];

pub struct MakeCall<'a> {
    pub makefiles: &'a [Rc<SourceFile>],
    pub directory: &'a Path,
    /// The goals, in which `*` denotes unknown text. An empty list selects the default goal.
    pub goals: &'a [String],
    /// The `NAME=value` arguments. These values and those of `environment` are shell source.
    pub overrides: &'a [(String, String)],
    pub environment: &'a [(String, String)],
    /// Whether this is `make -n`, which runs only the lines that start with `+`.
    pub is_dry_run: bool,
}

struct ExpandedRule {
    targets: Vec<String>,
    prerequisites: Vec<String>,
    /// The target pattern of a static pattern rule.
    static_pattern: Option<String>,
    file: Rc<SourceFile>,
    /// The recipe lines, each with its byte offset.
    recipe: Vec<(usize, String)>,
}

/// The state of an `ifeq` … `endif`.
struct ConditionalState {
    is_active: bool,
    has_been_active: bool,
}

struct MakeEvaluator<'a> {
    call: &'a MakeCall<'a>,
    read_files: FileReader<'a>,
    expander: MakeExpander,
    rules: Vec<Rc<ExpandedRule>>,
    /// A target pattern, its assignment, and whether that is exported.
    target_assignments: Vec<(String, String, bool)>,
    exported_names: BTreeSet<String>,
    visited_targets: BTreeSet<String>,
    /// The result of a condition that depends on an unknown value.
    assumed_condition: bool,
    has_assumed_condition: bool,
    step_count: usize,
    recipes: &'a mut Recipes,
}

/// Returns the commands that `call` may run. An unknown condition is evaluated twice: as true, then as false.
pub fn list_make_commands(call: &MakeCall<'_>, read_files: FileReader<'_>) -> Recipes {
    let mut recipes = Recipes::default();
    for assumed_condition in [true, false] {
        let mut evaluator = MakeEvaluator {
            call,
            read_files,
            expander: MakeExpander::default(),
            rules: Vec::new(),
            target_assignments: Vec::new(),
            exported_names: BTreeSet::new(),
            visited_targets: BTreeSet::new(),
            assumed_condition,
            has_assumed_condition: false,
            step_count: 0,
            recipes: &mut recipes,
        };
        evaluator.evaluate_call();
        if !evaluator.has_assumed_condition {
            break;
        }
    }
    recipes
}

impl MakeEvaluator<'_> {
    fn evaluate_call(&mut self) {
        let call = self.call;
        BUILT_IN_VARIABLES.iter().for_each(|(name, value)| self.expander.set_literal(name, value));
        call.environment.iter().for_each(|(name, value)| self.expander.set_literal(name, value));
        call.overrides.iter().for_each(|(name, value)| self.expander.set_override(name, value));
        self.expander.set_literal("CURDIR", "${PWD}");
        self.expander.set_literal("PWD", "${PWD}");
        self.expander.set_literal("MAKECMDGOALS", &call.goals.join(" ").replace('*', UNKNOWN_VALUE));
        for file in call.makefiles {
            self.read_file(file, 0);
        }
        let targets: Vec<_> =
            self.rules.iter().flat_map(|rule| &rule.targets).filter(|target| !target.contains('%')).cloned().collect();
        let mut goals = call.goals.to_vec();
        if goals.is_empty() {
            let default_goal =
                Some(self.expander.get_value(".DEFAULT_GOAL").trim().to_owned()).filter(|goal| !goal.is_empty());
            goals.extend(default_goal.or_else(|| targets.iter().find(|target| !target.starts_with('.')).cloned()));
        }
        for goal in &goals {
            for target in targets.iter().filter(|target| goal.contains('*') && matches_glob(goal, target)) {
                self.visit_target(target, 0);
            }
            if !self.visit_target(&goal.replace('*', UNKNOWN_VALUE), 0)
                && !goal.contains('*')
                && targets.iter().any(|target| target.contains('$'))
            {
                self.recipes.problems.push(format!("the target `{goal}` may be one whose name is computed"));
            }
        }
        if self.expander.is_over_limit() || self.step_count > MAX_STEP_COUNT {
            self.recipes.problems.push("its rules and variables expand past the size limit".to_owned());
        }
    }

    fn read_file(&mut self, file: &Rc<SourceFile>, depth: usize) {
        let path = file.path.strip_prefix(self.call.directory).unwrap_or(&file.path);
        let makefile_list = format!("{} {}", self.expander.get_value("MAKEFILE_LIST"), path.display());
        self.expander.set_literal("MAKEFILE_LIST", &makefile_list);
        self.read_text(&file.text, file, None, depth);
    }

    /// Reads `text`, which is the content of `file`, or the result of an `$(eval …)` at `eval_offset` in it.
    fn read_text(&mut self, text: &str, file: &Rc<SourceFile>, eval_offset: Option<usize>, depth: usize) {
        self.step_count += text.len() / 4;
        if depth > MAX_INCLUDE_DEPTH || self.step_count > MAX_STEP_COUNT {
            self.step_count = MAX_STEP_COUNT + 1;
            return;
        }
        let mut conditionals = Vec::new();
        for (offset, statement) in read_statements(text) {
            let offset = eval_offset.unwrap_or(offset);
            match statement {
                MakeStatement::Conditional(text) => self.apply_conditional(text, &mut conditionals),
                _ if conditionals.iter().any(|conditional| !conditional.is_active) => continue,
                statement => self.apply_statement(statement, file, offset, depth),
            }
            for command in std::mem::take(&mut self.expander.shell_calls) {
                self.add_command(command, file, offset, Vec::new());
            }
            for text in std::mem::take(&mut self.expander.evaluated_texts) {
                self.read_text(&text, file, Some(offset), depth + 1);
            }
        }
    }

    fn apply_statement(&mut self, statement: MakeStatement<'_>, file: &Rc<SourceFile>, offset: usize, depth: usize) {
        match statement {
            MakeStatement::Conditional(_) => {}
            MakeStatement::Assignment { targets: None, text, is_exported } => {
                self.exported_names.extend(self.expander.apply_assignment(text).filter(|_| is_exported));
            }
            MakeStatement::Assignment { targets: Some(targets), text, is_exported } => {
                for target in self.expand_words(targets) {
                    self.target_assignments.push((target, text.to_owned(), is_exported));
                }
            }
            MakeStatement::Define { name, body } => self.expander.set_recursive(name, body),
            MakeStatement::Export(names) => {
                let names = self.expand_words(names);
                self.exported_names.extend(names);
            }
            MakeStatement::Rule { targets, prerequisites } => {
                let targets = self.expand_words(targets);
                let mut prerequisites = self.expand_words(prerequisites);
                let has_pattern = prerequisites.first().is_some_and(|first| first.ends_with(':'));
                let static_pattern = has_pattern.then(|| prerequisites.remove(0).trim_end_matches(':').to_owned());
                self.rules.push(Rc::new(ExpandedRule {
                    targets,
                    prerequisites,
                    static_pattern,
                    file: file.clone(),
                    recipe: Vec::new(),
                }));
            }
            MakeStatement::RecipeLine(line) => {
                if let Some(rule) = self.rules.last_mut().and_then(Rc::get_mut) {
                    rule.recipe.push((offset, line.replace("\\\n\t", "\\\n")));
                }
            }
            MakeStatement::Directive(text) => {
                let words = self.expand_words(&text.replace("$(wildcard ", "$(strip "));
                if matches!(get_first_word(text), "include" | "-include" | "sinclude") {
                    for path in words.iter().skip(1) {
                        let path = self.call.directory.join(path.trim_start_matches("${PWD}/"));
                        (self.read_files)(&path)
                            .iter()
                            .for_each(|included_file| self.read_file(included_file, depth + 1));
                    }
                }
            }
        }
    }

    fn expand_words(&mut self, text: &str) -> Vec<String> {
        let expanded_text = self.expander.expand_text(&text.replace("\\\n", " ")).replace("\\:", ":");
        expanded_text.split_whitespace().filter(|word| *word != "|").map(str::to_owned).collect()
    }

    fn apply_conditional(&mut self, text: &str, conditionals: &mut Vec<ConditionalState>) {
        let keyword = get_first_word(text);
        let (condition, has_been_active) = match keyword.trim_start_matches('.') {
            "endif" => {
                conditionals.pop();
                return;
            }
            "else" => (text[keyword.len()..].trim(), conditionals.pop().is_some_and(|outer| outer.has_been_active)),
            _ => (text.trim(), false),
        };
        let is_reached = !has_been_active && conditionals.iter().all(|outer| outer.is_active);
        let is_active = is_reached
            && self.evaluate_condition(condition).unwrap_or_else(|| {
                self.has_assumed_condition = true;
                self.assumed_condition
            });
        conditionals.push(ConditionalState { is_active, has_been_active: has_been_active || is_active });
    }

    /// Returns `None` if `condition` depends on an unknown value. The empty condition of `else` is true.
    fn evaluate_condition(&mut self, condition: &str) -> Option<bool> {
        let keyword = get_first_word(condition);
        let operands = condition[keyword.len()..].trim();
        match keyword {
            "" => Some(true),
            "ifdef" | "ifndef" => {
                let name = self.expander.expand_text(operands);
                Some(self.expander.get_value(&name).is_empty() == (keyword == "ifndef"))
            }
            "ifeq" | "ifneq" => {
                let [left, right] = split_arguments(operands.strip_prefix('(')?.strip_suffix(')')?)[..] else {
                    return None;
                };
                let left = self.expander.expand_text(left);
                let right = self.expander.expand_text(right);
                (!left.contains('$') && !right.contains('$'))
                    .then(|| (left.trim() == right.trim()) == (keyword == "ifeq"))
            }
            _ => None,
        }
    }

    /// Adds the recipes of `target` and of its prerequisites. Returns whether it has a rule.
    fn visit_target(&mut self, target: &str, depth: usize) -> bool {
        if !self.visited_targets.insert(target.to_owned()) {
            return true;
        }
        self.step_count += if depth > MAX_PREREQUISITE_DEPTH { MAX_STEP_COUNT } else { self.rules.len() };
        if self.step_count > MAX_STEP_COUNT {
            return true;
        }
        let rules = self.find_rules(target, depth);
        let checkpoint = self.expander.get_checkpoint();
        let exported_names = self.exported_names.clone();
        for (pattern, text, is_exported) in &self.target_assignments {
            if match_pattern(pattern, target).is_some() {
                self.exported_names.extend(self.expander.apply_assignment(text).filter(|_| *is_exported));
            }
        }
        for (rule, stem) in &rules {
            let prerequisites: Vec<_> = rule.prerequisites.iter().map(|name| name.replacen('%', stem, 1)).collect();
            for prerequisite in &prerequisites {
                self.visit_target(prerequisite, depth + 1);
            }
            let first = prerequisites.first().map_or("", String::as_str);
            let prerequisite_list = prerequisites.join(" ");
            for (name, value) in [
                ("@", target),
                ("*", stem),
                ("<", first),
                ("^", &prerequisite_list),
                ("?", &prerequisite_list),
                ("+", &prerequisite_list),
            ] {
                self.expander.set_literal(name, value);
            }
            self.add_recipe(rule);
        }
        self.expander.restore_checkpoint(checkpoint);
        self.exported_names = exported_names;
        !rules.is_empty()
    }

    /// Returns the rules for `target`, each with the stem that `%` matches. A pattern rule counts only if no
    /// explicit rule has a recipe.
    fn find_rules(&self, target: &str, depth: usize) -> Vec<(Rc<ExpandedRule>, String)> {
        let explicit_rules = self.rules.iter().filter(|rule| rule.targets.iter().any(|name| name == target));
        let mut rules = Vec::new();
        for rule in explicit_rules {
            let stem = rule.static_pattern.as_ref().and_then(|pattern| match_pattern(pattern, target));
            rules.push((rule.clone(), stem.unwrap_or("").to_owned()));
        }
        if rules.iter().all(|(rule, _)| rule.recipe.is_empty()) {
            for rule in &self.rules {
                // A match-anything rule would apply to its own prerequisites infinitely.
                let mut patterns =
                    rule.targets.iter().filter(|name| name.contains('%') && (*name != "%" || depth == 0));
                let stem = patterns.find_map(|pattern| match_pattern(pattern, target));
                rules.extend(stem.map(|stem| (rule.clone(), stem.to_owned())));
            }
        }
        rules
    }

    fn add_recipe(&mut self, rule: &ExpandedRule) {
        if rule.recipe.is_empty() {
            return;
        }
        self.step_count += self.rules.len() + self.exported_names.len();
        let names = self.exported_names.iter();
        let environment: Vec<_> = names.map(|name| (name.clone(), self.expander.get_value(name))).collect();
        let is_one_shell = self.rules.iter().any(|rule| rule.targets == [".ONESHELL"]);
        let mut commands = Vec::new();
        for (offset, line) in &rule.recipe {
            let expanded_text = self.expander.expand_text(line);
            for range in iter_logical_lines(&expanded_text) {
                let line = &expanded_text[range];
                let command = line.trim_start_matches([' ', '\t', '@', '-', '+']);
                if !self.call.is_dry_run
                    || (line[..line.len() - command.len()].contains('+') && !command.contains("make "))
                {
                    commands.push((*offset, command.to_owned()));
                }
            }
            for text in std::mem::take(&mut self.expander.evaluated_texts) {
                self.expander.apply_assignment(&text);
            }
            for command in std::mem::take(&mut self.expander.shell_calls) {
                self.add_command(command, &rule.file, *offset, Vec::new());
            }
        }
        if is_one_shell && let Some(&(offset, _)) = commands.first() {
            commands = vec![(offset, commands.into_iter().map(|(_, command)| command + "\n").collect())];
        }
        for (offset, command) in commands {
            self.add_command(command, &rule.file, offset, environment.clone());
        }
    }

    fn add_command(&mut self, text: String, file: &Rc<SourceFile>, offset: usize, environment: Vec<(String, String)>) {
        self.step_count += environment.len();
        if self.step_count <= MAX_STEP_COUNT {
            let file = file.clone();
            let directory = self.call.directory.to_owned();
            self.recipes.commands.push(RecipeCommand {
                text,
                file,
                offset,
                directory,
                environment,
                arguments: Vec::new(),
            });
        }
    }
}
