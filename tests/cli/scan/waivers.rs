use super::{NO_FINDINGS, create_directory, scan_findings};

fn scan_sample(path: &str, text: &str) -> Vec<String> {
    let (_test_env, laptop) = create_directory(&[(path, &text.replace("ALLOW", "# majordomus: allow"))]);
    scan_findings(&laptop, "").iter().map(|finding| finding[path.len() + 1..].to_owned()).collect()
}

#[test]
fn waiver_covers_its_line_or_the_next_and_no_more() {
    assert_eq!(scan_sample("a.sh", "less a ALLOW pager -- for people\nless b\n"), ["2 pager"]);
    assert_eq!(scan_sample("a.sh", "ALLOW pager -- for people\nless a; top\nless b\n"), ["2 monitor", "3 pager"]);
    assert_eq!(
        scan_sample("a.sh", "ALLOW pager -- for people\nALLOW monitor, editor -- too\nless a; top; vim\n"),
        NO_FINDINGS
    );
    assert_eq!(scan_sample("a.sh", "ALLOW pager -- for people\ncat a \\\n  | less\n"), NO_FINDINGS);
    assert_eq!(scan_sample("a.sh", "less \\\n  a ALLOW pager -- for people\n"), NO_FINDINGS);
    assert_eq!(scan_sample("a.sh", "echo 'ALLOW pager -- in a string'; less a\n"), ["1 pager"]);
}

#[test]
fn invalid_waiver_is_a_finding_and_waives_nothing() {
    for waiver in ["ALLOW pager", "ALLOW pager --", "ALLOW pager because", "ALLOW"] {
        assert_eq!(scan_sample("a.sh", &format!("{waiver}\nless a\n")), ["1 waiver-without-reason", "2 pager"]);
    }
    for waiver in ["ALLOW editor -- why", "ALLOW pagre -- why", "ALLOW -- why"] {
        assert_eq!(scan_sample("a.sh", &format!("{waiver}\nless a\n")), ["1 unused-waiver", "2 pager"]);
    }
    assert_eq!(scan_sample("a.sh", "ALLOW pager -- why\n\nless a\n"), ["1 unused-waiver", "3 pager"]);
}

#[test]
fn accepts_waiver_comments_in_every_file_kind() {
    let workflow = "jobs:\n a:\n  steps:\n  - run: top ALLOW monitor -- why\n  ALLOW monitor -- why\n  - run: |\n      top\n      top\n      ALLOW monitor -- why\n      top\n";
    assert_eq!(scan_sample(".github/workflows/a.yml", workflow), ["8 monitor"]);
    assert_eq!(
        scan_sample(".gitlab-ci.yml", "a:\n script:\n  ALLOW monitor -- why\n  - top\n  - top\n"),
        ["5 monitor"]
    );
    assert_eq!(
        scan_sample("Makefile", "a:\nALLOW monitor -- why\n\ttop\n\t@ALLOW monitor -- why\n\ttop\n\ttop\n"),
        ["6 monitor"]
    );
    let dockerfile =
        "FROM a\nALLOW monitor -- why\nRUN true && \\\n top\nRUN true && \\\n ALLOW monitor -- why\n top && \\\n top\n";
    assert_eq!(scan_sample("Dockerfile", dockerfile), ["8 monitor"]);
    assert_eq!(
        scan_sample("package.json", "{\"scripts\": {\"a\": \"top ALLOW monitor -- why\",\n\"b\": \"top\"}}"),
        ["2 monitor"]
    );
}

#[test]
fn report_lists_active_waivers() {
    let (_test_env, laptop) =
        create_directory(&[("a.sh", "true\ntop # majordomus: allow monitor -- the operator watches\n")]);
    let expected =
        serde_json::json!([{"path": "a.sh", "line": 2, "rule": "monitor", "reason": "the operator watches"}]);
    assert_eq!(laptop.run_json("scan", 0)["waivers"], expected);
}
