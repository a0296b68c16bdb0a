//! End-to-end tests for `check`.

use serde_json::{Value, json};

use crate::support::{Machine, TestEnvironment, create_fake_token, get_codes};

fn run_check(machine: &Machine, options: &str, line: &str, expected_status: i32) -> Value {
    machine
        .run_with_stdin(&format!("check --format json {options} -"), line)
        .assert_exit_code(expected_status)
        .parse_json()
}

fn collect_verified_fixes(machine: &Machine, line: &str) -> Vec<String> {
    let report = run_check(machine, "", line, 10);
    let fixes =
        report["findings"].as_array().unwrap().iter().map(|finding| finding["fix"].as_str().unwrap().to_owned());
    fixes.inspect(|fix| drop(run_check(machine, "", fix, 0))).collect()
}

#[test]
fn underlines_command_and_suggests_fix() {
    let test_env = TestEnvironment::new_empty();
    let machine = test_env.create_machine("laptop");
    insta::assert_snapshot!(machine.run_cli("check 'cd app && git rebase --continue 2>&1 | tail'").assert_exit_code(10).stdout, @r"
    error[git-interactive]: `git rebase --continue` opens an editor
      |
    1 | cd app && git rebase --continue 2>&1 | tail
      |           ^^^^^^^^^^^^^^^^^^^^^
      = fix: GIT_EDITOR=true git rebase --continue 2>&1 | tail
    ");
    machine.run_cli("check 'git status'").assert_exit_code(0).assert_output_contains("ok");
    let finding = &run_check(&machine, "", "true\n  git log", 10)["findings"][0];
    assert_eq!(
        ["rule", "line", "column", "fix"].map(|key| finding[key].clone()),
        [json!("pager-blocks"), json!(2), json!(3), json!("git --no-pager log")]
    );
}

#[test]
fn fix_covers_entire_pipeline() {
    let test_env = TestEnvironment::new_empty();
    let machine = test_env.create_machine("laptop");
    assert_eq!(collect_verified_fixes(&machine, "sudo apt-get install jq"), ["sudo -n apt-get install -y jq"; 2]);
    assert_eq!(
        collect_verified_fixes(&machine, "echo x | sudo tee 'a b' >/dev/null"),
        ["echo x | sudo -n tee 'a b' >/dev/null"]
    );
    assert_eq!(
        collect_verified_fixes(&machine, "docker run --rm -it -e A=1 alpine ls"),
        ["docker run --rm -e A=1 alpine ls"]
    );
    assert_eq!(collect_verified_fixes(&machine, "tail -fn 5 log"), ["tail -n 5 log"]);
    assert_eq!(
        collect_verified_fixes(&machine, "nice git rebase --continue"),
        ["nice env GIT_EDITOR=true git rebase --continue"]
    );
}

fn get_fix(machine: &Machine, line: &str) -> Value {
    machine.run_with_stdin("check --format json -", line).parse_json()["findings"][0]["fix"].clone()
}

#[test]
fn fix_preserves_behavior_and_execution_context() {
    let test_env = TestEnvironment::new_empty();
    let machine = test_env.create_machine("laptop");
    let cases = [
        ("python manage.py runserver", "timeout 60 python manage.py runserver"),
        ("nice poetry run python -m flask run", "nice timeout 60 poetry run python -m flask run"),
        ("npx -y serve dist", "timeout 60 npx -y serve dist"),
        ("yarn vite", "timeout 60 yarn vite"),
        ("npm run dev -- --port 1", "timeout 60 npm run dev -- --port 1"),
        ("pnpm exec eslint --init", "cp TEMPLATE eslint.config.js"),
        ("bunx cypress open", "bunx cypress run"),
        ("npx eslint --fix .", "npx --no-install eslint --fix ."),
        ("ssh prod 'tail -f log'", "ssh prod 'tail log'"),
        ("ssh a ssh b tail -f log", r"ssh a 'ssh b '\''tail log'\'''"),
        ("zless log.gz", "zcat log.gz"),
        ("ssh -t prod rm -i x", "ssh -t prod 'rm x'"),
        ("docker exec web sh -c 'tail -f log'", "docker exec web sh -c 'tail log'"),
        ("docker exec web tail -f log", "docker exec web tail log"),
        (r"find . -exec rm -i {} \; -print", r"find . -exec rm {} \; -print"),
        ("watch 'git status | head'", "git status | head"),
        ("less +G log", "cat log"),
        ("sqlite3 app.db", "sqlite3 app.db SQL"),
        (r#"a=("$x" "$y"); git log "${a[@]}""#, r#"git --no-pager log "${a[@]}""#),
        ("ls | xargs -o rm -i", "ls | xargs -o rm"),
        ("export PAGER=cat; export -n PAGER; git log", "git --no-pager log"),
        ("helm repo add a b --username u", "helm repo add a b --username u --password-stdin < FILE"),
    ];
    let mismatches: Vec<_> = cases
        .map(|(line, expected)| (line, get_fix(&machine, line), expected))
        .into_iter()
        .filter(|(_, actual, expected)| actual != expected)
        .collect();
    assert!(mismatches.is_empty(), "{mismatches:#?}");
}

#[test]
fn options_select_terminal_mode_and_rules() {
    let test_env = TestEnvironment::new_empty();
    // The checked line runs in another shell, so this process's environment must not affect the result.
    let machine = test_env.create_machine("laptop").with_env("GIT_PAGER", "cat");
    run_check(&machine, "", "git log", 10);
    run_check(&machine, "--no-terminal", "git log", 0);
    run_check(&machine, "--no-terminal", "python3", 10);
    run_check(&machine, "--disable never-exits", "tail -f log", 0);
    run_check(&machine, "", "curl example.com", 0);
    run_check(&machine, "--enable unbounded-network", "curl example.com", 10);
    machine.run_cli("check --enable nonsense ls").assert_exit_code(2).assert_output_contains("there is no rule");
}

#[test]
fn resolves_package_scripts() {
    let test_env = TestEnvironment::new_empty();
    let machine = test_env.create_machine("laptop");
    let scripts = r#"{"scripts": {"test": "vitest", "start": "echo hi", "all": "npm run lint && npm test", "lint": "eslint .",
        "prebuild": "git commit", "build": "tsc", "loop": "npm run loop", "types": "tsc"}}"#;
    machine.write_file("package.json", format!("\u{feff}{scripts}"));
    machine.write_file("web/package.json", r#"{"scripts": {"go": "vite"}}"#);
    machine.write_file("src/empty", "");
    for line in [
        "npm test",
        "pnpm test",
        "yarn run all",
        "npm run build",
        "yarn types -w",
        "npm run types -- -w",
        "pnpm -C web go",
    ] {
        run_check(&machine, "", line, 10);
    }
    for line in
        ["npm start", "npm test -- --run", "yarn test run", "CI=1 npm t", "npm run loop", "npm run go", "npm run types"]
    {
        run_check(&machine, "", line, 0);
    }
    assert_eq!(collect_verified_fixes(&machine.with_directory("src"), "npm test"), ["CI=true npm test"]);
    assert_eq!(collect_verified_fixes(&machine, "cd web && npm run go"), ["timeout 60 npm run go"]);

    machine.write_file("package.json", "{");
    assert_eq!(get_codes(&run_check(&machine, "", "npm test", 1)["diagnostics"]), ["package_unreadable"]);
    run_check(&machine, "", "npm install", 0);
}

#[test]
fn resolves_git_aliases() {
    let test_env = TestEnvironment::new_empty();
    let machine = test_env.create_machine("laptop");
    machine.run_shell("git config --global alias.lg 'log --graph'");
    run_check(&machine, "", "git lg", 10);
    machine.run_shell(
        "git init -q; git config alias.pick '!git branch | fzf'; git config alias.ci commit
        git config alias.status log; git config alias.self self; git config alias.l2 lg",
    );
    for line in ["git pick", "git ci", "git l2"] {
        run_check(&machine, "", line, 10);
    }
    for line in ["git lg | cat", "git --no-pager l2", "git ci -m x", "git status", "git self", "git unknown"] {
        run_check(&machine, "", line, 0);
    }
}

#[test]
fn reports_gzip_prompt_when_output_file_exists() {
    let test_env = TestEnvironment::new_empty();
    let machine = test_env.create_machine("laptop");
    run_check(&machine, "", "gzip log", 0);
    machine.write_file("log.gz", "");
    run_check(&machine, "", "gzip log", 10);
}

#[test]
fn invalid_input_is_not_reported_as_ok() {
    let test_env = TestEnvironment::new_empty();
    let machine = test_env.create_machine("laptop");
    assert_eq!(get_codes(&run_check(&machine, "", "echo 'open", 1)["diagnostics"]), ["parse_incomplete"]);
    machine.run_cli("check 'if ('").assert_exit_code(1).assert_output_excludes("ok:");
    machine
        .run_with_stdin("check -", vec![b'a'; 2 << 20])
        .assert_exit_code(1)
        .assert_output_contains("larger than the limit of 1 MiB");
    machine.run_with_stdin("check -", *b"ls \xff").assert_exit_code(1).assert_output_contains("not UTF-8");
}

#[test]
fn output_excludes_credentials_and_control_characters() {
    let test_env = TestEnvironment::new_empty();
    let token = create_fake_token();
    let line = format!("GH_TOKEN={token} vim {token} '\x1b[2J'");
    for format in ["text", "json"] {
        test_env
            .create_machine(format)
            .run_with_stdin(&format!("check --format {format} -"), line.as_str())
            .assert_exit_code(10)
            .assert_output_excludes(&token)
            .assert_output_excludes("\x1b");
    }
}
