//! Helpers for the external tools that `.ci/peers` installs. A test that needs one is `#[ignore]`d, and fails without
//! it.

use std::env;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

const WAIT_TIMEOUT: Duration = Duration::from_secs(90);

/// Resolves `path` in the external tool directory, such as `conda/bin/ntfy`, `npm/node_modules/.bin` or
/// `python/bin/pre-commit`.
#[track_caller]
pub fn get_external_tool_path(path: &str) -> PathBuf {
    let cache_directory =
        env::var_os("XDG_CACHE_HOME").map_or_else(|| env::home_dir().unwrap().join(".cache"), PathBuf::from);
    let root =
        env::var_os("MAJORDOMUS_PEERS").map_or_else(|| cache_directory.join("git-majordomus/peers"), PathBuf::from);
    let path = root.join(path);
    assert!(path.exists(), "{} is missing; run .ci/peers", path.display());
    path
}

/// Returns a loopback port that was unused at the time of the call.
pub fn find_free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Polls until `probe` returns a value. Panics after [`WAIT_TIMEOUT`].
#[track_caller]
pub fn wait_until<T>(description: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + WAIT_TIMEOUT;
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(Instant::now() < deadline, "timed out after {WAIT_TIMEOUT:?} waiting for {description}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A background process that is killed on drop.
pub struct Daemon(pub Child);

impl Daemon {
    pub fn spawn_command(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
