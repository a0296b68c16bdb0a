//! Writes signed records to a project's remote and its clone, in the state that follows a sync.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use git_majordomus::git::{HashKind, ObjectId};
use git_majordomus::record::{Payload, Record, RecordId, RecordNamespace, RecordObjects, Signer, Timestamp};

use super::import::{CommitMark, FastImporter, REPOSITORY_IDENTITY};
use crate::fixture::BenchFixture;

const SCRATCH_REF: &str = "refs/scratch";
/// The mean ref count of an open lineage, which accumulates 16 refs and is then pruned to 10.
const PRUNED_REFS_PER_LINEAGE: usize = 13;
const RECORD_INTERVAL: Duration = Duration::from_secs(1);

/// Which records have a ref.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefLayout {
    /// The layout after pruning: the newest records of an open lineage, and the head of a closed one.
    Pruned,
    /// The layout without pruning: one ref per record.
    PerRecord,
}

pub struct BenchRecordWriter<'a> {
    fixture: &'a BenchFixture,
    directory: &'a Path,
    importer: FastImporter,
    ref_layout: RefLayout,
    ref_targets: Vec<(RecordId, ObjectId)>,
    clock: Timestamp,
}

impl<'a> BenchRecordWriter<'a> {
    /// Creates a writer for `record_count` records, so that the last one has the current time as its timestamp.
    pub fn new(
        fixture: &'a BenchFixture,
        directory: &'a Path,
        ref_layout: RefLayout,
        record_count: usize,
    ) -> Result<Self> {
        let clock = Timestamp::from(jiff::Timestamp::now() - RECORD_INTERVAL * record_count as u32);
        Ok(Self {
            fixture,
            directory,
            importer: FastImporter::new(fixture, &directory.join("remote.git"))?,
            ref_layout,
            ref_targets: Vec::new(),
            clock,
        })
    }

    /// Writes one record per payload, each with the previous record as its parent.
    pub fn write_lineage(&mut self, payloads: impl IntoIterator<Item = Payload>) -> Result<()> {
        let mut written_records = Vec::new();
        let mut last_record = None;
        let mut is_open = true;
        for payload in payloads {
            is_open = payload.get_kind().is_open();
            let (id, commit, _) = *last_record.insert(self.write_record(payload, last_record)?);
            written_records.push((id, commit));
        }
        let ref_count = match self.ref_layout {
            RefLayout::PerRecord => written_records.len(),
            RefLayout::Pruned if is_open => PRUNED_REFS_PER_LINEAGE,
            RefLayout::Pruned => 1,
        };
        self.ref_targets.extend(written_records.into_iter().rev().take(ref_count));
        Ok(())
    }

    fn write_record(&mut self, payload: Payload, parent: Option<ImportedRecord>) -> Result<ImportedRecord> {
        let key =
            if matches!(payload, Payload::Answer(_)) { &self.fixture.approver_key } else { &self.fixture.device_key };
        self.clock = self.clock.saturating_add(RECORD_INTERVAL);
        let record = Record {
            repository: REPOSITORY_IDENTITY.to_owned(),
            key: key.public_key().clone(),
            created_at: self.clock,
            parents: parent.iter().map(|&(id, ..)| id).collect(),
            payload,
        };
        let json = record.to_document().to_json();
        let signature = key.sign_message(json.as_bytes())?;
        let id = RecordId::from_content(json.as_bytes(), signature.as_bytes());
        let blobs = [json.as_bytes(), signature.as_bytes()];
        let parents = parent.map(|(_, commit, _)| commit);
        let objects = RecordObjects::from_record(HashKind::Sha1, id, &record, blobs, parents.as_slice())?;

        let author = format!("majordomus <majordomus@invalid> {}", self.clock.to_unix_seconds());
        let message = format!("majordomus: {} {id}\n", record.payload.get_kind());
        let mark = self.importer.begin_commit(SCRATCH_REF, &author, &message, parent.map(|(.., mark)| mark))?;
        self.importer.delete_all_files()?;
        self.importer.write_file(&format!("{id}.json"), &json)?;
        self.importer.write_file(&format!("{id}.sig"), &signature)?;
        Ok((id, objects.commit_id, mark))
    }

    pub fn write_refs(self, namespace: RecordNamespace) -> Result<()> {
        self.importer.finish_import()?;
        let remote = self.directory.join("remote.git");
        let clone = self.directory.join("clone/.git");
        self.fixture.build_git_command(&remote, &format!("update-ref -d {SCRATCH_REF}")).run_checked()?;
        self.fixture.build_shell_command(self.directory, "cp -Rf remote.git/objects clone/.git").run_checked()?;

        let local_prefix = namespace.get_ref_prefix();
        let mirror_prefix = namespace.get_mirror_prefix("origin");
        for (repository, prefixes) in [(remote, vec![&local_prefix]), (clone, vec![&local_prefix, &mirror_prefix])] {
            // Write `packed-refs` directly, since git would create one file per ref. Without its header line, the file
            // may be unsorted.
            let path = repository.join("packed-refs");
            let mut packed_refs = fs::read_to_string(&path)?.split_inclusive('\n').skip(1).collect::<String>();
            for prefix in prefixes {
                self.ref_targets.iter().try_for_each(|(id, commit)| writeln!(packed_refs, "{commit} {prefix}{id}"))?;
            }
            fs::write(path, packed_refs)?;
            self.fixture.build_git_command(&repository, "pack-refs --all").run_checked()?;
        }
        Ok(())
    }
}

type ImportedRecord = (RecordId, ObjectId, CommitMark);
