//! Runs the documented commands for new users.

use std::fs;

use super::get_project_path;
use crate::support::{CliOutput, TestEnvironment, wait_until};

/// Returns the machine name and command of each line in the first README code block under `heading`.
fn parse_readme_steps(heading: &str) -> Vec<(String, String)> {
    let readme = fs::read_to_string(get_project_path("README.md")).unwrap();
    let (_, section) = readme.split_once(&format!("## {heading}\n")).unwrap();
    let lines = section.split("```").nth(1).unwrap().lines().filter_map(|line| line.split_once('$'));
    lines.map(|(machine, command)| (machine.to_owned(), command.to_owned())).collect()
}

fn parse_readme_commands<const N: usize>(heading: &str) -> [String; N] {
    parse_readme_steps(heading).into_iter().map(|(_, command)| command).collect::<Vec<_>>().try_into().unwrap()
}

#[test]
fn tour_script_runs_to_completion() {
    let test_env = TestEnvironment::new_empty();
    let machine =
        test_env.create_machine("visitor").with_env("MAJORDOMUS_BINARY", env!("CARGO_BIN_EXE_git-majordomus"));
    let output =
        machine.try_run_shell(&format!("sh '{}'", get_project_path("docs/tour.sh").display())).assert_exit_code(0);
    assert_eq!(output.stdout.lines().filter(|line| *line == "Deployed.").count(), 1);
    output
        .assert_output_contains("    Test an unclosed comment.")
        .assert_output_contains(r#""permissionDecision":"deny""#);
    assert_eq!(machine.run_shell("ls -A ~"), ".gitconfig\nproject");
}

#[test]
fn readme_commands_succeed() {
    let test_env = TestEnvironment::new();
    let laptop = test_env.create_clone("laptop");
    laptop.run_shell(
        "git majordomus init --personal && mkdir ~/.ssh && ssh-keygen -qt ed25519 -N '' -f ~/.ssh/id_ed25519",
    );
    let [check_command, scan_command, run_command] = parse_readme_commands("Never wait for a key");
    laptop.try_run_shell(&check_command).assert_exit_code(10).assert_output_contains("editor");
    laptop.run_shell(&scan_command);
    laptop.try_run_shell(&run_command).assert_exit_code(0).assert_output_contains("Start the project");

    let [trust_command, ask_command, inbox_command] = parse_readme_commands("Ask a person");
    laptop.run_shell(&trust_command);
    std::thread::scope(|scope| {
        let ask_thread = scope.spawn(|| laptop.run_shell(&ask_command));
        let id = wait_until("the request", || {
            laptop.run_json("decision list", 0)["requests"][0]["id"].as_str().map(str::to_owned)
        });
        laptop.run_shell(&format!("git majordomus decision answer {id} --allow --key ~/.ssh/id_ed25519"));
        assert!(ask_thread.join().unwrap().ends_with("deploying"));
    });
    // The inbox tests cover this command with a terminal.
    laptop.try_run_shell(&inbox_command).assert_output_contains("--reveal");

    let [install_command, doctor_command] = parse_readme_commands("Give it to your agents");
    laptop.run_shell(&install_command);
    laptop.try_run_shell(&doctor_command).assert_exit_code(0).assert_output_contains("set up for Claude Code");
}

#[test]
fn readme_handover_round_trip_takes_at_most_ten_commands() {
    let steps = parse_readme_steps("Hand work over");
    let install_command_count = 2;
    assert!(steps.len() + install_command_count <= 10);

    let test_env = TestEnvironment::new();
    let [laptop, desktop] = ["laptop", "desktop"].map(|name| test_env.create_clone(name));
    let mut outputs = Vec::<CliOutput>::new();
    for (name, line) in steps {
        // An ellipsis in the README is a placeholder for a line that the other machine printed.
        let command = match line.trim().split_once('…') {
            Some((prefix, _)) => {
                let mut output_lines = outputs.iter().flat_map(|output| output.stdout.lines());
                output_lines.find(|line| line.trim().starts_with(prefix)).unwrap().to_owned()
            }
            None => line,
        };
        let machine = if name == "laptop" { &laptop } else { &desktop };
        let mut bash = machine.build_command("bash");
        bash.args(["-c", &command]);
        outputs.push(CliOutput::from_command(bash, "").assert_exit_code(0).assert_output_excludes("warning"));
    }
    outputs.pop().unwrap().assert_output_contains("Write the docs.");
    outputs.into_iter().nth_back(1).unwrap().assert_output_contains("Test the parser.");
    for machine in [laptop, desktop] {
        assert_eq!(machine.run_shell("git status --porcelain"), "");
        machine.assert_doctor_passes();
    }
}

#[test]
fn release_workflow_scripts_succeed() {
    let test_env = TestEnvironment::new_empty();
    let binary_directory = std::path::Path::new(env!("CARGO_BIN_EXE_git-majordomus")).parent().unwrap();
    let runner = test_env.create_machine("runner").without_binary_on_path();
    runner.run_shell(&format!(
        "'{}' '{}' packed",
        get_project_path(".ci/archive").display(),
        binary_directory.display()
    ));
    runner.run_shell("mkdir prefix && tar -xzf packed.tar.gz -C prefix --strip-components 1");
    assert!(runner.working_directory.join("prefix/share/man/man1/git-majordomus.1").is_file());
    runner
        .try_run_shell(&format!("'{}' prefix/bin", get_project_path(".ci/smoke").display()))
        .assert_exit_code(0)
        .assert_output_contains("All is well.");
}
