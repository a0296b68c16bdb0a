//! Tests that invalid input is reported with its cause, and never crashes the scan or passes silently.

use super::{create_directory, get_findings, scan_findings};
use crate::support::get_codes;

/// Asserts that scanning `content` gives one diagnostic with `expected_code` that mentions `path` and `cause`. Returns
/// the finding count.
#[track_caller]
fn assert_incomplete_scan(path: &str, content: impl AsRef<[u8]>, expected_code: &str, cause: &str) -> usize {
    let (_test_env, laptop) = create_directory(&[]);
    laptop.write_file(path, content);
    let report = laptop.run_cli("scan --format json").parse_json();
    assert_eq!(get_codes(&report["diagnostics"]), [expected_code], "{report}");
    let message = report["diagnostics"][0]["message"].as_str().unwrap();
    assert!(message.contains(path) && message.contains(cause), "{message}");
    assert_eq!(report["incomplete"], 1);
    get_findings(&report).len()
}

#[test]
fn scans_up_to_the_first_syntax_error() {
    assert_eq!(assert_incomplete_scan("a.sh", "top\necho 'open\n", "parse_incomplete", "line 2"), 1);
    assert_eq!(
        assert_incomplete_scan(
            ".gitlab-ci.yml",
            "a:\n  script: top\nb: c: d\n",
            "parse_incomplete",
            "line 3: this is not valid YAML"
        ),
        1
    );
    assert_eq!(
        assert_incomplete_scan(
            "package.json",
            "{\"scripts\": {\"a\": \"top\"\n\"b\": \"top\"}}",
            "parse_incomplete",
            "line 2: this is not valid JSON"
        ),
        2
    );
    assert_eq!(
        assert_incomplete_scan("Dockerfile", "FROM a\nRUN <<EOF\ntop\n", "parse_incomplete", "line 2: no line `EOF`"),
        1
    );
    assert_eq!(
        assert_incomplete_scan("Makefile", "a:\n\ttop\ndefine b\n", "parse_incomplete", "line 3: no `endef`"),
        1
    );
}

#[test]
fn reports_binary_and_oversized_files() {
    assert_eq!(assert_incomplete_scan("a.sh", b"\x7fELF\0\0\ntop\n", "file_binary", "binary"), 0);
    assert_eq!(
        assert_incomplete_scan("a.sh", [&b"top\nexit\n"[..], &[0; 99], b"\nvi\n"].concat(), "file_binary", "line 3"),
        1
    );
    assert_eq!(
        assert_incomplete_scan(
            "installer",
            format!("#!/bin/sh\n{}", "top\n".repeat(2 << 20)),
            "file_too_large",
            "8 MiB"
        ),
        0
    );
}

#[test]
fn findings_are_independent_of_encoding() {
    let (_test_env, laptop) = create_directory(&[]);
    laptop.write_file("latin.sh", b"# caf\xe9\ntop\n");
    laptop.write_file("mac.mk", b"all:\r\ttop\r");
    laptop.write_file("nul.sh", b"true\n\0top\n");
    laptop.write_file(
        "wide",
        "\u{feff}#!/bin/sh\r\ntop\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    assert_eq!(
        scan_findings(&laptop, ""),
        ["latin.sh:2 monitor", "mac.mk:2 monitor", "nul.sh:2 monitor", "wide:2 monitor"]
    );
}

#[test]
fn limits_nesting_depth_and_expansion_size() {
    assert_incomplete_scan(
        "a.sh",
        format!("{}top{}", "$(".repeat(50_000), ")".repeat(50_000)),
        "parse_incomplete",
        "line 1",
    );
    assert_incomplete_scan(".gitlab-ci.yml", "[".repeat(50_000), "parse_incomplete", "line 1");
    assert_incomplete_scan("package.json", "[".repeat(50_000), "parse_incomplete", "line 1");
    let nested_variables: String =
        (0..7).map(|level| format!("V{level} = {}\n", format!("$(V{})", level + 1).repeat(20))).collect();
    assert_incomplete_scan(
        "Makefile",
        format!("{nested_variables}V7 = {}\nall:\n\t$(V0)\n", "x".repeat(9999)),
        "parse_incomplete",
        "expands to more than 32 MiB",
    );

    let anchors: String = (1..60).map(|level| format!(".a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1)).collect();
    let pipeline = format!(
        ".a0: &a0 [top]\n{anchors}job: &job\n  <<: *job\n  extends: job\n  script: [*a59, !reference [job, script]]\n"
    );
    let (_test_env, laptop) =
        create_directory(&[(".gitlab-ci.yml", &pipeline), ("Makefile", "A = $(A)\nall:\n\ttop; $(A)\n")]);
    assert_eq!(scan_findings(&laptop, ""), [".gitlab-ci.yml:1 monitor", "Makefile:3 monitor"]);
}

#[test]
fn truncates_excerpt_of_long_line() {
    let (_test_env, laptop) = create_directory(&[("a.sh", &format!("echo {0}; top; echo {0}\n", "é".repeat(200_000)))]);
    let run = laptop
        .run_cli("scan")
        .assert_exit_code(10)
        .assert_output_contains("a.sh:1:200008")
        .assert_output_contains("é; top; echo é");
    assert!(run.stdout.len() < 1000, "{run}");
}

#[test]
fn invalid_policy_fails_the_scan_and_is_not_modified() {
    let (config, baseline) = (".majordomus/config.toml", ".majordomus/baseline.txt");
    for (path, text, cause) in [
        (config, "[scan\n", "line 1"),
        (config, "[scan]\nexclud = []\n", "exclud"),
        (config, "[scan]\nexclude = ['a[']\n", "`a[` is not a pattern"),
        (config, "[scan]\nenable = ['pagre']\n", "no rule `pagre`"),
        (config, "[scan]\nenable = ['pager']\ndisable = ['pager']\n", "in disable too"),
        (config, "[scan]\nbaseline = '../elsewhere'\n", "not a path inside the project"),
        (baseline, "a.sh:pager:1\n<<<<<<< HEAD\n", "line 2"),
        (baseline, "a.sh:pager:-1\n", "not a whole number"),
        (baseline, "a.sh:pagre:1\n", "no rule `pagre`"),
        (baseline, "a.sh:pager:1\na.sh:pager:2\n", "listed twice"),
        (baseline, "\0", "not UTF-8"),
    ] {
        let (_test_env, laptop) = create_directory(&[(path, text)]);
        laptop
            .run_cli("scan --write-baseline")
            .assert_exit_code(1)
            .assert_output_contains(path)
            .assert_output_contains(cause);
        assert_eq!(laptop.read_file(path), text);
    }
}

#[test]
fn missing_blob_or_corrupt_index_is_an_error() {
    let (_test_env, laptop) = super::create_repository(&[("a.sh", "top\n")]);
    laptop.run_shell("rm -f .git/objects/$(git rev-parse HEAD:a.sh | sed 's|..|&/|')");
    assert_eq!(get_codes(&laptop.run_json("scan --rev HEAD", 1)["diagnostics"]), ["file_unreadable"]);
    laptop.write_file(".git/index", "DIRC");
    laptop.run_cli("scan").assert_exit_code(1).assert_output_contains("cannot read the index");
}

#[test]
fn randomly_mutated_files_cause_no_panic() {
    const SAMPLES: [(&str, &str); 5] = [
        ("a.sh", "# majordomus: allow pager -- é\nless \"$(git log)\" \\\n a; cat <<E\né\nE\n"),
        (
            "Makefile",
            "export A := é $(shell top)\ndefine B\n\t@less $(1) \\\n\té\nendef\na: ; top # majordomus: allow monitor -- é\n\t$(call B,$$é) ${A}\n",
        ),
        (
            "Dockerfile",
            "FROM a AS b\nRUN --é [\"vim\", \"\\u00e9'\"]\nRUN <<E \\\n# majordomus: allow é\n cat <<-F\ntop\nE\nF\nRUN <<E\ntop\nE\n",
        ),
        (
            "action.yml",
            "runs: &a\n steps:\n - run: \"top \\\n  \\x41 ${{ é }}\" # majordomus: allow é\n - run: >\n    top\n\n     é\n - {<<: *a, run: 'é''; top'}\n",
        ),
        ("package.json", "{\"scripts\": {\"é\": \"top \\\"\\ud83d\\ude00\\n # majordomus: allow é\"}}"),
    ];
    let (_test_env, laptop) = create_directory(&[]);
    let mut rng = fastrand::Rng::with_seed(11);
    for (index, (path, sample)) in SAMPLES.iter().cycle().take(1500).enumerate() {
        let mut text: Vec<_> = sample.chars().collect();
        for _ in 0..rng.usize(1..6) {
            let offset = rng.usize(..=text.len());
            let inserted_character = text.get(rng.usize(..=text.len())).copied().unwrap_or('\r');
            let end = (offset + rng.choice([0, 1, 2, 200]).unwrap()).min(text.len());
            text.splice(offset..end, rng.bool().then_some(inserted_character));
        }
        laptop.write_file(&format!("{index}/{path}"), text.into_iter().collect::<String>());
    }
    assert_eq!(laptop.run_json("scan --fix", 10)["files"], 1500);
}
