//! Invalid, deeply nested or exponentially expanding input must report a problem, and never crash, hang or pass as
//! clean.

use git_majordomus::shell::{AnalysisOptions, AnalysisProblemKind, Dialect, analyze_source, list_invocations};

/// Asserts that `source` exceeds a limit. Like a scan, tests run on threads with the default 2 MiB stack.
#[track_caller]
fn assert_exceeds_limit(source: &str) {
    let problems = analyze_source(source, &AnalysisOptions::for_terminal()).problems;
    assert!(problems.iter().any(|problem| problem.kind == AnalysisProblemKind::Limit), "{source:.60}: {problems:?}");
    assert!(!list_invocations(source, &AnalysisOptions::for_terminal()).problems.is_empty(), "{source:.60}");
}

#[test]
fn deep_nesting_exceeds_limit() {
    for (open, close) in [("( ", " )"), ("{ ", "; }"), ("echo $(", ")"), ("if a; then ", "; fi"), ("echo \"$(", ")\"")]
    {
        let source = format!("{}vim{}", open.repeat(3000), close.repeat(3000));
        assert!(!analyze_source(&source, &AnalysisOptions::for_terminal()).problems.is_empty(), "{open}");
    }
    assert_exceeds_limit(&format!("{}vim", "env ".repeat(20_000)));
    assert_exceeds_limit(&format!("{}vim", "eval ".repeat(2000)));
    assert_exceeds_limit(&format!("{}vim", "a | ".repeat(5000)));
    assert_exceeds_limit("x='eval \"$x\"'; eval \"$x\"");
    let nested_syntax_errors = format!("{}vim{}", "a $(".repeat(30), "\nfi)".repeat(30));
    assert!(!analyze_source(&nested_syntax_errors, &AnalysisOptions::for_terminal()).problems.is_empty());
    // Reach the parser's maximum depth from the walker's maximum depth.
    assert_exceeds_limit(&format!("x='{}a{}; eval \"$x\"'; eval \"$x\"", "( ".repeat(95), " )".repeat(95)));
}

#[test]
fn exponential_expansion_exceeds_limit_or_is_memoized() {
    assert_exceeds_limit(&build_doubling_script(""));
    assert_exceeds_limit(&build_doubling_script("\"$@\" \"$@\""));
    assert_eq!(
        super::find_violated_rules(&build_doubling_script(""), &AnalysisOptions::for_script(Dialect::Bash)).len(),
        1
    );
    assert_eq!(
        super::find_violated_rules(
            &format!("x=ab; {} vim $x", "x=$x$x;".repeat(200)),
            &AnalysisOptions::for_terminal()
        )
        .len(),
        1
    );
}

#[test]
fn analyzes_very_long_line() {
    let source = format!("echo {}; vim {}", "word ".repeat(50_000), "file ".repeat(20_000));
    assert_eq!(super::find_violated_rules(&source, &AnalysisOptions::for_terminal()).len(), 1);
}

#[test]
fn analyzes_commands_before_syntax_error() {
    let analysis = analyze_source("vim f\nif then (\n", &AnalysisOptions::for_terminal());
    assert_eq!((analysis.findings.len(), analysis.problems[0].kind), (1, AnalysisProblemKind::Syntax));
}

#[test]
fn random_input_produces_valid_spans() {
    let fragments = [
        " ",
        " ",
        " ",
        "\n",
        "\r\n",
        ";",
        "|",
        "&",
        "&&",
        "(",
        ")",
        "{ ",
        " }",
        "$(",
        "`",
        "\\`",
        "\"",
        "'",
        "\\",
        "${",
        "$x",
        "$@",
        "<<E\n",
        "\nE\n",
        "<<<",
        ">",
        "<",
        "2>&1",
        "=",
        "é",
        "日",
        "\u{1}",
        "\u{3}",
        "#majordomus",
        "-",
        "--",
        "-é",
        "-it",
        "-c",
        "git ",
        "log ",
        "commit ",
        "config ",
        "sudo ",
        "env ",
        "sh -c ",
        "eval ",
        "xargs ",
        "npm ",
        "run ",
        "docker ",
        "vim ",
        "read ",
        "f() ",
        "f ",
        "find -exec ",
        "python -m",
        "while :; do ",
        "; done",
        "select x in ",
        "[[ ",
        " ]]",
        "$((",
        "@test ",
    ];
    let mut rng = fastrand::Rng::with_seed(7);
    let iteration_count =
        std::env::var("MAJORDOMUS_RANDOM_LINES").map_or(6000, |iteration_count| iteration_count.parse().unwrap());
    for _ in 0..iteration_count {
        let source: String = (0..rng.usize(1..14)).map(|_| rng.choice(fragments).unwrap()).collect();
        let dialect = rng.choice([Dialect::Bash, Dialect::Zsh, Dialect::Bats]).unwrap();
        assert!(
            std::panic::catch_unwind(|| has_valid_spans(&source, dialect)).unwrap_or(false),
            "{dialect:?} {source:?}"
        );
    }
}

#[test]
fn invalid_substitution_is_not_treated_as_empty() {
    for source in ["x=$(vim f\nfi)", "echo \"`vim f\nfi`\"", "cat <(vim f\nfi)", "cat <<E\n$(vim f\nfi)\nE\n"] {
        let analysis = analyze_source(source, &AnalysisOptions::for_terminal());
        assert_eq!(&source[analysis.findings[0].span.clone()], "vim f", "{source}");
        assert_eq!(analysis.problems[0].kind, AnalysisProblemKind::Syntax, "{source}");
    }
    assert_eq!(
        super::find_violated_rules("echo $() `# a remark` $( # another\n)", &AnalysisOptions::for_terminal()),
        []
    );
}

fn build_doubling_script(call: &str) -> String {
    let functions: String =
        (1..60).map(|number| format!("f{number}() {{ f{0} {call}; f{0} {call}; }}\n", number - 1)).collect();
    format!("f0() {{ true; }}\n{functions}f59 a; vim x")
}

fn has_valid_spans(source: &str, dialect: Dialect) -> bool {
    let options = AnalysisOptions { dialect, ..AnalysisOptions::for_terminal() };
    let analysis = analyze_source(source, &options);
    let finding_spans =
        analysis.findings.into_iter().flat_map(|finding| [Some(finding.span), finding.edit.map(|edit| edit.range)]);
    let problems = analysis.problems.into_iter().map(|problem| problem.span);
    let invocation_spans = list_invocations(source, &options).invocations.into_iter().map(|invocation| invocation.span);
    finding_spans
        .flatten()
        .chain(problems)
        .chain(invocation_spans)
        .chain(analysis.comments)
        .all(|span| source.get(span).is_some())
}
