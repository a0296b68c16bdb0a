//! Tests that one mutation of a blocking command removes its finding, and that reverting the mutation restores it.

use super::{create_directory, scan_findings};

const NON_BLOCKING_FORMS: [&str; 7] = [
    "COMMAND | cat",
    "COMMAND >out.txt",
    "out=$(COMMAND)",
    "out=`COMMAND`",
    "{ COMMAND; } | cat",
    "GIT_PAGER=cat COMMAND",
    "git --no-pager ARGUMENTS",
];
const BLOCKING_FORMS: [&str; 5] =
    ["COMMAND", "COMMAND 2>err.txt", "COMMAND </dev/null", "true | COMMAND", "CI=true COMMAND"];
const CONTEXT_TEMPLATES: [&str; 5] =
    ["LINE", "true && LINE", "if true; then LINE; fi", "for a in b; do LINE; done", "(cd sub; LINE)"];

fn format_lines(lines: &[String], format_line: fn(&String) -> String) -> String {
    lines.iter().map(format_line).collect()
}

fn list_expected_findings(path: &str) -> impl Iterator<Item = String> {
    (0..60).map(move |pair_index| format!("{path}:{} pager-blocks", 2 * pair_index + 3))
}

#[test]
fn pipe_a_redirection_a_capture_or_no_pager_clears_the_finding() {
    let mut rng = fastrand::Rng::with_seed(7);
    let mut lines = Vec::new();
    for _ in 0..60 {
        let arguments = rng.choice(["log", "log --oneline -5", "diff HEAD", "show", "blame notes"]).unwrap();
        let context_template = rng.choice(CONTEXT_TEMPLATES).unwrap();
        for form in [rng.choice(NON_BLOCKING_FORMS).unwrap(), rng.choice(BLOCKING_FORMS).unwrap()] {
            lines.push(
                context_template
                    .replace("LINE", form)
                    .replace("COMMAND", "git ARGUMENTS")
                    .replace("ARGUMENTS", arguments),
            );
        }
    }
    let files = [
        ("Makefile", format!("all:\n{}", format_lines(&lines, |line| format!("\t{}\n", line.replace('$', "$$"))))),
        ("a.sh", format!("#!/bin/sh\n{}", format_lines(&lines, |line| format!("{line}\n")))),
        (
            "package.json",
            format!("{{\"scripts\": {{\n{}\"z\": \"\"}}}}", format_lines(&lines, |line| format!("\"a\": {line:?},\n"))),
        ),
    ];
    let (_test_env, laptop) = create_directory(&files.each_ref().map(|(path, text)| (*path, text.as_str())));
    assert_eq!(
        scan_findings(&laptop, ""),
        files.iter().flat_map(|(path, _)| list_expected_findings(path)).collect::<Vec<_>>()
    );
}

#[test]
fn self_test_finds_exactly_the_positive_examples() {
    let (_test_env, laptop) = create_directory(&[]);
    let report = laptop.run_json("scan --self-test", 0);
    assert!(report["planted"].as_u64().unwrap() > 100 && report["twins"].as_u64().unwrap() > 100, "{report}");
    assert_eq!((&report["found"], &report["false_alarms"]), (&report["planted"], &0.into()));
}
