//! Generates stores of handovers.

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use git_majordomus::record::{HandoverPayload, HandoverSource, Payload, RecordNamespace, RecordedObjectId};

use super::records::BenchRecordWriter;
use super::{FastImporter, RefLayout};
use crate::fixture::BenchFixture;
use crate::table::format_thousands;

pub const HANDOVER_BODY: &str = "# Objective
Parse nested comments without slowing the lexer down on files that have none.

# Current State
`lex()` in src/lexer.rs counts the depth. The tests for line comments pass, and two for block comments do not:
an opening mark inside a string is still counted, and the position of an unclosed comment is off by one.

# Next Action
Skip string literals while inside a comment, then run `cargo test lexer`.

# Decisions
No regular expressions: they cannot count. The depth is a `u32`, and overflow is an error.
";

/// A store of open lineages of equal depth, each on a separate branch with one unmerged commit.
#[derive(Clone, Copy)]
pub struct HandoverStoreSpec {
    pub record_count: usize,
    pub lineage_count: usize,
    pub ref_layout: RefLayout,
}

impl HandoverStoreSpec {
    /// Creates the store. The clone has checked out and resumed the first lineage's branch.
    pub fn create_store(self, fixture: &BenchFixture) -> Result<PathBuf> {
        fixture.get_or_create_directory(
            &format!("handovers-{}-{}-{:?}", self.record_count, self.lineage_count, self.ref_layout),
            |directory| {
                FastImporter::create_project(fixture, directory, |importer, root_commit| {
                    (0..self.lineage_count).try_for_each(|lineage_index| {
                        let file = (format!("src/part{lineage_index}.rs"), format!("fn part{lineage_index}() {{}}\n"));
                        importer.write_commit(&format_branch_name(lineage_index), Some(root_commit), [file]).map(drop)
                    })
                })?;
                let remote = directory.join("remote.git");
                let clone = directory.join("clone");
                let base = fixture.build_git_command(&remote, "rev-parse main").run_checked()?;
                let heads = fixture
                    .build_git_command(&remote, "for-each-ref --format=%(objectname) refs/heads/feature")
                    .run_checked()?;

                let mut writer = BenchRecordWriter::new(fixture, directory, self.ref_layout, self.record_count)?;
                for (lineage_index, head) in heads.lines().enumerate() {
                    writer.write_lineage(
                        (0..self.record_count / self.lineage_count)
                            .map(|step_index| build_handover(lineage_index, step_index, head, &base)),
                    )?;
                }
                writer.write_refs(RecordNamespace::Continuity)?;
                fixture.build_git_command(&clone, &format!("switch -q {}", format_branch_name(0))).run_checked()?;
                fixture.build_tool_command(&clone, "continuity resume").run_checked().map(drop)
            },
        )
    }
}

impl fmt::Display for HandoverStoreSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lineage_label = if self.lineage_count == 1 {
            "one line".to_owned()
        } else {
            format!("{} lines", format_thousands(self.lineage_count))
        };
        let ref_label = if self.ref_layout == RefLayout::PerRecord { ", a ref each" } else { "" };
        write!(f, "{} records in {lineage_label}{ref_label}", format_thousands(self.record_count))
    }
}

/// Returns the branch name, zero-padded so that git lists the branches in numeric order.
fn format_branch_name(lineage_index: usize) -> String {
    format!("feature/{lineage_index:05}")
}

fn build_handover(lineage_index: usize, step_index: usize, head: &str, base: &str) -> Payload {
    Payload::Handover(HandoverPayload {
        body: format!("{HANDOVER_BODY}\nThis is step {step_index} of part {lineage_index}.\n"),
        issue: Some(format!("#{lineage_index}")),
        paths: vec![format!("src/part{lineage_index}.rs")],
        agent: Some("bench".to_owned()),
        trusted_devices: Vec::new(),
        source: HandoverSource {
            branch: Some(format_branch_name(lineage_index)),
            head: RecordedObjectId::parse(head).expect("git prints a full object id"),
            base: RecordedObjectId::parse(base),
            dirty: false,
            changed: Vec::new(),
            changed_total: 0,
        },
    })
}
