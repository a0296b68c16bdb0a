//! Reads the services of a Compose file.

use super::analyzer::SnippetAnalyzer;
use super::yaml::{YamlGraph, YamlNode};
use crate::util::text::quote_shell_word;

pub struct ComposeService {
    pub name: String,
    pub image: Option<String>,
    /// The entry point as shell source. `command` has the same form.
    pub entrypoint: Option<String>,
    pub command: Option<String>,
    pub dependencies: Vec<String>,
    /// Whether the service starts only if it is named or one of its profiles is enabled.
    pub has_profiles: bool,
    /// The byte offset of `command`, else of `entrypoint`, else of `image`.
    pub offset: usize,
}

pub fn read_compose_services(text: &str) -> Vec<ComposeService> {
    let mut analyzer = SnippetAnalyzer::new("", &|rules| rules);
    let yaml = YamlGraph::parse(text, &mut analyzer);
    let entries = yaml.iter_documents().flat_map(|document| document.get("services").collect_entries());

    entries
        .take_while(|_| yaml.consume_visit_budget(&mut analyzer))
        .map(|(name, service)| read_service(name, service))
        .collect()
}

/// Returns shell source for a command in string or list form.
fn format_command(node: YamlNode) -> Option<String> {
    if !node.is_present() {
        return None;
    }
    let command = match node.as_str() {
        Some(command) => command.to_owned(),
        None => node.iter_items().filter_map(YamlNode::as_str).map(quote_shell_word).collect::<Vec<_>>().join(" "),
    };
    Some(command.replace("$$", "$"))
}

fn read_service(name: &str, service: YamlNode) -> ComposeService {
    let dependencies = service.get("depends_on");
    let names = dependencies.collect_entries().into_iter().map(|(name, _)| name);
    let mut scalars =
        ["command", "entrypoint", "image"].into_iter().flat_map(|key| service.get(key).iter_items_or_self());
    ComposeService {
        name: name.to_owned(),
        image: service.get("image").as_str().map(str::to_owned),
        entrypoint: format_command(service.get("entrypoint")),
        command: format_command(service.get("command")),
        dependencies: names.chain(dependencies.iter_items().filter_map(YamlNode::as_str)).map(str::to_owned).collect(),
        has_profiles: service.get("profiles").is_present(),
        offset: scalars.find_map(YamlNode::get_offset).unwrap_or(0),
    }
}
