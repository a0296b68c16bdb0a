//! Writes objects and their refs so that neither a crash nor `git gc --prune=now` leaves a dangling ref.

use std::fs::{self, File};
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use gix::objs::Write as _;
use gix::odb::pack::data::{Version, entry, header};

use super::error::Result;
use super::{ByteSlice, ErrorOutput, GitError, ObjectKind, RefEdit, Repo, hash_object};
use crate::util::log::log_dropped_error;

const MAX_GC_ATTEMPT_COUNT: usize = 5;

pub type NewObject<'a> = (ObjectKind, &'a [u8]);

/// Holds a pack's `.keep` file, which stops a repack from deleting the pack, and removes it on drop.
struct PackKeepGuard(PathBuf);

impl Drop for PackKeepGuard {
    fn drop(&mut self) {
        log_dropped_error(fs::remove_file(&self.0), "remove the .keep file of a pack");
    }
}

impl Repo {
    /// Durably writes `objects`, then applies the ref `edits` that make them reachable.
    ///
    /// A gc that has already listed the refs prunes new loose objects. It skips a pack with a `.keep` file, but one
    /// pack per record would slow down every git command, so a pack is written only when a gc is detected.
    pub fn write_objects_and_refs(&self, objects: &[NewObject<'_>], edits: &[RefEdit]) -> Result<()> {
        if !self.is_gc_running() {
            let write_result = objects.iter().try_for_each(|&(kind, content)| self.write_loose_object(kind, content));
            // On a full disk, writing a pack would only leave more partial files.
            let has_write_failed = write_result.is_err();
            let result = write_result.and_then(|()| self.edit_refs(edits));
            if !self.is_gc_running() && (has_write_failed || self.has_all_objects(objects)) {
                return result;
            }
        }
        let _keep_guard = self.retry_during_gc(|| self.write_pack(objects))?;
        self.edit_refs(edits)
    }

    /// Runs `operation`, and retries it if it fails during a gc, which also prunes the temporary files of incomplete
    /// packs.
    pub(super) fn retry_during_gc<T, E>(&self, operation: impl Fn() -> Result<T, E>) -> Result<T, E> {
        for _ in 1..MAX_GC_ATTEMPT_COUNT {
            let was_gc_running = self.is_gc_running();
            let result = operation();
            if result.is_ok() || !(was_gc_running || self.is_gc_running()) {
                return result;
            }
        }
        operation()
    }

    pub(super) fn is_gc_running(&self) -> bool {
        self.common_dir().join("gc.pid").exists()
    }

    /// Removes the refs under `prefix` that a crash left empty or zero-filled. git cannot fetch while such a ref
    /// exists.
    pub fn remove_corrupt_refs(&self, prefix: &str) {
        let files = fs::read_dir(self.common_dir().join(prefix)).into_iter().flatten().flatten();
        for path in files.map(|file| file.path()).filter(|path| path.extension().is_none()) {
            if fs::read(&path).is_ok_and(|content| content.iter().all(|&byte| byte == 0)) {
                log_dropped_error(fs::remove_file(path), "remove a corrupt ref");
            }
        }
    }

    fn has_all_objects(&self, objects: &[NewObject<'_>]) -> bool {
        objects
            .iter()
            .all(|&(kind, content)| hash_object(self.hash_kind(), kind, content).is_ok_and(|id| self.has_object(id)))
    }

    /// Writes a loose object and fsyncs it, which gix does not do.
    fn write_loose_object(&self, kind: ObjectKind, content: &[u8]) -> Result<()> {
        let hex = self.gix.objects.write_buf(kind, content).map_err(|error| self.build_write_error(error))?.to_string();
        // Windows can flush only files that are open for writing, and object files are read-only.
        if cfg!(unix) {
            let file = File::open(self.objects_dir().join(&hex[..2]).join(&hex[2..]));
            file.and_then(|file| file.sync_all()).map_err(|error| self.build_write_error(error))?;
        }
        Ok(())
    }

    fn write_pack(&self, objects: &[NewObject<'_>]) -> Result<PackKeepGuard> {
        let mut pack = encode_pack(objects).map_err(|error| self.build_write_error(error))?;
        let mut checksum = gix::hash::hasher(self.hash_kind());
        checksum.update(&pack);
        pack.extend(checksum.try_finalize()?.as_bytes());

        let stdout = self
            .build_git_command(["index-pack", "--stdin", "--keep"])
            .with_stdin(pack)
            .capture_stdout()
            .map_err(|error| self.build_write_error(ErrorOutput::from_error(&error)))?;
        let pack_name = stdout.trim().rsplit_str("\t").next().unwrap_or_default().to_str_lossy();
        Ok(PackKeepGuard(self.objects_dir().join(format!("pack/pack-{pack_name}.keep"))))
    }

    fn objects_dir(&self) -> &Path {
        self.gix.objects.store_ref().path()
    }

    fn build_write_error(&self, source: impl Into<ErrorOutput>) -> GitError {
        GitError::WriteObjects { directory: self.objects_dir().to_owned(), source: source.into() }
    }
}

/// Returns a pack that contains `objects`, without its trailing checksum.
fn encode_pack(objects: &[NewObject<'_>]) -> io::Result<Vec<u8>> {
    let mut pack = header::encode(Version::V2, objects.len() as u32).to_vec();
    for &(kind, content) in objects {
        let header = match kind {
            ObjectKind::Commit => entry::Header::Commit,
            ObjectKind::Tree => entry::Header::Tree,
            ObjectKind::Blob => entry::Header::Blob,
            ObjectKind::Tag => entry::Header::Tag,
        };
        header.write_to(content.len() as u64, &mut pack)?;
        let mut encoder = gix::zlib::stream::deflate::Write::new(&mut pack, Default::default());
        encoder.write_all(content)?;
        encoder.flush()?;
    }
    Ok(pack)
}
