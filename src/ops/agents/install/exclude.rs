//! Adds the settings files that are local to one clone to `info/exclude`.

use std::{fs, io};

use super::settings_editor::match_line_endings;
use crate::git::Repo;
use crate::ops::agents::error::{AgentError, Result};
use crate::util::files::write_atomically;

/// The comment above each managed pattern, which distinguishes it from the user's patterns.
const MARKER_COMMENT: &str = "# git majordomus agent install";

pub fn set_excluded(repo: &Repo, file: &str, is_excluded: bool) -> Result<()> {
    let path = repo.common_dir().join("info/exclude");
    let text = match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        text => text.map_err(|source| AgentError::ReadFile { path: path.clone(), source })?,
    };
    let entry = match_line_endings(&text, &format!("{MARKER_COMMENT}\n/{file}\n"));
    let updated_text = match (text.contains(&entry), is_excluded) {
        (false, true) if text.is_empty() || text.ends_with('\n') => text + &entry,
        (false, true) => [&*text, &match_line_endings(&text, "\n"), &entry].concat(),
        (true, false) => text.replace(&entry, ""),
        _ => return Ok(()),
    };
    Ok(write_atomically(&path, updated_text)?)
}
