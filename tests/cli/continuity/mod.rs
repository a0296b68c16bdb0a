//! Tests `continuity`, `device` and `trust` between machines that share only a remote.

mod admission;
mod cache;
mod clones;
mod closing;
mod convergence;
mod fetching;
mod format;
mod handover;
mod limits;
mod lineage;
mod publishing;
mod retraction;
mod rewrite;
mod sections;
mod selection;
mod source;
mod suggested_commands;
mod syncing;
mod transport;
mod trust;

use serde_json::Value;

use crate::support::Machine;

impl Machine {
    /// Publishes a handover with `next_action`, and returns its id.
    #[track_caller]
    pub fn publish_handover(&self, next_action: &str, options: &str) -> String {
        let report = self.run_json(&format!("continuity publish -m '# Next Action\n{next_action}' {options}"), 0);
        expect_string(&report["record"]["id"])
    }

    #[track_caller]
    pub fn sync_handovers(&self) -> Value {
        self.run_json("continuity sync", 0)
    }

    #[track_caller]
    pub fn get_status(&self) -> Value {
        self.run_json("continuity status", 0)
    }

    /// Returns the sorted ids that have a ref under `refs/majordomus/continuity/`.
    pub fn list_handover_refs(&self) -> Vec<String> {
        self.run_shell("git for-each-ref --format='%(refname:lstrip=3)' refs/majordomus/continuity")
            .lines()
            .map(Into::into)
            .collect()
    }

    /// Runs every suggested command of the blockers in `plan`.
    #[track_caller]
    pub fn run_blocker_commands(&self, plan: &Value) {
        let blockers = plan["blockers"].as_array().unwrap();
        let commands: Vec<_> =
            blockers.iter().flat_map(|blocker| blocker["commands"].as_array().unwrap()).map(expect_string).collect();
        assert!(!commands.is_empty(), "{plan:#}");
        self.run_shell(&commands.join("\n"));
    }
}

#[track_caller]
fn expect_string(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string")).to_owned()
}

/// Returns the `id` of each element of `views`.
fn get_ids(views: &Value) -> Vec<String> {
    views.as_array().unwrap().iter().map(|view| expect_string(&view["id"])).collect()
}

fn sort_ids<const N: usize>(ids: [&String; N]) -> Vec<String> {
    let mut ids = ids.map(String::clone);
    ids.sort();
    ids.into()
}
