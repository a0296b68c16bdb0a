//! The `manual` and `completions` commands, which generate man pages and shell completions from the clap definition.

use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::Context;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use serde::Serialize;

use crate::frontend::result::Result;
use crate::frontend::terminal::output::{OutputFormat, ReportPrinter, print_json, print_raw};
use crate::frontend::terminal::text_buffer::{RenderText, TextBuffer};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Failure, Outcome, Report};
use crate::util::files::{get_data_home, write_atomically};
use crate::util::log::log_dropped_error;
use crate::util::process::Process;
use crate::util::text::{format_count, quote_shell_word};

const MANUAL_NOT_WRITTEN: DiagnosticCode = DiagnosticCode::new("manual_not_written");
const MANUAL_NOT_FOUND: DiagnosticCode = DiagnosticCode::new("manual_not_found");

const PROGRAM_NAME: &str = "git-majordomus";

/// The function that git's bash completion calls for `git majordomus`, with the command line in `words` and `cword`.
const BASH_GIT_COMPLETION_ADAPTER: &str = r#"
_git_majordomus() {
    local at=${__git_cmd_idx:-1}
    local COMP_WORDS=(git-majordomus "${words[@]:at+1}") COMP_CWORD=$((cword - at))
    compopt +o nospace 2>/dev/null
    _git__majordomus git-majordomus "$cur" "$prev"
}
"#;

#[derive(clap::Subcommand)]
pub enum ManualCommand {
    /// Install the man pages, which `git majordomus --help` opens, and completion for bash, zsh and fish
    #[command(after_help = "Example:\n  git majordomus manual")]
    Manual {
        /// Put everything below DIR/share [default: where man and the shells look]
        #[arg(long, value_name = "DIR")]
        prefix: Option<PathBuf>,
    },
    /// Print the completion script for a shell
    #[command(after_help = "Example:\n  source <(git majordomus completions bash)")]
    Completions {
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

#[derive(Serialize)]
struct ManualInstallReport {
    #[serde(rename = "man_folder")]
    man_directory: PathBuf,
    #[serde(rename = "pages")]
    page_count: usize,
    bash: PathBuf,
    zsh: PathBuf,
    fish: PathBuf,
}

#[derive(Serialize)]
struct CompletionsReport {
    script: String,
}

impl ManualCommand {
    /// Runs the command. `definition` is the clap definition of the entire CLI.
    pub fn run_command(self, output: ReportPrinter, definition: clap::Command) -> Result<Outcome> {
        match self {
            Self::Manual { prefix } => output.print_report(&install_manual(prefix.as_deref(), definition)?),
            Self::Completions { shell } => {
                let script = generate_completions(shell, definition)?;
                if output.format == OutputFormat::Json {
                    print_json(&Report::new(CompletionsReport { script }, Vec::new()))?;
                } else {
                    print_raw(&script)?;
                }
                Ok(Outcome::Success)
            }
        }
    }
}

fn install_manual(prefix: Option<&Path>, definition: clap::Command) -> Result<Report<ManualInstallReport>> {
    let (man_share_directory, shell_share_directory) = resolve_share_directories(prefix)?;
    let mut files = Vec::new();
    let mut man_command = definition.clone().disable_help_subcommand(true);
    man_command.build();
    generate_man_pages(&man_command, &man_share_directory.join("man/man1"), &mut files)
        .context("cannot render the man pages")?;
    let report = ManualInstallReport {
        man_directory: man_share_directory.join("man"),
        page_count: files.len(),
        bash: shell_share_directory.join("bash-completion/completions").join(PROGRAM_NAME),
        zsh: shell_share_directory.join(format!("zsh/site-functions/_{PROGRAM_NAME}")),
        fish: shell_share_directory.join(format!("fish/vendor_completions.d/{PROGRAM_NAME}.fish")),
    };
    for (shell, path) in [(Shell::Bash, &report.bash), (Shell::Zsh, &report.zsh), (Shell::Fish, &report.fish)] {
        files.push((path.clone(), generate_completions(shell, definition.clone())?.into_bytes()));
    }
    files.iter().try_for_each(|(path, content)| write_atomically(path, content)).map_err(|error| {
        Failure::from_coded_error(MANUAL_NOT_WRITTEN, anyhow::Error::from(error).as_ref())
            .with_hint("specify a writable directory: `git majordomus manual --prefix ~/.local`")
    })?;
    let manpath_warning = check_manpath(&report.man_directory);
    Ok(Report::new(report, manpath_warning.into_iter().collect()))
}

/// Returns the `share` directories for man pages and for completions.
///
/// `man` searches next to each `bin` directory on `PATH`, such as `~/.cargo/bin`. Under the home directory, shells
/// search only the user data directory.
fn resolve_share_directories(prefix: Option<&Path>) -> Result<(PathBuf, PathBuf)> {
    if let Some(prefix) = prefix {
        let share_directory = std::path::absolute(prefix)
            .with_context(|| format!("cannot resolve --prefix {}", prefix.display()))?
            .join("share");
        return Ok((share_directory.clone(), share_directory));
    }
    let executable_path = env::current_exe().context("cannot determine the executable path")?;
    let sibling_directory = executable_path
        .parent()
        .filter(|directory| directory.ends_with("bin"))
        .map(|bin_directory| bin_directory.with_file_name("share"));
    Ok(match sibling_directory {
        Some(share_directory) if env::home_dir().is_some_and(|home| share_directory.starts_with(home)) => {
            (share_directory, get_user_data_directory()?)
        }
        Some(share_directory) => (share_directory.clone(), share_directory),
        None => (get_user_data_directory()?, get_user_data_directory()?),
    })
}

fn get_user_data_directory() -> Result<PathBuf> {
    Ok(get_data_home().context("no home directory; specify the installation directory with --prefix")?)
}

fn check_manpath(man_directory: &Path) -> Option<Diagnostic> {
    let man_result = Process::new("man").with_args(["-w", PROGRAM_NAME]).capture_output();
    if log_dropped_error(man_result, "run man")?.status.success() {
        return None;
    }
    let line = format!("export MANPATH={}:\"$MANPATH\"", quote_shell_word(&man_directory.to_string_lossy()));
    let warning = Diagnostic::warning(MANUAL_NOT_FOUND, format!("man does not look in {}", man_directory.display()));
    Some(warning.with_hint(format!("add this to your shell's start-up file:\n{line}")))
}

fn generate_man_pages(
    command: &clap::Command,
    directory: &Path,
    files: &mut Vec<(PathBuf, Vec<u8>)>,
) -> io::Result<()> {
    let man = Man::new(command.clone().after_help(None::<&str>))
        .source(format!("{PROGRAM_NAME} {}", env!("CARGO_PKG_VERSION")))
        .manual("git majordomus");
    let mut page = Vec::new();
    man.render(&mut page)?;
    if let Some(text) = command.get_after_help() {
        render_after_help(&text.to_string()).to_writer(&mut page)?;
    }
    files.push((directory.join(man.get_filename()), page));
    command
        .get_subcommands()
        .filter(|subcommand| !subcommand.is_hide_set())
        .try_for_each(|subcommand| generate_man_pages(subcommand, directory, files))
}

/// Renders a command's `after_help` text as NOTES and EXAMPLES sections. In a single section, the examples would be
/// reflowed into a paragraph.
fn render_after_help(text: &str) -> Roff {
    let (examples, notes): (Vec<_>, Vec<_>) = text.split("\n\n").partition(|block| block.starts_with("Example"));
    let mut roff = Roff::new();
    if !notes.is_empty() {
        roff.control("SH", ["NOTES"]);
        for note in notes {
            roff.control("PP", []).text([roman(note)]);
        }
    }
    roff.control("SH", ["EXAMPLES"]).control("nf", []);
    for line in examples.into_iter().flat_map(str::lines).filter(|line| !matches!(*line, "Example:" | "Examples:")) {
        roff.text([roman(line)]);
    }
    roff.control("fi", []);
    roff
}

/// Generates the completion script of `git-majordomus` for `shell`. git's completion delegates `git majordomus` to it.
fn generate_completions(shell: Shell, mut definition: clap::Command) -> Result<String> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut definition, PROGRAM_NAME, &mut script);
    let script = String::from_utf8(script).context("the completion script is not UTF-8")?;
    Ok(match shell {
        // `clap_complete` encodes the hyphen in the program name inconsistently, so that no subcommand matches.
        Shell::Bash => script.replace("git__subcmd__majordomus", "git__majordomus") + BASH_GIT_COMPLETION_ADAPTER,
        // zsh displays the second line of the file as the description in its list of git commands.
        Shell::Zsh => script.replacen('\n', "\n#description look after a repository that coding agents work in\n", 1),
        _ => script,
    })
}

impl RenderText for ManualInstallReport {
    fn render_text(&self, buffer: &mut TextBuffer) {
        buffer.write_text(format_args!(
            "Wrote {} into {}",
            format_count(self.page_count, "man page"),
            self.man_directory.display()
        ));
        buffer.write_text(", and completions:").end_line();
        for path in [&self.bash, &self.zsh, &self.fish] {
            buffer.write_text("  ").write_text(path.display()).end_line();
        }
        let zsh_functions_directory = self.zsh.parent().unwrap_or(&self.zsh).to_string_lossy();
        buffer
            .start_paragraph()
            .write_text("They work in a new shell. zsh needs this line before `compinit`:")
            .end_line();
        buffer.write_command(format_args!("fpath+=({})", quote_shell_word(&zsh_functions_directory)));
    }
}
