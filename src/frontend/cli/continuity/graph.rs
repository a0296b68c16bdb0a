//! Draws the lanes of a lineage with box-drawing characters.

use crate::ops::continuity::LaneCell;

/// Returns the graph prefix of one record's row, with `node_symbol` in the record's lane.
pub fn draw_graph_row(lanes: &[LaneCell], node_symbol: char) -> String {
    let node_index = lanes.iter().position(|lane| lane.is_node()).unwrap_or(0);

    let span =
        lanes.iter().position(is_linked).unwrap_or(node_index)..lanes.iter().rposition(is_linked).unwrap_or(node_index);
    let mut row = String::new();
    for (index, lane) in lanes.iter().enumerate() {
        let is_crossed = span.start < index && index < span.end;
        row.push(match lane {
            LaneCell::Node { .. } => node_symbol,
            LaneCell::Join if is_crossed => '┴',
            LaneCell::Join => '╯',
            LaneCell::Fork if is_crossed => '┬',
            LaneCell::Fork if index < node_index => '╭',
            LaneCell::Fork => '╮',
            LaneCell::PassThrough => '│',
            LaneCell::Empty if is_crossed => '─',
            LaneCell::Empty => ' ',
        });
        row.push(if span.contains(&index) { '─' } else { ' ' });
    }
    row
}

/// Returns whether `lane` is the row's node or has an edge to it.
fn is_linked(lane: &LaneCell) -> bool {
    !matches!(lane, LaneCell::Empty | LaneCell::PassThrough)
}
