//! The test environment: simulated machines with separate home directories that share a bare remote.

mod corruption;
mod environment;
mod external_tools;
mod forge;
mod machine;
mod ntfy;

pub use corruption::corrupt_random_file;
pub use environment::TestEnvironment;
pub use external_tools::{Daemon, find_free_port, get_external_tool_path, wait_until};
pub use forge::{ForgedRecord, TestKey, compute_record_id, create_fake_token};
pub use machine::{CliOutput, Machine, get_codes};
pub use ntfy::{NtfyTestServer, send_http_request};
