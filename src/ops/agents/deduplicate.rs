//! Handles an event once when the agent delivers it to both the user-level hook and the project-level hook.
//!
//! The two processes receive identical bytes. They lock a file named after the digest of those bytes; the first does the
//! work and stores its result, and the second consumes that result.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::error::{AgentError, Result};
use crate::git::Repo;
use crate::util::log::log_dropped_error;

/// The maximum age of a reusable result. Agents start the second hook concurrently with the first, or as soon as the
/// first has exited.
const MAX_RESULT_AGE: Duration = Duration::from_secs(30);
/// The age at which a result file is deleted. It exceeds every hook timeout, so that no locked file is deleted.
const MAX_FILE_AGE: Duration = Duration::from_secs(60 * 60);

/// The settings from which a hook was started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub enum HookScope {
    /// A command line that `agent install` did not write. Always acts
    #[default]
    Direct,
    /// The project's settings. Always acts
    Project,
    /// The user's settings. Acts only where `agent install` has enabled it in git config
    User,
}

/// One delivery of an event to one hook.
#[derive(Clone, Copy, Default)]
pub struct EventDelivery {
    pub scope: HookScope,
    /// SHA-256 of the event.
    pub digest: [u8; 32],
    /// Whether the event has a tool call id, so that no other call produces the same digest.
    pub is_unique: bool,
}

pub enum HookExecution<T> {
    Original(T),
    /// The result of another hook for the same event.
    Duplicate(T),
}

#[derive(Serialize, Deserialize)]
struct StoredResult<T> {
    scope: HookScope,
    value: T,
}

impl EventDelivery {
    /// Calls `operation` unless another hook has done so for this event. A result is reused at most once, and an error
    /// never.
    pub fn run_once<T: Serialize + DeserializeOwned>(
        self,
        repo: &Repo,
        operation: impl FnOnce() -> Result<T>,
    ) -> Result<HookExecution<T>> {
        // A read-only repository still gets a briefing.
        let lock_result = self.lock_file(&repo.state_dir().join("hook-events"));
        let Some((mut file, was_contended)) = log_dropped_error(lock_result, "lock the hook event file") else {
            return operation().map(HookExecution::Original);
        };
        let stored_result = take_result::<T>(&mut file).map_err(AgentError::ReadHookResult)?;
        if let Some(stored_result) =
            stored_result.filter(|stored_result| self.is_duplicate_of(stored_result.scope, was_contended))
        {
            return Ok(HookExecution::Duplicate(stored_result.value));
        }
        let result = StoredResult { scope: self.scope, value: operation()? };
        // If this write fails, the other hook repeats the operation; this hook's result is still valid.
        log_dropped_error(file.write_all(&serde_json::to_vec(&result)?), "store the hook result");
        Ok(HookExecution::Original(result.value))
    }

    /// Returns whether a result from `other_scope` belongs to this event. An identical event in the same scope is a new
    /// event, so an Allow is never applied to a repeated command.
    fn is_duplicate_of(self, other_scope: HookScope, was_contended: bool) -> bool {
        match self.scope {
            HookScope::Direct => was_contended && (other_scope == HookScope::User || self.is_unique),
            scope => other_scope != scope || (was_contended && self.is_unique),
        }
    }

    /// Locks the event's file in `directory`, and also returns whether another process held the lock. The hook's
    /// deadline bounds the wait.
    fn lock_file(self, directory: &Path) -> io::Result<(File, bool)> {
        fs::create_dir_all(directory)?;
        for entry in fs::read_dir(directory)?.flatten() {
            if entry.metadata().is_ok_and(|metadata| is_older_than(&metadata, MAX_FILE_AGE)) {
                log_dropped_error(fs::remove_file(entry.path()), "remove an expired hook result");
            }
        }
        let path = directory.join(faster_hex::hex_string(&self.digest));
        let file = File::options().create(true).read(true).write(true).truncate(false).open(path)?;
        match file.try_lock() {
            Ok(()) => Ok((file, false)),
            Err(TryLockError::WouldBlock) => file.lock().map(|()| (file, true)),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl<T> HookExecution<T> {
    pub fn into_value(self) -> T {
        match self {
            Self::Original(value) | Self::Duplicate(value) => value,
        }
    }

    pub fn into_original(self) -> Option<T> {
        match self {
            Self::Original(value) => Some(value),
            Self::Duplicate(_) => None,
        }
    }
}

/// Reads the result in `file`, if it is recent, and truncates `file`.
fn take_result<T: DeserializeOwned>(file: &mut File) -> io::Result<Option<StoredResult<T>>> {
    let is_stale = is_older_than(&file.metadata()?, MAX_RESULT_AGE);
    let mut json = Vec::new();
    file.read_to_end(&mut json)?;
    file.set_len(0)?;
    file.rewind()?;
    Ok(serde_json::from_slice(&json).ok().filter(|_| !is_stale))
}

fn is_older_than(metadata: &fs::Metadata, age: Duration) -> bool {
    metadata.modified().is_ok_and(|modification_time| modification_time.elapsed().is_ok_and(|elapsed| elapsed > age))
}
