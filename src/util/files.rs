//! The locations of this tool's files, atomic writes and file locks.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, thread};

use super::FileError;

type Result<T, E = FileError> = std::result::Result<T, E>;

/// The maximum wait for a lock. Only a suspended process holds one this long.
const LOCK_TIMEOUT: Duration = Duration::from_secs(60);

/// Returns `$XDG_STATE_HOME/majordomus`, or `None` for an account without a home directory.
pub fn get_state_home() -> Option<PathBuf> {
    Some(resolve_xdg_directory("XDG_STATE_HOME", ".local/state")?.join("majordomus"))
}

/// Returns `$XDG_CONFIG_HOME/majordomus`, or `None` for an account without a home directory.
pub fn get_config_home() -> Option<PathBuf> {
    Some(resolve_xdg_directory("XDG_CONFIG_HOME", ".config")?.join("majordomus"))
}

/// Returns `$XDG_DATA_HOME`, under which shells look for completions.
pub fn get_data_home() -> Option<PathBuf> {
    resolve_xdg_directory("XDG_DATA_HOME", ".local/share")
}

fn resolve_xdg_directory(variable: &str, home_relative_default: &str) -> Option<PathBuf> {
    // The XDG specification says to ignore a relative path.
    let configured_path = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    configured_path.or_else(|| Some(env::home_dir()?.join(home_relative_default)))
}

/// Atomically replaces the file at `path`, preserving its mode and any symlink to it. Creates the parent directory if
/// necessary.
pub fn write_atomically(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    write_with_directory(path, content.as_ref(), |directory| fs::create_dir_all(directory))
}

/// Like [`write_atomically`], but creates only the parent of `path`, so that a moved clone is not recreated.
pub fn write_clone_state(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    write_with_directory(path, content.as_ref(), ensure_directory)
}

fn write_with_directory(path: &Path, content: &[u8], create_directory: fn(&Path) -> io::Result<()>) -> Result<()> {
    replace_file(path, content, create_directory).map_err(|source| FileError::Write { path: path.to_owned(), source })
}

fn replace_file(path: &Path, content: &[u8], create_directory: fn(&Path) -> io::Result<()>) -> io::Result<()> {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let directory = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    create_directory(directory)?;
    let mut file = tempfile::Builder::new().make_in(directory, |path| File::create_new(path))?;
    file.write_all(content)?;
    if let Ok(metadata) = fs::metadata(&path) {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}

/// Like [`write_atomically`], for a user-edited file. Converts the LF line endings of `text` to CRLF if the existing
/// file uses CRLF.
pub fn rewrite_text(path: &Path, text: &str) -> Result<()> {
    let had_crlf = fs::read(path).is_ok_and(|bytes| bytes.windows(2).any(|pair| pair == b"\r\n"));
    write_atomically(path, if had_crlf { text.replace('\n', "\r\n") } else { text.to_owned() })
}

/// Creates `directory` unless it exists. Fails if its parent does not exist.
pub fn ensure_directory(directory: &Path) -> io::Result<()> {
    fs::create_dir(directory).or_else(|error| if directory.is_dir() { Ok(()) } else { Err(error) })
}

/// An exclusive file lock. The operating system releases it when the process exits, so it never needs manual cleanup.
#[must_use]
pub struct FileLock {
    _file: File,
}

impl FileLock {
    pub fn acquire_exclusive(path: &Path) -> Result<Self> {
        let lock = Self::acquire_with_deadline(path, Instant::now() + LOCK_TIMEOUT)?;
        lock.ok_or_else(|| FileError::LockTimeout { path: path.to_owned(), timeout: LOCK_TIMEOUT })
    }

    /// Returns `None` if another process still holds the lock at `deadline`. Creates the parent of `path` but no other
    /// ancestor, so that a long-running process does not recreate a clone that was moved or deleted.
    pub fn acquire_with_deadline(path: &Path, deadline: Instant) -> Result<Option<Self>> {
        let file = open_lock_file(path).map_err(|source| FileError::Write { path: path.to_owned(), source })?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self { _file: file })),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => thread::sleep(Duration::from_millis(2)),
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(source)) => return Err(FileError::Lock { path: path.to_owned(), source }),
            }
        }
    }
}

fn open_lock_file(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), ensure_directory)?;
    File::options().create(true).write(true).truncate(false).open(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clone_state_is_written_only_while_the_git_directory_exists() {
        let root = tempfile::tempdir().unwrap();
        let git_directory = root.path().join("clone.git");
        let path = git_directory.join("majordomus/push-consent");
        assert!(write_clone_state(&path, "content").is_err());
        assert!(!git_directory.exists());

        fs::create_dir(&git_directory).unwrap();
        write_clone_state(&path, "content").unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "content");
    }
}
