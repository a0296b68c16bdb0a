//! The benchmark fixture: the directory for generated input, and an isolated home directory and environment.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

use crate::BenchOptions;
use crate::command::BenchCommand;
use crate::generators::BenchKey;

const GIT_CONFIG: &str = "[user]\nname = Bench\nemail = bench@example.invalid\n[init]\ndefaultBranch = main\n\
                          [gc]\nauto = 0\n[maintenance]\nauto = false\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum InputSize {
    /// A tenth of the usual size
    Small,
    Usual,
    /// Ten times the usual size
    Large,
}

pub struct BenchFixture {
    pub size: InputSize,
    pub device_key: BenchKey,
    pub approver_key: BenchKey,
    pub checkouts_directory: Option<PathBuf>,
    pub shfmt: PathBuf,
    root: PathBuf,
    binary: PathBuf,
    git: PathBuf,
    environment: Vec<(OsString, OsString)>,
}

impl BenchFixture {
    pub fn new(root: &Path, size: InputSize, options: &BenchOptions) -> Result<Self> {
        let root = std::path::absolute(root)?;
        let home = root.join("home");
        let bin = root.join("bin");
        [&home, &bin].into_iter().try_for_each(fs::create_dir_all)?;
        fs::write(home.join(".gitconfig"), GIT_CONFIG)?;
        // Copy the binary: hooks find it by this name, and a concurrent build cannot replace it.
        let binary = bin.join("git-majordomus").with_extension(env::consts::EXE_EXTENSION);
        fs::copy(&options.binary, &binary).with_context(|| format!("cannot copy {}", options.binary.display()))?;

        let (device_key, approver_key) = BenchKey::create_device_and_approver(&home)?;
        let inherited_path = env::var_os("PATH").unwrap_or_default();
        let environment = vec![
            ("PATH".into(), env::join_paths([bin].into_iter().chain(env::split_paths(&inherited_path)))?),
            ("HOME".into(), home.into()),
            ("GIT_CONFIG_NOSYSTEM".into(), "1".into()),
            ("MAJORDOMUS_DEVICE_KEY".into(), device_key.path.clone().into()),
        ];
        let checkouts_directory = options.checkouts.as_deref().map(fs::canonicalize).transpose()?;
        let git = find_executable("git".as_ref());
        let shfmt = find_executable(&options.shfmt);
        Ok(Self { size, device_key, approver_key, checkouts_directory, shfmt, root, binary, git, environment })
    }

    /// Scales `base_count` to the input size.
    pub fn scale_count(&self, base_count: usize) -> usize {
        match self.size {
            InputSize::Small => base_count / 10,
            InputSize::Usual => base_count,
            InputSize::Large => base_count * 10,
        }
    }

    /// Returns the directory `name`, which `populate` fills on first use. Benchmarks that write use
    /// [`BenchFixture::copy_directory`].
    pub fn get_or_create_directory(&self, name: &str, populate: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let directory = self.root.join(name);
        let marker_path = self.root.join(format!("{name}.made"));
        if !marker_path.exists() {
            recreate_directory(&directory)?;
            populate(&directory).with_context(|| format!("cannot generate input {name}"))?;
            fs::write(marker_path, "")?;
        }
        Ok(directory)
    }

    pub fn copy_directory(&self, directory: &Path) -> Result<PathBuf> {
        let destination = directory.with_extension("copy");
        recreate_directory(&destination)?;
        self.build_command(directory, "cp").with_command_line("-Rp .").with_arguments([&destination]).run_checked()?;
        Ok(destination)
    }

    pub fn build_tool_command(&self, directory: &Path, arguments: &str) -> BenchCommand {
        self.build_command(directory, &self.binary).with_command_line(arguments)
    }

    pub fn build_git_command(&self, directory: &Path, arguments: &str) -> BenchCommand {
        self.build_command(directory, &self.git).with_command_line(arguments)
    }

    pub fn build_shell_command(&self, directory: &Path, script: &str) -> BenchCommand {
        self.build_command(directory, "sh").with_arguments(["-ec", script])
    }

    pub fn build_command(&self, directory: &Path, program: impl AsRef<Path>) -> BenchCommand {
        BenchCommand::new(find_executable(program.as_ref()), directory, self.environment.clone())
    }
}

/// Resolves `program` in `PATH`. For its own `PATH` search the standard library would fork, whose cost grows with the
/// size of this process.
fn find_executable(program: &Path) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let executable = env::split_paths(&path).map(|directory| directory.join(program)).find(|file| file.is_file());
    executable.or_else(|| program.canonicalize().ok()).unwrap_or_else(|| program.to_owned())
}

fn recreate_directory(directory: &Path) -> Result<()> {
    if directory.exists() {
        fs::remove_dir_all(directory)?;
    }
    Ok(fs::create_dir_all(directory)?)
}
