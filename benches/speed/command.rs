//! A command to benchmark, with the expected exit codes and output that validate each run.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};
use std::{env, fmt, fs};

use anyhow::{Context, Result, ensure};
use git_majordomus::util::text::quote_shell_word;
use wait4::Wait4;

/// When passed as the first argument, makes this program spawn a command and report its peak memory.
const AS_PARENT_FLAG: &str = "--as-parent";

#[derive(Clone)]
pub struct BenchCommand {
    argv: Vec<OsString>,
    directory: PathBuf,
    /// The complete environment; no variable is inherited.
    environment: Vec<(OsString, OsString)>,
    stdin: Vec<u8>,
    expected_exit_codes: Vec<i32>,
    expected_output: String,
    /// A command that runs before each execution and is not timed.
    setup_command: Option<Box<BenchCommand>>,
}

#[derive(Clone, Copy)]
pub struct TimingSample {
    pub wall_time: Duration,
    /// The CPU time, including child processes. `None` for a single request to a server.
    pub cpu_time: Option<Duration>,
}

impl BenchCommand {
    pub fn new(program: impl Into<OsString>, directory: &Path, environment: Vec<(OsString, OsString)>) -> Self {
        Self {
            argv: vec![program.into()],
            directory: directory.to_owned(),
            environment,
            stdin: Vec::new(),
            expected_exit_codes: vec![0],
            expected_output: String::new(),
            setup_command: None,
        }
    }

    /// Appends the arguments in `line`, split by shell quoting rules.
    pub fn with_command_line(self, line: &str) -> Self {
        self.with_arguments(shlex::split(line).expect("balanced quotes"))
    }

    pub fn with_arguments(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.argv.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        self
    }

    pub fn with_variable(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    pub fn with_stdin(self, stdin: impl Into<Vec<u8>>) -> Self {
        Self { stdin: stdin.into(), ..self }
    }

    /// Requires every run to exit with one of `exit_codes`.
    pub fn with_expected_exit_codes(self, exit_codes: &[i32]) -> Self {
        Self { expected_exit_codes: exit_codes.to_vec(), ..self }
    }

    /// Requires every run to print `expected_output` on stdout or stderr.
    pub fn with_expected_output(self, expected_output: impl Into<String>) -> Self {
        Self { expected_output: expected_output.into(), ..self }
    }

    pub fn with_setup(self, setup_command: BenchCommand) -> Self {
        Self { setup_command: Some(Box::new(setup_command)), ..self }
    }

    /// Returns an unspawned `Command` with no standard streams configured.
    pub fn to_command(&self) -> Command {
        let mut command = Command::new(&self.argv[0]);
        command.args(&self.argv[1..]).current_dir(&self.directory).env_clear().envs(self.environment.iter().cloned());
        command
    }

    /// Runs the command, validates the result and returns the trimmed stdout.
    pub fn run_checked(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.execute_timed()?.1).trim().to_owned())
    }

    pub fn take_sample(&self) -> Result<TimingSample> {
        Ok(self.execute_timed()?.0)
    }

    /// Returns the peak resident set size, in bytes, of the command's largest process.
    ///
    /// On Linux a child inherits its parent's peak, so a new instance of this program spawns the command.
    pub fn measure_peak_memory(&self) -> Result<u64> {
        let report_file = tempfile::NamedTempFile::new()?;
        let mut command = self.clone();
        command.argv.splice(0..0, [env::current_exe()?.into(), AS_PARENT_FLAG.into(), report_file.path().into()]);
        command.execute_timed()?;
        Ok(fs::read_to_string(report_file.path())?.parse()?)
    }

    /// Runs and times the command. The standard streams are files, so that no reader thread competes for a core.
    fn execute_timed(&self) -> Result<(TimingSample, Vec<u8>)> {
        if let Some(setup_command) = &self.setup_command {
            setup_command.run_checked()?;
        }
        let mut stdin = tempfile::tempfile()?;
        let stdout = tempfile::tempfile()?;
        let stderr = tempfile::tempfile()?;
        stdin.write_all(&self.stdin)?;
        stdin.rewind()?;
        let mut command = self.to_command();
        command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);

        let start = Instant::now();
        let exit_info = command.spawn().with_context(|| format!("cannot start {self}"))?.wait4()?;
        let sample = TimingSample {
            wall_time: start.elapsed(),
            cpu_time: Some(exit_info.rusage.utime + exit_info.rusage.stime),
        };

        let streams = [read_from_start(stdout)?, read_from_start(stderr)?];
        let has_expected_status = exit_info.status.code().is_some_and(|code| self.expected_exit_codes.contains(&code));
        let has_expected_output =
            streams.iter().any(|bytes| memchr::memmem::find(bytes, self.expected_output.as_bytes()).is_some());
        ensure!(
            has_expected_status && has_expected_output,
            "{self}: expected an exit code in {:?} and output {:?}, found {}:\n{:.2000}\n{:.2000}",
            self.expected_exit_codes,
            self.expected_output,
            exit_info.status,
            String::from_utf8_lossy(&streams[0]),
            String::from_utf8_lossy(&streams[1]),
        );
        let [stdout, _] = streams;
        Ok((sample, stdout))
    }
}

/// Formats the command as a shell command line, truncating long argument lists.
impl fmt::Display for BenchCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "(cd {} &&", quote_argument(self.directory.as_os_str()))?;
        for (name, value) in self.environment.iter().filter(|(name, _)| name != "PATH") {
            write!(f, " {}={}", name.display(), quote_argument(value))?;
        }
        let quoted_arguments: Vec<_> = self.argv.iter().map(|argument| quote_argument(argument)).collect();
        write!(f, " {:.400})", quoted_arguments.join(" "))
    }
}

fn quote_argument(argument: &OsStr) -> String {
    quote_shell_word(&argument.to_string_lossy()).to_string()
}

fn read_from_start(mut file: File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Implements the parent process for [`BenchCommand::measure_peak_memory`]. Returns `None` unless the first argument is
/// `--as-parent`.
pub fn run_as_parent() -> Result<Option<ExitCode>> {
    let arguments: Vec<_> = env::args_os().collect();
    let [_, flag, report_path, program, arguments @ ..] = &arguments[..] else { return Ok(None) };
    if flag != AS_PARENT_FLAG {
        return Ok(None);
    }
    let exit_info = Command::new(program).args(arguments).spawn()?.wait4()?;
    fs::write(report_path, exit_info.rusage.maxrss.to_string())?;
    Ok(Some(ExitCode::from(exit_info.status.code().context("the measured command was terminated by a signal")? as u8)))
}
