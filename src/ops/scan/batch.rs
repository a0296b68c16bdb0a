//! Reads and scans files and blobs in parallel.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::thread;

use rayon::ThreadPoolBuilder;

use super::file::{MAX_FILE_BYTES, detect_file_kind};
use super::kind::{FILE_HEADER_BYTES, PathClassification};
use super::{FileScan, ScanPolicy};
use crate::git::{BStr, BString, ByteSlice, ObjectKind, Repo, TreeFile};
use crate::util::diagnostic::format_error_chain;
use crate::util::log::log_dropped_error;
use crate::util::thread::{STACK_SIZE_BYTES, map_in_parallel};

/// The largest blob that is read to detect its kind, since git cannot read only a prefix. A larger blob with an
/// unrecognized file name is treated as data.
const MAX_PROBED_BLOB_BYTES: u64 = 32 << 20;

impl ScanPolicy {
    /// Scans each blob under its path. The results are in the order of `files`, and are `None` where
    /// [`ScanPolicy::scan_file`] returns `None`. A blob rejected by [`ScanPolicy::is_scan_candidate`] is not read.
    pub fn scan_blobs(&self, repo: &Repo, files: &[(BString, TreeFile)]) -> Vec<Option<FileScan>> {
        if files.len() < 2 {
            return files.iter().map(|(path, file)| self.scan_blob(repo, path.as_bstr(), *file)).collect();
        }
        let shared_repo = repo.to_shared();
        map_on_scan_threads(
            files,
            || shared_repo.to_thread_local(),
            |repo, (path, file)| self.scan_blob(repo, path.as_bstr(), *file),
        )
    }

    fn scan_blob(&self, repo: &Repo, path: &BStr, TreeFile { id, mode }: TreeFile) -> Option<FileScan> {
        if !self.is_scan_candidate(path, mode) {
            return None;
        }
        let is_known_kind = matches!(PathClassification::from_path(path), PathClassification::Known(_));
        let bytes = match repo.read_object_header(id) {
            Ok(Some((_, size))) if is_known_kind && size > MAX_FILE_BYTES as u64 => {
                return Some(FileScan::new_too_large(path));
            }
            Ok(Some((_, size))) if size > MAX_PROBED_BLOB_BYTES => return None,
            _ => repo.read_object(id, ObjectKind::Blob),
        };
        match bytes {
            Ok(bytes) => self.scan_file(path, &bytes),
            Err(error) => Some(FileScan::new_unreadable(path, format_error_chain(&error))),
        }
    }
}

/// Reads `paths`, relative to `root`, and calls `scan_file` on each file that contains shell code. The results are in
/// the order of `paths`.
pub fn scan_disk_files(
    root: &Path,
    paths: &[BString],
    scan_file: impl Fn(&BStr, &[u8]) -> Option<FileScan> + Sync,
) -> Vec<Option<FileScan>> {
    map_on_scan_threads(
        paths,
        || (),
        |(), path| {
            let path = path.as_bstr();
            match read_if_shell(&root.join(path.to_path_lossy()), PathClassification::from_path(path)) {
                Ok(bytes) => scan_file(path, &bytes?),
                Err(error) if error.kind() == ErrorKind::FileTooLarge => Some(FileScan::new_too_large(path)),
                // A tracked file that has been deleted.
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => None,
                Err(error) => Some(FileScan::new_unreadable(path, error)),
            }
        },
    )
}

/// Reads `path` if it is a regular file that contains shell code. Otherwise returns `None`, having read at most the
/// file header.
pub fn read_if_shell(path: &Path, classification: PathClassification) -> io::Result<Option<Vec<u8>>> {
    let mut options = File::options();
    #[cfg(unix)]
    {
        use rustix::fs::OFlags;
        // Without `NONBLOCK`, opening a named pipe blocks until it has a writer.
        std::os::unix::fs::OpenOptionsExt::custom_flags(
            &mut options,
            (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32,
        );
    }
    let file = match options.read(true).open(path) {
        open_result if (open_result.is_err() || cfg!(not(unix))) && is_special_file(path) => return Ok(None),
        open_result => open_result?,
    };
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Ok(None);
    }
    let mut bytes = Vec::with_capacity(FILE_HEADER_BYTES);
    if !matches!(classification, PathClassification::Known(_)) {
        (&file).take(FILE_HEADER_BYTES as u64).read_to_end(&mut bytes)?;
        if detect_file_kind(classification, &bytes).is_none() {
            return Ok(None);
        }
    }
    if metadata.len() > MAX_FILE_BYTES as u64 {
        return Err(ErrorKind::FileTooLarge.into());
    }
    let remaining_bytes = metadata.len().saturating_sub(bytes.len() as u64);
    bytes.reserve_exact(remaining_bytes as usize);
    file.take(remaining_bytes).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// Maps `items` in parallel and preserves their order. The threads of rayon's global pool have too small a stack for
/// the shell analysis. If no thread can be started, the calling thread maps all items.
fn map_on_scan_threads<Item: Sync, State, Output: Send>(
    items: &[Item],
    create_state: impl Fn() -> State + Sync + Send,
    map_item: impl Fn(&mut State, &Item) -> Output + Sync + Send,
) -> Vec<Output> {
    if items.len() > 1 {
        let thread_count = thread::available_parallelism().map_or(1, usize::from).min(items.len());
        let pool = ThreadPoolBuilder::new().num_threads(thread_count).stack_size(STACK_SIZE_BYTES).build();
        if let Some(pool) = log_dropped_error(pool, "start the scan threads") {
            return pool.install(|| map_in_parallel(items, 1, create_state, map_item));
        }
    }
    let mut state = create_state();
    items.iter().map(|item| map_item(&mut state, item)).collect()
}

fn is_special_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file())
}
