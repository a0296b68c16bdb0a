//! Signals, lists and terminates the processes started by a supervised program.

pub use platform::{SignalForwarder, terminate_session, to_shell_status};

#[cfg(unix)]
mod platform {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Child, ExitStatus};
    use std::time::Duration;
    use std::{io, thread};

    use rustix::process::{Pid, Signal, kill_process, kill_process_group};

    use crate::util::log::log_dropped_error;
    use crate::util::process::terminate_gracefully;

    /// The time between SIGTERM and SIGKILL in which a program can clean up.
    const TERMINATION_GRACE_PERIOD: Duration = Duration::from_secs(2);
    const FORWARDED_SIGNALS: [Signal; 6] =
        [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT, Signal::USR1, Signal::USR2];

    pub struct SignalForwarder(signal_hook::iterator::Signals);

    impl SignalForwarder {
        /// Installs the signal handlers. Call this before spawning the program, so that no signal is lost.
        pub fn install_handlers() -> io::Result<Self> {
            signal_hook::iterator::Signals::new(FORWARDED_SIGNALS.map(Signal::as_raw)).map(Self)
        }

        pub fn forward_to(mut self, child: &Child) {
            let group_id = Pid::from_child(child);
            thread::spawn(move || {
                for signal in self.0.forever().filter_map(Signal::from_named_raw) {
                    log_dropped_error(kill_process_group(group_id, signal), "forward a signal");
                }
            });
        }
    }

    pub fn to_shell_status(status: ExitStatus) -> u8 {
        status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
    }

    /// A live process in the program's session.
    struct SessionProcess {
        pid: Pid,
        group_id: i32,
        command: String,
    }

    /// Terminates `child` and the other processes in its session. Returns their command lines.
    pub fn terminate_session(child: &mut Child) -> Vec<String> {
        let leader = Pid::from_child(child);
        let running_processes = list_session_processes(leader);

        terminate_gracefully(
            child,
            TERMINATION_GRACE_PERIOD,
            |signal| signal_session(leader, signal),
            || !list_session_processes(leader).is_empty(),
        );
        running_processes.into_iter().map(|process| process.command).collect()
    }

    fn signal_session(leader: Pid, signal: Signal) {
        let processes = list_session_processes(leader);
        log_dropped_error(kill_process_group(leader, signal), "signal the process group");
        // Job control and timeout(1) create separate process groups.
        for process in processes.iter().filter(|process| process.group_id != leader.as_raw_pid()) {
            log_dropped_error(kill_process(process.pid, signal), "signal a process in the session");
        }
    }

    /// Lists the processes in the session of `leader` through `/proc`, because container images often lack `ps`.
    #[cfg(target_os = "linux")]
    fn list_session_processes(leader: Pid) -> Vec<SessionProcess> {
        let entries =
            log_dropped_error(std::fs::read_dir("/proc"), "list the processes").into_iter().flatten().flatten();
        entries.filter_map(|entry| read_session_process(&entry.path(), leader)).collect()
    }

    /// Reads the process at `directory` in `/proc`. Returns `None` if it has exited or is not in the session of `leader`.
    #[cfg(target_os = "linux")]
    fn read_session_process(directory: &std::path::Path, leader: Pid) -> Option<SessionProcess> {
        use crate::git::ByteSlice;

        let pid = Pid::from_raw(directory.file_name()?.to_str()?.parse().ok()?)?;
        // The fields after the parenthesized name are state, parent pid, process group and session.
        let stat = std::fs::read(directory.join("stat")).ok()?;
        let mut fields = stat.rsplit_once_str(") ")?.1.to_str().ok()?.split(' ').skip(2);
        let group_id = fields.next()?.parse().ok()?;
        if fields.next()?.parse() != Ok(leader.as_raw_pid()) {
            return None;
        }
        let command = std::fs::read(directory.join("cmdline")).ok()?;
        // A zombie has no command line.
        if command.is_empty() {
            return None;
        }
        Some(SessionProcess { pid, group_id, command: command.to_str_lossy().replace('\0', " ").trim_end().to_owned() })
    }

    /// Lists only the process group of `leader`, because `ps` has no portable option to print sessions.
    #[cfg(not(target_os = "linux"))]
    fn list_session_processes(leader: Pid) -> Vec<SessionProcess> {
        let ps_output = crate::util::process::Process::new("ps")
            .with_args(["-A", "-o", "pid=", "-o", "pgid=", "-o", "args="])
            .capture_stdout();
        String::from_utf8_lossy(&ps_output.unwrap_or_default())
            .lines()
            .filter_map(|line| parse_ps_line(line, leader))
            .collect()
    }

    /// Parses one `line` of `ps` output. Returns `None` for a process outside the process group of `leader`.
    #[cfg(not(target_os = "linux"))]
    fn parse_ps_line(line: &str, leader: Pid) -> Option<SessionProcess> {
        let mut fields = line.split_whitespace();
        let pid = Pid::from_raw(fields.next()?.parse().ok()?)?;
        let group_id = fields.next()?.parse().ok().filter(|&group_id| group_id == leader.as_raw_pid())?;
        Some(SessionProcess { pid, group_id, command: fields.collect::<Vec<_>>().join(" ") })
    }
}

#[cfg(not(unix))]
mod platform {
    use std::io;
    use std::process::{Child, ExitStatus};

    use crate::util::log::log_dropped_error;
    use crate::util::process::{Process, kill_child};

    /// A no-op forwarder: the console delivers Ctrl-C to the child directly.
    pub struct SignalForwarder;

    impl SignalForwarder {
        pub fn install_handlers() -> io::Result<Self> {
            Ok(Self)
        }

        pub fn forward_to(self, _child: &Child) {}
    }

    pub fn to_shell_status(status: ExitStatus) -> u8 {
        status.code().and_then(|code| code.try_into().ok()).unwrap_or(1)
    }

    pub fn terminate_session(child: &mut Child) -> Vec<String> {
        let taskkill = Process::new("taskkill").with_args(["/T", "/F", "/PID", &child.id().to_string()]);
        log_dropped_error(taskkill.capture_stdout(), "kill the process tree");
        kill_child(child);
        Vec::new()
    }
}
