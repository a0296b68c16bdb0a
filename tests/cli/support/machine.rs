//! A simulated user account with its own home directory. It inherits only PATH from the test process.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fmt, fs};

use serde_json::Value;

const BINARY_PATH: &str = env!("CARGO_BIN_EXE_git-majordomus");

#[derive(Clone)]
pub struct Machine {
    pub home: PathBuf,
    /// The working directory of commands.
    pub working_directory: PathBuf,
    env_variables: Vec<(String, OsString)>,
}

impl Machine {
    pub fn new(home: PathBuf) -> Self {
        let working_directory = home.join("project");
        fs::create_dir_all(&working_directory).unwrap();
        let config = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\ntemplateDir =\n\
                      [gc]\nauto = 0\n[maintenance]\nauto = false\n[advice]\ndetachedHead = false\n";
        fs::write(home.join(".gitconfig"), config).unwrap();
        let inherited_path = env::var_os("PATH").unwrap();
        let search_directories =
            [Path::new(BINARY_PATH).parent().unwrap().to_owned()].into_iter().chain(env::split_paths(&inherited_path));
        let machine = Self { home: home.clone(), working_directory, env_variables: Vec::new() };
        machine
            .with_env("PATH", env::join_paths(search_directories).unwrap())
            .with_env("HOME", home)
            .with_env("GIT_CONFIG_NOSYSTEM", "1")
    }

    /// Returns a copy with the environment variable `name` set to `value`.
    pub fn with_env(&self, name: &str, value: impl Into<OsString>) -> Self {
        let mut machine = self.clone();
        machine.env_variables.push((name.to_owned(), value.into()));
        machine
    }

    /// Returns a copy whose clock is fixed at `time`, in RFC 3339 format.
    pub fn with_time(&self, time: &str) -> Self {
        self.with_env("MAJORDOMUS_NOW", time)
    }

    /// Returns a copy that uses the `git` executable in `directory`.
    pub fn with_git(&self, directory: &Path) -> Self {
        let (_, path) = self.env_variables.iter().rfind(|(name, _)| name == "PATH").unwrap();
        self.with_env(
            "PATH",
            env::join_paths([directory.to_owned()].into_iter().chain(env::split_paths(path))).unwrap(),
        )
    }

    /// Returns a copy whose working directory is `directory`.
    pub fn with_directory(&self, directory: impl AsRef<Path>) -> Self {
        Self { working_directory: self.working_directory.join(directory), ..self.clone() }
    }

    /// Builds a command that runs `program` in this machine's environment.
    pub fn build_command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.env_variables.iter().cloned()).current_dir(&self.working_directory);
        command
    }

    /// Builds a `git majordomus` command. `arguments` are split by shell quoting rules.
    pub fn build_cli_command(&self, arguments: &str) -> Command {
        let mut command = self.build_command(BINARY_PATH);
        command.args(shlex::split(arguments).expect("balanced quotes"));
        command
    }

    pub fn run_cli(&self, arguments: &str) -> CliOutput {
        self.run_with_stdin(arguments, "")
    }

    pub fn run_with_stdin(&self, arguments: &str, stdin: impl Into<Vec<u8>>) -> CliOutput {
        CliOutput::from_command(self.build_cli_command(arguments), stdin)
    }

    /// Runs a CLI command, asserts `expected_status`, and returns its JSON report.
    #[track_caller]
    pub fn run_json(&self, arguments: &str, expected_status: i32) -> Value {
        self.run_cli(&format!("--format json {arguments}")).assert_exit_code(expected_status).parse_json()
    }

    pub fn try_run_shell(&self, script: &str) -> CliOutput {
        let mut command = self.build_command("sh");
        command.args(["-ec", script]);
        CliOutput::from_command(command, "")
    }

    /// Runs `script`, asserts that it succeeds, and returns its trimmed stdout.
    #[track_caller]
    pub fn run_shell(&self, script: &str) -> String {
        self.try_run_shell(script).assert_exit_code(0).stdout.trim().to_owned()
    }

    pub fn write_file(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.working_directory.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read_file(&self, path: &str) -> String {
        fs::read_to_string(self.working_directory.join(path)).unwrap()
    }

    /// Writes a file, commits everything and returns the commit's id.
    #[track_caller]
    pub fn commit_file(&self, path: &str, content: impl AsRef<[u8]>) -> String {
        self.write_file(path, content);
        self.run_shell(&format!("git add -A && git commit -qm 'Write {path}' && git rev-parse HEAD"))
    }
}

/// The output of a finished command. It displays as a snapshot of status, stdout and stderr.
pub struct CliOutput {
    /// The exit code, or -1 if a signal terminated the command.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl CliOutput {
    pub fn from_command(command: Command, stdin: impl Into<Vec<u8>>) -> Self {
        let mut command = assert_cmd::Command::from_std(command);
        let output = command.write_stdin(stdin).timeout(Duration::from_secs(300)).output().unwrap();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    #[track_caller]
    pub fn assert_exit_code(self, expected_status: i32) -> Self {
        assert_eq!(self.status, expected_status, "\n{self}");
        self
    }

    /// Asserts that a signal terminated the command.
    #[track_caller]
    pub fn assert_killed(self) -> Self {
        self.assert_exit_code(-1)
    }

    /// Asserts that stdout or stderr contains `text`.
    #[track_caller]
    pub fn assert_output_contains(self, text: &str) -> Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "expected {text:?} in\n{self}");
        self
    }

    #[track_caller]
    pub fn assert_output_excludes(self, text: &str) -> Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "did not expect {text:?} in\n{self}");
        self
    }

    #[track_caller]
    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in\n{self}"))
    }
}

impl fmt::Display for CliOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "exit {}", self.status)?;
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            if !text.is_empty() {
                write!(f, "--- {name}\n{text}")?;
            }
        }
        Ok(())
    }
}

/// Returns the `code` of each object in a list of diagnostics, blockers or warnings.
pub fn get_codes(list: &Value) -> Vec<&str> {
    list.as_array().expect("a list").iter().map(|item| item["code"].as_str().expect("a code")).collect()
}
