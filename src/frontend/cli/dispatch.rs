//! Declares the top-level commands, and dispatches each to its module.

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand, ValueEnum};

use super::{agent, check, continuity, decision, exit_status, git_hook, inbox, manual, scan, serve, setup, trust};
use crate::frontend::result::Result;
use crate::frontend::terminal::output::{OutputFormat, ReportPrinter};
use crate::util::diagnostic::{Failure, Outcome};

/// Handovers, hang-free commands and human decisions for coding agents, with git as the only database
#[derive(Parser)]
#[command(name = "git-majordomus", bin_name = "git majordomus", version, max_term_width = 100)]
#[command(after_help = "Example:\n  git majordomus init\n  git majordomus help continuity publish")]
struct Cli {
    /// How to print the report
    #[arg(long, global = true, value_enum, default_value_t, ignore_case = true, display_order = 900)]
    format: OutputFormat,
    #[command(subcommand)]
    command: CliCommand,
}

#[derive(Subcommand)]
enum CliCommand {
    #[command(flatten)]
    Setup(setup::SetupCommand),
    /// Hand work from one machine to another
    #[command(subcommand, after_help = "Example:\n  git majordomus continuity publish handover.md --sync")]
    Continuity(continuity::ContinuityCommand),
    #[command(flatten)]
    Scan(scan::ScanCommand),
    #[command(flatten)]
    Check(check::CheckCommand),
    #[command(flatten)]
    Decision(decision::DecisionCommand),
    #[command(flatten)]
    Inbox(inbox::InboxCommand),
    #[command(flatten)]
    Agent(agent::AgentCommand),
    #[command(flatten)]
    Serve(serve::ServeCommand),
    /// Print this machine's public key, and the line that trusts it on another
    #[command(after_help = "Example:\n  git majordomus device")]
    Device,
    /// Manage the trusted signers
    #[command(subcommand, after_help = "Example:\n  git majordomus trust list")]
    Trust(trust::TrustCommand),
    #[command(flatten)]
    Manual(manual::ManualCommand),
    /// The hooks that git and agents call; `init` and `agent install` install them
    #[command(subcommand, after_help = "Example:\n  git majordomus hook pre-receive")]
    Hook(HookCommand),
}

#[derive(Subcommand)]
enum HookCommand {
    #[command(flatten)]
    Git(git_hook::GitHookCommand),
    #[command(flatten)]
    Agent(agent::AgentHookCommand),
}

impl CliCommand {
    fn run_command(self, output: ReportPrinter) -> Result<Outcome> {
        if matches!(output.format, OutputFormat::Sarif | OutputFormat::Github)
            && !matches!(self, Self::Scan(scan::ScanCommand::Scan(_)))
        {
            return Err(Failure::new_usage_error(
                "--format sarif and --format github apply only to `scan`; use text or json",
            ));
        }
        match self {
            Self::Continuity(command) => command.run_command(output),
            Self::Device => output.print_report(&crate::ops::trust::show_device()?),
            Self::Trust(command) => command.run_command(output),
            Self::Setup(command) => command.run_command(output),
            Self::Manual(command) => command.run_command(output, build_cli_definition()),
            Self::Decision(command) => command.run_command(output),
            Self::Inbox(command) => command.run_command(output),
            Self::Agent(command) => command.run_command(output),
            Self::Serve(command) => command.run_command(output),
            Self::Hook(HookCommand::Git(hook)) => hook.run_hook(output),
            Self::Hook(HookCommand::Agent(hook)) => hook.run_hook(output),
            Self::Scan(command) => command.run_command(output),
            Self::Check(command) => command.run_command(output),
        }
    }
}

/// Returns the clap definition of the entire CLI, from which help, man pages and completions are generated.
pub fn build_cli_definition() -> clap::Command {
    Cli::command()
}

pub fn main() -> ExitCode {
    if let Some(prompt) = crate::git::get_askpass_prompt() {
        return answer_askpass_prompt(&prompt);
    }
    super::logging::install_subscriber();
    let outcome = match Cli::try_parse() {
        Ok(Cli { format, command }) => {
            let output = ReportPrinter { format };
            command.run_command(output).unwrap_or_else(|failure| output.print_failure(&failure))
        }
        Err(error) if error.use_stderr() && is_json_requested() => ReportPrinter { format: OutputFormat::Json }
            .print_failure(&Failure::new_usage_error(error.to_string().trim())),
        Err(error) => error.exit(),
    };
    exit_status::to_exit_code(outcome)
}

fn answer_askpass_prompt(prompt: &str) -> ExitCode {
    use std::io::Write;
    let write_result = crate::git::run_askpass_helper(prompt)
        .map_err(Failure::from)
        .and_then(|answer| std::io::stdout().write_all(&answer).map_err(|error| Failure::from_error(&error)));
    match write_result {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("{failure}");
            ExitCode::FAILURE
        }
    }
}

/// Returns whether the raw arguments contain `--format json`. Used when argument parsing has failed.
fn is_json_requested() -> bool {
    let arguments: Vec<_> = std::env::args_os().take_while(|argument| argument != "--").collect();
    let inline_values = arguments.iter().filter_map(|argument| argument.to_str()?.strip_prefix("--format="));
    let separate_values = arguments.windows(2).filter(|pair| pair[0] == "--format").filter_map(|pair| pair[1].to_str());
    inline_values.chain(separate_values).any(|value| OutputFormat::from_str(value, true) == Ok(OutputFormat::Json))
}
