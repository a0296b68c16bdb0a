//! Lists the recipes that one invocation of `just` runs, with their dependencies and arguments. Nothing is executed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::just::{JustRecipe, JustToken, Justfile, get_value_length, tokenize_line};
use super::recipe::{FileReader, RecipeCommand, Recipes, SourceFile, UNKNOWN_VALUE};
use crate::shell::matches_glob;
use crate::util::text::quote_shell_word;

const MAX_NESTING_DEPTH: usize = 32;
const MAX_EXPANDED_BYTES: usize = 4 << 20;

pub struct JustCall<'a> {
    pub justfile: &'a Rc<SourceFile>,
    /// The value of `--working-directory`.
    pub working_directory: Option<&'a Path>,
    /// JustRecipe names and their arguments. These, `overrides` and `environment` are shell source.
    pub arguments: &'a [String],
    pub overrides: &'a [(String, String)],
    pub environment: &'a [(String, String)],
}

type ParameterValues = BTreeMap<String, String>;

/// The file, the name, the offset of the body and the arguments of a recipe call.
type RecipeCallKey = (PathBuf, String, Option<usize>, Vec<String>);

struct JustEvaluator<'a> {
    call: &'a JustCall<'a>,
    read_files: FileReader<'a>,
    visited_calls: BTreeSet<RecipeCallKey>,
    depth: usize,
    expanded_bytes: usize,
    /// The commands in backticks that were evaluated since the last recipe.
    backticks: Vec<String>,
    /// The result of a condition that depends on an unknown value.
    assumed_condition: bool,
    has_assumed_condition: bool,
    recipes: &'a mut Recipes,
}

/// Returns the commands that `call` may run. An unknown condition is evaluated twice: as true, then as false.
pub fn list_just_commands(call: &JustCall<'_>, read_files: FileReader<'_>) -> Recipes {
    let justfile = Justfile::load(call.justfile, read_files);
    let mut recipes = Recipes::default();
    for assumed_condition in [true, false] {
        let mut evaluator = JustEvaluator {
            call,
            read_files,
            visited_calls: BTreeSet::new(),
            depth: 0,
            expanded_bytes: 0,
            backticks: Vec::new(),
            assumed_condition,
            has_assumed_condition: false,
            recipes: &mut recipes,
        };
        let mut arguments = call.arguments;
        loop {
            arguments =
                &arguments[evaluator.visit_call(&justfile, arguments).clamp(arguments.len().min(1), arguments.len())..];
            if arguments.is_empty() {
                break;
            }
        }
        if evaluator.expanded_bytes > MAX_EXPANDED_BYTES {
            evaluator.recipes.problems.push("its recipes and variables expand past the size limit".to_owned());
        }
        if !evaluator.has_assumed_condition {
            break;
        }
    }
    recipes
}

impl JustEvaluator<'_> {
    /// Runs `evaluate` one level deeper, unless a limit is reached.
    fn run_nested<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.expanded_bytes += if self.depth < MAX_NESTING_DEPTH { 16 } else { MAX_EXPANDED_BYTES };
        self.depth += 1;
        let result = (self.expanded_bytes <= MAX_EXPANDED_BYTES).then(|| evaluate(self));
        self.depth -= 1;
        result
    }

    /// Visits the recipe that `words` name first, or the default recipe. Returns the number of words consumed.
    fn visit_call(&mut self, justfile: &Justfile, words: &[String]) -> usize {
        let Some((name, arguments)) = words.split_first() else {
            let default = justfile.recipes.iter().find(|recipe| recipe.attributes.contains_key("default"));
            if let Some(recipe) = default.or(justfile.recipes.first()) {
                self.visit_recipe(justfile, recipe, &[]);
            }
            return 0;
        };
        let name = justfile.aliases.get(name).unwrap_or(name);
        let (module_name, inner_name) =
            name.split_once("::").map_or((name.as_str(), None), |(module, recipe_name)| (module, Some(recipe_name)));
        if let Some(paths) = justfile.modules.get(module_name) {
            let Some(file) = paths.iter().find_map(|path| (self.read_files)(path).pop()) else { return words.len() };
            self.expanded_bytes += file.text.len();
            let inner_words: Vec<_> =
                inner_name.map(str::to_owned).into_iter().chain(arguments.iter().cloned()).collect();
            let word_count = self.run_nested(|evaluator| {
                evaluator.visit_call(&Justfile::load(&file, evaluator.read_files), &inner_words)
            });
            return word_count.map_or(words.len(), |word_count| word_count + usize::from(inner_name.is_none()));
        }
        // Several recipes have one name if they are for different operating systems.
        let pattern = name.split_once('$').map_or_else(|| name.clone(), |(prefix, _)| format!("{prefix}*"));
        let mut word_count = 0;
        for recipe in justfile.recipes.iter().filter(|recipe| matches_glob(&pattern, &recipe.name)) {
            let is_variadic = recipe.parameters.last().is_some_and(|parameter| parameter.is_variadic);
            word_count = if is_variadic { arguments.len() } else { recipe.parameters.len().min(arguments.len()) };
            self.run_nested(|evaluator| evaluator.visit_recipe(justfile, recipe, &arguments[..word_count]));
        }
        1 + word_count
    }

    fn visit_recipe(&mut self, justfile: &Justfile, recipe: &JustRecipe, arguments: &[String]) {
        if !self.visited_calls.insert((
            recipe.file.path.clone(),
            recipe.name.clone(),
            recipe.body.first().map(|&(offset, _)| offset),
            arguments.to_vec(),
        )) {
            return;
        }
        let mut parameters = ParameterValues::new();
        let mut positional_arguments = arguments.to_vec();
        for (index, parameter) in recipe.parameters.iter().enumerate() {
            let value = match arguments.get(index) {
                Some(_) if parameter.is_variadic => arguments[index..].join(" "),
                Some(argument) => argument.clone(),
                None => self.evaluate_expression(justfile, &parameters, &parameter.default),
            };
            if index >= arguments.len() && !parameter.default.is_empty() {
                positional_arguments.push(value.clone());
            }
            parameters.insert(parameter.name.clone(), value);
        }
        for (name, expressions) in &recipe.dependencies {
            let values = expressions.iter().map(|tokens| self.evaluate_expression(justfile, &parameters, tokens));
            let words: Vec<_> = [name.clone()].into_iter().chain(values).collect();
            self.visit_call(justfile, &words);
        }

        let exports_all = justfile.settings.contains_key("export");
        let parameter_names = recipe
            .parameters
            .iter()
            .filter(|parameter| exports_all || parameter.is_exported)
            .map(|parameter| &parameter.name);
        let names = justfile.variables.keys().filter(|name| exports_all || justfile.exported_names.contains(name));
        let environment: Vec<_> = names
            .chain(parameter_names)
            .map(|name| (name.clone(), self.get_variable(justfile, &parameters, name)))
            .collect();
        let mut directory = self.call.working_directory.unwrap_or(&justfile.directory).to_owned();
        directory.extend(justfile.settings.get("working-directory"));
        directory.extend(recipe.attributes.get("working-directory"));

        let is_script = recipe.attributes.contains_key("script")
            || recipe.body.first().is_some_and(|(_, line)| line.starts_with("#!"));
        let mut commands: Vec<(usize, String)> = Vec::new();
        for (offset, line) in &recipe.body {
            let line = self.interpolate_line(justfile, &parameters, line) + "\n";
            match commands.last_mut() {
                Some((_, text)) if is_script || text.ends_with("\\\n") => text.push_str(&line),
                _ => commands.push((*offset, line.trim_start_matches(['@', '-', '?']).to_owned())),
            }
        }
        let first_offset = recipe.body.first().map_or(0, |(offset, _)| *offset);
        commands.extend(self.backticks.drain(..).map(|text| (first_offset, text)));
        for (offset, text) in commands {
            self.expanded_bytes += text.len() + 16 * environment.len();
            if self.expanded_bytes <= MAX_EXPANDED_BYTES {
                let file = recipe.file.clone();
                let directory = directory.clone();
                let environment = environment.clone();
                self.recipes.commands.push(RecipeCommand {
                    text,
                    file,
                    offset,
                    directory,
                    environment,
                    arguments: positional_arguments.clone(),
                });
            }
        }
    }

    /// Replaces each `{{expression}}` in `line`.
    fn interpolate_line(&mut self, justfile: &Justfile, parameters: &ParameterValues, mut line: &str) -> String {
        let mut text = String::new();
        while let Some((preceding_text, remainder)) = line.split_once("{{") {
            text.push_str(preceding_text);
            if let Some(following_text) = remainder.strip_prefix("{{") {
                text.push_str("{{");
                line = following_text;
                continue;
            }
            let (expression, following_text) = remainder.split_once("}}").unwrap_or((remainder, ""));
            text.push_str(&self.evaluate_expression(justfile, parameters, &tokenize_line(expression).0));
            line = following_text;
        }
        text + line
    }

    fn get_variable(&mut self, justfile: &Justfile, parameters: &ParameterValues, name: &str) -> String {
        let override_value =
            self.call.overrides.iter().rfind(|(override_name, _)| override_name == name).map(|(_, value)| value);
        match (parameters.get(name).or(override_value), justfile.variables.get(name)) {
            (Some(value), _) => value.clone(),
            (None, Some(tokens)) => self.evaluate_expression(justfile, &ParameterValues::new(), tokens),
            (None, None) => UNKNOWN_VALUE.to_owned(),
        }
    }

    fn evaluate_expression(
        &mut self,
        justfile: &Justfile,
        parameters: &ParameterValues,
        mut tokens: &[JustToken],
    ) -> String {
        let value = self.run_nested(|evaluator| {
            let mut value = String::new();
            while !tokens.is_empty() && evaluator.expanded_bytes <= MAX_EXPANDED_BYTES {
                if matches!(tokens, [JustToken::Name(keyword), ..] if keyword == "if") {
                    return value + &evaluator.evaluate_if(justfile, parameters, &tokens[1..]);
                }
                let term;
                (term, tokens) = tokens.split_at(get_value_length(tokens));
                let term_value = evaluator.evaluate_term(justfile, parameters, term);
                evaluator.expanded_bytes += term_value.len();
                value.push_str(&term_value);
            }
            value
        });
        value.unwrap_or_else(|| UNKNOWN_VALUE.to_owned())
    }

    /// Evaluates `tokens`, which follow an `if`.
    fn evaluate_if(&mut self, justfile: &Justfile, parameters: &ParameterValues, tokens: &[JustToken]) -> String {
        let (condition, branches) =
            tokens.split_at(tokens.iter().position(|token| *token == JustToken::Symbol('{')).unwrap_or(0));
        let (then_branch, else_branch) = branches.split_at(get_value_length(branches));
        let operator = condition
            .windows(2)
            .position(|pair| matches!(pair, [JustToken::Symbol('=' | '!'), JustToken::Symbol('=')]));
        let result = operator.and_then(|index| {
            let left = self.evaluate_expression(justfile, parameters, &condition[..index]);
            let right = self.evaluate_expression(justfile, parameters, &condition[index + 2..]);
            (!left.contains('$') && !right.contains('$'))
                .then(|| (left == right) == (condition[index] == JustToken::Symbol('=')))
        });
        self.has_assumed_condition |= result.is_none();
        let branch = if result.unwrap_or(self.assumed_condition) {
            then_branch
        } else {
            else_branch.get(1..).unwrap_or_default()
        };
        self.evaluate_expression(justfile, parameters, branch)
    }

    fn evaluate_term(&mut self, justfile: &Justfile, parameters: &ParameterValues, term: &[JustToken]) -> String {
        match term {
            [JustToken::String(text)] => text.clone(),
            [JustToken::Backtick(command)] => {
                self.backticks.push(command.clone());
                format!("$({command})")
            }
            [JustToken::Name(name)] => self.get_variable(justfile, parameters, name),
            [JustToken::Symbol('/')] => "/".to_owned(),
            [JustToken::Symbol('+')] => String::new(),
            [JustToken::Symbol('(' | '{'), inner_tokens @ .., _] => {
                self.evaluate_expression(justfile, parameters, inner_tokens)
            }
            [JustToken::Name(function), _, inner_tokens @ .., _] => {
                let arguments = inner_tokens.split(|token| *token == JustToken::Symbol(','));
                let values: Vec<_> =
                    arguments.map(|tokens| self.evaluate_expression(justfile, parameters, tokens)).collect();
                match (function.as_str(), &values[..]) {
                    ("env" | "env_var" | "env_var_or_default", [name, default @ ..]) => {
                        let value = self.call.environment.iter().rfind(|(key, _)| key == name).map(|(_, value)| value);
                        value.or(default.first()).map_or(UNKNOWN_VALUE, String::as_str).to_owned()
                    }
                    ("quote", [value]) if !value.contains('$') => quote_shell_word(value).into_owned(),
                    ("quote" | "require" | "which" | "trim", [value]) => value.clone(),
                    ("justfile_directory" | "justfile_dir" | "source_directory" | "source_dir", _) => {
                        "${0%/*}".to_owned()
                    }
                    ("justfile", _) => "${0}".to_owned(),
                    ("just_executable", _) => "just".to_owned(),
                    _ => UNKNOWN_VALUE.to_owned(),
                }
            }
            _ => UNKNOWN_VALUE.to_owned(),
        }
    }
}
