//! The `init`, `doctor` and `uninstall` commands.

use anstyle::Style;

use super::options::TimeoutOptions;
use crate::frontend::result::Result;
use crate::frontend::terminal::output::{OutputFormat, ReportPrinter};
use crate::frontend::terminal::progress::run_with_spinner;
use crate::frontend::terminal::text_buffer::{
    BOLD, DIM, ERROR_STYLE, RenderText, SUCCESS_STYLE, TextBuffer, WARNING_STYLE,
};
use crate::git::Repo;
use crate::ops::setup;
use crate::ops::setup::{
    CheckStatus, DoctorCheck, DoctorReport, InitReport, InitRequest, ServerInitReport, SetupComponent, SetupStep,
    UninstallReport,
};
use crate::policy::CONFIG_DIRECTORY;
use crate::util::diagnostic::Outcome;
use crate::util::text::format_count;

/// An indent as wide as the status and component columns.
const INDENT: &str = "                   ";

#[derive(clap::Subcommand)]
pub enum SetupCommand {
    /// Set this clone up: device key, project files, fetching of records, and the pre-push hook
    #[command(after_help = "Example:\n  git majordomus init --name laptop")]
    Init {
        /// The name of this device [default: its host name]
        #[arg(long)]
        name: Option<String>,
        /// Change no tracked file
        #[arg(long)]
        personal: bool,
        /// Keep records in this remote, such as a private one, and name it for every clone unless --personal
        #[arg(long, value_name = "NAME")]
        remote: Option<String>,
        /// Sync whenever a record is written, and when an agent starts
        #[arg(long)]
        auto_sync: bool,
        /// In a bare repository: check every push that it receives
        #[arg(long, conflicts_with_all = ["name", "personal", "remote", "auto_sync"])]
        server: bool,
        #[command(flatten)]
        timeout_options: TimeoutOptions,
    },
    /// Check the setup, and suggest a fix for each problem
    #[command(after_help = "Example:\n  git majordomus doctor")]
    Doctor,
    /// Remove the hooks and settings; records and keys are kept
    #[command(after_help = "Example:\n  git majordomus uninstall")]
    Uninstall,
}

impl SetupCommand {
    pub fn run_command(self, output: ReportPrinter) -> Result<Outcome> {
        let repo = Repo::discover_from_current_dir()?.allow_implicit_bare()?;
        match self {
            Self::Init { server: true, .. } => output.print_report(&setup::init_server(&repo)?),
            Self::Init { name, personal, remote, auto_sync, timeout_options, .. } => {
                let request = InitRequest {
                    device_name: name,
                    is_personal: personal,
                    remote,
                    auto_sync,
                    timeout: timeout_options.timeout,
                };
                output.print_report(&run_with_spinner("Setting up", || setup::init_clone(&repo, &request))?)
            }
            Self::Doctor => {
                let mut report = run_with_spinner("Checking", || setup::run_doctor(&repo))?;
                // In text format, each diagnostic is printed with its check instead.
                report.diagnostics.retain(|_| output.format == OutputFormat::Json);
                output.print_report(&report)
            }
            Self::Uninstall => output.print_report(&setup::run_uninstall(&repo)?),
        }
    }
}

impl TextBuffer {
    fn write_status_prefix(&mut self, style: Style, status_label: &str, component: SetupComponent) -> &mut Self {
        self.write_styled(style, format_args!("{status_label:8}")).write_styled(BOLD, format_args!("{component:11}"))
    }

    fn write_setup_steps(&mut self, steps: &[SetupStep]) -> &mut Self {
        for SetupStep { part: component, changed, summary } in steps {
            let (style, status_label) = if *changed { (SUCCESS_STYLE, "done") } else { (DIM, "ok") };
            self.write_status_prefix(style, status_label, *component).write_text(summary).end_line();
        }
        self.start_paragraph()
    }
}

impl RenderText for InitReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        buffer.write_setup_steps(&self.steps);
        if !self.to_commit.is_empty() {
            buffer
                .write_text(format_args!("Commit {}; only what is on the trunk counts:", self.to_commit.join(" and ")));
            buffer.end_line();
            for command in &self.commands {
                buffer.write_command(command);
            }
        }
        if let Some(command) = &self.trust_command {
            buffer
                .start_paragraph()
                .write_text("To trust this device on another machine, run there:")
                .end_line()
                .write_command(command);
        }
        let remote = self.remote.as_deref().unwrap_or("a remote");
        buffer
            .start_paragraph()
            .write_text(format_args!("Whoever can read {remote} can read the records that are synced to it."))
            .end_line();
    }
}

impl RenderText for ServerInitReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        buffer.write_setup_steps(&self.steps);
        if self.hook_live {
            buffer.write_text("Every push is now checked against the policy on the trunk.").end_line();
        } else {
            buffer.write_styled(WARNING_STYLE, "Pushes are not checked yet.").end_line();
        }
    }
}

impl RenderText for UninstallReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        if self.changed {
            buffer
                .write_setup_steps(&self.steps)
                .write_text(format_args!("Records, keys and {CONFIG_DIRECTORY}/ are as they were."))
                .end_line();
        } else {
            buffer.write_text("There was nothing to remove.").end_line();
        }
    }
}

impl RenderText for DoctorReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        self.checks.iter().for_each(|check| check.render_text(buffer));

        match (count_checks(&self.checks, CheckStatus::Error), count_checks(&self.checks, CheckStatus::Warning)) {
            (0, 0) => buffer.start_paragraph().write_styled(SUCCESS_STYLE, "All is well."),
            (0, warning_count) => buffer
                .start_paragraph()
                .write_text(format_args!("It works, with {}.", format_count(warning_count, "warning"))),
            (error_count, _) => buffer
                .start_paragraph()
                .write_styled(ERROR_STYLE, format_args!("{} to repair.", format_count(error_count, "part"))),
        };
        buffer.end_line();
    }
}

fn count_checks(checks: &[DoctorCheck], status: CheckStatus) -> usize {
    checks.iter().filter(|check| check.verdict == status).count()
}

impl RenderText for DoctorCheck {
    fn render_text(&self, buffer: &mut TextBuffer) {
        let (style, status_label) = match self.verdict {
            CheckStatus::Ok => (SUCCESS_STYLE, "ok"),
            CheckStatus::Warning => (WARNING_STYLE, "warning"),
            CheckStatus::Error => (ERROR_STYLE, "error"),
        };
        buffer.write_status_prefix(style, status_label, self.part);
        if let Some(summary) = &self.summary {
            buffer.write_text(summary).end_line();
        }
        for (index, diagnostic) in self.diagnostics.iter().enumerate() {
            let (first_line, remaining_lines) =
                diagnostic.message.split_once('\n').unwrap_or((&diagnostic.message, ""));
            buffer.write_text(if index == 0 && self.summary.is_none() { "" } else { INDENT }).write_text(first_line);
            buffer
                .write_styled(DIM, format_args!(" [{}]", diagnostic.code))
                .end_line()
                .write_block(INDENT, remaining_lines);
            if let Some(hint) = &diagnostic.hint {
                let (first_hint_line, remaining_hint_lines) = hint.split_once('\n').unwrap_or((hint, ""));
                buffer
                    .write_text(INDENT)
                    .write_styled(DIM, "hint: ")
                    .write_text(first_hint_line)
                    .end_line()
                    .write_block(&format!("{INDENT}    "), remaining_hint_lines);
            }
        }
    }
}
