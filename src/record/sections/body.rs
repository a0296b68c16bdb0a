//! Extracts the text of each section from a handover body.

use std::ops::Range;

use super::names::NameRank;
use super::outline::{SectionBlock, find_blocks};
use super::section::{Section, SectionSet, format_placeholder};

/// A handover body, split at the titles that name a section.
pub struct HandoverSections<'a> {
    body: &'a str,
    blocks: Vec<SectionBlock<'a>>,
}

/// The part of a section that lies under one title.
struct SectionPart<'b> {
    block: &'b SectionBlock<'b>,
    rank: NameRank,
    /// The block's span without the nested blocks of other sections.
    spans: Vec<Range<usize>>,
    text: String,
}

impl<'a> HandoverSections<'a> {
    pub fn parse(body: &'a str) -> Self {
        Self { body, blocks: find_blocks(body) }
    }

    /// Returns the text of `section`, or `None` if it is absent, empty or only the template's placeholder.
    pub fn get_text(&self, section: Section) -> Option<String> {
        let format_part = |part: SectionPart<'_>| match section {
            // A title such as "Do not" is part of the meaning.
            Section::Constraints | Section::DeadEnds if !has_canonical_title(part.block, section) => {
                self.join_spans(&part.spans, 0)
            }
            _ => part.text,
        };
        join_paragraphs(self.select_parts(section).into_iter().map(format_part))
    }

    /// Returns the source text of `sections`, including their titles.
    pub fn get_excerpt(&self, sections: &[Section]) -> Option<String> {
        let mut parts: Vec<SectionPart<'_>> = Vec::new();
        for part in sections.iter().flat_map(|&section| self.select_parts(section)) {
            if !parts.iter().any(|other| other.spans.iter().any(|span| span.contains(&part.block.span.start))) {
                parts.push(part);
            }
        }
        join_paragraphs(parts.iter().map(|part| self.join_spans(&part.spans, 0)))
    }

    /// Returns the sections that have an explicit title, as opposed to a fallback such as "Overview".
    pub fn get_explicit_sections(&self) -> SectionSet {
        let is_explicit =
            |section: &Section| self.select_parts(*section).iter().any(|part| part.rank < NameRank::Fallback);
        Section::ALL.into_iter().filter(is_explicit).collect()
    }

    /// Returns the body with `sections` removed.
    pub fn get_body_without(&self, sections: &[Section]) -> String {
        let parts = sections.iter().flat_map(|&section| self.select_parts(section));
        let mut removed_spans: Vec<_> = parts.flat_map(|part| part.spans).collect();
        removed_spans.sort_by_key(|span| span.start);
        self.join_spans(&subtract_spans(0..self.body.len(), removed_spans), 0)
    }

    /// The non-empty parts of the best rank, top-level headings first and labels last. The Next Action continues with
    /// the parts that supplement these.
    fn select_parts(&self, section: Section) -> Vec<SectionPart<'_>> {
        let mut candidates: Vec<_> =
            self.blocks.iter().filter_map(|block| Some((block, self.get_rank(block, section)?))).collect();
        // A nested "Next steps" takes precedence over an enclosing "Status and next steps".
        let all_candidates = candidates.clone();
        candidates.retain(|&(block, rank)| {
            let is_better = |&(inner_block, inner_rank): &(&SectionBlock<'_>, NameRank)| {
                let is_direct = inner_rank <= rank && inner_block.classification.is_exact;
                contains_block(block, inner_block)
                    && inner_block.is_heading()
                    && (is_direct || is_document_title(block))
            };
            block.classification.is_exact || !all_candidates.iter().any(is_better)
        });
        candidates.sort_by_key(|&(_, rank)| rank);

        let mut parts: Vec<SectionPart<'_>> = Vec::new();
        for (block, rank) in candidates {
            let is_superseded = parts.iter().any(|part| {
                part.rank < rank && !(section == Section::NextAction && is_supplement(block, rank, part.block))
            });
            if is_superseded {
                continue;
            }
            if !parts.iter().any(|outer| outer.spans.iter().any(|span| span.contains(&block.span.start))) {
                parts.extend(self.create_part(block, section, rank, &parts));
            }
        }
        // In a log of several sessions, the latest one's plan supersedes the others.
        if matches!(section, Section::NextAction | Section::Objective) {
            let latest_log_key = parts.iter().filter_map(|part| part.block.log_key).max();
            parts.retain(|part| part.block.log_key.is_none() || part.block.log_key == latest_log_key);
        }
        parts.sort_by_key(|SectionPart { block, rank, .. }| {
            let is_undated_label = !block.is_heading() && block.log_key.is_none();
            (*rank, block.heading_level.unwrap_or(usize::MAX), !block.classification.starts_with_name, is_undated_label)
        });
        // Further "Goal" titles belong to phases or features.
        if section == Section::Objective
            && parts.first().is_some_and(|first_part| !has_canonical_title(first_part.block, section))
        {
            parts.truncate(1);
        }
        parts
    }

    fn get_rank(&self, block: &SectionBlock<'_>, section: Section) -> Option<NameRank> {
        let rank = find_rank(block, section)?;
        let is_step_detail = || {
            self.blocks.iter().any(|outer| {
                contains_block(outer, block)
                    && outer.classification.starts_with_name
                    && find_rank(outer, Section::NextAction).is_some()
                    && !is_separate(block, Section::NextAction)
            })
        };
        let follows_work_report = || {
            let mut earlier_blocks = self.blocks.iter().take_while(|other| other.span.start < block.span.start);
            earlier_blocks.any(|other| {
                let is_primary = |section| find_rank(other, section) == Some(NameRank::Primary);
                let is_closed_heading = other.is_heading() && !contains_block(other, block);
                is_closed_heading && (is_primary(Section::CurrentState) || is_primary(Section::NextAction))
            })
        };
        match section {
            _ if rank >= NameRank::Fallback && is_document_title(block) => None,
            Section::NextAction | Section::OpenQuestions if block.classification.is_obsolete => {
                Some(NameRank::LastResort)
            }
            // The goal of one step is not the objective of the work.
            Section::Objective if is_step_detail() || !block.classification.starts_with_name => None,
            // "Decisions and context" is about decisions.
            Section::Objective if rank == NameRank::Fallback && block.classification.matches[0].section != section => {
                None
            }
            // A "Context" after the state or the next steps holds notes.
            Section::Objective if rank == NameRank::Fallback && follows_work_report() => None,
            _ => Some(rank),
        }
    }

    fn create_part<'b>(
        &self,
        block: &'b SectionBlock<'b>,
        section: Section,
        rank: NameRank,
        selected_parts: &[SectionPart<'_>],
    ) -> Option<SectionPart<'b>> {
        let is_selected =
            |inner_block: &SectionBlock<'_>| selected_parts.iter().any(|part| part.block.span == inner_block.span);
        let nested_blocks = self.blocks.iter().filter(|inner_block| {
            contains_block(block, inner_block) && (is_separate(inner_block, section) || is_selected(inner_block))
        });
        let spans = subtract_spans(
            block.span.start..block.content.end,
            nested_blocks.map(|inner_block| inner_block.span.clone()),
        );
        let content = self.join_spans(&spans, block.content.start).replace(&format_placeholder(section), "");
        let content = content.trim().trim_end_matches("\n---").trim_end();
        // "Next task: add retries" has content in its title.
        let subject = block.title.split_once([':', '：', '—']).filter(|_| block.classification.starts_with_name);
        // A separator inside parentheses, or between digits as in a time, starts no content.
        let subject = subject.filter(|(name, text)| {
            let is_time = name.ends_with(char::is_numeric) && text.starts_with(char::is_numeric);
            !is_time && !name.contains(['(', '（'])
        });
        let subject = subject.map_or("", |(_, subject)| subject);
        let text = join_paragraphs([subject.trim_matches(['*', '_', ' ']), content].map(str::to_owned).into_iter())?;
        let closing_tag = block.content.end..block.span.end;
        text.contains(char::is_alphanumeric).then(|| SectionPart {
            block,
            rank,
            spans: spans.into_iter().chain([closing_tag]).collect(),
            text,
        })
    }

    /// Returns the trimmed text of `spans`, starting at `min_offset`.
    fn join_spans(&self, spans: &[Range<usize>], min_offset: usize) -> String {
        let slices = spans.iter().map(|span| &self.body[span.start.max(min_offset).min(span.end)..span.end]);
        slices.collect::<String>().trim().to_owned()
    }
}

fn find_rank(block: &SectionBlock<'_>, section: Section) -> Option<NameRank> {
    block.classification.matches.iter().find(|name| name.section == section).map(|name| name.rank)
}

fn contains_block(outer: &SectionBlock<'_>, inner_block: &SectionBlock<'_>) -> bool {
    outer.content.contains(&inner_block.span.start)
}

/// Returns whether `block` is kept despite the better name of `better_block`, because its title is more prominent. A
/// "Next:" label or a subheading often concerns one topic only, and must not hide "## Remaining work".
fn is_supplement(block: &SectionBlock<'_>, rank: NameRank, better_block: &SectionBlock<'_>) -> bool {
    match (block.heading_level, better_block.heading_level) {
        _ if is_document_title(block) => false,
        (Some(_), None) => rank <= NameRank::Fallback,
        (Some(level), Some(better_level)) => level < better_level && rank <= NameRank::Secondary,
        (None, _) => false,
    }
}

/// A first, top-level heading that merely mentions a name, as in "Handover for the next session".
fn is_document_title(block: &SectionBlock<'_>) -> bool {
    block.is_first_heading && block.heading_level == Some(1) && !block.classification.starts_with_name
}

fn has_canonical_title(block: &SectionBlock<'_>, section: Section) -> bool {
    let words = block.title.trim_matches(|character: char| !character.is_alphabetic()).split_whitespace();
    words.collect::<Vec<_>>().join(" ").eq_ignore_ascii_case(section.get_title())
}

/// Returns whether `inner_block`, nested in `outer_section`, is a separate section and is excluded from the outer text.
/// Steps have subheadings such as "Goal" or "Status", so only a canonical heading separates from the Next Action.
fn is_separate(inner_block: &SectionBlock<'_>, outer_section: Section) -> bool {
    find_rank(inner_block, outer_section).is_none()
        && inner_block.classification.matches.iter().any(|name| match outer_section {
            Section::NextAction => inner_block.is_heading() && has_canonical_title(inner_block, name.section),
            Section::Objective => name.rank < NameRank::Fallback,
            _ => name.rank == NameRank::Primary && (inner_block.is_heading() || name.section == Section::NextAction),
        })
}

/// Returns the parts of `span` outside `removed_spans`, which must be sorted by start offset.
fn subtract_spans(span: Range<usize>, removed_spans: impl IntoIterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let (mut remaining_spans, mut offset) = (Vec::new(), span.start);
    for removed_span in removed_spans {
        remaining_spans.push(offset..removed_span.start.clamp(offset, span.end));
        offset = removed_span.end.clamp(offset, span.end);
    }
    remaining_spans.push(offset..span.end);
    remaining_spans
}

fn join_paragraphs(paragraphs: impl Iterator<Item = String>) -> Option<String> {
    let text = paragraphs.filter(|paragraph| !paragraph.is_empty()).collect::<Vec<_>>().join("\n\n");
    (!text.is_empty()).then_some(text)
}
