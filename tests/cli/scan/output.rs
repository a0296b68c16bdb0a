//! Tests the output formats of `scan`, and the `explain` command.

use std::fmt::Write;
use std::path::Path;

use serde_json::{Value, json};

use super::create_directory;
use crate::support::{CliOutput, Machine, create_fake_token, get_external_tool_path};

#[test]
fn text_underlines_the_command() {
    let (_test_env, laptop) =
        create_directory(&[("ci/release.sh", "#!/bin/sh\n\techo 漢字 && git log -3 # recent\n"), ("ok.sh", "true\n")]);
    let message = laptop.run_json("scan", 10)["findings"][0]["message"].as_str().unwrap().to_owned();
    insta::assert_snapshot!(laptop.run_cli("scan").to_string().replace(&message, "MESSAGE"), @r"
    exit 10
    --- stdout
    error[pager-blocks]: MESSAGE
     --> ci/release.sh:2:13
      |
    2 |     echo 漢字 && git log -3 # recent
      |                  ^^^^^^^^^^
      = fix: git --no-pager log -3

    1 finding in 1 of 2 files.
    1 can be rewritten safely:
        git majordomus scan --fix
    For a rule's reason and remedy, and how to waive it:
        git majordomus explain pager-blocks
    ");
    assert_eq!(laptop.run_cli("scan ok.sh").assert_exit_code(0).stdout, "No findings in 1 file.\n");
}

#[cfg(unix)]
#[test]
fn no_format_outputs_credentials_or_control_characters() {
    let secret = create_fake_token();
    let script = format!(
        "A={secret}; npx deploy {secret} '\x1b[2J\u{202e}'\ntop # majordomus: allow monitor -- {secret}\necho {secret} {}; top\n",
        "x".repeat(50)
    );
    let (_test_env, laptop) = create_directory(&[("a\x1b\n::error::.sh", &script)]);
    for format in ["text", "json", "sarif", "github"] {
        let output = laptop.run_cli(&format!("scan --format {format}")).assert_exit_code(10);
        output
            .assert_output_contains("[masked]")
            .assert_output_excludes(&secret[20..])
            .assert_output_excludes("\x1b")
            .assert_output_excludes("\u{202e}")
            .assert_output_excludes("\n::error::");
    }
}

#[test]
fn github_annotations_escape_their_properties() {
    let (_test_env, laptop) =
        create_directory(&[("a,b.sh", "  git log --format=%h\n"), (".majordomus/baseline.txt", "c.sh:pager\n")]);
    let output = laptop.run_cli("scan --format github").assert_exit_code(10);
    let lines: Vec<_> = output.stdout.lines().collect();
    assert!(lines[0].starts_with("::error file=a%2Cb.sh,line=1,col=3,endColumn=21,title=pager-blocks::"), "{output}");
    assert!(lines[0].ends_with("%0Afix: git --no-pager log --format=%25h"), "{output}");
    assert!(lines[1].starts_with("::error file=.majordomus/baseline.txt,title=stale::c.sh has 0"), "{output}");
}

#[test]
fn sarif_locates_each_result_and_describes_its_rule() {
    let (_test_env, laptop) = create_directory(&[("my dir/é.sh", "true\n  top\n"), ("b.sh", "\0")]);
    let log = laptop.run_cli("scan --format sarif").assert_exit_code(10).parse_json();
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    assert_eq!((&log["version"], &result["ruleId"]), (&json!("2.1.0"), &json!("monitor")));
    assert_eq!(run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"], "monitor");
    let location = &result["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "my%20dir/%C3%A9.sh");
    assert_eq!(location["region"], json!({"startLine": 2, "startColumn": 3, "endLine": 2, "endColumn": 6}));
    assert_eq!(run["invocations"][0]["toolExecutionNotifications"][0]["descriptor"]["id"], "file_binary");
}

fn validate_sarif(laptop: &Machine, schema: &Path, log: &str) -> CliOutput {
    laptop.write_file("log.sarif", log);
    let python = get_external_tool_path("python/bin/python");
    laptop.try_run_shell(&format!("'{}' -m jsonschema --instance log.sarif '{}'", python.display(), schema.display()))
}

#[test]
#[ignore = "needs jsonschema and the SARIF schema; run .ci/peers"]
fn sarif_is_valid_under_its_schema() {
    let (_test_env, laptop) = create_directory(&[
        ("my dir/é.sh", "git log \\\n  --format='[a](b) {0}'\ntrue # majordomus: allow pager\n"),
        ("broken.sh", "if\n"),
        ("clean.sh", "true\n"),
        (".majordomus/baseline.txt", "gone.sh:pager\n"),
    ]);
    let schema = get_external_tool_path("npm/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
    validate_sarif(&laptop, &schema, &laptop.run_cli("scan --format sarif clean.sh").assert_exit_code(0).stdout)
        .assert_exit_code(0);
    let log = laptop
        .run_cli("scan --format sarif")
        .assert_exit_code(10)
        .assert_output_contains("parse_incomplete")
        .assert_output_contains("stale")
        .stdout;
    validate_sarif(&laptop, &schema, &log).assert_exit_code(0);
    validate_sarif(&laptop, &schema, &log.replace("startLine", "firstLine"))
        .assert_exit_code(1)
        .assert_output_contains("firstLine");
}

#[test]
fn explain_gives_the_reason_and_the_remedy() {
    let (_test_env, laptop) = create_directory(&[]);
    laptop
        .run_cli("explain Pager-Blocks")
        .assert_exit_code(0)
        .assert_output_contains("start a pager")
        .assert_output_contains("--no-pager")
        .assert_output_contains("allow pager-blocks --");
    laptop.run_cli("explain").assert_exit_code(0).assert_output_contains("unused-waiver");
    laptop.run_cli("explain pagre").assert_exit_code(2).assert_output_contains("there is no rule `pagre`");
}

fn expect_string(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

/// Set `UPDATE_DOCS=1` to regenerate `docs/rules.md`.
#[test]
fn rule_reference_matches_explain_output() {
    let (_test_env, laptop) = create_directory(&[]);
    let report = laptop.run_json("explain", 0);
    let mut table = "# Rules\n\n`git majordomus explain RULE` prints the same text. [scan.md](scan.md) covers waivers and settings.\n\n| Rule | Finds |\n|---|---|\n".to_owned();
    let mut sections = String::new();
    for rule in report["rules"].as_array().unwrap() {
        let [id, summary, reason, remedy, default_scope] =
            ["rule", "summary", "reason", "remedy", "applies"].map(|key| expect_string(&rule[key]));
        let [positive_examples, negative_examples] = ["finds", "passes"]
            .map(|key| rule[key].as_array().unwrap().iter().map(expect_string).collect::<Vec<_>>().join("\n"));
        writeln!(table, "| [`{id}`](#{id}) | {summary} |").unwrap();
        writeln!(sections, "\n## {id}\n\n{summary}. {reason}\n\n{remedy}\n\n{default_scope}\n\n```sh\n# Found\n{positive_examples}\n\n# Passes\n{negative_examples}\n```").unwrap();
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, table.clone() + &sections).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == table + &sections,
        "docs/rules.md is out of date; run this test with UPDATE_DOCS=1"
    );
}

#[test]
fn long_report_separates_all_findings_with_one_blank_line() {
    let (_test_env, laptop) = create_directory(&[("a.sh", &"top\n".repeat(2001))]);
    let report = laptop.run_cli("scan").assert_exit_code(10).stdout;
    assert_eq!((report.matches("\n\nerror[monitor]").count(), report.matches("\n\n\n").count()), (2000, 0));
}

#[test]
fn other_commands_reject_scan_only_formats() {
    let (_test_env, laptop) = super::create_repository(&[("a.sh", "top\n")]);
    for arguments in ["check top --format sarif", "explain pager --format github", "continuity status --format sarif"] {
        laptop.run_cli(arguments).assert_exit_code(2).assert_output_contains("only to `scan`");
    }
}
