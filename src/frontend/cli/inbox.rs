//! The `inbox` command.

use std::io::{self, IsTerminal};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anstyle::{AnsiColor, Color, Style};
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};

use super::options::{SyncOptions, parse_address};
use crate::frontend::inbox::{
    Inbox, InboxOptions, InboxStartupReport, NtfyOptions, PassphrasePrompt, PeriodicSyncOptions,
};
use crate::frontend::result::Result;
use crate::frontend::terminal::output::{ReportPrinter, print_diagnostics, print_to_stderr};
use crate::frontend::terminal::text_buffer::{BOLD, DIM, RenderText, TextBuffer};
use crate::policy::SyncMode;
use crate::policy::settings::EnvVariable;
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Failure, Outcome, Severity};
use crate::util::text::parse_duration;

const NO_TERMINAL: DiagnosticCode = DiagnosticCode::new("no_terminal");
const MIN_SYNC_INTERVAL: Duration = Duration::from_millis(100);
const WHITE_ON_BLACK: Style = AnsiColor::BrightWhite.on_default().bg_color(Some(Color::Ansi(AnsiColor::Black)));

#[derive(clap::Subcommand)]
pub enum InboxCommand {
    /// Answer requests on a web page, or on your phone
    #[command(
        after_help = "Example:\n  git majordomus inbox --key ~/.ssh/id_ed25519 --sync --ntfy https://ntfy.example.com"
    )]
    Inbox(InboxCommandOptions),
}

#[derive(clap::Args)]
pub struct InboxCommandOptions {
    /// The repositories to watch
    #[arg(value_name = "DIR", default_value = ".")]
    repositories: Vec<PathBuf>,
    /// Your SSH key [default: majordomus.approverKey]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// The page's loopback address, or just a port [default: a free port]
    #[arg(long, value_name = "ADDR", value_parser = parse_address, default_value = "0", hide_default_value = true)]
    listen: SocketAddr,
    /// Send requests to your phone through this ntfy server; a token goes in MAJORDOMUS_INBOX_NTFY_TOKEN
    #[arg(long, value_name = "URL", env = EnvVariable::InboxNtfy.as_str(), hide_env_values = true)]
    ntfy: Option<String>,
    /// Abandon the phone's topic and its buttons, and make a new one
    #[arg(long, requires = "ntfy")]
    new_topic: bool,
    /// Print the page's link and the phone's topic even if stdout is not a terminal
    #[arg(long)]
    reveal: bool,
    #[command(flatten)]
    sync: SyncOptions,
    /// The interval between fetches, with --sync
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = parse_duration)]
    interval: Duration,
}

impl InboxCommand {
    pub fn run_command(self, output: ReportPrinter) -> Result<Outcome> {
        let Self::Inbox(arguments) = self;
        let can_print_secrets = arguments.reveal || io::stdout().is_terminal();
        let no_terminal_diagnostic =
            Diagnostic::error(NO_TERMINAL, "the page's link is a secret, and is printed only on a terminal").with_hint(
                "run this in a terminal of your own, or pass --reveal if no agent can read where stdout goes",
            );
        if !can_print_secrets && arguments.ntfy.is_none() {
            return Err(Failure::new_refusal(vec![no_terminal_diagnostic]));
        }

        let interval = arguments.interval.max(MIN_SYNC_INTERVAL);
        let inbox = Inbox::open(&InboxOptions {
            repositories: arguments.repositories,
            key_path: arguments.key,
            listen_address: arguments.listen,
            sync: match arguments.sync.get_sync_mode() {
                SyncMode::Enabled { timeout } => Some(PeriodicSyncOptions { interval, timeout }),
                SyncMode::Disabled => None,
            },
            ntfy: arguments.ntfy.map(|server| NtfyOptions { server_url: server, new_topic: arguments.new_topic }),
            passphrase_prompt: (io::stdin().is_terminal() && io::stderr().is_terminal())
                .then_some(prompt_for_passphrase as PassphrasePrompt),
            log_diagnostics: print_diagnostics,
        })?;
        let mut report = inbox.build_startup_report();
        if !can_print_secrets {
            // An already subscribed phone works without the URLs, so the inbox can run as a service.
            report.body.url = None;
            report.body.topic = None;
            report.diagnostics.push(no_terminal_diagnostic.with_severity(Severity::Warning));
        }
        output.print_report(&report)?;
        inbox.run_server()?;
        Ok(Outcome::Success)
    }
}

fn prompt_for_passphrase(prompt: &str) -> io::Result<String> {
    print_to_stderr(TextBuffer::default().write_text(prompt));
    console::Term::stderr().read_secure_line()
}

impl RenderText for InboxStartupReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        if let Some(topic) = &self.topic {
            if let Ok(qr_code) = QrCode::with_error_correction_level(topic, EcLevel::L) {
                // Draw the light modules, so that the QR code also scans on a dark terminal without color.
                let image = qr_code.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build();
                for line in image.lines() {
                    buffer.write_text("  ").write_styled(WHITE_ON_BLACK, line).end_line();
                }
            }
            buffer
                .write_text("On your phone, subscribe to this topic in the ntfy app:")
                .end_line()
                .write_command(topic)
                .start_paragraph();
        }
        if let Some(url) = &self.url {
            buffer.write_text("Open the inbox:").end_line().write_command(url).start_paragraph();
            buffer.write_styled(DIM, "Whoever has a link from above can answer as you.").end_line();
        }
        buffer.write_text("Signing as ").write_styled(BOLD, &self.approver);
        buffer.write_text(format_args!(" for {}. Ctrl-C ends it.", self.repositories.join(", "))).end_line();
    }
}
