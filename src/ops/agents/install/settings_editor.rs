//! Edits settings files in memory. No file is written until all edits have succeeded.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs;
use std::path::{Path, PathBuf};

use crate::git::ByteSlice;
use crate::ops::agents::error::{AgentError, Result, SettingsError};
use crate::util::log::log_dropped_error;

use crate::util::files::write_atomically;
use crate::util::text::InputSource;

const MAX_FILE_BYTES: usize = 4 << 20;
const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct SettingsEditor {
    /// The base of relative paths. `None` for user-level files, whose paths are absolute.
    worktree_root: Option<PathBuf>,
    files: BTreeMap<String, SettingsFile>,
}

/// The original and edited text of a settings file. Empty text represents a missing file, or one to be deleted.
pub struct SettingsFile {
    pub original_text: String,
    pub edited_text: String,
    pub exists_on_disk: bool,
    has_bom: bool,
}

impl SettingsEditor {
    pub fn new(worktree_root: &Path) -> Self {
        Self { worktree_root: Some(worktree_root.to_owned()), files: BTreeMap::new() }
    }

    /// Creates an editor for files outside the repository. Their directories belong to the agents, and are never
    /// removed.
    pub fn for_user() -> Self {
        Self { worktree_root: None, files: BTreeMap::new() }
    }

    fn resolve_path(&self, path: &str) -> PathBuf {
        self.worktree_root.as_ref().map_or_else(|| path.into(), |root| root.join(path))
    }

    /// Like [`Self::edit_file`], for a removal: a file that does not mention this program is skipped, even if it is
    /// invalid.
    pub fn remove_from(
        &mut self,
        path: &str,
        remove: impl FnOnce(&mut String) -> Result<(), SettingsError>,
    ) -> Result<()> {
        let bytes = InputSource::File(self.resolve_path(path)).read_bytes(MAX_FILE_BYTES);
        let bytes = log_dropped_error(bytes, "read a settings file").unwrap_or_default();
        if bytes.contains_str("majordomus") { self.edit_file(path, remove) } else { Ok(()) }
    }

    /// Calls `edit` with the text of `path`, loading it on first use. An error names the file.
    pub fn edit_file<T>(
        &mut self,
        path: &str,
        edit: impl FnOnce(&mut String) -> Result<T, SettingsError>,
    ) -> Result<T> {
        self.get_or_load_file(path)
            .and_then(|file| edit(&mut file.edited_text))
            .map_err(|source| AgentError::InvalidSettings { path: path.to_owned(), source: source.into() })
    }

    fn get_or_load_file(&mut self, path: &str) -> Result<&mut SettingsFile, SettingsError> {
        let absolute_path = self.resolve_path(path);
        Ok(match self.files.entry(path.to_owned()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(SettingsFile::load(absolute_path)?),
        })
    }

    pub fn iter_changed_files(&self) -> impl Iterator<Item = (&str, &SettingsFile)> {
        self.files
            .iter()
            .map(|(path, file)| (path.as_str(), file))
            .filter(|(_, file)| file.edited_text != file.original_text)
    }

    pub fn save_files(&self) -> Result<()> {
        for (name, file) in self.iter_changed_files() {
            let path = self.resolve_path(name);
            if !file.edited_text.is_empty() {
                write_atomically(&path, [if file.has_bom { BYTE_ORDER_MARK } else { "" }, &file.edited_text].concat())?;
            } else if path.is_symlink() {
                write_atomically(&path, if name.ends_with(".json") { "{}\n" } else { "" })?;
            } else {
                fs::remove_file(&path).map_err(|source| AgentError::RemoveFile { path: name.to_owned(), source })?;
                // `remove_dir` fails at the first non-empty directory.
                let mut directories = path.ancestors().skip(1).take_while(|directory| !directory.join(".git").exists());
                if self.worktree_root.is_some() {
                    log_dropped_error(directories.try_for_each(fs::remove_dir), "remove a settings directory");
                }
            }
        }
        Ok(())
    }
}

impl SettingsFile {
    fn load(path: PathBuf) -> Result<Self, SettingsError> {
        let bytes = match InputSource::File(path).read_bytes(MAX_FILE_BYTES) {
            Err(error) if error.is_not_found() => None,
            bytes => Some(bytes?),
        };
        let exists_on_disk = bytes.is_some();
        let text = String::from_utf8(bytes.unwrap_or_default()).map_err(|_| SettingsError::NotUtf8)?;
        let original_text = text.trim_start_matches(BYTE_ORDER_MARK).to_owned();
        Ok(Self {
            edited_text: original_text.clone(),
            has_bom: original_text.len() < text.len(),
            original_text,
            exists_on_disk,
        })
    }
}

/// Returns `addition` with the line endings that `text` uses.
pub fn match_line_endings(text: &str, addition: &str) -> String {
    if text.contains("\r\n") { addition.replace('\n', "\r\n") } else { addition.to_owned() }
}
