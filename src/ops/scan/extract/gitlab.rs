//! Extracts shell code from GitLab CI pipeline definitions.

use foldhash::{HashMap, HashSet};

use super::analyzer::SnippetAnalyzer;
use super::snippet::Snippet;
use super::yaml::{YamlGraph, YamlNode};
use crate::shell::{AnalysisOptions, Dialect};

/// Top-level keys that are not jobs.
const GLOBAL_KEYWORDS: [&str; 9] =
    ["cache", "default", "image", "include", "services", "spec", "stages", "variables", "workflow"];

struct GitLabPipeline<'a> {
    root: YamlNode<'a>,
    sections: HashMap<&'a str, YamlNode<'a>>,
    /// The node ids of the commands already visited as part of a job.
    visited_command_ids: HashSet<Option<usize>>,
}

pub fn extract_scripts(text: &str, analyzer: &mut SnippetAnalyzer<'_>) {
    let yaml = YamlGraph::parse(text, analyzer);
    for root in yaml.iter_documents() {
        let mut jobs = root.collect_entries();
        let sections = jobs.iter().rev().copied().collect();
        let mut pipeline = GitLabPipeline { root, sections, visited_command_ids: HashSet::default() };
        jobs.retain(|(name, _)| !GLOBAL_KEYWORDS.contains(name));
        // A template is analyzed with the variables of the jobs that use it. An unused template is analyzed by itself,
        // since other files may use it.
        let (templates, jobs): (Vec<_>, Vec<_>) = jobs.into_iter().partition(|(name, _)| name.starts_with('.'));
        let templates =
            templates.into_iter().rev().map(|(_, template)| template).chain([pipeline.get_section("default"), root]);
        for (job, is_template) in jobs.into_iter().map(|(_, job)| (job, false)).chain(templates.map(|job| (job, true)))
        {
            if !yaml.consume_visit_budget(analyzer) {
                return;
            }
            pipeline.analyze_job(job, is_template, analyzer);
        }
    }
}

impl<'a> GitLabPipeline<'a> {
    fn analyze_job(&mut self, job: YamlNode<'a>, is_template: bool, analyzer: &mut SnippetAnalyzer<'_>) {
        let mut extends_chain = self.collect_extends_chain(job);
        let mut options = AnalysisOptions::for_ci(Dialect::Bash, true).with_variable("GITLAB_CI", "true");
        self.get_section("variables").export_variables(&mut options.environment);
        for ancestor in extends_chain.iter().rev() {
            self.resolve_reference(ancestor.get("variables")).export_variables(&mut options.environment);
        }
        extends_chain.push(self.get_section("default"));

        let has_windows_tag = self
            .flatten_scalars(vec![self.get_inherited_value(&extends_chain, "tags")])
            .iter()
            .filter_map(|tag| tag.as_str())
            .any(is_windows_tag);

        // `before_script` and `script` share one shell process. Every other section runs in a separate one.
        let mut shell_sessions = vec![
            vec![
                self.get_inherited_value(&extends_chain, "before_script"),
                self.get_inherited_value(&extends_chain, "script"),
            ],
            vec![self.get_inherited_value(&extends_chain, "after_script")],
            vec![self.get_inherited_value(&extends_chain, "hooks").get("pre_get_sources_script")],
        ];
        shell_sessions
            .extend(self.get_inherited_value(&extends_chain, "run").iter_items().map(|step| vec![step.get("script")]));
        for sections in shell_sessions {
            let commands = self.flatten_scalars(sections);
            let unvisited_count = commands.iter().filter(|command| self.visited_command_ids.insert(command.id)).count();
            let is_powershell =
                has_windows_tag || commands.iter().filter_map(|command| command.as_str()).any(is_powershell_command);
            if is_powershell || (is_template && unvisited_count == 0) {
                continue;
            }
            let mut snippet = Snippet::default();
            commands.into_iter().for_each(|command| command.append_to(&mut snippet));
            analyzer.analyze_snippet(&snippet.replace_expressions("$[[", "]]"), options.clone());
            if !analyzer.consume_budget(0, 0) {
                return;
            }
        }
    }

    /// Returns the value of `key` in the first job of `extends_chain` that has it, or else the top-level value.
    fn get_inherited_value(&self, extends_chain: &[YamlNode<'a>], key: &str) -> YamlNode<'a> {
        let mut values = extends_chain.iter().map(|ancestor| ancestor.get(key));
        values.find(|node| node.is_present()).unwrap_or_else(|| self.get_section(key))
    }

    /// Returns `job` and the jobs that it transitively `extends`, highest precedence first.
    fn collect_extends_chain(&self, job: YamlNode<'a>) -> Vec<YamlNode<'a>> {
        let mut extends_chain = Vec::new();
        let mut node_stack = vec![job];
        let mut visited_ids = HashSet::default();
        while let Some(job) = node_stack.pop() {
            if visited_ids.insert(job.id) {
                node_stack.extend(
                    job.get("extends")
                        .iter_items_or_self()
                        .filter_map(YamlNode::as_str)
                        .map(|name| self.get_section(name)),
                );
                extends_chain.push(job);
            }
        }
        extends_chain
    }

    /// Flattens the nested sequences in `node_stack` into scalars, in order and without duplicates.
    fn flatten_scalars(&self, mut node_stack: Vec<YamlNode<'a>>) -> Vec<YamlNode<'a>> {
        let mut scalars = Vec::new();
        let mut visited_ids = HashSet::default();
        node_stack.reverse();
        while let Some(node) = node_stack.pop() {
            match node.as_str() {
                _ if !visited_ids.insert(node.id) => {}
                Some(_) => scalars.push(node),
                None if node.is_reference() => node_stack.push(self.resolve_reference(node)),
                None => node_stack.extend(node.iter_items().rev()),
            }
        }
        scalars
    }

    /// Returns the target of a `!reference`, or `node` if it is not a reference.
    fn resolve_reference(&self, node: YamlNode<'a>) -> YamlNode<'a> {
        let mut path = node.iter_items().filter_map(YamlNode::as_str);
        match path.next() {
            Some(name) if node.is_reference() => path.fold(self.get_section(name), YamlNode::get),
            _ => node,
        }
    }

    fn get_section(&self, name: &str) -> YamlNode<'a> {
        self.sections.get(name).copied().unwrap_or(self.root.to_absent())
    }
}

/// Returns whether a line of `command` starts with `$env:` or a cmdlet such as `Get-Item`. The runner selects the
/// shell, so the pipeline does not declare it.
fn is_powershell_command(command: &str) -> bool {
    command
        .lines()
        .filter_map(|line| line.split_whitespace().next())
        .any(|word| word.starts_with("$env:") || is_cmdlet(word))
}

fn is_cmdlet(word: &str) -> bool {
    word.split_once('-')
        .is_some_and(|(verb, noun)| is_capitalized(verb) && is_capitalized(noun) && !word.contains([':', '=']))
}

fn is_capitalized(word: &str) -> bool {
    matches!(word.as_bytes(), [b'A'..=b'Z', b'a'..=b'z', ..])
}

fn is_windows_tag(tag: &str) -> bool {
    ["windows", "powershell", "pwsh"].iter().any(|word| tag.to_lowercase().contains(word))
}
