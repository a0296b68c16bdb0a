//! Computes the graph layout of a lineage, one row per record, for the terminal and the inbox.

use crate::record::RecordId;

/// The layout state: for each lane, the id of the next record expected in it.
#[derive(Default)]
pub struct LaneLayout(Vec<Option<RecordId>>);

/// The content of one lane in one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneCell {
    Empty,
    /// The row's record, and whether the lane continues above and below it.
    Node {
        has_edge_above: bool,
        has_edge_below: bool,
    },
    /// An edge from the row above to the row below.
    PassThrough,
    /// An edge from the row above that ends at the row's record.
    Join,
    /// An edge from the row's record to one of its additional parents.
    Fork,
}

impl LaneLayout {
    /// Adds the record `id` and returns the cells of its row. Children must be added before their parents.
    pub fn add_row(&mut self, id: RecordId, parents: &[RecordId]) -> Vec<LaneCell> {
        let previous_lanes = self.0.clone();
        let existing_index = previous_lanes.iter().position(|lane| *lane == Some(id));
        let node_index = existing_index.unwrap_or_else(|| self.allocate_lane(&previous_lanes));
        for lane in self.0.iter_mut().filter(|lane| **lane == Some(id)) {
            *lane = None;
        }
        self.0[node_index] = parents.first().copied();
        for parent in parents.iter().skip(1) {
            let lane = self.allocate_lane(&previous_lanes);
            self.0[lane] = Some(*parent);
        }

        let mut row = Vec::new();
        for (index, current_id) in self.0.iter().enumerate() {
            let previous_id = previous_lanes.get(index).copied().flatten();
            row.push(match (previous_id, current_id) {
                _ if index == node_index => {
                    LaneCell::Node { has_edge_above: existing_index.is_some(), has_edge_below: current_id.is_some() }
                }
                (Some(_), Some(_)) => LaneCell::PassThrough,
                (Some(_), None) => LaneCell::Join,
                (None, Some(_)) => LaneCell::Fork,
                (None, None) => LaneCell::Empty,
            });
        }
        while self.0.last() == Some(&None) {
            self.0.pop();
        }
        row
    }

    /// Returns the index of a lane that is free in this row and in `previous_lanes`, appending one if necessary.
    fn allocate_lane(&mut self, previous_lanes: &[Option<RecordId>]) -> usize {
        for (index, lane) in self.0.iter().enumerate() {
            if lane.is_none() && previous_lanes.get(index).is_none_or(Option::is_none) {
                return index;
            }
        }
        self.0.push(None);
        self.0.len() - 1
    }
}

impl LaneCell {
    pub fn is_node(self) -> bool {
        matches!(self, Self::Node { .. })
    }
}
