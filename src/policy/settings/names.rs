//! The names of the settings.

/// A git config key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(const_into_str)]
pub enum ConfigKey {
    /// The agents whose hooks are enabled in this clone. Multi-valued.
    #[strum(serialize = "majordomus.agent")]
    Agent,
    /// The agents whose permission prompts become requests. Multi-valued.
    #[strum(serialize = "majordomus.agentPermissions")]
    AgentPermissions,
    /// How long the guard waits for an answer.
    #[strum(serialize = "majordomus.approvalWait")]
    ApprovalWait,
    /// The path of the approver's SSH key.
    #[strum(serialize = "majordomus.approverKey")]
    ApproverKey,
    /// Overrides the trunk's `[sync] auto`.
    #[strum(serialize = "majordomus.autoSync")]
    AutoSync,
    /// The enforcement mode of the push hooks.
    #[strum(serialize = "majordomus.gate")]
    Gate,
    /// The timeout for validating one push.
    #[strum(serialize = "majordomus.gateTimeout")]
    GateTimeout,
    /// The URL of the one-way notification topic.
    #[strum(serialize = "majordomus.notifyUrl")]
    NotifyUrl,
    /// The path of the executable, for hooks that cannot find it in `PATH`.
    #[strum(serialize = "majordomus.program")]
    Program,
    /// The name of the records remote.
    #[strum(serialize = "majordomus.remote")]
    Remote,
    /// The repository identity, in a bare repository.
    #[strum(serialize = "majordomus.repository")]
    Repository,
    /// The enforcement mode of the scan in the push hooks.
    #[strum(serialize = "majordomus.scan")]
    Scan,
    /// The path of an additional signer list.
    #[strum(serialize = "majordomus.signersFile")]
    SignersFile,
    /// The last `[sync] remote` that this clone used.
    #[strum(serialize = "majordomus.teamRemote")]
    TeamRemote,
    /// The full ref name of the trunk.
    #[strum(serialize = "majordomus.trunk")]
    Trunk,
}

impl ConfigKey {
    pub const PREFIX: &str = "majordomus.";

    pub const fn as_str(self) -> &'static str {
        self.into_str()
    }
}

/// An environment variable. [`crate::shell::TIMEOUT_VARIABLE`] is not listed, because the shell catalog, a lower layer,
/// matches it in analyzed scripts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(const_into_str)]
pub enum EnvVariable {
    /// The path of the device key.
    #[strum(serialize = "MAJORDOMUS_DEVICE_KEY")]
    DeviceKey,
    /// The scope of the agent settings that started a hook.
    #[strum(serialize = "MAJORDOMUS_HOOK_SCOPE")]
    HookScope,
    /// The URL of the inbox's ntfy server.
    #[strum(serialize = "MAJORDOMUS_INBOX_NTFY")]
    InboxNtfy,
    /// The access token for the inbox's ntfy server.
    #[strum(serialize = "MAJORDOMUS_INBOX_NTFY_TOKEN")]
    InboxNtfyToken,
    /// The log level.
    #[strum(serialize = "MAJORDOMUS_LOG")]
    Log,
    /// An RFC 3339 time that replaces the system time.
    #[strum(serialize = "MAJORDOMUS_NOW")]
    Now,
    /// The access token for the one-way notification topic.
    #[strum(serialize = "MAJORDOMUS_NTFY_TOKEN")]
    NtfyToken,
    /// The bearer token of the worker server.
    #[strum(serialize = "MAJORDOMUS_WORKER_KEY")]
    WorkerKey,
}

impl EnvVariable {
    pub const fn as_str(self) -> &'static str {
        self.into_str()
    }
}
