//! Sections that a handover inherits from its ancestors until a later handover replaces them.

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::view::read_handover;
use crate::record::{HandoverSections, RecordId, Section, SectionSet, Timestamp};
use crate::store::{Entry, PayloadSummary};
use crate::util::log::log_dropped_error;

const CARRIED_SECTIONS: [Section; 4] =
    [Section::Objective, Section::Constraints, Section::DeadEnds, Section::OpenQuestions];
/// The maximum number of ancestors that supply one section. A linear lineage has one; each side of a join can add one.
const MAX_SOURCE_COUNT: usize = 8;

/// A section of an earlier handover that still applies.
#[derive(Serialize, JsonSchema)]
pub struct CarriedSection {
    pub section: Section,
    pub record: RecordId,
    pub created_at: Timestamp,
    pub text: String,
}

impl CarriedSection {
    /// Returns the sections that `entry` does not define and inherits from its trusted ancestors.
    pub fn collect_inherited(entry: Entry<'_>) -> Vec<Self> {
        Self::collect_sections(entry, &CARRIED_SECTIONS)
    }

    pub(super) fn collect_sections(entry: Entry<'_>, sections: &[Section]) -> Vec<Self> {
        let mut carried_sections: Vec<Self> = Vec::new();
        for (source, source_sections) in find_sources(entry, sections) {
            let Some(Some(handover)) = log_dropped_error(read_handover(source), "read an earlier handover") else {
                continue;
            };
            let parsed_sections = HandoverSections::parse(&handover.body);
            for section in source_sections {
                if let Some(text) = parsed_sections.get_text(section)
                    && !carried_sections
                        .iter()
                        .any(|other_section| other_section.section == section && other_section.text == text)
                {
                    carried_sections.push(Self { section, record: source.id(), created_at: source.created_at(), text });
                }
            }
        }
        carried_sections.sort_by_key(|carried_section| carried_section.section);
        carried_sections
    }
}

/// Returns the ancestors that define a section which no descendant up to `entry` redefines. Only cached payload
/// summaries are used, so the number of objects read does not depend on the length of the lineage.
fn find_sources<'s>(entry: Entry<'s>, sections: &[Section]) -> Vec<(Entry<'s>, Vec<Section>)> {
    let mut sources: Vec<(Entry<'s>, Vec<Section>)> = Vec::new();
    // For each unvisited parent, the sections that its descendants have replaced.
    let mut frontier: HashMap<RecordId, SectionSet> = HashMap::default();
    for ancestor in entry.iter_ancestors() {
        let replaced_sections = frontier.remove(&ancestor.id()).unwrap_or_default();
        let defined_sections = match ancestor.payload_summary() {
            PayloadSummary::Handover { sections, .. } if ancestor.is_trusted() => *sections,
            _ => SectionSet::default(),
        };
        let inherited_sections: Vec<_> = sections
            .iter()
            .copied()
            .filter(|section| {
                ancestor != entry
                    && defined_sections.contains(*section)
                    && !replaced_sections.contains(*section)
                    && sources.iter().filter(|(_, sections)| sections.contains(section)).count() < MAX_SOURCE_COUNT
            })
            .collect();
        if !inherited_sections.is_empty() {
            sources.push((ancestor, inherited_sections));
        }
        for parent in ancestor.parents() {
            let parent_replaced_sections = frontier.entry(parent.id()).or_default();
            *parent_replaced_sections = parent_replaced_sections.union(replaced_sections).union(defined_sections);
        }
        if frontier
            .values()
            .all(|replaced_sections| sections.iter().all(|section| replaced_sections.contains(*section)))
        {
            break;
        }
    }
    sources
}
