//! Tests the library API for callers that select the blobs to scan.

use git_majordomus::git::{FileMode, Repo};
use git_majordomus::ops::scan::ScanPolicy;
use git_majordomus::policy::ConfigSource;

use super::create_repository;

#[test]
fn policy_from_a_tree_scans_blobs_in_order() {
    let (_test_env, laptop) = create_repository(&[
        (".majordomus/baseline.txt", "a.sh:monitor:2\nb.sh:pager\n"),
        (".majordomus/config.toml", "[scan]\nexclude = ['vendor']\n"),
        ("a.sh", "top\nless a # majordomus: allow pager -- for people\n"),
        ("notes", "top\n"),
        ("vendor/b.sh", "top\n"),
    ]);
    let repo = Repo::discover_from(&laptop.working_directory).unwrap();
    let tree = laptop.run_shell("git rev-parse HEAD^{tree}").parse().unwrap();
    let policy = ScanPolicy::load(ConfigSource::Tree(&repo, tree)).unwrap();
    let baseline_keys = [("a.sh", "monitor"), ("a.sh", "pager"), ("b.sh", "pager")];
    assert_eq!(
        baseline_keys.map(|(path, rule)| policy.get_allowed_count(path, rule.parse().unwrap())),
        [2, 0, usize::MAX]
    );
    let paths = ["notes", "main.c", "vendor/b.sh"];
    assert_eq!(paths.map(|path| policy.is_scan_candidate(path.into(), FileMode::Regular)), [true, false, false]);

    let files =
        ["notes", "a.sh", "vendor/b.sh"].map(|path| (path.into(), repo.find_tree_file(tree, path).unwrap().unwrap()));
    let scans = policy.scan_blobs(&repo, &files).into_iter();
    let counts: Vec<_> = scans.map(|scan| scan.map(|scan| (scan.findings.len(), scan.waivers.len()))).collect();
    assert_eq!(counts, [None, Some((1, 1)), None]);
}
