//! Chunked parsing and the fast path for literal lines must give the same results as parsing the entire script.

use git_majordomus::shell::{AnalysisOptions, Dialect, ShellRule, ShellRuleSet, analyze_source, list_invocations};

use super::find_violated_rules;

/// Disables chunked parsing, because `expand_aliases` lets one statement change how the next is parsed.
const DISABLE_CHUNKING_SUFFIX: &str = "\n\n# expand_aliases\n";

/// Script fragments. Many contain lines that only resemble the end of a block or a literal command.
const STATEMENTS: &[&str] = &[
    "",
    "# less is more",
    "  # majordomus: allow pager -- for people",
    "top # majordomus: allow monitor -- for people",
    "git log -3",
    "\tgit  'log' \"--format=%h é\"  ",
    "g'i't l\"og\" '' \\\n  --stat \\\n",
    "git log\\\n-x",
    "git log 'it'\\''s' | cat",
    "git log \"$(vim)\" \"\\\"\" \"`top`\"",
    "git log 'a\n}\nvim\n'",
    "rm -i {a,b} *.c ~",
    "sh -c 'true\nless f\n'",
    "eval \"vim f\"",
    "echo a#b '#' # c",
    "export GIT_PAGER=cat",
    "unset GIT_PAGER",
    "PAGER=cat git diff",
    "time git show",
    "local x=vim",
    "x=less",
    "$x f",
    "show() {\n  git diff\n}",
    "show() {\nif a; then\nb\nfi\nnano\n}",
    "function show\n{\n  more \"$@\"\n}",
    "show one",
    "show >out",
    "cat <<EOF\n}\nvim\nfi\nless f\nEOF",
    "cat <<'E' | sh\n}\nvim\nE",
    "echo \"\ndone\nhtop\n\"",
    "y=$(\nif a; then\nb\nfi\ngit log\n)",
    "{\nif a; then b\nfi\ngit log\n} >out",
    "if a; then\n  man ls\nfi",
    "if a; then\n{ b\n}\nelse\nwatch ls\nfi",
    "case $1 in\na) {\nb\n}\nesac",
    "while true; do\n  sleep 1\ndone",
    "true &&\nemacs",
    "tail -f log &",
    "wait",
    "list=(\nfi\nvim\n)",
];

/// Unusual or invalid fragments. A generated script contains at most one.
const EDGE_CASE_STATEMENTS: &[&str] =
    &["fi", "echo 'open", "cat <<NEVER", "exit 0\nproc x {} {\n}\n)", "exit", "echo ${(f)x} *(N)", "ls \\"];

#[test]
fn chunked_and_unchunked_parsing_are_equivalent() {
    let mut rng = fastrand::Rng::with_seed(11);
    let mut finding_count = 0;
    let mut invalid_script_count = 0;
    for _ in 0..150 {
        let mut statements: Vec<_> = (0..rng.usize(40..70)).map(|_| *rng.choice(STATEMENTS).unwrap()).collect();
        if rng.usize(..4) == 0 {
            statements.insert(rng.usize(..=statements.len()), rng.choice(EDGE_CASE_STATEMENTS).unwrap());
        }
        // Both sources have the same length, so problems reported at EOF have the same span.
        let [chunked_source, unchunked_source] = [&DISABLE_CHUNKING_SUFFIX.replace('_', "-"), DISABLE_CHUNKING_SUFFIX]
            .map(|suffix| statements.join("\n") + suffix);
        let options = AnalysisOptions {
            rules: ShellRuleSet::all(),
            ..AnalysisOptions::for_script(rng.choice([Dialect::Bash, Dialect::Bash, Dialect::Zsh]).unwrap())
        };
        let analysis = analyze_source(&chunked_source, &options);
        assert_eq!(analysis, analyze_source(&unchunked_source, &options), "{chunked_source}");
        assert_eq!(
            format_invocations(&chunked_source, &options),
            format_invocations(&unchunked_source, &options),
            "{chunked_source}"
        );
        finding_count += analysis.findings.len();
        invalid_script_count += usize::from(!analysis.problems.is_empty());
    }
    assert!(
        finding_count > 1000 && (3..50).contains(&invalid_script_count),
        "{finding_count} findings, {invalid_script_count} invalid scripts"
    );
}

#[test]
fn analyzes_many_short_commands() {
    // A single line cannot be split into chunks.
    assert_eq!(
        find_violated_rules(&("a;".repeat(60_000) + "vim"), &AnalysisOptions::for_terminal()),
        [ShellRule::Editor]
    );
}

#[test]
fn analyzes_many_functions_with_pagers() {
    let source: String = (0..6000).map(|number| format!("f{number}() {{\n\tless x\n}}\n")).collect();
    assert_eq!(find_violated_rules(&source, &AnalysisOptions::for_script(Dialect::Bash)).len(), 6000);
}

fn format_invocations(source: &str, options: &AnalysisOptions) -> String {
    format!("{:?}", list_invocations(source, options).invocations).replace("d_a", "d-a")
}
