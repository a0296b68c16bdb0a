use serde_json::json;

use super::{NO_FINDINGS, create_directory, create_repository, scan_findings};

const BASELINE_PATH: &str = ".majordomus/baseline.txt";

#[test]
fn tighten_lowers_counts_and_never_raises_them() {
    let (_test_env, laptop) = create_repository(&[("b.sh", "less a\nless b\ntop\n"), ("a.sh", "top\n")]);
    laptop.run_cli("scan --write-baseline").assert_exit_code(0);
    assert_eq!(laptop.read_file(BASELINE_PATH), "a.sh:monitor:1\nb.sh:monitor:1\nb.sh:pager:2\n");
    assert_eq!(laptop.run_json("scan", 0)["baselined"], 4);

    laptop.write_file("a.sh", "top\ntop\n");
    assert_eq!(scan_findings(&laptop, ""), ["a.sh:1 monitor", "a.sh:2 monitor"]);

    laptop.write_file("b.sh", "less a\n");
    insta::assert_snapshot!(laptop.run_cli("scan b.sh"), @r"
    exit 10
    --- stdout
    error[stale]: b.sh has 1 pager finding, but the baseline lists 2
    error[stale]: b.sh has 0 monitor findings, but the baseline lists 1

    No new findings in 1 file; 1 in the baseline.
    Baseline findings have been fixed. Lower the baseline, so that they cannot return:
        git majordomus scan --tighten
    ");
    laptop.run_cli("scan --tighten").assert_exit_code(10);
    assert_eq!(laptop.read_file(BASELINE_PATH), "a.sh:monitor:1\nb.sh:pager:1\n");
}

#[test]
fn entry_without_count_allows_any_nonzero_count() {
    let (_test_env, laptop) =
        create_directory(&[("a.sh", "top\ntop\n"), (BASELINE_PATH, "\u{feff}# Debt\r\n\r\n./a.sh:Monitor \r\n")]);
    assert_eq!(scan_findings(&laptop, ""), NO_FINDINGS);
    laptop.write_file("a.sh", "true\n");
    assert_eq!(
        laptop.run_json("scan", 10)["stale"],
        json!([{"path": "a.sh", "rule": "monitor", "listed": null, "found": 0}])
    );
    laptop.run_cli("scan --tighten").assert_exit_code(0);
    assert_eq!(laptop.read_file(BASELINE_PATH), "# Debt\n");
}

#[test]
fn partial_scan_preserves_other_entries() {
    let baseline_text = "a.sh:monitor:5\n# Being rewritten\nb.sh:monitor:5\nbinary.sh:monitor:1\n";
    let (_test_env, laptop) =
        create_repository(&[("a.sh", "top\n"), ("b.sh", "top\n"), ("binary.sh", "\0"), (BASELINE_PATH, baseline_text)]);
    assert_eq!(scan_findings(&laptop, "--staged"), NO_FINDINGS);
    laptop.run_cli("scan --write-baseline b.sh binary.sh").assert_exit_code(0);
    assert_eq!(laptop.read_file(BASELINE_PATH), baseline_text.replace("b.sh:monitor:5", "b.sh:monitor:1"));
    laptop.run_shell("git rm -q a.sh");
    assert_eq!(
        laptop.run_json("scan --staged", 10)["stale"],
        json!([{"path": "a.sh", "rule": "monitor", "listed": 5, "found": 0}])
    );
}

#[cfg(unix)]
#[test]
fn special_paths_round_trip_through_custom_baseline_file() {
    let mut files =
        ["a:pager:1.sh", "#b.sh", " c.sh", "d\ne.sh", "é\u{202e}.sh", "f\\g.sh"].map(|path| (path, "top\n")).to_vec();
    files.push((".majordomus/config.toml", "[scan]\nbaseline = './ci/debt.txt'\n"));
    let (_test_env, laptop) = create_repository(&files);
    laptop.run_cli("scan --write-baseline").assert_exit_code(0).assert_output_contains("ci/debt.txt");
    assert_eq!(laptop.read_file("ci/debt.txt").lines().count(), 6);
    assert_eq!(laptop.run_json("scan", 0)["baselined"], 6);
}

#[test]
fn accepts_cr_line_endings() {
    let (_test_env, laptop) =
        create_directory(&[("a.sh", "top\nless a\n"), (BASELINE_PATH, "a.sh:monitor:1\ra.sh:pager\r")]);
    assert_eq!(laptop.run_json("scan", 0)["baselined"], 2);
}
