//! Tests help text, man pages and shell completions.

use std::fs;

use git_majordomus::frontend::cli::build_cli_definition;

use super::get_project_path;
use crate::support::{Machine, TestEnvironment, get_external_tool_path};

/// Returns the subcommand path and the trailing help text of each visible command.
fn list_commands() -> Vec<(Vec<String>, String)> {
    let (mut commands, mut queue) = (Vec::new(), vec![(Vec::new(), build_cli_definition())]);
    while let Some((path, command)) = queue.pop() {
        for child in command.get_subcommands().filter(|child| !child.is_hide_set()) {
            queue.push(([&path[..], &[child.get_name().to_owned()]].concat(), child.clone()));
        }
        commands.push((path, command.get_after_help().map(ToString::to_string).unwrap_or_default()));
    }
    commands
}

/// Returns the arguments of each invocation of the tool in the shell `line`. Text after three spaces is a comment.
fn parse_invocations(line: &str) -> Vec<Vec<String>> {
    let line = line.trim().split("   ").next().unwrap();
    line.match_indices(" majordomus ").map(|(offset, name)| parse_arguments(line, offset, name)).collect()
}

fn parse_arguments(line: &str, offset: usize, name: &str) -> Vec<String> {
    let is_substituted = line[..offset].ends_with("(git");
    let remainder = &line[offset + name.len()..];
    let words = shlex::split(if is_substituted { remainder.split(')').next().unwrap() } else { remainder });
    let words = words.unwrap_or_else(|| panic!("unbalanced quotes in {line}"));
    words.into_iter().take_while(|word| !word.starts_with(['|', '&', '>', '<', ';']) && word != "2>&1").collect()
}

#[test]
fn every_command_has_example_and_every_example_parses() {
    let mut failures = Vec::new();
    for (path, text) in list_commands() {
        let blocks = text.split("\n\n").filter(|block| block.starts_with("Example"));
        let examples: Vec<_> = blocks.flat_map(|block| block.lines().skip(1)).flat_map(parse_invocations).collect();
        if !examples.iter().any(|example| example.starts_with(&path)) {
            failures.push(format!("{path:?} has no example"));
        }
        for example in examples {
            let parse_result =
                build_cli_definition().try_get_matches_from(["git-majordomus".to_owned()].iter().chain(&example));
            failures.extend(
                parse_result.err().filter(clap::Error::use_stderr).map(|error| format!("{example:?}: {error}")),
            );
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_command_gets_a_man_page() {
    let test_env = TestEnvironment::new_empty();
    let user = test_env.create_machine("user");
    assert_eq!(user.run_json("manual --prefix here", 0)["pages"], list_commands().len());
    for (path, _) in list_commands() {
        let name = [&["git-majordomus".to_owned()], &path[..]].concat().join("-");
        assert!(user.read_file(&format!("here/share/man/man1/{name}.1")).contains(".SH EXAMPLES"), "{name}");
    }
    user.write_file("file", "");
    user.run_cli("manual --prefix file").assert_exit_code(1).assert_output_contains("--prefix ~/.local");
}

#[test]
fn install_docs_match_package_rust_version() {
    let manual = fs::read_to_string(get_project_path("docs/install.md")).unwrap();
    assert!(manual.contains(&format!("Rust {}", env!("CARGO_PKG_RUST_VERSION"))));
}

/// Returns a machine that has the binary in `~/.cargo/bin` and has run `git majordomus manual`.
fn create_machine_with_manual(test_env: &TestEnvironment) -> Machine {
    let user = test_env.create_machine("user");
    user.run_shell("mkdir -p ~/.cargo/bin && cp \"$(command -v git-majordomus)\" ~/.cargo/bin");
    let user = user.with_env("PATH", format!("{}/.cargo/bin:/usr/bin:/bin", user.home.display()));
    user.try_run_shell("git majordomus manual").assert_exit_code(0).assert_output_excludes("warning");
    user
}

#[test]
#[ignore = "needs man"]
fn git_finds_the_man_pages() {
    let test_env = TestEnvironment::new_empty();
    let user = create_machine_with_manual(&test_env);
    for command in ["git majordomus --help", "git help majordomus"] {
        user.try_run_shell(command)
            .assert_exit_code(0)
            .assert_output_contains("git-majordomus-continuity(1)")
            .assert_output_contains("EXAMPLES");
    }
    let output =
        user.try_run_shell("man --warnings git-majordomus-scan").assert_exit_code(0).assert_output_contains("NOTES");
    assert_eq!(output.assert_output_contains("git majordomus scan --staged").stderr, "");
}

#[test]
#[ignore = "needs bash-completion and fish"]
fn shells_complete_after_git_majordomus() {
    let test_env = TestEnvironment::new_empty();
    let user = create_machine_with_manual(&test_env);
    // Emulates readline's tab completion after bash-completion has loaded git's completion script.
    let completion_script = ". /usr/share/bash-completion/bash_completion; _completion_loader git
               COMP_LINE=$1 COMP_POINT=${#1}; read -ra COMP_WORDS <<<\"$1\"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
               __git_wrap__git_main git; printf '%s\\n' \"${COMPREPLY[@]}\"";
    user.write_file("tab", completion_script);
    let cases = [
        ("git majord", "majordomus"),
        ("git majordomus conti", "continuity"),
        ("git majordomus continuity resu", "resume"),
        ("git -C . majordomus init --pers", "--personal"),
        ("git majordomus hook pre-push --for", "--format"),
        ("git majordomus doctor --format js", "json"),
    ];
    for (line, expected_completion) in cases {
        assert_eq!(user.run_shell(&format!("bash tab '{line}'")), expected_completion, "bash: {line}");
    }
    let completions = user.run_shell("fish -c 'complete --do-complete \"git-majordomus continuity resu\"'");
    assert_eq!(completions.split_whitespace().next(), Some("resume"));
}

#[test]
#[ignore = "needs actionlint"]
fn workflows_pass_actionlint() {
    let test_env = TestEnvironment::new_empty();
    let linter_path = get_external_tool_path("hook-tools/bin/actionlint");
    let script = format!("'{}' .github/workflows/*.yml hooks/snippets/github-workflow.yml", linter_path.display());
    test_env.create_machine("runner").with_directory(get_project_path("")).run_shell(&script);
}
