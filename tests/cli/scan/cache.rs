//! Tests that a cached scan reports the same results as an uncached scan.

use super::{create_repository, scan_findings};
use crate::support::{Machine, TestEnvironment, corrupt_random_file, create_fake_token};

const CACHE_DIRECTORY: &str = ".git/majordomus/cache";
const SCRIPT_CONTENTS: [&str; 6] = [
    "echo fine\n",
    "git log   \n",
    "less a.txt\n",
    "less a # majordomus: allow pager -- for people\n",
    "if then fi (\nless a\n",
    "curl https://example.com\n",
];

fn create_project() -> (TestEnvironment, Machine) {
    let paths: Vec<_> = (0..20).map(|index| format!("part{}/{index}.sh", index % 2)).collect();
    create_repository(&paths.iter().map(String::as_str).zip(SCRIPT_CONTENTS.into_iter().cycle()).collect::<Vec<_>>())
}

fn collect_reports(laptop: &Machine, scope: &str) -> [String; 2] {
    ["text", "json"].map(|format| laptop.run_cli(&format!("scan {scope} --format {format}")).to_string())
}

#[test]
fn warm_cold_and_corrupt_caches_give_identical_reports() {
    let (_test_env, laptop) = create_project();
    let mut rng = fastrand::Rng::with_seed(5);
    let settings = ["", "disable = ['pager']", "enable = ['unbounded-network']", "interactive = ['part0']"];
    laptop.run_cli("scan");
    for step in 0..30 {
        let index = rng.usize(..20);
        match rng.u8(..4) {
            0 => laptop.write_file(".majordomus/config.toml", format!("[scan]\n{}", settings[rng.usize(..4)])),
            1 => corrupt_random_file(&laptop.working_directory.join(CACHE_DIRECTORY), &mut rng),
            _ => laptop.write_file(
                &format!("part{}/{index}.sh", index % 2),
                SCRIPT_CONTENTS[rng.usize(..SCRIPT_CONTENTS.len())],
            ),
        }
        let scope = ["", "part0", "part1"][rng.usize(..3)];
        let warm_reports = collect_reports(&laptop, scope);
        laptop.run_shell(&format!("mv {CACHE_DIRECTORY} ../aside"));
        assert_eq!(warm_reports[0], collect_reports(&laptop, scope)[0], "step {step}");
        laptop.run_shell(&format!("rm -r {CACHE_DIRECTORY}"));
        assert_eq!(warm_reports[1], laptop.run_cli(&format!("scan {scope} --format json")).to_string(), "step {step}");
        laptop.run_shell(&format!("rm -r {CACHE_DIRECTORY} && mv ../aside {CACHE_DIRECTORY}"));
    }
}

#[test]
fn detects_edit_with_unchanged_size_and_mtime() {
    let (_test_env, laptop) = create_project();
    laptop.run_cli("scan").assert_output_excludes("part0/0.sh");
    laptop.run_shell("cp -p part0/0.sh ../before && echo 'less fine' >part0/0.sh && touch -r ../before part0/0.sh");
    laptop.run_cli("scan").assert_output_contains("part0/0.sh:1");
}

#[test]
fn cached_findings_are_fixed_counted_and_masked() {
    let (_test_env, laptop) = create_project();
    laptop.run_shell("git grep -l 'if then' | xargs git rm -q");
    laptop.write_file("part0/0.sh", format!("less {}\n", create_fake_token()));
    let initial_findings = scan_findings(&laptop, "");
    let cache = std::fs::read(laptop.working_directory.join(CACHE_DIRECTORY).join("scan")).unwrap();
    let cache = String::from_utf8_lossy(&cache);
    assert!(laptop.run_shell(&format!("ls -l {CACHE_DIRECTORY}/scan")).starts_with("-rw-------"));
    assert!(cache.contains("[masked]") && !cache.contains(&create_fake_token()));

    laptop.run_cli("scan --fix").assert_output_contains("Fixed 4 findings");
    assert_eq!(scan_findings(&laptop, "").len(), initial_findings.len() - 4);
}

fn is_path_cached(laptop: &Machine, path: &str) -> bool {
    laptop.try_run_shell(&format!("grep -q {path} {CACHE_DIRECTORY}/scan")).status == 0
}

#[test]
fn evicts_deleted_file_from_cache() {
    let (_test_env, laptop) = create_project();
    laptop.run_cli("scan");
    laptop.run_shell("git rm -q part0/2.sh part1/1.sh");
    laptop.run_cli("scan part0");
    assert!(!is_path_cached(&laptop, "part0/2.sh") && is_path_cached(&laptop, "part1/1.sh"));
}
