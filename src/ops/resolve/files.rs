//! Bounded, cached reading of the files that a command line runs.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use crate::ops::scan::{SourceFile, get_shell_dialect};
use crate::shell::{Word, matches_glob};
use crate::util::log::log_dropped_error;

pub const MAX_FILE_COUNT: usize = 100;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// The number of leading bytes checked for a NUL byte, which identifies a binary file.
const HEADER_BYTES: u64 = 128;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScriptFileError {
    #[error("does not exist")]
    Missing,
    #[error("is not a script")]
    NotScript,
    #[error("is larger than the limit of 1 MiB")]
    TooLarge,
    #[error("is past the limit of {MAX_FILE_COUNT} files")]
    TooMany,
    #[error("cannot be read: {0}")]
    Unreadable(io::ErrorKind),
}

impl From<io::Error> for ScriptFileError {
    fn from(error: io::Error) -> Self {
        Self::Unreadable(error.kind())
    }
}

#[derive(Default)]
pub struct FileCache(RefCell<BTreeMap<PathBuf, Result<Rc<SourceFile>, ScriptFileError>>>);

impl FileCache {
    pub fn read_file(&self, path: &Path) -> Result<Rc<SourceFile>, ScriptFileError> {
        if !path.is_file() {
            return Err(ScriptFileError::Missing);
        }
        let path = normalize_path(path);
        let mut files = self.0.borrow_mut();
        if files.len() >= MAX_FILE_COUNT && !files.contains_key(&path) {
            return Err(ScriptFileError::TooMany);
        }
        files.entry(path).or_insert_with_key(|path| load_file(path).map(Rc::new)).clone()
    }
}

fn load_file(path: &Path) -> Result<SourceFile, ScriptFileError> {
    let mut file = File::open(path)?;
    let mut bytes = Vec::new();
    file.by_ref().take(HEADER_BYTES).read_to_end(&mut bytes)?;
    if bytes.contains(&0) {
        return Err(ScriptFileError::NotScript);
    }
    file.take(MAX_FILE_BYTES + 1 - HEADER_BYTES).read_to_end(&mut bytes)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(if find_other_interpreter(&text).is_some() {
            ScriptFileError::NotScript
        } else {
            ScriptFileError::TooLarge
        });
    }
    Ok(SourceFile { path: path.to_owned(), text: text.replace("\r\n", "\n") })
}

/// Returns the `#!` line of `text`, if it names no shell. Any word may be the shell, as in `#!/usr/bin/sudo bash`.
pub fn find_other_interpreter(text: &str) -> Option<&str> {
    let shebang = text.lines().next()?.strip_prefix("#!")?;
    shebang.split_whitespace().all(|word| get_shell_dialect(word).is_none()).then_some(shebang)
}

/// Returns `path` resolved against `directory`. Either may start with `~`, or be a computed path.
pub fn join_path<'a>(directory: &Path, path: impl Into<Word<'a>>) -> PathBuf {
    let path = path.into().to_path();
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(relative_path), Some(home)) => home.join(relative_path),
        _ => directory.join(path),
    }
}

/// Resolves symbolic links in the directory of `path`, or just `..` where that does not exist.
pub fn normalize_path(path: &Path) -> PathBuf {
    if let Some((directory, name)) = path.parent().and_then(|parent| parent.canonicalize().ok()).zip(path.file_name()) {
        return directory.join(name);
    }
    let mut normalized_path = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = normalized_path.pop(),
            component => normalized_path.push(component),
        }
    }
    normalized_path
}

/// Returns the paths that match a `*` in the last component of `path`, sorted, or else `path` itself.
pub fn expand_glob(path: &Path) -> Vec<PathBuf> {
    let Some(pattern) = path.file_name().and_then(|name| name.to_str()).filter(|name| name.contains('*')) else {
        return vec![path.to_owned()];
    };
    let entries = path
        .parent()
        .and_then(|directory| log_dropped_error(fs::read_dir(directory), "list a directory for a glob"))
        .into_iter()
        .flatten()
        .flatten();
    let matching_entries = entries.filter(|entry| matches_glob(pattern, &entry.file_name().to_string_lossy()));
    let mut paths: Vec<_> = matching_entries.take(MAX_FILE_COUNT + 1).map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Returns whether `path` is under `/dev`, except for `/dev/shm`, which contains regular files.
pub fn is_device_path(path: Word) -> bool {
    path.starts_with("/dev/") && !path.starts_with("/dev/shm/")
}
