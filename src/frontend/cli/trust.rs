//! The `device` command and the `trust` subcommands.

use crate::frontend::result::Result;
use crate::frontend::terminal::output::ReportPrinter;
use crate::frontend::terminal::text_buffer::{BOLD, DIM, RenderText, SUCCESS_STYLE, TextBuffer, WARNING_STYLE};
use crate::git::Repo;
use crate::ops::trust::{
    AddSignerRequest, DeviceReport, EditSignersReport, ListSignersReport, RevocationMode, add_signer, list_signers,
    revoke_signer,
};
use crate::policy::SIGNERS_PATH;
use crate::policy::settings::ConfigKey;
use crate::policy::trust::{SignerEntry, SignerSource};
use crate::record::SignerRole;
use crate::util::diagnostic::Outcome;

#[derive(clap::Subcommand)]
pub enum TrustCommand {
    /// Add a device or an approver to the signer list
    #[command(after_help = "Example:\n  git majordomus trust add me ~/.ssh/id_ed25519.pub --approver")]
    Add {
        /// The signer's name
        name: String,
        /// Its public key, or a file that holds it
        #[arg(required = true)]
        key: Vec<String>,
        /// It is a person's key, which can answer requests
        #[arg(long)]
        approver: bool,
        /// Edit your own list instead of the project's
        #[arg(long)]
        personal: bool,
    },
    /// List the trusted signers
    #[command(after_help = "Example:\n  git majordomus trust list")]
    List,
    /// Stop trusting what a key signs from now on, as for a replaced machine
    #[command(after_help = "Example:\n  git majordomus trust retire old-laptop")]
    Retire(SignerOptions),
    /// Stop trusting all that a key ever signed, as for a stolen one
    #[command(after_help = "Example:\n  git majordomus trust remove stolen-laptop")]
    Remove(SignerOptions),
}

#[derive(clap::Args)]
pub struct SignerOptions {
    /// The signer's name, fingerprint or public key
    signer: String,
    /// Edit only your own list, and not the project's too
    #[arg(long)]
    personal: bool,
}

impl TrustCommand {
    pub fn run_command(self, output: ReportPrinter) -> Result<Outcome> {
        match self {
            Self::Add { name, key, approver, personal } => {
                let role = if approver { SignerRole::Approver } else { SignerRole::Device };
                output.print_report(&add_signer(
                    Repo::discover_from_current_dir(),
                    &AddSignerRequest { name, key: key.join(" "), role, is_personal: personal },
                )?)
            }
            Self::List => output.print_report(&list_signers(&Repo::discover_from_current_dir()?)?),
            Self::Retire(options) => options.run_revocation(RevocationMode::Retire, output),
            Self::Remove(options) => options.run_revocation(RevocationMode::Remove, output),
        }
    }
}

impl SignerOptions {
    fn run_revocation(self, mode: RevocationMode, output: ReportPrinter) -> Result<Outcome> {
        let Self { signer, personal } = self;
        output.print_report(&revoke_signer(Repo::discover_from_current_dir(), &signer, mode, personal)?)
    }
}

impl RenderText for DeviceReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        buffer
            .write_text(&self.public_key)
            .end_line()
            .write_styled(BOLD, &self.fingerprint)
            .end_line()
            .start_paragraph();
        buffer
            .write_text("To trust this device on another machine, run there:")
            .end_line()
            .write_command(&self.trust_command);
    }
}

impl TextBuffer {
    fn write_signers(&mut self, signers: &[SignerEntry]) {
        let width = signers.iter().map(|signer| signer.grant.name.chars().count()).max().unwrap_or(0).min(40);
        for SignerEntry { grant, fingerprint, source } in signers {
            let source_label = match source {
                SignerSource::Trunk => "trunk",
                SignerSource::SignersFile => ConfigKey::SignersFile.as_str(),
                SignerSource::Personal => "personal",
                SignerSource::WorkingTree => "working tree",
            };
            self.write_text("  ").write_styled(BOLD, format_args!("{:width$}", grant.name));
            self.write_text(format_args!("  {:8}  {fingerprint}  ", grant.role)).write_styled(DIM, source_label);
            if let Some(valid_before) = grant.valid_before {
                self.write_styled(WARNING_STYLE, format_args!("  until {:.0}", valid_before.to_jiff()));
            }
            self.end_line();
        }
    }
}

impl RenderText for ListSignersReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        if let Some(key) = &self.this_device {
            buffer.write_text("This device is ").write_styled(BOLD, key.compute_fingerprint()).end_line();
        }
        buffer
            .start_paragraph()
            .write_text(if self.signers.is_empty() { "No list names a signer." } else { "Trusted:" })
            .end_line()
            .write_signers(&self.signers);
        if !self.awaiting_trunk.is_empty() {
            buffer
                .start_paragraph()
                .write_text(format_args!("Trusted once {SIGNERS_PATH} is on the trunk:"))
                .end_line()
                .write_signers(&self.awaiting_trunk);
        }
    }
}

impl RenderText for EditSignersReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        let (style, verb) = match self.revocation_mode {
            _ if !self.changed => (BOLD, "Nothing to change"),
            None => (SUCCESS_STYLE, "Added"),
            Some(RevocationMode::Retire) => (SUCCESS_STYLE, "Retired"),
            Some(RevocationMode::Remove) => (SUCCESS_STYLE, "Removed"),
        };
        buffer.write_styled(style, verb).write_text(":").end_line().write_signers(&self.signers);
        if self.changed && self.signers.iter().any(|signer| signer.source == SignerSource::WorkingTree) {
            buffer
                .write_text(format_args!("This counts once {SIGNERS_PATH} is committed and on the trunk."))
                .end_line();
        }
    }
}
