//! Parses the events that an agent sends to a hook.

use std::io::{BufReader, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::ops::agents::{Agent, ShellCall};
use crate::util::text::format_byte_size;

const MAX_EVENT_BYTES: usize = 8 << 20;

/// The unparsed bytes of an event, truncated to one byte more than [`MAX_EVENT_BYTES`].
pub struct RawHookEvent(Vec<u8>);

impl RawHookEvent {
    pub fn read_from(input: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        input.take(MAX_EVENT_BYTES as u64 + 1).read_to_end(&mut bytes).context("cannot read the event")?;
        Ok(Self(bytes))
    }

    pub fn parse_event(&self) -> Result<HookEvent> {
        ensure!(
            self.0.len() <= MAX_EVENT_BYTES,
            "the event is larger than the limit of {}",
            format_byte_size(MAX_EVENT_BYTES)
        );
        let (text, _, _) = encoding_rs::UTF_8.decode(&self.0);
        serde_json::from_str(&text).context("standard input is not the JSON of a hook event")
    }

    pub fn compute_digest(&self) -> [u8; 32] {
        Sha256::digest(&self.0).into()
    }

    /// Parses only the header of an event that [`Self::parse_event`] rejects. `remaining_input` is the input after the
    /// truncation. Other fields are skipped without being buffered or decoded, so their size and content are irrelevant.
    pub fn parse_header(&self, remaining_input: impl Read) -> serde_json::Result<HookEventHeader> {
        let (text, _, _) = encoding_rs::UTF_8.decode(&self.0);
        serde_json::from_reader(BufReader::new(text.as_bytes().chain(remaining_input)))
    }
}

/// The fields that determine whether an invalid event is denied. An absent field is null.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct HookEventHeader {
    pub hook_event_name: Value,
    pub cwd: Value,
}

#[derive(Deserialize)]
pub struct HookEvent {
    pub hook_event_name: String,
    pub cwd: Option<PathBuf>,
    source: Option<String>,
    permission_mode: Option<String>,
    stop_hook_active: Option<bool>,
    pub tool_name: Option<String>,
    pub tool_use_id: Option<Value>,
    #[serde(default)]
    tool_input: Value,
}

impl HookEvent {
    /// Returns whether the session starts with an empty context, as opposed to a resume or a compaction.
    pub fn is_fresh_start(&self) -> bool {
        matches!(self.source.as_deref(), None | Some("startup" | "clear"))
    }

    /// Returns whether blocking the stop would cause a loop, or would request an action that plan mode forbids.
    pub fn must_stop(&self) -> bool {
        self.stop_hook_active == Some(true) || self.permission_mode.as_deref() == Some("plan")
    }

    pub fn tool_input(&self) -> &Value {
        &self.tool_input
    }

    /// Returns the tool input without its `command` and `description` fields.
    pub fn get_extra_input(&self) -> Map<String, Value> {
        let fields = self.tool_input.as_object().into_iter().flatten();
        let extra_fields = fields.filter(|(key, _)| !matches!(key.as_str(), "command" | "description"));
        extra_fields.map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// Returns the tool's working directory. Gemini's shell tool can override it with `dir_path`.
    pub fn get_working_directory(&self) -> PathBuf {
        let cwd = self.cwd.clone().unwrap_or_else(|| ".".into());
        match self.tool_input["dir_path"].as_str() {
            Some(directory) => cwd.join(directory),
            None => cwd,
        }
    }

    pub fn get_shell_call(&self, agent: Agent) -> Result<Option<ShellCall<'_>>> {
        let tool = self.tool_name.as_deref().context("the event has no tool_name")?;
        let command = &self.tool_input["command"];
        let is_monitor = tool == "Monitor";
        // The Monitor tool can also watch a socket, and then has no command.
        if !agent.get_shell_tool_names().contains(&tool) || (is_monitor && command.is_null()) {
            return Ok(None);
        }
        Ok(Some(ShellCall {
            command_line: command.as_str().context("the event's tool_input.command is not a string")?,
            is_background: is_monitor
                || agent.get_background_field().is_some_and(|field| self.tool_input[field] == true),
        }))
    }
}
