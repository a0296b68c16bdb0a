//! Cache files in the git directory. A missing, corrupt or stale file is treated as a cache miss.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::PathBuf;
use std::time::UNIX_EPOCH;
use std::{env, fs};

use borsh::{BorshDeserialize, BorshSerialize};
use sha2::{Digest, Sha256};

use super::Repo;
use crate::util::files::ensure_directory;
use crate::util::log::log_dropped_error;

pub struct CacheFile {
    path: PathBuf,
    /// A digest of all inputs that the content depends on.
    key: [u8; 32],
    #[cfg_attr(not(unix), expect(dead_code))]
    is_private: bool,
}

impl Repo {
    /// Returns the cache file `name`, whose content is valid only for this build and `dependencies`.
    pub fn open_cache(&self, name: &str, dependencies: impl BorshSerialize) -> CacheFile {
        let key_inputs = (env!("CARGO_PKG_VERSION"), read_binary_fingerprint(), dependencies);
        CacheFile::new(self.state_dir().join("cache").join(name), key_inputs)
    }

    /// Like [`Self::open_cache`], for content that also depends on the boundary of a shallow clone.
    pub fn open_history_cache(&self, name: &str, dependencies: impl BorshSerialize) -> CacheFile {
        let commits = log_dropped_error(self.list_shallow_commits(), "list the shallow commits");
        let boundary: Option<Vec<_>> = commits.as_ref().map(|ids| ids.iter().map(|id| id.as_slice()).collect());
        self.open_cache(name, (boundary, dependencies))
    }
}

/// Returns the size of this executable, and its modification time in nanoseconds since the Unix epoch.
fn read_binary_fingerprint() -> Option<(u64, Option<u128>)> {
    let metadata = log_dropped_error(env::current_exe().and_then(fs::metadata), "read the executable's metadata")?;
    let modified_time = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    Some((metadata.len(), modified_time.map(|time| time.as_nanos())))
}

impl CacheFile {
    fn new(path: PathBuf, dependencies: impl BorshSerialize) -> Self {
        let key_bytes = borsh::to_vec(&dependencies).expect("cache dependencies are serializable");
        Self { path, key: Sha256::digest(key_bytes).into(), is_private: false }
    }

    /// Makes the file readable by its owner only, for content that other users of the repository may not be allowed to
    /// read.
    pub fn with_private_permissions(self) -> Self {
        Self { is_private: true, ..self }
    }

    /// Returns a sibling cache file with `suffix` appended, keyed by this file's key and `dependencies`.
    pub fn open_sibling(&self, suffix: &str, dependencies: impl BorshSerialize) -> Self {
        Self::new(self.path.with_added_extension(suffix), (self.key, dependencies))
    }

    /// Returns the cached value, or `None` on a miss. The file is streamed, because touching newly allocated memory
    /// dominates the read time.
    pub fn read_value<T: BorshDeserialize>(&self) -> Option<T> {
        log_dropped_error(self.try_read(), "read a cache file")?
    }

    /// Returns `None` if the key or the checksum does not match.
    fn try_read<T: BorshDeserialize>(&self) -> io::Result<Option<T>> {
        let mut file = File::open(&self.path)?;
        let (key, checksum) = <([u8; 32], u32)>::deserialize_reader(&mut file)?;
        if key != self.key {
            return Ok(None);
        }
        let mut reader = BufReader::new(ChecksumReader(file, crc32fast::Hasher::new()));
        let content = T::deserialize_reader(&mut reader)?;
        Ok((reader.into_inner().1.finalize() == checksum).then_some(content))
    }

    /// Writes `content` and ignores errors, so that a read-only or full disk does not fail a read command.
    pub fn write_value(&self, content: &impl BorshSerialize) {
        log_dropped_error(self.try_write(content), "write a cache file");
    }

    pub fn remove_file(&self) {
        log_dropped_error(fs::remove_file(&self.path), "remove a cache file");
    }

    /// Writes `content` without fsync or locking. The checksum detects corruption from a crash or a race.
    fn try_write(&self, content: &impl BorshSerialize) -> io::Result<()> {
        let content = borsh::to_vec(content)?;
        // Create only the state directory and `cache`, because the git directory may have been moved since it was
        // opened.
        [2, 1].into_iter().filter_map(|depth| self.path.ancestors().nth(depth)).try_for_each(ensure_directory)?;
        let temporary_path = self.path.with_added_extension("new");
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, if self.is_private { 0o600 } else { 0o666 });
        let mut file = options.write(true).create(true).truncate(true).open(&temporary_path)?;
        file.write_all(&borsh::to_vec(&(self.key, crc32fast::hash(&content)))?)?;
        file.write_all(&content)?;
        drop(file);
        fs::rename(temporary_path, &self.path)
    }
}

/// A file reader that computes the CRC-32 of the bytes read.
struct ChecksumReader(File, crc32fast::Hasher);

impl Read for ChecksumReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&length| self.1.update(&buffer[..length]))
    }
}
