//! Generates stores of decision requests.

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use git_majordomus::record::{Answer, ApprovalVerdict, Payload, RecordNamespace, RequestPayload, RequestType};

use super::records::BenchRecordWriter;
use super::{FastImporter, RefLayout};
use crate::fixture::BenchFixture;
use crate::table::format_thousands;

/// A store of approval requests, all allowed except for the newest `pending_count`.
#[derive(Clone, Copy)]
pub struct RequestStoreSpec {
    pub total_count: usize,
    pub pending_count: usize,
}

impl RequestStoreSpec {
    pub fn create_store(self, fixture: &BenchFixture) -> Result<PathBuf> {
        fixture.get_or_create_directory(&format!("requests-{}-{}", self.total_count, self.pending_count), |directory| {
            FastImporter::create_project(fixture, directory, |_, _| Ok(()))?;
            let answered_count = self.total_count - self.pending_count;
            let mut writer =
                BenchRecordWriter::new(fixture, directory, RefLayout::Pruned, self.total_count + answered_count)?;
            for index in 0..self.total_count {
                let answer =
                    (index < answered_count).then_some(Payload::Answer(Answer::Value(ApprovalVerdict::Allow).into()));
                writer.write_lineage([build_request(index)].into_iter().chain(answer))?;
            }
            writer.write_refs(RecordNamespace::Decisions)?;
            // Warm the cache, so that copies of the directory include it.
            fixture.build_tool_command(&directory.join("clone"), "decision list").run_checked().map(drop)
        })
    }
}

impl fmt::Display for RequestStoreSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} requests", format_thousands(self.total_count))
    }
}

fn build_request(index: usize) -> Payload {
    Payload::Request(RequestPayload {
        nonce: format!("{index:032x}"),
        r#type: RequestType::Approval,
        message: format!("Deploy build {index} to staging? Its tests pass, and it changes no schema."),
        title: None,
        expires_at: None,
        options: Vec::new(),
        subject: None,
        policy_files: None,
        matched_command: None,
    })
}
