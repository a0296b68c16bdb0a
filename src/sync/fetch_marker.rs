//! Records when this tool last fetched a namespace.

use std::fs;
use std::path::PathBuf;

use crate::git::Repo;
use crate::policy::find_records_remote;
use crate::record::{RecordNamespace, Timestamp};
use crate::util::log::log_dropped_error;

/// Returns the path of the fetch marker. It contains the remote name of the last successful fetch, and its modification
/// time is the time of that fetch.
fn get_fetch_marker_path(repo: &Repo, namespace: RecordNamespace) -> PathBuf {
    repo.state_dir().join(format!("fetched-{}", namespace.as_str()))
}

/// Records that a fetch of `namespace` from `remote` has just succeeded.
pub(super) fn write_fetch_marker(repo: &Repo, namespace: RecordNamespace, remote: &str) {
    log_dropped_error(fs::write(get_fetch_marker_path(repo, namespace), remote), "write the fetch marker");
}

/// Returns when this tool last fetched from the records remote. A plain `git fetch` cannot be detected reliably and is
/// ignored.
pub fn get_last_fetch_time(repo: &Repo, namespace: RecordNamespace) -> Option<Timestamp> {
    let remote = find_records_remote(repo)?;
    let path = get_fetch_marker_path(repo, namespace);
    if log_dropped_error(fs::read_to_string(&path), "read the fetch marker")? != remote {
        return None;
    }
    let modified_time = fs::metadata(path).and_then(|metadata| metadata.modified());
    let modified_time = log_dropped_error(modified_time, "read the fetch marker's modification time")?;
    log_dropped_error(jiff::Timestamp::try_from(modified_time), "convert the fetch marker's time").map(Timestamp::from)
}
