//! The execution context of a command: its streams, terminal and wrappers.

use super::environment::EnvironmentGeneration;
use super::expanded_word::ExpandedWord;
use super::options::{IoConfig, StdinKind};
use super::word::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stream {
    Terminal,
    /// See [`StdinKind::ScriptInput`].
    ScriptInput,
    /// A pipe whose other end stays open.
    OpenPipe,
    /// A file, a command substitution or a pipeline stage, which eventually reaches EOF.
    Data,
    Null,
}

impl Stream {
    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Terminal | Self::ScriptInput)
    }

    /// Returns whether reading the stream to EOF may block indefinitely.
    pub fn may_never_end(self) -> bool {
        matches!(self, Self::Terminal | Self::ScriptInput | Self::OpenPipe)
    }
}

/// The part of an [`ExecutionContext`] that determines whether a command blocks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct IoState {
    /// The streams, indexed by file descriptor.
    pub streams: [Stream; 10],
    /// Whether `/dev/tty` can be opened.
    pub has_terminal: bool,
    pub is_headless: bool,
    pub sudo_may_prompt: bool,
    /// Whether the command runs under `timeout`.
    pub has_timeout: bool,
    /// Whether a later pipeline stage reads stdout.
    pub is_piped: bool,
    /// Whether stdin is redirected for an enclosing loop, and so contains the loop's items rather than keystrokes.
    pub is_loop_stdin: bool,
    /// Whether the pipe's reader exits before EOF, as `head` does.
    pub reader_exits_early: bool,
    /// Whether the caller does not wait for the command, as with `docker run -d`.
    pub is_detached: bool,
}

impl IoState {
    pub fn new(io_config: IoConfig) -> Self {
        let mut streams = [Stream::Data; 10];
        streams[0] = match io_config.stdin {
            StdinKind::Terminal => Stream::Terminal,
            StdinKind::OpenPipe => Stream::OpenPipe,
            StdinKind::Null => Stream::Null,
            StdinKind::ScriptInput => Stream::ScriptInput,
        };
        if io_config.has_terminal {
            streams[1..=2].fill(Stream::Terminal);
        }
        let IoConfig { has_terminal, is_headless, sudo_may_prompt, .. } = io_config;
        Self {
            streams,
            has_terminal,
            is_headless,
            sudo_may_prompt,
            has_timeout: false,
            is_piped: false,
            is_loop_stdin: false,
            reader_exits_early: false,
            is_detached: false,
        }
    }

    /// Replaces each terminal stream with a pipe, and removes the controlling terminal.
    pub fn detach_terminal(&mut self) {
        self.has_terminal = false;
        for stream in self.streams.iter_mut().filter(|stream| stream.is_terminal()) {
            *stream = if *stream == Stream::ScriptInput { Stream::Data } else { Stream::OpenPipe };
        }
    }

    pub fn get_stdin(&self) -> Stream {
        self.streams[0]
    }

    pub fn get_stdout(&self) -> Stream {
        self.streams[1]
    }

    pub fn get_stream(&self, descriptor: Word) -> Option<Stream> {
        self.streams.get(descriptor.parse::<usize>()?).copied()
    }
}

#[derive(Clone, Copy)]
pub struct ExecutionContext<'a> {
    pub io_state: IoState,
    /// Variables from earlier generations are not inherited.
    pub min_generation: EnvironmentGeneration,
    /// The text on stdin, if it appears literally in the source.
    pub stdin_text: Option<Word<'a>>,
    /// A partially unknown text that represents each line on stdin, if the lines are paths with a known prefix.
    pub stdin_path_pattern: Option<Word<'a>>,
    /// The positional parameters from `$1`, if known.
    pub parameters: Option<&'a [ExpandedWord<'a>]>,
    /// The command whose package script or git alias is being expanded.
    pub expanded_command: Option<&'a [ExpandedWord<'a>]>,
    /// The command that launched this one: `python -m flask run` for `flask run`.
    pub launcher: Option<&'a [ExpandedWord<'a>]>,
    /// Whether the command runs on another host or in a container, where the project's scripts and aliases do not
    /// apply.
    pub is_remote: bool,
}

impl<'a> ExecutionContext<'a> {
    pub fn new(io_config: IoConfig) -> Self {
        let io_state = IoState::new(io_config);
        Self {
            io_state,
            min_generation: EnvironmentGeneration::default(),
            stdin_text: None,
            stdin_path_pattern: None,
            parameters: None,
            expanded_command: None,
            launcher: None,
            is_remote: false,
        }
    }

    pub fn with_stdin(mut self, stream: Stream, stdin_text: Option<Word<'a>>) -> Self {
        self.io_state.streams[0] = stream;
        self.io_state.is_loop_stdin = false;
        Self { stdin_text, stdin_path_pattern: None, ..self }
    }

    pub fn with_stdout(mut self, stream: Stream) -> Self {
        self.io_state.streams[1] = stream;
        self
    }
}
