//! The paths of the policy files, relative to the project root.

pub const CONFIG_DIRECTORY: &str = ".majordomus";
pub const CONFIG_PATH: &str = ".majordomus/config.toml";
pub const SIGNERS_PATH: &str = ".majordomus/signers";
pub const BASELINE_PATH: &str = ".majordomus/baseline.txt";
