//! Tests for the analysis of streams, variables and functions in scripts and agent shells.

use git_majordomus::shell::{AnalysisOptions, Dialect, ShellRule, ShellRuleSet, StdinKind, analyze_source};

use super::find_violated_rules;

fn create_script_options() -> AnalysisOptions<'static> {
    AnalysisOptions::for_script(Dialect::Bash)
}

#[test]
fn reports_positive_examples_but_not_negative_examples() {
    let options = AnalysisOptions { rules: ShellRuleSet::all(), ..create_script_options() };
    for rule in ShellRuleSet::all() {
        assert_eq!(rule.id().parse(), Ok(rule));
        assert_eq!(serde_json::to_value(rule).unwrap(), rule.id());
        for line in rule.get_positive_examples() {
            assert_eq!(find_violated_rules(line, &options), [rule], "{line}");
            assert_eq!(
                find_violated_rules(&analyze_source(line, &options).findings[0].fix, &options),
                [],
                "the fix of {line}"
            );
        }
        for line in rule.get_negative_examples() {
            assert_eq!(find_violated_rules(line, &options), [], "{line}");
        }
    }
}

/// Constructs that preserve the stdout and variables of the command substituted for `@`.
const TRANSPARENT_CONSTRUCTS: [&str; 12] = [
    "{ @\n}",
    "( @\n)",
    "if true; then @\nfi",
    "if @\nthen :; fi",
    "for x in a b; do @\ndone",
    "case $x in (a) @\n;; esac",
    "while test -f x; do @\ndone",
    "true && { @\n}",
    "f#() { @\n}; f#",
    "{ @\n} 2>/dev/null",
    "{ @\n} </dev/null",
    "{ echo git log; @\n}",
];

const PAGER_DISABLING_CONSTRUCTS: [&str; 7] = [
    "{ @\n} | cat",
    "{ @\n} >out",
    "x=$( @\n)",
    "cat <( @\n)",
    "( export GIT_PAGER=cat; @\n)",
    "( exec >out; @\n)",
    "g#() { @\n}; PAGER=cat g#",
];

#[test]
fn disabling_pager_at_any_depth_removes_finding() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..300 {
        let mut layers: Vec<_> = (0..rng.usize(..5)).map(|_| rng.choice(TRANSPARENT_CONSTRUCTS).unwrap()).collect();
        let source = wrap_command("git log", &layers);
        assert_eq!(find_violated_rules(&source, &create_script_options()), [ShellRule::PagerBlocks], "{source}");
        assert_eq!(
            find_violated_rules(&wrap_command("git --no-pager log", &layers), &create_script_options()),
            [],
            "{source}"
        );
        layers.insert(rng.usize(..=layers.len()), rng.choice(PAGER_DISABLING_CONSTRUCTS).unwrap());
        let source = wrap_command("git log", &layers);
        assert_eq!(find_violated_rules(&source, &create_script_options()), [], "{source}");
    }
}

#[test]
fn script_may_read_data_from_stdin() {
    for line in ["read -r line", "while read -r a b; do :; done", "cat", "sort | uniq", "sed s/a/b/"] {
        assert_eq!(find_violated_rules(line, &create_script_options()), [], "{line}");
        assert_eq!(find_violated_rules(line, &AnalysisOptions::for_terminal()), [ShellRule::Prompt], "{line}");
    }
    for line in ["read -rp 'Go? ' a", "read -s secret", "read -n1", "exec 3</dev/tty; read -u 3 a", "cat </dev/tty"] {
        assert_eq!(find_violated_rules(line, &create_script_options()), [ShellRule::Prompt], "{line}");
    }
    assert_eq!(
        find_violated_rules("read -q 'a?Go? '; read -p line", &AnalysisOptions::for_script(Dialect::Zsh)),
        [ShellRule::Prompt]
    );
}

#[test]
fn analyzes_function_at_call_site() {
    for (source, expected_count) in [
        ("show() { git log; }", 1),
        ("show() { git log; }; x=$(show)", 0),
        ("show() { git log; }; x=$(show); show; show", 1),
        ("count() { show | wc -l; }; show() { git log; }", 0),
        ("show() { git log; }; expect 'test \"$(show)\" = x'", 0),
        ("run() { \"$@\"; }; run git status; run git log; run git diff", 2),
        ("quiet() { \"$@\" >/dev/null; }; quiet git log", 0),
        ("setup() { export GIT_PAGER=cat; }; setup; git log", 0),
        ("again() { again; git log; }; again", 1),
    ] {
        assert_eq!(find_violated_rules(source, &create_script_options()).len(), expected_count, "{source}");
    }
}

#[test]
fn unknown_words_suppress_finding_only_if_likely_to_supply_argument() {
    for line in
        ["git commit \"$@\"", "apt-get install $APT_FLAGS jq", "python3 $script", "./scripts/watch x", "info 'Done'"]
    {
        assert_eq!(find_violated_rules(line, &create_script_options()), [], "{line}");
    }
    for line in ["git diff \"$@\"", "apt-get install $package", "sudo \"$@\"", "$SUDO vim x", "\"$(which vim)\" x"] {
        assert_eq!(find_violated_rules(line, &create_script_options()).len(), 1, "{line}");
    }
}

#[test]
fn ci_mode_ignores_terminal_only_prompts() {
    let hosted_options = AnalysisOptions::for_ci(Dialect::Bash, false);
    let self_hosted_options = AnalysisOptions::for_ci(Dialect::Bash, true);
    assert_eq!(
        find_violated_rules("git log; git merge main; vitest; sudo make install; npm start &", &hosted_options),
        []
    );
    assert_eq!(
        find_violated_rules("sudo make install; npx x; npm start", &self_hosted_options),
        [ShellRule::SudoMayPrompt, ShellRule::NpxWithoutYes, ShellRule::NeverExits]
    );
}

#[test]
fn apt_assumes_yes_only_on_hosted_runner() {
    let hosted_options = AnalysisOptions::for_ci(Dialect::Bash, false);
    assert_eq!(find_violated_rules("sudo apt-get install jq", &hosted_options), []);
    assert_eq!(find_violated_rules("apt-get install jq", &hosted_options), [ShellRule::Confirm]);
    assert_eq!(
        find_violated_rules("sudo apt-get install jq", &AnalysisOptions::for_dockerfile(Dialect::Sh)),
        [ShellRule::Confirm]
    );
}

#[test]
fn agent_shell_findings_depend_on_streams_and_variables() {
    let base_options = AnalysisOptions::without_terminal(StdinKind::Null);
    let editor_options = base_options.clone().with_variable("GIT_EDITOR", "true");
    assert_eq!(
        find_violated_rules("git log; cat; python3; sudo ls; npx x; git rebase --continue", &base_options),
        [ShellRule::GitInteractive]
    );
    assert_eq!(find_violated_rules("git rebase --continue; git rebase -i main", &editor_options), []);
    assert_eq!(find_violated_rules("GIT_EDITOR=vim git commit", &editor_options), [ShellRule::GitInteractive]);
    assert_eq!(
        find_violated_rules(
            "git log; git commit",
            &AnalysisOptions::for_terminal().with_variable("PAGER", "cat").with_variable("core.editor", "")
        ),
        []
    );
}

#[test]
fn spans_are_correct_with_bom_and_crlf() {
    let lf_source = "# majordomus: é\nsh -c 'cd d; git \\\n log' 2>&1\ncat <<E\nvim\nE\nenv A=1 vim f # majordomus\n";
    for source in [lf_source.to_owned(), format!("\u{feff}{}", lf_source.replace('\n', "\r\n"))] {
        let analysis = analyze_source(&source, &create_script_options());
        assert_eq!(
            analysis.findings.iter().map(|finding| get_span_text(&source, &finding.span)).collect::<Vec<_>>(),
            ["git \\\n log", "vim f"]
        );
        assert_eq!(
            analysis.comments.iter().map(|span| get_span_text(&source, span)).collect::<Vec<_>>(),
            ["# majordomus: é", "# majordomus"]
        );
    }
}

#[test]
fn parses_other_dialects_and_trailing_payloads() {
    assert_eq!(
        find_violated_rules(
            "@test \"a { b\" {\n  vim f\n}\n@test x { run vim; }\n",
            &AnalysisOptions::for_script(Dialect::Bats)
        ),
        [ShellRule::Editor]
    );
    assert_eq!(find_violated_rules("for f (a b) vim $f\n", &create_script_options()), [ShellRule::Editor]);
    assert_eq!(find_violated_rules("find . -exec vim \\{} \\;", &create_script_options()), [ShellRule::Editor]);
    assert_eq!(find_violated_rules("vim f\nexit 0\n)payload(\nless\n", &create_script_options()), [ShellRule::Editor]);
    assert_eq!(find_violated_rules("echo `echo \\`vim f\\``", &create_script_options()), [ShellRule::Editor]);
}

#[test]
fn variable_before_program_with_subcommand_is_treated_as_prefix() {
    assert_eq!(
        find_violated_rules("$STD apt install curl; $RUN git log", &create_script_options()),
        [ShellRule::Confirm, ShellRule::PagerBlocks]
    );
    for line in ["$STD apt install -y curl", "$DOCKER top web", "$INSTALL vim git", "$GIT diff", "$DIR/run git log"] {
        assert_eq!(find_violated_rules(line, &create_script_options()), [], "{line}");
    }
}

#[test]
fn parses_case_and_here_document_in_substitution() {
    let case = "case $1 in\n a) git log ;;\n b|c) vim ;;\n esac";
    assert_eq!(find_violated_rules(&format!("sort <( {case} ) <(ls)"), &create_script_options()), [ShellRule::Editor]);
    assert_eq!(
        find_violated_rules(
            &format!("while read x; do :; done < <(for a in b; do {case}; done)"),
            &create_script_options()
        ),
        [ShellRule::Editor]
    );
    assert_eq!(
        find_violated_rules(&format!("x=$(if a; then {case}; fi)"), &create_script_options()),
        [ShellRule::Editor]
    );
    assert_eq!(
        find_violated_rules("cat <(cat <<E\nit's )\nE\n); vim # so; do case in; top", &create_script_options()),
        [ShellRule::Editor]
    );
    assert_eq!(find_violated_rules(&format!("ls > >({case})"), &create_script_options()), [ShellRule::PagerBlocks]);
    assert_eq!(find_violated_rules(&format!("echo \"<({case})\" '<({case})'"), &create_script_options()), []);
}

#[test]
fn background_job_writing_to_pipe_blocks_reader() {
    assert_eq!(
        find_violated_rules("(cd web && tail -f log &) 2>&1 | sort", &AnalysisOptions::for_terminal()),
        [ShellRule::NeverExits]
    );
    for line in
        ["(cd web && tail -f log >out 2>&1 &) | sort", "(tail -f log & sleep 1; kill $!) | sort", "(tail -f log &)"]
    {
        assert_eq!(find_violated_rules(line, &AnalysisOptions::for_terminal()), [], "{line}");
    }
}

#[test]
fn loop_stdin_is_not_treated_as_editor_input() {
    assert_eq!(
        find_violated_rules("while read f; do vim $f; done <list", &create_script_options()),
        [ShellRule::Editor]
    );
    assert_eq!(
        find_violated_rules("while read f; do printf 'w\\nq\\n' | vim $f; done <list", &create_script_options()),
        []
    );
}

fn wrap_command(command: &str, layers: &[&str]) -> String {
    layers.iter().enumerate().fold(command.to_owned(), |inner_command: String, (depth, layer): (usize, &&str)| {
        layer.replace('#', &depth.to_string()).replace('@', &inner_command)
    })
}

fn get_span_text(source: &str, span: &std::ops::Range<usize>) -> String {
    source[span.clone()].replace('\r', "")
}
