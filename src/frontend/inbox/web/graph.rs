//! Renders handover lineages as a graph, with an SVG of the lanes beside each record.

use foldhash::HashSet;
use maud::{Html, html};

use super::card::{render_relative_time, render_untrusted_text};
use crate::frontend::inbox::snapshot::RepositorySnapshot;
use crate::ntfy::truncate_with_ellipsis;
use crate::ops::continuity::{LaneCell, LaneLayout, RecordView};
use crate::policy::trust::TrustLevel;
use crate::record::RecordKind;
use crate::store::{LineageState, LineageView};
use crate::util::text::format_count;

const LANE_WIDTH: usize = 18;
/// The offset of a node from the top of its row, in pixels. It aligns the node with the first line of text.
const NODE_Y_OFFSET: usize = 20;
const LANE_COLOR_COUNT: usize = 4;
const MAX_DESCRIPTION_BYTES: usize = 280;

/// Renders one panel per lineage, most recently active first.
pub fn render_lineages(repository_snapshot: &RepositorySnapshot, repository_name: &str) -> Html {
    let log = &repository_snapshot.handovers;
    let mut visited_ids = HashSet::default();
    let lineage_ids = log.records.iter().map(|record| record.entry.line).filter(|&id| visited_ids.insert(id));
    html! {
        @for id in lineage_ids {
            (render_lineage(&log.records.iter().filter(|record| record.entry.line == id).collect::<Vec<_>>(), repository_snapshot.lineages.get(&id), repository_name))
        }
        @if log.omitted > 0 { p.small { "And " (format_count(log.omitted, "older record")) " in " (render_untrusted_text(repository_name)) "." } }
    }
}

/// Renders one lineage. `records` may contain only its newest records. `lineage` is `None` if it has no trusted record.
fn render_lineage(records: &[&RecordView], lineage: Option<&LineageView>, repository_name: &str) -> Html {
    let head_ids = lineage.map_or(&[][..], |lineage| &lineage.heads);
    let state = match lineage.map(|lineage| lineage.state) {
        Some(LineageState::Closed) => "closed",
        Some(LineageState::Linear) => "open",
        Some(LineageState::Diverged) => "diverged",
        None => "untrusted",
    };
    let branch = records.iter().find_map(|record| record.handover.as_ref()?.branch.as_deref());
    let mut lanes = LaneLayout::default();
    let rows: Vec<_> = records.iter().map(|record| lanes.add_row(record.entry.id, &record.entry.parents)).collect();
    let width = rows.iter().map(Vec::len).max().unwrap_or(1) * LANE_WIDTH;
    html! {
        section.panel.line {
            header {
                h2 { (render_untrusted_text(branch.unwrap_or("No branch"))) }
                span.tag.(state) { (state) }
                span.small.clip { (render_untrusted_text(repository_name)) }
            }
            ol {
                @for (record, row) in records.iter().zip(&rows) {
                    li { svg width=(width) aria-hidden="true" { (render_lanes_svg(row, record.entry.kind, head_ids.contains(&record.entry.id))) } (render_record(record)) }
                }
            }
        }
    }
}

fn render_record(record: &RecordView) -> Html {
    let entry = &record.entry;
    html! {
        div.entry {
            @match record.get_summary() {
                Some(description) => p.prose { (render_untrusted_text(&truncate_with_ellipsis(description.trim(), MAX_DESCRIPTION_BYTES))) },
                None if entry.trust == TrustLevel::Untrusted => p.small { "From a device that is not trusted here" },
                None => p { "Closed" },
            }
            p.meta {
                span.who {
                    b title=(entry.fingerprint) { (render_untrusted_text(&entry.signer)) }
                    @if entry.pending { " · not synced" }
                }
                code.id { (entry.id.to_short_hex()) }
                (render_relative_time(entry.created_at))
            }
        }
    }
}

/// Renders the lanes of one row. Curves stay near the top and straight lines extend to the bottom, so that the row
/// height can follow its text.
fn render_lanes_svg(row: &[LaneCell], kind: RecordKind, is_head: bool) -> Html {
    let node_lane_index = row.iter().position(|lane| lane.is_node()).unwrap_or(0);
    let node_x = get_center_x(node_lane_index);
    let curve_end_y = NODE_Y_OFFSET + 18;
    html! {
        @for (index, lane) in row.iter().enumerate() {
            @let x = get_center_x(index);
            g.(get_lane_class(index)) {
                @match *lane {
                    LaneCell::Empty => {},
                    LaneCell::PassThrough => (render_vertical_line(x, 0)),
                    LaneCell::Join => path d=(format!("M{x} 0Q{x} {NODE_Y_OFFSET} {node_x} {NODE_Y_OFFSET}")) {},
                    LaneCell::Fork => { path d=(format!("M{node_x} {NODE_Y_OFFSET}Q{x} {NODE_Y_OFFSET} {x} {curve_end_y}")) {} (render_vertical_line(x, curve_end_y)) },
                    LaneCell::Node { has_edge_above: above, has_edge_below: below } => {
                        @if above { path d=(format!("M{x} 0V{NODE_Y_OFFSET}")) {} }
                        @if below { (render_vertical_line(x, NODE_Y_OFFSET)) }
                    },
                }
            }
        }
        g.(get_lane_class(node_lane_index)) {
            @if kind == RecordKind::Handover {
                circle.node.head[is_head] cx=(node_x) cy=(NODE_Y_OFFSET) r="5" {}
            } @else {
                rect.node.head x=(node_x - 4) y=(NODE_Y_OFFSET - 4) width="8" height="8" {}
            }
        }
    }
}

fn get_center_x(lane_index: usize) -> usize {
    lane_index * LANE_WIDTH + LANE_WIDTH / 2
}

fn get_lane_class(lane_index: usize) -> String {
    format!("lane{}", lane_index % LANE_COLOR_COUNT)
}

/// Renders a line from (`x`, `y`) to the bottom of the row.
fn render_vertical_line(x: usize, y: usize) -> Html {
    html! { line x1=(x) y1=(y) x2=(x) y2="100%" {} }
}
