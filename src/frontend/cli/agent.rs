//! The `agent` and `brief` commands, and the hooks that agents call.

use std::io::{self, IsTerminal};
use std::time::Duration;

use crate::frontend::agent_hooks::run_hook;
use crate::frontend::result::Result;
use crate::frontend::terminal::output::{ReportPrinter, print_diagnostics, print_raw};
use crate::frontend::terminal::text_buffer::{RenderText, SUCCESS_STYLE, TextBuffer};
use crate::git::Repo;
use crate::ops::agents;
use crate::ops::agents::{Agent, AgentInstallReport, AgentInstallRequest, BriefingReport, HookScope};
use crate::policy::settings::EnvVariable;
use crate::util::diagnostic::{Failure, Outcome};
use crate::util::text::parse_duration;

#[derive(clap::Subcommand)]
pub enum AgentCommand {
    /// Connect Claude Code, Codex or Gemini CLI to this project
    #[command(subcommand, after_help = "Example:\n  git majordomus agent install claude")]
    Agent(AgentSubcommand),
    /// Print what an agent should know when it starts here
    #[command(after_help = "Example:\n  git majordomus brief")]
    Brief,
}

#[derive(clap::Subcommand)]
pub enum AgentSubcommand {
    /// Add the hooks, the MCP server and a /handover command to an agent's settings
    #[command(after_help = "Example:\n  git majordomus agent install claude codex --shared")]
    Install {
        /// [default: all three]
        #[arg(value_name = "AGENT", ignore_case = true)]
        agents: Vec<Agent>,
        /// Write the settings that the team commits, not those of this clone alone
        #[arg(long)]
        shared: bool,
        /// Also send the agent's own permission requests to the inbox
        #[arg(long)]
        permissions: bool,
        /// Let Codex call our MCP tools without a prompt, which a sandboxed `codex exec` needs to hand over or ask
        #[arg(long)]
        approve_tools: bool,
    },
    /// Remove the hooks, the MCP server and the /handover command from an agent's settings
    #[command(after_help = "Example:\n  git majordomus agent uninstall gemini")]
    Uninstall {
        /// [default: all three]
        #[arg(value_name = "AGENT", ignore_case = true)]
        agents: Vec<Agent>,
        /// Leave the settings that an agent keeps for you alone
        #[arg(long)]
        shared: bool,
        /// Remove only the hook for permission requests
        #[arg(long)]
        permissions: bool,
    },
}

impl AgentCommand {
    pub fn run_command(self, output: ReportPrinter) -> Result<Outcome> {
        let repo = Repo::discover_from_current_dir()?;
        match self {
            Self::Brief => output.print_report(&agents::get_briefing(&repo)?),
            Self::Agent(AgentSubcommand::Install { agents, shared, permissions, approve_tools }) => output
                .print_report(&agents::install_agents(
                    &repo,
                    &AgentInstallRequest { agents, is_shared: shared, include_permissions: permissions, approve_tools },
                )?),
            Self::Agent(AgentSubcommand::Uninstall { agents, shared, permissions }) => {
                output.print_report(&agents::uninstall_agents(
                    &repo,
                    &AgentInstallRequest {
                        agents,
                        is_shared: shared,
                        include_permissions: permissions,
                        ..AgentInstallRequest::default()
                    },
                )?)
            }
        }
    }
}

impl RenderText for BriefingReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        buffer.write_block("", self.briefing.as_deref().unwrap_or_default());
    }
}

impl RenderText for AgentInstallReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        for file in &self.files {
            buffer.write_styled(SUCCESS_STYLE, "done    ").write_text(file).end_line();
        }
        if !self.changed {
            buffer.write_text("There was nothing to change.").end_line();
        }
        if !self.next_steps.is_empty() {
            buffer.start_paragraph().write_block("", &self.next_steps.join("\n"));
        }
    }
}

#[derive(clap::Subcommand)]
pub enum AgentHookCommand {
    /// Answer an event of Claude Code, read from stdin
    #[command(after_help = "Example:\n  git majordomus hook claude <event.json")]
    Claude(AgentHookOptions),
    /// Answer an event of Codex, read from stdin
    #[command(after_help = "Example:\n  git majordomus hook codex <event.json")]
    Codex(AgentHookOptions),
    /// Answer an event of Gemini CLI, read from stdin
    #[command(after_help = "Example:\n  git majordomus hook gemini <event.json")]
    Gemini(AgentHookOptions),
}

#[derive(clap::Args)]
pub struct AgentHookOptions {
    /// The agent's timeout for this hook; the hook responds before it expires
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = parse_duration)]
    host_timeout: Duration,
    /// The settings that contain this hook
    #[arg(long, value_enum, default_value_t, env = EnvVariable::HookScope.as_str())]
    scope: HookScope,
}

impl AgentHookCommand {
    /// Runs the hook. Stdout carries the agent's hook protocol, regardless of `--format`.
    pub fn run_hook(self, _: ReportPrinter) -> Result<Outcome> {
        let (agent, options) = match self {
            Self::Claude(options) => (Agent::Claude, options),
            Self::Codex(options) => (Agent::Codex, options),
            Self::Gemini(options) => (Agent::Gemini, options),
        };
        if io::stdin().is_terminal() {
            return Err(Failure::new_usage_error(
                "an agent calls this with an event on stdin; see `git majordomus agent`",
            ));
        }
        match run_hook(agent, options.scope, io::stdin(), options.host_timeout) {
            Ok(Some(reply)) => print_raw(&format!("{reply}\n"))?,
            Ok(None) => {}
            Err(failure) => {
                print_diagnostics(&failure.diagnostics);
                // Agents interpret some other exit statuses as a denial.
                return Ok(Outcome::Failed);
            }
        }
        Ok(Outcome::Success)
    }
}
