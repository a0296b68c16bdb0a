//! Parses YAML into a graph whose scalars keep their source ranges. Aliases share nodes and are never expanded.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use granit_parser::{Event, Parser, ScalarStyle};

use super::analyzer::{EnvironmentEntries, SnippetAnalyzer};
use super::snippet::{Snippet, StringQuoting};

pub struct YamlGraph<'a> {
    text: &'a str,
    values: Vec<YamlValue<'a>>,
    document_ids: Vec<usize>,
    /// The number of nodes visited since the last call to [`YamlGraph::consume_visit_budget`].
    visit_count: Cell<usize>,
}

enum YamlValue<'a> {
    Scalar {
        text: Cow<'a, str>,
        range: Range<usize>,
        quoting: StringQuoting,
    },
    Sequence {
        items: Vec<usize>,
        is_reference: bool,
    },
    /// The node ids of alternating keys and values.
    Mapping(Vec<usize>),
}

/// A possibly absent node, so that lookups can be chained.
#[derive(Clone, Copy)]
pub struct YamlNode<'a> {
    yaml: &'a YamlGraph<'a>,
    pub id: Option<usize>,
}

impl<'a> YamlGraph<'a> {
    /// Parses `text` up to the first error. Reports the error and the comments to `analyzer`.
    pub fn parse(text: &'a str, analyzer: &mut SnippetAnalyzer<'_>) -> Self {
        let mut yaml = Self { text, values: Vec::new(), document_ids: Vec::new(), visit_count: Cell::new(0) };
        let mut anchors = HashMap::default();
        let mut parent_stack: Vec<usize> = Vec::new();
        for event in Parser::new_from_str(text) {
            let (event, span) = match event {
                Ok(event) => event,
                Err(error) => {
                    let offset = error.marker().byte_offset().unwrap_or(0);
                    analyzer.add_problem(offset, format!("this is not valid YAML: {}", error.info()));
                    break;
                }
            };
            let range = span.byte_range().unwrap_or_default();
            let anchor = event.anchor_id();
            let value = match event {
                Event::Scalar { value, style, .. } => make_scalar(value, style, range),
                Event::SequenceStart { tag, .. } => YamlValue::Sequence {
                    items: Vec::new(),
                    is_reference: tag.is_some_and(|tag| tag.suffix() == "reference"),
                },
                Event::MappingStart { .. } => YamlValue::Mapping(Vec::new()),
                other_event => {
                    match other_event {
                        Event::Alias { anchor_id, .. } => {
                            yaml.attach_node(&parent_stack, anchors.get(&anchor_id).copied().unwrap_or(0))
                        }
                        Event::SequenceEnd { .. } | Event::MappingEnd { .. } => drop(parent_stack.pop()),
                        Event::Comment { .. } => analyzer.add_comment(range),
                        _ => {}
                    }
                    continue;
                }
            };
            let id = yaml.values.len();
            yaml.attach_node(&parent_stack, id);
            anchors.extend(anchor.map(|anchor| (anchor, id)));
            parent_stack.extend((!matches!(value, YamlValue::Scalar { .. })).then_some(id));
            yaml.values.push(value);
        }
        yaml
    }

    pub fn iter_documents(&'a self) -> impl Iterator<Item = YamlNode<'a>> {
        self.document_ids.iter().map(|&id| self.visit_node(id))
    }

    /// Charges the node visits, which aliases can multiply, to the budget of `analyzer`. Returns `false` if the budget
    /// is exceeded.
    pub fn consume_visit_budget(&self, analyzer: &mut SnippetAnalyzer<'_>) -> bool {
        analyzer.consume_budget(self.visit_count.take(), 0)
    }

    fn attach_node(&mut self, parent_stack: &[usize], id: usize) {
        match parent_stack.last().map(|&parent| &mut self.values[parent]) {
            Some(YamlValue::Sequence { items, .. } | YamlValue::Mapping(items)) => items.push(id),
            _ => self.document_ids.push(id),
        }
    }

    fn visit_node(&'a self, id: usize) -> YamlNode<'a> {
        self.visit_count.set(self.visit_count.get() + 1);
        YamlNode { yaml: self, id: Some(id) }
    }
}

fn make_scalar(text: Cow<'_, str>, style: ScalarStyle, range: Range<usize>) -> YamlValue<'_> {
    let quoting = match style {
        ScalarStyle::SingleQuoted { .. } => StringQuoting::Single,
        ScalarStyle::DoubleQuoted { .. } => StringQuoting::Double,
        _ => return YamlValue::Scalar { text, range, quoting: StringQuoting::None },
    };
    YamlValue::Scalar { text, range: range.start + 1..range.end - 1, quoting }
}

impl<'a> YamlNode<'a> {
    pub fn is_present(self) -> bool {
        self.id.is_some()
    }

    pub fn to_absent(self) -> Self {
        Self { id: None, ..self }
    }

    pub fn or_fallback(self, fallback: Self) -> Self {
        if self.is_present() { self } else { fallback }
    }

    pub fn as_str(self) -> Option<&'a str> {
        let YamlValue::Scalar { text, .. } = self.get_value()? else { return None };
        Some(text)
    }

    /// Returns the byte offset of a scalar in the file.
    pub fn get_offset(self) -> Option<usize> {
        match self.get_value()? {
            YamlValue::Scalar { range, .. } => Some(range.start),
            _ => None,
        }
    }

    /// Returns whether the node is a GitLab `!reference [job, key]`.
    pub fn is_reference(self) -> bool {
        matches!(self.get_value(), Some(YamlValue::Sequence { is_reference: true, .. }))
    }

    /// Returns the items of a sequence. The iterator is empty for any other node.
    pub fn iter_items(self) -> impl DoubleEndedIterator<Item = Self> {
        let items = if let Some(YamlValue::Sequence { items, .. }) = self.get_value() { &items[..] } else { &[] };
        items.iter().map(|&id| self.yaml.visit_node(id))
    }

    /// Returns the items of a sequence, or the node itself if it is a scalar or a mapping.
    pub fn iter_items_or_self(self) -> impl DoubleEndedIterator<Item = Self> {
        self.iter_items()
            .chain(self.get_value().filter(|value| !matches!(value, YamlValue::Sequence { .. })).map(|_| self))
    }

    /// Returns the entries of a mapping, followed by those merged with `<<`. For a duplicate key, the first entry takes
    /// precedence.
    pub fn collect_entries(self) -> Vec<(&'a str, Self)> {
        let mut entries = Vec::new();
        let mut mapping_stack = vec![self];
        let mut merged_ids = HashSet::default();
        while let Some(mapping) = mapping_stack.pop() {
            let Some(YamlValue::Mapping(items)) = mapping.get_value() else { continue };
            for &[key, value] in items.as_chunks().0 {
                let value = self.yaml.visit_node(value);
                match self.yaml.visit_node(key).as_str() {
                    Some("<<") => mapping_stack.extend(
                        value.iter_items_or_self().rev().filter(|merged_node| merged_ids.insert(merged_node.id)),
                    ),
                    Some(key) => entries.push((key, value)),
                    None => {}
                }
            }
        }
        entries
    }

    pub fn get(self, key: &str) -> Self {
        self.collect_entries().into_iter().find(|&(name, _)| name == key).map_or(self.to_absent(), |(_, value)| value)
    }

    /// Appends a mapping of variables to `environment`. GitLab may specify a value as `{value: …}`.
    pub fn export_variables(self, environment: &mut EnvironmentEntries) {
        for (name, value) in self.collect_entries().into_iter().rev() {
            let value = value.as_str().or_else(|| value.get("value").as_str()).unwrap_or_default();
            self.yaml.visit_count.set(self.yaml.visit_count.get() + value.len());
            environment.push((name.to_owned(), value.to_owned()));
        }
    }

    /// Appends the text of a scalar to `snippet`, terminated by a newline.
    pub fn append_to(self, snippet: &mut Snippet) {
        let Some(YamlValue::Scalar { text, range, quoting }) = self.get_value() else { return };
        let source = self.yaml.text;
        // The key or the `|` indicator may be on the previous line.
        snippet.mark_construct_start(source[..range.start].trim_end().len());
        snippet.append_decoded(text, source, range.clone(), *quoting);
        if !text.ends_with('\n') {
            snippet.append_substitute("\n", range.end..range.end);
        }
    }

    fn get_value(self) -> Option<&'a YamlValue<'a>> {
        self.yaml.values.get(self.id?)
    }
}
