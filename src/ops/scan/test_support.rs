//! Helpers for the unit tests of the scan.

use proptest::test_runner::{Config, RngSeed};

use super::file::FileScan;
use super::policy::ScanPolicy;

pub fn create_proptest_config() -> Config {
    Config { rng_seed: RngSeed::Fixed(14), failure_persistence: None, ..Config::default() }
}

/// Scans `content` as the file at `path` with the default policy.
pub fn scan_content(path: &str, content: impl AsRef<[u8]>) -> FileScan {
    ScanPolicy::default().scan_file(path.into(), content.as_ref()).expect("the file contains shell code")
}

/// Returns the line number and the rule of each finding.
pub fn list_findings(file_scan: &FileScan) -> Vec<(usize, &'static str)> {
    file_scan.findings.iter().map(|finding| (finding.line, finding.rule.as_str())).collect()
}
