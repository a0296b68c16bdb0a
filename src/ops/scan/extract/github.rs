//! Extracts shell code from GitHub workflows and composite actions.

use super::analyzer::{EnvironmentEntries, SnippetAnalyzer};
use super::snippet::Snippet;
use super::yaml::{YamlGraph, YamlNode};
use crate::ops::scan::interpreter::get_shell_dialect;
use crate::shell::{AnalysisOptions, Dialect};

/// The settings that the steps of a job inherit.
struct GitHubJob<'a> {
    matrix: YamlNode<'a>,
    default_shell: YamlNode<'a>,
    environment: EnvironmentEntries,
    /// Whether the job runs only on Windows, where the default shell is PowerShell.
    is_windows: bool,
    is_self_hosted: bool,
}

pub fn extract_scripts(text: &str, analyzer: &mut SnippetAnalyzer<'_>) {
    let yaml = YamlGraph::parse(text, analyzer);
    for root in yaml.iter_documents() {
        let variables = root.get("env");
        let default_shell = get_default_shell(root);
        // The `runs` mapping of an action contains steps like a job, but specifies no runner.
        let jobs = root.get("jobs").collect_entries().into_iter().map(|(_, job)| job).chain([root.get("runs")]);
        for node in jobs {
            let mut job = GitHubJob::new(node, variables, default_shell);
            for step in node.get("steps").iter_items() {
                if !yaml.consume_visit_budget(analyzer) {
                    return;
                }
                job.analyze_step(step, analyzer);
            }
            if !yaml.consume_visit_budget(analyzer) {
                return;
            }
        }
    }
}

fn get_default_shell(node: YamlNode<'_>) -> YamlNode<'_> {
    node.get("defaults").get("run").get("shell")
}

impl<'a> GitHubJob<'a> {
    fn new(node: YamlNode<'a>, workflow_variables: YamlNode<'a>, workflow_shell: YamlNode<'a>) -> Self {
        let mut environment = EnvironmentEntries::new();
        for variables in [node.get("container").get("env"), workflow_variables, node.get("env")] {
            variables.export_variables(&mut environment);
        }
        let matrix = node.get("strategy").get("matrix");
        let labels: Vec<_> =
            iter_runner_labels(node.get("runs-on")).map(|label| expand_matrix_values(label, matrix)).collect();

        Self {
            matrix,
            default_shell: get_default_shell(node).or_fallback(workflow_shell),
            environment,
            is_windows: labels.iter().any(|label_values| label_values.iter().all(|label| is_windows_label(label))),
            is_self_hosted: labels.iter().flatten().any(|label| label.contains("self-hosted")),
        }
    }

    fn analyze_step(&mut self, step: YamlNode<'a>, analyzer: &mut SnippetAnalyzer<'_>) {
        let run_node = step.get("run");
        let Some(script) = run_node.as_str() else { return };
        if let Some(dialect) = self.detect_dialect(step) {
            let mut options =
                AnalysisOptions::for_ci(dialect, self.is_self_hosted).with_variable("GITHUB_ACTIONS", "true");
            options.environment.extend_from_slice(&self.environment);
            step.get("env").export_variables(&mut options.environment);
            let mut snippet = Snippet::default();
            run_node.append_to(&mut snippet);
            analyzer.analyze_snippet(&snippet.replace_expressions("${{", "}}"), options);
        }
        if analyzer.consume_budget(script.len(), 0) {
            self.environment.extend(script.lines().filter_map(parse_github_env_assignment));
        }
    }

    /// Returns the shell dialect of `step`, or `None` if the step is in another language.
    fn detect_dialect(&self, step: YamlNode<'a>) -> Option<Dialect> {
        let Some(shell) = step.get("shell").or_fallback(self.default_shell).as_str() else {
            let is_windows_only = self.is_windows || step.get("if").as_str().is_some_and(is_windows_only_condition);
            return (!is_windows_only).then_some(Dialect::Bash);
        };
        expand_matrix_values(shell, self.matrix).iter().find_map(|shell| {
            let is_bash_wrapper = ["${{", "msys2", "wsl-bash", "alpine.sh"].iter().any(|name| shell.contains(name));
            shell.split([' ', '"', '\'']).find_map(get_shell_dialect).or(is_bash_wrapper.then_some(Dialect::Bash))
        })
    }
}

/// Returns the labels of `runs-on`, which may be a scalar, a sequence or a mapping.
fn iter_runner_labels(runs_on: YamlNode<'_>) -> impl Iterator<Item = &str> {
    runs_on.get("labels").or_fallback(runs_on).iter_items_or_self().filter_map(YamlNode::as_str)
}

/// Returns the possible values of `text` across `matrix`, in lowercase. The result is never empty.
fn expand_matrix_values(text: &str, matrix: YamlNode<'_>) -> Vec<String> {
    let mut expansions = Vec::new();
    if let Some((leading_text, reference)) = text.split_once("matrix.") {
        let (path, trailing_text) = reference
            .split_at(reference.find(|character| !is_matrix_path_character(character)).unwrap_or(reference.len()));
        let (axis, fields) = path.split_once('.').unwrap_or((path, ""));
        let included_values = matrix.get("include").iter_items().map(|entry| entry.get(axis));
        let prefix = leading_text.split("${{").next().unwrap_or_default();
        for value in matrix.get(axis).iter_items().chain(included_values) {
            let value = fields.split_terminator('.').take(8).fold(value, YamlNode::get);
            let labels: Vec<_> = iter_runner_labels(value).collect();
            expansions.extend(
                (!labels.is_empty()).then(|| format!("{prefix:.64}{:.256} {trailing_text:.256}", labels.join(" "))),
            );
        }
    }
    if expansions.is_empty() {
        expansions.push(text.to_owned());
    }
    expansions.iter().map(|text| text.to_lowercase()).collect()
}

/// Returns whether a step's `if` condition is true only on Windows, such as `runner.os == 'Windows'`.
fn is_windows_only_condition(condition: &str) -> bool {
    condition
        .to_lowercase()
        .split("||")
        .all(|alternative| alternative.split("&&").any(|term| term.contains("'win") && !term.contains('!')))
}

/// Parses `echo NAME=value >> $GITHUB_ENV` and returns the variable that it sets for subsequent steps.
fn parse_github_env_assignment(line: &str) -> Option<(String, String)> {
    let (assignment, file) = line.trim_start().strip_prefix("echo ")?.rsplit_once(">>")?;
    let (name, value) = assignment.split_once('=').filter(|_| file.contains("GITHUB_ENV"))?;

    Some((strip_quotes(name), strip_quotes(value)))
}

fn is_windows_label(label: &str) -> bool {
    label.contains("windows") && !label.contains("ubuntu")
}

fn is_matrix_path_character(character: char) -> bool {
    character.is_alphanumeric() || "_-.".contains(character)
}

fn strip_quotes(text: &str) -> String {
    text.trim().trim_matches(['"', '\'']).to_owned()
}
