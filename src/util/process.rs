//! Runs child processes with a timeout.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use super::ProcessError;
use super::log::log_dropped_error;

type Result<T, E = ProcessError> = std::result::Result<T, E>;

/// The default timeout, intended for local operations. Only a hung file system or hook approaches it.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// The time allowed for a terminated process to remove its lock files, and for stderr to drain.
const GRACE_PERIOD: Duration = Duration::from_millis(200);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct Process {
    command: Command,
    stdin: Option<Vec<u8>>,
    timeout: Duration,
    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix has process groups and sessions"))]
    terminal_mode: TerminalMode,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum TerminalMode {
    /// Runs in its own process group, so that it can be killed with its children, and finishes a ref update if this
    /// process is killed.
    Background,
    /// Runs in its own session, without a controlling terminal.
    Detached,
    /// Runs in the process group of this process, and can use its terminal.
    Shared,
}

pub struct ProcessOutput {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Process {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self {
            command: Command::new(program),
            stdin: None,
            timeout: DEFAULT_TIMEOUT,
            terminal_mode: TerminalMode::Background,
        }
    }

    pub fn with_args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn with_env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn with_current_dir(mut self, directory: &Path) -> Self {
        self.command.current_dir(directory);
        self
    }

    pub fn with_stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { stdin: Some(bytes.into()), ..self }
    }

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Detaches the process from the terminal and disables ssh's askpass helper, so that ssh fails instead of prompting.
    pub fn without_terminal(self) -> Self {
        Self { terminal_mode: TerminalMode::Detached, ..self }.with_env("SSH_ASKPASS_REQUIRE", "never")
    }

    /// Shares this process's terminal, so that the child can prompt the user.
    pub fn with_terminal(self) -> Self {
        Self { terminal_mode: TerminalMode::Shared, ..self }
    }

    /// Runs the process and returns its stdout. Fails unless it exits successfully.
    pub fn capture_stdout(self) -> Result<Vec<u8>> {
        let name = self.format_name();
        let output = self.capture_output()?;
        if !output.status.success() {
            return Err(ProcessError::Failed { name, status: output.status, stderr: output.stderr.trim().to_owned() });
        }
        Ok(output.stdout)
    }

    /// Spawns the process with the given streams. The caller must enforce the timeout.
    pub fn spawn_child(mut self, stdin: Stdio, stdout: Stdio, stderr: Stdio) -> io::Result<Child> {
        #[cfg(unix)]
        unix::configure_terminal_mode(&mut self.command, self.terminal_mode);
        self.command.stdin(stdin).stdout(stdout).stderr(stderr).spawn()
    }

    /// Runs the process to completion and returns its output for any exit status. Fails with
    /// [`ProcessError::TimedOut`] after the timeout.
    pub fn capture_output(mut self) -> Result<ProcessOutput> {
        let name = self.format_name();
        let timeout = self.timeout;
        let start_time = Instant::now();
        let deadline = start_time + timeout;
        let stdin = if self.stdin.is_some() { Stdio::piped() } else { Stdio::null() };
        let input = self.stdin.take();
        let spawn_result = self.spawn_child(stdin, Stdio::piped(), Stdio::piped());
        let mut child = spawn_result.map_err(|source| ProcessError::Spawn { name: name.clone(), source })?;
        if let (Some(bytes), Some(mut pipe)) = (input, child.stdin.take()) {
            // A process that stops reading reports the cause through its exit status.
            thread::spawn(move || log_dropped_error(pipe.write_all(&bytes), "write to the stdin of a process"));
        }
        let stdout = spawn_pipe_reader(child.stdout.take().expect("stdout is piped"));
        let stderr = spawn_pipe_reader(child.stderr.take().expect("stderr is piped"));

        let stdout = collect_chunks(&stdout, deadline);
        let status = if Instant::now() < deadline {
            wait_with_deadline(&mut child, deadline)
                .map_err(|source| ProcessError::Wait { name: name.clone(), source })?
        } else {
            None
        };
        let Some(status) = status else {
            terminate_child(&mut child);
            tracing::debug!("`{name}` timed out after {:.1?}", start_time.elapsed());
            return Err(ProcessError::TimedOut { name, timeout });
        };
        tracing::debug!("`{name}` took {:.1?} ({status})", start_time.elapsed());
        // An ssh control master keeps stderr open long after git has exited.
        let stderr = collect_chunks(&stderr, Instant::now() + GRACE_PERIOD);
        Ok(ProcessOutput { status, stdout, stderr: String::from_utf8_lossy(&stderr).into_owned() })
    }

    /// Returns the program and its subcommand. Other arguments are omitted because they may contain a password,
    /// in a URL or in a script.
    pub fn format_name(&self) -> String {
        let subcommand = self.command.get_args().filter_map(OsStr::to_str).find(|argument| is_subcommand(argument));
        format!("{} {}", self.command.get_program().display(), subcommand.unwrap_or("")).trim_end().to_owned()
    }
}

fn is_subcommand(argument: &str) -> bool {
    !argument.starts_with('-') && argument.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
}

fn spawn_pipe_reader(mut pipe: impl Read + Send + 'static) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = pipe.read(&mut buffer) {
            if sender.send(buffer[..length].to_vec()).is_err() {
                break;
            }
        }
    });
    receiver
}

fn collect_chunks(chunks: &Receiver<Vec<u8>>, deadline: Instant) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Some(remaining_time) = deadline.checked_duration_since(Instant::now())
        && let Ok(chunk) = chunks.recv_timeout(remaining_time)
    {
        bytes.extend(chunk);
    }
    bytes
}

/// Waits for `child` to exit. Returns `None` if it is still running at `deadline`.
pub fn wait_with_deadline(child: &mut Child, deadline: Instant) -> io::Result<Option<ExitStatus>> {
    // A process usually exits within microseconds of closing stdout.
    let mut poll_interval = Duration::from_micros(20);
    loop {
        let status = child.try_wait()?;
        if status.is_some() || Instant::now() >= deadline {
            return Ok(status);
        }
        thread::sleep(poll_interval);
        poll_interval = (poll_interval * 2).min(MAX_POLL_INTERVAL);
    }
}

fn terminate_child(child: &mut Child) {
    #[cfg(unix)]
    {
        let group_id = rustix::process::Pid::from_child(child);
        terminate_gracefully(child, GRACE_PERIOD, |signal| signal_process_group(group_id, signal), || false);
    }
    #[cfg(not(unix))]
    kill_child(child);
}

/// Calls `send_signal` with SIGTERM and later with SIGKILL, then reaps `child`.
///
/// SIGKILL follows after `grace_period`, or as soon as `child` has exited and `has_descendants` returns `false`.
#[cfg(unix)]
pub fn terminate_gracefully(
    child: &mut Child,
    grace_period: Duration,
    send_signal: impl Fn(rustix::process::Signal),
    has_descendants: impl Fn() -> bool,
) {
    send_signal(rustix::process::Signal::TERM);
    let deadline = Instant::now() + grace_period;
    log_dropped_error(wait_with_deadline(child, deadline), "wait for the terminated process");
    while Instant::now() < deadline && has_descendants() {
        thread::sleep(MAX_POLL_INTERVAL);
    }
    send_signal(rustix::process::Signal::KILL);
    // A child that shares the terminal has no process group of its own.
    kill_child(child);
}

#[cfg(unix)]
fn signal_process_group(group_id: rustix::process::Pid, signal: rustix::process::Signal) {
    log_dropped_error(rustix::process::kill_process_group(group_id, signal), "signal the process group");
}

/// Kills and reaps `child`, but not its descendants.
pub fn kill_child(child: &mut Child) {
    log_dropped_error(child.kill(), "kill the process");
    log_dropped_error(child.wait(), "reap the process");
}

#[cfg(unix)]
mod unix {
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    use rustix::process;

    use super::TerminalMode;

    pub fn configure_terminal_mode(command: &mut Command, terminal_mode: TerminalMode) {
        match terminal_mode {
            TerminalMode::Background => {
                command.process_group(0);
            }
            TerminalMode::Detached => detach_from_terminal(command),
            TerminalMode::Shared => {}
        }
    }

    #[expect(unsafe_code, reason = "std has no stable way to start a session")]
    fn detach_from_terminal(command: &mut Command) {
        // SAFETY: `start_session` makes system calls only, and neither allocates nor takes a lock.
        unsafe { command.pre_exec(start_session) };
    }

    fn start_session() -> std::io::Result<()> {
        process::setsid()?;
        // The child no longer receives Ctrl-C, and nothing enforces its timeout after the parent exits.
        #[cfg(target_os = "linux")]
        process::set_parent_process_death_signal(Some(process::Signal::TERM))?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn name_omits_all_arguments_but_the_subcommand() {
        let git = Process::new("git").with_args(["-c", "a.b=c", "ls-remote", "--", "https://user:password@host/path"]);
        assert_eq!(git.format_name(), "git ls-remote");
        assert_eq!(Process::new("sh").with_args(["-c", "sshpass -p password ssh", "ssh"]).format_name(), "sh ssh");
    }
}
